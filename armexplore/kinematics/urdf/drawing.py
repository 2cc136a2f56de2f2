"""An arm's drawing: which part of a URDF is the arm, and the rigid chain that it describes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.inputs import about, open_text
from armexplore.core.spec import MAX_JOINTS, ArmSpec, Drawing
from armexplore.errors import BadInput, UnknownName
from armexplore.kinematics.chain import Chain, transforms
from armexplore.kinematics.urdf.meshes import read_hulls
from armexplore.kinematics.urdf.tree import MAX_BYTES, Joint, Tree
from armexplore.kinematics.urdf.writing import plain_urdf

MAX_CHAIN = 64
"""Moving joints from the root to the tip, those that mimic included."""

_TOOL_FRAME = re.compile(
    r"(?<![a-z])(tcp|tool|tip|eef?|end_?effector|grasp_?(target|frame|point)|gripper_frame)(?![a-z])"
)
_MOST_LISTED = 20
_SAME_PLACE = 0.02  # rad


class JointRanges(NamedTuple):
    names: tuple[str, ...]
    lower: Array
    upper: Array
    sliding: tuple[bool, ...]


def read_drawing(
    path: Path | str,
    tip_link: str | None = None,
    joints: Sequence[str] | None = None,
    held: Mapping[str, float] | None = None,
) -> Drawing:
    """The arm in a URDF file, with a hull of each mesh that is found.

    The tip is by default the only end that moves, or else the only one named as a tool frame.
    `joints` are by default all that move the tip, apart from those that are `held` or that mimic.
    """
    with open_text(Path(path), MAX_BYTES) as file:
        text = file.read()
    with about(str(path)):
        tree, held = Tree(text), dict(held or {})
        tip_link = tip_link or _clear_tip(tree)
        if joints is None:
            joints = [name for name in _leaders(tree, tip_link) if name not in held]
        drawing = Drawing(text, tip_link, tuple(joints), held)
        chain_in(tree, drawing)
        _ranges(tree, drawing)
        return replace(drawing, hulls=read_hulls(tree, Path(path).resolve().parent))


def nominal_chain(drawing: Drawing) -> Chain:
    """The chain from the URDF's root to its tip, driven by `drawing.joints`."""
    with about("the arm's URDF"):
        return chain_in(Tree(drawing.urdf), drawing)


def describe_joints(drawing: Drawing) -> JointRanges:
    """The explored joints. One that turns without limits is given one full turn."""
    with about("the arm's URDF"):
        return _ranges(Tree(drawing.urdf), drawing)


def drawn_spec(drawing: Drawing, **options: Any) -> ArmSpec:
    """An arm with the drawing's joints and limits. The `options` are those of `ArmSpec.create`."""
    joints, lower, upper, sliding = describe_joints(drawing)
    return ArmSpec.create(lower, upper, joints=joints, sliding=sliding, drawing=drawing, **options)


def check_held_as_in(arm: ArmSpec, other: ArmSpec, what: str) -> None:
    """Refuse a model or a log from when a joint that moves the tip was held elsewhere."""
    if not (arm.drawing and other.drawing):
        return
    now, then = arm.drawing.held, other.drawing.held
    for name in _leaders(Tree(arm.drawing.urdf), arm.drawing.tip_link):
        if name in now and name in then and abs(now[name] - then[name]) > _SAME_PLACE:
            raise BadInput(
                f"{what} is of this arm with {name} held at {math.degrees(then[name]):.0f}°, and "
                f"it is now at {math.degrees(now[name]):.0f}°. Turn it back, or make a new model. "
                "In an arm file, `hold_deg` keeps a joint in one place."
            )


def planar_drawing(lengths: Sequence[float], joints: Sequence[str]) -> Drawing:
    """An arm that turns in the x-y plane, and lies along x when its joints are at zero."""
    count = len(joints)
    if len(lengths) != count or not all(0 < length < math.inf for length in lengths):
        raise BadInput(f"Give a length above zero for each of {count} links, not {list(lengths)}.")
    twists = np.zeros((count + 1, 6))
    twists[1:, 0] = lengths
    chain = Chain(transforms(twists), np.zeros(count, dtype=bool), np.eye(count))
    spec = ArmSpec.create([-math.pi] * count, [math.pi] * count, joints=joints)
    return replace(plain_urdf(chain, spec), layered=True)


def chain_in(tree: Tree, drawing: Drawing) -> Chain:
    """`nominal_chain`, for a drawing whose text is parsed already."""
    _check_names(tree, drawing)
    frames, sliding, drive = [np.eye(4)], [], []
    for joint in tree.path(drawing.tip_link):
        frames[-1] = frames[-1] @ placement(tree, joint, drawing)
        if is_driven(tree, joint, drawing):
            follows, upright = tree.follows(joint), z_along(joint.axis)
            frames[-1:] = frames[-1] @ upright, upright.T
            sliding.append(joint.sliding)
            drive.append([follows.multiplier * (name == follows.leader) for name in drawing.joints])
    if not drive:
        raise BadInput(f"no explored joint moves {drawing.tip_link!r}. Name another tip link.")
    if len(drive) > MAX_CHAIN:
        raise BadInput(f"over {MAX_CHAIN} joints move {drawing.tip_link!r}, the limit.")
    return Chain(np.array(frames), np.array(sliding), np.array(drive))


