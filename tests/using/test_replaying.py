from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from own_arms import own_plant, planar, rms, table

from armexplore import BadInput, UnsafeMove, explore, load_model, load_plant, replay
from armexplore.core.spec import KeepOut
from armexplore.kinematics.urdf.drawing import planar_drawing

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.mark.parametrize("options", [{}, {"until": 0.003}, {"learner": "gp"}, {"learner": "lwr"}])
def test_a_replay_gives_the_same_model(options):
    run = explore(load_plant("sloppy", seed=1), 60, 1, out="run", **options)
    again, poses = replay("run"), run.truth.poses
    assert np.abs(again.model.predict(poses) - run.model.predict(poses)).max() < 1e-9
    assert again.mse == pytest.approx(run.mse)


def test_another_learner(command, sloppy_run):
    result = command("replay", sloppy_run.folder, "--learner", "gp", "--out", "gp", "--json").json
    assert (result["samples"], load_model("gp").kind) == (200, "gp")
    assert sloppy_run.mse < result["mse"] < 1e-4


def test_on_an_arm_the_tips_are_compared(command, sloppy_run):
    def shift(*words):
        done = command("replay", sloppy_run.folder, "--arm", "sloppy", "--json", *words)
        return done.json["tip_differences_mm"]["mean"]

    assert shift() == 0
    assert shift("--seed", 4) > 3


def test_a_table_with_no_arm_is_fitted(command, sloppy_run):
    seen = np.isfinite(sloppy_run.tips[:, 0])
    command("replay", table(sloppy_run.angles[seen], sloppy_run.tips[seen]), "--out", "run")
    assert sloppy_run.truth.mse(load_model("run")) < 1e-6


def test_a_trajectory_is_driven_once_per_row_even_at_the_edge_of_the_box():
    calls, poses = [], np.arange(12)[:, None] * [0.1, 0.1]
    run = replay(table(poses, planar(poses) + np.array([0.01, 0])), own_plant(calls=calls))
    assert np.array_equal(calls, poses)
    assert run.tip_differences == pytest.approx(0.01, abs=0.002)


def test_a_jump_is_refused_before_any_move_unless_interpolated():
    calls, path = [], table(np.array([[0, 0], [0.1, 0], [1, 1]]))
    with pytest.raises(UnsafeMove, match=r"At move 3.*--interpolate"):
        replay(path, own_plant(calls=calls), out="run")
    assert not calls
    assert not Path("run").exists()
    assert replay(path, own_plant(calls=calls), interpolate=True).samples == 3
    assert np.abs(np.diff(calls, axis=0))[:, 1].max() <= 0.1 + 1e-9


def test_a_pose_out_of_limits_is_refused_with_no_advice_to_interpolate():
    with pytest.raises(UnsafeMove, match=r"outside its limits.*has not moved\.$"):
        replay(table(np.array([[0, 0], [2, 0]])), own_plant())


def test_a_simulations_wide_box_does_not_reach_a_real_arm():
    explore(load_plant("worn"), 10, max_step="none", region=([-1, -1], [1, 1]), out="run")
    plant = own_plant()
    plant.spec = replace(plant.spec, lower=np.full(2, -2.0), upper=np.full(2, 2.0))
    with pytest.raises(UnsafeMove, match="largest step"):
        replay("run", plant)


def test_joints_in_another_order_are_refused():
    explore(own_plant(joints=2), 10, out="run")
    plant = own_plant()
    plant.spec = replace(plant.spec, joints=("joint_2", "joint_1"))
    with pytest.raises(BadInput, match="The log has the joints joint_1, joint_2"):
        replay("run", plant)


def test_only_the_same_rig_may_follow_a_log_close_to_a_keep_out_zone():
    def above_a_table(calls=None, height=0.0):
        plant = own_plant(calls=calls, start=[1.0, 0.0])
        drawing = planar_drawing([0.2, 0.15], plant.spec.joints)
        zone = KeepOut("table", (0.0, 1.0, 0.0), height, 0.01)
        plant.spec = replace(plant.spec, drawing=drawing, keep_out=(zone,))
        return plant

    run, calls = explore(above_a_table(), 150, region=([0, -1], [0.6, 1]), out="run"), []
    with pytest.raises(UnsafeMove, match="keep-out zone 'table'"):
        replay("run", above_a_table(calls, height=1e-4))
    assert not calls
    again = replay("run", above_a_table(calls))
    assert rms(again.tips - run.tips) == 0
    assert planar(np.array(calls))[:, 1].min() > 0.01
    assert len(calls) < 2 * run.samples


def test_a_simulated_arm_starts_at_the_first_pose(monkeypatch):
    plant, first = load_plant("so101"), np.array([1.0, -0.5, 0.3, 0.2, 1.5])
    sent, move = [], plant.move
    monkeypatch.setattr(plant, "move", lambda pose, **how: sent.append(pose) or move(pose, **how))
    path = first + np.random.default_rng(0).uniform(-0.04, 0.04, (12, 5))
    replay(table(path, plant.true_tips(path)), plant)
    assert np.array(sent) == pytest.approx(path[[0, *range(12)]], abs=1e-5)
