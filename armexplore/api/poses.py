"""Poses from a table's columns, with the convention of three angles checked against the arm."""

from dataclasses import replace
from itertools import product

import numpy as np

from armexplore.api.tables import observations_in
from armexplore.core.arrays import Array, thinned
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.model import BaseModel
from armexplore.measurements.readings import with_hidden
from armexplore.records.recording import Recording
from armexplore.records.tables.columns import listing
from armexplore.records.tables.roles import PLACEMENT, QUATERNION, ROTATION, TIP
from armexplore.run import conventions
from armexplore.run.conventions import poses_of, rotations
from armexplore.run.misses import Readings

_MOST_LACKING = 0.1
"""If a larger share of the rows has a tip and no rotation, the tips are worth more."""


def poses_in(table: Recording, spec: ArmSpec, convention: str | None, *, asked: bool) -> Array:
    """(N, 4, 4). Unless they were `asked` for, they must be plainly better than the tips alone."""
    role = QUATERNION if QUATERNION in table.columns else ROTATION
    turns, tips, titles = table.values[role], table.values[TIP], listing(table.columns[role])
    if tips.shape[1] != 3 or (role is ROTATION and turns.shape[1] != 3):
        given = f"{listing(table.columns[TIP])}, {titles}"
        raise BadInput(f"A pose has x, y, z and one rotation, not {given}.")
    poses = with_hidden(poses_of(tips, rotations(turns, "rotvec")))
    lacking = np.isnan(poses[:, 0, 0]) & ~np.isnan(tips[:, 0])
    if np.isnan(poses).all() or (not asked and lacking.mean() > _MOST_LACKING):
        raise BadInput(f"{lacking.sum():,} rows have no rotation in {titles}.")
    few = conventions.few(Readings.of(spec, observations_in(table, poses)))
    if role is QUATERNION:
        if not (asked or conventions.follow(spec, few)):
            raise BadInput(f"The rotation in {titles} does not follow from the angles.")
        return poses

    found = _fitting(spec, few, turns[few.moves], _scales(table), convention, thorough=asked)
    if convention and (own := [scale for name, scale in found if name == convention]):
        return poses_of(tips, rotations(turns * own[0], convention))
    if not found:
        raise BadInput(f"No convention was found in which {titles} follow from the angles.")
    wrong = f" They do not fit as {convention}." if convention else ""
    raise BadInput(_advice(table, found[0][0]) + wrong)


def on_unread_angles(table: Recording, model: BaseModel) -> list[str]:
    """How to learn from three angles too. A `model` of the tips shows it at next to no cost."""
    turns = table.values.get(ROTATION)
    if (
        turns is None
        or turns.shape[1] != 3
        or QUATERNION in table.values
        or not isinstance(model, KinematicModel)
    ):
        return []
    whole = np.isfinite(turns).all(axis=1)
    if PLACEMENT in table.values:
        whole &= table.values[PLACEMENT][:, 0] == table.values[PLACEMENT][-1, 0]
    if len(rows := np.flatnonzero(whole)) < conventions.FEWEST_ROWS:
        return []
    rows = rows[thinned(len(rows), conventions.TRIAL_ROWS)]
    frames = model.predict_pose(table.angles[rows])[:, :3, :3]
    return [_advice(table, conventions.evident(frames, turns[rows], _scales(table)))]


def _advice(table: Recording, convention: str | None) -> str:
    start = f"To learn from the rotation in {listing(table.columns[ROTATION])}, give"
    if convention is None:
        return f"{start} its convention with --rotation. --measures pose searches for it."
    return f"{start} --rotation {convention}, the convention in which they fit the arm."


def _scales(table: Recording) -> list[float]:
    """The radians that the unit of three angles may be."""
    bare = any(column.unit is None for column in table.columns[ROTATION])
    degrees = bare and np.nanmax(np.abs(table.values[ROTATION])) > 2.1 * np.pi
    return [1.0] * (not degrees) + [float(np.radians(1))] * bare


def _fitting(
    spec: ArmSpec,
    few: Readings,
    turns: Array,
    scales: list[float],
    given: str | None,
    *,
    thorough: bool,
) -> list[tuple[str, float]]:
    """The conventions and units that fit, best first.

    With no drawing, a tip on the last axis hides how the tool turns. Each then takes a fit.
    """
    if len(few) < conventions.FEWEST_ROWS:
        return [(given, scales[0])] if given else []
    tips = few.values[:, :3, 3]
    tool = conventions.trial_tool(spec, few.angles, tips)
    found = [] if tool is None else conventions.accounts(tool, few, turns, scales)
    if spec.drawing or not thorough or any(account.convention == given for account in found):
        return [(account.convention, account.scale) for account in found]
    names = [*filter(None, [given]), *(a.convention for a in found), *conventions.CONVENTIONS]
    for name, scale in product(dict.fromkeys(names), scales):
        if conventions.follow(
            spec, replace(few, values=poses_of(tips, rotations(turns * scale, name)))
        ):
            return [(name, scale)]
    return []
