"""What a table's rows are readings of: the kind that was asked for, or the one its columns show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Any, Self

import numpy as np

from armexplore.api.poses import poses_in
from armexplore.api.tables import Columns, observations_in
from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec, default_step
from armexplore.errors import BadInput, UnknownName
from armexplore.interfaces import Observation
from armexplore.measurements.kinds import KINDS
from armexplore.measurements.measurement import Measurement
from armexplore.measurements.mounted import Mounted
from armexplore.measurements.pixels import Pixels
from armexplore.measurements.readings import is_tip, with_hidden
from armexplore.records.recording import Recording
from armexplore.records.streams.samples import Use
from armexplore.records.tables import roles
from armexplore.records.tables.columns import Column, listing
from armexplore.records.tables.roles import ENCODERS, PLACEMENT, QUATERNION, ROTATION, TIP, Role
from armexplore.records.tables.table import Need
from armexplore.run import conventions
from armexplore.run.misses import Readings
from armexplore.run.mounts import drawn_tool

_ROLES: dict[str, tuple[Role, ...]] = {
    "position": (TIP, roles.MARKERS),
    "pose": (TIP, QUATERNION, ROTATION),
    "pixels": (roles.PIXELS,),
    "distance": (roles.DISTANCE,),
    "socket": (roles.SOCKET,),
    "plane": (),
    "encoders": (ENCODERS,),
}
"""The columns that each kind reads. Of those that a table has, the first is taken."""
_EXAMPLES = {
    "pose": "x_m, y_m, z_m and qx, qy, qz, qw, or rx, ry, rz",
    "pixels": "u1_px, v1_px, u2_px and so on",
    "distance": "distance_mm",
    "socket": "socket",
    "encoders": "encoder_1_deg, beside each joint's command",
}
_FARTHEST_SHAFT = 3.0
"""In default steps. Further from its command, a column is not of the same angle."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A table with its readings (N, ...), which are NaN where missing."""

    table: Recording
    measures: Measurement | None
    values: Array | None
    notes: Sequence[str] = ()

    def observations(self) -> list[Observation]:
        return observations_in(self.table, self.values)


@dataclass(frozen=True)
class Sensor:
    """What the user said of the readings: a measurement, or its name and its own options."""

    measures: Measurement | str | None = None
    rotation: str | None = None
    own: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        """Remove its own keys from a function's keyword `options`."""
        keys = ("mount", "size", "tool_points", "scene_points", "spacing")
        own = {key: value for key in keys if (value := options.pop(key, None)) is not None}
        measures, rotation = options.pop("measures", None), options.pop("rotation", None)
        if isinstance(measures, Measurement):
            if own:
                raise BadInput(f"Give {', '.join(own)} to the measurement itself.")
        elif measures is not None and measures not in tuple(_ROLES):
            raise UnknownName("measurement", str(measures), _ROLES)
        if rotation is not None and rotation not in conventions.CONVENTIONS:
            raise UnknownName("rotation", rotation, conventions.CONVENTIONS)
        return cls(measures or ("pose" if rotation else None), rotation, own)

    @property
    def name(self) -> str | None:
        return self.measures.name if isinstance(self.measures, Measurement) else self.measures

    def table(
        self,
        source: Any,
        columns: Columns,
        joints: Sequence[str] | None,
        sliding: Sequence[bool] | None,
        use: Use = "learn",
    ) -> tuple[Recording, list[str]]:
        """Columns that nobody asked for are left unread, with a note, if they cannot be read."""
        asked = [*_ROLES.get(self.name or "", ()), PLACEMENT] + [ENCODERS] * bool(columns.encoders)
        spare = [ENCODERS] if self.name else [r for group in _ROLES.values() for r in group]

        def read(also: list[Role]) -> Recording:
            with_tip = TIP in _ROLES[self.name or "position"]
            also = [role for role in also if role is not TIP]
            need: Need = "both" if with_tip else "angles"
            return columns.read(source, need, joints, sliding, also, use)

        try:
            return read(asked + spare), []
        except BadInput as error:
            try:
                return read(asked), [f"Some columns were left unread. {error}"]
            except BadInput:
                raise error from None

    def measured(self, table: Recording, spec: ArmSpec, *, only_tips: bool = False) -> Measured:
        """The readings in a `table`. With `only_tips`, a tip's position is all that is wanted."""
        if spec.scales and (self.name not in (None, "position") or PLACEMENT in table.columns):
            raise BadInput("Pulse widths and counts go only with one tip. Convert them to angles.")
        table, notes = _with_sound_encoders(table, asked=self.name == "encoders")
        has_tip = table.tips is not None
        name = self.name or next(
            n for n, own in _ROLES.items() if own and table.columns.get(own[0])
        )
        if (self.name is None or spec.scales) and only_tips and has_tip:
            return Measured(_keeping(table, TIP), None, table.tips, notes)
        found = self._as(name, table, spec)
        if self.name is None and has_tip and QUATERNION in table.columns:
            try:
                found = self._as("pose", table, spec)
            except BadInput as error:
                notes.append(f"Only the position was learned from. {error}")
        return replace(found, notes=[*notes, *found.notes])

    def fits(self, table: Recording) -> bool:
        """Whether a table has the columns of the kind that was asked for."""
        return _has_columns(self.name or "position", table)

    def hint(self, table: Recording, spec: ArmSpec) -> list[str]:
        """How three angles could be learned from, where the tips alone are too few."""
        if self.name is None and ROTATION in table.columns and QUATERNION not in table.columns:
            try:
                self._as("pose", table, spec)
            except BadInput as error:
                return [str(error)]
        return []

    def _as(self, name: str, table: Recording, spec: ArmSpec) -> Measured:
        own = [role for role in _ROLES[name] if table.columns.get(role)]
        if name in _EXAMPLES and not _has_columns(name, table):
            raise BadInput(f"For --measures {name}, a table needs the columns {_EXAMPLES[name]}.")
        table = _keeping(table, *own[:2])
        if name == "encoders":
            return Measured(table, None, None)
        measures = self._measurement(name)
        if name == "pose":
            values = poses_in(
                table, replace(spec, measures=measures), self.rotation, asked=bool(self.name)
            )
        elif name == "plane":
            values = np.zeros((len(table.angles), *measures.shape))
        else:
            values = _VALUES[name](table)
        if np.isnan(values := with_hidden(values)).all():
            raise BadInput(f"No row has a whole {name} reading.")
        shaped = measures.shaped(values.shape[1:])
        if isinstance(shaped, Pixels) and spec.drawing and values.ndim == 3:
            values = shaped.unturned(drawn_tool(spec.drawing, table.angles), values)
        found = Measured(table, None if is_tip(shaped) else shaped, values)
        return (
            self._mounted(found, spec) if spec.drawing and isinstance(measures, Mounted) else found
        )

    def _measurement(self, name: str) -> Measurement:
        if isinstance(self.measures, Measurement):
            return self.measures
        kind = KINDS[name]
        if strays := self.own.keys() - {own.name for own in fields(kind)}:
            raise BadInput(f"--{strays.pop().replace('_', '-')} is not for a {name} reading.")
        if name == "pixels" and "size" not in self.own:
            raise BadInput("Pixels need the picture's width and height, as in --size 1280x720.")
        return kind(**{k: _points(v) if k.endswith("points") else v for k, v in self.own.items()})

    def _mounted(self, found: Measured, spec: ArmSpec) -> Measured:
        assert spec.drawing
        few = conventions.few(
            Readings.of(replace(spec, measures=found.measures), found.observations())
        )
        given = few.measurement
        if len(few) < conventions.FEWEST_ROWS or not isinstance(given, Mounted):
            return found
        tool = drawn_tool(spec.drawing, few.angles)
        if not given.remounted() or (best := given.likeliest(tool, few.values)[0]) is given:
            return found
        mount = best.mount
        sentence = f"The readings fit the URDF only if the sensor {best.manner}"
        if "mount" in self.own or isinstance(self.measures, Measurement):
            raise BadInput(f"{sentence}. Give the mount {mount!r}.")
        return replace(found, measures=best, notes=[f"{sentence}, so its mount is {mount!r}."])


