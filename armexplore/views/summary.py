"""What a command says when it ends: a few lines for people, or one JSON object for scripts."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from armexplore.core.arrays import Array
from armexplore.learners.model import BaseModel
from armexplore.records.folder import LOG, MODEL, PICTURE, REPORT
from armexplore.run.evaluation import Evaluation
from armexplore.run.misses import Errors
from armexplore.run.results import Run
from armexplore.views.findings import HEADER, FindingRows
from armexplore.views.units import (
    MM,
    Rows,
    counted,
    errors_json,
    errors_text,
    limit_rows,
    printable,
)
from armexplore.views.verdict import (
    Verdict,
    accuracy_rows,
    on_shifts,
    rotation_error,
    tip_differences,
)

_FILES = {"log": LOG, "model": MODEL, "report": REPORT, "picture": PICTURE}
_SCORED = {
    "model": "The model",
    "export": "Its exported URDF",
    "drawing": "The drawing, with base and tool fitted",
    "as drawn": "The drawing as it is",
}
_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "rms": lambda sizes: np.sqrt(np.mean(sizes**2)),
    "mean": np.mean,
    "median": np.median,
    "max": np.max,
}


def model_summary(model: BaseModel) -> dict[str, Any]:
    """A model as strict JSON. A number that is not known is None."""
    spec, accuracy = model.spec, model.accuracy
    turn = rotation_error(model)
    limits = zip(spec.joints, spec.units, spec.lower, spec.upper, strict=True)
    return strict(
        {
            "arm": spec.name,
            "learner": model.kind,
            "samples": model.moves,
            "maps_from": model.maps_from,
            "joints": [
                {"name": name, "unit": unit, "lower": lower, "upper": upper}
                for name, unit, lower, upper in limits
            ],
            "estimated_error_mm": accuracy.error * MM,
            "visited_error_mm": accuracy.error_visited * MM,
            "estimated_error_deg": None if turn is None else math.degrees(turn),
            "noise_mm": accuracy.noise * MM,
            "backlash_error_mm": model.backlash_error * MM,
            "shifts": [{"move": s.move, "distance_mm": s.distance * MM} for s in model.shifts],
            "rejected": len(model.rejected),
            "rejected_moves": (model.rejected + 1).tolist(),
            "findings": [asdict(finding) for finding in model.findings()],
            "caveats": model.caveats(),
        }
    )


def summary(run: Run) -> dict[str, Any]:
    """A run as strict JSON: its model's summary, and what only the run knows."""
    result = model_summary(run.model) | {
        "kind": run.kind,
        "learner": run.settings.learner,
        "samples": run.samples,
        "missing": run.missing,
        "missing_moves": run.missing_moves + 1,
        "settings": asdict(run.settings),
        "measures": run.readings.measurement.name,
        "readings_to": {name: errors_json(errors) for name, errors in run.scatter.items()},
        "notes": list(run.notes),
        "paths": {name: str(path) for name, path in _paths(run).items()},
    }
    if run.mse is not None:
        result |= {"mse": run.mse, "true_error_mm": math.sqrt(run.mse) * MM}
    elif found := run.validation:
        result["validation"] = {
            "fresh_readings": found.readings,
            "borne_out": found.borne_out,
            "error_mm": found.error * MM,
        }
    else:
        result["validation"] = None
    if differences := tip_differences(run):
        result["tip_differences_mm"] = {name: value * MM for name, value in differences.items()}
    return strict(result)


def print_summary(run: Run) -> None:
    """Say how accurate the model is, where the results are, and what to run next."""
    verdict, paths, out = Verdict.of(run), _paths(run), _Printer()
    out.say(f"{verdict.subject}. Errors are RMS.")
    out.say(f"{verdict.headline}.", style="bold green" if verdict.usable else "bold yellow")
    out.table(verdict.figures)
    out.say(verdict.weakness, *verdict.advice)
    if verdict.usable and (leading := FindingRows.of(run.model).leading):
        out.heading("What moves the tip most")
        out.table([HEADER, *leading[:3]])
    if "report" in paths:
        out.heading(f"Results are in {run.folder}")
        out.lines([("Open in a browser", str(paths["report"])), *verdict.commands])


def print_model(model: BaseModel) -> None:
    """Say what a model is, how accurate it is, and what it learned about the arm."""
    out = _Printer()
    out.say(f"A {model.kind} model of {model.spec.name}, from {counted(model.moves, 'move')}.")
    out.heading("Accuracy (RMS)")
    out.table([*accuracy_rows(model), ("Rejected readings", f"{len(model.rejected):,}")])
    out.say(*on_shifts(model, "move"))
    out.heading("Joints")
    out.table(limit_rows(model.spec))
    leading, rest = FindingRows.of(model)
    if leading:
        out.heading("What moves the tip most")
        out.table([HEADER, *leading])
    if rest:
        out.heading(f"What {'else ' * bool(leading)}was learned (± one standard deviation)")
        out.table([HEADER, *rest])
    if caveats := model.caveats():
        out.heading("What the readings cannot tell, and what is left out")
        out.say(*caveats)


def evaluation_summary(result: Evaluation) -> dict[str, Any]:
    scores = {
        name.replace(" ", "_"): {
            key: errors_json(errors) for key, errors in _statistics(sizes).items()
        }
        for name, sizes in result.misses.items()
    }
    return strict({"rows": result.rows, **scores, "notes": result.notes})


def print_evaluation(result: Evaluation) -> None:
    out = _Printer()
    out.say(f"How far {counted(result.rows, 'reading')} are off, their noise included:")
    rows = [
        (_SCORED[name], *map(errors_text, _statistics(sizes).values()))
        for name, sizes in result.misses.items()
    ]
    out.table([("", "RMS", "Mean", "Median", "Largest"), *rows])
    out.say(*result.notes)


def _statistics(sizes: dict[str, Array]) -> dict[str, Errors]:
    return {
        name: {unit: float(statistic(values)) for unit, values in sizes.items()}
        for name, statistic in _STATISTICS.items()
    }


class _Printer:
    """Standard output, on which names from a user's files stay text."""

    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)

    def say(self, *paragraphs: str, style: str = "") -> None:
        for paragraph in paragraphs:
            self._console.print(printable(paragraph), style=style, overflow="fold")

    def heading(self, text: str) -> None:
        self._console.print("\n" + printable(text), style="bold", soft_wrap=True)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        table = Table.grid(padding=(0, 2))
        for _ in rows[0]:
            table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        self._console.print(Padding.indent(table, 2))

    def lines(self, rows: Rows) -> None:
        """A table whose lines are never broken, so that they can be copied."""
        width = max(len(label) for label, _ in rows)
        for label, text in rows:
            self._console.print(printable(f"  {label:{width}}  {text}"), soft_wrap=True)


def _paths(run: Run) -> dict[str, Path]:
    if run.folder is None:
        return {}
    files = {name: run.folder / file for name, file in _FILES.items()}
    return {"folder": run.folder} | {name: path for name, path in files.items() if path.exists()}


def strict(value: Any) -> Any:
    """`value` in JSON's own types, with None in place of NaN and infinity."""
    match value:
        case None | str() | int():
            return value
        case np.ndarray() | np.bool_() | np.integer():
            return strict(value.tolist())
        case dict():
            return {key: strict(item) for key, item in value.items()}
        case Iterable():
            return [strict(item) for item in value]
        case _:
            return float(value) if math.isfinite(value) else None
