from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

import armexplore
from armexplore.config.arm_file import TABLES, as_text, read_arm_file, validated
from armexplore.config.describe import placed_ticks, spec_of
from armexplore.core.spec import KeepOut, KeepOutBox
from armexplore.errors import BadInput
from armexplore.kinematics.urdf.drawing import nominal_chain, planar_drawing

ROOT = Path(__file__).parents[2]
SAMPLES = sorted((ROOT / "hardware" / "arms").glob("*.toml"))
BUS = '[bus]\nprotocol = "feetech"\nport = "emulator"\n'
JOINT = "[[joints]]\nid = 1\nzero = 2048  # at 0°\nlower_deg = -90\nupper_deg = 90\n"
ZONE = BUS + JOINT + "link_mm = 100\n[[keep_out]]\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "arm.toml").write_bytes(text.encode(encoding))
        return read_arm_file(tmp_path / "arm.toml")

    return read


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_each_sample_round_trips_and_runs(sample, read, tmp_path):
    arm = read_arm_file(sample)
    assert read(as_text(arm)) == arm
    read(as_text(arm).replace(arm.bus.port, "emulator"))
    with armexplore.load_plant(tmp_path / "arm.toml") as plant:
        assert plant.move(plant.pose - 0.05).tip.shape == (3 if arm.drawn else 2,)


def test_an_emulated_arm_follows_its_urdf_and_sags(read, tmp_path):
    text = (ROOT / "hardware" / "arms" / "so101.toml").read_text("utf-8")
    read(text.replace("/dev/ttyACM0", "emulator"))
    with armexplore.load_plant(tmp_path / "arm.toml") as plant:
        seen = plant.move(plant.pose)
    drawn = nominal_chain(plant.spec.drawing).tips(seen.measured[None])[0]
    assert seen.tip == pytest.approx(drawn, abs=0.002)
    assert 3 < np.degrees(seen.measured - seen.commanded)[1] < 6


def test_zones_are_refused_if_a_joint_of_the_urdf_could_be_anywhere(read, tmp_path):
    (tmp_path / "arm.urdf").write_text(planar_drawing([0.1, 0.1], ["lift", "elbow"]).urdf)
    misnamed = JOINT.replace("id = 1", "id = 2") + 'name = "elbo"\nhold_deg = -80\n'
    zone = "[[keep_out]]\nnormal = [0, 1, 0]\noffset_mm = -100"
    read('urdf = "arm.urdf"\n' + BUS + JOINT + 'name = "lift"\n' + misnamed + zone)
    with pytest.raises(BadInput, match="has the `name` elbow"):
        armexplore.load_plant(tmp_path / "arm.toml")


def test_the_smallest_file_has_safe_defaults(read, tmp_path):
    read(BUS + JOINT + JOINT.replace("id = 1", "id = 2"))
    with armexplore.load_plant(tmp_path / "arm.toml", tip=lambda: None) as plant:
        assert plant.spec.max_step.tolist() == [0.2, 0.1]
        assert plant.spec.upper == pytest.approx(np.pi / 2)
        assert plant.spec.rest is None
        assert plant.move(plant.pose).tip is None