def _has_columns(name: str, table: Recording) -> bool:
    found = sum(bool(table.columns.get(role)) for role in _ROLES[name])
    return table.tips is None if name == "plane" else found >= (2 if name == "pose" else 1)


def _markers(table: Recording) -> Array:
    if (others := table.columns.get(roles.MARKERS)) is None:
        return table.values[TIP]
    columns = [*table.columns[TIP], *others]
    return _by_point(columns, np.hstack([table.values[TIP], table.values[roles.MARKERS]]))


def _by_point(columns: list[Column], values: Array) -> Array:
    """(N, K, ·), by the number in each title, and then by its axis."""
    keys = [(c.number or 0, next(w for w in c.words if w in "uvxyz")) for c in columns]
    numbers, axes = ({key[part] for key in keys} for part in (0, 1))
    if not len(keys) == len(set(keys)) == len(numbers) * len(axes):
        raise BadInput(f"Each point needs the same coordinates, unlike {listing(columns)}.")
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return values[:, order].reshape(len(values), len(numbers), len(axes))


def _sockets(table: Recording) -> Array:
    """Numbered in the order of their names, so that two tables of a fixture agree."""
    labels = table.labels[roles.SOCKET]
    ranks = {
        name: n for n, name in enumerate(sorted(filter(None, labels), key=lambda s: (len(s), s)))
    }
    return np.array([ranks.get(name, np.nan) for name in labels])[
        table.values[roles.SOCKET].astype(int)
    ]


_VALUES = {
    "position": _markers,
    "pixels": lambda table: _by_point(table.columns[roles.PIXELS], table.values[roles.PIXELS]),
    "distance": lambda table: table.values[roles.DISTANCE],
    "socket": _sockets,
}


def _points(given: Any) -> Any:
    """Points (K, 3), or a table of them."""
    if not isinstance(given, str | PathLike):
        return given
    points = Columns().read(given, "tips").values[TIP]
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def _keeping(table: Recording, *kept: Role) -> Recording:
    """With the columns of any other kind of reading unread."""
    return table.without(table.columns.keys() - {*kept, roles.JOINTS, ENCODERS, PLACEMENT})


def _with_sound_encoders(table: Recording, *, asked: bool) -> tuple[Recording, list[str]]:
    """Each on the same turn as its command, or else unread."""
    if (measured := table.values.get(ENCODERS)) is None:
        return table, []
    offsets = measured - table.angles
    offsets -= 2 * np.pi * np.round(offsets / (2 * np.pi)) * ~np.array(table.sliding)
    near = np.abs(offsets) < _FARTHEST_SHAFT * default_step(table.sliding)
    known = np.isfinite(offsets).sum(axis=0)
    if (2 * near.sum(axis=0) > known).all() and np.nan_to_num(offsets).any():
        return replace(table, values={**table.values, ENCODERS: table.angles + offsets}), []
    why = f"{listing(table.columns[ENCODERS])} do not read as encoders of these commands would."
    table = table.without({ENCODERS})
    if asked or not any(table.columns.get(own[0]) for own in _ROLES.values() if own):
        raise BadInput(why)
    return table, [why]
