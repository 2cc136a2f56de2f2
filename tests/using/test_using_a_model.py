import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from own_arms import own_plant, planar, rms, table

from armexplore import BadInput, OutOfReach, explore, export_urdf, fit, goto, load_plant
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing

POSES = np.random.default_rng(0).uniform(-1.4, 1.4, (20, 2))


def columns(text):
    return np.atleast_2d(np.genfromtxt(io.StringIO(text), delimiter=",", skip_header=1))


@pytest.fixture
def model(sloppy_run):
    return sloppy_run.model


@pytest.fixture
def folder(sloppy_run):
    return sloppy_run.folder


@pytest.mark.parametrize("learner", ["kinematic", "gp", "lwr"])
def test_the_jacobian_agrees_with_finite_differences(learner):
    model = explore(own_plant(), 40, learner=learner).model
    slopes = [
        (model.predict(POSES + d) - model.predict(POSES - d)) / 2e-4 for d in 1e-4 * np.eye(2)
    ]
    assert model.jacobian(POSES) == pytest.approx(np.stack(slopes, axis=-1), abs=1e-4)


@pytest.mark.parametrize(
    "pose",
    [["-0.5", "-2.5e-1"], ["-0.5,-0.25"], [*np.degrees([-0.5, -0.25]), "--angle-unit", "deg"]],
)
def test_predict_takes_a_pose_on_the_line(command, folder, model, pose):
    result = command("predict", folder, *pose, "--jacobian", "--json").json
    assert result["tips"][0] == pytest.approx(model.predict([-0.5, -0.25]))
    assert result["uncertainty"][0] == pytest.approx(model.uncertainty([-0.5, -0.25]))
    assert np.allclose(result["jacobians"][0], model.jacobian([-0.5, -0.25]))


def test_predict_allows_for_backlash_when_told_the_approach(command, folder):
    plant, sides = load_plant("sloppy", seed=3), np.array([-1, -1])
    truth = plant.true_tips(POSES - sides * plant.flaws.backlash / 2)
    told = columns(command("predict", folder, table(POSES), "--approach", "-1,-1").out)
    untold = columns(command("predict", folder, table(POSES)).out)
    assert rms(told[:, 2:4] - truth) < 0.6e-3 < 2e-3 < rms(untold[:, 2:4] - truth)


def test_a_point_with_units_is_not_taken_for_a_lost_file(command, folder):
    assert "Give plain numbers" in command("goto", folder, "15cm,10cm", code=1).err


def test_predict_warns_outside_the_limits(command, folder):
    assert command("predict", folder, 1.9, 1.6).err == ""
    assert "The pose is outside the limits" in command("predict", folder, 2.0, 0).err


def test_tables_go_from_predict_to_inverse_and_back(command, folder):
    command("predict", folder, table(POSES), "--jacobian", "--out", "tips.csv", "--json")
    command("inverse", folder, "tips.csv", "--out", "poses.csv", "--json")
    first, again = Path("tips.csv").read_text(), command("predict", folder, "poses.csv").out
    assert columns(again)[:, 2:4] == pytest.approx(columns(first)[:, 2:4], abs=1e-6)
    assert "exists already" in command("predict", folder, 0, 0, "--out", "tips.csv", code=1).err
    assert Path("tips.csv").read_text() == first


def test_inverse_takes_the_nearest_solution(command, folder, model):
    tip = model.predict([0.4, -1.0])
    assert model.inverse(tip, near=[0.5, -0.8]).angles == pytest.approx([0.4, -1.0], abs=1e-5)
    words = [*tip * 1e3, "--length-unit", "mm", "--near", "-0.5,1"]
    other = columns(command("inverse", folder, *words).out)[0, :2]
    assert other[1] > 0.7
    assert model.predict(other) == pytest.approx(tip, abs=1e-6)


def test_inverse_keeps_inside_the_limits(model):
    behind = model.inverse([-0.24, 0.0])  # within the arm's length, but not its ranges
    assert not behind.reached
    assert model.spec.limits.contains(behind.angles)
    assert behind.miss == pytest.approx(np.linalg.norm(model.predict(behind.angles) - [-0.24, 0]))


def test_inverse_leaves_a_target_out_of_reach_blank(command, folder):
    Path("targets.csv").write_text("x (mm);y (mm)\n200,5;-50\n900;0\n")
    done = command("inverse", folder, "targets.csv", code=1)
    assert "1 of the 2 targets is out of reach" in done.err
    assert np.isnan(columns(done.out)[:, 0]).tolist() == [False, True]
    assert command("inverse", folder, 9, 9, "--json", code=1).json["reached"] == [False]


