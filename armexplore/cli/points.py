"""Poses and targets as the model's commands take them: numbers on the line, or a table."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.errors import BadInput, StorageError

if TYPE_CHECKING:
    from armexplore.api.tables import Columns
    from armexplore.core.arrays import Array
    from armexplore.core.units import Unit
    from armexplore.learners.model import BaseModel

_LARGEST = 1e15
_WITH_UNITS = r"[-+.\d]+ ?[a-z°]{0,3}(, ?[-+.\d]+ ?[a-z°]{0,3})+"

Targets = Annotated[
    list[str],
    Argument(
        metavar="X Y [Z]|FILE.csv", help="A point, in m or --length-unit; or a table of them."
    ),
]
TableOut = Annotated[
    Path | None,
    Option("--out", help="Write the table here, not to the screen.", metavar="FILE.csv"),
]


def poses(words: Sequence[str], model: "BaseModel", columns: "Columns") -> "Array":
    """(N, J), rad or m."""
    spec = model.spec
    if paths := _files_among(words):
        from armexplore.api.tables import check_commands

        table = columns.read(paths, "angles", spec.joints, spec.sliding, use="predict")
        check_commands(table, spec)
        return _turned(table.angles, model)
    return pose(words, model, columns)[None]


def pose(words: Sequence[str], model: "BaseModel", columns: "Columns") -> "Array":
    """(J,), rad or m."""
    sizes = joint_sizes(model, columns)
    return _turned(one_for_each(model.spec.joints, "The angles", words) * sizes, model)


def targets(words: Sequence[str], model: "BaseModel", columns: "Columns") -> "Array":
    """(N, D), m."""
    axes = axis_names(len(model.predict(model.spec.start)))
    if not (paths := _files_among(words)):
        return one_for_each(axes, "The target", words)[None] * unit_size(columns, is_length=True)
    tips = columns.read(paths, "tips").tips
    assert tips is not None
    if tips.shape[1] != len(axes):
        raise BadInput(
            f"{paths[0]} has {tips.shape[1]} coordinates, and the model's tip has {len(axes)}. "
            f"Name the columns for {', '.join(axes)} with --tip."
        )
    return tips


def one_for_each(names: Sequence[str], what: str, words: Sequence[str]) -> "Array":
    """Finite numbers, given as several words or as one with commas."""
    import numpy as np

    values = np.array(o.numbers(what, words[0].split(",") if len(words) == 1 else words))
    if len(values) != len(names) or not (np.abs(values) < _LARGEST).all():
        raise BadInput(
            f"{what} must be a number for each of {', '.join(names)}, not {' '.join(words)!r}."
        )
    return values


def joint_sizes(model: "BaseModel", columns: "Columns") -> list[float]:
    """What 1 stands for in each joint, as the user gives it."""
    joints = zip(model.spec.own_units, model.spec.sliding, strict=True)
    return [1.0 if own else unit_size(columns, is_length=slides) for own, slides in joints]


def joint_columns(poses: "Array", model: "BaseModel", columns: "Columns") -> dict[str, "Array"]:
    """Poses (N, J) by title, in the user's units or a servo's own."""
    from armexplore.records.tables.columns import Column
    from armexplore.records.tables.roles import servo_unit

    spec, table = model.spec, {}
    for name, own, slides, values in zip(
        spec.joints, spec.own_units, spec.sliding, poses.T, strict=True
    ):
        if own:
            table[name if servo_unit(Column.of(name), None) else f"{name}_{own.unit}"] = values
        else:
            table |= in_units({name: values}, columns, is_length=slides)
    return table


def in_units(
    values: dict[str, "Array"], columns: "Columns", *, is_length: bool
) -> dict[str, "Array"]:
    """Lengths or angles in the user's unit, which is added to their titles."""
    unit = _unit(columns, is_length=is_length)
    return {f"{name}_{unit.name}": column / unit.size for name, column in values.items()}


def axis_names(count: int) -> list[str]:
    return ["x", "y", "z", *(f"tip_{d + 1}" for d in range(3, count))][:count]


def some_of(count: int, total: int, noun: str) -> str:
    """The start of a sentence, such as "2 of the 5 poses are"."""
    if total == 1:
        return f"The {noun} is"
    return f"{count:,} of the {total:,} {noun}s {'is' if count == 1 else 'are'}"


def refuse_existing(path: Path | None) -> None:
    if path and path.is_file():
        raise StorageError(f"{path} exists already. Choose another name, or remove it first.")


def emit_table(out: Path | None, columns: dict[str, "Array"]) -> None:
    """Write columns as CSV, to a file or to standard output."""
    import numpy as np

    from armexplore.records.tables.writing import write_table

    table = np.column_stack([*columns.values()]).round(9) + 0.0  # which turns −0 into 0
    write_table(out or sys.stdout, [*columns], (row.tolist() for row in table))


def _turned(poses: "Array", model: "BaseModel") -> "Array":
    """Poses (..., J) as the model counts them, so that 350° may stand for −10°."""
    from armexplore.core.turns import turned_into

    turned = turned_into(model.spec, poses)
    if (turned != poses).any():
        print("Some angles were moved by a whole turn, into the model's ranges.", file=sys.stderr)
    return turned


def _files_among(words: Sequence[str]) -> list[Path]:
    """The files that the arguments name, if they are not numbers.

    So that a number may be negative, a mistyped option arrives here too.
    """
    for word in words:
        if word.startswith("--"):
            raise BadInput(f"No such option: {word}. See --help.")
    try:
        o.numbers("", words[0].split(","))
    except BadInput:
        if len(words) == 1 and re.fullmatch(_WITH_UNITS, words[0]):
            raise BadInput(
                f"{words[0]!r} has units. Give plain numbers, "
                "and their unit with --length-unit or --angle-unit."
            ) from None
        if len(words) == 1 or any(map(os.path.exists, words)):
            return list(map(Path, words))
    return []


def unit_size(columns: "Columns", *, is_length: bool) -> float:
    return _unit(columns, is_length=is_length).size


def _unit(columns: "Columns", *, is_length: bool) -> "Unit":
    from armexplore.core.units import unit_named

    name = (columns.length_unit or "m") if is_length else (columns.angle_unit or "rad")
    return unit_named(name, is_length=is_length)
