"""Simulated arms that are wrong in the ways that real ones are. Each seed builds another.

`TUNING` were used to choose the default learner's priors. `HELD_OUT` were only ever measured.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.core.streams import stream
from armexplore.plants import analytic
from armexplore.plants.analytic import AnalyticPlant, Flaws, planar_tips, simulated_spec

Formula = Callable[[Array], Array]
Rng = np.random.Generator
HOBBY = Flaws(angle_noise=0.002, tip_noise=0.0005)
X, Y, Z = np.eye(3)


def arm(reach, flaws=HOBBY, sliding=()):
    """Make `build(rng) -> formula` a plant whose joints go `reach` either side of zero."""

    def decorate(build: Callable[[Rng], Formula]) -> Callable[[int], AnalyticPlant]:
        def plant(seed: int) -> AnalyticPlant:
            name, upper = build.__name__.replace("_", "-"), np.array(reach, dtype=float)
            spec = simulated_spec(name, Box(-upper, upper), seed)
            steps, noise = spec.max_step.copy(), np.full(len(upper), flaws.angle_noise)
            steps[list(sliding)], noise[list(sliding)] = 0.02, 0.0002
            spec = ArmSpec.create(-upper, upper, max_step=steps, start=spec.start, name=name)
            felt = Flaws(noise, flaws.tip_noise, flaws.backlash, flaws.missing, flaws.wild)
            return AnalyticPlant(spec, build(stream(seed, "build")), felt, seed)

        plant.__name__ = build.__name__
        return plant

    return decorate


def servos(rng: Rng, count: int, bend: float = 0.01) -> Formula:
    """Servos mounted either way round, each with its own offset, gain and uneven travel."""
    signs, offsets = rng.choice([-1, 1], count), rng.uniform(-0.15, 0.15, count)
    gains, cubes = rng.uniform(0.94, 1.06, count), rng.uniform(-bend, bend, count) / 2
    rates, phases = rng.uniform(1, 3, count), rng.uniform(0, 2 * np.pi, count)
    return lambda q: (
        signs * (gains * q + cubes * q**3 + bend * np.sin(rates * q + phases)) + offsets
    )


def spatial(rng: Rng, axes, links, sliding=(), tilt=0.02) -> Formula:
    """A serial chain: each joint's axis, and the link that follows it, both slightly off."""
    axes = Rotation.from_rotvec(rng.normal(0, tilt, (len(axes), 3))).apply(axes)
    links = np.array(links) + rng.normal(0, 0.002, (len(axes), 3))
    view, base = Rotation.random(rng=rng).as_matrix(), rng.uniform(-0.3, 0.3, 3)
    skews = np.cross(axes[:, None], np.eye(3))

    def formula(travel: Array) -> Array:
        tips = np.zeros((len(travel), 3))
        for k in reversed(range(len(axes))):
            amounts, tips = travel[:, k, None], tips + links[k]
            if k in sliding:
                tips = tips + amounts * axes[k]
            else:  # Rodrigues' formula
                across = tips @ skews[k]
                tips = tips + np.sin(amounts) * across + (1 - np.cos(amounts)) * across @ skews[k]
        return tips @ view.T + base

    return formula


def lens(rng: Rng, strength: float) -> Formula:
    """A camera's radial distortion and a slight perspective, over a field of about 0.3 m."""
    centre, slant = rng.uniform(-0.05, 0.05, 2), rng.normal(0, 0.05, 2)
    k = strength * rng.uniform(0.5, 1) / 0.3**2

    def distort(tips: Array) -> Array:
        seen = (tips - centre) / (1 + (tips - centre) @ slant)[:, None]
        return centre + seen * (1 + k * (seen**2).sum(axis=1, keepdims=True))

    return distort


