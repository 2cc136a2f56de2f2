"""`armexplore evaluate`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from armexplore.cli import options as o
from armexplore.cli.output import print_json
from armexplore.cli.sources import reads_a_source


@reads_a_source
def evaluate(
    folder: o.ModelFolder,
    tables: Annotated[
        list[Path], Argument(metavar="FILE...", help="New rows, logs, a ROS bag or a data set.")
    ],
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Score a model on new rows, beside the drawing and the exported URDF."""
    from armexplore.api import evaluating
    from armexplore.views.as_json import evaluation_summary
    from armexplore.views.summary import print_evaluation

    result = evaluating.evaluate(folder, tables, **options)
    if as_json:
        print_json(evaluation_summary(result))
    else:
        print_evaluation(result)
