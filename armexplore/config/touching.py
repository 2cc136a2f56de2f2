"""Having the owner set a limp arm's fingertip on the sheet's cross."""

from pathlib import Path

import numpy as np

from armexplore.config.arm_file import read_arm_file
from armexplore.config.connect import open_bus
from armexplore.config.describe import joints_of, placed_ticks, spec_of
from armexplore.config.emulation import emulate
from armexplore.config.guiding import Guiding, Task
from armexplore.config.schema import EMULATOR
from armexplore.config.setup.owner import Owner
from armexplore.config.setup.rehearsal import toucher
from armexplore.core.units import in_mm
from armexplore.errors import BadInput
from armexplore.kinematics.urdf.tree import Tree
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.touches import ENOUGH, contacts
from armexplore.plants.emulators.line import EmulatedWire
from armexplore.records.files import writing
from armexplore.sensors.prints import reach_of

_ASTRAY = 0.02
"""A finger that the model has this far from the cross is not on it, m."""
_BY_JOGGING = (
    "Jog the tip onto the cross with your own program, write the commands of each touch in a "
    "table, and give that with --table."
)


def record_touches(owner: Owner, file: Path, model: KinematicModel, table: Path) -> None:
    """Write the `table`, with the arm of this `file`. An emulated one has a stand-in for a hand."""
    arm, drawing = read_arm_file(file), model.spec.drawing
    spec, held = spec_of(arm, file, placed_ticks(arm))
    assert drawing
    spec.check_joints_of(model.spec, "The model")
    spec.check_zeroing_of(model.spec, "The model")
    if not (arm.bus.codec.measures and model.measurement.sees_shafts):
        raise BadInput(f"This run has no encoders' readings to find a limp arm by. {_BY_JOGGING}")
    if loose := [j.name for j in Tree(drawing.urdf).path(drawing.tip_link) if j.name in held]:
        raise BadInput(f"{loose[0]} was held in the run, and would swing when limp. {_BY_JOGGING}")
    joints, reach, wire = joints_of(arm), reach_of(drawing), None
    if arm.bus.port == EMULATOR and (emulation := emulate(arm, spec.drawing)).camera:
        owner, wire = toucher(emulation, joints, reach, owner.say), EmulatedWire(emulation.arm.line)

    def objection(angles: dict[str, float]) -> str | None:
        pose = np.array([[angles[name] for name in spec.joints]])
        if (gap := float(np.linalg.norm(contacts(model, pose, reach)))) < _ASTRAY:
            return None
        return f"the tip is {in_mm(gap, 2)} from where the run saw the cross"

    tip = "the end of the fixed finger, at the middle of its inner edge," if reach else "the tip"
    first = "Take the cube out, and open the jaw. " * bool(drawing.carried)
    task = Task(
        f"Keep a hand under it. {first}Set {tip} on the middle of the sheet's cross, without "
        f"pressing, and press Enter. Do that {ENOUGH} times, and lean and twist the hand another "
        "way each time. Lay the arm down before you finish: it stays limp.",
        objection=objection,
    )
    with writing(table):
        table.parent.mkdir(parents=True, exist_ok=True)
    with open_bus(arm, wire) as bus:
        Guiding(owner, bus, joints, table, task).run()
