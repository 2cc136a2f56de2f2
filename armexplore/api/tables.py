"""A table of angles and tips, as an arm and its observations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.settings import MAX_MOVES
from armexplore.core.spec import MAX_JOINTS, ArmSpec, Drawing, Scale
from armexplore.errors import BadInput
from armexplore.interfaces import PASSING, Observation
from armexplore.records.bags.bag import is_bag
from armexplore.records.bags.recording import joint_log, read_bag
from armexplore.records.lerobot.data_set import DataSet, is_data_set, read_data_set
from armexplore.records.lerobot.samples import sag_samples, trajectory
from armexplore.records.recording import Recording
from armexplore.records.streams.samples import Use
from armexplore.records.tables.columns import Column, Name, listing
from armexplore.records.tables.roles import ENCODERS, JOINTS, PLACEMENT, TIP, Role
from armexplore.records.tables.sources import parts_of
from armexplore.records.tables.table import Need, read_table

MAX_PLACEMENTS = 100


@dataclass(frozen=True)
class Columns:
    """Which columns of a table to read, and their units, where its header does not say."""

    joints: Sequence[Name] | None = None
    tip: Sequence[Name] | None = None
    angle_unit: str | None = None
    length_unit: str | None = None
    placement: Sequence[Name] | None = None
    encoders: Sequence[Name] | None = None
    episode: int | None = None
    """Of a LeRobot data set. By default, all."""
    time: Sequence[Name] | None = None
    topic: Sequence[str] | None = None
    frames: Sequence[str] | None = None
    """Of a bag: a parent and a child."""

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Columns":
        """Remove its own keys from a function's keyword `options`."""
        given = {own.name: options.pop(own.name, None) for own in fields(cls)}
        values: dict[str, Any] = {
            k: v if k.endswith(("unit", "episode")) else _names(v) for k, v in given.items()
        }
        return cls(**values)

    def read(
        self,
        source: Any,
        need: Need,
        joints: Sequence[str] | None = None,
        sliding: Sequence[bool] | None = None,
        also: Sequence[Role] = (),
        use: Use = "learn",
    ) -> Recording:
        """The table, with its columns matched to an arm's `joints` if they are known."""
        if need != "tips" and (data := self.data_set(source, joints)):
            return sag_samples(data) if use in ("learn", "score") else trajectory(data)
        if self.episode is not None:
            raise BadInput("--episode is for a LeRobot data set, and this is none.")
        tables = [part for part in parts_of(source) if not is_bag(part)]
        bags = [Path(part) for part in parts_of(source) if is_bag(part)]
        self._check(need, bags, tables)
        known: dict[str, Any] = {"known_joints": joints, "known_sliding": sliding}
        of_bag: dict[str, Any] = known | {"topics": self.topic or (), "joints": self.joints}
        if not tables or (bags and use == "predict"):
            table = read_bag(bags, use, frames=self.frames, **of_bag)
            return table.without(table.columns.keys() - {JOINTS, TIP, *also})
        named = {k: v for k, v in vars(self).items() if k not in ("episode", "topic", "frames")}
        named |= known | {"need": need, "also": also, "use": use}
        if bags:
            log = joint_log(bags, **of_bag)
            named["joints"] = list(log)[1:]
            table = read_table([*tables, log], **named)
            bare = [Column.of(column.name) for column in table.columns[JOINTS]]
            return replace(table, columns={**table.columns, JOINTS: bare})
        table = read_table(source, **named)
        if len(table.angles) == 0:
            raise BadInput("The table has a header but no rows.")
        return table

    def _check(self, need: Need, bags: list[Path], tables: list[Any]) -> None:
        if any(isinstance(t, str | PathLike) and Path(t).suffix.lower() == ".urdf" for t in tables):
            raise BadInput("A URDF is no table. Give it with --urdf.")
        if bags and need == "tips":
            raise BadInput("Points come from a table, not from a ROS bag.")
        if (self.topic and not bags) or (self.frames and tables):
            raise BadInput("--topic is for a ROS bag, and --frames for one that has the readings.")
        units = self.angle_unit not in (None, "rad") or self.length_unit not in (None, "m")
        if not tables and (units or self.tip or self.encoders or self.placement or self.time):
            raise BadInput("A ROS bag is in rad and m. It takes --joints, --topic and --frames.")

    def data_set(self, source: Any, joints: Sequence[str] | None) -> DataSet | None:
        """The LeRobot data set that `source` is, if it is one."""
        first, *more = parts_of(source)
        if not is_data_set(first):
            return None
        if more or self.joints or self.tip or self.encoders or self.placement:
            raise BadInput("A LeRobot data set is read alone, and it names its own columns.")
        return read_data_set(Path(first), joints, self.episode, self.angle_unit)


