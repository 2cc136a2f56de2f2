"""Set the model and its error figure against the truth, when the sensor or the arm misbehaves.

python sims/faults.py [PART ...]     prints the tables
python sims/faults.py --docs         puts them into sims/faults.md too

Each fault is on a two-link arm of 200 and 150 mm with 0.5 mm of noise, explored for 200 moves.
"""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from tables import measure, number, parser, table

import armexplore
from armexplore.errors import SensorError
from armexplore.plants.analytic import planar_tips

LENGTHS, REACH, NOISE, MOVES = np.array([0.2, 0.15]), 1.5, 5e-4, 200
SEEDS = 20


def rigid(angles):
    return planar_tips(np.atleast_2d(angles).cumsum(axis=1), LENGTHS)


def loads(angles):
    """Gravity's torque on each joint of an upright arm, as a share of the shoulder's largest."""
    reaches = np.cos(np.atleast_2d(angles).cumsum(axis=1))
    return -reaches @ [[0.7, 0], [0.3, 0.3]]


class Rig:
    """An arm and its sensor. A fault overrides `truth`, `links` or `seen`."""

    def __init__(self, seed):
        self.rng = np.random.default_rng([seed, 7])
        self.path, self.readings = [], []
        self.at = int(self.rng.integers(30, 170))
        """The move at which a passing fault begins."""
        self.heading = np.exp(2j * np.pi * self.rng.random())

    def truth(self, angles):
        """The noise-free tips, in the sensor's frame as it ends up."""
        return rigid(angles)

    def seen(self, move):
        """The noise-free reading after the last command."""
        return self.truth(self.path[-1])[0]

    def sent(self, move, reading):
        return reading

    def read(self, angles):
        self.path.append(angles)
        move = len(self.readings)
        self.readings.append(self.sent(move, self.seen(move) + self.rng.normal(0, NOISE, 2)))
        return self.readings[-1]

    def off(self, least, most):
        step = self.rng.uniform(least, most) * np.exp(2j * np.pi * self.rng.random())
        return np.array([step.real, step.imag])


def burst(name, value, length=8):
    def sent(self, move, reading):
        return value(self, reading) if 0 <= move - self.at < length else reading

    return type(name, (Rig,), {"sent": sent})


def scattered(name, value, share=0.25):
    def sent(self, move, reading):
        return value(self, reading) if move and self.rng.random() < share else reading

    return type(name, (Rig,), {"sent": sent})


def lagging(name, *shares):
    """Each reading is a blend of the last poses' tips, the newest first."""

    def seen(self, move):
        return shares @ rigid([self.path[max(move - lag, 0)] for lag in range(len(shares))])

    return type(name, (Rig,), {"seen": seen})


def moving(name, amount, turn=0.0):
    """The sensor is `amount(rig, move)` m from where it ends up, and turned in proportion."""

    def seen(self, move):
        gap = amount(self, move) - amount(self, MOVES - 1)
        tip = complex(*rigid(self.path[-1])[0]) * np.exp(1j * turn * gap) + gap * self.heading
        return np.array([tip.real, tip.imag])

    return type(name, (Rig,), {"seen": seen})


def flawed(name, error):
    """The joints are off by `error(angles)`, rad."""
    return type(name, (Rig,), {"truth": lambda self, angles: rigid(angles + error(angles))})


def playing(name, half_play):
    """Each link trails its command by `half_play(angles)`."""

    def seen(self, move):
        command = self.path[-1]
        play = half_play(command)[0]
        self.links = np.clip(getattr(self, "links", command), command - play, command + play)
        return rigid(self.links)[0]

    return type(name, (Rig,), {"seen": seen})


def warped(name, error):
    """The sensor is off by `error(tips)`, m."""
    return type(name, (Rig,), {"truth": lambda self, angles: rigid(angles) + error(rigid(angles))})


