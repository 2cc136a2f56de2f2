"""Finding the printed ArUco markers in a picture."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from armexplore.core.arrays import Array
from armexplore.sensors.alignment import aligned, sides_of
from armexplore.sensors.pictures import Picture, in_grey, opencv
from armexplore.sensors.prints import CELLS

Markers: TypeAlias = dict[int, Array]
"""The corners of each, in pixels, (4, 2), by ID."""

_FINEST = 80
"""A marker of more pixels across than this is aligned in a halved picture."""
_WINDOWS = (7, 27)
"""Of the detector's thresholds, px. Each costs as much again."""


@cache
def pattern(marker: int) -> Picture:
    """A marker's cells from the top row down, (6, 6): 0 is black and 255 is white."""
    return opencv().aruco.generateImageMarker(_dictionary(), marker, CELLS)


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one picture shows."""

    markers: Markers
    doubled: frozenset[int]
    """Markers that show more than once. Either could be the real one, so both are left out."""
    unclear: int = 0
    """How many more were recognised, but are blurred or partly covered."""

    def pixels(self, markers: Iterable[int]) -> Array:
        """The corners of some markers, (4 × markers, 2), NaN where hidden."""
        return np.vstack([self.markers.get(id, np.full((4, 2), np.nan)) for id in markers])


def find_markers(picture: Picture, wanted: Container[int]) -> Sighting:
    """Those of the `wanted` markers that show whole and sharp."""
    cv2, grey = opencv(), in_grey(picture)
    quads, found, _ = _detector().detectMarkers(grey)
    ids = [] if found is None else found.ravel().tolist()  # OpenCV 4 gives a column, 5 a row
    doubled = frozenset(id for id, count in Counter(ids).items() if count > 1 and id in wanted)
    rough = {
        id: quad.reshape(4, 2).astype(float)
        for id, quad in zip(ids, quads, strict=True)
        if id in wanted and id not in doubled
    }
    markers: Markers = {}
    shrink = 1
    while rough:
        if small := [id for id, quad in rough.items() if sides_of(quad).mean() < _FINEST * shrink]:
            starts = np.array([rough.pop(id) for id in small]) / shrink
            corners = aligned(grey, starts, np.array([pattern(id) for id in small]) / 255)
            markers |= dict(zip(small, shrink * corners, strict=True))
        grey, shrink = cv2.pyrDown(grey), 2 * shrink
    clear = {id: corners for id, corners in markers.items() if np.isfinite(corners).all()}
    return Sighting(clear, doubled, len(markers) - len(clear))


@cache
def _detector() -> Any:
    aruco = opencv().aruco
    options = aruco.DetectorParameters()
    options.adaptiveThreshWinSizeMin, options.adaptiveThreshWinSizeMax = _WINDOWS
    options.adaptiveThreshWinSizeStep = _WINDOWS[1] - _WINDOWS[0]
    options.minMarkerDistanceRate = 0.05  # or a face's outline would displace the marker on it
    options.perspectiveRemovePixelPerCell = 6
    options.perspectiveRemoveIgnoredMarginPerCell = 0.25
    return aruco.ArucoDetector(_dictionary(), options)


def _dictionary() -> Any:
    aruco = opencv().aruco
    return aruco.getPredefinedDictionary(aruco.DICT_4X4_50)
