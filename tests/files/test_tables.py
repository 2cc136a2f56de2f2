import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armexplore.core.units import parse_length
from armexplore.errors import BadInput
from armexplore.records.tables.table import read_table
from armexplore.records.tables.writing import write_table

HEADER = "joint_1_deg,joint_2_deg,x_mm,y_mm\n"
BODY = "10,-20.5,1200.25,30.125\n-15,25.25,,\n5,0,1100.5,-40\n"
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ANGLES = np.radians([[10, -20.5], [-15, 25.25], [5, 0]])
TIPS = np.array([[1.20025, 0.030125], [np.nan, np.nan], [1.1005, -0.04]])
KNOWN = ["joint_1", "joint_2"]
UNITS = {"angle_unit": "deg", "length_unit": "mm"}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, **options)

    return read


def assert_clean(table):
    np.testing.assert_allclose(table.angles, ANGLES)
    np.testing.assert_allclose(table.tips, TIPS)


def with_spare(titles, cells):
    return HEADER.replace("\n", f",{titles}\n") + BODY.replace("\n", f",{cells}\n")


SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join(
        '"' + row.replace(";", '","') + '"\n' for row in GERMAN.split()
    ),
    "semicolons and points": CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + GERMAN,
    "thousands": GERMAN.replace("1200", "1.200").replace("1100", "1\u202f100"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " ,  "),
    "title": "Tracker export, day 2\nPoints,3\nOperator,Date,Unit,Room,Tool\n\n" + CLEAN,
    "long title": "".join(f"Setting {n}: as it was\n" for n in range(12)) + CLEAN,
    "padded tabs": GERMAN.replace(";", " \t "),
    "times": with_spare("time", "2024-01-01 12:00:00").replace(",", " , "),
    "padded title": "Messung 1, links;;;\n;;;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "short rows": CLEAN.replace(",,\n", "\n"),
    "comments": "# by a script\n" + HEADER + "# first day\n" + BODY + "# end\n",
    "NumPy header": "# " + CLEAN,
    "repeated header": CLEAN.replace("5,0", HEADER + "5,0"),
    "brackets": "Joint 1 (deg),Joint 2 [°],X [mm],y (millimetres)\n" + BODY,
    "other spellings": "q1/deg,q2°,tipX in mm,tipY（mm）\n" + BODY,
    "named joints": "shoulder_deg,elbow_deg,x_mm,y_mm\n" + BODY,
    "units row": "j1,j2_deg,x,y\ndeg,-,[mm],mm\n" + BODY,
    "units row of dashes": CLEAN.replace("\n", "\n-,-,-,-\n", 1),
    "units row with a time": with_spare("t", "1").replace("\n", "\n-,-,-,-,ms\n", 1),
    "units in cells": CLEAN.replace("10,", "10°,").replace("30.125", "30.125 mm"),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("1200.25", "1.20025E+03"),
    "half a tip": CLEAN.replace(",,\n", ",7,\n"),
    "spare columns": with_spare("note,yaw_deg,temp_deg,error_mm", '"a, b\nc",1,20,n/a'),
    "spare points": with_spare("goal_x_mm,goal_y_mm,x_std_mm,y_std_mm", "1,2,3,4"),
    "spare joint data": with_spare("joint_1_torque,joint_2_torque", "1,2"),
    "zero byte in a note": with_spare("note", "a\0b"),
    "shuffled": "\n".join(",".join(row.split(",")[::-1]) for row in CLEAN.split()),
}


@pytest.mark.parametrize("name", SAVED)
def test_as_people_save_it(name, read):
    assert_clean(read(SAVED[name]))


