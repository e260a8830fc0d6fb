"""Dawid-Skene's samplers against exact answers, and against each other."""

import math

import numpy as np
import pytest

import bayescrowd as bc
from tests.cases import labelings
from tests.helpers import assert_same_posterior, mean_and_error, table

TINY = bc.Votes.from_frame(
    table(
        [0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4],
        [0, 0, 0, 1, 2, 0, 1, 2, 0, 2, 1, 1, 2, 0, 1],
        [0, 0, 1, 0, 1, 1, 1, 2, 2, 2, 0, 1, 0, 1, 2],
    ),
    gold={4: 2},
)


def log_beta(concentration):
    return sum(map(math.lgamma, concentration)) - math.lgamma(sum(concentration))


def exact_posterior(votes, prevalence):
    """Label probabilities and the parameters' first two moments, for 70% accuracy worth 4 votes.

    Given a labeling everything is conjugate, so the posterior is a finite mixture of Dirichlets.
    """
    total, sums = 0.0, {}
    for truth in labelings(votes):
        classes = 2.0 + np.bincount(truth, minlength=3)
        answers = np.tile(1 + 4 * (0.15 + 0.55 * np.eye(3)), (votes.n_workers, 1, 1))
        for task, worker, given in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
            answers[worker, truth[task], given] += 1
        of_classes = log_beta(classes) if prevalence is None else sum(math.log(prevalence[k]) for k in truth)
        weight = math.exp(of_classes + sum(log_beta(row) for row in answers.reshape(-1, 3)))
        moments = {"labels": np.eye(3)[list(truth)]}
        for name, alpha in (("prevalence", classes), ("confusion", answers)):
            size = alpha.sum(axis=-1, keepdims=True)
            moments[name, 1], moments[name, 2] = alpha / size, alpha * (alpha + 1) / (size * (size + 1))
        total += weight
        sums = {key: sums.get(key, 0) + weight * value for key, value in moments.items()}
    return {key: value / total for key, value in sums.items()}


def probabilities_by_draw(fit):
    draws, votes = fit.tree["posterior"], fit.data
    joint = np.repeat(draws["prevalence"].values[:, :, None], votes.n_tasks, axis=2)
    confusion = draws["confusion"].values
    for task, worker, given in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
        joint[:, :, task] *= confusion[:, :, worker, :, given]
    return (joint / joint.sum(axis=-1, keepdims=True))[:, :, ~votes.is_gold]


@pytest.mark.parametrize(
    ("sampler", "prevalence"),
    [("gibbs", None), ("gibbs", (0.6, 0.3, 0.1)), pytest.param("nuts", None, marks=pytest.mark.slow)],
)
def test_sampler_matches_exact_enumeration(sampler, prevalence):
    model = bc.DawidSkene(prior_accuracy=0.7, prior_strength=4, prevalence=prevalence)
    fit = model.sample(TINY, draws=3000, sampler=sampler)
    exact = exact_posterior(TINY, prevalence)
    assert fit.method == sampler

    for name in ["confusion"] if prevalence else ["confusion", "prevalence"]:
        for power in (1, 2):
            mean, error = mean_and_error(fit.tree["posterior"][name].values ** power)
            assert (np.abs(mean - exact[name, power].ravel()) < 4 * error).all()
    mean, error = mean_and_error(probabilities_by_draw(fit))
    np.testing.assert_allclose(fit.probabilities[:4].values.ravel(), mean)
    assert (np.abs(mean - exact["labels"][:4].ravel()) < 4 * error).all()
    assert error.max() < 0.005


@pytest.mark.slow
def test_gibbs_and_nuts_agree_within_monte_carlo_error(named_votes):
    gibbs, nuts = (bc.DawidSkene().sample(named_votes, sampler=sampler) for sampler in ("gibbs", "nuts"))
    assert nuts.diagnostics.divergences == 0
    assert_same_posterior(gibbs, nuts)


@pytest.mark.both_stacks
@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_nuts_repeats_with_a_seed():
    first, again, other = (bc.DawidSkene().sample(TINY, draws=30, tune=50, sampler="nuts", seed=s) for s in (1, 1, 2))
    assert first.probabilities.equals(again.probabilities)
    assert not first.probabilities.equals(other.probabilities)


@pytest.mark.parametrize("n_workers", [15, 16, 17, 40])
def test_gibbs_is_exact_on_tasks_with_many_votes(n_workers):
    """With one task, each vote multiplies the odds by the prior mean's ratio, 0.6 to 0.4."""
    lead = 2 - n_workers % 2
    labels = [0] * ((n_workers - lead) // 2) + [1] * ((n_workers + lead) // 2)
    fit = bc.DawidSkene().sample(table(0, range(n_workers), labels), draws=2000)
    mean, error = mean_and_error(probabilities_by_draw(fit))
    assert abs(mean[1] - 1.5**lead / (1 + 1.5**lead)) < 4 * error[1] < 0.03


@pytest.mark.parametrize("n_workers", [2, 7])
def test_gibbs_is_exact_on_many_classes_with_repeated_votes(n_workers):
    """With one task, a class's weight is the chance of each worker's answers under that row's Dirichlet."""
    answers = [[9, 9, 1], [1, 1, 10]] * 3 + [[9, 1, 0]]
    rows = table(0, np.repeat(range(n_workers), 3), np.ravel(answers[:n_workers]))
    fit = bc.DawidSkene(prior_accuracy=0.3, prior_strength=1).sample(bc.Votes.from_frame(rows, order=range(11)))
    prior = 1.07 + 0.23 * np.eye(11)
    tallies = [np.bincount(each, minlength=11) for each in answers[:n_workers]]
    weights = np.exp([sum(log_beta(row + tally) for tally in tallies) for row in prior])
    mean, error = mean_and_error(probabilities_by_draw(fit))
    assert (np.abs(mean - weights / weights.sum()) < 4 * error).all()
    assert error.max() < 0.01
