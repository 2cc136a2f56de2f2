"""Workbooks, data frames, arrays and several files give what one CSV file gives."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from armexplore.api.arrays import titled
from armexplore.api.tables import Columns
from armexplore.errors import BadInput
from armexplore.records.tables.table import read_table

HEADER = ["j1_deg", "j2_deg", "x_mm", "y_mm"]
ROWS = [[10, -23.856, 1.125, 30], [-15, 25, None, None], [5, 0, 1100.5, -40]]
GRID = np.array(ROWS, dtype=float)
ANGLES, TIPS = np.radians(GRID[:, :2]), GRID[:, 2:] / 1000
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def read_as_fit_does(source):
    source, columns = titled([source], Columns(), None)
    return columns.read(source, "both")


def assert_clean(table):
    np.testing.assert_allclose(table.angles, ANGLES)
    np.testing.assert_allclose(table.tips, TIPS)


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.convert_dtypes().assign(note="text"),
        FRAME.to_dict("list"),
        FRAME.to_records(index=False),
        [FRAME[HEADER[2:]], FRAME[HEADER[:2]]],
        (ANGLES, TIPS),
        (ANGLES.tolist(), TIPS.tolist()),
    ],
    ids=["frame", "nullable", "dict", "structured", "two frames", "arrays", "lists"],
)
def test_tables_in_memory(source):
    assert_clean(read_as_fit_does(source))


@pytest.mark.parametrize(
    ("source", "joints", "tip"),
    [
        (FRAME, FRAME.columns[:2], FRAME.columns[2:]),
        (FRAME, "j1,j2", np.array([3, 4])),
        (pd.DataFrame(ROWS), [0, 1], [2, 3]),
        (ROWS, [1, 2], range(3, 5)),
    ],
)
def test_columns_as_python_names_them(source, joints, tip):
    options = {"joints": joints, "tip": tip, "angle_unit": "deg", "length_unit": "mm"}
    assert_clean(Columns.taken_from(options).read(source, "both"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "no file, data frame"),
        ([], "a row for each pose"),
        (np.ones((3, 0)), "2-D array"),
        (np.ones(3), "a row for each pose"),
        ({"j1_deg": [1, 2], "x_mm": [1]}, "differ in length"),
        ((ANGLES, TIPS[:2]), "3 poses need as many readings"),
        ([FRAME, FRAME], "joined side by side"),
        (np.ones((1, 1001)), "1,000 columns"),
        ([FRAME] * 17, "16 tables"),
    ],
)
def test_what_is_no_table_is_named(source, words):
    with pytest.raises(BadInput, match=words):
        read_as_fit_does(source)


def test_each_of_two_files_has_its_own_format(tmp_path):
    joints, tips = tmp_path / "joints.csv", tmp_path / "tips.csv"
    FRAME[HEADER[:2]].to_csv(joints, index=False)
    FRAME[HEADER[2:]].to_csv(tips, sep=";", decimal=",", encoding="utf-16")
    assert_clean(read_table([joints, tips]))


def test_a_workbook_with_a_title_and_notes(workbook):
    assert_clean(read_table(workbook(notes=[["Day 2"]], data=[["Arm 7"], [], HEADER, *ROWS])))


def test_a_workbooks_sheets_are_joined(workbook):
    rows = [HEADER, *ROWS]
    tips = [[number or "point", *row[2:]] for number, row in enumerate(rows)]
    assert_clean(read_table(workbook(joints=[row[:2] for row in rows], tips=tips)))


def test_a_bad_cell_is_found_by_sheet_and_row(workbook):
    with pytest.raises(BadInput, match=r"sheet 'data'.*row 3, column 'x_mm': '#DIV/0!'"):
        read_table(workbook(data=[HEADER, ROWS[0], [1, 2, "#DIV/0!", 4]]))


def test_text_under_a_workbooks_name(tmp_path):
    FRAME.to_csv(tmp_path / "a.xlsx")
    with pytest.raises(BadInput, match=r"no \.xlsx workbook"):
        read_table(tmp_path / "a.xlsx")
