"""The function from commands to the tool, and its derivative in the weight of every term.

    travel = drive · (angles + motor errors) + joint errors
    tool   = chain(travel) + Σ (weight − applied) · direction · signals

The `applied` part of a weight acts through the chain. The rest acts through its derivative, so the
map is exactly linear in the weights, however far a fit has converged.

Inside this package the samples are the last axis of every array, as in `kinematics.chain`.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Indices
from armexplore.core.box import Box
from armexplore.kinematics.backlash import approach_along
from armexplore.kinematics.chain import (
    Chain,
    cross,
    joint_motions,
    left_jacobians,
    tip_motions,
    transforms,
    twists_of,
)
from armexplore.kinematics.registration import in_space
from armexplore.kinematics.statics import Statics
from armexplore.learners.kinematic.families.gravity import COMPLIANCE, LOADED_PLAY
from armexplore.learners.kinematic.families.rigid import ANGLE, COUPLING, GAIN
from armexplore.learners.kinematic.families.servo import DEAD_BAND
from armexplore.learners.kinematic.families.travel import BACKLASH
from armexplore.learners.kinematic.terms import MOST_STEPS, Layout, Role, Space, Terms, Use
from armexplore.measurements.measurement import Tool

MID_PLAY = np.zeros(())
_BATCH = 1024
SETTLING_PASSES = 3
"""Sag changes the loads that cause it. Each pass leaves a sixth of the error on a soft arm."""


class When(NamedTuple):
    """The place of N readings in their run."""

    path: Array
    """Every command, (moves, J)."""
    moves: Indices
    placements: Indices


@dataclass(frozen=True, eq=False)
class ForwardModel:
    chain: Chain
    """It counts each motor from the centre of `angle_box`."""
    terms: Terms
    weights: Array
    applied: Array
    angle_box: Box
    tip_box: Box
    statics: Statics | None = None
    steps: Indices = field(default_factory=lambda: np.zeros(MOST_STEPS, dtype=np.intp))
    """The first move, from 0, after each knock of the sensor. 0 stands for no knock."""
    tip_shift: Array = field(default_factory=lambda: np.zeros(3))
    """How far touches put the tip link from its drawn place, along the tool's axes."""

    @property
    def layout(self) -> Layout:
        return self.terms.layout

    def evaluate(
        self, angles: Array, approach: Array = MID_PLAY, when: When | None = None
    ) -> "State":
        """At poses (N, J), approached from the sides (N, J) in [−1, 1]. By default, now."""
        return State(self, angles, approach, when)

    def joint_units(self, size: float) -> Array:
        """How much travel of each joint moves the tip by about the arm's size, (K,)."""
        return np.where(self.chain.sliding, size, 1.0)

    def motor_units(self, size: float) -> Array:
        """The same for each motor, (J,)."""
        ratios = np.abs(self.chain.drive / self.joint_units(size)[:, None])
        return 1 / ratios.max(axis=0, initial=1e-3)

    def half_play(self) -> Array:
        """Half of each motor's backlash, (J,)."""
        plays = self.weights * self.terms.of(BACKLASH, DEAD_BAND)
        return -self._gathered(Space.MOTOR, plays) - self._gathered(Space.SHAFT, plays)

    def half_play_at(self, angles: Array) -> Array:
        """The same under the loads at poses (N, J): (N, J)."""
        plays = self.weights * self.terms.of(BACKLASH, DEAD_BAND, LOADED_PLAY)
        plays = plays * self.evaluate(angles, np.ones(())).products.T
        return -self._gathered(Space.MOTOR, plays) - self._gathered(Space.SHAFT, plays)

    def approach_along(self, path: Array) -> Array:
        """Where in its play each motor is after each command of a path (N, J), from −1 to 1.

        Under gravity, the play lies about where the shaft sags to, and grows with the load.
        """
        half_play = np.broadcast_to(self.half_play(), path.shape)
        if len(loaded := np.flatnonzero(self.terms.of(COMPLIANCE, LOADED_PLAY))):
            parts = np.array_split(path, 1 + len(path) // _BATCH)
            shares = self.terms.owners[self.layout.rows[Space.SHAFT], loaded] * self.weights[loaded]
            rising = np.hstack([self.evaluate(p, np.ones(())).products[loaded] for p in parts])
            sag = shares * self.terms.of(COMPLIANCE)[loaded] @ rising
            path, half_play = path + sag.T, half_play + (sag - shares @ rising).T
        return approach_along(path, half_play)

    @cached_property
    def unknowns(self) -> Array:
        """The measurement's, as far as they are applied: (U,)."""
        return self._gathered(Space.UNKNOWN, self.applied)

    def chain_for(self, weights: Array) -> Chain:
        """The chain with `weights` (..., P) applied to it."""
        terms, changes, batch = self.terms, weights - self.applied, weights.shape[:-1]
        drive = np.zeros((*batch, *self.chain.drive.shape))
        drive[..., *drive_entries(terms)] = changes[..., terms.of(GAIN, COUPLING)]
        return replace(self.chain.nudged(self._twists(changes)), drive=self.chain.drive + drive)

    def applying(self, share: float) -> "ForwardModel":
        """Almost the same map, with a `share` more of each weight acting through the chain."""
        applied = self.applied + share * (self.weights - self.applied)
        applied[self.terms.chained :] = 0.0
        return replace(self, chain=self.chain_for(applied), applied=applied)

    def recounted(self, before: "ForwardModel") -> "ForwardModel":
        """The same map, whose `applied` geometry says where the frames have come to since `before`.

        Twists do not add. Over many steps their sum would stray from the chain, and then no weight
        would mean that a frame is as drawn.
        """
        old, step = self._twists(before.applied), self._twists(self.applied - before.applied)
        strays = (twists_of(transforms(old) @ transforms(step)) - old - step).ravel()
        changes = strays.take(self.terms.direction, mode="clip") * self.terms.of(Role.GEOMETRY)
        return replace(self, weights=self.weights + changes, applied=self.applied + changes)

    def keeping(self, kept: Indices) -> "ForwardModel":
        """With only some of its terms."""
        weights, applied = self.weights[kept], self.applied[kept]
        return replace(self, terms=self.terms[kept], weights=weights, applied=applied)

    def _twists(self, amounts: Array) -> Array:
        """Of each frame, (..., K + 1, 6)."""
        twists = self._gathered(Space.FRAME, amounts * ~self.terms.linear)
        return twists.reshape(*amounts.shape[:-1], -1, 6)

    def _gathered(self, space: Space, amounts: Array) -> Array:
        """The sum of some amounts (..., P) for each direction of one kind."""
        return amounts @ self.terms.owners[self.layout.rows[space]].T

    @cached_property
    def plan(self) -> "_Plan":
        return _Plan(self)


def drive_entries(terms: Terms) -> tuple[Indices, Indices]:
    """The joint and the motor of each term that is an entry of the chain's drive."""
    ratios = terms.of(GAIN, COUPLING)
    joints = terms.direction[ratios] - terms.layout.rows[Space.JOINT].start
    return joints, terms.factors[0, ratios] - terms.signals[ANGLE].start


class _Plan:
    """What an evaluation needs that does not depend on the pose."""

    def __init__(self, forward: ForwardModel) -> None:
        terms, rows = forward.terms, forward.layout.rows
        inner = slice(terms.chained)
        applied = (forward.terms.owners * (forward.applied * ~terms.of(GAIN, COUPLING)))[:, inner]
        self.to_travel = applied[rows[Space.JOINT]]
        self.to_shafts = applied[rows[Space.SHAFT]]
        self.to_travel += forward.chain.drive @ (applied[rows[Space.MOTOR]] + self.to_shafts)
        moves_world = forward.terms.owners[rows[Space.WORLD]].any()
        self.to_world = applied[rows[Space.WORLD]] if moves_world else None
        self.pending = forward.terms.owners * (forward.weights - forward.applied)
        self.centre = forward.angle_box.centre[:, None]
        self.tip_centre = forward.tip_box.centre[:, None]
        self.radius_scale = 2 / (forward.tip_box.span.max() or np.inf)
        self.axes = np.eye(forward.layout.coordinates)[:, :, None]

        self.height = max(rows.stop for rows in terms.signals.values())
        self.commanded = [use for use in terms.uses if not use.signal.posed]
        self.settling = [use for use in terms.uses if use.signal.posed and use.by_chained]
        self.posed = [use for use in terms.uses if use.signal.posed and use.by_linear]
        self.inverse_spans = [
            1 / np.where(box.span > 0, box.span, np.inf)[:, None]
            for box in (forward.angle_box, forward.tip_box)
        ]
        self.inner, self.outer = terms.factors[:, inner], terms.factors[:, inner.stop :]


class State:
    """The map at N poses. Signals are computed from it, as far as it has got."""

    def __init__(
        self, forward: ForwardModel, angles: Array, approach: Array, when: When | None
    ) -> None:
        self.forward, self.when = forward, when
        self.approach: Array = approach.T
        plan, layout, count = forward.plan, forward.layout, len(angles)
        self.angles: Array = angles.T - plan.centre
        self._signals = np.empty((plan.height, count))
        for use in plan.settling:
            self._signals[use.rows] = 0.0
        self.products = np.empty((len(forward.terms), count))
        """Each term's product of signals, (P, N)."""
        inner, outer = (
            self.products[: forward.terms.chained],
            self.products[forward.terms.chained :],
        )

        nominal = forward.chain.drive @ self.angles
        for signals in [plan.commanded] + [plan.settling] * SETTLING_PASSES * bool(plan.settling):
            self._multiply(signals, plan.inner, inner)
            self.placed = forward.chain.sweep(nominal + plan.to_travel @ inner)
            self.__dict__.pop("loads", None)
        self._world = None if plan.to_world is None else self._move_world(plan.to_world @ inner)

        spatial = min(layout.coordinates, 3)
        self.origin = np.zeros((layout.coordinates, count))
        """The chain's tip, (D, N)."""
        self.origin[:spatial] = self.placed[-1, 3, :spatial]
        self.offsets = self.origin - plan.tip_centre
        self.outward = self.offsets * plan.radius_scale
        self._motions = tip_motions(self.placed)
        self.velocities = np.zeros((layout.directions, layout.coordinates, count))
        """How fast each direction moves the tip, (directions, D, N)."""
        self._fill(self.velocities[:, :spatial], self._motions[:, :, :spatial])
        self._fill_tip(self.velocities)
        levers = self.velocities[layout.rows[Space.JOINT]]
        if self._world is not None and layout.placements > 1 and layout.coordinates == 3:
            levers = np.einsum("nji,kjn->kin", self._turns, levers)  # gravity stays with the arm
        self.levers: Array = levers.reshape(-1, count)
        self._multiply(plan.posed, plan.outer, outer)

    @property
    def unit_angles(self) -> Array:
        """From −½ to ½ over the limits, (J, N)."""
        return self.angles * self.forward.plan.inverse_spans[0]

    @property
    def unit_tips(self) -> Array:
        """From −½ to ½ over the workspace, (D, N)."""
        return self.offsets * self.forward.plan.inverse_spans[1]

    @cached_property
    def loads(self) -> Array:
        """Gravity's pull on each motor, as a share of its largest: (J, N)."""
        assert self.forward.statics
        return self.forward.statics.shares(self.forward.chain, self.placed)

    @cached_property
    def twists(self) -> Array:
        """Each direction's velocity of the tool, then its angular velocity: (directions, 6, N)."""
        twists = np.zeros((len(self.velocities), 6, self.origin.shape[1]))
        spins = np.zeros_like(self._motions)
        spins[:, 3:] = self.placed[:, :3]
        self._fill(twists, np.concatenate([self._motions, spins], axis=2))
        twists[:, : len(self.origin[:3])] = self.velocities[:, :3]
        if self._world is not None:
            twists[self.forward.layout.rows[Space.WORLD]][3:, 3:] = self._world[0]
        return twists

    @property
    def tool(self) -> Tool:
        """The chain's own, about which readings are linearised."""
        to_shafts = self.forward.plan.to_shafts
        return Tool(
            self.origin, self.placed[-1, :3], to_shafts @ self.products[: to_shafts.shape[1]]
        )

    def features(self, directions: Array) -> Array:
        """∂/∂weights (P, ·, N) of whatever has these derivatives in the directions."""
        features = directions.take(self.forward.terms.direction, 0)
        features *= self.products[:, None]
        return features

    def correction(self, directions: Array) -> Array:
        """What the weights that are not applied add to it, (·, N)."""
        return np.einsum("cn,cdn->dn", self.forward.plan.pending @ self.products, directions)

    def tips(self) -> Array:
        """(D, N)"""
        return self.origin + self.correction(self.velocities)

    def shafts(self) -> Array:
        """How far each is from its command, (J, N)."""
        forward = self.forward
        return (
            forward.terms.owners[forward.layout.rows[Space.SHAFT]] * forward.weights @ self.products
        )

    def frames(self) -> Array:
        """The tool's, (N, 4, 4)."""
        twists = self.correction(self.twists).T
        frames = transforms(twists)
        frames[:, :3, :3] = frames[:, :3, :3] @ self.placed[-1, :3].T
        frames[:, :3, 3] += self.placed[-1, 3].T
        return frames

    def _multiply(self, uses: list[Use], chosen: Indices, out: Array) -> None:
        for use in uses:
            self._signals[use.rows] = use.signal.values(self, use.orders)
        np.multiply.reduce(self._signals.take(chosen, axis=0), axis=0, out=out)

    def _fill(self, table: Array, motions: Array) -> None:
        """The chain's directions, from those of its frames: (K + 1, 6, ·, N)."""
        rows, chain = self.forward.layout.rows, self.forward.chain
        table[rows[Space.FRAME]] = motions.reshape(-1, *motions.shape[2:])
        table[rows[Space.JOINT]] = joints = joint_motions(motions, chain.sliding)
        motors = chain.drive.T @ joints.reshape(len(joints), -1)
        table[rows[Space.MOTOR]] = table[rows[Space.SHAFT]] = motors.reshape(-1, *joints.shape[1:])

    def _fill_tip(self, table: Array) -> None:
        rows, axes = self.forward.layout.rows, self.forward.plan.axes
        table[rows[Space.AXIS]], table[rows[Space.OUTWARD]] = axes, self.outward
        if self._world is not None:
            spins, pivots = self._world
            world, spatial = table[rows[Space.WORLD]], min(len(axes), 3)
            world[:spatial] = axes[:spatial]
            world[3:, :spatial] = cross(spins, self.placed[-1, 3] - pivots)[:, :spatial]

    def _move_world(self, twists: Array) -> tuple[Array, Array]:
        """Move each pose by its own twist (6, N). Gives the axes of its rotation, and its pivot."""
        pivot = in_space(self.forward.tip_box.centre)[:, None]
        self.placed[:, 3] -= pivot
        self._turns = transforms(twists.T)[:, :3, :3]
        self.placed = np.einsum("nij,kcjn->kcin", self._turns, self.placed)
        self.placed[:, 3] += pivot + twists[:3]
        return left_jacobians(twists[3:].T).T, pivot + twists[:3]
