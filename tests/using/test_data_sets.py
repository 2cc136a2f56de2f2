"""LeRobot data sets of our own making. `make test-lerobot` reads some that LeRobot wrote."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from corrections import TICK, driven, episode, rms_mm
from pyarrow import parquet

import armexplore
from armexplore.config.setup.rehearsal import rehearse_so101
from armexplore.interfaces import Missing
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.plants.so101 import TABLE, URDF, So101
from armexplore.records.lerobot import data_set
from armexplore.records.lerobot.conventions import JOINTS
from armexplore.sensors.camera import Camera

NAMES = [f"{joint}.pos" for joint in (*JOINTS, "gripper")]
RANGES = np.array([2711, 2402, 2190, 2333, 4095, 1400])
ACTIONS = [episode(np.random.default_rng(seed))[:450] * 0.7 for seed in (1, 2)]
TIPS, SHAFTS = zip(*(driven(So101(seed=4), actions) for actions in ACTIONS), strict=True)
LAG = 3


def lagged(rows):
    return np.vstack([rows[[0] * LAG], rows[:-LAG]])


def stored(angles, degrees):
    """As LeRobot has them: whole ticks, counted from the middle of each range."""
    angles = np.pad(angles + np.radians([0, 0, 7, 0, 0]), [(0, 0), (0, 1)])
    ticks = np.round(angles * 4095 / (2 * np.pi) + RANGES / 2) - RANGES / 2
    values = ticks * (360 / 4095 if degrees else 200 / RANGES)
    return pa.FixedSizeListArray.from_arrays(values.astype(np.float32).ravel(), 6)


def write(version="v3.0", degrees=True, names=NAMES, actions=ACTIONS, **info):
    folder = Path("waves")
    (folder / "meta").mkdir(parents=True)
    (data := folder / "data/chunk-000").mkdir(parents=True)
    features = {key: {"names": names} for key in ("action", "observation.state")}
    info = {"codebase_version": version, "fps": 30, "robot_type": "so_follower"} | info
    (folder / "meta/info.json").write_text(json.dumps(info | {"features": features}))
    tables = [
        pa.table(
            {
                "action": stored(sent, degrees),
                "observation.state": stored(lagged(shafts[: len(sent)]), degrees),
                "frame_index": range(len(sent)),
                "episode_index": [number] * len(sent),
            }
        )
        for number, (sent, shafts) in enumerate(zip(actions, SHAFTS, strict=False))
    ]
    if version == "v3.0":
        parquet.write_table(pa.concat_tables(tables), data / "file-000.parquet")
    else:
        for number, table in enumerate(tables):
            parquet.write_table(table, data / f"episode_{number:06d}.parquet")
    return folder


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "so101.npz"
    armexplore.save_model(armexplore.explore(So101(seed=4), moves=150).model, path)
    return path


@pytest.mark.parametrize("degrees", [True, False])
@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_the_unit_is_told_from_the_states(version, degrees):
    data = data_set.read_data_set(write(version, degrees), episode=1)
    assert data.actions == pytest.approx(ACTIONS[1], abs=0.51 * TICK)
    assert data.states == pytest.approx(lagged(SHAFTS[1]), abs=0.51 * TICK)


def test_fit_learns_the_sag_though_the_states_lag(no_report):
    forward, arm = armexplore.fit(write(degrees=False)).model.forward, So101(seed=4)
    poses = ACTIONS[0][::20]
    true = arm._settled(poses) - poses
    assert np.degrees(np.abs(true).max()) > 2
    assert np.degrees(forward.evaluate(poses).shafts().T - true) == pytest.approx(0, abs=0.2)


def test_predict_gives_where_the_tip_was(command, model_file):
    tips = command("predict", model_file, write(), "--episode", 1, "--json").json["tips"]
    assert rms_mm(np.array(tips) - lagged(TIPS[1])) < 1.5


def test_an_episode_is_replayed_corrected_and_without_its_rest(command, model_file, no_report):
    folded, path = [[0, -1.82, 1.62, 1.2, 0]] * 3, ACTIONS[0][:40]
    folder = write(actions=[np.vstack([folded, path, folded])])
    assert "--episode" in command("replay", folder, "--arm", "so101", code=1).err
    plain = armexplore.replay(folder, So101(seed=4), episode=0)
    assert len(plain.observations) == len(path)
    folder.rename("with-rest")
    run = armexplore.replay(write(actions=[path]), So101(seed=4), episode=0, model=model_file)
    tips = np.array([observation.tip for observation in run.observations])
    assert rms_mm(tips - nominal_chain(run.spec.drawing).tips(path)) < 1.5


def test_the_commands_allow_for_a_payload(command, model_file):
    pose, loaded = [0.2, 0.3, -0.4, 0.5, 0], So101(seed=4, payload=0.1)
    tip = loaded.true_tips(np.array([pose]))
    predicted = command("predict", model_file, *pose, "--payload", 0.1, "--json").json["tips"]
    found = command("inverse", model_file, *tip[0], "--payload", 0.1, "--json").json["angles"]
    words = "goto", model_file, *tip[0], "--seed", 4, "--payload", 0.1, "--json"
    assert rms_mm(predicted - tip) < 1.5
    assert rms_mm(loaded.true_tips(np.array(found)) - tip) < 1.5
    assert command(*words).json["mean_miss_mm"] < 2.5


def test_paths_allow_for_a_payload(command, model_file):
    Path("line.csv").write_text("x_m,y_m,z_m\n0.25,0,0.15\n0.25,0.01,0.15\n")
    Path("line.svg").write_text('<svg><path d="M0 0h40"/></svg>')
    for name, *words in (["follow", "line.csv"], ["draw", "line.svg", "--at", "0.25,0,0.15"]):
        done = command(name, model_file, *words, "--seed", 4, "--payload", 0.1, "--json")
        (way,) = done.json["trajectories"]
        tips = So101(seed=4, payload=0.1).true_tips(np.array(way["commands"]))
        assert np.abs(tips[:, 2] - 0.15).max() < 0.006


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"version": "v1.6"}, "only v2 and v3"),
        ({"fps": 0}, "frames a second"),
        ({"fps": "fast"}, "in 'fps'"),
        ({"robot_type": "koch_follower"}, "koch_follower"),
        ({"robot_type": "so101_corrected"}, "sag is not in it"),
        ({"names": [f"main_{joint}" for joint in JOINTS]}, "before June 2025"),
        ({"names": None}, "no SO-101 joint 'shoulder_pan'"),
        ({"names": [*"abcdef", *NAMES]}, "damaged"),
        ({"actions": [ACTIONS[0][:5]]}, "too short"),
        ({"actions": [ACTIONS[0] * np.nan]}, "no angle"),
    ],
)
def test_a_data_set_that_cannot_be_used_is_refused(changes, why):
    with pytest.raises(armexplore.BadInput, match=why):
        armexplore.fit(write(**changes))


def test_other_refusals(monkeypatch):
    folder = write()
    with pytest.raises(armexplore.BadInput, match="no episode 2"):
        data_set.read_data_set(folder, episode=2)
    with pytest.raises(armexplore.BadInput, match="--angle-unit"):
        data_set.radians_per_unit("elbow_flex", np.degrees(np.sin(np.arange(50))))
    with monkeypatch.context() as patch:
        patch.setattr(data_set, "MAX_FRAMES", 100)
        with pytest.raises(armexplore.BadInput, match="limits are 100 frames"):
            data_set.read_data_set(folder)
    file = next(folder.glob("data/*/*"))
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(armexplore.BadInput, match=r"file-000\.parquet is damaged"):
        data_set.read_data_set(folder)


def picking(rises=True):
    """An episode whose hand comes down to the table, in one jump larger than the step box."""
    way = np.linspace([0, -0.3, 0, 1, 0], [0, 0.17, 0.1, 1, 0], 12)[[0, 1, 2, 7, 8, 9, 10, 11]]
    return write(actions=[np.vstack([way, way[::-1] if rises else way[[-1] * 35]])])


def physical(**options):
    """An SO-101 that is not known to be simulated, and the poses that it is sent to."""
    arm, sent = So101(), []

    def tip_of(angles):
        sent.append(angles)
        return arm.move(angles).tip

    limits = {"lower": arm.spec.lower, "upper": arm.spec.upper, "start": np.zeros(5)}
    return armexplore.FunctionPlant(tip_of, urdf=URDF, **limits, **options), sent


@pytest.mark.parametrize(("rises", "frames"), [(True, 16), (False, 43)])
def test_a_physical_hand_comes_down_to_the_table_only_if_asked(rises, frames, no_report):
    folder, (plant, sent) = picking(rises), physical(keep_out=[TABLE])
    with pytest.raises(armexplore.UnsafeMove, match=r"has not moved.*add --touch-table"):
        armexplore.replay(folder, plant, episode=0)
    assert not sent
    run = armexplore.replay(folder, plant, episode=0, touch_table=True)
    assert len(run.observations) == frames
    assert run.tips[:, 2].min() < 0.02
    assert (np.abs(np.diff(sent, axis=0)) <= plant.spec.max_step + 1e-9).all()


def test_a_simulated_hand_comes_down_unasked(no_report):
    run = armexplore.replay(picking(), So101(), episode=0)
    assert run.tips[:, 2].min() < 0.02
    assert "--touch-table" in " ".join(run.notes)


def test_an_episode_needs_no_cube_in_sight(monkeypatch, no_report):
    rehearse_so101("camera", file := Path("arm.toml"), lambda text: None)
    monkeypatch.setattr(Camera, "read", lambda camera: Missing("no cube"))
    with armexplore.load_plant(file) as plant:
        run = armexplore.replay(picking(rises=False), plant, episode=0, touch_table=True)
    assert (len(run.observations), run.spec.drawing.carried) == (43, None)
    assert run.observations[-1].measured == pytest.approx(run.angles[-1], abs=0.15)


def test_touching_the_table_spares_no_other_zone(no_report):
    cup = armexplore.KeepOutBox("cup", (0.1, -0.1, -0.1), (0.4, 0.1, 0.0))
    plant, sent = physical(keep_out=[TABLE, cup])
    with pytest.raises(armexplore.UnsafeMove, match="cup"):
        armexplore.replay(folder := picking(), plant, episode=0, touch_table=True)
    assert not sent
    with pytest.raises(armexplore.BadInput, match="Leave --touch-table out"):
        armexplore.replay(folder, physical()[0], episode=0, touch_table=True)
