"""What ordinal models make of label order, and the latent trait model's own promises."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import estimate, table, unanimous

every_model = pytest.mark.parametrize("model", [bc.MMCE(ordinal=True), bc.LatentTrait()], ids=["mmce", "latent-trait"])
LEVELS = ["poor", "fair", "good"]


@every_model
@pytest.mark.parametrize("call", ["fit", "sample", "to_pymc", "prior_predictive"])
def test_text_without_an_order_is_refused(model, call):
    with pytest.raises(bc.DataError, match=r"nothing says how 'fair', 'good', 'poor' are ordered.*order="):
        getattr(model, call)(unanimous(LEVELS))


@every_model
def test_every_way_of_stating_the_order_gives_one_fit(model, crowd):
    numbers = crowd.data.to_frame()
    words = numbers.assign(label=np.array(LEVELS)[numbers["label"]])
    categories = words.assign(label=pd.Categorical(words["label"], LEVELS, ordered=True))
    expected = model.fit(numbers).probabilities
    for votes in (bc.Votes.from_frame(words, order=LEVELS), categories, numbers.assign(label=numbers["label"] * 5 - 2)):
        assert_allclose(model.fit(votes).probabilities, expected)
    alphabetical = model.fit(bc.Votes.from_frame(words, order=sorted(LEVELS))).probabilities.sel(label=LEVELS)
    assert not np.allclose(alphabetical, expected, atol=0.05)


@every_model
def test_a_level_that_nobody_used_stays_a_level(model):
    rows = unanimous([1, 2, 4, 5] * 10)
    fit = model.fit(bc.Votes.from_frame(rows, order=[1, 2, 3, 4, 5]))
    assert fit.probabilities["label"].values.tolist() == [1, 2, 3, 4, 5]
    assert fit.tree["posterior"]["threshold"].values.tolist() == [2, 3, 4, 5]
    assert (fit.labels.tolist(), fit.notices) == ([1, 2, 4, 5] * 10, ())
    assert "levels that nobody used" in model.fit(rows).notices[0]


@every_model
def test_false_and_true_are_in_order(model):
    assert model.fit(unanimous([False, True] * 5)).labels.tolist() == [False, True] * 5


def test_overruling_a_tasks_only_vote_is_announced():
    rng = np.random.default_rng(0)
    rows = table(range(200), rng.integers(10, size=200), rng.integers(5, size=200))
    with pytest.warns(bc.DataWarning, match="the prior overrules the vote") as caught:
        fit = bc.LatentTrait().fit(rows)
    assert f"on {(fit.labels != rows['label']).sum()} tasks" in str(caught[0].message)


def test_a_prior_too_sharp_for_a_long_scale_is_refused():
    with pytest.raises(bc.DataError, match="too sharp to compute with on 101 levels"):
        bc.LatentTrait(prior_accuracy=0.99).fit(unanimous(range(101)))


def test_the_standard_worker_cuts_halfway_and_has_the_prior_accuracy():
    model = bc.LatentTrait(prior_accuracy=0.6, discrimination_sd=1e-9, leaning_sd=1e-9, trait_sd=1e-9)
    for n_classes in (4, 5):
        worker = model.simulate(n_classes=n_classes).parameters.isel(worker=0)
        assert_allclose(
            worker["thresholds"] / worker["discrimination"], np.arange(1, n_classes) - n_classes / 2, atol=1e-6
        )
        assert_allclose(np.diag(worker["confusion"])[1:-1], 0.6, atol=1e-6)


def test_a_harsh_worker_has_high_thresholds():
    rows = (
        bc.LatentTrait(prior_accuracy=0.7, leaning_sd=0.2, discrimination_sd=0.2).simulate(n_classes=5).data.to_frame()
    )
    harsh = rows.assign(label=(rows["label"] - (rows["worker"] == 3)).clip(0))
    values = estimate(bc.LatentTrait().fit(harsh))
    assert (np.diff(values["thresholds"]) > 0).all()
    in_levels = values["thresholds"][:, 1] / values["discrimination"]
    assert in_levels[3] - np.median(in_levels) == pytest.approx(1, abs=0.3)


def test_labels_stay_in_place_on_a_skewed_scale():
    story = bc.LatentTrait(prior_accuracy=0.6, leaning_sd=0.5, prevalence=[0.03, 0.07, 0.1, 0.2, 0.6])
    crowd = story.simulate(n_classes=5)
    majority, fit = (bc.score(model.fit(crowd.data), crowd.truth) for model in (bc.MajorityVote(), bc.LatentTrait()))
    assert fit["accuracy"] > majority["accuracy"]


def test_majority_prevalence_is_the_majoritys_shares():
    fit = bc.DawidSkene(prevalence="majority").fit(bc.Votes.from_frame(unanimous([0] * 6 + [2]), order=[0, 1, 2]))
    assert_allclose(estimate(fit)["prevalence"], [0.7, 0.1, 0.2])


@pytest.mark.slow
def test_draws_of_the_trait_include_the_doubt_about_the_class(crowd):
    fit = bc.LatentTrait().sample(crowd.data, draws=500, tune=300)
    draws = fit.tree["posterior"]
    level = (draws["trait"] - draws["trait_offset"]).round() + 1
    assert_allclose((level == 1).mean(("chain", "draw")), fit.probabilities.sel(label=1), atol=4 * 0.5 / 2000**0.5)
