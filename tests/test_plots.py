import io
import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.display import lettering
from tests.helpers import AWKWARD, awkward_pairs, awkward_votes, estimate

mpl.use("Agg")


def drawn(plot, *subjects, **options):
    """The axes of a plot, once it has been rendered. A missing glyph or a collapsed layout would warn."""
    ax = Figure((7, 4.2), layout="constrained").add_subplot()
    assert plot(*subjects, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=40)
    return ax


def texts(ax):
    return [text.get_text() for text in ax.findobj(Text)]


def points(ax):
    return np.vstack([part.get_offsets() for part in ax.collections if type(part).__name__ == "PathCollection"])


@pytest.fixture(scope="module")
def fit():
    rows = awkward_votes()
    return bc.DawidSkene().fit(rows[:300]).update(rows[300:])


@pytest.mark.both_stacks
def test_awkward_text_breaks_no_plot_and_is_no_mathematics(fit):
    ranking, groups = bc.NoisyBradleyTerry().fit(awkward_pairs()), dict(zip(fit.data.tasks, itertools.cycle(AWKWARD)))
    compared = pd.DataFrame({"elpd_diff": [0, -1, -2, -3, -np.inf], "dse": 1.0}, AWKWARD)
    for ax in [
        drawn(bc.plot.workers, fit),
        drawn(bc.plot.confusion, fit, AWKWARD[2]),
        drawn(bc.plot.drift, bc.drift(fit, by=groups)),
        drawn(bc.plot.prevalence, bc.prevalence(fit)),
        drawn(bc.plot.prevalence, bc.prevalence(fit, by=groups)),
        drawn(bc.plot.comparison, compared),
        drawn(bc.plot.ranking, ranking),
        drawn(bc.plot.bias, ranking),
    ]:
        formulas = [text for text in ax.findobj(Text) if text.get_text() == "$x^2$"]
        assert formulas
        assert not any(text.get_parse_math() for text in formulas)


def test_a_character_without_a_font_is_spelled_out(monkeypatch):
    monkeypatch.setattr(lettering, "_family_with", lambda character, usual: usual if character.isascii() else None)
    assert lettering.lettering(["a李", "b\n"])[0] == ["a\\u674e", "b\\n"]
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert lettering.lettering(["a李"])[0] == ["a李"]


def test_workers_are_where_the_table_has_them(posterior):
    ax, table = drawn(bc.plot.workers, posterior), posterior.workers().sort_values("accuracy")
    x, y = points(ax)[points(ax)[:, 1].argsort()].T
    assert_allclose(y, table["accuracy"])
    assert_allclose(x, table["n_votes"], rtol=0.08)
    ends = np.vstack([segment[:, 1] for part in ax.collections[::2] for segment in part.get_segments()])
    assert_allclose(np.sort(ends, axis=0), np.sort(table[["accuracy_low", "accuracy_high"]], axis=0))
    assert {"ann", "bo", "gus"} <= set(texts(ax))


def test_2000_workers_get_a_few_names_that_do_not_overlap():
    votes = bc.OneCoin().simulate(n_tasks=8000, n_workers=2000).data
    ax = drawn(bc.plot.workers, bc.OneCoin().fit(votes))
    boxes = [text.get_window_extent() for text in ax.findobj(Annotation)]
    assert len(points(ax)) == 2000
    assert 2 <= len(boxes) <= 6
    assert not any(one.shrunk(1, 0.7).overlaps(other.shrunk(1, 0.7)) for one, other in itertools.combinations(boxes, 2))


def test_confusion_has_the_true_labels_in_its_rows(fit):
    ax = drawn(bc.plot.confusion, fit, fit.data.workers[1])
    assert_allclose(ax.images[0].get_array(), estimate(fit)["confusion"][1])
    assert ax.get_ylabel() == "true label"


def test_tasks_show_difficulty_or_else_dissent(crowd):
    glad = bc.GLAD().fit(crowd.data)
    assert_allclose(
        points(drawn(bc.plot.tasks, glad)), glad.tasks().eval("doubt = 1 - probability")[["difficulty", "doubt"]]
    )
    dissent, doubt = points(drawn(bc.plot.tasks, bc.MajorityVote().fit(crowd.data))).T
    assert_allclose(dissent, doubt)


def test_the_calibration_plot_adds_up_to_the_calibration_error(large_crowd):
    fit = bc.GLAD().fit(large_crowd.data)
    ax = drawn(bc.plot.calibration, fit, large_crowd.truth)
    (probability, right), sizes = ax.lines[-1].get_data(), [int(text.get_text()) for text in ax.findobj(Annotation)]
    assert np.average(np.abs(probability - right), weights=sizes) == pytest.approx(
        bc.score(fit, large_crowd.truth)["ece"]
    )


def test_checks_and_plans_are_drawn_as_they_are(posterior, fit):
    result, plan = bc.check(posterior, draws=50), bc.plan_budget(fit, 0.05, max_votes=3)
    assert_allclose([bar.get_height() for bar in drawn(bc.plot.check, result).patches], result.agreement["observed"])
    assert_allclose(drawn(bc.plot.budget, plan).lines[0].get_ydata(), plan.table["accuracy"])


def test_a_long_ranking_shows_its_top_on_a_new_figure():
    fit = bc.BradleyTerry().fit(bc.BradleyTerry().simulate(n_items=200, n_comparisons=4000).data)
    ax = bc.plot.ranking(fit, scale="elo")
    plt.close(ax.figure)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list(map(str, fit.ranking().index[:30]))
    assert_allclose(points(ax)[:, 0], fit.ranking(scale="elo")["score"][:30])
    assert ax.get_title() == "The best 30 of 200 items"


def test_the_wrong_subject_is_named(fit):
    for plot, message in [
        (bc.plot.ranking, "for a fit of a ranking"),
        (bc.plot.budget, "plan_budget"),
        (bc.plot.check, "bayescrowd.check"),
        (bc.plot.drift, "table from bayescrowd.drift"),
        (lambda fit: bc.plot.workers(fit, ax=Figure().subplots(2)), "one matplotlib Axes"),
    ]:
        with pytest.raises(bc.DataError, match=message):
            plot(fit)
