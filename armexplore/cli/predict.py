"""`armexplore predict`"""

import sys
from typing import Annotated

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.cli import points
from armexplore.cli.output import print_json

_ROUNDING = 1e-6
"""A limit that was written to a table may have been rounded outwards by this much."""


def predict(
    folder: o.ModelFolder,
    angles: Annotated[
        list[str],
        Argument(
            metavar="ANGLES...|FILE...",
            help="A pose, in rad or --angle-unit; tables; a ROS bag; or a data set.",
        ),
    ],
    jacobian: Annotated[bool, Option("--jacobian", help="Add the Jacobian, in m/rad.")] = False,
    approach: Annotated[
        str | None,
        Option(
            help="Allow for backlash: 1 for each joint that arrives rising, -1 falling, as 1,-1.",
            metavar="SIGNS",
        ),
    ] = None,
    out: points.TableOut = None,
    payload: o.Payload = None,
    as_json: o.Json = False,
    joints: o.Joints = None,
    episode: o.Episode = None,
    topic: o.Topic = None,
    angle_unit: o.AngleUnit = None,
    length_unit: o.LengthUnit = None,
) -> None:
    """Say where the tip is at a pose, and how sure the model is.

    The table is in --angle-unit and --length-unit, or else rad and m, as --json always is.
    """
    from armexplore.api.episodes import where_it_was
    from armexplore.api.models import load_model
    from armexplore.api.tables import Columns

    points.refuse_existing(out)
    model = load_model(folder, payload=payload)
    given = o.columns(joints, None, angle_unit, length_unit)
    columns = Columns(**given, episode=episode, topic=o.names(topic))
    if data := columns.data_set(angles, model.spec.joints):
        model, poses = where_it_was(model, data)
    else:
        poses = points.poses(angles, model, columns)
    sides = points.one_for_each(model.spec.joints, "--approach", [approach]) if approach else None
    limits = model.spec.limits
    if outside := int((abs(limits.clip(poses) - poses) > _ROUNDING).any(axis=1).sum()):
        which = points.some_of(outside, len(poses), "pose")
        print(f"{which} outside the limits that the model was learned in.", file=sys.stderr)
    tips, uncertainty = model.predict(poses, sides), model.uncertainty(poses)
    slopes = model.jacobian(poses) if jacobian else None
    if as_json:
        print_json(o.given(angles=poses, tips=tips, uncertainty=uncertainty, jacobians=slopes))
        if out is None:
            return
    axes = points.axis_names(tips.shape[1])
    lengths = dict(zip(axes, tips.T, strict=True)) | {"uncertainty": uncertainty}
    table = points.joint_columns(poses, model, columns)
    table |= points.in_units(lengths, columns, is_length=True)
    if slopes is not None:
        for d, axis in enumerate(axes):
            table |= {
                f"d{axis}/d{name}": slopes[:, d, j] for j, name in enumerate(model.spec.joints)
            }
    points.emit_table(out, table)
