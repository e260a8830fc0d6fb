"""Choosing MMCE's gamma."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.labels.selection import assign_folds
from tests.cases import mmce_answer
from tests.helpers import assert_fits_equal, estimate

GAMMAS = (0.25, 0.5, 1, 2, 4)


def held_out_likelihood(model, votes, folds):
    """Fit each fold's complement through the public API, and score the fold's votes in plain loops."""
    rows, total = votes.to_frame(), 0.0
    for fold in np.unique(folds):
        params = estimate(model.fit(rows[folds != fold]))
        joint = np.tile(params["prevalence"], (votes.n_tasks, 1))
        for task, worker, given in rows[folds == fold].to_numpy():
            joint[task] *= [mmce_answer(params, worker, task, true, given) for true in range(votes.n_classes)]
        total += np.log(joint.sum(axis=1)).sum()
    return total


def test_cross_validation_picks_the_gamma_that_predicts_held_out_votes_best():
    chosen = []
    for alpha in (0.5, 500):  # Workers who differ much, and hardly at all.
        story = bc.MMCE(alpha=alpha, prevalence="uniform")
        votes = story.simulate(n_tasks=150, n_workers=12, votes_per_task=12).data
        scores = [held_out_likelihood(bc.MMCE(gamma=gamma), votes, assign_folds(votes, 5)) for gamma in GAMMAS]
        chosen.append(bc.MMCE(gamma="cv").fit(votes).model.gamma)
        assert chosen[-1] == GAMMAS[np.argmax(scores)]
    assert chosen[0] < chosen[1]


def test_the_fit_is_that_of_the_chosen_gamma(crowd, tmp_path):
    fit = bc.MMCE.paper(folds=3).fit(crowd.data)
    assert fit.notices == (f"Chose gamma = {fit.model.gamma:g} by 3-fold cross-validation.",)
    assert fit.probabilities.equals(bc.MMCE.paper(gamma=fit.model.gamma).fit(crowd.data).probabilities)
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)


def test_folds_are_even_mixed_and_blind_to_ids_and_row_order(named_votes):
    rows = named_votes.to_frame()
    rng = np.random.default_rng(0)
    renamed = rows.assign(
        **{
            name: rows[name].map(dict(zip(ids := rows[name].unique(), rng.permutation(len(ids)), strict=True)))
            for name in ("task", "worker")
        }
    ).sample(frac=1, random_state=0)
    folds = pd.Series(assign_folds(named_votes, 5))
    again = pd.Series(assign_folds(bc.Votes.from_frame(renamed), 5), renamed.index)
    assert folds.value_counts().tolist() == [96] * 5
    assert folds.groupby(rows["task"]).nunique().mean() == pytest.approx(5 * (1 - 0.8**4), abs=0.2)
    # Tasks with the same votes from the same workers are twins, and may swap their folds.
    alike = rows.assign(task=rows.groupby("task")["worker"].transform(lambda workers: "".join(sorted(workers))))
    assert (
        alike.assign(fold=folds)
        .value_counts()
        .sort_index()
        .equals(alike.assign(fold=again).value_counts().sort_index())
    )


@pytest.mark.parametrize("first", [0, 40, 80])
def test_gold_picks_the_gamma_that_predicts_it_best_unseen(crowd, first):
    known = crowd.truth[first : first + 40]
    scores = {gamma: bc.score(bc.MMCE(gamma=gamma).fit(crowd.data), known) for gamma in GAMMAS}
    fit = bc.MMCE(gamma="gold").fit(crowd.data.with_gold(known))
    assert fit.model.gamma == min(GAMMAS, key=lambda gamma: (scores[gamma]["l0"], scores[gamma]["log_loss"]))
    assert (fit.tasks().loc[known.index, "probability"] == 1).all()


def test_gold_that_no_blind_fit_predicts_leaves_the_choice_to_the_votes(crowd):
    votes = crowd.data.with_gold((crowd.truth[:40] + 1) % 3)
    fit = bc.MMCE.paper(gamma="gold").fit(votes)
    assert fit.model == bc.MMCE.paper(gamma="cv").fit(votes).model
    assert "better than chance" in fit.notices[0]


def test_choosing_by_gold_needs_gold(crowd):
    with pytest.raises(bc.DataError, match="needs gold labels"):
        bc.MMCE(gamma="gold").fit(crowd.data)
