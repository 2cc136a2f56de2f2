from pathlib import Path

import cv2
import numpy as np
import pytest

import armexplore
from armexplore.api.cameras import _in_order
from armexplore.errors import BadInput, SensorError
from armexplore.kinematics.urdf.drawing import nominal_chain, read_drawing
from armexplore.measurements.measurement import Tool
from armexplore.measurements.mounted import carried, inverse
from armexplore.measurements.stillness import stances, unturned
from armexplore.plants import so101
from armexplore.sensors.emulated import EmulatedCamera, Stage, lens_of, looking
from armexplore.sensors.photographs import board_named
from armexplore.sensors.prints import CUBE, normals_of, points_of

DRAWING = read_drawing(so101.URDF)
LENS, VIEW = lens_of((640, 480), 55, 0), inverse(looking([0.85, 0, 0.25], [0.4, 0, 0.2]))
SQUARE, FINE = 0.015, 40  # m, px
CHARUCO = cv2.aruco.CharucoBoard(
    (5, 4), 1.0, 0.75, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)
BOARDS = {
    "6x4:15": (255 * (np.indices((5, 7)).sum(axis=0) % 2)).repeat(FINE, 0).repeat(FINE, 1),
    "5x4:30:22.5:4x4_50": CHARUCO.generateImage((10 * FINE, 8 * FINE)),
}


def tip_links(count):
    angles = np.random.default_rng(0).uniform(-1, 1, (count, 5)) * [0.25, 0.2, 0.2, 0.3, 2.5]
    return angles, Tool.ending(nominal_chain(DRAWING), angles).frames()


def photograph(board, tip_link):
    page = np.pad(board, FINE, constant_values=255).astype(np.uint8)
    step, (height, width) = SQUARE / FINE, page.shape
    to_tip = np.array(
        [[step, 0, -step * width / 2], [0, -step, step * height / 2], [0, 0, 0], [0, 0, 1]]
    )
    warp = LENS.matrix @ (VIEW @ tip_link)[:3] @ to_tip
    return cv2.warpPerspective(cv2.blur(page, (3, 3)), warp, LENS.size, borderValue=120)


@pytest.mark.parametrize("board", BOARDS)
def test_photographs_are_fitted_in_the_order_that_the_table_names_them(board, tmp_path):
    angles, links = tip_links(24)
    lines = [",".join(["photo", *(f"{joint}_rad" for joint in DRAWING.joints)])]
    (tmp_path / "photos").mkdir()
    for row, (pose, link) in enumerate(zip(angles, links, strict=True)):
        cv2.imwrite(
            str(tmp_path / (name := f"photos/{7 * row % 24}.png")), photograph(BOARDS[board], link)
        )
        lines.append(",".join([name, *map(str, pose)]))
    (table := tmp_path / "angles.csv").write_text("\n".join(lines))
    model = armexplore.fit(table, tmp_path / "photos", urdf=so101.URDF, board=board).model
    assert model.predict(angles) == pytest.approx(carried(VIEW, links[:, :3, 3]), abs=0.006)
    assert len(model.rejected) < 6, "about half of the chessboards are seen the other way round"


