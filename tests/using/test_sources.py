"""Every kind of source works for `fit`, `evaluate`, `predict` and `replay`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from logs import NOISE, Arm, Messages, write_bag

import armexplore
from armexplore.errors import BadInput

ARM = Arm(3, 40)
POSES = ARM.poses[:25]
TIPS = ARM.rng.normal(ARM.tool(POSES)[0], NOISE)
ROWS = (
    pd.DataFrame(np.degrees(POSES), columns=["j1_deg", "j2_deg", "j3_deg"]),
    pd.DataFrame(TIPS, columns=["x_m", "y_m", "z_m"]),
)
LOGS = [pd.DataFrame(log)[::4] for log in ARM.logs()]


def files(tables):
    for number, table in enumerate(tables):
        table.to_csv(f"{number}.csv", index=False)
    return ["0.csv", "1.csv"]


def workbook(tables):
    with pd.ExcelWriter("book.xlsx") as book:
        for number, table in enumerate(tables):
            table.to_excel(book, sheet_name=str(number), index=False)
    return ["book.xlsx"]


def plant():
    return armexplore.FunctionPlant(lambda q: ARM.tool(np.array([q]))[0][0], [-1.3] * 3, [1.3] * 3)


@pytest.fixture(scope="module")
def model():
    return armexplore.fit(POSES, TIPS).model


@pytest.mark.parametrize(
    ("write", "readings", "poses"),
    [
        (lambda: files(ROWS), 25, 25),
        (lambda: files(LOGS), 17, 1250),
        (lambda: workbook(LOGS), 17, 1250),
        (lambda: [write_bag(Path("run.bag"), ARM, "bag", 25)], 20, 1000),
        (lambda: [write_bag(Path("run"), ARM, "mcap", 25), files(LOGS)[1]], 17, 1000),
    ],
    ids=["two files", "two logs", "a workbook of logs", "a bag", "a bag and a log"],
)
def test_each_command_takes_it(write, readings, poses, command, no_report):
    source = write()
    said = command("fit", *source, "--out", "model").text
    assert ("rows of" if poses == readings else "samples of") in said
    assert command("replay", *source).text.split("Results")[0] == said.split("Results")[0]
    scores = command("evaluate", "model", *source, "--json").json
    assert (scores["rows"], scores["contradicted"]) == (readings, False)
    found = command("predict", "model", *source, "--json").json
    assert len(found["tips"]) == poses
    assert found["tips"] == pytest.approx(ARM.tool(np.array(found["angles"]))[0], abs=1e-3)


@pytest.mark.parametrize(
    ("source", "compared", "most_moves"),
    [(LOGS, 17, 800), (LOGS[0], 0, 800), (ROWS, 25, 25), ((POSES, TIPS), 25, 25), (POSES, 0, 25)],
    ids=["two logs", "one log", "frames", "arrays", "angles"],
)
def test_an_arm_is_driven_along_it(source, compared, most_moves):
    run = armexplore.replay(source, plant(), interpolate=True, learner="lwr")
    assert most_moves / 2 < run.samples <= most_moves
    assert (run.tip_differences < 5 * NOISE).sum() == compared


def test_a_trajectory_with_no_rest_is_driven_row_by_row():
    path = pd.DataFrame(Arm(3, 6, rest=0).logs()[0])[:120]
    assert armexplore.replay(path, plant(), learner="lwr").samples == 120


def test_tips_in_place_of_the_plant():
    with pytest.raises(BadInput, match="as one list"):
        armexplore.replay(POSES, TIPS)


def test_a_urdf_among_the_tables_is_not_passed_over():
    with pytest.raises(BadInput, match="--urdf"):
        armexplore.fit(*files(ROWS), "arm.urdf")


def test_a_model_reads_a_data_frame_by_its_titles(model):
    assert model.predict(pd.concat(ROWS, axis=1).iloc[:, ::-1]) == pytest.approx(TIPS, abs=1e-3)
    assert model.predict(pd.DataFrame(POSES)) == pytest.approx(TIPS, abs=1e-3)


def test_a_bags_rail_is_found_to_slide_whatever_the_unit_of_the_log_beside_it():
    ros, times = Messages("mcap"), np.arange(0, 40, 0.04)
    positions = ARM.angles(times) * [0.3, 1, 1]
    tips = ARM.tool(positions * [0, 1, 1])[0] + positions[:, :1] * [0, 1, 0]
    states = (
        ros.state(t + 9, ["rail", "elbow", "wrist"], q)
        for t, q in zip(times, positions, strict=True)
    )
    bag = ros.write(Path("run"), [("/joint_states", 9, state) for state in states])
    log = dict(zip("xyz", 1000 * ARM.rng.normal(tips, NOISE).T, strict=True)) | {"time": times}
    assert armexplore.fit(bag, log, length_unit="mm").spec.sliding == (True, False, False)


def test_a_short_log_is_scored_at_its_rests(model):
    assert armexplore.evaluate(model, *Arm(3, 20).logs()).rows == 7


def test_many_rests_at_a_few_poses_are_learned_with_the_motion_between():
    arm = Arm(2, 36)
    arm.poses = np.resize(arm.poses[:4], arm.poses.shape)
    run = armexplore.fit(*arm.logs())
    assert "readings in motion" in run.notes[0]
    assert arm.error(run.model) < 3 * NOISE


def test_readings_that_contradict_the_error_figure_are_called_out(model):
    rng = np.random.default_rng(1)
    poses = rng.uniform(-1, 1, (15, 3))
    tips = rng.normal(ARM.tool(poses)[0], NOISE)
    assert not armexplore.evaluate(model, poses, tips).contradicted
    assert not armexplore.evaluate(model, poses, tips + 0.05 * np.eye(15, 1)).contradicted
    scores = armexplore.evaluate(model, poses, tips + np.array([0.002, 0, 0]))
    assert scores.contradicted
    assert float(scores.notes[-1].split("off by ")[1].split()[0]) == pytest.approx(2, abs=0.1)


def test_a_universal_robots_log_names_its_own_columns():
    titles = [f"{kind}_{j}" for kind in ("target_q", "actual_q", "actual_qd") for j in range(3)]
    table = pd.DataFrame(np.hstack([POSES, POSES + 1e-4, 0 * POSES]), columns=titles)
    note = armexplore.fit(table, ROWS[1], angle_unit="rad").notes[0]
    assert "target_q_2 as the joints" in note
    assert "actual_q_2 as the encoders" in note
