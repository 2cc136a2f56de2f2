"""The run log, `armexplore-log` version 2: JSON Lines in UTF-8, in radians and metres.

The first line is the header:

format, version
    "armexplore-log" and 2. Version 1, which is read too, has only tips, and no hulls or boxes.
arm
    Its name and source, joints, limits, step box, start and rest poses, keep-out zones, its servos'
    zeros, and its URDF's text and a hull of each mesh if it has them. `measures` is the kind of
    reading, and `scales` any joint's own unit. An unlimited step is "Infinity".
kind
    "explore", "replay" or "fit".
settings
    The fields of `armexplore.Settings`, the seed among them.

Each further line is a move, numbered from 1:

    {"move":1,"commanded":[0.0,1.0],"tip":[0.408,0.168]}
    {"move":2,"commanded":[0.2,1.1],"tip":null,"measured":[0.199,1.102],"why_missing":"hidden"}

`measured` comes from arms with encoders. A pose, or a reading of several points, is in `rows`, with
null for a hidden point. `placement` is a label. A simulation does not wait for each line to reach
the disk, because it can repeat its moves exactly.
"""

import os
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import FiniteFloat, PositiveInt, ValidationError

from armexplore.core.arrays import Array, frozen
from armexplore.core.inputs import open_bytes
from armexplore.core.settings import MAX_MOVES, Settings
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.interfaces import Observation
from armexplore.measurements.readings import MAX_COORDINATES, MAX_POINTS, are_markers
from armexplore.records.files import write_whole, writing
from armexplore.records.schema import MAX_HEADER_BYTES, Arm, Header, Record, Text, describe

MAX_BYTES = 2**31
MAX_LINE_BYTES = 2**16
"""Of a move."""
_LONGEST_REASON = 1000

Kind = Literal["explore", "replay", "fit"]


class _Header(Header):
    format: str = "armexplore-log"
    version: PositiveInt = 2
    kind: Kind
    settings: Settings


class _Move(Record):
    move: int
    commanded: list[FiniteFloat]
    tip: list[FiniteFloat] | None
    """For a reading of several points, or a pose, its rows are in `rows`."""
    rows: list[list[FiniteFloat] | None] | None = None
    measured: list[FiniteFloat] | None = None
    why_missing: Text | None = None
    placement: Text | None = None

    def reading(self) -> Array | None:
        if self.rows is None:
            return None if self.tip is None else frozen(self.tip)
        widths = {len(row) for row in self.rows if row is not None}
        if len(widths) != 1 or len(self.rows) > MAX_POINTS or self.tip is not None:
            raise ValueError(f"`rows` are 1 to {MAX_POINTS:,} of one length, in place of a tip")
        hidden = [np.nan] * widths.pop()
        return frozen([hidden if row is None else row for row in self.rows])


@dataclass(frozen=True, eq=False)
class Log:
    kind: Kind
    spec: ArmSpec
    settings: Settings
    observations: list[Observation]
    whole_bytes: int
    """The length of the file without a last line that a crash cut short."""


def read_log(path: Path) -> Log:
    """Every complete line. Damage anywhere but at the very end is an error."""
    with open_bytes(path, MAX_BYTES) as file:
        first = file.readline(MAX_HEADER_BYTES).removeprefix(BOM_UTF8)
        header = _Header.parse(first, f"{path}, line 1,")
        moves, whole_bytes = _Moves(spec := header.arm.spec()), file.tell()
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), start=2):
            try:
                if len(line) == MAX_LINE_BYTES or number > 2 * MAX_MOVES:
                    raise ValueError(
                        f"a log has up to {MAX_MOVES:,} moves of {MAX_LINE_BYTES >> 10} kB"
                    )
                if line.strip():
                    moves.add(_Move.model_validate_json(line.strip(b" \r\n\0"), strict=True))
            except ValueError as error:
                why = describe(error) if isinstance(error, ValidationError) else str(error)
                if _was_cut(line, why) and not file.read(1):
                    break
                raise BadInput(f"{path}, line {number}, is damaged: {why}.") from error
            whole_bytes += len(line)
    return Log(header.kind, spec, header.settings, moves.observations, whole_bytes)


