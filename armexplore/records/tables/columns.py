"""A table's columns: the words and units in their titles, and finding them by name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

from armexplore.core.units import Unit, find_unit
from armexplore.errors import BadInput, UnknownName

_LAST_WORD = re.compile(r"(.*?)(?:[ _]in)?(?:[ _/,.\-(\[]+([^\W\d_]+|°)[ )\]]*|(°))", re.IGNORECASE)
_LONGEST_NAME = 200
_MOST_LISTED = 40

Name = str | int
"""A column's title, or its number from 1."""


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    """Counted through all the sheets, as they stand side by side."""
    sheet: int
    title: str
    name: str
    """The title without its unit."""
    unit: Unit | None
    words: tuple[str, ...]

    @classmethod
    def of(cls, title: str, index: int = 0, sheet: int = 0) -> Self:
        title = title[:_LONGEST_NAME]
        match = _LAST_WORD.fullmatch(normalize("NFKC", title.replace("º", "°")))
        unit = find_unit(match[2] or match[3]) if match and match[1] else None
        name = match[1].strip() if match and unit else title
        return cls(index, sheet, title, name, unit, _words(name))

    @property
    def is_angle(self) -> bool:
        return self.unit is not None and not self.unit.is_length

    @property
    def is_length(self) -> bool:
        return self.unit is not None and self.unit.is_length

    @property
    def number(self) -> int | None:
        return next((int(word) for word in self.words if word.isdecimal()), None)

    def has(self, words: set[str]) -> bool:
        return not words.isdisjoint(self.words)

    @property
    def stem(self) -> tuple[str, ...]:
        """Its words without the numbers, which joint_1 shares with joint_2."""
        return tuple(word for word in self.words if not word.isdecimal())


def named_columns(columns: list[Column], names: Iterable[Name]) -> list[Column]:
    """The columns that a user gave by title, by name without the unit, or by number from 1."""
    chosen: list[Column] = []
    for name in (str(name).strip() for name in names):
        found = (
            [c for c in columns if c.title == name]
            or [c for c in columns if _words(name) in (_words(c.title), c.words) and c.words]
            or [c for c in columns if name == str(c.index + 1)]
        )
        if not found:
            raise UnknownName("column", name, [c.title for c in columns if c.title])
        if len(found) > 1:
            numbers = " or ".join(str(c.index + 1) for c in found)
            raise BadInput(f"several columns are named {name!r}. Give its number: {numbers}.")
        chosen += found
    return chosen


def numbered_alike(columns: list[Column], chosen: list[Column]) -> list[Column]:
    """The columns that continue a series among `chosen`, as joint_7 does joint_1 to joint_6."""
    stems = {column.stem for column in chosen if column.stem and column.number is not None}
    return [c for c in columns if c not in chosen and c.stem in stems and c.number is not None]


def in_known_order(chosen: list[Column], known: Sequence[str]) -> list[Column]:
    """`chosen`, matched to an arm's joints by name, or else in order."""
    if len(chosen) != len(known):
        raise BadInput(
            f"the arm has {len(known)} joints ({', '.join(known)}), and the table {len(chosen)} "
            f"({listing(chosen)}). Name one column for each with --joints."
        )
    if matched := by_name(chosen, known):
        return matched
    keys = [_words(name) for name in known]
    for place, column in enumerate(chosen):
        if column.words in keys and keys[place] != column.words and column.number is None:
            raise BadInput(
                f"only some columns are named as the arm's joints ({', '.join(known)}), and "
                f"{column.title!r} is out of their order. Rename the columns to match."
            )
    return chosen


def listing(columns: Iterable[Column]) -> str:
    titles = [column.title for column in columns if column.title]
    return ", ".join(titles[:_MOST_LISTED]) + (", ..." if len(titles) > _MOST_LISTED else "")


def _words(name: str) -> tuple[str, ...]:
    """("joint", "1") from joint_1, Joint 1 or JOINT01, and ("tip", "x") from tipX."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", name)).casefold()
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", spaced))


def by_name(columns: list[Column], known: Sequence[str]) -> list[Column]:
    """One column for each name, or nothing. LeRobot adds `.pos` to a joint's name."""
    chosen: list[Column] = []
    for key in ("".join(_words(name)) for name in known):
        spellings = {key + ending for ending in ("", "pos", "position", "angle", "joint")}
        found = [
            c for c in columns if "".join(c.words) in spellings or "".join(_words(c.title)) == key
        ]
        if len(found) != 1 or found[0] in chosen:
            return []
        chosen += found
    return chosen
