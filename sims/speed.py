"""Time each feature through Python and the command line, and Emukit beside it. For Linux.

python sims/speed.py [PART ...]     prints the tables; run it on an idle machine
python sims/speed.py --docs         puts them into sims/speed.md too
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import arms
import headlines
import numpy as np
from tables import measure, number, parser, table

import armexplore
from armexplore.plants.analytic import two_link, worn

SEEDS, PEER_SEEDS = range(10), range(3)
OTHER_LEARNERS = {
    "`gp`": {"learner": "gp"},
    **{
        f"`lwr`, {estimate}": {"learner": "lwr", "bias_estimate": estimate}
        for estimate in ("posterior", "quadratic", "bootstrap", "cross-validated")
    },
}


def seconds(call, *args, **options):
    start = time.perf_counter()
    call(*args, **options)
    return time.perf_counter() - start


def run_time(explore, arm, seeds, moves=200, **options):
    """The median over `seeds`, after one short run that loads the code."""
    explore(arm(0), 20, 0, **options)
    return np.median([seconds(explore, arm(seed), moves, seed, **options) for seed in seeds])


def side_by_side(args):
    import peer

    def row(arm, label, **options):
        ours = run_time(armexplore.explore, arm, SEEDS, **options)
        figures = 1e3 * ours, 1e3 * theirs[arm], theirs[arm] / ours
        return [f"`{arm(0).spec.name}`", label, *map(number, figures)]

    chosen = [two_link, worn, arms.belt, arms.desk_palletiser, arms.six_joint]
    theirs = {arm: run_time(peer.explore, arm, PEER_SEEDS) for arm in chosen}
    rows = [row(arm, "default") for arm in chosen]
    rows += [row(two_link, name, **options) for name, options in OTHER_LEARNERS.items()]
    return table(["Arm", "Learner", "Ours, ms", "Emukit, ms", "Times faster"], rows)


def sixteen_joints(args):
    def outcome(seed):
        start, run = time.perf_counter(), armexplore.explore(arms.snake(seed), seed=seed)
        return time.perf_counter() - start, 1e3 * run.mse**0.5, 1e3 * run.model.accuracy.error

    times, *errors = np.transpose([outcome(seed) for seed in SEEDS])
    figures = np.median(times), times.max(), *np.median(errors, axis=1)
    header = ["Target, s", "Median, s", "Slowest, s", "RMS error, mm", "Its figure, mm"]
    return table(header, [["5", *map(number, figures)]])


def slowest_steps(arm):
    """The 99th percentile of the time from one move to the next, the simulation's included."""
    gaps = []
    for seed in SEEDS:
        times = []
        armexplore.explore(arm(seed), 200, seed, watch=partial(note_time, times))
        gaps += np.diff(times).tolist()
    return np.percentile(gaps, 99)


def note_time(times, step):
    times.append(time.perf_counter())


def time_and_memory(call, *args):
    taken = seconds(call, *args)
    tracemalloc.start()
    call(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{number(taken)} s, {number(peak / 1e6)} MB"


def python(args):
    def column(arm):
        short, long = (run_time(armexplore.explore, arm, SEEDS[:3], n) for n in (200, 2000))
        model = armexplore.explore(arm(0)).model
        poses = model.spec.limits.draw(np.random.default_rng(0), 1_000_000)
        return [
            number(long / short),
            f"{number(1e3 * slowest_steps(arm))} ms",
            time_and_memory(model.predict, poses),
            time_and_memory(model.inverse, model.predict(poses[:1000])),
            f"{number(1e3 * np.median([seconds(model.predict, q) for q in poses[:100]]))} ms",
        ]

    targets = {
        "2,000 moves, in times 200": "12",
        "One step, 99th percentile": "10 ms; 50 ms",
        "A million predictions": "2 s",
        "A thousand inverse solutions": "2 s",
        "One prediction": "",
    }
    rows = zip(targets, targets.values(), column(worn), column(arms.six_joint), strict=True)
    return table(["What", "Target", "`worn`", "`six-joint`"], rows)


def write_table(path, plant, rows):
    poses = plant.spec.limits.draw(np.random.default_rng(0), rows)
    tips = plant.true_tips(poses) + np.random.default_rng(1).normal(0, 2e-4, (rows, 3))
    header = ",".join([*(f"{joint}_rad" for joint in plant.spec.joints), "x_m", "y_m", "z_m"])
    np.savetxt(path, np.hstack([poses, tips]), "%.7f", ",", header=header, comments="")


def command(line, folder):
    """Its wall time and its peak memory."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "armexplore", *line.split()]
    child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"`armexplore {line}` failed.")
    return number(time.perf_counter() - start), number(usage.ru_maxrss * 1024 / 1e6)


def commands(args):
    targets = {
        "--help": "0.3 s",
        "run --out run": "3 s",
        "run --arm pybullet --out pybullet": "",
        "run --arm worn --moves 20000 --out long": "300 MB",
        "replay run --out replayed": "",
        "fit 100k-rows.csv --out large": "60 s, 1,000 MB",
        "show run": "",
        "predict run 1 1": "",
        "inverse run 1 1": "",
        "export run run.urdf": "",
        "compare --out compared": "",
        "decompose --out decomposed": "",
        "lecture --out lecture": "",
    }
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "100k-rows.csv"), arms.six_joint(0), 100_000)
        if args.data.is_dir():
            Path(folder, "ur5").symlink_to(args.data.resolve() / "ur5")
            targets["fit ur5/train.csv --urdf ur5/nominal.urdf --out fitted"] = "2 s"
        rows = [[f"`{line}`", target, *command(line, folder)] for line, target in targets.items()]
    return table(["`armexplore …`", "Target", "Seconds", "MB"], rows)


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    # Commands come first: a child's peak memory is never below that of the parent it came from.
    measure([commands, python, side_by_side, sixteen_joints], args)
    if args.docs:
        headlines.refresh()
