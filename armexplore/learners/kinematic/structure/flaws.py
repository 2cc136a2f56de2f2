"""Proposals of a flaw that the model has left out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Mask, thinned
from armexplore.kinematics.statics import Statics
from armexplore.learners.kinematic.families import all_terms
from armexplore.learners.kinematic.families.gravity import FLOP, LOADED_PLAY, flops
from armexplore.learners.kinematic.families.history import BEFORE_STEP, SLIP, STEP
from armexplore.learners.kinematic.families.remainder import REMAINDER
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import LANDMARKS, Estimate, with_terms
from armexplore.learners.kinematic.inference.priors import Woken, noise_variances
from armexplore.learners.kinematic.structure.chains import afresh
from armexplore.learners.kinematic.structure.initialisation import restarted
from armexplore.learners.kinematic.structure.score_tests import ScoreTests
from armexplore.learners.kinematic.structure.selection import Selection
from armexplore.learners.kinematic.terms import MOST_STEPS, Family, Role, Space, Terms

_RARE = 14.0
"""−2 log of the odds that a dormant flaw must overcome, about 1,000 to 1. It is not that rare, but
on real arms the evidence overstates: with 20 to 1, what no term fits was taken for drift."""
_SIGNIFICANT_SCAN = 14.0
"""The best χ² of many alternatives earns a fit this far beyond its degrees of freedom."""
_FEWEST_AFTER = 3
"""The model's frame is that after the last step. Fewer readings of it may just be wild ones."""
_MOST_ROUNDS = 8
_MANY = 0.1
"""With this share of wild readings, the first fits may have gone astray."""
_LOUD = 0.03
"""A sensor's noise above this share of the arm's size may be a shape that was not found."""
_LOPSIDED = 1000
"""So may the noise of one coordinate that is this many times another's."""
_ROUGH_DEGREE = 10
_ALTERNATIVES = 48
_GROSS = 1.0
"""A flaw that gains this much for each sample was larger than the noise, and has bent the rest."""


class _Suspect(NamedTuple):
    gain: float
    """What a score test expects it to lower the cost by."""
    start: Estimate


def dormant_flaws(selection: Selection) -> Iterator[Estimate]:
    """Stepwise selection: wake the likeliest flaw that a score test finds, until none wins."""
    for _ in range(_MOST_ROUNDS):
        tested, cost, data = selection.best, selection.cost, selection.few
        suspects = sorted(_suspects(tested, data, selection.rng), key=lambda s: -s.gain)
        for suspect in suspects:
            if selection.best is tested or suspect.gain > suspects[0].gain / 2:
                yield suspect.start
        gross = cost - selection.cost > _GROSS * len(data)
        if gross or len(selection.rejected) > _MANY * len(data):
            yield from afresh(selection)
        if selection.cost > cost - _RARE / 2:
            return
        history = all_terms(tested.forward.layout).of(Role.HISTORY)
        for woken in selection.best.prior.woken[:-1]:  # the newest may have made them needless
            if history[woken.terms].any():
                yield _put_to_sleep(selection.best, woken, data)


def _suspects(best: Estimate, data: Data, rng: np.random.Generator) -> Iterator[_Suspect]:
    terms = all_terms(best.forward.layout)
    unknowable = terms.need_masses & (best.forward.statics is None)
    asleep = ~best.prior.awake & ~unknowable & ~terms.of(STEP, SLIP)
    tests = ScoreTests(best, data, asleep | _step_terms(terms, 0))
    for family in terms.families:
        if (member := asleep & terms.of(family)).any():
            gain, factor = tests.of_family(member)
            if gain > _RARE:
                sizes = best.sizes.scaled(factor, member)
                yield _Suspect(gain, _woken(replace(tests.estimate, sizes=sizes), member, data))
    for family in STEP, SLIP:
        yield from _knocked(tests, data, family)
    if best.forward.statics is None:
        yield from _loaded(tests, data, rng)
    if tests.readmitted:
        yield _Suspect(0.0, restarted(tests.estimate, data))


def rough_remainder(selection: Selection) -> Iterator[Estimate]:
    """The belief that what looks like loud noise is the shape of a mechanism that is no chain."""
    best, data = selection.best, selection.few
    terms = all_terms(best.forward.layout)
    levels = best.noise.deviations[terms.layout.motors :]
    loud = (level := levels.max()) > min(_LOUD, _LOPSIDED * levels.min())
    if loud and len(data) > 2 * terms.layout.motors + 2:
        rough = terms.of(REMAINDER) & (terms.orders.sum(axis=0) <= _ROUGH_DEGREE)
        even = noise_variances(terms.layout.motors, data.measurement.noise_groups())
        sizes, noise = best.sizes.near(level / 3, rough), even.near(level / 10)
        yield restarted(replace(best, sizes=sizes, noise=noise, inliers=np.empty(0)), data)


