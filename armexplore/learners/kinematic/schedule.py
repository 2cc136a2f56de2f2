"""When and how hard the learner refits its draft, in a run that is planned for some `moves`."""

from armexplore.core.spec import ArmSpec
from armexplore.learners.kinematic.inference.estimate import DRAFT, Effort
from armexplore.learners.kinematic.structure.search import fewest_samples

_GROWTH = 2.3
"""The samples grow by this factor between two drafts, so the cost per move does not grow.
Refitting more often chooses no better moves."""
_GROWTH_NEAR_ZONES = 1.25
"""Keep-out zones check the drawing against each draft, and the sooner the better."""
_OPENING = 1 / 12
"""So early in a run the arm only sweeps its joints, and a search for its chain would be wasted."""
_WORTH_A_DRAFT = 1.2
"""Nearer than this to the end of the run, the final fit is the next one."""


def draft_effort(spec: ArmSpec) -> Effort:
    """Frequent drafts each have little to take in, and a moving arm should not wait for them."""
    return DRAFT._replace(steps=1) if spec.keep_out else DRAFT


def first_draft(spec: ArmSpec, moves: int) -> int:
    fewest = fewest_samples(spec)
    if spec.drawing:
        return fewest
    return max(fewest, min(int(_OPENING * moves), _grown(spec, fewest)))


def next_draft(spec: ArmSpec, moves: int, samples: int) -> int:
    due = _grown(spec, samples)
    return moves + 1 if due <= moves < _WORTH_A_DRAFT * due else due


def _grown(spec: ArmSpec, samples: int) -> int:
    return 1 + int(samples * (_GROWTH_NEAR_ZONES if spec.keep_out else _GROWTH))
