"""Scoring a model on readings that it has not learned from, beside its drawing and its export."""

from dataclasses import dataclass

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.units import in_mm
from armexplore.errors import BadInput
from armexplore.kinematics.assembly import between
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.kinematic.view import Mounting
from armexplore.learners.model import BaseModel
from armexplore.measurements.guessing import size_of
from armexplore.measurements.measurement import Tool
from armexplore.measurements.readings import is_tip
from armexplore.run.misses import Misses, Readings, expected, is_read_by
from armexplore.run.mounts import drawn_tool, with_ends_fitted

_SAME_FRAME = 0.1
"""A drawing that misses by less than such a turn (rad) is in the frame of the readings."""
_ERROR_MARGIN, _NOISE_MARGIN = 2.0, 1.5
"""By these factors a model's figures may be too small by chance."""
_FEWEST_TO_CONTRADICT = 3
_SPARE = 2
"""A fit to the rows that it is scored on needs this many coordinates for each unknown."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    rows: int
    """Those with a reading."""
    misses: dict[str, dict[str, Array]]
    """The miss at each, by unit ("m", "rad" or "px"), of the "model" and, as far as there are any,
    of its "export", of the "drawing" with its base and tool fitted, and of that "as drawn"."""
    notes: list[str]
    contradicted: bool = False
    """Whether the model missed by clearly more than its error figure and its noise allow."""

    def rms(self, of: str = "model", unit: str | None = None) -> float:
        """In the first of the readings' units, unless another is given."""
        sizes = self.misses[of]
        return float(np.sqrt(np.mean(sizes[unit or next(iter(sizes))] ** 2)))


def evaluated(model: BaseModel, readings: Readings) -> Evaluation:
    """Nothing of the model is fitted to the readings, but what a new sensor or placement needs."""
    measurement, known = readings.measurement, is_read_by(model, readings.measurement)
    kinematic = model if isinstance(model, KinematicModel) else None
    moved = any(label is not None for label in readings.labels)
    _check_comparable(model, readings, known)
    tool, unknowns = expected(model, readings)
    coordinates = len(readings) * min(len(measurement.noise_units(1.0)), 6)
    bases = 6 * (readings.placements.max() + 1)
    if (moved or not known) and coordinates < _SPARE * (bases + 6 * (not known)):
        raise BadInput("The rows are too few to find where the sensor stood, and to score as well.")

    def scored(tool: Tool) -> Misses:
        if known and not moved:
            return Misses.of(readings, tool, unknowns)
        return with_ends_fitted(tool, readings, known=unknowns if known else None)

    found, notes = {"model": scored(tool)}, []
    if not known:
        notes.append("The model is of another sensor, so base and tool were fitted to these rows.")
    elif moved:
        notes.append("Where the sensor or the fixture stood was fitted to each placement's rows.")
    if kinematic and measurement.coordinates <= 3:
        rigid = _exported(kinematic, readings.angles)
        found["export"] = scored(rigid._replace(origin=rigid.origin[: len(tool.origin)]))
    if model.spec.drawing and measurement.coordinates <= 3:
        drawn = drawn_tool(model.spec.drawing, readings.angles)
        if coordinates >= _SPARE * (bases + 6):
            found["drawing"] = with_ends_fitted(drawn, readings)
        if (as_drawn := _as_drawn(drawn, readings, unknowns)) is not None:
            found["as drawn"] = as_drawn
    doubts = _contradiction(model, readings, found["model"]) if known else []
    sizes = {name: misses.sizes for name, misses in found.items()}
    return Evaluation(len(readings), sizes, notes + doubts, bool(doubts))


def _contradiction(model: BaseModel, readings: Readings, misses: Misses) -> list[str]:
    """With a standard error taken off the misses, so that one wild reading makes none."""
    if readings.measurement.sees_shafts or len(readings) < _FEWEST_TO_CONTRADICT:
        return []
    stated, noise = model.accuracy.error, model.accuracy.noise
    claimed = max(stated**2, float(np.mean(model.uncertainty(readings.angles) ** 2)))
    squares = (misses.twists[:, : readings.measurement.coordinates] ** 2).sum(axis=1)
    least = squares.mean() - squares.std(ddof=1) / np.sqrt(len(squares))
    if not least > _ERROR_MARGIN**2 * claimed + _NOISE_MARGIN**2 * noise**2:
        return []
    return [
        f"These readings contradict the model's error figure of {in_mm(stated)}: beyond its noise, "
        f"it is off by {in_mm(np.sqrt(squares.mean() - noise**2))}. Go by that, unless they are "
        "noisier than those that it learned from. If the sensor, the marker or the arm has moved "
        "since, `fit --from` learns the change."
    ]


def _check_comparable(model: BaseModel, readings: Readings, known: bool) -> None:
    """Readings of another sensor need a model of the tool's whole frame."""
    measurement = readings.measurement
    spatial = isinstance(model, KinematicModel) and model.measurement.coordinates == 3
    if not known and (measurement.sees_shafts or measurement.coordinates != 3 or not spatial):
        shape = " × ".join(map(str, measurement.shape))
        raise BadInput(
            f"This model has not learned from such readings: {measurement.name}, {shape}."
        )


def _exported(model: KinematicModel, angles: Array) -> Tool:
    """The tool of the exported URDF, in the world of the readings."""
    chain = model.rigid.chain
    if any(model.ends):
        mounting = Mounting.of(model.forward, model.spec)
        base = mounting.base if model.ends.at_base else np.eye(4)
        tool = np.linalg.inv(mounting.tip_link) if model.ends.at_tip_link else np.eye(4)
        chain = between(base, chain, np.asarray(tool, dtype=float))
    return Tool.ending(chain, angles)


def _as_drawn(drawn: Tool, readings: Readings, unknowns: Array) -> Misses | None:
    """If the readings are of the tip link, in the drawing's frame or in a fixture's."""
    measurement = readings.measurement
    if measurement.repeats and len(unknowns) == len(measurement.unknowns(1.0)):
        misses = with_ends_fitted(drawn, readings, known=unknowns)
    elif is_tip(measurement) or measurement.name == "pose":
        tool = drawn._replace(origin=drawn.origin[: measurement.coordinates])
        misses = Misses.of(readings, tool, np.empty(0))
    else:
        return None
    return misses if np.median(misses.shares(size_of(drawn))) < _SAME_FRAME else None
