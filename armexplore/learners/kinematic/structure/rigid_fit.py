"""Least squares on a batch of rigid chains at once, by Levenberg and Marquardt's method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from armexplore.core.arrays import Array, Indices, Mask, median
from armexplore.kinematics.chain import ODD_RATIO, Chain, joint_motions, tip_motions

_TAIL = 6
"""A reading's weight halves at this many times the usual squared residual. A guess may be so far
off that no reading is sound yet, so this is a Cauchy loss and not a choice of inliers."""
_QUIETEST = 1e-7
_SETTLED = 0.3
"""The descent ends once the best chain, and half of all, gain less than this in a step."""


@dataclass(frozen=True, eq=False)
class RigidFits:
    chains: Chain
    misfits: Array
    """The typical distance from each chain's tips to the readings, (S,), m."""
    costs: Array
    """−2 log of each chain's marginal likelihood, (S,)."""

    def best(self, among: Mask | bool = True) -> Chain:
        return self.chains[int(np.where(among, self.costs, np.inf).argmin())]


@dataclass(frozen=True, eq=False)
class _State:
    frames: Array
    drive: Array
    placed: Array
    residuals: Array
    """(S, D, N)"""
    squares: Array
    """(S, N)"""
    strain: Array
    """How far each drive ratio is from where it began, in prior deviations: (S, K × ·)."""

    def unless(self, worse: Mask, old: Self) -> Self:
        for name, array in vars(self).items():
            array[worse] = getattr(old, name)[worse]
        return self


def fit_rigid(
    chains: Chain, angles: Array, tips: Array, size: float, slack: Array, steps: int, free: int
) -> RigidFits:
    """Fit S chains to poses (N, J) and tips (N, D ≤ 3).

    Of each joint's drive ratios, so many are `free` to stray, by about `slack` (S,).
    """
    count, joints, _ = chains.drive.shape
    seen, floor = tips.shape[1], (_QUIETEST * size) ** 2
    twists = np.array([6 * k + t for k in range(joints) for t in (0, 1, 3, 4)])
    twists = np.append(twists, 6 * joints + np.arange(3))
    drive_units = _drive_units(chains, size) * slack[:, None, None]
    twist_units = np.where(twists % 6 < 3, size, 1.0)
    motors = _likeliest_motors(chains)[..., :free]
    ratios = np.arange(count)[:, None, None], np.arange(joints)[:, None], motors
    units = np.hstack([np.tile(twist_units, (count, 1)), drive_units[ratios].reshape(count, -1)])
    turned = angles.T[motors][..., None, :]

    def measure(trial: Chain) -> _State:
        placed = trial.sweep(trial.drive @ angles.T)
        residuals = tips.T - placed[:, -1, 3, :seen]
        strain = ((trial.drive - chains.drive) / drive_units)[ratios].reshape(count, -1)
        squares = (residuals**2).sum(axis=1)
        return _State(trial.frames, trial.drive, placed, residuals, squares, strain)

    def loss(state: _State, usual: Array) -> Array:
        misfit = _TAIL * seen * np.log1p(state.squares / (_TAIL * usual)).sum(axis=1)
        return misfit + (state.strain**2).sum(axis=1)

    state, damping = measure(chains), np.full((count, 1), 1e-3)
    rank = 2 * len(angles) // 3
    for _ in range(steps):
        usual = np.partition(state.squares, rank, axis=1)[:, rank, None] + floor
        scale = np.sqrt(seen / (usual + state.squares / _TAIL))[:, None]
        motions = tip_motions(state.placed)[..., :seen, :] * scale[:, None, None]
        by_twist = motions.reshape(count, 6 * joints + 6, -1)[:, twists]
        by_drive = joint_motions(motions, chains.sliding)[:, :, None] * turned
        design = np.hstack([by_twist, by_drive.reshape(count, -1, tips.size)]) * units[..., None]
        gram = design @ design.mT
        pull = (design @ (state.residuals * scale).reshape(count, -1, 1))[..., 0]
        pull[:, len(twists) :] -= state.strain
        diagonal = np.einsum("sii->si", gram)
        undamped = diagonal.copy()
        diagonal += 1 + damping * undamped.mean(axis=1, keepdims=True)
        step = units * [
            scipy.linalg.lapack.dposv(*system)[1] for system in zip(gram.mT, pull, strict=True)
        ]

        nudge = np.zeros((count, 6 * joints + 6))
        nudge[:, twists] = step[:, : len(twists)]
        drive = state.drive.copy()
        drive[ratios] += step[:, len(twists) :].reshape(count, joints, -1)
        trial = measure(
            Chain(state.frames, chains.sliding, drive).nudged(nudge.reshape(count, -1, 6))
        )
        gain = loss(state, usual) - loss(trial, usual)
        worse = gain < 0
        state = trial.unless(worse, state)
        damping = np.maximum(damping * np.where(worse, 8.0, 0.2)[:, None], 1e-12)
        if median(np.abs(gain)) < _SETTLED and abs(gain[usual.argmin()]) < _SETTLED:
            break

    diagonal[:] = 1 + undamped * (1 + 1e-11)
    weights = scale[:, 0] ** 2
    usual = np.vecdot(state.squares, weights) / weights.sum(axis=1) + floor
    costs = tips.size * np.log(usual) + loss(state, usual[:, None]) + np.linalg.slogdet(gram)[1]
    return RigidFits(replace(chains, frames=state.frames, drive=state.drive), np.sqrt(usual), costs)


def _likeliest_motors(chains: Chain) -> Indices:
    """For each joint, the motors in order: those that move it, then their neighbours."""
    sizes = np.abs(chains.drive)
    gaps = np.abs(np.arange(sizes.shape[-1]) + 0.25 - sizes.argmax(axis=-1, keepdims=True))
    return (1e-3 * gaps - (sizes > ODD_RATIO)).argsort(axis=-1)


def _drive_units(chains: Chain, size: float) -> Array:
    """The natural scale of each drive ratio, (S, K, J)."""
    joints = np.where(chains.sliding, size, 1.0)[..., None]
    per_motor = np.abs(chains.drive / joints).max(axis=1, keepdims=True, initial=1e-3)
    return joints * per_motor
