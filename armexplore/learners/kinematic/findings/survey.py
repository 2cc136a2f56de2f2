"""Which figures to state and in what order, and what to say of those that are left out."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from armexplore.core.arrays import Array, Mask
from armexplore.learners.kinematic.families.gravity import COMPLIANCE
from armexplore.learners.kinematic.families.history import DRIFT
from armexplore.learners.kinematic.families.rigid import COUPLING, GAIN
from armexplore.learners.kinematic.families.travel import BACKLASH
from armexplore.learners.kinematic.findings.arm import ArmFigures
from armexplore.learners.kinematic.findings.figure import (
    DEGREES,
    MM,
    NUDGE,
    RATIO,
    DisplayUnit,
    Figure,
)
from armexplore.learners.kinematic.findings.sensor import sensor_figures
from armexplore.learners.kinematic.inference.likelihood import Readout
from armexplore.learners.kinematic.inference.small_matrices import transformed, whitening
from armexplore.learners.kinematic.terms import Role
from armexplore.learners.model import Finding
from armexplore.measurements.position import Position

if TYPE_CHECKING:
    from armexplore.learners.kinematic.model import KinematicModel

_ENTANGLED = 0.95
"""Two figures whose errors correlate this strongly cannot be told apart."""
_UNDETERMINED = 0.1
"""An uncertainty above this, in radians or as a share of the arm's size, says nothing."""


@dataclass(frozen=True)
class Survey:
    findings: list[Finding]
    """Those that move the tip furthest come first."""
    caveats: list[str]


def survey(model: "KinematicModel") -> Survey:
    root = _no_surer_than_the_data(model)
    weights = model.forward.weights + np.vstack([np.zeros(len(root)), NUDGE * root.T])
    arm = ArmFigures(model, weights)
    shape = [*arm.geometry(), *arm.drive()]
    figures = [*shape, *arm.servos(), *sensor_figures(model, weights)]
    scales = {MM: model.summary.size, DEGREES: 1.0, RATIO: 1.0}
    known = [f for f in figures if f.deviation < _UNDETERMINED * scales.get(f.unit, np.inf)]
    unlisted = _unlisted(model)
    findings = [
        *(figure.finding() for figure in known),
        *unlisted.findings,
        *_noise(model, arm.units),
    ]
    findings.sort(key=lambda finding: -(finding.effect_mm or 0))

    caveats = [
        f"The zero offset of {arm.names[0]} cannot be told from how the sensor is turned, "
        f"nor that of {arm.names[-1]} from where the tip is mounted."
    ]
    if unknown := [figure.name for figure in figures if figure not in known]:
        caveats.append(f"The samples do not determine: {'; '.join(map(_lower_first, unknown))}.")
    caveats += _entangled([figure for figure in shape if figure in known])
    return Survey(findings, caveats + unlisted.caveats)


def _no_surer_than_the_data(model: "KinematicModel") -> Array:
    """The covariance's root. A flaw that has not shown is believed tiny, but only bounded."""
    visited = model.summary.visited
    at = model.forward.evaluate(visited, np.ones_like(visited))
    readout = Readout(at, model.measurement)
    features = at.features(
        transformed(whitening(readout.covariance(model.noise)), readout.directions)
    )
    information = model.moves * (features**2).sum(axis=1).mean(axis=1)
    lacking = (1 / information.clip(min=1) - (model.root**2).sum(axis=1)).clip(min=0)
    stated = at.forward.terms.of(GAIN, BACKLASH, *[Role.GEOMETRY] * bool(model.spec.drawing))
    return np.hstack([model.root, np.diag(np.sqrt(lacking))[:, stated]])


def _unlisted(model: "KinematicModel") -> Survey:
    """The flaws that no one number describes, by what they do at the tip."""
    forward = model.view.forward
    terms, at = forward.terms, forward.evaluate(model.summary.poses)
    others = terms.of(Role.FLAW, Role.OPTICS) & ~terms.of(GAIN, COUPLING, COMPLIANCE)

    def effect(chosen: Mask) -> float:
        amounts = terms.owners * (forward.weights * chosen) @ at.products
        return float(np.sqrt((np.einsum("cn,cdn->dn", amounts, at.velocities) ** 2).sum(0).mean()))

    flat = len(model.predict(model.spec.start)) < 3
    tilts = [] if flat else ["The model also has the tilts between the axes, which are not listed."]
    if (whole := effect(others)) < (least := model.accuracy.error_visited):
        return Survey([], tilts)
    sizes = {
        f.name: effect(chosen) for f in terms.families if (chosen := others & terms.of(f)).any()
    }
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    names = ", ".join(name for name in ranked if sizes[name] >= min(least, sizes[ranked[0]]))
    millimetres = MM.per_si * whole
    finding = Finding("Other flaws, together", millimetres, None, MM.name, effect_mm=millimetres)
    return Survey([finding], [*tilts, f"The other flaws are: {names}."])


def _noise(model: "KinematicModel", units: list[DisplayUnit]) -> list[Finding]:
    levels = [
        (f"Noise of {name}", level, unit)
        for name, level, unit in zip(model.spec.joints, model.noise, units, strict=False)
    ]
    if isinstance(model.sensor, Position):
        own = model.noise[len(units) :][: len(model.sensor.noise_units(1.0))]
        levels.append(("Noise of each tip coordinate", np.sqrt(np.mean(own**2)), MM))
    if model.forward.terms.of(DRIFT).any():
        levels.append(("Drift of the sensor", model.change_between(0, model.moves - 1, DRIFT), MM))
    return [
        Finding(name, float(level * unit.per_si), None, unit.name) for name, level, unit in levels
    ]


def _entangled(figures: list[Figure]) -> list[str]:
    return [
        f"The samples barely tell the {_lower_first(a.name)} from the {_lower_first(b.name)}."
        for a, b in combinations(figures, 2)
        if abs(a.slopes @ b.slopes) > _ENTANGLED * a.deviation * b.deviation
    ]


def _lower_first(name: str) -> str:
    return name[0].lower() + name[1:]
