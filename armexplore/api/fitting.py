"""Learning from a table of angles and readings."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armexplore.api.arrays import titled
from armexplore.api.cameras import with_photographs_read
from armexplore.api.episodes import drawing_for
from armexplore.api.models import StrPath, as_model
from armexplore.api.poses import on_unread_angles
from armexplore.api.readings import Measured, Sensor
from armexplore.api.session import Earlier, Session, Watch
from armexplore.api.tables import Columns, check_commands, columns_note, spec_of
from armexplore.api.timing import MOST_ROUNDS, at_times_of, retimed
from armexplore.core.arrays import frozen
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec, Drawing
from armexplore.core.turns import turned_into, unwrapped
from armexplore.core.units import unit_named
from armexplore.errors import BadInput, NotEnoughData
from armexplore.interfaces import Observation
from armexplore.kinematics.urdf.drawing import describe_joints, read_drawing
from armexplore.learners.model import BaseModel
from armexplore.records.bags.bag import is_bag
from armexplore.records.lerobot.data_set import is_data_set
from armexplore.records.recording import Recording
from armexplore.records.streams.samples import Samples
from armexplore.records.tables.roles import JOINTS, ROTATION
from armexplore.records.tables.sources import parts_of
from armexplore.run.catalog import split_options
from armexplore.run.data_checks import (
    check_coverage,
    check_fit,
    check_one_point,
    check_units,
    moves_straight,
)
from armexplore.run.misses import Readings
from armexplore.run.results import Run

_ROUGH_ROWS = 80


def fit(
    table: Any,
    *more: Any,
    urdf: StrPath | None = None,
    tip_link: str | None = None,
    out: StrPath | None = None,
    earlier: Earlier = None,
    watch: Watch | None = None,
    **options: Any,
) -> Run:
    """Learn from a table. Rows in the order of their visits also teach the backlash.

    A table is a CSV file, a workbook, a data frame or a dict of columns. Several, or a list of
    them, are joined row by row. Two plain arrays are angles (N, J) in rad and tips (N, D) in m,
    or other readings such as poses (N, 4, 4) and pixels (N, K, 2).

    Logs of the whole motion are matched by their `time` columns, and give a reading for each rest.
    So does a ROS bag, in which `topic` or `frames` choose the readings where that is unclear.

    The columns show what a reading is, unless `measures` says: a measurement, or its name, with
    `mount`, `size`, `tool_points`, `scene_points` and `spacing` as it needs them. Three angles need
    their `rotation`. `placement` and `encoders` name columns. A folder of photographs of a `board`
    stands for the columns of its corners.

    `urdf` is the arm's drawing, if there is one. Where the header does not say which columns to
    read, or their units, give `joints`, `tip`, `angle_unit` and `length_unit`. The other options
    are those of `explore`. Data that cannot determine a model raise `NotEnoughData`.
    """
    tables = with_photographs_read(parts_of([table, *more] if more else table), options)
    sensor = Sensor.taken_from(options)
    source, columns = titled(tables or [table, *more], Columns.taken_from(options), sensor.name)
    values, parts = split_options(options)
    _check_tip_link(urdf, tip_link)
    earlier = None if earlier is None else as_model(earlier)
    if is_data_set(first := parts_of(source)[0]) and (urdf or not earlier):
        urdf = drawing_for(urdf, tip_link)
    known = _known_arm(urdf, tip_link, earlier)
    name = Path(first).stem if isinstance(first, str | PathLike) else "arm"
    bare_units = Columns() if any(map(is_bag, parts_of(source))) else columns

    def read(sliding: Sequence[bool] | None) -> Run:
        rows, unread = sensor.table(source, columns, known.joints if known else None, sliding)
        return learn(rows, unread, sliding, MOST_ROUNDS)

    def learn(
        logged: Recording, unread: list[str], sliding: Sequence[bool] | None, rounds: int
    ) -> Run:
        rows, wrapped = _unwrapped(logged, earlier)
        spec = _spec(rows, name, known, earlier, wrapped)
        settings = replace(Settings(**values), moves=len(rows.angles))
        only_tips = settings.learner != "kinematic" or bool(spec.scales)
        found = sensor.measured(rows, spec, only_tips=only_tips)
        spec, observations = replace(spec, measures=found.measures), found.observations()
        readings = Readings.of(spec, observations)
        check_one_point(readings, settings)
        if earlier is None:
            _check_coverage(spec, readings, partial(sensor.hint, rows, spec))
        else:
            spec = _widened(spec, earlier.spec)

        setup = spec, settings, parts, earlier
        if rounds > 1 and (later := _roughly_retimed(found, observations, *setup)):
            return learn(at_times_of(logged, later), unread, sliding, rounds - 1)
        with Session("fit", out) as session:
            session.notes += [columns_note(found.table), *unread, *found.notes, *wrapped.values()]
            session.sampled = bool(rows.samples) or is_data_set(first)
            session.prepare(*setup)
            if not spec.scales:
                check_units(spec, readings)
            session.learn_from(observations, watch)
            if sliding is None and (slides := _slides(rows, bare_units, session.model)):
                return read(slides)
            if rounds and (later := retimed(rows, found.values, session.model)):
                return learn(at_times_of(logged, later), unread, sliding, min(rounds - 1, 1))
            check_fit(session.model, readings)
            if ROTATION not in found.table.columns:
                session.notes += on_unread_angles(rows, session.model)
            session.write_log()
            return session.finish()

    return read(known.sliding if known else None)


def _roughly_retimed(found: Measured, seen: list[Observation], *setup: Any) -> Samples | None:
    """By a model of a few rows, which is far quicker to fit while the clock is still wrong."""
    if not found.table.samples or found.table.samples.moving.sum() < 2 * _ROUGH_ROWS:
        return None
    with Session("fit", None) as rough, suppress(NotEnoughData):
        rough.prepare(*setup)
        rough.learn_from(seen[:: len(seen) // _ROUGH_ROWS], None)
        return retimed(found.table, found.values, rough.model)
    return None


def _check_coverage(spec: ArmSpec, readings: Readings, hint: Callable[[], list[str]]) -> None:
    try:
        check_coverage(spec, readings)
    except NotEnoughData as error:
        raise NotEnoughData(" ".join([str(error), *hint()])) from None


def _check_tip_link(urdf: StrPath | None, tip_link: str | None) -> None:
    if tip_link is not None and urdf is None:
        raise BadInput("A tip link is a link of a URDF. Give that too, with --urdf.")


def _unwrapped(rows: Recording, earlier: BaseModel | None) -> tuple[Recording, dict[str, str]]:
    """The rows with no joint's range cut in two at a whole turn, and a note on each that was."""
    angles = rows.angles if earlier is None else turned_into(earlier.spec, rows.angles)
    angles = unwrapped(angles, rows.sliding)
    notes = {
        name: f"{name} wraps round in the data. The model takes it either way, and gives it as "
        f"{np.degrees(new.min()):z.0f}° to {np.degrees(new.max()):z.0f}°."
        for name, old, new in zip(rows.joints, rows.angles.T, angles.T, strict=True)
        if (old != new).any()
    }
    return replace(rows, angles=angles), notes


