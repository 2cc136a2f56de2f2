"""A bag's joint states, which name their joints in any order and may each hold only some."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np

from armexplore.core.spec import MAX_JOINTS
from armexplore.errors import BadInput
from armexplore.records.bags.bag import JOINT_STATE, Bag
from armexplore.records.streams.stream import Stream, joint_stream
from armexplore.records.tables.columns import (
    Column,
    Name,
    by_name,
    in_known_order,
    listing,
    named_columns,
)

MAX_NAMES = 256
_GLANCE = 100
"""So many messages show which joints a topic has."""
_LEAST_RANGE = 0.01  # rad or m
_HAND = {"gripper", "finger", "knuckle", "jaw", "wheel"}
_FROM_THE_BASE = (
    {"rail", "torso"},
    {"base", "waist", "pan"},
    {"shoulder", "lift"},
    {"elbow"},
    {"forearm"},
    {"wrist"},
)
"""ROS lists joints by the alphabet, so their order along the arm has to come from their names."""


def read_joints(
    bag: Bag, asked: Collection[str], named: Sequence[Name] | None, known: Sequence[str] | None
) -> tuple[list[Column], Stream]:
    """The joints that are `named`, or an arm's `known` ones, or else all that move but the hand."""
    streams = _by_joint(bag, _topics(bag, asked))
    columns = [Column.of(name, index) for index, name in enumerate(streams)]
    chosen = named_columns(columns, named) if named else by_name(columns, known or ())
    if not chosen:
        chosen = sorted((c for c in columns if not c.has(_HAND)), key=_place)
        if len(chosen) != len(known or ()):
            chosen = [c for c in chosen if np.ptp(streams[c.title].values) > _LEAST_RANGE]
    if not 0 < len(chosen) <= MAX_JOINTS or (known and len(known) != len(chosen)):
        wanted = f"those for {', '.join(known)}" if known else "the arm's"
        raise BadInput(
            f"{len(chosen) or 'none'} of its joints {'are named' if named else 'move'}. "
            f"Name {wanted} with --joints. The bag has: {listing(columns)}."
        )
    chosen = in_known_order(chosen, known) if known else chosen
    each = [streams[column.title] for column in chosen]
    times = max(each, key=len).times
    angles = np.empty((len(times), len(each)))
    for j, joint in enumerate(each):
        angles[:, j] = (joint.values if joint.times is times else joint.at(times))[:, 0]
    return chosen, joint_stream(times, angles)


def _place(joint: Column) -> tuple[int, int, int]:
    parts = (n for n, words in enumerate(_FROM_THE_BASE) if joint.has(words))
    numbers = [int(word) for word in joint.words if word.isdecimal()]
    return next(parts, len(_FROM_THE_BASE)), numbers[-1] if numbers else 0, joint.index


def _topics(bag: Bag, asked: Collection[str]) -> list[str]:
    """Topics of different joints are merged. Of rivals, the one called joint_states is meant."""
    if not (topics := bag.topics(JOINT_STATE)):
        raise BadInput(f"it has no joint states. Its topics are: {', '.join(bag.topics()[:40])}.")
    if chosen := [topic for topic in topics if topic in asked]:
        return chosen
    glances = {topic: islice(bag.messages([topic]), _GLANCE) for topic in topics}
    names = {topic: {n for _, m in glance for n in _names(m)} for topic, glance in glances.items()}
    for some in (topics, [t for t in topics if t.endswith("joint_states")], ["/joint_states"]):
        sets = [names[topic] for topic in some if topic in names]
        if sets and sum(map(len, sets)) == len(set().union(*sets)):
            return some
    raise BadInput(
        f"several topics have the same joints. Choose with --topic: {', '.join(topics)}."
    )


def _names(message: Any) -> tuple[str, ...]:
    """Some drivers name no joints, and list them from the base."""
    return tuple(message.name or (f"joint_{n + 1}" for n in range(len(message.position))))


def _by_joint(bag: Bag, topics: list[str]) -> dict[str, Stream]:
    """Each joint's positions (N, 1). Messages are first gathered by their list of names."""
    gathered: dict[tuple[str, ...], array[float]] = defaultdict(lambda: array("d"))
    seen: frozenset[str] = frozenset()
    for time, message in bag.messages(topics):
        if len(names := _names(message)) == len(message.position):
            if names not in gathered and len(seen := seen.union(names)) > MAX_NAMES:
                raise BadInput(f"it has over {MAX_NAMES} joints, the limit.")
            rows = gathered[names]
            rows.append(time)
            rows.extend(message.position.tolist())
    parts = defaultdict(list)
    for names, rows in gathered.items():
        table = np.frombuffer(rows).reshape(-1, 1 + len(names))
        for place, name in enumerate(names, start=1):
            parts[name].append((table[:, 0], table[:, place]))
    streams = {}
    for name, own in parts.items():
        times, angles = (np.concatenate(part) for part in zip(*own, strict=True))
        if len(stream := joint_stream(times, angles[:, None])):
            streams[Column.of(name).title] = stream
    return streams
