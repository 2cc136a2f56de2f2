"""What every learner's model shares: checked, batched queries in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from armexplore.core.arrays import Array, Indices
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.core.turns import turned_into
from armexplore.errors import BadInput
from armexplore.interfaces import Accuracy, Model
from armexplore.kinematics.backlash import approach_along
from armexplore.kinematics.goals import Tangent
from armexplore.kinematics.inverse import Solution, Solver
from armexplore.kinematics.regions import Filling, filling
from armexplore.safety.rules import Rules

if TYPE_CHECKING:
    from armexplore.learners.kinematic.correction import Corrector
    from armexplore.learners.kinematic.streaming import CommandStream

Stored = Mapping[str, NDArray[Any]]

_DIFFERENCE = 1e-5
"""The step of a central difference, which balances its truncation and rounding errors."""


@dataclass(frozen=True)
class Finding:
    """One thing learned about the arm, in an owner's terms."""

    name: str
    value: float
    uncertainty: float | None
    """One standard deviation."""
    unit: str
    drawn: float | None = None
    """What the drawing says, or else what a flawless arm would have."""
    effect_mm: float | None = None
    """How far the difference from that moves the tip, RMS. It is 0 if it may be only noise."""


@dataclass(frozen=True)
class Shift:
    """A lasting step of the readings, as when the sensor is knocked."""

    move: int
    """The first after it, counted from 1."""
    distance: float
    """How far it moved the tips, RMS, m."""


