"""The drawing that an arm file names, and whether it can be of that arm."""

import math
from dataclasses import replace
from pathlib import Path

from armexplore.config.schema import BUILT_IN, ArmFile
from armexplore.core.spec import Drawing
from armexplore.errors import BadInput
from armexplore.kinematics.urdf.drawing import describe_joints, planar_drawing, read_drawing
from armexplore.kinematics.urdf.tree import Joint, Tree
from armexplore.plants.serial.joint import ServoJoint
from armexplore.sensors.prints import CUBE, cube_hull

SLACK = math.radians(25)
"""How far a real joint may turn past the limits in its own drawing. An SO-101's roll goes 20°."""


def drawing_of(
    arm: ArmFile, folder: Path, joints: list[ServoJoint], held: dict[str, float]
) -> Drawing | None:
    """`joints` are all of the file's, and `held` has the angles of those that are not explored."""
    explored = [joint.name for joint in joints if joint.name not in held]
    if lengths := [table.link_mm / 1000 for table in arm.joints if table.link_mm and not arm.drawn]:
        linked = [joint.name for joint in joints[: len(lengths)]]
        placed = {name: angle for name, angle in held.items() if name in linked}
        return replace(planar_drawing(lengths, linked), joints=tuple(explored), held=placed)
    if not (path := urdf_path(arm, folder)):
        return None
    whole = read_drawing(path, arm.tip_link)
    chain, drawn = describe_joints(whole).names, Tree(whole.urdf).joints
    if arm.keep_out and (unknown := [name for name in chain if name not in (*explored, *held)]):
        raise BadInput(
            f"Keep-out zones need to know where every joint of {path.name} is, and no joint "
            f"in the arm file has the `name` {' or '.join(unknown)}."
        )
    misfits = {j.name: _misfit(j, drawn[j.name]) for j in joints if _leads(drawn.get(j.name))}
    if reasons := [reason for name in chain if (reason := misfits.get(name))]:
        raise BadInput(
            f"{path.name} does not match this arm: {'; '.join(reasons)}. So its zeros are probably "
            "not the arm's, and the arm would not be where it is drawn. Use the arm's own URDF, or "
            "correct the zeros, directions and ranges. An SO-101 that LeRobot calibrated needs no "
            "URDF: run `armexplore setup` without --urdf."
        )
    # A jaw does not move the tip, and its angle means nothing unless its zero is the drawing's.
    placed = {name: angle for name, angle in held.items() if misfits.get(name) == ""}
    drawing = read_drawing(path, arm.tip_link, explored, placed)
    if (sensor := arm.sensor) and sensor.kind == "camera" and sensor.target_for(drawn=True) is CUBE:
        return replace(drawing, carried=cube_hull(sensor.scale))
    return drawing


def urdf_path(arm: ArmFile, folder: Path) -> Path | None:
    if arm.built_in:
        return BUILT_IN[arm.built_in]
    return folder / Path(arm.urdf).expanduser() if arm.urdf else None


def _leads(drawn: Joint | None) -> bool:
    return drawn is not None and drawn.movable and drawn.mimic is None


def _misfit(joint: ServoJoint, drawn: Joint) -> str:
    """How a joint's range disagrees with the drawing's limits. Empty, if it does not."""
    lower, upper = drawn.limits
    if drawn.sliding or upper - lower >= math.tau or upper == lower:
        return ""
    if lower - SLACK <= joint.lower and joint.upper <= upper + SLACK:
        return ""
    ours, theirs = (
        "{:.0f}° to {:.0f}°".format(*map(math.degrees, ends))
        for ends in ((joint.lower, joint.upper), (lower, upper))
    )
    return f"{joint.name} turns from {ours}, and is drawn from {theirs}"
