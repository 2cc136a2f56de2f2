"""An arm's drawing, as the learner takes it."""

import numpy as np

from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.kinematics.chain import Chain
from armexplore.kinematics.statics import GRAVITY, Statics
from armexplore.learners.kinematic.inference.estimate import LANDMARKS


def drawn(spec: ArmSpec) -> tuple[Chain, Statics | None]:
    """An arm's drawing as a chain that counts from the centre of the limits, and its masses."""
    from armexplore.kinematics.urdf.drawing import nominal_chain
    from armexplore.kinematics.urdf.masses import mass_moments

    assert spec.drawing
    nominal, moments, limits = nominal_chain(spec.drawing), mass_moments(spec.drawing), spec.limits
    chain = nominal.rezeroed(limits.centre)
    if not moments.any():
        return chain, None
    moments = (nominal.frames[1:] @ moments[..., None])[..., 0]
    return chain, Statics.of(chain, moments, GRAVITY, limits.spread(LANDMARKS) - limits.centre)


def of_rods(chain: Chain, limits: Box) -> Statics | None:
    """A drawing with no masses still says which way is down. Its links are taken for like rods."""
    middles = chain.frames[1:, :, 3] * [0.5, 0.5, 0.5, 1.0]
    moments = middles * np.linalg.norm(middles[:, :3], axis=1, keepdims=True)
    statics = Statics.of(chain, moments, GRAVITY, limits.spread(LANDMARKS) - limits.centre)
    return statics if statics.largest > 1e-9 else None
