"""Markdown tables of measured figures, and the pages that hold them."""

import argparse
import inspect
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def number(value):
    """Two significant digits, or a whole number from 100 up."""
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.2g}".rstrip(".").replace("e-0", "e-")


def publish(tables, page=None):
    """Print named tables. In `page`, each replaces the table under any `<!-- name -->`."""
    for name, text in tables.items():
        marked = f"<!-- {name} -->\n{text}\n"
        print(marked, flush=True)
        if page and f"<!-- {name} -->" in page.read_text("utf-8"):
            before, after = re.split(rf"<!-- {name} -->\n(?:\|.*\n)*", page.read_text("utf-8"))
            page.write_text(before + marked + after, "utf-8")


def published(page, name):
    """The rows of the table under `<!-- name -->` in `page`, each a dict by the columns' titles."""
    lines = page.read_text("utf-8").split(f"<!-- {name} -->\n")[1].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def parser(script_doc):
    """The options of a script whose tables stand in the docs."""
    options = argparse.ArgumentParser(
        description=script_doc, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("parts", nargs="*", metavar="PART", help="default: every table")
    options.add_argument("--docs", action="store_true", help="refresh the tables in the docs")
    options.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared/data", help="the real arms' data"
    )
    return options


def measure(parts, args, page=None):
    """Publish the table that each chosen `part(args)` returns, as soon as it is ready.

    `--docs` writes to `page`, by default the one beside the parts' script.
    """
    page = page or Path(inspect.getfile(parts[0])).with_suffix(".md")
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    if unknown := set(args.parts) - set(by_name):
        raise SystemExit(f"There is no part {min(unknown)}. Choose from {', '.join(by_name)}.")
    for name in args.parts or by_name:
        publish({name: by_name[name](args)}, page if args.docs else None)
