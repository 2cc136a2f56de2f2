"""The prior: each weight is normal, with a variance that its family's `SizePrior` governs."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from armexplore.core.arrays import Array, Mask
from armexplore.learners.kinematic.families import all_terms
from armexplore.learners.kinematic.families.history import PLACEMENT
from armexplore.learners.kinematic.families.rigid import BASE, COUPLING, GAIN, OFFSET, SENSOR, TOOL
from armexplore.learners.kinematic.forward import ForwardModel
from armexplore.learners.kinematic.inference.data import Data
from armexplore.learners.kinematic.inference.variances import Variances
from armexplore.learners.kinematic.terms import Layout, Role, Space

_OF_ALL_FLAWS = 3.0
"""The spread of an effect that all flaws share: some arms are just well made."""
_OF_DECAY, _OF_TAPER = 0.5, 0.03
"""The spreads of a family's `decay` and `taper`. They let its series end twice as late or early."""
_FREE_FRAME = 0.7
"""Of a frame that nothing is known of. It only limits how far one step moves it."""
_CHANGE = 0.05
"""Since an earlier model, flaws have changed by this share of their typical size."""
_MOTOR_NOISE, _SENSOR_NOISE = 0.003, 0.002
"""Typical of a hobby arm. The spreads below reach from a laser tracker to a ruler."""


class Origin(Enum):
    """Where a chain came from, which says how far to trust its frames."""

    SEARCH = auto()
    DRAWING = auto()
    EARLIER_MODEL = auto()


@dataclass(frozen=True, eq=False)
class Woken:
    """Terms of a dormant family that are in use."""

    terms: Mask
    cost: float
    """−2 log of the prior odds that they are needed."""


@dataclass(frozen=True, eq=False)
class Prior:
    """What is believed of all terms' weights, apart from their `Variances`."""

    origin: Origin
    mean: Array
    inherited: Array
    """An earlier model's covariance, as `inherited inheritedᵀ`. It adds to the variances."""
    free: Mask
    """Nothing is known of these weights, so their mean is wherever the fit has got to."""
    required: Mask
    """These terms are never left out."""
    usual: Mask
    """These may be used from the start."""
    woken: tuple[Woken, ...] = ()

    @cached_property
    def awake(self) -> Mask:
        return np.any([self.usual, *(woken.terms for woken in self.woken)], axis=0)

    @property
    def cost(self) -> float:
        return sum(woken.cost for woken in self.woken)

    @classmethod
    def of(cls, forward: ForwardModel, origin: Origin) -> Self:
        terms = all_terms(forward.layout)
        asleep = terms.where(lambda family: family.dormant)
        asleep |= terms.need_masses & (forward.statics is None)
        mean, inherited = np.zeros(len(terms)), np.zeros((len(terms), 0))
        drawn = terms.of(Role.GEOMETRY) & (origin is Origin.DRAWING)
        required = terms.of(GAIN, COUPLING, SENSOR, PLACEMENT) | drawn
        return cls(origin, mean, inherited, _free(forward.layout, origin), required, ~asleep)


class Units(NamedTuple):
    """Natural scales: how much moves the tip by about the arm's size."""

    directions: Array
    weights: Array
    """Of all terms."""

    @classmethod
    def of(cls, forward: ForwardModel, data: Data) -> "Units":
        layout, terms, size = forward.layout, all_terms(forward.layout), data.size
        twist = [size, size, size, 1.0, 1.0, 1.0]
        by_space = {
            Space.FRAME: twist * (layout.joints + 1),
            Space.JOINT: forward.joint_units(size),
            Space.MOTOR: forward.motor_units(size),
            Space.SHAFT: forward.motor_units(size),
            Space.AXIS: [size] * layout.coordinates,
            Space.OUTWARD: [size],
            Space.WORLD: twist,
            Space.UNKNOWN: data.measurement.unknowns(size),
        }
        directions = np.concatenate([by_space[space] for space in layout.rows])
        signals = np.ones(max(rows.stop for rows in terms.signals.values()))
        for signal, rows in terms.signals.items():
            if signal.unit:
                signals[rows].reshape(signal.orders, -1)[:] = signal.unit(forward, size)
        return cls(directions, directions[terms.direction] / signals[terms.factors].prod(axis=0))


def noise_units(forward: ForwardModel, data: Data) -> Array:
    """The same for the noise of each motor, and then of each coordinate of a reading."""
    return np.concatenate([forward.motor_units(data.size), data.measurement.noise_units(data.size)])


@cache
def weight_variances(layout: Layout, origin: Origin) -> Variances:
    """Of all terms' weights, in their `Units`."""
    terms, free = all_terms(layout), _free(layout, origin)
    orders, squares = terms.orders.sum(axis=0), (terms.orders**2).sum(axis=0)
    sizes, own = np.full(len(terms), _FREE_FRAME), np.zeros(len(terms))
    common = terms.where(lambda f: f.role in (Role.FLAW, Role.OPTICS) and not f.dormant)
    effects: list[NDArray[np.floating]] = [_OF_ALL_FLAWS * common]
    for family in terms.families:
        member, prior = terms.of(family) & ~free, family.prior
        above = member * (orders - orders.min(where=member, initial=orders.max()))
        rough = member * (squares - squares.min(where=member, initial=squares.max()))
        sizes[member] = prior.typical * prior.decay ** above[member] * prior.taper ** rough[member]
        effects.append(prior.of_family * member)
        if prior.taper < 1:
            effects += [_OF_DECAY * above, _OF_TAPER * rough]
        for direction in np.unique(terms.direction[member]):
            effects.append(prior.of_direction * (member & (terms.direction == direction)))
        own[member] = prior.of_term
    if origin is Origin.SEARCH:
        # A twist along or about a joint's own axis does nothing that the later frames cannot.
        sizes[terms.of(BASE, Role.GEOMETRY) & (terms.direction % 3 == 2)] = 1e-30
    if origin is Origin.EARLIER_MODEL:
        sizes[~terms.of(BASE, TOOL, OFFSET, Role.HISTORY)] *= _CHANGE
    return Variances.of(sizes, effects, own)


@cache
def noise_variances(motors: int, groups: tuple[int, ...]) -> Variances:
    """Of the noise in each motor and then in each coordinate of a reading, in `noise_units`.

    The coordinates come in `groups` of these lengths, each of which has a level of its own.
    """
    group = np.repeat(np.arange(1 + len(groups)), [motors, *groups])
    motor, levels = group == 0, 3.0 * (group == np.unique(group)[:, None])
    shared, own = [np.full(len(motor), 4.0), *levels], np.where(motor, 1.0, 0.5)
    return Variances.of(np.where(motor, _MOTOR_NOISE, _SENSOR_NOISE), shared, own)


def _free(layout: Layout, origin: Origin) -> Mask:
    """With a drawing, only its place in the sensor's frame is unknown. Without, every frame is."""
    terms = all_terms(layout)
    if origin is Origin.EARLIER_MODEL:
        return terms.of(PLACEMENT)
    if origin is Origin.SEARCH:
        return terms.of(PLACEMENT, BASE, TOOL, Role.GEOMETRY)
    return terms.of(PLACEMENT, BASE) | (terms.of(TOOL) & layout.sees_rotation)
