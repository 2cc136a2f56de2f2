"""What a command says to people when it ends."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from armexplore.learners.model import BaseModel
from armexplore.run.evaluation import Evaluation
from armexplore.run.results import Run
from armexplore.views.as_json import statistics, written_paths
from armexplore.views.findings import HEADER, FindingRows
from armexplore.views.units import (
    Rows,
    counted,
    errors_text,
    limit_rows,
    printable,
)
from armexplore.views.verdict import (
    Verdict,
    accuracy_rows,
    on_shifts,
)

_SCORED = {
    "model": "The model",
    "export": "Its exported URDF",
    "drawing": "The drawing, base and tool fitted",
    "as drawn": "The drawing as it is",
}


def print_summary(run: Run) -> None:
    """Say how accurate the model is, where the results are, and what to run next."""
    verdict, paths, out = Verdict.of(run), written_paths(run), _Printer()
    out.say(f"{verdict.subject}. Errors are RMS.")
    out.say(f"{verdict.headline}.", style="bold green" if verdict.usable else "bold yellow")
    out.table(verdict.figures)
    out.say(verdict.weakness, *run.notes, *verdict.advice)
    if verdict.usable and (leading := FindingRows.of(run.model).leading):
        out.heading("What moves the tip most")
        out.table([HEADER, *leading[:3]])
    if "report" in paths:
        out.heading(f"Results are in {run.folder}")
        out.lines([("Open in a browser", str(paths["report"])), *verdict.commands])


def print_model(model: BaseModel) -> None:
    """Say what a model is, how accurate it is, and what it learned about the arm."""
    out = _Printer()
    out.say(f"A {model.kind} model of {model.spec.name}, from {counted(model.moves, 'move')}.")
    out.heading("Accuracy (RMS)")
    out.table([*accuracy_rows(model), ("Rejected readings", f"{len(model.rejected):,}")])
    out.say(*on_shifts(model, "move"))
    out.heading("Joints")
    out.table(limit_rows(model.spec))
    leading, rest = FindingRows.of(model)
    if leading:
        out.heading("What moves the tip most")
        out.table([HEADER, *leading])
    if rest:
        out.heading(f"What {'else ' * bool(leading)}was learned (± one standard deviation)")
        out.table([HEADER, *rest])
    if caveats := model.caveats():
        out.heading("What the readings cannot tell, and what is left out")
        out.say(*caveats)


def print_evaluation(result: Evaluation) -> None:
    out = _Printer()
    out.say(f"How far {counted(result.rows, 'reading')} are off, their noise included:")
    rows = []
    for name, sizes in result.misses.items():
        figures = statistics(sizes).values()
        for line, unit in enumerate(sizes):
            cells = (errors_text({unit: figure[unit]}) for figure in figures)
            rows.append(("" if line else _SCORED[name], *cells))
    out.table([("", "RMS", "Mean", "Median", "Largest"), *rows])
    out.say(*result.notes)


class _Printer:
    """Standard output, on which names from a user's files stay text."""

    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)

    def say(self, *paragraphs: str, style: str = "") -> None:
        for paragraph in paragraphs:
            self._console.print(printable(paragraph), style=style, overflow="fold")

    def heading(self, text: str) -> None:
        self._console.print("\n" + printable(text), style="bold", soft_wrap=True)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        table = Table.grid(padding=(0, 2))
        for _ in rows[0]:
            table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        self._console.print(Padding.indent(table, 2))

    def lines(self, rows: Rows) -> None:
        """A table whose lines are never broken, so that they can be copied."""
        width = max(len(label) for label, _ in rows)
        for label, text in rows:
            self._console.print(printable(f"  {label:{width}}  {text}"), soft_wrap=True)
