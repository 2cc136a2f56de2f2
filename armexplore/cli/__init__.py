"""The command line. Each command is a thin file that imports the library only when it runs."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, NoReturn

import typer

from armexplore.cli.help import PlainCommand, PlainGroup
from armexplore.errors import ArmExploreError

COMMANDS = {
    "Learn": ["run", "replay", "plan", "fit"],
    "Use a model": ["show", "evaluate", "predict", "inverse", "goto", "follow", "draw", "export"],
    "Physical arms": ["rehearse", "setup", "sheet", "check", "touch", "guide", "park", "release"],
    "Studies": ["compare", "decompose", "lecture"],
}
"""Each is the function of that name in the file of that name, under its heading in `--help`."""

_TAKE_NEGATIVE_NUMBERS = {"predict", "inverse", "goto"}
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Libraries make many objects that last. Python's own pace spends a tenth of a run on them."""


def main() -> None:
    """Run a command. SIGTERM and a lost terminal unwind it as Ctrl-C does, and an arm holds."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the system frees the memory faster than a last collection would
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="armexplore", standalone_mode=False))
    except typer.Abort:
        _exit("Stopped.", 1)
    except typer.TyperException as error:
        message = error.format_message()
        _exit(f"Error: {message}{'' if message.endswith(('.', '?')) else '.'} See --help.", 2)


def _in_one_line(command: Callable[..., None]) -> Callable[..., None]:
    """A user's mistake, an arm's fault or an interruption ends `command` with no traceback."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except ArmExploreError as error:
            _exit(f"Error: {error}", 1, error)
        except KeyboardInterrupt as interruption:
            _exit("Interrupted.", _INTERRUPTED, interruption)

    return guarded


def _exit(message: str, code: int, cause: BaseException | None = None) -> NoReturn:
    text = " ".join([message, *getattr(cause, "__notes__", ())])
    print("".join(c if c.isprintable() or c == "\n" else "?" for c in text), file=sys.stderr)
    sys.exit(code)


app = typer.Typer(
    cls=PlainGroup,
    help="Teach a robot arm its own kinematics. Start with `armexplore run`.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _heading, _names in COMMANDS.items():
    for _name in _names:
        app.command(
            cls=PlainCommand,
            rich_help_panel=_heading,
            context_settings={"ignore_unknown_options": _name in _TAKE_NEGATIVE_NUMBERS},
        )(_in_one_line(getattr(import_module(f"{__name__}.{_name}"), _name)))
