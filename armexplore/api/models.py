"""Saving and loading models."""

import shlex
from dataclasses import astuple
from os import PathLike
from pathlib import Path

import numpy as np

from armexplore.errors import BadInput
from armexplore.learners.model import BaseModel
from armexplore.learners.scaled import ScaledModel, in_radians
from armexplore.records.folder import LOG, MODEL
from armexplore.records.model_file import StoredModel, read_model, write_model
from armexplore.records.model_layout import check_layout
from armexplore.run import catalog
from armexplore.run.results import Run

StrPath = str | PathLike[str]


def load_model(source: StrPath, *, payload: float | None = None) -> BaseModel:
    """The model in a run's folder, or in a model file. No code in it is ever run.

    `payload` is a mass at the tip to allow for, kg.
    """
    if not isinstance(source, str | PathLike):
        raise BadInput(f"Give a run's folder or a model file, not a {type(source).__name__}.")
    path = Path(source)
    if path.is_dir():
        if (path / LOG).exists() and not (path / MODEL).exists():
            word = shlex.quote(str(path))
            raise BadInput(
                f"{path} has a log but no model. Finish the run with `armexplore run --resume "
                f"{word}`, or learn from the moves so far with `armexplore replay {word}`."
            )
        path /= MODEL
    stored = read_model(path)
    model_class = catalog.model_class(stored.kind)
    try:
        check_layout(stored.kind, len(stored.spec.joints), stored.arrays)
        with np.errstate(all="raise", under="ignore"):
            model = model_class.from_arrays(in_radians(stored.spec), stored.moves, stored.arrays)
            model = ScaledModel(stored.spec, model) if stored.spec.scales else model
            model.predict(stored.spec.start)
            model.findings()
            np.asarray_chkfinite(astuple(model.accuracy))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"{path} is damaged: {error}.") from error
    return model if payload is None else model.with_payload(payload)


def as_model(source: BaseModel | Run | StrPath) -> BaseModel:
    """A model, the model of a run, or the one in a folder or a file."""
    if isinstance(source, str | PathLike):
        return load_model(source)
    model = source.model if isinstance(source, Run) else source
    if not isinstance(model, BaseModel):
        raise BadInput(f"Give a model, a run or a run's folder, not a {type(source).__name__}.")
    return model


def save_model(model: BaseModel | Run, path: StrPath) -> None:
    """Write a model file, whole or not at all."""
    model = as_model(model)
    write_model(Path(path), StoredModel(model.kind, model.spec, model.moves, model.arrays()))
