"""The options that several commands share, and the reading of their text."""

import re
import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from importlib.util import module_from_spec, spec_from_file_location
from itertools import chain, count
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from typer import Argument, Option

from armexplore.errors import BadInput


def _option(*names: str, help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False)


_LEARNING, _TABLE, _ARM = "Learning", "Reading a table", "The arm"
_READINGS = "What was measured"
ARM_HELP = "two-link, pybullet, worn, sloppy, so101, a URDF to simulate, or a physical arm's file."

ModelFolder = Annotated[Path, Argument(metavar="DIR", help="A run's folder, or a model file.")]
Json = Annotated[bool, _option("--json", help="Print one JSON object and nothing else.")]
Out = Annotated[
    Path | None, _option(help="A new folder for the results. Default: under runs/.", metavar="DIR")
]
Seed = Annotated[
    int | None, _option(help="The same seed gives the same run. Default: 0.", metavar="N")
]
RunSeed = Annotated[
    int | None,
    _option(help="It draws a simulated arm's flaws. Default: the run's own, or 0.", metavar="N"),
]
Yes = Annotated[bool, _option("--yes", help="Move a physical arm without asking.", panel=_ARM)]
Urdf = Annotated[Path | None, _option(help="The arm's drawing.", metavar="FILE")]
TipLink = Annotated[
    str | None, _option(help="The URDF's link that is the tip.", panel=_ARM, metavar="LINK")
]
Payload = Annotated[
    float | None, _option(help="Allow for this mass at the tip, in kg.", metavar="KG")
]
Window = Annotated[bool, _option("--window", help="Show PyBullet's window.", panel=_ARM)]
Learner = Annotated[
    str | None,
    _option(help="kinematic (default), lwr, gp, or FILE.py:NAME.", panel=_LEARNING, metavar="NAME"),
]
BiasEstimate = Annotated[
    str | None,
    _option(
        help="For lwr: posterior (default), cross-validated, bootstrap or quadratic.",
        panel=_LEARNING,
        metavar="NAME",
    ),
]
Corrected = Annotated[
    bool | None,
    _option("--corrected/--uncorrected", help="For lwr: subtract the bias.", panel=_LEARNING),
]
Earlier = Annotated[
    Path | None,
    _option(
        "--from",
        help="Start from this run's model, as after a change of tool.",
        panel=_LEARNING,
        metavar="DIR",
    ),
]
Region = Annotated[
    str | None,
    _option(
        help="What matters: rad for each joint, as 0:1.5,-1:1, or a box, as x=1cm:9cm,y=0:5cm.",
        panel="Exploring",
        metavar="RANGES",
    ),
]
Joints = Annotated[
    str | None, _option(help="The joints' columns, with commas.", panel=_TABLE, metavar="NAMES")
]
Tip = Annotated[
    str | None, _option(help="The tip's columns, with commas.", panel=_TABLE, metavar="NAMES")
]
Episode = Annotated[
    int | None, _option(help="Of a LeRobot data set, from 0.", panel=_TABLE, metavar="N")
]
Time = Annotated[
    str | None, _option(help="Each log's column of times.", panel=_TABLE, metavar="NAMES")
]
Topic = Annotated[
    str | None,
    _option(help="A bag's topics to read, where unclear.", panel=_TABLE, metavar="NAMES"),
]
Frames = Annotated[
    str | None, _option(help="A bag's tf frames to read.", panel=_TABLE, metavar="PARENT,CHILD")
]
AngleUnit = Annotated[
    str | None, _option(help="deg or rad, where none is named.", panel=_TABLE, metavar="UNIT")
]
LengthUnit = Annotated[
    str | None, _option(help="mm, m, in..., where none is named.", panel=_TABLE, metavar="UNIT")
]
Measures = Annotated[
    str | None,
    _option(
        help="position, pose, pixels, distance, socket, plane or encoders. Default: by columns.",
        panel=_READINGS,
        metavar="NAME",
    ),
]
Mount = Annotated[
    str | None,
    _option(help="fixed, or wrist for a sensor on the tool.", panel=_READINGS, metavar="WHERE"),
]
Rotation = Annotated[
    str | None,
    _option(help="Of three angles: rotvec, or as xyz or ZYX.", panel=_READINGS, metavar="NAME"),
]
Size = Annotated[
    str | None, _option(help="A picture's pixels, as 1280x720.", panel=_READINGS, metavar="WxH")
]
ToolPoints = Annotated[
    Path | None,
    _option(help="The points on the tool that pixels are of.", panel=_READINGS, metavar="FILE"),
]
ScenePoints = Annotated[
    Path | None,
    _option(help="The fixed points that pixels are of.", panel=_READINGS, metavar="FILE"),
]
Spacing = Annotated[
    str | None, _option(help="Between two sockets, as 50mm.", panel=_READINGS, metavar="LENGTH")
]
Placement = Annotated[
    str | None,
    _option(help="The column that changes when the sensor moves.", panel=_TABLE, metavar="NAME"),
]
Encoders = Annotated[
    str | None,
    _option(help="The measured angles' columns, with commas.", panel=_TABLE, metavar="NAMES"),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def command_line(*words: object, **options: object) -> str:
    """A command to paste, with `tip_link="a"` as `--tip-link a`."""
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return shlex.join(map(str, ["armexplore", *words, *chain.from_iterable(pairs)]))


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def columns(
    joints: str | None, tip: str | None, angle_unit: str | None, length_unit: str | None
) -> dict[str, Any]:
    return given(
        joints=names(joints), tip=names(tip), angle_unit=angle_unit, length_unit=length_unit
    )


def sensor(size: str | None, spacing: str | None, **others: Any) -> dict[str, Any]:
    """The options that say what a reading is."""
    from armexplore.core.units import parse_length

    sides = size and re.fullmatch(r"(\d{1,6}) ?[x×,] ?(\d{1,6})", size.lower())
    if size and not sides:
        raise BadInput(f"--size is a width and a height, such as 1280x720, not {size!r}.")
    pixels = (int(sides[1]), int(sides[2])) if sides else None
    return given(size=pixels, spacing=parse_length(spacing) if spacing else None, **others)


def numbers(what: str, words: Sequence[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise BadInput(f"{what} must be numbers, not {' '.join(words)!r}.") from None


def step_box(text: str | None) -> list[float] | str | None:
    """A preset's name, or the largest step of each joint."""
    if text is None or text.isalpha():
        return text
    return numbers("--max-step", text.split(","))


def region(text: str | None) -> dict[str, Any]:
    """The setting that `--region` means: ranges of the joints, or of x, y and perhaps z."""
    from armexplore.core.units import parse_length

    if text is None:
        return {}
    axes, _, ranges = zip(*(part.strip().rpartition("=") for part in text.split(",")), strict=True)
    words = [each.split(":") for each in ranges]
    known = not any(axes) or axes in (("x", "y"), ("x", "y", "z"))
    if not known or any(len(ends) != 2 for ends in words):
        raise BadInput(
            "--region is LOW:HIGH for each joint, such as 0:1.5,-1:1, or for x, y and perhaps z, "
            f"such as x=10cm:20cm,y=-5cm:5cm, not {text!r}."
        )
    if not any(axes):
        return {"region": list(zip(*(numbers("--region", ends) for ends in words), strict=True))}
    corners = zip(*words, strict=True)
    return {"tip_region": [[0 if w == "0" else parse_length(w) for w in c] for c in corners]}


def new_folder(name: str) -> Path:
    """An unused folder under `runs/`, named for the arm and the time."""
    stem = f"{Path(name).stem}-{datetime.now():%Y%m%d-%H%M%S}"
    folders = (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def own_part(text: str | None) -> Any:
    """The object that `module:name` or `file.py:name` means. A built-in name stays as it is."""
    if text is None or ":" not in text:
        return text
    where, _, name = text.rpartition(":")
    try:
        if where.endswith(".py") and (spec := spec_from_file_location(Path(where).stem, where)):
            assert spec.loader is not None
            module = module_from_spec(spec)
            sys.modules.setdefault(spec.name, module)
            spec.loader.exec_module(module)
            return getattr(module, name)
        return resolve_name(text)
    except (ImportError, OSError, AttributeError, ValueError) as error:
        raise BadInput(f"Cannot load {text}: {error}.") from error
