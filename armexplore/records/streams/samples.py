"""The rows that were taken from a log of a motion, and how they were found."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.records.streams.clocks import Clock
from armexplore.records.streams.stream import Stream

_MOST_LISTED = 5

Use = Literal["learn", "score", "drive", "predict"]
"""What rows are wanted for. To drive, they follow the whole path. To predict, each frame is one."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows in the order of their visits."""

    joints: Stream
    clock: Clock | None
    """None if the readings came with the joints."""
    angles: Array
    """(N, J)"""
    readings: Array
    """(N, ·), NaN where missing."""
    times: Array
    """(N,), on the arm's clock."""
    moving: Mask
    """(N,) Whether each was read in motion, so that its angles depend on the clock."""
    passing: Mask
    """(N,) Whether each only shows the way to the next, and has no reading."""
    rests: int

    @property
    def velocities(self) -> Array:
        """(N, J), per second."""
        half = max(self.joints.step, 0.02)
        return (self.joints.at(self.times + half) - self.joints.at(self.times - half)) / (2 * half)

    def later(self, offset: float, drift: float) -> Self:
        """With each reading later by `offset`, and by `drift` times the time since the first."""
        first, clock = self.times[0], self.clock or Clock(0.0, 0.0)
        times = self.times + offset + drift * (self.times - first)
        angles = self.joints.at(times)
        known = self.moving & np.isfinite(angles).all(axis=1)
        start = clock.start + offset + drift * (clock.start - first)
        return replace(
            self,
            clock=Clock(clock.zero, start, clock.rate * (1 + drift)),
            times=times,
            angles=np.where(known[:, None], angles, self.angles),
        )

    def note(self) -> str:
        """What was found, for people."""
        taken = [f"one reading at each of {self.rests:,} rests"] * bool(self.rests)
        taken += [f"{self.moving.sum():,} readings in motion"] * bool(self.moving.any())
        text = f"From {len(self.joints):,} frames of the joints, took {' and '.join(taken)}."
        blind = self.times[np.isnan(self.readings).all(axis=1) & ~self.passing]
        if len(blind):
            when = [f"{time - self.joints.times[0]:.1f}" for time in blind[:_MOST_LISTED]]
            when += ["..."] * (len(blind) > _MOST_LISTED)
            text += f" The rests with no reading are {', '.join(when)} s into the joints' log."
        if self.clock is None:
            return text
        rate, then = self.clock.rate, self.times[0]
        own = self.clock.zero + (then - self.clock.start) / rate
        if abs(rate - 1) > 0.02:
            return (
                f"{text} The readings' clock counts {1 / rate:,.6g} a second, and shows "
                f"{own:z.1f} at the joints' {then:z.3f} s."
            )
        offset, ppm = own - then, (1 / rate - 1) * 1e6
        drift = f", and {'gains' if ppm > 0 else 'loses'} {abs(ppm):,.0f} µs a second"
        side = "ahead of" if offset > 0 else "behind"
        return (
            f"{text} The readings' clock is {abs(offset):.4f} s {side} the joints'"
            f"{drift if abs(ppm) >= 1 else ''}."
        )
