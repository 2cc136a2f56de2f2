"""Going through a known trajectory again: with no arm, or on one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.api.arrays import titled
from armexplore.api.episodes import planned_moves
from armexplore.api.fitting import fit
from armexplore.api.models import StrPath
from armexplore.api.session import Earlier, Session, Watch, earlier_in
from armexplore.api.tables import Columns
from armexplore.api.touching import take_touches, touches_for
from armexplore.core.arrays import Array
from armexplore.core.settings import FAR, Settings
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput, MissingDependency
from armexplore.interfaces import Observation, Plant, Simulated
from armexplore.learners.model import BaseModel
from armexplore.records.bags.bag import is_bag
from armexplore.records.folder import LOG
from armexplore.records.lerobot.data_set import is_data_set
from armexplore.records.log import Log, read_log
from armexplore.records.tables.sources import parts_of
from armexplore.run import catalog
from armexplore.run.loop import replay_steps
from armexplore.run.results import Run, Truth
from armexplore.run.retracing import Retracing, table_of
from armexplore.run.stopping import while_measured
from armexplore.safety.guard import Guard


def replay(
    source: Any,
    plant: Plant | None = None,
    *,
    out: StrPath | None = None,
    interpolate: bool = False,
    touch_table: bool = False,
    model: BaseModel | Run | StrPath | None = None,
    earlier: Earlier = None,
    watch: Watch | None = None,
    touches: StrPath | None = None,
    **options: Any,
) -> Run:
    """Feed a run's folder or log, or any source of `fit`, to a learner. Nothing moves.

    A log brings its own settings, which the `options` of `explore` override. Any other source takes
    the options of `fit`. Give several tables or arrays as one list. `touches` is a table of poses
    in which the tip touched the sheet's cross. By default they are those in the run's folder.

    Given a `plant`, drive it along the trajectory instead, learn from what it measures, and
    compare its tips with the logged ones. The whole trajectory is checked before the first move.
    One that jumps further than the step box is refused, unless `interpolate` adds steps between.
    With a `model` of the plant, the trajectory is the URDF's angles, and is corrected.
    `touch_table` lets the hand down to the table, as a simulated arm's is in a LeRobot episode.
    """
    log_path = find_log(source)
    _check_arguments(log_path, plant, model)
    touches = touches_for(log_path if plant is None else None, touches)
    if log_path is None and plant is None:
        return fit(source, out=out, earlier=earlier, watch=watch, **options)
    columns = Columns.taken_from(options)
    values, parts = catalog.split_options(options)
    if log_path:
        log = read_log(log_path)
        logged, settings = log.observations, log.settings
        if not logged:
            raise BadInput(f"{log_path} holds no moves.")
        if earlier is None and values.get("learner", settings.learner) == settings.learner:
            earlier = earlier_in(log_path.parent) if log_path.name == LOG else None
    elif plant:
        source, columns = titled([source], columns, None)
        logged, settings = planned_moves(source, columns, plant, model), Settings()
    settings = replace(replace(settings, **values), moves=len(logged), until=None)

    with Session("replay", out) as session:
        if plant is None:
            session.prepare(log.spec, settings, parts, earlier)
            session.learn_from(logged, watch)
            take_touches(session, touches, columns)
            session.write_log()
            return session.finish(_truth_of(log, session.model))
        simulated = isinstance(plant, Simulated)
        if not simulated:  # a simulation's wider box does not come along with its log
            settings = replace(settings, max_step=values.get("max_step"))
        arm = Guard(plant, settings.max_step)
        if log_path:
            arm.spec.check_joints_of(log.spec, "The log")
        visited = log_path is not None and _is_same_rig(log.spec, arm.spec)
        episode = is_data_set(parts_of(source)[0])
        harmless = simulated and episode and table_of(arm.spec) is not None
        way = Retracing(
            arm,
            [observation.commanded for observation in logged],
            interpolate=interpolate or episode or settings.planner == FAR,
            visited=visited,
            touch_table=touch_table or harmless,
        )
        if way.low and not touch_table:
            session.notes.append("The hand nears the table: a physical arm needs --touch-table.")
        session.prepare(arm.spec, settings, parts, earlier)
        session.write_log(sync=not simulated)
        moves = way.drive(session.learner)
        steps = replay_steps(moves, len(logged), session.learner, session.record)
        with arm.holding_on_error():
            session.follow(while_measured(steps, arm.spec, settings.max_missing), watch)
            session.park(arm)
        truth = Truth.of_run(plant, settings, session.model)
        return session.finish(truth, _differences(session.observations, logged))


def _check_arguments(log_path: Path | None, plant: object, model: object) -> None:
    if plant is not None and not hasattr(plant, "move"):
        raise BadInput("The second argument is a plant. Give several tables or arrays as one list.")
    if model is not None and (log_path or plant is None):
        raise BadInput("--model corrects a table or an episode for an arm, which --arm names.")


def find_log(source: Any) -> Path | None:
    """The log that `source` means, or None if it is a source for `fit`."""
    first, *more = parts_of(source)
    if more or not isinstance(first, str | PathLike):
        return None
    path = Path(first)
    if path.is_dir():
        return None if is_data_set(path) or is_bag(path) else path / LOG
    return path if path.suffix.lower() == ".jsonl" else None


def _truth_of(log: Log, model: BaseModel) -> Truth | None:
    """Of a built-in arm's exploration, from the same arm built again."""
    if log.kind == "explore" and log.spec.source in catalog.ARMS:
        with (
            suppress(MissingDependency),
            catalog.built_in_arm(log.spec.source, log.settings.seed) as arm,
        ):
            if arm.spec.joints == log.spec.joints and (arm.spec.start == log.spec.start).all():
                return Truth.of_run(arm, log.settings, model)
    return None


def _is_same_rig(then: ArmSpec, now: ArmSpec) -> bool:
    """Whether a log's poses were visited by this arm, drawn as now, among the same zones."""
    drawing = then.drawing
    if drawing and now.drawing and not drawing.hulls:  # which a version 1 log never has
        drawing = replace(drawing, hulls=now.drawing.hulls, layered=now.drawing.layered)
    return (then.source, drawing, then.keep_out) == (now.source, now.drawing, now.keep_out)


def _distance(now: Array, then: Array) -> float:
    """Between two tips, or the origins of two poses. Other readings have none."""
    if now.shape == (4, 4):
        now, then = now[:3, 3], then[:3, 3]
    return float(np.linalg.norm(now - then)) if now.ndim == 1 else np.nan


def _differences(now: Sequence[Observation], then: Sequence[Observation]) -> Array:
    pairs = ((a.tip, b.tip) for a, b in zip(now, then, strict=True))
    return np.array(
        [
            np.nan if a is None or b is None or a.shape != b.shape else _distance(a, b)
            for a, b in pairs
        ]
    )
