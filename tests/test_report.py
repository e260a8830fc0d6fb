import base64
import warnings
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import AWKWARD, awkward_pairs, awkward_votes, table, unanimous


class Page(HTMLParser):
    """What a browser would make of some HTML: its tags, its text, and the text in its pictures."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.pieces = set(), [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.pieces.append(data)

    @property
    def pictured(self):
        images = [base64.b64decode(address.partition(",")[2]) for address in self.addresses if address[0] != "#"]
        return {text for image in images for text in ElementTree.fromstring(image).itertext()}


@pytest.fixture
def report(tmp_path):
    return lambda fit, **options: Page(bc.report(fit, tmp_path / "out.html", **options).read_text("utf-8"))


@pytest.mark.both_stacks
@pytest.mark.parametrize("kind", ["labels", "ranking"])
def test_users_text_appears_as_typed_on_a_page_that_needs_nothing_else(report, kind):
    rows = awkward_votes()
    fit = bc.aggregate(rows[:300]).update(rows[300:]) if kind == "labels" else bc.rank(awkward_pairs())
    page = report(fit)
    assert set(AWKWARD) <= set(page.pieces)
    assert set(AWKWARD[:3]) <= page.pictured
    assert not page.tags & {"script", "i", "link", "iframe"}
    assert all(address.startswith(("#", "data:image/svg+xml")) for address in page.addresses)
    for shown in (fit, fit.data):
        assert set(AWKWARD[:3]) <= set(Page(shown._repr_html_()).pieces)


def test_the_page_has_the_figures_of_the_functions(report, posterior):
    page, flags = report(posterior, min_accuracy=0.85), bc.verdicts(posterior, 0.85)["flag"]
    queue, share = bc.review_queue(posterior, None), bc.prevalence(posterior).loc["mid"]
    n_flagged = (~flags.isin(["reliable", "undecided", "too few votes"])).sum()
    assert n_flagged > 1
    assert f"{n_flagged} workers of 8 should be looked at" in page.text
    assert f"{queue['worth_it'].sum()} tasks would be worth more votes" in page.text
    assert f"{share['prevalence']:.1%} ({share['prevalence_low']:.1%} to" in page.text
    assert [piece for piece in page.pieces if piece.startswith("img-")] == list(queue.index[:15])


def test_the_page_says_when_the_whole_crowd_is_under_the_threshold(report):
    fit = bc.OneCoin().fit(bc.OneCoin(prior_accuracy=0.8, prior_strength=500).simulate(n_tasks=200, n_workers=8).data)
    under, over = (report(fit, min_accuracy=bar).text for bar in (0.95, 0.6))
    assert "Most of these workers are probably below" in under
    assert "Most of these workers" not in over
    assert "Overuses" not in under


def test_the_page_says_what_was_set_aside_and_when_not_to_trust_it(report, crowd):
    rows = pd.concat([crowd.data.to_frame(), table([0], [0], [None])])
    with warnings.catch_warnings(action="ignore"):
        fit = bc.DawidSkene().fit(rows, max_iter=1)
    text = report(fit).text
    assert "Do not rely on this result yet. The calculation did not converge" in text
    assert fit.data.notices[0] in text
    assert "The checks found nothing wrong" in report(bc.aggregate(crowd.data)).text


@pytest.mark.parametrize(
    ("data", "model", "finding"),
    [
        (unanimous("aaa"), "auto", "All the votes that can be compared are the same"),
        (table([1, 2], "ann", ["x", "y"]), "mv", "Most labels rest on one person's word"),
        (bc.Votes.from_frame(unanimous("ab"), gold={0: "a", 1: "b"}), "glad", "No task would be worth more votes"),
        (pd.DataFrame({"winner": ["x", "z"], "loser": ["y", "w"]}), "bt", "never compared with each other"),
    ],
    ids=["one class", "no overlap", "all gold", "two groups"],
)
def test_the_smallest_data_get_a_report(report, data, model, finding):
    with warnings.catch_warnings(action="ignore", category=bc.DataWarning):
        fit = bc.rank(data, model) if model == "bt" else bc.aggregate(data, model)
    text = report(fit).text
    assert finding in text
    assert "nan" not in text.split()


def test_a_report_replaces_no_data_file(posterior, tmp_path):
    (tmp_path / "votes.csv").write_text("mine")
    with pytest.raises(bc.DataError, match=r"end the name in \.html"):
        bc.report(posterior, tmp_path / "votes.csv")
    assert (tmp_path / "votes.csv").read_text() == "mine"


def test_results_describe_themselves(posterior):
    n_unsure = (posterior.tasks()["probability"] < 0.9).sum()
    assert f"{n_unsure} of 120 labels have a probability under 90%" in repr(posterior)
    plan, result = bc.plan_budget(posterior, 0.5, max_votes=2), bc.check(posterior, draws=50)
    assert "120.00" in Page(plan._repr_html_()).pieces
    assert "task_agreement" in Page(result._repr_html_()).pieces
