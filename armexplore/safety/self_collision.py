"""The rule that no part of an arm touches another, at any time in a move.

As in MoveIt, two links that share a joint are left to that joint's limits, and parts that nearly
always overlap are taken to be drawn too fat. Parts that are built to pass close by each other
need only half of their usual gap.
"""

from functools import lru_cache

import numpy as np

from armexplore.core.arrays import Array, Indices
from armexplore.core.spec import Drawing
from armexplore.kinematics.urdf.shapes import parts_of
from armexplore.safety.clearance import Clearance
from armexplore.safety.geometry import Geometry
from armexplore.safety.solids import Solids

_SELDOM = 0.1
"""Parts that are apart at less than this share of all poses are not checked."""


class SelfCollision(Clearance):
    allowance = 3.0
    advice = "Check each joint's direction and zero."

    def __init__(self, drawing: Drawing) -> None:
        geometry, solids = Geometry(drawing), Solids(parts_of(drawing))
        pairs = np.argwhere(solids.bodies[:, None] + 1 < solids.bodies)
        gaps = _gaps(geometry, solids, pairs)
        checked = (gaps > 0).mean(axis=0) >= _SELDOM
        usual = np.array([np.median(each[each > 0]) for each in gaps.T[checked]])
        super().__init__(geometry, solids, pairs[checked], 0 * usual, usual[:, None] / 2)


@lru_cache(8)
def self_collision(drawing: Drawing) -> SelfCollision | None:
    """The rule, if any parts can meet. It takes a moment to prepare, and never changes."""
    rule = None if drawing.layered else SelfCollision(drawing)
    return rule if rule and len(rule.pairs) else None


def _gaps(geometry: Geometry, solids: Solids, pairs: Indices) -> Array:
    """Within each pair (M, 2) at each pose of the survey, (N, M). Wide ones are only bounded."""
    placed = geometry.place(geometry.survey).frames
    wide = solids.bounds[pairs].sum(axis=1)
    gaps = solids.rough_gaps(placed, pairs, wide)
    poses, rows = np.nonzero(gaps < wide)
    frames = solids.frames(placed, poses, pairs[rows])
    gaps[poses, rows] = solids.part(frames, pairs[rows]).heights.min(axis=1)
    return gaps
