"""What to tell the owner of a well-known export whose columns cannot be chosen safely."""

import re

from armexplore.records.tables.columns import Column

_MOTIVE = ["X", "Y", "Z", "W", "X", "Y", "Z"]
"""A rigid body's quaternion, and then its position."""


def hint(flag: str, columns: list[Column]) -> str:
    """A sentence with the value to give for --joints or --tip, or nothing."""
    return {"--joints": _rostopic, "--tip": _motive}[flag](columns)


def _rostopic(columns: list[Column]) -> str:
    """A JointState lists its joints in any order, which only its rows show."""
    if not (titles := [c.title for c in columns if re.fullmatch(r"field\.position\d+", c.title)]):
        return ""
    return (
        " For `rostopic echo -p`, give --angle-unit rad --length-unit m --joints "
        f"{','.join(titles)}, but in order from the base to the tip: field.name0 and so on say "
        "which joint each is."
    )


def _motive(columns: list[Column]) -> str:
    titles = [column.title for column in columns]
    starts = (i for i in range(len(titles)) if titles[i : i + len(_MOTIVE)] == _MOTIVE)
    if (start := next(starts, None)) is None:
        return ""
    numbers = ",".join(str(c.index + 1) for c in columns[start : start + len(_MOTIVE)][-3:])
    return (
        f" For the first rigid body of a Motive export, give --tip {numbers} and its --length-unit."
        " To learn from its rotation too, rename its X, Y, Z, W to qx, qy, qz, qw."
    )
