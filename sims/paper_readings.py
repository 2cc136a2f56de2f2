"""Other ways to read what Cohn's paper leaves open. Each but `Literal` changes one thing."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from armexplore.core.arrays import squared_distances
from armexplore.learners.lwr.corrections import EFRON, RESAMPLES, less_fit_of
from armexplore.learners.lwr.learner import LwrLearner
from armexplore.learners.lwr.regression import Smoother
from armexplore.plants.analytic import two_link

NEAR = 0.5  # rad


class OwnPlane(LwrLearner):
    """In ỹ = ŷ(x̃) − bias(x̃), ŷ is the plane fitted at the candidate."""

    def guessed_shift(self, update, candidates):
        return update.shift(self.smoother().predict(candidates) - self.bias(candidates))


class OwnPlaneNearby(OwnPlane):
    """As `OwnPlane`, but reference points far from every sample do not count."""

    def mean_bias_change(self, changes):
        near = squared_distances(self.references(), self.samples.angles).min(axis=1) < NEAR**2
        return (changes * near[:, None]).mean(axis=0)


class WholeResidual(LwrLearner):
    """The bias is a fit to ŷcv − y, as if there were no noise."""

    def correct(self, smoother, rng):
        return less_fit_of(smoother.cross_validated() - smoother.tips, smoother)


class FreeSmoothing(LwrLearner):
    """k is the one of least variance from 0.25 to 256 per rad², however little supports it."""

    def smoothing(self, angles, tips):
        references = self.region.spread(128)

        def variance(k):
            return Smoother(angles, tips, np.sqrt(k) / self.units).at(references).variance.mean()

        return min(2 ** np.arange(-2, 8.5, 0.5), key=variance)


class RisesCount(LwrLearner):
    """The variance criterion is the plain mean of the changes."""

    def mean_variance_change(self, changes):
        return changes.mean(axis=0)


class Literal(OwnPlane, FreeSmoothing, RisesCount):
    """The paper's words, with none of our three departures."""


class Oracle(OwnPlane):
    """It is told its true bias, and so each candidate's true tip."""

    def correct(self, smoother, rng):
        return SimpleNamespace(tips=smoother.tips, predict=two_link(0).true_tips)


class Refits(LwrLearner):
    """The bootstrap makes a fit for each resample, and not one fit to their mean."""

    def correct(self, smoother, rng):
        fitted = smoother.predict(smoother.angles)
        resamples = rng.choice(smoother.tips - fitted, (RESAMPLES, len(fitted)))
        refits = [replace(smoother, tips=fitted + residuals) for residuals in resamples]

        def corrected(poses):
            own = smoother.predict(poses)
            return own - (np.mean([refit.predict(poses) for refit in refits], axis=0) - own) / EFRON

        return SimpleNamespace(tips=smoother.tips, predict=corrected)


def quiet_two_link(seed):
    """The paper's "1% noise" as 0.01 rad, in place of 1% of each joint's range."""
    plant = two_link(seed)
    plant.flaws = replace(plant.flaws, angle_noise=0.01)
    return plant
