"""`armexplore export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.cli.output import print_json
from armexplore.cli.points import refuse_existing

_OUT = "A new file: arm.urdf, arm.py, arm.h (C), or dh.yaml (a Denavit-Hartenberg table)."
_BASE = "Give the URDF's tip link in its base frame, whatever the sensor measured."


def export(
    folder: o.ModelFolder,
    out: Annotated[Path, Argument(metavar="OUT", help=_OUT)],
    base_frame: Annotated[bool, Option("--base-frame", help=_BASE)] = False,
    payload: o.Payload = None,
    as_json: o.Json = False,
) -> None:
    """Write a model as a URDF, as Python or C, or as a DH table."""
    from armexplore.api import exporting
    from armexplore.api.models import load_model
    from armexplore.views.units import MM, millimetres, printable

    refuse_existing(out)
    model = load_model(folder, payload=payload)
    model = model.in_base_frame() if base_frame else model
    result, error = exporting.export(model, out), model.accuracy.error
    if as_json:
        fields = {"path": str(out), "loss_mm": result.loss * MM, "estimated_error_mm": error * MM}
        fields |= o.given(tip_link=result.tip_link)
        print_json(fields | {"notes": result.notes})
        return
    lines = [
        f"Wrote {out}." + (f" Its tip is the link {result.tip_link}." if result.tip_link else ""),
        f"It gives up {millimetres(result.loss)} (RMS) against the full model, "
        f"which is accurate to about {millimetres(error)}.",
        *result.notes,
    ]
    if result.loss > error and out.suffix.lower() not in (".py", ".h"):
        lines.append("Links and joints cannot hold gains or sag. arm.py and arm.h keep them.")
    print(*map(printable, lines), sep="\n")
