"""Logs of a whole motion, on one clock or two."""

import numpy as np
import pandas as pd
import pytest
from logs import EPOCH, NOISE, Arm

import armexplore
from armexplore.errors import BadInput
from armexplore.kinematics.backlash import approach_along
from armexplore.records.streams.rests import turning_point
from armexplore.records.streams.times import ticks
from armexplore.records.tables.table import read_table


def misses(arm, rows):
    """How far each reading is from where the row's angles put the tip."""
    read = np.isfinite(rows.tips[:, 0])
    return np.linalg.norm(rows.tips[read] - arm.tool(rows.angles[read])[0], axis=1)


def test_each_rest_is_one_reading_and_shows_the_play():
    arm = Arm(3, 60, play=0.004)
    run = armexplore.fit(*arm.logs())
    assert len(run.readings) == 27
    assert "27 rests" in run.notes[0]
    assert "1700000003.2" in run.notes[0]
    assert arm.error(run.model) < NOISE / 2
    assert run.model.backlash == pytest.approx([0.008] * 3, rel=0.05)


def test_an_arm_that_never_rests_sets_the_clock_by_its_model():
    arm = Arm(2, 30, rest=0)
    run = armexplore.fit(*arm.logs(drift=5e-4))
    assert float(run.notes[0].split("clock is ")[1].split()[0]) == pytest.approx(
        EPOCH + 3.217, abs=3e-4
    )
    assert run.missing == 0
    assert arm.error(run.model) < NOISE
    scores = armexplore.evaluate(run, *arm.logs(offset=1.5))
    assert "1700000001.500" in scores.notes[0] or "1700000001.499" in scores.notes[0]


@pytest.mark.parametrize(
    ("title", "written"),
    [
        ("t_ms", lambda t: np.round(t * 1e3)),
        ("time", lambda t: np.round(t * 1e3) + 5000),
        ("%time", lambda t: ((t + EPOCH + 3600) * 1e9).astype(int)),
        ("stamp.sec", lambda t: np.floor(t + EPOCH + 0.3)),
        ("Frame", lambda t: np.round(t * 100) + 1),
        ("Time (Seconds)", lambda t: t * 1.004),
        ("datetime", lambda t: pd.to_datetime(t + EPOCH, unit="s")),
    ],
)
def test_clocks_as_programs_write_them(title, written):
    arm = Arm(4, 50, seed=1)
    joints, tips = arm.logs()
    tips[title] = written(tips.pop("time_s"))
    rows = read_table([joints, pd.DataFrame(tips)])
    assert rows.samples.rests in (22, 23)
    assert misses(arm, rows).max() < NOISE


@pytest.mark.parametrize("hidden", ["empty", "zeros", "frozen", "absent"])
def test_an_occlusion_is_a_missing_reading(hidden):
    arm = Arm(3, 50)
    joints, tips = (pd.DataFrame(log) for log in arm.logs())
    lost, xyz = tips.time_s.between(10.2, 16.2), ["x_m", "y_m", "z_m"]
    tips.loc[lost, xyz] = 0.0 if hidden == "zeros" else np.nan
    tips = {"frozen": tips.ffill(), "absent": tips.dropna()}.get(hidden, tips)
    joints.iloc[::97, 1] = np.nan
    rows = read_table([joints, tips])
    assert rows.samples.rests == 19
    assert "no reading are 0.6, 2.6, 14.6, 16.6, 18.6, ... s into" in rows.samples.note()
    assert misses(arm, rows).max() < NOISE


def test_a_steady_rhythm_does_not_pass_for_the_same_motion():
    arm = Arm(6, 200, seed=5)
    joints, tips = arm.logs()
    late = {title: column[15000:23000:2] for title, column in joints.items()}
    rows = read_table([late, {title: column[::2] for title, column in tips.items()}])
    assert np.nanmax(misses(arm, rows)) < 2 * NOISE


def test_a_tracker_that_often_mistakes_its_marker():
    arm = Arm(4, 60, seed=3)
    joints, tips = arm.logs()
    tips["x_m"] += arm.rng.normal(0, 0.3, 5500) * (arm.rng.random(5500) < 0.1)
    rows = read_table([joints, tips])
    assert rows.samples.rests == 27
    assert misses(arm, rows).max() < NOISE


