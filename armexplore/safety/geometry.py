"""Where an arm's links may really be: its drawing, and the doubt about that drawing.

A built arm differs from its drawing in its joints' zeros and gains and in its links' lengths, and
it sags: each motor gives way by one compliance times its load. These errors start as a Gaussian
guess, and a model of the tip narrows it.

The model answers in the sensor's frame, about a marker that may not be at the drawing's tip. So
both the frame (any affine map) and the marker's place are fitted along with the errors. What they
can stand in for, such as the zero of the first joint, stays as doubtful as it was.
"""

from dataclasses import dataclass, replace

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.core.spec import Drawing
from armexplore.errors import UnsafeMove
from armexplore.interfaces import Model
from armexplore.kinematics.chain import Chain, cross
from armexplore.kinematics.statics import GRAVITY, gravity_loads
from armexplore.kinematics.urdf.drawing import describe_joints, nominal_chain
from armexplore.kinematics.urdf.masses import mass_moments, rod_moments

_ZERO = 0.04  # rad, one standard deviation
_GAIN = 0.02
_LENGTH = 0.02
_SAG, _SAG_SPREAD = 0.08, 0.03
"""Of the most loaded joint at its worst pose, rad. A stiff arm has none, and hobby servos 0.16."""
_LEAST_LEVER = 0.25
"""Motors are taken to be sized for the arm's weight at this share of its length, or more."""
_EXACT = 0.1
"""The share of the doubt that an exact drawing keeps, for the noise of the motors."""
_MARKER = 0.15  # of the arm's length
_DISTRUST = 2.0
"""A model's own uncertainty is taken as this many times larger."""
_SURE = 0.03  # of the arm's length
_MISMATCH = 0.06
"""A misfit of this share of the arm's length is no error of building: it is another arm."""
_POSES = 128
_READINGS = 16
"""A model errs alike at neighbouring poses, so together they weigh as only this many readings."""
_ITERATIONS = 5
_NUDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Placed:
    """An arm's K + 1 bodies at N poses. A twist (ω, v) moves the point p by ω × p + v."""

    frames: Array
    """Each body's x, y and z axes, then its origin: (N, K + 1, 4, 3)."""
    joints: Array
    """The twist of a unit of each joint's travel, (N, K, 6)."""
    errors: Array
    """The twist of each body for one standard deviation of each error, (N, K + 1, P, 6)."""


@dataclass(frozen=True, eq=False)
class _Arms:
    """A batch of B arms that the drawing might stand for."""

    chains: Chain
    zeros: Array
    """(B, K)"""
    compliances: Array
    """(B, J)"""