LEARNED = [
    type("No fault", (Rig,), {}),
    burst("Eight lost readings in a row, sent as 0, 0", lambda rig, tip: np.zeros(2)),
    burst("The same, sent as 9999", lambda rig, tip: np.full(2, 9999.0)),
    burst("The same, sent as the last value", lambda rig, tip: rig.readings[-1]),
    burst("Eight wild readings in a row", lambda rig, tip: tip + rig.off(0.02, 0.1)),
    burst("Eight readings of a fixed reflection", lambda rig, tip: 0.1 + rig.off(0, 1e-3)),
    scattered("A quarter are sent as 0, 0", lambda rig, tip: np.zeros(2)),
    scattered("A quarter are the last value", lambda rig, tip: rig.readings[-1]),
    scattered("A quarter are 20 to 50 mm off", lambda rig, tip: tip + rig.off(0.02, 0.05)),
    scattered("A quarter are anywhere", lambda rig, tip: rig.off(0, 1.0)),
    lagging("The sensor lags by one sample", 0, 1),
    lagging("By two", 0, 0, 1),
    lagging("It averages the last three", 1 / 3, 1 / 3, 1 / 3),
    moving("It is knocked by 2 mm", lambda rig, move: 0.002 * (move >= rig.at)),
    moving("By 10 mm and 2°", lambda rig, move: 0.01 * (move >= rig.at), turn=3.5),
    moving("By 100 mm and 20°", lambda rig, move: 0.1 * (move >= rig.at), turn=3.5),
    moving("Twice by 5 mm", lambda rig, move: 0.005 * (move >= rig.at) + 0.005 * (move >= 180)),
    moving("It drifts by 10 mm", lambda rig, move: 0.01 * move / MOVES),
    moving("It warms up by 3 mm", lambda rig, move: 0.003 * np.exp(-move / 50), turn=2),
    flawed("1° of play flops under gravity", lambda q: 0.009 * np.tanh(loads(q) / 0.02)),
    playing("Play grows with load, to 2°", lambda q: 0.002 + 0.015 * np.abs(loads(q))),
]
UNMODELLED = [
    flawed("A ripple of 30 waves", lambda q: 0.003 * np.sin(60 * q)),
    flawed("A tooth is skipped halfway", lambda q: 0.01 * (q > 0.3)),
    flawed("Commands are rounded to 1°", lambda q: np.radians(np.degrees(q).round()) - q),
    flawed("A cable drags in one corner", lambda q: 0.02 * (q.sum(axis=-1, keepdims=True) > 1.2)),
    warped("The sensor's field is rippled", lambda tips: 0.001 * np.sin(80 * tips[:, ::-1])),
    warped("Two cameras disagree at their seam", lambda tips: 0.003 * (tips[:, 1:] > 0.05)),
    scattered(
        "The noise has long tails", lambda rig, tip: tip + NOISE * rig.rng.standard_t(2, 2), 1
    ),
    moving("The sensor sways", lambda rig, move: 0.001 * np.sin(move / 3)),
]


class Outcome(NamedTuple):
    error: float
    figure: float


def outcome_of(fault, seed):
    """None if the run stopped."""
    rig = fault(seed)
    plant = armexplore.FunctionPlant(rig.read, [-REACH] * 2, [REACH] * 2)
    try:
        model = armexplore.explore(plant, MOVES, seed).model
    except SensorError:
        return None
    poses = plant.spec.limits.test_poses()
    misses = model.predict(poses) - rig.truth(poses)
    return Outcome(np.sqrt((misses**2).sum(axis=1).mean()), model.accuracy.error)


def rows_of(faults, seeds):
    def row(fault):
        outcomes = Parallel()(delayed(outcome_of)(fault, seed) for seed in seeds)
        errors, figures = 1e3 * np.transpose([o for o in outcomes if o] or [(np.nan, np.nan)])
        true = (np.abs(np.log(figures / errors)) <= np.log(2.5)).sum()
        return [
            fault.__name__,
            *map(number, [np.median(errors), errors.max(), np.median(figures)]),
            f"{true} of {len(errors)}",
            str(outcomes.count(None)),
        ]

    header = ["Fault", "Median error, mm", "Worst", "Its figure", "Within 2.5 times", "Stopped"]
    return table(header, map(row, faults))


def faults(args):
    return rows_of(LEARNED, args.seeds)


def unmodelled(args):
    return rows_of(UNMODELLED, args.seeds)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--first-seed", type=int, default=0, help="tune from 1000 up")
    args = options.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + SEEDS)
    with parallel_config(n_jobs=-1):
        measure([faults, unmodelled], args)
