"""Which moves are safe: those that keep every rule."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.core.spec import ArmSpec, Zone, default_step
from armexplore.errors import UnsafeMove
from armexplore.interfaces import Allowed, Model
from armexplore.safety.clearance import Clearance
from armexplore.safety.detour import find_way, straight
from armexplore.safety.keep_out import Zones
from armexplore.safety.limits import JointLimits
from armexplore.safety.rule import Rule
from armexplore.safety.self_collision import self_collision
from armexplore.safety.step import StepBox
from armexplore.safety.way_out import step_out

_STRIDE = 0.5
"""Among obstacles, a route takes this share of the default step, and so passes closer."""
_MOST_STEPS_OUT = 200


class Rules:
    """The moves that one arm may make. A bad move is refused, never clamped."""

    def __init__(self, spec: ArmSpec) -> None:
        self.spec = spec
        self._bounds = (JointLimits(spec), StepBox(spec))
        self._zones = Zones(spec) if spec.keep_out else None
        itself = self_collision(spec.drawing) if spec.drawing else None
        self.clearances: list[Clearance] = [rule for rule in (self._zones, itself) if rule]
        """The rules that keep the links from touching anything."""
        self._passed: set[tuple[bytes, bytes]] = set()
        self._just_allowed: set[tuple[bytes, bytes]] = set()
        """A planner's choice is among these, and need not be worked out twice."""
        self._steps_out: set[tuple[bytes, bytes]] = set()

    def allowed(self, origin: Array, targets: Array) -> Mask:
        """Whether each move is safe, from (J,) or (C, J) to (C, J): (C,).

        From a pose to itself, this asks whether the pose is one to go to.
        """
        if not self.clearances:
            return self._in_bounds(origin, targets)
        safe = _keeping([self._in_bounds, *(r.allows for r in self.clearances)], origin, targets)
        if origin.ndim == 1:
            self._just_allowed = {(origin.tobytes(), target.tobytes()) for target in targets[safe]}
        return safe

    def clear(self, poses: Array) -> Mask:
        """Whether the links are clear of everything at each pose (N, J), limits aside: (N,)."""
        return _keeping([rule.allows for rule in self.clearances], poses, poses)

    def why_not_clear(self, pose: Array) -> str | None:
        return _objection(self.clearances, pose, pose)

    def check(self, origin: Array, target: Array) -> None:
        """Raise `UnsafeMove`, with the reason, unless this one move may be made.

        Beside the allowed moves, the arm may stay where it is, take its `step_out`, and follow
        the latest `route`.
        """
        self._check_bounds(origin, target)
        if not self.clearances or (origin.tobytes(), target.tobytes()) in self._passed:
            return
        if np.array_equal(origin, target):
            self._check_possible(target)
        elif not self._is_one_step(origin, target):
            _enforce(self.clearances, origin, target)

    def check_way(self, way: Array) -> None:
        """The same for each move of a whole way (N, J)."""
        for move in np.flatnonzero(~self.allowed(way[:-1], way[1:])):
            self.check(way[move], way[move + 1])

    def step_out(self, pose: Array) -> Array | None:
        """Where to go next from a pose that is inside a margin. None, if it is clear."""
        if self.clear(pose[None])[0]:
            return None
        if (step := self._step_out(pose)) is None:
            self._check_possible(pose)
            raise self._cornered(pose)
        self._steps_out.add((pose.tobytes(), step.tobytes()))
        return step

    def way_out(self, pose: Array) -> Array:
        """The poses (N + 1, J) by which the arm gets clear, from `pose` on."""
        self._check_possible(pose)
        way = [pose]
        while (step := self.step_out(way[-1])) is not None:
            if len(way) > _MOST_STEPS_OUT:
                raise self._cornered(pose)
            way.append(step)
        return np.array(way)

    def route(self, origin: Array, target: Array, *, visited: bool = False) -> Array:
        """Safe steps (N, J) that end at `target`: straight, or else round what is in the way.

        Only a pose that the arm is known to fit may be inside a margin: its start, its rest
        pose, or one that it has `visited`. It is entered the way that it would be left.
        """
        self._check_bounds(target, target)
        if origin.shape != target.shape or not np.isfinite(origin).all():
            raise UnsafeMove("Refused a move: the present pose is not known.")
        if self.clearances:
            way = self._way_round(origin, target, visited)
        else:
            way = straight(origin, target, self.spec.max_step)
        way[1:] = self.spec.limits.clip(way[1:])
        self._passed = {(before.tobytes(), after.tobytes()) for before, after in pairwise(way)}
        for before, after in pairwise(way):
            self._check_bounds(before, after)
        return way[1:]

    def pass_over(self, table: Zone, way: Array) -> None:
        """Let the arm take a `way` (N, J) on which the caller answers for the hand and table."""
        rules = [*self._bounds, *self._sparing_the_hand(table)]
        for before, after in pairwise(way):
            _enforce(rules, before, after)
            self._check_possible(after)
            self._steps_out.add((before.tobytes(), after.tobytes()))

    def clear_over(self, table: Zone, origins: Array, targets: Array) -> Mask:
        """Whether moves (N, J) are clear of everything, but for the hand of the table: (N,)."""
        return _keeping([rule.allows for rule in self._sparing_the_hand(table)], origins, targets)

    def inform(self, model: Model) -> None:
        """Take note of what has been learned about where the tip goes."""
        if self._zones:
            self._zones.inform(model)
            self._just_allowed.clear()

    def _sparing_the_hand(self, table: Zone) -> list[Clearance]:
        assert self._zones
        others = [rule for rule in self.clearances if rule is not self._zones]
        return [self._zones.sparing_the_hand(self.spec.keep_out.index(table)), *others]

    def _way_round(self, origin: Array, target: Array, visited: bool) -> Array:
        spec = self.spec
        self._check_possible(origin)
        if np.array_equal(origin, target) or self._is_one_step(origin, target):
            return np.array([origin, target])
        known = [spec.start] if spec.rest is None else [spec.start, spec.rest]
        if any(np.array_equal(target, pose) for pose in known):
            # As it was checked before the run: to a learned model, a resting arm sags into things.
            entering = Rules(spec).way_out(target)
        else:
            if not visited:
                _enforce(self.clearances, target, target)
            entering = self.way_out(target)
        stride = np.minimum(spec.max_step, _STRIDE * default_step(spec.sliding))
        way = find_way(self.way_out(origin), entering, self.allowed, stride, spec.limits)
        if way is None:
            raise UnsafeMove(
                f"No way round the keep-out zones and the arm itself was found from "
                f"{origin.round(4).tolist()} to {target.round(4).tolist()}. "
                "Move the arm by hand, or choose a pose further out."
            )
        return way

    def _is_one_step(self, origin: Array, target: Array) -> bool:
        if (origin.tobytes(), target.tobytes()) in self._steps_out | self._just_allowed:
            return True
        return bool(self.allowed(origin, target[None])[0])

    def _step_out(self, pose: Array) -> Array | None:
        def shortfall(poses: Array) -> Array:
            return np.sum([rule.shortfall(poses) for rule in self.clearances], axis=0)

        lenient = [partial(rule.allows, brushing=True) for rule in self.clearances]
        brushing = partial(_keeping, [self._in_bounds, *lenient])
        stride = np.minimum(self.spec.max_step, default_step(self.spec.sliding))
        return step_out(pose, shortfall, self.allowed, brushing, stride, self.spec.limits)

    def _cornered(self, pose: Array) -> UnsafeMove:
        return UnsafeMove(
            f"No safe step leads on from {pose.round(4).tolist()}, where "
            f"{self.why_not_clear(pose)}. Move the arm further out by hand."
        )

    def _check_possible(self, pose: Array) -> None:
        for rule in self.clearances:
            if why := rule.impossibility(pose):
                raise UnsafeMove(f"At {pose.round(4).tolist()}, {why}")

    def _check_bounds(self, origin: Array, target: Array) -> None:
        if not target.shape == origin.shape == self.spec.start.shape:
            raise UnsafeMove(
                f"Refused a move to {target.tolist()}: a pose is {len(self.spec.joints)} angles."
            )
        if not all(rule.allows(origin, target) for rule in self._bounds):
            _enforce(self._bounds, origin, target)

    def _in_bounds(self, origins: Array, targets: Array) -> Mask:
        limits, step = self._bounds
        return limits.allows(origins, targets) & step.allows(origins, targets)


def _keeping(rules: Sequence[Allowed], origin: Array, targets: Array) -> Mask:
    origins = np.broadcast_to(origin, targets.shape)
    safe = np.ones(len(targets), dtype=bool)
    for allows in rules:
        safe[safe] = allows(origins[safe], targets[safe])
    return safe


def _objection(rules: Sequence[Rule], origin: Array, target: Array) -> str | None:
    broken = (rule for rule in rules if not rule.allows(origin[None], target[None])[0])
    return next((rule.objection(origin, target) for rule in broken), None)


def _enforce(rules: Sequence[Rule], origin: Array, target: Array) -> None:
    if why := _objection(rules, origin, target):
        raise UnsafeMove(f"Refused a move: {why}.")
