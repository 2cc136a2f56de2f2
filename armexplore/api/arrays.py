"""Plain arrays of angles and readings, as a table whose titles say what they are."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from armexplore.api.tables import Columns
from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.measurements.measurement import Measurement
from armexplore.records.tables.sources import is_plain_array, parts_of

_SHAPES = {
    "position": "(N, D), or (N, K, 3) for several markers",
    "pose": "(N, 4, 4), or (N, 7) with a quaternion x, y, z, w, or (N, 6) with a `rotation`",
    "pixels": "(N, K, 2)",
    "distance": "(N,)",
    "socket": "(N,)",
    "encoders": "(N, J)",
}


def titled(
    parts: list[Any], columns: Columns, kind: str | None, usual: Measurement | None = None
) -> tuple[Any, Columns]:
    """The source in a function's arguments, and how to read it as readings of some `kind`.

    With none, readings of the `usual` measurement's shape are of that one. An array alone is of
    angles, unless the `columns` say which of it are.
    """
    source = parts if len(parts) > 1 else parts[0]
    parts = [part for part in (parts if len(parts) > 1 else parts_of(source)) if part is not None]
    if not all(map(is_plain_array, parts)):
        return source, columns
    units = columns.angle_unit or "rad", columns.length_unit or "m"
    columns = replace(columns, angle_unit=units[0], length_unit=units[1])
    if len(parts) not in (1, 2) or (len(parts) == 1 and columns.joints):
        return source, columns
    try:
        angles, *readings = (
            np.asarray(part, object if kind == "socket" else float) for part in parts
        )
    except (TypeError, ValueError) as error:
        raise BadInput(f"Give files, data frames, or arrays of numbers: {error}.") from error
    if angles.ndim != 2:
        raise BadInput(f"Angles have a row for each pose, (N, J), and not {angles.shape}.")
    table = {f"joint_{n}": joint for n, joint in enumerate(angles.T, start=1)}
    for values in readings:
        if values.shape[:1] != angles.shape[:1]:
            raise BadInput(f"{len(angles)} poses need as many readings, not {values.shape}.")
        if kind is None and usual and (values.shape[1:] or (1,)) == (usual.shape or (1,)):
            kind = usual.name
        table |= _columns(values, kind)
    return table, columns


def _columns(values: Array, kind: str | None) -> dict[str, Array]:
    shape = values.shape[1:]
    kind = kind or ("pose" if shape == (4, 4) else "position")
    if kind == "pose" and shape == (4, 4):
        values, shape = np.hstack([values[:, :3, 3], _quaternions(values)]), (7,)
    points = range(1, shape[0] + 1 if len(shape) == 2 else 2)
    if kind == "pose" and shape in ((6,), (7,)):
        titles = [*"xyz", *(["rx", "ry", "rz"] if shape == (6,) else ["qx", "qy", "qz", "qw"])]
    elif kind == "position" and len(shape) == 1:
        titles = ["xyz"[d] if shape[0] <= 3 else f"tip_{d + 1}" for d in range(shape[0])]
    elif kind == "position" and shape[1:] == (3,):
        titles = [f"{axis}{k}" for k in points for axis in "xyz"]
    elif kind == "pixels" and len(shape) < 3 and shape[-1:] == (2,):
        titles = [f"{axis}{k}_px" for k in points for axis in "uv"]
    elif kind in ("distance", "socket") and shape in ((), (1,)):
        titles = [kind]
    elif kind == "encoders" and len(shape) == 1:
        titles = [f"encoder_{n + 1}" for n in range(shape[0])]
    else:
        raise BadInput(
            f"Readings of a {kind} are {_SHAPES[kind]}, not {values.shape}. "
            "For another kind, give `measures`."
        )
    return dict(zip(titles, values.reshape(len(values), len(titles)).T, strict=True))


def _quaternions(poses: Array) -> Array:
    """(N, 4), NaN where a pose (N, 4, 4) is missing."""
    known = np.isfinite(poses).all(axis=(1, 2))
    turns, quaternions = poses[known, :3, :3], np.full((len(poses), 4), np.nan)
    rigid = np.allclose(turns @ turns.mT, np.eye(3), atol=0.02) and (np.linalg.det(turns) > 0).all()
    if not (known.any() and rigid and np.allclose(poses[known, 3], [0, 0, 0, 1], atol=1e-6)):
        raise BadInput("A pose (4, 4) is a rotation, with the position in its last column.")
    quaternions[known] = Rotation.from_matrix(turns).as_quat()
    return quaternions
