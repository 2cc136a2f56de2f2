"""Finding a chain's structure: which way each axis points, which joints slide, which are coupled.

Least squares has many local minima here, so a batch of guesses descends at once. Each guess starts
with the right tip and the right Jacobian at one pose, which leaves one free angle for each axis.
Both come from a regression, or from the best chain so far, which knows them far better.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Mask, median, thinned
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.kinematics.chain import ODD_RATIO, Chain, joint_motions, tip_motions
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.structure.rigid_fit import RigidFits, fit_rigid

_FEWEST_GUESSES, _GUESSES_PER_JOINT = 16, 4
_SCREENED_FROM, _FINALISTS = 4, 4
"""With this many joints a descent is costly, so only the most promising guesses finish it."""
SAMPLES_PER_JOINT, _SCREENED_ON = 12, 5
_STEPS_PER_JOINT = 4
_FREE_RATIOS = 3
"""Belts and linkages join neighbours. Freeing more is slower, and lets a wrong chain fit."""
_BORROWED = 0.7
"""The share of the incumbent's axes that a variant of it keeps."""
_ODDITY = 6.0
"""−2 log of the odds that a joint slides unannounced, or that one is coupled to another."""
_MOST_ODD = 4
_USUAL_RATIO = 0.05
"""A drive ratio this far off is not odd at all, or a plain chain of many joints would be."""
_FAR = 10
"""A tip this many times as far from the middle as most are would swamp the first guesses."""
_TIGHT, _LOOSE = 0.04, 0.2
"""How far the drive ratios may stray, in the first half of the guesses and in the second."""
_SLIGHT_TURN = 0.5
"""Over a turn this small (rad), the other flaws can pass an arc off as a line."""
_LONGEST_SLIDE = 1.2
"""A joint whose range is longer than this is seldom a slide measured in metres."""


class Tips(NamedTuple):
    """What a search fits."""

    angles: Array
    """(N, J), from the centre of the limits."""
    tips: Array
    size: float

    @classmethod
    def of(cls, data: Data, limits: Box) -> "Tips":
        """Those read in the largest placement, without any that are far outside the rest."""
        data = data.largest_placement()
        tips = data.measurement.tips(data.readings)
        assert tips is not None
        angles, tips = data.angles[seen := np.isfinite(tips[:, 0])], tips[seen]
        distances = np.linalg.norm(tips - median(tips), axis=1)
        near = distances <= _FAR * median(distances)
        return cls(angles[near] - limits.centre, tips[near], data.size)

    def thinned(self, per_joint: int) -> tuple[Array, Array]:
        kept = thinned(len(self.tips), per_joint * self.angles.shape[1])
        return self.angles[kept], self.tips[kept, :3]


def fewest_samples(spec: ArmSpec) -> int:
    """With fewer than this, a search is guesswork."""
    return 2 * len(spec.joints) + 2


