"""The arrays of each kind of model file. They are checked before anything is computed from them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from armexplore.measurements.readings import MAX_COORDINATES

_LARGEST = 1e100
"""The product of a few such numbers is still finite."""
_SIZES = {
    "K": range(1, 65),  # joints of the chain
    "L": range(1, 65),  # joints of its rival
    "D": range(1, MAX_COORDINATES + 1),
    "N": range(1, 10_001),  # samples kept
    "M": range(1, 10_001),  # poses of the region
    "S": range(2, 1000),  # sources of noise
    "W": range(3),  # axes of a reading
    "P": range(1, 10_001),  # terms
    "Q": range(1, 10_001),  # directions of their uncertainty
}
"""The sizes that a letter in a shape may stand for. Any other is bounded by the file's size."""


class _Array(NamedTuple):
    shape: str
    """A digit is a size, and a letter is the same size wherever it stands."""
    dtype: type = np.float64
    holds: Callable[[NDArray[Any]], Any] = np.isfinite


def _positive(array: NDArray[Any]) -> Any:
    return array > 0


def _not_negative(array: NDArray[Any]) -> Any:
    return array >= 0


def _rigid(frames: NDArray[Any]) -> Any:
    turns = frames[:, :3, :3]
    return np.allclose(turns @ turns.mT, np.eye(3), atol=1e-6) and np.allclose(
        frames[:, 3], [0, 0, 0, 1]
    )


_GP = {
    "angles": _Array("NJ"),
    "tips": _Array("ND"),
    "lengths": _Array("J", holds=_positive),
    "noise": _Array("", holds=_not_negative),
    "accuracy": _Array("3", holds=_not_negative),
}
_KINEMATIC = {
    "sliding": _Array("K", np.bool_),
    "drive": _Array("KJ"),
    "frames": _Array("k44", holds=_rigid),
    "weights": _Array("P"),
    "applied": _Array("P"),
    "root": _Array("PQ"),
    "angle_box": _Array("2J"),
    "tip_box": _Array("2D"),
    "noise": _Array("S", holds=_positive),
    "visited": _Array("NJ"),
    "rejected": _Array("R", np.integer, _not_negative),
    "size": _Array("", holds=_positive),
}
_LAYOUTS = {
    "gp": _GP,
    "lwr": {
        **_GP,
        "smoothed": _Array("ND"),
        "scale": _Array("J"),
        "degree": _Array("", np.integer, lambda degree: degree in (1, 2)),
        "region": _Array("2J"),
    },
    "kinematic": {
        **_KINEMATIC,
        "term_names": _Array("P5", np.str_),
        "term_directions": _Array("P", np.integer, _not_negative),
        "term_factors": _Array("P32", np.integer, _not_negative),
        "moments": _Array("K4"),
        "gravity": _Array("3"),
        "largest": _Array("", holds=_not_negative),
        "steps": _Array("4", np.integer, _not_negative),
        "discrepancy": _Array("", holds=_not_negative),
        "poses": _Array("MJ"),
        "placements": _Array("V", np.integer, lambda numbers: (numbers >= 0) & (numbers < 1000)),
        "reading_shape": _Array("W", np.integer, lambda sizes: (sizes > 0) & (sizes <= 10_000)),
        "encoders": _Array("", np.bool_),
        "ends": _Array("2", np.bool_),
        "tip_shift": _Array("3"),
        "tip_root": _Array("3Q"),
    },
    "kinematic version 1": {
        **_KINEMATIC,
        "terms": _Array("P5", np.integer, _not_negative),
        "rival_sliding": _Array("L", np.bool_),
        "rival_drive": _Array("LJ"),
        "rival_frames": _Array("l44", holds=_rigid),
        "rival_odds": _Array("", holds=_not_negative),
        "region": _Array("2J"),
    },
}
_SUMS = {"k": "K1", "l": "L1"}
"""Sizes that are the sum of two others."""


def check_layout(kind: str, joints: int, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Raise `ValueError`, naming the first array that a model of this kind cannot have."""
    sizes = {"J": joints} | {str(digit): digit for digit in range(10)}
    for name, (shape, dtype, holds) in _LAYOUTS.get(kind, {}).items():
        if (array := arrays.get(name)) is None:
            raise ValueError(f"it has no array {name!r}")
        for letter, size in zip(shape, array.shape, strict=False):
            if letter in _SUMS:
                sizes[letter] = sum(sizes[part] for part in _SUMS[letter])
            elif size in _SIZES.get(letter, [size]):
                sizes.setdefault(letter, size)
        if array.shape != tuple(map(sizes.get, shape)):
            raise ValueError(f"{name!r} cannot have the shape {array.shape}")
        if not np.issubdtype(array.dtype, dtype):
            raise ValueError(f"{name!r} cannot hold {array.dtype}")
        if dtype is np.str_:
            continue
        if not (np.all(np.abs(array, dtype=float) < _LARGEST) and np.all(holds(array))):
            raise ValueError(f"{name!r} holds an impossible value")
