"""What going to a point and following a path share: poses that are free, and the run-up to them."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array, Mask
from armexplore.core.box import Box
from armexplore.core.units import in_mm
from armexplore.errors import BadInput, OutOfReach, UnsafeMove
from armexplore.interfaces import Plant
from armexplore.kinematics.goals import Goals, as_targets
from armexplore.kinematics.inverse import Solution, Solver
from armexplore.kinematics.urdf.drawing import check_held_as_in
from armexplore.learners.model import BaseModel
from armexplore.plants.serial.plant import SerialPlant
from armexplore.run.results import Run
from armexplore.safety.guard import Guard


class Pilot:
    """Plans for an arm with a model of it, and moves nothing.

    `links` are poses in the middle of the backlash. A command leads them by half of the play.
    """

    def __init__(
        self, plant: Plant, model: BaseModel | Run, pinned: Mapping[str, float] | None
    ) -> None:
        if isinstance(plant, SerialPlant):
            plant.unload()
        self.arm = Guard(plant)
        self.model = model.model if isinstance(model, Run) else model
        if not isinstance(self.model, BaseModel):
            raise BadInput(f"Give a model or a run, not {model!r}. `load_model` opens a folder.")
        if self.model.maps_from != "commanded":
            raise BadInput("This model takes measured angles. Move with the one that it came from.")
        self.arm.spec.check_joints_of(self.model.spec, "The model")
        self.arm.spec.check_zeroing_of(self.model.spec, "The model")
        check_held_as_in(self.arm.spec, self.model.spec, "The model")
        self.arm.rules.inform(self.model)
        self.solver = Solver(self.model, self._within_play(pinned or {}), pinned)

    def targets(self, points: ArrayLike) -> Array:
        return as_targets(points, self.solver.coordinates)

    def solve(self, goal: Goals, near: Array) -> Solution:
        """The links for one goal. It is an error if the arm cannot get there."""
        rules = self.arm.rules

        def free(links: Array) -> Mask:
            """A detour in the run-up would leave a joint on the wrong side of its play."""
            way = self._run_up(near, links)
            steps = (rules.clear(way[0]), *(rules.allowed(*move) for move in pairwise(way)))
            return np.logical_and.reduce([*steps, rules.clear(way[-1])])

        solution, point = self.solver.solve(goal, near, free), goal.points[0].round(6).tolist()
        if solution.blocked:
            run_up, command = self.approach(near, solution.angles[0])
            why = rules.why_not_clear(command) or rules.why_not_clear(run_up)
            raise UnsafeMove(
                f"{point} m cannot be reached safely: "
                f"{why or 'there is no room to take up the backlash'}. "
                "No other pose for it is free. The arm has not moved."
            )
        if not solution.reached:
            raise OutOfReach(
                f"{point} m is out of reach: inside its joint limits the tip comes no "
                f"nearer than {in_mm(solution.miss[0])}. The arm has not moved."
            )
        return solution

    def approach(self, pose: Array, links: Array) -> tuple[Array, Array]:
        """A pose to come by on the way from `pose`, and the command: (..., J) each."""
        sides = np.where(links >= pose, 1.0, -1.0)
        return self.leading(links, -2 * sides), self.leading(links, sides)

    def leading(self, links: Array, sides: Array) -> Array:
        """The commands (..., J) that push the links there, rising (+1) or falling (−1)."""
        play = self.model.backlash_at(np.atleast_2d(links)).reshape(links.shape)
        return self.arm.spec.limits.clip(links + sides * play / 2)

    def check_route(self, *poses: Array) -> None:
        for origin, target in pairwise(poses):
            self.arm.rules.route(origin, target)

    def _run_up(self, pose: Array, links: Array) -> Array:
        """The straight steps of each `approach` to links (N, J): (steps + 1, N, J)."""
        run_ups, commands = self.approach(pose, links)
        steps = np.ceil(np.abs((commands - run_ups) / self.arm.spec.max_step).max(initial=1))
        return self.arm.spec.limits.clip(np.linspace(run_ups, commands, int(steps) + 1))

    def _within_play(self, pinned: Mapping[str, float]) -> Box:
        """Where the links can be pushed to, from either side."""
        spec = self.arm.spec
        play = np.minimum(self.model.backlash, spec.limits.span)
        inset = np.where([name in pinned for name in self.model.spec.joints], 0, play / 2)
        return Box(spec.lower + inset, spec.upper - inset)
