"""Where the printed markers lie: on the sheet, on the cube that a gripper holds, and alone.

The sheet's frame has its origin at the cross, x along the long side, and z out of the paper.
"""

from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array
from armexplore.core.spec import Drawing, Hull

Print: TypeAlias = dict[int, Array]
"""The corners (4, 3) of each marker, in metres, by its ID."""

CELLS = 6
"""Along a marker's side: four bits and a border."""
CORNERS = np.array([[-1.0, 1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]]) / 2
"""Of a unit marker, in the detector's order: clockwise from the top left."""
SIDE = 0.040
SCALE_BAR = 0.100
CUBE_EDGE = 0.048
CUBE_SIDE = CUBE_EDGE * CELLS / (CELLS + 2)
FIN = 0.025
"""The length of the cube's handle."""
_SEATING = 0.003
FINGERTIP = 0.0063
"""How far an SO-101's fixed finger, which the cube butts against, goes past its tip link."""


def _square(centre: ArrayLike, side: float, right: ArrayLike, up: ArrayLike) -> Array:
    return np.asarray(centre + side * CORNERS @ np.array([right, up]))


_X, _Y, _Z = np.eye(3)
_OUTER = [(-2, 1), (2, 1), (2, -1), (-2, -1)]
_INNER = [(x, y) for y in (1, 0, -1) for x in range(-2, 3) if (x, y) not in [*_OUTER, (0, 0)]]

SHEET: Print = {
    id: _square([0.0515 * x, 0.070 * y, 0], SIDE, _X, _Y)
    for id, (x, y) in [*enumerate(_OUTER), *enumerate(_INNER, start=10)]
}
"""It fits A4 and Letter alike, so the paper is no setting. The outer four markers are enough."""

MARKER: Print = {4: _square([0, 0, 0], SIDE, _X, _Y)}

CUBE_CENTRE = (FINGERTIP + CUBE_EDGE / 2) * _Z
CUBE_FACES = {5: (0, 0), 6: (1, 0), 7: (-1, 0), 8: (0, 1), 9: (0, -1)}
"""Where each face is in the cube's net, from the front one."""
CUBE: Print = {
    id: _square(
        CUBE_CENTRE + CUBE_EDGE / 2 * np.array([x, y, not (x or y)]),
        CUBE_SIDE,
        -x * _Z if x else _X,
        -y * _Z if y else _Y,
    )
    for id, (x, y) in CUBE_FACES.items()
}
"""In the frame of an SO-101's tip link, whose z axis points out between the fingers."""


def cube_hull(scale: float) -> Hull:
    """What encloses the cube however it is seated, in the tip link's frame."""
    corners = CUBE_CENTRE + scale * CUBE_EDGE * np.array([*product([-0.5, 0.5], repeat=3)])
    return Hull(tuple(map(tuple, corners.tolist())), _SEATING)


def reach_of(drawing: Drawing | None) -> float:
    """How far along its tip link's z axis an arm touches things. Only an SO-101's is known."""
    return FINGERTIP if drawing and drawing.tip_link == "gripper_frame_link" else 0.0


def points_of(printed: Print) -> Array:
    """(4 × markers, 3)"""
    return np.concatenate(list(printed.values()))


def normals_of(printed: Print) -> Array:
    """The way that each of those points faces."""
    corners = np.array(list(printed.values()))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 0] - corners[:, 3])
    return np.repeat(normals / np.linalg.norm(normals, axis=1, keepdims=True), 4, axis=0)
