"""Which point a model predicts, and in which frame.

The chain runs from the world of the readings to the tool that they are of. A view may put the
drawing's base in place of that world, or the drawing's tip link in place of that tool. Where the
readings put those ends then no longer matters. The base frame is then by definition the one in
which the first joint is as drawn. The last link has to be taken on trust, and is doubted as much as
the other links may be off, unless `touches` have shown where it ends.
"""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.kinematics.align import align
from armexplore.kinematics.chain import Chain, cross, skew, twists_of
from armexplore.kinematics.goals import Tangent
from armexplore.learners.kinematic.families.rigid import BASE, SHIFT, TILT, TOOL
from armexplore.learners.kinematic.forward import ForwardModel, State
from armexplore.learners.kinematic.inference.small_matrices import spread_by
from armexplore.learners.kinematic.terms import Role, Space
from armexplore.measurements.measurement import Measurement
from armexplore.measurements.mounted import inverse

_AS_DRAWN = 0.5
"""A chain whose inner frames all turn less than this from the drawing's (rad) has its axes."""


class Ends(NamedTuple):
    at_base: bool
    at_tip_link: bool

    @classmethod
    def of(cls, measurement: Measurement, spec: ArmSpec) -> "Ends":
        """With no drawing, there are only the chain's own."""
        drawn = spec.drawing is not None
        return cls(drawn and not measurement.sets_frame, drawn and not measurement.sets_tip)


class Mounting(NamedTuple):
    """Where a chain has the drawing's two ends."""

    base: Array
    """In the world, (4, 4)."""
    tip_link: Array
    """In the tool's frame, (4, 4)."""
    aligned: Chain
    """The chain, with frames that are those of the drawing but for its errors."""
    doubts: Array
    """The RMS of those errors' shifts, and that of their tilts: (2,)."""

    @classmethod
    def of(cls, forward: ForwardModel, spec: ArmSpec) -> "Mounting":
        from armexplore.kinematics.urdf.drawing import nominal_chain

        if spec.drawing is None:
            raise BadInput("This model has no base frame or tip link: it was learned with no URDF.")
        drawn = nominal_chain(spec.drawing).rezeroed(forward.angle_box.centre)
        aligned = chain = forward.chain_for(forward.weights)
        if not np.array_equal(chain.sliding, drawn.sliding):
            raise BadInput("The arm's joints turned out not to be those of its URDF.")
        if np.abs(chain.frames - drawn.frames)[1:-1, :3, :3].max(initial=0) > _AS_DRAWN or (
            (chain.drive * drawn.drive).sum(axis=1).min() < 0
        ):
            aligned = align(chain, drawn)
        errors = twists_of(inverse(drawn.frames) @ aligned.frames)[1:-1]
        sizes = [np.sqrt((p**2).sum() / max(p.size, 1)) for p in (errors[:, :3], errors[:, 3:5])]
        ends = [np.linalg.multi_dot([np.eye(4), *c.frames]) for c in (chain, aligned)]
        tip_link = np.linalg.solve(ends[0], ends[1] @ np.linalg.inv(aligned.frames[-1]))
        tip_link[:3, 3] += forward.tip_shift
        return cls(
            aligned.frames[0] @ np.linalg.inv(drawn.frames[0]),
            tip_link @ drawn.frames[-1],
            aligned,
            np.array(sizes),
        )


