"""Reading a LeRobot data set's folder. Version 2 has a Parquet file for each episode, and version 3
many episodes in one, with the same columns. Pictures and videos are not read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from armexplore.core.arrays import Array, Indices
from armexplore.core.inputs import about, open_text
from armexplore.core.units import unit_named
from armexplore.errors import BadInput, MissingDependency
from armexplore.records.lerobot.conventions import CORRECTED, JOINTS, middles, radians_per_unit

MAX_FRAMES, MAX_FILES, MAX_MOTORS = 2_000_000, 20_000, 32
_INFO, _MAX_INFO_BYTES = "meta/info.json", 2**20
ACTION, STATE = "action", "observation.state"
_ORDER = ("frame_index", "episode_index")


class _Feature(BaseModel):
    names: Any = None


class _Info(BaseModel):
    codebase_version: str
    fps: float
    robot_type: str | None = None
    features: dict[str, _Feature]


@dataclass(frozen=True, eq=False)
class DataSet:
    """Frames in order, in radians from the drawing's zeros."""

    joints: tuple[str, ...]
    actions: Array
    """(N, J)"""
    states: Array
    """(N, J), each read just before its frame's action was sent."""
    episodes: Indices
    """(N,)"""
    fps: float
    corrected: bool
    """Whether the plug-in recorded it, so that it holds ideal angles and not the servos' own."""


def is_data_set(source: object) -> bool:
    """False also for a name that is too long for a file, at which `Path.is_file` raises."""
    return isinstance(source, str | PathLike) and os.path.isfile(Path(source, _INFO))  # noqa: PTH113


def read_data_set(
    folder: Path,
    joints: Sequence[str] | None = None,
    episode: int | None = None,
    angle_unit: str | None = None,
) -> DataSet:
    """Some `joints` of one episode, or of all. The unit is found from the states, unless given."""
    joints = tuple(joints or JOINTS)
    with about(str(folder)):
        info = _read_info(folder / _INFO)
        places = {key: _places(info, key, joints) for key in (ACTION, STATE)}
        frames = _read_frames(folder, places)
        if corrected := info.robot_type == CORRECTED:
            angle_unit = "deg"
        if angle_unit:
            scales = [unit_named(angle_unit, is_length=False).size] * len(joints)
        else:
            scales = list(map(radians_per_unit, joints, frames[STATE].T))
        episodes, rows = frames["episode_index"], np.lexsort([frames[key] for key in _ORDER])
        if episode is not None and len(rows := rows[episodes[rows] == episode]) == 0:
            raise BadInput(
                f"it has no episode {episode!r}. They are {episodes.min()} to {episodes.max()}."
            )
    actions, states = (
        frames[key][rows] * scales + middles(joints) * (not corrected) for key in places
    )
    return DataSet(joints, actions, states, episodes[rows], info.fps, corrected)


def _read_info(path: Path) -> _Info:
    with open_text(path, _MAX_INFO_BYTES) as file:
        try:
            info = _Info.model_validate_json(file.read())
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f", in {part!r}" for part in first["loc"])
            raise BadInput(
                f"{_INFO} is not as LeRobot writes it: {first['msg']}{where}."
            ) from error
    if not info.codebase_version.startswith(("v2.", "v3.")):
        raise BadInput(f"it is of version {info.codebase_version!r}, and only v2 and v3 are read.")
    if not 0 < info.fps <= 1000:
        raise BadInput(f"its rate must be up to 1,000 frames a second, and is {info.fps:g}.")
    robot = info.robot_type or "so"
    if not robot.startswith("so") or (robot.startswith(CORRECTED) and robot != CORRECTED):
        raise BadInput(f"it is of the robot {robot!r}, whose units and zeros are not known.")
    return info


def _places(info: _Info, key: str, joints: Sequence[str]) -> list[int]:
    """Where each joint stands in a feature's vectors."""
    names = info.features.get(key, _Feature()).names
    names = names.get("motors") if isinstance(names, dict) else names
    names = [str(name).removesuffix(".pos") for name in names] if isinstance(names, list) else []
    if f"main_{JOINTS[0]}" in names:
        raise BadInput(
            "it is from before June 2025, when LeRobot's zeros were set by eye, and differed."
        )
    if missing := [joint for joint in joints if joint not in names or joint not in JOINTS]:
        raise BadInput(
            f"its {key!r} has no SO-101 joint {missing[0]!r}. It has: {', '.join(names) or 'none'}."
        )
    return [names.index(joint) for joint in joints]


def _read_frames(folder: Path, places: dict[str, list[int]]) -> dict[str, Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise MissingDependency("A LeRobot data set", "pyarrow", "lerobot") from error

    paths = sorted(islice(folder.glob("data/*/[!.]*.parquet"), MAX_FILES + 1))
    parts, count = [], 0
    for path in paths:
        try:
            with parquet.ParquetFile(path) as file:
                count += file.metadata.num_rows
                if count > MAX_FRAMES or len(paths) > MAX_FILES:
                    raise BadInput(f"the limits are {MAX_FRAMES:,} frames and {MAX_FILES:,} files.")
                if file.metadata.num_rows:
                    parts.append(_columns(file, places))
        except BadInput:
            raise
        except (ArrowException, OSError, LookupError, TypeError, ValueError) as error:
            raise BadInput(
                f"{path.relative_to(folder)} is damaged or unfinished, or is a Git LFS pointer."
            ) from error
    if not parts:
        raise BadInput("it has no frames in its folder `data`.")
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _columns(file: Any, places: dict[str, list[int]]) -> dict[str, Any]:
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            read = column.path_in_schema.startswith((*places, *_ORDER))
            if read and column.num_values > MAX_MOTORS * group.num_rows:
                raise BadInput(f"the limit is {MAX_MOTORS} numbers in an action or a state.")
    table = file.read([*places, *_ORDER])
    columns = {key: table[key].to_numpy().astype(np.intp, casting="safe") for key in _ORDER}
    for key, chosen in places.items():
        columns[key] = np.stack(table[key].to_numpy())[:, chosen].astype(float)
        if not (np.abs(columns[key]) < 1e6).all():
            raise BadInput(f"its {key!r} holds a value that is no angle.")
    return columns