class Geometry:
    """The errors are counted in standard deviations of the first guess, P of them."""

    def __init__(self, drawing: Drawing, limits: Box | None = None) -> None:
        """The `limits` are those of a run, and by default the drawing's."""
        self.nominal = nominal = nominal_chain(drawing)
        self.exact = drawing.exact
        ranges = describe_joints(drawing)
        self.survey = Box(ranges.lower, ranges.upper).spread(_POSES)
        """Poses over all that the drawing lets the joints do, whatever the limits of a run."""
        self._poses = limits.spread(_POSES) if limits else self.survey
        links = np.linalg.norm(np.diff(nominal.points(self._poses), axis=1), axis=2).max(axis=0)
        self.size = float(links.sum())
        self._links = links

        moments = mass_moments(drawing)
        self._moments = moments if moments.any() else rod_moments(nominal)
        turning = ~np.array(ranges.sliding)
        weight = self._moments[:, 3].sum() * np.linalg.norm(GRAVITY)
        loads = np.abs(gravity_loads(nominal, self._moments, self.survey)) * turning
        rated = max(loads.max(), _LEAST_LEVER * self.size * weight)
        self._per_load = turning * (1 / rated if rated and not self.exact else 0.0)

        self._suspect = False
        self._count = 5 * len(links) + 4
        self._believe(np.zeros(self._count), np.eye(self._count), misfit=0.0)

    def place(self, poses: Array) -> Placed:
        """Where the bodies most likely are at the commands (N, J), and how they may differ."""
        swept = self._sweep(self._variants, poses)  # (P + 1, K + 1, 4, 3, N)
        axes, origins = swept[0, :-1, 2], swept[0, :-1, 3]
        turns = np.concatenate([axes, cross(origins, axes)], axis=1)
        slides = np.concatenate([0 * axes, axes], axis=1)
        joints = np.where(self.nominal.sliding[:, None, None], slides, turns)

        swept[:, 0] = np.eye(4, 3)[..., None]
        frames, slopes = swept[0], (swept[1:] - swept[0]) / _NUDGE
        spins = cross(frames[:, :3], slopes[:, :, :3]).sum(axis=2) / 2
        errors = np.concatenate([spins, slopes[:, :, 3] - cross(spins, frames[:, 3])], axis=2)
        return Placed(
            np.moveaxis(frames, -1, 0), np.moveaxis(joints, -1, 0), errors.transpose(3, 1, 0, 2)
        )

    def learn(self, model: Model) -> None:
        """Fit the errors to the tips that a model is sure of.

        An early model can be sure and wrong, so it takes two misfits in a row to stop the arm.
        """
        tips = model.predict(self._poses)
        unsure = _DISTRUST**2 * np.trace(model.covariance(self._poses), axis1=1, axis2=2)
        sure = unsure < (_SURE * self.size) ** 2
        if sure.sum() < _READINGS:
            return
        errors, precision, misfit = self._fit(self._poses[sure], tips[sure], unsure[sure])
        suspect, self._suspect = self._suspect, not misfit < _MISMATCH * self.size
        if not self._suspect:
            self._believe(errors, precision, misfit / np.sqrt(tips.shape[1]))
        elif suspect:
            raise UnsafeMove(
                "The arm does not move as its drawing says, so its keep-out zones cannot be kept. "
                "Check each joint's direction and zero, and the links' lengths."
            )

    def _fit(self, poses: Array, tips: Array, unsure: Array) -> tuple[Array, Array, float]:
        """By Gauss-Newton steps: the errors, their precision, and the RMS misfit that is left."""
        errors, misfit = np.zeros(self._count), 0.0
        for _ in range(_ITERATIONS):
            variances = unsure + misfit**2 + (1e-4 * self.size) ** 2
            weights = np.sqrt(_READINGS / len(poses) / variances)
            left, slopes = self._unexplained(errors, poses, tips, weights[:, None])
            precision: Array = slopes @ slopes.T + np.eye(self._count)
            errors = errors + np.linalg.solve(precision, slopes @ left.ravel() - errors)
            excess = (left**2).sum() - weights**2 @ unsure
            misfit = np.sqrt(np.maximum(excess, 0) / (weights @ weights))
        return errors, precision, misfit

    def _unexplained(
        self, errors: Array, poses: Array, tips: Array, weights: Array
    ) -> tuple[Array, Array]:
        """What no frame explains of the weighted tips (N, D), and of their slopes (P, N × D)."""
        trials = errors + _NUDGE * np.eye(self._count + 1, self._count, k=-1)
        markers = self._sweep(self._built(trials, with_marker=True), poses)[:, -1, 3].mT
        design = weights * np.column_stack([markers[0], np.ones(len(tips))])
        inverse = np.linalg.pinv(design, rcond=1e-6)
        frame = inverse @ (weights * tips)
        slopes = weights * (markers[1:] - markers[0]) @ frame[:3] / _NUDGE
        slopes -= design @ (inverse @ slopes)
        return weights * tips - design @ frame, slopes.reshape(self._count, -1)

    def _believe(self, errors: Array, precision: Array, misfit: float) -> None:
        axes = np.vstack([np.zeros(self._count), np.linalg.inv(np.linalg.cholesky(precision))])
        self._variants = self._built(errors + _NUDGE * axes)
        self.misfit = misfit
        """The standard deviation of what no error explains, m."""

    def _built(self, errors: Array, *, with_marker: bool = False) -> _Arms:
        """The arms that have these errors (B, P). The tip may be moved to the marker."""
        joints = len(self._links)
        zeros, gains, lengths, sag = np.split(
            errors[:, :-3] * (_EXACT if self.exact else 1), [joints, 2 * joints, 5 * joints], axis=1
        )
        twists = np.zeros((len(errors), joints + 1, 6))
        twists[:, 1:, :3] = _LENGTH * self._links[:, None] * lengths.reshape(-1, joints, 3)
        twists[:, -1, :3] += with_marker * _MARKER * self.size * errors[:, -3:]
        drive = self.nominal.drive * (1 + _GAIN * gains[..., None])
        return _Arms(
            replace(self.nominal.nudged(twists), drive=drive),
            _ZERO * zeros * ~self.nominal.sliding,
            (_SAG + _SAG_SPREAD * sag) * self._per_load,
        )

    def _sweep(self, arms: _Arms, poses: Array) -> Array:
        """`Chain.sweep` of each arm, at the commands (N, J)."""
        loads = gravity_loads(self.nominal, self._moments, poses)
        shafts = poses.T + arms.compliances[..., None] * loads.T
        return arms.chains.sweep(arms.chains.drive @ shafts + arms.zeros[..., None])
