"""`armexplore inverse`"""

from typing import Annotated

from typer import Option

from armexplore.cli import aim, points
from armexplore.cli import options as o
from armexplore.cli.output import print_json
from armexplore.errors import OutOfReach


def inverse(
    folder: o.ModelFolder,
    target: points.Targets,
    near: Annotated[
        str | None,
        Option(help="Prefer the solution nearest this pose, such as 0.5,-1.", metavar="ANGLES"),
    ] = None,
    pointing: aim.Pointing = None,
    rotation: aim.Rotation = None,
    pin: aim.Pin = None,
    out: points.TableOut = None,
    payload: o.Payload = None,
    as_json: o.Json = False,
    tip: o.Tip = None,
    angle_unit: o.AngleUnit = None,
    length_unit: o.LengthUnit = None,
) -> None:
    """Find the commands that put the tip at a point. Nothing moves.

    Angles are in rad or --angle-unit. Lengths are in m or --length-unit, but always m in --json.
    """
    import numpy as np

    from armexplore.core.units import unit_named
    from armexplore.views.units import millimetres

    points.refuse_existing(out)
    model, columns = aim.model_and_columns(folder, payload, tip, angle_unit, length_unit)
    home = None if near is None else points.pose([near], model, columns)
    wanted = aim.options(model, columns, pointing, rotation, pin)
    solution = model.inverse(points.targets(target, model, columns), home, **wanted)
    unit = unit_named(angle_unit or "rad", is_length=False)
    angles = solution.angles / [unit.size if u == "rad" else 1.0 for u in model.spec.units]
    angle_miss = solution.angle_miss / unit.size
    if as_json:
        print_json(vars(solution) | {"angles": angles, "angle_miss": angle_miss})
    if solution.reached.any() and (out or not as_json):
        reached = np.where(solution.reached[:, None], solution.angles, np.nan)
        table = points.joint_columns(reached, model, columns)
        table |= points.in_units({"miss": solution.miss}, columns, is_length=True)
        turned = {f"angle_miss_{unit.name}": angle_miss} if pointing or rotation else {}
        points.emit_table(out, table | turned)
    aim.warn_if_askew(solution.angle_miss[solution.reached])
    too_far = ~solution.reached & ~solution.blocked
    reasons = {
        f"inside the joint limits, by up to {millimetres(solution.miss.max())}": too_far,
        "unless the arm comes too near to itself or to a keep-out zone": solution.blocked,
    }
    sentences = [
        f"{points.some_of(int(which.sum()), len(which), 'target')} out of reach {why}."
        for why, which in reasons.items()
        if which.any()
    ]
    if sentences:
        raise OutOfReach(" ".join(sentences))
