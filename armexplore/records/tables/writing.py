"""Writing tables."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from armexplore.records.files import write_whole

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(to: Path | TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV to a stream, or to a file, whole or not at all. None and NaN are empty cells."""
    if isinstance(to, Path):
        text = io.StringIO()
        write_table(text, header, rows)
        write_whole(to, text.getvalue().encode())
    else:
        writer = csv.writer(to, lineterminator="\n")
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    if isinstance(value, str):
        text = " ".join(value.split()).replace(";", ",")
        return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
    return None if value != value else value
