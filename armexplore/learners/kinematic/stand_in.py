"""The rigid chain that stands in for a whole model, where only links and joints can be had.

It is fitted to the model's own predictions. Sag and uneven travel are no part of it, and a fit to
positions alone would chase them with twists that hardly move the tip, but that turn the tool by
degrees. So the tool's rotation is fitted too, and the drawing is a prior on every frame.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.kinematics.assembly import Assembly, between
from armexplore.kinematics.chain import ODD_RATIO, Chain, tip_motions, transforms, twists_of
from armexplore.learners.kinematic.families.rigid import OFFSET, SHIFT, TILT
from armexplore.learners.kinematic.view import Mounting
from armexplore.measurements.mounted import Mounted, inverse

if TYPE_CHECKING:
    from armexplore.learners.kinematic.model import KinematicModel

_WELL_KNOWN = 3
"""A model is well known where it is at most this many times as unsure as at the samples."""
_READINGS = np.array([3000, 1000])
"""The predicted positions, and the rotations, weigh as much as so many readings would, with the
misfit as their noise. On an SO-101, ten times as many gain 1% in position."""
_UNDRAWN = 0.1
"""How far the frames of a chain with no drawing may stray, in radians or arm sizes."""
_BUILT_SO = 2 * np.pi * ODD_RATIO
"""What an odd ratio comes to in one turn of its motor, rad."""
_STEPS = 8
_FLOOR = 1e-9


@dataclass(frozen=True, eq=False)
class Rigid:
    assembly: Assembly
    loss: float
    """The RMS distance from its tips to the full model's, where that is well known, m."""

    @property
    def chain(self) -> Chain:
        return self.assembly.chain


def _well_known(model: "KinematicModel") -> Array:
    """Poses of the region at which the model is well known, and the visited ones: (N, J)."""
    poses = model.summary.poses
    known = model.uncertainty(poses) < _WELL_KNOWN * model.accuracy.error_visited
    return np.concatenate([poses[known], model.summary.visited])


def on_wrist(model: "KinematicModel") -> bool:
    return isinstance(model.sensor, Mounted) and model.sensor.on_wrist


def rigid_stand_in(model: "KinematicModel") -> Rigid:
    poses = _well_known(model)
    try:
        mounting = Mounting.of(model.forward, model.spec)
    except BadInput:  # there is no drawing, or the arm has other joints
        assembly = _undrawn(model, poses)
    else:
        assembly = _drawn(model, poses, mounting)
    tips = model.predict(poses)[:, :3]
    misses = assembly.chain.tips(poses)[:, : tips.shape[1]] - tips
    return Rigid(assembly, float(np.sqrt((misses**2).sum(axis=1).mean())))


def _undrawn(model: "KinematicModel", poses: Array) -> Assembly:
    forward = model.forward
    chain = forward.chain_for(forward.weights)
    chain = replace(chain, drive=_designed_drive(model, chain)).rezeroed(-forward.angle_box.centre)
    spreads = np.full((len(chain.frames), 6), _UNDRAWN) * _twist_units(model)
    readings = _READINGS * [1, model.measurement.sees_rotation]
    return Assembly(_fitted(model, poses, chain, chain, spreads, readings))