def _knocked(tests: ScoreTests, data: Data, family: Family) -> Iterator[_Suspect]:
    """A step of the sensor's frame or of the tool's, at the move where it explains most."""
    estimate, forward = tests.estimate, tests.estimate.forward
    terms, slot = all_terms(forward.layout), int(forward.steps.argmin())
    member = _step_terms(terms, slot) & terms.of(family)
    if forward.steps[slot] or len(data) <= _FEWEST_AFTER or not member.any():
        return
    directions, moves = terms.direction[member], data.moves[1 : 1 - _FEWEST_AFTER]
    while True:  # coarse to fine
        tried = thinned(len(moves), _ALTERNATIVES)
        before = (data.moves < moves[tried, None, None]).astype(float)
        scores = tests.of_signals(directions, before.repeat(len(directions), axis=1))
        if scores.max() < len(directions) + _SIGNIFICANT_SCAN:
            return
        if len(tried) == len(moves):
            break
        peak = int(scores.argmax())
        moves = moves[tried[max(peak - 2, 0)] : tried[min(peak + 2, len(tried) - 1)] + 1]
    steps = forward.steps.copy()
    steps[slot] = moves[scores.argmax()]
    estimate = replace(estimate, forward=replace(forward, steps=steps))
    gain = scores.max() / 2  # a shift and a turn move the tips much alike, and both were counted
    yield _Suspect(gain, _woken(estimate, member, data, len(data)))


def _step_terms(terms: Terms, slot: int) -> Mask:
    return terms.of(STEP, SLIP) & (terms.factors[0] == terms.signals[BEFORE_STEP].start + slot)


def _loaded(tests: ScoreTests, data: Data, rng: np.random.Generator) -> Iterator[_Suspect]:
    """Play that depends on the load, for an arm whose masses and whose "down" are not known.

    They are found by the cross-entropy method: draws about the best of the last draws.
    """
    forward = tests.estimate.forward
    chain, layout, at = forward.chain, forward.layout, data.evaluate(forward)
    zero = np.zeros((1, layout.motors))
    ends = np.column_stack([chain.skeleton(zero)[0, 1:], np.ones(layout.joints)])
    frames = np.array([chain.frames[0]] * layout.joints)
    for k in range(1, layout.joints):
        frames[k] = frames[k - 1] @ chain.frames[k]
    ends = np.linalg.solve(frames, ends[..., None])[..., 0]  # a unit mass at each link's end
    axes = np.eye(3)[: min(layout.coordinates, 3)]
    basis = np.array(
        [
            [
                Statics(ends * link[:, None], axis @ frames[0, :3, :3], 1.0).shares(
                    chain, at.placed
                )
                for axis in axes
            ]
            for link in np.eye(layout.joints)
        ]
    )
    motors = np.arange(layout.directions)[layout.rows[Space.MOTOR]]

    def scores_of(masses: Array, downs: Array) -> Array:
        loads = np.tensordot(masses[:, :, None] * downs[:, None], basis)
        loads /= np.abs(loads).max(axis=(1, 2), keepdims=True) + 1e-300
        signals = flops(loads, 2)[1], at.approach * np.abs(loads)
        return np.maximum(*(tests.of_signals(motors, signal) for signal in signals))

    centre = np.zeros(layout.joints + len(axes))
    for spread in (1.0, 0.3, 0.3, 0.1, 0.1, 0.03):
        draws = centre + spread * rng.standard_normal((_ALTERNATIVES, len(centre)))
        draws[0] = centre if centre.any() else draws[0]
        masses, downs = np.exp(draws[:, : layout.joints]), draws[:, layout.joints :]
        downs /= np.linalg.norm(downs, axis=1, keepdims=True)
        scores = scores_of(masses, downs)
        if scores.max() < layout.motors + _SIGNIFICANT_SCAN:
            return
        centre = draws[best := scores.argmax()]
    poses = forward.angle_box.spread(LANDMARKS) - forward.angle_box.centre
    statics = Statics.of(chain, ends * masses[best, :, None], downs[best] @ axes, poses)
    estimate = replace(tests.estimate, forward=replace(forward, statics=statics))
    member = all_terms(layout).of(FLOP, LOADED_PLAY)
    yield _Suspect(scores.max(), _woken(estimate, member, data, _ALTERNATIVES))


def _woken(estimate: Estimate, member: Mask, data: Data, choices: int = 1) -> Estimate:
    """With some more terms, which were picked from so many `choices`."""
    woken = (*estimate.prior.woken, Woken(member, _RARE + 2 * np.log(choices)))
    estimate = replace(estimate, prior=replace(estimate.prior, woken=woken))
    return restarted(with_terms(estimate, np.union1d(estimate.chosen, member.nonzero()[0])), data)


def _put_to_sleep(estimate: Estimate, woken: Woken, data: Data) -> Estimate:
    forward, terms = estimate.forward, all_terms(estimate.forward.layout)
    prior = replace(estimate.prior, woken=tuple(w for w in estimate.prior.woken if w is not woken))
    kept = [(prior.awake & _step_terms(terms, slot)).any() for slot in range(MOST_STEPS)]
    estimate = replace(estimate, prior=prior, forward=replace(forward, steps=forward.steps * kept))
    return restarted(with_terms(estimate, estimate.chosen[~woken.terms[estimate.chosen]]), data)
