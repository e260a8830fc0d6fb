"""Awkward but valid votes give finite, sensible results by every method."""

import itertools

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.catalog import MODELS
from tests.helpers import table, unanimous

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

FITS = {
    "mv": bc.MajorityVote().fit,
    "em": bc.DawidSkene().fit,
    "ml": bc.DawidSkene.maximum_likelihood().fit,
    "map": lambda votes: bc.DawidSkene().fit(votes, method="map"),
    "gibbs": lambda votes: bc.DawidSkene().sample(votes, draws=300, tune=100),
    "nuts": lambda votes: bc.DawidSkene().sample(votes, draws=150, tune=150, chains=2, sampler="nuts"),
}
every_fit = pytest.mark.parametrize(
    "fit", [pytest.param(fit, id=name, marks=[pytest.mark.slow] * (name == "nuts")) for name, fit in FITS.items()]
)

TWO = ["no", "yes"] * 10
EDGES = {
    "one vote": (table([0], [0], ["yes"]), ["yes"]),
    "one worker": (unanimous(TWO, n_workers=1), TWO),
    "one class": (unanimous(["yes"] * 5), ["yes"] * 5),
    "unanimous": (unanimous(TWO), TWO),
    "a class of one task": (unanimous([*TWO, "rare"]), [*TWO, "rare"]),
    "a class of one vote": (pd.concat([unanimous(TWO), table([0], [3], ["rare"])]), TWO),
    "a worker with one answer": (pd.concat([unanimous(TWO), table(range(20), 3, "yes")]), TWO),
    "5,000 votes on one task": (table(0, range(5000), ["no"] * 2000 + ["yes"] * 3000), ["yes"]),
    "labels -2..2": (unanimous([-2, -1, 0, 1, 2] * 4), [-2, -1, 0, 1, 2] * 4),
    "repeated votes": (pd.concat([unanimous(TWO), table([0, 0, 0], 0, ["no", "no", "yes"])]), TWO),
}


@every_fit
@pytest.mark.parametrize(("votes", "labels"), EDGES.values(), ids=EDGES)
def test_results_are_finite_and_sensible(fit, votes, labels):
    assert_sensible(fit(votes), labels)


def other_fits():
    by_nuts = ["glad", "mmce", "mmce-ordinal", "latent-trait", "auto"]
    for edge, model, method in itertools.product(EDGES, ["one-coin", "mace", *by_nuts], ["em", "map", "posterior"]):
        long_chains = method == "posterior" and model in by_nuts and len(EDGES[edge][0]) > 1000
        yield pytest.param(edge, model, method, marks=[pytest.mark.slow] * (method == "map" or long_chains))


@pytest.mark.parametrize(("edge", "model", "method"), list(other_fits()))
def test_the_other_models_are_as_sensible(edge, model, method):
    votes, labels = EDGES[edge]
    votes = bc.Votes.from_frame(votes, order=list(dict.fromkeys([*labels, *votes["label"]])))
    model = MODELS[model]()
    fit = model.sample(votes, draws=60, tune=60, chains=1) if method == "posterior" else model.fit(votes, method=method)
    assert_sensible(fit, labels)


def assert_sensible(result, labels):
    assert result.labels.tolist() == labels
    np.testing.assert_allclose(result.probabilities.sum("label", skipna=False), 1)
    assert np.isfinite(result.tasks()[["probability", "entropy"]]).all(axis=None)
    assert result.workers()["accuracy"].between(0, 1 + 1e-12).all()
    assert result.log_density is None or np.isfinite(result.log_density)


@every_fit
def test_a_worker_with_one_answer_is_the_least_accurate(fit):
    accuracy = fit(EDGES["a worker with one answer"][0]).workers()["accuracy"]
    assert accuracy[3] == pytest.approx(0.5, abs=0.07)
    assert accuracy[:3].min() > 0.8


def test_a_long_run_of_one_answer_does_not_rule_out_the_other():
    crowded = table(99, range(5000), [0] * 2000 + [1] * 3000)
    fit = FITS["gibbs"](pd.concat([unanimous([0, 1] * 10), crowded]))
    assert fit.probabilities.sel(task=99, label=1) > 0.999


@pytest.mark.parametrize("n_second_votes", [0, 3])
def test_erasing_a_rare_class_for_want_of_overlap_is_announced(n_second_votes):
    votes = table(range(400), np.arange(400) % 21, ["no"] * 360 + ["yes"] * 40)
    with pytest.warns(bc.DataWarning, match="overrules the only worker on 40 tasks.*labelled 'yes'"):
        fit = bc.DawidSkene().fit(pd.concat([votes, votes[:n_second_votes].assign(worker=20)]))
    assert len(fit.notices) == 1


def test_a_single_worker_gets_a_notice():
    assert "rest on the prior" in bc.DawidSkene().fit(EDGES["one worker"][0]).notices[0]


def test_the_default_prior_copes_with_many_classes():
    story = bc.DawidSkene(prior_accuracy=0.75, prior_strength=2000, prevalence_strength=50)
    crowd = story.simulate(n_tasks=1000, n_workers=15, n_classes=25, votes_per_task=3)
    baseline = bc.score(bc.MajorityVote().fit(crowd.data), crowd.truth)["accuracy"]
    for method in ("em", "gibbs"):
        assert bc.score(FITS[method](crowd.data), crowd.truth)["accuracy"] > baseline - 0.02
