"""Simulation-based calibration: a truth drawn from the prior has a uniform rank among the posterior's draws."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.labels.fast.dawid_skene import DawidSkeneRoute
from tests.cases import CASES, cases, class_priors, task_likelihoods
from tests.helpers import N_KEPT, THIN, uneven_ranks

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("unchecked_chains"),
    pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning", "ignore::bayescrowd.DataWarning"),
]


def quantities(case, params, votes):
    """What is ranked. Without the log-likelihood, a sampler that ignores the votes would pass."""
    joint = class_priors(case, params, votes)[0] * task_likelihoods(case, params, votes)
    own = sorted(params.keys() - {"prevalence", "confusion", "accuracy"})
    whatever_the_names = {
        "log-likelihood": np.log(joint.sum(axis=1)).sum(),
        "commonness of an answer": params["confusion"][1, :, 0].mean(),
        "telling classes apart": params["confusion"][2].std(axis=0).sum(),
        **{f"size of {name}": np.square(params[name]).sum() for name in own},
    }
    if case.symmetric:
        return whatever_the_names
    return {
        **whatever_the_names,
        "prevalence": params["prevalence"][0],
        "first accuracy": params["accuracy"][0],
        "mean accuracy": params["accuracy"].mean(),
        "right answer": params["confusion"][1, 0, 0],
        "wrong answer": params["confusion"][2, 1, 2],
        **{f"first of {name}": params[name].flat[0] for name in own},
    }


def failures(case, model, n_simulations, sampler="auto", n_tasks=30):
    """The quantities whose ranks are not uniform."""

    def runs():
        for seed in range(n_simulations):
            crowd = case.generator.simulate(n_tasks=n_tasks, n_workers=4, n_classes=3, votes_per_task=3, seed=seed)
            votes = crowd.data.with_gold(crowd.truth[: n_tasks // 2]) if model.shared_errors else crowd.data
            fit = model.sample(votes, draws=N_KEPT * THIN, tune=200, chains=1, seed=10**6 + seed, sampler=sampler)
            posterior = {name: array.values[0, ::THIN] for name, array in fit.tree["posterior"].to_dataset().items()}
            draws = [{name: values[n] for name, values in posterior.items()} for n in range(N_KEPT)]
            truth = {name: array.values for name, array in crowd.parameters.items()}
            yield [quantities(case, params, crowd.data) for params in (truth, *draws)]

    return uneven_ranks(runs())


@cases(*(name for name in CASES if name != "auto"))  # That one has the generator of another.
def test_the_default_sampler_is_calibrated(case):
    assert (
        failures(case, case.generator, 500 if isinstance(case.model, bc.DawidSkene | bc.OneCoin | bc.MACE) else 200)
        == set()
    )


shares_from_the_votes = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="The default takes its class shares from the same votes."
)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        *((name, CASES[name].model) for name in ("ds", "one-coin", "mace", "glad", "mmce", "mmce-ordinal")),
        pytest.param("latent-trait", bc.LatentTrait(), marks=shares_from_the_votes),
        pytest.param("hierarchical", bc.Hierarchical(), marks=shares_from_the_votes),
        pytest.param("latent-trait", bc.LatentTrait(prevalence="uniform"), id="latent-trait-given-shares"),
        pytest.param("hierarchical", bc.Hierarchical(expected_prevalence="uniform"), id="hierarchical-given-shares"),
    ],
)
def test_the_default_settings_are_calibrated(name, model):
    """Their weak priors leave modes with the classes renamed, which a chain crosses only if the tasks are few."""
    assert failures(CASES[name]._replace(generator=model), model, 200, n_tasks=8) == set()


@pytest.mark.parametrize(
    "model",
    [
        replace(CASES["ds"].generator, features=["x", "y"], feature_sd=0.7),
        replace(CASES["hierarchical"].generator, features="x", feature_sd=0.7, topic="subject", groups="team",
                topic_skill_sd=0.5, topic_ease_sd=0.3),
    ],
    ids=["ds", "hierarchical"],
)  # fmt: skip
def test_features_topics_and_groups_are_calibrated(model):
    def runs():
        for seed in range(120):
            crowd = model.simulate(n_tasks=30, n_workers=4, n_classes=3, votes_per_task=3, seed=seed)
            fit = model.sample(crowd.data, draws=N_KEPT * THIN, tune=200, chains=1, seed=10**6 + seed)
            posterior = {name: array.values[0, ::THIN] for name, array in fit.tree["posterior"].to_dataset().items()}
            draws = [{name: values[n] for name, values in posterior.items()} for n in range(N_KEPT)]
            truth = {name: array.values for name, array in crowd.parameters.items()}
            names = [name for name in truth if name.startswith(("feature_", "topic_", "group_"))]
            yield [
                {"log-likelihood": fit.route.log_likelihood(params).sum(), **{x: params[x].flat[0] for x in names}}
                for params in (truth, *draws)
            ]

    assert uneven_ranks(runs()) == set()


def test_nuts_is_calibrated():
    assert failures(CASES["ds"], CASES["ds"].generator, 100, sampler="nuts") == set()


def test_a_sampler_that_ignores_the_votes_fails(monkeypatch):
    monkeypatch.setattr(DawidSkeneRoute, "gibbs_step", lambda route, probabilities, params, rng: route.draw_prior(rng))
    assert "log-likelihood" in failures(CASES["ds"], CASES["ds"].generator, 200)


def test_a_sampler_that_counts_votes_twice_fails(monkeypatch):
    """Both the labels and the parameters must see the doubled votes, or the one step mends the other."""
    sample = DawidSkeneRoute.sample

    def broken(route, *arguments):
        return sample(route.for_votes(route.data.subset(np.arange(route.data.n_rows).repeat(2))), *arguments)

    monkeypatch.setattr(DawidSkeneRoute, "sample", broken)
    assert "mean accuracy" in failures(CASES["ds"], CASES["ds"].generator, 200)
