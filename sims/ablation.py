"""Take each mechanism out of the default learner in turn, and measure what is lost.

python sims/ablation.py            prints the table
python sims/ablation.py --docs     puts it into sims/ablation.md too

Each is tried where it is meant to matter, on the same seeds with it and without.
"""

from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import accuracy
import arms
import faults
import numpy as np
from joblib import Parallel, delayed, parallel_config
from tables import measure, number, parser, table

import armexplore
from armexplore.core.streams import stream

SEEDS = 20


def constant(name, value):
    return lambda: patch(f"armexplore.learners.{name}", value)


def proposal(name):
    return constant(f"kinematic.{name}", nothing)


def nothing(*arguments):
    return iter(())


def no_doubt(posterior, member):
    return np.empty((len(member), 0))


def all_sound(surprises, *others):
    return np.ones(len(surprises))


def no_bias(at, noise):
    return np.zeros_like(at.origin)


INFERENCE, STRUCTURE = "kinematic.inference", "kinematic.structure"
ABLATIONS = {
    "The flawless arm in the average": (
        constant(f"{INFERENCE}.averaging._FLAWLESS", 1e-12),
        ["two_link"],
    ),
    "Doubt about each family's variance": (
        constant(f"{INFERENCE}.averaging.size_doubts", no_doubt),
        ["sloppy 25", "pan_lift_elbow 50"],
    ),
    "The allowance for optimism": (
        constant(f"{INFERENCE}.averaging.optimism", lambda count, fitted: 1.0),
        ["worn 10", "sloppy 10"],
    ),
    "Discrepancy": (
        constant("kinematic.learner.discrepancy", lambda *arguments: 0.0),
        ["The sensor's field is rippled", "Commands are rounded to 1°"],
    ),
    "The mixture of wild readings": (
        constant(f"{INFERENCE}.outliers.inlier_weights", all_sound),
        ["sloppy"],
    ),
    "Setting repeated readings aside": (
        constant("samples._SAME_POSE", np.inf),
        ["A quarter are sent as 0, 0", "A quarter are the last value"],
    ),
    "The second-order bias": (
        constant(f"{INFERENCE}.likelihood.second_order_bias", no_bias),
        ["two_link"],
    ),
    "The limit on a step's turn": (
        constant(f"{INFERENCE}.estimate._LONGEST_TURN", 1e9),
        ["five_bar", "six_joint 50"],
    ),
    "Searching again": (proposal("structure.chains.other_chains"), ["worn", "six_joint"]),
    "Searching on while the chain is odd": (
        constant(f"{STRUCTURE}.chains._MOST_SEARCHES", 0),
        ["six_joint 30", "on_a_rail 30"],
    ),
    "Trying a chain of another build": (
        constant(f"{STRUCTURE}.chains._PLAUSIBLE", 0.0),
        ["two_link 10", "worn 10"],
    ),
    "Trying a slide": (proposal("structure.chains.slides"), ["scara"]),
    "Trying a rough remainder": (
        proposal("structure.flaws.rough_remainder"),
        ["five_bar", "delta", "no_arm"],
    ),
    "Trying the dormant flaws": (
        proposal("structure.flaws.dormant_flaws"),
        ["The sensor lags by one sample", "It is knocked by 2 mm"],
    ),
    "Trying them without the remainder": (
        proposal("refitting.Refit._unmasked"),
        ["By two", "By 100 mm and 20°"],
    ),
    "Starting afresh after one": (
        proposal("structure.flaws.afresh"),
        ["A quarter are anywhere", "By 10 mm and 2°"],
    ),
    "Taking rejected stretches back": (
        constant(f"{STRUCTURE}.score_tests.in_stretches", lambda inliers: inliers < 0),
        ["By 10 mm and 2°", "By 100 mm and 20°"],
    ),
}


def no_arm(seed):
    """A smooth map that no chain comes near."""
    rates = stream(seed, "build").uniform(1, 3, (2, 2))
    spec = armexplore.ArmSpec.create([-1, -1], [1, 1])
    return arms.AnalyticPlant(spec, lambda q: 0.2 * np.sin(q @ rates) * q, arms.HOBBY, seed)


def outcome_of(case, seed, ablation):
    """A `case` is a fault, or an arm with perhaps a number of moves."""
    named = {fault.__name__: fault for fault in faults.LEARNED + faults.UNMODELLED}
    with ExitStack() as changes:
        if ablation:
            changes.enter_context(ABLATIONS[ablation][0]())
        if case in named:
            return (*(faults.outcome_of(named[case], seed) or [np.nan] * 2), np.nan)
        name, _, moves = case.partition(" ")
        arm = arms.ALL.get(name, no_arm)
        mse, figure, coverage = accuracy.outcome_of(arm, int(moves or 200), seed)
        return np.sqrt(mse), figure, coverage


def ablation(args):
    @cache
    def outcomes(case, name):
        return np.array(Parallel()(delayed(outcome_of)(case, s, name) for s in args.seeds))

    def honesty(errors, figures, coverages):
        off = f"{np.exp(np.nanmean(np.abs(np.log(figures / errors)))):.2f}"
        return off if np.isnan(coverages).all() else f"{off}; {np.nanmean(coverages):.0%}"

    def row(name, cases):
        kept, dropped = (np.vstack([outcomes(case, n) for case in cases]).T for n in (None, name))
        worse = np.log(dropped[0] / kept[0])
        times = (number(np.exp(summary(worse))) for summary in (np.nanmean, np.nanmax))
        return [name, "; ".join(cases), *times, honesty(*kept), honesty(*dropped)]

    header = ["Left out", "Tried on", "Error, times", "At worst", "Figure with it", "Without"]
    chosen = [name for name in ABLATIONS if args.only in name]
    return table(header, [row(name, ABLATIONS[name][1]) for name in chosen])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", default="", help="the ablations whose names hold this")
    options.add_argument("--workers", type=int, default=-1, help="default: one for each core")
    args = options.parse_args()
    args.seeds = range(1000, 1000 + SEEDS)
    with parallel_config(n_jobs=args.workers):
        measure([ablation], args)
