"""Reading tables of joint angles and readings, as people bring them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.inputs import about
from armexplore.core.spec import MAX_JOINTS, ArmSpec
from armexplore.core.units import Unit, unit_named
from armexplore.errors import BadInput
from armexplore.measurements.readings import MAX_COORDINATES
from armexplore.records.recording import Recording
from armexplore.records.streams.logged import logged
from armexplore.records.streams.samples import Use
from armexplore.records.streams.times import ticks, time_columns
from armexplore.records.tables import roles
from armexplore.records.tables.columns import Column, Name, in_known_order, listing, numbered_alike
from armexplore.records.tables.hints import hint
from armexplore.records.tables.numbers import BadCell, Numbers
from armexplore.records.tables.roles import ENCODERS, JOINTS, TIP, Role
from armexplore.records.tables.rows import Sheet
from armexplore.records.tables.sources import open_sheets, parts_of

_ROWS_AT_ONCE = 2048

Need = Literal["both", "angles", "tips"]
_Labels = dict[Column, dict[str, int]]


def read_table(
    source: Any,
    *,
    angle_unit: str | None = None,
    length_unit: str | None = None,
    known_joints: Sequence[str] | None = None,
    known_sliding: Sequence[bool] | None = None,
    need: Need = "both",
    also: Sequence[Role] = (),
    use: Use = "learn",
    time: Sequence[Name] | None = None,
    **named: Sequence[Name] | None,
) -> Recording:
    """Read poses with readings (`need="both"`), poses that may have some ("angles"), or "tips".

    `source` is a file, a data frame or an array, or a list of them to join row by row. The roles
    in `also` are read if the table has them. `joints=`, `tip=` and so on name a role's columns,
    and the units are for columns whose titles name none. `known_joints` are an arm's own, which
    are matched to columns by name, or else in order. Frames of a motion, which may be on the
    clocks of two tables' `time` columns, are sampled for their `use`.
    """
    all_raw = roles.SERVO_UNITS.get((angle_unit or "").casefold())
    angle_unit = None if all_raw else angle_unit
    given = {
        is_length: unit_named(name, is_length=is_length)
        for is_length, name in ((False, angle_unit), (True, length_unit))
        if name is not None
    }
    with ExitStack() as stack:
        sheets = open_sheets(parts_of(source), stack)
        titles = [(title, s) for s, sheet in enumerate(sheets) for title in sheet.header]
        columns = [Column.of(title, index, s) for index, (title, s) in enumerate(titles)]
        with about(names := " and ".join(sheet.name for sheet in sheets)):
            chosen = _choose(columns, named, known_joints, need, also)
            moved, seen = chosen[JOINTS], chosen[TIP]
            has_unit = named.get("tip") or length_unit or all(c.unit for c in seen)
            if use == "predict" or (need == "angles" and not has_unit):
                seen.clear()
            sliding = known_sliding if moved and known_sliding else [c.is_length for c in moved]
            raw = {c: unit for c in moved if (unit := roles.servo_unit(c, all_raw))}
            units = _units(chosen, sliding, given, raw)
        labels: _Labels = {c: {} for role in chosen if role.holds == "labels" for c in chosen[role]}
        clocks = time_columns([c for c in columns if c not in units], time)
        filled = seen * (need != "angles" and roles.MARKERS not in chosen)
        read, faults = _read(sheets, columns, units, labels, clocks, moved or seen, filled)
    with about(names):
        read, samples = logged(read, chosen, clocks, raw, use) or (read, None)
    if faults and not samples:
        raise faults[0]
    count = len(next(iter(read.values())))
    values = {
        role: np.column_stack([np.empty((count, 0)), *(read[c] for c in group)])
        for role, group in chosen.items()
    }
    values[TIP][np.isnan(values[TIP]).any(axis=1)] = np.nan
    return Recording(
        tuple(known_joints if moved and known_joints else [column.name for column in moved]),
        tuple(sliding),
        values.pop(JOINTS),
        values,
        chosen,
        {role: [*labels[group[0]]] for role, group in chosen.items() if role.holds == "labels"},
        [c for c in columns if c not in [*units, *clocks * bool(samples)] and c.title],
        {moved.index(column): unit for column, unit in raw.items()},
        samples,
    )


def angles_in(frame: Any, spec: ArmSpec) -> Any:
    """A data frame's poses by its titles, if they name any unit. Or else it is as an array."""
    if not any(Column.of(str(title)).unit for title in frame.columns):
        return frame
    known: dict[str, Any] = {"known_joints": spec.joints, "known_sliding": spec.sliding}
    return read_table(frame, need="angles", use="predict", **known).angles


