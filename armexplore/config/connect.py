"""Opening the arm that a file describes."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from armexplore.config.arm_file import read_arm_file
from armexplore.config.describe import (
    checked_drawing,
    homing_of,
    joints_of,
    pace_of,
    placed_ticks,
    spec_of,
)
from armexplore.config.emulation import emulate
from armexplore.config.schema import EMULATOR, ArmFile
from armexplore.errors import BadInput
from armexplore.interfaces import TipSensor
from armexplore.plants.emulators.arm import EmulatedArm
from armexplore.plants.emulators.line import EmulatedWire
from armexplore.plants.serial.bus import Bus
from armexplore.plants.serial.loads import Loads
from armexplore.plants.serial.motion import Motion
from armexplore.plants.serial.plant import SerialPlant
from armexplore.plants.serial.wire import SerialWire, Wire
from armexplore.sensors.camera import Camera
from armexplore.sensors.function import FunctionSensor
from armexplore.sensors.settings import SensorSettings, open_corners, open_sensor
from armexplore.sensors.webcam import FrameSource

ReadTip = Callable[[], ArrayLike | None]


def connect(
    path: Path,
    tip: ReadTip | None = None,
    wire: Wire | None = None,
    frames: FrameSource | None = None,
) -> SerialPlant:
    """Open the arm's port, only to read.

    `tip` replaces the file's sensor, `wire` its port, and `frames` its webcam.
    """
    arm = read_arm_file(path)
    joints, drawing = joints_of(arm), checked_drawing(arm, path)
    loads = Loads(drawing, joints) if drawing and arm.drawn else None
    if frames and (tip or not arm.filmed):
        raise BadInput(f'`frames` needs kind = "camera" in the [sensor] of {path}, and no `tip`.')
    if wire is None and arm.bus.port == EMULATOR:
        emulation = emulate(arm, drawing)
        wire, frames = EmulatedWire(emulation.arm.line, arm.bus.rate), frames or emulation.camera
        tip = tip or (None if frames else emulation.arm.read_tip)
    with ExitStack() as on_failure:
        sensor = _sensor(arm, path, tip, frames)  # Before the port, which can drop a PWM arm.
        on_failure.callback(sensor.close)
        measures = sensor.measures if isinstance(sensor, Camera) else None
        motion = Motion(on_failure.enter_context(open_bus(arm, wire)), joints, pace_of(arm), loads)
        spec, held = spec_of(arm, path, motion.locate())
        zeroing = spec.zeroing + homing_of(arm, motion.servos)
        plant = SerialPlant(replace(spec, measures=measures, zeroing=zeroing), motion, held, sensor)
        on_failure.pop_all()
    return plant


def open_bus(arm: ArmFile, wire: Wire | None = None) -> Bus:
    table = arm.bus
    if wire is None and table.port == EMULATOR:
        wire = EmulatedWire(EmulatedArm(table.protocol, placed_ticks(arm)).line, table.rate)
    wire = wire or SerialWire(table.port, table.rate)
    return Bus(wire, table.codec, table.timeout_s)


def _sensor(arm: ArmFile, path: Path, tip: ReadTip | None, frames: FrameSource | None) -> TipSensor:
    settings = arm.sensor or SensorSettings()
    if tip:
        return FunctionSensor(tip)
    if arm.filmed:
        return open_corners(settings, frames, drawn=arm.drawn)
    return open_sensor(settings, path.parent)
