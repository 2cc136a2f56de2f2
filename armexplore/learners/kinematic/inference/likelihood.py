"""The likelihood of sound readings, as a linear model about the present chain.

    reading − expected = Φ (weights − applied) + noise,      noise ~ N(0, Σ)
    Σ = Σⱼ σⱼ² dⱼ dⱼᵀ + diag(σₘ²)

Each motor's noise σⱼ reaches the reading along that motor's direction dⱼ, and each of the reading's
coordinates adds its own σₘ.
"""

from dataclasses import dataclass

import numpy as np

from armexplore.core.arrays import Array
from armexplore.kinematics.chain import cross
from armexplore.learners.kinematic.forward import State
from armexplore.learners.kinematic.inference.small_matrices import (
    outer_sums,
    transformed,
    whitening,
)
from armexplore.learners.kinematic.inference.variances import evidence_derivatives
from armexplore.learners.kinematic.terms import Space
from armexplore.measurements.measurement import Measurement

_CURVATURE = 12.0
"""Across a noisy joint's arc, the tip scatters by twice the squared second-order bias. That is χ²
and not normal, and it takes this multiple to bring the normal tail out as far as its own."""


class Readout:
    """What a measurement makes of the arm's state at N poses."""

    def __init__(self, at: State, measurement: Measurement, readings: Array | None = None) -> None:
        rows = at.forward.layout.rows
        local = measurement.linearise(at.tool, at.forward.unknowns, readings)
        self.seen = ~np.isnan(local.residuals)
        self.residuals = np.where(self.seen, local.residuals, 0.0)
        """(M, N), and zero where hidden, as all else is."""
        self.by_twist, self.directions = local.by_twist, at.velocities
        """How fast each direction moves the reading, (directions, M, N)."""
        if local.by_twist is not None:
            self.by_twist = local.by_twist * self.seen[:, None]
            self.directions = transformed(self.by_twist, at.twists)
        for space, own in (Space.UNKNOWN, local.by_unknowns), (Space.SHAFT, local.by_shaft):
            if own is not None:
                self.directions[rows[space]] += own * self.seen
        self.shafts = self.directions[rows[Space.SHAFT]]

    def covariance(self, levels: Array) -> Array:
        """Σ (M, M, N), from the noise's standard deviations (J + M,). A hidden coordinate has 1."""
        motors = len(self.shafts)
        covariance = outer_sums(self.shafts * levels[:motors, None, None])
        np.einsum("iin->in", covariance)[:] += np.where(self.seen, levels[motors:, None] ** 2, 1.0)
        return covariance

    def tip_noise(self, levels: Array) -> float:
        """The RMS distance from the tip that one reading alone implies to the true one."""
        covariances = self.covariance(levels).T
        if self.by_twist is not None:
            to_tip = np.linalg.pinv(self.by_twist.transpose(2, 0, 1), rtol=1e-9)[:, :3]
            covariances = to_tip @ covariances @ to_tip.mT
        return float(np.sqrt(np.einsum("nii->n", covariances).mean()))


@dataclass(frozen=True, eq=False)
class NormalEquations:
    gram: Array
    """ΦᵀΦ"""
    rhs: Array
    """Φᵀy"""
    squares: float
    """yᵀy"""
    count: float
    """The length of y."""

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        return NormalEquations(*(a + vars(other)[name] for name, a in vars(self).items()))

    def about(self, origin: Array) -> "NormalEquations":
        """For the weights less `origin`."""
        pushed = self.gram @ origin
        squares = self.squares + float(origin @ (pushed - 2 * self.rhs))
        return NormalEquations(self.gram, self.rhs - pushed, squares, self.count)


class Linearisation:
    """N readings, whitened by their noise: targets ≈ (weights − applied) · features."""

    def __init__(self, at: State, measurement: Measurement, readings: Array, levels: Array) -> None:
        readout, layout = Readout(at, measurement, readings), at.forward.layout
        residuals, by_twist, seen = readout.residuals, readout.by_twist, readout.seen
        bias = second_order_bias(at, levels[: layout.motors])
        bias = bias if by_twist is None else transformed(by_twist[:, : len(bias)], bias)
        covariance = readout.covariance(levels) + _CURVATURE * bias * bias[:, None]
        if at.when is not None and at.when.moves[0] == 0:  # from which side is not known
            play = readout.shafts[..., 0] * at.forward.half_play()[:, None]
            covariance[..., 0] += play.T @ play / 2
        white = whitening(covariance)
        self.directions = transformed(white, readout.directions)
        self.targets = transformed(white, residuals - bias)
        self.features = at.features(self.directions)
        self.log_volumes = -2 * np.log(np.einsum("iin->in", white)).sum(axis=0)
        """log det Σ, (N,)."""
        self.freedom = seen.sum(axis=0)
        """How many coordinates each reading has, (N,)."""
        sources = [self.directions[layout.rows[Space.SHAFT]], (white * seen).swapaxes(0, 1)]
        self._noise_sources = np.concatenate(sources) * levels[:, None, None]

    def information(self) -> Array:
        """In all these readings, about an amount of each direction."""
        return np.einsum("cdn,cdn->c", self.directions, self.directions)

    def residuals(self, change: Array) -> Array:
        """After a `change` of the weights from those applied, (M, N)."""
        fitted = change @ self.features.reshape(len(change), -1)
        return self.targets - fitted.reshape(self.targets.shape)

    def normal_equations(self, inliers: Array) -> NormalEquations:
        scale = np.sqrt(inliers)
        design = (self.features * scale).reshape(len(self.features), -1)
        targets = (self.targets * scale).ravel()
        squares, count = float(targets @ targets), float(inliers @ self.freedom)
        return NormalEquations(design @ design.T, design @ targets, squares, count)

    def noise_derivatives(self, residuals: Array, left: Array, used: Array) -> tuple[Array, Array]:
        """Of the log evidence in the log noise variances, from the `used` readings (N,).

        `left` (M, M, N) is the share of each reading's noise that stays in its residual.
        """
        sources = self._noise_sources * used
        means = np.einsum("kin,in->kn", sources, residuals)
        determined = transformed(sources, transformed(left, sources))
        slope, curvature = evidence_derivatives(means, determined)
        # A level that is far too high would only halve at each step. With the secant to MacKay's
        # fixed point as the curvature, it falls all the way.
        ratios = (1 + 2 * slope / (np.einsum("kkn->k", determined) + 1e-12)).clip(1e-3, 0.999)
        secant = np.sqrt(3 * (ratios - 1) / np.log(ratios) / (2 + ratios))
        return slope, curvature * secant * secant[:, None]


def second_order_bias(at: State, motor_noise: Array) -> Array:
    """The mean of the noisy tip less the noise-free one, (D, N).

    A noisy joint scatters the tip along an arc, whose mean lies inside it: by half the sum of
    covariance(k, l) · axis(k) × ∂tip/∂travel(l), for joint k not after joint l.
    """
    chain, axes = at.forward.chain, at.placed[:-1, 2]
    covariance = (chain.drive * motor_noise**2) @ chain.drive.T
    pairs = (np.triu(covariance) - np.diag(covariance.diagonal()) / 2) * ~chain.sliding[:, None]
    swings = cross(axes, at.placed[-1, 3] - at.placed[:-1, 3])
    velocities = np.where(chain.sliding[:, None, None], axes, swings)
    turning = (pairs.T @ axes.reshape(len(axes), -1)).reshape(axes.shape)
    bias = np.zeros_like(at.origin)
    bias[:3] = cross(turning, velocities).sum(axis=0)[: len(bias)]
    return bias
