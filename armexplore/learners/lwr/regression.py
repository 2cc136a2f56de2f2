"""The regression itself (Cohn, section 3).

Poses are multiplied by √k first, so that the kernel is exp(−|x − xᵢ|²). With weights pᵢ that sum
to one, and the means μ and covariances Σ under them:

    ŷ(x) = Σ lᵢ yᵢ        lᵢ = pᵢ (1 + (x − μx)ᵀ (Σx + ε)⁻¹ (xᵢ − μx))
    var ŷ(x) = σ²(y|x) Σ lᵢ²
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armexplore.core.arrays import Array, Indices, squared_distances

RIDGE = {1: 5e-3, 2: 1e-6}
"""ε by degree. It levels the fit in any direction in which the samples do not spread."""
_BATCH = 256
_LEFT_OUT = 1e300


@dataclass(frozen=True, eq=False)
class Smoother:
    """A regression of `tips` (N, D) on `angles` (N, J): locally linear, or of `degree` 2."""

    angles: Array
    tips: Array
    scale: Array
    """√k for each joint, (J,)."""
    degree: int = 1

    def scaled(self, poses: Array) -> Array:
        return (poses - self._origin) * self.scale

    def terms(self, points: Array) -> Array:
        """What is regressed on, at scaled poses (A, J): (A, P)."""
        if self.degree == 1:
            return points
        first, second = np.triu_indices(points.shape[1])
        return np.hstack([points, points[:, first] * points[:, second]])

    def at(self, poses: Array, leaving_out: Indices | None = None) -> "LocalFits":
        """The fit around each pose (R, J), each without one sample (R,) if that is given."""
        points = self.scaled(poses)
        distances = squared_distances(points, self.scaled(self.angles))
        if leaving_out is not None:
            distances[np.arange(len(poses)), leaving_out] = _LEFT_OUT
        return LocalFits(self, points, *kernel_weights(distances))

    def predict(self, poses: Array) -> Array:
        """ŷ at poses (R, J): (R, D)."""
        return np.concatenate([self.at(poses[rows]).predictions for rows in _batches(len(poses))])

    def cross_validated(self) -> Array:
        """ŷ at each sample, fitted without that sample: (N, D)."""
        batches = _batches(len(self.angles))
        return np.concatenate([self.at(self.angles[rows], rows).predictions for rows in batches])

    @cached_property
    def _origin(self) -> Array:
        return self.angles.mean(axis=0)


def kernel_weights(distances: Array) -> tuple[Array, Array]:
    """From squared distances (R, N), the weights pᵢ (R, N) and the logarithm of n = Σ hᵢ (R,)."""
    nearest = distances.min(axis=1)
    weights = np.exp(np.maximum(nearest[:, None] - distances, -200))  # no slow subnormal numbers
    total = weights.sum(axis=1)
    weights /= total[:, None]
    return weights, np.log(total) - nearest


def weighted_products(weights: Array, first: Array, second: Array) -> Array:
    """Σᵢ wᵢ aᵢ bᵢᵀ for each row of weights (R, N), from (N, A) and (N, B): (R, A, B)."""
    return np.stack([weights @ (column[:, None] * second) for column in first.T], axis=1)


class LocalFits:
    """A smoother's fits around R poses."""

    def __init__(self, smoother: Smoother, points: Array, weights: Array, log_mass: Array) -> None:
        self.smoother, self.points = smoother, points
        self.weights, self.log_mass = weights, log_mass
        self.inputs = x = smoother.terms(smoother.scaled(smoother.angles))  # (N, P)
        self._centre = smoother.tips.mean(axis=0)
        self._outputs = y = smoother.tips - self._centre  # (N, D)
        terms = x.shape[1]

        both = np.hstack([x, y])
        means = weights @ both
        covariances = weighted_products(weights, x, both) - means[:, :terms, None] * means[:, None]
        self.mean_x, self.mean_y = means[:, :terms], means[:, terms:] + self._centre
        self.cov_x, self.cov_xy = covariances[..., :terms], covariances[..., terms:]
        self._ridged = self.cov_x + RIDGE[smoother.degree] * np.eye(terms)
        self.slopes = np.linalg.solve(self._ridged, self.cov_xy)  # (R, P, D)
        self.offsets = smoother.terms(points) - self.mean_x  # (R, P)
        self.predictions = self.mean_y + np.einsum("rp,rpd->rd", self.offsets, self.slopes)

    @cached_property
    def scatter(self) -> Array:
        """σ²(y|x), the weighted mean of the squared residuals: (R,)."""
        spread = self.weights @ (self._outputs**2).sum(axis=1)
        spread -= ((self.mean_y - self._centre) ** 2).sum(axis=1)
        explained = (self.slopes * (2 * self.cov_xy - self.cov_x @ self.slopes)).sum(axis=(1, 2))
        return np.maximum(spread - explained, 0)

    @cached_property
    def leverage(self) -> Array:
        """Σ lᵢ², (R,)."""
        tilt = np.linalg.solve(self._ridged, self.offsets[..., None])[..., 0]
        level = 1 - (tilt * self.mean_x).sum(axis=1, keepdims=True)
        return ((self.weights * (level + tilt @ self.inputs.T)) ** 2).sum(axis=1)

    @property
    def variance(self) -> Array:
        """var ŷ, summed over coordinates: (R,)."""
        return self.scatter * self.leverage


def _batches(count: int) -> list[Indices]:
    return np.split(np.arange(count), range(_BATCH, count, _BATCH))
