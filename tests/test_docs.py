"""The code in the manual. `python -m tests.test_docs [PAGE...]` renews the outputs and pictures that its pages show.

A page's `python` blocks, and the `bayescrowd` lines of its `sh` blocks, run in order in one empty folder. A comment on
the line above a block changes what is done with it:

    <!-- file: votes.csv -->     the block is written to that file
    <!-- output -->              the block is what the one before it printed
    <!-- not run: the reason -->
"""

import contextlib
import io
import re
import shlex
import shutil
import sys
import tempfile
import types
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (?P<mark>[^\n]+) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S)
PICTURE = re.compile(r"!\[[^]]*\]\(([^)]+\.png)\)")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_block(block, module):
    """Return what a block prints."""
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as printed:
        if block["language"] == "python":
            exec(compile(block["text"], "<manual>", "exec", dont_inherit=True), vars(module))
        elif block["language"] == "sh":
            for line in block["text"].replace("\\\n", " ").splitlines():
                if line.startswith("bayescrowd "):
                    with pytest.raises(SystemExit) as stopped:
                        main(shlex.split(line, comments=True)[1:])
                    assert not stopped.value.code, line
    return "".join(f"{line.rstrip()}\n" for line in printed.buffer.getvalue().decode().splitlines())


def run_page(text):
    """Return a page's text with fresh outputs, after running it in the working folder."""
    module = sys.modules["manual"] = types.ModuleType("manual")  # A dataclass looks its module up there.
    printed = ""

    def visit(block):
        nonlocal printed
        mark = block["mark"] or ""
        if mark == "output":
            return f"<!-- output -->\n```text\n{printed}```"
        if mark.startswith("file: "):
            Path(mark.removeprefix("file: ")).write_text(block["text"], encoding="utf-8")
        elif not mark.startswith("not run: "):
            printed = run_block(block, module)
        return block[0]

    with warnings.catch_warnings(), pd.option_context("display.width", 100, "display.max_columns", 20):
        warnings.simplefilter("default", bc.ConvergenceWarning)  # Whether a short run warns depends on the processor.
        try:
            return BLOCK.sub(visit, text)
        finally:
            plt.close("all")


def outlines(text):
    """Return each output's first line and length. Draws differ between processors, and with them digits and order."""
    outputs = [block["text"].splitlines() for block in BLOCK.finditer(text) if block["mark"] == "output"]
    return [(NUMBER.sub("0", lines[0]).split(), len(lines)) for lines in outputs]


def has_code(page):
    return any(block["language"] in ("python", "sh") for block in BLOCK.finditer(page.read_text(encoding="utf-8")))


@pytest.mark.docs
@pytest.mark.usefixtures("public_data")
@pytest.mark.parametrize("page", list(filter(has_code, PAGES)), ids=name_of)
def test_a_pages_code_runs_and_prints_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    assert outlines(run_page(text)) == outlines(text)


def test_a_stale_output_and_a_failing_command_are_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "```python\nprint('label', 1)\n```\n\n<!-- output -->\n```text\n{} 2\n```\n"
    assert outlines(run_page(page.format("label"))) == outlines(page.format("label"))
    assert outlines(run_page(page.format("class"))) != outlines(page.format("class"))
    with pytest.raises(AssertionError, match="absent"):
        run_page("```sh\nbayescrowd aggregate absent.csv\n```\n")


def renew(page):
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        page.write_text(run_page(text), encoding="utf-8")
        for picture in map(Path, PICTURE.findall(text)):
            if Path(picture.name).exists():
                shutil.copy(picture.name, page.parent / picture)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or filter(has_code, PAGES):
        print(name_of(page), flush=True)
        renew(page)
