"""ROS bags end in the same samples as tables."""

import os
import random
from dataclasses import replace

import numpy as np
import pytest
from logs import EPOCH, NAMES, NOISE, Arm, Messages, write_bag
from scipy.spatial.transform import Rotation

import armexplore
from armexplore.api.tables import Columns
from armexplore.errors import BadInput
from armexplore.records.bags import bag
from armexplore.records.tables.roles import QUATERNION, TIP

pytest.importorskip("rosbags")

ARM = Arm(3, 40)
TIMES = np.arange(0, 40, 0.04)
ROWS = list(zip(EPOCH + TIMES, ARM.angles(TIMES), ARM.readings(TIMES), strict=True))
STILL = [0.0, 0.0, 0.0, 1.0]


def read(path, **options):
    return Columns.taken_from(options).read(path, "both", also=[QUATERNION])


def assert_right(rows, moved=lambda tips: tips):
    assert rows.joints == tuple(NAMES[:3])
    assert rows.samples.rests == 20
    assert np.nanmax(np.abs(rows.tips - moved(ARM.tool(rows.angles)[0]))) < 2 * NOISE


def bag_of(folder, each, first=lambda ros: (), storage="mcap"):
    """With the joints in two messages, in the alphabet's order, and a gripper."""
    ros = Messages(storage)

    def messages():
        yield from ((topic, EPOCH, message) for topic, message in first(ros))
        for now, (pan, lift, elbow), row in ROWS:
            yield "/joint_states", now, ros.state(now, ["elbow", "gripper"], [elbow, pan])
            yield "/joint_states", now, ros.state(now, NAMES[1::-1], [lift, pan])
            yield from ((topic, now, message) for topic, message in each(ros, now, row))

    return ros.write(folder / ("run.bag" if storage == "bag" else "run"), messages())


@pytest.mark.parametrize("storage", ["bag", "sqlite3", "mcap"])
@pytest.mark.parametrize("kind", ["point", "pose", "tf"])
def test_each_storage_and_kind(tmp_path, storage, kind):
    path = write_bag(tmp_path / ("a.bag" if storage == "bag" else "a"), ARM, storage, 25, kind=kind)
    assert_right(rows := read(path))
    assert (QUATERNION in rows.values) == (kind != "point")


def test_fit_evaluate_and_replay(tmp_path):
    path = bag_of(tmp_path, lambda ros, now, row: [("/tool", ros.pose(now - 1e9, row))])
    run = armexplore.fit(path)
    assert run.spec.measures.name == "pose"
    assert ARM.error(run.model) < NOISE
    assert "20 rests" in armexplore.evaluate(run, next(path.glob("*.mcap"))).notes[0]
    assert len(Columns().read(path, "angles", use="predict").angles) == len(ROWS)

    def tip(angles):
        return ARM.tool(np.array([angles]))[0][0]

    plant = armexplore.FunctionPlant(tip, [-1.3] * 3, [1.3] * 3)
    driven = armexplore.replay(path, plant, learner="lwr", interpolate=True)
    assert driven.samples > 200
    assert np.isfinite(driven.tip_differences).sum() == 20
    assert np.nanmax(driven.tip_differences) < 3 * NOISE


def test_frames_are_composed_and_the_drawings_own_are_passed_over(tmp_path):
    turn = Rotation.from_euler("xz", [0.4, 1.0])

    def static(ros):
        yield "/tf_static", ros.tf(0, "/room", "/tracker", [1.0, 2.0, 3.0, *turn.as_quat()])
        yield "/tf_static", ros.tf(0, "room", "table", [0.0, 0.0, 0.5, *STILL])
        yield "/tf_static", ros.tf(0, "marker", "pen", [0.0, 0.0, 0.1, *STILL])

    def each(ros, now, row):
        yield "/tf", ros.tf(now, "table", "link_1", [0.0, 0.0, 0.1, *row[3:]])
        yield "/tf", ros.tf(now, "tracker", "marker", row)

    path = bag_of(tmp_path, each, static, "bag")
    assert_right(read(path))
    assert_right(
        read(path, frames="table,marker"), lambda tips: turn.apply(tips) + np.array([1, 2, 2.5])
    )
    rows = read(path, frames="tracker,pen")
    assert_right(rows, lambda tips: tips + ARM.tool(rows.angles)[1].apply([0, 0, 0.1]))
    with pytest.raises(BadInput, match="Did you mean 'marker'"):
        read(path, frames="table,markr")
    with pytest.raises(BadInput, match="never moves"):
        read(path, frames="table,tracker")


