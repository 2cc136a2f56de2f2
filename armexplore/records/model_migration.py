"""Each earlier version of a model file, as the next. Only a `kinematic` model's arrays differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.kinematics.chain import Chain

Arrays = Mapping[str, NDArray[Any]]

_FAMILIES = (
    *("base", "tool", "shift", "tilt", "offset", "gain", "coupling", "backlash", "uneven"),
    *("linkage", "sag", "lens", "warp", "remainder", "unchained"),
)
_DEGREES, _SMOOTH_DEGREE, _POSES = 41, 16, 256
_KEPT = "frames sliding drive weights applied angle_box tip_box noise visited rejected size"


def kinematic_from_version_2(old: Arrays, spec: ArmSpec) -> Arrays:
    """Its tip is as drawn. A folded target has gained an unknown, and so its readings a row."""
    columns = np.shape(old.get("root", ()))[-1:]
    new = {**old, "tip_shift": np.zeros(3), "tip_root": np.zeros((3, *columns))}
    if spec.measures and getattr(spec.measures, "folded", False):
        motors, rows = len(spec.joints), len(spec.measures.noise_units(1.0))
        own, encoders = np.split(old["noise"], [len(old["noise"]) - motors * int(old["encoders"])])
        new["noise"] = np.append(own.take(np.arange(motors + rows), mode="clip"), encoders)
    return new


def kinematic_from_version_1(old: Arrays, moves: int) -> Arrays:
    """Its predictions stay exactly as they were, and so does the covariance of its weights.

    Version 1 numbered each term's parts, and left two kinds of doubt to be added on use.
    """
    (joints, motors), coordinates = old["drive"].shape, old["tip_box"].shape[1]
    spaces = {"frame": 6 * joints + 6, "joint": joints, "motor": motors, "axis": coordinates}
    directions = [(name, i) for name, count in spaces.items() for i in range(count)]
    directions.append(("outward", 0))
    signals = {
        "one": (1, 1),
        "radius": (1, 1),
        "angle": (motors, 1),
        "approach": (motors, 1),
        "polynomial of angle": (motors, _DEGREES),
        "lever": (joints * coordinates, 1),
        "polynomial of tip": (coordinates, _DEGREES),
    }
    factors = [
        (name, variable, order)
        for name, (width, orders) in signals.items()
        for order in range(orders)
        for variable in range(width)
    ]
    names, numbers, places = [], [], []
    for layer, carrier, *rows in old["terms"].tolist():
        (space, direction), parts = directions[carrier], [factors[row] for row in rows]
        fine = _FAMILIES[layer] == "uneven" and parts[0][2] > _SMOOTH_DEGREE
        names.append(["ripple" if fine else _FAMILIES[layer], space, *(p[0] for p in parts)])
        numbers.append(direction)
        places.append([part[1:] for part in parts])

    poses = Box(*old["region"]).spread(_POSES)
    ours, rival = (
        Chain(*(old[whose + part] for part in ("frames", "sliding", "drive"))).tips(
            poses - old["angle_box"].mean(axis=0)
        )[:, :coordinates]
        for whose in ("", "rival_")
    )
    return {name: old[name] for name in _KEPT.split()} | {
        "term_names": np.array(names),
        "term_directions": np.array(numbers),
        "term_factors": np.array(places),
        "moments": np.zeros((joints, 4)),
        "gravity": np.zeros(3),
        "largest": np.zeros(()),
        "steps": np.zeros(4, dtype=int),
        "root": old["root"] * np.sqrt(1 + 2 * (7 * motors / moves) ** 1.5),
        "discrepancy": np.sqrt(old["rival_odds"] * ((rival - ours) ** 2).sum(axis=1).mean()),
        "poses": poses,
        "placements": np.empty(0, dtype=int),
        "reading_shape": np.array([coordinates]),
        "encoders": np.array(False),
        "ends": np.array([False, False]),
    }
