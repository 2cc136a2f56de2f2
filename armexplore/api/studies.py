"""Comparing strategies, and splitting their error into bias, variance and noise."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from armexplore.api.models import StrPath
from armexplore.api.plants import load_plant
from armexplore.core.settings import Settings
from armexplore.errors import BadInput, StorageError
from armexplore.interfaces import Plant
from armexplore.records.files import writing
from armexplore.records.folder import claimed
from armexplore.records.tables.writing import write_table
from armexplore.run.catalog import is_arm_file, is_urdf
from armexplore.run.custom_parts import check_part
from armexplore.studies import plan
from armexplore.studies.comparison import Comparison, Row, run_comparison
from armexplore.studies.decomposition import Decomposition, run_decomposition, smoothed
from armexplore.studies.jobs import Progress, Runner
from armexplore.studies.lecture import Lecture, run_lecture
from armexplore.studies.plan import Parts, Trial
from armexplore.studies.store import RESULTS

Arm = StrPath | Callable[[int], Plant]
Arms = Arm | Iterable[Arm] | Mapping[str, Arm]

COMPARISON_FILES = ("curves.png", "summary.csv", "curves.csv")
DECOMPOSITION_FILES = ("decomposition.png", "decomposition.csv")
LECTURE_FILES = ("fits.png", "trade-off.png", "lecture.csv")

_DEFAULT = Settings()
_PLURALS = {
    "learner": "learners",
    "criterion": "criteria",
    "planner": "planners",
    "bias_estimate": "bias_estimates",
    "seed": "seeds",
}


def compare(
    arms: Arms = "two-link",
    *,
    learners: Parts = _DEFAULT.learner,
    criteria: Parts = (_DEFAULT.criterion, "waypoints", "random"),
    planners: Parts = _DEFAULT.planner,
    bias_estimates: Parts = _DEFAULT.bias_estimate,
    seeds: int | Iterable[int] = 10,
    moves: int = _DEFAULT.moves,
    at: Iterable[int] | None = None,
    out: StrPath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Run every combination of the parts on every arm, once for each seed.

    An arm is a built-in name, a URDF, or a function from a seed to a simulated plant. A part is a
    name or your own callable. Give one, a list, or a dict that labels them. `seeds` is a count or
    the seeds themselves, and `at` the numbers of moves at which models are scored. The `options`
    are those of `explore`.

    With `out`, each run is kept as it finishes, and the same call goes on where it was cut off.
    Runs go to `workers` processes, by default one for each core, or to the Dask scheduler at the
    address `cluster`. `progress(done, total)` is called after each.
    """
    trials = _trials(arms, (learners, bias_estimates, criteria, planners), moves, options)
    chosen = plan.seed_list("seeds", seeds, len(trials))
    checkpoints = plan.checkpoint_list(moves, at)
    runner = Runner(_store(out), workers, cluster, progress)
    with _study_folder(out, COMPARISON_FILES) as paths:
        comparison = run_comparison(trials, chosen, checkpoints, runner)
        if paths:
            from armexplore.views.study_charts import draw_comparison

            picture, summary, curves = paths
            _write_rows(summary, comparison.summary())
            _write_rows(curves, list(comparison.rows()))
            draw_comparison(comparison, picture)
    return comparison


