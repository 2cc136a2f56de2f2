"""The learner's whole belief about an arm, and the step that improves it.

Linearised about the present chain, the model is a Bayesian linear one. One step moves that chain,
solves for the weights, and updates the variances of the weights and of the noise, and the inliers.

    weights = prior mean + posterior mean,      readings ≈ chain(applied) + Φ (weights − applied)
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Indices
from armexplore.core.box import Box
from armexplore.kinematics.chain import Chain
from armexplore.learners.kinematic.families import all_terms
from armexplore.learners.kinematic.forward import ForwardModel
from armexplore.learners.kinematic.inference import outliers
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.likelihood import Linearisation, NormalEquations
from armexplore.learners.kinematic.inference.posterior import Posterior
from armexplore.learners.kinematic.inference.priors import Origin, Prior, Units, noise_units
from armexplore.learners.kinematic.inference.small_matrices import covariances_of
from armexplore.learners.kinematic.inference.variances import Variances
from armexplore.learners.kinematic.terms import Role, Space

LANDMARKS = 64
"""So many poses, spread over the limits, stand for the whole workspace."""

_BLOCK = 1024
"""Samples are linearised this many at a time, which bounds the memory."""
_TERMS_PER_MOTOR = 24
_RELEVANT = 0.1
"""A term is left out while its prior variance is under this share of what the data resolve."""
_QUIETEST = 1e-7
"""The least noise, as a share of the arm's size, which keeps exact data well conditioned."""
_LONGEST_TURN = 0.3
"""No step turns any part of the chain further than this, rad. Its linearisation holds so far."""
_CONVERGED = 1.0
"""A step that lowers −2 log evidence by less than this, for each 200 samples, is the last."""
_IDLE_STEPS = 3
"""So is the last of so many that only go to and fro, as terms leave the fit and come back."""
_PATIENCE = 5
"""A proposal is given up if so many more steps like its last would still leave it behind."""


class Effort(NamedTuple):
    steps: int
    extra_terms: int
    """Beyond a few for each motor, there may be one term for each sample, up to this many."""


DRAFT, FINAL = Effort(steps=2, extra_terms=0), Effort(steps=24, extra_terms=560)


class Solved(NamedTuple):
    """The linear problem that a step solved, for the chosen terms' weights less `mean`."""

    equations: NormalEquations
    mean: Array
    deviations: Array
    posterior: Posterior


@dataclass(frozen=True, eq=False)
class Estimate:
    prior: Prior
    forward: ForwardModel
    chosen: Indices
    """Which of all terms are in `forward`."""
    sizes: Variances
    noise: Variances
    information: Array
    """In one sample, about each direction, in its `Units`."""
    inliers: Array
    """For each move, the probability that its reading is sound. NaN if it has not been judged."""
    solved: Solved | None = None
    cost: float = np.inf
    """−2 log of the evidence times the prior. Only costs of the same samples compare."""

    def noise_levels(self, data: Data) -> Array:
        """The standard deviation in each motor, then in each coordinate of a reading."""
        units = noise_units(self.forward, data)
        return np.maximum(self.noise.deviations, _QUIETEST) * units

    def inliers_of(self, data: Data) -> Array:
        """(N,)"""
        return np.append(self.inliers, np.nan).take(data.moves, mode="clip")

    def linearised(self, data: Data, approach: Array | None = None) -> Linearisation:
        at = data.evaluate(self.forward, approach)
        return Linearisation(at, data.measurement, data.readings, self.noise_levels(data))


