"""Asking the owner before a physical arm is opened, and during set-up. All on standard error."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from armexplore.errors import BadInput

if TYPE_CHECKING:
    from armexplore.interfaces import Plant

ArmFileArgument = Annotated[Path, typer.Argument(metavar="FILE.toml", help="The arm file.")]
Yes = Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")]


def open_arm(
    arm: str, *, yes: bool, seed: int = 0, tip_link: str | None = None, window: bool = False
) -> "Plant":
    """Open an arm. The port of a physical one stays closed until its owner agrees."""
    from armexplore.api.plants import load_plant
    from armexplore.run.catalog import is_arm_file

    if is_arm_file(arm):
        from armexplore.config.arm_file import read_arm_file
        from armexplore.config.cautions import before_moving

        Terminal(yes).confirm(before_moving(read_arm_file(Path(arm)), Path(arm)))
    return load_plant(arm, seed=seed, tip_link=tip_link, window=window)


@dataclass(frozen=True)
class Terminal:
    """An `Owner` at the keyboard. With `yes`, every default is taken and every caution accepted."""

    yes: bool

    def say(self, text: str) -> None:
        typer.echo(text, err=True)

    def ask(self, question: str, default: str | None = None) -> str:
        if self.yes and default is not None:
            return default
        typer.echo(f"{question} [{default}] " if default else f"{question} ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            raise BadInput(f"No answer to: {question} For scripts, see the options in --help.")
        return line.strip() or default or ""

    def confirm(self, caution: str | None) -> None:
        if caution is None:
            return
        self.say(caution)
        if self.yes:
            return
        if not sys.stdin.isatty():
            raise BadInput("There is no terminal to ask for a confirmation. Add --yes to go ahead.")
        if self.ask("Go ahead? (yes or no)", "no").lower() not in ("y", "yes"):
            raise typer.Abort
