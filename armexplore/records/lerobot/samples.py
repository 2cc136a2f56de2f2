"""A data set as a table: its trajectory, or the samples that show how its servos sag."""

import numpy as np

from armexplore.core.arrays import Array
from armexplore.errors import BadInput
from armexplore.records.lerobot.data_set import ACTION, STATE, DataSet
from armexplore.records.recording import Recording
from armexplore.records.tables.columns import Column
from armexplore.records.tables.roles import ENCODERS, JOINTS

MOST_SAMPLES = 3000
_SAMPLE_RATE = 5
"""Frames closer than this (Hz) say much the same."""
_STILL = np.radians(0.3)
"""An action that has changed less than this between samples is the same pose again."""
_LONGEST_DELAY = 0.3  # s


def trajectory(data: DataSet) -> Recording:
    return _recording(data, data.actions)


def sag_samples(data: DataSet) -> Recording:
    """Actions, with the states that they led to. A pose that is held counts once."""
    if data.corrected:
        raise BadInput("This data set is of a corrected arm, so its servos' sag is not in it.")
    count, stride, delay = len(data.actions), max(round(data.fps / _SAMPLE_RATE), 1), _delay(data)
    frames = np.arange(stride, count - int(delay) - 1, stride)
    frames = frames[data.episodes[frames - stride] == data.episodes[frames + int(delay) + 1]]
    moved = np.abs(data.actions[frames] - data.actions[frames - stride]).max(axis=1) > _STILL
    frames = frames[moved | np.roll(moved, 1)][:MOST_SAMPLES]
    if len(frames) == 0:
        raise BadInput("This data set is too short to learn from, or its arm never moves.")
    states = [np.interp(frames + delay, np.arange(count), joint) for joint in data.states.T]
    return _recording(data, data.actions[frames], np.transpose(states))


def _delay(data: DataSet) -> float:
    """How many frames a state trails its action by, and at least one.

    It is the slope of their gap on the velocity. The play, which also trails, goes by its sign.
    """
    speeds = (data.states[2:] - data.states[:-2]) / 2
    moving = (np.abs(speeds) > _STILL / 3) & (data.episodes[2:] == data.episodes[:-2])[:, None]
    gaps, along, squares = (data.actions - data.states)[1:-1], 0.0, 1e-12
    for speed, gap, rows in zip(speeds.T, gaps.T, moving.T, strict=True):
        others = np.column_stack([np.ones(rows.sum()), np.sign(speed[rows])])
        own = speed[rows] - others @ np.linalg.lstsq(others, speed[rows])[0]
        along, squares = along + own @ gap[rows], squares + own @ own
    return max(min(along / squares, _LONGEST_DELAY * data.fps), 1.0)


def _recording(data: DataSet, actions: Array, states: Array | None = None) -> Recording:
    values, columns = {}, {JOINTS: [Column.of(ACTION)]}
    if states is not None:
        values[ENCODERS], columns[ENCODERS] = states, [Column.of(STATE)]
    return Recording(data.joints, (False,) * len(data.joints), actions, values, columns)