def meeting(first: Array, second: Array, lengths) -> Array:
    """Where two rods from the complex points `first` and `second` meet, on the left."""
    gap = np.abs(second - first)
    along = (lengths[0] ** 2 - lengths[1] ** 2 + gap**2) / (2 * gap)
    return first + (second - first) / gap * (along + 1j * np.sqrt(lengths[0] ** 2 - along**2))


def plane(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])


def sizes(rng: Rng, *lengths: float) -> Array:
    return np.array(lengths) * rng.uniform(0.93, 1.07, len(lengths))


@arm([1.6, 1.5])
def bent_servos(rng):
    turn, lengths = servos(rng, 2, bend=0.04), sizes(rng, 0.15, 0.12)
    return lambda q: planar_tips(turn(q).cumsum(axis=1), lengths)


@arm([1.0, 0.9])
def parallelogram(rng):
    turn, lengths = servos(rng, 2), sizes(rng, 0.135, 0.147)
    return lambda q: planar_tips(turn(q) + np.array([1.4, -0.3]), lengths)


@arm([1.7, 1.5])
def webcam(rng):
    turn, lengths, distort = servos(rng, 2), sizes(rng, 0.12, 0.13), lens(rng, -0.08)
    return lambda q: distort(planar_tips(turn(q).cumsum(axis=1), lengths))


@arm([0.55, 0.55])
def five_bar(rng):
    turn, cranks, rods = servos(rng, 2), sizes(rng, 0.09, 0.09), sizes(rng, 0.17, 0.17)

    def formula(q):
        elbows = cranks * np.exp(1j * (turn(q) + np.array([2.1, 1.04]))) + [-0.04, 0.04]
        return plane(meeting(*elbows.T, rods))

    return formula


@arm([1.8, 1.2, 1.4])
def pan_lift_elbow(rng):
    turn, chain = servos(rng, 3), spatial(rng, [Z, Y, Y], [0.06 * Z, 0.12 * Z, 0.15 * X])

    def formula(q):
        t = turn(q)
        forearm = np.cos(t[:, 1] + t[:, 2])
        t[:, 1:] += np.column_stack([0.02 * np.sin(t[:, 1]) + 0.015 * forearm, 0.015 * forearm])
        return chain(t)

    return formula


@arm([1.8, 1.8, 0.08], sliding=[2])
def scara(rng):
    turn, chain = servos(rng, 2), spatial(rng, [Z, Z, Z], [0.2 * X, 0.15 * X, -0.05 * Z], [2])
    return lambda q: chain(np.column_stack([turn(q[:, :2]), 1.01 * q[:, 2]]))


@arm([1.9, 1.4, 1.5, 1.5, 2.0, 2.0], Flaws(0.0005, 0.0002))
def six_joint(rng):
    links = [0.09 * Z, 0.4 * Z, 0.35 * X, 0.1 * Y, 0.09 * Z, 0.08 * Y + 0.05 * X]
    turn, chain = servos(rng, 6, 0.004), spatial(rng, [Z, Y, Y, Y, Z, Y], links)
    return lambda q: chain(turn(q))


@arm([1.8, 1.8])
def belt(rng):
    turn, lengths, ratio = servos(rng, 2), sizes(rng, 0.16, 0.14), rng.uniform(0.3, 0.7)
    return lambda q: planar_tips(turn(q) @ [[1, 1 - ratio], [0, 1]], lengths)


@arm([1.5, 0.8, 0.7], Flaws(0.002, 0.0005, np.radians(0.8), 0.05, 0.02))
def desk_palletiser(rng):
    turn, chain = servos(rng, 3), spatial(rng, [Z, Y, Y], [0.05 * Z, 0.135 * Z, 0.147 * X])
    return lambda q: chain(turn(q) @ [[1, 0, 0], [0, 1, -1], [0, 0, 1]])


@arm([1.6, 1.4, 1.4])
def three_link_webcam(rng):
    turn, lengths, distort = servos(rng, 3), sizes(rng, 0.11, 0.1, 0.07), lens(rng, 0.05)
    return lambda q: distort(planar_tips(turn(q).cumsum(axis=1), lengths))