@pytest.mark.parametrize("on_wrist", [False, True])
def test_photographs_of_the_sheet_give_the_tip_in_its_frame(on_wrist, tmp_path):
    stage, chain = Stage.usual(on_wrist=on_wrist), nominal_chain(DRAWING)
    middle = [0, -0.3, 0.2, 1.3 if on_wrist else 0.7, 0]
    angles = middle + np.random.default_rng(0).uniform(-1, 1, (20, 5)) * [0.4, 0.3, 0.3, 0.3, 1.5]
    links = Tool.ending(chain, angles + np.array([0, 0.03, -0.03, 0.02, 0])).frames()
    camera = EmulatedCamera(stage, [], iter(links[:, None]).__next__)
    for number in range(len(links)):
        cv2.imwrite(str(tmp_path / f"IMG_{number}.jpg"), camera.capture())
    table = {f"{joint}_rad": column for joint, column in zip(DRAWING.joints, angles.T, strict=True)}
    model = armexplore.fit(table, tmp_path, urdf=so101.URDF).model
    assert model.sensor.on_wrist == on_wrist
    tips = carried(inverse(stage.sheet), links[:, :3, 3])
    assert model.predict(angles) == pytest.approx(tips, abs=0.003)


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (["C:\\shots\\10.JPG", " 2.jpg", "x/1.jpg"], [10, 2, 1]),
        ([2, 10, 1], [2, 10, 1]),
        ([1, 1, 2], [1, 2, 10]),
        ([2, 1, 3], [1, 2, 10]),
    ],
)
def test_any_table_may_name_the_photographs_and_other_numbers_do_not(cells, order):
    files = [Path(f"{number}.jpg") for number in (1, 2, 10)]
    table = {"pan_deg": [0.5, 3, 7], "shot": cells}
    assert [int(file.stem) for file in _in_order(files, [table])] == order


@pytest.mark.parametrize("cells", [["b", "c"], ["b.jpg", "c.jpg"]])
def test_a_photograph_that_is_named_and_absent_is_refused(cells):
    with pytest.raises(BadInput, match=f"Row 2 .* '{cells[1]}', which is not in"):
        _in_order([Path("a.jpg"), Path("b.jpg")], [{"pan_deg": [1, 2], "shot": cells}])


def test_a_chessboard_seen_the_other_way_round_is_put_right():
    points, (_, links) = board_named("6x4:15").points, tip_links(20)
    truth = LENS.project(carried((VIEW @ links)[:, None], points))[0]
    seen = truth.copy()
    seen[::3] = seen[::3, ::-1]
    assert unturned(points, seen, LENS.size, links) == pytest.approx(truth)


def test_a_lasting_shift_is_a_bump_and_one_odd_picture_is_not():
    still = np.random.default_rng(0).normal(100, 0.1, (30, 8, 2))
    still[7] += 5
    still[20:] += 1
    assert stances(still).tolist() == [0] * 20 + [1] * 10


def test_a_picture_that_keeps_shifting_is_refused():
    points = board_named("3x4:20").points
    camera = armexplore.Pixels(size=(640, 480), scene_points=points, tool_points=points)
    with pytest.raises(SensorError, match="autofocus"):
        camera.settled(np.ones((60, 24, 2)) * (np.arange(60) // 5)[:, None, None])


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("9x6", "as in 9x6:25"), ("7x7:20", "oblong"), ("7x5:30:22:9x9", "dictionary")],
)
def test_a_board_that_is_not_understood_is_refused(name, complaint):
    with pytest.raises(BadInput, match=complaint):
        board_named(name)


def test_a_face_that_was_folded_out_of_place_does_not_change_the_cubes_size():
    """The faces' own sizes must agree with the print, however far apart the faces are."""
    points, tool = points_of(CUBE), Tool.of(VIEW @ tip_links(8)[1])
    swollen = points + 0.0005 * normals_of(CUBE)
    pixels = LENS.project(carried(tool.frames()[:, None], swollen))[0]
    scales = []
    for folded in False, True:
        camera = armexplore.Pixels(size=LENS.size, tool_points=points, folded=folded)
        local = camera.compare(tool, np.append(LENS.unknowns, [0] * (1 + folded)), pixels)
        slopes = local.by_unknowns[9].ravel()
        shifts = [local.by_twist[:, axis].ravel() for axis in range(3)]
        own = [
            shift * np.tile(np.eye(8)[n], len(shift) // 8) for shift in shifts[:2] for n in range(8)
        ]
        scales.append(np.linalg.lstsq(np.array([slopes, *own]).T, local.residuals.ravel())[0][0])
    assert scales[0] > 0.005
    assert abs(scales[1]) < 0.001
