import itertools

import numpy as np
import pytest

import bayescrowd as bc
from tests.helpers import table, unanimous
from tests.test_compare import STORIES

SIZES = {"n_tasks": 600, "n_workers": 12, "votes_per_task": 8}


def with_copies(votes, copiers):
    """The same votes, but some workers repeat worker 0's label wherever they see it."""
    rows = votes.to_frame()
    source = rows["task"].map(rows[rows["worker"] == 0].set_index("task")["label"])
    return rows.assign(label=rows["label"].mask(rows["worker"].isin(copiers) & source.notna(), source).astype(int))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in ("ds", "mace"))) for name in STORIES]
)
def test_the_true_model_passes_and_fails_once_workers_copy(name):
    model = STORIES[name]
    votes = model.simulate(**SIZES).data
    honest, copied = (bc.check(model.fit(data)) for data in (votes, with_copies(votes, [1, 2])))
    assert honest.passed, honest
    assert not copied.passed, copied
    assert copied.effective_workers < honest.effective_workers


@pytest.mark.slow
def test_the_true_model_seldom_fails_and_copying_seldom_passes():
    model = bc.DawidSkene()
    crowds = [model.simulate(**SIZES, seed=seed).data for seed in range(60)]
    n_false_alarms = sum(not bc.check(model.fit(votes)).passed for votes in crowds)
    n_missed = sum(bc.check(model.fit(with_copies(votes, [1, 2]))).passed for votes in crowds)
    print("false alarms:", n_false_alarms, "missed:", n_missed)
    assert n_false_alarms <= 3
    assert n_missed <= 3


@pytest.mark.parametrize(("n_classes", "problems"), [(3, 0), (8, 1)])
def test_a_prior_fails_only_if_it_is_far_off(n_classes, problems):
    votes = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_classes=n_classes).data
    result = bc.check(bc.DawidSkene(prior_strength=max(2, n_classes / 2)).fit(votes))
    assert result.summary["z"]["task_agreement"] > 2
    assert sum("prior may not suit" in problem for problem in result.problems) == problems
    assert result.passed == (not problems)


def test_copiers_who_pass_for_experts_are_named():
    votes = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_tasks=400, n_workers=8).data
    result = bc.check(bc.Hierarchical().fit(with_copies(votes, [1, 2])))
    assert not result.passed
    assert set(result.pairs.index[0]) <= {0, 1, 2}


def test_two_weak_workers_who_copy_are_named():
    story = bc.OneCoin(prior_accuracy={0: 0.4, 5: 0.4}, prior_strength=50)
    result = bc.check(bc.DawidSkene().fit(with_copies(story.simulate(**SIZES).data, [5])))
    assert result.pairs.index[0] == (0, 5)
    assert "Workers 0 and 5 agree" in repr(result)
    assert repr(result).startswith("<Predictive check: FAILED>")


def test_the_observed_statistics_are_plain_counts(posterior):
    result, rows = bc.check(posterior), posterior.data.to_frame()
    by_task = [
        np.mean([a == b for a, b in itertools.combinations(labels, 2)]) for _, labels in rows.groupby("task")["label"]
    ]
    assert result.summary["observed"][:2].tolist() == pytest.approx([np.mean(by_task), np.std(by_task)])
    assert result.agreement.loc[1.0, "observed"] == pytest.approx(np.mean(np.array(by_task) == 1))
    assert result.agreement[["observed", "expected"]].sum().tolist() == pytest.approx([1, 1])
    wide = rows.pivot(index="task", columns="worker", values="label")
    for (one, other), row in result.pairs.iterrows():
        both = wide[[one, other]].dropna()
        assert [row["n_shared"], row["observed"]] == pytest.approx([len(both), (both[one] == both[other]).mean()])
    assert len(result.pairs) == 28
    assert result.summary.equals(bc.check(posterior).summary)


@pytest.mark.parametrize(
    "votes", [unanimous(["a"] * 5), table([0, 0, 1, 1], range(4), [0, 0, 1, 1])], ids=["one class", "no pairs"]
)
def test_votes_that_say_little_pass(votes):
    assert bc.check(bc.DawidSkene().fit(votes)).passed


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda votes: votes, "takes a fit, not a Votes"),
        (lambda votes: bc.MajorityVote().fit(votes), "MajorityVote has no posterior"),
        (lambda votes: bc.DawidSkene().fit(unanimous([0, 1], n_workers=1)), "no task has two votes"),
    ],
)
def test_bad_input_is_refused(crowd, fit, message):
    with pytest.raises(bc.DataError, match=message):
        bc.check(fit(crowd.data))
