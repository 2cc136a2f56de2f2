"""`armexplore touch`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.cli.arm_choice import ArmChoice
from armexplore.cli.consent import Terminal, Yes
from armexplore.cli.output import conclude
from armexplore.cli.points import refuse_existing
from armexplore.errors import ArmExploreError, BadInput, NotEnoughData


def touch(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a run with a camera.")],
    out: o.Out = None,
    arm: Annotated[
        str | None, Option(help="The arm file. Default: the run's own.", metavar="FILE.toml")
    ] = None,
    table: Annotated[
        Path | None, Option(help="Poses of touches that are made already.", metavar="FILE.csv")
    ] = None,
    yes: Yes = False,
    as_json: o.Json = False,
) -> None:
    """Find the real tip after a camera's run: set the limp arm's finger on the sheet's cross.

    The sheet and the arm's base must be where they were in the run.
    """
    from armexplore.api.models import load_model
    from armexplore.api.replaying import replay
    from armexplore.config.touching import record_touches
    from armexplore.learners.touches import touchable
    from armexplore.records.folder import CROSS, LOG, refuse_if_used

    model = touchable(load_model(folder))
    if not (folder / LOG).exists():
        raise BadInput(f"Touches are fitted with their run, so give its folder, with its {LOG}.")
    refuse_if_used(out := out or o.new_folder("touched"))
    kept = table or out / CROSS
    if table is None:
        refuse_existing(kept)
    try:
        if table is None:
            file = Path(ArmChoice(arm, None, None).or_that_of(model.spec, None).name)
            record_touches(Terminal(yes), file, model, kept)
            if not kept.exists():
                raise NotEnoughData("No pose was recorded.")
        conclude(replay(folder, out=out, touches=kept), as_json)
    except (ArmExploreError, KeyboardInterrupt) as error:
        if table is None and kept.exists():
            how = o.command_line("touch", folder, table=kept)
            error.add_note(f"The poses are kept. To fit them: {how}")
        raise
