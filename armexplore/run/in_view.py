"""Keeping a camera's points in view while exploring, and finding them again.

The chance of a reading at a pose is a Gaussian process. Its mean is what the latest draft expects
the camera to see. The rest is learned from the moves so far: where the arm hides its target, and
where the markers are too far or too slanted to be found.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from armexplore.core.arrays import Array, Mask
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.errors import UnsafeMove
from armexplore.interfaces import Allowed, Choice, Learner, Observation, Planner, Score
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.measurements.measurement import Tool
from armexplore.measurements.pixels import Pixels
from armexplore.planners.greedy import Greedy
from armexplore.safety.workspace import reachable_poses

_LIKELY = 0.6
_UNTRIED = 0.75
"""The chance at a pose that nothing is known of."""
_PLENTY = {"fixed": 4, "wrist": 12}
"""So many of the points that move in the picture make a sure reading."""
_SHIFT, _TURN = 0.25, 0.6
"""The tool is seen alike over this share of its reach, and over this angle, rad."""
_CHANCE_NOISE = 0.1
_REMEMBERED = 400
_GOALS = 512
_PATIENCE = 25
"""A journey of so many steps in the dark outweighs any chance at its end."""


def keeping_in_view(
    planner: Planner,
    spec: ArmSpec,
    settings: Settings,
    learner: Learner,
    done: Sequence[Observation],
) -> Planner:
    """`done` is the run's growing list of moves. Only a camera's planner is changed."""
    if not isinstance(spec.measures, Pixels):
        return planner
    return _InView(planner, spec, settings, Visibility(spec, spec.measures, learner, done))


class Visibility:
    """The chance of a good reading at any pose."""

    def __init__(
        self, spec: ArmSpec, camera: Pixels, learner: Learner, done: Sequence[Observation]
    ) -> None:
        self._spec, self._camera, self._learner, self.done = spec, camera, learner, done
        self._chain = nominal_chain(spec.drawing) if spec.drawing else None
        self._draft: KinematicModel | None = None
        self._surprises: list[float] = []

    def update(self) -> None:
        """Take in the moves since the last call."""
        if isinstance(draft := self._learner.draft(), KinematicModel) and draft is not self._draft:
            self._draft, self._surprises = draft, []
        if new := self.done[len(self._surprises) :]:
            hidden = np.full(self._camera.shape, np.nan)
            pixels = [hidden if o.tip is None else o.tip.reshape(hidden.shape) for o in new]
            expected = self._expected(np.array([o.commanded for o in new]))
            self._surprises += (self._shares(np.isfinite(pixels)[..., 0]) - expected).tolist()
        recent = self.done[-_REMEMBERED:]
        self._places = self._features(np.array([o.commanded for o in recent]))
        gram = _kernel(self._places, self._places) + _CHANCE_NOISE * np.eye(len(recent))
        self._weights = np.linalg.solve(gram, self._surprises[-len(recent) :])

    def chances(self, poses: Array) -> Array:
        """(N,), from about 0 to about 1."""
        return self._expected(poses) + _kernel(self._features(poses), self._places) @ self._weights

    def _expected(self, poses: Array) -> Array:
        if self._draft and isinstance(camera := self._draft.sensor, Pixels):
            forward = self._draft.forward
            return self._shares(camera.shows(forward.evaluate(poses).tool, forward.unknowns))
        # An owner aims the camera at the middle of the ranges, or lays the sheet below the wrist.
        limits = self._spec.limits
        outward = (((poses - limits.centre) / limits.span.clip(min=1e-9)) ** 2).mean(axis=1)
        if self._camera.on_wrist and self._chain:
            outward += (1 + Tool.ending(self._chain, poses).axes[2, 2]) / 8
        return _UNTRIED - outward * all(o.tip is None for o in self.done) * 2

    def _shares(self, seen: Mask) -> Array:
        moving = seen[:, -self._camera.moving_points :]
        plenty = min(_PLENTY[self._camera.mount], moving.shape[1])
        return np.asarray(np.minimum(moving.sum(axis=1) / plenty, 1))

    def _features(self, poses: Array) -> Array:
        """Coordinates (N, ·) in which poses a unit apart are seen differently."""
        if self._chain is None:
            return poses * 2 / _TURN
        tool = Tool.ending(self._chain, poses)
        reach = np.linalg.norm(self._chain.frames[1:, :3, 3], axis=1).sum()
        return np.vstack([*tool.axes / (np.sqrt(2) * _TURN), tool.origin / (_SHIFT * reach)]).T


def _kernel(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(-cdist(first, second, "sqeuclidean") * 2))


class _InView:
    """To the `planner`, a pose that is likely to be blind is one more obstacle."""

    def __init__(
        self, planner: Planner, spec: ArmSpec, settings: Settings, sight: Visibility
    ) -> None:
        self._planner, self._sight, self._max_step = planner, sight, spec.max_step
        self._stepper = Greedy(spec, settings)
        self._goals = reachable_poses(spec, spec.limits, _GOALS)

    def choose(self, pose: Array, score: Score, allowed: Allowed) -> Choice:
        self._sight.update()
        if self._sight.done[-1].tip is not None:
            with suppress(UnsafeMove):
                return self._planner.choose(pose, score, partial(self._seeing, allowed))
        return self._search(pose, allowed)

    def _seeing(self, allowed: Allowed, origins: Array, targets: Array) -> Mask:
        if len(targets) == 0:
            return np.zeros(0, dtype=bool)
        good = self._sight.chances(targets) > _LIKELY
        if good.any():
            good[good] = allowed(origins if origins.ndim == 1 else origins[good], targets[good])
        return good

    def _search(self, pose: Array, allowed: Allowed) -> Choice:
        """A safe step into view if there is one, and else towards the most promising pose."""
        seen = [o.commanded for o in self._sight.done[-_REMEMBERED:] if o.tip is not None]
        goals = np.array(seen[-8:]) if seen else self._goals
        steps = (np.abs(goals - pose) / self._max_step).max(axis=1)
        goal = goals[(self._sight.chances(goals) - steps / _PATIENCE * (0.5 + bool(seen))).argmax()]

        def cost(candidates: Array) -> Array:
            left = np.linalg.norm((candidates - goal) / self._max_step, axis=1)
            return np.asarray(left / 4 - self._sight.chances(candidates) * bool(seen))

        straight = pose + (goal - pose).clip(-0.999 * self._max_step, 0.999 * self._max_step)
        if not seen and allowed(pose, straight[None])[0]:
            return Choice(straight, straight[None], cost(straight[None]))
        return self._stepper.choose(pose, cost, allowed)
