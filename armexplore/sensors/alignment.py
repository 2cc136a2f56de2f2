"""A marker's corners, to a small part of a pixel, from all of its edges (Lucas and Kanade, 1981).

The picture is sampled on a grid over the marker and fitted, by Gauss–Newton steps, with

    shade = black + contrast · T + bleed · T (1 − T) + a slope of the light

where T is the marker's pattern under a Gaussian blur. Ink and a camera's gamma move every edge
towards the black or the white. That would make a marker look nearer or further than it is, so it
has a term of its own, which the inner edges tell from a change of size. The grid is a homography
of the corners, with sides that a lens may bow.
"""

import numpy as np
from scipy.special import ndtr, softmax

from armexplore.core.arrays import Array
from armexplore.sensors.pictures import Picture, opencv
from armexplore.sensors.prints import CELLS, CORNERS

_STEPS = 3
_GRID = np.linspace(-0.4, CELLS + 0.4, 31)
"""In cells, from the top left corner."""
_FINE = np.linspace(-0.6, CELLS + 0.6, 61)
_SMOOTHING = 0.11
"""The picture is sampled finely, and brought to the grid with this blur against aliasing."""
_TO_GRID = softmax(-(((_GRID[:, None] - _FINE) / _SMOOTHING) ** 2) / 2, axis=1)
_SQUARE = CORNERS * [2, -2]
_OTHERS = np.array([np.delete(np.arange(4), corner) for corner in range(4)])


def _warps(grid: Array) -> Array:
    """How far each of the four corners, and then each of the two bows, moves a grid: (6, G)."""
    v, u = (axis.ravel() for axis in np.meshgrid(*[2 * grid / CELLS - 1] * 2, indexing="ij"))
    return np.vstack([(1 + _SQUARE[:, :1] * u) * (1 + _SQUARE[:, 1:] * v) / 4, 1 - u**2, 1 - v**2])


_WARPS, _FINE_WARPS = _warps(_GRID), _warps(_FINE).astype(np.float32)
_U, _V = _SQUARE.T @ _WARPS[:4]
_BOW = 0.05
"""A side of length s bows by about this times s² over the picture's width."""
_USUAL_MISFIT = 0.1
"""Of the contrast, with neighbouring samples' likeness allowed for."""
_WORST_MISFIT = 0.16
"""Of the contrast, RMS over any one cell. More means that something covers part of the marker."""
_WORST_BLUR = 0.42  # cells
_SETTLED = 0.05  # cells


def aligned(grey: Picture, corners: Array, patterns: Array) -> Array:
    """Rough `corners` (B, 4, 2) of `patterns` (B, 6, 6), refined. NaN where they do not fit."""
    count, sides = len(corners), sides_of(corners)
    shape = np.concatenate([corners, np.zeros((count, 2, 2))], axis=1)  # and then the two bows
    blurs = np.clip(CELLS / sides[:, [1, 0]], 0.15, 0.35)  # a pixel, across and down
    holds = np.full((count, 19), 1e-6)
    holds[:, 8:12] = (_USUAL_MISFIT * grey.shape[1] / _BOW / sides.max(axis=1)[:, None] ** 2) ** 2
    picture = grey.astype(np.float32)
    for _ in range(_STEPS):
        shades = _sampled(picture, shape)
        ideal, slopes, by_blur = _blurred(patterns, blurs)
        lights = np.stack(np.broadcast_arrays(ideal, ideal * (1 - ideal), 1.0, _U, _V), axis=1)
        levels = np.linalg.solve(lights @ lights.mT, lights @ shades[..., None])
        contrast = levels[:, 0].clip(min=1e-3)
        misfits = (shades - (levels.mT @ lights)[:, 0]) / contrast
        gain = (1 + levels[:, 1] / contrast * (1 - 2 * ideal))[:, None]

        cell = shape[:, :4].mT @ _SQUARE / (2 * CELLS)  # in pixels, across and down
        by_pixel = -gain * (np.linalg.pinv(cell).mT @ slopes)
        by_shape = (_WARPS[:, None] * by_pixel[:, None]).reshape(count, 12, -1)
        design = np.concatenate([by_shape, gain * by_blur, lights], axis=1)
        pull = design @ misfits[..., None]
        pull[:, :12, 0] -= holds[:, :12] * shape.reshape(count, 12) * (np.arange(12) >= 8)
        step = np.linalg.solve(design @ design.mT + holds[..., None] * np.eye(19), pull)[..., 0]
        shape += step[:, :12].reshape(shape.shape)
        blurs = (blurs * np.exp(step[:, 12:14].clip(-0.5, 0.5))).clip(min=_SMOOTHING)

    left = (misfits - (step[:, None] @ design)[:, 0]).reshape(count, len(_GRID), -1)[:, 1:, 1:]
    worst = np.sqrt((left**2).reshape(count, CELLS, -1, CELLS, 5).mean(axis=(2, 4)).max((1, 2)))
    moved = np.abs(step[:, :8]).max(axis=1) * CELLS / sides.mean(axis=1)
    fits = (worst < _WORST_MISFIT) & (blurs.max(axis=1) < _WORST_BLUR) & (moved < _SETTLED)
    return np.where(fits[:, None, None], shape[:, :4], np.nan)


def sides_of(corners: Array) -> Array:
    """The lengths (..., 4) of the sides of quadrilaterals (..., 4, 2)."""
    return np.asarray(np.linalg.norm(corners - np.roll(corners, 1, axis=-2), axis=-1))


def _sampled(picture: np.ndarray, shape: Array) -> Array:
    """The shades (B, G) on the grids of markers with these corners and bows (B, 6, 2)."""
    cv2, count = opencv(), len(shape)
    points = np.concatenate([shape[:, :4], np.ones((count, 4, 1))], axis=2)
    depths = np.abs(np.linalg.det(points[:, _OTHERS]))
    grid = (points * depths[..., None]).mT.astype(np.float32) @ _FINE_WARPS[:4]
    pixels = grid[:, :2] / grid[:, 2:].clip(min=1e-9)
    pixels += shape[:, 4:].mT.astype(np.float32) @ _FINE_WARPS[4:]
    shades = cv2.remap(
        picture, *pixels.swapaxes(0, 1), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return (_TO_GRID @ shades.reshape(count, len(_FINE), -1) @ _TO_GRID.T).reshape(count, -1)


def _blurred(patterns: Array, blurs: Array) -> tuple[Array, Array, Array]:
    """T (B, G), and its derivatives (B, 2, G) across and down, and in the log of each blur."""
    offsets = (_GRID[:, None] - np.arange(CELLS + 1)) / blurs.T[..., None, None]
    bells = np.exp(-(offsets**2) / 2) / np.sqrt(2 * np.pi)
    edges = np.array([ndtr(offsets), bells / blurs.T[..., None, None], -bells * offsets])
    (across, down), *changes = -np.diff(edges)
    black = 1 - patterns

    def shade(down: Array, across: Array) -> Array:
        return -(down @ black @ across.mT).reshape(len(black), -1)

    slopes, by_blur = (np.stack([shade(down, u), shade(v, across)], axis=1) for u, v in changes)
    return 1 + shade(down, across), slopes, by_blur
