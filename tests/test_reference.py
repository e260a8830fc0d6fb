"""The API reference lists every public name, and the docstrings from which it is made are complete."""

import doctest
import inspect
import re
import runpy
import sys
from operator import attrgetter
from pathlib import Path
from unittest import mock

import pytest

import bayescrowd as bc

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "reference/api.md").read_text(encoding="utf-8")
LISTED = {name: attrgetter(name)(bc) for name in re.findall(r"^   ~?([\w.]+)$", PAGE, re.M)}
CLASSES = {name: value for name, value in LISTED.items() if inspect.isclass(value)}
MAIN_FUNCTIONS = [name for name in bc.__all__ if inspect.isfunction(getattr(bc, name))]
with mock.patch.object(sys, "path", list(sys.path)):  # The configuration adds a folder to it.
    CONFIGURATION = runpy.run_path(str(DOCS / "conf.py"))
MEMBERS = {
    f"{name}.{member}": getattr(cls, member)
    for name, cls in CLASSES.items()
    for member in CONFIGURATION["public_members"](cls)
}


def described_parameters(function):
    section = re.search(r"^Parameters\n-+\n(.*?)(^\w+\n-+$|\Z)", inspect.getdoc(function), re.M | re.S)
    headings = re.findall(r"^\S.*", section[1], re.M) if section else []
    return {name for heading in headings for name in re.findall(r"\w+", heading.partition(":")[0])}


def test_every_public_name_is_in_the_reference():
    public = set(bc.__all__) - {"__version__", "datasets", "plot"}
    public |= {f"{module}.{name}" for module in ("datasets", "plot") for name in getattr(bc, module).__all__}
    assert not public - set(LISTED)
    assert "`bc.__version__`" in PAGE


def test_every_member_that_the_site_names_exists():
    named = {name for names in CONFIGURATION["PUBLIC_MEMBERS"].values() for name in names.split()}
    assert not named - {name.rpartition(".")[2] for name in MEMBERS}


def test_all_that_the_reference_shows_has_a_docstring():
    assert not [name for name, value in (LISTED | MEMBERS).items() if not inspect.getdoc(value)]


def test_every_parameter_is_described():
    functions = {name: value for name, value in (LISTED | MEMBERS).items() if inspect.isroutine(value)}
    taken = {name: set(inspect.signature(value).parameters) - {"self"} for name, value in functions.items()}
    assert {name: described_parameters(value) for name, value in functions.items()} == taken


@pytest.mark.parametrize("name", MAIN_FUNCTIONS)
def test_a_main_function_says_what_it_returns_and_has_an_example(name):
    text = inspect.getdoc(getattr(bc, name))
    assert "\nReturns\n" in text
    assert any(f"bc.{name}(" in example.source for example in doctest.DocTestParser().get_examples(text))


def test_the_citation_names_this_version():
    assert f"\nversion: {bc.__version__}\n" in (DOCS.parent / "CITATION.cff").read_text(encoding="utf-8")
