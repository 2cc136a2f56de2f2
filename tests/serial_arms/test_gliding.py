"""Goals that are streamed along a path, and a joint that lifts a pen."""

import numpy as np
import pytest
from test_sag import LEANING, leaning

import armexplore
from armexplore.errors import BadInput, PlantError, UnsafeMove
from armexplore.plants.serial.codecs import CODECS
from armexplore.safety.guard import Guard

SWING = np.linspace(0, 1, 81)[1:, None] * [0.6, -0.4]
SECONDS = np.full(80, 0.05)


@pytest.mark.parametrize("protocol", CODECS)
def test_a_glide_keeps_its_time_and_ends_at_rest(bench, protocol):
    arm = bench(protocol)
    with arm.connect() as plant:
        start = plant.move(plant.pose).commanded
        began = arm.wire.now()
        Guard(plant).glide(start + SWING, SECONDS)
        assert 4 <= arm.wire.now() - began < 4.8
        assert arm.angles() == pytest.approx(start + SWING[-1], abs=0.01)
        assert np.array_equal(plant.pose, start + SWING[-1])
    arm.assert_goals_were_safe()


def test_a_glide_with_one_bad_step_is_refused_whole(bench):
    arm = bench()
    with arm.connect() as plant, pytest.raises(UnsafeMove, match="outside its limits"):
        plant.glide(plant.pose + 3 * SWING, SECONDS)
    assert not any(motor.goals for motor in arm.motors)


def test_a_blocked_joint_stops_a_glide_and_does_not_push_on(bench):
    arm = bench()
    with arm.connect() as plant:
        start, motor = plant.move(plant.pose).commanded, arm.motors[0]
        motor.stops = (0, motor.position + 100)
        with pytest.raises(PlantError, match="stalled"):
            plant.glide(start + SWING, SECONDS)
    assert max(motor.goals) - motor.position < 15 * arm.codec.ticks_per_deg
    assert motor.goal - motor.position < 2 * arm.codec.ticks_per_deg


def test_sag_is_no_stall_in_a_glide_or_after_it(tmp_path):
    arm, plant = leaning(tmp_path)
    way = LEANING + np.sin(np.linspace(0, 2 * np.pi, 61))[1:, None] * [0.2, -0.15, 0.2, 0.1, 0]
    began = arm.wire.now()
    Guard(plant).glide(way, SECONDS[:60])
    assert arm.wire.now() - began < 4
    Guard(plant).travel(np.radians([0, -60, 0, 0, 0]))


@pytest.mark.parametrize("link", ["", "link_mm = 83"])
def test_a_spare_joint_lifts_the_pen(bench, tmp_path, link):
    arm = bench(joints=(link, link, 'name = "pen"\nexplore = false'))
    (svg := tmp_path / "two.svg").write_text('<svg><path d="M0 0h40 M0 40h40"/></svg>')
    pen, seen = armexplore.PenJoint("pen", up=0.3, down=0.0), []

    def tip():
        return arm.tip_at(np.array([[*(m.position for m in arm.motors[:2]), arm.zero]]))[0]

    with arm.connect(tip) as plant:
        model = armexplore.explore(plant, 40).model
        for wrong in (pen._replace(name="joint_1"), pen._replace(down=30)):
            with pytest.raises(BadInput, match=r"This arm has pen|outside the limits"):
                armexplore.draw(plant, model, svg, (0.21, 0), lift=wrong)
        advance = arm.line.device.advance
        arm.line.device.advance = lambda s: (advance(s), seen.append([*tip(), arm.angles()[2]]))
        armexplore.draw(plant, model, svg, (0.21, 0), width=0.02, lift=pen)
    x, y, lift = np.array(seen).T
    assert lift[-1] == pytest.approx(0.3, abs=0.01)
    assert np.abs(y[lift < 0.01]) == pytest.approx(0.01, abs=1e-3)
    assert np.ptp(x[lift < 0.01]) == pytest.approx(0.02, abs=1e-3)
