"""What an arm file may hold. Each description is also the comment that `setup` writes."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from armexplore.core.spec import MAX_JOINTS
from armexplore.errors import UnknownName
from armexplore.plants import so101
from armexplore.plants.serial.bus import TIMEOUT
from armexplore.plants.serial.codec import Codec
from armexplore.plants.serial.codecs import CODECS
from armexplore.sensors.settings import SensorSettings

VERSION = 2
MAX_ZONES = 32
EMULATOR = "emulator"
"""The port of an arm that is emulated in this process."""
BUILT_IN = {"so101": so101.URDF}


def _printable(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    if not text.isprintable():
        raise ValueError(f"{text!r} is not plain text. Put a Windows path in 'single quotes'")
    return text.strip()


def protocol_named(name: str) -> str:
    if (plain := name.strip().lower()) not in CODECS:
        raise UnknownName("protocol", name, CODECS)
    return plain


def _built_in_named(name: str) -> str:
    if (plain := name.strip().lower()) not in BUILT_IN:
        raise UnknownName("built-in drawing", name, BUILT_IN)
    return plain


Text = Annotated[str, AfterValidator(_printable)]
Degrees = Annotated[float, Field(ge=-360, le=360)]
Millimetres = Annotated[float, Field(ge=-100_000, le=100_000)]
Corner = Annotated[list[Millimetres], Field(min_length=3, max_length=3)]


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class BusTable(TomlTable):
    protocol: Annotated[str, AfterValidator(protocol_named)] = Field(description=", ".join(CODECS))
    port: Text = Field(description="`armexplore setup --list` shows the ports")
    baud: int | None = Field(default=None, ge=300, le=4_500_000)
    timeout_s: float = Field(default=TIMEOUT, ge=0.005, le=5)

    @property
    def codec(self) -> Codec:
        return CODECS[self.protocol]

    @property
    def rate(self) -> int:
        """The `baud`, or else the protocol's usual one."""
        return self.baud or self.codec.bauds[0]


class MotionTable(TomlTable):
    speed_deg_s: float = Field(default=60, ge=1, le=360, description="of the fastest joint")
    settle_s: float | None = Field(
        default=None, ge=0, le=60, description="stillness before the tip is read"
    )
    tolerance_deg: float = Field(
        default=2.5, gt=0, le=20, description="a stall is this much more lag than the load explains"
    )


class JointTable(TomlTable):
    """The validators take the protocol's codec as their context, if it is known."""

    id: int = Field(description="the servo's ID, or its pin or channel on a board")
    name: Text | None = Field(default=None, description="as in the URDF, if there is one")
    zero: float = Field(
        ge=0, le=4096, description="the servo's own reading, or pulse in µs, at angle 0"
    )
    direction: Literal[1, -1] = Field(
        default=1, description="-1 if the reading falls as the angle rises"
    )
    ticks_per_deg: float | None = Field(
        default=None, ge=0.5, le=1000, description="for a PWM servo, µs per degree"
    )
    lower_deg: Degrees = Field(description="the safe range")
    upper_deg: Degrees
    max_step_deg: float | None = Field(default=None, ge=0.5, le=45)
    explore: bool = Field(default=True, description="false holds the joint still")
    hold_deg: Degrees | None = Field(default=None, description="held here, and not explored")
    rest_deg: Degrees | None = Field(
        default=None, description="a finished run goes here, and lets go"
    )
    link_mm: float | None = Field(default=None, gt=0, le=100_000)

    @property
    def explored(self) -> bool:
        return self.explore and self.hold_deg is None

    @property
    def placed_deg(self) -> float:
        """Where the owner puts a PWM servo before it starts."""
        straight = min(max(0.0, self.lower_deg), self.upper_deg)
        return next(
            angle for angle in (self.hold_deg, self.rest_deg, straight) if angle is not None
        )

    @field_validator("id")
    @classmethod
    def _known_id(cls, id: int, info: ValidationInfo) -> int:
        if info.context and id not in (ids := info.context.ids):
            raise ValueError(f"must be from {ids[0]} to {ids[-1]} with this protocol, not {id}")
        return id

    @field_validator("lower_deg", "upper_deg")
    @classmethod
    def _within_one_turn(cls, angle: float, info: ValidationInfo) -> float:
        codec, given = info.context, info.data
        if angle < given.get("lower_deg", -math.inf):
            raise ValueError(f"{angle:g} is below `lower_deg`, {given['lower_deg']:g}")
        if codec and {"zero", "direction", "ticks_per_deg"} <= given.keys():
            scale = given["direction"] * (given["ticks_per_deg"] or codec.ticks_per_deg)
            (least, most), ticks = codec.ticks, given["zero"] + scale * angle
            if not least - 1 < ticks < most + 1.01:
                raise ValueError(f"{angle:g}° is at {ticks:.0f}, {beyond(codec)}")
        return angle

    @field_validator("hold_deg", "rest_deg")
    @classmethod
    def _within_limits(cls, angle: float, info: ValidationInfo) -> float:
        given = info.data
        if not given.get("lower_deg", -math.inf) <= angle <= given.get("upper_deg", math.inf):
            raise ValueError(f"{angle:g} is not between `lower_deg` and `upper_deg`")
        if given.get("hold_deg") is not None or (
            info.field_name == "rest_deg" and given.get("explore") is False
        ):
            raise ValueError("a joint that is held stays where it is, at rest too")
        return angle


