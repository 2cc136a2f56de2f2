"""How well an arm points, draws a square and learns a region, and how fast inverses are.

Every figure is of the simulated arm's true tip. `--docs` refreshes sims/paths.md and its picture.
"""

import time
from contextlib import suppress
from itertools import pairwise

import numpy as np
from arms import servos
from tables import ROOT, measure, number, parser, table

import armexplore
from armexplore.core.box import Box
from armexplore.core.streams import stream
from armexplore.kinematics.polylines import lengths, subdivided
from armexplore.plants.analytic import AnalyticPlant, Flaws, planar_tips, simulated_spec, sloppy
from armexplore.plants.so101 import So101

OVER_THE_TABLE = Box(np.array([0.12, -0.15, 0.03]), np.array([0.3, 0.15, 0.1]))
SQUARE = 0.025 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
MIDDLE = np.array([0.17, 0.0])
SHEET = MIDDLE + np.array([[-0.0525, -0.074], [0.0525, 0.074]])  # A6


class Plotter(AnalyticPlant):
    """Two flawed servos with 1.5° of backlash, and a ruler that is read to 1 mm."""

    dear = True

    def __init__(self, seed):
        rng, upper = stream(seed, "build"), np.array([1.5, 2.2])
        turns, links = servos(rng, 2), np.array([0.116, 0.135]) * rng.uniform(0.95, 1.05, 2)
        super().__init__(
            simulated_spec("plotter", Box(-upper, upper), seed),
            lambda angles: planar_tips(turns(angles).cumsum(axis=1), links),
            Flaws(backlash=np.radians(1.5)),
            seed,
        )
        self.trail = []

    def move(self, angles, *, read=True):
        """The trail has the true tip after each move, and on the way."""
        for pose in np.linspace(self.pose, angles, 4)[1:]:
            super().move(pose, read=False)
            self.trail.append(self.true_tips(self.links[None])[0])
        return super().move(angles, read=read)

    def _read(self):
        return super()._read().round(3)


def from_line(tips, line):
    """The distance (N,) of each tip from the nearest piece."""
    gaps = []
    for start, end in pairwise(line):
        along = ((tips - start) @ (end - start) / ((end - start) ** 2).sum()).clip(0, 1)
        gaps.append(np.linalg.norm(tips - start - along[:, None] * (end - start), axis=1))
    return np.min(gaps, axis=0)


def squares(seed):
    """The trail of each of the `WAYS`."""
    arm, corners = Plotter(seed), MIDDLE + SQUARE
    model, trails = armexplore.explore(arm, 20, seed).model, []

    def inverses():
        points = subdivided(corners, lengths(corners) / 0.002)
        for angles in model.inverse(points, near=arm.pose).angles:
            arm.move(angles, read=False)

    for way in (lambda: armexplore.goto(arm, model, corners[1:], measure=False), inverses):
        armexplore.goto(arm, model, corners[0], measure=False)
        arm.trail = []
        way()
        trails.append(np.array(arm.trail))
    return [*trails, followed(seed), followed(seed, tip_region=SHEET)]


def followed(seed, **options):
    arm = Plotter(seed)
    trajectory = armexplore.follow(
        arm, armexplore.explore(arm, 20, seed, **options), MIDDLE + SQUARE
    )
    return np.array(arm.trail[-3 * len(trajectory.seconds) :])


WAYS = [
    "`goto` to each corner",
    "An inverse every 2 mm",
    "`follow`",
    "`follow`, explored for an A6 sheet",
]


