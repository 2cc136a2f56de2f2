"""An emulated SO-101 in front of a camera, and the truth about it. `camera.py` runs it."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from armexplore.config.arm_file import read_arm_file
from armexplore.config.connect import connect
from armexplore.config.describe import checked_drawing, joints_of
from armexplore.config.emulation import emulate
from armexplore.config.setup.rehearsal import lay_finger
from armexplore.core.streams import stream
from armexplore.kinematics.chain import transforms
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.measurements.mounted import carried, inverse
from armexplore.plants.analytic import planar_tips
from armexplore.plants.emulators.arm import EmulatedArm
from armexplore.plants.emulators.line import EmulatedWire, Line
from armexplore.sensors.alignment import sides_of
from armexplore.sensors.emulated import EmulatedCamera, Stage, lens_of, looking
from armexplore.sensors.markers import Sighting, pattern
from armexplore.sensors.prints import CELLS, CUBE, CUBE_CENTRE, CUBE_EDGE, FINGERTIP, MARKER, SHEET
from armexplore.sensors.webcam import FrameSource

RANGES = {
    "shoulder_pan": (-60, 60),
    "shoulder_lift": (-60, 5),
    "elbow_flex": (-45, 30),
    "wrist_flex": (-10, 80),
    "wrist_roll": (-100, 100),
}
LOW = RANGES | {"shoulder_lift": (-60, 60), "elbow_flex": (-45, 60), "wrist_flex": (-10, 90)}
"""Ranges over which the gripper can point down at the table."""
HEAD = """built_in = "so101"
[bus]
protocol = "feetech"
port = "{port}"
[sensor]
kind = "camera"
mount = "{mount}"
latency_s = 0
[motion]
speed_deg_s = 360
settle_s = 0
[[keep_out]]
name = "the table"
normal = [0, 0, 1]
margin_mm = 10
"""
JOINT = '[[joints]]\nid = {}\nname = "{}"\nzero = 2048\nlower_deg = {}\nupper_deg = {}\n'
FINGER_END = np.array([[x, y, FINGERTIP] for x in (0, 0.004) for y in (-0.002, 0.002)])
BALL = 0.001
FLAT = '[bus]\nprotocol = "feetech"\nport = "emulator"\n[sensor]\nkind = "camera"\n'


def arm_text(mount, ranges=RANGES, port="emulator"):
    joints = [JOINT.format(id, name, *ends) for id, (name, ends) in enumerate(ranges.items(), 1)]
    jaw = JOINT.format(6, "gripper", -9, 90) + "hold_deg = -9\n"
    return "".join([HEAD.format(port=port, mount=mount), *joints, jaw])


class Studio(ExitStack):
    """The seed draws the arm's flaws, and nudges the camera, the sheet and the cube."""

    def __init__(self, mount, seed, ranges=RANGES):
        super().__init__()
        self.file = Path(self.enter_context(tempfile.TemporaryDirectory())) / "arm.toml"
        self.file.write_text(arm_text(mount, ranges))
        self.arm = read_arm_file(self.file)
        self.drawing = checked_drawing(self.arm, self.file)
        self.emulation = emulation = emulate(self.arm, self.drawing, seed)
        self.servos, self.frames, self.stage = (
            emulation.arm,
            emulation.camera,
            emulation.camera.stage,
        )
        self.rng = rng = stream(seed, "studio")
        stage, wobble = self.stage, np.repeat([0.002, 0.03], 3)
        stage.camera = stage.camera @ transforms(rng.normal(0, wobble))
        stage.sheet = stage.sheet @ transforms(rng.normal(0, [0.01, 0.01, 0, 0, 0, 0.1]))
        stage.seat = transforms(rng.normal(0, wobble / 2))

    def open(self):
        wire = EmulatedWire(Line(self.servos.line.device))
        return self.enter_context(connect(self.file, wire=wire, frames=self.frames))

    def bodies(self):
        """The frames of the links as they stand."""
        return self.servos.body.frames(np.array([[m.position for m in self.servos.motors]]))[0]

    def take_cube_out(self):
        self.stage.seat = transforms(np.array([0, 0, 99.0, 0, 0, 0]))

    def watch_heights(self):
        """A list that gains `lowest` at every step of the servos from now on."""
        heights, device = [], self.servos.line.device
        weigh = device.weigh
        device.weigh = lambda: (weigh(), heights.append(self.lowest()))
        return heights

    def lowest(self):
        """The height of the fixed finger's end above the table."""
        return (carried(inverse(self.stage.sheet) @ self.bodies()[-1], FINGER_END)[:, 2]).min()

    def touches(self, finger, turns, hand=0.0005):
        """The encoders' angles with `finger`, in the tip link, set on the cross at each lean and
        twist. Its end is round, and the eye that guides it is a little off."""
        joints, poses, parallax = joints_of(self.arm), [], self.rng.normal(0, hand / 2, 3)
        for lean, twist in turns:
            point = (parallax + self.rng.normal(0, hand, 3)) * [1, 1, 0.3] + [0, 0, BALL]
            lay_finger(self.emulation, joints, finger - [0, 0, BALL], point, lean, twist)
            turned = zip(joints, self.servos.motors, strict=True)
            poses.append([joint.angle(round(motor.position)) for joint, motor in turned][:-1])
        return np.array(poses)

    def true_poses(self, angles):
        """Of the tip link in the sheet's frame, in the middle of the servos' dead bands."""
        joints, motors, settled = joints_of(self.arm), self.servos.motors, []
        before = [(motor.position, motor.goal) for motor in motors]
        for pose in angles:
            for motor, joint, angle in zip(motors, joints, pose, strict=False):
                motor.position = motor.goal = joint.zero + joint.scale * angle
            for _ in range(5):
                self.servos.body.weigh(motors)
                for motor in motors[: len(pose)]:
                    motor.position = np.mean(motor.free_positions)
            settled.append(self.bodies()[-1])
        for motor, state in zip(motors, before, strict=True):
            motor.position, motor.goal = state
        return inverse(self.stage.sheet) @ np.array(settled)


