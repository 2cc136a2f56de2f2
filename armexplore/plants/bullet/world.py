"""One arm in PyBullet: under gravity, and moved only by motors of limited speed and torque."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import Drawing
from armexplore.errors import BadInput, MissingDependency, PlantError
from armexplore.kinematics.statics import GRAVITY
from armexplore.kinematics.urdf.drawing import describe_joints, nominal_chain
from armexplore.plants.bullet.body import body_urdf

_TIME_STEP = 1 / 240  # s
_TOP_SPEED = 3.0  # rad/s, or arm lengths a second
_ACCELERATION = 30.0
"""Each motor could give this, in rad/s², to the whole arm's mass at the whole arm's length.

A URDF's own efforts are too often placeholders, under which the arm would collapse.
"""
_GAIN = 0.2
"""The share of its remaining error that a motor tries to close in one time step."""
_STEPS_PER_LOOK = 8
_STILL = 1e-6  # rad/s or m/s
_THERE = 1e-5  # rad or m
_PATIENCE = 10.0  # simulated seconds, beyond those that the distance takes


class World:
    """A simulation of its own, with the arm at rest at the pose `start`.

    `meshes` is the folder from which the window looks for the URDF's shapes.
    """

    client: int
    """The number by which PyBullet knows this simulation."""
    _body: int
    _motors: list[int]

    def __init__(
        self, drawing: Drawing, start: Array, *, window: bool = False, meshes: Path | None = None
    ) -> None:
        self.chain = nominal_chain(drawing)
        self._window = window
        joints = describe_joints(drawing)
        links = np.diff(self.chain.points(np.array([joints.lower, joints.upper])), axis=1)
        self._length = float(np.linalg.norm(links, axis=2).max(axis=0).sum()) or 1.0
        urdf = body_urdf(drawing, self._length, meshes if window else None)
        with _silenced():  # as one block, because the window's thread prints as it starts up
            self._connect()
            self._load(urdf)
        self._targets = self.chain.drive @ start
        for motor, position in zip(self._motors, self._targets, strict=True):
            self._bullet.resetJointState(self._body, motor, position, physicsClientId=self.client)
        self.drive(start)

    def drive(self, angles: Array) -> None:
        """Send the motors to a pose (J,), and let time pass until the arm has settled there."""
        bullet, targets = self._bullet, self.chain.drive @ angles
        speeds = _TOP_SPEED * np.where(self.chain.sliding, self._length, 1.0)
        deadline = _PATIENCE + (np.abs(targets - self._targets) / speeds).max()
        self._targets = targets
        try:
            self._command(targets, speeds)
            for _ in range(round(deadline / _TIME_STEP / _STEPS_PER_LOOK)):
                for _ in range(_STEPS_PER_LOOK):
                    bullet.stepSimulation(self.client)
                states = bullet.getJointStates(self._body, self._motors, self.client)
                positions, velocities = np.array([state[:2] for state in states]).T
                if self._window:
                    time.sleep(_STEPS_PER_LOOK * _TIME_STEP)
                if np.abs(velocities).max() < _STILL and np.abs(positions - targets).max() < _THERE:
                    return
        except bullet.error as error:
            raise PlantError("The simulation has ended: it, or its window, was closed.") from error
        raise PlantError(
            f"The simulated arm did not settle at {angles.round(4).tolist()} in {deadline:.0f} s. "
            "Check the masses and inertias in its URDF."
        )

    def tip(self) -> Array:
        """Where the tip is now, (3,)."""
        state = self._bullet.getLinkState(
            self._body, self._tip_link, computeForwardKinematics=True, physicsClientId=self.client
        )
        return np.array(state[0])  # the centre of mass; the link's frame comes only as float32

    def close(self) -> None:
        with _silenced():
            if self._bullet.isConnected(self.client):
                self._bullet.disconnect(self.client)
        self.client = -1  # PyBullet gives the old number to the next simulation

    def _connect(self) -> None:
        if self._window and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise BadInput("There is no display to open a window on. Run without the window.")
        try:
            import pybullet as bullet
        except ImportError as error:
            raise MissingDependency("This arm", "pybullet", "pybullet") from error
        self._bullet = bullet
        self.client = bullet.connect(bullet.GUI if self._window else bullet.DIRECT)
        here = {"physicsClientId": self.client}
        bullet.setGravity(*GRAVITY, **here)
        bullet.setPhysicsEngineParameter(
            _TIME_STEP, numSolverIterations=2000, solverResidualThreshold=1e-22, **here
        )
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, False, **here)
        bullet.resetDebugVisualizerCamera(1.6 * self._length, 30, -45, (0, 0, 0), **here)

    def _load(self, urdf: str) -> None:
        bullet, here = self._bullet, {"physicsClientId": self.client}
        with TemporaryDirectory() as folder:
            file = Path(folder, "arm.urdf")
            file.write_text(urdf, encoding="utf-8")
            try:
                self._body = bullet.loadURDF(
                    str(file), useFixedBase=True, flags=bullet.URDF_USE_INERTIA_FROM_FILE, **here
                )
            except bullet.error as error:
                self.close()
                raise BadInput(
                    "PyBullet cannot load the arm. Check the URDF's <inertial> and <visual> tags."
                ) from error
        links = range(bullet.getNumJoints(self._body, **here))
        self._tip_link = links[-1]
        self._motors = [
            k for k in links if bullet.getJointInfo(self._body, k, **here)[2] != bullet.JOINT_FIXED
        ]
        bodies = [bullet.getDynamicsInfo(self._body, k, **here) for k in links]
        mass, moment = sum(body[0] for body in bodies), sum(max(body[2]) for body in bodies)
        push = mass * (np.linalg.norm(GRAVITY) + _ACCELERATION * self._length)
        self._forces = np.where(
            self.chain.sliding, push, push * self._length + _ACCELERATION * moment
        )

    def _command(self, targets: Array, speeds: Array) -> None:
        for k, motor in enumerate(self._motors):
            self._bullet.setJointMotorControl2(
                self._body,
                motor,
                self._bullet.POSITION_CONTROL,
                targetPosition=targets[k],
                force=self._forces[k],
                positionGain=_GAIN,
                maxVelocity=speeds[k],
                physicsClientId=self.client,
            )


@contextmanager
def _silenced() -> Iterator[None]:
    """Drop what the C library prints, which would otherwise corrupt `--json`."""
    flush = ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush
    flush(None)
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        flush(None)
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
