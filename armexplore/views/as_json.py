"""What a command says to a script: one strict JSON object."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.core.arrays import Array
from armexplore.learners.model import BaseModel
from armexplore.records.folder import LOG, MODEL, PICTURE, REPORT
from armexplore.run.evaluation import Evaluation
from armexplore.run.misses import Errors
from armexplore.run.results import Run
from armexplore.views.units import (
    MM,
    errors_json,
)
from armexplore.views.verdict import (
    rotation_error,
    tip_differences,
)

_FILES = {"log": LOG, "model": MODEL, "report": REPORT, "picture": PICTURE}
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
        "paths": {name: str(path) for name, path in written_paths(run).items()},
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


def evaluation_summary(result: Evaluation) -> dict[str, Any]:
    scores = {
        name.replace(" ", "_"): {
            key: errors_json(errors) for key, errors in statistics(sizes).items()
        }
        for name, sizes in result.misses.items()
    }
    verdict = {"contradicted": result.contradicted, "notes": result.notes}
    return strict({"rows": result.rows, **scores, **verdict})


def statistics(sizes: dict[str, Array]) -> dict[str, Errors]:
    return {
        name: {unit: float(statistic(values)) for unit, values in sizes.items()}
        for name, statistic in _STATISTICS.items()
    }


def written_paths(run: Run) -> dict[str, Path]:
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
