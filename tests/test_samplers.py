"""Dawid-Skene's samplers against exact answers, and against each other."""

import math

import numpy as np
import pandas as pd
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


def dirichlet_worker(tally):
    """The chance of a worker's votes by true class and label, and two moments of the matrix, for 70% worth 4 votes."""
    prior = 1 + 4 * (0.15 + 0.55 * np.eye(3))
    evidence = math.exp(sum(log_beta(row + counts) - log_beta(row) for row, counts in zip(prior, tally, strict=True)))
    return evidence, *dirichlet_moments(prior + tally)


def able_worker(tally):
    """The same under the default prior as docs/models/dawid-skene.md states it, level by level."""
    n_classes, sums = len(tally), [0, 0, 0]
    strength, of_errors = n_classes / 2, np.full(n_classes - 1, 1 + 5 / (n_classes - 1))
    n_levels = math.ceil(math.pi * math.sqrt(n_classes * (strength + 1)))
    levels = np.sin(np.linspace(0, np.pi / 2, 2 * n_levels + 1)[1::2]) ** 2
    pseudo_votes = strength * np.stack([levels, 1 - levels], axis=1) + np.array([2.8, 1.2]) / n_classes
    peaks = [np.prod((each / each.sum()) ** each) / math.exp(log_beta(0.5 + each)) for each in pseudo_votes]
    shares = levels**1.4 * (1 - levels) ** 0.6 / np.power(peaks, n_classes)
    for of_hit, weight in zip(0.5 + pseudo_votes, shares / shares.sum(), strict=True):
        rows = []
        for k, counts in enumerate(tally):
            wrong = np.delete(counts, k)
            hit, errors = np.add(of_hit, [counts[k], wrong.sum()]), of_errors + wrong
            weight = weight * math.exp(log_beta(hit) - log_beta(of_hit) + log_beta(errors) - log_beta(of_errors))
            moments = zip(dirichlet_moments(hit), dirichlet_moments(errors), strict=True)
            rows.append([np.insert(rates[1] * spread, k, rates[0]) for rates, spread in moments])
        sums = [total + weight * value for total, value in zip(sums, (1, *np.swapaxes(rows, 0, 1)), strict=True)]
    return sums[0], sums[1] / sums[0], sums[2] / sums[0]


def dirichlet_moments(alpha):
    size = alpha.sum(axis=-1, keepdims=True)
    return alpha / size, alpha * (alpha + 1) / (size * (size + 1))


def exact_posterior(votes, prevalence, workers):
    """Label probabilities and the parameters' first two moments.

    Given a labeling everything is conjugate, so the posterior is a finite mixture.
    """
    total, sums = 0.0, {}
    for truth in labelings(votes):
        classes, tallies = 2.0 + np.bincount(truth, minlength=3), np.zeros((votes.n_workers, 3, 3))
        for task, worker, given in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
            tallies[worker, truth[task], given] += 1
        evidence, *of_confusion = zip(
            *(worker(tally) for worker, tally in zip(workers, tallies, strict=True)), strict=True
        )
        of_classes = log_beta(classes) if prevalence is None else sum(math.log(prevalence[k]) for k in truth)
        weight = math.exp(of_classes) * math.prod(evidence)
        moments = {"labels": np.eye(3)[list(truth)]}
        for name, both in (("prevalence", dirichlet_moments(classes)), ("confusion", np.array(of_confusion))):
            moments[name, 1], moments[name, 2] = both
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
    ("sampler", "prevalence", "stated"),
    [
        ("gibbs", None, [1]),
        ("gibbs", (0.6, 0.3, 0.1), [0, 1, 2]),
        pytest.param("gibbs", None, [0, 1, 2], marks=pytest.mark.slow),
        pytest.param("nuts", None, [1], marks=pytest.mark.slow),
        pytest.param("nuts", None, [0, 1, 2], marks=pytest.mark.slow),
    ],
)
def test_sampler_matches_exact_enumeration(sampler, prevalence, stated):
    model = bc.DawidSkene(prior_accuracy=0.7, prior_strength=dict.fromkeys(stated, 4), prevalence=prevalence)
    fit = model.sample(TINY, draws=3000, sampler=sampler)
    exact = exact_posterior(TINY, prevalence, [dirichlet_worker if w in stated else able_worker for w in range(3)])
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
    model = bc.DawidSkene(prior_strength=2)
    first, again, other = (model.sample(TINY, draws=30, tune=50, sampler="nuts", seed=s) for s in (1, 1, 2))
    assert first.probabilities.equals(again.probabilities)
    assert not first.probabilities.equals(other.probabilities)


@pytest.mark.parametrize("n_workers", [15, 16, 17, 40])
def test_gibbs_is_exact_on_tasks_with_many_votes(n_workers):
    """With one task, each vote multiplies the odds by the prior mean's ratio, 0.6 to 0.4."""
    lead = 2 - n_workers % 2
    labels = [0] * ((n_workers - lead) // 2) + [1] * ((n_workers + lead) // 2)
    fit = bc.DawidSkene(prior_strength=2).sample(table(0, range(n_workers), labels), draws=2000)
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


@pytest.mark.parametrize("n_classes", [2, pytest.param(11, marks=pytest.mark.slow)])
def test_gibbs_is_exact_with_abilities_on_repeated_votes(n_classes):
    """One task is open. On gold, worker 0 has more right answers than the sampler's table of gamma functions holds."""
    answers = np.array([[9, 9, 4], [4, 4, 10], [9, 4, 1]] * 2) % n_classes
    on_gold = table(np.arange(1, 401), 0, np.arange(400) % 4 // 3)
    rows = pd.concat([table(0, np.repeat(range(6), 3), answers.ravel()), on_gold])
    votes = bc.Votes.from_frame(rows, order=range(n_classes), gold=dict.fromkeys(range(1, 401), 0))
    fit = bc.DawidSkene(prevalence="uniform").sample(votes, draws=600, tune=20)
    tallies = np.zeros((n_classes, 6, n_classes, n_classes))
    tallies[:, 0, 0, :2] = 300, 100
    for k in range(n_classes):
        tallies[k, :, k] += [np.bincount(each, minlength=n_classes) for each in answers]
    exact = [[able_worker(tally) for tally in given_class] for given_class in tallies]
    weights = np.array([math.prod(worker[0] for worker in workers) for workers in exact])
    weights /= weights.sum()
    mean, error = mean_and_error(probabilities_by_draw(fit))
    visited = weights > 0.01  # A standard error says nothing of a class that a chain never meets.
    assert visited.sum() >= 2
    assert (np.abs(mean - weights) < 4 * error)[visited].all()
    mean, error = mean_and_error(fit.tree["posterior"]["confusion"].values[:, :, 0].diagonal(axis1=2, axis2=3))
    assert (np.abs(mean - weights @ [workers[0][1].diagonal() for workers in exact]) < 4 * error).all()
    assert error.max() < 0.01
