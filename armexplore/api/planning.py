"""Choosing the poses at which to measure an arm that someone else drives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.api.models import StrPath, as_model
from armexplore.api.session import Earlier
from armexplore.config.arm_file import read_arm_file
from armexplore.config.describe import placed_ticks, spec_of
from armexplore.core.arrays import Array
from armexplore.core.box import Box
from armexplore.core.settings import Settings
from armexplore.core.spec import OTHER_JOINT_STEP, SLIDING_STEP, ArmSpec, Zone
from armexplore.core.streams import stream
from armexplore.core.threads import one_thread
from armexplore.errors import BadInput, UnknownName
from armexplore.kinematics.urdf.drawing import drawn_spec, read_drawing
from armexplore.learners.kinematic.model import POSES_KEPT, KinematicModel
from armexplore.learners.kinematic.prior_model import prior_model
from armexplore.learners.kinematic.variance_reduction import VarianceReduction
from armexplore.learners.model import BaseModel
from armexplore.measurements.kinds import KINDS
from armexplore.measurements.measurement import Measurement
from armexplore.planners.choosing import Ways
from armexplore.planners.design import design
from armexplore.records.tables.writing import write_table
from armexplore.safety.rules import Rules
from armexplore.safety.self_collision import self_collision
from armexplore.safety.workspace import reachable_poses

MAX_POSES = 500
_INSET = 0.005
"""Poses keep this share of a range from its ends, at which a controller may refuse them."""
_FROM_A_DRAWING = ("position", "pose")
"""What these readings tell does not depend on where the sensor stands."""
_BY_HAND = ("socket", "plane")


@dataclass(frozen=True, eq=False)
class Plan:
    spec: ArmSpec
    angles: Array
    """(N, J), in the order in which to visit them."""

    @property
    def cautions(self) -> list[str]:
        """Sentences on what was checked, and what was not."""
        spec = self.spec
        itself = spec.drawing and self_collision(spec.drawing)
        things = ["the arm as drawn"] * bool(itself) + [
            f"the zone {z.name!r}" for z in spec.keep_out
        ]
        checked = (
            f"The poses, and the straight ways between them in joint angles, are clear of "
            f"{' and '.join(things)}. The way to the first is not checked."
        )
        return [
            *[checked] * bool(things),
            *["Nothing shows whether the arm can hit itself. Check each pose."] * (not itself),
            *["No table or wall is known: give --floor, --arm or --region."] * (not spec.keep_out),
        ]

    def write(self, path: StrPath) -> None:
        """As a CSV table, in degrees and millimetres."""
        spec = self.spec
        units = np.where(spec.sliding, "mm", "deg")
        header = [f"{joint}_{unit}" for joint, unit in zip(spec.joints, units, strict=True)]
        values = self.angles * np.where(spec.sliding, 1000, np.degrees(1))
        write_table(Path(path), header, (values.round(4) + 0.0).tolist())


def plan(
    urdf: StrPath | None = None,
    poses: int = 30,
    *,
    arm: StrPath | None = None,
    earlier: Earlier = None,
    tip_link: str | None = None,
    measures: Measurement | str | None = None,
    region: Any = None,
    tip_region: Any = None,
    keep_out: Sequence[Zone] = (),
    seed: int = 0,
) -> Plan:
    """The most informative `poses` at which to measure an arm. Nothing is opened or moved.

    The arm is that of an `arm` file, or else of a `urdf`, or else of an `earlier` model. With such
    a model, the poses add to what it knows. They lie in the `region`, which is its lower and upper
    corner, and by default the joints' limits up to one turn. They and the straight ways between
    them are clear of the arm itself and of its zones, and of those in `keep_out`. With a
    `tip_region`, they are chosen for the error in that box in space.
    """
    if not (isinstance(poses, Integral) and 1 <= poses <= MAX_POSES):
        raise BadInput(f"`poses` must be a whole number from 1 to {MAX_POSES}, not {poses!r}.")
    settings = Settings(seed=seed, region=region, tip_region=tip_region)
    known = None if earlier is None else as_model(earlier)
    spec = _arm(urdf, arm, known, tip_link)
    box = _one_turn(spec) if region is None else settings.region_of(spec)
    spec = ArmSpec.create(
        box.lower,
        box.upper,
        max_step=np.where(spec.sliding, SLIDING_STEP, OTHER_JOINT_STEP),
        name=spec.name,
        joints=spec.joints,
        sliding=spec.sliding,
        drawing=spec.drawing,
        keep_out=[*spec.keep_out, *keep_out],
    )
    with one_thread():
        ways = Ways(spec.max_step, Rules(spec).allowed)
        references = reachable_poses(spec, box, POSES_KEPT)
        model = _belief(spec, known, measures, references[: max(poses, len(spec.joints) + 2)])
        if settings.tip_box:
            references, in_reach = model.filling(settings.tip_box, box, POSES_KEPT)
            if not in_reach:
                raise BadInput("The tip reaches no part of the region. Check its frame and units.")
        objective = VarianceReduction(model, references, references[:0])
        inside = box.around(box.centre, (0.5 - _INSET) * box.span)
        return Plan(spec, design(objective, inside, poses, ways, stream(settings.seed, "planner")))


def _arm(
    urdf: StrPath | None, arm: StrPath | None, known: BaseModel | None, tip_link: str | None
) -> ArmSpec:
    if arm is not None:
        given = {"urdf": urdf and str(Path(urdf).absolute()), "tip_link": tip_link}
        file = read_arm_file(Path(arm)).model_copy(update={k: v for k, v in given.items() if v})
        return spec_of(file, Path(arm), placed_ticks(file))[0]
    if urdf is not None:
        return drawn_spec(read_drawing(Path(urdf), tip_link), name=Path(urdf).stem)
    if known is None:
        raise BadInput("Say which arm to plan for, with --urdf, --arm or --from.")
    return known.spec


def _one_turn(spec: ArmSpec) -> Box:
    """A second turn of a joint gives the same poses, and winds up its cables."""
    reach = np.where(spec.sliding, np.inf, np.pi)
    middle = np.where(spec.limits.span > 2 * reach, 0.0, spec.limits.centre)
    turning = np.minimum(reach, spec.limits.span / 2)
    return spec.limits.around(middle.clip(spec.lower + turning, spec.upper - turning), reach)


def _belief(
    spec: ArmSpec, known: BaseModel | None, measures: Measurement | str | None, poses: Array
) -> KinematicModel:
    """What is known before the planned readings."""
    sensor = known.sensor if isinstance(known, KinematicModel) else None
    name = getattr(measures or sensor, "name", measures) or "position"
    if name not in KINDS:
        raise UnknownName("measurement", str(name), KINDS)
    if name in _BY_HAND:
        raise BadInput(f"A {name} fixes where the tip goes. Record one with `armexplore guide`.")
    if known is not None:
        spec.check_joints_of(known.spec, "The earlier model")
        if not isinstance(known, KinematicModel) or getattr(sensor, "name", None) != name:
            raise BadInput(f"To plan from a model, it must be a kinematic one, of {name} readings.")
        return known
    if name not in _FROM_A_DRAWING:
        raise BadInput(
            f"What a {name} reading tells depends on where the sensor is. Plan and measure a first "
            "few poses without --measures, fit them, and plan the rest with --from."
        )
    if spec.drawing is None:
        raise BadInput(f"{spec.name} has no drawing to plan with. Give --urdf, or --from a model.")
    measurement = measures if isinstance(measures, Measurement) else KINDS[name]()
    return prior_model(replace(spec, measures=measurement), poses)
