"""Emulated SO-101s on pseudo-terminals, calibrated as LeRobot would have left them."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import armexplore
from armexplore.config.arm_file import read_arm_file
from armexplore.config.connect import connect
from armexplore.config.describe import checked_drawing, joints_of
from armexplore.plants.emulators.arm import EmulatedArm
from armexplore.plants.emulators.body import Body
from armexplore.plants.emulators.line import EmulatedWire
from armexplore.plants.emulators.terminal import terminal
from armexplore.plants.serial.codecs import feetech
from armexplore.plants.so101 import So101

ARM_FILE = Path(__file__).parents[2] / "hardware/arms/so101.toml"
RANGES = {
    "shoulder_pan": (747, 3347),
    "shoulder_lift": (857, 3237),
    "elbow_flex": (937, 3157),
    "wrist_flex": (897, 3197),
    "wrist_roll": (0, 4095),
    "gripper": (2030, 3400),
}


class Rig(EmulatedArm):
    """Its servos sag and stick, and its links, zeros and gears have the flaws of a seed's kit.

    Each servo takes its `homing` offset from its readings.
    """

    def __init__(self, seed, homing=(0,) * 6):
        arm, self.kit = read_arm_file(ARM_FILE), So101(seed)
        pairs = zip(joints_of(arm), homing, strict=True)
        self.joints = [replace(joint, zero=joint.zero - offset) for joint, offset in pairs]
        errors = np.append(self.kit.servos.zero, 0)
        as_built = [
            replace(joint, zero=joint.zero - joint.scale * error)
            for joint, error in zip(self.joints, errors, strict=True)
        ]
        body = Body(checked_drawing(arm, ARM_FILE), as_built)
        super().__init__("feetech", {j.id: j.zero for j in self.joints}, seed=seed, body=body)
        self.tips = []
        """Where the tip was each time that the encoders were read."""
        for motor, (low, high), offset in zip(self.motors, RANGES.values(), homing, strict=True):
            motor.goal = round(motor.position)
            limits = {feetech.MIN_POSITION: (2, low), feetech.MAX_POSITION: (2, high)}
            stored = abs(offset) | (offset < 0) << 11
            self.line.device.put(motor, limits | {feetech.OFFSET: (2, stored)})
        self._obey, self.line.device.obey = self.line.device.obey, self._watch

    def _watch(self, frame):
        """Each goal gets a frame's time to act, even if a busy computer has bunched the frames."""
        yield from self._obey(frame)
        if frame.code == feetech.SYNC_WRITE:
            self.line.device.advance(1 / 30)
        if frame.code == feetech.SYNC_READ:
            self.tips.append(self.tip)

    @property
    def tip(self):
        return self.tip_at(np.array([[motor.position for motor in self.motors]]))[0]

    def tip_at(self, ticks):
        shafts = np.array([j.angle(t) for j, t in zip(self.joints, ticks.T, strict=True)])[:5].T
        return self.kit.chain.tips(self.kit.servos.true_angles(shafts))


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """LeRobot's folder, with calibrations for the ID `arm`, and the follower's model beside it."""
    folder = tmp_path_factory.mktemp("lerobot")
    calibration = {
        name: {"id": id, "drive_mode": 0, "homing_offset": 0, "range_min": low, "range_max": high}
        for id, (name, (low, high)) in enumerate(RANGES.items(), start=1)
    }
    for kind in ("robots/so_follower", "teleoperators/so_leader"):
        (folder / "calibration" / kind).mkdir(parents=True)
        (folder / "calibration" / kind / "arm.json").write_text(json.dumps(calibration))
    rig = Rig(seed=0)
    with connect(ARM_FILE, tip=rig.read_tip, wire=EmulatedWire(rig.line)) as plant:
        model = armexplore.explore(plant).model
    armexplore.save_model(model, folder / "calibration/robots/so_follower/arm.npz")
    return folder


@pytest.fixture
def rig():
    rig = Rig(seed=0)
    with terminal(rig.line) as rig.port:
        yield rig


@pytest.fixture
def leader():
    """A hand waves it about, from LeRobot's zeros."""
    arm, clock = Rig(seed=1), iter(np.arange(0, 600, 0.02))
    middles = np.mean([*RANGES.values()], axis=1)

    def wave():
        ticks = middles + [500, 450, 500, 500, 700, 400] * np.sin(
            next(clock) * np.array([0.7, -0.9, -1.1, 1.3, 0.5, 1.0])
        )
        for motor, position in zip(arm.motors, ticks, strict=True):
            motor.position = position

    arm.line.device.weigh = wave
    with terminal(arm.line) as arm.port:
        yield arm


@pytest.fixture
def lerobot(home, rig):
    """Run one of LeRobot's commands on the rig."""

    def run(command, robot_type, *flags):
        robot = [f"--robot.type={robot_type}", f"--robot.port={rig.port}", "--robot.id=arm"]
        program = [sys.executable, "-m", f"lerobot.scripts.lerobot_{command}"]
        settings = os.environ | {"HF_LEROBOT_HOME": str(home), "HF_HOME": str(home / "hub")}
        done = subprocess.run(
            [*program, *robot, *flags],
            env=settings | {"HF_HUB_OFFLINE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr[-3000:]

    return run
