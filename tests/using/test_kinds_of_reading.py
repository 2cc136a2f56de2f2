"""Each kind of reading, from a table or an arm to a model, its report and its score."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import armexplore as ax
from armexplore.cli import app
from armexplore.errors import SensorError
from armexplore.views.as_json import summary
from armexplore.views.frames import Framer
from armexplore.views.scene import Scene
from armexplore.views.summary import print_summary

AXES, LINKS = "zyyx", np.array([[0, 0, 0.1], [0, 0, 0.05], [0.25, 0, 0], [0.2, 0, 0], [0.05, 0, 0]])
LOWER, UPPER = [-1, -1, -1, -1], [1, 0.2, 1, 1]
POINTS = np.array([[0, 0, 0], [0.05, 0, 0], [0, 0.04, 0], [0.05, 0.04, 0.02]])
JOINTS = [f"j{k}" for k in range(4)]


def frame(place, turn=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), place
    return matrix


SENSOR, TOOL = frame([-0.3, 0.2, 1.6], [1.7, 0.2, 0.1]), frame([0.02, 0.03, 0.04], [0.3, 0.2, 1])


def tool_at(angles, flaw=1.0):
    """The true arm's links are 1% too long, and its zeros 0.01 rad off."""
    placed = np.eye(4)
    for axis, link, angle in zip(AXES, LINKS, angles, strict=False):
        turn = np.eye(3)["xyz".index(axis)] * (angle + 0.01 * flaw)
        placed = placed @ frame(link * (1 + 0.01 * flaw), turn)
    return placed @ frame(LINKS[-1]) @ TOOL


def pose(angles):
    return SENSOR @ tool_at(angles)


def markers(angles):
    return POINTS @ pose(angles)[:3, :3].T + pose(angles)[:3, 3]


READERS = {
    "pose": (ax.Pose(), pose),
    "wrist": (ax.Pose("wrist"), lambda angles: np.linalg.inv(pose(angles))),
    "markers": (
        None,
        lambda q: np.ma.masked_where(np.eye(4, 1, -1) * [q[0] > 0] * [1, 1, 1], markers(q)),
    ),
    "pixels": (
        ax.Pixels(size=(1280, 720), tool_points=POINTS),
        lambda angles: 900 * markers(angles)[:, :2] / markers(angles)[:, 2:] + [640, 360],
    ),
    "distance": (ax.Distance(), lambda angles: np.linalg.norm(pose(angles)[:3, 3])),
}


@pytest.fixture
def urdf(tmp_path):
    joints = [
        f'<link name="l{k + 1}"/><joint name="j{k}" type="{"revolute" if k < 4 else "fixed"}">'
        f'<parent link="l{k}"/><child link="l{k + 1}"/><origin xyz="{x} {y} {z}"/>'
        f'<axis xyz="{" ".join(str(int(a == (AXES + "x")[k])) for a in "xyz")}"/>'
        '<limit lower="-2" upper="2"/></joint>'
        for k, (x, y, z) in enumerate(LINKS)
    ]
    (path := tmp_path / "arm.urdf").write_text(
        f'<robot name="a"><link name="l0"/>{"".join(joints)}</robot>'
    )
    return path


def table(count, seed=0, convention="XYZ", watched=pose):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(LOWER, UPPER, (count, 4))
    poses = np.array([watched(q) @ frame(*rng.normal(0, 1e-4, (2, 3))) for q in angles])
    turns = Rotation.from_matrix(poses[:, :3, :3])
    columns = dict(zip([f"{j}_rad" for j in JOINTS], angles.T, strict=True))
    columns |= dict(zip(["x_m", "y_m", "z_m"], poses[:, :3, 3].T, strict=True))
    if convention == "quaternion":
        return columns | dict(
            zip(["qw", "qx", "qy", "qz"], turns.as_quat(scalar_first=True).T, strict=True)
        )
    if convention:
        columns |= dict(zip(["rx", "ry", "rz"], turns.as_euler(convention, True).T, strict=True))
    return columns


def saved(columns, path):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return str(path)


