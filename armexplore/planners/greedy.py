"""The paper's planner: the best of some random candidates in the step box."""

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.streams import stream
from armexplore.errors import UnsafeMove
from armexplore.interfaces import Allowed, Choice, Score
from armexplore.safety.detour import first_allowed

_SHRINKING_REACH = (1.0, 0.5, 0.3, 0.1, 0.01)
"""In a tight place, only the shorter steps may be allowed, and only of a few joints."""
_STILL = 0.7
"""The chance that a joint then stays still. One always moves."""


class Greedy:
    def __init__(self, spec: ArmSpec, settings: Settings) -> None:
        self._limits = spec.limits
        self._max_step = spec.max_step
        self._count = settings.candidates
        self._rng = stream(settings.seed, "planner")

    def choose(self, pose: Array, score: Score, allowed: Allowed) -> Choice:
        if choice := self._best_in(self._limits.around(pose, self._max_step), pose, score, allowed):
            return choice
        for share in _SHRINKING_REACH:
            steps = self._limits.around(pose, share * self._max_step).draw(self._rng, self._count)
            turns = self._rng.random(steps.shape)
            moving = turns >= turns.max(axis=1, keepdims=True) * _STILL
            steps = np.where(moving, steps, pose)
            if len(safe := steps[allowed(pose, steps)]):  # few are, so only those are scored
                scores = score(safe)
                return Choice(safe[scores.argmin()], safe, scores)
        raise UnsafeMove(
            f"No safe step leads on from {pose.round(4).tolist()}. "
            "Move the arm clear of itself and its keep-out zones, then resume."
        )

    def _best_in(self, box: Box, pose: Array, score: Score, allowed: Allowed) -> Choice | None:
        candidates = box.draw(self._rng, self._count)
        scores = score(candidates)
        best = first_allowed(pose, candidates, scores.argsort(kind="stable"), allowed)
        return None if best is None else Choice(candidates[best], candidates, scores)
