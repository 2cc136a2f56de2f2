"""Scoring a model on a table."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from armexplore.api.arrays import titled
from armexplore.api.models import StrPath, as_model
from armexplore.api.readings import Sensor
from armexplore.api.tables import Columns, check_commands, columns_note
from armexplore.api.timing import MOST_ROUNDS, at_times_of, retimed
from armexplore.core.threads import one_thread
from armexplore.core.turns import turned_into
from armexplore.errors import BadInput, UnknownName
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.model import BaseModel
from armexplore.measurements.readings import is_tip
from armexplore.records.recording import Recording
from armexplore.run.evaluation import Evaluation, evaluated
from armexplore.run.misses import Readings
from armexplore.run.results import Run


def evaluate(
    model: BaseModel | Run | StrPath, table: Any, *more: Any, **options: Any
) -> Evaluation:
    """How far a table's readings are from a model, from its exported URDF and from its drawing.

    The table and the `options` are as for `fit`. The readings are taken to be of the model's own
    kind, if the table has its columns. Of a log or a bag, the rests are scored if it has any to
    speak of. The result says if the readings contradict the model's own error figure.
    """
    model, sensor = as_model(model), Sensor.taken_from(options)
    spec, kind = model.spec, model.sensor if isinstance(model, KinematicModel) else None
    source, columns = titled([table, *more], Columns.taken_from(options), sensor.name, kind)
    if options:
        raise UnknownName("option", next(iter(options)), [*vars(columns), "measures", "rotation"])

    def read(sensor: Sensor) -> tuple[Recording, list[str]]:
        return sensor.table(source, columns, spec.joints, spec.sliding, "score")

    rows = None
    if kind and not (is_tip(kind) or sensor.own) and sensor.name in (None, kind.name):
        with suppress(BadInput):
            own = replace(sensor, measures=kind)
            if own.fits((tried := read(own))[0]):
                sensor, (rows, unread) = own, tried
    if rows is None:
        rows, unread = read(sensor)
    check_commands(rows, spec)
    rows = replace(rows, angles=turned_into(spec, rows.angles))
    with one_thread():
        found = sensor.measured(rows, spec, only_tips=is_tip(kind))
        for _ in range(MOST_ROUNDS):
            if not (later := retimed(found.table, found.values, model)):
                break
            found = replace(found, table=at_times_of(found.table, later))
        scores = evaluated(
            model, Readings.of(replace(spec, measures=found.measures), found.observations())
        )
    return replace(scores, notes=[columns_note(found.table), *unread, *found.notes, *scores.notes])
