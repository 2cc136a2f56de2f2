"""Array types, and the one conversion of a caller's numbers into them.

Shapes share one alphabet: J joints, D tip coordinates, N samples, C candidates, R reference points.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]


def frozen(values: ArrayLike) -> Array:
    """A read-only copy, which neither side can change behind the other's back."""
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array


def thinned(count: int, most: int) -> Indices:
    """At most `most` of `range(count)`, evenly spaced, with the first and the last."""
    kept = min(count, most)
    return (np.arange(kept) * ((count - 1) / max(kept - 1, 1))).round().astype(np.intp)


def rms_radius(points: Array) -> float:
    """The RMS distance of points (N, D) from their mean."""
    return float(np.sqrt(points.var(axis=0).sum()))


def median(values: Array) -> Array:
    """The upper median along the first axis, in a fifth of `numpy.median`'s time for few values."""
    return np.partition(values, len(values) // 2, axis=0)[len(values) // 2]


def squared_distances(first: Array, second: Array) -> Array:
    """Between each of (A, J) and each of (B, J): (A, B)."""
    squares = (-2 * first) @ second.T
    squares += np.einsum("aj,aj->a", first, first)[:, None]
    squares += np.einsum("bj,bj->b", second, second)
    return squares
