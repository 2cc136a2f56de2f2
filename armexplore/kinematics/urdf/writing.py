"""Writing URDF: single elements, and a whole plain arm."""

import math
import re
from collections.abc import Container

import numpy as np
from lxml import etree
from numpy.typing import ArrayLike

from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec, Drawing
from armexplore.errors import BadInput
from armexplore.kinematics.align import length_of
from armexplore.kinematics.chain import Chain
from armexplore.kinematics.urdf.tree import Element

_THICKNESS = 0.03
"""The radius of a drawn link, as a share of the arm's length."""
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]|\\$(?=[{(])")


def plain_urdf(chain: Chain, spec: ArmSpec) -> Drawing:
    """A rod for each link of `chain`. Each joint has the name and limits of its main motor.

    A joint with no motor of its own mimics the one that moves it most.
    """
    from scipy.optimize import linear_sum_assignment

    count, motors = chain.drive.shape
    if count < motors:
        raise BadInput(f"A plain URDF needs a joint for each of {motors} motors, not {count}.")
    powered = linear_sum_assignment(np.abs(chain.drive.T), maximize=True)[1].tolist()
    names: list[str] = []
    for name in (*spec.joints, "tip_joint"):
        names.append(unused(_NOT_XML.sub("_", name) or "joint", names))
    links = ["base", *(f"link_{k + 1}" for k in range(count)), "tip"]
    radius = _THICKNESS * length_of(chain)
    robot = etree.Element("robot", name=_NOT_XML.sub("_", spec.name) or "arm")
    robot.append(new_link(links[0]))
    for k, ratios in enumerate(chain.drive):
        j = powered.index(k) if k in powered else int(np.abs(ratios).argmax())
        name = names[j] if k in powered else unused(f"unpowered_{k + 1}", names)
        joint, link = new_joint(name, links[k], links[k + 1]), new_link(links[k + 1])
        set_origin(joint, chain.frames[k])
        share = 1.0 if k in powered else ratios[j]
        limits = sorted([share * spec.lower[j], share * spec.upper[j]])
        make_movable(joint, chain.sliding[k], [0, 0, 1], *limits)
        if k not in powered:
            set_numbers(joint, "mimic", multiplier=share).set("joint", names[j])
        draw_rod(link, chain.frames[k + 1, :3, 3], radius)
        robot.extend([joint, link])
    robot.extend([tip := new_joint(names[-1], links[-2], links[-1]), new_link(links[-1])])
    set_origin(tip, chain.frames[-1])
    etree.indent(robot)
    return Drawing(as_text(robot), links[-1], tuple(names[:-1]))


def as_text(robot: Element) -> str:
    """The whole document, to be saved as UTF-8."""
    body = etree.tostring(robot.getroottree(), encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def new_link(name: str) -> Element:
    """A link of a token mass, without which simulators warn or drop it."""
    link = etree.Element("link", name=name)
    inertial = etree.SubElement(link, "inertial")
    etree.SubElement(inertial, "mass", value="0.001")
    moments = dict.fromkeys(("ixx", "iyy", "izz"), "1e-6") | dict.fromkeys(
        ("ixy", "ixz", "iyz"), "0"
    )
    etree.SubElement(inertial, "inertia", moments)
    return link


def new_joint(name: str, parent: str, child: str) -> Element:
    joint = etree.Element("joint", name=name, type="fixed")
    etree.SubElement(joint, "parent", link=parent)
    etree.SubElement(joint, "child", link=child)
    return joint


def make_movable(
    joint: Element, sliding: bool, axis: ArrayLike, lower: float, upper: float
) -> None:
    joint.set("type", "prismatic" if sliding else "revolute")
    set_numbers(joint, "axis", xyz=axis)
    set_numbers(joint, "limit", lower=lower, upper=upper, effort=100, velocity=1)


def set_origin(owner: Element, frame: Array) -> None:
    """Write a frame (4, 4) as xyz, roll, pitch and yaw. It stays exact at a pitch of ±90°."""
    yaw = math.atan2(frame[1, 0], frame[0, 0]) if math.hypot(*frame[:2, 0]) > 1e-12 else 0.0
    forward = math.cos(yaw) * frame[0] + math.sin(yaw) * frame[1]
    left = math.cos(yaw) * frame[1] - math.sin(yaw) * frame[0]
    roll, pitch = math.atan2(-left[2], left[1]), math.atan2(-frame[2, 0], forward[0])
    set_numbers(owner, "origin", xyz=frame[:3, 3], rpy=[roll, pitch, yaw])


def set_numbers(owner: Element, tag: str, **attributes: ArrayLike) -> Element:
    """Set attributes of the child `tag`, which is added if it is not there."""
    element = owner.find(tag)
    if element is None:
        element = etree.SubElement(owner, tag)
    for name, values in attributes.items():
        element.set(name, " ".join(f"{round(v, 12) + 0.0:.15g}" for v in np.ravel(values).tolist()))
    return element


def draw_rod(link: Element, end: Array, radius: float) -> None:
    """Show a link as a cylinder from its origin to `end` (3,)."""
    length = np.linalg.norm(end)
    if length > 0:
        visual = etree.SubElement(link, "visual")
        pitch, yaw = math.atan2(math.hypot(*end[:2]), end[2]), math.atan2(end[1], end[0])
        set_numbers(visual, "origin", xyz=end / 2, rpy=[0, pitch, yaw])
        set_numbers(etree.SubElement(visual, "geometry"), "cylinder", radius=radius, length=length)
