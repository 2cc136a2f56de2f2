"""Whether a table can determine a model. Where it cannot, the error names the cause."""

import numpy as np

from armexplore.core.arrays import Array, Mask, thinned
from armexplore.core.box import Box
from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec
from armexplore.core.units import in_mm
from armexplore.errors import BadInput, NotEnoughData
from armexplore.interfaces import Model, Observation
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.learners.kinematic.learner import KinematicLearner
from armexplore.measurements.guessing import size_of
from armexplore.measurements.mounted import FITS
from armexplore.run.misses import Readings
from armexplore.run.mounts import drawn_tool, with_ends_fitted

_FEWEST_POSES = 7
"""With fewer, even two joints can be fitted by a wrong arm whose error looks small."""
_LEAST_TURN, _LEAST_SLIDE = 2e-3, 1e-4
"""A joint that moves less than this (rad, m) only jitters."""
_LOCKSTEP = 1e-3
"""The least singular value of the standardised angles, below which joints move as one."""
_MOST_TURN = 4.2 * np.pi
_TINY_TURN = np.radians(13)
"""A range of 4π radians, if it is read as degrees."""
_WIDE_TURN, _STRAIGHT = 3.0, 0.2
"""Joints that all turn this far (rad) bend the tip's path by more than this share of its spread."""
_LEAST_SWERVE = 0.02
"""A smaller change of the tip's heading (rad) may be only the model's error."""
_MOST_UNEXPLAINED = 0.5
_TRIAL_ROWS = 200
"""A suspicion about the unit is settled by fitting this many rows in the other one."""


def check_one_point(readings: Readings, settings: Settings) -> None:
    """A chain of links places one point. Further columns would be taken for lengths."""
    measurement = readings.measurement
    if measurement.coordinates > 3 and settings.learner == "kinematic":
        raise BadInput(
            f"The tip is one point, and {measurement.coordinates} columns were named for it. "
            "Give --tip the x, y and z of one marker, and no rotation."
        )


def check_locates_tip(spec: ArmSpec) -> None:
    """With no drawing, a chain is found only from readings that say where the tip is."""
    measures = spec.measures
    if measures and not spec.drawing and measures.tips(np.empty((0, 4, 4))) is None:
        raise BadInput(
            f"These readings ({measures.name}) do not say where the tip is, so they need the "
            "arm's drawing (--urdf) or an earlier model of it (--from)."
        )


def check_coverage(spec: ArmSpec, readings: Readings) -> None:
    """There must be enough poses, and in them each joint must move on its own."""
    angles, measurement = readings.angles, readings.measurement
    needed, poses = _poses_needed(readings), _count(angles)
    if poses < needed:
        raise NotEnoughData(
            f"Too few rows: the data has {poses} different poses with a reading, "
            f"and this arm needs at least {needed}."
        )
    for name, slides, span in zip(spec.joints, spec.sliding, np.ptp(angles, axis=0), strict=True):
        if span < (_LEAST_SLIDE if slides else _LEAST_TURN):
            raise NotEnoughData(
                f"{name} never moved, so nothing can be learned about it. "
                "Add rows in which it does, or leave it out with --joints."
            )
    values = readings.values
    if not (measurement.repeats or (np.fmax.reduce(values) > np.fmin.reduce(values)).any()):
        raise NotEnoughData(
            "The tip never moved. Check which columns hold it (--tip). If it touched a plane in "
            "every row, give --measures plane."
        )
    _check_independent(spec, angles)


