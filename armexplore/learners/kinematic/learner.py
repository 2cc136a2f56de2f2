"""The kinematic learner: when it refits, and what it answers in between."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.streams import stream
from armexplore.errors import BadInput, NotEnoughData
from armexplore.interfaces import Observation
from armexplore.learners.kinematic.gathering import gathered, has_encoders
from armexplore.learners.kinematic.inference.averaging import averaged
from armexplore.learners.kinematic.inference.discrepancy import discrepancy
from armexplore.learners.kinematic.inference.estimate import FINAL, Effort
from armexplore.learners.kinematic.model import POSES_KEPT, KinematicModel, TrainingSummary
from armexplore.learners.kinematic.refitting import Refit
from armexplore.learners.kinematic.schedule import draft_effort, first_draft, next_draft
from armexplore.learners.kinematic.structure.selection import Selection
from armexplore.learners.kinematic.variance_reduction import VarianceReduction
from armexplore.learners.kinematic.view import Ends
from armexplore.learners.model import BaseModel
from armexplore.learners.samples import Samples
from armexplore.measurements.encoders import sensor_of
from armexplore.safety.workspace import at_work, reachable_poses


class KinematicLearner:
    """It is Bayesian, so it expects no bias, and its expected squared bias is its variance."""

    def __init__(self, spec: ArmSpec, settings: Settings) -> None:
        self._spec, self._settings = spec, settings
        self._arm, self._region = at_work(spec), settings.region_of(spec)
        self._samples = Samples(
            len(spec.joints), repeats=bool(spec.measures and spec.measures.repeats)
        )
        self._refit_at = first_draft(spec, settings.moves)
        self._earlier: KinematicModel | None = None
        self._selected: Selection | None = None
        self._draft: KinematicModel | None = None
        self._final: KinematicModel | None = None
        self._objective: VarianceReduction | None = None

    def continue_from(self, model: BaseModel) -> None:
        if not isinstance(model, KinematicModel):
            raise BadInput(f"Only a kinematic model can be continued from, not a {model.kind} one.")
        if len(model.spec.joints) != len(self._spec.joints):
            raise BadInput(
                f"The earlier model has {len(model.spec.joints)} joints, "
                f"and this arm has {len(self._spec.joints)}."
            )
        self._earlier, self._refit_at = model, 2
        kind = self._spec.measures
        if self._spec.drawing or kind is None or (kind.sets_frame and kind.sets_tip):
            return
        if model.spec.drawing or kind != model.sensor:  # its frame and its tip stand for a URDF's
            self._spec = replace(self._spec, drawing=model.drawing)
            self._earlier = model if model.spec.drawing else None

    def add(self, observation: Observation) -> None:
        self._samples.add(observation)
        self._final = None
        if (count := len(self._samples)) >= self._refit_at:
            with suppress(NotEnoughData):  # such as of pictures that show too little as yet
                self._selected, self._draft = self._refit(draft_effort(self._spec))
            self._objective = None
            self._refit_at = next_draft(self._spec, self._settings.moves, count)

    def model(self) -> KinematicModel:
        if len(self._samples) == 0 and not (self._spec.drawing and has_encoders(self._samples)):
            raise NotEnoughData("No move had a reading of the tip, so there is nothing to learn.")
        self._final = self._final or self._refit(FINAL)[1]
        return self._final

    def draft(self) -> KinematicModel | None:
        return self._draft

    def bias(self, angles: Array) -> Array:
        return np.zeros_like((self._draft or self.model()).predict(angles))

    def variance(self, angles: Array) -> Array:
        return (self._draft or self.model()).uncertainty(angles) ** 2

    def bias_change(self, candidates: Array) -> Array:
        path = self._samples.path
        if self._draft is None:  # all that is known is where the arm has been
            strides = (candidates - path.mean(axis=0)) / self._spec.max_step.clip(max=1)
            return -(strides**2).sum(axis=1)
        if self._objective is None:
            rng = stream(self._settings.seed, "references", len(path))
            count = self._settings.references
            poses = self._draft.summary.poses if self._settings.tip_region else self._poses
            first = rng.integers(max(len(poses) - count, 0) + 1)  # any stretch of them is even
            references = poses[first : first + count]
            self._objective = VarianceReduction(self._draft, references, self._samples.blind_spots)
        return -self._objective.gains(candidates, path)

    variance_change = bias_change

    def _refit(self, effort: Effort) -> tuple[Selection, KinematicModel]:
        data = gathered(self._samples, self._spec, self._earlier, lambda: self._poses)
        rng = stream(self._settings.seed, "search", len(data))
        selection = Refit(self._spec, self._earlier, self._selected).run(data, effort, rng)
        estimate = selection.best
        forward, root, noise = averaged(estimate, data)
        rejected = np.union1d(data.moves[estimate.inliers_of(data) < 0.5], self._samples.stale)
        visited = data.thinned(POSES_KEPT).angles
        measurement, moves = data.measurement, len(data.path)
        placements = np.zeros(moves * data.placements.any(), dtype=np.intp)
        placements[data.moves[: len(placements)]] = data.placements[: len(placements)]
        summary = TrainingSummary(
            self._poses[:POSES_KEPT], visited, rejected, placements, data.size
        )
        spec = replace(self._spec, measures=self._spec.measures and sensor_of(measurement))
        ends = Ends.of(measurement, spec)
        model = KinematicModel(spec, moves, measurement, forward, root, noise, summary, ends)
        if box := self._settings.tip_box:
            poses = model.filling(box, self._region, POSES_KEPT).poses
            model = replace(model, summary=replace(summary, poses=poses))
        if effort is FINAL:
            model.discrepancy = discrepancy(estimate, data, model.tip_noise)
        return selection, model

    @cached_property
    def _poses(self) -> Array:
        """Those of the region that the arm may reach, evenly spread."""
        return reachable_poses(self._arm, self._region, max(POSES_KEPT, self._settings.references))