class KeepOutTable(TomlTable):
    """One side of a plane, or a box."""

    name: Text = "a keep-out zone"
    normal: list[float] | None = Field(default=None, min_length=3, max_length=3)
    offset_mm: Millimetres = 0
    lower_mm: Corner | None = None
    upper_mm: Corner | None = None
    margin_mm: float | None = Field(default=None, ge=0, le=100_000)

    @field_validator("normal")
    @classmethod
    def _has_direction(cls, normal: list[float]) -> list[float]:
        if not 0 < math.hypot(*normal) < math.inf:
            raise ValueError("must point to the free side, as [0, 0, 1] does from a table")
        return normal

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        keys = self.model_fields_set - {"name", "margin_mm"}
        if keys not in ({"normal"}, {"normal", "offset_mm"}, {"lower_mm", "upper_mm"}):
            raise ValueError(
                "give `normal` and `offset_mm` for a plane, or `lower_mm` and `upper_mm` for a box"
            )
        corners = zip(self.lower_mm or (), self.upper_mm or (), strict=True)
        if any(lower >= upper for lower, upper in corners):
            raise ValueError("each of x, y and z must be less in `lower_mm` than in `upper_mm`")
        return self


class ArmFile(TomlTable):
    version: int = Field(default=VERSION, ge=1)
    name: Text | None = None
    urdf: Text | None = None
    built_in: Annotated[str, AfterValidator(_built_in_named)] | None = None
    tip_link: Text | None = None
    bus: BusTable
    motion: MotionTable = MotionTable()
    sensor: SensorSettings | None = None
    joints: list[JointTable] = Field(min_length=1, max_length=MAX_JOINTS)
    keep_out: list[KeepOutTable] = Field(default=[], max_length=MAX_ZONES)

    @property
    def drawn(self) -> bool:
        """Whether the file names a URDF, of its own or built in."""
        return bool(self.urdf or self.built_in)

    @property
    def filmed(self) -> bool:
        return self.sensor is not None and self.sensor.kind == "camera"


def beyond(codec: Codec) -> str:
    """Why a position outside a servo's range is refused, and what to do."""
    least, most = codec.ticks
    if not codec.measures:
        return f"outside the pulses of {least} to {most} µs. Narrow the range"
    return (
        f"across the seam where the servo's reading wraps from {most} to {least}. Narrow the "
        "range, or refit the horn so that the middle of the range is the middle of the servo's"
    )