class FlatStudio(ExitStack):
    """Two servos with askew horns and uneven gears, whose marker is glued on a little crooked."""

    def __init__(self, seed, height, given):
        super().__init__()
        self.file = Path(self.enter_context(tempfile.TemporaryDirectory())) / "arm.toml"
        joints = JOINT.format(1, "a", -70, 70) + JOINT.format(2, "b", -90, 90)
        self.file.write_text(FLAT + f"marker_height_mm = {1000 * height}\n" * given + joints)
        rng, self.servos = stream(seed, "studio"), EmulatedArm("feetech", {1: 2200, 2: 1700})
        self.links, self.zeros = rng.uniform(0.09, 0.12, 2), rng.normal([np.pi / 2, 0], 0.05)
        camera = looking(rng.normal([0, -0.25, 0.55], 0.04), [0, 0, 0], up=[0, 1, 0])
        stage = Stage(lens_of((1280, 720), 70, -0.15), camera, np.eye(4), on_wrist=False)
        stage.seat = transforms(rng.normal([0, 0, height, 0, 0, 0], [0, 0, 0, 0.02, 0.02, 1]))
        stage.target = MARKER
        self.frames = EmulatedCamera(stage, [], self.bodies, seed)

    open = Studio.open

    def true_tips(self, angles):
        return planar_tips(self.headings(angles), self.links) - [0, 0.1]

    def headings(self, angles):
        return (angles + 0.01 * np.sin(2 * angles) + self.zeros).cumsum(axis=1)

    def bodies(self):
        angles = (np.array([[m.position for m in self.servos.motors]]) - 2048) * np.pi / 2048
        twist = [*self.true_tips(angles)[0], 0, 0, 0, self.headings(angles)[0, -1]]
        return transforms(np.array([twist]))


