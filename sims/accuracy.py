"""Measure how accurate the default model is, and how honest about it.

python sims/accuracy.py [PART ...]     prints the tables
python sims/accuracy.py --docs         puts them into sims/accuracy.md too
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import arms
import headlines
import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy.stats import chi2
from tables import measure, number, parser, table

import armexplore
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing
from armexplore.planners.criteria import indifferent
from armexplore.plants.analytic import sloppy, two_link, worn
from armexplore.records.tables.table import read_table

SEEDS, PEER_SEEDS = 30, 10
TARGETS = [
    (two_link, 25, 3e-3),
    (two_link, 200, 6e-5),
    (worn, 50, 1.6e-6),
    (worn, 200, 6e-8),
    (sloppy, 200, 1.2e-7),
]
STRATEGIES = {
    "bias, lookahead (the default)": {},
    "lookahead with no criterion": {"criterion": indifferent},
    "bias, greedy": {"planner": "greedy"},
    "random waypoints": {"criterion": "waypoints"},
    "random walk": {"criterion": "random"},
}
UR10_COLUMNS = {"angle_unit": "rad", "length_unit": "mm"}


class Outcome(NamedTuple):
    """Of one run, or as arrays, of many."""

    mse: float
    estimate: float
    coverage: float
    """The share of test poses whose true tip is inside the model's 95% region."""

    @property
    def honest(self):
        return f"{np.mean(np.abs(np.log2(self.estimate / np.sqrt(self.mse))) <= 1):.0%}"


def outcome_of(arm, moves, seed, **options):
    run = armexplore.explore(arm(seed), moves, seed, **options)
    errors = run.model.predict(run.truth.poses) - run.truth.tips
    whitened = np.linalg.solve(run.model.covariance(run.truth.poses), errors[..., None])[..., 0]
    inside = np.vecdot(errors, whitened) < chi2.ppf(0.95, errors.shape[1])
    return Outcome(run.mse, run.model.accuracy.error, inside.mean())


def outcomes(arm, moves, seeds, **options):
    each = Parallel()(delayed(outcome_of)(arm, moves, seed, **options) for seed in seeds)
    return Outcome(*np.transpose(each))


def name_of(arm):
    return f"`{arm(0).spec.name}`"


def targets(args):
    def row(arm, moves, target):
        mse = outcomes(arm, moves, args.seeds).mse
        return [name_of(arm), str(moves), *map(number, [target, np.median(mse), mse.max()])]

    return table(["Arm", "Moves", "Target", "Median MSE", "Worst"], [row(*t) for t in TARGETS])


def strategies(args):
    def row(name, options):
        errors = [outcomes(arm, 200, args.seeds, **options).mse for arm in (two_link, worn)]
        return [name, *(f"{number(np.median(mse))} ({number(mse.max())})" for mse in errors)]

    return table(["Strategy", "`two-link`", "`worn`"], [row(*s) for s in STRATEGIES.items()])


def honesty(args):
    def row(arm):
        cases = [outcomes(arm, moves, args.seeds) for moves in lengths]
        return [name_of(arm), *(f"{case.honest}; {case.coverage.mean():.0%}" for case in cases)]

    lengths = [10, 25, 50, 100, 200]
    chosen = [two_link, worn, sloppy, arms.pan_lift_elbow]
    return table(["Arm", *(f"{moves} moves" for moves in lengths)], map(row, chosen))


def peers(args):
    import peer

    def row(arm):
        ours = outcomes(arm, 200, args.seeds)
        theirs = Parallel()(
            delayed(peer.mse)(arm.__name__, seed) for seed in args.seeds[:PEER_SEEDS]
        )
        medians = np.median(ours.mse), np.median(theirs)
        return [
            name_of(arm) + " (held out)" * (arm in arms.HELD_OUT),
            str(len(arm(0).spec.joints)),
            *map(number, [medians[0], ours.mse.max(), medians[1], medians[1] / medians[0]]),
            f"{ours.honest}; {ours.coverage.mean():.0%}",
        ]

    header = ["Arm", "Joints", "Median MSE", "Worst", "Emukit", "Times lower", "Honesty"]
    return table(header, map(row, arms.ALL.values()))


def misses(train, test, urdf, **columns):
    """The mean and RMS distance to the readings of `test` and the model's own forecast, mm.

    `train` and `test` are lines of a table, the header first.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("train.csv", "test.csv")]
        for file, lines in zip(files, (train, test), strict=True):
            file.write_text("\n".join(lines), "utf-8")
        model = armexplore.fit(files[0], urdf=urdf, **columns).model
        rows = read_table(files[1], **columns)
    distances = np.linalg.norm(model.predict(rows.angles) - rows.tips, axis=1)
    parts = model.uncertainty(rows.angles), model.accuracy.noise, model.backlash_error
    forecast = np.sqrt(sum(np.mean(np.square(part)) for part in parts))
    return 1e3 * np.array([distances.mean(), np.sqrt(np.mean(distances**2)), forecast])


def real(args):
    def lines(name):
        return (args.data / name).read_text("utf-8").splitlines()

    def ur5(urdf):
        return misses(lines("ur5/train.csv"), lines("ur5/test.csv"), urdf)

    def ur10(urdf):
        header, *rows = lines("ur10/measurements_random_poses.csv")
        return misses([header, *rows[:300]], [header, *rows[300:]], urdf, **UR10_COLUMNS)

    def wam(urdf):
        header, *rows = lines("wam/train.csv")
        folds = np.array_split(np.arange(len(rows)), 6)
        splits = [([header, *np.delete(rows, f)], [header, *np.take(rows, f)]) for f in folds]
        return np.mean([misses(*split, urdf) for split in splits], axis=0)

    rows = [
        [arm.__name__.upper(), given, *(f"{figure:.3g}" for figure in arm(urdf))]
        for arm in (ur5, ur10, wam)
        for given, urdf in [("yes", args.data / arm.__name__ / "nominal.urdf"), ("no", None)]
    ]
    return table(["Arm", "URDF", "Mean, mm", "RMS, mm", "RMS that it expects, mm"], rows)


def uncalibrated(args):
    rows = read_table(args.data / "ur5/test.csv")
    tips = nominal_chain(read_drawing(args.data / "ur5/nominal.urdf")).tips(rows.angles)
    miss = np.linalg.norm(tips - rows.tips, axis=1).mean()
    return table(["Arm", "Its URDF's mean miss, mm"], [["UR5", f"{1e3 * miss:.3g}"]])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--first-seed", type=int, default=0, help="tune from 1000 up")
    options.add_argument("--workers", type=int, default=-1, help="default: one for each core")
    args = options.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + SEEDS)
    with parallel_config(n_jobs=args.workers):
        on_real_arms = [real, uncalibrated] * args.data.is_dir()
        measure([targets, strategies, honesty, peers, *on_real_arms], args)
    if args.docs:
        headlines.refresh()
