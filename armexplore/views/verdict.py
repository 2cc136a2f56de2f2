"""What a run amounts to, in words: how accurate its model is, where not, and what to do next."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.model import BaseModel
from armexplore.run.results import Run
from armexplore.views.commands import next_commands
from armexplore.views.units import (
    Rows,
    counted,
    errors_text,
    joint_values,
    length_unit,
    millimetres,
    rounded,
    step_noun,
)
from armexplore.views.unused import first_few

_ROUGH = 0.02
"""An error above this share of the workspace's size is too large to steer the arm by."""
_UNEVEN = 2.0
"""An error this many times that at the visited poses comes from the unvisited ones."""
_SLIGHT = 0.25
"""Backlash below this share of the error adds under 3% to it."""
_MANY = 0.1
"""A share of missing or rejected readings above this points to the sensor."""


@dataclass(frozen=True)
class Verdict:
    subject: str
    usable: bool
    headline: str
    weakness: str
    figures: Rows
    advice: list[str]
    commands: Rows
    """What each is for, and the command."""

    @classmethod
    def of(cls, run: Run) -> Self:
        error = run.model.accuracy.error if run.mse is None else math.sqrt(run.mse)
        amount = ("about " if run.mse is None else "") + millimetres(error)
        more = "Measure more poses" if run.kind == "fit" else "Explore longer"
        usable = False
        if not math.isfinite(error):
            headline, outlook = "The model's accuracy is not known yet", f"{more}."
        elif run.mse is None and run.readings.measurement.sees_shafts:
            usable, headline = (
                True,
                "The model has the servos' sag and dead band, and the drawing's links",
            )
            outlook = "The error is a guess at the flaws of the links, which only a sensor shows."
        elif error > _ROUGH * run.error_map.size:
            headline = f"The model is still rough: it is off by {amount}"
            outlook = _on_unvisited(run, more) or (
                f"That is too rough to steer the arm by. {more}, or measure the tip more precisely."
            )
        elif run.mse is None and (doubt := _doubt(run, more)):
            headline, outlook = doubt
        else:
            usable = True
            headline = f"The model is accurate to {amount}{_with_backlash(run.model, error)}"
            outlook = _on_unvisited(run, more) or (
                f"If that is accurate enough, the model is ready to use. {_on_improving(run)}"
            )
        return cls(
            _subject(run),
            usable,
            headline,
            _weakness(run),
            _figures(run),
            [
                *_on_readings(run),
                *_undetermined(run),
                *on_shifts(run.model, step_noun(run)),
                outlook,
            ],
            next_commands(run, usable),
        )


def rotation_error(model: BaseModel) -> float | None:
    return model.rotation_error if isinstance(model, KinematicModel) else None


def accuracy_rows(model: BaseModel) -> Rows:
    accuracy, turn = model.accuracy, rotation_error(model)
    rows = [
        ("Estimated error", errors_text({"m": accuracy.error} | ({"rad": turn} if turn else {}))),
        ("At visited poses", millimetres(accuracy.error_visited)),
        ("Noise in a reading", millimetres(accuracy.noise)),
    ]
    if (play := model.backlash_error) > _SLIGHT * accuracy.error:
        rows.append(("Backlash, if not taken up", millimetres(play)))
    return rows


def on_shifts(model: BaseModel, noun: str) -> list[str]:
    return [
        f"At {noun} {shift.move:,} the readings shifted by {millimetres(shift.distance)}: the "
        "sensor, its target or the arm's base seems to have moved. The model allows for that, "
        "and predicts what the sensor read at the end."
        for shift in model.shifts
    ]


def tip_differences(run: Run) -> dict[str, float] | None:
    """For a replay on an arm, the mean, RMS and largest distance from the logged tips, m."""
    if run.tip_differences is None or np.isnan(run.tip_differences).all():
        return None
    known = run.tip_differences[~np.isnan(run.tip_differences)]
    return {"mean": known.mean(), "rms": np.sqrt(np.mean(known**2)), "max": known.max()}


def _subject(run: Run) -> str:
    name, moves = run.spec.name, counted(run.samples, "move")
    done = {
        "explore": f"Explored {name} in {moves}",
        "replay": f"Replayed {moves} of {name}",
        "fit": f"Fitted a model to {counted(run.samples, step_noun(run))} of {name}",
    }
    return f"{done[run.kind]}, with the {run.settings.learner} learner"


