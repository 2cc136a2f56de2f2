"""A physical arm: its servos, its safety rules and its tip sensor."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array, frozen
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput, PlantError
from armexplore.interfaces import Missing, Observation, Plant, TipSensor
from armexplore.kinematics.urdf.tree import Tree
from armexplore.plants.serial.gliding import glide
from armexplore.plants.serial.joint import ServoJoint
from armexplore.plants.serial.loads import freeing
from armexplore.plants.serial.motion import Motion
from armexplore.safety.rules import Rules

IN_PLACE = 0.02
"""A held joint this near to its place has only sagged, and has no way to check, rad."""
_START_CHOICES = 256


class SerialPlant(Plant):
    """The joints in `spec` are explored. The others stay at the angles in `held`, by name.

    Nothing is written to a servo before the first move. That move, and the first after a stop or
    a release, takes hold of the arm wherever it then is, and eases it back to `pose`. If held
    joints must be swung to their places, the arm starts from a pose that is clear with them there.
    Every move is checked by `rules`, which a `Guard` replaces with its own, better informed.
    """

    def __init__(
        self, spec: ArmSpec, motion: Motion, held: dict[str, float], sensor: TipSensor
    ) -> None:
        self.spec, self.pose, self.rules = spec, spec.start, Rules(spec)
        self.motion, self._held, self._sensor = motion, held, sensor
        self.dear = sensor.dear
        self._joints = {joint.name: joint for joint in motion.joints}
        self._explored = [self._joints[name] for name in spec.joints]
        self._moving, self._reading = False, True
        if self._out_of_place(here := motion.locate()):
            self.pose = self._clear_start(here)
            self.spec = replace(spec, start=self.pose)
            self.rules = Rules(self.spec)
        if spec.rest is not None:
            self._may_lie_at(self._held_ticks() | self._ticks(spec.rest))

    def move(self, angles: Array, *, read: bool = True) -> Observation:
        target = frozen(angles)
        self.rules.check(self.pose, target)
        with self._in_motion():
            return self._move(target, read)

    def glide(self, poses: Array, seconds: Array) -> None:
        """Reach each pose (N, J) no sooner than `seconds` (N,) after the one before."""
        self.rules.check_way(way := np.vstack([self.pose, poses]))
        with self._in_motion():
            self._move(self.pose, read=False)
            glide(self.motion, zip(map(self._ticks, poses), seconds.tolist(), strict=True))
            self.pose = frozen(way[-1])

    def check_spare(self, name: str, angle: float) -> None:
        """Refuse to turn a joint that the model or the safety rules count on, or to turn it far."""
        drawn = Tree(self.spec.drawing.urdf).joints if self.spec.drawing else ()
        spare = [each for each in self._joints if each not in (*self.spec.joints, *drawn)]
        if name not in spare:
            raise BadInput(
                f"{name!r} is not a joint that is neither explored nor in the arm's URDF. "
                f"This arm has {', '.join(spare) or 'none'}."
            )
        if not (joint := self._joints[name]).lower <= angle <= joint.upper:
            raise BadInput(f"{np.degrees(angle):.4g}° is outside the limits of {joint}.")

    def turn_spare(self, name: str, angle: float) -> None:
        """Ease a joint such as a pen's lift to an angle, and hold it there."""
        self.check_spare(name, angle)
        self._held = self._held | {name: angle}
        with self._in_motion():
            self._move(self.pose, read=False)
            self.motion.go(self._held_ticks(), slowly=True)

    def stop(self) -> None:
        """Between moves the servos are holding already, and nothing is sent."""
        if self._moving and self.motion.engaged:
            try:
                self.motion.hold()
            finally:
                self.pose = self._pose(self.motion.goals)
        self._moving = False

    def unload(self) -> None:
        """Stop allowing for the target that the tip holds in a run, unless the sensor sees it."""
        drawing = self.spec.drawing
        if drawing and drawing.carried and isinstance(self._sensor.read(), Missing):
            self.spec = replace(self.spec, drawing=drawing.unladen())
            self.rules = Rules(self.spec)

    def go_by_encoders(self) -> None:
        """Take no more readings from a camera or a person, for motion that they cannot follow."""
        has_encoders = self.motion.bus.codec.measures
        if has_encoders and self.spec.drawing and (self.dear or self.spec.measures):
            self.unload()
            self.spec, self._reading = replace(self.spec, measures=None), False

    def release(self) -> None:
        self.motion.release()

    def close(self) -> None:
        """The servos get back their own speeds and accelerations, and go on holding."""
        atexit.unregister(self.close)
        with ExitStack() as closing:
            closing.callback(self._sensor.close)
            closing.callback(self.motion.bus.wire.close)
            self.motion.restore()

    @contextmanager
    def _in_motion(self) -> Iterator[None]:
        """Whatever interrupts the block stops the arm."""
        self._moving = True
        try:
            yield
        except BaseException as cause:
            try:
                self.stop()
            except PlantError as error:
                if str(error) != str(cause):
                    cause.add_note(f"Not every servo could be told to hold: {error}")
            raise
        self._moving = False

    def _move(self, target: Array, read: bool) -> Observation:
        starting = not self.motion.engaged
        if starting:
            self._take_hold()
        else:
            self.motion.confirm()  # A new goal would jerk up an arm that has since dropped.
        self.pose = target
        self.motion.go(self._ticks(target), slowly=starting or not read)
        reading = self._sensor.read() if read and self._reading else Missing("in transit")
        positions = self.motion.confirm()  # An arm that gave way meanwhile must leave no sample.
        measured = _angles(self._explored, positions) if self.motion.bus.codec.measures else None
        if not self._reading:
            return Observation(target, None, measured)
        return Observation.of(target, reading, measured)

    def _take_hold(self) -> None:
        """Check the whole way in, then go."""
        here = self.motion.locate()
        rules, goal = self._way_in(here), self._ticks(self.pose) | self._held_ticks()
        joints = [self._joints[name] for name in rules.spec.joints]
        if len(joints) == len(self._explored):
            route = rules.route(self._pose(here), self.pose, visited=True)
        else:
            route = rules.route(rules.spec.start, _angles(joints, goal))
        self._may_lie_at(here)
        atexit.register(self.close)
        self.motion.engage()
        routed = {joint.id for joint in joints}
        self.motion.go({id: goal[id] for id in goal.keys() - routed}, slowly=True)
        for waypoint in route:
            self.motion.go(_ticks(joints, waypoint), slowly=True)

    def _way_in(self, here: dict[int, int]) -> Rules:
        """The rules for the explored joints and, after them, the held ones out of place."""
        drawing, swung = self.spec.drawing, self._out_of_place(here)
        if not (drawing and swung):
            return Rules(self.spec)
        joints = [*self._explored, *(self._joints[name] for name in swung)]
        limits = Box(*np.array([(joint.lower, joint.upper) for joint in joints]).T)
        return Rules(
            ArmSpec.create(
                limits.lower,
                limits.upper,
                max_step=[joint.max_step for joint in joints],
                start=limits.clip(_angles(joints, here)),
                joints=[joint.name for joint in joints],
                drawing=freeing(drawing, swung),
                keep_out=self.spec.keep_out,
            )
        )

    def _out_of_place(self, here: dict[int, int]) -> list[str]:
        """The held joints of the drawing that have yet to be swung to their places."""
        joints = [
            self._joints[name] for name in (self.spec.drawing.held if self.spec.drawing else ())
        ]
        return [
            j.name
            for j in joints
            if abs(j.angle(j.clip(here[j.id])) - self._held[j.name]) > IN_PLACE
        ]

    def _clear_start(self, here: dict[int, int]) -> Array:
        """The pose nearest to the present one that is clear once the held joints are in place."""
        poses = np.vstack([self.pose, self.spec.limits.spread(_START_CHOICES)])
        distances = np.linalg.norm(poses - self.pose, axis=1)
        places = np.tile([self._held[name] for name in self._out_of_place(here)], (len(poses), 1))
        clear = self.rules.clear(poses) & self._way_in(here).clear(np.hstack([poses, places]))
        return frozen(poses[np.where(clear, distances, np.inf).argmin()])

    def _may_lie_at(self, ticks: dict[int, int]) -> None:
        self.motion.sag.resting_poses.append(self.motion.angles(ticks))

    def _held_ticks(self) -> dict[int, int]:
        held = ((self._joints[name], angle) for name, angle in self._held.items())
        return {joint.id: joint.ticks(angle) for joint, angle in held}

    def _ticks(self, pose: Array) -> dict[int, int]:
        return _ticks(self._explored, pose)

    def _pose(self, ticks: dict[int, int]) -> Array:
        return frozen(self.spec.limits.clip(_angles(self._explored, ticks)))


def _ticks(joints: list[ServoJoint], pose: Array) -> dict[int, int]:
    return {joint.id: joint.ticks(angle) for joint, angle in zip(joints, pose, strict=True)}


def _angles(joints: list[ServoJoint], ticks: dict[int, int]) -> Array:
    return frozen([joint.angle(ticks[joint.id]) for joint in joints])
