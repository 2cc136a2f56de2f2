"""What is known about an arm before it moves. Radians and metres."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array, frozen
from armexplore.core.box import Box
from armexplore.errors import BadInput

if TYPE_CHECKING:
    from armexplore.measurements.measurement import Measurement

MAX_JOINTS = 16
FIRST_JOINT_STEP = 0.2  # rad
OTHER_JOINT_STEP = 0.1  # rad
SLIDING_STEP = 0.01  # m
HOMING = "; homing offsets "
"""In a `zeroing`, this leads what each servo takes from its readings, explored ones first."""
_WIDEST_TURN = 3 * np.pi
_LONGEST_SLIDE = 20.0  # m


@dataclass(frozen=True)
class Hull:
    """All that is within `radius` of the convex hull of `points`."""

    points: tuple[tuple[float, float, float], ...]
    radius: float


@dataclass(frozen=True)
class Drawing:
    """An arm's nominal geometry: a URDF's text, and how the explored joints fit into it."""

    urdf: str
    tip_link: str
    joints: tuple[str, ...]
    """The URDF's name for each explored joint, in the order of a pose."""
    held: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Where the URDF's other joints stay. Those not listed are at zero."""
    hulls: Mapping[str, Hull] = field(default_factory=dict, hash=False)
    """What encloses each mesh that was found, by the URDF's name for its file."""
    exact: bool = False
    """Whether the arm is known to be stiff and built as drawn, as in a simulation."""
    layered: bool = False
    """Whether only the links' lengths are known, of a flat arm whose links pass over each other."""
    carried: Hull | None = None
    """What the tip link holds during a run, in its own frame."""

    def unladen(self) -> "Drawing":
        return replace(self, carried=None)


@dataclass(frozen=True)
class KeepOut:
    """A half-space that the arm stays out of: where `normal · point < offset`."""

    name: str
    normal: tuple[float, ...]
    """A unit vector that points to the free side."""
    offset: float
    margin: float = 0.0


@dataclass(frozen=True)
class KeepOutBox:
    """An obstacle: all points from the corner `lower` to the corner `upper`, each (x, y, z)."""

    name: str
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    margin: float = 0.0


Zone: TypeAlias = KeepOut | KeepOutBox
"""Where no link may go, in the frame of the drawing's root."""


@dataclass(frozen=True)
class Scale:
    """A command in a servo's own `unit`, which is an angle of about (command − zero) × size."""

    unit: str
    zero: float
    size: float


