"""A model's findings as tables: the few that matter, and then the rest."""

import math
from typing import NamedTuple, Self

from armexplore.learners.model import BaseModel, Finding
from armexplore.views.units import MM, millimetres, rounded

_MOST_LEADING = 5
_LEAST_SHARE = 0.1
"""A finding leads only if it does this share of what the first does at the tip."""


class FindingRow(NamedTuple):
    name: str
    found: str
    nominal: str
    at_tip: str


HEADER = FindingRow("", "Found", "Nominal", "At the tip")


class FindingRows(NamedTuple):
    leading: list[FindingRow]
    """Those that move the tip by more than the model's error, or than a reading's noise."""
    rest: list[FindingRow]

    @classmethod
    def of(cls, model: BaseModel) -> Self:
        findings = model.findings()
        effects = [finding.effect_mm or 0.0 for finding in findings[:_MOST_LEADING]]
        floor = MM * min(model.accuracy.error_visited, model.accuracy.noise)
        least, rows = max(floor, _LEAST_SHARE * max(effects, default=0)), list(map(_row, findings))
        count = sum(effect > least for effect in effects)
        return cls(rows[:count], rows[count:])


def _row(finding: Finding) -> FindingRow:
    """A value such as `116.02 ± 0.13 mm` has no more digits than its uncertainty supports."""
    spread, drawn = finding.uncertainty, finding.drawn
    digits, like = (2, spread) if spread and math.isfinite(spread) else (3, None)
    found = rounded(finding.value, digits, like=like) + (f" ± {rounded(like, 2)}" if like else "")
    effect = None if finding.effect_mm == finding.value and drawn is None else finding.effect_mm
    return FindingRow(
        finding.name,
        found + (" " if finding.unit[:1].isalpha() else "") + finding.unit,
        "" if drawn is None else f"{float(rounded(drawn, digits, like=like)):.10g}",
        millimetres(effect / MM) if effect else "",
    )
