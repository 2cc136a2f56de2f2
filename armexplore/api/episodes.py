"""What `fit`, `predict` and `replay` need for a LeRobot data set, beyond its table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from armexplore.api.models import StrPath, as_model
from armexplore.api.tables import Columns, check_commands, observations_in
from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput, UnsafeMove
from armexplore.interfaces import Observation, Plant
from armexplore.kinematics.urdf.drawing import check_held_as_in, describe_joints, read_drawing
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.measured import FromMeasured
from armexplore.learners.model import BaseModel
from armexplore.plants import so101
from armexplore.plants.serial.plant import SerialPlant
from armexplore.records.lerobot.conventions import counts_from_middles, middles
from armexplore.records.lerobot.data_set import DataSet, is_data_set
from armexplore.records.tables.sources import parts_of
from armexplore.run.results import Run
from armexplore.run.retracing import table_of
from armexplore.safety.rules import Rules

_OFF_CENTRE = np.radians(20)
_LYING_DOWN = 30
"""A hand that ends near the table for more frames than this is at work there."""


def drawing_for(urdf: StrPath | None, tip_link: str | None) -> StrPath:
    """The SO-101's own, or one whose limits show that it has the same zeros."""
    if urdf is None:
        return so101.URDF
    joints = describe_joints(read_drawing(Path(urdf), tip_link))
    if (np.abs(joints.lower + joints.upper) / 2 > _OFF_CENTRE).any():
        raise BadInput(
            f"The zeros of {urdf} are not in the middle of each range, as LeRobot's are. "
            "Give so101_new_calib.urdf, or no URDF for the built-in one."
        )
    return urdf


def own_zeros(model: BaseModel) -> Array:
    """Where an SO-101's model counts its commands from, in the drawing's angles (J,)."""
    saw_tip = not isinstance(model, KinematicModel) or model.sensor is not None
    return middles(model.spec.joints) * counts_from_middles(model.spec, saw_tip=saw_tip)


def where_it_was(model: BaseModel, data: DataSet) -> tuple[BaseModel, Array]:
    """A model, and the poses (N, J) at which it gives each frame's tip.

    The states say more than the actions do, if the model has learned from encoders.
    """
    if data.corrected:
        return model, model.correct(data.states, approach=0)
    if isinstance(model, KinematicModel) and model.measurement.sees_shafts:
        return FromMeasured(model), data.states - own_zeros(model)
    return model, data.actions - own_zeros(model)


def planned_moves(
    source: Any, columns: Columns, plant: Plant, model: BaseModel | Run | StrPath | None
) -> list[Observation]:
    """The trajectory in any source but a log, corrected if there is a `model` of the arm."""
    if (is_episode := is_data_set(parts_of(source)[0])) and columns.episode is None:
        raise BadInput("Say which episode to replay, with --episode.")
    if is_episode and isinstance(plant, SerialPlant):
        plant.go_by_encoders()
    arm = plant.spec
    table = columns.read(source, "angles", arm.joints, arm.sliding, use="drive")
    check_commands(table, arm)
    if model is not None:
        model = as_model(model)
        arm.check_joints_of(model.spec, "The model")
        arm.check_zeroing_of(model.spec, "The model")
        check_held_as_in(arm, model.spec, "The model")
        table = replace(table, angles=model.correct(table.angles))
    return observations_in(table, table.tips)[
        _aloft(table.angles, arm) if is_episode else slice(None)
    ]


def _aloft(poses: Array, arm: ArmSpec) -> slice:
    """An episode without its ends, where the arm lies folded against its stops and itself."""
    rules, inside = Rules(arm), arm.limits.contains(poses)
    free = np.flatnonzero(inside & rules.clear(poses))
    if len(free) == 0:
        raise UnsafeMove("No frame of the episode is safe for this arm. It has not moved.")
    last = free[-1]
    if table := table_of(arm):
        before = np.vstack([poses[0], poses[:-1]])
        low = (
            inside & rules.clear_over(table, poses, poses) & rules.clear_over(table, before, poses)
        )
        if len(work := np.flatnonzero(low[last:])) > _LYING_DOWN:
            last += work[-1]
    return slice(free[0], last + 1)
