"""Whether a camera is well placed, judged from one picture, and what to move if it is not."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from armexplore.core.arrays import Array
from armexplore.core.spec import ArmSpec
from armexplore.interfaces import Missing
from armexplore.kinematics.chain import transforms
from armexplore.kinematics.urdf.drawing import nominal_chain
from armexplore.measurements.flat import FlatPixels
from armexplore.measurements.lens import Lens
from armexplore.measurements.measurement import Tool
from armexplore.measurements.mounted import carried, inverse
from armexplore.measurements.resection import resected
from armexplore.safety.workspace import reachable_poses
from armexplore.sensors.alignment import sides_of
from armexplore.sensors.camera import WORST_FIT, Camera
from armexplore.sensors.pictures import in_grey, opencv
from armexplore.sensors.prints import CUBE, CUBE_CENTRE, SHEET, points_of

Finding: TypeAlias = tuple[bool, str]
"""Whether a run can go ahead, and a sentence or two."""

_SMALL = 18
"""A marker that is fewer pixels across than this, its shortest way, is not found reliably."""
_ENOUGH = 0.4
"""The share of the arm's poses in which the cube must be inside the picture."""
_ABOVE_SHEET = np.mgrid[-1:1:5j, -1:1:5j, 0.5:2:4j].reshape(3, -1).T * 0.15
"""Where the cube is taken to go, while it does not show."""
_NOT_FLAT = "The markers are not where the sheet has them. Lay it flat and whole."
_FOUND, _TARGET = (0, 200, 0), (0, 140, 255)


def framing(camera: Camera, spec: ArmSpec) -> Iterator[Finding]:
    """Take a picture, with the arm at its start pose."""
    reading, (width, height) = camera.read(), camera.measures.size
    on_sheet = [corners for id, corners in camera.sighting.markers.items() if id in SHEET]
    count = (
        f"The {width} × {height} picture shows {len(on_sheet)} of the sheet's {len(SHEET)} markers."
    )
    if not camera.target:
        yield True, count + " The arm will look for the sheet below its wrist." * (not on_sheet)
        if fault := camera.fault():
            yield False, f"The camera cannot measure: {fault}."
    elif len(on_sheet) < 3:
        advice = camera.fault() or "point it at the sheet from nearer, and move the arm aside"
        yield False, f"{count} The camera needs three: {advice}."
    else:
        yield True, count
        if (side := np.median(sides_of(np.array(on_sheet)).min(axis=1))) < _SMALL:
            yield (
                False,
                f"They are only {side:.0f} pixels across. Bring the camera closer or higher.",
            )
        elif isinstance(flat := camera.measures, FlatPixels):
            yield _flat_marker(flat, reading)
        else:
            yield _cube(camera, spec)


def _flat_marker(flat: FlatPixels, reading: Array | Missing) -> Finding:
    if isinstance(reading, Missing):
        return False, f"The tip cannot be measured: {reading.why}."
    unmeasured = replace(flat, height=None)
    unknowns, misfit = unmeasured.guessed(reading[None])
    if misfit > WORST_FIT:
        return False, _NOT_FLAT
    (x, y), height = 1000 * flat.tips(reading[None])[0], unknowns[-1]
    seen = f"The tip is at x = {x:.1f}, y = {y:.1f} mm, and its marker looks about "
    seen += f"{round(1000 * height)} mm above the sheet."
    if flat.height is not None and abs(height - flat.height) > 0.02 + abs(height) / 4:
        return False, f"{seen} Correct `marker_height_mm`, or leave it out."
    return True, seen


def _cube(camera: Camera, spec: ArmSpec) -> Finding:
    """How much of its travel would show, by a rough lens and the arm as drawn."""
    lens, sheet, misfit = _rough_camera(camera)
    if misfit > WORST_FIT:
        return False, _NOT_FLAT
    if shows := bool(spec.drawing and camera.sighting.markers.keys() & CUBE.keys()):
        assert spec.drawing
        poses = np.vstack([spec.start, reachable_poses(spec, spec.limits, 128)])
        now, *ever = Tool.ending(nominal_chain(spec.drawing), poses).frames()
        cube = resected(points_of(CUBE), lens.rays(camera.sighting.pixels(CUBE))[None])[0]
        places = carried(cube @ inverse(now) @ np.array(ever), CUBE_CENTRE)
    else:
        places = carried(sheet, _ABOVE_SHEET)
    pixels = lens.project(places)[0]
    share = np.mean(lens.frames(pixels) & lens.covers(places))
    seen = "The cube shows." if shows else "The cube does not show, so the arm will look for it."
    seen += f" About {share:.0%} of its travel is in the picture."
    off = np.median(pixels, axis=0) / lens.size - 0.5
    way = [("left", "right"), ("up", "down")][axis := int(np.abs(off).argmax())][int(off[axis] > 0)]
    advice = f"Turn the camera {way}" if abs(off[axis]) > 0.2 else "Move the camera back"
    enough = bool(share >= _ENOUGH)
    return enough, seen if enough else f"{seen} {advice}, or narrow the joints' ranges."


def _rough_camera(camera: Camera) -> tuple[Lens, Array, float]:
    """Its lens and the sheet's frame (4, 4) in its own, from the sheet alone, and the RMS miss."""
    cv2, size, pixels = opencv(), camera.measures.size, camera.sighting.pixels(SHEET)
    seen, usual = np.isfinite(pixels[:, 0]), Lens.usual(size)
    flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_K3
    flags |= cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K2
    points = ([part[seen].astype(np.float32)] for part in (points_of(SHEET), pixels))
    misfit, matrix, bends, turns, shifts = cv2.calibrateCamera(
        *points, size, usual.matrix, np.zeros(5), flags=flags
    )
    k1 = bends.flat[0]  # and a k₂ that keeps the lens from folding
    lens = Lens(size, np.array([np.log(matrix[0, 0] / size[0]), 0, 0, 0, k1, k1**2 / 2, 0, 0, 0]))
    return lens, transforms(np.append(shifts[0], turns[0])), misfit


def annotated(camera: Camera) -> bytes:
    """The latest picture as a PNG, with each marker that was found outlined."""
    cv2 = opencv()
    picture = cv2.cvtColor(in_grey(camera.picture), cv2.COLOR_GRAY2BGR)
    for marker, corners in camera.sighting.markers.items():
        colour = _FOUND if marker in SHEET else _TARGET
        cv2.polylines(picture, [corners.round().astype(np.int32)], True, colour, 2, cv2.LINE_AA)
    return bytes(cv2.imencode(".png", picture)[1])