@pytest.mark.parametrize("kind", READERS)
def test_an_arm_is_explored_resumed_and_replayed(kind, urdf, tmp_path):
    measures, read = READERS[kind]

    def arm():
        return ax.FunctionPlant(read, LOWER, UPPER, 0.5, urdf=urdf, measures=measures)

    scene, framer = Scene(arm().spec, ax.Settings()), Framer()
    run = ax.explore(arm(), 40, out=tmp_path / "run", watch=lambda step: scene.add(framer(step)))
    scene.draw(Figure())
    assert run.tips.shape == (40, *np.atleast_1d(read(run.spec.start)).shape)
    scatter = summary(run)["readings_to"]
    assert all(scatter["model"][unit] < before / 5 for unit, before in scatter["drawing"].items())

    log = tmp_path / "run" / "log.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-3]))
    np.testing.assert_array_equal(ax.resume(tmp_path / "run", arm()).tips, run.tips)
    again = ax.replay(tmp_path / "run").model
    np.testing.assert_allclose(again.predict(run.angles), run.model.predict(run.angles))

    (arrival,) = ax.goto(arm(), run, run.model.predict([0.3, -0.4, 0.3, 0.2]))
    assert arrival.miss is None if kind == "distance" else arrival.miss < 1e-3


@pytest.mark.parametrize("kind", ["pose", "markers", "pixels"])
def test_a_frozen_sensor_stops_the_run(kind, urdf):
    measures, read = READERS[kind]
    rng, frozen = np.random.default_rng(0), np.array(read(np.zeros(4)))
    arm = ax.FunctionPlant(lambda _: frozen, LOWER, UPPER, 0.5, urdf=urdf, measures=measures)
    with pytest.raises(SensorError, match="frozen"):
        ax.explore(arm, 60, seed=int(rng.integers(9)))


def test_what_cannot_learn_from_a_kind_refuses_before_moving(urdf):
    with pytest.raises(ax.BadInput, match="`gp` and `lwr` learn only from one tip"):
        ax.explore(ax.FunctionPlant(pytest.fail, LOWER, UPPER, measures=ax.Pose()), learner="gp")
    with pytest.raises(ax.BadInput, match="need the arm's drawing"):
        ax.explore(ax.FunctionPlant(pytest.fail, LOWER, UPPER, measures=ax.Distance()))


def test_a_quaternion_is_found_and_the_model_is_scored(urdf, tmp_path):
    run = ax.fit(table(20, convention="quaternion"), urdf=urdf)
    assert run.spec.measures == ax.Pose()
    ax.save_model(run, tmp_path / "model.npz")
    test = saved(table(30, 1, "quaternion"), tmp_path / "test.csv")
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "model.npz"), test, "--json"])
    scores = json.loads(result.stdout)
    for name in "model", "export":
        assert scores[name]["rms"]["mm"] == pytest.approx(0.19, rel=0.3)
        assert scores[name]["rms"]["deg"] == pytest.approx(0.011, rel=0.4)
    assert scores["drawing"]["rms"]["mm"] > 1
    assert "as_drawn" not in scores
    assert ax.evaluate(run, table(30, 1, None)).rms() < 3e-4


@pytest.mark.parametrize("drawn", [True, False])
def test_three_angles_need_their_convention(drawn, urdf):
    rows, drawing = table(30, convention="ZYX"), urdf if drawn else None
    run = ax.fit(rows, urdf=drawing)
    assert run.spec.measures is None
    assert "--rotation ZYX" in " ".join(run.notes)
    with pytest.raises(ax.BadInput, match=r"--rotation ZYX.* not fit as xyz"):
        ax.fit(rows, urdf=drawing, rotation="xyz")
    assert ax.fit(rows, urdf=drawing, rotation="ZYX").scatter["model"]["rad"] < 3e-4


@pytest.mark.parametrize("cell", [0.5, "n.a."])
def test_a_rotation_that_makes_no_sense_leaves_a_fit_of_positions(cell, urdf):
    rows = table(20, convention=None) | {f"q{axis}": [cell] * 20 for axis in "xyzw"}
    run = ax.fit(rows, urdf=urdf)
    assert run.tips.shape == (20, 3)
    assert "Not read: qx, qy, qz, qw" in run.notes[0]


