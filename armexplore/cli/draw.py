"""`armexplore draw`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from armexplore.cli import aim, pacing, points
from armexplore.cli import options as o
from armexplore.cli.arm_choice import ArmChoice
from armexplore.errors import BadInput

if TYPE_CHECKING:
    from armexplore.api.paths import PenJoint


def draw(
    folder: o.ModelFolder,
    svg: Annotated[Path, Argument(metavar="FILE.svg", help="The picture.")],
    at: Annotated[
        str, Option(help="Where its middle goes, in m or --length-unit.", metavar="X,Y[,Z]")
    ],
    width: Annotated[
        str | None, Option(help="Scale it to this, such as 50mm.", metavar="LENGTH")
    ] = None,
    lift: Annotated[
        str | None,
        Option(
            help="Between strokes: a height, as 5mm, or a joint up and down, as pen=30deg,0deg.",
            metavar="HOW",
        ),
    ] = None,
    speed: pacing.Speed = None,
    tolerance: pacing.Tolerance = None,
    pointing: aim.Pointing = None,
    rotation: aim.Rotation = None,
    pin: aim.Pin = None,
    arm: aim.Arm = None,
    seed: o.RunSeed = None,
    payload: o.Payload = None,
    as_json: o.Json = False,
    angle_unit: o.AngleUnit = None,
    length_unit: o.LengthUnit = None,
    yes: o.Yes = False,
    window: o.Window = False,
) -> None:
    """Draw the outlines in an SVG file.

    Nothing moves unless all of them are in reach and safe. The arm holds with its pen lifted.
    """
    from armexplore.api import paths
    from armexplore.core.units import parse_length

    model, columns = aim.model_and_columns(folder, payload, None, angle_unit, length_unit)
    axes = points.axis_names(len(model.predict(model.spec.start)))
    centre = points.one_for_each(axes, "--at", [at]) * points.unit_size(columns, is_length=True)
    options = pacing.options(speed, tolerance)
    options |= aim.options(model, columns, pointing, rotation, pin)
    if width is not None:
        options["width"] = parse_length(width)
    if lift is not None:
        options["lift"] = _pen_joint(lift) if "=" in lift else parse_length(lift)
    with ArmChoice(arm, seed).for_model(
        folder, model.spec, payload, yes=yes, window=window
    ) as plant:
        trajectories = paths.draw(plant, model, svg, centre, **options)
    pacing.report(trajectories, as_json)


def _pen_joint(text: str) -> "PenJoint":
    from armexplore.api.paths import PenJoint

    name, _, angles = text.rpartition("=")
    words = [word.strip() for word in angles.split(",")]
    if len(words) != 2 or not all(word.endswith("deg") for word in words):
        raise BadInput(f"--lift is a joint up and down, such as pen=30deg,0deg, not {text!r}.")
    degrees = o.numbers("--lift", [word.removesuffix("deg") for word in words])
    return PenJoint(name, *map(math.radians, degrees))
