"""From a line in space to timed commands. Nothing moves.

The links are tracked along the line from one pose to the next, so they keep to one branch of the
inverse. Each command leads them by half of the play. Where a joint reverses, the tip waits while
that joint alone crosses its play.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.core.spec import default_step
from armexplore.core.units import in_mm
from armexplore.errors import BadInput, OutOfReach, UnsafeMove
from armexplore.kinematics.backlash import approach_along
from armexplore.kinematics.goals import Goals
from armexplore.kinematics.polylines import halfway, interpolated, lengths, subdivided
from armexplore.run.pilot import Pilot

_PERIOD = 0.05
"""The time from one command to the next, s."""
_STEP_SECONDS = 0.2
"""No joint covers its default step faster, so the tip slows near a singularity."""
_LONGEST_STEP, _KEY_SPACING = 0.02, 0.05
"""Shares of the workspace's size. Key poses are solved in turn, and those between all at once."""
_HALVINGS = 10
_OTHER_STARTS = 8
_SAME_POSE = 0.01  # rad
_FINEST = 1e-6  # m


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One unbroken line, as the arm is told to make it."""

    run_up: Array
    """The pose to come by, (J,)."""
    commands: Array
    """(N, J)"""
    points: Array
    """Where each should put the tip, (N, D)."""
    seconds: Array
    """From each command to the next, (N − 1,)."""
    angle_miss: float
    """The most by which the model expects the wanted direction or rotation to be missed, rad."""

    @property
    def length(self) -> float:
        return float(lengths(self.points).sum())


@dataclass(frozen=True, eq=False)
class Tracer:
    pilot: Pilot
    speed: float
    """Of the tip, m/s."""
    tolerance: float
    """How far the model's tip may stray from the line, m."""
    axes: Array
    """As in `Goals`, for the whole line: (K, 3)."""

    def __post_init__(self) -> None:
        if not (isinstance(self.speed, Real) and 0 < self.speed < np.inf):
            raise BadInput(f"`speed` must be above zero, in m/s, not {self.speed!r}.")
        if not (isinstance(self.tolerance, Real) and _FINEST <= self.tolerance < np.inf):
            raise BadInput(f"`tolerance` must be {_FINEST:g} m or more, not {self.tolerance!r}.")

    def trace(self, line: Array, pose: Array) -> Trajectory:
        """Along `line` (N, D), for an arm at `pose`: on the nearest branch that lasts the way."""
        solver = self.pilot.solver
        spacing = min(self.speed * _PERIOD, _LONGEST_STEP * solver.size)
        points = subdivided(line, lengths(line) / spacing)
        tried: list[Array] = []
        refusals = []
        for near in [pose, *solver.landmarks[:_OTHER_STARTS]]:
            first = self.pilot.solve(self._goals(points[:1]), near).angles[0]
            if all(np.abs((first - other) / solver.units).max() > _SAME_POSE for other in tried):
                tried.append(first)
                try:
                    return self._checked(self._timed(*self._tracked(points, first)), pose)
                except (OutOfReach, UnsafeMove) as refusal:
                    refusals.append(refusal)
        raise refusals[0]

    def _tracked(self, points: Array, first: Array) -> tuple[Array, Array]:
        """The points, with more where a step would bow, and the links (N, J) at each."""
        model, way = self.pilot.model, np.r_[0, lengths(points).cumsum()]
        stages = way // (_KEY_SPACING * self.pilot.solver.size)
        keys = np.union1d(np.unique(stages, return_index=True)[1], [len(way) - 1])
        poses = [first]
        for key in keys[1:]:
            poses.append(self._reaching(self._goals(points[key][None]), poses[-1][None])[0])
        links = self._between(points, interpolated(way, way[keys], np.array(poses)))
        for _ in range(_HALVINGS):
            bows = model.predict(halfway(links)) - halfway(model.predict(links))
            bowed = np.flatnonzero(np.linalg.norm(bows, axis=1) > self.tolerance / 4)
            if len(bowed) == 0:
                return points, links
            middles = halfway(points)[bowed]
            links = np.insert(links, bowed + 1, self._between(middles, halfway(links)[bowed]), 0)
            points = np.insert(points, bowed + 1, middles, 0)
        raise OutOfReach(
            f"The path cannot be followed through {middles[0].round(4).tolist()} m: the joints "
            "would have to jump there. Move the path. The arm has not moved."
        )

    def _between(self, points: Array, starts: Array) -> Array:
        """Each keeps its start's direction, so a joint that hardly helps does not wander."""
        axes = self.pilot.model.tangent(starts, len(self.axes)).axes
        return self._reaching(Goals(points, axes), starts)

    def _reaching(self, goals: Goals, starts: Array) -> Array:
        fit = self.pilot.solver.fit(starts, goals)
        if (short := fit.misses > max(self.tolerance / 4, self.pilot.solver.doubt)).any():
            raise OutOfReach(
                f"The path leaves the arm's reach at {goals.points[short][0].round(4).tolist()} m, "
                f"by {in_mm(fit.misses[short][0])}. The arm has not moved."
            )
        return fit.poses

    def _timed(self, points: Array, links: Array) -> Trajectory:
        pilot, spec = self.pilot, self.pilot.arm.spec
        units = pilot.solver.units
        usual_step = default_step(spec.sliding) * np.where(spec.sliding, 1, units)
        sides = _sides(links / units / (self.tolerance / 16 / pilot.solver.size))
        arriving, leaving = pilot.leading(links, sides), np.vstack([sides[1:], sides[-1]])
        commands = np.hstack([arriving, pilot.leading(links, leaving)]).reshape(-1, links.shape[1])
        parts = np.abs(np.diff(commands, axis=0) / np.minimum(spec.max_step, units)).max(axis=1)
        commands = spec.limits.clip(subdivided(commands, parts))
        targets = subdivided(points.repeat(2, axis=0), parts)
        strides = np.abs(np.diff(commands, axis=0) / usual_step).max(axis=1)
        seconds = np.maximum(lengths(targets) / self.speed, _STEP_SECONDS * strides)
        angle_miss = pilot.solver.fit(links, self._goals(points), levers=()).angle_misses.max()
        run_up = pilot.leading(links[0], -2 * sides[0])
        return Trajectory(run_up, commands, targets, seconds, float(angle_miss))

    def _checked(self, trajectory: Trajectory, pose: Array) -> Trajectory:
        try:
            self.pilot.arm.rules.check_way(trajectory.commands)
            self.pilot.check_route(pose, trajectory.run_up, trajectory.commands[0])
        except UnsafeMove as refusal:
            raise UnsafeMove(f"The path is not safe. {refusal} The arm has not moved.") from None
        return trajectory

    def _goals(self, points: Array) -> Goals:
        return Goals(points, np.broadcast_to(self.axes, (len(points), *self.axes.shape)))


def _sides(links: Array) -> Array:
    """Whether each joint arrives at each pose (N, J) rising (+1) or falling (−1).

    It takes 2 units to count as a reversal. At first, a joint is on the side that it will need.
    """
    trailing = approach_along(links, np.ones(links.shape[1]))
    pushed: Mask = np.abs(trailing) > 1 - 1e-6
    latest = np.maximum.accumulate(np.arange(len(links))[:, None] * pushed, axis=0)
    known = np.take_along_axis(trailing, np.maximum(latest, pushed.argmax(axis=0)), axis=0)
    return np.where(known < 0, -1.0, 1.0)
