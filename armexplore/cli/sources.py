"""The options that say how to read a source, which `fit`, `evaluate` and `replay` all take."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any

from armexplore.cli import options as o

_OPTIONS = {
    "joints": o.Joints,
    "tip": o.Tip,
    "episode": o.Episode,
    "time": o.Time,
    "topic": o.Topic,
    "frames": o.Frames,
    "angle_unit": o.AngleUnit,
    "length_unit": o.LengthUnit,
    "placement": o.Placement,
    "encoders": o.Encoders,
    "measures": o.Measures,
    "mount": o.Mount,
    "rotation": o.Rotation,
    "size": o.Size,
    "tool_points": o.ToolPoints,
    "scene_points": o.ScenePoints,
    "spacing": o.Spacing,
}


def reads_a_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Those that the user sets arrive in its `**options`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        options = o.sensor(**{name: arguments.pop(name) for name in _OPTIONS})
        command(**arguments, **options)

    *own, _ = signature(command).parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _OPTIONS.items()
    ]
    vars(with_options)["__signature__"] = signature(command).replace(parameters=own + added)
    return with_options
