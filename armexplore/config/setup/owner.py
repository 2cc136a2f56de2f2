"""The person at the arm."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Owner(Protocol):
    def say(self, text: str) -> None: ...

    def ask(self, question: str, default: str | None = None) -> str:
        """The answer, which may be empty. A question with no default is never skipped."""

    def confirm(self, caution: str | None) -> None:
        """Return only if the owner agrees, or there is nothing to agree to."""


def ask_for(
    owner: Owner, question: str, parse: Callable[[str], T], default: str | None = None
) -> T:
    """Ask until `parse` takes the answer, so that a slip costs nothing."""
    while True:
        answer = owner.ask(question, default)
        try:
            return parse(answer)
        except ValueError as error:
            owner.say(str(error))


def number(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise ValueError(f"Give a plain number from {least:g} to {most:g}, not {text!r}.")
        return value

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    """Its first letters are enough for a choice."""

    def parse(text: str) -> str:
        matches = [choice for choice in choices if choice.startswith(text.lower())]
        if len(matches) != 1:
            raise ValueError(f"Answer {' or '.join(choices)}.")
        return matches[0]

    return parse


def agrees(owner: Owner, question: str, default: str) -> bool:
    return ask_for(owner, f"{question} (yes or no)", one_of("yes", "no"), default) == "yes"
