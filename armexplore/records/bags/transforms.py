"""A bag's tree of frames: which of them a sensor measured, and one frame's pose in another."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy

from armexplore.core.arrays import Array
from armexplore.errors import BadInput, UnknownName
from armexplore.records.bags.bag import TF, Bag, stamp_of
from armexplore.records.streams.stream import Stream, continuous

MAX_FRAMES = 2000
_FIRST, _EVERY = 500, 101
"""The tree is surveyed from the first messages, the first of each length, and a sample."""
_LEAST_SPREAD, _FARTHEST = 0.005, 1e12  # m
_FEWEST = 5


def pose_row(position: Any, turn: Any) -> tuple[float, ...]:
    return position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w


def pose_stream(rows: "array[float]") -> Stream:
    """From times, each followed by a `pose_row`. A quaternion of zeros is no rotation at all."""
    table = np.frombuffer(rows).reshape(-1, 8)
    table[~table[:, 4:].any(axis=1), 4:] = np.nan
    stream = Stream.of(np.where(np.isfinite(table[:, 1]), table[:, 0], np.nan), table[:, 1:])
    stream.values[:, 3:] = continuous(stream.values[:, 3:])
    return stream


def roams(rows: Sequence[tuple[float, ...]]) -> bool:
    """Whether enough positions or poses spread in more than one direction, as a tip's do."""
    points = np.array([row[:3] for row in rows if all(abs(x) < _FARTHEST for x in row[:3])])
    return len(points) >= _FEWEST and np.linalg.eigvalsh(np.cov(points.T))[1] > _LEAST_SPREAD**2


class Tree:
    """Frames are known by their names, without ROS 1's leading slash."""

    def __init__(self, bag: Bag) -> None:
        self._bag, self._topics = bag, bag.topics(*TF)
        self._parents: dict[str, str] = {}
        self._static: set[str] = set()
        self.seen: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        """Some poses of each frame in its parent."""
        lengths = set()
        for number, (connection, _, raw) in enumerate(bag.raw(self._topics)):
            static = connection.topic.endswith("tf_static")
            if static or number < _FIRST or number % _EVERY == 0 or len(raw) not in lengths:
                lengths.add(len(raw))
                for child, each in _transforms(bag.decoded(connection, raw)):
                    self._parents[child] = each.header.frame_id.lstrip("/")
                    self.seen[child].append(_row(each))
                    self._static.update([child] * static)
                if len(self._parents) > MAX_FRAMES:
                    raise BadInput(f"it has over {MAX_FRAMES:,} frames, the limit.")

    def measured(self) -> list[tuple[str, str]]:
        """Each parent and child whose origin roams, which that of a drawing's joint does not."""
        return [(self._parents[child], child) for child, rows in self.seen.items() if roams(rows)]

    def poses(self, parent: str, child: str) -> Stream:
        """Of `child` in `parent`, at the times of the link between them that moves most."""
        down, up = self._to_root(child), self._to_root(parent)
        if down[-1] != up[-1]:
            raise BadInput(f"no transforms lead from {parent!r} to {child!r}.")
        down, up = [f for f in down if f not in up], [f for f in up if f not in down]
        streams = self._streams({*down, *up} - self._static)
        if not streams:
            raise BadInput(f"{child!r} never moves in {parent!r}.")
        times = max(streams.values(), key=lambda s: np.ptp(s.values[:, :3], axis=0).sum()).times
        links = {
            frame: _link(streams[frame], times)
            if frame in streams
            else np.array(self.seen[frame][-1:])
            for frame in down + up
        }
        known = np.ones(len(times), dtype=bool)
        for link in links.values():
            known &= np.isfinite(link).all(axis=1) & link[:, 3:].any(axis=1)
        if not known.any():
            raise BadInput(f"the transforms from {parent!r} to {child!r} are never all known.")
        links = {frame: link[known] if len(link) > 1 else link for frame, link in links.items()}
        (origin, turn), (base, tilt) = (_composed([links[f] for f in way]) for way in (down, up))
        quaternions = continuous((tilt.inv() * turn).as_quat())
        return Stream(times[known], np.hstack([tilt.inv().apply(origin - base), quaternions]))

    def _to_root(self, frame: str) -> list[str]:
        frames = {*self._parents, *self._parents.values()}
        if (frame := frame.lstrip("/")) not in frames:
            raise UnknownName("frame", frame, sorted(frames))
        way = [frame]
        while way[-1] in self._parents:
            way.append(self._parents[way[-1]])
            if len(way) > len(frames):
                raise BadInput(f"the frames above {frame!r} form a loop.")
        return way

    def _streams(self, frames: set[str]) -> dict[str, Stream]:
        """A message that does not hold the name of any of the frames is not decoded."""
        gathered = {frame: array("d") for frame in frames}
        names = [frame.encode() for frame in frames]
        for connection, recorded, raw in self._bag.raw(self._topics):
            if any(name in raw for name in names):
                for child, each in _transforms(self._bag.decoded(connection, raw)):
                    if child in gathered:
                        gathered[child].extend((stamp_of(each, recorded), *_row(each)))
        return {frame: pose_stream(rows) for frame, rows in gathered.items()}


def _transforms(message: Any) -> Iterator[tuple[str, Any]]:
    return ((each.child_frame_id.lstrip("/"), each) for each in message.transforms)


def _row(each: Any) -> tuple[float, ...]:
    return pose_row(each.transform.translation, each.transform.rotation)


def _link(stream: Stream, times: Array) -> Array:
    """Poses (N, 7), or (1, 7) of a link that is published again and again but never changes."""
    return stream.at(times) if np.ptp(stream.values, axis=0).any() else stream.values[:1]


def _composed(links: list[Array]) -> tuple[Array, "scipy.spatial.transform.Rotation"]:
    """The first link's frame in the parent of the last."""
    origin, turn = np.zeros((1, 3)), scipy.spatial.transform.Rotation.identity(1)
    for link in links:
        step = scipy.spatial.transform.Rotation.from_quat(link[:, 3:])
        origin, turn = step.apply(origin) + link[:, :3], step * turn
    return origin, turn
