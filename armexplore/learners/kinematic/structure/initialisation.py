"""First estimates: from a chain that a search found, from a drawing, or from an earlier model."""

from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array, Indices
from armexplore.core.box import Box
from armexplore.kinematics.chain import Chain, twists_of
from armexplore.kinematics.registration import in_space
from armexplore.kinematics.statics import Statics
from armexplore.learners.kinematic.families import all_terms
from armexplore.learners.kinematic.families.history import PLACEMENT, world_twists
from armexplore.learners.kinematic.families.rigid import COUPLING, GAIN, SENSOR
from armexplore.learners.kinematic.forward import ForwardModel, drive_entries
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import (
    LANDMARKS,
    Estimate,
    with_terms,
    workspace,
)
from armexplore.learners.kinematic.inference.likelihood import Readout
from armexplore.learners.kinematic.inference.priors import (
    Origin,
    Prior,
    Units,
    noise_units,
    noise_variances,
    weight_variances,
)
from armexplore.learners.kinematic.inference.variances import Variances
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.kinematic.terms import Layout, Role
from armexplore.measurements.guessing import shifted
from armexplore.measurements.measurement import Tool
from armexplore.measurements.mounted import inverse

_WIDER = 0.02
"""An earlier model's polynomials reach this share of a range past its limits."""


def from_search(chain: Chain, limits: Box, data: Data) -> Estimate:
    """`chain` counts from the centre of the `limits`, and fits the largest placement."""
    errors = chain.drive - chain.designed_drive()
    return _from_chain(chain, errors, None, Origin.SEARCH, limits, data)


def from_drawing(chain: Chain, statics: Statics | None, limits: Box, data: Data) -> Estimate:
    """The same for a drawing, which is first moved to where the sensor sees it."""
    return _from_chain(chain, np.zeros_like(chain.drive), statics, Origin.DRAWING, limits, data)


def from_chain_of(model: KinematicModel, limits: Box, data: Data) -> Estimate:
    """With `model` as no more than a drawing."""
    forward = model.forward
    offset = limits.centre - forward.angle_box.centre
    chain, statics = forward.applying(1.0).chain, forward.statics
    if statics:
        turned = chain.frames[0, :3, :3].T @ chain.rezeroed(offset).frames[0, :3, :3]
        statics = replace(statics, gravity=statics.gravity @ turned)
    return from_drawing(chain.rezeroed(offset), statics, limits, data)


def from_model(model: KinematicModel, limits: Box, data: Data) -> Estimate:
    """All that `model` knows, with room for a new tool, a moved base or a knocked joint."""
    present = np.flatnonzero(~model.forward.terms.of(Role.HISTORY))
    forward, box = model.forward.keeping(present), model.forward.angle_box
    layout = Layout.of(forward.chain, data.measurement, data.placements.max() + 1)
    terms = all_terms(layout)
    places = {term: place for place, term in enumerate(terms.declared())}
    chosen = np.array([places.get(term, -1) for term in forward.terms.declared()])
    wider = np.maximum(box.lower - limits.lower, limits.upper - box.upper) > _WIDER * box.span
    if wider.any() or (chosen < 0).any() or model.measurement != data.measurement:
        return from_chain_of(model, limits, data)

    order = chosen.argsort()
    forward, chosen, root = forward.keeping(order), chosen[order], model.root[present[order]]
    forward = replace(forward, terms=terms[chosen], steps=0 * forward.steps)
    prior = Prior.of(forward, Origin.EARLIER_MODEL)
    prior = replace(prior, inherited=np.zeros((len(terms), root.shape[1])))
    prior.inherited[chosen], prior.mean[chosen], prior.required[chosen] = (
        root,
        forward.weights,
        True,
    )
    usual = noise_variances(layout.motors, data.measurement.noise_groups())
    known = 2 * np.log(model.noise / noise_units(forward, data))
    noise = replace(usual, typical=known, shared=usual.shared / 4, own=usual.own / 4)
    return _started(prior, forward, chosen, noise, data)


