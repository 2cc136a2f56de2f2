"""`armexplore park`"""

import typer

from armexplore.cli.consent import ArmFileArgument, Terminal, Yes
from armexplore.errors import BadInput, UnsafeMove


def park(file: ArmFileArgument, yes: Yes = False) -> None:
    """Ease a physical arm to its rest pose, and let go there."""
    from armexplore.config.arm_file import read_arm_file
    from armexplore.config.cautions import before_moving
    from armexplore.config.connect import connect
    from armexplore.safety.guard import Guard

    arm = read_arm_file(file)
    if all(joint.rest_deg is None for joint in arm.joints):
        raise BadInput(
            f"{file} has no rest pose. Give each explored joint a `rest_deg`, "
            "or support the arm and use `armexplore release`."
        )
    Terminal(yes).confirm(before_moving(arm, file))
    with connect(file, tip=lambda: None) as plant:
        try:
            plant.rules.way_out(plant.pose)
        except UnsafeMove:  # there is no room for the cube, as after a low `goto`
            plant.unload()
        with (guard := Guard(plant)).holding_on_error():
            guard.park()
    typer.echo("The arm is at rest, and limp.")
