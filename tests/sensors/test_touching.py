"""An emulated SO-101 whose real tip is 4 mm from its drawing's, and a hand that finds it."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import armexplore
from armexplore.cli import app
from armexplore.config import touching
from armexplore.errors import BadInput, NotEnoughData
from armexplore.learners import touches
from armexplore.learners.touches import touched
from armexplore.measurements.mounted import carried
from armexplore.sensors.prints import FINGERTIP

sys.path.append(str(Path(__file__).resolve().parents[2] / "sims"))
from filming import LOW, Projected, Studio

FIXTURES = Path(__file__).with_name("fixtures")
TIP = np.array([0.003, -0.002, 0.002])
FINGER = np.add(TIP, [0, 0, FINGERTIP])
ALL_SIDES = list(zip([0.4, -0.4] * 4, np.linspace(-1, 1, 8), strict=True))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Studio("wrist", 1, LOW) as studio:
        studio.frames = Projected(studio)
        run = armexplore.explore(studio.open(), 60, out=tmp_path_factory.mktemp("rig") / "run")
        poses = run.model.summary.poses[:60]
        truth = carried(studio.true_poses(poses), TIP)

        def error(model):
            return np.sqrt(((model.predict(poses) - truth) ** 2).sum(axis=1).mean())

        yield studio, run, studio.touches(FINGER, ALL_SIDES), error


def test_touches_find_the_tip_and_the_figure_follows(rig):
    _, run, angles, error = rig
    found = touched(run.model, angles, FINGERTIP)
    assert error(found.model) < 0.0012 < 0.0035 < error(run.model)
    assert found.shift == pytest.approx(TIP, abs=0.0015)
    assert found.used.all()
    assert error(found.model) / 2 < found.model.accuracy.error < run.model.accuracy.error
    pose, drawn = angles[0], run.model.in_base_frame()
    moved = found.model.in_base_frame().predict(pose) - drawn.predict(pose)
    assert moved @ drawn.predict_pose(pose)[:3, :3] == pytest.approx(found.shift, abs=0.0005)


def test_the_update_is_linear_and_that_of_a_normal_given_its_readings(rig):
    _, run, angles, _ = rig
    linear = touches._Touches.of(run.model, angles, FINGERTIP)
    design, noise = np.concatenate(linear.design), linear._noise(np.array(linear.hand()))
    gain = design.T @ np.linalg.inv(design @ design.T + noise)
    mean, root = linear.posterior()
    assert mean == pytest.approx(gain @ linear.misses.ravel())
    assert root @ root.T == pytest.approx(np.eye(len(root)) - gain @ design, abs=1e-9)
    after = touches.contacts(touched(run.model, angles, FINGERTIP).model, angles, FINGERTIP)
    assert after == pytest.approx(linear.design @ mean - linear.misses, abs=5e-5)


def test_one_bad_touch_is_left_out(rig):
    studio, run, angles, error = rig
    angles = angles.copy()
    angles[2] = studio.touches(np.add(FINGER, [0.006, 0, 0]), ALL_SIDES[2:3])[0]
    found = touched(run.model, angles, FINGERTIP)
    assert np.flatnonzero(~found.used).tolist() == [2]
    assert error(found.model) < 0.0012


def test_touches_from_one_side_claim_less(rig):
    studio, run, angles, _ = rig
    alike = touched(run.model, studio.touches(FINGER, [(0.4, 0.0)] * 8), FINGERTIP)
    varied = touched(run.model, angles, FINGERTIP)
    assert alike.model.accuracy.error > varied.model.accuracy.error
    assert alike.spread < 0.1 < 1 < varied.spread


def test_touches_that_cannot_be_right_are_refused(rig):
    studio, run, angles, _ = rig
    with pytest.raises(NotEnoughData, match="takes 4 touches"):
        touched(run.model, angles[:3], FINGERTIP)
    with pytest.raises(NotEnoughData, match="Take the cube out"):
        touched(run.model, studio.touches(np.add(FINGER, [0, 0, 0.048]), ALL_SIDES), FINGERTIP)
    with pytest.raises(NotEnoughData, match="has moved since the run"):
        touched(run.model, angles + np.eye(5)[0] * 0.04, FINGERTIP)
    with pytest.raises(BadInput, match="frame is not the sheet's"):
        touched(run.model.in_base_frame(), angles, FINGERTIP)


def test_the_command_keeps_the_touches_with_the_run(rig, tmp_path, monkeypatch):
    studio, run, _, _ = rig
    for motor in studio.servos.motors:
        motor.torque = True
        motor.goals.clear()
    monkeypatch.setattr(touching, "emulate", lambda arm, drawing: studio.emulation)
    words = ["touch", str(run.folder), "--out", str(out := tmp_path / "touched"), "--json"]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.stderr.index("Support it") < done.stderr.index("The arm is limp")
    assert not any(motor.torque or motor.goals for motor in studio.servos.motors)
    assert "8 touches of the cross" in str(json.loads(done.stdout))

    model, again = armexplore.load_model(out), armexplore.replay(out).model
    assert again.predict(run.angles) == pytest.approx(model.predict(run.angles), abs=1e-9)
    assert model.accuracy.error == pytest.approx(again.accuracy.error)
    assert "as drawn" in run.model.caveats()[0]
    assert "as drawn" not in " ".join(model.caveats())
    assert "touches already" in CliRunner().invoke(app, ["touch", str(out)]).stderr


def test_an_arm_with_no_encoders_is_told_to_jog(rig, tmp_path):
    studio, run, _, _ = rig
    blind = replace(run.model, measurement=run.model.sensor)
    with pytest.raises(BadInput, match=r"Jog the tip .* --table"):
        touching.record_touches(None, studio.file, blind, tmp_path / "cross.csv")


@pytest.mark.parametrize(
    ("version", "tip", "noise"),
    [
        (2, [-0.022628478, -0.064602067, 0.063098418], 0.000496214),
        (3, [-0.024938722, -0.062503826, 0.063777969], 0.000511426),
    ],
)
def test_stored_models_of_the_cube_open_whole(version, tip, noise):
    model, pose = armexplore.load_model(FIXTURES / f"cube-version-{version}.npz"), [1, 0, 2, 9, 3]
    assert model.predict(np.divide(pose, 10)) == pytest.approx(tip, abs=1e-9)
    assert model.accuracy.noise == pytest.approx(noise, rel=1e-3)
    assert model.predict_reading(np.divide(pose, 10))[-1] == pytest.approx([672.3, 516.9], abs=0.6)