def with_history_of(estimate: Estimate, chain: Chain, data: Data) -> Estimate:
    """`estimate` with every variance typical again, and with a searched `chain` of its joints."""
    old, prior = estimate.forward, estimate.prior
    if chain is not old.chain:
        weights = old.weights * old.terms.of(Role.HISTORY, SENSOR)
        errors = chain.drive - chain.designed_drive()
        weights[old.terms.of(GAIN, COUPLING)] = errors[drive_entries(old.terms)]
        applied = weights * ~old.terms.linear
        estimate = replace(
            estimate,
            forward=replace(old, chain=chain, weights=weights, applied=applied, statics=None),
        )
        terms = all_terms(old.layout)
        woken = tuple(w for w in prior.woken if terms.of(Role.HISTORY)[w.terms].all())
        estimate = replace(estimate, prior=replace(prior, woken=woken))
        estimate = with_terms(estimate, estimate.chosen[estimate.prior.awake[estimate.chosen]])
    return restarted(replace(estimate, sizes=weight_variances(old.layout, prior.origin)), data)


def restarted(estimate: Estimate, data: Data) -> Estimate:
    """An estimate that has been changed by hand, ready to be refined."""
    few = data.thinned(LANDMARKS)
    information = estimate.linearised(few).information() / len(few)
    information *= Units.of(estimate.forward, data).directions ** 2
    return replace(estimate, information=information, solved=None, cost=np.inf)


def _from_chain(
    chain: Chain,
    drive_errors: Array,
    statics: Statics | None,
    origin: Origin,
    limits: Box,
    data: Data,
) -> Estimate:
    chain, unknowns, bases = _mounted(chain, data, limits.centre, origin)
    terms = all_terms(Layout.of(chain, data.measurement, data.placements.max() + 1))
    chosen = np.flatnonzero(terms.of(GAIN, COUPLING, SENSOR, PLACEMENT))
    terms, weights = terms[chosen], np.zeros(len(chosen))
    reach = workspace(chain, limits, terms.layout.coordinates)
    weights[terms.of(GAIN, COUPLING)] = drive_errors[drive_entries(terms)]
    weights[terms.of(SENSOR)] = unknowns
    if len(bases) > 1:
        pivot = shifted(in_space(reach.centre))
        twists = twists_of(inverse(pivot) @ bases[1:] @ pivot)
        weights[terms.of(PLACEMENT)] = twists[:, list(world_twists(terms.layout))].ravel()
    forward = ForwardModel(chain, terms, weights, weights, limits, reach, statics)

    few, units = data.thinned(LANDMARKS), data.measurement.noise_units(data.size)
    misses = Readout(few.evaluate(forward), few.measurement, few.readings).residuals
    misfit = np.median(np.linalg.norm(misses.T / units, axis=1)) + 1e-9
    noise = noise_variances(terms.layout.motors, data.measurement.noise_groups())
    level = misfit / np.sqrt(len(noise.typical)) / (3 if origin is Origin.DRAWING else 1)
    return _started(Prior.of(forward, origin), forward, chosen, noise.near(level), data)


def _mounted(chain: Chain, data: Data, centre: Array, origin: Origin) -> tuple[Chain, Array, Array]:
    """The chain as the last reading's sensor sees it, and the measurement's unknowns.

    Also the motion (·, 4, 4) from there to where it stood in each placement.
    """

    def tool_of(chain: Chain, seen: Data) -> Tool:
        return Tool.ending(chain, seen.angles - centre)

    measurement, largest = data.measurement, data.largest_placement().thinned(4 * LANDMARKS)
    tool, unknowns = measurement.guess_tool(tool_of(chain, largest), largest.readings)
    frames = chain.frames.copy()
    frames[-1] = frames[-1] @ tool
    chain = replace(chain, frames=frames)
    placements = [data[data.placements == p] for p in range(data.placements.max() + 1)]
    bases = np.array(
        [
            np.eye(4)
            if origin is Origin.SEARCH and seen.placements[0] == largest.placements[0]
            else measurement.guess_base(tool_of(chain, seen), unknowns, seen.readings)
            for seen in placements
        ]
    )
    frames[0] = bases[0] @ frames[0]
    return chain, unknowns, bases @ np.linalg.inv(bases[0])


def _started(
    prior: Prior, forward: ForwardModel, chosen: Indices, noise: Variances, data: Data
) -> Estimate:
    sizes, unknown = weight_variances(forward.layout, prior.origin), np.empty(0)
    return restarted(Estimate(prior, forward, chosen, sizes, noise, unknown, unknown), data)
