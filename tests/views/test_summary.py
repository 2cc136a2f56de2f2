import json
import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
from toy_runs import ODD_NAMES, ToyModel, oddly_named_run, toy_run
from typer.testing import CliRunner

import armexplore
from armexplore.cli import app
from armexplore.core.spec import ArmSpec, Drawing
from armexplore.interfaces import Observation
from armexplore.learners.model import Shift
from armexplore.records.folder import LOG, MODEL
from armexplore.records.log import read_log
from armexplore.run.results import Truth
from armexplore.safety.workspace import reachable
from armexplore.views.as_json import model_summary, summary
from armexplore.views.commands import next_commands
from armexplore.views.evidence import Residuals
from armexplore.views.summary import print_model, print_summary
from armexplore.views.units import limit_rows, millimetres
from armexplore.views.unused import unused_rows
from armexplore.views.verdict import Verdict


def verdict_of(run):
    return Verdict.of(run)


def with_truth(run, shift):
    poses = run.spec.limits.test_poses()
    return replace(run, truth=Truth(poses, run.model.predict(poses) + shift))


@pytest.mark.parametrize(
    ("metres", "text"),
    [(0, "0 mm"), (6.84e-5, "0.068 mm"), (0.0066, "6.6 mm"), (12.3, "12000 mm"), (1e-17, "0 mm")],
)
def test_lengths_are_plain_millimetres(metres, text):
    assert millimetres(metres) == text


def test_a_sliding_joint_is_in_millimetres_and_a_turning_one_in_degrees():
    spec = ArmSpec.create([0, -math.pi / 2], [0.3, math.pi / 2], sliding=[True, False])
    assert limit_rows(spec) == [("joint_1", "0 mm to 300 mm"), ("joint_2", "-90° to 90°")]


def test_summary_gives_the_figures_in_millimetres():
    run = with_truth(toy_run(missing=[3, 4], wild=[9]), [0.003, 0.004])
    result = summary(run)
    assert (result["samples"], result["missing"], result["rejected_moves"]) == (40, 2, [10])
    assert result["mse"] == pytest.approx(25e-6)
    lengths = [result[f"{name}_mm"] for name in ("true_error", "estimated_error", "visited_error")]
    assert [*lengths, result["noise_mm"]] == pytest.approx([5, 1, 0.8, 0.5])
    assert result["findings"][0]["value"] == 116.0234


def test_summary_has_no_mse_without_the_truth():
    assert "mse" not in summary(toy_run())


@pytest.mark.parametrize("unknown", [math.nan, math.inf])
def test_summaries_are_strict_json(unknown):
    run = toy_run(error=unknown)
    run = replace(run, settings=replace(run.settings, max_step=(math.inf, 1)))
    for result in (summary(run), model_summary(run.model)):
        assert json.loads(json.dumps(result, allow_nan=False))["estimated_error_mm"] is None
    assert not verdict_of(run).usable


def test_tip_differences_leave_out_those_unknown():
    run = replace(toy_run(), tip_differences=np.array([0.001, np.nan, 0.007]))
    assert summary(run)["tip_differences_mm"] == pytest.approx({"mean": 4, "rms": 5, "max": 7})
    assert "tip_differences_mm" not in summary(replace(run, tip_differences=np.full(3, np.nan)))


def test_the_verdict_names_the_weakest_pose():
    verdict = verdict_of(toy_run(moves=100))
    assert verdict.headline == "The model is accurate to about 1 mm"
    assert "the pose (83°, " in verdict.weakness  # the centre of the last of 32 cells
    assert "may be off by 4.3 mm" in verdict.weakness


def test_the_truth_overrules_a_hopeful_estimate():
    verdict = verdict_of(with_truth(toy_run(), [0.05, 0]))
    assert verdict.headline == "The model is still rough: it is off by 50 mm"


def test_many_missing_readings_point_to_the_sensor():
    advice = " ".join(verdict_of(toy_run(missing=range(10))).advice)
    assert "25% of the readings are missing (most often: it was hidden)" in advice


@pytest.mark.parametrize(
    ("learner", "moves", "expected"),
    [
        ("kinematic", 60, ["show", "predict", "inverse", "export", "export"]),
        ("gp", 20, ["show", "run", "replay"]),
    ],
)
def test_the_commands_to_run_next_work(tmp_path, monkeypatch, learner, moves, expected):
    monkeypatch.chdir(tmp_path)
    run = armexplore.explore(
        armexplore.load_plant("worn"), moves, out="it's a run", learner=learner
    )
    commands = [shlex.split(command)[1:] for _, command in verdict_of(run).commands]
    assert [words[0] for words in commands] == expected
    for words in commands:
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0, words


