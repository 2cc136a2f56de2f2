"""Values against time, with drop-outs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armexplore.core.arrays import Array

_LONGEST_GAP = 5.5
"""In usual steps. Across a longer one, nothing is known."""
_LARGEST = 1e12
_LEAST_WRAP = 2 * np.pi - 0.5


@dataclass(frozen=True, eq=False)
class Stream:
    times: Array
    """(N,), rising, in seconds if the clock's unit is known."""
    values: Array
    """(N, ·)"""

    @classmethod
    def of(cls, times: Array, values: Array) -> Self:
        """The frames that have a time and any value, in order. Of two at one time, the first."""
        known = np.flatnonzero(np.isfinite(times) & np.isfinite(values).any(axis=1))
        times, first = np.unique(times[known], return_index=True)
        values = values[known[first]]
        values[np.abs(values) > _LARGEST] = np.nan
        return cls(times, values)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def step(self) -> float:
        """The usual time between frames. Those that arrive in bursts count as evenly spaced."""
        if len(self) < 2:
            return np.inf
        stride = min(8, max(len(self) // 8, 1))
        return float(np.median(np.diff(self.times[::stride]))) / stride

    def at(self, times: Array) -> Array:
        """Interpolated linearly, (M, ·). NaN in a drop-out and beyond the ends."""
        if len(self) < 2:
            return np.full((len(times), self.values.shape[1]), np.nan)
        after = np.searchsorted(self.times, times).clip(1, len(self) - 1)
        start, gap = self.times[after - 1], self.times[after] - self.times[after - 1]
        share = (times - start) / gap
        known = (share >= 0) & (share <= 1) & (gap <= _LONGEST_GAP * self.step) | (share == 1)
        share = np.where(known, share, np.nan)[:, None]
        return self.values[after - 1] + share * (self.values[after] - self.values[after - 1])

    def held(self, times: Array) -> Array:
        """The first column's last value before each time, (M,)."""
        return self.values[(self.times.searchsorted(times, "right") - 1).clip(min=0), 0]

    def between(self, start: float, stop: float) -> Array:
        return self.values[self.times.searchsorted(start) : self.times.searchsorted(stop, "right")]


def continuous(quaternions: Array) -> Array:
    """Quaternions (N, 4), each with the sign that is nearer to the last known one."""
    known = np.flatnonzero(np.isfinite(quaternions).all(axis=1))
    flips = np.einsum("ij,ij->i", quaternions[known[1:]], quaternions[known[:-1]]) < 0
    signs = np.ones(len(quaternions))
    signs[known[1:]] = 1 - 2 * (flips.cumsum() % 2)
    return quaternions * signs[:, None]


def joint_stream(times: Array, angles: Array, units: Array | float = 1.0) -> Stream:
    """The frames that have every joint, without the jumps of an angle logged within one turn."""
    joints = Stream.of(np.where((np.abs(angles) < _LARGEST).all(axis=1), times, np.nan), angles)
    for joint, unit in zip(joints.values.T, np.broadcast_to(units, angles.shape[1]), strict=True):
        if unit == 1 and (np.abs(np.diff(joint)) > _LEAST_WRAP).any():
            joint[:] = np.unwrap(joint, discont=_LEAST_WRAP)
            joint -= 2 * np.pi * np.round(joint.mean() / (2 * np.pi))
    return joints


def despiked(stream: Stream) -> Stream:
    """Frames of a motion as the medians of three, without a tracker's lone wild ones."""
    if not is_continuous(values := stream.values):
        return stream
    before, after = values[:-2], values[2:]
    inner = values[1:-1].clip(np.fmin(before, after), np.fmax(before, after))
    return Stream(stream.times[1:-1], inner)


def is_continuous(values: Array) -> bool:
    """Whether rows (N, ·) are frames of a motion, in small or smooth steps, and not poses."""
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 3:
        return False
    scale = np.ptp(values, axis=0).max() + 1e-12
    step, bend = (np.median(np.abs(np.diff(values, n, axis=0)).max(axis=1)) for n in (1, 2))
    return bool(step < 0.02 * scale or bend < 0.3 * step)
