"""A model's camera, and photographs as a table of pixels."""

from collections.abc import Container
from contextlib import ExitStack
from itertools import islice
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from armexplore.api.models import StrPath, as_model
from armexplore.core.inputs import about
from armexplore.errors import BadInput
from armexplore.exports.camera import CalibratedCamera
from armexplore.learners.model import BaseModel
from armexplore.measurements.pixels import Pixels
from armexplore.records.folder import LOG
from armexplore.records.tables.sources import open_sheets
from armexplore.run.results import Run
from armexplore.sensors.photographs import (
    MAX_PHOTOGRAPHS,
    SUFFIXES,
    board_named,
    corners_in,
    photographs_in,
)
from armexplore.sensors.prints import SHEET


def camera_of(model: BaseModel | Run | StrPath) -> CalibratedCamera:
    """The lens and the place of the camera that a model was learned with."""
    if (camera := CalibratedCamera.of(as_model(model))) is None:
        raise BadInput("This model was not learned from a camera's pixels.")
    return camera


def with_photographs_read(parts: list[Any], options: dict[str, Any]) -> list[Any] | None:
    """A fit's tables, with the pixels in place of a folder of photographs, if there is one.

    What those pixels are of is added to the fit's `options`, and `board` is taken from them.
    """
    board, paths = options.pop("board", None), [p for p in parts if isinstance(p, str | PathLike)]
    folder = next((p for p in paths if _holds_photographs(Path(p))), None)
    if folder is None:
        if board:
            raise BadInput("A board needs a folder of photographs, beside the table of angles.")
        return None
    if not (tables := [part for part in parts if part is not folder]):
        raise BadInput(f"{folder} needs a table beside it, with each photograph's joint angles.")
    files = _in_order(photographs_in(Path(folder)), tables)
    printed = board_named(board := board or "sheet")
    (pixels, size), points = corners_in(files, printed), printed.points
    sheet = 4 * len(SHEET) * (board.strip().lower() == "sheet")
    if sheet and np.isfinite(pixels[:, sheet:]).any():
        pixels[np.isnan(pixels[:, sheet:]).all(axis=(1, 2))] = np.nan
        scene = points[:sheet] if np.isfinite(pixels[:, :sheet]).any() else None
        pixels, mount = pixels[:, sheet * (scene is None) :], options.pop("mount", "fixed")
        options["measures"] = Pixels(
            mount, size=size, scene_points=scene, tool_points=points[sheet:], folded=True
        )
    else:
        pixels, points = pixels[:, : sheet or None], points[: sheet or None]
        wrist = options.get("mount") == "wrist"
        options |= {"measures": "pixels", "size": size}
        options["scene_points" if wrist else "tool_points"] = points
    titles = (f"{axis}{k + 1}_px" for k in range(pixels.shape[1]) for axis in "uv")
    return [*tables, dict(zip(titles, pixels.reshape(len(pixels), -1).T, strict=True))]


def _holds_photographs(path: Path) -> bool:
    """A run's folder has a picture too."""
    return path.is_dir() and not (path / LOG).exists() and bool(photographs_in(path))


def _in_order(files: list[Path], tables: list[Any]) -> list[Path]:
    """As a column of the tables names them, with or without their folder and suffix, if any."""
    known = {name.casefold(): file for file in files for name in (file.stem, file.name)}
    with ExitStack() as stack:
        for sheet in open_sheets(tables, stack):
            with about(sheet.name):
                rows = list(islice(sheet.rows, MAX_PHOTOGRAPHS + 1))
            for cells in zip(*(row.cells for row in rows), strict=True):
                names = [PureWindowsPath(cell.strip()).name.casefold() for cell in cells]
                if not _are_photographs(names, known):
                    continue
                for row, cell, name in zip(rows, cells, names, strict=True):
                    if name not in known:
                        raise BadInput(
                            f"Row {row.number} of {sheet.name} names the photograph {cell!r}, "
                            f"which is not in {files[0].parent}."
                        )
                return [known[name] for name in names]
    return files


def _are_photographs(names: list[str], known: Container[str]) -> bool:
    """Bare numbers may be anything, so each must be another photograph's."""
    if any(name.endswith(SUFFIXES) or (name in known and not name.isdigit()) for name in names):
        return True
    return len(set(names)) == len(names) and all(name in known for name in names)