class BaseModel(ABC):
    """A map from commanded angles to the tip. A single pose (J,) gives a single answer."""

    kind: ClassVar[str] = "own"
    """The name under which a model file stores it."""
    maps_from: ClassVar[str] = "commanded"
    batch: int = 1024
    """How many poses are worked on at once."""

    def __init__(self, spec: ArmSpec, moves: int) -> None:
        self.spec = spec
        self.moves = moves

    @property
    @abstractmethod
    def accuracy(self) -> Accuracy: ...

    @abstractmethod
    def _predict(self, angles: Array, approach: Array) -> Array:
        """(N, J) and (N, J) to (N, D)."""

    @abstractmethod
    def _covariance(self, angles: Array) -> Array:
        """(N, J) to (N, D, D)."""

    def arrays(self) -> Stored:
        """All that `from_arrays` needs, as arrays of numbers."""
        raise BadInput(f"Only the built-in learners' models can be saved, not {type(self)}.")

    @classmethod
    def from_arrays(cls, spec: ArmSpec, moves: int, arrays: Stored) -> Self:
        raise BadInput(f"Only the built-in learners' models can be loaded, not {cls}.")

    @property
    def rejected(self) -> Indices:
        """The moves, counted from 0, whose readings were wild and were set aside."""
        return np.empty(0, dtype=np.intp)

    @property
    def backlash(self) -> Array:
        """The whole play of each joint, (J,)."""
        return np.zeros(len(self.spec.joints))

    @property
    def backlash_error(self) -> float:
        """The RMS distance from the middle of the backlash, with each joint on either side, m."""
        slopes = self.jacobian(self.spec.limits.spread(64))
        return float(np.sqrt(((slopes * self.backlash / 2) ** 2).sum(axis=(1, 2)).mean()))

    @property
    def shifts(self) -> list[Shift]:
        """The steps that were learned. Predictions are in the frame after the last."""
        return []

    def from_measured(self) -> "BaseModel":
        """A model that takes the angles which the encoders measure, in place of commands."""
        from armexplore.learners.measured import FromMeasured

        return FromMeasured(self)

    def findings(self) -> list[Finding]:
        """What was learned about the arm itself."""
        return []

    def caveats(self) -> list[str]:
        """Sentences on what the samples cannot tell apart."""
        return []

    def skeleton(self, angles: Array) -> Array | None:
        """Points (N, K, D) from base to tip, to draw the arm by, if the model knows any."""
        return None

    def predict(self, angles: ArrayLike, approach: ArrayLike | None = None) -> Array:
        """Tips (N, D) at poses (N, J).

        `approach` is +1 for a joint that arrives rising and −1 for one that arrives falling.
        Without it, the prediction is for the middle of the backlash.
        """
        return self._for_each(self._predict, angles, approach)

    def predict_reading(self, angles: ArrayLike, approach: ArrayLike | None = None) -> Array:
        """What the sensor would read, (N, ...)."""
        return self.predict(angles, approach)

    def predict_along(self, path: Array) -> Array:
        """The readings (N, D) expected along the commands (N, J) that this model learned from."""
        return self.predict(path, approach_along(path, self.backlash / 2))

    def covariance(self, angles: ArrayLike) -> Array:
        """The uncertainty of each prediction, without a reading's noise: (N, D, D), m²."""
        return self._in_batches(self._covariance, self._per_joint("angles", angles))

    def uncertainty(self, angles: ArrayLike) -> Array:
        """The expected RMS distance from each prediction to the true tip: (N,), m."""
        return np.sqrt(np.trace(self.covariance(angles), axis1=-2, axis2=-1))

    def jacobian(self, angles: ArrayLike) -> Array:
        """∂tip/∂angles, (N, D, J)."""
        return self._in_batches(self._jacobian, self._per_joint("angles", angles))

    def inverse(
        self,
        targets: ArrayLike,
        near: ArrayLike | None = None,
        within: Box | None = None,
        *,
        pointing: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        pinned: Mapping[str, float] | None = None,
    ) -> Solution:
        """Commands that put the tip at `targets` (N, D), clear of the arm itself and its zones.

        Of several solutions it takes the one nearest to the pose `near`, by default the start.
        Check `reached`: for a target out of reach, `angles` is only the closest pose.
        `pointing` is a direction for the tip's z axis, and `rotation` (3, 3) gives all its axes.
        The position comes first, so check `angle_miss`. `within` narrows the joint limits, and
        `pinned` fixes joints by name.
        """
        home = self.spec.start if near is None else near
        solver = Solver(self, within, pinned)
        return solver.inverse(targets, home, self._rules.clear, pointing, rotation)

    def filling(self, box: Box, within: Box, count: int) -> Filling:
        """So many poses `within` some limits, whose tips are spread over a box in space."""
        return filling(self, within, box, count, self._rules.clear)

    def tangent(self, angles: Array, axes: int = 0) -> Tangent:
        """What inverse kinematics asks at poses (N, J), with so many of the tip's axes."""
        if axes:
            raise BadInput(f"A {self.kind} model knows where the tip is, but not how it is turned.")
        none = np.empty((len(angles), 0, 3, angles.shape[1]))
        return Tangent(self.predict(angles), self.jacobian(angles), none[..., 0], none)

    @property
    def down(self) -> Array:
        """The URDF's −z in this model's frame, which may be that of a tilted sensor: (3,)."""
        raise BadInput(f"A {self.kind} model does not know which way is down.")

    def backlash_at(self, angles: Array) -> Array:
        """The whole play of each joint at poses (N, J), where a load may widen it: (N, J)."""
        return np.broadcast_to(self.backlash, angles.shape)

    @cached_property
    def _rules(self) -> Rules:
        rules = Rules(self.spec)
        rules.inform(self)
        return rules

    def in_base_frame(self) -> Self:
        """A model of the URDF's tip link, in the URDF's base frame."""
        raise BadInput("Only a kinematic model that was learned with a URDF has a base frame.")

    def with_payload(self, kg: float) -> Self:
        """A model of the arm holding this mass at its tip, from the compliance that it learned."""
        raise BadInput(f"A {self.kind} model has no masses, so it cannot allow for a payload.")

    @property
    def corrector(self) -> "Corrector":
        raise BadInput(f"A {self.kind} model has no links or joints to compare with a URDF's.")

    def correct(self, ideal_angles: ArrayLike, approach: ArrayLike | None = None) -> Array:
        """Commands (N, J) that put the tip link where the URDF has it at `ideal_angles` (N, J).

        The rows are a trajectory, which tells each joint's side of its backlash. For unrelated
        poses, give `approach` as for `predict`, or 0 for the middle.
        """
        return self._along(self.corrector.commands, ideal_angles, approach)

    def ideal_angles(self, measured: ArrayLike, approach: ArrayLike | None = None) -> Array:
        """The converse of `correct`: the URDF's angles (N, J), from the encoders' (N, J)."""
        return self._along(self.corrector.ideal_angles, measured, approach)

    def command_stream(self, limits: Box | None = None) -> "CommandStream":
        """`correct` and `ideal_angles` for a control loop, which has one pose at a time."""
        from armexplore.learners.kinematic.streaming import CommandStream

        return CommandStream(self.corrector, limits or self.spec.limits)

    def _along(
        self, query: Callable[..., Array], angles: ArrayLike, approach: ArrayLike | None
    ) -> Array:
        """Like `_for_each`, but with no `approach` the `query` gets each whole trajectory."""
        poses = self._per_joint("angles", angles)
        if approach is not None or poses.size == 0:
            sides = [approach] * poses.shape[-1] if isinstance(approach, int | float) else approach
            return self._for_each(query, poses, sides)
        paths = poses.reshape(-1, *np.atleast_2d(poses).shape[-2:])
        return np.reshape([query(path) for path in paths], poses.shape)

    def _jacobian(self, angles: Array) -> Array:
        offsets = _DIFFERENCE * np.eye(angles.shape[1])
        ahead, behind = (self.predict(angles[:, None] + side * offsets) for side in (1, -1))
        return np.swapaxes(ahead - behind, 1, 2) / (2 * _DIFFERENCE)

    def _per_joint(self, what: str, values: ArrayLike) -> Array:
        joints = len(self.spec.joints)
        if what == "angles" and hasattr(values, "columns"):
            from armexplore.records.tables.table import angles_in

            values = angles_in(values, self.spec)
        try:
            array = np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise BadInput(f"`{what}` must be rows of {joints} numbers: {error}") from error
        if array.shape[-1:] != (joints,):
            raise BadInput(f"`{what}` must be rows of {joints} numbers, not shape {array.shape}.")
        if not np.isfinite(array).all():
            raise BadInput(f"`{what}` must be finite.")
        if what == "angles" and self.spec.wrapped:
            wrapped = np.isin(self.spec.joints, self.spec.wrapped)
            return np.where(wrapped, turned_into(self.spec, array), array)
        return array

    def _for_each(
        self, query: Callable[[Array, Array], Array], angles: ArrayLike, approach: ArrayLike | None
    ) -> Array:
        poses = self._per_joint("angles", angles)
        sides = 0.0 if approach is None else self._per_joint("approach", approach).clip(-1, 1)
        if np.shape(sides) not in ((), poses.shape[-1:], poses.shape):
            raise BadInput(f"`approach` has shape {np.shape(sides)}, and `angles` {poses.shape}.")
        return self._in_batches(query, poses, np.broadcast_to(sides, poses.shape))

    def _in_batches(self, query: Callable[..., Array], *columns: Array) -> Array:
        *shape, joints = columns[0].shape
        rows = [column.reshape(-1, joints) for column in columns]
        answers = [
            query(*(column[first : first + self.batch] for column in rows))
            for first in range(0, len(rows[0]), self.batch)
        ] or [query(*(np.zeros((1, joints)) for _ in rows))[:0]]
        return np.concatenate(answers).reshape((*shape, *answers[0].shape[1:]))


@runtime_checkable
class Continuing(Protocol):
    """A learner that can start from an earlier model of the same arm."""

    def continue_from(self, model: BaseModel) -> None: ...


def as_base_model(model: Model) -> BaseModel:
    """A learner's model, which must build on `BaseModel` to be reported on."""
    if not isinstance(model, BaseModel):
        raise BadInput(f"A learner's model must subclass BaseModel; {type(model)} does not.")
    return model
