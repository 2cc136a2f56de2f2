"""A table's columns as streams, where its rows are frames of a motion and not one for each pose."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.records.streams.samples import Samples, Use
from armexplore.records.streams.sampling import sampled
from armexplore.records.streams.stream import Stream, continuous, is_continuous, joint_stream
from armexplore.records.streams.times import in_seconds, on_one_scale
from armexplore.records.tables.columns import Column
from armexplore.records.tables.roles import ENCODERS, JOINTS, PLACEMENT, QUATERNION, TIP, Role

_RAW_UNIT = 1.5e-3
"""About the radians in a microsecond of pulse, or in a count."""
_LONGEST_STEP = 0.15  # s
_FEWEST_ROWS = 100
_UNTIMED_RATE = 100  # Hz

Chosen = Mapping[Role, list[Column]]
Read = dict[Column, Array]


def logged(
    read: Read, chosen: Chosen, clocks: Sequence[Column], raw: Collection[Column], use: Use
) -> tuple[Read, Samples] | None:
    """The columns that were `read`, with a row for each sample. None if they have that already.

    `clocks` are the columns of times, one for each sheet that has any.
    """
    moved, marks = [*chosen[JOINTS], *chosen.get(ENCODERS, ())], chosen.get(PLACEMENT, [])
    seen = [c for group in chosen.values() for c in group if c not in moved + marks]
    sides = moved, seen or moved
    if not (moved and (seen or use == "drive")):
        return None
    if any(len({len(read[c]) for c in side}) > 1 for side in sides):
        return None
    angles, values = (np.column_stack([read[c] for c in side]) for side in sides)
    if not any(len(a) >= _FEWEST_ROWS and is_continuous(a) for a in (angles, values[:, :3])):
        return None
    values = values[:, : len(seen)]
    if QUATERNION in chosen:
        places = [seen.index(column) for column in chosen[QUATERNION]]
        values[:, places] = continuous(values[:, places])
    units = np.array([_RAW_UNIT if column in raw else 1.0 for column in moved])
    by_sheet = {clock.sheet: clock for clock in clocks}
    own, other = (by_sheet.get(side[0].sheet) for side in sides)
    if own and other and not np.array_equal(read[own], read[other], equal_nan=True):
        ticks = in_seconds(other, read[other])
        times, rates = on_one_scale(in_seconds(own, read[own]), ticks)
        joints, readings = joint_stream(times, angles, units), Stream.of(ticks[0], values)
        if len(angles) == len(values) and joints.step > _LONGEST_STEP:
            return None
        located = len(chosen[TIP]) or len(seen)
        samples = sampled(joints, readings, rates, units, located=located, use=use)
        if marks and marks[0].sheet != own.sheet and samples.clock:
            times = samples.clock(ticks[0])
    elif len(angles) == len(values) and (
        found := _of_one_clock(angles, values, units, own, read, use)
    ):
        times, samples = found
    else:
        return None
    rows = dict(zip(moved + seen, [*samples.angles.T, *samples.readings.T], strict=True))
    rows |= {c: np.where(samples.passing, np.nan, rows[c]) for c in chosen.get(ENCODERS, ())}
    return rows | {
        c: Stream.of(times, read[c][:, None]).held(samples.times) for c in marks
    }, samples


def _of_one_clock(
    angles: Array, values: Array, units: Array, clock: Column | None, read: Read, use: Use
) -> tuple[Array, Samples] | None:
    """The rows' times and their samples. Without times, only rests show that rows are frames.

    Nor is a trajectory to drive along thinned if it has none: it may be meant row by row.
    """
    times, timed = np.arange(len(angles)) / _UNTIMED_RATE, False
    with suppress(BadInput):
        if clock and (found := in_seconds(clock, read[clock]))[1]:
            times, timed = found
    joints = joint_stream(times, angles, units)
    with suppress(BadInput):
        if (
            len(joints) >= _FEWEST_ROWS
            and is_continuous(joints.values)
            and joints.step < _LONGEST_STEP
        ):
            samples = sampled(joints, Stream.of(times, values), None, units, use=use)
            if use == "drive":
                return (times, samples) if timed and (~samples.passing).sum() > 2 else None
            return (times, samples) if timed or samples.rests > 2 else None
    return None
