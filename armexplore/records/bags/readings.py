"""What a sensor read in a bag: a topic of points or poses, or one frame in another."""

import math
from array import array
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from armexplore.errors import BadInput
from armexplore.records.bags.bag import TF, Bag
from armexplore.records.bags.transforms import Tree, pose_row, pose_stream, roams
from armexplore.records.streams.stream import Stream
from armexplore.records.tables.columns import Column
from armexplore.records.tables.roles import INTENDED

_GEOMETRY = "Point PointStamped Pose PoseStamped PoseWithCovarianceStamped TransformStamped"
KINDS = (*(f"geometry_msgs/msg/{name}" for name in _GEOMETRY.split()), "nav_msgs/msg/Odometry")
_GOALS = INTENDED | {"initialpose", "clicked", "setpoint", "equilibrium"}
_NO_TURN = (math.nan,) * 4
_FIRST, _EVERY = 2000, 101


def read_readings(
    bag: Bag, asked: Collection[str], frames: Sequence[str] | None
) -> tuple[str, Stream] | None:
    """Where they are from, and positions or poses (N, 3 or 7). None if the bag has neither."""
    topics = [topic for topic in bag.topics(*KINDS) if topic in asked]
    if frames and (len(frames) != 2 or topics):
        raise BadInput("--frames takes two, such as world,tool, and stands in place of a topic.")
    pairs = [(frames[0], frames[1])] if frames else []
    if not topics:
        tree = Tree(bag)
        if not frames:
            offered = [] if set(asked) & {*bag.topics(*TF)} else bag.topics(*KINDS)
            topics, pairs = _candidates(bag, offered, tree)
    if len(topics) + len(pairs) > 1:
        choices = [f"--topic {t}" for t in topics] + [f"--frames {a},{b}" for a, b in pairs]
        raise BadInput(f"it is not clear what measured the tip. Give {' or '.join(choices[:20])}.")
    if pairs:
        return f"{pairs[0][1]} in {pairs[0][0]}", tree.poses(*pairs[0])
    if not topics:
        return None
    rows = array("d")
    for time, message in bag.messages(topics):
        rows.extend((time, *_row(message)))
    poses = pose_stream(rows)
    turns = poses.values[np.isfinite(poses.values[:, 3]), 3:]
    has_turns = (turns != turns[:1]).any()
    return topics[0], poses if has_turns else Stream(poses.times, poses.values[:, :3])


def _candidates(bag: Bag, topics: list[str], tree: Tree) -> tuple[list[str], list[tuple[str, str]]]:
    """The topics that move and are no goals, and the measured frames that do not repeat one."""
    topics = [topic for topic in topics if not Column.of(topic).has(_GOALS)]
    pairs = tree.measured()
    if len(topics) + len(pairs) < 2:
        return topics, pairs
    seen = {topic: _some_points(bag, topic) for topic in topics}
    topics = [topic for topic in topics if roams(seen[topic])]
    points = {point for topic in topics for point in seen[topic]}
    return topics, [p for p in pairs if points.isdisjoint(row[:3] for row in tree.seen[p[1]])]


def _some_points(bag: Bag, topic: str) -> list[tuple[float, ...]]:
    return [
        _row(bag.decoded(connection, raw))[:3]
        for number, (connection, _, raw) in enumerate(bag.raw([topic]))
        if number < _FIRST or number % _EVERY == 0
    ]


def _row(message: Any) -> tuple[float, ...]:
    while hasattr(message, "pose"):
        message = message.pose
    if hasattr(message, "position"):
        return pose_row(message.position, message.orientation)
    if hasattr(message, "transform"):
        return pose_row(message.transform.translation, message.transform.rotation)
    point = getattr(message, "point", message)
    return point.x, point.y, point.z, *_NO_TURN