def _choose(
    columns: list[Column],
    named: Mapping[str, Sequence[Name] | None],
    known: Sequence[str] | None,
    need: Need,
    also: Sequence[Role],
) -> dict[Role, list[Column]]:
    """The columns to read, by their role."""
    wanted = (*roles.NOT_POINTS, roles.TARGET) if need == "tips" else roles.ROLES
    found = roles.assign(columns, wanted, named, known)
    moved, seen = found.get(JOINTS, []), found.get(roles.TARGET) or found.get(TIP, [])
    others = {role: found[role] for role in also if found[role]}
    more = numbered_alike(columns, moved)
    if more and need == "both" and known and not named.get("joints"):
        raise BadInput(
            f"the arm has {len(known)} joints ({', '.join(known)}), and the table also has "
            f"{listing(more)}. Check that the URDF or the model is of this arm. If so, name "
            "the columns to read with --joints."
        )
    strays = any(c.has({"x", "y", "z"}) and not c.has({"px", "pixel", "pixels"}) for c in columns)
    read = seen or (not strays and others.keys() - {roles.PLACEMENT})
    unclear = {"--joints": not moved and need != "tips", "--tip": not read and need != "angles"}
    if flags := [flag for flag, missing in unclear.items() if missing]:
        several = any(column.sheet for column in columns)
        joined = " Tables are joined side by side, not end to end." if several else ""
        if flags == ["--tip"] and need == "both" and not strays:
            joined += " If the tip touched a plane in every row, give --measures plane."
        raise BadInput(
            f"it is not clear which columns to read.{joined} Name them with {' and '.join(flags)}, "
            f"separated by commas. The columns are: {listing(columns)}."
            + "".join(hint(flag, columns) for flag in flags)
        )
    if len(moved) > MAX_JOINTS or len(seen) > MAX_COORDINATES:
        raise BadInput(f"the limits are {MAX_JOINTS} joints and {MAX_COORDINATES} tip coordinates.")
    joints = in_known_order(moved, known) if moved and known else moved
    if encoders := others.get(ENCODERS):
        if len(encoders) != len(joints):
            raise BadInput(f"there must be an encoder for each joint, not {listing(encoders)}.")
        others[ENCODERS] = encoders if named.get("encoders") else roles.paired(encoders, joints)
    return {JOINTS: joints, TIP: seen} | others


def _units(
    chosen: Mapping[Role, list[Column]],
    sliding: Sequence[bool],
    given: dict[bool, Unit],
    raw: Collection[Column],
) -> dict[Column, Unit | None]:
    """Each column's unit, if it has one. `given` holds the user's, by whether it is a length."""
    lengths: dict[Column, bool] = {}
    for role, group in chosen.items():
        if role.holds in ("lengths", "positions"):
            kinds = sliding if role.holds == "positions" else [True] * len(group)
            lengths |= {c: kind for c, kind in zip(group, kinds, strict=True) if c not in raw}
    asks = []
    for is_length, flag, example in ((False, "--angle-unit", "deg"), (True, "--length-unit", "mm")):
        alike = [column for column in lengths if lengths[column] == is_length]
        bare = [column for column in alike if column.unit is None]
        if bare and is_length not in given:
            asks.append(f"{flag} (such as {example}) for {listing(bare)}")
        for column in alike:
            if column.unit and column.unit.is_length != is_length:
                kind = "a length" if is_length else "an angle"
                raise BadInput(
                    f"column {column.title!r} must be {kind}, not in {column.unit.name}."
                )
            if not bare and column.unit != given.get(is_length, column.unit):
                raise BadInput(f"column {column.title!r} disagrees with {flag}. Leave that out.")
    if asks:
        raise BadInput(f"its header does not name every unit. Give {', and '.join(asks)}.")
    read = [column for group in chosen.values() for column in group]
    return {c: c.unit or (given[lengths[c]] if c in lengths else None) for c in read}


