"""The questions of `armexplore setup`, in order."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from armexplore.config.arm_file import as_text, validated
from armexplore.config.cautions import before_opening
from armexplore.config.checking import check_sensor
from armexplore.config.describe import placed_ticks, spec_of
from armexplore.config.schema import (
    EMULATOR,
    ArmFile,
    BusTable,
    MotionTable,
    protocol_named,
)
from armexplore.config.setup.by_hand import measure_by_hand, position
from armexplore.config.setup.by_jogging import measure_by_jogging
from armexplore.config.setup.finding import USUAL_IDS, OpenWire, find_servos, give_id, parse_ids
from armexplore.config.setup.lerobot import find_calibration, from_calibration
from armexplore.config.setup.owner import Owner, agrees, ask_for, one_of
from armexplore.config.setup.poses import choose_explored, choose_poses
from armexplore.config.setup.ranges import Entries
from armexplore.config.setup.so_arm import as_drawn, is_so_arm
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing
from armexplore.plants import so101
from armexplore.plants.serial.bus import Bus
from armexplore.plants.serial.codec import Servo
from armexplore.plants.serial.codecs import CODECS
from armexplore.plants.serial.wire import SerialWire, usb_ports
from armexplore.records.files import write_whole
from armexplore.records.lerobot.conventions import JOINTS

_TABLE = {"name": "the table", "normal": [0, 0, 1]}
_SO101 = {"built_in": "so101", "keep_out": [_TABLE | {"margin_mm": 1000 * so101.TABLE.margin}]}


@dataclass(frozen=True)
class Given:
    """Answers given beforehand. What is None or empty is found out, or asked for."""

    port: str | None = None
    protocol: str | None = None
    baud: int | None = None
    ids: str | None = None
    joints: Sequence[str] = ()
    """Each is the inside of a TOML inline table."""
    lerobot: Path | None = None
    urdf: Path | None = None
    tip_link: str | None = None
    explore: str | None = None
    sensor: str | None = None
    camera: int = 0
    marker_height_mm: float | None = None


def set_up(owner: Owner, given: Given, out: Path, open_wire: OpenWire = SerialWire) -> ArmFile:
    """Write a new arm file. Bus servos are only read; PWM servos move when they are jogged."""
    if out.exists() or out.suffix.lower() != ".toml" or not out.parent.is_dir():
        raise BadInput(f"{out} must be a new .toml file in a folder that exists. Change --out.")
    names = read_drawing(given.urdf, given.tip_link).joints if given.urdf else ()
    table = _bus_table(owner, given)
    content: Entries = {"bus": table.model_dump(exclude_unset=True), **_shape(given)}
    content["motion"] = MotionTable().model_dump(exclude_none=True)
    if given.sensor or table.port != EMULATOR:
        content["sensor"] = _sensor(owner, given)
    joints = [_inline_table(text) for text in given.joints]
    ids = (
        [j.id for j in validated(content | {"joints": joints}, "--joint").joints] if joints else []
    )
    ids = ids or _ids(owner, table, given)
    owner.confirm(before_opening(table))
    owner.say(f"Looking for {table.codec.title} on {table.port}...")
    bus, found = find_servos(table, ids or USUAL_IDS, open_wire)
    with bus:
        servos = [bus.identify(id) for id in ids or found]
        _introduce(owner, servos, names)
        content["bus"]["baud"] = bus.wire.baud
        content |= {"joints": joints} if joints else _measure(owner, bus, servos, given)
        for entries, name in zip(content["joints"], names, strict=False):
            entries.setdefault("name", name)
        moving_the_tip = JOINTS if "built_in" in content else names
        arm = validated(content, "The set-up")
        explored = choose_explored(owner, arm, given.explore, moving_the_tip, ask=not joints)
        choose_poses(owner, bus, content, explored, moving_the_tip)
        here = placed_ticks(arm := validated(content, "The set-up"))
        here |= {id: position(bus, id) for id in here if bus.codec.measures}
    spec, _ = spec_of(arm, out, placed_ticks(arm))  # It must match its drawing.
    if arm.sensor and arm.sensor.kind == "typed" and _leaves_a_plane(spec):
        content["sensor"]["coordinates"] = 3
        arm = validated(content, "The set-up")
    write_whole(out, as_text(arm).encode())
    owner.say(f"Wrote {out}.")
    if arm.filmed:
        for finding in check_sensor(arm, out, here):
            owner.say(str(finding))
    return arm


def give_ids(
    owner: Owner, given: Given, new: Sequence[int], open_wire: OpenWire = SerialWire
) -> None:
    """Give new servos their IDs, one at a time."""
    table = _bus_table(owner, given)
    for id in new:
        give_id(owner, table, id, parse_ids(given.ids, table.codec) if given.ids else [], open_wire)


def _bus_table(owner: Owner, given: Given) -> BusTable:
    port = given.port
    if not port:
        ports = usb_ports()
        if not ports:
            raise BadInput(
                "No USB serial port was found. Plug the arm in, or give --port. "
                "With no arm, try `armexplore rehearse`."
            )
        owner.say("\n".join(f"  {name}  {what}" for name, what in ports.items()))
        port = ask_for(owner, "Which port?", _not_empty, min(ports) if len(ports) == 1 else None)
    if given.protocol:
        protocol = protocol_named(given.protocol)
    else:
        owner.say("\n".join(f"  {name:<12} {codec.title}" for name, codec in CODECS.items()))
        protocol = ask_for(owner, "Which protocol?", protocol_named)
    return BusTable.model_construct(protocol=protocol, port=port, baud=given.baud)


def _not_empty(text: str) -> str:
    if not text:
        raise ValueError("Type one of the names above.")
    return text


def _sensor(owner: Owner, given: Given) -> Entries:
    height = given.marker_height_mm
    kind = given.sensor or ("camera" if height is not None else None)
    question = "Measure with a fixed camera, a wrist camera, or typed readings from a ruler?"
    kind = kind or ask_for(owner, question, one_of("camera", "fixed", "wrist", "typed"), "typed")
    if kind == "typed":
        return {"kind": "typed"}
    owner.say("`armexplore sheet` prints the markers.")
    mount = {"mount": "wrist"} if kind == "wrist" else {}
    return {"kind": "camera", "camera": given.camera, "marker_height_mm": height} | mount


def _leaves_a_plane(spec: ArmSpec) -> bool:
    """Whether the drawing shows that the tip needs three coordinates."""
    if spec.drawing is None:
        return False
    tips = nominal_chain(spec.drawing).tips(spec.limits.spread(64))
    return bool(np.linalg.matrix_rank(tips - tips.mean(axis=0), rtol=1e-3) == 3)


def _inline_table(text: str) -> Entries:
    try:
        return tomllib.loads(f"joint = {{{text}}}")["joint"]
    except tomllib.TOMLDecodeError as error:
        example = "id=1,zero=2048,lower_deg=-90,upper_deg=90"
        raise BadInput(f"--joint takes keys such as {example}, not {text!r}.") from error


def _ids(owner: Owner, table: BusTable, given: Given) -> list[int]:
    """Empty, if a scan can find them."""
    if given.ids:
        return parse_ids(given.ids, table.codec)
    if table.codec.measures:
        return []
    question = "Which pins or channels are the servos on, from the base to the tip?"
    return ask_for(owner, question, lambda text: parse_ids(text, table.codec))


def _introduce(owner: Owner, servos: Sequence[Servo], names: Sequence[str]) -> None:
    """`names` are those of the URDF's joints, from the base to the tip."""
    if len(servos) < len(names):
        raise BadInput(
            f"The URDF has {len(names)} joints, and only {len(servos)} servos were found. "
            "Its table cannot be kept clear unless every joint is driven."
        )
    for servo, name in zip_longest(servos, names):
        if servo.objection:
            raise BadInput(f"Servo {servo.id} {servo.objection}.")
        owner.say(
            f"  servo {servo.id}: {servo.model}" + (f", for the URDF's {name}" if name else "")
        )
    if [servo.id for servo in servos] == [1]:
        owner.say("If there are more, they may all still be ID 1. See --new-id.")


