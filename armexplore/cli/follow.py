"""`armexplore follow`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from armexplore.cli import aim, pacing, points
from armexplore.cli import options as o
from armexplore.cli.arm_choice import ArmChoice


def follow(
    folder: o.ModelFolder,
    table: Annotated[Path, Argument(metavar="FILE.csv", help="The points, in order.")],
    speed: pacing.Speed = None,
    tolerance: pacing.Tolerance = None,
    pointing: aim.Pointing = None,
    rotation: aim.Rotation = None,
    pin: aim.Pin = None,
    arm: aim.Arm = None,
    seed: o.RunSeed = None,
    payload: o.Payload = None,
    as_json: o.Json = False,
    tip: o.Tip = None,
    angle_unit: o.AngleUnit = None,
    length_unit: o.LengthUnit = None,
    yes: o.Yes = False,
    window: o.Window = False,
) -> None:
    """Lead the tip in straight lines through a table of points, at a steady speed.

    Nothing moves unless the whole path is in reach and safe. The arm holds at its end.
    """
    from armexplore.api import paths

    model, columns = aim.model_and_columns(folder, payload, tip, angle_unit, length_unit)
    line = points.targets([str(table)], model, columns)
    options = pacing.options(speed, tolerance)
    options |= aim.options(model, columns, pointing, rotation, pin)
    with ArmChoice(arm, seed).for_model(
        folder, model.spec, payload, yes=yes, window=window
    ) as plant:
        trajectory = paths.follow(plant, model, line, **options)
    pacing.report([trajectory], as_json)
