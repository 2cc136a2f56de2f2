"""A model steers an arm only while its angles mean the same poses."""

from dataclasses import replace

import pytest

import armexplore
from armexplore.core.spec import HOMING
from armexplore.errors import BadInput
from armexplore.plants.serial.codecs import feetech


def learned(arm):
    """A model, and a point in its reach."""
    with arm.connect() as plant:
        model = armexplore.explore(plant, 30).model
    for motor in arm.motors:
        motor.goals.clear()
    return model, model.predict([0.3, 0.5])


def test_a_model_is_refused_once_a_servo_has_another_homing_offset(bench):
    arm = bench()
    model, point = learned(arm)
    arm.line.device.put(arm.motors[1], {feetech.OFFSET: (2, 30)})
    with arm.connect() as plant:
        assert plant.spec.homing_offsets.tolist() == [0, 30]
        with pytest.raises(BadInput, match=r"offsets 0 0\].*offsets 0 30\]"):
            armexplore.goto(plant, model, point)
    assert not any(motor.goals for motor in arm.motors)


def test_a_model_that_holds_no_offsets_still_steers(bench):
    arm = bench()
    model, point = learned(arm)
    model = replace(model, spec=replace(model.spec, zeroing=model.spec.zeroing.split(HOMING)[0]))
    with arm.connect() as plant:
        assert armexplore.goto(plant, model, point)[0].miss < 0.003


def test_a_model_is_refused_once_a_held_link_has_been_turned(bench):
    arm = bench(joints=("link_mm = 83", "link_mm = 83", "link_mm = 83\nexplore = false"))
    model, point = learned(arm)
    with arm.connect() as plant:
        assert armexplore.goto(plant, model, point)[0].miss < 0.003
    arm.motors[2].torque, arm.motors[2].position = False, arm.zero + 30 * arm.codec.ticks_per_deg
    with arm.connect() as plant, pytest.raises(BadInput, match=r"joint_3 held at 10°.*now at 30°"):
        armexplore.goto(plant, model, point)


@pytest.mark.parametrize(
    "joints",
    [("link_mm = 83", ""), ("link_mm = 83", "explore = false", "link_mm = 83")],
)
def test_only_a_spare_servo_at_the_end_may_lack_a_link(bench, joints):
    with pytest.raises(BadInput, match="link_mm: give it for every joint"):
        bench(joints=joints).connect()


def test_a_folder_is_no_model(bench):
    with bench().connect() as plant, pytest.raises(BadInput, match="`load_model` opens a folder"):
        armexplore.goto(plant, "runs/arm", [0.2, 0])