def test_exploring_longer_repeats_the_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {
        "learner": "lwr",
        "criterion": "total",
        "planner": "greedy",
        "bias_estimate": "quadratic",
        "corrected": True,
        "candidates": 8,
        "references": 9,
        "max_step": [0.05, 0.04],
        "region": ([-1, 0], [1, 0.5]),
        "until": 1e-5,
    }
    run = armexplore.explore(armexplore.load_plant("worn", seed=2), 5, 2, out="run", **options)
    words = shlex.split(dict(verdict_of(run).commands)["Explore longer"])[1:]
    assert CliRunner().invoke(app, [*words, "--out", "longer"]).exit_code == 0
    assert read_log(tmp_path / "longer" / LOG).settings == replace(run.settings, moves=200)


def test_exploring_longer_keeps_the_tip_link(tmp_path):
    (tmp_path / MODEL).touch()
    run = toy_run(error=0.1, run={"folder": tmp_path})
    drawing = Drawing("<robot/>", "left finger", run.spec.joints)
    run = replace(run, spec=replace(run.spec, source="arm.urdf", drawing=drawing))
    command = dict(next_commands(run, usable=False))["Explore longer"]
    assert command == "armexplore run --arm arm.urdf --moves 200 --tip-link 'left finger'"


def test_suggested_commands_are_in_degrees_and_millimetres(tmp_path):
    (tmp_path / MODEL).touch()
    run = toy_run(run={"folder": tmp_path})
    commands = {purpose: text.split()[3:] for purpose, text in next_commands(run, usable=True)}
    assert commands["Find the tip at a pose"][:4] == ["29", "29", "--angle-unit", "deg"]
    tip = np.array(commands["Find the pose for a tip"][:2], dtype=float)
    assert tip == pytest.approx(1e3 * run.model.predict(np.radians([29, 29])), abs=1e-3)


def test_the_example_pose_is_free_and_off_the_middle(tmp_path, monkeypatch):
    (tmp_path / "model.npz").touch()
    monkeypatch.setattr(
        "armexplore.views.commands.reachable", lambda spec, poses: poses[:, 0] < 0.1
    )
    commands = dict(next_commands(toy_run(run={"folder": tmp_path}), usable=True))
    first, second = map(int, commands["Find the tip at a pose"].split()[3:5])
    assert first < 0 != second


def test_only_poses_that_the_arm_may_reach_are_counted():
    plant = armexplore.load_plant("so101")
    run = armexplore.explore(plant, 20)
    assert not reachable(plant.spec, plant.spec.limits.test_poses()).all()
    assert reachable(plant.spec, run.truth.poses).all()
    assert reachable(plant.spec, replace(run, truth=None).error_map.poses).all()


def test_a_learned_shift_is_told(monkeypatch, capsys):
    monkeypatch.setattr(ToyModel, "shifts", [Shift(21, 0.005)])
    run = toy_run(moves=100)
    assert verdict_of(run).usable
    assert summary(run)["shifts"] == [{"move": 21, "distance_mm": 5}]
    for show in (lambda: print_summary(run), lambda: print_model(run.model)):
        show()
        assert "At move 21 the readings shifted by 5 mm" in capsys.readouterr().out


@pytest.mark.parametrize(("play", "named"), [(0.002, False), (0.03, True)])
def test_the_headline_names_backlash_where_it_is_the_larger_part(play, named):
    headline = verdict_of(with_truth(toy_run(play=play), [0.001, 0])).headline
    assert headline.endswith("mm unless `goto` takes it up") == named


def test_past_a_limit_the_unused_readings_are_counted():
    run = toy_run(moves=1000, missing=range(0, 1000, 2))
    rows = unused_rows(run, Residuals.of(run))
    assert (len(rows), rows[-1][0]) == (201, "300 more")
    assert summary(run)["missing_moves"] == list(range(1, 1000, 2))


def test_residuals_allow_for_backlash():
    spec = ArmSpec.create([-1], [1])
    model = ToyModel(spec, 5, play=0.02)
    commands, links = [0, 0.1, 0.1, 0.095, 0], [0, 0.09, 0.09, 0.09, 0.01]
    seen = [
        Observation(np.array([command]), model.predict([link]))
        for command, link in zip(commands, links, strict=True)
    ]
    run = replace(toy_run(spec=spec), model=model, observations=seen)
    assert Residuals.of(run).distances == pytest.approx(np.zeros(5), abs=1e-12)


def test_residuals_of_a_long_run_keep_the_rejected_readings():
    found = Residuals.of(toy_run(moves=20_000, wild=[7, 12_346]))
    assert len(found.rows) <= 2002
    assert found.rows[found.rejected].tolist() == [7, 12_346]
    assert found.distances[found.rejected] == pytest.approx(0.03)


def test_names_stay_text_on_a_terminal(capsys):
    run = oddly_named_run(run={"notes": ODD_NAMES})
    for show in (lambda: print_summary(run), lambda: print_model(run.model)):
        show()
        printed = capsys.readouterr().out
        assert "\x1b" not in printed
        assert all(name.replace("\x1b", r"\x1b") in printed for name in ODD_NAMES)


def test_a_finding_has_the_digits_that_its_uncertainty_supports(capsys):
    print_model(toy_run().model)
    assert "116.02 ± 0.13 mm" in capsys.readouterr().out
