"""Few readings, far apart, with many safe steps between them."""

from pathlib import Path

import numpy as np
import pytest

import armexplore
from armexplore.errors import SensorError
from armexplore.plants.analytic import planar_tips
from armexplore.safety.rules import Rules
from armexplore.views.verdict import Verdict

SO101 = Path(armexplore.__file__).parent / "plants/so101.urdf"


class Ruled:
    """A two-servo arm with 1.5° of backlash, and a ruler that is read to 1 mm."""

    def __init__(self, patience=np.inf):
        self.commands, self.readings, self._links = [np.zeros(2)], 0, np.zeros(2)
        self._patience = patience
        self.plant = armexplore.FunctionPlant(self.read, [-1.4] * 2, [1.4] * 2, transit=self.move)

    def true_tips(self, angles):
        turns = angles * [1.04, 0.97] + [0.3, 0.1]
        return planar_tips(turns.cumsum(axis=1), np.array([0.12, 0.1])) + 0.05

    def move(self, angles):
        self.commands.append(angles)
        self._links = self._links.clip(angles - np.radians(0.75), angles + np.radians(0.75))

    def read(self, angles):
        self.move(angles)
        if self.readings == self._patience:
            raise armexplore.Done
        self.readings += 1
        return self.true_tips(self._links[None])[0].round(3)

    def kept_to_its_box(self):
        return (np.abs(np.diff(self.commands, axis=0)) <= self.plant.spec.max_step + 1e-9).all()


def test_twenty_readings_of_a_ruler_give_half_a_millimetre_and_the_backlash():
    arm = Ruled()
    run = armexplore.explore(arm.plant)
    poses = run.spec.limits.test_poses()
    errors = np.linalg.norm(run.model.predict(poses) - arm.true_tips(poses), axis=1)
    assert (arm.readings, run.samples, run.missing) == (20, 20, 0)
    assert len(arm.commands) > 200
    assert arm.kept_to_its_box()
    assert np.sqrt(np.mean(errors**2)) < 0.0005
    assert np.degrees(run.model.backlash) == pytest.approx(1.5, abs=0.25)
    assert Verdict.of(run).usable


def test_a_run_that_is_done_early_keeps_its_model_and_goes_on_as_if_unbroken(tmp_path):
    early = armexplore.explore(Ruled(patience=9).plant, out=tmp_path / "run")
    assert armexplore.load_model(tmp_path / "run").moves == 9
    assert early.notes == ["Ended as asked, at 9 of 20 readings. The run can be resumed."]
    later = Ruled()
    resumed = armexplore.resume(tmp_path / "run", later.plant, moves=23)
    assert (later.readings, resumed.notes) == (14, [])
    assert later.kept_to_its_box()
    assert np.array_equal(resumed.angles, armexplore.explore(Ruled().plant, 23).angles)

    again = Ruled()
    driven = armexplore.replay(tmp_path / "run", again.plant)
    assert again.kept_to_its_box()
    assert again.readings == 23
    assert not driven.tip_differences.any()
    assert armexplore.replay(tmp_path / "run").model.accuracy == resumed.model.accuracy


def test_a_simulation_that_was_cut_off_goes_on_the_same(tmp_path):
    def cut(step):
        if step.number == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        armexplore.explore(armexplore.load_plant("sloppy"), planner="far", out=tmp_path, watch=cut)
    whole = armexplore.explore(armexplore.load_plant("sloppy"), planner="far")
    assert armexplore.resume(tmp_path).mse == whole.mse


def test_a_frozen_sensor_is_noticed_within_eight_readings():
    rng, asked = np.random.default_rng(0), []

    def frozen(angles):
        asked.append(angles)
        return rng.normal(0.1, 0.0005, 2)

    with pytest.raises(SensorError, match="seems frozen"):
        armexplore.explore(armexplore.FunctionPlant(frozen, [-1, -1], [1, 1], transit=len))
    assert len(asked) == 8


def test_the_way_between_readings_is_straight_and_clear_of_the_zones():
    so101, commands = armexplore.load_plant("so101"), []

    def read(angles):
        commands.append(angles)
        return so101.true_tips(angles[None])[0]

    spec = so101.spec
    wall = armexplore.KeepOut("wall", (0, 1, 0), -0.15)
    plant = armexplore.FunctionPlant(
        read,
        spec.lower,
        spec.upper,
        transit=commands.append,
        urdf=SO101,
        tip_link=spec.drawing.tip_link,
        keep_out=[wall],
    )
    run = armexplore.explore(plant, 6)
    steps = np.diff(commands, axis=0)
    assert Rules(plant.spec).allowed(np.array(commands[:-1]), np.array(commands[1:])).all()
    assert len(steps) > 25
    assert np.abs(steps).sum(axis=0) == pytest.approx(np.abs(np.diff(run.angles, axis=0)).sum(0))
