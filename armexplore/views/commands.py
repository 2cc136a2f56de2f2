"""The commands to run next, ready to paste, in degrees and millimetres."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.settings import FAR, MAX_MOVES, Settings
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.scaled import ScaledModel
from armexplore.learners.touches import on_sheet
from armexplore.records.folder import EARLIER_MODEL, LOG, MODEL
from armexplore.run.catalog import CRITERIA, PLANNERS, is_arm_file, is_urdf
from armexplore.run.results import Run
from armexplore.safety.workspace import reachable, reachable_poses
from armexplore.views.units import MM, Rows, joint_scales, millimetres

_EXAMPLES = 8
_FLAT = 2
_PLAIN_SETTINGS = (
    "seed",
    "learner",
    "bias_estimate",
    "criterion",
    "planner",
    "candidates",
    "references",
)
"""Those whose option is their name, and takes their value as it is."""


def next_commands(run: Run, usable: bool) -> Rows:
    """What each is for, and the command."""
    if run.folder is None or not (run.folder / MODEL).exists():
        return []
    folder = _argument(run.folder)
    commands = [("See what was learned", f"armexplore show {folder}")]
    if usable:
        scales = joint_scales(run.spec)
        pose = _example(run)
        tip = _numbers(run.model.predict(pose) * MM)
        units = "--angle-unit deg --length-unit mm"
        commands += [
            (
                "Find the tip at a pose",
                f"armexplore predict {folder} {_numbers(pose * scales)} {units}",
            ),
            ("Find the pose for a tip", f"armexplore inverse {folder} {tip} {units}"),
        ]
    sheet = on_sheet(run.model) if usable and run.spec.source else None
    if sheet and sheet.tip_root is None and sheet.measurement.sees_shafts:
        commands.append(("Find the real fingertip", f"armexplore touch {folder}"))
    if moves := _readings_to_resume_to(run, usable):
        commands.append(("Take more readings", f"armexplore run --resume {folder} --moves {moves}"))
    elif not usable and (longer := _explore_longer(run, run.folder)):
        commands.append(("Explore longer", longer))
    if run.model.kind != "kinematic" and (run.folder / LOG).exists():
        commands.append(
            ("Try the default learner", f"armexplore replay {folder} --learner kinematic")
        )
    elif usable and _is_plotter(run):
        commands += _plots(run, run.folder)
    elif usable:
        commands += _exports(run, run.folder)
    return commands


def _is_plotter(run: Run) -> bool:
    """Whether it is a flat arm of servos, whose owner wants to draw."""
    spec = run.spec
    return is_arm_file(spec.source or "") and len(run.model.predict(spec.start)) == _FLAT


def _plots(run: Run, folder: Path) -> Rows:
    model, middle = _argument(folder), _numbers((run.model.predict(_example(run)) * MM).round())
    place = f"--at={middle.replace(' ', ',')} --length-unit mm --width 20mm"
    return [
        ("Follow your points", f"armexplore follow {model} POINTS.csv"),
        ("Draw your picture", f"armexplore draw {model} PICTURE.svg {place}"),
        ("Export C for an Arduino", f"armexplore export {model} {_argument(folder / 'arm.h')}"),
    ]


def _exports(run: Run, folder: Path) -> Rows:
    """A URDF, and code too if links and joints alone would give up the accuracy."""
    model = run.model.in_radians if isinstance(run.model, ScaledModel) else run.model
    files = {"Export a URDF": "calibrated.urdf"}
    if isinstance(model, KinematicModel) and (loss := model.rigid.loss) > model.accuracy.error:
        files = {
            "Export all its accuracy": "arm.py",
            f"Export a URDF, {millimetres(loss)} off": "calibrated.urdf",
        }
    return [
        (label, f"armexplore export {_argument(folder)} {_argument(folder / name)}")
        for label, name in files.items()
    ]


def _readings_to_resume_to(run: Run, usable: bool) -> int | None:
    """If its owner ended a run early, or if its few far-apart readings were too few."""
    if run.kind != "explore" or not run.spec.source or run.validated:
        return None
    if run.samples < run.settings.moves:
        return run.settings.moves
    return 1 + run.samples * 3 // 2 if run.settings.planner == FAR and not usable else None


def _example(run: Run) -> Array:
    """A pose that the arm may take: in whole degrees, and off the often singular mid-range."""
    region, scales = run.settings.region_of(run.spec), joint_scales(run.spec)
    free = reachable_poses(run.spec, region, _EXAMPLES)[::-1]
    poses = np.vstack([region.centre + region.span / 6, free])
    poses = region.clip((poses * scales).round() / scales)
    return next(iter(poses[reachable(run.spec, poses)]), free[0])


def _region_option(settings: Settings) -> dict[str, str]:
    if box := settings.tip_region:
        return {"region": ",".join(f"{n}={a}m:{b}m" for n, a, b in zip("xyz", *box, strict=False))}
    if corners := settings.region:
        return {"region": ",".join(f"{a}:{b}" for a, b in zip(*corners, strict=True))}
    return {}


def _explore_longer(run: Run, folder: Path) -> str | None:
    """The same experiment with more moves, if a command can name all of its parts."""
    spec, settings, default = run.spec, run.settings, Settings()
    built_in = settings.criterion in CRITERIA and settings.planner in PLANNERS
    if not (run.kind == "explore" and spec.source and built_in):
        return None
    options: dict[str, object] = {"moves": min(max(4 * run.samples, default.moves), MAX_MOVES)}
    for name in _PLAIN_SETTINGS:
        if (value := getattr(settings, name)) != getattr(default, name):
            options[name.replace("_", "-")] = value
    if spec.drawing and is_urdf(spec.source):
        options["tip-link"] = spec.drawing.tip_link
    if steps := settings.max_step:
        options["max-step"] = steps if isinstance(steps, str) else ",".join(map(str, steps))
    if settings.until:
        options["until"] = f"{settings.until * MM:g}mm"
    options |= _region_option(settings)
    words = [f"--{name} {shlex.quote(str(value))}" for name, value in options.items()]
    if settings.corrected:
        words.append("--corrected")
    if (folder / EARLIER_MODEL).exists():
        words.append(f"--from {_argument(folder / EARLIER_MODEL)}")
    return " ".join(["armexplore run --arm", _argument(Path(spec.source)), *words])


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 3):z.9g}" for value in values)


def _argument(path: Path) -> str:
    """A word that neither a shell nor the command takes for anything but a path."""
    text = path.as_posix()
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