def _weakness(run: Run) -> str:
    errors = run.error_map
    worst = errors.worst
    pose = ", ".join(joint_values(run.spec, errors.poses[worst]))
    scale, unit = length_unit(errors.size)
    tip = ", ".join(rounded(x * scale, like=errors.size * scale) for x in errors.tips[worst])
    return (
        f"It is weakest at the pose ({pose}), with the tip at ({tip}) {unit}. "
        f"There it {'is' if errors.true else 'may be'} off by {millimetres(errors.errors[worst])}."
    )


def _figures(run: Run) -> Rows:
    rows = [] if run.mse is None else [("True error", millimetres(math.sqrt(run.mse)))]
    rows += accuracy_rows(run.model)
    if run.mse is None and (found := run.validation):
        rows.append(("Tested on", counted(found.readings, "fresh reading")))
    scatter = run.scatter
    if "drawing" in scatter and not (run.spec.drawing and run.spec.drawing.layered):
        rows.append(("Before: readings to the drawing", errors_text(scatter["drawing"])))
        rows.append(("After: readings to the model", errors_text(scatter["model"])))
    elif scatter.get("model", {}).keys() - {"m"}:
        rows.append(("Readings to the model", errors_text(scatter["model"])))
    lost = {"Missing": run.missing_moves, "Rejected as wild": run.model.rejected}
    used = len(run.readings) - len(run.model.rejected)
    rows.append(("Readings used", f"{used:,} of {len(run.readings) + run.missing:,}"))
    rows += [
        (label, first_few(moves, step_noun(run))) for label, moves in lost.items() if len(moves)
    ]
    if differences := tip_differences(run):
        rows.append(("Mean shift from the logged tips", millimetres(differences["mean"])))
        rows.append(("Largest shift", millimetres(differences["max"])))
    return rows


def _on_readings(run: Run) -> list[str]:
    sentences = []
    if run.missing > _MANY * run.samples:
        reasons = Counter(o.why_missing for o in run.observations if o.why_missing)
        why = f" (most often: {reasons.most_common(1)[0][0]})" if reasons else ""
        sentences.append(
            f"{run.missing / run.samples:.0%} of the readings are missing{why}. "
            "Check that the tip can be measured in every pose."
        )
    if (share := len(run.model.rejected) / run.samples) > _MANY:
        sentences.append(
            f"{share:.0%} of the readings were wild and were set aside. "
            "Check that the sensor, the marker and the arm's base are firmly fixed."
        )
    return sentences


def _doubt(run: Run, more: str) -> tuple[str, str] | None:
    """A headline and advice, unless fresh readings bear the estimated error out."""
    estimate, found = millimetres(run.model.accuracy.error), run.validation
    if found is None:
        return (
            "The model's accuracy is not confirmed yet",
            f"Its own estimate is {estimate}, but the readings are too few, or cover too little of "
            f"the joints' ranges, to test that. It may be several times as far off. {more}.",
        )
    if found.borne_out:
        return None
    return (
        f"The model may be off by {millimetres(found.error)}, and not the {estimate} it estimates",
        "Fitted without some of the readings, it missed them by more than it expected. "
        f"{more}, and check that the sensor, the marker and the arm's base are firmly fixed.",
    )


def _with_backlash(model: BaseModel, error: float) -> str:
    if (play := model.backlash_error) <= error:
        return ""
    return f", but backlash adds {millimetres(play)} unless `goto` takes it up"


def _undetermined(run: Run) -> list[str]:
    shown = isinstance(run.model, KinematicModel) and not run.model.undetermined()
    return [] if shown else run.readings.measurement.undetermined()


def _on_improving(run: Run) -> str:
    if _undetermined(run):
        return "More readings cannot lower the part of the error that they do not show."
    return "Halving the error takes about four times as many readings, or a more precise sensor."


def _on_unvisited(run: Run, more: str) -> str | None:
    accuracy = run.model.accuracy
    if accuracy.error <= _UNEVEN * accuracy.error_visited:
        return None
    return (
        f"Most of the error lies in poses that the arm has not visited. {more} if you need it "
        "to be accurate there."
    )
