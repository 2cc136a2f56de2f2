"""Pictures of an emulated arm, painted from back to front, with a webcam's blur and grain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array
from armexplore.core.streams import stream
from armexplore.kinematics.chain import transforms
from armexplore.kinematics.urdf.shapes import Part
from armexplore.measurements.lens import Lens
from armexplore.measurements.mounted import carried, inverse
from armexplore.sensors.markers import pattern
from armexplore.sensors.pictures import Picture, opencv
from armexplore.sensors.prints import CELLS, CORNERS, CUBE, SHEET, Print
from armexplore.sensors.webcam import FrameSource

_TABLE, _LINK, _PAPER, _INK = 120, 90, 220, 35
_FINE = 2
"""Samples across a pixel."""
_FRACTION_BITS = 6
_BLUR, _GRAIN = 0.7, 2.0


@dataclass(eq=False)
class Stage:
    """Where things stand, as frames (4, 4). Change a field to bump the camera or slip the cube."""

    lens: Lens
    camera: Array
    """In the arm's base frame, or on the wrist in its tip link's."""
    sheet: Array
    """In the base frame."""
    on_wrist: bool
    seat: Array = field(default_factory=lambda: np.eye(4))
    """The target's, in the tip link's frame."""
    target: Print = field(default_factory=lambda: CUBE)

    @classmethod
    def usual(cls, *, on_wrist: bool, table: float = 0.0) -> Self:
        """One that suits an SO-101, whose table is at this height in its base frame."""
        sheet = transforms(np.array([0.24, 0, table, 0, 0, np.pi / 2]))
        if on_wrist:
            camera = looking([0, -0.055, -0.08], [0, 0, 0.06], up=[0, -1, 0])
            return cls(lens_of((640, 480), 80, -0.25), camera, sheet, on_wrist)
        camera = looking([0.78, -0.2, 0.5], [0.24, 0, 0.14])
        return cls(lens_of((1280, 720), 75, -0.25), camera, sheet, on_wrist)


def looking(eye: ArrayLike, at: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Array:
    """The frame (4, 4) of a camera."""
    ahead = np.subtract(at, eye)
    right = np.cross(ahead, np.asarray(up))
    axes, frame = np.array([right, np.cross(ahead, right), ahead]), np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes.T / np.linalg.norm(axes, axis=1), eye
    return frame


def lens_of(size: tuple[int, int], across_deg: float, k1: float) -> Lens:
    """One that sees so wide an angle, with a barrel distortion that never folds."""
    edge, k2 = np.tan(np.radians(across_deg) / 2), k1**2 / 2
    focal = 0.5 / (edge * (1 + k1 * edge**2 + k2 * edge**4))
    return Lens(size, np.array([np.log(focal), 0, 0.005, -0.004, k1, k2, 0, 0, 0]))


class EmulatedCamera(FrameSource):
    """`frames()` gives the bodies' (K + 1, 4, 4) in the base frame. The last is the tip link's."""

    def __init__(
        self, stage: Stage, parts: Sequence[Part], frames: Callable[[], Array], seed: int = 0
    ) -> None:
        self.stage, self._parts, self._frames = stage, parts, frames
        self._rng = stream(seed, "camera")
        width, height = stage.lens.size
        self._grain = self._rng.normal(0.5, _GRAIN, (2 * height, width)).astype(np.float32)

    def capture(self) -> Picture:
        cv2, stage, frames = opencv(), self.stage, self._frames()
        view = inverse(frames[-1] @ stage.camera if stage.on_wrist else stage.camera)
        canvas = np.full(_FINE * np.array(stage.lens.size[::-1]), _TABLE, np.uint8)
        self._paint_print(canvas, SHEET, view @ stage.sheet)
        solids = [carried(view @ frames[part.body], part.points) for part in self._parts]
        cube = view @ frames[-1] @ stage.seat
        distance = 0 if stage.on_wrist else np.linalg.norm(carried(cube, CUBE[5].mean(axis=0)))
        self._paint_links(canvas, [s for s in solids if np.linalg.norm(s.mean(0)) >= distance])
        self._paint_print(canvas, {} if stage.on_wrist else stage.target, cube)
        self._paint_links(canvas, [s for s in solids if np.linalg.norm(s.mean(0)) < distance])
        sharp = cv2.resize(canvas, stage.lens.size, interpolation=cv2.INTER_AREA)
        grain = self._grain[self._rng.integers(len(sharp)) :][: len(sharp)]
        return (cv2.GaussianBlur(sharp, (0, 0), _BLUR) + grain).astype(np.uint8)

    def _paint_print(self, canvas: Picture, printed: Print, frame: Array) -> None:
        papers, inks = [], []
        for marker, corners in printed.items():
            corners = carried(frame, corners)
            centre, axes = corners.mean(axis=0), (corners[[1, 0]] - corners[[0, 3]]) / CELLS
            if np.cross(*axes) @ centre < 0:
                rows, columns = np.array(np.nonzero(pattern(marker) == 0)) - (CELLS - 1) / 2
                papers.append(centre + (CELLS + 2) * CORNERS @ axes)
                inks.append(centre + (np.column_stack([columns, -rows])[:, None] + CORNERS) @ axes)
        if papers:
            self._fill(canvas, np.array(papers), _PAPER)
            self._fill(canvas, np.concatenate(inks), _INK)

    def _paint_links(self, canvas: Picture, solids: Sequence[Array]) -> None:
        for points in solids:
            self._fill(canvas, points[None], _LINK)

    def _fill(self, canvas: Picture, shapes: Array, shade: int) -> None:
        """The hulls of some shapes (S, V, 3) in the camera's frame."""
        cv2, lens = opencv(), self.stage.lens
        pixels = lens.project(shapes[lens.covers(shapes).all(axis=1)])[0].clip(-1e4, 1e4)
        for outline in (((pixels + 0.5) * _FINE - 0.5) * 2**_FRACTION_BITS).astype(np.int32):
            cv2.fillConvexPoly(canvas, cv2.convexHull(outline), shade, cv2.LINE_AA, _FRACTION_BITS)
