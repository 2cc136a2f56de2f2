"""`armexplore replay`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from armexplore.cli import options as o
from armexplore.cli.arm_choice import ArmChoice
from armexplore.cli.output import chatter_on_stderr, conclude
from armexplore.cli.sources import reads_a_source
from armexplore.errors import BadInput


@reads_a_source
def replay(
    source: Annotated[
        list[Path],
        Argument(metavar="DIR|FILE...", help="A run's folder, tables, a ROS bag or a data set."),
    ],
    arm: Annotated[
        str | None, Option(help=f"Drive this arm along it: {o.ARM_HELP}", metavar="NAME|FILE")
    ] = None,
    interpolate: Annotated[
        bool, Option("--interpolate", help="With --arm: cross large jumps in small steps.")
    ] = False,
    touch_table: Annotated[
        bool, Option("--touch-table", help="With --arm: let the hand come down onto the table.")
    ] = False,
    model: Annotated[
        Path | None,
        Option(help="With --arm: correct the URDF's angles by this model of it.", metavar="DIR"),
    ] = None,
    urdf: o.Urdf = None,
    seed: o.RunSeed = None,
    out: o.Out = None,
    as_json: o.Json = False,
    learner: o.Learner = None,
    bias_estimate: o.BiasEstimate = None,
    corrected: o.Corrected = None,
    earlier: o.Earlier = None,
    yes: o.Yes = False,
    tip_link: o.TipLink = None,
    window: o.Window = False,
    **options: Any,
) -> None:
    """Feed a logged trajectory to a learner, or drive an arm along it.

    Without --arm nothing moves, and the run's own settings give the same model again.
    """
    from armexplore.api import replaying
    from armexplore.records.folder import refuse_if_used
    from armexplore.records.log import read_log
    from armexplore.views.progress import progress

    refuse_if_used(folder := out or o.new_folder("replay"))
    with chatter_on_stderr(), ExitStack() as stack:
        options |= o.given(
            seed=seed, learner=o.own_part(learner), bias_estimate=bias_estimate, corrected=corrected
        )
        if urdf and (arm or replaying.find_log(source)):
            raise BadInput("A run's log and an --arm have their own drawings. Leave --urdf out.")
        options |= o.given(urdf=urdf, tip_link=tip_link) if urdf else {}
        plant = None
        if arm:
            choice = ArmChoice(arm, seed, tip_link)
            if log_path := replaying.find_log(source):
                log = read_log(log_path)
                choice = choice.or_that_of(log.spec, log.settings.seed)
            plant = stack.enter_context(choice.open(yes=yes, window=window))
        watch = stack.enter_context(progress())
        result = replaying.replay(
            source,
            plant,
            out=folder,
            interpolate=interpolate,
            touch_table=touch_table,
            model=model,
            earlier=earlier,
            watch=watch,
            **options,
        )
    conclude(result, as_json)
