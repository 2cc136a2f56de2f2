"""A reading that is where a camera sees some points, with the camera's place and lens unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array, Indices, Mask, thinned
from armexplore.errors import BadInput, NotEnoughData, SensorError
from armexplore.kinematics.chain import left_jacobians, skew, transforms, twists_of
from armexplore.measurements.guessing import Setup, shifted
from armexplore.measurements.lens import PRIORS, Lens
from armexplore.measurements.measurement import Linearised, Tool
from armexplore.measurements.mounted import MOUNTS, Mounted, carried, inverse, typical_points
from armexplore.measurements.pose import Pose
from armexplore.measurements.resection import resected
from armexplore.measurements.stillness import dealt, stances, unturned
from armexplore.measurements.targets import as_points, check_target, normals_of

_LENS, _SCALE, _SCENE = slice(0, 9), slice(9, 10), slice(10, 16)
"""The unknowns: the lens, the print's scale less 1, and the scene's frame in a fixed camera's.
After them comes the share by which a folded target looks too large."""
_OF_SCALE = 0.003
_OF_FACES = 0.001
"""A marker 30 px wide is found steadily too large or small by some 0.03 px. No number of pictures
averages that away, and it puts the target that share of its distance nearer or further."""
_FOCALS = np.log([0.45, 0.8, 1.5])
"""First guesses, in widths of the picture. They are for lenses of 96°, 64° and 37°."""
_GRAZING = np.cos(np.radians(80))
"""A printed point is not found from further than this off its normal."""
_BORDER = 0.04
"""Of the picture. A marker with a corner in it may well be cut off."""
MOST_BUMPS = 4
_PICTURES = 32
"""A first guess is made from so many."""


@dataclass(frozen=True, kw_only=True)
class Pixels(Mounted):
    """The pixels (K, 2) of the scene's points and then the tool's, NaN where hidden.

    Each set is (K, 3), in metres, in a frame of its own. With neither, there is one unknown point.
    A fixed camera needs `tool_points` if it has `scene_points`. One on the wrist has only those.
    """

    name = "pixels"
    size: tuple[int, int]
    """The picture's width and height."""
    tool_points: ArrayLike | None = field(default=None, repr=False)
    scene_points: ArrayLike | None = field(default=None, repr=False)
    normals: ArrayLike | None = field(default=None, repr=False)
    """The way that each point faces, (K, 3). By default the learner works it out."""
    folded: bool = False
    """Whether each four of the tool's points are a face, which a hand may have put out of place."""

    def __post_init__(self) -> None:
        super().__post_init__()
        size = np.array(self.size, dtype=object)
        if size.shape != (2,) or not all(isinstance(n, int | np.integer) and n > 1 for n in size):
            raise BadInput(f"`size` is a width and a height in whole pixels, not {self.size!r}.")
        object.__setattr__(self, "size", tuple(map(int, size)))
        for name in "tool_points", "scene_points", "normals":
            object.__setattr__(self, name, points := as_points(name, getattr(self, name)))
            if points and name != "normals":
                check_target(name, np.array(points))
        if self.folded and (not self.tool_points or len(self._moving) % 4):
            raise BadInput("A `folded` target has four `tool_points` for each face.")
        if self.on_wrist and self.tool_points:
            raise BadInput("A camera on the wrist learns nothing from `tool_points`.")
        if not self.on_wrist and self.scene_points and not self.tool_points:
            raise BadInput(
                "A fixed camera learns nothing of the arm from `scene_points` alone. "
                'Give `tool_points` too, or mount="wrist" if the camera rides on the arm.'
            )
        if self.normals and np.shape(self.normals)[0] != self.shape[0]:
            raise BadInput(f"`normals` needs one row for each of the {self.shape[0]} points.")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self._still) + len(self._moving), 2)

    def shaped(self, shape: tuple[int, ...]) -> Self:
        if shape != self.shape and (shape, self.shape) != ((2,), (1, 2)):
            raise SensorError(
                f"A reading of these pixels has the shape {self.shape}, not {shape}. Several "
                "points need their places, as `tool_points` or `scene_points`."
            )
        return self

    def informed(self, readings: Array) -> Self:
        if self.normals or not self._is_known:
            return self
        sets = zip((self._still, self._moving), self._parted(readings), strict=True)
        return replace(self, normals=np.vstack([normals_of(*s) for s in sets if len(s[0])]))

    def remounted(self) -> Self | None:
        if len(self._still) or self.folded:
            return None
        mount, tool, scene = MOUNTS[not self.on_wrist], self.scene_points, self.tool_points
        return replace(self, mount=mount, tool_points=tool, scene_points=scene)

    @property
    def sees_rotation(self) -> bool:
        return self._is_known or self.on_wrist

    @property
    def sets_frame(self) -> bool:
        return self._is_known or not self.on_wrist

    @property
    def sets_tip(self) -> bool:
        return not self.sees_rotation

    def undetermined(self) -> list[str]:
        if self._is_known:
            return ["Pictures do not show where the tip lies in the last link. That is as drawn."]
        size = "Pictures of one point do not show the arm's overall size. That is as drawn."
        return [size, *[self.ENDS_AS_DRAWN] * self.on_wrist]

    def unknowns(self, size: float) -> Array:
        scene = [30 * size] * 3 + [30.0] * 3 if len(self._still) else []
        faces = [_OF_FACES] * self.folded
        return np.concatenate([PRIORS, [_OF_SCALE] * self._is_known, scene, faces])

    def noise_units(self, size: float) -> Array:
        return np.full(min(2 * self.shape[0], 6 + len(self.unknowns(size))), self.size[0] / 2)

    def lens(self, unknowns: Array) -> Lens:
        return Lens(self.size, unknowns[_LENS])

    def sensor_frame(self, unknowns: Array) -> Array:
        return inverse(transforms(unknowns[_SCENE])) if len(self._still) else np.eye(4)

    def predict(self, tool: Tool, unknowns: Array) -> Array:
        """Where each point falls, even if that is outside the picture or the point faces away."""
        points, lens = self._in_camera(tool, unknowns)[0], self.lens(unknowns)
        return np.where(lens.covers(points)[..., None], lens.project(points)[0], np.nan)

    @property
    def moving_points(self) -> int:
        """How many of a reading's points, the last ones, move in the picture."""
        return len(self._moving)

    def shows(self, tool: Tool, unknowns: Array) -> Mask:
        """Which points (N, K) face the camera, and fall well inside the picture."""
        inside = np.abs(self.predict(tool, unknowns) / self.size - 0.5) < 0.5 - _BORDER
        facing = np.isfinite(self.compare(tool, unknowns, None).residuals[::2].T)
        return np.asarray(inside.all(axis=2) & facing)

    def settled(self, readings: Array) -> tuple[Array, Indices]:
        """A camera that moved is told as an arm that moved, with the scene always as it ended."""
        if len(self._still) == 0:
            return super().settled(readings)
        numbers, readings = stances(still := self._parted(readings)[0]), readings.copy()
        if numbers[-1] > MOST_BUMPS:
            raise SensorError(
                f"The scene has shifted in the picture {numbers[-1]} times. Fix the camera firmly, "
                "tape the sheet down, and turn any autofocus off."
            )
        ended = typical_points(still[numbers == numbers[-1]])
        for number in range(numbers[-1] + 1):
            stance = numbers == number
            readings[stance, : len(ended)] = dealt(ended, stance.sum())
        return readings, numbers[-1] - numbers

    def unturned(self, tip_link: Tool, readings: Array) -> Array:
        """With any chessboard that was found the other way round put right."""
        if len(self._still) or not self._is_known:
            return readings
        return unturned(self._moving, readings, self.size, tip_link.frames())

    def linearise(self, tool: Tool, unknowns: Array, readings: Array | None) -> Linearised:
        return self.compare(tool, unknowns, readings).condensed()

    def compare(self, tool: Tool, unknowns: Array, readings: Array | None) -> Linearised:
        points, moves, normals = self._in_camera(tool, unknowns)
        pixels, by_point, by_lens = (lens := self.lens(unknowns)).project(points)
        if readings is None:
            seen = lens.covers(points) & lens.frames(pixels) & _faces(points, normals)
            readings = np.where(seen[..., None], pixels, np.nan)
        by_twist, by_others = np.split(by_point @ moves, [6], axis=3)
        misses = readings.reshape(pixels.shape) - pixels
        rows = np.concatenate([by_twist, by_lens, by_others, misses[..., None]], axis=3)
        if self.folded:
            rows[:, len(self._still) :] = _without_gaps(rows[:, len(self._still) :])
        return Linearised.of(rows[..., -1], rows[..., :6], rows[..., 6:-1])

    def guess_base(self, tool: Tool, unknowns: Array, readings: Array) -> Array:
        frames, rays = tool.frames()[:, None], self.lens(unknowns).rays(self._parted(readings)[1])
        points = self._moving * (1 + unknowns[_SCALE].sum()) + np.zeros(rays.shape)
        if self.on_wrist:
            origins = frames[..., :3, 3] + np.zeros(rays.shape)
            parts = points, rays @ frames[:, 0, :3, :3].mT, origins
            return inverse(resected(*(part.reshape(1, -1, 3) for part in parts))[0])
        base = resected(carried(frames, points).reshape(1, -1, 3), rays.reshape(1, -1, 3))[0]
        return self.sensor_frame(unknowns) @ base

    def best_setup(self, tip_link: Tool, readings: Array, enough: float = 0.0) -> Setup:
        """A fixed camera is first found from the tool's points, and the scene from that camera."""
        still, moving = self._parted(readings)
        shown = np.flatnonzero(np.isfinite(moving[..., 0]).sum(axis=1) > 3 * self._is_known)
        if len(shown) == 0:
            raise NotEnoughData("No picture shows four of the points that move in it.")
        if len(self._still) == 0:
            kept = shown[thinned(len(shown), _PICTURES)]
            return super().best_setup(tip_link.at(kept), moving[kept], enough)
        alone = replace(self, scene_points=None, normals=None)
        base, tool, unknowns, misfit = alone.best_setup(tip_link, moving, enough)
        rays = self.lens(unknowns).rays(typical_points(still))
        if np.isfinite(rays[:, 0]).sum() < 4:
            raise NotEnoughData("The pictures show fewer than four of the scene's points.")
        scene = resected(self._still * (1 + unknowns[_SCALE]), rays[None])[0]
        unknowns = np.insert(unknowns, _SCENE.start, twists_of(scene))
        return Setup(inverse(scene) @ base, tool, unknowns, misfit)

    def starts(self, tip_link: Tool, readings: Array) -> Iterator[Setup]:
        """For a few lenses: from each picture's pose of a target, or as if the point were known."""
        links = self.watched(tip_link.frames())
        for focal in _FOCALS:
            unknowns = focal * np.eye(len(self.unknowns(1.0)))[0]
            rays = self.lens(unknowns).rays(readings)
            if self._is_known:
                found = Pose(self.mount).best_setup(tip_link, resected(self._moving, rays))
                yield found._replace(unknowns=unknowns)
                continue
            places = self.places(tip_link)
            sensors = resected(carried(links, places[:, None]), rays[:, 0] + 0 * places[:, None])
            for sensor, place in zip(sensors, places, strict=True):
                yield self.setup(sensor, shifted(place), unknowns)

    @property
    def _is_known(self) -> bool:
        return bool(self.tool_points or self.scene_points)

    @cached_property
    def _moving(self) -> Array:
        """The points that move in the picture, (·, 3)."""
        return np.array(self.tool_points or self.scene_points or [[0.0, 0, 0]])

    @cached_property
    def _still(self) -> Array:
        """Those of the scene that a fixed camera sees, (·, 3)."""
        return np.array((self.tool_points and self.scene_points) or []).reshape(-1, 3)

    def _parted(self, readings: Array) -> list[Array]:
        """The pixels of the still points, and of the moving ones."""
        return np.split(readings.reshape(len(readings), -1, 2), [len(self._still)], axis=1)

    def _in_camera(self, tool: Tool, unknowns: Array) -> tuple[Array, Array, Array]:
        """The points (N, K, 3), their derivatives in the twist and in the unknowns after the lens
        (N, K, 3, ·), and their normals."""
        sight, still, scale = self.sight(tool), len(self._still), 1 + unknowns[_SCALE].sum()
        local, turns = np.vstack([self._still, self._moving]), sight.frames[:, :3, :3].mT
        points = np.tile(scale * local, (len(turns), 1, 1))
        normals = np.array(self.normals or 0.0) + np.zeros(points.shape)
        normals[:, still:] = normals[:, still:] @ turns
        moves = np.zeros((*points.shape, 6 + len(unknowns) - _LENS.stop))
        if self.folded:  # as a whole, or the gaps between its faces would pass for a ruler again
            scale, moves[:, still:, :, -1] = scale + unknowns[-1], self._moving @ turns
        points[:, still:], moves[:, still:, :, :6] = sight.points(scale * self._moving)
        if self._is_known:
            moves[:, :still, :, 6], moves[:, still:, :, 6] = self._still, self._moving @ turns
        if still:
            scene = transforms(unknowns[_SCENE])
            points, normals = points @ scene[:3, :3].T, normals @ scene[:3, :3].T
            moves = scene[:3, :3] @ moves
            moves[..., 7:10] = np.eye(3)
            moves[..., 10:13] = -skew(points) @ left_jacobians(unknowns[_SCENE][3:])
            points += scene[:3, 3]
        return points, moves, normals


def _without_gaps(rows: Array) -> Array:
    """A target's rows (N, K, 2, ·), the misses last, less what the gaps between its faces say.

    Those gaps would pass for the target's size, which is the ruler that the scene is ranged by.
    """
    faces = rows.reshape(len(rows), -1, 4, *rows.shape[2:])
    seen = np.isfinite(faces[..., -1:])
    sums, counts = np.where(seen, faces, 0).sum(axis=2, keepdims=True), seen.sum(2, keepdims=True)
    whole = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True).clip(min=1)
    return np.asarray(faces - sums / counts.clip(min=1) + whole).reshape(rows.shape)


def _faces(points: Array, normals: Array) -> Mask:
    """Whether each point, in the camera's frame, shows its printed side."""
    lengths = np.linalg.norm(points, axis=-1) * np.linalg.norm(normals, axis=-1)
    return np.asarray(-np.vecdot(points, normals) >= _GRAZING * lengths)
