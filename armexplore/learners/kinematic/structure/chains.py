"""Proposals of another chain."""

from collections.abc import Iterator

import numpy as np

from armexplore.core.arrays import Array, Mask, median
from armexplore.kinematics.chain import Chain
from armexplore.learners.kinematic.inference.estimate import FINAL, LANDMARKS, Estimate
from armexplore.learners.kinematic.inference.likelihood import Readout
from armexplore.learners.kinematic.inference.priors import Origin
from armexplore.learners.kinematic.structure.initialisation import from_search, with_history_of
from armexplore.learners.kinematic.structure.rigid_fit import RigidFits
from armexplore.learners.kinematic.structure.search import (
    SAMPLES_PER_JOINT,
    Tips,
    fewest_samples,
    search,
    search_levelled,
    straightened,
    structure_penalty,
)
from armexplore.learners.kinematic.structure.selection import Selection

_SETTLED_SAMPLES_PER_JOINT = 5
"""A search of fewer samples often ends on a wrong chain, so the next refit repeats it."""
_MISFIT = 0.05
"""A chain this far from the tips, as a share of the arm's size and beyond the noise, is suspect."""
_PLAIN, _ODD = 3.0, 9.0
"""Penalties. Gains that are a little off stay under the first, one coupling the second."""
_RETRY_GROWTH = 4
"""A chain that is not plain is searched for again each time the samples grow by this factor."""
_MOST_SEARCHES, _RETRIES = 20, 4
"""For a final chain that is odd; and for one that misfits, or is not plain on scant samples."""
_FEW_JOINTS = 3
_PALLETISER_MOTORS = range(4, 7)
_LEAD = 2.0
"""A chain gets a whole model only if its rigid fit costs this much less than the incumbent's."""
_ROUT = 5.0
"""At this much less for each joint it gets one even if it looks the same."""
_PLAUSIBLE = 12.0
"""With scant samples, so does the best chain of another build, if it costs at most this more."""
_NEARLY = 1.3
"""And always the best plainer chain, if it misses the tips by at most this factor more."""
_DISAGREEMENT = 5.0
"""Another build differs this many times as much over the limits as at the samples."""


def other_chains(selection: Selection) -> Iterator[Estimate]:
    """Chains from a search, for as long as the present one is in doubt."""
    spec, data, final = selection.spec, selection.few, selection.effort is FINAL
    if not _in_doubt(selection):
        return
    selection.searched_at = len(selection.data)
    for attempt in range(1 + final * _MOST_SEARCHES):
        if attempt and attempt > _searches_deserved(selection):
            break
        incumbent = _plain_chain(selection)
        found = search(spec, Tips.of(selection.few, spec.limits), incumbent, selection.rng)
        stuck = attempt == 0 and _oddness(selection) > 0
        if incumbent is None or stuck or _beats_first(found, selection):
            yield from_search(found.best(), spec.limits, data)
    if not final:
        return
    # An odd drive also takes up other flaws, so only a whole model can judge a close rival.
    plainer = structure_penalty(found.chains, spec) < selection.penalty(selection.best) - _PLAIN
    rivals = [plainer & (found.misfits < _NEARLY * found.misfits.min())]
    if _is_scant(selection):
        plausible = found.costs < found.costs.min() + _PLAUSIBLE
        rivals.append(plausible & _disagree(found.chains, selection))
    for among in filter(np.any, rivals):
        rival = found.best(among)
        yield from_search(straightened(rival, spec) or rival, spec.limits, data)


def slides(selection: Selection) -> Iterator[Estimate]:
    """A slide in place of a slight turn about a distant axis."""
    spec, chain = selection.spec, _plain_chain(selection)
    guessed = selection.best.prior.origin is Origin.SEARCH
    if guessed and chain and (slid := straightened(chain, spec)):
        yield from_search(slid, spec.limits, selection.few)


def levelled_wrist(selection: Selection) -> Iterator[Estimate]:
    """A chain with one unpowered joint, which a linkage keeps level, as on a palletiser.

    With no motor beyond it, such a joint only offsets the tip, and a plain chain does as well.
    """
    spec, chain = selection.spec, _plain_chain(selection)
    if len(spec.joints) in _PALLETISER_MOTORS and chain and _is_suspect(selection):
        found = search_levelled(spec, Tips.of(selection.few, spec.limits), chain, selection.rng)
        yield from_search(found.best(), spec.limits, selection.few)