def _drawn(model: "KinematicModel", poses: Array, mounting: Mounting) -> Assembly:
    """The base and the tool stay where the model found them, so only the joints' origins move."""
    from armexplore.kinematics.urdf.drawing import nominal_chain

    assert model.spec.drawing
    drawn, found, ends = nominal_chain(model.spec.drawing), mounting.aligned, model.ends
    meant = drawn.drive * np.where(np.vecdot(drawn.drive, found.drive) < 0, -1, 1)[:, None]
    near = np.abs(found.drive - meant) < ODD_RATIO * np.abs(meant)
    drive = np.where(near, meant, _designed_drive(model, found))
    found = replace(found, drive=drive).rezeroed(-model.forward.angle_box.centre)

    base = np.eye(4) if ends.at_base else mounting.base
    tool = inverse(mounting.tip_link)
    if not model.measurement.sees_rotation:  # a point has the tip link's axes
        tool[:3, :3] = np.eye(3)
    name = "wrist_sensor" if on_wrist(model) else "measured_tip"
    assembly = Assembly(replace(drawn, drive=drive), True, base, tool, name, not ends.at_tip_link)
    prior, frames = assembly.chain, found.frames.copy()
    frames[0], frames[-1] = base @ np.linalg.solve(mounting.base, frames[0]), prior.frames[-1]
    start = replace(found, frames=frames)

    typical = [SHIFT.prior.typical] * 3 + [TILT.prior.typical] * 2 + [OFFSET.prior.typical]
    spreads = np.hypot(
        typical * _twist_units(model), twists_of(inverse(start.frames) @ prior.frames)
    )
    spreads[-1] = 0.0
    fitted = _fitted(model, poses, start, prior, spreads, _READINGS)
    last = inverse(tool) if assembly.ends_at_tool else np.eye(4)
    return replace(assembly, arm=between(inverse(base), fitted, last))


def _designed_drive(model: "KinematicModel", chain: Chain) -> Array:
    """A small ratio is no mere error if its motor turns far enough to move the joint a long way."""
    designed, forward = chain.designed_drive(), model.forward
    travel = np.abs(chain.drive - designed) * forward.angle_box.span
    far = travel > _BUILT_SO * forward.joint_units(model.summary.size)[:, None]
    return np.where(far, chain.drive, designed)


def _fitted(
    model: "KinematicModel",
    poses: Array,
    chain: Chain,
    prior: Chain,
    spreads: Array,
    readings: Array,
) -> Chain:
    """Gauss–Newton from `chain`. Its frames differ from the `prior`'s by `spreads` (K + 1, 6).

    Position and rotation each have a variance: their own misfit, and the model's doubt of them.
    """
    targets, at = model.predict_pose(poses), model.view.forward.evaluate(model.summary.visited)
    turning = (model.view.doubts(at, of_rotation=True) ** 2).sum(axis=(0, 2)).mean()
    doubts = np.array([model.accuracy.error_visited**2, turning]) + _FLOOR**2
    if model.predict(poses[0]).size == 2:  # out of the plane of its readings, it knows no better
        misses = _misses(prior.sweep(prior.drive @ poses.T), targets)
        targets[:, 2, 3] -= misses[0, 2]
        unseen = transforms(misses.reshape(6, -1).T * [0, 0, 0, -1, -1, 0])
        targets[:, :3, :3] = unseen[:, :3, :3] @ targets[:, :3, :3]
    for _ in range(_STEPS):
        placed = chain.sweep(chain.drive @ poses.T)
        misses, spins = _misses(placed, targets), np.hstack([0 * placed[:, :3], placed[:, :3]])
        motions = np.stack([tip_motions(placed), spins], axis=2)  # (K + 1, 6, 2, 3, N)
        variances = ((misses**2).sum(axis=1).mean(axis=1) + doubts) / 3
        weights = np.sqrt(readings / len(poses) / variances)[:, None, None]
        design = (motions * weights).reshape(spreads.size, -1) * spreads.reshape(-1, 1)
        back = twists_of(inverse(chain.frames) @ prior.frames) / (spreads + _FLOOR)
        pull = design @ (misses * weights).ravel() + back.ravel()
        step = np.linalg.solve(design @ design.T + np.eye(spreads.size), pull)
        chain = chain.nudged(step.reshape(spreads.shape) * spreads)
    return chain


def _misses(placed: Array, targets: Array) -> Array:
    """The shifts and the turns (2, 3, N) from a sweep's tool to some frames (N, 4, 4)."""
    gaps = targets.copy()
    gaps[:, :3, :3] = targets[:, :3, :3] @ placed[-1, :3].transpose(2, 0, 1)
    gaps[:, :3, 3] -= placed[-1, 3].T
    return twists_of(gaps).T.reshape(2, 3, -1)


def _twist_units(model: "KinematicModel") -> Array:
    return np.repeat([model.summary.size, 1.0], 3)
