import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import table

ROWS = table(["t2", "t1", "t1"], ["bo", "bo", "ann"], ["dog", "cat", "dog"])


def test_a_table_comes_back_as_it_went_in():
    votes = bc.Votes.from_frame(ROWS)
    pd.testing.assert_frame_equal(votes.to_frame(), ROWS)
    assert (votes.n_votes, votes.n_tasks, votes.n_workers, votes.n_classes) == (3, 2, 2, 2)


def test_columns_are_found_by_usual_or_given_names():
    expected = bc.Votes.from_frame(ROWS)
    assert bc.Votes.from_frame(ROWS.set_axis(["Item", "rater", "ANSWER"], axis=1)) == expected
    assert bc.Votes.from_frame(ROWS.set_axis([0, 1, 2], axis=1), task=0, worker=1, label=2) == expected


def test_several_task_columns_never_collide():
    rows = pd.DataFrame({"doc": ["a|b", "a"], "part": ["c", "b|c"], "worker": 1, "label": ["x", "y"]})
    votes = bc.Votes.from_frame(rows, task=["doc", "part"], gold=rows.set_index(["doc", "part"])["label"])
    assert votes.gold.to_dict() == {r"a\|b|c": "x", r"a|b\|c": "y"}


@pytest.mark.parametrize(
    ("labels", "order", "classes", "ordered"),
    [
        (["b", "a", "b"], None, ["a", "b"], False),
        ([10, 9, -1], None, [-1, 9, 10], True),
        ([2.0, 1.0, 2.0], None, [1, 2], True),
        (pd.array([2, 1, 2], dtype="Int64"), None, [1, 2], True),
        ([True, False, True], None, [False, True], False),
        (["hi", "lo", "hi"], ["lo", "mid", "hi"], ["lo", "mid", "hi"], True),
        (pd.Categorical(["hi", "lo", "hi"], ["lo", "mid", "hi"], ordered=True), None, ["lo", "mid", "hi"], True),
        (pd.Categorical(["hi", "lo", "hi"], ["lo", "mid", "hi"]), None, ["hi", "lo", "mid"], False),
    ],
)
def test_classes_and_their_order(labels, order, classes, ordered):
    votes = bc.Votes.from_frame(ROWS.assign(label=labels), order=order)
    assert (votes.classes.tolist(), votes.ordered) == (classes, ordered)
    assert votes.to_frame()["label"].tolist() == list(labels)
    assert bc.Votes.from_frame(votes.to_frame()) == votes


@pytest.mark.parametrize(("repeats", "labels"), [("all", ["x", "y", "z"]), ("first", ["x", "y"]), ("last", ["y", "z"])])
def test_repeats(repeats, labels):
    votes = bc.Votes.from_frame(table(0, [0, 1, 0], ["x", "y", "z"]), repeats=repeats)
    assert votes.to_frame()["label"].tolist() == labels
    assert "1 repeated vote" in votes.notices[0]


def test_labels_that_look_alike_get_a_notice():
    [notice] = bc.Votes.from_frame(ROWS.assign(label=["dog", "cat", "Dog "])).notices
    assert "'Dog ', 'dog' look alike" in notice


def test_rows_without_a_label_are_set_aside_aloud():
    with pytest.warns(bc.DataWarning, match="2 rows without a label .first at index 1") as caught:
        votes = bc.Votes.from_frame(ROWS.assign(label=["dog", None, " "]))
    assert votes.n_votes == 1
    assert votes.notices == (str(caught[0].message),)
    assert caught[0].filename == __file__


def test_a_wide_table_is_the_same_votes():
    wide = pd.DataFrame({"ann": [2, np.nan, np.nan], "bo": [1, 2, np.nan]}, index=["t1", "t2", "t3"])
    with pytest.warns(bc.DataWarning, match="1 task without any vote"):
        assert bc.Votes.from_wide(wide) == bc.Votes.from_frame(ROWS.assign(label=[2, 1, 2]))


def test_a_wide_table_may_have_its_tasks_in_a_column():
    wide = pd.DataFrame({"Item": ["t1", "t2"], "ann": ["dog", None], "bo": ["cat", "dog"]})
    assert bc.Votes.from_wide(wide) == bc.Votes.from_frame(ROWS)


