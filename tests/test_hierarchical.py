from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from tests.cases import CASES, task_likelihoods
from tests.helpers import estimate, table


@pytest.mark.parametrize(("skill_sd", "bias_sd"), [(1.0, 0.2), (0.4, 0.8)])
def test_the_spread_of_skill_and_bias_is_learned(skill_sd, bias_sd):
    story = bc.Hierarchical(prior_accuracy=0.8, skill_sd=skill_sd, bias_sd=bias_sd, worker_effect_sd=0.1)
    crowd = story.simulate(n_tasks=1500, n_workers=100, votes_per_task=6)
    learned = bc.Hierarchical(ordinal=False).fit(crowd.data).model
    assert learned.skill_sd == pytest.approx(crowd.parameters["skill"].values.std(), abs=0.15)
    assert learned.bias_sd == pytest.approx(crowd.parameters["bias"].values.std(), abs=0.15)


def test_given_settings_are_kept_and_a_fit_repeats_from_its_model(crowd):
    fit = bc.Hierarchical(skill_sd=0.123, ordinal=True).fit(crowd.data)
    assert (fit.model.skill_sd, fit.model.ordinal) == (0.123, True)
    assert fit.model.fit(crowd.data).probabilities.equals(fit.probabilities)


def test_an_order_is_used_only_where_the_votes_bear_it_out():
    votes = bc.Hierarchical(ordinal=True).simulate(n_tasks=400, n_workers=15, n_classes=5).data
    renumbered = replace(votes, label_codes=np.array([2, 4, 0, 3, 1], np.int32)[votes.label_codes])
    chosen = [bc.Hierarchical().fit(v).model.ordinal for v in (votes, renumbered, replace(votes, ordered=False))]
    assert chosen == [True, False, False]


def test_pooling_judges_workers_with_few_votes_better_than_a_fixed_prior():
    crowd = bc.OneCoin(prior_accuracy=0.9, prior_strength=200).simulate(n_tasks=400, n_workers=200, n_classes=4)
    pooled, alone = (
        np.abs(model.fit(crowd.data).workers()["accuracy"] - crowd.parameters["accuracy"].values).mean()
        for model in (bc.Hierarchical(), bc.DawidSkene())
    )
    assert pooled < alone / 2


def test_drawn_votes_share_their_tasks_clarity():
    """Two votes on a task have the joint distribution that the slow twin gives them, not that of independent ones."""
    case, rng, n_tasks = CASES["hierarchical"], np.random.default_rng(0), 60_000
    story = case.generator
    design = story.simulate(n_tasks=n_tasks, n_workers=2, n_classes=2, votes_per_task=2).data
    steps = story.route(design)
    params = steps.draw_prior(rng) | {"sensitivity": np.tile(2 * np.eye(2), (2, 1, 1))}
    labels = steps.draw_votes(params, rng)[1]
    drawn = np.bincount(np.bincount(design.task_codes, labels * 2**design.worker_codes).astype(int)) / n_tasks
    patterns = bc.Votes.from_frame(table([0, 0, 1, 1, 2, 2, 3, 3], [0, 1] * 4, [0, 0, 1, 0, 0, 1, 1, 1]))
    exact = task_likelihoods(case, params, patterns) @ params["prevalence"]
    confusion = steps.confusion(params)
    independent = np.einsum("c,ca,cb->ba", params["prevalence"], *confusion).ravel()
    error = np.sqrt(exact * (1 - exact) / n_tasks)
    assert (np.abs(drawn - exact) < 4 * error).all()
    assert (np.abs(independent - exact) > 8 * error).any()


def test_the_pull_holds_the_prevalence_near_what_is_expected(crowd):
    by_dawid_skene = estimate(bc.DawidSkene().fit(crowd.data))["prevalence"]
    for expected, shares in (("auto", by_dawid_skene), ({2: 0.5, 1: 0.3, 0: 0.2}, [0.2, 0.3, 0.5])):
        fit = bc.Hierarchical(expected_prevalence=expected, prevalence_pull=1e6).fit(crowd.data)
        assert estimate(fit)["prevalence"] == pytest.approx(shares, abs=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bc.Hierarchical(skill_sd=0), "skill_sd, unless 'auto', must be a finite number above 0"),
        (lambda: bc.Hierarchical(bias_sd=None), "bias_sd"),
        (lambda: bc.Hierarchical(ordinal="yes"), "ordinal, unless 'auto', must be True or False"),
        (lambda: bc.Hierarchical(expected_prevalence=None), "expected_prevalence must be"),
        (lambda: bc.Hierarchical(prevalence_pull=-1), "prevalence_pull"),
        (lambda: bc.Hierarchical(ordinal=True).fit(table([0, 0], [0, 1], ["a", "b"])), "order="),
        (lambda: bc.OneCoin(prior_strength=0), "prior_strength must be a finite number above 0"),
        (lambda: bc.MACE(prior_competence=1), "prior_competence"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(bc.DataError, match=message):
        make()
