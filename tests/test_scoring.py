from math import log, sqrt

import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import table

# Vote shares: task a is 1 (3/4) or 2; b ties 1 and 5; c is surely 2.
ROWS = table(list("aaaabbc"), [0, 1, 2, 3, 0, 1, 0], [1, 1, 1, 2, 1, 5, 2])
TRUTH = pd.Series({"c": 5, "b": 5, "a": 1, "unseen": 2})


def test_scores_match_a_calculation_by_hand():
    assert bc.score(bc.MajorityVote().fit(ROWS), TRUTH) == pytest.approx(
        {
            "accuracy": (1 + 0.5 + 0) / 3,
            "l0": 0.5,
            "l1": (0 + 4 / 2 + 3) / 3,
            "l2": sqrt((0 + 16 / 2 + 9) / 3),
            "log_loss": -(log(0.75) + log(0.5) + log(1e-6)) / 3,
            "brier": (0.125 + 0.5 + 2) / 3,
            "ece": (0.25 + 0 + 1) / 3,
            "n_tasks": 3,
        }
    )


def test_text_labels_have_distances_only_with_an_order():
    names = {1: "low", 2: "mid", 5: "high"}
    rows, truth = ROWS.assign(label=ROWS["label"].map(names)), TRUTH.map(names)
    assert "l1" not in bc.score(bc.MajorityVote().fit(rows), truth)
    ordered = bc.Votes.from_frame(rows, order=["low", "mid", "high"])
    assert bc.score(bc.MajorityVote().fit(ordered), truth)["l1"] == pytest.approx((0 + 2 / 2 + 1) / 3)


def test_gold_tasks_are_left_out():
    scores = bc.score(bc.MajorityVote().fit(bc.Votes.from_frame(ROWS, gold={"c": 5})), TRUTH)
    assert (scores["n_tasks"], scores["accuracy"]) == (2, 0.75)


def test_a_true_label_that_nobody_gave_counts_as_wrong():
    with pytest.warns(bc.DataWarning, match="count as wrong"):
        scores = bc.score(bc.MajorityVote().fit(ROWS), {"a": 1, "c": 4})
    assert (scores["accuracy"], scores["l1"], scores["brier"]) == (0.5, 1, (0.125 + 2) / 2)


@pytest.mark.parametrize(
    ("truth", "message"), [({"z": 1}, "same task ids"), ({"a": "one"}, "spell the labels alike"), ({}, "nothing to")]
)
def test_truth_that_does_not_fit_is_refused(truth, message):
    with pytest.raises(bc.DataError, match=message):
        bc.score(bc.MajorityVote().fit(ROWS), truth)
