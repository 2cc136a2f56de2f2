"""Measure what the default model learns from each kind of reading.

python sims/measurements.py [PART ...]     prints the tables
"""

import csv
import time
from dataclasses import replace

import numpy as np
import rigs
from scipy.spatial.transform import Rotation
from tables import measure, number, parser, table

from armexplore import ArmSpec, Distance, Pixels, Plane, Pose, Position, Socket
from armexplore.kinematics.urdf.drawing import read_drawing

SEEDS, FOLDS = 10, 5


def rms(vectors):
    return np.sqrt(np.nanmean((vectors**2).sum(axis=-1), axis=-1))


def turns(ours, theirs):
    return Rotation.from_matrix(ours[:, :3, :3] @ theirs[:, :3, :3].mT).as_rotvec()


def errors_of(rig, model):
    """The true RMS error and the model's figure, in place and, if it has one, in rotation."""
    angles = rig.arm.poses(300)
    ours, truth = model.predict_pose(angles), rig.truth(angles)
    place = rms((ours - truth)[:, :3, 3]), model.accuracy.error
    return *place, rms(turns(ours, truth)), model.rotation_error or np.nan


def kinds(args):
    def cells(true, figure, unit):
        if np.isnan(figure).all():
            return ["", ""]
        return number(unit * np.median(true)), f"{np.mean(abs(np.log2(figure / true)) <= 1):.0%}"

    rows = []
    for name, build in rigs.RIGS.items():
        built = [build(seed) for seed in range(100, 100 + args.seeds)]
        errors = np.transpose([errors_of(rig, rig.model()) for rig in built])
        count = f"{np.median([len(rig.angles) for rig in built]):.0f}"
        rows.append([name, count, *cells(*errors[:2], 1e3), *cells(*errors[2:], 180 / np.pi)])
    honest = "Figure within 2×"
    return table(["Reading", "Rows", "Error, mm", honest, "Error, °", honest], rows)


def columns_of(path, delimiter=","):
    """Each column's cells, by its title."""
    with path.open(encoding="utf-8") as file:
        titles, *rows = csv.reader(file, delimiter=delimiter)
    return dict(zip(titles, np.transpose(rows), strict=True))


def numbers(columns, titles):
    """Of the columns whose titles pass a test, in radians and metres."""
    units = {"deg": np.pi / 180, "mm": 1e-3}
    return np.transpose(
        [
            np.char.replace(cells, ",", ".").astype(float) * units.get(title.split("_")[-1], 1)
            for title, cells in columns.items()
            if titles(title)
        ]
    )


def parted(path):
    """A table's angles, its other numbers, and its placements."""
    columns = columns_of(path)
    placements = list(columns.pop("placement", [])) or None
    joints = [
        t for t in columns if t.endswith(("_rad", "_deg")) and not t.startswith(("rx", "ry", "rz"))
    ]
    others = numbers(columns, lambda title: title not in joints)
    return numbers(columns, joints.__contains__), others, placements


def fitted(measures, drawing, angles, readings, placements=None):
    lower, upper = angles.min(axis=0), angles.max(axis=0)
    spec = ArmSpec.create(lower, upper, joints=drawing and drawing.joints, drawing=drawing)
    return rigs.fed(replace(spec, measures=measures), angles, readings, placements).model()


def held_out(measures, drawing, angles, readings):
    """Each row's reading, as predicted with every fifth row left out in turn."""
    predicted = np.empty_like(readings)
    for fold in range(FOLDS):
        rest = np.arange(len(angles)) % FOLDS != fold
        model = fitted(measures, drawing, angles[rest], readings[rest])
        predicted[~rest] = model.predict_reading(angles[~rest])
    return predicted


def pose_misses(predicted, read, average):
    shifts, angles = (predicted - read)[:, :3, 3], turns(predicted, read)
    place, turn = (average(np.linalg.norm(part, axis=1)) for part in (shifts, angles))
    return f"{1e3 * place:.3g} mm, {np.degrees(turn):.2g}°"


def scatter(model, angles, sockets, placements):
    """The mean distance of the predicted ball from its socket's mean."""
    balls, labels = model.predict(angles), np.char.add(placements or "", sockets[:, 0].astype(str))
    for label in np.unique(labels):
        balls[labels == label] -= balls[labels == label].mean(axis=0)
    return np.linalg.norm(balls, axis=1).mean()


def _ur10(data):
    columns = columns_of(data / "ur10/measurements_random_poses.csv", ";")
    angles = numbers(columns, lambda title: title.endswith("_joint"))
    read = numbers(
        columns, lambda title: title.split("measurement_")[-1].lstrip("r") in ("x", "y", "z")
    )
    poses = rigs.frame(read[:, :3] / 1e3, Rotation.from_euler("XYZ", read[:, 3:], True).as_rotvec())
    drawing = read_drawing(data / "ur10/nominal.urdf")
    for count, urdf, target in (
        (300, True, "0.15 mm, 0.035°"),
        (20, True, "0.5 mm"),
        (300, False, ""),
    ):
        model = fitted(Pose(), drawing if urdf else None, angles[:count], poses[:count])
        misses = pose_misses(model.predict_reading(angles[count:]), poses[count:], np.mean)
        yield f"UR10, {count} poses{'' if urdf else ', no URDF'}", misses, target


