"""An arm that sags: its first run, its stalls, and how it is left."""

import re
from pathlib import Path

import numpy as np
import pytest
from first_run import PER_DEG, SERVOS, StockArm, block, first_run

import armexplore
from armexplore.errors import PlantError, UnsafeMove
from armexplore.plants.emulators.body import Mechanics
from armexplore.plants.emulators.device import OVERLOAD, Motor
from armexplore.safety.guard import Guard

STOCK = Mechanics(friction_share=0)
LEANING = np.radians([0, 45, -60, 0, 0])
"""Where the lift carries 0.8 N·m."""


def leaning(folder, mechanics=STOCK, *, drawn=True):
    """An arm that has unfolded, and its plant."""
    arm = StockArm(folder, 0, mechanics).set_up()
    if not drawn:
        arm.forget_drawing()
    plant = arm.connect()
    for pose in (np.radians([0, -60, 0, 0, 0]), LEANING):
        Guard(plant).travel(pose)
    return arm, plant


def degrees(arm):
    arm.line.device.advance(3)
    return np.array([motor.position for motor in arm.motors]) / PER_DEG


def test_a_motor_sags_has_a_dead_band_and_keeps_a_fifth_when_overloaded():
    motor = Motor(1, 0, torque=True, compliance=100, friction=0.05, friction_share=0.2, load=-0.5)
    motor.strength, motor.overloaded_share, rests = 2, 0.2, []
    for goal in (500, 480, 300):
        motor.command(goal)
        motor.advance(1)
        rests.append(motor.position)
    assert rests == pytest.approx([500 - 50 - 15, 500 - 50 - 15, 300 - 50 + 15])

    motor.jammed, motor.goal = True, 500
    motor.advance(2)
    assert (motor.fault, motor.torque) == (OVERLOAD, True)
    motor.jammed, motor.stops = False, (100, 900)
    motor.advance(1)
    assert motor.position == 100


@pytest.mark.parametrize("servos", SERVOS)
def test_a_five_joint_run_from_folded_finishes_and_a_block_is_stopped_in_time(servos):
    poses, stall = first_run(1, SERVOS[servos], moves=50)
    assert (poses.shape, stall) == ((50, 5), None)
    for seed, drawn in ((0, True), (2, False)):
        late, _, drop = block(seed, SERVOS[servos], poses, drawn=drawn, within=25)
        assert late == 0
        assert drop < 0.5
    # With no drawing, a joint whose sag is not yet known has a wider allowance.
    _, past, drop = block(3, SERVOS[servos], poses, drawn=False, within=25)
    assert past < 15
    assert drop < 0.5


def test_it_parks_folded_on_its_stops(tmp_path):
    arm = StockArm(tmp_path, 0, STOCK).set_up()
    folded = degrees(arm)
    with arm.connect() as plant:
        plant.move(start := plant.pose)
        Guard(plant).travel(LEANING)
        Guard(plant).travel(start)
    assert degrees(arm) == pytest.approx(folded, abs=3.5)  # The limits are 3° inside them.


@pytest.mark.parametrize("drawn", [True, False])
def test_small_steps_into_an_obstacle_are_not_learned_as_sag(tmp_path, drawn):
    arm, plant = leaning(tmp_path, drawn=drawn)
    lift = arm.motors[1]
    lift.stops, pushes = (0, lift.position + PER_DEG), []
    with plant, pytest.raises(PlantError, match=r"shoulder_lift.* stalled"):  # noqa: PT012
        for _ in range(20):
            plant.move(plant.pose + np.radians([0, 0.6, 0, 0, 0]), read=False)
            pushes.append((lift.free_positions[0] - lift.position) / PER_DEG)
    assert 2 < max(pushes) < 3.5