@pytest.mark.parametrize(
    ("encoding", "note"),
    [
        *((name, "Höhe") for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        ("cp1250", "Wysokość"),
        ("cp1251", "Примечание"),
        ("gbk", "测量备注"),
        ("cp932", "メモです"),
    ],
)
def test_encodings(encoding, note, read):
    assert_clean(read(with_spare(note, "1").replace("_deg", " (°)"), encoding))


@pytest.mark.parametrize("header", ["", "a b c d"])
def test_columns_by_number_in_what_numpy_saves(header, read):
    text = io.StringIO()
    np.savetxt(text, [[1, -20, 3, 4], [500, 6, 7, 8]], fmt="%8.2f", header=header)
    table = read(
        text.getvalue(), joints=["2", "1"], tip=["3", "4"], angle_unit="rad", length_unit="m"
    )
    assert table.angles.tolist() == [[-20, 1], [6, 500]]
    assert table.tips.tolist() == [[3, 4], [7, 8]]


def test_columns_and_units_from_flags(read):
    table = read("a,b,Across (mm),up\n" + BODY, joints=["a", "B"], tip=["across", "up"], **UNITS)
    assert_clean(table)
    assert table.joints == ("a", "b")


def test_known_joints_match_by_name_or_else_in_order(read):
    text = "Elbow.pos,shoulder.pos,x,y\n" + BODY
    by_name = read(text, known_joints=["shoulder", "elbow"], **UNITS)
    np.testing.assert_allclose(by_name.angles, ANGLES[:, ::-1])
    in_order = read(CLEAN, known_joints=["joint_0", "joint_1"])
    assert_clean(in_order)
    assert in_order.joints == ("joint_0", "joint_1")


def test_a_slide_is_a_length(read):
    named = read(CLEAN.replace("2_deg", "2_cm"))
    known = read("j1,j2,x,y\n" + BODY, known_joints="ab", known_sliding=[False, True], **UNITS)
    assert named.sliding == known.sliding == (False, True)
    assert (named.angles[0, 1], known.angles[0, 1]) == pytest.approx((-0.205, -0.0205))


@pytest.mark.parametrize("word", ["NaN", "nan", "-nan", "NA", " n/a", "#N/A"])
def test_what_programs_write_for_no_value_is_a_missing_reading(word, read):
    assert_clean(read(CLEAN.replace(",,", f",{word},{word}")))
    assert_clean(read(GERMAN.replace(";;", f";7,5;{word}")))


def test_a_joint_that_the_arm_lacks_is_left_out_only_on_purpose(read):
    assert_clean(read(with_spare("joint_3_deg", "1"), known_joints=KNOWN, joints=KNOWN))
    assert_clean(read(with_spare("gripper_deg", "1"), known_joints=KNOWN))


def test_poses_and_targets(read):
    assert_clean(read(CLEAN, need="angles"))
    assert read("joint_1_rad\n0.5\n1\n", need="angles").angles.tolist() == [[0.5], [1]]
    assert read("j1_deg,j2_deg,x,y\n" + BODY, need="angles").tips is None
    assert read("target_x_m,target_y_m\n1,2\n", need="tips").tips.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("j1,j2,x_mm,y\n" + BODY, {}, r"--angle-unit .* for j1, j2, and --length-unit .* for y\."),
        (CLEAN, {"length_unit": "m"}, "'x_mm' disagrees with --length-unit"),
        (CLEAN, {"angle_unit": "mm"}, "Unknown angle unit 'mm'"),
        (HEADER + "deg,deg,m,m\n" + BODY, {}, "another unit"),
        (CLEAN, {"tip": ["joint_2"]}, "must be a length"),
        ("a,b,c,d\n" + BODY, {}, "--joints and --tip.* a, b, c, d"),
        (BODY, {}, "--joints and --tip.* 1, 2, 3, 4"),
        (with_spare("x_mm,y_mm", "1,2"), {}, "--tip, separated"),
        (with_spare("z (px)", "1"), {}, "--tip, separated"),
        (with_spare("joint_1_raw_deg,joint_2_raw_deg", "1,2"), {}, "with --joints"),
        (CLEAN.replace("x_mm,y_mm", "goal_x_mm,goal_y_mm"), {}, "with --tip"),
        (with_spare("x_mm", "1"), {"tip": ["x_mm"]}, "Give its number: 3 or 5"),
        (CLEAN, {"tip": ["x_mn"]}, "Did you mean 'x_mm'"),
        (CLEAN, {"tip": ["x", "x"]}, "given twice"),
        (CLEAN, {"known_joints": "abc"}, "the arm has 3 joints .* the table 2"),
        ("b_deg,c_deg,x_mm,y_mm\n" + BODY, {"known_joints": "ab"}, "out of their order"),
        (CLEAN.replace("25.25", ""), {}, "row 3, column 'joint_2_deg': the cell is empty"),
        (CLEAN, {"need": "tips"}, "row 3, column 'x_mm': the cell is empty"),
        *(
            ("title\n\n" + CLEAN.replace("-40", cell), {}, f"row 6, column 'y_mm': .*{why}")
            for cell, why in [
                ("oops", "not a number"),
                ("nano", "not a number"),
                ("#DIV/0!", "not a number"),
                ("inf", "not a number"),
                ("1_0", "not a number"),
                ("1e999", "too large"),
                ("4 cm", "column's unit"),
                ('"4,5"', "decimal point"),
                ('"1,234"', "decimals or thousands"),
            ]
        ),
        (CLEAN.replace("-15", "#N/A"), {}, "row 3, column 'joint_1_deg': '#N/A' is not a"),
        (CLEAN.replace(",,", ",NaN,1"), {"need": "tips"}, "row 3, column 'x_mm': 'NaN' is not a"),
        (with_spare("joint_3_deg", "1"), {"known_joints": KNOWN}, "also has joint_3_deg.*--joints"),
        (GERMAN.replace("-40", "1.234"), {}, "decimals or thousands"),
        ("j1_deg;x_mm;y_mm\n1;1.200;900\n2;1.100;800\n", {}, "decimals or thousands"),
        (CLEAN.replace("1100.5", "1100,5"), {}, "row 4 has 5 cells"),
        (with_spare("z_mm", ""), {}, "'z_mm' has no numbers"),
        (HEADER, {}, "no rows of numbers"),
        ("", {}, "empty"),
        ("PK\3\4" + "\0" * 60, {}, "save it as CSV or .xlsx"),
    ],
)
def test_what_is_wrong_or_unclear_is_named(text, options, message, read):
    with pytest.raises(BadInput, match=message):
        read(text, **options)