def test_a_pose_on_the_last_axis_needs_no_drawing():
    def flange(angles):
        return pose(angles) @ np.linalg.inv(TOOL)

    assert ax.fit(table(30, 0, "quaternion", flange)).spec.measures == ax.Pose()
    assert ax.fit(table(30, 0, "xyz", flange), rotation="xyz").scatter["model"]["rad"] < 3e-4


def test_the_mount_is_found_or_refused(urdf):
    rows = table(20, convention=None, watched=READERS["wrist"][1])
    assert ax.fit(rows, urdf=urdf).spec.measures == ax.Position("wrist")
    with pytest.raises(ax.BadInput, match="Give the mount 'wrist'"):
        ax.fit(rows, urdf=urdf, mount="fixed")


@pytest.mark.parametrize(("watched", "halves"), [(pose, True), (READERS["wrist"][1], False)])
def test_readings_can_halve_only_an_error_that_they_show(watched, halves, urdf, capsys):
    run = ax.fit(table(40, convention=None, watched=watched), urdf=urdf)
    print_summary(run)
    said = " ".join(capsys.readouterr().out.split())
    assert "ready to use" in said
    assert ("Halving the error" in said) == halves


def test_pixels_on_the_command_line(urdf, tmp_path):
    rows = table(25, convention=None)
    angles = np.column_stack([rows.pop(f"{j}_rad") for j in JOINTS])
    pixels = np.array([READERS["pixels"][1](q) for q in angles])
    pixels[3, 1, 0] = np.nan
    rows = {f"{j}_rad": angles[:, k] for k, j in enumerate(JOINTS)}
    rows |= {f"{a}{k + 1}_px": pixels[:, k, d] for d, a in enumerate("uv") for k in range(4)}
    points = saved(
        dict(zip(["x_mm", "y_mm", "z_mm"], POINTS.T * 1e3, strict=True)), tmp_path / "p.csv"
    )
    words = ["fit", saved(rows, tmp_path / "t.csv"), "--urdf", str(urdf), "--tool-points", points]
    words += ["--out", str(tmp_path / "run"), "--json"]
    assert "--size" in CliRunner().invoke(app, words).stderr
    result = json.loads(CliRunner().invoke(app, [*words, "--size", "1280x720"]).stdout)
    assert result["readings_to"]["model"]["px"] < 0.05
    assert ax.evaluate(tmp_path / "run", rows).rms(unit="px") < 0.05


def test_a_named_column_of_placements():
    moved = frame([0.5, 0.1, 0], [0, 0, 1])
    parts = table(20, 0, None, lambda q: moved @ pose(q)), table(20, 1, None)
    rows = {title: np.concatenate([part[title] for part in parts]) for title in parts[0]}
    run = ax.fit(rows | {"day": ["Mon"] * 20 + ["Tue"] * 20}, placement="day")
    assert run.observations[0].placement == "mon"
    assert run.validation.borne_out
    assert ax.evaluate(run, table(20, 2, None)).rms() < 4e-4
    elsewhere = table(20, 2, None, lambda q: moved @ moved @ pose(q)) | {"placement": [1] * 20}
    assert ax.evaluate(run, elsewhere).rms() < 4e-4


class Encoded(ax.Plant):
    """Its shafts stop 0.01 rad short of each command, and it has no sensor of the tip."""

    def __init__(self, urdf):
        self.spec = ax.FunctionPlant(pytest.fail, LOWER, UPPER, urdf=urdf).spec
        self.pose = self._shafts = self.spec.start
        self._rng = np.random.default_rng(0)

    def move(self, angles, *, read=True):
        self.pose, self._shafts = angles, np.clip(self._shafts, angles - 0.01, angles + 0.01)
        return ax.Observation(angles, None, self._shafts + self._rng.normal(0, 3e-4, 4))


