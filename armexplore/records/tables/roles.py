"""What each column of a table is for. A new kind of column is one more entry in `ROLES`."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from armexplore.errors import BadInput
from armexplore.records.tables.columns import Column, Name, by_name, listing, named_columns

Finder = Callable[[list[Column]], list[Column]]

_NO_POSITION = {
    *("std", "sd", "sigma", "var", "err", "error", "diff", "residual", "uncertainty"),
    *("vel", "velocity", "speed", "acc", "torque", "effort", "force", "load", "current"),
    *("qd", "qdd", "temp", "temperature", "voltage", "time", "id"),
}
_MEASURED = {"tip", "measured", "measurement", "meas", "actual", "tracker"}
INTENDED = {"goal", "target", "nominal", "desired", "cmd", "command", "commanded", "predicted"}
_SENSED = {"encoder", "enc", "measured", "meas", "actual", "present", "feedback", "observation"}
SERVO_UNITS = dict.fromkeys(("us", "μs", "usec", "microseconds", "pwm"), "µs")
SERVO_UNITS |= dict.fromkeys(("ticks", "counts", "steps"), "counts")
_NOT_OF_THE_ARM = {"marker", "camera", "sensor", "imu", "tracker", "tip", "tcp", "air", "heading"}
_JOINT_WORDS = {"joint", "axis", "servo", "motor", "angle", "theta", "θ"}
_JOINT_LETTERS = {"j", "q", "a"}
"""Joints only when numbered."""
_ARM_PARTS = {
    *("base", "waist", "shoulder", "elbow", "forearm", "wrist", "pan", "tilt", "lift", "slide"),
    *("rail", "joint", "axis", "servo", "motor"),
}
_TURNS = {"roll", "pitch", "yaw"}
"""Names of a wrist's joints, and also of the tool's rotation."""
_ABOUT_AXIS = r"(.* )?((r|q|rot\w*|rvec|orientation|euler|angle) ?[xyz]|[xyz] (rot\w*|angle))"


class Role(NamedTuple):
    name: str
    """Also that of the option which names its columns."""
    holds: Literal["positions", "lengths", "numbers", "labels"]
    """A joint's position is an angle or a length. Labels are numbered as they first appear."""
    find: Finder
    """Its columns among those still free, or none if that is unclear."""


def _titled(pattern: str) -> Finder:
    """Finds the columns whose words, with a space between each two, match."""
    return lambda columns: [
        c
        for c in columns
        if re.fullmatch(pattern, " ".join(c.words)) and not c.has(_NO_POSITION | INTENDED)
    ]


def _points(columns: list[Column]) -> dict[tuple[str, ...], list[tuple[str, Column]]]:
    """The columns of coordinates with their axes, by the rest of their titles."""
    points = defaultdict(list)
    for column in columns:
        axes = [word for word in column.words if word in ("x", "y", "z")] or [
            word for word in column.words if re.fullmatch(r"(p|pos|tip|tcp)[xyz]", word)
        ]
        if len(axes) == 1 and not column.is_angle and not column.has(_NO_POSITION):
            stem = tuple(word[:-1] if word in axes else word for word in column.words)
            points[stem].append((axes[0][-1], column))
    return points


def _point(columns: list[Column]) -> list[Column]:
    """The x, y and perhaps z of the one point that can be meant. Of markers, it is the first."""
    points = _points(columns)
    whole = [stem for stem, point in points.items() if len(point) > 1]
    if len(whole) > 1:
        markers = [stem for stem in whole if points[stem][0][1] in _markers(columns)]
        whole = [s for s in whole if s == ("",) or not _MEASURED.isdisjoint(s)] or markers[:1]
    if len(whole) != 1:
        return []
    point = dict(points[whole[0]])
    strays = {others[0][0] for others in points.values() if len(others) == 1} - set(point)
    if strays or len(point) < len(points[whole[0]]):
        return []
    return [point[axis] for axis in sorted(point)]


