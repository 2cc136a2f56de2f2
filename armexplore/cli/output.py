"""How commands end: with a summary, or with one JSON object."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armexplore.run.results import Run


def print_json(value: dict[str, Any]) -> None:
    from armexplore.views.as_json import strict

    print(json.dumps(strict(value), allow_nan=False))


def conclude(run: "Run", as_json: bool) -> None:
    from armexplore.views.as_json import summary
    from armexplore.views.summary import print_summary

    if as_json:
        print_json(summary(run))
    else:
        print_summary(run)


@contextmanager
def chatter_on_stderr() -> Iterator[None]:
    """Keep what a user's own code prints out of the results."""
    with redirect_stdout(sys.stderr):
        yield
