"""Driving an arm along poses that someone else chose, all checked before the first move."""

from collections.abc import Iterator, Sequence

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec, KeepOut
from armexplore.errors import BadInput, UnsafeMove
from armexplore.interfaces import Learner, Observation, Simulated
from armexplore.safety.detour import straight
from armexplore.safety.guard import Guard
from armexplore.safety.rules import Rules
from armexplore.safety.step import ROUNDING

_LEVEL = np.cos(np.radians(5))
_ASK_TO_TOUCH = (
    " To let the hand come down to the table, as it does to pick something up, add --touch-table. "
    "Nothing then keeps it from pressing on the table, so stay near the power switch."
)


def table_of(spec: ArmSpec) -> KeepOut | None:
    """The lowest zone that is a level plane under the arm."""
    planes = [zone for zone in spec.keep_out if isinstance(zone, KeepOut)]
    level = [zone for zone in planes if zone.normal[2:] and zone.normal[2] > _LEVEL]
    return min(level, key=lambda zone: zone.offset, default=None)


class Retracing:
    """A trajectory that is safe for `arm`, which may have `visited` its poses before.

    With `touch_table`, the last link may meet the table between one pose and the next, but not on
    its way to the first.
    """

    def __init__(
        self,
        arm: Guard,
        poses: Sequence[Array],
        *,
        interpolate: bool,
        visited: bool,
        touch_table: bool,
    ) -> None:
        self._arm, self._poses, self._visited = arm, poses, visited
        self._table, self._touch_table = table_of(arm.spec), touch_table
        if touch_table and self._table is None:
            raise BadInput("No keep-out zone of this arm is a table. Leave --touch-table out.")
        self.low: dict[int, Array] = {}
        """The steps (N, J) of each move that enters the table's allowance, by its number."""
        pose = self._start = self._starting_pose()
        for number, target in enumerate(poses, start=1):
            try:
                self._check(number, pose, target, interpolate)
            except UnsafeMove as error:
                raise UnsafeMove(
                    f"At move {number}: {error} The arm has not moved."
                    + self._advice(number, pose, target, interpolate)
                ) from error
            pose = target

    def drive(self, learner: Learner) -> Iterator[Observation]:
        arm = self._arm
        if not np.array_equal(self._start, arm.plant.pose):
            arm.plant.move(self._start, read=False)
        for number, target in enumerate(self._poses, start=1):
            if not self.low:  # or a draft might take back, half way, what was allowed
                arm.heed(learner)
            if number in self.low:
                for step in self.low[number][:-1]:
                    arm.move(step, read=False)
                yield arm.move(target)
            else:
                yield arm.reach(target, visited=self._visited)

    def _starting_pose(self) -> Array:
        """Where the arm is. A simulated one is spared the search for a way to a far first pose."""
        plant, rules, first = self._arm.plant, self._arm.rules, self._poses[0]
        if isinstance(plant, Simulated) and rules.clearances and self._jumps(plant.pose, first):
            return first if rules.allowed(first, first[None])[0] else plant.pose
        return plant.pose

    def _check(self, number: int, pose: Array, target: Array, interpolate: bool) -> None:
        rules = self._arm.rules
        if number > 1 and not interpolate and self._jumps(pose, target):
            rules.check(pose, target)
        if number > 1 and self._touch_table and not rules.clear(np.array([pose, target])).all():
            self.low[number] = self._pass_over(rules, pose, target)
        else:
            rules.route(pose, target, visited=self._visited)

    def _pass_over(self, rules: Rules, pose: Array, target: Array) -> Array:
        assert self._table
        way = np.vstack([pose, straight(pose, target, rules.spec.max_step)[1:-1], target])
        rules.pass_over(self._table, way)
        return way[1:]

    def _advice(self, number: int, pose: Array, target: Array, interpolate: bool) -> str:
        """The option that would let a refused move through, if there is one."""
        if number == 1 or not self._arm.spec.limits.contains(target):
            return ""
        if not interpolate and self._jumps(pose, target):
            return " --interpolate adds steps in between."
        if self._touch_table or self._table is None:
            return ""
        try:
            self._pass_over(Rules(self._arm.spec), pose, target)
        except UnsafeMove:
            return ""
        return _ASK_TO_TOUCH

    def _jumps(self, pose: Array, target: Array) -> bool:
        return bool((np.abs(target - pose) > self._arm.spec.max_step + ROUNDING).any())
