"""The charts of a run. Each draws on the axes that it is given."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from armexplore.core.arrays import Array, Indices
from armexplore.core.spec import ArmSpec
from armexplore.run.results import Checkpoint, ErrorMap
from armexplore.views.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    SHADE,
    SMALLEST_MM,
    joint_labels,
    legend_above,
    plain_log_ticks,
)
from armexplore.views.evidence import Residuals
from armexplore.views.units import MM, SHOWN, joint_scales, joint_units, length_unit, limit_rows

_HEAT = ListedColormap(colormaps["YlOrRd"](np.linspace(0.15, 1, 128)))
_TIME = ListedColormap(colormaps["viridis"](np.linspace(0, 0.8, 128)))
"""Both lack their palest end, which is lost on a white page and, inverted, on a dark one."""
_LEAP = 0.2
"""A path is joined if at most this share of its steps cross this share of a joint's range."""
_LEAST_RATIO = 5
_LONG_RUN = 2000
"""Past this many moves, a linear axis would squeeze the learning into its first few pixels."""
_MOST_TALL_LANES = 8
"""With more joints, a lane has room for the name but not for the limits."""


def learning_curve(axes: Axes, curve: Sequence[Checkpoint], noise: float, unit: str) -> None:
    """The RMS error against the number of moves or rows, as `unit` calls them."""
    moves = [point.moves for point in curve]
    estimated = _shown(np.array([point.estimated for point in curve]))
    true = _shown(np.array([point.true for point in curve], dtype=float))
    axes.plot(moves, estimated, ".-", color=BLUE, label="estimated")
    if not np.isnan(true).all():
        axes.plot(moves, true, ".-", color=ORANGE, label="true")
    _errors_by_move(axes, np.append(estimated, true), noise, max(moves, default=1), unit)
    axes.set_ylabel("RMS error (mm)")
    if max(moves, default=1) > _LONG_RUN:
        axes.set_xlim(moves[0] / 1.2, moves[-1] * 1.5)
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis, most=4)


def residuals(axes: Axes, found: Residuals, noise: float, unit: str) -> None:
    """Each reading's distance from the final model, with the rejected and missing ones marked."""
    moves, distances, rejected = found.rows + 1, _shown(found.distances), found.rejected
    axes.plot(moves[~rejected], distances[~rejected], ".", color=BLUE, ms=6, mew=0, label="used")
    if rejected.any():
        axes.plot(moves[rejected], distances[rejected], "x", color=RED, mew=1.5, label="rejected")
    if len(missing := moves[np.isnan(distances)]):
        on_axis = axes.get_xaxis_transform()
        axes.plot(missing, 0 * missing + 0.025, "|", color=INK, transform=on_axis, label="missing")
    _errors_by_move(axes, distances, noise, moves[-1], unit)
    axes.set_ylabel("Reading to model (mm)")


def own_residuals(axes: Axes, found: Residuals, kind: str, unit: str) -> None:
    """The same in a reading's own `kind` of unit."""
    scale, name = SHOWN[kind]
    sizes = found.others[kind] * scale / MM
    residuals(axes, Residuals(found.rows, sizes[:, None], found.rejected), np.nan, unit)
    axes.set_ylabel(f"Reading to model ({name})")


def joint_path(axes: Axes, spec: ArmSpec, poses: Array, moves: Indices, unit: str) -> None:
    """The poses (N, J) of some moves: in the plane for two joints, else in a lane for each.

    Only small steps are joined by a line. Between scattered poses it would be a scribble.
    """
    leaps = np.abs(np.diff(poses, axis=0)) > _LEAP * spec.limits.span
    joined = leaps.any(axis=1).sum() <= _LEAP * len(poses)
    draw = _path_in_plane if len(spec.joints) == 2 else _path_in_lanes
    draw(axes, spec, poses, moves, joined, unit)


