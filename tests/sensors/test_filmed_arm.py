"""An SO-101 and its cube: command line, serial driver, sagging servos, pictures and learner."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import armexplore
from armexplore.cli import app
from armexplore.config import connect
from armexplore.config.checking import check_arm
from armexplore.kinematics.chain import transforms
from armexplore.measurements.mounted import carried, inverse
from armexplore.plants.emulators.line import EmulatedWire, Line
from armexplore.sensors.emulated import looking
from armexplore.sensors.prints import FINGERTIP

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "sims"))
from filming import LOW, Rendered, Studio  # noqa: E402


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """Part of the way through, the camera is bumped. Later the cube slips."""
    out = tmp_path_factory.mktemp("filmed") / "run"
    with Studio("fixed", 2, LOW) as studio, pytest.MonkeyPatch.context() as patch:
        pictures, capture = iter(range(1000)), studio.frames.capture

        def bumped():
            if (picture := next(pictures)) == 45:
                studio.stage.seat = studio.stage.seat @ transforms(np.repeat([0.002, 0.04], 3))
            if picture == 25:
                studio.stage.camera = studio.stage.camera @ transforms(np.full(6, 0.01))
            return capture()

        patch.setattr(studio.frames, "capture", bumped)
        patch.setattr(connect, "emulate", lambda arm, drawing: studio.emulation)
        words = f"run --arm {studio.file} --moves 70 --out {out} --json".split()
        summary = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
        yield studio, out, summary


def test_the_gripper_is_learned_in_the_sheets_frame_with_few_blind_moves(filmed):
    studio, out, summary = filmed
    model = armexplore.load_model(out)
    misses = model.predict(poses := model.summary.poses) - studio.true_poses(poses)[:, :3, 3]
    error = np.sqrt((misses**2).sum(axis=1).mean())
    assert error < 0.0025
    assert 1 / 2.5 < model.accuracy.error / error < 2.5
    assert max(model.shifts, key=lambda shift: shift.distance).move == pytest.approx(45, abs=2)
    assert summary["missing"] < 0.2 * 70


def test_the_files_give_opencv_and_ros_the_camera_as_it_ended(filmed):
    studio, out, _ = filmed
    stage, points = studio.stage, np.array([[0.1, 0.05, 0], [-0.12, -0.08, 0], [0, 0, 0.1]])
    pixels = stage.lens.project(carried(inverse(stage.camera) @ stage.sheet, points))[0]
    file = cv2.FileStorage(str(out / "camera.json"), cv2.FILE_STORAGE_READ)
    keys = "rvec", "tvec", "camera_matrix", "distortion_coefficients"
    values = [file.getNode(key).mat() for key in keys]
    assert cv2.projectPoints(points, *values)[0].reshape(-1, 2) == pytest.approx(pixels, abs=1)
    assert file.getNode("camera_to_base").mat()[2, 3] == pytest.approx(stage.camera[2, 3], abs=0.01)
    ros = yaml.safe_load((out / "camera_info.yaml").read_text())
    assert ros["camera_matrix"]["data"] == values[2].ravel().tolist()
    assert armexplore.camera_of(out).on_table(pixels[:2]) == pytest.approx(points[:2], abs=0.0005)


def test_goto_brings_the_fingers_close_to_the_table_and_park_lifts_them(filmed):
    studio, out, _ = filmed
    model, plant = armexplore.load_model(out), studio.open()
    studio.take_cube_out()
    with pytest.raises(armexplore.UnsafeMove, match="is too low"):
        armexplore.goto(plant, model, [0, 0.03, FINGERTIP + 0.001])
    heights = studio.watch_heights()
    armexplore.goto(plant, model, [0, 0.03, FINGERTIP + 0.007])
    assert 0.003 < min(heights) <= studio.lowest() < 0.011

    plant.close()
    text, rest = studio.file.read_text(), dict(zip(LOW, (0, -50, 40, 60, 0), strict=True))
    for name, angle in rest.items():
        text = text.replace(f'"{name}"\n', f'"{name}"\nrest_deg = {angle}\n')
    (parked := studio.file.with_name("parked.toml")).write_text(text)
    studio.servos.line = Line(studio.servos.line.device)
    assert "at rest" in CliRunner().invoke(app, ["park", str(parked)]).stdout
    assert min(heights) > 0.003
    assert studio.lowest() > 0.05
    assert not any(motor.torque for motor in studio.servos.motors)


def test_the_error_figure_counts_the_poses_near_the_table(filmed):
    model = armexplore.load_model(filmed[1])
    assert np.mean(model.predict(model.summary.poses)[:, 2] < 0.07) > 0.1


def test_a_wrist_camera_that_sees_nothing_finds_the_sheet_and_keeps_it_in_view():
    with Studio("wrist", 0) as studio:
        run = armexplore.explore(studio.open(), 40)
    seen = [observation.tip is not None for observation in run.observations]
    assert not seen[0]
    assert np.mean(seen[seen.index(True) :]) > 0.75


def test_the_check_saves_its_picture_and_says_which_way_to_turn_the_camera():
    with Studio("fixed", 0) as studio:
        studio.stage.camera = looking([0.6, 0, 0.4], [0.33, 0, -0.05])
        checks = check_arm(studio.arm, studio.file, EmulatedWire(studio.servos.line), studio.frames)
        (bad,) = (check.text for check in checks if not check.ok)
        picture = cv2.imread(str(studio.file.with_name("arm-camera.png")))
    assert "Turn the camera up" in bad
    assert (picture == (0, 200, 0)).all(axis=2).any()


def test_corners_in_mujocos_picture_are_found_to_a_tenth_of_a_pixel(shared_data, monkeypatch):
    meshes = shared_data / "so101" / "so101_new_calib.xml"
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    pytest.importorskip("mujoco")
    with Studio("fixed", 0) as studio:
        studio.frames, stage = Rendered(studio, meshes, fold=0), studio.stage
        plant = studio.open()
        found, camera = plant.move(plant.pose).tip, plant.spec.measures
        scene = carried(stage.sheet, np.array(camera.scene_points))
        cube = carried(studio.bodies()[-1] @ stage.seat, np.array(camera.tool_points))
    truth = stage.lens.project(carried(inverse(stage.camera), np.vstack([scene, cube])))[0]
    assert np.isfinite(found[:, 0]).sum() > 40
    assert np.sqrt(np.nanmean((found - truth) ** 2)) < 0.1
