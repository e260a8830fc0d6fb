import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.analysis.comparison import stacking_weights
from bayescrowd.analysis.held_out import PairFolds
from bayescrowd.labels.selection import assign_folds
from tests.helpers import estimate, table, unanimous

STORIES = {
    "one-coin": bc.OneCoin(),
    "mace": bc.MACE(),
    "ds": bc.DawidSkene(),
    "glad": bc.GLAD(),
    "mmce": bc.MMCE(),
    "latent-trait": bc.LatentTrait(),
    "hierarchical": bc.Hierarchical(),
}
PAIRS = bc.NoisyBradleyTerry().simulate(n_items=8, n_workers=10, n_comparisons=1500, ties=True)


def assert_about_first(result, name):
    assert -result.loc[name, "elpd_diff"] <= result.loc[name, "dse"], result


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", STORIES)
def test_the_generating_model_is_first_or_within_one_standard_error(name, seed):
    votes = STORIES[name].simulate(n_tasks=1000, n_workers=20, votes_per_task=6, seed=seed).data
    assert_about_first(bc.compare(STORIES, votes), name)


@pytest.mark.parametrize("name", ["one-coin", "mace", "ds"])
def test_the_generating_model_leads_its_nearest_rivals(name):
    votes = STORIES[name].simulate(n_tasks=1000, n_workers=20, n_classes=4).data
    result = bc.compare(["mv", "one-coin", "mace", "ds"], votes)
    assert_about_first(result, name)
    assert result["weight"].idxmax() == name
    assert -result.loc["mv", "elpd_diff"] > 3 * result.loc["mv", "dse"]


@pytest.mark.parametrize("name", ["bt", "noisy-bt"])
def test_the_generating_pairwise_model_leads(name):
    story = bc.BradleyTerry() if name == "bt" else bc.NoisyBradleyTerry()
    assert_about_first(bc.compare(["bt", "noisy-bt"], story.simulate(n_comparisons=4000).data), name)


def test_the_density_is_that_of_held_out_votes_under_a_fit_to_the_rest(crowd):
    votes, model = crowd.data.with_gold(crowd.truth[:8]), bc.DawidSkene()
    rows, fold_of_vote, by_task = votes.to_frame(), assign_folds(votes, 3), np.zeros(votes.n_tasks)
    for fold in range(3):
        kept = rows[fold_of_vote != fold]
        fit = model.fit(bc.Votes.from_frame(kept, gold=votes.gold))
        params = estimate(fit)
        for task, held_out in rows[fold_of_vote == fold].groupby("task"):
            belief = fit.probabilities.sel(task=task).values if task in fit.data.tasks else params["prevalence"]
            belief = np.eye(3)[crowd.truth[task]] if task < 8 else belief
            by_task[task] += math.log(
                belief @ params["confusion"][held_out["worker"], :, held_out["label"]].prod(axis=0)
            )
    result = bc.compare({"ds": model}, votes, folds=3).loc["ds"]
    assert result["elpd"] == pytest.approx(by_task.sum(), abs=0.05)
    assert result["se"] == pytest.approx(by_task.std(ddof=1) * math.sqrt(votes.n_tasks), rel=0.01)
    assert result[["elpd_diff", "dse", "weight"]].tolist() == [0, 0, 1]


def test_a_tasks_difficulty_is_integrated_out():
    votes, model = bc.GLAD().simulate(n_tasks=150, n_workers=6, n_classes=2).data, bc.GLAD()
    rows, fold_of_vote, total = votes.to_frame(), assign_folds(votes, 5), 0.0
    difficulty, weights = np.polynomial.hermite_e.hermegauss(60)

    def log_likelihood(some, ability):
        right = 1 / (1 + np.exp(-np.outer(ability[some["worker"]], np.exp(-difficulty))))
        says_one = some["label"].to_numpy()[:, None] == 1
        by_class = (
            pd.DataFrame(np.where(says_one == c, right, 1 - right)).groupby(some["task"].values).prod() for c in (0, 1)
        )
        return np.log(sum(by_class) / 2 @ weights / weights.sum()).sum()

    for fold in range(5):
        kept = rows[fold_of_vote != fold]
        ability = estimate(model.fit(kept))["ability"]
        total += log_likelihood(rows, ability) - log_likelihood(kept, ability)
    assert bc.compare([model], votes)["elpd"].item() == pytest.approx(total, abs=0.5)


