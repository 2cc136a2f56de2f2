"""What the report's slider plays back: the arm, its readings and its error, move by move."""

from typing import Any

import numpy as np

from armexplore.core.arrays import Array
from armexplore.kinematics.registration import in_space
from armexplore.learners.model import BaseModel
from armexplore.run.results import Run
from armexplore.views.evidence import read_tips, shown_rows
from armexplore.views.units import estimate_at, joint_values, length_unit, rounded, step_noun

MOST_FRAMES = 500


def arm_points(model: BaseModel, poses: Array) -> Array:
    """Points (N, K, 3) from base to tip; of a model that knows no links, the tip alone."""
    skeleton = model.skeleton(poses)
    return in_space(model.predict(poses)[:, None] if skeleton is None else skeleton)


def playback(run: Run) -> dict[str, Any]:
    """The data of `playback.js`. Points are scaled so that the arm stays in a ball of radius 1."""
    rows = shown_rows(run, MOST_FRAMES)
    poses = run.angles[rows]
    tips = read_tips(run, rows)
    arms, readings = arm_points(run.model, poses), in_space(tips)
    centre = (arms.min(axis=(0, 1)) + arms.max(axis=(0, 1))) / 2
    solid = tips.shape[1] >= 3
    radius = np.linalg.norm(arms - centre, 2 if solid else np.inf, axis=-1).max() or 1.0
    arms, readings = (((points - centre) / radius).round(4) for points in (arms, readings))
    missing, rejected = np.isnan(readings[:, 0]), np.isin(rows, run.model.rejected)
    states = np.select([missing, rejected], ["missing", "rejected"], "used")
    shares = run.spec.limits.span
    shares = (poses - run.spec.lower) / np.where(shares > 0, shares, np.inf)
    grid = 10 ** np.floor(np.log10(radius * 0.7))
    scale, unit = length_unit(run.error_map.size)
    return {
        "solid": solid,
        "links": arms.shape[1] > 1,
        "grid": grid / radius,
        "gridLabel": f"{rounded(grid * scale, 1)} {unit}",
        "origin": (-centre / radius).tolist(),
        "frames": [
            {
                "arm": arms[i].tolist(),
                "reading": None if missing[i] else readings[i].tolist(),
                "state": states[i],
                "caption": _caption(run, row + 1, states[i]),
                "joints": joint_values(run.spec, poses[i]),
                "shares": shares[i].round(3).tolist(),
            }
            for i, row in enumerate(rows)
        ],
    }


def _caption(run: Run, move: int, state: str) -> str:
    noun = step_noun(run)
    caption = f"{noun.capitalize()} {move:,} of {run.samples:,}"
    if state != "used":
        caption += f", reading {state}"
    if earlier := [point for point in run.curve if point.moves <= move]:
        caption += f", {estimate_at(move, earlier[-1].moves, earlier[-1].estimated, noun)}"
    return caption