@pytest.mark.parametrize("drawn", [True, False])
def test_neither_a_stop_nor_a_resume_lets_a_joint_drop(tmp_path, drawn):
    arm, plant = leaning(tmp_path, drawn=drawn)
    lift, sleep, stopped = arm.motors[1], arm.wire.sleep, []
    start = lift.position

    def interrupt_half_way(seconds):
        sleep(seconds)
        if lift.position > start + 2 * PER_DEG:
            arm.wire.sleep = sleep
            stopped.append(lift.position / PER_DEG)
            raise KeyboardInterrupt

    arm.wire.sleep = interrupt_half_way
    with plant, pytest.raises(KeyboardInterrupt):
        plant.move(plant.pose + np.radians([0, 5.5, 0, 0, 0]), read=False)
    assert (lift.position - lift.goal) / PER_DEG > 6
    assert degrees(arm)[1] == pytest.approx(stopped[0], abs=0.6)
    before = degrees(arm)
    with arm.connect() as plant:
        plant.move(plant.pose)
    assert degrees(arm) == pytest.approx(before, abs=0.1)


def test_a_held_joint_may_sag_less_as_the_others_unload_it(tmp_path):
    arm = StockArm(tmp_path, 0, Mechanics(friction_share=0, payload=0.1))
    arm.motors[1].position += 110 * PER_DEG
    arm.motors[2].position -= 85 * PER_DEG
    arm.motors[3].position -= 70 * PER_DEG
    lift, lags = arm.motors[1], []
    with arm.set_up(explore="3").connect() as plant:
        for pose in (plant.pose - 0.01, np.radians([-95])):
            Guard(plant).travel(pose)
            lags.append((lift.position - lift.goal) / PER_DEG)
    assert lags[0] - lags[1] > 4


def test_an_overloaded_servo_gets_no_further_goal(tmp_path):
    arm, plant = leaning(tmp_path)
    lift, sleep = arm.motors[1], arm.wire.sleep

    def overload(seconds):
        sleep(seconds)
        lift.fault = OVERLOAD
        lift.goals.clear()

    arm.wire.sleep = overload
    with plant, pytest.raises(PlantError, match="overload"):
        plant.move(plant.pose - 0.05, read=False)
    assert lift.torque
    assert not lift.goals


def test_a_folded_arm_rises_before_a_held_joint_is_swung_to_its_place(tmp_path):
    arm, heights = StockArm(tmp_path, 0, STOCK).set_up(explore="2 3"), []
    pan, jaw, sleep = arm.motors[0], arm.motors[5], arm.wire.sleep
    place = pan.position
    pan.position, jaw.position = place + 400, (opened := jaw.position + 400)

    def watch(seconds):
        sleep(seconds)
        heights.append((pan.position, arm.read_tip()[2]))

    arm.wire.sleep = watch
    with arm.connect() as plant:
        plant.move(plant.pose)
    assert pan.position == pytest.approx(place, abs=8)
    assert jaw.position == opened
    assert min(z for at, z in heights if at < place + 300) > heights[0][1] + 0.01


def test_a_held_joint_is_not_swung_through_the_arm(tmp_path):
    arm = StockArm(tmp_path, 0, STOCK).set_up(explore="1")
    without_table = arm.path.read_text("utf-8").split("[[keep_out]]")[0]
    arm.path.write_text(re.sub(r"hold_deg = (69|70)\S*", "hold_deg = 95", without_table), "utf-8")
    arm.motors[3].position -= 70 * PER_DEG
    with arm.connect() as plant, pytest.raises(UnsafeMove, match=r"gripper_link.* from the link"):
        plant.move(plant.pose)
    assert not any(motor.goals for motor in arm.motors)


def test_the_built_in_emulator_finishes_a_five_joint_run(tmp_path):
    sample = Path(__file__).parents[2] / "hardware" / "arms" / "so101.toml"
    text = sample.read_text("utf-8").replace("/dev/ttyACM0", "emulator")
    (tmp_path / "arm.toml").write_text(text, "utf-8")
    with armexplore.load_plant(tmp_path / "arm.toml") as plant:
        assert len(armexplore.explore(plant, 40).observations) == 40