def square(args):
    trails = [squares(seed) for seed in range(args.seeds)]
    if args.docs:
        gaps = [from_line(each[2], MIDDLE + SQUARE).max() for each in trails]
        picture(trails[np.argsort(gaps)[len(gaps) // 2]][:3])
    rows = []
    for name, each in zip(WAYS, zip(*trails, strict=True), strict=True):
        gaps = [1e3 * from_line(trail, MIDDLE + SQUARE) for trail in each]
        rms, worst = np.array([(np.sqrt(np.mean(g**2)), g.max()) for g in gaps]).T
        met = f"{((rms <= 0.5) & (worst <= 1)).sum()} of {args.seeds}"
        figures = np.median(rms), rms.max(), np.median(worst), worst.max()
        rows.append([name, *map(number, figures), met])
    header = ["Way", "RMS, mm", "On the worst arm", "Furthest, mm", "On the worst arm"]
    return table([*header, "Within 0.5 and 1 mm"], rows)


def picture(trails):
    from matplotlib.figure import Figure

    figure = Figure((7.5, 3.1), layout="constrained")
    for axes, name, trail in zip(figure.subplots(1, 3, sharey=True), WAYS[:3], trails, strict=True):
        worst = number(1e3 * from_line(trail, MIDDLE + SQUARE).max())
        axes.plot(*1e3 * SQUARE.T, color="0.8", linewidth=3)
        axes.plot(*1e3 * (trail - MIDDLE).T, linewidth=1.2)
        axes.set(aspect=1, xlim=(-31, 31), ylim=(-31, 31), xlabel="mm")
        axes.set_title(f"{name.replace('`', '')}\nup to {worst} mm off", fontsize=10)
    figure.savefig(ROOT / "sims/img/square.png", dpi=90)


def straight_down(args):
    """The arm can do it where the model finds a free pose that points within 1° of down."""
    rows = []
    for seed in range(2 * args.seeds // 5):
        arm = So101(seed)
        model, misses, tilts, errors = armexplore.explore(arm, seed=seed).model, [], [], []
        for point in OVER_THE_TABLE.spread(20):
            with suppress(armexplore.OutOfReach, armexplore.UnsafeMove):
                (arrival,) = armexplore.goto(arm, model, point, pointing=(0, 0, -1), measure=False)
                if arrival.angle_miss < np.radians(1):
                    misses.append(1e3 * np.linalg.norm(arm.true_pose()[:3, 3] - point))
                    tilts.append(np.degrees(np.arccos(-arm.true_pose()[2, 2])))
                    axes = (
                        f(arm.pose[None])[0, :3, 2] for f in (model.predict_pose, arm.true_poses)
                    )
                    errors.append(np.degrees(np.arccos(np.dot(*axes))))
        figures = [f(each) for each in (misses, tilts) for f in (rms_of, max)]
        rows.append([str(seed), str(len(misses)), *map(number, [*figures, rms_of(errors)])])
    return table(
        ["Seed", "Points of 20", "RMS, mm", "Worst", "RMS tilt, °", "Worst", "Unforeseen"], rows
    )


def rms_of(values):
    return np.sqrt(np.mean(np.square(values)))


def inverse_speed(args):
    """On the real UR5's model."""
    model = armexplore.fit(args.data / "ur5/train.csv", urdf=args.data / "ur5/nominal.urdf").model
    frames = model.predict_pose(model.spec.limits.draw(np.random.default_rng(0), 1000))
    rows = []
    for name, aim in {"Points": {}, "With a rotation": {"rotation": frames[:, :3, :3]}}.items():
        began = time.process_time()
        solution = model.inverse(frames[:, :3, 3], **aim)
        solved = (solution.miss < 1e-6) & (solution.angle_miss < 1e-5)
        rows.append([name, number(time.process_time() - began), f"{solved.sum():,}"])
    return table(["A thousand inverses, six joints", "CPU seconds", "Solved"], rows)


def region(args):
    """The true error inside a box, with and without naming it, as medians over the seeds."""
    cases = {
        "Plotter, 20 readings, an A6 sheet": (Plotter, 20, SHEET),
        "`sloppy`, 200 moves, a 60 mm square": (sloppy, 200, [[0.16, -0.03], [0.22, 0.03]]),
        "`so101`, 200 moves, a box": (So101, 200, [[0.15, -0.05, 0.05], [0.25, 0.05, 0.1]]),
    }
    rows = []
    for name, (arm, moves, box) in cases.items():
        errors = []
        for seed in range(args.seeds // (4 if arm is So101 else 2)):
            whole = armexplore.explore(arm(seed), moves, seed).model
            run = armexplore.explore(arm(seed), moves, seed, tip_region=box)
            errors.append([run.truth.mse(whole) ** 0.5, run.mse**0.5, run.model.accuracy.error])
        rows.append([name, str(len(errors)), *map(number, 1e3 * np.median(errors, axis=0))])
    return table(["Arm", "Seeds", "Without the region, mm", "With it", "Estimated"], rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=20)
    measure([straight_down, inverse_speed, square, region], options.parse_args())