def _quaternion(columns: list[Column]) -> list[Column]:
    """In the order x, y, z, w."""
    parts = _titled(r"(.* )?(q|quat\w*|rot\w*|orientation) ?[xyzw]")(columns)
    by_axis = {column.words[-1][-1]: column for column in parts}
    return [by_axis[axis] for axis in "xyzw"] if len(parts) == len(by_axis) == 4 else []


def _rotation(columns: list[Column]) -> list[Column]:
    about_axes = _titled(_ABOUT_AXIS)([c for c in columns if not c.is_length])
    turns = [c for c in _after_points(columns) if not c.has(INTENDED)]
    return about_axes if len(about_axes) >= 3 else turns


def _after_points(columns: list[Column]) -> list[Column]:
    """Each roll, pitch and yaw that stand straight after a point, and so make a pose with it."""
    turns = {c.index: c for c in columns if c.has(_TURNS) and not c.has(_ARM_PARTS)}
    ends = [point[-1][1].index for point in _points(columns).values()]
    triples = [range(end + 1, end + 4) for end in ends]
    return [turns[i] for triple in triples if set(triple) <= set(turns) for i in triple]


def _joints(columns: list[Column]) -> list[Column]:
    """Every joint, or none if some column may or may not be one.

    People write an arm's joints side by side, so a column's neighbours speak for it too.
    """
    goals = [c for point in _points(columns).values() for _, c in point if c.has(INTENDED)]
    spare = {*goals, *_after_points(columns), *filter(_is_spare, columns)}
    series = _series([c for c in columns if c not in spare and _may_be_joint(c)])
    if len(series) > 1:  # such as angles, and the same in ticks
        spare.update(c for run in series for c in run if not c.unit)
        series = [run for run in series if spare.isdisjoint(run)]
        if len(series) != 1:
            return []
    runs = groupby(enumerate(columns), lambda pair: (pair[1].sheet, pair[1].index - pair[0]))
    blocks = [[c for _, c in run if c not in spare] for _, run in runs]
    joints, rivals = _side_by_side(blocks, series[0] if series else [])
    doubts = (
        any(c not in joints and not c.has({"gripper"}) for c in rivals),
        any(c.has(_NOT_OF_THE_ARM) for c in joints),
        {c.words for c in joints} >= {(turn,) for turn in _TURNS},
        len({c.words for c in joints}) < len(joints),
    )
    return [] if any(doubts) else joints


def _encoders(columns: list[Column]) -> list[Column]:
    """Measured angles, where each has its command beside it. Alone, they are the joints."""
    sensed = [c for c in columns if c.has(_SENSED) and not c.has(_NO_POSITION | {*SERVO_UNITS})]
    joints = _joints([c for c in columns if c not in sensed]) if sensed else []
    return sensed if len(sensed) == len(joints) else []


def servo_unit(column: Column, otherwise: str | None) -> str | None:
    """The unit of a joint that is given in pulse widths or counts."""
    named = (SERVO_UNITS[word] for word in column.words if word in SERVO_UNITS)
    return None if column.unit else next(named, otherwise)


def paired(encoders: list[Column], joints: list[Column]) -> list[Column]:
    """The `encoders` in the order of the `joints`, each with the one that shares most words."""
    best = [max(encoders, key=lambda c: len({*c.words} & {*j.words})) for j in joints if encoders]
    return best if len(set(best)) == len(encoders) else encoders


def _side_by_side(
    blocks: list[list[Column]], numbered: list[Column]
) -> tuple[list[Column], list[Column]]:
    """The joints among blocks of neighbouring columns, and all columns that could be joints."""
    likely = [c for block in blocks for c in block if _may_be_joint(c)]
    sure = {*numbered, *(c for c in likely if c.has(_ARM_PARTS))} or set(likely)
    homes = [block for block in blocks if not sure.isdisjoint(block)]
    near = [c for block in homes for c in block]
    if sure == set(numbered):
        return numbered, [c for c in near if c.unit or c in likely]
    familiar = _TURNS.union(*(c.words for c in sure))
    joints = [c for c in homes[0] if c in sure or (c.has(_TURNS) and familiar >= set(c.words))]
    alike = [c for c in near if c.unit or (not joints[0].unit and c.index > joints[0].index)]
    return joints, alike + [c for c in likely if c in near or not c.has(_TURNS)]


