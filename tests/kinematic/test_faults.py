"""Bad sensors and unusual arms. `sims/faults.py` measures the same over many seeds."""

import arms
import faults
import numpy as np
import pytest

import armexplore
from armexplore.kinematics.registration import registered
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing
from armexplore.plants import so101
from armexplore.plants.analytic import AnalyticPlant, Flaws

FAULTS = {fault.__name__: fault for fault in faults.LEARNED + faults.UNMODELLED}


def explored(name, seed=0):
    rig = FAULTS[name](seed)
    return rig, armexplore.explore(armexplore.FunctionPlant(rig.read, [-1.5] * 2, [1.5] * 2)).model


def rms(misses):
    return np.sqrt((misses**2).sum(axis=-1).mean())


@pytest.mark.parametrize("fault", faults.LEARNED, ids=lambda fault: fault.__name__)
def test_a_fault_costs_little_and_the_figure_stays_true(fault):
    errors, figures = np.transpose([faults.outcome_of(fault, seed) for seed in range(3)])
    assert np.median(errors) < (6e-4 if "drift" in fault.__name__ else 4e-4)
    assert 1 / 2.5 < np.median(figures / errors) < 2.5


@pytest.mark.parametrize("name", ["The sensor's field is rippled", "The sensor sways"])
def test_a_flaw_with_no_term_is_counted_as_error(name):
    error, figure = faults.outcome_of(FAULTS[name], 0)
    assert error / 2.5 < figure < error * 2.5


def test_lost_readings_are_the_ones_set_aside():
    rig, model = explored("The same, sent as 9999")
    assert model.rejected.tolist() == list(range(rig.at, rig.at + 8))


def test_a_knock_is_recorded_in_the_model_file(tmp_path):
    rig, model = explored("It is knocked by 2 mm")
    armexplore.save_model(model, tmp_path / "model.npz")
    (shift,) = armexplore.load_model(tmp_path).shifts
    assert shift.move == pytest.approx(rig.at + 1, abs=1)
    assert shift.distance == pytest.approx(0.002, rel=0.2)
    assert rms(model.predict_along(np.array(rig.path)) - rig.readings) < 0.0008


@pytest.mark.parametrize(
    ("name", "finding", "value"),
    [("By two", "Lag of the sensor", 2), ("It drifts by 10 mm", "Drift of the sensor", 10)],
)
def test_a_sensors_fault_is_a_finding(name, finding, value):
    found = {finding.name: finding.value for finding in explored(name)[1].findings()}
    assert found[finding] == pytest.approx(value, rel=0.15)


@pytest.mark.parametrize(("name", "seed"), [("By two", 2), ("By 100 mm and 20°", 15)])
def test_a_fault_is_found_though_a_remainder_could_pass_for_it(name, seed):
    assert faults.outcome_of(FAULTS[name], seed).error < 5e-4


def test_an_arm_that_is_as_drawn_is_found_so_and_no_surer_than_its_noise_allows():
    drawn, rng = nominal_chain(read_drawing(so101.URDF)), np.random.default_rng(0)
    poses = rng.uniform(-1.2, 1.2, (200, 5))
    tips = drawn.tips(poses) + rng.normal(0, 0.002, (200, 3))
    findings = armexplore.fit(poses, tips, urdf=so101.URDF).model.findings()
    inner = [f for f in findings if f.name.startswith("Length from") and "tip" not in f.name]
    assert len(inner) == 4
    for finding in inner:
        assert finding.value == pytest.approx(finding.drawn, abs=0.01)
        assert finding.uncertainty > 0.05


def test_no_exact_reading_is_set_aside():
    plant = arms.five_bar(0)
    plant.flaws = Flaws()
    assert len(armexplore.explore(plant).model.rejected) == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_chain_of_seven_joints_is_found_in_forty_moves(seed):
    assert np.sqrt(armexplore.explore(arms.seven_joint(seed), 40, seed).mse) < 0.06


def test_a_wrist_that_a_linkage_levels_is_found():
    links = [0.1 * arms.Z, 0.22 * arms.Z, 0.25 * arms.X, 0.06 * arms.X, 0.05 * arms.Y]
    axes = [arms.Z, arms.Y, arms.Y, arms.Y, arms.Z]
    chain = arms.spatial(np.random.default_rng(0), axes, links, tilt=0.002)

    def formula(q):
        return chain(np.column_stack([q[:, :3], -q[:, 1] - q[:, 2], q[:, 3]]))

    spec = armexplore.ArmSpec.create([-1.2] * 4, [1.2] * 4)
    run = armexplore.explore(AnalyticPlant(spec, formula, Flaws(tip_noise=1e-4), 0), 150)
    assert np.sqrt(run.mse) < 1e-4
    assert len(run.model.rejected) == 0


def test_sag_follows_the_torque_of_gravity_and_is_a_finding():
    plant = so101.So101(0)
    run = armexplore.explore(plant)
    found = {finding.name: finding.value for finding in run.model.findings()}
    poses = run.truth.poses
    greatest = np.degrees(np.abs(plant._settled(poses) - poses).max(axis=0))
    assert found["Sag of shoulder_lift at its greatest load"] == pytest.approx(greatest[1], rel=0.1)
    assert np.sqrt(run.mse) < min(0.001, 2.5 * run.model.accuracy.error)


def test_a_few_rows_are_no_worse_than_base_and_tool_alone():
    drawn, ratios = nominal_chain(read_drawing(so101.URDF)), []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        poses, others = rng.uniform(-1.2, 1.2, (23, 5)), rng.uniform(-1, 1, (200, 5))
        tips = drawn.tips(poses) + rng.normal(0, 0.002, (23, 3))
        model = armexplore.fit(poses, tips, urdf=so101.URDF).model
        base, truth = registered(drawn.tips(poses), tips), drawn.tips(others)
        placed = truth @ base[:3, :3].T + base[:3, 3]
        ratios.append(
            np.hypot(rms(model.predict(others) - truth), 0.0035)
            / np.hypot(rms(placed - truth), 0.0035)
        )
    assert np.median(ratios) < 1.05


def test_five_zero_rows_cost_a_real_arm_nothing(shared_data):
    rows = np.loadtxt(shared_data / "ur5" / "train.csv", delimiter=",", skiprows=1)
    angles, tips = np.radians(rows[:, :6]), rows[:, 6:] / 1000
    lost = tips[::5].copy()
    lost[50:55] = 0
    model = armexplore.fit(angles[::5], lost, urdf=shared_data / "ur5" / "nominal.urdf").model
    assert rms(model.predict(angles[2::5]) - tips[2::5]) < 1.2e-4


def scattered_rows(count):
    rng = np.random.default_rng(0)
    poses = rng.uniform(-1.5, 1.5, (count, 2))
    return poses, faults.rigid(poses) + rng.normal(0, 1e-4, (count, 2))


def test_a_wild_reading_just_past_a_whole_block_is_set_aside():
    poses, tips = scattered_rows(1030)
    tips[-2] += 0.5
    assert armexplore.fit(poses, tips).model.rejected.tolist() == [1028]


def test_both_knocks_of_a_long_table_are_found():
    poses, tips = scattered_rows(1000)
    tips[:333] += 0.01
    tips[:666, 0] += 0.01
    shifts = armexplore.fit(poses, tips).model.shifts
    assert [shift.move for shift in shifts] == pytest.approx([334, 667], abs=2)