def test_the_topic_is_asked_for_only_when_it_is_unclear(tmp_path):
    def each(ros, now, row):
        yield "/tool", ros.pose(now, row)
        yield "/tf", ros.tf(now, "world", "tool", row)
        yield "/target_pose", ros.pose(now, row + 1)
        yield "/joint_commands", ros.state(now, NAMES[:3], row[:3])

    (tmp_path / "two").mkdir()
    assert_right(read(bag_of(tmp_path, each)))
    path = bag_of(
        tmp_path / "two",
        lambda ros, now, row: [("/a", ros.point(now, row + 1)), ("/b", ros.point(0, row))],
    )
    with pytest.raises(BadInput, match="--topic /a or --topic /b"):
        read(path)
    assert_right(read(path, topic="b"))


@pytest.mark.parametrize("lost", [None, 7])
def test_a_message_for_each_pose(tmp_path, lost):
    ros, messages = Messages("mcap"), []
    for number, (now, angles, row) in enumerate(ROWS[12::50]):
        messages.append(("/joint_states", now, ros.state(now, NAMES[:3], angles)))
        messages += [("/tip", now + 0.1, ros.point(now + 0.1, row))] * (number != lost)
    rows = read(ros.write(tmp_path / "run", messages))
    assert np.flatnonzero(np.isnan(rows.tips[:, 0])).tolist() == ([lost] if lost else [])
    assert np.nanmax(np.abs(rows.tips - ARM.tool(rows.angles)[0])) < 5 * NOISE


def test_a_file_that_the_mcap_library_wrote(tmp_path):
    writer = pytest.importorskip("mcap_ros2.writer").Writer
    store = Messages("mcap").store
    with (path := tmp_path / "other.mcap").open("wb") as file, writer(file) as out:
        state, point = (
            out.register_msgdef(kind, store.generate_msgdef(kind, ros_version=2)[0])
            for kind in ("sensor_msgs/msg/JointState", "geometry_msgs/msg/Point")
        )
        for now, angles, row in ROWS:
            joints = {"name": NAMES[:3], "position": angles.tolist()}
            out.write_message("/joint_states", state, joints, int(now * 1e9))
            out.write_message(
                "/tip", point, dict(zip("xyz", row.tolist(), strict=False)), int(now * 1e9)
            )
    assert_right(read(path))


@pytest.mark.parametrize("storage", ["bag", "sqlite3", "mcap"])
def test_damage_is_refused_in_one_line(tmp_path, storage):
    path = write_bag(tmp_path / ("a.bag" if storage == "bag" else "a"), Arm(2, 10), storage, 12)
    path = path if path.is_file() else next(path.glob("a*"))
    whole, rng, refusals = path.read_bytes(), random.Random(0), []
    for cut in range(12):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + (rng.randbytes(8) + whole[at + 8 :]) * bool(cut % 3))
        try:
            assert np.isfinite(read(path).angles).all()
        except BadInput as error:
            refusals.append(str(error))
    assert len(refusals) >= 4
    assert all(path.name in text and "\n" not in text for text in refusals)


def test_clicks_and_markers_that_stand_still_are_no_candidates(tmp_path):
    def each(ros, now, row):
        yield "/mocap/tool", ros.pose(now, row)
        yield "/mocap/base", ros.point(now, ARM.rng.normal(0, NOISE, 3))

    assert_right(read(bag_of(tmp_path, each, lambda ros: [("/spot", ros.point(0, [1.0] * 3))])))


