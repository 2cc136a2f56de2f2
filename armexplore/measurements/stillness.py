"""A camera that moved, steady errors, and a board seen the other way up."""

from itertools import pairwise

import numpy as np

from armexplore.core.arrays import Array, Indices, thinned
from armexplore.measurements.lens import Lens
from armexplore.measurements.resection import resected

_BUMP = 0.6
"""The least shift of a still point that is no noise, px."""
_NOISES = 4.0
_SPARSEST = 4
"""Each still point counts once, but at least one picture in so many has one."""
_PEERS = 64


def stances(still: Array) -> Indices:
    """A number (N,) that rises each time that still points (N, K, 2) shift, and stay shifted."""
    steps = [_shift(*pair) for pair in pairwise(still)]
    least = max(_BUMP, _NOISES * np.median(steps or [0]))
    numbers, first = np.zeros(len(still), dtype=np.intp), still[0]
    for n, points in enumerate(still):
        if min(_shift(first, later) for later in still[n : n + 2]) > least:
            numbers[n:], first = numbers[n] + 1, points
        first = np.where(np.isnan(first), points, first)
    return numbers


def dealt(points: Array, count: int) -> Array:
    """Still points (K, 2), shared out among `count` pictures: (count, K, 2), mostly NaN.

    Their error is the same in every picture. Counted in each, it would bend the lens to fit.
    """
    seen, hands = np.flatnonzero(np.isfinite(points[:, 0])), np.full((count, *points.shape), np.nan)
    if len(seen):
        turns = np.arange(max(len(seen), count // _SPARSEST))
        cards = np.random.default_rng(0).permutation(seen)[turns % len(seen)]
        hands[turns * count // len(turns), cards] = points[cards]
    return hands


def _shift(before: Array, after: Array) -> float:
    distances = np.linalg.norm(after - before, axis=1)
    shared = distances[np.isfinite(distances)]
    return float(np.median(shared)) if len(shared) else 0.0


def unturned(points: Array, pictures: Array, size: tuple[int, int], links: Array) -> Array:
    """Whole `pictures` (N, K, 2) of a chessboard, all with its corners in one order.

    Between two pictures the board turns through the same angle as the drawing's tip link does,
    (N, 4, 4), wherever each is mounted. Each pair votes on whether one of them is reversed.
    """
    whole = np.flatnonzero(np.isfinite(pictures).all(axis=(1, 2)))
    symmetric = np.allclose(points + points[::-1], 2 * points.mean(axis=0), atol=1e-6)
    if not symmetric or len(whole) < 3:
        return pictures
    rays = Lens.usual(size).rays(pictures[whole])
    peers = thinned(len(whole), _PEERS)

    def angles(frames: Array, others: Array) -> Array:
        traces = np.einsum("aij,bij->ab", frames[:, :3, :3], others[peers, :3, :3])
        return np.arccos(((traces - 1) / 2).clip(-1, 1))

    boards = [resected(order, rays) for order in (points, points[::-1])]
    same, other = (np.abs(angles(b, boards[0]) - angles(*[links[whole]] * 2)) for b in boards)
    votes = np.linalg.svd(other - same, full_matrices=False).U[:, 0]
    turned = whole[votes * np.median(votes + 1e-12 * votes[0]) < 0]
    pictures = pictures.copy()
    pictures[turned] = pictures[turned, ::-1]
    return pictures