def test_the_pairwise_density_is_that_of_held_out_votes_under_a_fit_to_the_rest():
    rows = PAIRS.data.to_frame().groupby(["left", "right", "winner"]).size().reset_index(name="count")
    pairs, by_vote = bc.Comparisons.from_frame(rows), []
    dealt = PairFolds(pairs, [bc.BradleyTerry()], 4, seed=0).counts
    assert (dealt.sum(axis=0) == rows["count"]).all()
    for held_out in dealt:
        fit = bc.BradleyTerry().fit(rows.assign(count=rows["count"] - held_out).query("count > 0"))
        wins, ties = (
            chance().values[rows["left"], rows["right"]] for chance in (fit.win_probability, fit.tie_probability)
        )
        chance = np.select(
            [rows["winner"] == "left", rows["winner"] == "tie"], [wins - ties / 2, ties], 1 - wins - ties / 2
        )
        by_vote += np.log(chance).repeat(held_out).tolist()
    result = bc.compare(["bt"], rows, folds=4).loc["bt"]
    assert result["elpd"] == pytest.approx(sum(by_vote), abs=0.1)
    assert result["se"] == pytest.approx(np.std(by_vote) * math.sqrt(len(by_vote)), rel=0.01)


def test_stacking_finds_the_mixture_that_drew_the_data():
    outcomes = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7], [0.05, 0.9, 0.05]])
    counts = 1000 * np.array([0.25, 0.75, 0]) @ outcomes
    assert_allclose(stacking_weights(np.log(outcomes.T), counts), [0.25, 0.75, 0], atol=1e-3)


def test_truth_adds_accuracy_and_changes_nothing_else(crowd):
    models = {"majority": "mv", "mine": bc.DawidSkene()}
    blind, told = bc.compare(models, crowd.data.to_frame()), bc.compare(models, crowd.data, truth=crowd.truth)
    assert list(told) == ["elpd", "se", "elpd_diff", "dse", "weight", "seconds", "accuracy", "accuracy_se"]
    pd.testing.assert_frame_equal(told.iloc[:, :5], blind.iloc[:, :5])
    assert told.loc["mine", "accuracy"] == bc.score(bc.DawidSkene().fit(crowd.data), crowd.truth)["accuracy"]


def test_a_rankings_accuracy_is_its_share_of_pairs_in_order():
    grades, scores = PAIRS.truth.round(), bc.BradleyTerry().fit(PAIRS.data).scores
    in_order = [scores[a] > scores[b] for a in grades.index for b in grades.index if grades[a] > grades[b]]
    grades[scores.idxmax()] = -9
    worse = [scores[a] > scores[b] for a in grades.index for b in grades.index if grades[a] > grades[b]]
    assert bc.compare(["bt"], PAIRS.data, truth=grades).loc["bt", "accuracy"] == pytest.approx(np.mean(worse))
    assert np.mean(worse) < np.mean(in_order)


@pytest.mark.parametrize(("models", "kind"), [(["ds", "mv"], "votes"), (["bt", "noisy-bt"], "pairs")])
def test_row_order_changes_nothing(crowd, models, kind):
    rows = (crowd if kind == "votes" else PAIRS).data.to_frame()
    first, again = (bc.compare(models, frame).iloc[:, :5] for frame in (rows, rows.sample(frac=1, random_state=0)))
    pd.testing.assert_frame_equal(first, again, atol=1e-5)


def test_repeated_votes_do_not_predict_each_other(crowd):
    rows = crowd.data.to_frame()
    once, twice = (bc.compare({("mv", 1): "mv", "ds": "ds"}, frame) for frame in (rows, pd.concat([rows, rows])))
    assert twice["elpd"].max() < 1.2 * once["elpd"].max() < 0


