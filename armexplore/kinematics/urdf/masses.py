"""The masses of a drawing's links, gathered on the joints that carry them."""

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import Drawing
from armexplore.kinematics.chain import Chain
from armexplore.kinematics.urdf.drawing import Bodies
from armexplore.kinematics.urdf.tree import numbers_in

TOKEN_MASS = 0.001
"""Simulators want every link to weigh something. A mass this small stands for none, kg."""


def mass_moments(drawing: Drawing) -> Array:
    """For each joint of the drawing's chain, [m·x, m·y, m·z, m] of all that it alone moves: (K, 4).

    Row k is in the chain's frame k + 1. Side branches count as they are held, or else at zero.
    A drawing that gives no masses has only zeros.
    """
    bodies = Bodies(drawing)
    moments = np.zeros((len(bodies.chain.frames), 4))
    for link in bodies.tree.robot.findall("link"):
        (mass,) = numbers_in(link, "inertial/mass", "value", "0")
        if mass > TOKEN_MASS:
            body, frame = bodies.locate(link.attrib["name"])
            centre = numbers_in(link, "inertial/origin", "xyz", "0 0 0")
            moments[body] += mass * frame @ [*centre, 1]
    return moments[1:]


def rod_moments(chain: Chain) -> Array:
    """Like `mass_moments`, for links that are rods of 1 kg/m."""
    starts = np.linalg.inv(chain.frames[1:])[:, :3, 3]
    return np.linalg.norm(starts, axis=1)[:, None] * np.c_[starts / 2, np.ones(len(starts))]
