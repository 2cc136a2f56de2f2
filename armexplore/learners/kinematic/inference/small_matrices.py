"""Many tiny matrices at once, with the samples on the last axis.

For a tip's two or three coordinates, a loop over the rows beats a BLAS call for each matrix. For a
picture's twenty or more, it is the other way round.
"""

import numpy as np

from armexplore.core.arrays import Array

_MOST_LOOPED = 6


def outer_sums(vectors: Array) -> Array:
    """Σ v vᵀ over the first axis: (P, D, N) to (D, D, N)."""
    return np.einsum("pin,pjn->ijn", vectors, vectors)


def spread_by(root: Array, features: Array) -> Array:
    """How far each column of a covariance's `root` (P, Q) moves the tips: (D, N, Q)."""
    return (features.reshape(len(features), -1).T @ root).reshape(*features.shape[1:], -1)


def covariances_of(spread: Array) -> Array:
    """Like `outer_sums`, over a long last axis: (D, N, Q) to (D, D, N)."""
    if len(spread) <= _MOST_LOOPED:
        return np.vecdot(spread[:, None], spread)
    each = spread.swapaxes(0, 1)
    return np.ascontiguousarray((each @ each.mT).T)


def whitening(covariances: Array) -> Array:
    """The lower triangular W with W C Wᵀ = I, for each positive definite C: (D, D, N)."""
    size = len(covariances)
    work = np.zeros((size, 2 * size, covariances.shape[-1]))  # [C | I], for Gaussian elimination
    work[:, :size] = covariances
    for i in range(size):
        work[i, size + i] = 1.0
        work[i] /= np.sqrt(np.maximum(work[i, i], 1e-14 * np.abs(covariances[i, i]) + 1e-300))
        if i + 1 < size:
            work[i + 1 :] -= work[i, i + 1 : size, None] * work[i]
    return work[:, size:]


def transformed(matrices: Array, vectors: Array) -> Array:
    """Each sample's matrix (D, E, N) times its vector (E, N), or its vectors (·, E, N)."""
    if len(matrices) <= _MOST_LOOPED or vectors.ndim < 3:
        return np.einsum("ijn,...jn->...in", matrices, vectors)
    each = np.ascontiguousarray(matrices.transpose(2, 0, 1))
    return np.ascontiguousarray((each @ np.ascontiguousarray(vectors.T)).T)
