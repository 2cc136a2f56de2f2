"""How a run's model agrees with the readings, in bounded time."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from armexplore.core.arrays import Array, Indices, Mask, thinned
from armexplore.measurements.readings import is_tip
from armexplore.run.misses import Readings, implied_tips, own_misses, tip_misses
from armexplore.run.results import Run

MOST_POINTS = 2000
"""A chart of more moves than this shows an even sample of them."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """How far the readings of some moves, counted from 0, are from the final model."""

    rows: Indices
    misses: Array
    """From the model to each reading, (N, D). NaN where the reading is missing."""
    rejected: Mask
    others: dict[str, Array] = field(default_factory=dict)
    """The same distances (N,) in a reading's own units, where those are no lengths."""

    @classmethod
    def of(cls, run: Run) -> Self:
        rows = shown_rows(run, MOST_POINTS)
        readings = run.readings[np.isin(run.readings.moves, rows)]
        misses = by_row(rows, readings, tip_misses(run.model, readings))
        sizes = {} if is_tip(readings.measurement) else own_misses(run.model, readings).sizes
        others = {unit: by_row(rows, readings, sizes[unit]) for unit in sizes.keys() - {"m"}}
        return cls(rows, misses, np.isin(rows, run.model.rejected), others)

    @property
    def distances(self) -> Array:
        return np.linalg.norm(self.misses, axis=1)


def read_tips(run: Run, rows: Indices) -> Array:
    """Where the readings of some moves put the model's tip, (N, D). NaN where they are missing."""
    readings = run.readings[np.isin(run.readings.moves, rows)]
    if is_tip(readings.measurement) and len(set(readings.labels)) == 1:
        return run.tips[rows]
    return by_row(
        rows, readings, implied_tips(run.model, readings, own_misses(run.model, readings))
    )


def by_row(rows: Indices, readings: Readings, values: Array) -> Array:
    """The `values` of some readings among the moves in `rows`, and NaN for the rest."""
    filled = np.full((len(rows), *values.shape[1:]), np.nan)
    filled[np.isin(rows, readings.moves)] = values
    return filled


def shown_rows(run: Run, most: int) -> Indices:
    """An even sample of `most` moves, and as many each of the rejected and of the missing."""
    kinds = np.arange(run.samples), run.model.rejected, run.missing_moves
    return np.unique(np.concatenate([rows[thinned(len(rows), most)] for rows in kinds]))