def check_units(spec: ArmSpec, readings: Readings) -> None:
    """The tip must curve as the angles say that it should, and on the drawing's scale."""
    readings = readings.largest_placement()
    if _count(readings.angles) < _poses_needed(readings):
        return
    if (seen := _tips(readings)) is None:
        _check_drawing(spec, readings)
        return
    angles, tips = seen
    if not all(spec.sliding):
        _check_not_degrees(spec, angles, tips)
        _check_not_radians(spec, angles, tips)
    if spec.drawing:
        drawn = _spread(nominal_chain(spec.drawing).tips(angles[:: 1 + len(angles) // 1000]))
        if not drawn / 5 < _spread(tips) < drawn * 5:
            raise NotEnoughData(
                f"The tips spread over {in_mm(_spread(tips))}, where the URDF's would cover "
                f"{in_mm(drawn)}. Check the units of the tips and the angles, and the tip link."
            )


def check_fit(model: Model, readings: Readings) -> None:
    """After fitting: the angles must explain most of where the tip went."""
    if _count(readings.angles) < _poses_needed(readings):
        return
    if (seen := _tips(readings.largest_placement())) is None:
        return
    spread, unexplained = _spread(seen[1]), _unexplained(model)
    if unexplained > _MOST_UNEXPLAINED * spread:
        raise NotEnoughData(
            f"The tips do not follow from the angles: {in_mm(unexplained)} of their spread "
            f"of {in_mm(spread)} is unexplained. Check the unit of the angles, that every "
            "moving joint has a column, that each row's tip belongs to its angles, and that the "
            "tip moves well beyond its noise."
        )


def moves_straight(model: Model, speed: float) -> Mask:
    """Which joints (J,) take the tip along a line at `speed`, m for each unit of their command.

    A joint that turns would also turn the tip's heading, by as much as it turns itself.
    """
    limits = model.spec.limits
    reach = np.minimum(limits.span / 4, 0.5)
    behind, ahead = (
        np.einsum("jdj->jd", model.jacobian(limits.centre + side * np.diag(reach)))
        for side in (-1, 1)
    )
    straight = (
        np.linalg.norm(ahead - behind, axis=1) < np.maximum(0.2 * reach, _LEAST_SWERVE) * speed
    )
    return straight & np.isclose(np.linalg.norm(ahead, axis=1), speed, rtol=0.1)


def _tips(readings: Readings) -> tuple[Array, Array] | None:
    """Poses (N, J) and their tips (N, D), if the readings give them."""
    if (tips := readings.measurement.tips(readings.values)) is None:
        return None
    known = np.isfinite(tips[:, 0])
    return (readings.angles[known], tips[known]) if known.any() else None


def _check_drawing(spec: ArmSpec, readings: Readings) -> None:
    """Readings that give no tips can only correct a drawing that is nearly right."""
    if not spec.drawing:
        return
    few = readings[thinned(len(readings), _TRIAL_ROWS)]
    tool = drawn_tool(spec.drawing, few.angles)
    if np.median(with_ends_fitted(tool, few).shares(size_of(tool))) > FITS:
        raise NotEnoughData(
            f"The readings ({few.measurement.name}) do not follow from the angles of this URDF. "
            "Check the units, the joints' order, zeros and directions, and the kind of reading."
        )


def _poses_needed(readings: Readings) -> int:
    """Enough readings for a rigid chain's unknowns, and one to spare for each joint."""
    measurement, joints = readings.measurement, readings.path.shape[1]
    if measurement.sees_shafts:
        return _FEWEST_POSES
    space = min(measurement.coordinates, 3)
    unknowns = 4 * joints + 3 if space == 3 else 2 * joints + space
    coordinates = min(len(measurement.noise_units(1.0)), 6 if measurement.sees_rotation else 3)
    unknowns += 3 * (coordinates > 3)
    return max(-(-unknowns // coordinates) + joints, _FEWEST_POSES)


def _check_independent(spec: ArmSpec, angles: Array) -> None:
    standard = (angles - angles.mean(axis=0)) / angles.std(axis=0)
    variances, directions = np.linalg.eigh(standard.T @ standard / len(angles))
    if variances[0] < _LOCKSTEP**2:
        tied = [
            n for n, share in zip(spec.joints, directions[:, 0], strict=True) if abs(share) > 0.1
        ]
        raise NotEnoughData(
            f"{' and '.join(tied)} only ever moved together, so their effects cannot be told "
            "apart. Add rows in which they move separately, or leave one out with --joints."
        )


def _check_not_degrees(spec: ArmSpec, angles: Array, tips: Array) -> None:
    """A joint that turns far takes the tip round a circle. If it does not, it turned less."""
    turns = _turns(spec, angles)
    if turns.max() > _MOST_TURN:
        model = _trial(spec, angles, tips, np.radians(1))
        wrong = _unexplained(model) < _MOST_UNEXPLAINED * _spread(tips) and not _comes_round(model)
    else:
        middle_half = np.ptp(np.quantile(angles, [0.25, 0.75], axis=0), axis=0)
        wide = 2 * middle_half.min() > _WIDE_TURN and not any(spec.sliding)
        wrong = wide and _bend(angles, tips) < _STRAIGHT * _spread(tips)
    if wrong:
        raise NotEnoughData(
            f"A joint covers {turns.max():.3g} rad, yet the tip turns far less. "
            "Check the unit of the angles: they look like degrees. "
            "If that joint slides, put its unit in its title, as in lift_mm."
        )


def _check_not_radians(spec: ArmSpec, angles: Array, tips: Array) -> None:
    """Over a few degrees a tip moves almost in a straight line, but for its noise."""
    if (turn := _turns(spec, angles).max()) > _TINY_TURN:
        return
    if (bend := _bend(angles, tips)) <= turn * _spread(tips):
        return
    if _unexplained(_trial(spec, angles, tips, np.degrees(1))) < bend / 2:
        raise NotEnoughData(
            f"No joint covers more than {np.degrees(turn):.1f}°, yet the tip's path is far "
            "from straight. Check the unit of the angles: they look like radians."
        )


def _trial(spec: ArmSpec, angles: Array, tips: Array, factor: float) -> Model:
    """A model of some of the rows, with each turning joint's angle `factor` times as much."""
    rows = slice(None, None, 1 + len(angles) // _TRIAL_ROWS)
    poses = angles[rows] * np.where(spec.sliding, 1.0, factor)
    ranges = Box.of(poses)
    rescaled = ArmSpec.create(ranges.lower, ranges.upper, sliding=spec.sliding)
    learner = KinematicLearner(rescaled, Settings())
    for pose, tip in zip(poses, tips[rows], strict=True):
        learner.add(Observation(pose, tip))
    return learner.model()


def _comes_round(in_degrees: Model) -> bool:
    """Whether the tip is nearer to where it was after 2π of the table's units than after π."""
    limits, turn = in_degrees.spec.limits, np.radians(2 * np.pi)
    far = (limits.span > 2 * turn) & ~np.array(in_degrees.spec.sliding)
    starts = Box(limits.lower, limits.upper - turn * far).spread(64)[:, None]
    steps, before = turn * np.eye(len(far))[far], in_degrees.predict(starts)
    half, whole = (in_degrees.predict(starts + share * steps) - before for share in (0.5, 1))
    return bool(np.linalg.norm(whole) < np.linalg.norm(half))


def _unexplained(model: Model) -> float:
    return float(np.hypot(model.accuracy.noise, model.accuracy.error_visited))


def _bend(angles: Array, tips: Array) -> float:
    """The typical distance of a tip from a linear fit, allowing for what the fit takes up."""
    design = np.column_stack([np.ones(len(angles)), angles - angles.mean(axis=0)])
    residuals = tips - design @ np.linalg.lstsq(design, tips)[0]
    return _spread(residuals) / np.sqrt(1 - design.shape[1] / len(design))


def _turns(spec: ArmSpec, angles: Array) -> Array:
    return np.ptp(angles, axis=0)[~np.array(spec.sliding)]


def _count(angles: Array) -> int:
    return len(np.unique(angles, axis=0))


def _spread(tips: Array) -> float:
    """The typical distance of a tip from the middle, which a wild reading does not change."""
    return float(np.median(np.linalg.norm(tips - np.median(tips, axis=0), axis=1)))
