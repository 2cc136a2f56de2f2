"""Reading and writing arm files. Neither opens a port, and nothing in a file is ever run."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from armexplore.config.schema import (
    VERSION,
    ArmFile,
    BusTable,
    JointTable,
    KeepOutTable,
    MotionTable,
)
from armexplore.core.inputs import open_text
from armexplore.errors import BadInput
from armexplore.plants.serial.codecs import CODECS
from armexplore.sensors.settings import SensorSettings

MAX_BYTES = 64 * 1024
MAX_LINE = 500
"""In characters. It also bounds the nesting of keys."""
MAX_SHOWN = 50

TABLES: dict[object, type[BaseModel]] = {
    None: ArmFile,
    "bus": BusTable,
    "motion": MotionTable,
    "sensor": SensorSettings,
    "joints": JointTable,
    "keep_out": KeepOutTable,
}


def read_arm_file(path: Path) -> ArmFile:
    with open_text(path, MAX_BYTES) as file:
        lines = file.read().replace("\N{NO-BREAK SPACE}", " ").splitlines()
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_LINE:
            raise BadInput(f"Line {number} of {path} is over {MAX_LINE} characters, the limit.")
    try:
        content = tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f'{path} is not valid TOML: {error}. Text goes in "straight quotes", and a number '
            "has a decimal point and no unit."
        ) from error
    except RecursionError as error:
        raise BadInput(f"{path} is nested far too deeply for an arm file.") from error
    return validated(content, str(path))


def validated(content: dict[str, Any], what: str) -> ArmFile:
    """The arm that `content` describes, or else all of its mistakes in one error."""
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise BadInput(
            f"{what} is of version {version}. Upgrade armexplore, which reads {VERSION}."
        )
    bus = content.get("bus")
    codec = CODECS.get(str(bus.get("protocol")).strip().lower()) if isinstance(bus, dict) else None
    mistakes = list(_mismatches(content))
    try:
        arm = ArmFile.model_validate(content, context=codec)
    except ValidationError as error:
        mistakes = [*map(_explain, error.errors()[:MAX_SHOWN]), *mistakes]
    if len(mistakes) == 1:
        raise BadInput(f"{what}: {mistakes[0]}")
    if mistakes:
        raise BadInput("\n  ".join([f"{what} has {len(mistakes)} mistakes:", *mistakes]))
    return arm


def as_text(arm: ArmFile) -> str:
    """The arm as TOML, with a comment on each key that needs one."""
    lines = ["# An arm, for armexplore. Test it, without moving, with `armexplore check`."]
    tables: list[str] = []
    for key, value in arm:
        if isinstance(value, list):
            tables += (line for table in value for line in ("", f"[[{key}]]", *_entries(table)))
        elif isinstance(value, BaseModel):
            tables += ["", f"[{key}]", *_entries(value)]
        elif value is not None:
            lines.append(_entry(key, value))
    return "\n".join([*lines, *tables, ""])


def joint_name(number: int, name: object) -> str:
    return str(name or f"joint_{number}").strip()


def _entries(table: BaseModel) -> Iterator[str]:
    for key, value in table.model_dump(exclude_unset=True, exclude_none=True).items():
        comment = type(table).model_fields[key].description
        yield f"{_entry(key, value):<26} # {comment}" if comment else _entry(key, value)


def _entry(key: str, value: object) -> str:
    plain = int(value) if isinstance(value, float) and value.is_integer() else value
    return f"{key} = {json.dumps(plain, ensure_ascii=False)}"


def _mismatches(content: dict[str, Any]) -> Iterator[str]:
    """Mistakes between tables. They are found in the raw content, beside any others."""
    joints = content.get("joints")
    if not (isinstance(joints, list) and joints and all(isinstance(j, dict) for j in joints)):
        return
    ids = [repr(joint["id"]) for joint in joints if "id" in joint]
    names = [repr(joint_name(n, joint.get("name"))) for n, joint in enumerate(joints, start=1)]
    for key, values in (("id", ids), ("name", names)):
        for value in (value for value, count in Counter(values).items() if count > 1):
            yield f"[[joints]] {key}: {value} is given to more than one joint."
    explored = [j for j in joints if j.get("explore", True) and "hold_deg" not in j]
    if not explored:
        yield "[[joints]]: every joint is held. Leave at least one to explore."
    if 0 < sum("rest_deg" in joint for joint in explored) < len(explored):
        yield "[[joints]] rest_deg: give it for every explored joint, or for none."
    linked = [*takewhile(lambda joint: "link_mm" in joint, joints)]
    spare = joints[len(linked) :]
    if any("link_mm" in joint or (linked and joint in explored) for joint in spare):
        yield (
            "[[joints]] link_mm: give it for every joint, or for none. Only a servo that is listed "
            "last and not explored, such as a pen's, may have none."
        )
    drawings = {"urdf", "built_in"} & content.keys()
    if len(drawings) > 1:
        yield "built_in: give it or `urdf`, and not both."
    sensor = content.get("sensor")
    spatial = isinstance(sensor, dict) and (sensor.get("mount"), sensor.get("target"))
    if spatial and not drawings and ("wrist" in spatial or "cube" in spatial):
        yield "[sensor]: the cube and a wrist camera need the arm's `urdf`, or `built_in`."
    if content.get("keep_out") and not (drawings or any("link_mm" in joint for joint in joints)):
        yield (
            "[[keep_out]]: zones need the arm's shape. "
            "Give `urdf`, `built_in`, or each joint's `link_mm`."
        )


def _explain(error: ErrorDetails) -> str:
    place, kind = error["loc"], error["type"]
    table = place[0] if len(place) > 1 else None
    where = " ".join(
        f"#{part + 1}" if isinstance(part, int) else _shown(part) for part in place[1:]
    )
    if place[0] in TABLES:
        heading = f"[[{place[0]}]]" if place[0] in ("joints", "keep_out") else f"[{place[0]}]"
    else:
        heading = _shown(str(place[0]))
    if kind == "extra_forbidden":
        problem = _unknown(str(place[-1]), table)
    elif kind == "missing":
        problem = "is missing"
    elif kind == "value_error":
        problem = str(error["ctx"]["error"])
    elif place[0] in TABLES and kind in ("model_type", "list_type") and len(place) < 3:
        problem = f"write its keys under the heading {heading}"
    elif isinstance(error["input"], list | dict):
        problem = error["msg"]
    else:
        problem = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}"
    return f"{heading} {where}".strip() + f": {problem}" + "." * (problem[-1] not in ".?")


def _unknown(key: str, table: object) -> str:
    known = TABLES[table].model_fields
    homes = [name for name, model in TABLES.items() if key in model.model_fields]
    if homes:
        return f"belongs {f'in the table `{homes[0]}`' if homes[0] else 'above the first table'}"
    nearest = get_close_matches(key.lower(), known, n=1, cutoff=0.5)
    hint = f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from: {', '.join(known)}"
    return f"unknown key. {hint}"


def _shown(key: str) -> str:
    return key if key.isidentifier() else repr(key)
