"""Model discrepancy: what passes for noise, but is a flaw that the model has no term for.

Noise is unrelated from one reading to another. A flaw is alike wherever the pose is, or one motor's
angle, or the time. So the covariance of such neighbours' residuals estimates its square, as the
nugget of a variogram does in geostatistics, and the error figure counts that.
"""

import numpy as np

from armexplore.core.arrays import Array, Indices, squared_distances
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import Estimate
from armexplore.learners.kinematic.terms import Space

_MOST_SAMPLES = 1024
_NEIGHBOURS = 3
_CLEAR = 3.5
"""In standard errors. Chance then inflates the figure of about one clean run in a hundred."""
_ALIKE = 0.4
"""Two residuals agree if they differ by less than this share. Wild ones seldom do."""
_OTHER_VISIT = 10
"""Readings this many moves apart do not share a passing fault of the sensor."""


def discrepancy(estimate: Estimate, data: Data, tip_noise: float) -> float:
    """The RMS distance that it puts the tip off by, given that of all the noise."""
    data, forward = data.thinned(_MOST_SAMPLES), estimate.forward
    if len(data) <= _NEIGHBOURS:
        return 0.0
    block, sound = estimate.linearised(data), estimate.inliers_of(data) > 0.5
    everyone = block.residuals(forward.weights - forward.applied)
    residuals, each = everyone * sound, np.arange(len(data))
    scatter = (residuals**2).sum() / sound.sum() + 1e-300

    poses = data.angles / forward.motor_units(data.size)
    distances = squared_distances(poses, poses)
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]
    first, second = np.nonzero(each[:, None] < nearest)
    second = nearest[first, second]
    in_pose = _covariance(
        np.vecdot(residuals.T[first], residuals.T[second]), distances[first, second]
    )

    directions = block.directions[forward.layout.rows[Space.MOTOR]]
    along = (directions * residuals).sum(axis=1) / (np.linalg.norm(directions, axis=1) + 1e-300)
    in_angles = len(along) * _covariance(*_pairs(along, poses.T))
    in_time = len(residuals) * _covariance(
        *_pairs(residuals, np.tile(data.moves, (len(residuals), 1)))
    )

    distances[np.abs(data.moves - data.moves[:, None]) < _OTHER_VISIT] = np.inf
    confirmed = _confirmed(everyone, np.flatnonzero(~sound), distances)
    return tip_noise * float(
        np.sqrt((min(max(in_pose, in_angles, in_time), scatter) + confirmed) / scatter)
    )


def _pairs(values: Array, places: Array) -> tuple[Array, Array]:
    """The products of neighbouring `values` (·, N), and the gaps between their `places` (·, N)."""
    order = places.argsort(axis=1)
    values, places = (np.take_along_axis(array, order, axis=1) for array in (values, places))
    lags = range(1, _NEIGHBOURS + 1)
    products = np.hstack([values[:, lag:] * values[:, :-lag] for lag in lags])
    return products.ravel(), np.hstack([places[:, lag:] - places[:, :-lag] for lag in lags]).ravel()


def _covariance(products: Array, gaps: Array) -> float:
    """The mean product of the closest pairs, as many as make it clearest, or 0 if it is chance."""
    products = products[gaps.argsort(kind="stable")]
    sums = products.cumsum()
    clarity = sums / np.sqrt((products**2).cumsum() + 1e-300)
    return float(sums[best] / (best + 1)) if clarity[best := clarity.argmax()] > _CLEAR else 0.0


def _confirmed(residuals: Array, rejected: Indices, distances: Array) -> float:
    """The mean square of the rejected readings that two at other times bear out, over all N."""
    ours, theirs = residuals[:, rejected], residuals[:, distances[rejected].argsort()[:, :2].T]
    alike = ((ours[:, None] - theirs) ** 2).sum(axis=0) < _ALIKE**2 * (ours**2).sum(axis=0)
    return float((ours[:, alike.all(axis=0)] ** 2).sum() / residuals.shape[1])