def test_commands_that_jump_are_paired_with_the_rests_that_follow():
    arm, times = Arm(4, 70, seed=3), np.arange(0, 70, 0.02)
    goals = arm.poses[((times + 5) // 2).astype(int) + 1]
    joints = {f"j{n}_rad": q for n, q in enumerate(goals.T)} | {"time": times + EPOCH}
    rows = read_table([joints, arm.logs()[1]])
    assert rows.samples.rests >= 32
    assert misses(arm, rows).max() < NOISE


def test_single_shots_find_their_rests():
    arm = Arm(3, 70, seed=2)
    joints, _ = arm.logs()
    times = np.arange(2.5, 66, 2) + arm.rng.uniform(-0.3, 0.3, 32)
    tips = dict(zip(["x_m", "y_m", "z_m"], arm.readings(times).T, strict=False))
    rows = read_table([joints, {"time_s": times + 100, **tips}])
    assert rows.samples.rests == 32
    assert misses(arm, rows).max() < 5 * NOISE


def test_joints_that_were_logged_once_for_each_pose():
    arm, times = Arm(3, 70, seed=2), np.arange(4.1, 64, 2)
    joints = {f"j{n}_rad": q for n, q in enumerate(arm.angles(times).T)} | {"time": times + EPOCH}
    rows = read_table([joints, arm.logs()[1]])
    assert rows.samples.rests == 30
    assert misses(arm, rows).max() < NOISE


@pytest.mark.parametrize("timed", [True, False])
def test_one_table_at_a_high_rate_with_noisy_encoders(timed):
    arm, times = Arm(3, 40, rest=1.5), np.arange(0, 40, 0.005)
    angles = arm.rng.normal(arm.angles(times), 2e-4) % (2 * np.pi)
    titles = ["j1_rad", "j2_rad", "j3_rad", "x_m", "y_m", "z_m"]
    table = pd.DataFrame(np.hstack([angles, arm.readings(times)[:, :3]]), columns=titles)
    rows = read_table(table.assign(t=times) if timed else table)
    assert rows.samples.rests == 16
    assert misses(arm, rows).max() < NOISE


def test_tables_with_a_row_for_each_pose_are_joined_whatever_their_times():
    arm, times = Arm(3, 600), np.arange(0.5, 400, 2)
    joints = {f"j{n}_rad": q for n, q in enumerate(arm.angles(times).T)} | {"time": times}
    tips = dict(zip(["x_m", "y_m", "z_m"], arm.readings(times).T, strict=False))
    rows = read_table([joints, tips | {"time": times * 1.1 + 7}])
    assert rows.samples is None
    assert len(rows.angles) == 200


def test_a_turning_point_gives_the_side_that_the_whole_path_does():
    rng = np.random.default_rng(0)
    for _ in range(50):
        corners = rng.uniform(-1, 1, (4, 3))
        path = np.concatenate([np.linspace(*corners[k : k + 2], 30) for k in range(3)])
        turn = turning_point(path, np.full(3, 1e-4))
        short = np.array([path[0], path[0] if turn is None else turn, path[-1]])
        sides = [approach_along(way, np.full(3, 1e-3))[-1] for way in (short, path)]
        assert sides[0] == pytest.approx(sides[1])


def test_logs_that_cannot_be_matched_are_refused():
    joints, tips = Arm(3, 60, rest=0).logs()
    with pytest.raises(BadInput, match="do not show the same motion"):
        read_table(
            [
                joints,
                tips
                | {k: np.random.default_rng(0).normal(size=5500) for k in ["x_m", "y_m", "z_m"]},
            ]
        )
    with pytest.raises(BadInput, match="jumps back"):
        read_table([joints, tips | {"time_s": tips["time_s"] % 30}])
    tips["when"] = tips.pop("time_s")
    with pytest.raises(BadInput, match="--time"):
        read_table([joints, tips])
    assert read_table([joints, tips], time=["when"]).samples.clock


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,5", 1.5),
        ("1.234,5", 1234.5),
        ("０．５", 0.5),
        ("01:02:03.5", 3723.5),
        ("1970-01-02T00:00:01Z", 86401),
    ],
)
def test_times_as_text(cell, value):
    assert ticks(cell) == value


def test_whatever_the_times_the_samples_are_finite_or_refused():
    rng, (joints, tips) = np.random.default_rng(0), Arm(2, 12).logs()
    awkward = ["", "nan", "inf", "1e308", "-1e19", "0", "9:99:99", "²", "1e-320", "9" * 400]
    for _ in range(40):
        logs = [dict(joints), dict(tips)]
        log = logs[rng.integers(2)]
        title = next(iter(log))
        log[title] = log[title].astype(object)
        start = rng.choice([0, 300, len(log[title]) - 1])
        log[title][start : start + rng.choice([1, 50, 5000])] = rng.choice(awkward)
        try:
            assert np.isfinite(read_table(logs).angles).all()
        except BadInput:
            continue


@pytest.mark.parametrize("foot", ["Total,6,9,12", "Mean:,2,3,4\nMax,3,4,5", "SUM,,9,12"])
def test_totals_are_no_data(tmp_path, foot):
    (path := tmp_path / "t.csv").write_text(
        f"pose,j1_deg,x_mm,y_mm\nmean,1,2,3\nb,2,3,4\nc,3,4,5\n\n{foot}\n"
    )
    assert read_table(path).tips[:, 0] == pytest.approx([0.002, 0.003, 0.004])
