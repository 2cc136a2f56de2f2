"""What a payload's allowance and corrected commands are worth, on the simulated SO-101.

python sims/corrections.py [--seeds N] [--docs]
"""

import argparse
from dataclasses import replace

import numpy as np
from tables import ROOT, number, publish, table

import armexplore
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.plants.so101 import So101

PAYLOAD = 0.1  # kg
TICK = 2 * np.pi / 4096


class WithoutEncoders(So101):
    def move(self, angles, *, read=True):
        return replace(super().move(angles, read=read), measured=None)


def episode(rng):
    """Twenty seconds at 30 Hz of every joint swinging, as a leader arm's encoders would give it."""
    phases = np.arange(600)[:, None] / 30 * rng.uniform(0.4, 1.3, 5) + rng.uniform(0, 6, 5)
    angles = [0, -0.2, 0.1, 0.4, 0] + [1.0, 0.6, 0.9, 0.7, 1.5] * np.sin(phases)
    return TICK * np.round(angles / TICK + rng.normal(0, 0.3, angles.shape))


def driven(arm, commands):
    """The true tips, and the encoders' readings."""
    moves = [(arm.move(c, read=False).measured, arm.true_pose()[:3, 3]) for c in commands]
    measured, tips = map(np.array, zip(*moves, strict=True))
    return tips, measured


def rms_mm(gaps):
    return 1000 * np.sqrt((gaps**2).sum(axis=1).mean())


def figures(kind, seed, model, other):
    """Of one arm. `other` is the model of the next seed's."""
    poses, ideal = model.summary.poses, episode(np.random.default_rng(seed))
    drawn, loaded = nominal_chain(model.spec.drawing), kind(seed, payload=PAYLOAD).true_tips(poses)
    promised, stream = drawn.tips(ideal), model.command_stream()
    plain, other_plain = (driven(kind(s), ideal)[0] for s in (seed, seed + 1))
    tips, measured = driven(So101(seed), model.correct(ideal))
    gaps = {
        "100 g, not allowed for": model.predict(poses) - loaded,
        "100 g, `with_payload`": model.with_payload(PAYLOAD).predict(poses) - loaded,
        "From the URDF's tip, uncorrected": plain - promised,
        "... with `correct`": tips - promised,
        "... with a stream": driven(kind(seed), map(stream.command, ideal))[0] - promised,
        "From the tip that `ideal_angles` gives": tips - drawn.tips(model.ideal_angles(measured)),
        "Between two arms, uncorrected": plain - other_plain,
        "... both corrected": tips - driven(kind(seed + 1), other.correct(ideal))[0],
    }
    return {name: rms_mm(gap) for name, gap in gaps.items()}


def column(kind, seeds):
    models = [armexplore.explore(kind(seed), seed=seed).model for seed in range(seeds + 1)]
    arms = [figures(kind, seed, *models[seed : seed + 2]) for seed in range(seeds)]
    values = {name: [arm[name] for arm in arms] for name in arms[0]}
    return {name: f"{number(np.median(v))} ({number(max(v))})" for name, v in values.items()}


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--seeds", type=int, default=8)
    options.add_argument("--docs", action="store_true", help="refresh sims/corrections.md")
    args = options.parse_args()
    first, second = (column(kind, args.seeds) for kind in (So101, WithoutEncoders))
    header = [f"mm RMS: median (worst) of {args.seeds} arms", "With encoders", "Without"]
    rows = [[name, first[name], second[name]] for name in first]
    publish(
        {"corrections": table(header, rows)}, ROOT / "sims/corrections.md" if args.docs else None
    )
