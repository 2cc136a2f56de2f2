"""A fixed camera that watches a flat arm, which needs no drawing.

The tip is the middle of a target that moves parallel to a flat scene, at a height that its size
shows. Which way the target faces says nothing of the tip, so it is projected out of each reading.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armexplore.core.arrays import Array, Indices, thinned
from armexplore.kinematics.chain import transforms, twists_of
from armexplore.measurements.lens import USUAL_FOCAL
from armexplore.measurements.measurement import Linearised, Tool
from armexplore.measurements.mounted import typical_points
from armexplore.measurements.pixels import Pixels
from armexplore.measurements.position import Position
from armexplore.measurements.resection import resected

_UNMEASURED, _MEASURED = 0.1, 0.001
"""The doubt of the target's height, m."""
_CORNER_NOISE = 0.1  # px
_PICTURES, _STEPS = 8, 25


@dataclass(frozen=True, kw_only=True)
class FlatPixels(Pixels):
    """Its unknowns are those of `Pixels`, and then the target's height less `height`."""

    name = "flat-pixels"
    height: float | None = None

    @property
    def coordinates(self) -> int:
        return 2

    @property
    def sees_rotation(self) -> bool:
        return False

    def undetermined(self) -> list[str]:
        return []

    def unknowns(self, size: float) -> Array:
        doubt = _UNMEASURED if self.height is None else _MEASURED
        return np.append(self._solid.unknowns(size), doubt)

    def predict(self, tool: Tool, unknowns: Array) -> Array:
        """With the target turned as the scene is."""
        return self._solid.predict(self._raised(tool.origin.T, unknowns, None), unknowns[:-1])

    def compare(self, tool: Tool, unknowns: Array, readings: Array | None) -> Linearised:
        return self._compare(tool.origin.T, unknowns, readings, free=slice(3, 6))

    def settled(self, readings: Array) -> tuple[Array, Indices]:
        """No motion of a flat arm can stand for the camera's, so its longest stance is kept."""
        numbers = super().settled(readings)[1]
        kept, readings = numbers == np.bincount(numbers).argmax(), readings.copy()
        readings[kept], readings[~kept] = super().settled(readings[kept])[0], np.nan
        return readings, 0 * numbers

    def tips(self, readings: Array) -> Array:
        if np.isfinite(readings[:, : len(self._still), 0]).any(axis=0).sum() < 4:
            return np.full((len(readings), 2), np.nan)
        return self.located(self.guessed(readings)[0], readings)

    def guess_tool(self, tip_link: Tool, readings: Array) -> tuple[Array, Array]:
        return np.eye(4), self.guessed(readings)[0]

    def guess_base(self, tool: Tool, unknowns: Array, readings: Array) -> Array:
        tips = self.located(unknowns, readings)
        return Position(dimensions=2).guess_base(tool, np.empty(0), tips)

    def located(self, unknowns: Array, readings: Array) -> Array:
        """The tips (N, 2)."""
        return self._corners(unknowns, readings).mean(axis=1)

    def guessed(self, readings: Array) -> tuple[Array, float]:
        """The unknowns that the pictures give with no arm, and their RMS miss, px."""
        priors = self.unknowns(1.0)
        unknowns = USUAL_FOCAL * np.eye(len(priors))[0]
        rays = self.lens(unknowns).rays(still := typical_points(self._parted(readings)[0]))
        unknowns[-7:-1] = twists_of(resected(self._still, rays[None])[0])
        few = readings[thinned(len(readings), _PICTURES)]
        few[:, : len(still)] = still
        for step in range(_STEPS):
            local = self._compare(self.located(unknowns, few), unknowns, few, [0, 1, 3, 4, 5])
            assert local.by_unknowns is not None
            seen = np.isfinite(misses := local.residuals)
            design, misfit = local.by_unknowns[:, seen], np.sqrt(np.mean(misses[seen] ** 2))
            holds = (len(few) * max(misfit, _CORNER_NOISE) ** 2) / priors**2
            gram = design @ design.T + np.diag(holds)
            change = np.linalg.solve(gram, design @ misses[seen] - holds * unknowns)
            unknowns += change * min(1, 0.25 * (step + 1))
            if np.abs(change / priors).max() < 1e-3:
                break
        return unknowns, float(misfit)

    @cached_property
    def _solid(self) -> Pixels:
        points = {key: getattr(self, key) for key in ("scene_points", "tool_points", "normals")}
        return Pixels(size=self.size, **points)

    def _level(self, unknowns: Array) -> float:
        return float((self.height or 0.0) + unknowns[-1])

    def _corners(self, unknowns: Array, readings: Array) -> Array:
        """Where the rays through the target's points meet its plane, (N, ·, 2)."""
        camera = self.sensor_frame(unknowns)
        rays = self.lens(unknowns).rays(self._parted(readings)[1]) @ camera[:3, :3].T
        return (
            camera[:2, 3] + rays[..., :2] * (self._level(unknowns) - camera[2, 3]) / rays[..., 2:]
        )

    def _raised(self, tips: Array, unknowns: Array, readings: Array | None) -> Tool:
        """The target in space, turned as the readings have it."""
        twists = np.zeros((len(tips), 6))
        twists[:, :2], twists[:, 2] = tips[:, :2], self._level(unknowns)
        if readings is not None:
            corners = self._corners(unknowns, readings) @ [1, 1j]
            twists[:, 5] = np.angle(np.nan_to_num(corners) @ (self._moving[:, :2] @ [1, -1j]))
        return Tool.of(transforms(twists))

    def _compare(
        self, tips: Array, unknowns: Array, readings: Array | None, free: slice | list[int]
    ) -> Linearised:
        """Less all that some `free` twists of the target can explain in each reading."""
        local = self._solid.compare(self._raised(tips, unknowns, readings), unknowns[:-1], readings)
        assert local.by_twist is not None
        assert local.by_unknowns is not None
        seen, twists = np.isfinite(local.residuals.T)[..., None], local.by_twist.transpose(2, 0, 1)
        parts = [twists, local.by_unknowns.T, twists[..., 2:3], local.residuals.T[..., None]]
        rows = np.where(seen, np.concatenate(parts, axis=2), 0.0)
        rows -= rows[..., free] @ (np.linalg.pinv(rows[..., free], rtol=1e-6) @ rows)
        rows[..., 2:6] = 0.0
        return Linearised.of(np.where(seen, rows[..., -1:], np.nan), rows[..., :6], rows[..., 6:-1])
