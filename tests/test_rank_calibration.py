"""Whether a ranking's intervals hold the truth as often as they claim."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.rankings.fast.bradley_terry import BradleyTerryRoute
from bayescrowd.rankings.winners import TIE
from tests.helpers import N_KEPT, THIN, uneven_ranks
from tests.pair_cases import PAIR_CASES, by_name, games, pair_cases, row_log_likelihoods

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("unchecked_chains"),
    pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning", "ignore:The items fall into 3 groups"),
]


def quantities(model, parameters, pairs):
    firsts = {name: array.values.flat[0] for name, array in parameters.items() if not name.endswith("_logit")}
    log_likelihood = sum(row_log_likelihoods(model, by_name(parameters), pairs))
    return {"log-likelihood": log_likelihood, "spread": parameters["score"].values.std(), **firsts}


def failures(case, model, n_simulations):
    def runs():
        for seed in range(n_simulations):
            crowd = case.crowd(seed=seed, n_items=4, n_workers=3, n_comparisons=60)
            # Without a tie in each group the model is another one. Choosing by the data biases no rank.
            groups, tied = crowd.data.links(False).groups[crowd.data.left_codes], crowd.data.outcome_codes == TIE
            if set(groups[tied]) == set(groups) or not case.ties:
                fit = model.sample(crowd.data, draws=N_KEPT * THIN, tune=200, chains=1, seed=10**6 + seed)
                posterior = fit.tree["posterior"].to_dataset().isel(chain=0, drop=True)
                draws = [posterior.isel(draw=n * THIN, drop=True) for n in range(N_KEPT)]
                yield [quantities(model, values, crowd.data) for values in (crowd.parameters, *draws)]

    return uneven_ranks(runs())


@pair_cases("bt", "bt-everything", "noisy-bt", "noisy-bt-everything", "bt-thin", "noisy-bt-thin")
def test_the_sampler_is_calibrated(case):
    assert failures(case, case.model, 200) == set()


def test_a_sampler_that_counts_votes_twice_fails(monkeypatch):
    sample = BradleyTerryRoute.sample

    def broken(route, *arguments):
        route.counts *= 2
        return sample(route, *arguments)

    monkeypatch.setattr(BradleyTerryRoute, "sample", broken)
    assert "log-likelihood" in failures(PAIR_CASES["bt"], bc.BradleyTerry(), 200)


def test_a_sampler_without_the_drift_fails():
    case = PAIR_CASES["bt-thin"]
    assert "spread" in failures(case, replace(case.model, link_sd=0), 100)


@pytest.mark.parametrize("model", [bc.BradleyTerry(), bc.NoisyBradleyTerry()], ids=["bt", "noisy-bt"])
def test_rank_intervals_cover_the_true_ranks(model):
    covered = []
    for seed in range(30):
        crowd = model.simulate(n_items=50, seed=seed)
        ranking = model.sample(crowd.data, draws=500, tune=300, chains=2).ranking().sort_index()
        covered.append(crowd.truth.rank(ascending=False).between(ranking["rank_low"], ranking["rank_high"]))
    print("rank coverage:", np.mean(covered))
    assert 0.88 <= np.mean(covered) <= 0.96


def correlated_votes(source, rng, n_items=20, n_tasks=10, n_battles=300, n_repeats=6):
    """Several votes a battle, where each item, or each pair, has its own luck on each task."""
    truth = rng.normal(size=n_items)
    left, task = rng.integers(n_items, size=n_battles), rng.integers(n_tasks, size=n_battles)
    right = (left + rng.integers(1, n_items, n_battles)) % n_items
    of_items, of_pairs = rng.normal(size=(n_tasks, n_items)), rng.normal(size=(n_tasks, n_items, n_items))
    luck = {
        "items": of_items[task, left] - of_items[task, right],
        "pairs": of_pairs[task, left, right] - of_pairs[task, right, left],
    }
    rows = games(left, right, expit(truth[left] - truth[right] + luck[source]), task=task)
    rows = rows.loc[rows.index.repeat(n_repeats)]
    winner = np.where(rng.random(len(rows)) < rows["winner"], "left", "right")
    return rows.assign(winner=winner, worker=rng.integers(20, size=len(rows))), truth - truth.mean()


@pytest.mark.parametrize(
    ("make", "source"), [(bc.BradleyTerry, "items"), (bc.BradleyTerry, "pairs"), (bc.NoisyBradleyTerry, "items")]
)
def test_score_intervals_keep_their_coverage_when_votes_are_correlated(make, source):
    rng, covered = np.random.default_rng(0), {True: [], False: []}
    for _ in range(20):
        rows, truth = correlated_votes(source, rng)
        for task_effects, hits in covered.items():
            ranking = make(task_effects=task_effects).sample(rows, draws=400, tune=300, chains=2).ranking().sort_index()
            hits.append((ranking["score_low"] <= truth) & (truth <= ranking["score_high"]))
    print("score coverage:", {task_effects: np.mean(hits) for task_effects, hits in covered.items()})
    assert 0.85 <= np.mean(covered[True]) <= 0.95
    assert np.mean(covered[False]) < 0.75
