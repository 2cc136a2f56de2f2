"""Which arm a command opens: the one that the user names, or else that of an earlier run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from armexplore.cli.consent import open_arm
from armexplore.cli.output import chatter_on_stderr
from armexplore.errors import BadInput

if TYPE_CHECKING:
    from armexplore.core.spec import ArmSpec
    from armexplore.interfaces import Plant


@dataclass(frozen=True)
class ArmChoice:
    arm: str | None
    seed: int | None
    """It draws a simulated arm's flaws, so another seed is another arm."""
    tip_link: str | None = None

    @property
    def name(self) -> str:
        return self.arm or "two-link"

    def or_that_of(self, spec: "ArmSpec", seed: int | None) -> "ArmChoice":
        """Whatever was not asked for, from an earlier run's arm and seed."""
        from armexplore.run.catalog import is_urdf

        if not (arm := self.arm or spec.source):
            raise BadInput(
                f"{spec.name} came from a table or from Python, so it cannot be opened by name. "
                "Give --arm, or go on from Python."
            )
        same_urdf = is_urdf(arm) and Path(arm).resolve() == Path(spec.source or "").resolve()
        tip_link = spec.drawing.tip_link if spec.drawing and same_urdf else None
        return ArmChoice(arm, seed if self.seed is None else self.seed, self.tip_link or tip_link)

    def or_that_in(self, model_path: Path, spec: "ArmSpec") -> "ArmChoice":
        """The same, from a model and the log beside it."""
        from armexplore.records.folder import LOG
        from armexplore.records.log import read_log

        log = (model_path if model_path.is_dir() else model_path.parent) / LOG
        wanted = self.seed is None and log.exists()
        return self.or_that_of(spec, read_log(log).settings.seed if wanted else None)

    def open(self, *, yes: bool, window: bool) -> "Plant":
        seed = self.seed or 0
        return open_arm(self.name, yes=yes, seed=seed, tip_link=self.tip_link, window=window)

    @contextmanager
    def for_model(
        self, path: Path, spec: "ArmSpec", payload: float | None, *, yes: bool, window: bool
    ) -> Iterator["Plant"]:
        """Open the arm that a model is to steer. A simulated SO-101 is handed the payload."""
        from armexplore.plants.so101 import So101

        with chatter_on_stderr(), self.or_that_in(path, spec).open(yes=yes, window=window) as plant:
            if payload and isinstance(plant, So101):
                plant.payload = payload
            yield plant
