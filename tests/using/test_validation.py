"""A verdict goes no further than fresh readings bear out."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from armexplore import FunctionPlant, explore, fit, load_plant
from armexplore.interfaces import Accuracy, Observation
from armexplore.learners.kinematic.learner import KinematicLearner
from armexplore.learners.model import BaseModel
from armexplore.run.validation import Validator
from armexplore.views.as_json import summary
from armexplore.views.verdict import Verdict


class Boastful(BaseModel):
    """Another model's predictions, `offset` away, with a hundredth of its error figure."""

    def __init__(self, model, offset=0.0):
        super().__init__(model.spec, model.moves)
        self.model, self.offset = model, offset

    @property
    def accuracy(self):
        honest = self.model.accuracy
        return Accuracy(honest.error / 100, honest.error_visited / 100, honest.noise)

    def _predict(self, angles, approach):
        return self.model.predict(angles, approach) + self.offset

    def _covariance(self, angles):
        return self.model.covariance(angles) / 100**2


class BoastfulLearner(KinematicLearner):
    def model(self):
        return Boastful(super().model())


def blind_verdict(run):
    run = replace(run, truth=None)
    return Verdict.of(run)


@pytest.mark.parametrize("moves", [12, 30])
@pytest.mark.parametrize("seed", range(5))
def test_a_short_path_earns_no_green_verdict(seed, moves):
    verdict = blind_verdict(explore(load_plant("sloppy", seed=seed), moves, seed))
    assert not verdict.usable
    assert "accurate to" not in verdict.headline


def test_a_whole_run_is_borne_out():
    verdict = blind_verdict(explore(load_plant("worn")))
    assert verdict.usable
    assert "Tested on" in dict(verdict.figures)


def test_a_figure_that_is_too_low_is_corrected():
    run = explore(load_plant("worn"), 100, learner=BoastfulLearner)
    assert not run.validation.borne_out
    assert 1 / 3 < run.validation.error / run.mse**0.5 < 3  # the noise is thrice the error
    assert blind_verdict(run).headline.startswith("The model may be off by")


def test_a_figure_that_is_too_low_reaches_no_target():
    (note,) = explore(load_plant("worn"), 100, learner=BoastfulLearner, until="0.05mm").notes
    assert note.startswith("The target of 0.05 mm is not confirmed in 100 moves")


def test_a_trial_measures_a_known_error_under_the_noise():
    run = explore(load_plant("worn"))
    earlier = Boastful(run.model, offset=[0.0012, -0.0016])
    earlier.moves = 100
    trial = Validator(run.model, run.observations, run.spec.limits).latest_trial([earlier])
    assert trial.moves.min() == 100
    assert trial.excess.mean() ** 0.5 == pytest.approx(0.002, rel=0.1)
    assert trial.error == pytest.approx(0.002, rel=0.1)


def test_readings_in_one_corner_test_nothing():
    run = explore(load_plant("worn"), 60)
    corner = [Observation(pose, run.model.predict(pose)) for pose in run.angles[:20] / 10]
    validator = Validator(run.model, [*run.observations, *corner], run.spec.limits)
    assert validator.latest_trial([run.model]) is None


@pytest.mark.parametrize(("side", "confirmed"), [(3, False), (5, True), (12, True)])
def test_a_table_is_tested_on_its_own_rows(side, confirmed):
    axis = np.linspace(-1.4, 1.4, side)
    poses = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    tips = np.exp(1j * poses.cumsum(axis=1)) @ [200, 150]
    rows = np.column_stack([poses, tips.real.round(), tips.imag.round()])
    np.savetxt("grid.csv", rows, delimiter=",", header="a_rad,b_rad,x_mm,y_mm", comments="")
    run = fit("grid.csv")
    assert blind_verdict(run).usable == confirmed
    assert (summary(run)["validation"] is not None) == confirmed


def test_a_knocked_camera_is_allowed_for_and_told():
    rng, moves = np.random.default_rng(0), count(1)

    def tip_of(angles):
        tip = np.exp(1j * angles.cumsum()) @ [0.2, 0.15] + 0.005 * (next(moves) > 100)
        return rng.normal([tip.real, tip.imag], 5e-4)

    run = explore(FunctionPlant(tip_of, [-1.5] * 2, [1.5] * 2))
    assert summary(run)["shifts"] == [{"move": 101, "distance_mm": pytest.approx(5, abs=0.5)}]
    assert blind_verdict(run).usable
