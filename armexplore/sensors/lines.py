"""A tip written as a line of text, by a person or by a tracker."""

import re
from typing import Literal, TypeAlias
from unicodedata import normalize

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.units import unit_named

LengthUnit: TypeAlias = Literal["mm", "cm", "m", "in"]

_PLAIN = str.maketrans('−"', "- ")
_BRACKETED = re.compile(r"^[(\[] ?(.*?) ?[)\]]$")
_TRAILING = re.compile(r" ?[,;]$")
_SEPARATOR = re.compile(r" ?; ?| ?, | ,?")


def parse_tip(line: str, coordinates: int, unit: LengthUnit) -> Array:
    """The tip (D,) in metres, or a `ValueError` that says what is wrong with the line.

    Spaces, semicolons or commas part the numbers. Where anything else parts them, a comma
    between two digits is a decimal comma.
    """
    text = " ".join(normalize("NFKC", line).translate(_PLAIN).split())
    text = _BRACKETED.sub(r"\1", _TRAILING.sub("", text))
    words = _SEPARATOR.split(text)
    if len(words) == 1 and coordinates > 1:
        words = text.split(",")
    try:
        numbers = np.array([float(word.replace(",", ".")) for word in words])
    except ValueError:
        raise ValueError(f"{line.strip()[:60]!r} is not {coordinates} plain numbers") from None
    if len(numbers) != coordinates:
        raise ValueError(
            f"{line.strip()[:60]!r} is not {coordinates} numbers, as `coordinates` asks"
        )
    if not np.isfinite(numbers).all():
        raise ValueError(f"the tip was {numbers.tolist()}")
    return numbers * unit_named(unit, is_length=True).size
