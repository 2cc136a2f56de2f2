"""A drawing, rewritten as a URDF that PyBullet is sure to load.

PyBullet refuses a file with a mesh missing, ignores mimic joints, and cannot move a link that has
no inertia. The rewritten arm is the links from the root to the tip, with nothing to collide with.
"""

from copy import deepcopy
from pathlib import Path

import numpy as np
from lxml import etree

from armexplore.core.arrays import Array
from armexplore.core.spec import Drawing
from armexplore.kinematics.urdf.drawing import is_driven, placement
from armexplore.kinematics.urdf.masses import TOKEN_MASS
from armexplore.kinematics.urdf.meshes import find_mesh
from armexplore.kinematics.urdf.tree import Element, Tree
from armexplore.kinematics.urdf.writing import (
    as_text,
    draw_rod,
    make_movable,
    new_joint,
    set_numbers,
    set_origin,
)

_ROD_DENSITY = 1.0  # kg/m
_ROD_RADIUS = 0.02  # as a share of the arm's length
_NO_LIMIT = 1e9
"""The safety check keeps the limits. An end stop would cut off the noise there."""


def body_urdf(drawing: Drawing, length: float, meshes: Path | None) -> str:
    """The arm, of about this whole `length`. Its last link's centre of mass is the tip.

    With `meshes`, the URDF's own folder, links keep those of their shapes that can be found.
    """
    tree = Tree(drawing.urdf)
    joints = tree.path(drawing.tip_link)
    originals = {link.get("name"): link for link in tree.robot.findall("link")}
    names = [joints[0].parent, *(joint.child for joint in joints)]
    frames = [*(placement(tree, joint, drawing) for joint in joints), np.eye(4)]
    robot, radius = etree.Element("robot", name="arm"), _ROD_RADIUS * length
    for k, (name, frame) in enumerate(zip(names, frames, strict=True)):
        link = etree.SubElement(robot, "link", name=f"link_{k}")
        link.append(_inertial(originals[name], frame[:3, 3], radius))
        link.extend(_shapes(originals[name], meshes) if meshes else [])
        if link.find("visual") is None:
            draw_rod(link, frame[:3, 3], radius)
        joint = new_joint(f"joint_{k}", f"link_{k}", f"link_{k + 1}")
        set_origin(joint, frame)
        if k < len(joints) and is_driven(tree, joints[k], drawing):
            make_movable(joint, joints[k].sliding, joints[k].axis, -_NO_LIMIT, _NO_LIMIT)
        robot.append(joint)
    tip = etree.SubElement(robot, "link", name=f"link_{len(names)}")
    tip.append(_rod_inertial(np.zeros(3), radius))
    return as_text(robot)


def _inertial(link: Element, end: Array, radius: float) -> Element:
    """The link's own, if it is that of a real body; or else a rod's, reaching to `end`."""
    paths = ("mass/@value", "inertia/@ixx", "inertia/@iyy", "inertia/@izz")
    mass, *moments = (float(str(link.xpath(f"number(inertial/{path})"))) for path in paths)
    if mass > TOKEN_MASS and all(moment > 0 for moment in moments):
        return deepcopy(link.findall("inertial")[0])
    return _rod_inertial(end, radius)


def _rod_inertial(end: Array, radius: float) -> Element:
    length = max(float(np.linalg.norm(end)), radius)
    mass = _ROD_DENSITY * length
    moments = mass * ((length**2 * np.eye(3) - np.outer(end, end)) / 12 + radius**2 * np.eye(3))
    inertial = etree.Element("inertial")
    set_numbers(inertial, "origin", xyz=end / 2)
    set_numbers(inertial, "mass", value=mass)
    pairs = zip(*np.triu_indices(3), strict=True)
    set_numbers(inertial, "inertia", **{f"i{'xyz'[i]}{'xyz'[j]}": moments[i, j] for i, j in pairs})
    return inertial


def _shapes(link: Element, folder: Path) -> list[Element]:
    shapes = []
    for visual in map(deepcopy, link.iterfind("visual[geometry]")):
        etree.strip_elements(visual, "material")
        if (mesh := visual.find("geometry/mesh")) is not None:
            if not (file := find_mesh(mesh.get("filename", ""), folder)):
                continue
            mesh.set("filename", str(file))
        shapes.append(visual)
    return shapes
