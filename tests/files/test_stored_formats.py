import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from armexplore.core.settings import Settings
from armexplore.core.spec import ArmSpec, Drawing, KeepOut
from armexplore.errors import BadInput
from armexplore.interfaces import Observation
from armexplore.measurements.position import Position
from armexplore.records.log import LogWriter, read_log
from armexplore.records.model_file import StoredModel, read_model, write_model
from armexplore.records.schema import Arm

VERSION_1 = Path(__file__).parent / "fixtures" / "log-version-1.jsonl"
LINES = [line + b"\n" for line in VERSION_1.read_bytes().splitlines()]
SPEC = ArmSpec.create([-1, -1], [1, 1])
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def vectors(size, elements=FINITE):
    return arrays.arrays(float, size, elements=elements)


@st.composite
def specs(draw):
    count = draw(st.integers(1, 4))
    names = st.lists(st.text(), min_size=count, max_size=count).map(tuple)
    return ArmSpec.create(
        draw(vectors(count, st.floats(-9, 0))),
        draw(vectors(count, st.floats(0, 9))),
        max_step=draw(vectors(count, st.floats(min_value=1e-9))),
        rest=draw(st.sampled_from([None, [0] * count])),
        name=draw(st.text()),
        joints=draw(names),
        sliding=draw(arrays.arrays(bool, count)),
        drawing=draw(
            st.none()
            | st.builds(Drawing, st.text(), st.text(), names, st.dictionaries(st.text(), FINITE))
        ),
        keep_out=draw(
            st.lists(
                st.builds(KeepOut, st.text(), st.just((0.0, 0.0, 1.0)), FINITE, FINITE), max_size=2
            )
        ),
        source=draw(st.none() | st.text()),
    )


def plain(observations):
    return [
        [v.tolist() if isinstance(v, np.ndarray) else v for v in vars(observation).values()]
        for observation in observations
    ]


def log_of(content, folder):
    (folder / "log.jsonl").write_bytes(content)
    return read_log(folder / "log.jsonl")


def test_a_version_1_log():
    log = read_log(VERSION_1)
    assert (log.kind, log.settings.seed, log.settings.until) == ("explore", 7, 5e-4)
    assert log.settings.region == ((-0.5, 0.5), (0.5, 1.5))
    assert log.spec.joints == log.spec.drawing.joints == ("shoulder", "elbow")
    assert log.spec.max_step.tolist() == [0.2, np.inf]
    assert log.spec.keep_out == (KeepOut("wall", (1, 0, 0), -0.1, 0.02),)
    assert plain(log.observations) == [
        [[0, 1], [0.408, 0.168], None, None, None],
        [[0.2, 1.1], None, [0.199, 1.102], "the marker is hidden", None],
        [[0.35, 1], [0.326, 0.298], [0.351, 0.998], None, None],
    ]


def test_a_version_2_log_of_markers(tmp_path):
    fixture = VERSION_1.with_name("log-version-2-markers.jsonl")
    log = read_log(fixture)
    assert log.spec.measures == Position("wrist")
    assert [seen.placement for seen in log.observations] == ["left", "right"]
    np.testing.assert_array_equal(log.observations[0].tip, [[0.1, 0.2, 0.3], [np.nan] * 3])
    assert log.observations[1].tip is None
    writer = LogWriter.create(tmp_path / "log.jsonl", log.kind, log.spec, log.settings, sync=False)
    for observation in log.observations:
        writer.append(observation)
    writer.close()
    moves = [path.read_text().splitlines()[1:] for path in (fixture, tmp_path / "log.jsonl")]
    assert moves[0] == moves[1]


@settings(max_examples=50)
@given(spec=specs(), data=st.data(), seed=st.integers(0, 2**63 - 1))
def test_log_round_trip(spec, data, seed, tmp_path_factory):
    path, pose = tmp_path_factory.getbasetemp() / "round.jsonl", vectors(len(spec.joints))
    move = st.builds(
        Observation, pose, st.none() | vectors(3), st.none() | pose, st.none() | st.text()
    )
    observations = data.draw(st.lists(move, max_size=4))
    chosen = Settings(seed=seed, max_step=data.draw(st.sampled_from([None, "paper", (np.inf,)])))
    writer = LogWriter.create(path, "fit", spec, chosen, sync=False)
    for observation in observations:
        writer.append(observation)
    writer.close()
    log = read_log(path)
    assert (log.kind, log.settings, Arm.of(log.spec)) == ("fit", chosen, Arm.of(spec))
    assert plain(log.observations) == plain(observations)


def test_a_log_cut_at_any_byte_goes_on(tmp_path):
    whole, path = b"".join(LINES), tmp_path / "log.jsonl"
    observations = read_log(VERSION_1).observations
    for end in range(len(LINES[0]) - 1, len(whole)):
        log = log_of(whole[:end], tmp_path)
        assert len(log.observations) == whole[: end + 1].count(b"\n") - 1
        writer = LogWriter(path, log, sync=False)
        for observation in observations[len(log.observations) :]:
            writer.append(observation)
        writer.close()
        assert path.read_bytes() == whole


