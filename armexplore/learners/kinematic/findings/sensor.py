"""The figures of the sensor: where it is, its lens, and its faults."""

from typing import TYPE_CHECKING

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.kinematics.chain import twists_of
from armexplore.learners.kinematic.families.history import LAG
from armexplore.learners.kinematic.families.rigid import SENSOR
from armexplore.learners.kinematic.findings.figure import DEGREES, MM, DisplayUnit, Figure
from armexplore.measurements.mounted import Mounted, inverse
from armexplore.measurements.pixels import Pixels
from armexplore.measurements.position import Position

if TYPE_CHECKING:
    from armexplore.learners.kinematic.model import KinematicModel

_PIXELS = DisplayUnit("px")


def sensor_figures(model: "KinematicModel", weights: Array) -> list[Figure]:
    """For the estimate's weights and their nudges, (1 + Q, P)."""
    sensor, terms, figures = model.sensor, model.forward.terms, []
    unknowns = weights[:, terms.of(SENSOR)]
    if isinstance(sensor, Mounted) and (sensor.on_wrist or not isinstance(sensor, Position)):
        figures += _hand_eye(model, sensor, weights, unknowns)
    if isinstance(sensor, Pixels):
        figures += _lens(sensor, unknowns)
    if (lagging := terms.of(LAG)).any():
        moves = weights[:, lagging] @ (terms.orders[0, lagging] + 1) / len(model.spec.joints)
        figures.append(Figure("Lag of the sensor", moves, DisplayUnit("moves")))
    return figures


def _hand_eye(
    model: "KinematicModel", sensor: Mounted, weights: Array, unknowns: Array
) -> list[Figure]:
    """`model.sensor_pose()`, as a place and a rotation vector."""
    try:
        pose = model.sensor_pose()
    except BadInput:  # no drawing says where the base or the tip link is
        return []
    frames = model.forward.chain_for(weights).frames
    holders = frames[:, -1] if sensor.on_wrist else inverse(frames[:, 0])
    held = holders @ np.array([sensor.sensor_frame(values) for values in unknowns])
    moved = inverse(held[0]) @ held
    places = (pose @ moved)[:, :3, 3]
    # Only the nudges' own small turns are differenced, as the whole one may be at a half turn.
    turns = twists_of(pose)[3:] + twists_of(moved)[:, 3:] @ pose[:3, :3].T
    where = "the tip link" if sensor.on_wrist else "the base"
    return [
        Figure(f"Sensor's {what} {axis} in {where}", values, unit)
        for what, parts, unit in (("place", places, MM), ("rotation", turns, DEGREES))
        for axis, values in zip("xyz", parts.T, strict=True)
    ]


def _lens(camera: Pixels, unknowns: Array) -> list[Figure]:
    lenses = [camera.lens(values) for values in unknowns]
    columns = np.array([[*lens.focal, *lens.centre, *lens.distortion] for lens in lenses]).T
    names = [f"{what}, {axis}" for what in ("Focal length", "Principal point") for axis in "xy"]
    names += [f"Lens distortion, {name}" for name in ("k1", "k2", "p1", "p2", "k3")]
    return [
        Figure(name, values, _PIXELS if index < 4 else DisplayUnit(""))
        for index, (name, values) in enumerate(zip(names, columns, strict=True))
    ]