def test_other_packages_messages_are_left_alone(tmp_path):
    """A pose of two coordinates, and a service's events, which ROS 2 records from Jazzy on."""
    mcap, store = pytest.importorskip("mcap.writer"), (ros := Messages("mcap")).store
    kinds = {
        "/joint_states": ("sensor_msgs/msg/JointState", ""),
        "/tip": ("geometry_msgs/msg/PointStamped", ""),
        "/turtle": ("turtlesim/msg/Pose", "float32 x\nfloat32 y"),
        "/add/_service_event": ("demo/srv/Add_Event", "int64 a\n---\nint64 sum"),
    }
    with (path := tmp_path / "run.mcap").open("wb") as file:
        (out := mcap.Writer(file)).start("ros2")
        channels = [
            out.register_channel(topic, "cdr", out.register_schema(kind, "ros2msg", text.encode()))
            for topic, (kind, text) in kinds.items()
        ]
        for now, angles, row in ROWS:
            pair = ros.state(now, NAMES[:3], angles), ros.point(now, row)
            raws = [bytes(store.serialize_cdr(message, message.__msgtype__)) for message in pair]
            for channel, raw in zip(channels, [*raws, bytes(12), bytes(20)], strict=True):
                out.add_message(channel, int(now * 1e9), raw, int(now * 1e9))
        out.finish()
    assert_right(read(path))


@pytest.mark.parametrize("storage", ["bag", "mcap"])
def test_a_split_bag_whose_joints_have_no_names(tmp_path, storage):
    ros = Messages(storage)
    messages = [
        message
        for now, angles, row in ROWS
        for message in (("/q", now, ros.state(now, [], angles)), ("/p", now, ros.point(now, row)))
    ]
    halves = messages[900:], messages[:900]
    rows = read([ros.write(tmp_path / f"{n}.bag", half) for n, half in enumerate(halves)])
    assert rows.joints == ("joint_1", "joint_2", "joint_3")
    assert_right(replace(rows, joints=tuple(NAMES[:3])))


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", "200")) // 20))
def test_whatever_the_messages_hold_the_samples_are_finite_or_refused(tmp_path, seed):
    rng, ros, messages = random.Random(seed), Messages("mcap"), []
    rate = rng.choice([0.003, 0.05, 0.5])

    def spoilt(value, *others):
        return rng.choice(others) if rng.random() < rate else value

    for now, angles, row in ROWS[:250]:
        angles, row = (
            [spoilt(x, np.nan, np.inf, 1e300, -1e9, 0.0) for x in part] for part in (angles, row)
        )
        names = spoilt(NAMES[:3], [], ["elbow"] * 3, NAMES[:2], ["", "a" * 500, "²"])
        parent, child = spoilt(("world", "tool"), ("tool", "world"), ("tool", "tool"), ("", ""))
        stamp = spoilt(now, 0, 1, 2**31 - 1, EPOCH)
        reading = ros.tf(stamp, parent, child, row) if seed % 2 else ros.pose(stamp, row)
        messages += [("/q", now, ros.state(stamp, names, angles)), ("/tf", now, reading)]
    try:
        rows, refusal = read(ros.write(tmp_path / "run", messages)), ""
        assert np.isfinite(rows.angles).all()
        assert not np.isinf(rows.values.get(TIP, 0)).any()
    except BadInput as error:
        refusal = str(error)
    assert "damaged" not in refusal  # as any error of our own would be called


def test_too_many_joints_are_refused_at_once(tmp_path):
    ros = Messages("mcap")
    state = ros.state(1, [f"j{n}" for n in range(300)], np.zeros(300))
    with pytest.raises(BadInput, match="over 256 joints"):
        Columns().read(ros.write(tmp_path / "run", [("/q", 1, state)]), "angles", use="predict")


def test_too_many_messages_are_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(bag, "MAX_MESSAGES", 100)
    with pytest.raises(BadInput, match="over 100 messages"):
        read(write_bag(tmp_path / "a", Arm(2, 10), "mcap", 12))
