"""What exploring, replaying and fitting share: the folder, the log, the drafts and the outputs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from armexplore.api.models import StrPath, as_model, save_model
from armexplore.core.arrays import Array
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.threads import one_thread
from armexplore.errors import BadInput, UnsafeMove
from armexplore.interfaces import Learner, Model, Observation
from armexplore.learners.model import BaseModel, Continuing, as_base_model
from armexplore.learners.scaled import ScaledLearner, in_radians
from armexplore.measurements.readings import check_coordinates
from armexplore.records.files import write_whole
from armexplore.records.folder import EARLIER_MODEL, LOG, MODEL, claimed, refuse_if_used
from armexplore.records.log import Kind, Log, LogWriter
from armexplore.run.catalog import MODELS, CustomParts
from armexplore.run.data_checks import check_locates_tip
from armexplore.run.loop import Step, replay_steps
from armexplore.run.results import Run, Truth
from armexplore.run.stalls import without_stalls
from armexplore.run.validation import Validation
from armexplore.safety.guard import Guard

Watch = Callable[[Step], None]
Earlier = BaseModel | Run | StrPath | None

_DRAFT_SPACING = 1.2
_POSES_TRIED = 256


class Session(ExitStack):
    """One run from start to finish. Without a folder, nothing is written."""

    def __init__(self, kind: Kind, out: StrPath | None) -> None:
        super().__init__()
        self.kind = kind
        self.folder = None if out is None else Path(out)
        self.observations: list[Observation] = []
        self.notes: list[str] = []
        self.validated: Validation | None = None
        self.sampled = False
        self._drafts: list[Model] = []
        self._coordinates: tuple[int, ...] | None = None
        self._earlier: BaseModel | None = None
        self._writer: LogWriter | None = None

    def __enter__(self) -> Self:
        self.enter_context(one_thread())
        return self

    def prepare(
        self, spec: ArmSpec, settings: Settings, parts: CustomParts, earlier: Earlier
    ) -> None:
        """Make the learner. A bad setting fails here, before anything is written or moved."""
        self.spec, self.settings = spec, settings
        settings.region_of(spec)
        if earlier is not None:
            self._earlier = as_model(earlier)
            spec.check_joints_of(self._earlier.spec, "The earlier model")
            if getattr(self._earlier, "tip_root", None) is not None:
                self.notes.append("The tip is as drawn again: touches hold only for their own run.")
        else:
            check_locates_tip(spec)
        self._new_learner = partial(_new_learner, spec, settings, parts, self._earlier)
        self.learner = self._new_learner()

    def write_log(self, *, sync: bool = False) -> None:
        """Claim the folder for a new run, and log the moves so far and from now on."""
        if self.folder:
            self.enter_context(claimed(self.folder, new=True))
            if self._earlier:
                save_model(self._earlier, self.folder / EARLIER_MODEL)
            path = self.folder / LOG
            self._write_with(LogWriter.create(path, self.kind, self.spec, self.settings, sync=sync))
            for observation in self.observations:
                self.record(observation)

    def continue_log(self, folder: Path, log: Log, *, sync: bool) -> None:
        self._write_with(LogWriter(folder / LOG, log, sync=sync))

    def record(self, observation: Observation) -> None:
        """Log a move. A tip unlike the others is refused first, as it would spoil the log."""
        if observation.tip is not None and self._coordinates is not None:
            check_coordinates(observation.tip, self._coordinates, len(self.observations) + 1)
        if self._writer:
            self._writer.append(observation)

    def follow(self, steps: Iterable[Step], watch: Watch | None) -> None:
        """Run the steps, and keep what the result needs of them."""
        due = 1.0
        for step in steps:
            self.observations.append(step.observation)
            if step.observation.tip is not None:
                self._coordinates = step.observation.tip.shape
            if step.number >= due and (draft := self.learner.draft()) and draft.moves >= due:
                self._drafts.append(draft)
                due = draft.moves * _DRAFT_SPACING
            if watch:
                watch(step)

    def learn_from(self, observations: Sequence[Observation], watch: Watch | None) -> None:
        """Go through moves that are stored elsewhere. If that fails, the folder stays unused."""
        if self.folder:
            refuse_if_used(self.folder)
        if self.kind == "replay":
            observations = without_stalls(self.spec, observations)
        self.follow(replay_steps(observations, self.settings.moves, self.learner), watch)

    def park(self, arm: Guard) -> None:
        """Rest the arm. If there is no safe way there, it holds, and the results still follow."""
        try:
            arm.park()
        except UnsafeMove as error:
            self.notes.append(f"The arm is holding, and did not go to its rest pose. {error}")

    @cached_property
    def model(self) -> BaseModel:
        """The final model, once the steps are done."""
        return as_base_model(self.learner.model())

    def finish(self, truth: Truth | None = None, tip_differences: Array | None = None) -> Run:
        """The result, with its model and report written to the folder."""
        if (box := self.settings.tip_box) and not self.model.filling(
            box, self.settings.region_of(self.spec), _POSES_TRIED
        ).in_reach:
            self.notes.append(
                "The tip reaches no part of the region, so the error is that of the poses which "
                "come nearest. Check the region's frame and its units."
            )
        run = Run(
            self.kind,
            self.spec,
            self.settings,
            self.observations,
            self.model,
            self._drafts,
            truth,
            self.folder,
            self.notes,
            tip_differences,
            self._new_learner,
            self.validated,
            self.sampled,
        )
        if self.folder:
            from armexplore.exports.camera import OPENCV, ROS, CalibratedCamera
            from armexplore.views.report import write_report

            if run.model.kind in MODELS:
                save_model(run.model, self.folder / MODEL)
            else:
                self.notes.append("No model file was written: only built-in learners have one.")
            if camera := CalibratedCamera.of(run.model):
                for name, text in camera.files().items():
                    write_whole(self.folder / name, text.encode())
                self.notes.append(f"The camera's lens and place are in {ROS} and {OPENCV}.")
            write_report(run, self.folder)
        return run

    def _write_with(self, writer: LogWriter) -> None:
        self._writer = writer
        self.callback(writer.close)


def _new_learner(
    spec: ArmSpec, settings: Settings, parts: CustomParts, earlier: BaseModel | None
) -> Learner:
    learner = parts.make_learner(in_radians(spec), settings)
    if spec.scales:
        learner = ScaledLearner(spec, learner)
    if earlier is not None:
        if not isinstance(learner, Continuing):
            raise BadInput(f"The learner {settings.learner!r} cannot continue from a model.")
        learner.continue_from(earlier)
    return learner


def earlier_in(folder: Path) -> Path | None:
    """The model that the run in `folder` continued from, if any."""
    path = folder / EARLIER_MODEL
    return path if path.exists() else None
