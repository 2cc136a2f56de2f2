"""The poses that put the tip in a box in space."""

from typing import NamedTuple

import numpy as np
import scipy

from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.kinematics.descent import Descent, Invertible
from armexplore.kinematics.goals import Goals
from armexplore.kinematics.inverse import Free

_TRIES = 3
"""For each pose that is asked for."""
_NEIGHBOURS = 7
"""Starts are taken in turn from so many landmarks near a point, so that every branch has some."""
_INSIDE = 0.02
"""A tip this share of the workspace's size from its point counts, as for a sheet of no depth."""


class Filling(NamedTuple):
    poses: Array
    """(count, J). If no point of the box is in reach, those that come nearest."""
    in_reach: bool


def filling(model: Invertible, limits: Box, box: Box, count: int, free: Free) -> Filling:
    """Poses within `limits` whose tips are spread over `box`, and free ones if there are any.

    A coordinate that the box or the tip lacks may be anything.
    """
    descent = Descent(model, limits)
    tips, bounded = model.predict(descent.landmarks), min(len(box.lower), descent.coordinates)
    wanted = box.spread(_TRIES * count)[:, :bounded]
    each = np.arange(len(wanted))
    neighbours = np.asarray(scipy.spatial.KDTree(tips[:, :bounded]).query(wanted, _NEIGHBOURS)[1])
    starts = neighbours[each, each % _NEIGHBOURS]
    goals = Goals.of(np.hstack([wanted, tips[starts, bounded:]]))
    poses, misses, _ = descent.fit(descent.landmarks[starts], goals)
    if not (inside := misses <= _INSIDE * descent.size).any():
        return Filling(poses[misses.argsort()[:count]], in_reach=False)
    clear = free(poses := poses[inside])
    return Filling(np.resize(poses[clear] if clear.any() else poses, (count, poses.shape[1])), True)