def _was_cut(line: bytes, why: str) -> bool:
    """Whether a last line that cannot be read is the start of a move, and holds no whole one.

    An editor may have ended it since, and a power cut may have left zeros in its place.
    """
    unfinished = not line.endswith(b"\n") and "trailing characters" not in why
    return why.startswith("Invalid JSON") and (unfinished or "EOF while parsing" in why)


class _Moves:
    """Collects moves, and checks each against those before it."""

    def __init__(self, spec: ArmSpec) -> None:
        self.observations: list[Observation] = []
        self._joints = len(spec.joints)
        self._measures = spec.measures
        self._shape: tuple[int, ...] = ()

    def add(self, move: _Move) -> None:
        if move.move != len(self.observations) + 1:
            raise ValueError(f"move {move.move} follows move {len(self.observations)}")
        if move.move > MAX_MOVES:
            raise ValueError(f"a log holds at most {MAX_MOVES:,} moves")
        for angles in (move.commanded, move.measured):
            if angles is not None and len(angles) != self._joints:
                raise ValueError(f"it has {len(angles)} angles for {self._joints} joints")
        if (tip := move.reading()) is not None:
            self._check_shape(tip.shape)
        measured = None if move.measured is None else frozen(move.measured)
        self.observations.append(
            Observation(frozen(move.commanded), tip, measured, move.why_missing, move.placement)
        )

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        is_tip = len(shape) == 1 and 0 < shape[0] <= MAX_COORDINATES
        if not (is_tip or are_markers(shape) or self._measures):
            raise ValueError(f"a tip has 1 to {MAX_COORDINATES} coordinates")
        self._shape = self._shape or shape
        if shape != self._shape:
            raise ValueError(f"its reading has the shape {shape}, unlike the others")


class LogWriter:
    """Appends moves. Each has left the process when `append` returns.

    With `sync`, it has reached the disk too, and outlives a power cut. Moves that can be
    computed again, as in a simulation, do without that wait.
    """

    def __init__(self, path: Path, log: Log, *, sync: bool) -> None:
        """Continue after the last complete line of `log`."""
        self._path, self._sync = path, sync
        self._moves = len(log.observations)
        with writing(path):
            with path.open("r+b") as file:
                file.truncate(log.whole_bytes)
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    file.write(b"\n")
            self._file = path.open("ab", buffering=0)

    @classmethod
    def create(
        cls, path: Path, kind: Kind, spec: ArmSpec, settings: Settings, *, sync: bool
    ) -> Self:
        line = _Header(kind=kind, settings=settings, arm=Arm.of(spec)).encoded()
        write_whole(path, line)
        return cls(path, Log(kind, spec, settings, [], len(line)), sync=sync)

    def append(self, observation: Observation) -> None:
        tip, measured, why = observation.tip, observation.measured, observation.why_missing
        rows = None
        if tip is not None and tip.ndim > 1:
            rows = [None if np.isnan(row).any() else row.tolist() for row in tip]
            tip = None
        move = _Move(
            move=self._moves + 1,
            commanded=observation.commanded.tolist(),
            tip=None if tip is None else tip.tolist(),
            rows=rows,
            measured=None if measured is None else measured.tolist(),
            why_missing=why and why[:_LONGEST_REASON],
            placement=observation.placement and observation.placement[:_LONGEST_REASON],
        )
        line = move.model_dump_json(exclude_defaults=True).encode() + b"\n"
        with writing(self._path):
            while line:
                line = line[self._file.write(line) :]
            if self._sync:
                os.fsync(self._file.fileno())
        self._moves += 1

    def close(self) -> None:
        self._file.close()