def test_concat_keeps_order_and_gold_and_matches_ids_typed_differently():
    first = bc.Votes.from_frame(table([1, 2], 7, ["lo", "hi"]), order=["lo", "mid", "hi"], gold={1: "lo"})
    second = bc.Votes.from_frame(table(["2", "x"], "7", ["mid", "hi"]), gold={"x": "hi"})
    whole = table(["1", "2", "2", "x"], "7", ["lo", "hi", "mid", "hi"])
    expected = bc.Votes.from_frame(whole, order=["lo", "mid", "hi"], gold={"1": "lo", "x": "hi"})
    assert bc.Votes.concat([first, second]) == expected
    with pytest.raises(bc.DataError, match="disagree on the labels"):
        bc.Votes.concat([first, bc.Votes.from_frame(table([1], 8, "lo"), order=["hi", "lo"])])


def test_concat_unites_numeric_labels():
    votes = bc.Votes.concat([table([0, 1], 0, [3, 1]), table([0], 1, [2.5])])
    assert (votes.classes.tolist(), votes.ordered) == ([1, 2.5, 3], True)


def test_gold_is_added_to_a_copy_and_matched_by_spelling():
    votes = bc.Votes.from_frame(table([1, 2, 3], 0, [5, 6, 5]))
    more = votes.with_gold(pd.Series(["6", "6"], ["1", "1"])).with_gold({2.0: 5.0, 3: np.nan})
    assert more.gold.to_dict() == {1: 6, 2: 5}
    assert votes.gold.empty


def test_gold_for_tasks_without_votes_is_set_aside_aloud():
    with pytest.warns(bc.DataWarning, match="gold of 1 task without votes: 't9'"):
        assert bc.Votes.from_frame(ROWS, gold={"t1": "cat", "t9": "cat"}).gold.to_dict() == {"t1": "cat"}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[:0], {}, "no votes: the table is empty"),
        (pd.DataFrame(), {}, "no votes: the table is empty"),
        (ROWS.assign(label=None), {}, "every label is empty"),
        (ROWS.rename(columns={"worker": "who"}), {}, r"no column 'worker' \(found 'task', 'who', 'label'\).*worker="),
        (ROWS, {"label": "verdict"}, "no column 'verdict'"),
        (ROWS, {"label": "task"}, "two roles"),
        (ROWS.rename(columns={"task": "item"}).assign(id=1), {}, "several columns that could be the task"),
        (ROWS.assign(worker=["bo", None, "bo"]), {}, "worker is missing in 1 row"),
        (ROWS.assign(label=[["a"], ["b"], ["a"]]), {}, "holds lists"),
        (ROWS.assign(label=[1, "1", 2]), {}, "differ only in type"),
        (ROWS, {"order": ["cat"]}, "leaves out 'dog'"),
        (ROWS, {"order": ["cat", "dog", "cat"]}, "repeats 'cat'"),
        (ROWS, {"order": "cat,dog"}, "must be a list"),
        (ROWS, {"repeats": "drop"}, "choose one of 'all'"),
        (
            ROWS,
            {"gold": pd.Series(["cat", "dog"], ["t1", "t1"])},
            "contradicts itself.*'t1' has the labels 'cat', 'dog'",
        ),
        (ROWS, {"gold": {"t1": "Cat"}}, "gold uses 'Cat'"),
        (ROWS, {"gold": {1: "cat"}}, "same task ids"),
        (ROWS.assign(task=["2.0", "2.00", "2.00"]), {"gold": {2: "cat"}}, "same task ids"),
        (ROWS, {"gold": {"t1": ["cat"]}}, "holds lists"),
        (ROWS, {"gold": ROWS}, "Series or a dict"),
        ("votes.csv", {}, "use read_votes"),
    ],
)
def test_bad_input_names_its_cause(rows, options, message):
    with pytest.raises(bc.DataError, match=message):
        bc.Votes.from_frame(rows, **options)


def test_new_gold_may_not_contradict_earlier_gold():
    with pytest.raises(bc.DataError, match="contradicts itself"):
        bc.Votes.from_frame(ROWS, gold={"t1": "cat"}).with_gold({"t1": "dog"})
