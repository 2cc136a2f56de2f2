"""What one more sample (x̃, ỹ) would do to the local planes, with no refit (Cohn, section 3.1).

If it takes a share t of the weight at x, and d = x̃ − μx, then

    μx' = μx + t d        Σx' = (1 − t) (Σx + t d dᵀ)

and likewise for y. ŷ(x) is then linear in ỹ, with a slope g. But for the ridge, Δŷ(x) = g (ỹ − P),
where P is the plane fitted at x, evaluated at x̃. Along the eigenvectors of Σx, the matrix to invert
is a diagonal and one rank-one term, so the update is exact with the ridge too.
"""

import numpy as np

from armexplore.core.arrays import Array, squared_distances
from armexplore.learners.lwr.regression import RIDGE, LocalFits, weighted_products


class Update:
    """For R linear fits and C candidates. Candidates lie along the last axis."""

    def __init__(self, fits: LocalFits, candidates: Array) -> None:
        self._fits = fits
        points = fits.smoother.scaled(candidates)
        log_odds = -squared_distances(fits.points, points) - fits.log_mass[:, None]
        odds = np.exp(log_odds.clip(-100, 100))[:, None]
        kept = 1 / (1 + odds)  # 1 − t, (R, 1, C)
        share = odds * kept
        reach = points.T - fits.mean_x[..., None]  # d, (R, J, C)

        spreads, axes = np.linalg.eigh(fits.cov_x)
        diagonal = kept * spreads[..., None] + RIDGE[1]
        d = axes.mT @ reach
        plain = (axes.mT @ fits.offsets[..., None] - share * d) / diagonal
        pull = share * kept * d / diagonal
        tilt = axes @ (plain - pull * _dot(d, plain) / (1 + _dot(d, pull)))  # Σx'⁻¹ (x − μx')
        along = _dot(tilt, reach)
        self._level, self._tilt = kept * (1 - share * along), kept * tilt
        self.gain: Array = share * (1 + kept * along)
        """g, the new sample's own lᵢ: (R, 1, C)."""

    def shift(self, tips: Array) -> Array:
        """Δŷ (R, D, C), if each candidate's reading ỹ is its row of `tips` (C, D)."""
        fits = self._fits
        old_samples = fits.cov_xy.mT @ self._tilt - (fits.predictions - fits.mean_y)[..., None]
        return old_samples + self.gain * (tips.T - fits.mean_y[..., None])

    def leverage(self) -> Array:
        """The new Σ lᵢ², (R, C). An old sample's lᵢ becomes pᵢ (level + tilt · (xᵢ − μx))."""
        fits = self._fits
        terms = np.column_stack([np.ones(len(fits.inputs)), fits.inputs])
        level = self._level - _dot(self._tilt, fits.mean_x[..., None])
        line = np.concatenate([level, self._tilt], axis=1)
        moments = weighted_products(fits.weights**2, terms, terms)
        return (_dot(line, moments @ line) + self.gain**2)[:, 0]


def _dot(first: Array, second: Array) -> Array:
    return (first * second).sum(axis=1, keepdims=True)
