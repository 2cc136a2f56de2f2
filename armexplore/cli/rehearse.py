"""`armexplore rehearse`"""

from functools import partial
from importlib.util import find_spec
from typing import Annotated, Literal

import typer

from armexplore.cli import options as o
from armexplore.cli.run import run
from armexplore.cli.touch import touch


def rehearse(
    protocol: Annotated[
        str, typer.Option(help="Which servos to emulate, as for setup.")
    ] = "feetech",
    moves: Annotated[int, typer.Option(min=1, help="How many samples to take.")] = 100,
    out: o.Out = None,
    as_json: o.Json = False,
    sensor: Annotated[
        Literal["camera", "wrist", "tracker"] | None,
        typer.Option(
            help="An SO-101 with a fixed camera or a wrist one, or two servos with a tracker. "
            "Default: camera, if the servos are feetech and OpenCV is installed."
        ),
    ] = None,
) -> None:
    """Watch set-up, check, a run and its touches on an emulated arm. It needs no hardware."""
    from armexplore.config.checking import check_arm
    from armexplore.config.setup.rehearsal import rehearse_setup, rehearse_so101
    from armexplore.errors import BadInput
    from armexplore.records.files import writing
    from armexplore.records.folder import refuse_if_used

    sensor = sensor or ("camera" if protocol == "feetech" and find_spec("cv2") else "tracker")
    if sensor != "tracker" and protocol != "feetech":
        raise BadInput("A camera is rehearsed on an SO-101, whose --protocol is feetech.")
    say = partial(typer.echo, err=True)
    refuse_if_used(folder := out or o.new_folder("rehearsal"))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    file = folder / "arm.toml"
    say(f"$ armexplore setup --out {file}")
    filmed = sensor != "tracker"
    arm = rehearse_so101(sensor, file, say) if filmed else rehearse_setup(protocol, file, say)
    say(f"\n$ armexplore check {file}")
    for finding in check_arm(arm, file):
        say(finding)
    say(f"\n$ armexplore run --arm {file} --moves {moves} --out {folder / 'run'}")
    run(arm=str(file), moves=moves, out=folder / "run", as_json=as_json)
    if filmed and not as_json:
        say(f"\n$ armexplore touch {folder / 'run'} --out {folder / 'touched'}")
        touch(folder / "run", out=folder / "touched")
