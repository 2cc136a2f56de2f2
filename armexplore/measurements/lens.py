"""A pinhole camera with Brown's distortion, as OpenCV and ROS's `plumb_bob` have it.

    (x, y) = (X, Y) / Z,      r² = x² + y²
    x′ = x (1 + k₁ r² + k₂ r⁴ + k₃ r⁶) + 2 p₁ x y + p₂ (r² + 2 x²),      u = fx x′ + cx

and likewise for y′ and v. The camera looks along z, with x to the right and y down.
"""

from typing import NamedTuple

import numpy as np

from armexplore.core.arrays import Array, Mask

PRIORS = np.array([0.7, 0.003, 0.03, 0.03, 0.3, 0.2, 0.001, 0.001, 0.1])
"""Of log(fx / width), log(fy / fx), the centre's offset in widths, and k₁, k₂, p₁, p₂ and k₃."""

USUAL_FOCAL = np.log(0.8)

_WIDEST = 4.0
"""The tangent of the angle from the axis beyond which no such lens sees, 76°."""
_RADII = np.linspace(0, _WIDEST, 2001)


class Lens(NamedTuple):
    size: tuple[int, int]
    """The picture's width and height."""
    unknowns: Array
    """As in `PRIORS`."""

    @classmethod
    def usual(cls, size: tuple[int, int]) -> "Lens":
        """A first guess: 64° across, with no distortion."""
        return cls(size, USUAL_FOCAL * np.eye(len(PRIORS))[0])

    @property
    def focal(self) -> Array:
        """fx and fy, in pixels."""
        return self.size[0] * np.exp(self.unknowns[:2].cumsum())

    @property
    def centre(self) -> Array:
        return (np.array(self.size) - 1) / 2 + self.size[0] * self.unknowns[2:4]

    @property
    def matrix(self) -> Array:
        """OpenCV's camera matrix, (3, 3)."""
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def distortion(self) -> Array:
        """k₁, k₂, p₁, p₂ and k₃, which is OpenCV's order."""
        return self.unknowns[4:]

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        """Pixels (..., 2) of points (..., 3), ∂/∂point (..., 2, 3) and ∂/∂unknowns (..., 2, 9).

        A point that the lens cannot see gets finite values, which mean nothing.
        """
        k1, k2, p1, p2, k3 = self.distortion
        depth = np.maximum(points[..., 2:], np.abs(points).max(-1, keepdims=True) / _WIDEST + 1e-12)
        flat = points[..., :2] / depth
        squared = (flat**2).sum(axis=-1, keepdims=True)
        gain = 1 + squared * (k1 + squared * (k2 + squared * k3))
        slope = k1 + squared * (2 * k2 + squared * 3 * k3)
        lean = np.array([p2, p1])
        gain = gain + 2 * (flat @ lean)[..., None]
        offsets = self.focal * (flat * gain + squared * lean)

        by_flat = flat[..., None] * (2 * slope * flat + 2 * lean)[..., None, :]
        by_flat += 2 * lean[:, None] * flat[..., None, :] + gain[..., None] * np.eye(2)
        by_flat *= self.focal[:, None] / depth[..., None]
        by_point = np.concatenate([by_flat, -(by_flat * flat[..., None, :]).sum(-1)[..., None]], -1)

        radial, by_lean = self.focal * flat * squared, 2 * flat[..., None] * flat[..., None, :]
        by_lean = self.focal[:, None] * (by_lean + squared[..., None] * np.eye(2))
        by_centre = np.broadcast_to(self.size[0] * np.eye(2), by_lean.shape)
        columns = [offsets, offsets * [0, 1], by_centre[..., 0], by_centre[..., 1]]
        columns += [radial, radial * squared, by_lean[..., 1], by_lean[..., 0], radial * squared**2]
        return offsets + self.centre, by_point, np.stack(columns, axis=-1)

    def covers(self, points: Array) -> Mask:
        """Whether points (..., 3) are ahead, and inside the angle at which the distortion folds."""
        return np.asarray(self._profile()[0][-1] * points[..., 2] > np.hypot(*points.T[:2]).T)

    def frames(self, pixels: Array) -> Mask:
        """Whether pixels (..., 2) are inside the picture."""
        return np.asarray(((pixels >= -0.5) & (pixels <= np.array(self.size) - 0.5)).all(axis=-1))

    def rays(self, pixels: Array) -> Array:
        """The unit vectors (..., 3) that pixels (..., 2) look along."""
        (radii, bent), lean = self._profile(), self.distortion[[3, 2]]
        seen, flat = (pixels - self.centre) / self.focal, np.zeros_like(pixels)
        for _ in range(4):
            rest = seen - 2 * flat * (flat @ lean)[..., None] - (flat**2).sum(-1)[..., None] * lean
            radius = np.linalg.norm(rest, axis=-1, keepdims=True) + 1e-12
            flat = rest * np.interp(radius, bent, radii) / radius
        rays = np.concatenate([flat, np.ones_like(radius)], axis=-1)
        return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True))

    def _profile(self) -> tuple[Array, Array]:
        """Radii before and after the radial distortion, for as long as both grow."""
        k1, k2, _, _, k3 = self.distortion
        bent = _RADII * np.polyval([k3, k2, k1, 1], _RADII**2)
        end = 1 + np.append(np.diff(bent) <= 0, True).argmax()
        return _RADII[:end], bent[:end]
