"""What the learner believes of a drawn arm before any reading, as a model to plan with."""

from dataclasses import replace

import numpy as np

from armexplore.core.arrays import Array, rms_radius
from armexplore.core.spec import ArmSpec
from armexplore.learners.kinematic.drawn import drawn
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.estimate import FINAL, improved, with_terms
from armexplore.learners.kinematic.inference.priors import Units
from armexplore.learners.kinematic.model import KinematicModel, TrainingSummary
from armexplore.learners.kinematic.structure.initialisation import from_drawing, restarted
from armexplore.learners.kinematic.view import Ends
from armexplore.measurements.kinds import measurement_of
from armexplore.measurements.measurement import Tool
from armexplore.measurements.position import Position

_OFF_AXIS = 0.1
"""A marker is taken to be this share of the arm's size from the tip link, along each axis. On the
last joint's own axis, as tip links often are, that joint would seem not to matter."""
_NOISE = 0.001
"""Of the motors and the sensor, as a share of the arm's size: a few times less than its flaws."""


def prior_model(spec: ArmSpec, poses: Array) -> KinematicModel:
    """With the terms that readings at about as many `poses` (N, J) could resolve.

    They are found by one step of a fit to the drawing's own readings, which is then discarded.
    """
    chain, statics = drawn(spec)
    placed = chain.sweep(chain.drive @ (poses - spec.limits.centre).T)[-1]
    size = rms_radius(placed[3].T) or 1.0
    tool = Tool(placed[3] + _OFF_AXIS * size * placed[:3].sum(axis=0), placed[:3], 0 * poses.T)
    measurement = measurement_of(spec, (spec.measures or Position()).shape, encoders=False)
    readings = measurement.predict(tool, _OFF_AXIS**2 * measurement.unknowns(size))
    moves = np.arange(len(poses))
    data = Data(measurement, poses, moves, readings, 0 * moves, size)

    start = from_drawing(chain, statics, spec.limits, data)
    start = restarted(replace(start, noise=start.noise.near(_NOISE)), data)
    start = with_terms(start, improved(start, data, FINAL).chosen)
    deviations = (start.sizes.deviations * Units.of(start.forward, data).weights)[start.chosen]
    return KinematicModel(
        spec,
        0,
        measurement,
        start.forward,
        np.diag(deviations),
        start.noise_levels(data),
        TrainingSummary(poses, poses, moves[:0], moves[:0], size),
        Ends.of(measurement, spec),
    )
