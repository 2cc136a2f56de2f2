"""From an arm file's tables, in degrees and millimetres, to the parts of a plant."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from armexplore.config.arm_file import joint_name
from armexplore.config.drawings import drawing_of
from armexplore.config.schema import ArmFile, JointTable, KeepOutTable
from armexplore.core.spec import (
    FIRST_JOINT_STEP,
    HOMING,
    OTHER_JOINT_STEP,
    ArmSpec,
    Drawing,
    KeepOut,
    KeepOutBox,
    Zone,
)
from armexplore.plants.serial.codec import Codec, Servo
from armexplore.plants.serial.joint import ServoJoint
from armexplore.plants.serial.motion import Pace

SETTLE_SECONDS = 0.05
PWM_SETTLE_SECONDS = 0.3
"""The shaft of a PWM servo trails its pulse, and nothing tells when it has caught up."""


def joints_of(arm: ArmFile) -> list[ServoJoint]:
    first = next(table for table in arm.joints if table.explored)
    return [
        _joint(
            number, table, arm.bus.codec, FIRST_JOINT_STEP if table is first else OTHER_JOINT_STEP
        )
        for number, table in enumerate(arm.joints, start=1)
    ]


def pace_of(arm: ArmFile) -> Pace:
    motion = arm.motion
    usual = SETTLE_SECONDS if arm.bus.codec.measures else PWM_SETTLE_SECONDS
    settle = usual if motion.settle_s is None else motion.settle_s
    return Pace(math.radians(motion.speed_deg_s), settle, math.radians(motion.tolerance_deg))


def spec_of(arm: ArmFile, path: Path, ticks: dict[int, int]) -> tuple[ArmSpec, dict[str, float]]:
    """The spec of the arm when its servos are at `ticks`, and the angles of its held joints."""
    explored, start, rest, held = [], [], [], {}
    for table, joint in zip(arm.joints, joints_of(arm), strict=True):
        here = min(max(joint.angle(ticks[joint.id]), joint.lower), joint.upper)
        if not table.explored:
            held[joint.name] = here if table.hold_deg is None else math.radians(table.hold_deg)
            continue
        explored.append(joint)
        start.append(here)
        rest += [] if table.rest_deg is None else [math.radians(table.rest_deg)]
    spec = ArmSpec.create(
        [joint.lower for joint in explored],
        [joint.upper for joint in explored],
        max_step=[joint.max_step for joint in explored],
        start=start,
        rest=rest or None,
        name=arm.name or path.stem,
        joints=[joint.name for joint in explored],
        drawing=drawing_of(arm, path.parent, joints_of(arm), held),
        keep_out=[_zone(table, arm.drawn) for table in arm.keep_out],
        source=str(path.absolute()),
        zeroing="; ".join(filter(None, map(_zeroing, arm.joints, joints_of(arm)))),
    )
    return spec, held


def homing_of(arm: ArmFile, servos: Mapping[int, Servo]) -> str:
    """The part of a spec's `zeroing` that bus servos keep, and that `lerobot-calibrate` changes."""
    explored = [table for table in arm.joints if table.explored]
    held = [table for table in arm.joints if table.hold_deg is not None]
    offsets = " ".join(str(servos[table.id].homing_offset) for table in explored + held)
    return HOMING + offsets if arm.bus.codec.measures else ""


def placed_ticks(arm: ArmFile) -> dict[int, int]:
    """Where the servos are taken to be until they have been read."""
    return {joint.id: joint.ticks(joint.placed) for joint in joints_of(arm)}


def checked_drawing(arm: ArmFile, path: Path) -> Drawing | None:
    """The file's drawing. One that does not match the arm is refused, with no port opened."""
    return spec_of(arm, path, placed_ticks(arm))[0].drawing


def _joint(number: int, table: JointTable, codec: Codec, usual_step: float) -> ServoJoint:
    return ServoJoint(
        name=joint_name(number, table.name),
        id=table.id,
        zero=table.zero,
        scale=table.direction * math.degrees(table.ticks_per_deg or codec.ticks_per_deg),
        lower=math.radians(table.lower_deg),
        upper=math.radians(table.upper_deg),
        max_step=math.radians(table.max_step_deg) if table.max_step_deg else usual_step,
        placed=math.radians(table.placed_deg),
        ends=codec.ticks,
    )


def _zeroing(table: JointTable, joint: ServoJoint) -> str:
    if table.explored:
        return f"zero {joint.zero:g}, {math.radians(joint.scale):.6g} ticks/°"
    if table.hold_deg is None:
        return ""
    return f"held at {joint.ticks(math.radians(table.hold_deg))}"


def _zone(table: KeepOutTable, drawn: bool) -> Zone:
    """A URDF's links have their own thickness. Lines need it from the margin."""
    margin = ((10 if drawn else 20) if table.margin_mm is None else table.margin_mm) / 1000
    if table.normal is None:
        lower, upper = (
            tuple(mm / 1000 for mm in c or ()) for c in (table.lower_mm, table.upper_mm)
        )
        return KeepOutBox(table.name, lower, upper, margin)
    normal = np.array(table.normal) / math.hypot(*table.normal)
    return KeepOut(table.name, tuple(normal.tolist()), table.offset_mm / 1000, margin)