def _may_be_joint(column: Column) -> bool:
    words = [word for word in column.words if word not in {*SERVO_UNITS, *INTENDED, *_SENSED}]
    lettered = len(words) == 2 and words[0] in _JOINT_LETTERS and words[1].isdecimal()
    named = column.has(_JOINT_WORDS | _ARM_PARTS | _TURNS)
    return (column.is_angle or lettered or named) and not _points([column])


def _is_spare(column: Column) -> bool:
    """As joint_1_torque and marker_angle are. A camera_tilt may be a joint, and so is not."""
    return column.has(_NO_POSITION) or (column.has(_NOT_OF_THE_ARM) and not column.has(_ARM_PARTS))


def _series(likely: list[Column]) -> list[list[Column]]:
    """Each set such as joint_1 to joint_6, in order."""
    sets = defaultdict(list)
    for column in likely:
        if column.number is not None and column.has(_JOINT_WORDS | _JOINT_LETTERS):
            sets[column.stem].append(column)
    return [
        sorted(run, key=lambda c: c.number or 0)
        for stem, run in sets.items()
        if len(run) > 1 and (_ARM_PARTS - _JOINT_WORDS).isdisjoint(stem)
    ]


_markers = _titled(r"((marker|smr|point|m|p) )?([xyz] \d+|\d+ [xyz])")

QUATERNION = Role("quaternion", "numbers", _quaternion)
ROTATION = Role("rotation", "numbers", _rotation)
"""In radians if the titles name a unit, and else as written: it need not be the joints'."""
PIXELS = Role("pixels", "numbers", _titled(r"(.* )?[uvxy]( \d+)? (px|pixels?)"))
DISTANCE = Role("distance", "lengths", _titled(r"(.* )?(distance|dist|length|wire)"))
SOCKET = Role("socket", "labels", _titled("socket"))
PLACEMENT = Role("placement", "labels", _titled("placement"))
TIP = Role("tip", "lengths", lambda columns: _point([c for c in columns if not c.has(INTENDED)]))
TARGET = Role("tip", "lengths", _point)
MARKERS = Role("markers", "lengths", _markers)
"""Those after the first, which is the tip."""
ENCODERS = Role("encoders", "positions", _encoders)
JOINTS = Role("joints", "positions", _joints)

NOT_POINTS = (QUATERNION, ROTATION, PIXELS, DISTANCE, SOCKET, PLACEMENT)
ROLES = (*NOT_POINTS, TIP, MARKERS, ENCODERS, JOINTS)
"""In the order in which they claim columns, whether or not they are then read."""


def assign(
    columns: list[Column],
    roles: Sequence[Role],
    named: Mapping[str, Sequence[Name] | None],
    known: Sequence[str] | None,
) -> dict[Role, list[Column]]:
    """The columns of each role: those that the user `named`, or else those that it finds.

    `known` are an arm's joints. Columns with their names need no finding.
    """
    chosen = {role: named_columns(columns, named.get(role.name) or ()) for role in roles}
    taken = [column for group in chosen.values() for column in group]
    if len(set(taken)) < len(taken):
        raise BadInput(f"a column is given twice among {listing(taken)}.")
    tip = chosen.get(TIP, [])
    angles = [c for c in tip if not c.unit and c.has(_TURNS | {"angle", "theta", "θ", "heading"})]
    angles += _titled(_ABOUT_AXIS)([c for c in tip if not c.unit])
    if others := angles or [column for role in NOT_POINTS for column in role.find(tip)]:
        raise BadInput(f"{listing(others)} cannot be the tip, which is a point's x, y and z.")
    for role in roles:
        if role is JOINTS and known and not chosen[role]:
            chosen[role] = by_name([c for c in columns if c not in chosen[TIP]], known)
        chosen[role] = chosen[role] or role.find([c for c in columns if c not in taken])
        taken += chosen[role]
    return chosen