def search(
    spec: ArmSpec, tips: Tips, incumbent: Chain | None, rng: np.random.Generator
) -> RigidFits:
    """Rigid chains that fit the data, of which the first descends from the `incumbent`.

    All count their motors from the centre of the limits.
    """
    motors = len(spec.joints)
    count = max(_FEWEST_GUESSES, _GUESSES_PER_JOINT * motors)
    chains = _guesses(spec, *tips.thinned(SAMPLES_PER_JOINT), tips.size, incumbent, count, rng)
    return _fitted(spec, tips, chains, np.where(np.arange(count) < count // 2, _TIGHT, _LOOSE))


def search_levelled(spec: ArmSpec, tips: Tips, chain: Chain, rng: np.random.Generator) -> RigidFits:
    """Chains with one more joint, which undoes the turn of the one or two joints before it.

    Each keeps those joints of `chain` and the ones before. Half guess the later axes afresh.
    """
    motors, placed = len(spec.joints), chain.sweep(np.zeros((len(spec.joints), 1)))[..., 0]
    guesses = []
    for last, undone, _ in product(range(motors - 1), (1, 2), range(_GUESSES_PER_JOINT)):
        axes, origins, later = placed[:-1, 2].copy(), placed[:-1, 3].copy(), slice(last + 1, None)
        nearest = origins + axes * np.vecdot(placed[-1, 3] - origins, axes)[:, None]
        if rng.random() < 0.5:
            velocities = np.cross(axes, placed[-1, 3] - origins)
            axes[later] = _unit(np.cross(velocities, rng.standard_normal(axes.shape)))[later]
            nearest[later] = (placed[-1, 3] + np.cross(axes, velocities))[later]
        drive, senses = np.sign(chain.drive.diagonal()) * np.eye(motors), np.sign(axes @ axes[last])
        passive = -senses[: last + 1][-undone:] @ drive[: last + 1][-undone:]
        parts = zip(
            (axes, nearest, chain.sliding, drive),
            (axes[last], nearest[last + 1], False, passive),
            strict=True,
        )
        guesses.append([np.insert(part, last + 1, new, axis=0) for part, new in parts])
    axes, origins, sliding, drive = map(np.array, zip(*guesses, strict=True))
    chains = _through(axes, origins, placed[-1, 3], sliding, drive)
    return _fitted(spec, tips, chains, np.full(len(guesses), _TIGHT))


def structure_penalty(chains: Chain, spec: ArmSpec) -> Array:
    """−2 log of how likely each structure is, beside a plain serial chain."""
    joints, motors = chains.drive.shape[-2:]
    if joints != motors:
        return np.full(chains.drive.shape[:-2], _ODDITY)
    unplain = np.abs(np.abs(chains.drive) - np.eye(motors)) * ~chains.sliding[..., None]
    oddities = np.interp(unplain, [_USUAL_RATIO, ODD_RATIO], [0, 1])
    ratios = np.minimum(oddities.sum(axis=(-2, -1)), _MOST_ODD)
    return _ODDITY * (ratios + np.abs(chains.sliding.sum(axis=-1) - sum(spec.sliding)))


def _fitted(spec: ArmSpec, tips: Tips, chains: Chain, slack: Array) -> RigidFits:
    def fitted(chains: Chain, slack: Array, per_joint: int, steps: int, free: int) -> RigidFits:
        found = fit_rigid(chains, *tips.thinned(per_joint), tips.size, slack, steps, free)
        return replace(found, costs=found.costs + structure_penalty(found.chains, spec))

    steps = _STEPS_PER_JOINT * len(spec.joints)
    if len(spec.joints) >= _SCREENED_FROM:
        screened = fitted(chains, slack, _SCREENED_ON, steps // 3, free=1)
        kept = np.append(0, 1 + screened.costs[1:].argsort()[:_FINALISTS])
        chains, slack, steps = screened.chains[kept], slack[kept], steps * 2 // 3
    return fitted(chains, slack, SAMPLES_PER_JOINT, steps, _FREE_RATIOS)


def straightened(chain: Chain, spec: ArmSpec) -> Chain | None:
    """With a slide for any joint that mimics one, by a slight turn about a distant axis."""
    ratios = np.abs(chain.drive)
    slight = (ratios @ spec.limits.span < _SLIGHT_TURN) & ~chain.sliding
    placed = chain.sweep(np.zeros((len(ratios), 1)))[..., 0]
    axes, origins, tip = placed[:-1, 2], placed[:-1, 3], placed[-1, 3]
    velocities = np.cross(axes, tip - origins)
    speeds = np.linalg.norm(velocities, axis=1, keepdims=True)
    if not (levers := speeds[:, 0] * slight).any():
        return None
    mimics = (levers == levers.max()) | ((levers > 0) & (ratios.max(axis=1) < 1 - ODD_RATIO))
    drive = chain.drive.copy()
    drive[mimics] *= speeds[mimics]
    axes[mimics], origins[mimics] = velocities[mimics] / speeds[mimics], tip
    return _through(axes[None], origins[None], tip, (chain.sliding | mimics)[None], drive[None])[0]


def _guesses(
    spec: ArmSpec,
    angles: Array,
    tips: Array,
    size: float,
    incumbent: Chain | None,
    count: int,
    rng: np.random.Generator,
) -> Chain:
    """A batch of chains. The first is the `incumbent`, and up to half are variants of it."""
    anchors = (angles[rng.integers(len(angles), size=count)] + angles.mean(axis=0)) / 2
    points, slopes = _local_planes(angles, tips, anchors, size, rng)
    sliding, drive = _structures(spec, count, rng)
    velocities = np.linalg.solve(drive.mT, slopes)  # of the tip, by joint: (S, K, 3)

    axes = rng.standard_normal(velocities.shape)
    flat = (np.arange(count) % 4 != 3) & (tips.shape[1] < 3)  # a flat tip suggests a flat arm
    axes[flat, :, :2] = 0.0
    unseen = velocities[..., tips.shape[1] :]
    unseen += size / 2 * rng.standard_normal(unseen.shape)
    velocities[flat, :, 2] = 0.0
    if incumbent is not None:
        variants = (np.arange(count) % 2 == 1) & ~flat
        placed = incumbent.sweep(incumbent.drive @ anchors[variants].T)
        moved = joint_motions(tip_motions(placed), incumbent.sliding).transpose(2, 0, 1)
        points[variants] = placed[-1, 3].T
        velocities[variants] *= 1e-3  # a trace, for a joint whose axis goes through the tip
        velocities[variants] += np.linalg.solve(drive[variants].mT, incumbent.drive.T @ moved)
        borrowed = rng.random((*moved.shape[:2], 1)) < _BORROWED
        axes[variants] += 1e3 * borrowed * placed[:-1, 2].transpose(2, 0, 1)

    speeds = np.linalg.norm(velocities, axis=-1, keepdims=True)
    headings = velocities / speeds
    axes = _unit(axes - headings * np.vecdot(axes, headings)[..., None])
    axes[sliding] = headings[sliding]
    drive[sliding] *= speeds[sliding]
    chains = _through(axes, points[:, None] + np.cross(axes, velocities), points, sliding, drive)
    chains = chains.rezeroed(-anchors)
    if incumbent is not None:
        chains.frames[0], chains.sliding[0], chains.drive[0] = vars(incumbent).values()
    return chains


def _structures(spec: ArmSpec, count: int, rng: np.random.Generator) -> tuple[Mask, Array]:
    """Which joints slide (S, K), and the drive (S, K, J). The first few are plain."""
    motors = len(spec.joints)
    daring = rng.random((count, 1)) * (np.arange(count) >= count // 4)[:, None]
    slide_odds = np.where(spec.limits.span < _LONGEST_SLIDE, 0.9, 0.1)
    sliding = (rng.random((count, motors)) < daring * slide_odds) | spec.sliding
    coupled = rng.random((count, motors - 1)) < daring * 2.5 / motors
    coupled &= ~sliding[:, 1:] & ~sliding[:, :-1]
    drive, later = np.tile(np.eye(motors), (count, 1, 1)), np.arange(1, motors)
    drive[:, later, later - 1] = coupled * rng.choice([-1.0, 1.0], coupled.shape)
    for guess in range(count - 6, count, 2):  # motors that are not listed from the base out
        order = rng.permutation(motors) if guess == count - 2 else np.arange(motors)[::-1]
        drive[guess], sliding[guess] = np.eye(motors)[order], np.array(spec.sliding)[order]
    return sliding, drive


def _local_planes(
    angles: Array, tips: Array, anchors: Array, size: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The tip (S, 3) and its Jacobian (S, J, 3) at each anchor, by weighted regression.

    Along a direction in which the arm has not moved, the slope is a random guess.
    """
    count, motors = anchors.shape
    offsets = angles - anchors[:, None]
    distances = (offsets**2).sum(axis=-1)
    width = np.sort(distances, axis=1)[:, min(3 * motors, len(angles) - 1), None] + 1e-12
    design = np.concatenate([np.ones((count, len(angles), 1)), offsets], axis=-1)
    weighted = (design * np.exp(-distances / width)[..., None]).mT
    ridge = 1e-3 * width[..., None] * np.diag(np.arange(motors + 1) > 0)
    guess = size / 2 * rng.standard_normal((count, motors + 1, tips.shape[1]))
    planes = np.zeros((count, motors + 1, 3))
    planes[..., : tips.shape[1]] = np.linalg.solve(
        weighted @ design + ridge, weighted @ tips + ridge @ guess
    )
    return planes[:, 0], planes[:, 1:]


def _through(axes: Array, origins: Array, tips: Array, sliding: Mask, drive: Array) -> Chain:
    """The chains that have these `axes` through these `origins`, and these tips, at zero."""
    across = _unit(np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=-1)]))
    frames = np.tile(np.eye(4), (len(axes), axes.shape[1] + 1, 1, 1))
    frames[:, :-1, :3] = np.stack([across, np.cross(axes, across), axes, origins], axis=-1)
    frames[:, -1, :3, 3] = tips
    frames[:, 1:] = np.linalg.solve(frames[:, :-1], frames[:, 1:])
    return Chain(frames, sliding, drive)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
