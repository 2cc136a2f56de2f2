"""The SO-101: its drawing, and a simulation with the flaws of a stock kit.

Under gravity's torque τ, a servo's shaft sticks anywhere within

    command + compliance · τ ± (dead_band + friction · |τ|)

and τ depends in turn on where the shafts are. The ranges of these numbers cover the measurements
of github.com/hujunhan/so101-calib and github.com/Rhoban/bam, at the gain that LeRobot sets.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from armexplore.core.arrays import Array, frozen
from armexplore.core.box import Box
from armexplore.core.spec import KeepOut
from armexplore.core.streams import stream
from armexplore.interfaces import Missing, Observation, Plant
from armexplore.kinematics.chain import Chain
from armexplore.kinematics.statics import gravity_loads
from armexplore.kinematics.urdf.drawing import drawn_spec, nominal_chain, read_drawing
from armexplore.kinematics.urdf.masses import mass_moments

URDF = Path(__file__).with_suffix(".urdf")
TABLE = KeepOut("table", (0.0, 0.0, 1.0), offset=-0.0024, margin=0.01)

_TICK = 2 * np.pi / 4096  # rad
_ANGLE_NOISE = 0.0005  # rad
_TIP_NOISE = 0.0003  # m
_SETTLING_ROUNDS = 8
"""Each round brings the shafts some ten times nearer to their equilibrium."""


@dataclass(frozen=True, eq=False)
class Servos:
    """The flaws of each servo, (J,), in radians and newton metres."""

    compliance: Array
    dead_band: Array
    friction: Array
    zero: Array
    ripple: Array
    """(2, J): how far travel strays, once and twice in a turn."""
    phase: Array
    """(2, J)"""

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int) -> Self:
        return cls(
            compliance=np.radians(rng.uniform(3.4, 7.2) * rng.uniform(0.95, 1.05, count)),
            dead_band=np.radians(rng.uniform(0.15, 0.3, count)),
            friction=np.radians(rng.uniform(1.4, 2.6, count)),
            zero=np.radians(rng.uniform(-4, 4, count)),
            ripple=np.radians(rng.uniform(0.1, 0.5, (2, count))),
            phase=rng.uniform(0, 2 * np.pi, (2, count)),
        )

    def true_angles(self, shafts: Array) -> Array:
        """The drawing's angles (N, J), from those that the encoders count."""
        waves = np.sin(shafts[:, None] * [[1], [2]] + self.phase)
        return shafts + self.zero + (self.ripple * waves).sum(axis=1)


def as_built(drawn: Chain, rng: np.random.Generator) -> Chain:
    """With each frame as far off as printed parts are."""
    errors = np.repeat([0.0004, np.radians(0.3)], 3)
    return drawn.nudged(rng.normal(0, errors, (len(drawn.frames), 6)))


class So101(Plant):
    """A simulated SO-101 on a table, with its jaw shut. The seed draws its flaws and its noise.

    It starts with every joint at zero. `payload` is a mass at the tip, kg, and may be changed
    between moves.
    """

    def __init__(self, seed: int = 0, *, payload: float = 0.0) -> None:
        drawing = read_drawing(URDF)
        start = np.zeros(len(drawing.joints))
        self.spec = drawn_spec(drawing, start=start, name="so101", keep_out=[TABLE], source="so101")
        build, nominal = stream(seed, "build"), nominal_chain(drawing)
        self.chain = as_built(nominal, build)
        """The links as they were built."""
        self.servos = Servos.draw(build, len(start))
        self.payload = payload
        self._moments = mass_moments(drawing)
        self.rng = stream(seed, "plant")
        """Draws the noise. Replace it for other readings of the same arm."""
        self.pose = self.spec.start
        self.shafts = self._settled(self.pose[None])[0]
        """Where the shafts are, (J,), which sag and friction set apart from the command."""

    def true_tips(self, angles: Array) -> Array:
        return self.true_poses(angles)[:, :3, 3]

    def true_poses(self, angles: Array) -> Array:
        """The tip link's frames (N, 4, 4) at commands (N, J), in the middle of the dead band."""
        return self._frames(self._settled(angles))

    def true_pose(self) -> Array:
        """The tip link's frame (4, 4) as the arm stands now."""
        return self._frames(self.shafts[None])[0]

    def move(self, angles: Array, *, read: bool = True) -> Observation:
        self.pose = frozen(angles)
        self.shafts = self._settled(self.pose[None], stuck_at=self.shafts)[0]
        tip = self._read() if read else Missing("in transit")
        return Observation.of(self.pose, tip, _TICK * np.round(self.shafts / _TICK))

    def _read(self) -> Array:
        shaken = self.rng.normal(self.shafts, _ANGLE_NOISE)
        return self.rng.normal(self._frames(shaken[None])[0, :3, 3], _TIP_NOISE)

    def _settled(self, commands: Array, stuck_at: Array | None = None) -> Array:
        """Where the shafts (N, J) come to rest from `stuck_at`, or else with no friction."""
        servos, moments = self.servos, self._moments.copy()
        moments[-1, 3] += self.payload
        shafts = commands
        for _ in range(_SETTLING_ROUNDS):
            loads = gravity_loads(self.chain, moments, servos.true_angles(shafts))
            shafts = commands + servos.compliance * loads
            if stuck_at is not None:
                band = servos.dead_band + servos.friction * np.abs(loads)
                shafts = Box(shafts - band, shafts + band).clip(stuck_at)
        return shafts

    def _frames(self, shafts: Array) -> Array:
        frames = np.tile(np.eye(4), (len(shafts), 1, 1))
        frames[:, :3] = self.chain.sweep(self.servos.true_angles(shafts).T)[-1].T
        return frames
