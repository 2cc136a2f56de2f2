"""A few samples from many frames: one for each rest, or else some along the way."""

from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array, Indices, Mask
from armexplore.errors import BadInput
from armexplore.records.streams.clocks import SPARSE, Clock, matched
from armexplore.records.streams.rests import rests, tolerances, turning_point, typical
from armexplore.records.streams.samples import Samples, Use
from armexplore.records.streams.stream import Stream, despiked, is_continuous

MOST_IN_MOTION = 600
FEWEST_FRAMES = 10
_SPACING = 0.03  # rad
"""Poses nearer than this along the way say much the same."""
_SETTLED = 0.4, 0.85
"""The part of a rest that is read, when ringing has died down and the clocks matter least."""
_FEWEST_SCORED = 5
"""So many poses at rest make a better test of a model than any number in motion."""
_ONE_CLOCK = np.ones(1)
_NO_MATCH = (
    "the joints and the readings do not show the same motion at any offset between their clocks. "
    "Check that they are of one run, and the units of their times."
)


def sampled(
    joints: Stream,
    readings: Stream,
    rates: Array | None = _ONE_CLOCK,
    units: Array | float = 1.0,
    *,
    located: int = 3,
    use: Use = "learn",
) -> Samples:
    """Samples of joints in about radians, once multiplied by their `units`.

    One of the `rates` is near the seconds in a tick of the readings' clock. With None, that is the
    joints' own clock. The first `located` columns of the readings show the motion.
    """
    whole_path = use == "drive"
    if len(joints) < FEWEST_FRAMES or (len(readings) < FEWEST_FRAMES and not whole_path):
        raise BadInput(
            f"there are {len(joints)} frames with every joint and {len(readings)} with a reading. "
            f"Matching them by time takes at least {FEWEST_FRAMES} of each."
        )
    if joints.step > SPARSE or not is_continuous(joints.values * units):
        return _at_poses(joints, readings, rates, units, located)
    scaled = Stream(joints.times, joints.values * units) if np.any(units != 1) else joints
    tolerance = tolerances(scaled.values)
    stops = rests(scaled, tolerance)
    clock = None
    if rates is not None and len(readings) >= FEWEST_FRAMES:
        seen = Stream(readings.times, readings.values[:, :located])
        if (clock := _clock(scaled, seen, rates, stops)) is None:
            return _at_poses(_goals(joints, stops), readings, rates, units, located)
        readings = Stream(clock(readings.times), readings.values)
    if len(readings) >= FEWEST_FRAMES:
        readings = _fresh(readings, scaled, tolerance)
    rows = _at_rests(joints, readings, stops)
    read = [angles * units for _, angles, reading in rows if np.isfinite(reading).any()]
    enough = _FEWEST_SCORED if use == "score" else 3 * joints.values.shape[1] + 3
    if whole_path:
        frames = _spaced(scaled.values, len(joints))
        frames = frames[~_within(joints.times[frames], joints.times[stops])]
        nothing = np.full(readings.values.shape[1], np.nan)
        rows += [(joints.times[frame], joints.values[frame], nothing) for frame in frames]
    elif not _has_different(read, enough):
        rows += _in_motion(joints, readings, joints.times[stops], units)
    if not rows:
        raise BadInput("no reading was taken while the joints were logged.")
    times, angles, values = (np.array(part) for part in zip(*rows, strict=True))
    moving = np.arange(len(rows)) >= len(stops)
    order = times.argsort()
    samples = Samples(
        joints, clock, angles[order], values[order], times[order], moving[order] & (not whole_path),
        moving[order] & whole_path, len(read),
    )  # fmt: skip
    return samples if whole_path else _with_approaches(samples, tolerance, units)


def _has_different(poses: list[Array], count: int) -> bool:
    """A program that goes round a few poses may rest often, and still show little."""
    kept: list[Array] = []
    for pose in poses:
        if len(kept) < count and all(np.abs(pose - other).max() > _SPACING for other in kept):
            kept.append(pose)
    return len(kept) == count


def _at_poses(
    joints: Stream, readings: Stream, rates: Array | None, units: Array | float, located: int
) -> Samples:
    """Where the joints were logged once for each pose: each with the sensor's nearest stop."""
    values = np.full((len(joints), readings.values.shape[1]), np.nan)
    clock = None
    if len(readings) == len(joints):
        values = readings.values
    elif len(readings) >= FEWEST_FRAMES:
        where = readings.values[:, :located]
        seen = Stream.of(np.where(np.isfinite(where).all(axis=1), readings.times, np.nan), where)
        poses = Stream(joints.times, joints.values * units)
        clock = _clock(poses, seen, _ONE_CLOCK if rates is None else rates, np.empty((0, 2), int))
        if clock is None:
            raise BadInput(_NO_MATCH)
        seen, readings = (Stream(clock(s.times), s.values) for s in (seen, readings))
        spans = np.column_stack([seen.times] * 2)
        if seen.step < SPARSE and is_continuous(seen.values):
            spans = seen.times[rests(seen, tolerances(seen.values))]
        for row, time in enumerate(joints.times if len(spans) else ()):
            after = spans[:, 1].searchsorted(time)
            near = spans[max(after - 1, 0) : after + 1]
            distances = np.abs(near.mean(axis=1) - time) - np.ptp(near, axis=1) / 2
            if distances.min() < joints.step / 3:
                values[row] = typical(readings.between(*near[distances.argmin()]))
    never, count = np.zeros(len(joints), dtype=bool), int(np.isfinite(values).any(axis=1).sum())
    return Samples(joints, clock, joints.values, values, joints.times, never, never, count)


