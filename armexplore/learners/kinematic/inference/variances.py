"""Variances that are learned from the data by maximising the evidence: empirical Bayes.

This is automatic relevance determination (MacKay, 1992; Tipping, 2001) with a hierarchy. The log of
each variance is a sum of *effects*, such as one for its family, one for its joint and one per
order. Each effect has a normal prior, so a variance that the data say nothing about stays typical.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from armexplore.core.arrays import Array, Indices, Mask

_LONGEST_STEP = 3.0
"""In a log variance. The evidence is near enough to its quadratic model for this far."""


@dataclass(frozen=True, eq=False)
class Variances:
    typical: Array
    """The log variances when no effect is at work, (P,)."""
    design: Array
    """How far one standard deviation of each effect moves each log variance, (P, H)."""
    effects: Array
    """(H,), in standard deviations."""
    precision_root: Array = field(default_factory=lambda: np.empty((0, 0)))
    """The Cholesky factor of the effects' posterior precision, for those that the data felt."""

    @classmethod
    def of(cls, typical_deviations: Array, effects: Sequence[NDArray[np.floating]]) -> Self:
        design = np.column_stack([effect for effect in effects if effect.any()])
        return cls(2 * np.log(typical_deviations), design, np.zeros(design.shape[1]))

    @property
    def cost(self) -> float:
        """The effects' share of −2 log evidence, by Laplace's approximation."""
        return float(self.effects @ self.effects + 2 * np.log(self.precision_root.diagonal()).sum())

    def deviations(self) -> Array:
        """The square root of each variance, (P,)."""
        return np.exp(np.minimum(self.typical + self.design @ self.effects, 20.0) / 2)

    def scaled(self, factor: float, chosen: Mask | slice = slice(None)) -> Self:
        """With the least change of effects that multiplies the `chosen` deviations by `factor`."""
        common = self.design[chosen].mean(axis=0)
        return replace(self, effects=self.effects + 2 * np.log(factor) * common / (common @ common))

    def near(self, deviation: float, chosen: Mask | slice = slice(None)) -> Self:
        """Likewise, until their geometric mean is `deviation`."""
        return self.scaled(deviation / np.exp(np.log(self.deviations()[chosen]).mean()), chosen)

    def improved(self, chosen: Indices | slice, slope: Array, curvature: Array) -> Self:
        """One Newton step, given the evidence's derivatives in the `chosen` log variances."""
        design = self.design[chosen]
        felt = design.any(axis=0)  # the other effects only return to their prior
        design, step = design[:, felt], -self.effects
        hessian = design.T @ curvature @ design
        hessian.flat[:: len(hessian) + 1] += 1
        root, step[felt], _ = scipy.linalg.lapack.dposv(hessian, slope @ design + step[felt])
        longest = np.abs(design @ step[felt]).max(initial=_LONGEST_STEP)
        effects = self.effects + step * (_LONGEST_STEP / longest)
        return replace(self, effects=effects, precision_root=root)


def evidence_derivatives(means: Array, determined: Array) -> tuple[Array, Array]:
    """The slope (P,) and curvature (P, P) of the log evidence in the log variances of P unknowns.

    With each unknown scaled to a prior variance of 1, `means` (P, N) is its posterior mean and
    `determined` (P, P, N) is the identity less the posterior covariance, in N independent cases.
    The slope vanishes at MacKay's fixed point. The curvature blends the expected and the average
    information, which keeps a step near the logarithm of the ratio that it has to correct.
    """
    slope = (np.einsum("pn,pn->p", means, means) - np.einsum("ppn->p", determined)) / 2
    blend = means * (means[:, None] / 2)
    blend += determined
    return slope, np.einsum("pqn,pqn->pq", determined, blend) / 3
