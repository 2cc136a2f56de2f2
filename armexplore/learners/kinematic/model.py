"""The model that the kinematic learner leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array, Indices
from armexplore.core.spec import ArmSpec, Drawing
from armexplore.errors import BadInput
from armexplore.interfaces import Accuracy
from armexplore.kinematics.goals import Tangent
from armexplore.learners.kinematic.correction import Corrector
from armexplore.learners.kinematic.families.history import SLIP, STEP
from armexplore.learners.kinematic.findings.survey import Survey, survey
from armexplore.learners.kinematic.forward import MID_PLAY, ForwardModel, State, When
from armexplore.learners.kinematic.inference.likelihood import Readout
from armexplore.learners.kinematic.inference.small_matrices import covariances_of
from armexplore.learners.kinematic.payload import holding
from armexplore.learners.kinematic.stand_in import Rigid, rigid_stand_in
from armexplore.learners.kinematic.structure.mount_check import order_caveats
from armexplore.learners.kinematic.terms import Family, Role, Space
from armexplore.learners.kinematic.view import Ends, Mounting, View
from armexplore.learners.model import BaseModel, Finding, Shift, Stored
from armexplore.measurements.encoders import sensor_of
from armexplore.measurements.measurement import Measurement, Tool
from armexplore.measurements.mounted import Mounted, inverse

POSES_KEPT = 256
"""Errors are averaged over this many poses of the region, and this many of those visited."""


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """What a model keeps of the run behind it."""

    poses: Array
    """Spread over the part of the region that the arm may reach."""
    visited: Array
    rejected: Indices
    placements: Indices
    """Of each move, if there was more than one."""
    size: float


@dataclass(eq=False, repr=False)
class KinematicModel(BaseModel):
    kind = "kinematic"

    spec: ArmSpec
    moves: int
    measurement: Measurement
    forward: ForwardModel
    root: Array
    """The weights' covariance is `root rootᵀ`."""
    noise: Array
    """The standard deviation in each motor, and then in each coordinate of a reading."""
    summary: TrainingSummary
    ends: Ends
    discrepancy: float = 0.0
    tip_root: Array | None = None
    """After touches, three more rows of `root`, for `forward.tip_shift`."""

    def __post_init__(self) -> None:
        self.batch = int(np.clip(2**16 // len(self.root), 256, 2048))

    @cached_property
    def view(self) -> View:
        return View(self.forward, self.root, self.spec, self.ends, self.tip_root)

    @property
    def sensor(self) -> Measurement | None:
        """The measurement, apart from any encoders."""
        return sensor_of(self.measurement)

    @property
    def unknowns(self) -> Array:
        """The sensor's own, such as a camera's lens: (U,)."""
        forward = self.forward
        return forward.terms.owners[forward.layout.rows[Space.UNKNOWN]] @ forward.weights

    @cached_property
    def drawing(self) -> Drawing:
        """The arm's own, or else one of the `rigid` model."""
        from armexplore.kinematics.urdf.export import calibrated_urdf
        from armexplore.kinematics.urdf.writing import plain_urdf

        if self.spec.drawing:
            return self.spec.drawing
        exact = calibrated_urdf(self.rigid.assembly, self.spec)
        joints = plain_urdf(self.rigid.chain, self.spec).joints
        return Drawing(exact.urdf, exact.tip_link, joints)

    def sensor_pose(self) -> Array:
        """The hand–eye transform, (4, 4).

        It is the sensor's frame in the URDF's tip link if it is on the wrist, and else in the base.
        """
        if not isinstance(sensor := self.sensor, Mounted):
            raise BadInput(f"A {self.measurement.name} reading comes from no sensor with a pose.")
        mounting = Mounting.of(self.forward, self.spec)
        holder = mounting.tip_link if sensor.on_wrist else mounting.base
        return inverse(holder) @ sensor.sensor_frame(self.unknowns)

    @cached_property
    def accuracy(self) -> Accuracy:
        anywhere, visited = (
            np.hypot(typical_error(self.view.doubts(self._at(poses))), self.discrepancy)
            for poses in (self.summary.poses, self.summary.visited)
        )
        noise = np.sqrt(max(self.tip_noise**2 - self.discrepancy**2, 0))
        return Accuracy(float(anywhere), float(visited), float(noise))

    @cached_property
    def rotation_error(self) -> float | None:
        """Like `accuracy.error`, for the rotation in `predict_pose` if readings show it: rad."""
        if not self.measurement.sees_rotation:
            return None
        return typical_error(self.view.doubts(self._at(self.summary.poses), of_rotation=True))

    @cached_property
    def tip_noise(self) -> float:
        """The RMS scatter of the readings about the model, at the tip."""
        at = self.forward.evaluate(self.summary.visited)
        return Readout(at, self.measurement).tip_noise(self.noise)

    @property
    def rejected(self) -> Indices:
        return self.summary.rejected

    @property
    def backlash(self) -> Array:
        return 2 * self.forward.half_play().clip(min=0)

    @property
    def backlash_error(self) -> float:
        """A link may also lead its command, as when a controller allows too much for the play."""
        rising = np.eye(len(self.spec.joints))[:, None]
        poses = np.broadcast_to(
            self.summary.poses[:64], (len(rising), *self.summary.poses[:64].shape)
        )
        gaps = self.predict(poses, np.broadcast_to(rising, poses.shape)) - self.predict(poses[0])
        return float(np.sqrt((gaps**2).sum() / poses.shape[1]))

    @property
    def shifts(self) -> list[Shift]:
        steps = sorted(filter(None, self.forward.steps.tolist()))
        return [Shift(step + 1, self.change_between(step - 1, step, STEP, SLIP)) for step in steps]

    def change_between(self, first: int, last: int, *families: Family) -> float:
        """How far some `families` of the history moved the readings between two moves: RMS, m."""
        terms, poses = self.forward.terms, self.summary.visited
        forward = self.forward.keeping(
            np.flatnonzero(~terms.of(Role.HISTORY) | terms.of(*families))
        )
        path, moves = np.empty((self.moves, 0)), np.zeros(len(poses), dtype=np.intp)
        ends = [forward.evaluate(poses, when=When(path, moves + m, moves)) for m in (first, last)]
        return float(np.linalg.norm(ends[1].tips() - ends[0].tips()) / np.sqrt(len(poses)))

    def findings(self) -> list[Finding]:
        return self._survey.findings

    def caveats(self) -> list[str]:
        order = order_caveats(self.forward.chain, self.sensor)
        return [*order, *self.undetermined(), *self._survey.caveats]

    def undetermined(self) -> list[str]:
        """Sentences on what no number of its readings could show, and no touch has."""
        return self.measurement.undetermined() if self.tip_root is None else []

    def skeleton(self, angles: Array) -> Array:
        points = self.view.points(
            self.forward.chain.skeleton(angles - self.forward.angle_box.centre)
        )
        tips = self.predict(angles)[:, None, :3]
        return np.concatenate([points[:, :-1, : tips.shape[-1]], tips], axis=1)

    def predict_pose(self, angles: ArrayLike, approach: ArrayLike | None = None) -> Array:
        """The tip with its rotation, (N, 4, 4)."""
        return self._for_each(lambda *inputs: self.view.frames(self._at(*inputs)), angles, approach)

    def predict_reading(self, angles: ArrayLike, approach: ArrayLike | None = None) -> Array:
        def read(poses: Array, sides: Array) -> Array:
            return self._read(self.forward.evaluate(self._unwound(poses), sides))

        return self._for_each(read, angles, approach)

    def predict_along(self, path: Array) -> Array:
        sides, moves = self.forward.approach_along(path), np.arange(len(path))
        placements = np.append(self.summary.placements, 0).take(moves, mode="clip")
        parts = np.array_split(moves, 1 + len(path) // self.batch)
        times = (When(path, part, placements[part]) for part in parts)
        states = (self.forward.evaluate(path[t.moves], sides[t.moves], t) for t in times)
        return np.concatenate([self._read(state) for state in states])

    def tangent(self, angles: Array, axes: int = 0) -> Tangent:
        return self.view.tangent(self._at(angles), axes)

    @property
    def down(self) -> Array:
        return self.view.down()

    def backlash_at(self, angles: Array) -> Array:
        return 2 * self.view.forward.half_play_at(angles).clip(min=0)

    def in_base_frame(self) -> Self:
        Mounting.of(self.forward, self.spec)
        return replace(self, ends=Ends(at_base=True, at_tip_link=True))

    def with_payload(self, kg: float) -> Self:
        forward = holding(self.forward, self.spec, kg, at_tip_link=self.ends.at_tip_link)
        return replace(self, forward=forward)

    @cached_property
    def corrector(self) -> Corrector:
        return Corrector(self)

    @cached_property
    def rigid(self) -> Rigid:
        """The chain alone, refitted to stand in for the whole model as well as it can."""
        return rigid_stand_in(self)

    def arrays(self) -> Stored:
        from armexplore.learners.kinematic.storage import arrays_of

        return arrays_of(self)

    @classmethod
    def from_arrays(cls, spec: ArmSpec, moves: int, arrays: Stored) -> Self:
        from armexplore.learners.kinematic.storage import parts_of

        return cls(spec, moves, *parts_of(spec, arrays))

    def _predict(self, angles: Array, approach: Array) -> Array:
        return self.view.tips(self._at(angles, approach))

    def _at(self, angles: Array, approach: Array = MID_PLAY) -> State:
        return self.view.forward.evaluate(self._unwound(angles), approach)

    def _read(self, at: State) -> Array:
        forward = at.forward
        axes = at.frames()[:, :3, :3].T if forward.layout.sees_rotation else at.tool.axes
        return self.measurement.predict(Tool(at.tips(), axes, at.shafts()), self.unknowns)

    def _covariance(self, angles: Array) -> Array:
        covariances = covariances_of(self.view.doubts(self._at(angles))).transpose(2, 0, 1)
        # Far from the samples the doubt curves, as an arc does, by its square over the radius.
        curving = np.einsum("nii->n", covariances)[:, None, None] / self.summary.size
        coordinates = covariances.shape[1]
        return covariances + np.eye(coordinates) * (self.discrepancy**2 + curving**2) / coordinates

    def _unwound(self, angles: Array) -> Array:
        """Far outside its limits, a motor that drives its joints one for one repeats each turn."""
        box, chain = self.forward.angle_box, self.forward.chain
        offsets = angles - box.centre
        if not (far := np.abs(offsets) > np.maximum(box.span / 2, np.pi) + 0.1).any():
            return angles
        whole = np.where(chain.sliding[:, None], 0.0, chain.drive.round())
        repeats = (np.abs(chain.drive - whole) < 0.02).all(axis=0)
        return angles - 2 * np.pi * np.round(offsets / (2 * np.pi)) * (far & repeats)

    @cached_property
    def _survey(self) -> Survey:
        return survey(self)


def typical_error(doubts: Array) -> float:
    """The median of the RMS error over N poses, from the ways (D, N, ·) that it may be off.

    Its square is a sum of χ² terms. When a few dominate, its mean lies well above its median,
    which follows from the effective degrees of freedom (Satterthwaite; Wilson and Hilferty).
    """
    rows = np.concatenate(doubts)
    moments = rows.T @ rows / doubts.shape[1]
    mean = moments.trace() + 1e-300
    return float(np.sqrt(mean * (1 - 2 / 9 * ((moments / mean) ** 2).sum()) ** 3))
