"""The real LeRobot, on emulated arms. With `-s`, it prints the figures of sims/corrections.md."""

import json
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from lerobot.datasets import LeRobotDataset
from lerobot.robots.so_follower import SO101Follower

import armexplore
from armexplore.core.spec import HOMING
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing
from armexplore.plants.emulators.terminal import terminal
from armexplore.plants.so101 import URDF
from armexplore.records.lerobot.conventions import JOINTS
from armexplore.records.lerobot.data_set import read_data_set
from lerobot_robot_armexplore import CorrectedFollower, CorrectedFollowerConfig

KEYS = [f"{joint}.pos" for joint in (*JOINTS, "gripper")]
DRAWN = nominal_chain(read_drawing(URDF))
EPISODE = np.array([55, -35, -45, 40, 80, 20]) * np.sin(
    np.arange(300)[:, None] / 30 * [0.7, 0.9, 1.1, 1.3, 0.5, 1.0]
) + [0, 0, 0, 0, 0, 30]


def rms_mm(gaps):
    return round(1000 * float(np.sqrt((gaps**2).sum(axis=1).mean())), 2)


def follower(home, port, **settings):
    folder = home / "calibration/robots/so_follower"
    return CorrectedFollower(
        CorrectedFollowerConfig(port=port, id="arm", calibration_dir=folder, **settings)
    )


def recording(leader, folder, seconds):
    return [
        *("--teleop.type=so101_leader", f"--teleop.port={leader.port}", "--teleop.id=arm"),
        *("--dataset.repo_id=local/waves", f"--dataset.root={folder}", "--dataset.single_task=a"),
        *("--dataset.num_episodes=1", f"--dataset.episode_time_s={seconds}"),
        *("--dataset.push_to_hub=false", "--play_sounds=false"),
    ]


def test_a_replayed_episode_keeps_the_urdfs_promise(lerobot, rig, tmp_path):
    vector = {"dtype": "float32", "shape": (6,), "names": KEYS}
    data = LeRobotDataset.create("local/plan", 30, {"action": vector}, root=tmp_path / "plan")
    for action in EPISODE.astype(np.float32):
        data.add_frame({"action": action, "task": "wave"})
    data.save_episode()
    data.finalize()
    flags = ["--dataset.repo_id=local/plan", f"--dataset.root={data.root}", "--dataset.episode=0"]
    misses, grips = {}, []
    for robot_type in ("so101_follower", "so101_corrected"):
        lerobot("replay", robot_type, *flags, "--play_sounds=false")
        tips = np.array(rig.tips[-len(EPISODE) + 1 :])
        misses[robot_type] = rms_mm((tips - DRAWN.tips(np.radians(EPISODE[:-1, :5])))[30:])
        grips.append(rig.motors[5].goals[-len(EPISODE) :])
    print(f"\nFrom the URDF's promise, mm RMS: {misses}")
    assert misses["so101_corrected"] < 1.2 < 10 < misses["so101_follower"]
    assert grips[0] == grips[1]


def test_a_recording_says_where_the_tip_was(lerobot, rig, leader, tmp_path):
    lerobot("record", "so101_corrected", *recording(leader, tmp_path / "waves", 5))
    data = read_data_set(tmp_path / "waves")
    tips = np.array(rig.tips[-len(data.states) :])
    miss = rms_mm((tips - DRAWN.tips(data.states))[30:])
    print(f"\nFrom the recorded states' tips to the true ones, mm RMS: {miss:.2f}")
    assert data.corrected
    assert miss < 1.5


@pytest.mark.parametrize("degrees", ["true", "false"])
def test_a_plain_recording_gives_its_angles_and_the_sag(lerobot, rig, leader, tmp_path, degrees):
    units = [f"--robot.use_degrees={degrees}", f"--teleop.use_degrees={degrees}"]
    lerobot("record", "so101_follower", *recording(leader, tmp_path / "waves", 20), *units)
    data = read_data_set(tmp_path / "waves")
    goals = [j.angle(np.array(m.goals)) for j, m in zip(rig.joints, rig.motors, strict=True)]
    assert np.degrees(
        data.actions - np.transpose(goals)[-len(data.actions) :, :5]
    ) == pytest.approx(0, abs=0.2)
    model = armexplore.fit(tmp_path / "waves").model
    sag = model.forward.evaluate(np.zeros((1, 5))).shafts()[1, 0]
    at_zero = type(rig)(seed=0)
    at_zero.line.device.weigh()
    true = at_zero.motors[1].load * at_zero.motors[1].compliance / rig.joints[1].scale
    print(f"\nThe lift's sag: {np.degrees(sag):.2f}° learned, {np.degrees(true):.2f}° true")
    assert sag == pytest.approx(true, rel=0.1)