def test_encoders_alone_teach_the_dead_band(urdf, tmp_path):
    run = ax.explore(Encoded(urdf), 60, out=tmp_path / "run")
    assert run.missing == 0
    assert run.model.backlash == pytest.approx([0.02] * 4, rel=0.1)
    angles, rising = np.array([0.2, -0.3, 0.1, 0.4]), np.ones(4)
    drawn = (tool_at(angles, flaw=0) @ np.linalg.inv(TOOL))[:3, 3]
    measured = run.model.from_measured()
    assert measured.maps_from == "measured"
    assert measured.predict(angles, rising) == pytest.approx(drawn, abs=1e-4)
    assert np.linalg.norm(run.model.predict(angles, rising) - drawn) > 3e-3

    shafts = np.array([seen.measured for seen in run.observations])
    rows = {f"{j}_rad": run.angles[:, k] for k, j in enumerate(JOINTS)}
    rows |= {f"{j}_measured_rad": shafts[:, k] for k, j in enumerate(JOINTS)}
    assert ax.fit(rows, urdf=urdf).model.backlash == pytest.approx([0.02] * 4, rel=0.1)
    scores = ax.evaluate(run, rows)
    assert scores.rms() < scores.rms("drawing") / 10


def flat_table(title, zero, per_radian):
    rng = np.random.default_rng(0)
    angles = rng.uniform([-1, -0.8], [1, 0.8], (40, 2))
    turns = angles.cumsum(axis=1) + np.array([0, 1.2])
    tips = np.column_stack([np.cos(turns) @ [0.2, 0.15], np.sin(turns) @ [0.2, 0.15]])
    commands = zero + angles * per_radian
    rows = {title.format(k + 1): commands[:, k] for k in range(2)}
    noisy = tips + rng.normal(0, 1e-4, tips.shape)
    return rows | {"x_m": noisy[:, 0], "y_m": noisy[:, 1]}, commands, tips


@pytest.mark.parametrize(
    ("title", "zero", "per_radian"),
    [("servo_{}_us", 1450, -560), ("j{}_ticks", 512, 195), ("j{}_steps", 0, 40_000)],
)
def test_commands_come_back_in_their_own_units(title, zero, per_radian, tmp_path):
    rows, commands, tips = flat_table(title, zero, per_radian)
    run = ax.fit(rows, out=tmp_path / "run")
    model = ax.load_model(tmp_path / "run")
    assert model.predict(commands) == pytest.approx(tips, abs=3e-4)
    assert model.inverse(tips[:5]).angles == pytest.approx(commands[:5], abs=abs(per_radian) / 200)
    assert np.linalg.norm(model.jacobian(commands[0])[:, 1]) == pytest.approx(
        0.15 / abs(per_radian), rel=0.01
    )
    assert ax.replay(tmp_path / "run").model.predict(commands) == pytest.approx(
        model.predict(commands)
    )
    assert ax.evaluate(model, rows).rms() < 2e-4
    assert "is counted from" in ax.export_urdf(run, tmp_path / "arm.urdf").notes[-1]
    printed = CliRunner().invoke(app, ["inverse", str(tmp_path / "run"), *map(str, tips[0])]).stdout
    assert printed.startswith(title.format(1) + ",")
    with pytest.raises(ax.BadInput, match="same units"):
        ax.goto(ax.FunctionPlant(pytest.fail, [-1, -1], [1, 1]), run, tips[0])


def test_a_joint_logged_within_one_turn_is_taken_either_way(tmp_path):
    rows, commands, tips = flat_table("j{}_deg", 0, 52)
    rows["j1_deg"] = rows["j1_deg"] % 360
    ax.save_model(ax.fit(rows), tmp_path / "model.npz")
    model = ax.load_model(tmp_path / "model.npz")
    for logged in commands, np.column_stack([rows["j1_deg"], rows["j2_deg"]]):
        assert model.predict(np.radians(logged)) == pytest.approx(tips, abs=3e-4)


def test_a_constant_z_changes_nothing():
    rows, commands, tips = flat_table("j{}_rad", 0, 1)
    flat, model = ax.fit(rows).model, ax.fit(rows | {"z_m": [0.05] * 40}).model
    assert len(model.rejected) == 0
    assert model.predict(commands)[:, :2] == pytest.approx(tips, abs=2e-4)
    assert model.accuracy.error == pytest.approx(flat.accuracy.error, rel=0.5)
