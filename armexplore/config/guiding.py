"""Recording the poses into which an owner guides a limp arm: in a socket, or touching something.

The servos are only read. The one write, if the owner agrees to it, turns their torque off.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from armexplore.config.setup.by_hand import go_limp, position
from armexplore.config.setup.owner import Owner, ask_for, one_of
from armexplore.plants.serial.bus import Bus
from armexplore.plants.serial.joint import ServoJoint
from armexplore.records.tables.writing import write_table

_LOOKS, _INTERVAL = 5, 0.04  # s
_STILL_STEPS = 3
"""A hand holds a joint to within this many of its encoder's steps."""
_SAME_POSE = math.radians(2)
_POSES_PER_JOINT = 10


@dataclass(frozen=True)
class Task:
    """What the owner is to do."""

    instructions: str
    labels: tuple[str, ...] = ()
    """Which of `placement` and `socket` the owner may change, and the table holds."""
    objection: Callable[[dict[str, float]], str | None] = lambda angles: None
    """Why a pose, by its joints' names, cannot be one that was asked for."""

    @classmethod
    def in_fixture(cls, joints: int, *, sockets: bool) -> Self:
        what = "Seat the ball in a socket" if sockets else "Rest the tip on the plane"
        return cls(
            f"{what}, hold it still, and press Enter. Then change the pose as much as you can. Aim "
            f"for {_POSES_PER_JOINT * joints} poses, with the fixture in three places or more.",
            ("placement", *["socket"] * sockets),
        )


@dataclass(frozen=True)
class Touch:
    placement: int
    socket: int
    angles: tuple[float, ...]


class Guiding:
    """The table at `path` is whole after every touch, so an interruption loses nothing."""

    def __init__(
        self, owner: Owner, bus: Bus, joints: Sequence[ServoJoint], path: Path, task: Task
    ) -> None:
        self._owner, self._bus, self._joints, self._path = owner, bus, joints, path
        self._task = task
        self._placement, self._socket = 1, 0
        self.touches: list[Touch] = []

    def run(self) -> None:
        """Until the owner is done."""
        ids = [self._bus.identify(joint.id).id for joint in self._joints]
        go_limp(self._owner, self._bus, ids)
        offers = {
            "socket": ("other", self._change_socket, "before you go to the other socket"),
            "placement": ("moved", self._move_fixture, "after you move or tilt the fixture"),
        }
        words = [offer for label, offer in offers.items() if label in self._task.labels]
        words.append(("undo", self._undo, "to drop the last pose"))
        self._owner.say(f"The arm is limp. {self._task.instructions} Or type:")
        for word, _, use in [*words, ("done", None, "to finish")]:
            self._owner.say(f"  {word:6} {use}")
        actions = {word: action for word, action, _ in words}
        choose = one_of(*actions, "done")
        while (word := ask_for(self._owner, self._prompt(), lambda a: a and choose(a))) != "done":
            actions.get(word, self._record)()

    def _prompt(self) -> str:
        states = {"placement": f"place {self._placement}", "socket": f"socket {self._socket}"}
        where = ", ".join(states[label] for label in self._task.labels)
        return f"Pose {len(self.touches) + 1}{where and f' ({where})'}:"

    def _record(self) -> None:
        looks = np.array([self._look() for _ in range(_LOOKS)])
        ticks = np.median(looks, axis=0)
        named = {joint.name: joint.angle(at) for joint, at in zip(self._joints, ticks, strict=True)}
        angles = tuple(named.values())
        shaking = np.ptp(looks, axis=0) > _STILL_STEPS * self._bus.codec.resolution
        if shaking.any():
            self._owner.say(f"  Not recorded: {self._joints[shaking.argmax()]} was moving.")
        elif any(np.abs(np.subtract(t.angles, angles)).max() < _SAME_POSE for t in self.touches):
            self._owner.say("  Not recorded: that pose has been recorded already.")
        elif why := self._task.objection(named):
            self._owner.say(f"  Not recorded: {why}.")
        else:
            self.touches.append(Touch(self._placement, self._socket, angles))
            self._save()

    def _look(self) -> list[int]:
        self._bus.wire.sleep(_INTERVAL)
        return [position(self._bus, joint.id) for joint in self._joints]

    def _undo(self) -> None:
        if self.touches:
            self.touches.pop()
            self._save()

    def _move_fixture(self) -> None:
        self._placement += 1

    def _change_socket(self) -> None:
        self._socket = 1 - self._socket

    def _save(self) -> None:
        labels = self._task.labels
        rows = (
            [*(getattr(touch, label) for label in labels), *np.degrees(touch.angles).round(4)]
            for touch in self.touches
        )
        write_table(self._path, [*labels, *(f"{j.name}_deg" for j in self._joints)], rows)
