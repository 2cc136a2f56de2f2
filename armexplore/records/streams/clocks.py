"""Matching a sensor's clock to an arm's, with no model of the arm.

Whatever the arm, a reading's velocity is roughly linear in the joints' velocities, and its speed in
their speeds. Cross-correlation proposes offsets, and the misfit of those two regressions judges and
refines them. A few cycles of a program look alike in speed, but not in direction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from armexplore.core.arrays import Array
from armexplore.records.streams.stream import Stream

_SPAN = 0.1  # s, over which a velocity is taken
_EXCERPT = 600
"""So many velocities are correlated at once, which is too few for a drift to blur."""
_MOST_JUDGED, _MOST_CORRELATED = 3000, 2**20
_PROPOSALS = 40
"""A steady rhythm gives a peak for every move, so many are judged."""
_EXPLAINED = -0.5
"""The misfit with two fifths of a variance explained. In direction, that is more than a rhythm."""
_SHARES = (0.5, 0.15, 0.85, 0.32, 0.68, 0.03, 0.97)
"""Where in the readings the excerpts are, until one is found among the joints."""
_FLOOR = 0.02
"""Of a share that is not explained. Any few moves can be explained wholly."""
_TIE = 0.03
_FASTEST_DRIFT = 0.01
SPARSE = 0.3
"""Readings further apart than this (s) are single shots, which do not show the motion."""


@dataclass(frozen=True)
class Clock:
    """The arm's time is `start` + `rate` × (the sensor's time − `zero`)."""

    zero: float
    start: float
    rate: float = 1.0

    def __call__(self, times: Array) -> Array:
        return self.start + self.rate * (times - self.zero)

    def about(self, zero: float) -> "Clock":
        return Clock(zero, self.start + self.rate * (zero - self.zero), self.rate)


def matched(joints: Stream, readings: Stream, rates: Array) -> Clock | None:
    """The clock by which the streams show one motion, if any. Its rate is near one of `rates`."""

    def judged(clock: Clock) -> float:
        return sum(_Misfit(joints, readings, clock, n * _EXCERPT)(clock) for n in (1, 4))

    best: tuple[float, Clock] | None = None
    excerpts = np.ptp(readings.times) * np.median(rates) / (_EXCERPT * _SPAN)
    for share in _SHARES[: 1 + 2 * int(excerpts)]:
        proposed = [each for rate in rates for each in _proposals(joints, readings, rate, share)]
        proposed.sort(key=lambda pair: -pair[0])
        clocks = [clock for _, clock in proposed[:_PROPOSALS]]
        if 1.0 in rates:
            clocks += [Clock(0.0, 0.0).about(clock.zero) for clock in clocks[:1]]
        if not clocks:
            continue
        likely = sorted(clocks, key=judged)[:3]
        refined = [_refined(joints, readings, clock, len(rates) > 1) for clock in likely]
        best = min([*refined, *([best] if best else [])], key=lambda pair: pair[0])
        if _Misfit(joints, readings, best[1], np.inf).parts(best[1])[0] < _EXPLAINED:
            break
    return best[1] if best and best[0] < _EXPLAINED else None


def _changes(stream: Stream, starts: Array, span: float) -> Array:
    """Over `span` from each start, (N, ·), with the wildest cut down. Hidden points give 0."""
    changes = stream.at(starts + span) - stream.at(starts)
    missing = np.isnan(changes).all(axis=1)
    changes = np.nan_to_num(changes)
    sizes = np.linalg.norm(changes, axis=1)
    usual = np.quantile(sizes[sizes > 0], 0.95) if sizes.any() else 1.0
    changes /= np.maximum(sizes, usual)[:, None]
    changes[missing] = np.nan
    return changes


def _with_speed(changes: Array) -> Array:
    """The speed and the whitened velocity, each with half of a unit variance, and 0 if unknown."""
    known = np.isfinite(changes[:, 0])
    signal = np.zeros((len(changes), 1 + min(changes.shape[1], 4 + changes.shape[1] // 2)))
    if known.sum() > changes.shape[1]:
        speed = np.linalg.norm(changes[known], axis=1)
        axes, sizes, _ = np.linalg.svd(changes[known], full_matrices=False)
        whitened = axes * sizes / (sizes + 0.1 * sizes[0] + 1e-12) * np.sqrt(known.sum())
        signal[known, 0] = (speed - speed.mean()) / (speed.std() + 1e-12)
        signal[known, 1:] = whitened[:, : signal.shape[1] - 1]
    return signal


def _proposals(
    joints: Stream, readings: Stream, rate: float, share: float
) -> Iterator[tuple[float, Clock]]:
    """The peaks of the correlation with the readings about a `share` of the way through."""
    duration = float(np.ptp(joints.times))
    span = max(_SPAN, joints.step, rate * readings.step)
    step = max(min(span, 2 * _SPAN), duration / _MOST_CORRELATED)
    middle = float(readings.times[int(share * len(readings))])
    half = _EXCERPT / 2 * span / rate
    first, last = max(middle - half, readings.times[0]), min(middle + half, readings.times[-1])
    if not 8 < (count := (last - first) * rate / step) < _MOST_CORRELATED or duration < 8 * step:
        return
    seen = _with_speed(_changes(readings, first + np.arange(count) * step / rate, span / rate))
    moved = _with_speed(_changes(joints, joints.times[0] + np.arange(0, duration, step), span))
    size = scipy.fft.next_fast_len(len(moved) + len(seen), real=True)
    arm, sensor = scipy.fft.rfft(moved.T, size), scipy.fft.rfft(seen.T[:4], size).conj()
    score = scipy.fft.irfft(arm[0] * sensor[0], size).clip(min=0) ** 2
    for axis in sensor[1:]:
        score += (scipy.fft.irfft(arm[1:] * axis, size) ** 2).sum(axis=0) / (len(sensor) - 1)
    for _ in range(_PROPOSALS):
        peak = int(score.argmax())
        lag = peak if peak < len(moved) else peak - size
        clock = Clock(first, joints.times[0] + lag * step, rate)
        yield score[peak] / len(seen), clock.about((first + last) / 2)
        score.put(peak + np.arange(-4, 5) * max(round(span / step / 4), 1), 0, mode="wrap")


class _Misfit:
    """The sum of the logarithms of the shares of velocity and speed that the joints do not explain.

    It is taken over `reach` spans about a clock's zero, and shrunk by the share that overlaps.
    """

    def __init__(self, joints: Stream, readings: Stream, clock: Clock, reach: float) -> None:
        self._joints = joints
        self.span = max(_SPAN, joints.step, clock.rate * readings.step) / clock.rate
        first = max(clock.zero - reach * self.span / 2, readings.times[0])
        last = min(clock.zero + reach * self.span / 2, readings.times[-1])
        starts = np.linspace(first, last, int(min(2 * (last - first) / self.span, _MOST_JUDGED)))
        if clock.rate * readings.step > SPARSE:
            starts = readings.times[(readings.times >= first) & (readings.times < last)]
        changes = _changes(readings, starts, self.span)
        known = np.isfinite(changes[:, 0])
        self._starts, self._changes = starts[known], changes[known]
        self.is_whole = (first, last) == (readings.times[0], readings.times[-1])
        self.duration = clock.rate * (last - first)
        self._most_shared = min(np.ptp(joints.times) / max(self.duration, _SPAN), 1.0)

    def __call__(self, clock: Clock) -> float:
        return sum(self.parts(clock))

    def parts(self, clock: Clock) -> tuple[float, float]:
        """Of the velocity, and of the speed."""
        moves = _changes(self._joints, clock(self._starts), clock.rate * self.span)
        known = np.isfinite(moves[:, 0])
        if known.sum() < 2 * moves.shape[1] + 6:
            return 0.0, 0.0
        moves, changes = moves[known], self._changes[known]
        speeds = np.column_stack([np.abs(moves), np.linalg.norm(moves, axis=1)])
        speed = np.linalg.norm(changes, axis=1, keepdims=True)
        weight = min(known.mean() / self._most_shared, 1.0)
        return weight * _log_unexplained(moves, changes), weight * _log_unexplained(speeds, speed)


def _log_unexplained(causes: Array, effects: Array) -> float:
    causes, effects = causes - causes.mean(axis=0), effects - effects.mean(axis=0)
    left = effects - causes @ np.linalg.lstsq(causes.T @ causes, causes.T @ effects)[0]
    share = (np.sum(left**2) + 1e-12) / (np.sum(effects**2) + 1e-12)
    return float(np.log(share * len(causes) / (len(causes) - causes.shape[1] - 1) + _FLOOR))


def _refined(
    joints: Stream, readings: Stream, clock: Clock, rate_unknown: bool
) -> tuple[float, Clock]:
    """The best clock near one, over ever more of the log. A drift has to earn its place."""
    reach, nominal = _EXCERPT, clock.rate
    while True:
        misfit = _Misfit(joints, readings, clock, reach)
        least, clock = _descend(misfit, clock, with_rate=False)
        lower, drifting = _descend(misfit, clock, with_rate=True)
        if rate_unknown or (
            lower < least - _TIE and abs(drifting.rate / nominal - 1) < _FASTEST_DRIFT
        ):
            least, clock = lower, drifting
        if misfit.is_whole or least > _EXPLAINED:
            return least, clock
        reach *= 4


def _descend(misfit: _Misfit, clock: Clock, *, with_rate: bool) -> tuple[float, Clock]:
    from scipy.optimize import minimize

    span = misfit.span * clock.rate

    def moved(by: Array) -> Clock:
        drift = np.tanh(by[1:].sum() * span / max(misfit.duration, span)) / 2
        return replace(clock, start=clock.start + by[0] * span, rate=clock.rate * (1 + drift))

    def cost(by: Array) -> float:
        return misfit(moved(by))

    simplex = np.array([[0.0, 0.0], [0.5, 0.0], [0.0, 2.0]])[: 2 + with_rate, : 1 + with_rate]
    options: Any = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-2, "maxfev": 80}
    found = minimize(cost, np.zeros(1 + with_rate), method="Nelder-Mead", options=options)
    return float(found.fun), moved(found.x)