def refined(estimate: Estimate, data: Data, effort: Effort, to_beat: float = np.inf) -> Estimate:
    """The best of some improvements. A new start gets two more steps than one that goes on."""
    forward, steps = estimate.forward, effort.steps + 2 * (estimate.solved is None)
    pivots = forward.terms.along(Space.WORLD).any()  # about the middle of the box
    if estimate.prior.origin is not Origin.EARLIER_MODEL and not pivots:
        reach = workspace(forward.chain, forward.angle_box, forward.layout.coordinates)
        estimate = replace(estimate, forward=replace(forward, tip_box=reach))
    tolerance = _CONVERGED * max(1, len(data) / 200)
    best = latest = improved(estimate, data, effort)
    lowest, gained_at = best.cost, 0
    for step in range(1, steps):
        cost, latest = latest.cost, improved(latest, data, effort)
        if latest.cost < lowest - 4 * tolerance:
            lowest, gained_at = latest.cost, step
        best = latest if latest.cost < best.cost + 4 * tolerance else best
        gain = abs(cost - latest.cost)
        hopeless = step > 1 and latest.cost - _PATIENCE * gain > to_beat
        if gain < tolerance or hopeless or step == gained_at + _IDLE_STEPS:
            break
    return best


def workspace(chain: Chain, limits: Box, coordinates: int) -> Box:
    """The box of a chain's tips. Any coordinate past the third is zero."""
    tips = np.zeros((LANDMARKS, coordinates))
    tips[:, :3] = chain.tips(limits.spread(LANDMARKS) - limits.centre)[:, :coordinates]
    return Box.of(tips)


def improved(estimate: Estimate, data: Data, effort: Effort) -> Estimate:
    """One Gauss–Newton step, and one update of everything that it takes as given."""
    units, prior = Units.of(estimate.forward, data), estimate.prior
    deviations = estimate.sizes.deviations * units.weights
    chosen = _relevant(estimate, data, effort)
    estimate = with_terms(_relinearised(estimate, units.weights), chosen)
    forward, blocks = estimate.forward, _Blocks(estimate, data)

    inliers = _first_inliers(estimate, blocks)
    equations = reduce(add, (block.normal_equations(inliers[part]) for part, block in blocks))
    mean = np.where(prior.free[chosen], forward.applied, prior.mean[chosen])
    equations, inherited = equations.about(mean - forward.applied), prior.inherited[chosen]
    derivatives = Posterior(equations, deviations[chosen], inherited).derivatives()
    sizes = estimate.sizes.improved(chosen, *derivatives)
    deviations = (sizes.deviations * units.weights)[chosen]
    posterior = Posterior(equations, deviations, inherited)
    weights = mean + posterior.mean

    review = _reviewed(blocks, weights - forward.applied, posterior, inliers)
    judged = np.full(len(data.path), np.nan)
    judged[data.moves] = review.inliers
    return Estimate(
        prior,
        replace(forward, weights=weights),
        chosen,
        sizes,
        estimate.noise.improved(np.arange(len(review.slope)), review.slope, review.curvature),
        review.information / len(data) * units.directions**2,
        judged,
        Solved(equations, mean, deviations, posterior),
        review.cost + posterior.cost + sizes.cost + estimate.noise.cost + prior.cost,
    )


def with_terms(estimate: Estimate, chosen: Indices) -> Estimate:
    """With the `chosen` terms. Those that are new have no weight yet."""
    if np.array_equal(chosen, estimate.chosen):
        return estimate
    forward, terms = estimate.forward, all_terms(estimate.forward.layout)
    both = np.zeros((2, len(terms)))
    both[:, estimate.chosen] = forward.weights, forward.applied
    weights, applied = both[:, chosen]
    forward = replace(forward, terms=terms[chosen], weights=weights, applied=applied)
    return replace(estimate, forward=forward, chosen=chosen)


