"""A rigid serial chain: its forward kinematics, and their derivative in every parameter.

    tip = F₀ M₀(t₀) F₁ M₁(t₁) … F_K · origin,      t = drive · angles

Each Fₖ is a fixed frame, and Mₖ turns about or slides along that frame's z axis. A chain has K
joints and J motors. They differ where a joint mimics another, and `drive` is other than the
identity where a motor is reversed, geared, or coupled by a belt or a parallelogram.

Inside this file the samples are the last axis of every array, which keeps numpy's loops long.
Leading axes hold a batch of chains.
"""

from dataclasses import dataclass, replace

import numpy as np

from armexplore.core.arrays import Array, Indices, Mask

ODD_RATIO = 0.25
"""A drive ratio this far from a whole number was built so. A nearer one is only a little off."""

_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_SOURCES = np.array([0, 1, 0, 1, 2, 2, 3])
_MOVED = np.array(
    [
        [1.0, 0, 0, 1, 0, 0, 0],
        [0, 1, -1, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 1, 0, 1],
    ]
)
"""A frame's x, y, z and origin o after its joint has moved, from seven parts of them before:
cos x, cos y, sin x, sin y, slide z, z and o."""


@dataclass(frozen=True, eq=False)
class Chain:
    frames: Array
    """(..., K + 1, 4, 4). The last one places the tip."""
    sliding: Mask
    """(..., K)"""
    drive: Array
    """(..., K, J)"""

    def __getitem__(self, index: int | Indices | None) -> "Chain":
        """Some of a batch of chains. `None` makes a batch of one."""
        return Chain(self.frames[index], self.sliding[index], self.drive[index])

    def tips(self, angles: Array) -> Array:
        """Tips (N, 3) at poses (N, J)."""
        return self.points(angles)[..., -1, :]

    def points(self, angles: Array) -> Array:
        """The origin of each joint's frame, then the tip: (N, K + 1, 3)."""
        return np.moveaxis(self.sweep(self.drive @ angles.T)[..., 3, :, :], -1, -3)

    def skeleton(self, angles: Array) -> Array:
        """Like `points`, but each slid along its axis to lie nearest to the next: (N, K + 1, 3)."""
        local = np.zeros(self.frames.shape[:-1])
        local[..., 3] = 1.0
        for k in reversed(range(self.drive.shape[-2])):
            local[..., k, :] = np.vecdot(self.frames[..., k + 1, :, :], local[..., k + 1, None, :])
            local[..., k, :2] *= self.sliding[..., k, None]
        return np.einsum("...kc,...kcdn->...nkd", local, self.sweep(self.drive @ angles.T))

    def sweep(self, travel: Array) -> Array:
        """Every frame in the world, before its own joint moves, for joint travels (..., K, N).

        Returns (..., K + 1, 4, 3, N): the frame's x, y and z axes, then its origin.
        """
        *batch, joints, count = travel.shape
        gains = np.ones((*batch, joints, len(_SOURCES), 1, count))
        turn = travel - np.multiply(travel, self.sliding[..., None], out=gains[..., 4, 0, :])
        gains[..., 0:2, 0, :] = np.cos(turn)[..., None, :]
        gains[..., 2:4, 0, :] = np.sin(turn)[..., None, :]
        mixes = self.frames.mT @ _MOVED
        placed = np.empty((*batch, joints + 1, 4, 3, count))
        placed[..., 0, :, :, :] = self.frames.mT[..., 0, :, :3, None]
        flat = placed.reshape(*batch, joints + 1, 4, -1)
        for k in range(joints):
            parts = placed[..., k, :, :, :].take(_SOURCES, axis=-3)
            parts *= gains[..., k, :, :, :]
            parts = parts.reshape(*batch, len(_SOURCES), -1)
            np.matmul(mixes[..., k + 1, :, :], parts, out=flat[..., k + 1, :, :])
        return placed

    def rezeroed(self, angles: Array) -> "Chain":
        """The same chain, with its motors counted from the pose `angles` (..., J)."""
        travel = (self.drive @ angles[..., None])[..., 0]
        twists = np.zeros((*travel.shape[:-1], travel.shape[-1] + 1, 6))
        twists[..., :-1, 2] = travel * self.sliding
        twists[..., :-1, 5] = travel * ~self.sliding
        return self.nudged(twists)

    def designed_drive(self) -> Array:
        """`drive`, with each ratio that is nearly whole made so. A low gear stays as it is."""
        whole, sizes = self.drive.round(), np.abs(self.drive)
        geared = ~whole.any(axis=-1, keepdims=True) & (sizes == sizes.max(axis=-1, keepdims=True))
        return np.where((np.abs(self.drive - whole) < ODD_RATIO) & ~geared, whole, self.drive)

    def nudged(self, twists: Array) -> "Chain":
        """The chain with each frame shifted, then turned, along its own axes: (..., K + 1, 6)."""
        return replace(self, frames=self.frames @ transforms(twists))


def tip_motions(placed: Array) -> Array:
    """∂tip/∂twists of `Chain.nudged`, from a sweep: (..., K + 1, 6, 3, N)."""
    axes = placed[..., :3, :, :]
    levers = placed[..., -1:, 3:, :, :] - placed[..., 3:, :, :]
    return np.concatenate([axes, cross(axes, levers)], axis=-3)


def cross(a: Array, b: Array) -> Array:
    """a × b for vectors (..., 3, N), several times faster than `numpy.cross` for few samples."""
    product = a.take(_NEXT, -2) * b.take(_PREVIOUS, -2)
    product -= a.take(_PREVIOUS, -2) * b.take(_NEXT, -2)
    return product


def joint_motions(motions: Array, sliding: Mask) -> Array:
    """∂tip/∂travel, from `tip_motions`: (..., K, 3, N)."""
    return np.where(
        sliding[..., None, None], motions[..., :-1, 2, :, :], motions[..., :-1, 5, :, :]
    )


def transforms(twists: Array) -> Array:
    """Frames (..., 4, 4) from a translation and a rotation vector, (..., 6)."""
    skew, angle = _skew_and_angle(twists[..., 3:])
    frames = np.zeros((*twists.shape[:-1], 4, 4))
    frames[..., :3, :3] = np.sin(angle) / angle * skew
    frames[..., :3, :3] += 2 * (np.sin(angle / 2) / angle) ** 2 * (skew @ skew)
    frames[..., :3, 3] = twists[..., :3]
    return frames + np.eye(4)


def twists_of(frames: Array) -> Array:
    """The converse of `transforms`."""
    from scipy.spatial.transform import Rotation

    turns = Rotation.from_matrix(frames[..., :3, :3].reshape(-1, 3, 3)).as_rotvec()
    return np.concatenate([frames[..., :3, 3], turns.reshape(*frames.shape[:-2], 3)], axis=-1)


def left_jacobians(rotations: Array) -> Array:
    """∂angular velocity/∂rate of change, for rotation vectors (..., 3): (..., 3, 3)."""
    skew, angle = _skew_and_angle(rotations)
    first, second = 2 * (np.sin(angle / 2) / angle) ** 2, (1 - np.sin(angle) / angle) / angle**2
    return np.eye(3) + first * skew + second * (skew @ skew)


def skew(vectors: Array) -> Array:
    """The matrices (..., 3, 3) that take the cross product with vectors (..., 3)."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., _PREVIOUS, _NEXT] = vectors
    matrices[..., _NEXT, _PREVIOUS] = -vectors
    return matrices


def _skew_and_angle(rotations: Array) -> tuple[Array, Array]:
    return skew(rotations), np.sqrt((rotations**2).sum(axis=-1))[..., None, None] + 1e-100