@arm([1.5, 0.6])
def pushrod_elbow(rng):
    turn, lengths = servos(rng, 2), sizes(rng, 0.14, 0.13)
    crank, rod, horn = sizes(rng, 0.025, 0.14, 0.035)

    def formula(q):
        t = turn(q)
        pin = meeting(crank * np.exp(1j * (t[:, 1] + 1.5)), 0.14 + 0j, [rod, horn])
        return planar_tips(np.column_stack([t[:, 0], t[:, 0] + np.angle(pin - 0.14)]), lengths)

    return formula


@arm([0.5, 0.5, 0.5])
def delta(rng):
    turn, crank, rod = servos(rng, 3), *sizes(rng, 0.1, 0.25)
    outward = np.exp(2j * np.pi * np.arange(3) / 3)

    def formula(q):
        t = turn(q) + 0.3
        flat = (0.05 + crank * np.cos(t)) * outward
        a, b, c = np.stack([flat.real, flat.imag, -crank * np.sin(t)], axis=-1).swapaxes(0, 1)
        u, v = b - a, c - a
        normal = np.cross(u, v)
        uu, vv, nn = ((w**2).sum(axis=1, keepdims=True) for w in (u, v, normal))
        to_centre = np.cross(uu * v - vv * u, normal) / (2 * nn)
        drop = np.sqrt(rod**2 - (to_centre**2).sum(axis=1, keepdims=True))
        return a + to_centre - drop * normal / np.sqrt(nn)

    return formula


@arm([0.2, 1.7, 1.2, 1.4], sliding=[0])
def on_a_rail(rng):
    links = [0.03 * Z, 0.06 * Z, 0.13 * Z, 0.14 * X]
    turn, chain = servos(rng, 3), spatial(rng, [X, Z, Y, Y], links, [0])
    return lambda q: chain(np.column_stack([0.99 * q[:, 0], turn(q[:, 1:])]))


@arm([1.9, 1.5, 1.5, 1.6, 2.5], Flaws(0.002, 0.0005, np.radians(0.7), 0.05, 0.02))
def five_joint(rng):
    links = [0.06 * Z + 0.03 * X, 0.115 * Z, 0.135 * X, 0.06 * X, 0.1 * X + 0.02 * Z]
    turn, chain = servos(rng, 5), spatial(rng, [Z, Y, Y, Y, X], links)
    return lambda q: chain(turn(q))


@arm([2.0, 1.5, 2.0, 1.3, 2.0, 1.4, 2.0], Flaws(0.001, 0.0003))
def seven_joint(rng):
    links = [0.1 * Z, 0.2 * Z, 0.2 * Z + 0.04 * X, 0.15 * X, 0.15 * X, 0.05 * X, 0.06 * (X + Y)]
    turn, chain = servos(rng, 7, 0.005), spatial(rng, [Z, Y, Z, Y, X, Y, X], links)
    return lambda q: chain(turn(q))


@arm([1.5] * 16, Flaws(0.001, 0.0003))
def snake(rng):
    """As many joints as the learner takes. It is only timed."""
    turn, chain = servos(rng, 16, 0.005), spatial(rng, [Z, Y] * 8, [0.06 * Z + 0.01 * X] * 16)
    return lambda q: chain(turn(q))


TUNING = [bent_servos, parallelogram, webcam, five_bar, pan_lift_elbow, scara, six_joint]
HELD_OUT = [
    belt,
    desk_palletiser,
    three_link_webcam,
    pushrod_elbow,
    delta,
    on_a_rail,
    five_joint,
    seven_joint,
]
BUILT_IN = [analytic.two_link, analytic.worn, analytic.sloppy]
ALL = {plant.__name__: plant for plant in BUILT_IN + TUNING + HELD_OUT}
