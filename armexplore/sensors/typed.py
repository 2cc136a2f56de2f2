"""Readings from a ruler or graph paper, typed at the terminal."""

import re
import sys

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.units import unit_named
from armexplore.errors import SensorError
from armexplore.interfaces import Done, Missing, TipSensor
from armexplore.sensors.lines import LengthUnit, parse_tip

_SKIP = ("s", "skip")
_DONE = ("d", "done")


class TypedSensor(TipSensor):
    """Asks for each reading and shows it back, so that a slip is corrected before the arm moves.

    Prompts go to standard error, which leaves standard output to `--json`.
    """

    dear = True

    def __init__(self, coordinates: int = 2, unit: LengthUnit = "mm") -> None:
        self._coordinates = coordinates
        self._unit: LengthUnit = unit
        self._last: Array | None = None

    def read(self) -> Array | Missing:
        tip = None
        while True:
            answer = _ask(self._question(tip))
            if answer.lower() in _SKIP:
                return Missing("the reading was skipped")
            if answer.lower() in _DONE:
                raise Done(tip)
            if answer:
                tip = self._parse(answer)
            elif tip is not None:
                self._last = tip
                return tip

    def _parse(self, answer: str) -> Array | None:
        numbers = re.sub(rf"(?<![a-z]){self._unit}\b", " ", answer.lower())
        try:
            return parse_tip(numbers, self._coordinates, self._unit)
        except ValueError as error:
            print(f"  Not understood: {error}.", file=sys.stderr)
            return None

    def _question(self, tip: Array | None) -> str:
        unit, size = str(self._unit), unit_named(self._unit, is_length=True).size
        if tip is None:
            return (
                f"Tip as {' '.join('xyz'[: self._coordinates])} in {unit}, or s to skip, or done: "
            )
        shown = ", ".join(f"{axis} = {v / size:g}" for axis, v in zip("xyz", tip, strict=False))
        if self._last is not None:
            unit = f"{unit}, {np.linalg.norm(tip - self._last) / size:.3g} from the last"
        return f"  {shown} {unit}. Enter keeps it and moves the arm, or type it again: "


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    if line := sys.stdin.readline():
        return line.strip()
    raise SensorError(
        "The input ended while a typed tip was awaited. Run this in a terminal, "
        "or name a camera or a stream in the arm file's [sensor] table."
    )
