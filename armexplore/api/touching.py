"""A run's touches of the sheet's cross: their table, and what they showed."""

from pathlib import Path

import numpy as np

from armexplore.api.models import StrPath
from armexplore.api.session import Session
from armexplore.api.tables import Columns
from armexplore.core.units import in_mm
from armexplore.errors import BadInput, StorageError
from armexplore.learners.touches import Touched, touched
from armexplore.records.files import writing
from armexplore.records.folder import CROSS, LOG
from armexplore.records.tables.writing import write_table
from armexplore.sensors.prints import reach_of

_ONE_WAY = np.radians(25)
"""Touches with the hand turned less than this from one another share most of their error."""


def touches_for(log: Path | None, given: StrPath | None) -> Path | None:
    """The table that was `given`, or else that in the folder of a `log` to be fitted again."""
    if given is None:
        beside = log.with_name(CROSS) if log and log.name == LOG else None
        return beside if beside and beside.exists() else None
    if log is None:
        raise BadInput("Touches go with the run that they followed, and with no arm to drive.")
    return Path(given)


def take_touches(session: Session, table: Path | None, columns: Columns) -> None:
    """Refine the session's model by any table of poses, and keep them in its folder."""
    if table is None:
        return
    spec, before = session.spec, session.model.accuracy.error
    angles = columns.read(table, "angles", spec.joints, spec.sliding, use="predict").angles
    result = touched(session.model, angles, reach_of(spec.drawing))
    session.model = result.model
    session.notes += _notes(result, before)
    if session.folder is None:
        return
    if not (kept := session.folder / CROSS).exists():
        with writing(kept):
            kept.parent.mkdir(parents=True, exist_ok=True)
        units = ("m" if sliding else "rad" for sliding in spec.sliding)
        write_table(kept, [*map("{}_{}".format, spec.joints, units)], angles)
    elif not kept.samefile(table):
        raise StorageError(f"{kept} holds other touches. Choose another folder.")


def _notes(result: Touched, before: float) -> list[str]:
    shift = ", ".join(f"{1000 * part:z.1f}" for part in result.shift)
    notes = [
        f"{result.used.sum()} touches of the cross moved the tip by ({shift}) mm along its own "
        f"axes, and the estimated error from {in_mm(before, 2)} to "
        f"{in_mm(result.model.accuracy.error, 2)}. That counts {in_mm(result.scatter, 2)} for the "
        "hand that placed it."
    ]
    if len(wild := np.flatnonzero(~result.used) + 1):
        notes.append(f"Left out, for missing the cross: touch {', '.join(map(str, wild))}.")
    if result.spread < _ONE_WAY:
        notes.append(
            "The touches all came from one direction, so they check one another little. For a "
            "smaller error, touch again, and lean and twist the hand between touches."
        )
    return notes