@pytest.mark.parametrize("spare", ["Air [°C]", "Größe", "t [µs]"])
def test_the_micro_sign_of_windows(spare, read):
    table = read(f"J1 [deg],X [µm],Y [µm],{spare}\n1,2000,3000,4\n", "cp1252")
    assert table.tips[0] == pytest.approx([0.002, 0.003])


@pytest.mark.parametrize(("delimiter", "mark"), [";.", ";,", "\t,"])
def test_no_joint_turns_by_thousands_of_degrees(delimiter, mark, read):
    text = "j1_deg,x_mm,y_mm\n23.856,1.200,900\n-4.125,311.250,12.500\n"
    table = read(text.translate(str.maketrans(",.", delimiter + mark)))
    assert np.degrees(table.angles[:, 0]) == pytest.approx([23.856, -4.125])
    assert table.tips[:, 0] == pytest.approx([0.0012, 0.31125])


def test_a_bad_cell_far_down_keeps_its_row(read):
    with pytest.raises(BadInput, match="row 9002, column 'x_mm'"):
        read(HEADER + BODY * 3000 + "1,2,?,4\n")


def test_ur10_as_published(shared_data):
    path = shared_data / "ur10" / "measurements_random_poses.csv"
    table = read_table(path, angle_unit="rad", length_unit="mm")
    assert table.angles.shape == (2773, 6)
    assert table.angles[1].tolist() == [-4.08444, -2.6946, 1.69873, -2.031, 0.99275, -0.0673035]
    np.testing.assert_allclose(table.tips[0], [0.38397123, -3.2407562, 0.20172621])


NUMBERS = st.floats(-1e6, 1e6)


@given(
    rows=st.lists(st.lists(NUMBERS, min_size=3, max_size=3), min_size=1, max_size=5),
    signs=st.sampled_from([",.", ";,", "\t.", "|."]),
)
def test_round_trip(rows, signs, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    write_table(path, ["joint_1_rad", "x_m", "y_m"], rows)
    path.write_text(path.read_text().translate(str.maketrans(",.", signs)))
    table = read_table(path)
    assert np.hstack([table.angles, table.tips]).tolist() == rows


def test_written_names_stay_text():
    text = io.StringIO()
    names = ["=1+1", " @SUM(A1)", "-x", "a;=1+1", 'two\n"lines"']
    write_table(text, names, [["+1", -1.5, math.nan, None, np.float64(2)]])
    assert list(csv.reader(text.getvalue().splitlines())) == [
        ["'=1+1", "'@SUM(A1)", "'-x", "a,=1+1", 'two "lines"'],
        ["'+1", "-1.5", "", "", "2.0"],
    ]


@pytest.mark.parametrize(
    ("text", "metres"),
    [("0.5mm", 5e-4), (" 0,5 MM", 5e-4), ("50µm", 5e-5), ("1e-3 m", 1e-3), (".1in", 0.00254)],
)
def test_lengths(text, metres):
    assert parse_length(text) == pytest.approx(metres)


@pytest.mark.parametrize(
    "text", ["0.5", "mm", "1,000um", "2 deg", "nan mm", "1e999m", "9" * 400 + "m", ""]
)
def test_a_length_needs_a_clear_number_and_unit(text):
    with pytest.raises(BadInput, match="unit"):
        parse_length(text)