def _so101(data):
    drawing = read_drawing(data / "urdf/so101_new_calib.urdf", "gripper_frame_link")
    for mount, target in ("fixed", "2.8 mm, 0.65°"), ("wrist", "1.5 mm, 0.42°"):
        angles, read, _ = parted(data / f"so101-camera/{mount}-poses.csv")
        poses = rigs.frame(read[:, :3], Rotation.from_quat(read[:, 3:]).as_rotvec())
        misses = pose_misses(held_out(Pose(mount), drawing, angles, poses), poses, np.median)
        yield f"SO-101, poses from a {mount} camera", misses, target
    angles, read, _ = parted(data / "so101-camera/fixed-pixels.csv")
    board = numbers(columns_of(data / "so101-camera/board.csv"), bool)
    pixels, measures = read.reshape(len(read), -1, 2), Pixels(size=(1920, 1080), tool_points=board)
    misses = np.median(rms(held_out(measures, drawing, angles, pixels) - pixels))
    yield "SO-101, pixels, unknown lens", f"{misses:.3g} px", "9.5 px"


def _sockets(data):
    def miss(arm, urdf):
        drawing = read_drawing(data / f"sockets/{urdf}.urdf", "ball_link")
        model = fitted(Socket(0.05), drawing, *parted(data / f"sockets/{arm}-train.csv"))
        return 1e3 * scatter(model, *parted(data / f"sockets/{arm}-test.csv"))

    pandas = miss("panda_3", "panda"), miss("panda_6", "panda")
    each = " and ".join(f"{one:.3f}" for one in pandas)
    yield "Sockets, two Pandas", f"{np.mean(pandas):.3f} mm ({each})", "0.23 mm"
    yield "Sockets, KUKA iiwa 14", f"{miss('kuka_14', 'iiwa14'):.3f} mm", "0.20 mm"


def real_kinds(args):
    rows = [row for arm in (_ur10, _so101, _sockets) for row in arm(args.data)]
    return table(["Data", "Miss on other rows", "Target"], rows)


def cases(args):
    """Made-up tables, whose misses include the noise of the rows that were left out."""
    folder, rows = args.data.parent / "cases", []
    drawing = read_drawing(folder / "arm.urdf")
    for name, measures, shaped in [
        ("full-pose", Pose(), lambda read: rigs.frame(read[:, :3], read[:, 3:])),
        ("three-markers", Position(), lambda read: read.reshape(-1, 3, 3)),
        ("camera-on-wrist", Position("wrist"), np.array),
        ("pixels", Pixels(size=(1280, 720)), lambda read: read[:, None]),
        ("draw-wire", Distance(), np.array),
        ("plane", Plane(), np.array),
    ]:
        angles, read, _ = parted(folder / f"{name}.csv")
        misses = held_out(measures, drawing, angles, shaped(read)) - shaped(read)
        misses = misses[:, :3, 3] if name == "full-pose" else misses
        miss = rms(misses.reshape(-1, misses.shape[-1]))
        rows.append([name, f"{miss:.2f} px" if name == "pixels" else f"{1e3 * miss:.3f} mm"])
    angles, sockets, _ = parted(folder / "sockets.csv")
    model = fitted(Socket(0.05), drawing, angles[::2], sockets[::2])
    rows.append(["sockets", f"{1e3 * scatter(model, angles[1::2], sockets[1::2], None):.3f} mm"])
    angles, tips, placements = parted(folder / "tracker-moved.csv")
    model = fitted(Position(), None, angles[:-10], tips[:-10], placements[:-10])
    rows.append(["tracker-moved", f"{1e3 * rms(model.predict(angles[-10:]) - tips[-10:]):.3f} mm"])
    return table(["Table", "Miss on other rows"], rows)


def picture_speed(args):
    rig = rigs.pictures(0, "board", "wrist", count=200)
    start = time.process_time()
    (learner := rigs.fed(rig.spec(), rig.angles, rig.readings)).model()
    fit, candidates, choices = time.process_time() - start, rig.arm.poses(64), []
    for _ in range(20):
        start = time.process_time()
        learner.bias_change(candidates)
        choices.append(time.process_time() - start)
    row = [str(len(rig.angles)), f"{fit:.1f} s", f"{1e3 * np.median(choices):.0f} ms"]
    return table(["Pictures of 70 corners", "All drafts and the fit", "Scoring 64 poses"], [row])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=SEEDS, help="simulated arms for each kind")
    measure([kinds, real_kinds, cases, picture_speed], options.parse_args())
