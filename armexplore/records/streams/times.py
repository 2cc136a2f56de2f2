"""A table's times: which column holds them, and in what unit."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from unicodedata import normalize

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.records.tables.columns import Column, Name, named_columns

_UNITS = {
    1.0: r"s|secs?|seconds?",
    1e-3: r"ms|msecs?|millis|milliseconds?",
    1e-6: r"[uμ]s|usecs?|micros|microseconds?",
    1e-9: r"ns|n(ano)?secs?|nanoseconds?",
    60.0: r"min|minutes?",
}
_TITLES = (
    r"(.* )?header stamp",
    r"(.* )?(timestamp|time|datetime|stamp|elapsed|epoch)( .*)?",
    rf"(t|ts|clock)( \w+)?|{_UNITS[1.0]}|{_UNITS[1e-3]}",
    r"frames?( (no|nr|num|number|index|idx|id|count))?",
)
"""The best first."""
_USUAL_STEP = 0.01  # s
_FEWEST_TICKS = 10
_JITTER = 50
"""Frames may be this many steps out of order."""


def time_columns(columns: list[Column], named: Sequence[Name] | None) -> list[Column]:
    """One for each sheet that has any: the one that is `named`, or else the likeliest."""
    found = [c for title in _TITLES for c in columns if re.fullmatch(title, " ".join(c.words))]
    found = [c for c in found if c.unit is None and not c.has({"step", "delta"})]
    for name in named or ():
        found[:0] = [c for c in columns if c.title == name] or named_columns(columns, [name])
    return list({column.sheet: column for column in reversed(found)}.values())


def ticks(cell: str) -> float:
    """A number with either decimal mark, or the seconds in a date or a time of day, or else NaN."""
    with suppress(ValueError):
        return float(cell)
    text = normalize("NFKC", cell).strip().replace("−", "-")
    if clock := re.search(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    with suppress(ValueError):
        return float(re.sub(r"[.,](?=.*[.,])|[\s'’]|[a-zμ]+$", "", text).replace(",", "."))
    return math.nan


def in_seconds(column: Column, times: Array) -> tuple[Array, bool]:
    """A column's times, and whether their unit is sure. Frame numbers stay as they are.

    With no unit in the title, it is the power of 1,000 that gives a rate of 1 to 1,000 a second.
    """
    times = _spread(np.where(np.abs(times) < 1e20, times, np.nan))
    steps = np.diff(times[np.isfinite(times)])
    steps = steps[steps != 0]
    if len(steps) == 0 or np.isnan(times).mean() > 0.5:
        raise BadInput(f"column {column.title!r} holds no times. Name the right one with --time.")
    step = float(np.median(steps))
    if (steps / step < -_JITTER).any():
        raise BadInput(f"the time in column {column.title!r} jumps back. Keep one run in a file.")
    for size, spellings in _UNITS.items():
        if any(re.fullmatch(spellings, word) for word in column.words):
            return times * size, True
    if (steps == steps.round()).all() and abs(step) == 1:
        return times, False
    if (since_1970 := np.log10(abs(np.nanmedian(times)) + 1) - 9) % 3 < 0.5 and since_1970 > 0:
        return times / 1000 ** (since_1970 // 3), True
    return times / 1000 ** max(math.ceil(math.log10(abs(step) * 1.01) / 3), 0), abs(step) < 0.5


def _spread(times: Array) -> Array:
    """Where a clock ticks more slowly than rows are written, they are evenly between its ticks."""
    ticked = np.flatnonzero(np.diff(times) != 0) + 1
    if len(ticked) < _FEWEST_TICKS or np.median(np.diff(ticked)) <= 2:
        return times
    return np.interp(np.arange(len(times)), ticked, times[ticked], left=np.nan, right=np.nan)


def on_one_scale(joints: tuple[Array, bool], readings: tuple[Array, bool]) -> tuple[Array, Array]:
    """The joints' times in about seconds, and the rates to try for the readings' clock.

    Where a unit is not sure, one log may be up to three times as long as the other.
    """
    (moved, moved_sure), (seen, seen_sure) = joints, readings
    if moved_sure and seen_sure:
        return moved, np.ones(1)
    length, other = (float(np.nanmax(times) - np.nanmin(times)) for times in (moved, seen))
    if not moved_sure:
        size = other / length if seen_sure else _USUAL_STEP * len(moved) / length
        moved, length = moved * size, length * size
    return moved, length / other * np.geomspace(1 / 3, 3, 221)