def _relevant(estimate: Estimate, data: Data, effort: Effort) -> Indices:
    """The terms that are worth their place: whose prior variance the samples could narrow.

    If there are too many, the frames come first. At a new start so do the flaws that a test
    found, as their size would be forgotten if they were left out.
    """
    terms, prior = all_terms(estimate.forward.layout), estimate.prior
    relevance = len(data) * estimate.information[terms.direction] * estimate.sizes.deviations**2
    relevance *= prior.awake
    first = terms.of(Role.MOUNT, Role.GEOMETRY) & ~terms.linear
    first |= ~prior.usual & (estimate.solved is None)
    relevance[first & (relevance >= _RELEVANT)] *= 1e30
    most = _TERMS_PER_MOTOR * terms.layout.motors + min(len(data), effort.extra_terms)
    least = max(_RELEVANT, np.sort(relevance)[-most:][0])
    return ((relevance >= least) | prior.required).nonzero()[0]


def _relinearised(estimate: Estimate, units: Array) -> Estimate:
    """With the last correction moved into the chain."""
    forward, terms = estimate.forward, estimate.forward.terms
    turns = np.abs(forward.weights - forward.applied) / units[estimate.chosen]
    turning = ~terms.linear & ~terms.along(Space.UNKNOWN)
    share = _LONGEST_TURN / turns.max(where=turning, initial=_LONGEST_TURN)
    moved, free = forward.applying(share), estimate.prior.origin is Origin.SEARCH
    return replace(estimate, forward=moved if free else moved.recounted(forward))


class _Blocks:
    """All samples, in blocks of equal size. A lone block is linearised only once."""

    def __init__(self, estimate: Estimate, data: Data) -> None:
        self.data, approach = data, estimate.forward.approach_along(data.path)
        self.level = max(float(estimate.noise.deviations.max()), _QUIETEST)
        count = -(-len(data) // _BLOCK)
        self._ends = [len(data) * k // count for k in range(count + 1)]

        @lru_cache(maxsize=1)
        def block(first: int, stop: int) -> Linearisation:
            return estimate.linearised(data[first:stop], approach)

        self._block = block

    def __iter__(self) -> Iterator[tuple[slice, Linearisation]]:
        for first, stop in pairwise(self._ends):
            yield slice(first, stop), self._block(first, stop)


def _first_inliers(estimate: Estimate, blocks: _Blocks) -> Array:
    """Readings that the weights were not fitted to are judged among themselves."""
    inliers = estimate.inliers_of(blocks.data)
    new, change = np.isnan(inliers), estimate.forward.weights - estimate.forward.applied
    share = outliers.wild_share(inliers[~new])
    for part, block in blocks if new.any() else ():
        squares, fresh = (block.residuals(change) ** 2).sum(axis=0), new[part]
        inliers[part][fresh] = outliers.inlier_weights(
            squares[fresh], block.freedom[fresh], share, blocks.level
        )
    return inliers


class _Review(NamedTuple):
    inliers: Array
    slope: Array
    """With `curvature`, the derivatives of the log evidence in the log noise variances."""
    curvature: Array
    information: Array
    cost: float
    """The residuals' share of −2 log evidence."""


def _reviewed(blocks: _Blocks, change: Array, posterior: Posterior, inliers: Array) -> _Review:
    """What the residuals say, after a fit to these `inliers` that made this `change`."""
    share, reviews = outliers.wild_share(inliers), []
    for part, block in blocks:
        weights, residuals = inliers[part], block.residuals(change)
        leverages = covariances_of(posterior.spread(block.features))
        left = np.eye(len(residuals))[:, :, None] - weights * leverages
        surprises = outliers.left_out_surprises(residuals, leverages, left)
        fresh = outliers.inlier_weights(surprises, block.freedom, share, blocks.level)
        derivatives = block.noise_derivatives(residuals, left, np.minimum(weights, fresh).round())
        sound, wild = outliers.costs((residuals**2).sum(axis=0), block.freedom, share)
        cost = weights @ sound + (1 - weights) @ wild + block.log_volumes.sum()
        reviews.append((fresh, *derivatives, block.information(), cost))
    judged, *totals = zip(*reviews, strict=True)
    return _Review(np.concatenate(judged), *(reduce(add, parts) for parts in totals))
