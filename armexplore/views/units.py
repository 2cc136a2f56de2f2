"""Numbers and names as people read them: millimetres, degrees, and no exponents."""

import math
from functools import partial

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec
from armexplore.core.units import in_mm
from armexplore.run.misses import Errors
from armexplore.run.results import Run

Rows = list[tuple[str, str]]
"""A table of labels and values."""

MM = 1e3
"""Millimetres in a metre."""

millimetres = partial(in_mm, digits=2)
"""An error, which is never known to a third digit."""

_MOST_DECIMALS = 9


SHOWN = {"m": (MM, "mm"), "rad": (math.degrees(1), "°"), "px": (1.0, "px")}
"""The scale and the name with which an error in each unit is shown."""


def errors_text(errors: Errors) -> str:
    """Such as `0.15 mm, 0.035°`."""
    texts = (
        millimetres(value)
        if unit == "m"
        else f"{rounded(value * SHOWN[unit][0], 2)} {SHOWN[unit][1]}"
        for unit, value in errors.items()
    )
    return ", ".join(texts).replace(" °", "°")


def errors_json(errors: Errors) -> dict[str, float]:
    """By "mm", "deg" or "px"."""
    return {SHOWN[u][1].replace("°", "deg"): value * SHOWN[u][0] for u, value in errors.items()}


def rounded(value: float, digits: int = 3, *, like: float | None = None) -> str:
    """`value` to as many decimals as give it, or the number `like`, `digits` significant digits."""
    size = round(abs(value if like is None else like), _MOST_DECIMALS)
    decimals = digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0
    return f"{value:z.{min(max(decimals, 0), _MOST_DECIMALS)}f}"


def estimate_at(move: int, fitted_at: int, error: float, noun: str = "move") -> str:
    """A draft's error as it is shown at `move`, which may be long after the draft was fitted."""
    since = f" as of {noun} {fitted_at:,}" if fitted_at < move else ""
    return f"estimated error {millimetres(error)}{since}"


def step_noun(run: Run) -> str:
    return "sample" if run.sampled else "row" if run.kind == "fit" else "move"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joint_scales(spec: ArmSpec) -> Array:
    """What turns a pose into degrees, and into millimetres for a sliding joint: (J,)."""
    return np.array([SHOWN.get(unit, (1.0,))[0] for unit in spec.units])


def joint_units(spec: ArmSpec) -> list[str]:
    return [{"m": " mm", "rad": "°"}.get(unit, f" {unit}") for unit in spec.units]


def joint_values(spec: ArmSpec, pose: Array) -> list[str]:
    """Each joint's position with its unit, to at least a hundredth of its range."""
    scales = joint_scales(spec)
    parts = zip(pose * scales, spec.limits.span * scales, joint_units(spec), strict=True)
    return [rounded(value, like=span) + unit for value, span, unit in parts]


def limit_rows(spec: ArmSpec) -> Rows:
    ends = joint_values(spec, spec.lower), joint_values(spec, spec.upper)
    return [(name, f"{low} to {high}") for name, low, high in zip(spec.joints, *ends, strict=True)]


def length_unit(size: float) -> tuple[float, str]:
    """The scale and the name of the unit that suits a workspace `size` metres across."""
    return (MM, "mm") if size < 2 else (1.0, "m")


def printable(text: str) -> str:
    """`text` with its control characters, which a terminal would obey, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