@pytest.mark.parametrize("tail", [b"\0" * 4096, b'{"move":4,"comm\r\n', b'{"why_missing":"\xc3'])
def test_what_a_crash_leaves_at_the_end_is_dropped(tail, tmp_path):
    log = log_of(b"".join(LINES) + tail, tmp_path)
    assert (len(log.observations), log.whole_bytes) == (3, len(b"".join(LINES)))


def test_a_log_saved_by_an_editor(tmp_path):
    content = b"\xef\xbb\xbf" + b"".join(LINES).replace(b"\n", b"\r\n\r\n")
    assert plain(log_of(content, tmp_path).observations) == plain(read_log(VERSION_1).observations)


@pytest.mark.parametrize(
    ("number", "old", "new", "why"),
    [
        (1, b'"seed":7', b'"seed":-7', "seed"),
        (1, b'"lower":[-1.0,', b'"lower":[5.0,', "above its upper limit"),
        (1, b'"version":1', b'"version":0', "version"),
        (1, b'"version":1', b'"version":3', "armexplore-log version 3.* Upgrade"),
        (1, b"armexplore-log", b"armexplore-model", "format 'armexplore-model'"),
        (2, b"0.168]}", b"0.1", "Invalid JSON"),
        (2, b"0.168", b"NaN", "finite"),
        (2, b"0.168", b"true", "tip.1"),
        (2, b"0.408,0.168", b"", "1 to 12 coordinates"),
        (3, b'"move":2', b'"move":1', "move 1 follows move 1"),
        (3, b"0.2,", b"", "1 angles for 2 joints"),
        (4, b"0.326,", b"", "unlike the others"),
        (4, b'"tip"', b'"top"', "tip: Field required"),
        (4, b"}\n", b'}{"move":4', "trailing characters"),
        (4, b"{", b"?", "Invalid JSON"),
    ],
)
def test_damage_is_reported_with_its_line(number, old, new, why, tmp_path):
    lines = [line.replace(old, new) if n == number else line for n, line in enumerate(LINES, 1)]
    with pytest.raises(BadInput, match=f"log.jsonl, line {number},.*{why}"):
        log_of(b"".join(lines), tmp_path)


def test_any_reason_and_any_file_name_can_be_logged(tmp_path):
    path, spec = tmp_path / "log.jsonl", replace(SPEC, source="caf\udce9.toml")
    writer = LogWriter.create(path, "explore", spec, Settings(), sync=True)
    writer.append(Observation(spec.start, None, why_missing="\udcff" + "\0" * 100_000))
    writer.close()
    log = read_log(path)
    assert (log.spec.source, log.observations[0].why_missing[:2]) == ("caf?.toml", "?\0")


NUMERIC = arrays.arrays(
    st.sampled_from([bool, np.int64, float]), arrays.array_shapes(min_dims=0, min_side=0)
)


@settings(max_examples=50)
@given(spec=specs(), stored=st.dictionaries(st.text("abc_", min_size=1), NUMERIC, max_size=3))
def test_model_round_trip(spec, stored, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "round.npz"
    write_model(path, StoredModel("gp", spec, 12, stored))
    model = read_model(path)
    assert (model.kind, model.moves, Arm.of(model.spec)) == ("gp", 12, Arm.of(spec))
    assert model.arrays.keys() == stored.keys()
    for name, array in stored.items():
        np.testing.assert_array_equal(model.arrays[name], array, strict=True)


@pytest.fixture
def model_path(tmp_path):
    write_model(tmp_path / "model.npz", StoredModel("gp", SPEC, 3, {"weights": np.arange(5.0)}))
    return tmp_path / "model.npz"


def test_no_flipped_bit_changes_a_model_unnoticed(model_path):
    whole, refused = model_path.read_bytes(), 0
    for index in range(len(whole)):
        model_path.write_bytes(whole[:index] + bytes([whole[index] ^ 2]) + whole[index + 1 :])
        try:
            model = read_model(model_path)
        except BadInput:
            refused += 1
        else:
            # A zip's directory has no checksum. `load_model` refuses a model that lost an array.
            found = {name: array.tolist() for name, array in model.arrays.items()}
            assert found in ({"weights": [0, 1, 2, 3, 4]}, {})
            assert Arm.of(model.spec) == Arm.of(SPEC)
    assert refused > len(whole) / 2


def test_a_newer_model_is_refused_by_name(model_path):
    with zipfile.ZipFile(model_path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "armexplore-model", "version": 4}))
    with pytest.raises(BadInput, match=r"armexplore-model version 4.* Upgrade"):
        read_model(model_path)


def test_a_pickle_in_a_model_is_never_run(model_path, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    content = io.BytesIO()
    np.save(content, np.array([Touch()]))
    with zipfile.ZipFile(model_path, "a") as archive:
        archive.writestr("more.npy", content.getvalue())
    with pytest.raises(BadInput, match="damaged"):
        read_model(model_path)
    assert not (tmp_path / "ran").exists()
