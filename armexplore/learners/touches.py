"""Finding the tip within the last link, from poses in which it touched the origin of the sheet.

The model's weights and the tip's shift are jointly normal, and a touch is linear in both:

    0 − predicted point = Φ Δweights + R shift + the hand's error

So the posterior is one Kalman update. It is averaged over how steady the hand was, and a touch is
left out if the evidence is higher with it wild.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.core.units import in_mm
from armexplore.errors import BadInput, NotEnoughData
from armexplore.learners.kinematic.families.gravity import FLOP, LOADED_PLAY, SAG
from armexplore.learners.kinematic.families.servo import DEAD_BAND, FLEX
from armexplore.learners.kinematic.families.travel import BACKLASH
from armexplore.learners.kinematic.forward import State
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.kinematic.terms import Space
from armexplore.learners.kinematic.view import View
from armexplore.learners.measured import FromMeasured
from armexplore.learners.model import BaseModel
from armexplore.measurements.pixels import Pixels

FEWEST, ENOUGH, MOST = 4, 8, 40
_SHIFT = 0.003
"""The prior deviation of the tip's place, along each axis, m."""
_HAND, _HAND_SPREAD = 0.0005, 0.6
"""A hand's typical error along each axis, m, and the deviation of its logarithm."""
_NODES = np.linspace(-3, 4, 15)
_LEVELS = _HAND * np.exp(_HAND_SPREAD * _NODES)
_SHARES = 0.5, 0.35, 0.15
"""Of that error's variance: a touch's own, that of touches from a like direction, and that of all,
as from the owner's line of sight."""
_ALIKE = 0.6  # rad
_WILD, _WILD_WITHIN = 0.05, 0.02
"""The share of touches that miss the cross, and the side of the cube that they fall in, m."""
_WORST_HAND = 0.0015
"""Touches that scatter more than this are not of one point on one cross, m."""


class Touched(NamedTuple):
    model: KinematicModel
    shift: Array
    """Of the tip from its drawn place, along the tip link's axes: (3,)."""
    used: Mask
    """Which touches were, (N,)."""
    scatter: float
    """The hand's RMS error, m."""
    spread: float
    """The RMS angle between the hand's turn at one touch and at another, rad."""


def on_sheet(model: BaseModel) -> KinematicModel | None:
    """The model, if it gives its drawing's tip link in the frame of a flat scene."""
    if not (isinstance(model, KinematicModel) and isinstance(camera := model.sensor, Pixels)):
        return None
    flat = camera.scene_points and not np.array(camera.scene_points)[:, 2].any()
    return model if flat and model.ends == (False, True) else None


def touchable(model: BaseModel) -> KinematicModel:
    if (found := on_sheet(model)) is None:
        raise BadInput(
            "Touches refine a model that a camera learned with the sheet and a URDF. This one's "
            "tip is what was measured, or its frame is not the sheet's."
        )
    if found.tip_root is not None:
        raise BadInput("This model has its touches already. Start from the run that it came from.")
    return found


def touched(model: BaseModel, angles: Array, reach: float) -> Touched:
    """The point `reach` along the tip link's z axis was at the origin, at `angles` (N, J).

    They are the encoders' if the model has learned from those, and otherwise commands.
    """
    model = touchable(model)
    if len(angles) > MOST:
        raise BadInput(f"There are {len(angles):,} touches, and the limit is {MOST}.")
    touches = _Touches.of(model, angles, reach)
    used = touches.sound()
    if used.sum() < max(FEWEST, len(used) / 2) or touches[used].hand() > _WORST_HAND:
        raise NotEnoughData(_why_not(touches))
    touches = touches[used]
    mean, root = touches.posterior()
    weights, shift = model.root @ mean[:-3], _SHIFT * mean[-3:]
    forward = replace(model.forward, weights=model.forward.weights + weights, tip_shift=shift)
    refined = replace(
        model, forward=forward, root=model.root @ root[:-3], tip_root=_SHIFT * root[-3:]
    )
    drawn, moved = model.predict_pose(angles), refined.predict(angles)
    gaps = np.einsum("nij,ni->j", drawn[:, :3, :3], moved - drawn[:, :3, 3]) / len(angles)
    spread = np.sqrt((touches.turns**2).sum() / (used.sum() * (used.sum() - 1)))
    return Touched(refined, gaps, used, np.sqrt(3) * touches.hand(), float(spread))


def contacts(model: KinematicModel, angles: Array, reach: float) -> Array:
    """Where the model has the point that touches, (N, 3)."""
    return model.predict_pose(_commands(model, angles))[:, :3] @ [0, 0, reach, 1]


def _commands(model: KinematicModel, angles: Array) -> Array:
    return FromMeasured(model).commands(angles) if model.measurement.sees_shafts else angles


