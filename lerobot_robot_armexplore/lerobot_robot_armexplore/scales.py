"""Between LeRobot's values, the servos' ticks, the model's commands and the URDF's angles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from lerobot.motors import MotorCalibration

from armexplore import BadInput, BaseModel
from armexplore.api.episodes import own_zeros
from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.records.lerobot.conventions import TURN_TICKS, middles

_TICKS_PER_RAD = TURN_TICKS / (2 * np.pi)
_WRAP = TURN_TICKS + 1
_SAME_ZERO_DEG = 0.2


@dataclass(frozen=True)
class Scale:
    """angle = at_zero + per_unit · value, for LeRobot's values. Each part is (J,)."""

    at_zero: Array
    per_unit: Array

    def angles(self, values: Array) -> Array:
        return self.at_zero + self.per_unit * values

    def values(self, angles: Array) -> Array:
        return (angles - self.at_zero) / self.per_unit


@dataclass(frozen=True)
class Scales:
    ideal: Scale
    """Of the actions that come in and the observations that go out, to the URDF's angles."""
    servo: Scale
    """Of the values on the bus, to the model's commands."""
    limits: Box
    """The calibrated range, in the model's commands."""
    half_tick: Array
    """In values. LeRobot rounds a goal down, so adding this rounds it to the nearest tick."""

    @classmethod
    def of(
        cls,
        model: BaseModel,
        calibration: Mapping[str, MotorCalibration],
        in_servos: Mapping[str, MotorCalibration],
        *,
        in_degrees: bool,
        mid_range_zeros: bool,
    ) -> Self:
        """LeRobot scales its values by its `calibration`, which is usually the one `in_servos`."""
        motors = [calibration[joint] for joint in model.spec.joints]
        ends = np.array([(motor.range_min, motor.range_max) for motor in motors]).T
        signs = np.array([-1 if motor.drive_mode else 1 for motor in motors])
        middle, drawn = ends.mean(axis=0), middles(model.spec.joints)
        ticks_per_unit = TURN_TICKS / 360 if in_degrees else signs * (ends[1] - ends[0]) / 200
        usual = middle - (drawn - own_zeros(model)) * _TICKS_PER_RAD
        zeros, scales = usual, _TICKS_PER_RAD
        if (units := model.spec.servo_units) is not None:
            zeros, scales = _carried_over(model.spec, units[0], usual, in_servos), units[1]
        return cls(
            Scale(drawn * mid_range_zeros, ticks_per_unit / _TICKS_PER_RAD),
            Scale((middle - zeros) / scales, ticks_per_unit / scales),
            Box.of((ends - zeros) / scales),
            0.5 / ticks_per_unit,
        )


def _carried_over(
    spec: ArmSpec, zeros: Array, usual: Array, in_servos: Mapping[str, MotorCalibration]
) -> Array:
    """A model's `zeros` (J,), in the ticks that the servos read now.

    A reading is the shaft's position less the homing offset, within one turn. `usual` are the
    zeros that `armexplore setup` would write now.
    """
    if (then := spec.homing_offsets) is not None:
        zeros = zeros + then - [in_servos[joint].homing_offset for joint in spec.joints]
        return zeros - _WRAP * np.round((zeros - usual) / _WRAP)
    if (gap := np.degrees(np.abs(zeros - usual).max() / _TICKS_PER_RAD)) > _SAME_ZERO_DEG:
        raise BadInput(
            f"The model's zeros are up to {gap:.1f}° from this calibration's, and it does not hold "
            "the homing offsets that would tell whether `lerobot-calibrate` has moved them. "
            "Make a new model with `armexplore setup` and `armexplore run`."
        )
    return zeros
