"""The pictures of studies."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from armexplore.core.arrays import Array
from armexplore.records.files import write_whole
from armexplore.studies import lecture
from armexplore.studies.comparison import Comparison
from armexplore.studies.decomposition import Decomposition, Point
from armexplore.studies.intervals import FEWEST_SEEDS, Average, interval
from armexplore.studies.split import Split
from armexplore.views.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    chart_style,
    pixels,
    plain_log_ticks,
    png,
)
from armexplore.views.units import counted

_PANEL_INCHES = (4.6, 3.6)
_DPI, _COLUMNS = 130, 3
_COLOURS = (BLUE, ORANGE, "#2e8b57", RED, "#7b4fa3", "#8c564b", "#17a2b8", GREY)
_LOOKS = [(colour, dashes) for dashes in ("-", "--", ":") for colour in _COLOURS]
_SHOWN_PENALTIES = (3.0, 2.0, 0.5, -2.5, -7.0)
_SHOWN_FITS = 20
_LONGEST_LABEL = 48


@contextmanager
def panels(path: Path, count: int, *, same_y: bool = False) -> Iterator[list[Axes]]:
    """Axes to draw on, which then become a PNG file."""
    columns = min(_COLUMNS, count)
    rows = math.ceil(count / columns)
    with chart_style():
        size = columns * _PANEL_INCHES[0], rows * _PANEL_INCHES[1]
        figure = Figure(size, _DPI, layout="constrained")
        grid = list(figure.subplots(rows, columns, sharey=same_y, squeeze=False).flat)
        for spare in grid[count:]:
            spare.remove()
        yield grid[:count]
        for axis in (axis for axes in grid[:count] for axis in (axes.xaxis, axes.yaxis)):
            if axis.get_scale() == "log":
                plain_log_ticks(axis)
        write_whole(path, png(pixels(figure)))


def learning_curves(
    axes: Axes, moves: Sequence[int], errors: Mapping[str, Array], average: Average = np.median
) -> None:
    """A line and a band for each strategy's MSE (S, K), over S seeds at K numbers of moves."""
    for (label, mse), (colour, dashes) in zip(errors.items(), cycle(_LOOKS)):
        middle, low, high = _positive(np.array([interval(column, average) for column in mse.T]).T)
        axes.plot(moves, middle, dashes, marker=".", color=colour, label=_short(label))
        axes.fill_between(moves, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="moves", ylabel="MSE (m²)")
    _log_errors(axes)


def legend_below(axes: Axes, columns: int) -> None:
    """The legend of `axes`, under the whole figure."""
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    axes.figure.legend(lines, labels, loc="outside lower center", ncols=columns)


def draw_comparison(comparison: Comparison, path: Path) -> None:
    arms = list(dict.fromkeys(curves.trial.arm for curves in comparison.curves))
    seeds = len(comparison.seeds)
    band = ", 95% interval" if seeds >= FEWEST_SEEDS else ""
    with panels(path, len(arms)) as grid:
        for axes, arm in zip(grid, arms, strict=True):
            errors = {c.trial.strategy: c.mse for c in comparison.curves if c.trial.arm == arm}
            learning_curves(axes, comparison.checkpoints, errors)
            axes.set_title(f"{_short(arm)}\nmedian of {counted(seeds, 'seed')}{band}")
        legend_below(grid[0], max(1, 45 * min(len(arms), _COLUMNS) // (max(map(len, errors)) + 6)))


def draw_decomposition(decomposition: Decomposition, path: Path) -> None:
    groups: dict[tuple[str, str], list[Point]] = {}
    for point in decomposition.points:
        groups.setdefault((point.trial.arm, point.trial.strategy), []).append(point)
    with panels(path, len(groups), same_y=len({arm for arm, _ in groups}) == 1) as grid:
        for axes, (names, points) in zip(grid, groups.items(), strict=True):
            swept = points[0].smoothing is not None
            across = [
                point.moves if point.smoothing is None else point.smoothing for point in points
            ]
            _terms(axes, across, [point.split for point in points])
            axes.set(xlabel="smoothing, k" if swept else "moves", ylabel="squared error (m²)")
            axes.set_title(f"{_short(names[0])}\nstrategy: {_short(names[1])}", fontsize=10.5)
            _log_errors(axes)
            if swept and min(across) > 0:
                axes.set_xscale("log")
        legend_below(grid[0], 3 if len(grid) == 1 else 5)


def draw_lecture_fits(result: lecture.Lecture, path: Path) -> None:
    """Some of the individual fits and the average of all, as the penalty falls."""
    shown = {
        f"ln λ = {value:g}": result.sweep[lecture.LOG_PENALTIES.tolist().index(value)]
        for value in _SHOWN_PENALTIES
    } | {"Bayesian: λ from each data set": result.bayesian}
    with panels(path, len(shown), same_y=True) as grid:
        for axes, (title, fits) in zip(grid, shown.items(), strict=True):
            lines = axes.plot(
                lecture.GRID, fits.curves[:_SHOWN_FITS].T, color=BLUE, alpha=0.3, lw=0.8
            )
            lines[0].set_label(f"{_SHOWN_FITS} of the fits")
            average = f"average of {len(fits.curves)}"
            axes.plot(lecture.GRID, fits.curves.mean(axis=0), color=RED, lw=2, label=average)
            axes.plot(lecture.GRID, lecture.truth(lecture.GRID), "--", color=INK, label="sin 2πx")
            terms = f"bias² {fits.split.bias_squared:.3f}, variance {fits.split.variance:.3f}"
            axes.set(title=f"{title}\n{terms}", xlabel="x", ylim=(-1.6, 1.6))
        legend_below(grid[0], 3)


def draw_trade_off(result: lecture.Lecture, path: Path) -> None:
    with panels(path, 1) as (axes,):
        _terms(axes, lecture.LOG_PENALTIES.tolist(), [fits.split for fits in result.sweep])
        error = result.bayesian.split.test_error
        chosen = np.quantile(result.bayesian.log_penalties, [0.1, 0.9])
        axes.plot(chosen, [error] * 2, "|-", color=RED, label="Bayesian, middle 80% of λ")
        axes.set(xlabel="ln λ", ylabel="squared error", ylim=(0, 2 * error))
        legend_below(axes, 3)


def _terms(axes: Axes, across: Sequence[float], splits: Sequence[Split]) -> None:
    lines = {
        "bias²": ([split.bias_squared for split in splits], BLUE),
        "variance": ([split.variance for split in splits], ORANGE),
        "noise": ([split.noise for split in splits], GREY),
        "their sum": ([split.total for split in splits], INK),
    }
    for label, (values, colour) in lines.items():
        axes.plot(across, _positive(np.array(values)), ".-", ms=4, color=colour, label=label)
    measured = _positive(np.array([split.test_error for split in splits]))
    axes.plot(across, measured, "o", color=INK, mfc="none", ms=6, mew=0.7, label="test error")


def _log_errors(axes: Axes) -> None:
    if any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
        axes.set_yscale("log")
    axes.grid(axis="y")


def _positive(values: Array) -> Array:
    """With gaps in place of what a logarithmic axis cannot show."""
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else "…" + label[1 - _LONGEST_LABEL :]