def decompose(
    arms: Arms = "two-link",
    *,
    learners: Parts = _DEFAULT.learner,
    criteria: Parts = _DEFAULT.criterion,
    planners: Parts = _DEFAULT.planner,
    bias_estimates: Parts = _DEFAULT.bias_estimate,
    datasets: int | Iterable[int] = 30,
    seed: int = 0,
    moves: int = _DEFAULT.moves,
    at: Iterable[int] | None = None,
    smoothing: Iterable[float] | None = None,
    out: StrPath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Decomposition:
    """Split the error into bias², variance and noise, over independent data sets of one arm.

    `seed` builds the arm, and `datasets` is a count or the data sets' own seeds. The split is made
    as the moves grow or, with `smoothing`, after the last move for each of its values. Those are k
    in exp(−k d²) for `lwr` and `gp`; a learner of your own gets each as its keyword `smoothing`.
    The rest is as for `compare`.
    """
    trials = _trials(arms, (learners, bias_estimates, criteria, planners), moves, options)
    swept: list[tuple[Trial, float | None]] = [(trial, None) for trial in trials]
    if smoothing is not None:
        values = sorted({float(value) for value in smoothing})
        if at is not None or not values:
            raise BadInput("Give one or more values of `smoothing`, or `at`, but not both.")
        swept, at = [(smoothed(trial, k), k) for trial in trials for k in values], ()
    build, chosen = Settings(seed=seed).seed, plan.seed_list("data sets", datasets, len(swept), 2)
    checkpoints = plan.checkpoint_list(moves, at)
    runner = Runner(_store(out), workers, cluster, progress)
    with _study_folder(out, DECOMPOSITION_FILES) as paths:
        decomposition = run_decomposition(swept, build, chosen, checkpoints, runner)
        if paths:
            from armexplore.views.study_charts import draw_decomposition

            picture, table = paths
            _write_rows(table, list(decomposition.rows()))
            draw_decomposition(decomposition, picture)
    return decomposition


def lecture(seed: int = 0, *, out: StrPath | None = None) -> Lecture:
    """The textbook experiment: ridge and Bayesian regression on 100 data sets of a sine."""
    result = run_lecture(Settings(seed=seed).seed)
    with _study_folder(out, LECTURE_FILES) as paths:
        if paths:
            from armexplore.views.study_charts import draw_lecture_fits, draw_trade_off

            fits, trade_off, table = paths
            _write_rows(table, list(result.rows()))
            draw_lecture_fits(result, fits)
            draw_trade_off(result, trade_off)
    return result


def _trials(
    arms: Arms, parts: tuple[Parts, Parts, Parts, Parts], moves: int, options: dict[str, Any]
) -> list[Trial]:
    if singular := next((name for name in _PLURALS if name in options), None):
        raise BadInput(f"A study takes `{_PLURALS[singular]}`, not `{singular}`.")
    strategies = plan.strategies(*parts, corrected=options.get("corrected", False))
    trials = [
        Trial.of(name, _opener(arm), strategy, {**options, **chosen, "moves": moves})
        for name, arm in plan.labelled("arms", arms).items()
        for strategy, chosen in strategies.items()
    ]
    for trial in trials:
        trial.check()
    return trials


def _opener(arm: Arm) -> Callable[[int], Plant]:
    if not isinstance(arm, str | PathLike):
        check_part("arm", arm)
        return arm
    if is_arm_file(arm):
        raise BadInput(f"A study needs simulated arms, and {arm} describes a physical one.")
    return partial(_open, Path(arm).absolute() if is_urdf(arm) else arm)


def _open(arm: StrPath, seed: int) -> Plant:
    return load_plant(arm, seed=seed)


def _store(out: StrPath | None) -> Path | None:
    return None if out is None else Path(out, RESULTS)


@contextmanager
def _study_folder(out: StrPath | None, names: Sequence[str]) -> Iterator[list[Path]]:
    """Claim the folder, and give the paths of `names` in it. Only a study's own are replaced."""
    if (store := _store(out)) is None:
        yield []
        return
    paths = [store.parent / name for name in names]
    with claimed(store.parent, new=False):
        if not store.is_dir() and (taken := next((p for p in paths if p.exists()), None)):
            raise StorageError(f"{taken} exists, and is no study's. Choose another folder.")
        with writing(store):
            store.mkdir(exist_ok=True)
        yield paths


def _write_rows(path: Path, rows: Sequence[Row]) -> None:
    write_table(path, list(rows[0]), (row.values() for row in rows))