def _measure(owner: Owner, bus: Bus, servos: Sequence[Servo], given: Given) -> Entries:
    """The joints, and the drawing of an arm that is recognised."""
    if not bus.codec.measures:
        return {"joints": [measure_by_jogging(owner, bus, servo) for servo in servos]}
    calibrated = _from_lerobot(owner, bus, servos, given)
    return calibrated or {"joints": measure_by_hand(owner, bus, servos)}


def _from_lerobot(owner: Owner, bus: Bus, servos: Sequence[Servo], given: Given) -> Entries:
    """Empty, if there is no calibration or the owner declines it."""
    if not (path := given.lerobot or find_calibration(bus.codec, servos)):
        return {}
    joints = from_calibration(path, bus.codec, servos)
    known = is_so_arm(bus.codec, joints)
    if not (drawn := known or given.urdf):
        owner.say("Over LeRobot's ranges an arm can hit its table, unless --urdf gives its shape.")
    question = f"LeRobot's {path} fits this arm. Take zeros and ranges from it?"
    if not (given.lerobot or agrees(owner, question, "yes" if drawn else "no")):
        return {}
    if not drawn:
        owner.confirm("Narrow the ranges in the arm file before you run.")
    if not known:
        return {"joints": joints}
    if not given.urdf:
        owner.say("The built-in drawing of an SO-101 will keep it clear of its table and itself.")
    return {"joints": as_drawn(joints, bus.codec)} | ({} if given.urdf else _SO101)


def _shape(given: Given) -> Entries:
    """The URDF, and a zone for the table that it stands on."""
    if given.urdf is None:
        return {}
    return {"urdf": str(given.urdf.absolute()), "tip_link": given.tip_link, "keep_out": [_TABLE]}
