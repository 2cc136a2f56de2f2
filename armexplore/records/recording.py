"""What every source ends in: a table, two logs, a bag or a data set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from armexplore.core.arrays import Array
from armexplore.records.streams.samples import Samples
from armexplore.records.tables.columns import Column
from armexplore.records.tables.roles import TIP, Role


@dataclass(frozen=True, eq=False)
class Recording:
    """Rows of numbers, in radians and metres."""

    joints: tuple[str, ...]
    sliding: tuple[bool, ...]
    angles: Array
    """(N, J). For a table of targets, J is 0."""
    values: Mapping[Role, Array]
    """(N, its columns), for each role that was read but the joints."""
    columns: Mapping[Role, list[Column]]
    labels: Mapping[Role, list[str]] = field(default_factory=dict)
    """What each number stands for, where a role holds labels."""
    unread: Sequence[Column] = ()
    raw: Mapping[int, str] = field(default_factory=dict)
    """By its place, each joint that is in "µs" or "counts". Its numbers are as written."""
    samples: Samples | None = None
    """How the rows were taken from a log of the motion, if they were."""

    @property
    def tips(self) -> Array | None:
        """(N, D), if there are any. A missing reading is a row of NaN."""
        tips = self.values.get(TIP)
        return None if tips is None or np.isnan(tips).all() else tips

    def without(self, dropped: Collection[Role]) -> Self:
        """As if the columns of some roles had not been read."""
        unread = [*self.unread, *(c for role in dropped for c in self.columns[role])]
        return replace(
            self,
            values={role: v for role, v in self.values.items() if role not in dropped},
            columns={role: c for role, c in self.columns.items() if role not in dropped},
            unread=sorted(unread, key=lambda column: column.index),
        )
