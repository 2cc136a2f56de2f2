"""The poses that an arm may take: those that an error figure or a suggestion should count."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.safety.rules import Rules

_MOST_TRIES = 16
"""For each pose that is asked for."""
_SPARE = 1.1


def at_work(spec: ArmSpec) -> ArmSpec:
    """An arm that holds a target for its run, as it will be used: without that, and calibrated.

    The target and a drawing's doubt keep an SO-101's tip 130 mm up. Its work is on the table.
    """
    if not (spec.drawing and spec.drawing.carried):
        return spec
    return replace(spec, drawing=replace(spec.drawing.unladen(), exact=True))


def reachable(spec: ArmSpec, poses: Array) -> Mask:
    """Whether the arm is clear of itself and of its zones at each pose (N, J): (N,)."""
    return _rules(spec).clear(poses)


def reachable_poses(spec: ArmSpec, region: Box, count: int) -> Array:
    """The first `count` reachable poses of `region.spread`, (count, J).

    Where next to none is reachable, those few are repeated. Where none is, the region stands.
    """
    if not _rules(spec).clearances:
        return region.spread(count)
    known = _known(spec, region.lower.tobytes() + region.upper.tobytes())
    while (found := sum(known)) < count and len(known) < _MOST_TRIES * count:
        likely = _SPARE * count * (len(known) + 1) / (found + 1)
        tried = min(int(likely) + 1, _MOST_TRIES * count)
        known += reachable(spec, region.spread(tried)[len(known) :]).tolist()
    free = known[: _MOST_TRIES * count]
    poses = region.spread(len(free))
    return np.resize(poses[free] if any(free) else poses, (count, len(region.lower)))


@lru_cache(8)
def _rules(spec: ArmSpec) -> Rules:
    return Rules(spec)


@lru_cache(8)
def _known(spec: ArmSpec, region: bytes) -> list[bool]:
    """Which of a region's spread poses are reachable, as far as they have been tried."""
    return []
