"""A run's folder, which one run at a time may write and no later run overwrites."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from armexplore.errors import StorageError
from armexplore.records.files import writing

LOG = "log.jsonl"
MODEL = "model.npz"
EARLIER_MODEL = "earlier.npz"
"""A copy of the model that the run continued from."""
CROSS = "cross.csv"
"""The poses in which the tip touched the sheet's cross."""
REPORT = "report.html"
PICTURE = "run.png"


@contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[None]:
    """Hold `folder` against other processes. A `new` run needs one that no run has used."""
    lock = FileLock(folder / ".lock")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise StorageError(f"Another run is using {folder} right now.") from None
    try:
        if new:
            refuse_if_used(folder)
        yield
    finally:
        lock.release()


def refuse_if_used(folder: Path) -> None:
    for name in (LOG, MODEL, EARLIER_MODEL, REPORT, PICTURE):
        if (folder / name).exists():
            resume = f", or finish that run with `--resume {folder}`" if name == LOG else ""
            raise StorageError(
                f"{folder} already holds {name}, and a run never overwrites another. "
                f"Choose another folder{resume}."
            )