def afresh(selection: Selection) -> Iterator[Estimate]:
    """A new start that keeps only what is known of the readings: their history and the inliers.

    Until a fault of the sensor is found, the chain and the other flaws bend to take it up.
    """
    best, data, limits = selection.best, selection.few, selection.spec.limits
    if best.prior.origin is Origin.SEARCH and _plain_chain(selection):
        now = best.forward.evaluate(data.angles).tips().T
        tips = Tips(data.angles - limits.centre, now, data.size)
        chain = search(selection.spec, tips, _plain_chain(selection), selection.rng).best()
    else:
        chain = selection.best.forward.chain
    yield with_history_of(best, chain, data)


def _in_doubt(selection: Selection) -> bool:
    best, data, searched_at = selection.best, selection.data, selection.searched_at
    if data.measurement.tips(data.readings[:1]) is None:
        return False
    if selection.effort is FINAL and (_is_scant(selection) or _is_suspect(selection)):
        return True
    if _oddness(selection) > 0:
        return True
    if len(data) < max(1.5 * searched_at, fewest_samples(selection.spec)):
        return False
    early = searched_at < _SETTLED_SAMPLES_PER_JOINT * len(selection.spec.joints)
    unplain = selection.penalty(best) > _PLAIN and len(data) >= _RETRY_GROWTH * searched_at
    return early or unplain or misfits(selection)


def misfits(selection: Selection, share: float = 1.0) -> bool:
    """Whether the chain alone misses the tips by a `share` of `_MISFIT`, beyond the noise."""
    best, few = selection.best, selection.data.thinned(LANDMARKS)
    at, tips = few.evaluate(best.forward), few.measurement.tips(few.readings)
    if tips is None or not (seen := np.isfinite(tips[:, 0])).any():
        return False
    noise = Readout(at, few.measurement).tip_noise(best.noise_levels(few))
    misfit = median(((tips - at.origin.T)[seen] ** 2).sum(axis=1))
    return bool(misfit > (share * _MISFIT * few.size) ** 2 + share * noise**2)


def _searches_deserved(selection: Selection) -> float:
    unlucky = _is_scant(selection) and selection.penalty(selection.best) > _PLAIN
    return max(_oddness(selection), _RETRIES * (unlucky or _is_suspect(selection)))


def _is_suspect(selection: Selection) -> bool:
    """With few joints, a search seldom fails, and a misfit is that of a closed linkage."""
    many = len(selection.spec.joints) > _FEW_JOINTS
    return many and (_oddness(selection) > 0 or misfits(selection, 0.4))


def _oddness(selection: Selection) -> float:
    """With many joints, an odd chain is often wrong."""
    many = len(selection.spec.joints) > _FEW_JOINTS
    return many * max(selection.penalty(selection.best) - _ODD, 0)


def _is_scant(selection: Selection) -> bool:
    """Whether the samples are so few or so close that a chain of another build may fit too."""
    data, spec = selection.data, selection.spec
    few = len(data) <= 1.5 * SAMPLES_PER_JOINT * len(spec.joints)
    close = (np.ptp(data.angles, axis=0) < spec.limits.span / 2).any()
    return bool(few or close) and selection.best.prior.origin is Origin.SEARCH


def _plain_chain(selection: Selection) -> Chain | None:
    """The present chain as a search counts angles, if it has a joint for each motor."""
    forward, spec = selection.best.forward, selection.spec
    if forward.layout.joints != len(spec.joints):
        return None
    return forward.chain.rezeroed(spec.limits.centre - forward.angle_box.centre)


def _beats_first(found: RigidFits, selection: Selection) -> bool:
    """Whether the best chain found beats the incumbent's, and is not the same one again."""
    best, limits = int(found.costs.argmin()), selection.spec.limits
    if (lead := found.costs[0] - found.costs[best]) < _LEAD:
        return False
    if lead > _ROUT * len(limits.span):
        return True
    poses, misfit = limits.spread(LANDMARKS) - limits.centre, found.misfits[0]
    tips = found.chains[0].tips(poses)[:, : selection.data.measurement.coordinates]
    gap = _mean_squared_gap(found.chains[best].tips(poses), tips)
    return bool(found.misfits[best] < 0.6 * misfit or gap > (3 * misfit) ** 2)


def _disagree(chains: Chain, selection: Selection) -> Mask:
    """Whether each chain matches the best estimate at the samples, and only there."""
    limits = selection.spec.limits

    def gaps(poses: Array) -> Array:
        ours = selection.best.forward.evaluate(poses).tips().T
        return _mean_squared_gap(chains.tips(poses - limits.centre), ours)

    return gaps(limits.spread(LANDMARKS)) > _DISAGREEMENT**2 * gaps(selection.few.angles)


def _mean_squared_gap(chain_tips: Array, tips: Array) -> Array:
    """From a chain's tips (..., N, 3) to tips (N, D), in the coordinates that both have."""
    return ((chain_tips[..., : tips.shape[1]] - tips[:, :3]) ** 2).sum(axis=-1).mean(axis=-1)