class Projected(FrameSource):
    """No pictures, for speed: the detector is given the corners, with noise. The arm hides none.

    The cube's faces are out of place by `fold`, and all look too large or small by about 0.1%.
    """

    def __init__(self, studio, fold=0.0002, noise=0.1):
        self.studio, self.noise = studio, noise
        swelling = studio.rng.normal(0, 0.001)
        self.cube = {
            id: face + swelling * (face - face.mean(axis=0)) + studio.rng.normal(0, fold, 3)
            for id, face in CUBE.items()
        }
        studio.enter_context(patch("armexplore.sensors.camera.find_markers", self.find))

    def capture(self):
        picture = np.full(self.studio.stage.lens.size[::-1], 128, np.uint8)
        picture[0] = self.studio.rng.integers(256, size=picture.shape[1])
        return picture

    def find(self, picture, wanted):
        stage, hand = self.studio.stage, self.studio.bodies()[-1]
        view, markers = inverse(hand @ stage.camera if stage.on_wrist else stage.camera), {}
        for printed, frame in (SHEET, stage.sheet), (self.cube, hand @ stage.seat):
            points = carried(view @ frame, np.array(list(printed.values())))
            pixels = stage.lens.project(points)[0]
            shown = (stage.lens.covers(points) & stage.lens.frames(pixels)).all(axis=1)
            areas = np.linalg.det(np.stack([pixels[:, 1], pixels[:, 3]], axis=1) - pixels[:, :1])
            shown &= areas / sides_of(pixels).max(axis=1) > 12  # px, its shortest way
            seen = zip(printed, self.studio.rng.normal(pixels, self.noise), shown, strict=True)
            markers |= {id: corners for id, corners, shows in seen if shows and id in wanted}
        return Sighting(markers, frozenset())


