"""The model file, `armexplore-model` version 3: a zip file that `numpy.load` can open.

`header.json` holds `format`, `version`, `arm` as in the log, the learner's `kind`, and the number
of `moves`. Every other member is a `.npy` array, and never a pickle. `model_layout` says which each
kind has, and checks their shapes, types and ranges on loading.

A `kinematic` model stores each term by the names of its family, its direction and its signals, in
the text array `term_names`, so a new flaw does not change the format. Version 1 numbered them, and
version 2 lacks the `tip_shift` and `tip_root` that touches give. Both are converted on loading,
with the same predictions, and the file is left as it is.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt

from armexplore.core.inputs import open_bytes
from armexplore.core.spec import ArmSpec
from armexplore.errors import BadInput
from armexplore.records.files import write_whole
from armexplore.records.model_layout import check_layout
from armexplore.records.model_migration import kinematic_from_version_1, kinematic_from_version_2
from armexplore.records.schema import MAX_HEADER_BYTES, Arm, Header

MAX_BYTES = 2**28
MAX_ARRAYS = 100
_HEADER = "header.json"


class _Header(Header):
    format: str = "armexplore-model"
    version: PositiveInt = 3
    kind: str
    moves: NonNegativeInt


@dataclass(frozen=True, eq=False)
class StoredModel:
    kind: str
    spec: ArmSpec
    moves: int
    arrays: Mapping[str, NDArray[Any]]


def write_model(path: Path, model: StoredModel) -> None:
    header = _Header(kind=model.kind, moves=model.moves, arm=Arm.of(model.spec))
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), header.encoded())
        for name, array in model.arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    if content.tell() > MAX_BYTES:
        raise BadInput(f"This model is larger than {MAX_BYTES >> 20} MB, the limit of its file.")
    write_whole(path, content.getvalue())


def read_model(path: Path) -> StoredModel:
    with open_bytes(path, MAX_BYTES) as file:
        try:
            with ZipFile(file) as archive:
                return _read_archive(archive, path)
        except BadInput:
            raise
        except Exception as error:  # zipfile and NumPy meet damage with a dozen kinds of error
            why = " ".join(str(error)[:200].split()).rstrip(".")
            raise BadInput(f"{path} is damaged, or is no armexplore model: {why}.") from error


def _read_archive(archive: ZipFile, path: Path) -> StoredModel:
    members = archive.infolist()
    if len(members) > MAX_ARRAYS or sum(member.file_size for member in members) > MAX_BYTES:
        raise BadInput(
            f"{path} unpacks to over {MAX_BYTES >> 20} MB or {MAX_ARRAYS} arrays, the limit."
        )
    # zipfile unpacks the other methods with no bound on memory.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise ValueError("it is compressed by a method other than deflate")
    with archive.open(_HEADER) as text:
        header = _Header.parse(text.read(MAX_HEADER_BYTES), str(path))
    arrays = {
        member.filename.removesuffix(".npy"): _read_array(archive, member)
        for member in members
        if member.filename != _HEADER
    }
    if (header.kind, header.version) == ("kinematic", 1):
        check_layout("kinematic version 1", len(header.arm.joints), arrays)
        arrays = dict(kinematic_from_version_1(arrays, header.moves))
    if header.kind == "kinematic" and header.version < 3:
        arrays = dict(kinematic_from_version_2(arrays, header.arm.spec()))
    return StoredModel(header.kind, header.arm.spec(), header.moves, arrays)


def _read_array(archive: ZipFile, member: ZipInfo) -> NDArray[Any]:
    """The member is read to its end, and so checked against its CRC, before NumPy sees it."""
    with archive.open(member) as file:
        content = io.BytesIO(file.read(member.file_size + 1))
    array = np.lib.format.read_array(content, allow_pickle=False)
    if array.dtype.kind not in "biufU" or max(array.shape, default=0) > MAX_BYTES:
        raise ValueError(f"{member.filename} is no array of numbers or names")
    return array