def _spec(
    rows: Recording,
    name: str,
    known: "_KnownArm | None",
    earlier: BaseModel | None,
    wrapped: Iterable[str],
) -> ArmSpec:
    spec = replace(spec_of(rows, name, known.drawing if known else None), wrapped=tuple(wrapped))
    if earlier is not None or spec.drawing:  # whose units, and zeros, then hold
        spec = replace(spec, scales=earlier.spec.scales if earlier and not spec.drawing else ())
        check_commands(rows, spec)
    return spec


def _slides(rows: Recording, columns: Columns, model: BaseModel) -> list[bool] | None:
    """Which joints slide, if one whose title names no unit was wrongly read as an angle."""
    bare = [column.unit is None for column in rows.columns[JOINTS]]
    if not any(bare) or rows.raw:
        return None
    length = unit_named(columns.length_unit or "m", is_length=True)
    angle = unit_named(columns.angle_unit or "rad", is_length=False)
    found = moves_straight(model, length.size / angle.size) & bare
    return (found | rows.sliding).tolist() if found.any() else None


class _KnownArm(NamedTuple):
    joints: Sequence[str]
    sliding: Sequence[bool]
    drawing: Drawing | None


def _known_arm(
    urdf: StrPath | None, tip_link: str | None, earlier: BaseModel | None
) -> _KnownArm | None:
    """What the table's columns are matched to, if anything."""
    if urdf is not None:
        drawing = read_drawing(Path(urdf), tip_link)
        return _KnownArm(drawing.joints, describe_joints(drawing).sliding, drawing)
    if earlier is not None:
        return _KnownArm(earlier.spec.joints, earlier.spec.sliding, earlier.spec.drawing)
    return None


def _widened(spec: ArmSpec, earlier: ArmSpec) -> ArmSpec:
    """A few new rows do not narrow the ranges over which the arm is known."""
    spec.check_joints_of(earlier, "The earlier model")
    lower, upper = np.minimum(spec.lower, earlier.lower), np.maximum(spec.upper, earlier.upper)
    return replace(spec, lower=frozen(lower), upper=frozen(upper))