class Rendered(FrameSource):
    """MuJoCo's pictures of the makers' meshes, bent by OpenCV's lens, with gamma, blur and noise.

    `fold` is how far each face of the cube is from its place, as if it had been made by hand.
    """

    FINE = 1.5

    def __init__(self, studio, model_file, fold=0.0002):
        os.environ.setdefault("MUJOCO_GL", "osmesa")
        import mujoco

        self.studio, self.mujoco, stage = studio, mujoco, studio.stage
        self.maps, size, fovy = self._lens(stage.lens)
        spec = mujoco.MjSpec.from_file(str(model_file))
        spec.visual.global_.offwidth, spec.visual.global_.offheight = size
        spec.visual.quality.offsamples, spec.visual.map.znear = 0, 0.01
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.55] * 3, [0.3] * 3
        spec.worldbody.add_camera(name="eye", fovy=fovy)
        box = {"type": mujoco.mjtGeom.mjGEOM_BOX, "group": 2}
        table = spec.worldbody.add_body(name="sheet")
        table.add_geom(size=[1, 1, 0.01], pos=[0, 0, -0.0103], rgba=[0.5, 0.4, 0.3, 1], **box)
        table.add_geom(size=[0.1485, 0.105, 1e-4], pos=[0, 0, -2e-4], rgba=[1] * 4, **box)
        self._print(spec, table, SHEET, 0)
        if not stage.on_wrist:
            cube = spec.worldbody.add_body(name="cube")
            cube.add_geom(
                size=[CUBE_EDGE / 2 - 4 * fold - 1e-4] * 3, pos=CUBE_CENTRE, rgba=[1] * 4, **box
            )
            self._print(spec, cube, CUBE, fold)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        self.renderer = studio.enter_context(mujoco.Renderer(self.model, size[1], size[0]))
        self.geoms = np.tile(np.eye(4), (self.model.ngeom, 1, 1))
        self.geoms[:, :3, :3] = self.data.geom_xmat.reshape(-1, 3, 3)
        self.geoms[:, :3, 3] = self.data.geom_xpos
        self.owners = (self.model.geom_bodyid - 1).clip(max=5)
        for slot, name in enumerate(["sheet", "cube"][: 2 - stage.on_wrist], start=6):
            self.owners[self.model.geom_bodyid == self.model.body(name).id] = slot
        drawn = np.tile(np.eye(4), (8, 1, 1))
        drawn[1:6, :3] = nominal_chain(studio.drawing).sweep(np.zeros((5, 1)))[1:, ..., 0].mT
        self.geoms = inverse(drawn)[self.owners] @ self.geoms

    def capture(self):
        stage, bodies, data = self.studio.stage, self.studio.bodies(), self.data
        geoms = np.array([*bodies, stage.sheet, bodies[-1] @ stage.seat])[self.owners] @ self.geoms
        data.geom_xpos, data.geom_xmat = geoms[:, :3, 3], geoms[:, :3, :3].reshape(-1, 9)
        eye = bodies[-1] @ stage.camera if stage.on_wrist else stage.camera
        data.cam_xpos[-1], data.cam_xmat[-1] = eye[:3, 3], (eye[:3, :3] * [1, -1, -1]).ravel()
        self.renderer.update_scene(data, "eye")
        self.renderer.scene.flags[self.mujoco.mjtRndFlag.mjRND_SHADOW] = False
        light = cv2.cvtColor(self.renderer.render(), cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
        light = cv2.remap(cv2.GaussianBlur(light, (0, 0), 1.0), *self.maps, cv2.INTER_LINEAR)
        shades = 255 * cv2.GaussianBlur(light, (0, 0), 0.5) ** 0.7
        grainy = self.studio.rng.normal(shades, 3).clip(0, 255).astype(np.uint8)
        return cv2.imdecode(cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)

    def _lens(self, lens):
        """Where each pixel is in a pinhole's picture, and that picture's size and angle."""
        fx, matrix = lens.focal[0], lens.matrix
        pixels = np.dstack(np.meshgrid(*map(np.arange, lens.size))).astype(np.float32)
        rounds = (cv2.TERM_CRITERIA_COUNT, 30, 0)
        slopes = cv2.undistortPoints(
            pixels.reshape(-1, 1, 2), matrix, lens.distortion, criteria=rounds
        )
        slopes = slopes.reshape(pixels.shape).clip(-1.6, 1.6)
        size = np.ceil(2 * self.FINE * fx * np.abs(slopes).max(axis=(0, 1))).astype(int)
        maps = (self.FINE * fx * slopes + (size - 1) / 2).astype(np.float32)
        fovy = np.degrees(2 * np.arctan(size[1] / 2 / (self.FINE * fx)))
        return (maps[..., 0].copy(), maps[..., 1].copy()), size.tolist(), fovy

    def _print(self, spec, body, printed, fold):
        box = {"type": self.mujoco.mjtGeom.mjGEOM_BOX, "group": 2}
        for marker, corners in printed.items():
            right, up = (corners[[1, 0]] - corners[[0, 3]]) / CELLS
            cell = np.linalg.norm(right)
            axes = np.array([right, up, np.cross(right, up) / cell]) / cell
            quat = Rotation.from_matrix(axes.T).as_quat(scalar_first=True)
            centre = corners.mean(axis=0) + self.studio.rng.normal(0, fold, 3) - 1e-5 * axes[2]
            size = [4 * cell, 4 * cell, 1e-5]
            body.add_geom(size=size, pos=centre - 8e-5 * axes[2], quat=quat, rgba=[1] * 4, **box)
            for row, column in np.argwhere(pattern(marker) == 0):
                place = centre + (column - 2.5) * right + (2.5 - row) * up
                size = [cell / 2, cell / 2, 1e-5]
                body.add_geom(size=size, pos=place, quat=quat, rgba=[0.08, 0.08, 0.08, 1], **box)
