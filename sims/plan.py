"""Measure what few, well chosen readings give.

python sims/plan.py [PART ...]     prints the tables
python sims/plan.py --docs         puts them into sims/plan.md too
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from tables import measure, number, parser, table

import armexplore
from armexplore.core.box import Box
from armexplore.core.spec import Drawing
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.planners.choosing import draw_candidates
from armexplore.plants import analytic
from armexplore.safety.workspace import reachable

POOL = 400
"""FIGAROH picks from so many random poses."""
ARMS = {  # each joint's place in the link before, its axis and its range; then the tip's place
    "offset wrist": (
        [
            ("0 0 .15", "0 0 1", 3.0),
            ("0 .13 0", "0 1 0", 1.7),
            ("0 -.12 .43", "0 1 0", 2.5),
            ("0 0 .39", "0 1 0", 3.0),
            ("0 .11 0", "0 0 1", 3.0),
            ("0 0 .1", "0 1 0", 3.0),
        ],
        "0 .1 0",
    ),
    "spherical wrist": (
        [
            ("0 0 .3", "0 0 1", 2.9),
            (".05 0 .05", "0 1 0", 1.6),
            ("0 0 .35", "0 1 0", 1.3),
            (".1 0 .04", "1 0 0", 2.8),
            (".25 0 0", "0 1 0", 2.0),
            (".08 0 0", "1 0 0", 3.0),
        ],
        ".08 .05 0",
    ),
}
BUILDS = {"rigid": (0, 0), "flexing": (1, 0), "jittering": (1, 5e-4)}
"""Whether it flexes, and its joints' noise, rad."""
TRACKER_NOISE = 5e-5


def urdf_of(joints, tip):
    links = [f"link_{j}" for j in range(len(joints) + 1)]
    parts = [f'<link name="{name}"/>' for name in [*links, "tip"]]
    for j, (place, axis, reach) in enumerate(joints):
        parts.append(
            f'<joint name="joint_{j + 1}" type="revolute"><parent link="{links[j]}"/>'
            f'<child link="{links[j + 1]}"/><origin xyz="{place}"/><axis xyz="{axis}"/>'
            f'<limit lower="{-reach}" upper="{reach}" effort="1" velocity="1"/></joint>'
        )
    parts.append(
        f'<joint name="tool" type="fixed"><parent link="{links[-1]}"/><child link="tip"/>'
        f'<origin xyz="{tip}"/></joint>'
    )
    return f'<robot name="arm">{"".join(parts)}</robot>'


def built(drawing, flex, rng):
    """The tips of an arm whose frames are off by 1 mm and 0.1°, at an unknown marker.

    With `flex`, each joint also has a wrong gain, eccentric gears and sag, of about 0.02° each.
    """
    chain = nominal_chain(drawing)
    twists = rng.normal(0, [0.001] * 3 + [0.002] * 3, (len(chain.frames), 6))
    twists[-1, :3] = rng.normal(0, 0.03, 3)
    chain, tracker = chain.nudged(twists), Rotation.random(rng=rng)
    gains, ripples, softness = 3e-4 * flex * rng.normal(size=(3, 6))
    phases = rng.uniform(0, 2 * np.pi, 6)

    def tips(angles):
        heights = [chain.tips(angles + step)[:, 2] for step in 1e-6 * np.eye(7, 6, -1)]
        levers = (heights[1:] - heights[0]).T / 1e-6
        errors = gains * angles + ripples * np.sin(angles + phases)
        return tracker.apply(chain.tips(angles + errors - 3 * np.abs(softness) * levers)) + 1

    return tips


def planned(args):
    import peer_figaroh

    def rows(name, urdf):
        plan = armexplore.plan(urdf, 30)
        free = plan.spec.limits.draw(np.random.default_rng(0), 4000)
        pool, test = np.split(free[reachable(plan.spec, free)][: POOL + 500], [POOL])
        theirs = peer_figaroh.chosen(urdf.read_text("utf-8"), pool, 30)

        def errors(seed, flex, jitter):
            rng = np.random.default_rng(seed)
            tips, random = built(plan.spec.drawing, flex, rng), rng.permutation(pool)
            for poses in plan.angles, theirs, random[:30], random[:60]:
                read = rng.normal(tips(rng.normal(poses, jitter)), TRACKER_NOISE)
                misses = armexplore.fit(poses, read, urdf=urdf).model.predict(test) - tips(test)
                yield 1e3 * np.sqrt((misses**2).sum(axis=1).mean())

        for build, flaws in BUILDS.items():
            medians = np.median([[*errors(seed, *flaws)] for seed in args.seeds], axis=0)
            yield [f"{name}, {build}", *(f"{error:.3f}" for error in medians)]

    with tempfile.TemporaryDirectory() as folder:
        found = []
        for name, arm in ARMS.items():
            (urdf := Path(folder, "arm.urdf")).write_text(urdf_of(*arm), "utf-8")
            found += rows(name, urdf)
    header = ["Arm", "Our 30", "FIGAROH's 30", "30 random", "60 random"]
    return table(header, found)


