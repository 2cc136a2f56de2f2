"""The camera that a model was learned with: its lens and its place, for other programs."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.kinematics.chain import twists_of
from armexplore.learners.kinematic.model import KinematicModel
from armexplore.learners.model import BaseModel
from armexplore.measurements.lens import Lens
from armexplore.measurements.mounted import inverse
from armexplore.measurements.pixels import Pixels

ROS, OPENCV = "camera_info.yaml", "camera.json"


@dataclass(frozen=True)
class CalibratedCamera:
    """It looks along its z axis, with x to the right and y down, as ROS's optical frames do."""

    model: KinematicModel
    sensor: Pixels

    @classmethod
    def of(cls, model: BaseModel) -> "CalibratedCamera | None":
        if isinstance(model, KinematicModel) and isinstance(model.sensor, Pixels):
            return cls(model, model.sensor)
        return None

    @property
    def lens(self) -> Lens:
        """With OpenCV's `matrix` and `distortion`."""
        return self.sensor.lens(self.model.unknowns)

    def pose(self, angles: ArrayLike | None = None, approach: ArrayLike | None = None) -> Array:
        """Its frame (4, 4) in the model's. One on the wrist needs the arm's `angles` (J,)."""
        model = self.model
        if not self.sensor.on_wrist:
            return np.asarray(model.view.world @ self.sensor.sensor_frame(model.unknowns))
        if angles is None:
            raise BadInput("This camera is on the wrist. Give the arm's `angles` for the picture.")
        return np.asarray(model.predict_pose(angles, approach) @ model.sensor_pose())

    def on_table(
        self,
        pixels: ArrayLike,
        angles: ArrayLike | None = None,
        approach: ArrayLike | None = None,
        *,
        height: float = 0.0,
    ) -> Array:
        """The points (..., 3) at z = `height` that pixels (..., 2) show. NaN above the horizon."""
        if np.shape(pixels)[-1:] != (2,):
            raise BadInput(f"A pixel is a column and a row, not of shape {np.shape(pixels)}.")
        pose = self.pose(angles, approach)
        rays = self.lens.rays(np.asarray(pixels, dtype=float)) @ pose[:3, :3].T
        ranges = (height - pose[2, 3]) / rays[..., 2:]
        return np.asarray(pose[:3, 3] + rays * np.where(ranges > 0, ranges, np.nan))

    def files(self) -> dict[str, str]:
        """By their names: ROS's calibration file, and one for OpenCV's `FileStorage`."""
        lens, (width, height) = self.lens, self.lens.size
        size = {"image_width": width, "image_height": height}
        shared = {"camera_matrix": lens.matrix, "distortion_coefficients": lens.distortion[None]}
        own = {"rectification_matrix": np.eye(3), "projection_matrix": lens.matrix @ np.eye(3, 4)}
        ros = {"camera_name": "camera", **size, "distortion_model": "plumb_bob"}
        ros |= {name: _matrix(value) for name, value in (shared | own).items()}
        header, wrist = "", self.sensor.on_wrist
        if not wrist:
            view = inverse(self.pose())
            shared |= {"rvec": twists_of(view)[3:, None], "tvec": view[:3, 3:]}
        if self.model.spec.drawing and self.sensor.coordinates == 3:
            shared["camera_to_tip_link" if wrist else "camera_to_base"] = place = (
                self.model.sensor_pose()
            )
            numbers = np.append(place[:3, 3], Rotation.from_matrix(place[:3, :3]).as_quat())
            flags = zip(["x", "y", "z", "qx", "qy", "qz", "qw"], numbers, strict=True)
            header = (
                f"# Its place. LINK is the URDF's {'tip' if wrist else 'root'} link:\n"
                "# ros2 run tf2_ros static_transform_publisher "
                f"{' '.join(f'--{flag} {value:.6f}' for flag, value in flags)} "
                "--frame-id LINK --child-frame-id camera_optical_frame\n"
            )
        typed = {"type_id": "opencv-matrix", "dt": "d"}
        opencv = size | {name: typed | _matrix(value) for name, value in shared.items()}
        return {
            ROS: header + yaml.safe_dump(ros, sort_keys=False, default_flow_style=None),
            OPENCV: json.dumps(opencv, indent=1),
        }


def _matrix(values: Array) -> dict[str, Any]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