def _why_not(touches: "_Touches") -> str:
    if len(touches.misses) < FEWEST:
        return f"It takes {FEWEST} touches to tell a bad one, and there are {len(touches.misses)}."
    typical = np.median(np.linalg.norm(touches.misses, axis=1))
    return (
        f"The touches do not agree on a tip near the drawing's: they are some {in_mm(typical, 2)} "
        "from the cross. Take the cube out, and use one point of one finger. If the sheet or the "
        "arm's base has moved since the run, it needs a new run."
    )


@dataclass(frozen=True, eq=False)
class _Touches:
    """N of them, in unknowns (U) of unit prior variance: the root's columns, then the shift."""

    misses: Array
    """(N, 3)"""
    design: Array
    """(N, 3, U)"""
    slack: Array
    """Ways in which the links may have stood otherwise than the angles say, (N, 3, ·)."""
    turns: Array
    """The angle from the hand's rotation at each to that at each other, (N, N)."""

    @classmethod
    def of(cls, model: KinematicModel, angles: Array, reach: float) -> "_Touches":
        forward, terms, limp = model.forward, model.forward.terms, model.measurement.sees_shafts
        commands = _commands(model, angles)
        at, rising = (model.view.forward.evaluate(commands, np.array(side)) for side in (0.0, 1.0))
        beyond = ~(terms.along(Space.SHAFT) & limp)  # the encoders have seen the rest

        def effects(root: Array, state: State) -> Array:
            view = View(forward, root * beyond[:, None], model.spec, model.ends)
            return view.spread(state).swapaxes(0, 1)

        # Any play may be on either side, and a hand bears an unknown share of the arm's weight.
        plays = np.diag(forward.weights)[:, terms.of(BACKLASH, DEAD_BAND, LOADED_PLAY)]
        bending = forward.weights * terms.of(FLEX, SAG, FLOP) * limp
        axes = model.view.frames(at)[:, :3, :3]
        return cls(
            -contacts(model, angles, reach),
            np.dstack([effects(model.root, at), _SHIFT * at.frames()[:, :3, :3]]),
            effects(np.column_stack([plays, bending]), rising),
            np.arccos(((np.einsum("aij,bij->ab", axes, axes) - 1) / 2).clip(-1, 1)),
        )

    def __getitem__(self, kept: Mask) -> "_Touches":
        return _Touches(
            self.misses[kept], self.design[kept], self.slack[kept], self.turns[kept][:, kept]
        )

    def sound(self) -> Mask:
        """Leave out the touch that raises the evidence most, for as long as one does."""
        used, odds = np.ones(len(self.misses), bool), np.log(_WILD / (1 - _WILD) / _WILD_WITHIN**3)
        while used.sum() >= FEWEST:
            trials = (used & ~np.eye(len(used), dtype=bool))[used]
            evidence = [self[kept]._log_evidence() + odds for kept in trials]
            if max(evidence) < self[used]._log_evidence():
                break
            used = trials[np.argmax(evidence)]
        return used

    def hand(self) -> float:
        """The posterior RMS of the hand's error along an axis."""
        return float(np.sqrt(np.exp(self._log_joint() - self._log_evidence()) @ _LEVELS**2))

    def posterior(self) -> tuple[Array, Array]:
        """The unknowns' mean (U,), and their covariance's root (U, U)."""
        lower = np.linalg.cholesky(self._noise(np.array(self.hand())))
        design = np.linalg.solve(lower, np.concatenate(self.design))
        misses = np.linalg.solve(lower, self.misses.ravel())
        root = np.linalg.inv(np.linalg.cholesky(np.eye(design.shape[1]) + design.T @ design)).T
        return root @ (misses @ design @ root), root

    def _noise(self, levels: Array) -> Array:
        """The covariance (..., 3 N, 3 N) of misses, given the unknowns, at a hand's `levels`."""
        own, like, common = _SHARES
        chords = 2 * np.sin(self.turns / 2)  # a kernel of the angle itself is not positive definite
        shared = own * np.eye(len(chords)) + like * np.exp(-((chords / _ALIKE) ** 2) / 2) + common
        slack = np.concatenate(self.slack)
        hand = np.multiply.outer(levels**2, np.kron(shared, np.eye(3)))
        return np.asarray(hand + np.kron(shared, np.ones((3, 3))) * (slack @ slack.T))

    def _log_evidence(self) -> float:
        """But for a constant."""
        return float(np.logaddexp.reduce(self._log_joint()))

    def _log_joint(self) -> Array:
        """Of the misses and each of the hand's `_LEVELS`."""
        design, misses = np.concatenate(self.design), self.misses.ravel()
        covariances = design @ design.T + self._noise(_LEVELS)
        squares = np.linalg.solve(covariances, misses) @ misses
        return np.asarray(
            -(squares + np.linalg.slogdet(2 * np.pi * covariances)[1] + _NODES**2) / 2
        )
