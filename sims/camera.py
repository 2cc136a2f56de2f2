"""A flawed SO-101 and one webcam, from pictures to a model. It prints camera.md's tables.

Pictures are MuJoCo's, of the makers' meshes in --data, unless --pictures asks for others.
"""

import time
from unittest.mock import patch

import cv2
import numpy as np
from filming import LOW, RANGES, FlatStudio, Projected, Rendered, Studio
from tables import measure, number, parser, table

import armexplore
from armexplore.config.checking import check_arm
from armexplore.kinematics.chain import transforms
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.learners.touches import touched
from armexplore.measurements.measurement import Tool
from armexplore.measurements.mounted import carried, inverse, typical_frame
from armexplore.plants.emulators.line import EmulatedWire
from armexplore.plants.serial.motion import Motion
from armexplore.sensors.emulated import lens_of, looking
from armexplore.sensors.prints import FINGERTIP

PICTURES = {
    "rendered": lambda studio, data: Rendered(studio, data / "so101/so101_new_calib.xml"),
    "painted": lambda studio, data: studio.frames,
    "projected": lambda studio, data: Projected(studio),
}
HONESTY = ["Median error", "Median error figure", "Figure within 2×"]


def honesty(errors, figures):
    close = np.abs(np.log2(np.divide(figures, errors))) <= 1
    medians = (f"{number(np.median(sizes))} mm" for sizes in (errors, figures))
    return [*medians, f"{close.sum()} of {len(close)}"]


def studio_for(args, mount, seed, ranges=RANGES, place=None):
    studio = Studio(mount, seed, ranges)
    if place:
        place(studio)
    studio.frames = PICTURES[args.pictures](studio, args.data)
    return studio


def rms_mm(misses):
    return 1000 * np.sqrt((misses**2).sum(axis=1).mean())


def error_mm(studio, model):
    poses = model.spec.limits.spread(200)
    return rms_mm(model.predict(poses) - studio.true_poses(poses)[:, :3, 3])


def timed_run(studio, seed):
    """The run, and each move's CPU seconds apart from the emulated servos and the renderer."""
    clock, emulating = [], [0.0]

    def apart(call):
        def timed(*given, **named):
            began, result = time.process_time(), call(*given, **named)
            emulating[0] += time.process_time() - began
            return result

        return timed

    studio.frames.capture = apart(studio.frames.capture)
    with patch.object(Motion, "go", apart(Motion.go)):
        watch = lambda step: clock.append(time.process_time() - emulating[0])  # noqa: E731
        return armexplore.explore(studio.open(), seed=seed, watch=watch), np.diff(clock)


def hand_eye_mm(studio, run):
    """The drawing at the commands, placed by the best of OpenCV's methods, with the true lens."""
    lens, wrist, camera = studio.stage.lens, studio.stage.on_wrist, run.spec.measures
    chain, taken = nominal_chain(studio.drawing), [o for o in run.observations if o.tip is not None]

    def located(points, pixels):
        seen = np.isfinite(pixels[:, 0])
        given = np.array(points)[seen], pixels[seen], lens.matrix, lens.distortion
        turn, shift = cv2.solvePnPRefineLM(
            *given, *cv2.solvePnP(*given, flags=cv2.SOLVEPNP_SQPNP)[1:]
        )
        return transforms(np.append(shift, turn))

    count = len(camera.scene_points)
    moving = [o for o in taken if np.isfinite(o.tip[count * (not wrist) :, 0]).sum() >= 8]
    sheets = np.array([located(camera.scene_points, o.tip[:count]) for o in moving])
    seen = (
        sheets if wrist else np.array([located(camera.tool_points, o.tip[count:]) for o in moving])
    )
    links = Tool.ending(chain, np.array([o.commanded for o in moving])).frames()
    hands, poses, errors = links if wrist else inverse(links), run.spec.limits.spread(200), []
    drawn, truth = Tool.ending(chain, poses).origin.T, studio.true_poses(poses)[:, :3, 3]
    for method in range(5):
        parts = hands[:, :3, :3], hands[:, :3, 3], seen[:, :3, :3], seen[:, :3, 3]
        eye = np.eye(4)
        eye[:3, :3], eye[:3, 3:] = cv2.calibrateHandEye(*map(list, parts), method=method)
        if np.isfinite(eye).all():
            sheet = typical_frame((links if wrist else np.eye(4)) @ eye @ sheets)
            errors.append(rms_mm(carried(inverse(sheet), drawn) - truth))
    return min(errors)


