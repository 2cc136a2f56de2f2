"""`armexplore show`"""

from armexplore.cli import options as o
from armexplore.cli.output import print_json


def show(folder: o.ModelFolder, as_json: o.Json = False) -> None:
    """Say how accurate a model is, and what it learned about the arm."""
    from armexplore.api.models import load_model
    from armexplore.views.as_json import model_summary
    from armexplore.views.summary import print_model

    model = load_model(folder)
    if as_json:
        print_json(model_summary(model))
    else:
        print_model(model)
