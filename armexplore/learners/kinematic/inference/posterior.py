"""The posterior of a linear model's weights (Bishop, 2006, sections 3.3 and 3.5)."""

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
    of unit prior variance, where even a vanishing prior is well conditioned.
    """

    def __init__(self, data: NormalEquations, deviations: Array, inherited: Array) -> None:
        def scaled(matrix: Array) -> Array:
            return np.concatenate([matrix * deviations, matrix @ inherited], axis=-1)

        precision = scaled(scaled(data.gram).T)
        diagonal = np.einsum("ii->i", precision)
        diagonal += 1 + _JITTER * len(precision) * diagonal
        upper = scipy.linalg.lapack.dpotrf(precision.T, overwrite_a=True)[0]
        self.log_volume = float(2 * np.log(upper.diagonal()).sum())
        """The log determinant of the prior covariance over the posterior's: the Occam factor."""
        root = scipy.linalg.lapack.dtrtri(upper, overwrite_c=True)[0]
        explained = scaled(data.rhs) @ root
        means = root @ explained

        self.fitted = len(root) - float(np.vdot(root, root))
        """The effective number of parameters."""

        own = len(deviations)
        self._own_means, self._own_root = means[:own], root[:own]
        self.mean = deviations * means[:own] + inherited @ means[own:]
        self.root = deviations[:, None] * root[:own] + inherited @ root[own:]
        """The covariance is `root rootᵀ`."""
        self.cost = self.log_volume + float(means @ means)
        """The weights' share of −2 log evidence. The residuals' is the rest."""
        self.squares = max(data.squares - float(explained @ explained), 0.0)
        """The residuals' sum of squares, and that of the weights in their prior's units."""

    def rescaling(self, member: Mask) -> "Rescaling":
        """How it would change with the prior variance of the weights that are `member`s."""
        own = self._own_root[member]
        unresolved, axes = np.linalg.eigh(own @ own.T)
        resolved = (1 - unresolved).clip(0, 1)
        return Rescaling(resolved, self._own_means[member] @ axes, self.root @ (own.T @ axes))

    def derivatives(self) -> tuple[Array, Array]:
        """Of the log evidence, in the log of each prior variance."""
        determined = np.eye(len(self.mean)) - self._own_root @ self._own_root.T
        return evidence_derivatives(self._own_means[:, None], determined[:, :, None])
