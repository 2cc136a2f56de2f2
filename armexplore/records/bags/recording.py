"""A bag as rows of joints and readings."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.inputs import about
from armexplore.errors import BadInput, UnknownName
from armexplore.records.bags.bag import JOINT_STATE, TF, Bag, open_bag
from armexplore.records.bags.joints import read_joints
from armexplore.records.bags.readings import KINDS, read_readings
from armexplore.records.recording import Recording
from armexplore.records.streams.samples import Use
from armexplore.records.streams.sampling import sampled
from armexplore.records.streams.stream import Stream
from armexplore.records.tables.columns import Column, Name
from armexplore.records.tables.roles import JOINTS, QUATERNION, TIP


def read_bag(
    paths: list[Path],
    use: Use,
    *,
    topics: Collection[str] = (),
    frames: Sequence[str] | None = None,
    joints: Sequence[Name] | None = None,
    known_joints: Sequence[str] | None = None,
    known_sliding: Sequence[bool] | None = None,
) -> Recording:
    """ROS's units are radians and metres, so none is asked for."""
    with open_bag(paths) as bag:
        asked = _asked(bag, topics)
        found = None if use == "predict" else read_readings(bag, asked, frames)
        if found is None and use in ("learn", "score"):
            raise BadInput(
                "it has no points or poses, and no frame that a sensor measured. Name one with "
                f"--topic or --frames PARENT,CHILD. Its topics are: {', '.join(bag.topics()[:40])}."
            )
        columns, moved = read_joints(bag, asked, joints, known_joints)
    names = tuple(known_joints or (column.title for column in columns))
    sliding = tuple(known_sliding or [False] * len(names))
    if use == "predict":
        return Recording(names, sliding, moved.values, {}, {JOINTS: columns})
    source, seen = found or ("", Stream(np.empty(0), np.empty((0, 0))))
    with about(" and ".join(map(str, paths))):
        samples = sampled(moved, seen, use=use)
    parts = {TIP: samples.readings[:, :3], QUATERNION: samples.readings[:, 3:]}
    values = {role: part for role, part in parts.items() if part.size}
    titles = {TIP: source, QUATERNION: "its rotation"}
    read = {JOINTS: columns} | {role: [Column.of(titles[role])] for role in values}
    return Recording(names, sliding, samples.angles, values, read, samples=samples)


def joint_log(
    paths: list[Path],
    *,
    topics: Collection[str],
    joints: Sequence[Name] | None,
    known_joints: Sequence[str] | None,
    known_sliding: Sequence[bool] | None,
) -> dict[str, Array]:
    """A bag's joint states as a table, to go with a sensor's own. The time is its first column."""
    with open_bag(paths) as bag:
        columns, moved = read_joints(bag, _asked(bag, topics), joints, known_joints)
    units = ["m" if slides else "rad" for slides in known_sliding or [False] * len(columns)]
    titles = [f"{column.title} [{unit}]" for column, unit in zip(columns, units, strict=True)]
    return {"time_s": moved.times} | dict(zip(titles, moved.values.T, strict=True))


def _asked(bag: Bag, topics: Collection[str]) -> list[str]:
    usable = {topic.lstrip("/"): topic for topic in bag.topics(JOINT_STATE, *TF, *KINDS)}
    for topic in topics:
        if topic.lstrip("/") not in usable:
            raise UnknownName("topic of joints or poses", topic, usable.values())
    return [usable[topic.lstrip("/")] for topic in topics]
