"""The report and the picture that a run leaves in its folder.

Each chart is drawn once, as pixels, so neither file grows with the length of the run.
"""

from base64 import b64encode
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from PIL import Image

from armexplore.core.arrays import thinned
from armexplore.records.files import write_whole
from armexplore.records.folder import PICTURE, REPORT
from armexplore.run.results import Run
from armexplore.views import charts
from armexplore.views.canvas import png, render, side_by_side
from armexplore.views.evidence import MOST_POINTS, Residuals
from armexplore.views.findings import FindingRows
from armexplore.views.playback import playback
from armexplore.views.units import limit_rows, step_noun
from armexplore.views.unused import unused_rows
from armexplore.views.verdict import Verdict

_MAP_VIEWS: dict[int, list[tuple[int, ...]]] = {1: [(0,)], 2: [(0, 1)], 3: [(0, 1), (0, 2)]}
"""The coordinates that each map shows, by how many the tip has."""


def write_report(run: Run, folder: Path) -> None:
    """Write `report.html` and `run.png` into `folder`."""
    errors, noise = run.error_map, run.model.accuracy.noise
    residuals, unit = Residuals.of(run), step_noun(run).capitalize()
    rows = thinned(run.samples, MOST_POINTS)
    path = render(lambda axes: charts.joint_path(axes, run.spec, run.angles[rows], rows + 1, unit))
    curve = render(lambda axes: charts.learning_curve(axes, run.curve, noise, unit))
    write_whole(folder / PICTURE, png(side_by_side(path, curve)))

    views = _MAP_VIEWS[min(errors.tips.shape[1], 3)]
    page = _page().render(
        run=run,
        unit=unit.lower(),
        most_points=MOST_POINTS,
        verdict=Verdict.of(run),
        curve=curve,
        path=path,
        maps=[render(partial(charts.error_map, found=errors, view=view)) for view in views],
        residuals=render(lambda axes: charts.residuals(axes, residuals, noise, unit)),
        own_residuals=[
            render(partial(charts.own_residuals, found=residuals, kind=kind, unit=unit))
            for kind in residuals.others
        ],
        unused=unused_rows(run, residuals),
        findings=FindingRows.of(run.model),
        limits=limit_rows(run.spec),
        playback=playback(run),
    )
    write_whole(folder / REPORT, page.encode(errors="replace"))


def _page() -> Template:
    templates = Environment(
        loader=PackageLoader("armexplore.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["data_url"] = _data_url
    return templates.get_template("report.html")


def _data_url(image: Image.Image) -> str:
    return "data:image/png;base64," + b64encode(png(image)).decode()
