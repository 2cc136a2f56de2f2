"""Setting a sensor's clock by a model, for readings that were taken in motion."""

from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array
from armexplore.learners.model import BaseModel
from armexplore.records.recording import Recording
from armexplore.records.streams.samples import Samples
from armexplore.records.tables.roles import ENCODERS

MOST_ROUNDS = 7
_FEWEST_ROWS = 30
_NUDGE = 1e-4
_SIGNIFICANT = 2.5
"""In standard errors."""
_SHIFTS = 2e-5, 0.5
"""The least that is worth another fit, and the most that can be a matter of clocks, in s."""


def retimed(rows: Recording, readings: Array | None, model: BaseModel) -> Samples | None:
    """The rows' samples, with the joints as they stood at better times. None if those are right.

    A reading that is δ late misses by δ times its velocity. Play also makes it trail, but by the
    sign of each joint's velocity, so one robust regression tells the two apart.
    """
    samples, count = rows.samples, len(rows.joints)
    if samples is None or readings is None:
        return None
    speeds = samples.velocities[:, :count]
    used = np.flatnonzero(samples.moving & np.isfinite(speeds).all(axis=1))
    if len(used) < _FEWEST_ROWS:
        return None
    angles, speeds, times = rows.angles[used], speeds[used], samples.times[used] - samples.times[0]
    if (expected := model.predict_reading(angles)).shape != readings[used].shape:
        return None
    nudged = np.stack([model.predict_reading(angles + step) for step in _NUDGE * np.eye(count)], -1)
    slopes = (nudged - expected[..., None]).reshape(len(used), -1, count) / _NUDGE  # (N, R, J)
    velocity, middle = slopes @ speeds[..., None], times.mean()
    causes = [velocity, velocity * (times - middle)[:, None, None], slopes]
    causes.append(slopes * np.sign(speeds)[:, None])
    misses = (readings[used] - expected).reshape(len(used), -1)
    (offset, drift), errors = _regression(np.concatenate(causes, axis=-1), misses)
    drift *= abs(drift) > _SIGNIFICANT * errors[1]
    largest = abs(offset) + abs(drift) * middle
    if not (drift or abs(offset) > _SIGNIFICANT * errors[0]):
        return None
    if not _SHIFTS[0] < largest < _SHIFTS[1]:
        return None
    return samples.later(offset - drift * middle, drift)


def at_times_of(rows: Recording, later: Samples) -> Recording:
    assert rows.samples
    moves, count = later.angles - rows.samples.angles, len(rows.joints)
    values = dict(rows.values)
    if ENCODERS in values:
        values[ENCODERS] = values[ENCODERS] + moves[:, count:]
    return replace(rows, angles=rows.angles + moves[:, :count], values=values, samples=later)


def _regression(causes: Array, misses: Array) -> tuple[Array, Array]:
    """The first two coefficients of misses (N, R) on causes (N, R, ·), and their standard errors.

    It is reweighted least squares with a Cauchy loss, and a scale for each of the R parts.
    """
    known = np.isfinite(misses) & np.isfinite(causes).all(axis=-1)
    ever = known.any(axis=0)
    causes, misses, known = causes[:, ever], misses[:, ever], known[:, ever]
    causes, misses = np.where(known[..., None], causes, 0), np.where(known, misses, 0)
    left = misses
    for _ in range(5):
        scales = np.nanmedian(np.where(known, np.abs(left), np.nan), axis=0) / 0.675
        scales = np.maximum(scales, 0.1 * np.median(scales) + 1e-9)
        weights = known / np.hypot(scales, left / 2.4)
        design = (causes * weights[..., None]).reshape(misses.size, -1)
        inverse = np.linalg.pinv(design, rcond=1e-9)
        found = inverse @ (misses * weights).ravel()
        left = misses - causes @ found
    return found[:2], np.linalg.norm(inverse[:2], axis=1)
