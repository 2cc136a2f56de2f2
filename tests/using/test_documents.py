"""The examples, and the code on the pages that a newcomer reads first, run as they stand."""

import re
import runpy
import shlex
from pathlib import Path

import headlines
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
MANUAL = ["docs/running.md", "docs/model.md", "docs/paths.md", "docs/export.md", "docs/lerobot.md"]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[!.]*/*.md"), *ROOT.glob("docs/*/*.md")])


def prose(page):
    return re.sub(
        r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL
    )


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs_and_is_listed(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
    assert example.name in (ROOT / "examples" / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/plants.md", "docs/studies.md", *MANUAL])
def test_a_pages_python_runs(page, no_report):
    """A page's blocks are one script."""
    code = blocks(page, "python")
    assert code
    exec(compile("\n".join(code), page, "exec"), {})


@pytest.mark.parametrize("page", MANUAL)
def test_a_pages_commands_run(page, command, no_report):
    lines = "".join(blocks(page, "sh")).splitlines()
    assert lines
    for line in lines:
        program, *words = shlex.split(line, comments=True)
        assert program == "armexplore"
        assert command(*words).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


@pytest.mark.parametrize("page", headlines.PAGES, ids=lambda page: page.name)
def test_the_headline_figures_are_the_studies(page):
    """If not, run `python sims/headlines.py`."""
    assert headlines.headlines() in page.read_text(encoding="utf-8")
