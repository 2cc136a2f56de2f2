"""Noticing a sensor that no longer follows the arm: dead, frozen, or on a fixed marker.

The test uses no model, so it is the same for every learner. A stretch of readings has stalled if
they stay together while the joints travel, and what little they scatter is unrelated to the pose.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from armexplore.core.arrays import Array, Indices, median, thinned
from armexplore.core.spec import ArmSpec
from armexplore.interfaces import Observation
from armexplore.learners.scaled import sizes
from armexplore.measurements.position import Position

_WINDOW, _CADENCE = 24, 8
"""The last 24 readings are looked at after every 8. For an arm that takes small steps, so are
windows twice and four times as long and so on, ever less often, and thinned to 24. Readings that
are each many steps from the last are few, and tell more, so 8 of them are a window too."""
_STRAYS = 6
"""One in so many may lie anywhere. A burst of ten lost readings is then far from a stall."""
_LEAST_TRAVEL = 0.015
"""The share of its range by which a joint must stray to count as moving. Less may be backlash."""
_SHORTEST_LEVER, _LEAST_SLIDE = 0.03, 0.1
"""A tip that moves this far for a radian (m), or this share of a slide's travel, is followed."""
_USUAL_SIZE = 0.5
"""Pixels count as if the picture were two such arms (m) wide."""
_RELATED = 0.3
"""Mantel's statistic of 24 readings that are pure noise is 0 ± 0.1."""


@dataclass(frozen=True)
class Stall:
    moves: list[int]
    """Those whose readings stood still, counted from 0."""
    radius: float
    """How far the readings scattered, m."""


class StallDetector:
    """Takes each move of a run in turn."""

    def __init__(self, spec: ArmSpec) -> None:
        self._levers = np.where(spec.sliding, _LEAST_SLIDE, _SHORTEST_LEVER) * sizes(spec)
        self._least_travel = _LEAST_TRAVEL * spec.limits.span
        self._leap = 2 * spec.max_step
        self._readings: list[tuple[int, Array, Array]] = []
        self._moves = 0
        self._measures = spec.measures or Position()

    def add(self, observation: Observation) -> Stall | None:
        """The stall that this move shows, if any. Its readings are then forgotten."""
        self._moves += 1
        if observation.tip is None or self._measures.repeats:
            return None
        self._readings.append(
            (self._moves - 1, observation.commanded, self._point(observation.tip))
        )
        for rows in self._windows():
            _, poses, tips = zip(*(self._readings[row] for row in rows), strict=True)
            if self._stalled(np.array(poses), still := np.array(tips)):
                return self._take_out(still)
        return None

    def _point(self, reading: Array) -> Array:
        """One point of a reading that must move with the arm, roughly in metres."""
        if reading.ndim == 1:
            return reading
        if reading.shape == (4, 4):
            return reading[:3, 3]
        last = reading[np.isfinite(reading).all(axis=1)][-1]
        return last * _USUAL_SIZE / self._measures.noise_units(_USUAL_SIZE)[0]

    def _windows(self) -> Iterator[Indices]:
        count, scale = len(self._readings), 1
        if count % _CADENCE == 0:
            steps = np.diff([pose for _, pose, _ in self._readings[-_CADENCE:]], axis=0)
            if (np.abs(steps) > self._leap).any(axis=1).all():
                yield count - 1 - np.arange(_CADENCE)
        while count % (scale * _CADENCE) == 0 and count >= scale * _WINDOW:
            yield count - 1 - thinned(scale * _WINDOW, _WINDOW)
            scale *= 2

    def _stalled(self, poses: Array, tips: Array) -> bool:
        """Most joints must move, because a wrist may well turn about the tip."""
        travel = _radius(np.abs(poses - median(poses)))
        expected = np.sort(self._levers * travel * (travel > self._least_travel))
        offsets = np.linalg.norm(tips - median(tips), axis=1)
        if _radius(offsets) >= expected[(len(expected) - 1) // 2]:
            return False
        return _radius(offsets) == 0 or _mantel(poses * self._levers, tips) < _RELATED

    def _take_out(self, window: Array) -> Stall:
        """The stall began where the readings since then are most decidedly near its middle."""
        centre = median(window)
        radius = float(_radius(np.linalg.norm(window - centre, axis=1)))
        offsets = np.linalg.norm([tip - centre for _, _, tip in self._readings], axis=1)
        length = 1 + np.where(offsets[::-1] <= 3 * radius, 1, -1).cumsum().argmax()
        stall = Stall([move for move, _, _ in self._readings[-length:]], radius)
        del self._readings[-length:]
        return stall


def without_stalls(spec: ArmSpec, observations: Sequence[Observation]) -> list[Observation]:
    """A log's moves, with the readings of a stalled sensor as missing ones."""
    detector, kept = StallDetector(spec), list(observations)
    for observation in observations:
        if stall := detector.add(observation):
            for move in stall.moves:
                kept[move] = replace(kept[move], tip=None, why_missing="the sensor had stalled")
    return kept


def _radius(offsets: Array) -> Array:
    return np.sort(offsets, axis=0)[-1 - len(offsets) // _STRAYS]


def _mantel(poses: Array, tips: Array) -> float:
    """The rank correlation, over all pairs, of the distance between poses and between tips."""
    first, second = np.triu_indices(len(poses), 1)
    gaps = (np.linalg.norm(rows[first] - rows[second], axis=1) for rows in (poses, tips))
    ranks = [np.sort(gap).searchsorted(gap) for gap in gaps]
    return float(np.corrcoef(ranks)[0, 1])
