"""Set-up and touches on an emulated arm, with a stand-in for the owner who says what they do."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from armexplore.config.emulation import Emulation
from armexplore.config.schema import EMULATOR, ArmFile, protocol_named
from armexplore.config.setup.owner import Owner
from armexplore.config.setup.wizard import Given, set_up
from armexplore.core.arrays import Array
from armexplore.core.streams import stream
from armexplore.learners.touches import ENOUGH
from armexplore.measurements.mounted import carried
from armexplore.plants.emulators.arm import EmulatedArm
from armexplore.plants.emulators.line import EmulatedWire
from armexplore.plants.serial.codecs import CODECS
from armexplore.plants.serial.joint import ServoJoint
from armexplore.records.files import write_whole
from armexplore.records.lerobot.conventions import JOINTS

Say: TypeAlias = Callable[[str], None]

RANGE_DEG = 80
REST_DEG = (-60, 70)
_HALF_TRAVEL_DEG = (70, 100, 96, 95, 160, 55)
_HAND, _LEAN = 0.0004, 0.4  # m, rad


def rehearse_setup(protocol: str, out: Path, say: Say) -> ArmFile:
    """Write the file of a two-joint arm whose port is the emulator."""
    protocol = protocol_named(protocol)
    codec = CODECS[protocol]
    arm = EmulatedArm(
        protocol, dict.fromkeys((1, 2) if codec.measures else (9, 10), codec.ticks[1] / 3)
    )
    owner = _StandIn(_by_hand(arm, say) if codec.measures else _by_jogging(arm), say)
    given = Given(port=EMULATOR, protocol=protocol)
    return set_up(owner, given, out, lambda port, baud: EmulatedWire(arm.line, baud))


def rehearse_so101(sensor: str, out: Path, say: Say) -> ArmFile:
    """Write the file of an emulated SO-101 with a camera. LeRobot has calibrated it."""
    middle, ticks_per_deg = 2047, CODECS["feetech"].ticks_per_deg
    motors = {
        name: {"id": id, "homing_offset": 0}
        | {
            "range_min": middle - round(half * ticks_per_deg),
            "range_max": middle + round(half * ticks_per_deg),
        }
        for id, (name, half) in enumerate(
            zip((*JOINTS, "gripper"), _HALF_TRAVEL_DEG, strict=True), 1
        )
    }
    write_whole(calibration := out.with_name("lerobot.json"), json.dumps(motors).encode())
    arm = EmulatedArm("feetech", dict.fromkeys(range(1, len(motors) + 1), middle))
    owner = _StandIn(iter(["1 2 3 4 5", "no"]), say)
    given = Given(port=EMULATOR, protocol="feetech", lerobot=calibration, sensor=sensor)
    return set_up(owner, given, out, lambda port, baud: EmulatedWire(arm.line, baud))


def toucher(emulation: Emulation, joints: Sequence[ServoJoint], reach: float, say: Say) -> Owner:
    """One who sets the point `reach` past the tip link on the cross, to within a hand's error."""

    def answers() -> Iterator[str]:
        rng = stream(0, "hand")
        for number in range(ENOUGH):
            lean, twist = _LEAN * (-1) ** number, 2 * number / (ENOUGH - 1) - 1
            lay_finger(emulation, joints, [0, 0, reach], rng.normal(0, _HAND, 3), lean, twist)
            say(f"  (sets the fingertip on the cross, leaning {'out' if lean > 0 else 'in'})")
            yield ""
        yield "done"

    return _StandIn(answers(), say)


def lay_finger(
    emulation: Emulation,
    joints: Sequence[ServoJoint],
    finger: ArrayLike,
    point: Array,
    lean: float,
    twist: float,
) -> None:
    """Move the limp arm so that `finger`, in its tip link, is at a `point` of the sheet.

    The hand points down, but for a `lean` away from the base, rad. The last joint that turns it is
    a share `twist` of the way to the end of its range.
    """
    body, motors, camera = emulation.arm.body, emulation.arm.motors, emulation.camera
    assert body
    assert camera
    target = carried(camera.stage.sheet, point)
    down = np.append(np.sin(lean) * target[:2] / np.hypot(*target[:2]), -np.cos(lean))
    zeros, scales, *ends = np.array([(j.zero, j.scale, j.lower, j.upper) for j in joints]).T

    def hand(angles: Array) -> Array:
        return np.asarray(body.frames((zeros + scales * angles)[None])[0, -1])

    usual = np.mean(ends, axis=0)
    last = max(
        j for j, turn in enumerate(np.eye(len(usual))) if (hand(usual + turn) != hand(usual)).any()
    )
    usual[last] += twist * (ends[1] - usual)[last] * 0.8

    def misses(angles: Array) -> Array:
        gap = carried(frame := hand(angles), np.asarray(finger)) - target
        return np.concatenate([1000 * gap, frame[:3, 2] - down, (angles - usual) / 10])

    for motor, ticks in zip(motors, zeros + scales * least_squares(misses, usual).x, strict=True):
        motor.position = ticks


class _StandIn:
    def __init__(self, answers: Iterator[str], say: Say) -> None:
        self._answers, self._say = answers, say

    def say(self, text: str) -> None:
        self._say(text)

    def ask(self, question: str, default: str | None = None) -> str:
        self._say(question)
        answer = next(self._answers)
        self._say(f"  > {answer or 'Enter'}")
        return answer

    def confirm(self, caution: str | None) -> None:
        if caution:
            self._say(f"{caution}\n  > yes")


def _by_hand(arm: EmulatedArm, say: Say) -> Iterator[str]:
    def turn(joint: int, degrees: float) -> None:
        motor = arm.motors[joint]
        motor.position = round(sum(arm.codec.ticks) / 2 + degrees * arm.codec.ticks_per_deg)
        say(f"  (turns servo {motor.id} to {degrees}°)")

    for joint in (0, 1):
        turn(joint, 0)
    yield ""
    for joint in (0, 1):
        for end in (RANGE_DEG, -RANGE_DEG):
            turn(joint, end)
            yield ""
    for joint, degrees in enumerate(REST_DEG):
        turn(joint, degrees)
    yield "yes"


def _by_jogging(arm: EmulatedArm) -> Iterator[str]:
    jogs = round(RANGE_DEG * arm.codec.ticks_per_deg / 200)
    yield " ".join(str(motor.id) for motor in arm.motors)
    for _ in arm.motors:
        yield ""
        yield from [*["200"] * jogs, "", str(RANGE_DEG)]
        yield from [*["-200"] * 2 * jogs, "", str(-RANGE_DEG)]
