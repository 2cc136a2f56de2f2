"""Bringing the hand down close to a table that a camera has seen.

A keep-out zone allows for the doubt of a drawing, and for joints anywhere in their dead bands. A
model in the sheet's frame knows the table better than that, and knows which side of its dead band
each joint is on along a given way. So the last stretch is checked by the model, step by step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import KeepOut
from armexplore.core.units import in_mm
from armexplore.errors import UnsafeMove
from armexplore.kinematics.goals import Goals
from armexplore.kinematics.urdf.shapes import parts_of
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.kinematic.view import Mounting
from armexplore.learners.touches import on_sheet
from armexplore.run.pilot import Pilot

_DEVIATIONS = 3.0
_LEAST = 0.001
"""The clearance that stays however sure the model is, m."""
_SAME_HEIGHT, _SAME_TILT = 0.006, np.radians(2)
"""A zone this near to the sheet's plane is the table that the sheet lies on."""
_RISES = np.arange(0.02, 0.15, 0.01)
"""Heights above the target from which the descent may start."""
_LEFT = np.append(0.85 ** np.arange(28), 0)[:, None]
"""The share of the way that is left at each step. They shorten as the table nears."""
_PASSES = 4


@dataclass(frozen=True)
class Landing:
    pilot: Pilot
    model: KinematicModel
    table: KeepOut

    @classmethod
    def of(cls, pilot: Pilot) -> Self | None:
        """None, unless the model's frame is that of a sheet on one of the arm's zones."""
        if (model := on_sheet(pilot.model)) is None:
            return None
        *up, height = Mounting.of(model.forward, model.spec).base[2]
        for zone in (zone for zone in pilot.arm.spec.keep_out if isinstance(zone, KeepOut)):
            level = np.dot(zone.normal, up[: len(zone.normal)]) > np.cos(_SAME_TILT)
            if level and abs(zone.offset + height) < _SAME_HEIGHT:
                return cls(pilot, model, zone)
        return None

    def way(self, goal: Goals, near: Array) -> tuple[Array, float] | None:
        """Commands (N, J) from a clear pose down to a goal that is low, and its miss in angle.

        The hand points down, unless the goal says otherwise.
        """
        pilot, point = self.pilot, goal.points[0]
        aimed = goal if goal.axes.size else Goals.of(goal.points, (0, 0, -1), None)
        solution = pilot.solver.solve(aimed, near, None)
        if point[2] > _RISES[-1] or not solution.reached[0]:
            return None
        links = solution.angles[0]
        jacobian = self.model.jacobian(links)
        lifted = links + np.outer(_RISES, np.linalg.pinv(jacobian)[:, 2])
        starts = pilot.leading(lifted, 2 * np.sign(lifted - links))
        if not (clear := pilot.arm.rules.clear(starts)).any():
            return None
        start, command = starts[clear.argmax()], links
        for _ in range(_PASSES):
            way = command + _LEFT * (start - command)
            command = pilot.leading(links, self._sides(way).mean(axis=0)[-1])
        way = command + _LEFT * (start - command)
        self._check(way, jacobian[2], point)
        pilot.arm.rules.pass_over(self.table, way)
        return way, float(solution.angle_miss[0] * bool(goal.axes.size))

    def _sides(self, way: Array) -> Array:
        """Of the dead bands along a way, (2, N, J), if the joints arrive falling or rising."""
        arrivals = (np.vstack([way[0] + far, way]) for far in (0.3, -0.3))
        return np.array([self.model.forward.approach_along(path)[1:] for path in arrivals])

    def _check(self, way: Array, slopes: Array, point: Array) -> None:
        """`slopes` (J,) are those of the tip's height. A joint that trails while rising is low."""
        sides, drawing = self._sides(way), self.pilot.arm.spec.drawing
        assert drawing
        frames = self.model.predict_pose(way, np.where(slopes > 0, sides.max(0), sides.min(0)))
        hand = [part for part in parts_of(drawing) if part.body == parts_of(drawing)[-1].body]
        lowest = np.min([(frames[:, 2, :3] @ p.points.T).min(axis=1) - p.radius for p in hand], 0)
        lowest += frames[:, 2, 3]
        # The motors keep no common time, so those that lower the hand may all go first.
        lowest[1:] = np.minimum(
            lowest[1:], lowest[:-1] + (np.diff(way, axis=0) * slopes).clip(max=0).sum(1)
        )
        jitter = slopes * self.model.noise[: len(slopes)]
        variance = self.model.covariance(way[-1])[2, 2] + jitter @ jitter
        if lowest.min() < (needed := max(_DEVIATIONS * np.sqrt(variance), _LEAST)):
            advice = " `armexplore touch` lowers that doubt." * (self.model.tip_root is None)
            advice = " Take the printed target out of the gripper." if drawing.carried else advice
            raise UnsafeMove(
                f"{point.round(6).tolist()} m is too low: the hand would come to "
                f"{in_mm(lowest.min(), 2)} above the table, and the model's doubt there asks for "
                f"{in_mm(needed, 2)}. The arm has not moved.{advice}"
            )