class View:
    """A forward model's predictions for the present, between some `Ends`."""

    def __init__(
        self,
        forward: ForwardModel,
        root: Array,
        spec: ArmSpec,
        ends: Ends,
        tip_root: Array | None = None,
    ) -> None:
        terms, self._spec, self._tip_root = forward.terms, spec, tip_root
        self._turn_is_known = ends.at_tip_link or forward.layout.sees_rotation
        self._counted = ~terms.of(Role.HISTORY, *[Role.OPTICS] * ends.at_base)
        self.forward = forward.keeping(np.flatnonzero(self._counted))
        self._moved = ends.at_base or ends.at_tip_link
        self._left: Array = np.eye(4)
        self._right: Array = np.eye(4)
        self._trusted: Array = np.zeros(2)
        if self._moved:
            mounting = Mounting.of(forward, spec)
            self._left = np.linalg.inv(mounting.base).astype(float) if ends.at_base else self._left
            self._right = mounting.tip_link if ends.at_tip_link else self._right
            # What the readings hardly show is fitted as nearly zero, so its variance counts too.
            inner = max(len(forward.chain.frames) - 2, 1) * np.array([3, 2])
            unseen = np.array([(root[terms.of(part)] ** 2).sum() for part in (SHIFT, TILT)]) / inner
            self._trusted = np.sqrt(mounting.doubts**2 + unseen) * ends.at_tip_link
        cancelled = terms.of(*[BASE] * ends.at_base, *[TOOL] * ends.at_tip_link)
        self._root = (root * ~cancelled[:, None])[self._counted]

    @property
    def world(self) -> Array:
        """The frame of the readings in the view's, (4, 4)."""
        return self._left

    def frames(self, at: State) -> Array:
        """(N, 4, 4)"""
        frames = self._left @ at.frames() @ self._right
        if self._tip_axes is not None:
            frames[:, :3, :3] = frames[:, :3, :3] @ self._tip_axes
        return frames

    def tips(self, at: State) -> Array:
        """(N, D)"""
        return self.frames(at)[:, :3, 3] if self._moved else at.tips().T

    def tangent(self, at: State, axes: int) -> Tangent:
        """The slopes are the motors' twists, which leave out how the flaws vary with the pose."""
        motors = at.forward.layout.rows[Space.MOTOR]
        velocities = self._velocities(at)[motors].T
        if not axes:
            none = np.empty((len(velocities), 0, 3, velocities.shape[2]))
            return Tangent(self.tips(at), velocities, none[..., 0], none)
        if self._tip_axes is None:
            raise BadInput(
                "This model cannot tell how the tip is turned: it was learned from positions "
                "alone, with no URDF that fits them. Learn it with one, or from poses."
            )
        frames, spins = self.frames(at), (self._left[:3, :3] @ at.twists[motors, 3:]).T
        tips, wanted = frames[:, : velocities.shape[1], 3], frames[:, :3, 3 - axes : 3].mT
        return Tangent(tips, velocities, wanted, -skew(wanted) @ spins[:, None])

    def down(self) -> Array:
        return -(self._left @ Mounting.of(self.forward, self._spec).base)[:3, 2]

    def points(self, in_world: Array) -> Array:
        """Points (..., 3) of the chain's world, in the view's frame."""
        return in_world @ self._left[:3, :3].T + self._left[:3, 3]

    def spread(self, at: State) -> Array:
        """How far each column of the covariance's root moves the tips: (D, N, Q)."""
        return spread_by(self._root, at.features(self._velocities(at)))

    def doubts(self, at: State, *, of_rotation: bool = False) -> Array:
        """Independent ways in which a prediction may be off, each one deviation: (D, N, ·)."""
        moves = self._left[:3, :3] @ at.twists[:, 3:] if of_rotation else self._velocities(at)
        doubts = spread_by(self._root, at.features(moves))
        axes = moves[6 * len(at.placed) - 6 + 3 * of_rotation :][:3].transpose(1, 2, 0)
        if self._tip_root is not None and not of_rotation:
            return np.asarray(doubts + axes @ self._tip_root)
        trusted = self._trusted[int(of_rotation)]
        return np.dstack([doubts, axes * trusted]) if trusted else doubts

    @cached_property
    def _tip_axes(self) -> Array | None:
        """In the last frame. Positions leave that turned anyhow, and then the drawing tells."""
        if self._turn_is_known:
            return np.eye(3)
        with suppress(BadInput):
            return Mounting.of(self.forward, self._spec).tip_link[:3, :3]
        return None

    def _velocities(self, at: State) -> Array:
        if not self._moved:
            return at.velocities
        lever = np.einsum("c,cdn->dn", self._right[:3, 3], at.tool.axes)
        return self._left[:3, :3] @ (at.twists[:, :3] + cross(at.twists[:, 3:], lever))
