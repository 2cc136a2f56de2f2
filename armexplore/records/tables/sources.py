"""Text files, workbooks, data frames and arrays, each as sheets of cells."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np

from armexplore.core.inputs import about, open_bytes, open_text
from armexplore.errors import BadInput
from armexplore.records.tables.rows import MAX_COLUMNS, MAX_ROWS, Row, Sheet, sheet_of, text_sheet

MAX_BYTES = 2**29
MAX_WORKBOOK_BYTES = 2**26
"""Packed or unpacked."""
MAX_SHEETS = 16


def parts_of(source: Any) -> list[Any]:
    """The tables in a list of them, or else the one table, which may be a list of rows."""
    several = isinstance(source, list | tuple) and any(map(_is_table, source))
    return list(source) if several else [source]


def is_plain_array(part: Any) -> bool:
    return not isinstance(part, str | PathLike) and _titles(part) is None


def open_sheets(parts: Sequence[Any], stack: ExitStack) -> list[Sheet]:
    """The sheets of all `parts`, whose rows can be read until the `stack` closes."""
    sheets: list[Sheet] = []
    for number, part in enumerate(parts, start=1):
        if not isinstance(part, str | PathLike):
            with about(name := f"table {number}" if len(parts) > 1 else "the table"):
                sheets.append(_in_memory(name, part))
        elif Path(part).suffix.lower() in (".xlsx", ".xlsm"):
            file = stack.enter_context(open_bytes(Path(part), MAX_WORKBOOK_BYTES))
            with about(str(part)):
                sheets += _worksheets(str(part), file, stack)
        else:
            text = stack.enter_context(open_text(Path(part), MAX_BYTES))
            with about(str(part)):
                sheets.append(text_sheet(str(part), text))
        if len(sheets) > MAX_SHEETS:
            raise BadInput(f"There are over {MAX_SHEETS} tables to join, the limit.")
    return sheets


def _is_table(part: Any) -> bool:
    nested = (
        isinstance(part, list | tuple) and part and isinstance(part[0], list | tuple | np.ndarray)
    )
    return bool(nested) or getattr(part, "ndim", 0) == 2 or not is_plain_array(part)


def _titles(part: Any) -> Iterable[Any] | None:
    """Of a dict, a data frame or a structured array."""
    if isinstance(part, Mapping):
        return part.keys()
    return part.dtype.names if isinstance(part, np.ndarray) else getattr(part, "columns", None)


def _in_memory(name: str, part: Any) -> Sheet:
    try:
        if (titles := _titles(part)) is None:
            grid = np.asarray(part)
        else:
            grid = np.array([np.asarray(part[title], dtype=object) for title in titles]).T
    except ValueError as error:
        raise BadInput("its rows or its columns differ in length.") from error
    if grid.ndim != 2:
        raise BadInput("it is no file, data frame with distinct titles, or 2-D array.")
    _check_size(*grid.shape)
    titles = range(1, grid.shape[1] + 1) if titles is None else titles
    rows = (Row(n, _texts(row.tolist())) for n, row in enumerate(grid, start=1))
    return Sheet(name, [" ".join(str(title).split()) for title in titles], rows, ",")


def _worksheets(name: str, file: BinaryIO, stack: ExitStack) -> list[Sheet]:
    """The visible sheets that hold numbers. A formula gives the value that was last saved."""
    from openpyxl import load_workbook

    stack.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and charts that it skips
    with _workbook_errors():
        if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise BadInput(f"it unpacks to over {MAX_WORKBOOK_BYTES >> 20} MB, the limit.")
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    stack.enter_context(closing(book))
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    sheets = [sheet_of(f"{name} (sheet {page.title!r})", _grid(page)) for page in visible]
    if not any(sheets):
        raise BadInput("it has no rows of numbers.")
    return [sheet for sheet in sheets if sheet]


def _grid(page: Any) -> Iterator[list[str]]:
    with _workbook_errors():
        page.reset_dimensions()  # which some programs state wrongly
        for number, row in enumerate(page.iter_rows(values_only=True)):
            _check_size(number, len(row))
            yield _texts(row)


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise BadInput(f"the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")


@contextmanager
def _workbook_errors() -> Iterator[None]:
    """openpyxl has no error of its own: damage comes up as whatever its parsers raise."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        raise BadInput("it is damaged, has a password, or is no .xlsx workbook.") from error


def _texts(values: Iterable[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]
