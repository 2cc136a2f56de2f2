"""Wild readings. Each reading is sound or wild, and the fit weighs it by the odds.

This is the contaminated normal of Box and Tiao (1968), fitted by expectation–maximisation. A sound
reading's whitened residual is a standard normal. A wild one's is a Cauchy some times as wide, whose
tail is so long that it does not matter how far off a reading is.
"""

from math import lgamma

import numpy as np

from armexplore.core.arrays import Array, Indices, median
from armexplore.learners.kinematic.inference.small_matrices import transformed, whitening

_WILD_SCALE = 30.0
"""In units of the noise. With it, a reading in clean data is wild from 5½ deviations on."""
_PRIOR_WILD, _PRIOR_READINGS = 0.1, 10
"""A beta prior for the share of wild readings, as so many among so many."""
_FINEST = 1e-5
"""No sensor resolves this share of an arm's size. In exact data, such a miss is the model's."""
_FEWEST = 9
"""Of fewer readings than this, none can be told to be the odd one out."""


def wild_share(inliers: Array) -> float:
    return float(((1 - inliers).sum() + _PRIOR_WILD) / (len(inliers) + _PRIOR_READINGS))


def costs(squares: Array, freedom: Indices, share: float) -> tuple[Array, Array]:
    """−2 log density of squared, whitened residuals (N,): as sound readings, and as wild ones.

    The constant that both share is left out.
    """
    sound = squares - 2 * np.log1p(-share)
    gammas = np.array([lgamma((1 + m) / 2) - lgamma(1 / 2) for m in range(freedom.max() + 1)])
    width = freedom * np.log(_WILD_SCALE**2 / 2) - 2 * gammas[freedom]
    return sound, (1 + freedom) * np.log1p(squares / _WILD_SCALE**2) + width - 2 * np.log(share)


def inlier_weights(surprises: Array, freedom: Indices, share: float, level: float) -> Array:
    """The probability that each reading is sound, from its squared, whitened error (N,).

    The noise is taken to be what the median error says, so that wild readings cannot hide behind
    the noise that they themselves seem to add. `level` is the noise that whitened the errors.
    """
    if len(surprises) < _FEWEST:
        return np.ones(len(surprises))
    usual = median(surprises / (freedom - 0.6)) + 1e-3  # over the median of χ²
    sound, wild = costs(surprises / (usual + (_FINEST / level) ** 2), freedom, share)
    return (1 + np.tanh((wild - sound) / 4)) / 2


def left_out_surprises(residuals: Array, leverages: Array, left: Array) -> Array:
    """How badly the other readings predict each one: its squared, whitened error, (N,)."""
    identity = np.eye(len(residuals))[:, :, None]
    expected = transformed(left, left + leverages) + 1e-6 * identity
    return (transformed(whitening(expected), residuals) ** 2).sum(axis=0)
