"""`armexplore goto`"""

from typing import Annotated

from typer import Option

from armexplore.cli import aim, points
from armexplore.cli import options as o
from armexplore.cli.arm_choice import ArmChoice
from armexplore.cli.output import print_json


def goto(
    folder: o.ModelFolder,
    target: points.Targets,
    pointing: aim.Pointing = None,
    rotation: aim.Rotation = None,
    pin: aim.Pin = None,
    measure: Annotated[bool, Option(help="Read the sensor at each point.")] = True,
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
    """Send the tip to a point, or along a table of points, and measure the miss.

    Nothing moves unless every point is in reach by a safe route. The arm holds at the last.
    """
    import numpy as np

    from armexplore.run.goto import goto as go_through
    from armexplore.views.units import MM, millimetres

    model, columns = aim.model_and_columns(folder, payload, tip, angle_unit, length_unit)
    targets = points.targets(target, model, columns)
    wanted = aim.options(model, columns, pointing, rotation, pin)
    with ArmChoice(arm, seed).for_model(
        folder, model.spec, payload, yes=yes, window=window
    ) as plant:
        arrivals = go_through(plant, model, targets, measure=measure, **wanted)
    aim.warn_if_askew([arrival.angle_miss for arrival in arrivals])

    misses = [arrival.miss for arrival in arrivals if arrival.miss is not None]
    mean = float(np.mean(misses)) if misses else None
    if as_json:
        rows = [vars(a) | {"miss_mm": None if a.miss is None else a.miss * MM} for a in arrivals]
        print_json({"arrivals": rows, "mean_miss_mm": None if mean is None else mean * MM})
        return
    for arrival in arrivals:
        unknown = "no reading" if measure else "not measured"
        miss = unknown if arrival.miss is None else f"missed by {millimetres(arrival.miss)}"
        print(f"({', '.join(f'{value * MM:z.1f}' for value in arrival.target)}) mm: {miss}")
    if mean is not None:
        noise = millimetres(model.accuracy.noise)
        print(f"Mean miss {millimetres(mean)}, as measured with a noise of {noise} per reading.")
