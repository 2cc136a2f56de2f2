"""Gaussian process regression (Rasmussen and Williams, 2006, chapters 2 and 5).

The tip's coordinates are independent and share one kernel. Every variance here is summed over
them. The signal's variance has a closed form, so the kernel itself has unit size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from armexplore.core.arrays import Array, squared_distances, thinned

_PRIOR_NOISE = 1e-4
_LEAST_NOISE = 1e-10
"""Keeps the covariance positive definite when poses repeat and readings are exact."""
_LENGTH_SPREAD, _NOISE_SPREAD = 0.7, 4.0
"""Standard deviations of the priors on the logarithms."""
_TUNING_SAMPLES = 300
_TUNING_STEPS = 20


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(a, b) = 1 + exp(−½ |(a − b) / lengths|²). The constant stands for the unknown mean."""

    lengths: Array
    noise: float
    """The variance of a reading, as a share of the signal's."""

    @classmethod
    def expected(cls, span: Array) -> Self:
        """The guess before any sample, for joints with these ranges (J,)."""
        return cls(np.where(span > 0, span / 2, 1.0), _PRIOR_NOISE)

    def __call__(self, first: Array, second: Array) -> Array:
        origin = first[:1] if len(first) else 0.0  # nearby, so that the distances keep their digits
        values = squared_distances(*((x - origin) / self.lengths for x in (first, second)))
        values *= -0.5
        np.exp(values, out=values)
        values += 1
        return values

    def whitener(self, angles: Array) -> Array:
        """L⁻¹, where L Lᵀ is the covariance of readings at `angles`: (N, N)."""
        covariance = self(angles, angles)
        covariance.flat[:: len(angles) + 1] += self.noise
        factor, failed = dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the covariance is not positive definite")
        return dtrtri(factor, lower=True, overwrite_c=True)[0]


@dataclass(frozen=True, eq=False)
class ConditionedProcess:
    """What a process believes after `tips` (N, D) at `angles` (N, J)."""

    kernel: Kernel
    angles: Array
    tips: Array
    whitener: Array

    @classmethod
    def of(cls, kernel: Kernel, angles: Array, tips: Array) -> Self:
        return cls(kernel, angles, tips, kernel.whitener(angles))

    def extended(self, angles: Array, tips: Array) -> Self:
        """The posterior of these samples, which are its own and one more, in O(N²)."""
        known = self.whiten(angles[-1:])[:, 0]
        pivot = np.sqrt(max(2 - float(known @ known), 0.0) + self.kernel.noise)
        whitener = np.zeros((len(angles), len(angles)))
        whitener[:-1, :-1] = self.whitener
        whitener[-1] = np.append(-known @ self.whitener, 1) / pivot
        return type(self)(self.kernel, angles, tips, whitener)

    @cached_property
    def centre(self) -> Array:
        return self.tips.mean(axis=0)

    @cached_property
    def whitened_tips(self) -> Array:
        return self.whitener @ (self.tips - self.centre)

    @cached_property
    def weights(self) -> Array:
        """The mean is `centre + kernel(poses, angles) @ weights`: (N, D)."""
        return self.whitener.T @ self.whitened_tips

    @cached_property
    def signal(self) -> float:
        """The likeliest variance of the signal, m². Until two readings differ, any will do."""
        return float((self.whitened_tips**2).sum()) / max(len(self.tips) - 1, 1) or 1.0

    @property
    def noise(self) -> float:
        """The variance of a reading, m²."""
        return self.signal * self.kernel.noise

    def whiten(self, poses: Array) -> Array:
        """L⁻¹ k(angles, poses): (N, A)."""
        return self.whitener @ self.kernel(self.angles, poses)

    def at(self, poses: Array) -> "Belief":
        return Belief(self, poses, self.whiten(poses))


@dataclass(frozen=True, eq=False)
class Belief:
    """A posterior at some poses (A, J)."""

    posterior: ConditionedProcess
    poses: Array
    whitened: Array

    @property
    def mean(self) -> Array:
        """(A, D)"""
        return self.posterior.centre + self.whitened.T @ self.posterior.whitened_tips

    @property
    def variance(self) -> Array:
        """(A,)"""
        explained = np.einsum("na,na->a", self.whitened, self.whitened)
        return self.posterior.signal * np.maximum(2 - explained, 0)

    def covariance(self, other: "Belief") -> Array:
        """(A, B)"""
        prior = self.posterior.kernel(self.poses, other.poses)
        return self.posterior.signal * (prior - self.whitened.T @ other.whitened)


def tuned_kernel(
    expected: Kernel, angles: Array, tips: Array, *, hold_lengths: bool = False
) -> Kernel:
    """The most probable kernel, by Fisher scoring on the marginal likelihood and a wide prior."""
    if not np.ptp(tips, axis=0).any():
        return expected
    rows = thinned(len(tips), _TUNING_SAMPLES)
    angles, tips = angles[rows], tips[rows]
    gaps = (angles.T[:, :, None] - angles.T[:, None, :]) ** 2  # (J, N, N)
    prior = np.log([*expected.lengths, expected.noise])
    precision = np.array([*[_LENGTH_SPREAD] * len(gaps), _NOISE_SPREAD]) ** -2
    kernel, logs = expected, prior
    for _ in range(_TUNING_STEPS):
        slope, information = _likelihood_slope(ConditionedProcess.of(kernel, angles, tips), gaps)
        slope -= precision * (logs - prior)
        information += np.diag(precision)
        noise_free = kernel.noise > 1.01 * _LEAST_NOISE or slope[-1] > 0
        free = np.array([*[not hold_lengths] * len(gaps), noise_free])
        step = np.zeros_like(logs)
        step[free] = np.linalg.solve(information[free][:, free], slope[free])
        logs = logs + step / max(1, np.abs(step[:-1]).max() / 0.5, abs(step[-1]) / 2)
        logs[-1] = max(logs[-1], np.log(_LEAST_NOISE))
        kernel = Kernel(np.exp(logs[:-1]), float(np.exp(logs[-1])))
        if step @ slope < 0.1:
            break
    return kernel


def _likelihood_slope(posterior: ConditionedProcess, gaps: Array) -> tuple[Array, Array]:
    """The gradient and Fisher information in the logarithms of the lengths and of the noise."""
    kernel, (count, coordinates) = posterior.kernel, posterior.tips.shape
    inverse = posterior.whitener.T @ posterior.whitener
    by_length = gaps * (kernel(posterior.angles, posterior.angles) - 1)
    by_length /= kernel.lengths[:, None, None] ** 2
    ratios = np.concatenate([inverse @ by_length, kernel.noise * inverse[None]])  # K⁻¹ ∂K
    traces = np.trace(ratios, axis1=1, axis2=2)
    fits = ((ratios @ posterior.weights) * (posterior.tips - posterior.centre)).sum(axis=(1, 2))
    products = np.einsum("pab,qba->pq", ratios, ratios) - np.outer(traces, traces) / count
    return coordinates / 2 * (fits / posterior.signal - traces), coordinates / 2 * products