def test_every_mistake_is_named_at_once(read):
    text = (
        'speed_deg_s = 9\n[bus]\nprotocol = "feetech"\nprot = "COM3"\n[motion]\nsettle_s = nan\n'
        + JOINT.replace("lower_deg", "lower")
        + JOINT.replace("2048", "3900")
        + 'direction = "up"\n'
        + JOINT.replace("2048", "3900").replace("id = 1", "id = 254")
        + "[sensr]\n[[keep_out]]\nnormal = [0, 0, 0]"
    )
    with pytest.raises(BadInput) as caught:
        read(text)
    for mistake in (
        "13 mistakes",
        "speed_deg_s: belongs in the table `motion`",
        "[bus] port: is missing",
        "[bus] prot: unknown key. Did you mean `port`?",
        "[motion] settle_s: must be a finite number",
        "[[joints]] #1 lower_deg: is missing",
        "[[joints]] #1 lower: unknown key. Did you mean `lower_deg`?",
        "[[joints]] #2 direction: must be 1 or -1, not 'up'",
        "[[joints]] #3 id: must be from 0 to 253",
        "[[joints]] #3 upper_deg: 90° is at 4924, across the seam",
        "id: 1 is given to more than one joint",
        "sensr: unknown key. Did you mean `sensor`?",
        "[[keep_out]] #1 normal: must point to the free side",
        "zones need the arm's shape",
    ):
        assert mistake in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BUS.replace("feetech", "fetech") + JOINT, "Did you mean 'feetech'"),
        (BUS + JOINT.replace("-90", "100"), "90 is below `lower_deg`"),
        (BUS + JOINT.replace("-90", "-90,5"), "not valid TOML.*line 7"),
        (BUS + JOINT.replace("[[joints]]", "[joints]"), r"under the heading \[\[joints\]\]"),
        (BUS + JOINT + "rest_deg = 95", "95 is not between"),
        (BUS + JOINT + "hold_deg = 5", "every joint is held"),
        (BUS + JOINT + "hold_deg = 5\nrest_deg = 5", "held stays where it is"),
        (BUS + JOINT + "rest_deg = 5\n" + JOINT, "rest_deg: give it for every explored joint"),
        (BUS + JOINT + 'name = "\\u001b[2J"', "not plain text"),
        (BUS + JOINT + 'name = " "', "name: is empty"),
        (BUS.replace("feetech", "maestro") + JOINT, "outside the pulses of 500 to 2500"),
        (BUS + JOINT + '[sensor]\ncommand = "x"', r"\[sensor\] command: unknown key"),
        (
            BUS + JOINT + '[sensor]\nkind = "camera"\nmount = "wrist"',
            r"\[sensor\]: the cube and a wrist camera need the arm's `urdf`",
        ),
        ("version = 3\nnovelty = 1", "version 3. Upgrade"),
        ('built_in = "so-101"\n' + BUS + JOINT, "Did you mean 'so101'"),
        ('built_in = "so101"\nurdf = "a.urdf"\n' + BUS + JOINT, "not both"),
        (ZONE + "lower_mm = [0, 0, 0]", "`lower_mm` and `upper_mm` for a box"),
        (ZONE + "normal = [0, 0, 1]\nupper_mm = [1, 1, 1]", "for a plane, or"),
        (ZONE + "lower_mm = [0, 5, 0]\nupper_mm = [1, 1, 1]", "must be less in `lower_mm`"),
        (ZONE + "lower_mm = 3\nupper_mm = [1, 1, 1]", "lower_mm: must be a valid list"),
        ("", r"\[bus\]: is missing"),
        (BUS + JOINT * 17, "at most 16"),
        ("#" * 70_000, "larger than 64 kB"),
        ("a." * 20_000 + "a = 1", "over 500 characters"),
        ("a = " + "[\n" * 20_000, "nested far too deeply"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_explained(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_notepad_is_the_same_arm(read, encoding):
    saved = (BUS + JOINT).replace("\n", "\r\n").replace('= "feetech', '=\xa0"Feetech')
    assert read(saved, encoding) == read(BUS + JOINT)


def test_reading_a_file_opens_no_port(read, monkeypatch):
    monkeypatch.setattr(serial, "Serial", lambda *args, **kwargs: pytest.fail("it opened a port"))
    assert read(BUS.replace("emulator", "COM3") + JOINT).bus.port == "COM3"


KEYS = sorted({key for table in TABLES.values() for key in table.model_fields})
values = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=5,
)
changes = st.dictionaries(st.sampled_from(KEYS), values, max_size=1)


@given(top=changes, bus=changes, joint=changes)
def test_any_content_is_an_arm_or_a_clear_refusal(top, bus, joint):
    joints = [{"id": 1, "zero": 2048, "lower_deg": -9, "upper_deg": 9} | joint]
    content = {"bus": {"protocol": "feetech", "port": "x"} | bus, "joints": joints} | top
    with suppress(BadInput):
        assert validated(content, "it").joints


def test_the_reference_lists_every_key():
    page = (ROOT / "docs" / "arm-file.md").read_text("utf-8")
    for name, table in TABLES.items():
        keys = table.model_fields if name != "sensor" else ()
        assert [key for key in keys if f"`{key}`" not in page and f"[{key}]" not in page] == []


def test_a_version_1_arm_file_still_opens():
    with armexplore.load_plant(Path(__file__).parent / "fixtures" / "arm-version-1.toml") as plant:
        spec = plant.spec
    assert (spec.name, spec.joints) == ("bench arm", ("shoulder",))
    angles = np.concatenate([spec.lower, spec.upper, spec.max_step, spec.rest])
    np.testing.assert_allclose(np.degrees(angles), [-80, 70, 5, 10])
    assert spec.zeroing == "zero 2000, -11.4 ticks/°; held at 2389; homing offsets 0 0"
    assert spec.keep_out == (KeepOut("the wall", (0, -1, 0), -0.3, 0.015),)


def test_a_version_2_arm_file_opens():
    path = Path(__file__).parent / "fixtures" / "arm-version-2.toml"
    spec, held = spec_of(arm := read_arm_file(path), path, placed_ticks(arm))
    assert (spec.joints, spec.drawing.tip_link) == (("shoulder_lift",), "gripper_frame_link")
    assert spec.drawing.held == held
    assert spec.keep_out[1] == KeepOutBox("the lamp", (0.1, 0.2, 0), (0.2, 0.3, 0.4), 0.01)
