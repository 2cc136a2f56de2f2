"""Enabling, moving, settling and holding, in ticks, for every protocol."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from statistics import median_low

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import PlantError
from armexplore.plants.serial.bus import Bus, for_each
from armexplore.plants.serial.codec import Goal, Reading
from armexplore.plants.serial.joint import ServoJoint, astray, commanded, unfit, unwell
from armexplore.plants.serial.loads import Loads
from armexplore.plants.serial.sag import Sag

POLL_SECONDS = 0.01
STALL_SECONDS = 0.25
"""Joints that have been still this long are not going any further."""
TRIES = 3
EASING = 0.5
"""The share of the usual speed at which an arm starts, and travels."""
_HEADWAY = 0.8
"""A servo gets this share of a step's time, so that speeds rounded down add up to no lag."""


@dataclass(frozen=True)
class Pace:
    speed: float
    """Of the joint that goes furthest, rad/s."""
    settle: float
    """How long the joints are to be still before a move counts as over, s."""
    tolerance: float
    """How far past what its load and friction explain a joint may be from its goal, rad."""


class Motion:
    """The joints of an arm, moved together. Making one only reads.

    No goal is ever sent outside a joint's limits, or more than a step from the one before.
    """

    def __init__(
        self, bus: Bus, joints: Sequence[ServoJoint], pace: Pace, loads: Loads | None = None
    ) -> None:
        self.bus, self.joints, self._pace = bus, tuple(joints), pace
        self._by_id = {joint.id: joint for joint in joints}
        self.servos = {id: bus.identify(id) for id in self._by_id}
        _refuse(unfit(joint, self.servos[joint.id]) for joint in joints)
        self.goals = {joint.id: joint.ticks(joint.placed) for joint in joints}
        """The last goal of each servo."""
        self.engaged = False
        """Whether the servos are holding `goals`, or are on their way to them."""
        self.sag = Sag(joints, pace.tolerance, loads)
        self._left: dict[int, int] = {}
        """The goal before the last, for each servo that may not have arrived."""
        self.seen = self.goals
        """The latest positions."""
        self._written = self._sole_master = False

    def locate(self) -> dict[int, int]:
        """Where the joints can start from. A PWM servo with no pulse is where it was left."""
        polls, here = [self._poll() for _ in range(3)], {}
        for id, left in self.goals.items():  # All else rests on this, so one reading is not enough.
            position = median_low(commanded(self._by_id[id], poll[id]) for poll in polls)
            here[id] = position if position or self.bus.codec.measures else left
        _refuse(astray(joint, here[joint.id]) for joint in self.joints)
        return here

    def engage(self) -> None:
        """Take hold of the arm where it is. The torque comes on only once the goal is there too."""
        here = self.locate()
        self.goals = {id: self._by_id[id].clip(position) for id, position in here.items()}
        codec, ids = self.bus.codec, list(here)

        def near(id: int, reading: Reading) -> bool:
            return reading.goal in (None, self.goals[id], reading.position)

        self._written, self._sole_master, self._left = True, False, dict(self.goals)
        self.bus.insist(self._packet(here, self.goals, slowly=True), ids, near, "take its goal")
        on = codec.torque(ids, on=True)
        self.bus.insist(on, ids, lambda id, r: r.torque is not False, "turn its torque on")
        self.engaged = True
        positions = self._arrive(here, self.goals, slowly=True)
        self.sag.begin(self.angles(self.goals), self.angles(positions))
        self._sole_master, self._left = True, {}

    def go(self, target: dict[int, int], *, slowly: bool) -> None:
        """Move in a straight line and settle, in as many steps as it takes."""
        for goals in self.way_to(target):
            self.step(self.goals, goals, slowly=slowly)

    def way_to(self, target: dict[int, int]) -> list[dict[int, int]]:
        """One step's angle can round to a tick more than a step, and is then made in two."""
        origin, target = self.goals, self.goals | target
        steps = max(math.ceil(abs(target[j.id] - origin[j.id]) / j.stride) for j in self.joints)
        return [
            {id: origin[id] + (target[id] - origin[id]) * k // steps for id in origin}
            for k in range(1, steps + 1)
        ]

    def pass_through(self, goals: dict[int, int], due: float) -> float:
        """Send goals one step on, and wait only until they are heard. Gives the time of arrival.

        That is `due`, unless the joints would have to hurry.
        """
        self._left, self.goals, now = self.goals, goals, self.bus.wire.now()
        seconds = max(due - now, self._seconds(self._left, goals, slowly=False))
        for _ in range(TRIES):
            self.bus.send(self._timed_packet(self._left, goals, _HEADWAY * seconds))
            readings = self._poll()
            if not self.bus.codec.measures or not (unheard := self._unheard(readings)):
                return now + seconds
        raise PlantError(" ".join(unheard.values()))

    def confirm(self) -> dict[int, int]:
        """The positions, provided that every joint is still holding its goal."""
        for _ in range(TRIES):
            readings = self._poll()
            positions = _positions(readings)
            if not (failures := self._unheard(readings) or self._stalls(positions)):
                return positions
        raise PlantError(" ".join(failures.values()))

    def hold(self) -> None:
        """Cut short the move of each joint that has not arrived, so that it stays where it is.

        Its goal stays ahead of it by its sag. A servo that is limp or has a fault gets no goal.
        """

        def stop(id: int) -> None:
            reading, joint = self.bus.read(id), self._by_id[id]
            if reading.position is None or reading.torque is False or reading.faults:
                return
            goal, (low, high) = reading.position, sorted((self._left[id], self.goals[id]))
            if self.bus.codec.measures:
                steady = self.sag.holding_goals(self.angles(self.seen | {id: reading.position}))
                goal = joint.ticks(steady[self.joints.index(joint)])
            goal = min(max(goal, low), high)
            packet = self._packet(self.goals, {id: goal}, slowly=True)
            self.goals = self.goals | {id: goal}
            self.bus.insist(packet, [id], lambda id, reading: reading.goal in (None, goal), "stop")

        if self.engaged:
            try:
                for_each([id for id, left in self._left.items() if left != self.goals[id]], stop)
            except PlantError:
                self.engaged = False
                raise
            self.engaged = False

    def release(self) -> None:
        self.engaged = False
        self.bus.release(list(self.goals))

    def restore(self) -> None:
        """Put back each servo's own speed and acceleration, once they can no longer hurry it.

        One that cannot be reached is passed over: the error that matters has been raised already.
        """

        def when_still(id: int) -> None:
            if id in self._left:
                self.bus.wait_until_still(id)
            self.bus.restore(self.servos[id])

        if self._written:
            with suppress(PlantError):
                for_each(self.goals, when_still)
            self._written = False

    def angles(self, ticks: Mapping[int, int]) -> Array:
        """Of all the joints, (S,)."""
        return np.array([joint.angle(ticks[joint.id]) for joint in self.joints])

    def step(self, origin: dict[int, int], goals: dict[int, int], *, slowly: bool) -> None:
        """Settle at goals a step or less from the last, coming from the side of `origin`."""
        self._left = self.goals
        positions = self._arrive(origin, goals, slowly=slowly)
        for _ in range(TRIES):
            if not (stalls := self._stalls(positions)):
                self.sag.learn(self.angles(goals), self.angles(positions))
                self._left = {}
                return
            positions = _positions(self._poll())
        self._left = {  # It may have been blocked for several moves, and can go back a step.
            id: goals[id] + int(np.sign(origin[id] - goals[id])) * self._by_id[id].stride
            for id in stalls
        }
        raise PlantError(" ".join(stalls.values()))

    def _arrive(
        self, origin: dict[int, int], goals: dict[int, int], *, slowly: bool
    ) -> dict[int, int]:
        """Send goals until they are heard. Gives the positions at which the joints come to rest."""
        self.goals, packet = goals, self._packet(origin, goals, slowly=slowly)
        for _ in range(TRIES):
            self.bus.send(packet)
            readings = self._settle(self._seconds(origin, goals, slowly=slowly))
            if not (unheard := self._unheard(readings)):
                return _positions(readings)
        raise PlantError(" ".join(unheard.values()))

    def _settle(self, seconds: float) -> dict[int, Reading]:
        """Wait until the joints are still: briefly if they are at their goals, else for longer."""
        wire, resolution = self.bus.wire, self.bus.codec.resolution
        anchor, still_since = self._poll(), wire.now()
        due, deadline = still_since + seconds, still_since + 10 * seconds + 5 + self._pace.settle
        while wire.now() < deadline:
            wire.sleep(POLL_SECONDS)
            now, readings = wire.now(), self._poll()
            if any(_apart(readings[id], anchor[id].position) > resolution for id in readings):
                anchor, still_since = readings, now
            there = all(
                not reading.moving and _apart(reading, self.goals[id]) <= resolution
                for id, reading in readings.items()
            )
            stuck = now >= due and now - still_since >= STALL_SECONDS
            if (there or stuck) and now - still_since >= self._pace.settle:
                return readings
        raise PlantError(
            "The arm did not come to rest. Check for a loose or overloaded joint that shakes."
        )

    def _poll(self) -> dict[int, Reading]:
        """Read every servo. A complaint counts if it is repeated, since checksums are short."""
        readings = {}
        for id, joint in self._by_id.items():
            readings[id] = self.bus.read(id)
            if self._complaint(joint, readings[id]):
                readings[id] = self.bus.read(id)
                _refuse([self._complaint(joint, readings[id])])
        self.seen = _positions(readings)
        return readings

    def _complaint(self, joint: ServoJoint, reading: Reading) -> str | None:
        if (problem := unwell(joint, self.servos[joint.id], reading)) or not self.engaged:
            return problem
        if reading.torque is False:
            return f"{joint} has lost its torque. Check its power supply and its load."
        ours = (None, self.goals[joint.id], self._left.get(joint.id))
        if self._sole_master and reading.goal not in ours:
            return (
                f"{joint} has a goal that was not sent from here: another program is using "
                f"{self.bus.wire.name}. Close it."
            )
        return None

    def _unheard(self, readings: dict[int, Reading]) -> dict[int, str]:
        """What to say of each servo that has not taken its goal."""
        codec, unheard = self.bus.codec, {}
        for id, goal in self.goals.items():
            joint, reading = self._by_id[id], readings[id]
            if not codec.measures and _apart(reading, goal) > codec.resolution:
                unheard[id] = (
                    f"{joint} is not being sent its pulse of {goal} µs. "
                    "Check the board's own limits."
                )
            elif reading.goal not in (None, goal):
                unheard[id] = f"{joint} did not take its goal. Switch its power off and on."
        return unheard

    def _stalls(self, positions: dict[int, int]) -> dict[int, str]:
        """What to say of each joint that is further from its goal than its load explains."""
        if not self.bus.codec.measures:
            return {}
        stalled = self.sag.stalled(self.angles(self.goals), self.angles(positions))
        return {
            joint.id: f"{joint} stalled at {joint.degrees(positions[joint.id]):.1f}° on its way to "
            f"{joint.degrees(self.goals[joint.id]):.1f}°, which its load does not explain. "
            "Clear what blocks it, or narrow its limits for a new run."
            for joint in compress(self.joints, stalled)
        }

    def _seconds(self, origin: dict[int, int], goals: dict[int, int], *, slowly: bool) -> float:
        turn = max(abs((goals[id] - origin[id]) / self._by_id[id].scale) for id in goals)
        return turn / (self._pace.speed * (EASING if slowly else 1))

    def _packet(self, origin: dict[int, int], goals: dict[int, int], *, slowly: bool) -> bytes:
        """Speeds in proportion to distance, so that the joints arrive together."""
        return self._timed_packet(origin, goals, self._seconds(origin, goals, slowly=slowly))

    def _timed_packet(self, origin: dict[int, int], goals: dict[int, int], seconds: float) -> bytes:
        def speed(id: int) -> float:
            if distance := abs(goals[id] - origin[id]):
                return distance / seconds
            return self._pace.speed * EASING * abs(self._by_id[id].scale)

        return self.bus.codec.move(
            [Goal(self.servos[id], goal, speed(id), seconds) for id, goal in goals.items()]
        )


def _positions(readings: Mapping[int, Reading]) -> dict[int, int]:
    return {id: reading.position or 0 for id, reading in readings.items()}


def _apart(reading: Reading, position: int | None) -> int:
    return abs((reading.position or 0) - (position or 0))


def _refuse(problems: Iterable[str | None]) -> None:
    if found := [problem for problem in problems if problem]:
        raise PlantError(" ".join(found))
