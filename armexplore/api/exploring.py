"""Exploring an arm, from the start or from where a run was cut off."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.api.models import StrPath
from armexplore.api.plants import load_plant
from armexplore.api.session import Earlier, Session, Watch, earlier_in
from armexplore.core.settings import FAR
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.interfaces import Criterion, Observation, Planner, Plant, Simulated
from armexplore.kinematics.urdf.drawing import check_held_as_in
from armexplore.measurements.position import Position
from armexplore.records.folder import LOG, claimed
from armexplore.records.log import Log, read_log
from armexplore.run.catalog import ARMS, CustomParts, settings_for, split_options
from armexplore.run.in_view import keeping_in_view
from armexplore.run.loop import explore_steps
from armexplore.run.results import Run, Truth
from armexplore.run.stalls import without_stalls
from armexplore.run.stopping import Until, while_measured
from armexplore.safety.detour import straight
from armexplore.safety.guard import Guard
from armexplore.safety.step import ROUNDING


def explore(
    plant: Plant,
    moves: int | None = None,
    seed: int = 0,
    *,
    out: StrPath | None = None,
    earlier: Earlier = None,
    watch: Watch | None = None,
    **options: Any,
) -> Run:
    """Move `plant` in small steps and learn its kinematics. Calling this is the consent to move.

    Each of the `moves` ends in a reading. By default they are 200 single steps, or for a plant
    whose readings are dear, 20 or more journeys of many steps.

    `out` is a new folder for the log, the model and the report; without it nothing is written.
    `earlier` is a model of the same arm to continue from, or its folder. `watch` is called after
    each move. The `options` are the fields of `Settings`; `learner`, `criterion` and `planner`
    may also be your own callables.
    """
    values, parts = split_options(options)
    settings = settings_for(
        plant, values | {"seed": seed} | ({} if moves is None else {"moves": moves})
    )
    arm = Guard(plant, settings.max_step)
    criterion, planner = parts.make_criterion(settings), parts.make_planner(arm.spec, settings)
    with Session("explore", out) as session:
        session.prepare(arm.spec, settings, parts, earlier)
        session.write_log(sync=not isinstance(plant, Simulated))
        return _run(session, arm, criterion, planner, [], watch)


def resume(
    folder: StrPath, plant: Plant | None = None, *, watch: Watch | None = None, **options: Any
) -> Run:
    """Finish the run in `folder` to its planned length, keeping every complete line of its log.

    A built-in arm is opened again by name; any other must be given. The arm eases from where it
    is to where the log ends. The `options` may only repeat the run's own, which is how to give
    your own learner, criterion or planner again. Only a run of far-apart readings may be given
    more `moves`.
    """
    with reopened(Path(folder), options) as cut_off:
        if plant is not None:
            return cut_off.finish(plant, watch)
        spec, seed = cut_off.log.spec, cut_off.log.settings.seed
        if spec.source not in ARMS:
            raise BadInput(f"Give the arm of this run, {spec.source or spec.name}, as `plant`.")
        with load_plant(spec.source, seed=seed) as built_in:
            return cut_off.finish(built_in, watch)


@dataclass(frozen=True)
class CutOff:
    """An exploration that can go on, and whose folder no other run can take meanwhile."""

    folder: Path
    log: Log
    parts: CustomParts

    def finish(self, plant: Plant, watch: Watch | None) -> Run:
        log, parts = self.log, self.parts
        arm = Guard(plant, log.settings.max_step)
        _check_same_arm(arm.spec, log.spec, self.folder)
        settings = replace(log.settings, moves=max(log.settings.moves, len(log.observations)))
        criterion, planner = parts.make_criterion(settings), parts.make_planner(arm.spec, settings)
        with Session("explore", self.folder) as session:
            session.prepare(log.spec, settings, parts, earlier_in(self.folder))
            if isinstance(plant, Simulated):
                _catch_up(arm, log.observations)
            session.continue_log(self.folder, log, sync=not isinstance(plant, Simulated))
            return _run(session, arm, criterion, planner, log.observations, watch)


@contextmanager
def reopened(folder: Path, options: Mapping[str, Any]) -> Iterator[CutOff]:
    """The exploration in `folder`. Any of the `options` that would change it is refused."""
    values, parts = split_options(options)
    if not (folder / LOG).is_file():
        raise BadInput(f"There is no run to resume in {folder}: it has no {LOG}.")
    with claimed(folder, new=False):
        log = read_log(folder / LOG)
        if log.kind != "explore":
            raise BadInput(f"{folder} holds a {log.kind}. Only an exploration can be resumed.")
        asked = replace(log.settings, **values)
        if log.settings.planner == FAR:  # whose choices do not depend on the run's length
            log = replace(log, settings=replace(log.settings, moves=asked.moves))
        for key in values:
            if (logged := getattr(log.settings, key)) != getattr(asked, key):
                raise BadInput(
                    f"A resumed run keeps its settings, and this one's `{key}` is {logged!r}. "
                    "To go on differently, start a new run from its model, with --from."
                )
        yield CutOff(folder, log, parts)


def _run(
    session: Session,
    arm: Guard,
    criterion: Criterion,
    planner: Planner,
    done: list[Observation],
    watch: Watch | None,
) -> Run:
    settings = session.settings
    region, done = settings.region_of(arm.spec), without_stalls(arm.spec, done)
    planner = keeping_in_view(planner, arm.spec, settings, session.learner, session.observations)
    steps = explore_steps(arm, session.learner, criterion, planner, settings, session.record, done)
    steps = while_measured(steps, arm.spec, settings.max_missing, len(done))
    until = Until(settings.until, region, not_before=len(done))
    with arm.holding_on_error():
        session.follow(until.cut(steps), watch)
        session.park(arm)
    if not until.reached and (count := len(session.observations)) < settings.moves:
        resumable = " The run can be resumed." if session.folder else ""
        session.notes.append(f"Ended as asked, at {count} of {settings.moves} readings.{resumable}")
    session.notes += until.verdict(session.model)
    session.validated = until.reached
    return session.finish(Truth.of_run(arm.plant, settings, session.model))


def _check_same_arm(now: ArmSpec, then: ArmSpec, folder: Path) -> None:
    if now.joints != then.joints:
        raise BadInput(
            f"The run was of joints {', '.join(then.joints)}; this arm has {', '.join(now.joints)}."
        )
    now.check_zeroing_of(then, "The run")
    check_held_as_in(now, then, "The run")
    if (now.measures or Position()) != (then.measures or Position()):
        raise BadInput(
            f"The run measured {then.measures or Position()}, and this arm measures "
            f"{now.measures or Position()}."
        )
    if not (now.limits.contains(then.lower) and now.limits.contains(then.upper)):
        raise BadInput(
            "The arm's limits are narrower than the run's, so its model would offer poses that "
            "are now ruled out. Learn from the moves so far with `armexplore replay "
            f"{shlex.quote(str(folder))} --out NEW`, and go on with `armexplore run --from NEW`."
        )


def _catch_up(arm: Guard, done: list[Observation]) -> None:
    """Put a simulation through the logged moves, which restores its noise and its backlash.

    They are past, so they are not checked again.
    """
    for number, logged in enumerate(done, start=1):
        for step in straight(arm.plant.pose, logged.commanded, arm.spec.max_step + ROUNDING)[1:-1]:
            arm.plant.move(step, read=False)
        tip = arm.plant.move(logged.commanded).tip
        if tip is None or logged.tip is None:
            continue
        if tip.shape != logged.tip.shape or not np.allclose(tip, logged.tip, equal_nan=True):
            raise BadInput(
                f"This is not the simulated arm of the run: it differs at move {number}. "
                "Open it with the run's own seed."
            )