def _goals(joints: Stream, stops: Indices) -> Stream:
    """A frame for each pose, of a log of commands that jump and so do not show the motion."""
    if len(stops) < FEWEST_FRAMES or np.median(stops[1:, 0] - stops[:-1, 1]) > 2:
        raise BadInput(_NO_MATCH)
    middles = stops.sum(axis=1) // 2
    return Stream(joints.times[middles], joints.values[middles])


def _clock(joints: Stream, readings: Stream, rates: Array, stops: Indices) -> Clock | None:
    clock = matched(joints, despiked(readings), rates)
    ends = joints.times[[0, -1]], readings.times[[0, -1]]
    if clock is None and 1.0 in rates and np.abs(ends[0] - ends[1]).max() < 0.02 * np.ptp(ends[0]):
        clock = Clock(0.0, 0.0)  # they start and end together
    if clock is None or clock.rate * readings.step < SPARSE or len(stops) == 0:
        return clock
    # Single shots were taken at rest, so put as many as possible well inside one.
    shifts = np.linspace(-0.5, 0.5, 101) * clock.rate * readings.step
    spans, shots = joints.times[stops], clock(readings.times)
    inside = np.array([_within(shots + shift, spans).sum() for shift in shifts])
    return replace(clock, start=clock.start + float(np.median(shifts[inside == inside.max()])))


def _within(times: Array, spans: Array) -> Mask:
    """Whether each time is in one of the `spans` (R, 2), which do not overlap."""
    return spans[:, 0].searchsorted(times, "right") > spans[:, 1].searchsorted(times)


def _fresh(readings: Stream, joints: Stream, tolerance: Array) -> Stream:
    """Without what a sensor gives when it sees nothing: zeros, or its last reading again."""
    values = readings.values
    kept = np.nan_to_num(values[:, :3]).any(axis=1) | (values.shape[1] == 1)
    same = np.r_[False, (values[1:] == values[:-1]).all(axis=1)]
    firsts = np.maximum.accumulate(np.arange(len(values)) * ~same)
    since = joints.at(readings.times[same]) - joints.at(readings.times[firsts[same]])
    kept[same] &= ~(np.abs(since) > np.maximum(4 * tolerance, _SPACING / 3)).any(axis=1)
    return readings if kept.all() else Stream(readings.times[kept], values[kept])


_Row = tuple[float, Array, Array]


def _at_rests(joints: Stream, readings: Stream, stops: Indices) -> list[_Row]:
    rows = []
    single_shots = readings.step > SPARSE
    for first, last in joints.times[stops]:
        start, stop = first + (last - first) * np.array(_SETTLED)
        frames = readings.between(*((first, last) if single_shots else (start, stop)))
        angles = typical(joints.between(start, last))
        rows.append(((start + stop) / 2, angles, typical(frames)))
    return rows


def _in_motion(joints: Stream, readings: Stream, spans: Array, units: Array | float) -> list[_Row]:
    """Readings as they were taken, with the joints interpolated to their times."""
    frames = np.arange(0, len(readings), max(len(readings) // (100 * MOST_IN_MOTION), 1))
    angles = joints.at(readings.times[frames])
    known = np.isfinite(angles).all(axis=1) & ~_within(readings.times[frames], spans)
    frames, angles = frames[known], angles[known]
    chosen = _spaced(angles * units, MOST_IN_MOTION) if len(frames) else frames
    return [(readings.times[frames[i]], angles[i], readings.values[frames[i]]) for i in chosen]


def _spaced(path: Array, most: int) -> Indices:
    """At `most` so many frames of a path (N, J), evenly along its length."""
    travel = np.r_[0, np.abs(np.diff(path, axis=0)).max(axis=1).cumsum()]
    return np.unique(travel // max(_SPACING, travel[-1] / most), return_index=True)[1][:most]


def _with_approaches(samples: Samples, tolerance: Array, units: Array | float) -> Samples:
    """With a row before each sample that the arm did not come to straight from the last."""
    joints, places, poses = samples.joints, [], []
    for row in range(1, len(samples.times)):
        way = joints.between(samples.times[row - 1], samples.times[row])
        path = np.vstack([samples.angles[row - 1], way, samples.angles[row]])
        if (pose := turning_point(path * units, tolerance)) is not None:
            places.append(row)
            poses.append(pose / units)
    return replace(
        samples,
        angles=np.insert(samples.angles, places, np.reshape(poses, (-1, len(tolerance))), axis=0),
        readings=np.insert(samples.readings, places, np.nan, axis=0),
        times=np.insert(samples.times, places, samples.times[places]),
        moving=np.insert(samples.moving, places, False),
        passing=np.insert(samples.passing, places, True),
    )
