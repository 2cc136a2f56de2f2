"""A kinematic model as arrays. Terms are stored by the names of their parts."""

from dataclasses import astuple
from typing import Any

import numpy as np

from armexplore.core.box import Box
from armexplore.core.spec import ArmSpec
from armexplore.kinematics.chain import Chain
from armexplore.kinematics.statics import Statics
from armexplore.learners.kinematic.families import FAMILIES, all_terms
from armexplore.learners.kinematic.forward import ForwardModel
from armexplore.learners.kinematic.model import KinematicModel, TrainingSummary
from armexplore.learners.kinematic.terms import Layout, Space, Term, Terms
from armexplore.learners.kinematic.view import Ends
from armexplore.learners.model import Stored
from armexplore.measurements.kinds import measurement_of


def arrays_of(model: KinematicModel) -> Stored:
    forward, summary = model.forward, model.summary
    statics = forward.statics or Statics(np.zeros((forward.layout.joints, 4)), np.zeros(3), 0.0)
    declared = forward.terms.declared()
    return {
        **vars(forward.chain),
        **{name: np.array(value) for name, value in vars(statics).items()},
        "term_names": np.array(
            [
                [family.name, term.space.name.lower(), *(f.signal.name for f in term.factors)]
                for family, term in declared
            ]
        ),
        "term_directions": np.array([term.direction for _, term in declared]),
        "term_factors": np.array([[f[1:] for f in term.factors] for _, term in declared]),
        "weights": forward.weights,
        "applied": forward.applied,
        "angle_box": np.array(astuple(forward.angle_box)),
        "tip_box": np.array(astuple(forward.tip_box)),
        "steps": forward.steps,
        "reading_shape": np.array(model.sensor.shape if model.sensor else (), dtype=int),
        "encoders": np.array(forward.layout.sees_shafts),
        "ends": np.array(model.ends),
        "root": model.root,
        "tip_shift": forward.tip_shift,
        "tip_root": 0 * model.root[[0] * 3] if model.tip_root is None else model.tip_root,
        "noise": model.noise,
        "discrepancy": np.array(model.discrepancy),
        **{name: np.array(value) for name, value in vars(summary).items()},
    }


def parts_of(spec: ArmSpec, arrays: Stored) -> tuple[Any, ...]:
    """A `KinematicModel`'s arguments, after its spec and its moves."""
    chain = Chain(arrays["frames"], arrays["sliding"], arrays["drive"])
    angle_box, tip_box = Box(*arrays["angle_box"]), Box(*arrays["tip_box"])
    shape = tuple(arrays["reading_shape"].tolist())
    measurement = measurement_of(spec, shape or None, encoders=bool(arrays["encoders"]))
    layout = Layout.of(chain, measurement, arrays["placements"].max(initial=0) + 1)
    if len(arrays["noise"]) != layout.motors + len(measurement.noise_units(1.0)):
        raise ValueError("'noise' has the wrong length")
    statics = Statics(arrays["moments"], arrays["gravity"], float(arrays["largest"]))
    forward = ForwardModel(
        chain,
        _terms(layout, arrays),
        arrays["weights"],
        arrays["applied"],
        angle_box,
        tip_box,
        statics if statics.largest else None,
        arrays["steps"],
        arrays["tip_shift"],
    )
    poses, visited, rejected = arrays["poses"], arrays["visited"], arrays["rejected"]
    summary = TrainingSummary(poses, visited, rejected, arrays["placements"], float(arrays["size"]))
    ends = Ends(*arrays["ends"].tolist())
    return (
        measurement,
        forward,
        arrays["root"],
        arrays["noise"],
        summary,
        ends,
        float(arrays["discrepancy"]),
        arrays["tip_root"] if arrays["tip_root"].any() else None,
    )


def _terms(layout: Layout, arrays: Stored) -> Terms:
    """Raises `LookupError` or `ValueError` for a term that this release cannot evaluate."""
    families = {family.name: family for family in FAMILIES}
    signals = {signal.name: signal for signal in all_terms(layout).signals}
    rows = (arrays[f"term_{part}"].tolist() for part in ("names", "directions", "factors"))
    declared = []
    for (family, space, *names), direction, places in zip(*rows, strict=True):
        factors = tuple(signals[name](*place) for name, place in zip(names, places, strict=True))
        declared.append((families[family], Term(Space[space.upper()], direction, factors)))
    terms = Terms.compile(layout, declared)
    weightless = terms.need_masses.any() and not arrays["largest"]
    if terms.declared() != declared or terms.linear[: terms.chained].any() or weightless:
        raise ValueError("'term_names' and the arrays beside it hold an impossible term")
    return terms
