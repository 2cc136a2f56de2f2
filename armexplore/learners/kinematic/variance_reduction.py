"""What one more sample would be worth: the objective of an I-optimal design.

For a Bayesian learner, the expectation of Δŷ² + 2 Δŷ · bias is −K(x, x̃)² / (K(x̃, x̃) + noise),
with K the posterior covariance. Here x̃ is a reading, and x the tip at a reference pose. It does not
depend on what the reading turns out to be, so between refits only K has to be kept up to date.
"""

import numpy as np
import scipy

from armexplore.core.arrays import Array
from armexplore.learners.kinematic.forward import MID_PLAY
from armexplore.learners.kinematic.inference.likelihood import Readout
from armexplore.learners.kinematic.inference.small_matrices import (
    covariances_of,
    spread_by,
    transformed,
    whitening,
)
from armexplore.learners.kinematic.model import KinematicModel

_MOST_BLIND_SPOTS = 256
_ROWS_AT_ONCE = 32


class VarianceReduction:
    def __init__(self, model: KinematicModel, references: Array, blind_spots: Array) -> None:
        """`blind_spots` count as sampled, or the arm would return to them for ever."""
        self._model, self._seen = model, model.moves
        spread = model.view.spread(model.view.forward.evaluate(references))
        at_references = np.concatenate(spread) / np.sqrt(len(references))
        if len(at_references) > model.root.shape[1]:  # fewer rows, with the same inner products
            moments = at_references.T @ at_references
            moments.flat[:: len(moments) + 1] += 1e-12 * moments.trace() + 1e-300
            at_references = np.linalg.cholesky(moments).T
        self._roots = np.concatenate([model.root, at_references])
        """Square roots of the covariance: of the weights, then of the reference points' tips."""
        self._root, self._at_references = np.vsplit(self._roots, [len(model.root)])
        if len(blind_spots):
            self.add(blind_spots[-_MOST_BLIND_SPOTS:])

    def add(self, poses: Array) -> None:
        """Count on samples at `poses` (N, J), whose sides of approach are not known."""
        self._observe(*self._readings(poses, MID_PLAY))

    def remove(self, poses: Array) -> None:
        """Undo `add`."""
        self._observe(*self._readings(poses, MID_PLAY), sign=-1.0)

    def worth(self, candidates: Array) -> Array:
        """As `gains`, with no path."""
        return self._gains(*self._readings(candidates, MID_PLAY))

    def gains(self, candidates: Array, path: Array) -> Array:
        """The fall in mean squared error from a sample at each candidate (C, J): (C,).

        The poses that `path` has gained since the last call are taken in first.
        """
        new, poses = len(path) - self._seen, np.concatenate([path[self._seen :], candidates])
        before = path.take(np.arange(self._seen - 1, self._seen - 1 + len(poses)), 0, mode="clip")
        (features, noise), self._seen = self._readings(poses, np.sign(poses - before)), len(path)
        if new:
            self._observe(features[..., :new], noise[..., :new])
        return self._gains(features, noise)[new:]

    def _gains(self, features: Array, noise: Array) -> Array:
        spread = spread_by(self._root, features)
        shared = spread @ self._at_references.T  # K(x̃, x)
        white = whitening(covariances_of(spread) + noise)
        return np.einsum("ijn,jkn,ikn->n", white, covariances_of(shared), white)

    def _readings(self, poses: Array, approach: Array) -> tuple[Array, Array]:
        """Their derivatives in the weights (P, M, N), and their noise (M, M, N)."""
        at = self._model.forward.evaluate(poses, approach)
        readout = Readout(at, self._model.measurement)
        return at.features(readout.directions), readout.covariance(self._model.noise)

    def _observe(self, features: Array, noise: Array, sign: float = 1.0) -> None:
        """Andrews' (1968) square-root update, for a few whitened coordinates at a time."""
        rows = transformed(whitening(noise), features).reshape(len(features), -1).T
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            directions = rows[first : first + _ROWS_AT_ONCE] @ self._root
            identity = np.eye(len(directions))
            lower = scipy.linalg.lapack.dpotrf(
                identity + sign * directions @ directions.T, lower=True
            )[0]
            shrinks = scipy.linalg.blas.dtrsm(-sign, lower + identity, directions, lower=True)
            self._roots += (
                self._roots
                @ scipy.linalg.blas.dtrsm(1.0, lower, directions, lower=True).T
                @ shrinks
            )
