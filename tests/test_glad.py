import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import bayescrowd as bc
from tests.helpers import estimate, mean_and_error, table, unanimous


def test_abilities_and_difficulties_are_recovered():
    crowd = bc.GLAD(prior_accuracy=0.8).simulate(n_tasks=1000, n_workers=40, n_classes=4, votes_per_task=30)
    fit = bc.GLAD().fit(crowd.data)
    assert np.corrcoef(estimate(fit)["ability"], crowd.parameters["ability"])[0, 1] > 0.95
    assert np.corrcoef(fit.tasks()["difficulty"], crowd.parameters["difficulty"])[0, 1] > 0.8


def test_the_posterior_matches_quadrature():
    """One worker gives a gold task the right label four times of five, so there are two unknowns."""
    votes = bc.Votes.from_frame(table(0, 0, [0] * 4 + [1]), order=[0, 1, 2], gold={0: 0})
    grid = dict(zip(("ability", "difficulty"), np.meshgrid(*[np.linspace(-7, 7, 701)] * 2), strict=True))
    right = expit(grid["ability"] * np.exp(-grid["difficulty"]))
    weight = (
        norm.pdf(grid["ability"], np.log(0.7 / 0.3)) * norm.pdf(grid["difficulty"], 0, 0.5) * right**4 * (1 - right)
    )
    draws = bc.GLAD(difficulty_sd=0.5).sample(votes, draws=2000).tree["posterior"]
    for name, values in grid.items():
        for power in (1, 2):
            mean, error = mean_and_error(draws[name].values ** power)
            assert abs(mean - np.average(values**power, weights=weight)) < 4 * error < 0.25


@pytest.mark.parametrize("n_classes", [2, 3])
def test_maximum_likelihood_solves_the_score_equations_where_a_maximum_exists(n_classes):
    story = bc.GLAD(prior_accuracy=0.8, ability_sd=0.3, difficulty_sd=0.1)
    votes = story.simulate(n_tasks=60, n_workers=80, n_classes=n_classes, votes_per_task=80).data
    fit = bc.GLAD.maximum_likelihood().fit(votes)
    task, worker = votes.task_codes, votes.worker_codes
    ability, ease = estimate(fit)["ability"][worker], np.exp(-estimate(fit)["difficulty"])[task]
    surprise = fit.probabilities.values[task, votes.label_codes] - expit(ability * ease)
    assert_allclose(np.bincount(worker, surprise * ease), 0, atol=1e-5)
    assert_allclose(np.bincount(task, surprise * ability), 0, atol=1e-5)
    assert fit.log_density == pytest.approx(float(fit.to_arviz(log_likelihood=True).log_likelihood["votes"].sum()))


@pytest.mark.parametrize("method", ["em", "map"])
def test_maximum_likelihood_says_why_there_is_no_maximum(method):
    with pytest.warns(bc.ConvergenceWarning, match="No finite maximum.*20 tasks.*3 workers"):
        fit = bc.GLAD.maximum_likelihood().fit(unanimous(["a", "b"] * 10), method=method)
    assert fit.labels.tolist() == ["a", "b"] * 10
    assert np.isfinite(fit.tasks()["difficulty"]).all()


def test_without_priors_there_is_nothing_to_draw(crowd):
    model = bc.GLAD.maximum_likelihood()
    for draw in (model.simulate, lambda: model.sample(crowd.data), lambda: model.prior_predictive(crowd.data)):
        with pytest.raises(bc.DataError, match="without priors"):
            draw()


def test_thousands_of_votes_on_a_task_do_not_overflow():
    fit = bc.GLAD(ability_sd=1e-3, difficulty_sd=1e-3).fit(table(0, range(5000), [0] * 2000 + [1] * 3000))
    by_task = fit.to_arviz(log_likelihood=True).log_likelihood["votes"]
    assert float(by_task.sum()) == pytest.approx(np.log(0.5) + 3000 * np.log(0.7) + 2000 * np.log(0.3), abs=0.2)
