"""Variances that are learned from the data by maximising the evidence: empirical Bayes.

This is automatic relevance determination (MacKay, 1992; Tipping, 2001) with a hierarchy. The log of
each variance is a sum of *effects*, such as one for its family, one for its joint and one per
order. Each effect has a normal prior, so a variance that the data say nothing about stays typical.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
    shared: Array
    """How far one standard deviation of each shared effect moves each log variance, (P, H)."""
    own: Array
    """The same for the effect that each has to itself, (P,)."""
    effects: Array
    """(H + P,), in standard deviations."""
    log_volume: float = 0.0
    """The log determinant of the effects' posterior precision."""

    @classmethod
    def of(cls, deviations: Array, shared: Sequence[NDArray[np.floating]], own: Array) -> Self:
        """With these typical `deviations`."""
        design = np.column_stack([effect for effect in shared if effect.any()])
        return cls(2 * np.log(deviations), design, own, np.zeros(sum(design.shape)))

    @property
    def cost(self) -> float:
        """The effects' share of −2 log evidence, by Laplace's approximation."""
        return float(self.effects @ self.effects) + self.log_volume

    @cached_property
    def deviations(self) -> Array:
        """The square root of each variance, (P,)."""
        return np.exp(np.minimum(self.typical + self._shifts(self.effects), 20.0) / 2)

    def scaled(self, factor: float, chosen: Mask | slice = slice(None)) -> Self:
        """With the least change of effects that multiplies the `chosen` deviations by `factor`."""
        shares = np.zeros(len(self.own))
        shares[chosen] = 1 / len(shares[chosen])
        common = np.append(shares @ self.shared, shares * self.own)
        return replace(self, effects=self.effects + 2 * np.log(factor) * common / (common @ common))

    def near(self, deviation: float, chosen: Mask | slice = slice(None)) -> Self:
        """Likewise, until their geometric mean is `deviation`."""
        return self.scaled(deviation / np.exp(np.log(self.deviations[chosen]).mean()), chosen)

    def improved(self, chosen: Indices, slope: Array, curvature: Array) -> Self:
        """One Newton step, given the evidence's derivatives in the `chosen` log variances."""
        shared, own = self.shared[chosen], self.own[chosen]
        in_use, alone = np.flatnonzero(shared.any(axis=0)), np.flatnonzero(own)
        felt = np.concatenate([in_use, shared.shape[1] + chosen[alone]])
        shared, own = shared.T[in_use], own[alone, None]

        def in_effects(derivatives: Array) -> Array:
            return np.concatenate([shared @ derivatives, own * derivatives[alone]])

        hessian = in_effects(in_effects(curvature).T)
        hessian.flat[:: len(hessian) + 1] += 1
        step = -self.effects  # the effects that are not felt only return to their prior
        pull = in_effects(slope[:, None])[:, 0] + step[felt]
        root, step[felt], failed = scipy.linalg.lapack.dposv(hessian.T, pull, overwrite_a=True)
        if failed:  # the evidence is lost in rounding, as when a model is far from exact data
            return self
        longest = np.abs(self._shifts(step)[chosen]).max(initial=_LONGEST_STEP)
        effects = self.effects + step * (_LONGEST_STEP / longest)
        return replace(self, effects=effects, log_volume=2 * np.log(root.diagonal()).sum())

    def _shifts(self, effects: Array) -> Array:
        """Of the log variances, (P,)."""
        count = self.shared.shape[1]
        return self.shared @ effects[:count] + self.own * effects[count:]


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
