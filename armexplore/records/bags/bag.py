"""Opening a bag, and going through the messages of some of its topics."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from armexplore.core.inputs import about
from armexplore.errors import ArmExploreError, BadInput, MissingDependency

MAX_MESSAGES = 20_000_000
"""On the topics that are read."""
JOINT_STATE = "sensor_msgs/msg/JointState"
TF = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_SUFFIXES = (".bag", ".mcap", ".db3")


def is_bag(source: object) -> bool:
    """A ROS 1 file, or a ROS 2 folder or a file of one."""
    return isinstance(source, str | PathLike) and (
        Path(source).suffix.lower() in _SUFFIXES or os.path.isfile(Path(source, "metadata.yaml"))  # noqa: PTH113
    )


class Bag:
    """One bag, or the files that one was split into, one after the other."""

    def __init__(self, readers: list[Any], decode: Callable[[bytes, str], Any]) -> None:
        self._readers, self._decode = readers, decode

    def topics(self, *kinds: str) -> list[str]:
        """Those that have messages, of these kinds if any are given."""
        used = [c for reader in self._readers for c in reader.connections if c.msgcount]
        return sorted({c.topic for c in used if not kinds or c.msgtype in kinds})

    def raw(self, topics: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
        """Each message's connection, the time in ns at which it was recorded, and its bytes."""
        chosen = {r: [c for c in r.connections if c.topic in topics] for r in self._readers}
        if sum(connection.msgcount for connection in chain(*chosen.values())) > MAX_MESSAGES:
            raise BadInput(
                f"it has over {MAX_MESSAGES:,} messages on {', '.join(topics)}, the limit."
            )
        return chain.from_iterable(reader.messages(own) for reader, own in chosen.items() if own)

    def decoded(self, connection: Any, raw: bytes) -> Any:
        return self._decode(raw, connection.msgtype)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[float, Any]]:
        """Each with its time in seconds."""
        for connection, recorded, raw in self.raw(topics):
            message = self.decoded(connection, raw)
            yield stamp_of(message, recorded), message


def stamp_of(message: Any, recorded: int) -> float:
    """The time in a message's header, or the recorder's where that was left at zero."""
    header = getattr(message, "header", None)
    return (header and header.stamp.sec + header.stamp.nanosec * 1e-9) or recorded * 1e-9


@contextmanager
def open_bag(paths: list[Path]) -> Iterator[Bag]:
    """Only ROS's standard messages are read, so the bag's own definitions are left alone.

    Many bags have none, and others have some that `rosbags` cannot parse, such as a service's.
    """
    try:
        from rosbags import rosbag1, rosbag2
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    except ImportError as error:
        raise MissingDependency("A ROS bag", "rosbags", "ros") from error

    reader: Any
    if all(path.suffix.lower() == ".bag" and path.is_file() for path in paths):
        store = get_typestore(Stores.ROS1_NOETIC)
        for kind in TF:
            store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", kind))
        reader, decode = rosbag1.Reader, store.deserialize_ros1
    else:
        reader, decode = rosbag2.Reader, get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr
    with about(" and ".join(map(str, paths))):
        if not all(path.is_file() or path.is_dir() for path in paths):
            raise BadInput("there is no such file or folder.")
        try:
            with ExitStack() as stack:
                yield Bag([stack.enter_context(reader(path)) for path in paths], decode)
        except ArmExploreError:
            raise
        except Exception as error:  # damage comes up as whatever the parsers raise
            why = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            raise BadInput(
                f"it is damaged or is no ROS bag ({why}). If its recording was cut short, mend it "
                "with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`."
            ) from error
