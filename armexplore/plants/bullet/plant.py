"""`pybullet`, and any URDF, as plants."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from armexplore.core.arrays import Array, frozen
from armexplore.core.spec import ArmSpec
from armexplore.core.streams import stream
from armexplore.interfaces import Missing, Observation, Plant
from armexplore.kinematics.urdf.drawing import drawn_spec, planar_drawing, read_drawing
from armexplore.plants.analytic import TWO_LINK_ANGLE_NOISE, TWO_LINK_LIMITS, simulated_spec
from armexplore.plants.bullet.world import World
from armexplore.safety.workspace import reachable

_ANGLE_NOISE = 0.002  # rad
_TIP_NOISE = 0.0005  # m
_STARTS = 32
"""The arm starts at the first of so many random poses at which it is clear of itself."""


class BulletPlant(Plant):
    """Each motor is sent to its command plus noise, and the tip is read where the physics left it.

    `tip_noise` has a standard deviation for each of the coordinates to be read, from x on.
    """

    def __init__(
        self, spec: ArmSpec, world: World, angle_noise: Array, tip_noise: Array, seed: int
    ) -> None:
        self.spec = spec
        self.pose = spec.start
        self.world = world
        self._angle_noise, self._tip_noise = angle_noise, tip_noise
        self.rng = stream(seed, "plant")
        """Draws the noise. Replace it for other readings of the same arm."""

    def true_tips(self, angles: Array) -> Array:
        return self.world.chain.tips(angles)[:, : len(self._tip_noise)]

    def move(self, angles: Array, *, read: bool = True) -> Observation:
        self.pose = frozen(angles)
        if not read:
            self.world.drive(self.pose)
            return Observation.of(self.pose, Missing("in transit"))
        self.world.drive(self.rng.normal(self.pose, self._angle_noise))
        tip = self.world.tip()[: len(self._tip_noise)]
        return Observation(self.pose, self.rng.normal(tip, self._tip_noise))

    def close(self) -> None:
        self.world.close()


def two_link(seed: int = 0, window: bool = False) -> BulletPlant:
    """The links, limits, start and noise of `two-link`. The learner is given no drawing."""
    spec = simulated_spec("pybullet", TWO_LINK_LIMITS, seed)
    world = World(planar_drawing([1.0, 1.0], spec.joints), spec.start, window=window)
    return BulletPlant(spec, world, TWO_LINK_ANGLE_NOISE, np.zeros(2), seed)


def from_urdf(
    path: Path, seed: int = 0, tip_link: str | None = None, window: bool = False
) -> BulletPlant:
    """The arm in a URDF file, built exactly as drawn. Its tip is read in the root link's frame."""
    drawing = replace(read_drawing(path, tip_link), exact=True)
    spec = drawn_spec(drawing, name=path.stem, source=str(path.resolve()))
    starts = spec.limits.draw(stream(seed, "start"), _STARTS)
    spec = replace(spec, start=frozen(starts[reachable(spec, starts).argmax()]))
    world = World(drawing, spec.start, window=window, meshes=path.resolve().parent)
    angle_noise = np.where(spec.sliding, 0.0, _ANGLE_NOISE)
    return BulletPlant(spec, world, angle_noise, np.full(3, _TIP_NOISE), seed)
