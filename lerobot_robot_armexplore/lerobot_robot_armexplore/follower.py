"""LeRobot's SO-101 follower, with its actions corrected and its observations made ideal."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lerobot.lerobot_types import RobotAction, RobotObservation
from lerobot.robots import RobotConfig
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

import armexplore
from armexplore.records.lerobot.conventions import CORRECTED, JOINTS
from lerobot_robot_armexplore.scales import Scales


@RobotConfig.register_subclass(CORRECTED)
@dataclass
class CorrectedFollowerConfig(SO101FollowerConfig):
    # A run's folder or a model file. By default it is ID.npz, beside the calibration's ID.json.
    model: Path | None = None

    # The mass in the gripper, in kilograms.
    payload: float | None = None

    # Count from LeRobot's zeros and not from the URDF's, which differ by 7° at the elbow.
    mid_range_zeros: bool = False


class CorrectedFollower(SO101Follower):
    """The gripper, and a wrist roll that the model does not have, are passed through."""

    config_class = CorrectedFollowerConfig

    def __init__(self, config: CorrectedFollowerConfig) -> None:
        super().__init__(config)  # under the plain follower's name, and so with its calibration
        self._mid_range_zeros = config.mid_range_zeros or not config.use_degrees
        self.name = self.robot_type = CORRECTED + "_mid_range" * self._mid_range_zeros
        path = config.model or self.calibration_fpath.with_suffix(".npz")
        if not (path := path.expanduser()).exists():
            raise armexplore.BadInput(
                f"There is no model at {path}. Give --robot.model the folder of an "
                "`armexplore run`, or copy its model.npz there."
            )
        self.model = armexplore.load_model(path, payload=config.payload)
        if (joints := self.model.spec.joints) not in (JOINTS, JOINTS[:-1]):
            raise armexplore.BadInput(
                f"The model has the joints {', '.join(joints)}, and needs {', '.join(JOINTS)}."
            )
        self._keys = [f"{joint}.pos" for joint in joints]
        self.model.correct(self.model.spec.start)  # so that one with no URDF is refused now

    def configure(self) -> None:
        """The last step of connecting, once the calibration is settled."""
        if self.calibration:  # `lerobot-calibrate` connects before there is one
            self._begin()
        super().configure()

    def calibrate(self) -> None:
        super().calibrate()
        self._begin()

    def get_observation(self) -> RobotObservation:
        observation, scales = super().get_observation(), self._scales
        measured = scales.servo.angles(np.array([observation[key] for key in self._keys]))
        self._seen = scales.ideal.values(self._stream.ideal_angles(measured))
        return observation | dict(zip(self._keys, self._seen.tolist(), strict=True))

    def send_action(self, action: RobotAction) -> RobotAction:
        """Returns what was sent, in the action's own terms. A joint with no goal is left alone."""
        given = [key in action for key in self._keys]
        if not any(given):
            return super().send_action(action)
        if self._wanted is None and not all(given):
            self.get_observation()
        before = self._seen if self._wanted is None else self._wanted
        wanted = np.array(
            [float(action.get(k, v)) for k, v in zip(self._keys, before, strict=True)]
        )
        command = self._stream.command(self._scales.ideal.angles(wanted))
        self._wanted, goals = wanted, self._scales.servo.values(command) + self._scales.half_tick
        rows = [row for row in zip(self._keys, goals, wanted, strict=True) if row[0] in action]
        sent = super().send_action(action | {key: float(goal) for key, goal, _ in rows})
        return sent | {key: float(value + sent[key] - goal) for key, goal, value in rows}

    def _begin(self) -> None:
        self._scales = Scales.of(
            self.model,
            self.calibration,
            self.bus.read_calibration(),
            in_degrees=self.config.use_degrees,
            mid_range_zeros=self._mid_range_zeros,
        )
        self._stream = self.model.command_stream(self._scales.limits)
        self._seen, self._wanted = np.zeros(len(self._keys)), None