def test_goto_takes_up_the_backlash(model):
    plant, misses = load_plant("sloppy", seed=3), []
    for target in plant.true_tips(np.r_[POSES, [[0.3, 0.0]]]):  # the last is at full stretch
        goto(plant, model, target)
        misses.append(np.linalg.norm(plant.true_tips(plant.links[None]) - target))
    assert np.mean(misses) < 0.8e-3


def test_goto_keeps_to_the_step_box_and_checks_every_point_first():
    calls, model = [np.zeros(2)], explore(own_plant(), 60).model
    plant, targets = own_plant(calls=calls), planar(POSES[:4])
    with pytest.raises(OutOfReach, match=r"nearer than 1\d\d0 mm. The arm has not moved"):
        goto(plant, model, [*targets, [1, 1]])
    assert len(calls) == 1
    arrivals = goto(plant, model, targets)
    assert max(arrival.miss for arrival in arrivals) < 3e-3
    assert (np.abs(np.diff(calls, axis=0)) <= np.array([0.2, 0.1]) + 1e-9).all()


def test_goto_refuses_a_model_whose_joints_are_in_another_order(model):
    plant = own_plant()
    plant.spec = replace(plant.spec, joints=("joint_2", "joint_1"))
    with pytest.raises(BadInput, match="The model has the joints"):
        goto(plant, model, [0.2, 0.0])


def test_the_goto_command_opens_the_runs_own_arm(command, folder):
    Path("targets.csv").write_text("x_mm,y_mm\n200,-50\n150,120\n")
    result = command("goto", folder, "targets.csv", "--json").json
    assert [arrival["target"] for arrival in result["arrivals"]] == [[0.2, -0.05], [0.15, 0.12]]
    assert result["mean_miss_mm"] < 2
    assert command("goto", folder, "targets.csv", "--seed", 4, "--json").json["mean_miss_mm"] > 3
    assert "(200.0, -50.0) mm: missed by" in command("goto", folder, 0.2, -0.05).out


def test_a_perfect_hit_is_not_a_missing_reading(command, folder, monkeypatch):
    from armexplore.run.goto import Arrival

    point = np.array([0.2, 0.0])
    arrivals = [Arrival(point, point, point), Arrival(point, point, None)]
    monkeypatch.setattr("armexplore.run.goto.goto", lambda *given, **options: arrivals)
    result = command("goto", folder, *point, "--json").json
    assert [arrival["miss_mm"] for arrival in result["arrivals"]] == [0, None]
    assert result["mean_miss_mm"] == 0


def test_export_says_what_the_rigid_part_gives_up(command, folder, model):
    stated = command("export", folder, "arm.urdf", "--json").json["loss_mm"]
    poses = model.spec.limits.test_poses()
    tips = nominal_chain(read_drawing(Path("arm.urdf"), None)).tips(poses)[:, :2]
    assert stated == pytest.approx(1e3 * rms(tips - model.predict(poses)), rel=0.15)
    assert "gives up" in command("export", folder, "other.urdf").out
    assert "exists already" in command("export", folder, "arm.urdf", code=1).err


def test_an_export_in_the_base_frame_leaves_the_tracker_out(command, so101_run, no_report):
    poses = so101_run.spec.limits.spread(60)
    Path("drawn.urdf").write_text(so101_run.spec.drawing.urdf)
    drawn = nominal_chain(so101_run.spec.drawing).tips(poses)
    noise = np.random.default_rng(0).normal(0, 1e-4, drawn.shape)
    fit(poses, drawn + np.array([1, 2, 0]) + noise, urdf="drawn.urdf", out="tracked")
    assert "sensor_frame" in command("export", "tracked", "seen.urdf").out
    link = command("export", "tracked", "base.urdf", "--base-frame", "--json").json["tip_link"]
    assert link == so101_run.spec.drawing.tip_link
    exported = nominal_chain(read_drawing(Path("base.urdf"), link)).tips(poses)
    assert rms(exported - drawn) < 1e-3


@pytest.mark.parametrize("learner", ["kinematic", "gp"])
def test_a_model_with_no_urdf_has_no_base_frame(command, learner, no_report):
    command("run", "--learner", learner, "--moves", 12, "--out", "bare")
    assert "URDF" in command("export", "bare", "arm.urdf", "--base-frame", code=1).err


def test_only_a_kinematic_model_can_be_exported():
    with pytest.raises(BadInput, match="no links or joints"):
        export_urdf(explore(own_plant(), 10, learner="gp").model, "arm.urdf")


def test_show_gives_the_findings(command, folder):
    findings = {f["name"]: f for f in command("show", folder, "--json").json["findings"]}
    backlash = findings["Backlash of joint_1"]
    assert abs(backlash["value"] - 1) < 4 * backlash["uncertainty"] < 0.4
    said = command("show", folder).text
    assert all(name in said for name in findings)
    assert "What the readings cannot tell" in said
