"""`armexplore evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from armexplore.cli import options as o
from armexplore.cli.output import print_json


def evaluate(
    folder: o.ModelFolder,
    tables: Annotated[
        list[Path], Argument(metavar="TABLE...", help="New rows, logs or a ROS bag.")
    ],
    as_json: o.Json = False,
    joints: o.Joints = None,
    tip: o.Tip = None,
    time: o.Time = None,
    topic: o.Topic = None,
    frames: o.Frames = None,
    angle_unit: o.AngleUnit = None,
    length_unit: o.LengthUnit = None,
    placement: o.Placement = None,
    measures: o.Measures = None,
    mount: o.Mount = None,
    rotation: o.Rotation = None,
    size: o.Size = None,
    tool_points: o.ToolPoints = None,
    scene_points: o.ScenePoints = None,
    spacing: o.Spacing = None,
) -> None:
    """Score a model on new rows, beside the drawing and the exported URDF."""
    from armexplore.api import evaluating
    from armexplore.views.as_json import evaluation_summary
    from armexplore.views.summary import print_evaluation

    options = o.columns(joints, tip, angle_unit, length_unit)
    options |= o.given(time=time, topic=topic, frames=frames)
    options |= o.given(placement=placement, measures=measures, rotation=rotation, mount=mount)
    options |= o.sensor(size, spacing, tool_points=tool_points, scene_points=scene_points)
    result = evaluating.evaluate(folder, tables, **options)
    if as_json:
        print_json(evaluation_summary(result))
    else:
        print_evaluation(result)