def test_a_single_tie_can_be_held_out():
    rows = bc.BradleyTerry().simulate(n_items=4, n_comparisons=60).data.to_frame()
    rows.loc[0, "winner"] = "tie"
    assert np.isfinite(bc.compare(["bt", "noisy-bt"], rows)).all(axis=None)


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_a_model_that_rules_out_a_vote_comes_last():
    votes = table(np.repeat(range(20), 3), [0, 1, 2] * 20, [0, 0, 0, 1, 1, 1] * 9 + [0, 0, 0, 1, 1, 2])
    result = bc.compare({"ml": bc.DawidSkene.maximum_likelihood(), "ds": "ds"}, votes)
    assert result["elpd"].iloc[1] == result.loc["ml", "elpd"] == -np.inf
    assert result["weight"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda votes: bc.compare(votes, ["ds"]), "takes the models first"),
        (lambda votes: bc.compare([], votes), "takes the models first"),
        (lambda votes: bc.compare(["ds", "dss"], votes), "model cannot be 'dss'"),
        (lambda votes: bc.compare([bc.DawidSkene], votes), r"write DawidSkene\(\)"),
        (lambda votes: bc.compare([bc.GLAD(), bc.GLAD(ability_sd=2)], votes), "listed twice"),
        (lambda votes: bc.compare(["ds", "bt"], votes), "'bt' is a model of a ranking"),
        (lambda votes: bc.compare(["ds"], PAIRS.data), "'ds' is a model of labels"),
        (lambda votes: bc.compare(["ds"], votes, folds=1), "folds must be"),
        (lambda votes: bc.compare(["ds"], table(0, [0, 1], 0)), "2 votes cannot fill 5 folds"),
        (lambda votes: bc.compare(["ds"], votes, truth={"x": 1}), "no task of the truth"),
        (lambda votes: bc.compare(["bt"], PAIRS.data, truth={0: "good", 1: "bad"}), "must give numbers"),
        (lambda votes: bc.compare(["bt", replace(bc.BradleyTerry(), ties="drop")], PAIRS.data), "different ties="),
    ],
)
def test_bad_input_is_refused(crowd, call, message):
    with pytest.raises(bc.DataError, match=message):
        call(crowd.data)


def test_a_model_that_rules_out_a_vote_gets_no_weight():
    rows = unanimous([0, 1] * 20)
    rows.loc[0, "label"] = 2  # Nothing else suggests that anyone could say so.
    result = bc.compare({"sure": bc.DawidSkene.maximum_likelihood(), "mv": "mv"}, rows)
    assert result["elpd"].tolist()[1] == -np.inf
    assert result["weight"].tolist() == [1, 0]


def test_the_seed_deals_other_folds_and_pointwise_values_add_up(crowd):
    first, again, (other, by_task) = (
        bc.compare(["ds", "mv"], crowd.data, truth=crowd.truth, seed=seed, pointwise=seed == 2) for seed in (1, 1, 2)
    )
    assert first["elpd"].tolist() == again["elpd"].tolist() != other["elpd"].tolist()
    assert by_task.index.equals(crowd.data.tasks)
    assert_allclose(by_task.sum(), other["elpd"])
    right = bc.DawidSkene().fit(crowd.data).labels == crowd.truth
    assert other.loc["ds", "accuracy_se"] == pytest.approx(right.sem(ddof=0))


def test_a_posterior_is_scored_by_its_predictive_density():
    """Gold fixes the truth, so that a worker's next vote is right as often as the mean of a Beta says."""
    rows = table(range(10), "ann", [0] * 8 + [1] * 2)
    votes = bc.Votes.from_frame(rows, gold=dict.fromkeys(range(10), 0))
    fits = {"posterior": bc.OneCoin().sample(votes), "point": bc.OneCoin().fit(votes)}
    result = bc.compare(fits, folds=10)
    for name, (right, wrong) in {"posterior": (3.8, 2.2), "point": (2.8, 1.2)}.items():
        exact = 8 * math.log((right + 7) / (right + wrong + 9)) + 2 * math.log((wrong + 1) / (right + wrong + 9))
        assert result.loc[name, "elpd"] == pytest.approx(exact, abs=0.1 if name == "posterior" else 1e-6)
    assert result["elpd"].is_unique
    with pytest.raises(bc.DataError, match="other votes or gold"):
        bc.compare(fits, rows)


def test_a_model_with_ties_and_one_without_are_scored_on_the_same_events():
    result = bc.compare({"model": bc.BradleyTerry(), "half": bc.BradleyTerry(ties="half")}, PAIRS.data)
    assert PAIRS.data.n_ties
    assert result["elpd"].iloc[0] == pytest.approx(result["elpd"].iloc[1], rel=0.01)
