"""The pages to print: the sheet, the cube and the flat marker."""

from io import BytesIO
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.style import context

from armexplore.core.arrays import Array
from armexplore.errors import UnknownName
from armexplore.sensors.markers import pattern
from armexplore.sensors.prints import (
    CORNERS,
    CUBE_EDGE,
    CUBE_FACES,
    CUBE_SIDE,
    FIN,
    MARKER,
    SCALE_BAR,
    SHEET,
    SIDE,
)

PAPERS = {"a4": (0.297, 0.210), "letter": (0.2794, 0.2159)}
_INCH = 0.0254
_CARD = 1.4 * SIDE
"""The detector needs white around a marker."""
_FLAP = 0.008
_FINGER = np.array([[0, 0], [0.6, 2.2], [2.5, 3.9], [6.3, 5.1], [16, 6.6], [25, 7.7]]) / 1000
"""Half the width of an SO-101's fixed finger, at some distances from its end."""


def sheet_pdf(paper: str) -> bytes:
    """All three pages, at true scale."""
    if paper.lower() not in PAPERS:
        raise UnknownName("paper", paper, PAPERS)
    document = BytesIO()
    with context("default"), PdfPages(document) as pages:  # a user's style could crop the page
        for draw in (_draw_sheet, _draw_cube, _draw_flat_marker):
            size = np.array(PAPERS[paper.lower()])
            figure = Figure(figsize=tuple(size / _INCH))
            page = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
            page.set(xlim=size[0] * np.array([-0.5, 0.5]), ylim=size[1] * np.array([-0.5, 0.5]))
            draw(page)
            pages.savefig(figure)
    return document.getvalue()


def _draw_sheet(page: Axes) -> None:
    for marker, corners in SHEET.items():
        _draw_marker(page, marker, corners.mean(axis=0)[:2], SIDE)
    for axis, (x, y) in {"x": (0.014, 0.0), "y": (0.0, 0.014)}.items():
        page.plot([-x, x], [-y, y], color="black", linewidth=0.5)
        page.text(1.25 * x, 1.25 * y, axis, ha="center", va="center", color="0.4")
    text = "Tape it down flat and whole. The cross is the origin, and the place to touch."
    _write(page, f"armexplore: the sheet. {text}", 0.037)
    _draw_scale_bar(page, -0.033)


def _draw_cube(page: Axes) -> None:
    """Its net. The back is in two halves, and each ends in one side of the fin."""
    half = CUBE_EDGE / 2
    for marker, place in CUBE_FACES.items():
        _draw_marker(page, marker, CUBE_EDGE * np.array(place), CUBE_SIDE)
    end, flap = 4 * half + FIN, half + _FLAP
    quarter = [(0, 2 * half + flap), (half - _FLAP, 2 * half + flap), (half, 3 * half)]
    quarter += [(flap, 3 * half - _FLAP), (flap, flap + _FLAP), (half, half), (4 * half, half)]
    quarter += [(end, half / 2), (end, 0)]
    folds = [[(half, 0), (half, 3 * half), (0, 3 * half)], [(0, half), (half, half)]]
    folds += [[(x * half, 0), (x * half, half)] for x in (3, 4)]
    for mirror in product((1, -1), repeat=2):
        page.plot(*np.multiply(mirror, quarter).T, color="0.5", linewidth=0.6)
        for fold in folds:
            page.plot(*np.multiply(mirror, fold).T, color="0.7", linewidth=0.5, linestyle=":")
    finger = np.array([*_FINGER[::-1], *(_FINGER * [1, -1])]) + np.array([4 * half, 0])
    page.plot(*finger.T, color="black", linewidth=0.6)
    page.text(end - 0.009, 0, "fixed\nfinger", ha="center", va="center", fontsize=7)
    text = (
        "armexplore: the cube, for a fixed camera\n\n"
        "Print it on card, or glue it to some.\n"
        "Cut along the line, and score the dots.\n"
        "Fold it with the markers outside, and\n"
        "glue the flaps inside. The two ends fold\n"
        "the other way: glue them back to back."
    )
    _write(page, text, 0.085, left=-0.083)
    text = (
        "Shut the jaws on that fin, with the fixed\n"
        "finger in its outline and hard against the cube.\n"
        "Wind a rubber band round both jaws."
    )
    _write(page, text, -0.05, left=-0.083)


def _draw_flat_marker(page: Axes) -> None:
    for marker in MARKER:
        _draw_marker(page, marker, np.zeros(2), SIDE)
    corner = (-_CARD / 2, -_CARD / 2)
    page.add_patch(Rectangle(corner, _CARD, _CARD, fill=False, color="0.6", linestyle="--"))
    text = (
        "armexplore: the marker, for a flat arm\n\n"
        "Cut along the dashes, and glue the square to card.\n"
        "Fix it to the arm, parallel to the sheet and close above it. Its centre is the tip."
    )
    _write(page, text, 0.085)
    _draw_scale_bar(page, -0.07)


def _draw_marker(page: Axes, marker: int, centre: Array, side: float) -> None:
    """One path for all the black cells, so that no seam prints between them."""
    cells = pattern(marker)
    rows, columns = np.nonzero(cells == 0)
    middles = np.column_stack([columns, -rows]) + np.array([-1, 1]) * (len(cells) - 1) / 2
    squares = centre + (middles[:, None] + CORNERS) * side / len(cells)
    outline = Path.make_compound_path_from_polys(squares)
    page.add_patch(PathPatch(outline, facecolor="black", linewidth=0))


def _draw_scale_bar(page: Axes, level: float) -> None:
    ticks = np.linspace(-SCALE_BAR / 2, SCALE_BAR / 2, 11)
    page.hlines(level, ticks[0], ticks[-1], color="black", linewidth=0.6)
    page.vlines(ticks, level, level + 0.003, color="black", linewidth=0.6)
    _write(
        page,
        f"Print at actual size (100%), one-sided. This bar must be {1000 * SCALE_BAR:g} mm long. "
        "If it is not, give its length as scale_bar_mm in the arm file.",
        level - 0.003,
    )


def _write(page: Axes, text: str, top: float, left: float = 0.0) -> None:
    page.text(left, top, text, ha="center", va="top", fontsize=8, linespacing=1.5)
