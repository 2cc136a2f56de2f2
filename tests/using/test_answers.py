"""What the commands say: in the units asked for, and in terms that suit the arm."""

import csv
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from armexplore import BadInput
from armexplore.config.checking import check_arm
from armexplore.config.setup.rehearsal import rehearse_setup
from armexplore.records.tables.table import read_table
from armexplore.run.evaluation import Evaluation
from armexplore.views.commands import next_commands
from armexplore.views.summary import print_evaluation

UNITS = "--angle-unit", "deg", "--length-unit", "mm"


def row_of(done):
    (row,) = csv.DictReader(done.out.splitlines())
    return {title: float(cell) for title, cell in row.items()}


def test_tables_come_in_the_units_asked_for(command, sloppy_run):
    model, pose = sloppy_run.model, np.radians([20, -30])
    tip, titles = 1e3 * model.predict(pose), [f"{name}_deg" for name in model.spec.joints]
    words = "predict", sloppy_run.folder, 20, -30, *UNITS
    row = row_of(command(*words))
    assert list(row) == [*titles, "x_mm", "y_mm", "uncertainty_mm"]
    assert [*row.values()] == pytest.approx([20, -30, *tip, 1e3 * model.uncertainty(pose)])
    assert command(*words, "--json").json["tips"][0] == pytest.approx(tip / 1e3)
    row = row_of(command("inverse", sloppy_run.folder, *tip, "--near", "20,-30", *UNITS))
    assert list(row) == [*titles, "miss_mm"]
    assert [*row.values()] == pytest.approx([20, -30, 0], abs=0.01)


def test_a_flat_arm_has_no_tilts_to_mention(command, sloppy_run):
    assert "tilts" not in command("show", sloppy_run.folder).out


def test_a_flat_arm_of_servos_is_sent_on_to_draw(command, sloppy_run):
    run = replace(sloppy_run, spec=replace(sloppy_run.spec, source="arm.toml"))
    *_, follow, draw, export = (shlex.split(line)[1:] for _, line in next_commands(run, True))
    assert (follow[0], export[0], Path(export[-1]).name) == ("follow", "export", "arm.h")
    Path("PICTURE.svg").write_text('<svg><path d="M0 0h40"/></svg>')
    command(*draw)


def test_the_emulator_is_open_at_the_baud_of_its_file():
    arm = rehearse_setup("arduino", file := Path("arm.toml"), lambda text: None)
    assert "open at 115,200 baud" in " ".join(map(str, check_arm(arm, file)))


def test_the_scores_of_poses_fit_a_narrow_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    sizes = {"m": np.full(3, 3.6e-5), "rad": np.radians(np.full(3, 0.0018))}
    print_evaluation(Evaluation(rows=3, misses={"drawing": sizes}, notes=[]))
    lengths, angles = capsys.readouterr().out.splitlines()[2:]
    assert (lengths.count("0.036 mm"), angles.split()) == (4, ["0.0018°"] * 4)


@pytest.mark.parametrize(
    ("header", "flag", "wanted"),
    [
        ("j1,j2,X,Y,Z,W,X,Y,Z", "tip", [7, 8, 9]),
        ("field.position0,field.position1,field.effort0,field.effort1,x,y,z", "joints", [1, 2]),
    ],
)
def test_a_known_export_is_told_which_columns_to_name(header, flag, wanted):
    file = Path("export.csv")
    file.write_text(f"{header}\n{','.join(str(n + 1) for n in range(header.count(',') + 1))}\n")
    with pytest.raises(BadInput) as refusal:
        read_table(file)
    names = re.search(rf"give .*--{flag} (\S+\d)", str(refusal.value))[1].split(",")
    read = read_table(file, angle_unit="rad", length_unit="m", **{flag: names})
    assert (read.tips if flag == "tip" else read.angles).tolist() == [wanted]