def error_map(axes: Axes, found: ErrorMap, view: tuple[int, ...]) -> None:
    """The error over the tip coordinates in `view`. Where poses share a spot, the worst shows."""
    scale, unit = length_unit(found.size)
    order = found.errors.argsort()
    tips, errors = found.tips[order][:, view] * scale, _shown(found.errors[order])
    names = [f"{'xyz'[coordinate]} ({unit})" for coordinate in view]
    low, high = _log_range(np.quantile(errors, [0.05, 1]), margin=1)
    heights = tips[:, 1] if len(view) == 2 else errors
    dots = axes.scatter(tips[:, 0], heights, 26, errors, cmap=_HEAT, norm=LogNorm(low, high), lw=0)
    axes.plot(
        tips[-1, 0], heights[-1], "o", ms=13, mfc="none", mec=BLUE, mew=2, label="weakest pose"
    )
    label = f"{'True' if found.true else 'Estimated'} error (mm)"
    axes.set(xlabel=names[0], ylabel=names[1] if len(view) == 2 else label)
    axes.locator_params(nbins=5)
    axes.margins(0.08)
    if len(view) == 2:
        axes.set_aspect("equal", adjustable="datalim")
        plain_log_ticks(axes.figure.colorbar(dots, cax=_bar_beside(axes), label=label).ax.yaxis)
    legend_above(axes)


def _path_in_plane(
    axes: Axes, spec: ArmSpec, poses: Array, moves: Indices, joined: bool, unit: str
) -> None:
    scales, units = joint_scales(spec), joint_units(spec)
    corners = np.array([spec.lower, spec.upper]) * scales
    axes.fill_between(corners[:, 0], *corners[:, 1], color=SHADE, lw=0, zorder=0)
    labels = [f"{n} ({u.strip()})" for n, u in zip(joint_labels(spec), units, strict=True)]
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.locator_params(nbins=5)
    first, second = (poses * scales).T
    if joined:
        axes.plot(first, second, color=GREY, lw=0.7, zorder=1)
    dots = axes.scatter(first, second, 14, moves, cmap=_TIME, vmin=0, lw=0, zorder=2)
    axes.plot(first[0], second[0], "o", ms=9, mfc="none", mec=INK, label="first")
    axes.plot(first[-1], second[-1], "s", ms=8, mfc="none", mec=INK, label="last")
    _count_along(axes.figure.colorbar(dots, cax=_bar_beside(axes), label=unit).ax.yaxis)
    legend_above(axes)


def _path_in_lanes(
    axes: Axes, spec: ArmSpec, poses: Array, moves: Indices, joined: bool, unit: str
) -> None:
    limits, lanes = spec.limits, np.arange(len(spec.joints))
    shares = (poses - limits.centre) / np.where(limits.span > 0, limits.span, 1)
    axes.barh(-lanes, moves[-1], 0.86, left=0.5, color=SHADE)
    style, size = "-" if joined else ".", np.clip(40 / np.sqrt(len(moves)), 2, 7)
    axes.plot(moves, 0.86 * shares - lanes, style, color=BLUE, lw=1.2, ms=size, mew=0)
    labels = joint_labels(spec)
    if len(labels) <= _MOST_TALL_LANES:
        labels = [f"{n}\n{ends}" for n, (_, ends) in zip(labels, limit_rows(spec), strict=True)]
    axes.set_yticks(-lanes, labels, fontsize=9)
    axes.set(xlabel=unit, position=(0.31, 0.14, 0.64, 0.84))
    axes.margins(0.01)
    _count_along(axes.xaxis)


def _errors_by_move(axes: Axes, errors: Array, noise: float, last: int, unit: str) -> None:
    level = _shown(np.array(noise))
    axes.axhline(float(level), color=INK, ls="--", lw=1, label="noise" * bool(level > 0))
    axes.set(yscale="log", xlabel=unit, xlim=(0, last * 1.03))
    axes.set_ylim(*_log_range(np.append(errors, level), margin=1.4))
    plain_log_ticks(axes.yaxis)
    _count_along(axes.xaxis)
    axes.grid(axis="y")
    legend_above(axes)


def _count_along(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _bar_beside(axes: Axes) -> Axes:
    """Make room for a colour bar."""
    axes.set_position((0.18, 0.14, 0.6, 0.77))
    return axes.inset_axes((1.03, 0, 0.04, 1))


def _shown(errors: Array) -> Array:
    """Errors in mm, as a logarithmic axis can show them. One that is not finite is left out."""
    return np.where(np.isfinite(errors), np.maximum(errors * MM, SMALLEST_MM), np.nan)


def _log_range(values: Array, margin: float) -> tuple[float, float]:
    """Limits around `values` that are far enough apart to hold two labelled ticks."""
    known = values[np.isfinite(values)]
    low, high = (known.min() / margin, known.max() * margin) if len(known) else (1, 1)
    widen = max(1, np.sqrt(_LEAST_RATIO * low / high))
    return low / widen, high * widen