@dataclass(frozen=True, eq=False)
class ArmSpec:
    """An arm's joints, and the moves that it may make. Build one with `ArmSpec.create`."""

    name: str
    joints: tuple[str, ...]
    sliding: tuple[bool, ...]
    """Which joints are known to slide. Their positions are in metres."""
    lower: Array
    upper: Array
    max_step: Array
    start: Array
    rest: Array | None = None
    """Where a finished run parks the arm."""
    drawing: Drawing | None = None
    keep_out: tuple[Zone, ...] = ()
    source: str | None = None
    """The name or file from which `load_plant` opens this arm again."""
    zeroing: str = ""
    """For a physical arm, the settings that say which pose a set of angles is."""
    multi_turn: bool = False
    """Whether angles of several turns are meant, and are no mistake for degrees."""
    measures: "Measurement | None" = None
    """What a reading is, if it is not the tip's position."""
    scales: tuple[Scale | None, ...] = ()
    """For each joint, if any is commanded in its own units. Its poses and limits are in those."""
    wrapped: tuple[str, ...] = ()
    """The joints that were logged within one turn, so that 350° may stand for −10°."""

    @classmethod
    def create(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        max_step: ArrayLike | None = None,
        start: ArrayLike | None = None,
        rest: ArrayLike | None = None,
        name: str = "arm",
        joints: Sequence[str] | None = None,
        sliding: Sequence[bool] | None = None,
        drawing: Drawing | None = None,
        keep_out: Sequence[Zone] = (),
        source: str | None = None,
        zeroing: str = "",
        multi_turn: bool = False,
        measures: "Measurement | None" = None,
        scales: Sequence[Scale | None] = (),
        wrapped: Sequence[str] = (),
    ) -> "ArmSpec":
        """Check a description and fill in its defaults. The default start is mid-range."""
        count = np.size(lower)
        if not 1 <= count <= MAX_JOINTS:
            raise BadInput(f"An arm has 1 to {MAX_JOINTS} joints, not {count}.")
        names = tuple(joints or (f"joint_{j + 1}" for j in range(count)))
        slides = tuple(map(bool, [False] * count if sliding is None else sliding))
        if not len(names) == len(slides) == count:
            raise BadInput(f"`joints` and `sliding` need one entry for each of {count} joints.")
        if len(scales) not in (0, count) or any(s and not 0 < s.size < np.inf for s in scales):
            raise BadInput(
                f"`scales` needs a size above zero, or None, for each of {count} joints."
            )
        limits = Box(per_joint("lower", lower, count), per_joint("upper", upper, count))
        if (limits.span < 0).any():
            j = int(limits.span.argmin())
            raise BadInput(
                f"The lower limit of {names[j]}, {limits.lower[j]:g}, "
                f"is above its upper limit, {limits.upper[j]:g}."
            )
        if not isinstance(keep_out, Sequence) or not all(isinstance(z, Zone) for z in keep_out):
            raise BadInput("`keep_out` must be a list of `KeepOut` and `KeepOutBox` zones.")
        return cls(
            name=name,
            joints=names,
            sliding=slides,
            lower=limits.lower,
            upper=limits.upper,
            max_step=step_box(default_step(slides) if max_step is None else max_step, count),
            start=pose_inside("start", limits.centre if start is None else start, limits),
            rest=None if rest is None else pose_inside("rest", rest, limits),
            drawing=drawing,
            keep_out=tuple(keep_out),
            source=source,
            zeroing=zeroing,
            multi_turn=multi_turn,
            measures=measures,
            scales=tuple(scales) if any(scales) else (),
            wrapped=tuple(wrapped),
        )

    @property
    def limits(self) -> Box:
        return Box(self.lower, self.upper)

    @property
    def own_units(self) -> tuple[Scale | None, ...]:
        """The `scales`, with an entry for every joint."""
        return self.scales or (None,) * len(self.joints)

    @property
    def units(self) -> list[str]:
        """Of each joint's position: "rad", "m", or a servo's own."""
        joints = zip(self.own_units, self.sliding, strict=True)
        return [own.unit if own else "m" if slides else "rad" for own, slides in joints]

    @property
    def servo_units(self) -> Array | None:
        """From `zeroing`: each servo's zero, and then its ticks in a radian, (2, J)."""
        found = re.findall(r"zero (\S+), (\S+) ticks/°", self.zeroing)
        return np.array(found, dtype=float).T * [[1], [180 / np.pi]] if found else None

    @property
    def homing_offsets(self) -> Array | None:
        """From `zeroing`, if it has them: (J,), ticks."""
        offsets = self.zeroing.partition(HOMING)[2].split()
        return np.array(offsets[: len(self.joints)], dtype=float) if offsets else None

    def check_units(self) -> None:
        """Refuse to move by numbers that look like degrees or millimetres.

        An arm with a `source` was described in stated units.
        """
        if self.source:
            return
        for j, name in enumerate(self.joints):
            widest, step = max(-self.lower[j], self.upper[j]), self.max_step[j]
            given = f"{name} has limits of {self.lower[j]:g} to {self.upper[j]:g}"
            given += f" and a largest step of {step:g}"
            if self.sliding[j]:
                if widest > _LONGEST_SLIDE or max(1, 2 * widest) <= step < np.inf:
                    raise BadInput(f"{given}, which look like millimetres. Give metres.")
            elif not self.multi_turn and (widest > _WIDEST_TURN or np.pi < step < np.inf):
                raise BadInput(
                    f"{given}, which look like degrees. Give radians, as from numpy.radians, "
                    "or pass multi_turn=True if the joint really makes several turns."
                )

    def check_joints_of(self, other: "ArmSpec", what: str) -> None:
        """Refuse a model or a log whose poses would mean something else on this arm.

        The names may differ, as a table's do from an arm file's, but none may change its place.
        """
        shared = set(self.joints) & set(other.joints)
        if len(self.joints) != len(other.joints) or any(
            self.joints.index(name) != other.joints.index(name) for name in shared
        ):
            raise BadInput(
                f"{what} has the joints {', '.join(other.joints)}, "
                f"and this arm has {', '.join(self.joints)}."
            )
        if self.scales != other.scales:
            raise BadInput(
                f"{what} and this arm are not commanded in the same units: "
                "one takes pulse widths or counts."
            )

    def check_zeroing_of(self, other: "ArmSpec", what: str) -> None:
        """Refuse a model or a log from before a zero, a direction or a held angle was changed."""
        parts = zip(self.zeroing.split(HOMING), other.zeroing.split(HOMING), strict=False)
        if any(ours and theirs and ours != theirs for ours, theirs in parts):
            raise BadInput(
                f"{what} is of an arm with [{other.zeroing}], and this one has [{self.zeroing}], "
                "so its angles would mean other poses. Put the arm file and the servos' "
                "calibration back as they were, or make a new model with `armexplore run`."
            )


def default_step(sliding: Sequence[bool]) -> Array:
    """The default step box: 0.2 rad for the first joint, 0.1 rad for others, 10 mm for a slide."""
    turning = [FIRST_JOINT_STEP] + [OTHER_JOINT_STEP] * (len(sliding) - 1)
    return np.where(sliding, SLIDING_STEP, turning)


def per_joint(what: str, values: ArrayLike, count: int, *, infinite: bool = False) -> Array:
    """One number for each joint, (J,), from that many numbers."""
    try:
        array = frozen(np.atleast_1d(values))
    except (TypeError, ValueError) as error:
        raise BadInput(f"`{what}` must be numbers, not {values!r}.") from error
    if array.shape != (count,):
        raise BadInput(f"`{what}` needs one number for each of {count} joints, not {values!r}.")
    if np.isnan(array).any() or not (infinite or np.isfinite(array).all()):
        raise BadInput(f"`{what}` must be finite, not {array.tolist()}.")
    return array


def step_box(values: ArrayLike, count: int) -> Array:
    """The largest step of each joint, (J,), or one for all. Infinity means no box."""
    if np.size(values) == 1:
        values = np.repeat(values, count)
    steps = per_joint("max_step", values, count, infinite=True)
    if (steps <= 0).any():
        raise BadInput(f"`max_step` must be above zero, not {steps.tolist()}.")
    return steps


def pose_inside(what: str, values: ArrayLike, limits: Box) -> Array:
    """A pose (J,) that must lie within the joint limits."""
    pose = per_joint(what, values, len(limits.lower))
    if not limits.contains(pose):
        raise BadInput(
            f"`{what}` {pose.tolist()} is outside the joint limits, "
            f"{limits.lower.tolist()} to {limits.upper.tolist()}."
        )
    return pose
