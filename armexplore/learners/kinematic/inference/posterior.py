"""The posterior of a linear model's weights (Bishop, 2006, sections 3.3 and 3.5)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from armexplore.core.arrays import Array, Mask
from armexplore.learners.kinematic.inference.likelihood import NormalEquations
from armexplore.learners.kinematic.inference.variances import evidence_derivatives

_JITTER = 1e-14
"""Per unknown, as a share of the diagonal. It keeps redundant terms positive definite."""


class Rescaling(NamedTuple):
    """Some weights, along the E axes in which their posterior is uncorrelated.

    If their prior variance is multiplied by λ, then with c = (λ − 1) / (1 + (λ − 1) · resolved),
    the mean gains `reach (c · means)` and the covariance `reach diag(c) reachᵀ`.
    """

    resolved: Array
    """The share of each one's prior variance that the data removed, (E,)."""
    means: Array
    reach: Array
    """(P, E)"""

    def at(self, factors: Array) -> tuple[Array, Array]:
        """For each λ (L,): c (L, E), and the gain in log evidence (L,)."""
        spread = 1 + np.outer(factors - 1, self.resolved)
        gains = (factors[:, None] - 1) / spread
        return gains, (gains @ self.means**2 - np.log(spread).sum(axis=1)) / 2


class Posterior:
    """For whitened data, and a prior with mean zero.

    The prior covariance is diag(deviations²) + inherited inheritedᵀ. The work is done on unknowns
    of unit prior variance, where even a vanishing prior is well conditioned. Their precision is
    UᵀU, and most questions need only the triangle U, and not its inverse.
    """

    def __init__(self, data: NormalEquations, deviations: Array, inherited: Array) -> None:
        self._deviations, self._inherited, own = deviations, inherited, len(deviations)
        precision = self._scaled(self._scaled(data.gram).T)
        diagonal = np.einsum("ii->i", precision)
        diagonal += 1 + _JITTER * len(precision) * diagonal
        self._upper = upper = scipy.linalg.lapack.dpotrf(precision.T, overwrite_a=True)[0]
        self.log_volume = float(2 * np.log(upper.diagonal()).sum())
        """The log determinant of the prior covariance over the posterior's: the Occam factor."""
        explained = scipy.linalg.blas.dtrsv(upper, self._scaled(data.rhs), trans=True)
        means = scipy.linalg.blas.dtrsv(upper, explained)
        self._own_means = means[:own]
        self.mean = deviations * means[:own] + inherited @ means[own:]
        self.cost = self.log_volume + float(means @ means)
        """The weights' share of −2 log evidence. The residuals' is the rest."""
        self.squares = max(data.squares - float(explained @ explained), 0.0)
        """The residuals' sum of squares, and that of the weights in their prior's units."""

    @cached_property
    def root(self) -> Array:
        """The covariance is `root rootᵀ`."""
        own, others = np.vsplit(self._unit_root, [len(self.mean)])
        return np.asarray(self._deviations[:, None] * own + self._inherited @ others)

    @property
    def fitted(self) -> float:
        """The effective number of parameters."""
        return len(self._upper) - float((self._unit_root**2).sum())

    def spread(self, features: Array) -> Array:
        """`spread_by(self.root, features)`, in half the time."""
        rows = self._scaled(features.reshape(len(features), -1).T)
        spread = scipy.linalg.blas.dtrsm(1.0, self._upper, rows.T, trans_a=True, overwrite_b=True).T
        return np.reshape(spread, (*features.shape[1:], -1))

    def rescaling(self, member: Mask) -> "Rescaling":
        """How it would change with the prior variance of the weights that are `member`s."""
        own = self._unit_root[: len(member)][member]
        unresolved, axes = np.linalg.eigh(own @ own.T)
        resolved = (1 - unresolved).clip(0, 1)
        return Rescaling(resolved, self._own_means[member] @ axes, self.root @ (own.T @ axes))

    def derivatives(self) -> tuple[Array, Array]:
        """Of the log evidence, in the log of each prior variance."""
        own = len(self.mean)
        triangle = scipy.linalg.lapack.dpotri(self._upper)[0][:own, :own]
        determined = -triangle.T - triangle
        determined.flat[:: own + 1] = 1 - triangle.diagonal()
        return evidence_derivatives(self._own_means[:, None], determined[:, :, None])

    @cached_property
    def _unit_root(self) -> Array:
        return np.asarray(scipy.linalg.lapack.dtrtri(self._upper)[0])

    def _scaled(self, matrix: Array) -> Array:
        """With its last axis taken from the weights to the unknowns of unit variance."""
        own = np.multiply(matrix, self._deviations, order="C")
        return np.hstack([own, matrix @ self._inherited]) if self._inherited.size else own
