"""A joint of a physical arm, and the conversion between its angles and its servo's ticks."""

import math
from dataclasses import dataclass
from functools import cached_property

from armexplore.plants.serial.codec import Reading, Servo

HEAT_MARGIN = 5
"""Stop this many degrees short of the temperature at which a servo drops the arm."""
MOST_SAG = math.radians(20)
"""No load that a servo can hold keeps it further than this from its goal."""
_SLACK = 1e-6  # ticks


@dataclass(frozen=True)
class ServoJoint:
    """Angles are in radians."""

    name: str
    id: int
    zero: float
    scale: float
    """Ticks in a radian; negative if the servo counts the other way."""
    lower: float
    upper: float
    max_step: float
    placed: float
    """Where the owner puts a PWM servo before its first pulse."""
    ends: tuple[int, int]
    """Of the servo's whole range, in ticks."""

    def __str__(self) -> str:
        return f"Servo {self.id} ({self.name})"

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest whole tick within the limits, or else the nearest one."""
        low, high = sorted(self.zero + self.scale * end for end in (self.lower, self.upper))
        low, high = (min(max(end, self.ends[0]), self.ends[1]) for end in (low, high))
        middle = round((low + high) / 2)
        return min(math.ceil(low - _SLACK), middle), max(math.floor(high + _SLACK), middle)

    @property
    def stride(self) -> int:
        """The most whole ticks within one step."""
        return max(math.floor(self.max_step * abs(self.scale) + _SLACK), 1)

    def clip(self, ticks: int) -> int:
        low, high = self.limits
        return min(max(ticks, low), high)

    def ticks(self, angle: float) -> int:
        return self.clip(round(self.zero + self.scale * angle))

    def angle(self, ticks: float) -> float:
        return (ticks - self.zero) / self.scale

    def degrees(self, ticks: float) -> float:
        return math.degrees(self.angle(ticks))


def unfit(joint: ServoJoint, servo: Servo) -> str | None:
    """Why a servo's settings do not suit this joint, if they do not."""
    if servo.objection:
        return f"{joint} {servo.objection}."
    if joint.limits[0] < servo.limits[0] or joint.limits[1] > servo.limits[1]:
        low, high = sorted(map(joint.degrees, servo.limits))
        return (
            f"{joint} has limits of its own, {low:.1f}° to {high:.1f}°. "
            "If it has been calibrated anew, its zero has moved too: run `armexplore setup` again. "
            "Otherwise bring `lower_deg` and `upper_deg` within them."
        )
    return None


def unwell(joint: ServoJoint, servo: Servo, reading: Reading) -> str | None:
    """Why a servo must not be driven just now, if there is a reason."""
    volts, celsius = reading.volts, reading.celsius
    if servo.volts and volts and not servo.volts[0] <= volts <= servo.volts[1]:
        return (
            f"{joint} has a supply voltage of {volts:.1f} V, and takes {servo.volts[0]:.1f} to "
            f"{servo.volts[1]:.1f} V. Use the right power supply."
        )
    if servo.max_celsius and celsius and celsius >= servo.max_celsius - HEAT_MARGIN:
        return (
            f"{joint} is overheating: its temperature is {celsius} °C, and its limit "
            f"{servo.max_celsius} °C. Support the arm, release it, and let it cool."
        )
    if reading.faults:
        return (
            f"{joint} reports a fault: {', '.join(reading.faults)} ({volts:.1f} V, {celsius} °C). "
            "Support the arm, remove the cause, and switch the servos' power off and on."
        )
    return None


def commanded(joint: ServoJoint, reading: Reading) -> int:
    """Where a joint starts from. One that is holding keeps its goal, or it would sag again."""
    position, goal = reading.position or 0, reading.goal
    if reading.torque and goal is not None and abs(goal - position) <= MOST_SAG * abs(joint.scale):
        return goal
    return position


def astray(joint: ServoJoint, position: int) -> str | None:
    """Why a joint cannot start from this position, if it cannot.

    From within a step of its limits it can: its first goal is then the limit.
    """
    least, most = joint.ends
    if not least <= position <= most:
        return (
            f"{joint} reads {position}, outside its turn of {least} to {most}, so it could "
            "move the long way round. Turn it by hand to the middle of its range, and switch the "
            "servos' power off and on."
        )
    if abs(joint.clip(position) - position) <= joint.stride:
        return None
    return (
        f"{joint} is at {joint.degrees(position):.1f}°, outside its limits of "
        f"{math.degrees(joint.lower):.1f}° to {math.degrees(joint.upper):.1f}°. Move it inside "
        "them by hand (`armexplore release` frees it), or correct the arm file."
    )