def _read(
    sheets: list[Sheet],
    columns: list[Column],
    units: Mapping[Column, Unit | None],
    labels: _Labels,
    clocks: list[Column],
    required: list[Column],
    filled: list[Column],
) -> tuple[dict[Column, Array], list[BadInput]]:
    """The values (N,) of each column in `units` and `clocks`. Those `filled` may not be empty.

    With them come the faults that only a log of the motion may have.
    """
    read: dict[Column, Array] = {}
    faults: list[BadInput] = []
    counts = {}
    for number, sheet in enumerate(sheets):
        own = [column for column in columns if column.sheet == number]
        if places := {column: own.index(column) for column in units if column in own}:
            with about(sheet.name):
                timed = {column: own.index(column) for column in clocks if column in own}
                blocks = _blocks(sheet, places, timed, units, labels, required, faults)
                values = np.concatenate(list(blocks))
                read |= zip(places | timed, values.T, strict=True)
                if empty := [c for c in places if c in filled and np.isnan(read[c]).all()]:
                    raise BadInput(f"column {empty[0].title!r} has no numbers.")
            counts[f"{len(values):,} in {sheet.name}"] = len(values)
    if len(set(counts.values())) > 1:
        faults.append(
            BadInput(
                "Tables are joined row by row, so they need as many rows, not "
                f"{' and '.join(counts)}. Empty rows do not count, so write NaN for a missing "
                "reading. Two logs of the whole motion need a column of times each (--time)."
            )
        )
    return read, faults


def _label(cell: str) -> str:
    """The same for "Left." and "left", and for "1.0" and "1"."""
    return re.sub(r"[.,]0*$", "", " ".join(normalize("NFKC", cell).casefold().split()))


def _blocks(
    sheet: Sheet,
    places: Mapping[Column, int],
    timed: Mapping[Column, int],
    units: Mapping[Column, Unit | None],
    labels: _Labels,
    required: list[Column],
    faults: list[BadInput],
) -> Iterator[Array]:
    """The values of the columns at `places`, and then of those `timed`, some rows at a time."""
    columns, indices = list(places), list(places.values())
    numbers = Numbers(sheet.delimiter, [units[column] for column in columns])
    sizes = [unit.size if (unit := units[column]) else 1.0 for column in columns]
    codes = {places[c]: seen for c, seen in labels.items() if c in places}
    yield np.empty((0, len(columns) + len(timed)))
    while rows := list(islice(sheet.rows, _ROWS_AT_ONCE)):
        for index, seen in codes.items():
            for _, cells in rows:
                cells[index] = str(seen.setdefault(_label(cells[index]), len(seen)))
        try:
            block = numbers.read([cells[index] for _, cells in rows for index in indices])
        except BadCell as error:
            row, column = divmod(error.index, len(columns))
            place = f"row {rows[row].number}, column {columns[column].title!r}"
            optional = columns[column] not in required
            hint = " For a missing reading, leave the cell empty." if optional else ""
            raise BadInput(f"{place}: {error}.{hint}") from error
        block = block.reshape(len(rows), -1)
        for row, column in np.argwhere(np.isnan(block) & [c in required for c in columns])[:1]:
            cell = rows[row].cells[indices[column]].strip()
            why = f"{cell!r} is not a number" if cell else "the cell is empty"
            place = f"row {rows[row].number}, column {columns[column].title!r}"
            faults.append(BadInput(f"Cannot use {sheet.name}: {place}: {why}."))
        times = [[ticks(cells[index]) for _, cells in rows] for index in timed.values()]
        yield np.column_stack([block * sizes, *times])
