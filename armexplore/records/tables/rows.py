"""A table's text as a header and rows of cells, whichever program saved it."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TextIO

from armexplore.core.units import find_unit
from armexplore.errors import BadInput
from armexplore.records.tables.columns import Column
from armexplore.records.tables.numbers import looks_like_number

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1000
MAX_LINE = 2**16

_TOP_LINES = 200
"""The header is among these."""
_SAMPLE_CHARACTERS = 4000
_DELIMITERS = ",;\t|"
_TOTAL = re.compile(
    r"(grand |sub ?)?total[es]?|sum|summe|somme|suma|gesamt|mean|average|avg|mittelwert|moyenne"
    r"|итого|合[计計]|平均",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(min|max)(imum)?|median|count|range|rms|sd|std?\.? ?(dev)?", re.IGNORECASE
)
_MOST_SUMMARIES = 10


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts them."""
    cells: list[str]


class Sheet(NamedTuple):
    name: str
    header: list[str]
    """With none in the file, the columns' numbers."""
    rows: Iterator[Row]
    """Each as wide as the header. Empty rows and comments are left out."""
    delimiter: str


def text_sheet(name: str, file: TextIO) -> Sheet:
    lines = _lines(file)
    top_lines = list(islice(lines, _TOP_LINES))
    delimiter = _delimiter(top_lines)
    if sheet := sheet_of(name, _cells(chain(top_lines, lines), delimiter), delimiter):
        return sheet
    raise BadInput("it has no rows of numbers.")


def sheet_of(name: str, grid: Iterable[list[str]], delimiter: str = ",") -> Sheet | None:
    """The table in a grid of cells, if it has any numbers."""
    numbered = enumerate(grid, start=1)
    rows = (Row(n, cells) for n, cells in numbered if any(map(str.strip, cells)))
    top = list(islice(rows, _TOP_LINES))
    header, first = _find_header(top, delimiter)
    if len(header) > MAX_COLUMNS:
        raise BadInput(f"it has over {MAX_COLUMNS:,} columns, the limit.")
    titles = [row.cells for row in top[max(first - 2, 0) : first]]
    body = _above_totals(_body(chain(top[first:], rows), len(header), titles))
    return Sheet(name, header, body, delimiter) if header else None


def _lines(file: TextIO) -> Iterator[str]:
    """Lines are counted first, so that too many are refused at once."""
    if sum(part.count("\n") for part in iter(partial(file.read, 2**20), "")) > MAX_ROWS + 1:
        raise BadInput(f"it has over {MAX_ROWS:,} rows, the limit.")
    file.seek(0)
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), start=1):
        if len(line) == MAX_LINE:
            raise BadInput(f"line {number} has over {MAX_LINE:,} characters, the limit.")
        yield line


def _delimiter(lines: list[str]) -> str:
    """That of the last of `lines`, which lie below any title. CleverCSV chooses among several.

    Spaces also pad cells and part words, so they separate columns only where nothing else can.
    """
    filled = [line for line in lines if line.strip() and not _is_comment(line)]
    if not filled:
        raise BadInput("it is empty.")
    present = set(_DELIMITERS).intersection("".join(filled[-3:]))
    if len(present) < 2:
        return "".join(present) or " "
    from clevercsv import Detector

    sample = ""
    for line in reversed(filled):
        if len(sample) < _SAMPLE_CHARACTERS and present.intersection(line):
            sample = re.sub("[ \0]", "", line) + sample
    dialect = Detector().detect(sample, delimiters=present)
    if dialect is None:
        raise BadInput("its columns cannot be told apart. Separate them with commas or semicolons.")
    return dialect.delimiter or ","


def _cells(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise BadInput(f"line {reader.line_num} cannot be read: {error}.") from error


def _is_comment(text: str) -> bool:
    """A spreadsheet's #N/A or #DIV/0! is no comment."""
    return text.startswith("#") and not text[1:2].isupper()


def _find_header(top: list[Row], delimiter: str) -> tuple[list[str], int]:
    """The row of words that names the most columns of numbers, and where the rows below start."""
    best: tuple[int, list[str], int] = 0, [], 0
    names: list[str] = []
    numeric: set[int] = set()
    start = width = 0
    for index, (_, cells) in enumerate(top):
        numbers = {column for column, cell in enumerate(cells) if looks_like_number(cell)}
        if numbers:
            numeric |= numbers
            width = max(width, len(cells))
            named = sum(bool(name) and column in numeric for column, name in enumerate(names))
            if named > best[0]:
                best = named, names, start
        elif names and not numeric and _is_units(cells):
            pairs = zip_longest(names, cells, fillvalue="")
            names = [_with_unit(name, unit) for name, unit in pairs]
            start = index + 1
        elif numeric or not (names and _is_comment(cells[0]) and len(cells) < len(names)):
            names, numeric, start = _names(cells, delimiter), set(), index + 1
    return best[1:] if best[0] else ([str(column + 1) for column in range(width)], 0)


def _names(cells: list[str], delimiter: str) -> list[str]:
    """A header's names, without the # that NumPy writes before them."""
    first, *others = (" ".join(cell.split()) for cell in cells)
    return others if (first, delimiter) == ("#", " ") else [first.removeprefix("# "), *others]


def _is_units(cells: list[str]) -> bool:
    """Whether most cells name a unit, or have a dash for none."""
    words = [cell.strip("()[]-– ") for cell in cells if cell.strip()]
    return 2 * sum(not word or find_unit(word) is not None for word in words) > len(words)


def _with_unit(title: str, cell: str) -> str:
    """A title, and the unit that stands below it."""
    unit, own = find_unit(cell.strip("()[] ")), Column.of(title).unit
    if unit and own and unit != own:
        raise BadInput(f"column {title!r} has another unit, {unit.name}, below its title.")
    return f"{title} ({unit.name})" if unit and not own else title


def _body(rows: Iterator[Row], width: int, titles: list[list[str]]) -> Iterator[Row]:
    """The rows of data. Files joined end to end repeat their `titles`."""
    for row in rows:
        cells = row.cells
        if _is_comment(cells[0]) or cells in titles:
            continue
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif len(cells) > width and "".join(cells[width:]).strip():
            raise BadInput(
                f"row {row.number} has {len(cells)} cells under a header of {width}. "
                "If its numbers have decimal commas, separate the cells with semicolons."
            )
        del cells[width:]
        yield row


def _above_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """Without the rows at the foot that sum the table up, such as "Total", "Mean" and "Max"."""
    foot = deque(islice(rows, _MOST_SUMMARIES))
    for row in rows:
        foot.append(row)
        yield foot.popleft()
    labels = [next(filter(None, (c.strip(" :") for c in cells)), "") for _, cells in foot]
    totals = [bool(_TOTAL.fullmatch(label)) for label in labels]
    while (
        any(totals)
        and foot
        and (totals[len(foot) - 1] or _STATISTIC.fullmatch(labels[len(foot) - 1]))
    ):
        foot.pop()
    yield from foot
