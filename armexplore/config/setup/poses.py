"""Which joints are explored, where the others are held, and where the arm rests."""

from collections.abc import Sequence

import numpy as np

from armexplore.config.arm_file import validated
from armexplore.config.describe import joints_of
from armexplore.config.schema import (
    ArmFile,
)
from armexplore.config.setup.by_hand import position
from armexplore.config.setup.finding import parse_ids
from armexplore.config.setup.owner import Owner, agrees, ask_for
from armexplore.config.setup.ranges import MARGIN_DEG, Entries
from armexplore.errors import BadInput
from armexplore.plants.serial.bus import Bus


def choose_explored(
    owner: Owner, arm: ArmFile, answer: str | None, moving_the_tip: Sequence[str], *, ask: bool
) -> list[int]:
    """Their IDs. With no `answer` beforehand and no leave to `ask`, it is all that are not held."""
    ids = [joint.id for joint in arm.joints if joint.explored]

    def parse(text: str) -> list[int]:
        if not set(chosen := parse_ids(text, arm.bus.codec)) <= set(ids):
            raise BadInput(f"Choose the joints to explore from {ids}, not {text!r}.")
        return chosen

    if answer:
        return parse(answer)
    if not ask or len(ids) <= 2:
        return ids
    usual = ids[1:3] if len(ids) > 3 else ids  # An SO-101's lift and elbow move in one plane.
    if arm.drawn and not (arm.sensor and arm.sensor.marker_height_mm is not None):
        usual = [joint.id for joint in arm.joints if joint.name in moving_the_tip]
    question = "Which joints are to be explored? The others are held."
    return ask_for(owner, question, parse, " ".join(map(str, usual)))


def choose_poses(
    owner: Owner, bus: Bus, content: Entries, explored: list[int], moving_the_tip: Sequence[str]
) -> None:
    """Add where the held joints stay and, if the owner shows one, the rest pose."""
    arm = validated(content, "The set-up")
    tables, at_rest = arm.joints, False
    if bus.codec.measures and not any(table.rest_deg is not None for table in tables):
        question = (
            "Set any held joints as they are to stay, and lay the arm where it is safe when limp. "
            "Should a finished run return here and let go?"
        )
        at_rest = agrees(owner, question, "no")
    angles = [table.placed_deg for table in tables]
    if bus.codec.measures:
        angles = [round(joint.degrees(position(bus, joint.id)), 1) for joint in joints_of(arm)]
    inside = [min(max(a, t.lower_deg), t.upper_deg) for a, t in zip(angles, tables, strict=True)]
    if at_rest and not np.allclose(angles, inside, rtol=0, atol=2 * MARGIN_DEG):
        owner.say("That is outside the ranges, so it is not kept. A finished run will hold.")
        at_rest = False
    for entries, angle in zip(content["joints"], inside, strict=True):
        if entries["id"] in explored:
            entries |= {"rest_deg": angle} if at_rest else {}
        elif moving_the_tip and entries.get("name") not in moving_the_tip:
            entries["explore"] = False  # A jaw can stay as the last program left it.
        else:
            entries.setdefault("hold_deg", angle)