def test_teleoperation_follows_the_leader(lerobot, rig, leader):
    flags = ["--teleop.type=so101_leader", f"--teleop.port={leader.port}", "--teleop.id=arm"]
    lerobot("teleoperate", "so101_corrected", *flags, "--teleop_time_s=3")
    assert np.ptp(rig.tips, axis=0).max() > 0.03


@pytest.mark.parametrize(
    ("settings", "per_degree", "elbow"),
    [({}, 1, 0), ({"mid_range_zeros": True}, 1, 7), ({"use_degrees": False}, None, 7)],
)
def test_units_and_zeros(home, rig, settings, per_degree, elbow):
    ideal = np.array([20.0, -30, 25, 40, -60])
    with follower(home, rig.port, **settings) as robot:
        spans = [robot.calibration[j].range_max - robot.calibration[j].range_min for j in JOINTS]
        per_degree = per_degree or 200 / (np.array(spans) * 360 / 4095)
        values = (ideal + np.array([0, 0, elbow, 0, 0])) * per_degree
        for share in np.linspace(0, 1, 20):
            action = dict(zip(KEYS, share * values, strict=False))
            assert robot.send_action(action) == pytest.approx(action)
            time.sleep(0.03)
        time.sleep(0.3)
        seen = robot.get_observation()
        assert rms_mm(rig.tip - DRAWN.tips(np.radians([ideal]))) < 1.5
        assert [seen[key] for key in KEYS[:5]] == pytest.approx(values, abs=0.5)


def recalibrated(home, folder, homing):
    """A folder with a calibration that has these homing offsets, and the model from before it."""
    shutil.copytree(home / "calibration", folder / "calibration")
    path = folder / "calibration/robots/so_follower/arm.json"
    motors = json.loads(path.read_text())
    for motor, offset in zip(motors.values(), homing, strict=True):
        motor["homing_offset"] = offset
    path.write_text(json.dumps(motors))
    return folder


def test_a_model_is_carried_over_to_new_homing_offsets(home, rig, tmp_path):
    homing, ideal = (90, -70, 120, -50, 300, 0), np.array([20.0, -30, 25, 40, -60])
    arm = type(rig)(seed=0, homing=homing)
    with terminal(arm.line) as port, follower(recalibrated(home, tmp_path, homing), port) as robot:
        for share in np.linspace(0, 1, 20):
            robot.send_action(dict(zip(KEYS, share * ideal, strict=False)))
            time.sleep(0.03)
        time.sleep(0.3)
        seen = robot.get_observation()
        assert rms_mm(arm.tip - DRAWN.tips(np.radians([ideal]))) < 1.5
        assert [seen[key] for key in KEYS[:5]] == pytest.approx(ideal, abs=0.5)


def test_a_model_without_the_offsets_is_refused_once_the_zeros_differ(home, rig):
    robot = follower(home, rig.port)
    spec = robot.model.spec
    robot.model = replace(robot.model, spec=replace(spec, zeroing=spec.zeroing.split(HOMING)[0]))
    with robot:
        assert robot.is_connected
    robot.calibration["wrist_flex"].range_min += 80
    with pytest.raises(armexplore.BadInput, match=r"up to 3\.5° from this calibration"):
        robot.connect(calibrate=False)
    robot.disconnect()
    assert not any(motor.goals for motor in rig.motors)


def test_only_the_joints_of_an_action_get_goals(home, rig):
    with follower(home, rig.port) as robot:
        robot.send_action({"gripper.pos": 50.0})
        robot.send_action({"shoulder_pan.pos": 5.0})
    assert [len(motor.goals) for motor in rig.motors] == [1, 0, 0, 0, 0, 1]


def test_a_missing_model_is_named(home, tmp_path):
    with pytest.raises(armexplore.BadInput, match="There is no model at"):
        follower(home, "unopened", model=tmp_path / "run")


def test_most_steps_do_not_evaluate_the_model(home, rig, monkeypatch):
    with follower(home, rig.port) as robot:
        values, passes, times = dict.fromkeys(KEYS, 0.0), [], []
        compare = robot.model.corrector.compare
        robot.model.corrector.compare = lambda *inputs: passes.append(1) or compare(*inputs)
        monkeypatch.setattr(SO101Follower, "get_observation", lambda self: dict(values))
        monkeypatch.setattr(SO101Follower, "send_action", lambda self, a: values.update(a) or a)
        for row in EPISODE:
            action = dict(zip(KEYS, row.tolist(), strict=True))
            time.sleep(1 / 30)
            began = time.thread_time()
            robot.get_observation()
            robot.send_action(action)
            times.append(1000 * (time.thread_time() - began))
    figures = np.round([np.median(times), np.mean(times), np.percentile(times, 95)], 2)
    print(f"\nAdded to a step at 30 Hz, ms (median, mean, 95%): {figures}")
    assert len(passes) < 0.5 * len(EPISODE)
