"""The choice of k: the one of least estimated variance (Cohn, section 3), within a range.

Left free, that rule runs to either end. A narrow kernel leaves no residual, so no variance; and
while most of the region is unvisited, a single flat plane extrapolates with the least.
"""

from bisect import bisect

import numpy as np

from armexplore.core.arrays import Array, squared_distances
from armexplore.core.box import Box
from armexplore.learners.lwr.regression import Smoother, kernel_weights

_REFERENCES = 128
_LADDER = 2 ** (np.arange(8, 60) / 2)
"""The values of k on offer, times the squared diagonal of the region."""


def choose_smoothing(angles: Array, tips: Array, region: Box, units: Array) -> float:
    """k for these samples, per `units` (J,) squared.

    The largest on offer is the largest that as many evenly spread samples would support. The range
    below it widens as the samples grow: a factor of 4 at 200, and of 16 at 3,000.
    """
    references = region.spread(_REFERENCES)
    ladder = _LADDER / (np.sum((region.span / units) ** 2) or 1)
    fewest = angles.shape[1] + 2  # one more than a plane has coefficients

    def too_narrow(k: float, distances: Array) -> bool:
        weights, _ = kernel_weights(k * distances)
        return bool(np.median(1 / (weights**2).sum(axis=1)) < fewest)

    def variance(k: float) -> float:
        return float(Smoother(angles, tips, np.sqrt(k) / units).at(references).variance.mean())

    even, actual = (
        squared_distances((references - region.centre) / units, (poses - region.centre) / units)
        for poses in (region.spread(len(angles), np.random.default_rng(0)), angles)
    )
    top = max(1, bisect(ladder.tolist(), False, key=lambda k: too_narrow(k, even)))
    rungs = max(1, len(angles).bit_length() - 3)
    widest, *others = ladder[max(0, top - rungs) : top].tolist()
    return min([widest, *(k for k in others if not too_narrow(k, actual))], key=variance)
