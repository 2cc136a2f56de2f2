"""Score tests: whether more terms would explain the residuals, without fitting them (Rao, 1948).

For terms X that are not in a fit, with residuals r and weights of covariance K, the score is
g = Xᵀr. If the terms are not needed, g is normal with the covariance F = XᵀX − XᵀΦ K ΦᵀX.
"""

from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array, Indices, Mask
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import Estimate, with_terms
from armexplore.learners.kinematic.inference.posterior import Posterior
from armexplore.learners.kinematic.inference.priors import Units

_SIZES = np.geomspace(0.01, 100, 9)
_STRETCH = 7
"""Where most of so many readings in a row were set aside, the model may be what is wrong."""


class ScoreTests:
    """Against one estimate, refitted with its rejected stretches taken back in."""

    def __init__(self, estimate: Estimate, data: Data, candidates: Mask) -> None:
        """`candidates` says which of all terms may be tested."""
        assert estimate.solved
        inliers = np.nan_to_num(estimate.inliers_of(data), nan=1.0)
        doubted = in_stretches(inliers)
        inliers[doubted] = 1.0
        judged = np.full(len(data.path), np.nan)
        judged[data.moves] = inliers
        self.readmitted = bool(doubted.any())
        self.estimate = replace(estimate, inliers=judged)

        self._terms = np.union1d(estimate.chosen, np.flatnonzero(candidates))
        fitted = np.isin(self._terms, estimate.chosen)
        block = with_terms(estimate, self._terms).linearised(data)
        self._features = block.features * np.sqrt(inliers)
        self._directions = block.directions * np.sqrt(inliers)
        block.features = block.features[fitted]
        _, mean, deviations, _ = estimate.solved
        offset = mean - estimate.forward.applied
        equations = block.normal_equations(inliers).about(offset)
        posterior = Posterior(equations, deviations, estimate.prior.inherited[estimate.chosen])
        self._residuals = block.residuals(offset + posterior.mean) * np.sqrt(inliers)
        self._spread = posterior.spread(self._features[fitted])
        self._variance = max(posterior.squares / equations.count, 1.0)
        units = Units.of(estimate.forward, data).weights
        self._deviations = estimate.sizes.deviations * units

    def of_family(self, member: Mask) -> tuple[float, float]:
        """Twice the log Bayes factor of the terms that are `member`s, at their best size.

        Also that size, as a multiple of their present one.
        """
        design = self._features[member[self._terms]].reshape(member.sum(), -1)
        design = design * self._deviations[member, None]
        absorbed = design @ self._spread.reshape(design.shape[1], -1)
        information, axes = np.linalg.eigh(design @ design.T - absorbed @ absorbed.T)
        scores = (design @ self._residuals.ravel()) @ axes
        factors = _SIZES[:, None] ** 2 / self._variance
        spread = 1 + factors * information.clip(min=0)
        gains = (factors * scores**2 / spread / self._variance - np.log(spread)).sum(axis=1)
        return float(gains.max()), float(_SIZES[gains.argmax()])

    def of_signals(self, directions: Indices, signals: Array) -> Array:
        """χ² for each of S alternatives, each a signal for each direction: (S, directions, N)."""
        moved = self._directions[directions]
        scores = np.vecdot(signals, (moved * self._residuals).sum(axis=1))
        absorbed = signals.swapaxes(0, 1) @ np.einsum("cdn,dnq->cnq", moved, self._spread)
        whole = np.vecdot(signals**2, (moved**2).sum(axis=1))
        information = (whole - (absorbed**2).sum(axis=2).T).clip(min=1e-9 * whole + 1e-300)
        return (scores**2 / information).sum(axis=1) / self._variance


def in_stretches(inliers: Array) -> Mask:
    """Which readings are in or beside a stretch that was mostly rejected."""

    def nearby(values: Array) -> Array:
        return np.convolve(np.pad(values, _STRETCH // 2, "edge"), np.ones(_STRETCH), "valid")

    inliers = np.append(1.0, inliers[1:])  # the first is often off, as its approach is not known
    return nearby((nearby(inliers) < _STRETCH / 2).astype(float)) > 0