def accuracy(args):
    rows = []
    for mount in args.mounts:
        figures, times = [], []
        for seed in args.seeds:
            with studio_for(args, mount, seed) as studio:
                run, seconds = timed_run(studio, seed)
                own, blind = 1000 * run.model.accuracy.error, 100 * run.missing / run.samples
                figures.append([error_mm(studio, run.model), hand_eye_mm(studio, run), own, blind])
                times.append(1000 * seconds)
                print(
                    mount,
                    seed,
                    np.round(figures[-1], 2),
                    np.percentile(times[-1], [50, 99]),
                    flush=True,
                )
        ours, theirs, own, blind = np.transpose(figures)
        cells = [*honesty(ours, own), f"{number(np.median(theirs))} mm"]
        pace = " and ".join(map(number, np.percentile(times, [50, 99])))
        rows.append([mount, *cells, f"{blind.mean():.0f}%", f"{pace} ms"])
    header = ["Camera", *HONESTY, "OpenCV's hand-eye"]
    return table([*header, "Blind moves", "A move: median and 99th percentile"], rows)


def anywhere(studio):
    """Round the front of the arm, roughly aimed, through any lens."""
    rng = studio.rng
    (bearing, rise), reach = np.radians(rng.uniform([-100, 15], [100, 70])), rng.uniform(0.4, 1)
    way = np.append(np.cos(rise) * np.array([np.cos(bearing), np.sin(bearing)]), np.sin(rise))
    middle, across = np.array([0.24, 0, 0.12]), rng.uniform(50, 110)
    studio.stage.camera = looking(middle + reach * way, rng.normal(middle, 0.06))
    studio.stage.lens = lens_of((1280, 720), across, -0.4 * rng.random() * across / 110)


def placements(args):
    errors, figures, warned, failed = [], [], 0, 0
    for seed in range(args.seeds[0], args.seeds[0] + 30):
        with studio_for(args, "fixed", seed, place=anywhere) as studio:
            checks = check_arm(
                studio.arm, studio.file, EmulatedWire(studio.servos.line), studio.frames
            )
            if bad := [check.text for check in checks if not check.ok]:
                warned += 1
                print(seed, *bad, flush=True)
                continue
            try:
                run = armexplore.explore(studio.open(), 60, seed)
                errors.append(error_mm(studio, run.model))
                figures.append(1000 * run.model.accuracy.error)
                print(seed, errors[-1], figures[-1], run.missing, flush=True)
            except armexplore.ArmExploreError as error:
                failed += 1
                print(seed, error, flush=True)
    cells = [*map(str, (warned, len(errors), failed)), *honesty(errors, figures)]
    header = ["`check` said what to move", "Ran", "Failed", *HONESTY, "Worst"]
    return table(header, [[*cells, f"{number(max(errors))} mm"]])


def faults(args):
    nudge = transforms(np.array([0.003, -0.002, 0.002, 0.03, 0.05, -0.03]))

    def refocus(stage):
        stage.lens = stage.lens._replace(unknowns=stage.lens.unknowns + 0.015 * np.eye(9)[0])

    events = {
        "Nothing": lambda stage: None,
        "The camera is bumped": lambda stage: setattr(stage, "camera", stage.camera @ nudge),
        "The cube slips": lambda stage: setattr(stage, "seat", stage.seat @ nudge),
        "The focal length grows by 1.5%": refocus,
    }
    rows = []
    for mount in args.mounts:
        for name, event in events.items():
            if mount == "wrist" and "cube" in name:
                continue
            with studio_for(args, mount, args.seeds[0]) as studio:

                def watch(step, stage=studio.stage, event=event):
                    return step.number == 60 and event(stage)

                model = armexplore.explore(studio.open(), 100, watch=watch).model
                sizes = error_mm(studio, model), 1000 * model.accuracy.error
                rows.append([mount, name, *(f"{number(size)} mm" for size in sizes)])
                print(rows[-1], model.shifts, len(model.rejected), flush=True)
    return table(["Camera", "At move 60 of 100", "Error", "Error figure"], rows)


