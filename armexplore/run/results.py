"""What a run, a replay or a fit leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from armexplore.core.arrays import Array, Indices, thinned
from armexplore.core.box import Box
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.threads import one_thread
from armexplore.core.units import in_mm
from armexplore.interfaces import PASSING, Learner, Model, Observation, Plant, Simulated
from armexplore.learners.model import BaseModel
from armexplore.records.log import Kind
from armexplore.run.misses import Errors, Readings, own_misses
from armexplore.run.mounts import drawn_tool, with_ends_fitted
from armexplore.run.validation import Validation, Validator
from armexplore.safety.workspace import at_work, reachable_poses

_MOST_COMPARED = 300
_POSES_IN_SPACE = 512


def scored_poses(spec: ArmSpec, region: Box) -> Array:
    """The poses over which an error is averaged: the region's, as far as the arm may take them."""
    poses = region.test_poses()
    free = reachable_poses(at_work(spec), region, len(poses))
    return poses if np.array_equal(free, region.spread(len(poses))) else free


def poses_that_matter(spec: ArmSpec, settings: Settings, model: BaseModel) -> Array:
    """The same for a run. Only a model can tell which poses are those of a region in space."""
    if box := settings.tip_box:
        return model.filling(box, settings.region_of(spec), _POSES_IN_SPACE).poses
    return scored_poses(spec, settings.region_of(spec))


@dataclass(frozen=True, eq=False)
class Truth:
    """A simulated arm's noise-free tips (N, D) at test poses (N, J)."""

    poses: Array
    tips: Array

    @classmethod
    def of(cls, plant: Plant, region: Box) -> Self | None:
        if not isinstance(plant, Simulated):
            return None
        poses = scored_poses(plant.spec, region)
        return cls(poses, plant.true_tips(poses))

    @classmethod
    def of_run(cls, plant: Plant, settings: Settings, model: BaseModel) -> Self | None:
        if not isinstance(plant, Simulated):
            return None
        poses = poses_that_matter(plant.spec, settings, model)
        return cls(poses, plant.true_tips(poses))

    def squared_errors(self, model: Model) -> Array:
        return ((model.predict(self.poses) - self.tips) ** 2).sum(axis=1)

    def mse(self, model: Model) -> float:
        return float(self.squared_errors(model).mean())


@dataclass(frozen=True, eq=False)
class ErrorMap:
    """The error (N,) at poses (N, J) all over the reachable region, whose tips are (N, D)."""

    poses: Array
    tips: Array
    errors: Array
    true: bool
    """Whether the errors are measured against the truth, or are the model's own estimates."""

    @property
    def worst(self) -> int:
        return int(self.errors.argmax())

    @property
    def size(self) -> float:
        """The workspace's longest side, m."""
        return float(np.ptp(self.tips, axis=0).max())


@dataclass(frozen=True)
class Checkpoint:
    """A point of the learning curve: RMS errors, m."""

    moves: int
    estimated: float
    true: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    kind: Kind
    spec: ArmSpec
    settings: Settings
    observations: Sequence[Observation]
    model: BaseModel
    drafts: Sequence[Model] = ()
    """Earlier models, ever further apart."""
    truth: Truth | None = None
    folder: Path | None = None
    notes: Sequence[str] = ()
    """Sentences for the user, such as why the run ended early."""
    tip_differences: Array | None = None
    """For a replay on an arm, how far each tip was from the logged one: (N,), NaN if unknown."""
    new_learner: Callable[[], Learner] | None = None
    """Makes a learner as this run's was before its first move."""
    validated: Validation | None = None
    """The test that the run itself passed, if it stopped at a target."""
    sampled: bool = False
    """Whether a fit's samples were taken from a log of a motion, and are no table's rows."""

    def __repr__(self) -> str:
        error = in_mm(self.model.accuracy.error)
        return f"<Run of {self.spec.name}: {self.samples} samples, estimated error {error}>"

    @cached_property
    def angles(self) -> Array:
        """Every command, (N, J)."""
        return np.array([observation.commanded for observation in self.observations])

    @cached_property
    def tips(self) -> Array:
        """Every reading, such as (N, D) or (N, 4, 4). A missing one is NaN."""
        shapes = (o.tip.shape for o in self.observations if o.tip is not None)
        missing = np.full(next(shapes, (3,)), np.nan)
        return np.array([missing if o.tip is None else o.tip for o in self.observations])

    @cached_property
    def readings(self) -> Readings:
        return Readings.of(self.spec, self.observations)

    @cached_property
    def scatter(self) -> dict[str, Errors]:
        """The RMS miss of the readings that were used, from the "model" and from any "drawing".

        The drawing has its base and its tool fitted, so it is the arm before calibration.
        """
        used = self.readings[~np.isin(self.readings.moves, self.model.rejected)]
        if not len(used := used[thinned(len(used), _MOST_COMPARED)]):
            return {}
        with one_thread():
            found = {"model": own_misses(self.model, used)}
            if self.spec.drawing and used.measurement.coordinates <= 3:
                tool = drawn_tool(self.spec.drawing, used.angles)
                found["drawing"] = with_ends_fitted(tool, used)
        return {name: misses.rms for name, misses in found.items()}

    @property
    def samples(self) -> int:
        """The number of moves, with a reading or without."""
        return len(self.observations)

    @property
    def missing(self) -> int:
        return len(self.missing_moves)

    @property
    def missing_moves(self) -> Indices:
        """Those with no reading, counted from 0."""
        wanted = np.flatnonzero([seen.why_missing != PASSING for seen in self.observations])
        return np.setdiff1d(wanted, self.readings.moves)

    @cached_property
    def mse(self) -> float | None:
        """The true mean squared error over the region, m², where the truth is known."""
        return self.truth.mse(self.model) if self.truth else None

    @cached_property
    def error_map(self) -> ErrorMap:
        model = self.model
        if truth := self.truth:
            return ErrorMap(truth.poses, truth.tips, np.sqrt(truth.squared_errors(model)), True)
        poses = poses_that_matter(self.spec, self.settings, model)
        return ErrorMap(poses, model.predict(poses), model.uncertainty(poses), False)

    @cached_property
    def validation(self) -> Validation | None:
        """What fresh readings say of the estimated error. None if they are too few to tell."""
        if self.validated:
            return self.validated
        drafts = [draft for draft in self.drafts if isinstance(draft, BaseModel)]
        with one_thread():
            validator = Validator(self.model, self.observations, self.settings.region_of(self.spec))
            return validator.validate(drafts, self.new_learner)

    @cached_property
    def curve(self) -> list[Checkpoint]:
        models = [draft for draft in self.drafts if draft.moves < self.model.moves]
        return [
            Checkpoint(
                model.moves,
                model.accuracy.error,
                self.truth.mse(model) ** 0.5 if self.truth else None,
            )
            for model in (*models, self.model)
        ]
