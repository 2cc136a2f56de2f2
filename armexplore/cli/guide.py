"""`armexplore guide`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from armexplore.cli import options as o
from armexplore.cli.consent import ArmFileArgument, Terminal, Yes
from armexplore.cli.output import conclude
from armexplore.cli.points import refuse_existing
from armexplore.errors import ArmExploreError, BadInput, NotEnoughData, UnknownName

_FIXTURES = ("socket", "plane")
_TABLE = "touches.csv"


def guide(
    file: ArmFileArgument,
    measures: Annotated[str, Option(help="socket or plane.", metavar="NAME")] = "socket",
    spacing: o.Spacing = None,
    out: Annotated[
        Path | None,
        Option(
            help="A new folder for the model, or a table to only record. Default: under runs/.",
            metavar="DIR|FILE.csv",
        ),
    ] = None,
    yes: Yes = False,
    as_json: o.Json = False,
) -> None:
    """Learn with no sensor: guide the limp arm by hand into two sockets, or onto a plane."""
    from armexplore.api.fitting import fit
    from armexplore.config.arm_file import read_arm_file
    from armexplore.config.connect import open_bus
    from armexplore.config.describe import checked_drawing, joints_of
    from armexplore.config.drawings import urdf_path
    from armexplore.config.guiding import Guiding, Task
    from armexplore.measurements.plane import Plane
    from armexplore.measurements.sockets import Socket
    from armexplore.records.files import writing
    from armexplore.records.folder import refuse_if_used

    if measures not in _FIXTURES:
        raise UnknownName("fixture", measures, _FIXTURES)
    if spacing and measures != "socket":
        raise BadInput("--spacing is for sockets.")
    fixture = Socket(**o.sensor(None, spacing)) if measures == "socket" else Plane()
    arm, out = read_arm_file(file), out or o.new_folder(file.name)
    if not arm.bus.codec.measures:
        raise BadInput("PWM servos do not tell where they are, so they cannot be guided by hand.")
    table = out if out.suffix.lower() == ".csv" else out / _TABLE
    urdf, drawing = urdf_path(arm, file.parent), checked_drawing(arm, file)
    if table != out and urdf is None:
        raise BadInput(
            f"To fit a model, {file} needs a `urdf`. To only record, give --out FILE.csv."
        )
    refuse_existing(table)
    refuse_if_used(out)
    with writing(table):
        table.parent.mkdir(parents=True, exist_ok=True)

    owner, tip_link = Terminal(yes), drawing.tip_link if urdf and drawing else None
    given = o.given(urdf=urdf or "FILE", tip_link=tip_link, measures=measures, spacing=spacing)
    how = f"The poses are kept. To fit them: {o.command_line('fit', table, **given)}"
    task = Task.in_fixture(len(arm.joints), sockets=measures == "socket")
    try:
        with open_bus(arm) as bus:
            Guiding(owner, bus, joints_of(arm), table, task).run()
        if not table.exists():
            raise NotEnoughData("No pose was recorded.")
        if table == out:
            owner.say(how)
        else:
            conclude(fit(table, urdf=urdf, tip_link=tip_link, measures=fixture, out=out), as_json)
    except (ArmExploreError, KeyboardInterrupt) as error:
        if table.exists():
            error.add_note(how)
        raise
