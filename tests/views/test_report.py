import math
import shutil
import subprocess
from importlib.util import find_spec
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageColor
from toy_runs import ODD_NAMES, need, oddly_named_run, toy_run

import armexplore
from armexplore.core.spec import ArmSpec
from armexplore.run.validation import Validation
from armexplore.views import charts
from armexplore.views.canvas import ORANGE
from armexplore.views.commands import next_commands
from armexplore.views.evidence import Residuals
from armexplore.views.report import write_report

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def browser():
    need(find_spec("playwright"), "Playwright")
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a run's report on a phone. It may say nothing to the console, and fetch nothing."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    address, faults = (tmp_path / "report.html").as_uri(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url == address or faults.append(request.url))

    def opened(run):
        write_report(run, tmp_path)
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        return page

    yield opened
    page.close()
    assert faults == []


def corners(page):
    """The points of the arm as it is drawn, (K, 2)."""
    outline = page.get_attribute("#links", "d")
    return np.array([point.split(",") for point in outline[1:].split("L")], dtype=float)


def test_the_report_of_a_real_run_opens_with_the_verdict(open_report):
    run = armexplore.explore(armexplore.load_plant("sloppy"), moves=100)
    page = open_report(run)
    assert page.locator("h1, h2").all_inner_texts() == [
        f"The model is accurate to {math.sqrt(run.mse) * 1e3:.2g} mm, but backlash adds "
        f"{run.model.backlash_error * 1e3:.2g} mm unless goto takes it up",
        "How accurate",
        "What to do next",
        "Learning curve",
        "Path in joint space",
        "Error over the workspace",
        "Residuals",
        "Readings that were not used",
        "What was learned about the arm",
        "Playback",
    ]
    assert page.locator("#findings dt").count() == len(run.model.findings()) > 0
    assert len(corners(page)) == 3


def test_the_slider_shows_the_arm_at_each_move(open_report):
    run = toy_run(missing=[2], wild=[20])
    page = open_report(run)
    for row in (0, 20, 39):
        page.fill("#slider", str(row))
        across, down = np.diff(corners(page), axis=0).T
        assert np.arctan2(-down, across) == pytest.approx(run.angles[row].cumsum(), abs=1e-3)
        assert page.inner_text("#caption").startswith(f"Move {row + 1} of 40")
        assert page.get_attribute("#rejected", "d").count("M") == (row >= 20)
    assert page.get_attribute("#used", "d").count("M") == 38
    page.fill("#slider", "2")
    assert page.inner_text("#caption") == "Move 3 of 40, reading missing"


def test_play_starts_over_and_stops_at_the_end(open_report):
    page = open_report(toy_run(moves=12))
    seen = page.evaluate(
        """() => new Promise((done) => {
            const seen = [];
            new MutationObserver(() => {
                seen.push(slider.valueAsNumber);
                if (play.textContent === "Play") done(seen);
            }).observe(document.getElementById("caption"), { childList: true });
            play.click();
        })"""
    )
    assert seen == list(range(1, 12))


def test_an_arm_in_space_can_be_turned(open_report):
    page = open_report(toy_run(7, coordinates=3))
    before = corners(page)
    page.fill("#turn", "60")
    assert before.shape == (8, 2)
    assert np.abs(corners(page) - before).max() > 0.1
    assert page.locator(".map img").count() == 2


def test_the_axes_turn_with_the_arm(open_report):
    page = open_report(toy_run(3, coordinates=3))
    assert page.locator("#scene text").all_text_contents() == ["x", "y", "z"]
    for turn, rightmost in ((0, "x"), (-90, "y")):
        page.fill("#turn", str(turn))
        places = {
            t.text_content(): t.bounding_box()["x"] for t in page.locator("#scene text").all()
        }
        assert max(places, key=places.get) == rightmost


def test_a_typo_in_a_long_table_can_be_found(open_report):
    run = toy_run(moves=3000, missing=[1000, 1001, 1002], wild=[237], run={"kind": "fit"})
    page = open_report(run)
    assert page.title().startswith("Model fitted to toy")
    assert page.locator("#unused dt, #unused dd").all_inner_texts() == [
        "Row 238",
        "Rejected: 30 mm from the model",
        "Rows 1001 to 1003",
        "Missing: it was hidden",
    ]
    assert page.get_attribute("#rejected", "d").count("M") == 1
    assert "1 (row 238)" in page.inner_text("#verdict")


