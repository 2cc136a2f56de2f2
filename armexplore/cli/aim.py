"""The options of the commands that aim the tip: its direction, and the joints that are pinned."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from armexplore.cli import options as o
from armexplore.cli import points
from armexplore.errors import BadInput, UnknownName

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from armexplore.api.tables import Columns
    from armexplore.learners.model import BaseModel

_NOTICEABLE_DEG = 1.0
_Aiming = partial(Option, rich_help_panel="Aiming", show_default=False)

Pointing = Annotated[
    str | None, _Aiming(help="Where the tip's z axis points, or down.", metavar="X,Y,Z")
]
Rotation = Annotated[
    str | None,
    _Aiming(help="The tip's rotation, as a URDF's rpy, in rad or --angle-unit.", metavar="R,P,Y"),
]
Pin = Annotated[
    list[str] | None,
    _Aiming(help="Keep a joint at an angle, in rad or --angle-unit.", metavar="JOINT=ANGLE"),
]
Arm = Annotated[
    str | None, Option(help=f"{o.ARM_HELP} Default: the run's own.", metavar="NAME|FILE")
]


def model_and_columns(
    folder: Path,
    payload: float | None,
    tip: str | None,
    angle_unit: str | None,
    length_unit: str | None,
) -> tuple["BaseModel", "Columns"]:
    """The model to aim with, and how the targets are written."""
    from armexplore.api.models import load_model
    from armexplore.api.tables import Columns

    columns = Columns(**o.columns(None, tip, angle_unit, length_unit))
    return load_model(folder, payload=payload), columns


def options(
    model: "BaseModel",
    columns: "Columns",
    pointing: str | None,
    rotation: str | None,
    pins: list[str] | None,
) -> dict[str, Any]:
    """As `model.inverse` takes them."""
    from scipy.spatial.transform import Rotation

    wanted: dict[str, Any] = {"pinned": dict(_pin(text, model, columns) for text in pins or ())}
    if pointing == "down":
        wanted["pointing"] = model.down
    elif pointing is not None:
        wanted["pointing"] = points.one_for_each(["x", "y", "z"], "--pointing", [pointing])
    if rotation is not None:
        turns = points.one_for_each(["roll", "pitch", "yaw"], "--rotation", [rotation])
        radians = turns * points.unit_size(columns, is_length=False)
        wanted["rotation"] = Rotation.from_euler("xyz", radians)
    return wanted


def warn_if_askew(angle_misses: "ArrayLike") -> None:
    import numpy as np

    if (worst := np.degrees(np.max(angle_misses, initial=0))) > _NOTICEABLE_DEG:
        print(
            f"The position comes first, and the direction misses by up to {worst:.1f}°.",
            file=sys.stderr,
        )


def _pin(text: str, model: "BaseModel", columns: "Columns") -> tuple[str, float]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise BadInput(f"--pin is a joint and its angle, such as wrist_roll=0, not {text!r}.")
    if name not in model.spec.joints:
        raise UnknownName("joint", name, model.spec.joints)
    size = points.joint_sizes(model, columns)[model.spec.joints.index(name)]
    return name, o.numbers("--pin", [value])[0] * size
