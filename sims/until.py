"""Measure whether `--until` and the verdict keep their word.

python sims/until.py [PART ...]     prints the tables
"""

from dataclasses import replace

import arms
import numpy as np
from joblib import Parallel, delayed, parallel_config
from tables import measure, parser, table

import armexplore
from armexplore.views.verdict import Verdict

MOST_MOVES = 400
LOOSENESS = (1.5, 3, 10)
"""The targets, as multiples of the error that a run of 200 moves estimates."""
LENGTHS = (12, 20, 30, 60, 120, 200)


def stops(name, seed, other):
    """For each target that was reached: the true error over it, the moves, and the fewest that
    would have met it by the learner's own estimate.
    """
    build = arms.ALL[name]
    floor = armexplore.explore(build(seed), 200, seed).model.accuracy.error
    earlier = other and armexplore.explore(arms.ALL[other](seed + 1), 100, seed).model
    found = []
    for target in floor * np.array(LOOSENESS):
        run = armexplore.explore(build(seed), MOST_MOVES, seed, until=target, earlier=earlier)
        if run.notes[0].startswith("Reached"):
            found.append((run.mse**0.5 / target, run.samples, first_low_estimate(run, target)))
    return found


def first_low_estimate(run, target):
    """Where a run that trusted its estimate would have stopped."""
    learner, due = run.new_learner(), 10
    for moves, observation in enumerate(run.observations, start=1):
        learner.add(observation)
        if moves >= due:
            if learner.model().accuracy.error <= target:
                return moves
            due = 1.1 * moves
    return run.samples


def until_table(pairs, options):
    rows, everything = [], []
    for name, other in pairs:
        jobs = (delayed(stops)(name, seed, other) for seed in options.seeds)
        found = [stop for some in Parallel()(jobs) for stop in some]
        everything += found
        rows.append([f"{name}, from {other}" if other else name, *figures(found)])
    header = ["Arm", "Reached", "Truly met", "Worst error / target", "Moves", "On the estimate"]
    return table(header, [*rows, ["All", *figures(everything)]])


def figures(found):
    ratios, moves, trusting = np.reshape(found, (-1, 3)).T
    medians = (f"{np.median(counts):.0f}" for counts in (moves, trusting))
    return [str(len(ratios)), str((ratios <= 1).sum()), f"{ratios.max(initial=0):.2f}", *medians]


def afresh(options):
    return until_table([(name, None) for name in arms.ALL], options)


def continued(options):
    """Each arm starts from a model of the one before it that has as many joints and coordinates."""
    last, pairs = {}, []
    for name, build in arms.ALL.items():
        plant = build(0)
        shape = len(plant.spec.joints), plant.true_tips(plant.pose[None]).shape
        pairs.append((name, last.get(shape, name)))
        last[shape] = name
    return until_table(pairs, options)


def judged(name, seed, moves):
    """With the truth hidden: whether the verdict is green, and the true error over the estimate."""
    run = armexplore.explore(arms.ALL[name](seed), moves, seed)
    blind = replace(run, truth=None)
    return Verdict.of(blind).usable, run.mse**0.5 / run.model.accuracy.error


def verdicts(options):
    rows = []
    for moves in LENGTHS:
        jobs = (delayed(judged)(name, seed, moves) for name in arms.ALL for seed in options.seeds)
        green, ratios = map(np.array, zip(*Parallel()(jobs), strict=True))
        counts = len(green), green.sum(), (ratios > 2.5).sum(), (ratios[green] > 2.5).sum()
        rows.append([*map(str, (moves, *counts)), f"{ratios[green].max(initial=0):.1f}"])
    header = ["Moves", "Runs", "Green", "Over 2.5 times off", "Of those, green", "Worst green"]
    return table(header, rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--first-seed", type=int, default=0, help="tune from 1000 up")
    options.add_argument("--count", type=int, default=7, help="how many seeds")
    options.add_argument("--workers", type=int, default=-1, help="default: one for each core")
    args = options.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + args.count)
    with parallel_config(n_jobs=args.workers):
        measure([afresh, continued, verdicts], args)
