"""Logs of a whole motion: how well their clocks are matched, and what a long bag costs.

python sims/logs.py [clocks] [bags] [--minutes 10 100] [--docs]
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation
from tables import ROOT, measure, number, parser, table

import armexplore

EPOCH = 1.7e9
NAMES = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
NOISE = 1e-4  # m


class Arm:
    """A jointed arm on its way through random poses, each for `rest` seconds."""

    def __init__(self, joints, seconds, seed=0, rest=1.0, move=1.0, play=0.0):
        self.rng = np.random.default_rng(seed)
        self.joints, self.seconds, self.play = joints, seconds, play
        self.rest, self.move = rest, move
        self.poses = self.rng.uniform(-1.2, 1.2, (int(seconds / (rest + move)) + 9, joints))
        self.links = self.rng.uniform(0.05, 0.25, (joints, 3)) * [1, 0.3, 0.3]
        self.waves = self.rng.uniform(0.2, 1.6, (3, joints)), self.rng.uniform(0, 7, (3, joints))

    def angles(self, times):
        if not self.rest:
            return 0.4 * np.sin(times[:, None, None] * self.waves[0] + self.waves[1]).sum(axis=1)
        turn, since = np.divmod(times + 5, self.rest + self.move)
        share = (since / self.move).clip(max=1)[:, None]
        before, after = self.poses[turn.astype(int)], self.poses[turn.astype(int) + 1]
        return before + (after - before) * share**3 * (10 - 15 * share + 6 * share**2)

    def tool(self, angles):
        origin, turn = np.zeros((len(angles), 3)), Rotation.identity(len(angles))
        for axis, link, angle in zip("zyyxyx", self.links, angles.T, strict=False):
            turn = turn * Rotation.from_euler(axis, angle[:, None])
            origin += turn.apply(link)
        return origin, turn

    def readings(self, times):
        """Positions and quaternions (N, 7), with noise, at rising times."""
        angles = self.angles(times)
        for row in range(1, len(angles) * bool(self.play)):
            angles[row] = angles[row - 1].clip(angles[row] - self.play, angles[row] + self.play)
        origin, turn = self.tool(angles)
        turn = turn * Rotation.from_rotvec(self.rng.normal(0, 5 * NOISE, origin.shape))
        return np.hstack([self.rng.normal(origin, NOISE), turn.as_quat(canonical=True)])

    def logs(self, offset=3.217, drift=0.0):
        """A controller's log at 125 Hz in Unix time, and a tracker's at 100 Hz from its start."""
        own, other = np.arange(0, self.seconds, 0.008), np.arange(0, self.seconds - 5, 0.01)
        joints = {f"joint_{n + 1}_rad": q for n, q in enumerate(self.angles(own).T)}
        x, y, z = self.readings(offset + other * (1 + drift)).T[:3]
        return {"timestamp": EPOCH + own, **joints}, {"time_s": other, "x_m": x, "y_m": y, "z_m": z}

    def error(self, model):
        """The RMS distance in metres at fresh poses."""
        poses = np.random.default_rng(1).uniform(-0.9, 0.9, (200, self.joints))
        return np.sqrt(np.mean(np.sum((model.predict(poses) - self.tool(poses)[0]) ** 2, axis=1)))


class Messages:
    """ROS messages, as `rosbags` writes them to a .bag file, or to a folder as SQLite or MCAP."""

    def __init__(self, storage):
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        self.storage = storage
        self.store = get_typestore(Stores.ROS1_NOETIC if storage == "bag" else Stores.ROS2_HUMBLE)
        if storage == "bag":
            transforms = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(transforms, "tf2_msgs/msg/TFMessage"))

    def new(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, seconds, frame=""):
        stamp = self.new("builtin_interfaces/Time", int(seconds), int(seconds % 1 * 1e9))
        return self.new("std_msgs/Header", *[0] * (self.storage == "bag"), stamp, frame)

    def state(self, seconds, names, angles):
        fields = self.header(seconds), names, np.array(angles), np.empty(0), np.empty(0)
        return self.new("sensor_msgs/JointState", *fields)

    def point(self, seconds, row):
        point = self.new("geometry_msgs/Point", *row[:3])
        return self.new("geometry_msgs/PointStamped", self.header(seconds, "world"), point)

    def pose(self, seconds, row):
        pose = self.new("geometry_msgs/Pose", *self._parts("Point", row))
        return self.new("geometry_msgs/PoseStamped", self.header(seconds, "world"), pose)

    def tf(self, seconds, parent, child, row):
        transform = self.new("geometry_msgs/Transform", *self._parts("Vector3", row))
        fields = self.header(seconds, parent), child, transform
        return self.new("tf2_msgs/TFMessage", [self.new("geometry_msgs/TransformStamped", *fields)])

    def _parts(self, kind, row):
        position = self.new(f"geometry_msgs/{kind}", *row[:3])
        return position, self.new("geometry_msgs/Quaternion", *row[3:])

    def write(self, path, messages):
        """Each message comes after its topic and the time at which it is recorded."""
        from rosbags import rosbag1, rosbag2

        if self.storage == "bag":
            writer, encode = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin[self.storage.upper()]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            encode = self.store.serialize_cdr
        connections = {}
        with writer:
            for topic, seconds, message in messages:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], int(seconds * 1e9), encode(message, kind))
        return path


def write_bag(path, arm, storage, rate=500, latency=0.03, kind="pose"):
    """Joint states and readings, both at `rate`."""
    ros = Messages(storage)

    def messages():
        for times in np.array_split(np.arange(0, arm.seconds, 1 / rate), arm.seconds // 10):
            rows = zip(EPOCH + times, arm.angles(times), arm.readings(times - latency), strict=True)
            for now, angles, row in rows:
                yield "/joint_states", now, ros.state(now, NAMES[: arm.joints], angles)
                if kind == "tf":
                    yield "/tf", now, ros.tf(now, "world", "marker", row)
                else:
                    yield "/mocap/tool", now, getattr(ros, kind)(now, row)

    return ros.write(path, messages())


def clocks(args):
    rows = []
    for joints, rest in ((3, 1.0), (6, 1.0), (3, 0.0), (6, 0.0)):
        errors, misses = [], []
        for seed in range(args.seeds):
            arm = Arm(joints, 120, seed, rest)
            run = armexplore.fit(*arm.logs(drift=2e-4))
            ahead = float(run.notes[0].split("clock is ")[1].split()[0])
            errors.append(1e3 * arm.error(run.model))
            misses.append(1e3 * abs(ahead - EPOCH - 3.217))
        figures = f"{np.median(misses):.1f}", f"{max(misses):.1f}"
        figures += number(np.median(errors)), number(max(errors))
        rows.append([str(joints), "1 s" if rest else "None", *figures])
    header = ["Joints", "Rests", "Offset's error, ms", "Worst", "Model's error, mm", "Worst"]
    return table(header, rows)


def _fit_alone(path, arm):
    model = armexplore.fit(path).model
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.process_time(), peak, 1e3 * arm.error(model)


def bags(args):
    rows = []
    for minutes in args.minutes:
        for storage, kind in (case.split(":") for case in args.cases):
            arm = Arm(6, 60 * minutes, rest=2.0)
            with (
                TemporaryDirectory() as folder,
                ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
            ):
                path = Path(folder, "run.bag" if storage == "bag" else "run")
                pool.submit(write_bag, path, arm, storage, kind=kind).result()
                figures = pool.submit(_fit_alone, path, arm).result()
            rows.append([storage, kind, str(minutes), *map(number, figures)])
    return table(["Storage", "Readings", "Minutes", "CPU, s", "Memory, MB", "Error, mm"], rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--minutes", type=int, nargs="+", default=[10])
    options.add_argument("--cases", nargs="+", default=["mcap:pose", "sqlite3:tf", "bag:point"])
    measure([clocks, bags], options.parse_args(), ROOT / "sims/logs.md")