def _names(given: Iterable[Name] | Name | None) -> list[Name] | None:
    """Columns as people give them: one, several with commas, or a list such as `df.columns`."""
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return None if given is None else list(given) if isinstance(given, Iterable) else [given]


def columns_note(table: Recording) -> str:
    """Which columns were read, and which were not."""
    groups = table.columns.items()
    read = ", and ".join(f"{_briefly(c)} as the {role.name}" for role, c in groups if c)
    unread = f" Not read: {listing(table.unread)}." if table.unread else ""
    return f"Read {read}.{unread}" + (f" {table.samples.note()}" if table.samples else "")


def _briefly(columns: list[Column]) -> str:
    return (
        listing(columns)
        if len(columns) <= MAX_JOINTS
        else f"{columns[0].title} to {columns[-1].title}"
    )


def observations_in(table: Recording, readings: Array | None) -> list[Observation]:
    """The rows, with their `readings` (N, ...), which are NaN where missing."""
    if len(table.angles) > MAX_MOVES:
        raise BadInput(f"There are {len(table.angles):,} rows, and the limit is {MAX_MOVES:,}.")
    nothing = [None] * len(table.angles)
    tips = nothing if readings is None else _or_none(readings, np.any)
    encoders = _or_none(table.values[ENCODERS], np.all) if ENCODERS in table.values else nothing
    placements = _placements(table) if PLACEMENT in table.values else nothing
    whys = [PASSING if p else None for p in table.samples.passing] if table.samples else nothing
    rows = zip(table.angles, tips, encoders, whys, placements, strict=True)
    return [Observation(*row) for row in rows]


def _or_none(rows: Array, enough: Callable[..., Any]) -> list[Array | None]:
    known = enough(np.isfinite(rows).reshape(len(rows), -1), axis=1).tolist()
    return [row if is_known else None for row, is_known in zip(rows, known, strict=True)]


def _placements(table: Recording) -> list[str]:
    """An empty cell goes on with the label above it."""
    labels = table.labels[PLACEMENT]
    if len(labels) > MAX_PLACEMENTS:
        raise BadInput(f"There are {len(labels):,} placements, and the limit is {MAX_PLACEMENTS}.")
    cells = (labels[int(number)] for number in table.values[PLACEMENT][:, 0])
    filled: Iterable[str] = accumulate(cells, lambda above, cell: cell or above)
    return list(filled)


def spec_of(table: Recording, name: str, drawing: Drawing | None) -> ArmSpec:
    """An arm whose limits are the ranges in the table, since nothing is known beyond them."""
    return ArmSpec.create(
        table.angles.min(axis=0),
        table.angles.max(axis=0),
        start=table.angles[0],
        name=name,
        joints=table.joints,
        sliding=table.sliding,
        drawing=drawing,
        scales=[
            _scale(table.raw[j], c) if j in table.raw else None
            for j, c in enumerate(table.angles.T)
        ],
    )


def _scale(unit: str, commands: Array) -> Scale:
    """A start, from which the gain is learned. Counts are 4,096 a turn, if that is plausible."""
    if unit == "µs":
        return Scale(unit, 1500.0, np.pi / 2000)
    doublings = round(float(np.log2(3 * max(float(np.ptp(commands)), 1.0))))
    per_turn = 4096.0 if 11 <= doublings <= 13 else 2.0**doublings
    return Scale(unit, float(np.round(np.median(commands))), 2 * np.pi / per_turn)


def check_commands(table: Recording, spec: ArmSpec) -> None:
    """Refuse a table whose joints are in angles where an arm's are not, or the other way round."""
    for j, (name, scale) in enumerate(zip(spec.joints, spec.own_units, strict=True)):
        if (raw := table.raw.get(j)) != (own := scale and scale.unit):
            raise BadInput(
                f"{name} is given in {raw or 'angles'}, and the arm has it in {own or 'angles'}. "
                "Convert it by the servo's data sheet."
            )
