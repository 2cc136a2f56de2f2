"""`armexplore fit`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.cli.output import chatter_on_stderr, conclude
from armexplore.cli.sources import reads_a_source


@reads_a_source
def fit(
    tables: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="CSV or .xlsx, with a row per pose: joint_1_deg, ..., x_mm, y_mm, z_mm. "
            "Several files are joined row by row, or by their times. "
            "Or a ROS bag, a LeRobot data set, or a table of angles and a folder of photographs.",
        ),
    ],
    urdf: o.Urdf = None,
    tip_link: o.TipLink = None,
    out: o.Out = None,
    seed: o.Seed = None,
    as_json: o.Json = False,
    learner: o.Learner = None,
    bias_estimate: o.BiasEstimate = None,
    corrected: o.Corrected = None,
    earlier: o.Earlier = None,
    board: Annotated[
        str | None,
        Option(help="In the photographs: sheet (default), 9x6:25, or 7x5:30:22:5x5_100."),
    ] = None,
    **options: Any,
) -> None:
    """Learn from a table of joint angles and measured tips, poses, pixels or distances.

    The header names the units, as in joint_1_deg and x_mm, or else the options below do.
    """
    from armexplore.api import fitting
    from armexplore.views.progress import progress

    with chatter_on_stderr(), progress() as watch:
        options |= o.given(
            seed=seed, learner=o.own_part(learner), bias_estimate=bias_estimate, corrected=corrected
        )
        options |= o.given(board=board)
        folder = out or o.new_folder(tables[0].name)
        result = fitting.fit(
            tables,
            urdf=urdf,
            tip_link=tip_link,
            out=folder,
            earlier=earlier,
            watch=watch,
            **options,
        )
    conclude(result, as_json)