def flat(args):
    rows = []
    for height, given in (0.01, False), (0.05, False), (0.05, True):
        figures = []
        for seed in args.seeds:
            with FlatStudio(seed, height, given) as studio:
                model = armexplore.explore(studio.open(), 100, seed).model
                poses = model.spec.limits.spread(200)
                misses = model.predict(poses) - studio.true_tips(poses)
                figures.append([rms_mm(misses), 1000 * model.accuracy.error])
        sizes = (f"{number(size)} mm" for size in np.median(figures, axis=0))
        rows.append([f"{1000 * height:.0f} mm, {'given' if given else 'not given'}", *sizes])
    return table(["The marker's height", "Median error", "Error figure"], rows)


def landing(args):
    """The fingertips are sent to 5 mm above the table, and watched at every step of the servos."""
    rows = []
    for seed in args.seeds:
        with studio_for(args, "fixed", seed, LOW) as studio:
            model = armexplore.explore(plant := studio.open(), seed=seed).model
            studio.take_cube_out()
            heights, ends = studio.watch_heights(), []
            for x, y in studio.rng.uniform([-0.08, 0], [0.08, 0.06], (6, 2)):
                try:
                    armexplore.goto(plant, model, [x, y, 0.005 + FINGERTIP])
                    ends.append(1000 * studio.lowest())
                except armexplore.ArmExploreError as error:
                    print(error)
            cells = ["–", "–"]
            if ends:
                least, most, lowest = map(number, (min(ends), max(ends), 1000 * min(heights)))
                cells = [f"{least} to {most} mm", f"{lowest} mm"]
            rows.append([str(seed), f"{len(ends)} of 6", *cells])
            print(rows[-1], flush=True)
    return table(["Seed", "Allowed", "Fingertips' true height", "Lowest on the way"], rows)


def touches(args):
    """The real tip is put some way from the drawing's, which changes no picture."""
    varied = list(zip(np.resize([0.4, -0.4], 8), np.linspace(-1, 1, 8), strict=True))
    cases = {
        "None": None,
        "8, from all sides": varied,
        "4, from all sides": varied[::3] + varied[-1:],
        "8, from one side": [(0.05 * k / 8, 0.1 * k / 8) for k in range(8)],
        "8, of which one is 6 mm out": varied,
    }
    rows = []
    for mount in args.mounts:
        figures = {name: [] for name in cases}
        for seed in args.seeds:
            with studio_for(args, mount, seed, LOW) as studio:
                model = armexplore.explore(studio.open(), seed=seed).model
                poses, way = model.summary.poses, studio.rng.normal(size=3)
                tip = way / np.linalg.norm(way) * studio.rng.uniform(0.001, 0.005)
                truth, finger = (
                    carried(studio.true_poses(poses), tip),
                    np.add(tip, [0, 0, FINGERTIP]),
                )
                for name, turns in cases.items():
                    refined = model
                    if turns:
                        angles = studio.touches(finger, turns)
                        if "out" in name:
                            angles[2] = studio.touches(finger + 0.006 * np.eye(3)[0], turns[2:3])[0]
                        refined = touched(model, angles, FINGERTIP).model
                    error = rms_mm(refined.predict(poses) - truth)
                    figures[name].append([error, 1000 * refined.accuracy.error])
                print(mount, seed, *(np.round(f[-1], 2) for f in figures.values()), flush=True)
        rows += [[mount, name, *honesty(*np.transpose(f))] for name, f in figures.items()]
    return table(["Camera", "Touches", *HONESTY], rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--pictures", choices=PICTURES, default="rendered")
    options.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    options.add_argument("--mounts", nargs="+", default=["fixed", "wrist"])
    cv2.setNumThreads(1)
    measure([accuracy, placements, touches, faults, flat, landing], options.parse_args())