def test_the_slider_and_the_picture_agree_after_back(open_report):
    page = open_report(toy_run())
    page.fill("#slider", "7")
    page.goto("about:blank")
    page.go_back()
    move = int(page.input_value("#slider")) + 1
    assert page.inner_text("#caption").startswith(f"Move {move} of 40")


def test_a_command_is_copied_whole_and_breaks_only_between_words(open_report, tmp_path):
    (folder := tmp_path / "my  run").mkdir()
    (folder / "model.npz").touch()
    run = toy_run(run={"folder": folder, "validated": Validation(20, 1e-3, borne_out=True)})
    code = open_report(run).locator("code").nth(1)
    code.click()
    assert code.page.evaluate("getSelection().toString()") == next_commands(run, True)[1][1]
    assert code.get_by_text("--length-unit").evaluate("(word) => word.getClientRects().length") == 1


def test_the_page_follows_a_dark_theme(open_report):
    page = open_report(toy_run())
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        picture = Image.open(BytesIO(page.locator("#curve").screenshot()))
        brightness[scheme] = np.mean(picture.convert("L"))
    assert brightness["dark"] < 60 < 200 < brightness["light"]


def test_names_stay_text_in_the_page(open_report):
    page = open_report(oddly_named_run(run={"notes": ["</p><script>alert(2)</script>"]}))
    assert page.title().startswith(ODD_NAMES[0])
    assert page.locator("#joints th").all_text_contents() == list(ODD_NAMES)
    assert "</p><script>alert(2)</script>" in page.inner_text("#verdict")
    assert page.locator("script").count() == 2


SHAPES = {
    "one joint, one coordinate": lambda: toy_run(1, coordinates=1),
    "one move": lambda: toy_run(moves=1),
    "sixteen joints, six coordinates": lambda: toy_run(16, 3, coordinates=6),
    "a slide": lambda: toy_run(spec=ArmSpec.create([0, -1], [0.3, 1], sliding=[True, False])),
    "no range": lambda: toy_run(spec=ArmSpec.create([1, 1], [1, 1]), error=0),
    "unknown error": lambda: toy_run(error=math.inf, link=20),
    "names like formulas": lambda: toy_run(
        spec=ArmSpec.create([0, 0], [1, 1], joints=ODD_NAMES[:2])
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_run_plays_back(open_report, shape):
    run = SHAPES[shape]()
    page = open_report(run)
    assert corners(page).shape == (len(run.spec.joints) + 1, 2)
    assert np.abs(corners(page)).max() <= 1.001
    assert "nan" not in page.inner_text("main").lower()


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="Firefox is not installed")
def test_firefox_draws_the_playback(tmp_path):
    write_report(toy_run(3, coordinates=3), tmp_path)
    shot, page = tmp_path / "firefox.png", (tmp_path / "report.html").as_uri()
    command = ["firefox-esr", "--headless", "--profile", tmp_path, "--screenshot", shot, page]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    with Image.open(shot) as picture:
        playback = np.array(picture.convert("RGB"))[-600:]
    assert (playback == ImageColor.getrgb(ORANGE)).all(axis=-1).sum() > 50  # the tip


def test_a_long_fit_gives_a_small_report(tmp_path):
    write_report(toy_run(6, 100_000, coordinates=3, run={"kind": "fit"}), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 1.5e6


def test_the_users_own_matplotlib_settings_neither_apply_nor_change(tmp_path):
    with matplotlib.rc_context({"figure.facecolor": "black", "text.usetex": True}):
        write_report(toy_run(), tmp_path)
        assert matplotlib.rcParams["figure.facecolor"] == "black"
    with Image.open(tmp_path / "run.png") as picture:
        assert picture.getpixel((0, 0)) == (255, 255, 255)


def marks(draw, *arguments):
    axes = Figure().add_subplot()
    draw(axes, *arguments)
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def test_residuals_mark_the_rejected_and_the_missing():
    found = Residuals.of(toy_run(missing=[2], wild=[20]))
    drawn = marks(charts.residuals, found, 0.001, "Move")
    assert drawn["rejected"].tolist() == [[21, pytest.approx(30)]]
    assert drawn["missing"][:, 0].tolist() == [3]


def test_the_map_rings_the_weakest_pose():
    errors = toy_run(3, coordinates=3).error_map
    ring = marks(charts.error_map, errors, (0, 2))["weakest pose"]
    assert ring[0] == pytest.approx(errors.tips[errors.poses[:, 0].argmax(), [0, 2]] * 1e3)