def bound(args):
    """For least squares on a rigid arm's frames, whose error follows from the Jacobian alone.

    Weights on a pool of poses are improved multiplicatively (Torsney, 1983). If the mean variance
    is then v, and one pose would lower it at a rate of at most d, no design beats v² / d.
    """

    def row(name, arm):
        rng, reach = np.random.default_rng(0), np.array([joint[2] for joint in arm[0]])
        joints = tuple(f"joint_{j + 1}" for j in range(6))
        chain = nominal_chain(Drawing(urdf_of(*arm), "tip", joints))
        chain = chain.nudged(np.vstack([np.zeros((6, 6)), [0.03] * 3 + [0] * 3]))
        limits, nudges = Box(-reach, reach), 1e-6 * np.eye(42).reshape(42, 7, 6)
        poses = np.vstack([limits.draw(rng, 1200), draw_candidates(limits, rng, 4000)])
        slopes = np.dstack(
            [chain.nudged(n).tips(poses) - chain.nudged(-n).tips(poses) for n in nudges]
        )
        _, sizes, axes = np.linalg.svd(np.concatenate(slopes[:1200]), full_matrices=False)
        slopes = slopes @ (axes.T / sizes)[:, sizes > 1e-6 * sizes[0]] * np.sqrt(1200)
        moments, weights = slopes.mT @ slopes, np.full(len(poses), 1 / len(poses))
        for _ in range(300):
            covariance = np.linalg.inv(np.tensordot(weights, moments, 1))
            rates = np.tensordot(moments, covariance @ covariance)
            weights *= np.sqrt(rates) / (weights @ np.sqrt(rates))
        random = np.linalg.inv(moments[:1200].reshape(20, 60, *covariance.shape).sum(axis=1))
        variances = covariance.trace() ** 2 / rates.max() / 30, np.median(random.trace(0, 1, 2))
        return [name, *(f"{1e3 * TRACKER_NOISE * np.sqrt(v):.3f}" for v in variances)]

    return table(["Arm", "No 30 poses beat", "60 random"], [row(*arm) for arm in ARMS.items()])


class Ruled(analytic.AnalyticPlant):
    """An arm whose tip is read off a ruler, to 1 mm."""

    dear = True

    def move(self, angles, *, read=True):
        seen = super().move(angles, read=read)
        return replace(seen, tip=seen.tip.round(3)) if read else seen


def two_servos(seed):
    """With wrong lengths, zeros and gains, and servos whose travel is uneven by 0.3°."""
    rng = np.random.default_rng(seed)
    lengths, gains = rng.uniform(0.1, 0.13, 2), rng.uniform(0.93, 1.07, 2)
    zeros, phases = rng.uniform(-0.1, 0.1, 2), rng.uniform(0, 2 * np.pi, 2)
    return lambda q: analytic.planar_tips(
        (gains * q + zeros + 0.005 * np.sin(2 * q + phases)).cumsum(axis=1), lengths
    )


def ruler(args):
    def row(name, formula, jitter, play):
        def error(seed, **options):
            spec = analytic.simulated_spec(name, analytic.HOBBY_LIMITS, seed)
            flaws = analytic.Flaws(angle_noise=jitter, backlash=np.radians(play))
            arm = Ruled(spec, formula(seed), flaws, seed)
            arm.links = spec.start + flaws.backlash * arm.rng.uniform(-0.5, 0.5, 2)
            run = armexplore.explore(arm, seed=seed, **options)
            return 1e3 * run.mse**0.5

        seeds = range(args.seeds.start, args.seeds.start + 3 * len(args.seeds))
        far = [error(seed) for seed in seeds]
        near = [error(seed, planner="lookahead", moves=20) for seed in seeds]
        return [name, f"{play:g}°", *map(number, [np.median(far), max(far), np.median(near)])]

    arms = [
        ("Uneven by 0.3°", two_servos, 0.0005),
        ("`worn`: uneven by 0.9°, sagging", lambda seed: analytic.worn(seed).true_tips, 0.001),
    ]
    header = ["Arm", "Backlash", "Median, mm", "Worst", "A reading at every step"]
    return table(header, [row(*arm, play) for arm in arms for play in (0, 1.5)])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--first-seed", type=int, default=0, help="tune from 1000 up")
    args = options.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + 10)
    measure([ruler, planned, bound], args)
