"""Following lines and curves, and drawing."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from paths import MIDDLE, SQUARE, followed, from_line, rms_of

import armexplore
from armexplore import BadInput, FunctionPlant, OutOfReach, UnsafeMove, draw, follow, load_plant
from armexplore.plants.analytic import planar_tips

TWO_STROKES = """<svg xmlns="http://www.w3.org/2000/svg" width="40mm" height="20mm"
viewBox="0 0 40 20"><path d="M0 0h40 M0 20h10" stroke="black"/></svg>"""


class Exact(armexplore.BaseModel):
    """Links of 100 mm, with known play."""

    accuracy = armexplore.Accuracy(1e-5, 1e-5, 1e-5)
    backlash = np.radians([1.5, 3])

    def __init__(self, lower=(-2, -2.5), upper=(2, 2.5), start=(0, 1), max_step=None):
        self.commands = []
        self.plant = FunctionPlant(self.commands.append, lower, upper, max_step, start)
        self.plant.true_tips = self.predict  # so no time passes
        super().__init__(self.plant.spec, moves=0)

    def _predict(self, angles, approach):
        return planar_tips(angles.cumsum(axis=1), np.full(2, 0.1))

    def _covariance(self, angles):
        raise NotImplementedError

    def tips(self, last):
        """The true ones after each of the `last` commands, and half way between."""
        links = [self.spec.start]
        for command in self.commands:
            links.append(links[-1].clip(command - self.backlash / 2, command + self.backlash / 2))
        links = np.array(links[-last:])
        return self.predict(np.vstack([links, (links[1:] + links[:-1]) / 2]))


def test_twenty_readings_of_a_ruler_draw_a_square():
    """On the typical arm of three."""
    gaps = [from_line(followed(seed), MIDDLE + SQUARE) for seed in range(3)]
    assert np.median([rms_of(each) for each in gaps]) < 0.5e-3
    assert np.median([each.max() for each in gaps]) < 1e-3


@pytest.mark.parametrize("tolerance", [1e-4, 3e-6])
def test_a_circle_keeps_its_tolerance_and_its_speed(tolerance):
    model, centre = Exact(max_step=0.03), np.array([0.12, 0.03])

    def circle(t):
        return centre + 0.03 * np.array([np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)])

    trajectory = follow(model.plant, model, circle, speed=0.01, tolerance=tolerance)
    radii = np.linalg.norm(model.tips(len(trajectory.commands)) - centre, axis=1)
    assert np.abs(radii - 0.03).max() < tolerance
    assert trajectory.length == pytest.approx(2 * np.pi * 0.03, rel=1e-3)
    steps = np.linalg.norm(np.diff(trajectory.points, axis=0), axis=1)
    assert steps[steps > 0] / trajectory.seconds[steps > 0] == pytest.approx(0.01)
    taken_up = np.abs(np.diff(trajectory.commands, axis=0))[steps == 0].sum(axis=0)
    assert taken_up == pytest.approx(2 * model.backlash)  # each joint turns back twice
    assert np.abs(np.diff(model.commands, axis=0)).max() <= 0.03 + 1e-9


def test_a_line_on_which_no_joint_reverses_has_no_move_backwards():
    model = Exact()
    commands = follow(model.plant, model, np.linspace([0.1, 0], [0.15, 0], 26)).commands
    assert (np.diff(commands, axis=0) * [1, -1] > 0).all()


def test_a_path_takes_the_elbow_that_lasts_the_way():
    model = Exact(lower=(-1.0, -2.5), upper=(2, 2.5), start=(0, 1.4))
    line = np.array([[0.14, 0.06], [0.14, -0.06]])
    trajectory = follow(model.plant, model, line)
    assert (trajectory.commands[:, 1] < 0).all()
    assert from_line(model.tips(len(trajectory.commands)), line).max() < 1e-4


@pytest.mark.parametrize(
    ("path", "options", "error", "message"),
    [
        ([[0.15, 0], [0.25, 0]], {}, OutOfReach, r"leaves the arm's reach at \[0.20.*\] m,"),
        ([[0.15, 0], [-0.15, 0]], {}, OutOfReach, "has not moved"),
        ([0.15, 0], {}, BadInput, "two or more points"),
        ([[0.15, 0], [0.1]], {}, BadInput, "2 finite numbers"),
        ([[0.15, 0], [1e9, 0]], {}, BadInput, "200,000 steps"),
        (lambda t: [0.15, 0.01 * (t > 0.5)], {}, BadInput, "gap at 0.5"),
        (MIDDLE + SQUARE, {"speed": 0}, BadInput, "`speed`"),
        (MIDDLE + SQUARE, {"tolerance": np.nan}, BadInput, "`tolerance`"),
    ],
)
def test_nothing_moves_for_a_bad_path(path, options, error, message):
    model = Exact()
    with pytest.raises(error, match=message):
        follow(model.plant, model, path, **options)
    assert not model.commands


def test_a_path_that_stands_still_is_one_pose():
    model = Exact()
    assert follow(model.plant, model, [[0.15, 0]] * 2).length == 0
    assert model.tips(1)[0] == pytest.approx([0.15, 0], abs=1e-6)


def test_an_arm_behind_a_function_is_paced_by_the_clock(monkeypatch):
    model, naps = Exact(), []
    del model.plant.true_tips
    monkeypatch.setattr("time.sleep", naps.append)
    monkeypatch.setattr("time.monotonic", lambda: 0.0)
    follow(model.plant, model, [[0.1, 0], [0.15, 0]], speed=0.01)
    assert sum(naps) == pytest.approx(5)


def test_a_path_through_a_zone_is_refused_though_its_ends_are_clear(so101_run):
    arm = load_plant("so101", seed=2)
    post = armexplore.KeepOutBox("post", (0.2, -0.005, 0), (0.3, 0.005, 0.1))
    arm.spec, here = replace(arm.spec, keep_out=(post,)), arm.pose
    with pytest.raises(UnsafeMove, match=r"not safe.* 'post'.* has not moved"):
        follow(arm, so101_run, [[0.21, -0.12, 0.06], [0.21, 0.12, 0.06]], pointing=(0, 0, -1))
    assert arm.pose is here


def test_an_arm_in_space_lifts_its_pen_and_holds_it_upright(so101_run, monkeypatch):
    Path("two.svg").write_text(TWO_STROKES)
    arm, frames = load_plant("so101", seed=2), []
    move = arm.move

    def watched(angles, read):
        move(angles, read=read)
        frames.append(arm.true_pose())

    monkeypatch.setattr(arm, "move", watched)
    (way,) = draw(arm, so101_run, "two.svg", (0.2, 0, 0.05), lift=0.008, pointing=(0, 0, -1))
    frames = np.array(frames[-len(way.commands) :])
    corners = [(180, 10, 58), (180, 10, 50), (220, 10, 50), (220, 10, 58)]
    corners += [(180, -10, 58), (180, -10, 50), (190, -10, 50), (190, -10, 58)]
    assert from_line(frames[:, :3, 3], np.array(corners) / 1000).max() < 1e-3
    assert frames[-1, :3, 3] == pytest.approx([0.19, -0.01, 0.058], abs=1e-3)
    assert np.degrees(np.arccos(-frames[:, 2, 2])).max() < 1


def test_your_own_pen_is_down_only_on_the_strokes():
    Path("two.svg").write_text(TWO_STROKES)
    model, marks = Exact(), []

    def pen(down):
        marks.append((down, *1e3 * model.tips(1)[0]))

    with pytest.raises(BadInput, match=r"2 strokes, so the pen needs a way to lift.*--lift"):
        draw(model.plant, model, "two.svg", (0.14, 0))
    with pytest.raises(BadInput, match="has no height"):
        draw(model.plant, model, "two.svg", (0.14, 0), lift=0.01)
    draw(model.plant, model, "two.svg", (0.14, 0), width=0.02, lift=pen)
    assert not marks[0][0]
    expected = [(1, 130, 5), (0, 150, 5), (1, 130, -5), (0, 135, -5)]
    np.testing.assert_allclose(marks[1:], expected, atol=0.05)


def test_the_commands_follow_a_table_and_draw_a_file(command, sloppy_run):
    Path("line.csv").write_text("x_mm,y_mm\n200,-50\n200,50\n")
    done = command("follow", sloppy_run.folder, "line.csv", "--speed", "10mm/s")
    assert "Followed 100 mm of path, planned to take 10." in done.out
    Path("two.svg").write_text(TWO_STROKES.replace(" M0 20", "v20"))
    words = ["draw", sloppy_run.folder, "two.svg", "--at", "210,0", "--length-unit", "mm"]
    (drawn,) = command(*words, "--width", "25mm", "--json").json["trajectories"]
    assert drawn["points"][-1] == pytest.approx([0.2225, -0.005])
    assert "pen=30deg,0deg" in command(*words, "--lift", "pen=30,0", code=1).err
    assert "Only an arm file" in command(*words, "--lift", "pen=30deg,0deg", code=1).err