class Bodies:
    """The rigid bodies that a drawing's links make up.

    Body 0 is fixed in the root's frame. Body k is what the chain's joint k − 1 alone moves, and is
    fixed in the chain's frame k. Side branches count as they are held, or else at zero.
    """

    def __init__(self, drawing: Drawing) -> None:
        self.tree = Tree(drawing.urdf)
        self.chain = chain_in(self.tree, drawing)
        self.path = self.tree.path(drawing.tip_link)
        self._driven = {joint for joint in self.path if is_driven(self.tree, joint, drawing)}
        self._frames = [np.eye(4), *list(accumulate(self.chain.frames, np.matmul))[1:]]
        self._placement = cache(lambda joint: placement(self.tree, joint, drawing))

    def locate(self, link: str) -> tuple[int, Array]:
        """The body that a link belongs to, and the link's frame (4, 4) in that body's."""
        path = self.tree.path(link)
        body = len(self._driven.intersection(path))
        in_root = reduce(np.matmul, map(self._placement, path), np.eye(4))
        return body, np.linalg.solve(self._frames[body], in_root)


def is_driven(tree: Tree, joint: Joint, drawing: Drawing) -> bool:
    """Whether a joint moves when the explored ones do."""
    return joint.movable and tree.follows(joint).leader in drawing.joints


def placement(tree: Tree, joint: Joint, drawing: Drawing) -> Array:
    """A joint's child in its parent's frame, with the explored joints at zero: (4, 4)."""
    if not joint.movable:
        return joint.origin
    follows = tree.follows(joint)
    travel = joint.axis * (
        follows.multiplier * drawing.held.get(follows.leader, 0) + follows.offset
    )
    return joint.origin @ transforms(np.r_[travel * joint.sliding, travel * (not joint.sliding)])


def z_along(axis: Array) -> Array:
    """The least rotation (4, 4) that takes z to the unit vector `axis`."""
    sine = math.hypot(axis[0], axis[1])
    about = np.array([-axis[1], axis[0], 0]) / sine if sine > 1e-12 else np.array([1.0, 0, 0])
    return transforms(np.r_[0, 0, 0, about * math.atan2(sine, axis[2])])


def _leaders(tree: Tree, link: str) -> list[str]:
    """The independent joints that move `link`, from the root on."""
    moving = [joint for joint in tree.path(_known_link(tree, link)) if joint.movable]
    own = [joint.name for joint in moving if joint.mimic is None]
    leaders = dict.fromkeys(own + [tree.follows(joint).leader for joint in moving])
    return [name for name in leaders if tree.joints[name].movable]


def _known_link(tree: Tree, link: str) -> str:
    if link not in tree.links:
        raise UnknownName("link", link, tree.links)
    return link


def _clear_tip(tree: Tree) -> str:
    ends = [end for end in tree.ends if any(joint.movable for joint in tree.path(end))]
    if not ends:
        raise BadInput("it has no link that a joint moves.")
    tools = [end for end in ends if _TOOL_FRAME.search(end.lower())]
    for choices in (ends, tools):
        if 0 < len(choices) <= _MOST_LISTED and len({_place(tree, end) for end in choices}) == 1:
            return (tools or ends)[0]
    listed = ", ".join(ends[:_MOST_LISTED]) + (", ..." if len(ends) > _MOST_LISTED else "")
    raise BadInput(
        "it has several ends. Name the tip with --tip-link, or with `tip_link` in an arm file. "
        f"The ends are: {listed}."
    )


def _place(tree: Tree, link: str) -> tuple[object, ...]:
    """The last joint that moves `link`, and where the link is from there, to a micrometre."""
    point = np.array([0.0, 0, 0, 1])
    for joint in reversed(tree.path(link)):
        if joint.movable:
            break
        point = joint.origin @ point
    return joint.name, *point.round(6)


def _check_names(tree: Tree, drawing: Drawing) -> None:
    _known_link(tree, drawing.tip_link)
    if len(drawing.joints) > MAX_JOINTS:
        raise BadInput(f"{len(drawing.joints)} joints move the tip, and the limit is {MAX_JOINTS}.")
    names = [*drawing.joints, *drawing.held]
    movable = {name: joint for name, joint in tree.joints.items() if joint.movable}
    for index, name in enumerate(names):
        if name not in movable:
            raise UnknownName("movable joint", name, movable)
        if mimic := movable[name].mimic:
            raise BadInput(f"joint {name!r} mimics {mimic.leader!r}. Name that one in its place.")
        if name in names[:index]:
            raise BadInput(f"joint {name!r} is given twice.")
        if not math.isfinite(drawing.held.get(name, 0)):
            raise BadInput(f"joint {name!r} cannot be held at {drawing.held[name]}.")


def _ranges(tree: Tree, drawing: Drawing) -> JointRanges:
    _check_names(tree, drawing)
    joints = [tree.joints[name] for name in drawing.joints]
    lower, upper = np.reshape([joint.limits for joint in joints], (-1, 2)).T
    return JointRanges(drawing.joints, lower, upper, tuple(joint.sliding for joint in joints))
