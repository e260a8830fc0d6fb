"""Tables and files of comparisons."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.pair_cases import games

LEFT, RIGHT = ["x", "y", "z", "x"], ["y", "z", "x", "z"]
CLEAN = games(LEFT, RIGHT, ["left", "right", "tie", "left"])
read = bc.Comparisons.from_frame


@pytest.mark.parametrize(
    "winners",
    [
        ["x", "z", "tie", "x"],
        ["a", "b", "draw", "a"],
        ["A", "B", "Tie", " a"],
        ["model_a", "model_b", "tie (bothbad)", "model_a"],
        ["x", "right", "TIE", "left"],
    ],
)
def test_every_way_of_naming_the_winner_reads_alike(winners):
    pd.testing.assert_frame_equal(read(games(LEFT, RIGHT, winners)).to_frame(), CLEAN, check_dtype=False)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["left", "right", "label", "worker", "task"], {}),
        (["model_a", "model_b", "winner", "judge", "question_id"], {}),
        (["Home", "Away", "Result", "user_id", "prompt"], {}),
        (list("pqrst"), {"left": "p", "right": "q", "winner": "r", "worker": "s", "task": "t"}),
    ],
)
def test_columns_are_found_by_usual_or_given_names(names, options):
    rows = CLEAN.assign(worker=[1, 1, 2, 2], task=["s", "t", "s", "s"])
    assert read(rows.set_axis(names, axis=1), **options) == read(rows)


def test_a_columns_name_is_a_word_for_its_side():
    rows = pd.DataFrame({"old": LEFT, "new": RIGHT, "winner": ["old", "new", "tie", "old"]})
    assert read(rows, left="old", right="new") == read(CLEAN)


def test_a_winner_that_could_be_an_item_or_a_side_is_not_guessed():
    rows = games(["a", "b"], ["b", "a"], ["a", "a"])
    with pytest.raises(bc.DataError, match=r"'a' \(first at index 1\) could mean the item of that name or the left"):
        read(rows)
    assert read(rows, winner_is="item").to_frame()["winner"].tolist() == ["left", "right"]
    assert read(rows, winner_is="side").to_frame()["winner"].tolist() == ["left", "left"]
    with pytest.raises(bc.DataError, match="the item of that name or a tie"):
        read(games(["draw", "x"], ["x", "y"], ["draw", "y"]))
    with pytest.raises(bc.DataError, match=r"'a' \(first at index 2\) could mean"):
        read(games(["a", "b", "c"], ["c", "c", "d"], ["a", "c", "a"]))


@pytest.mark.parametrize(
    ("winners", "expected"),
    [(["a", "a", "c"], ["left", "right", "left"]), (["a", "a", "b"], ["left", "left", "right"])],
)
def test_other_rows_settle_it_when_only_one_reading_fits_them_all(winners, expected):
    assert read(games(["a", "b", "c"], ["b", "a", "d"], winners)).to_frame()["winner"].tolist() == expected


def test_winners_and_losers_have_no_sides_and_may_have_ties():
    rows = pd.DataFrame({"winner": ["a", "c"], "loser": ["b", "a"], "count": [2, 1], "tie": ["no", "yes"], "home": 1})
    pairs = read(rows)
    assert (pairs.sided, pairs.n_votes, pairs.n_ties, pairs.items.tolist()) == (False, 3, 1, ["a", "b", "c"])
    assert read(pairs.to_frame()) == pairs
    with pytest.warns(bc.DataWarning, match="Counted 'draw' as an item"):
        read(rows.assign(winner=["a", "draw"]))


def test_a_column_of_ties_needs_no_winner():
    assert read(CLEAN.assign(winner=["x", "z", None, "x"], is_tie=[0, 0, 1, 0])) == read(CLEAN)


def test_letters_follow_the_columns_names():
    assert read(pd.DataFrame({"home": LEFT, "away": RIGHT, "result": list("HADH")})) == read(CLEAN)
    swapped = pd.DataFrame({"model_b": LEFT, "model_a": RIGHT, "winner": ["b", "a", "tie", "model_b"]})
    assert read(swapped, left="model_b", right="model_a") == read(CLEAN)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_table_arranged_by_its_winners_has_no_sides(side):
    rows = games(LEFT, RIGHT, side, count=[20, 10, 10, 1])
    pairs = read(rows)
    assert not pairs.sided
    assert f"The {side} item wins 41 of 41" in pairs.notices[0]
    assert read(pairs.to_frame()) == pairs
    with pytest.warns(bc.DataWarning, match="wins 40 of 41"):
        assert not read(rows.assign(winner=[side] * 3 + [{"left": "right", "right": "left"}[side]])).sided


@pytest.mark.parametrize("name", ["Freq", "n", "wins", "n_votes"])
def test_a_column_that_counts_votes_is_used(name):
    rows = CLEAN.assign(**{name: [2, 2, 1, 3]})
    assert read(rows) == read(CLEAN.assign(count=[2, 2, 1, 3]))
    assert "set count=False" in read(rows).notices[0]
    assert (read(rows, count=False).n_votes, list(read(rows, count=False).covariates)) == (4, [name])


def test_an_optional_column_can_be_ignored():
    rows = CLEAN.assign(prompt=["p", None, "q", "q"])
    with pytest.raises(bc.DataError, match="pass task=False"):
        read(rows)
    assert read(rows, task=False) == read(CLEAN)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"left": "x", "right": "x", "winner": "x", "count": 1}, "2 rows comparing an item with itself"),
        ({"left": "x", "right": "q", "winner": None, "count": 1}, "2 rows without a winner"),
        ({"left": "x", "right": "q", "winner": "x", "count": 0}, "2 rows with a count of 0"),
    ],
)
def test_rows_are_set_aside_with_a_count(extra, message):
    with pytest.warns(bc.DataWarning, match=rf"{message} \(first at index 4\)"):
        pairs = read(pd.concat([CLEAN.assign(count=1), pd.DataFrame([extra] * 2)], ignore_index=True))
    assert pairs == read(CLEAN)
    assert message in pairs.notices[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (CLEAN.assign(winner=["x", "x", "tie", "x"]), r"neither item in 1 row \(first at index 1\): it is 'x'"),
        (CLEAN.assign(winner=[1, 2, 0, 1]), r"own words \(1, 2, 0\)"),
        (CLEAN.assign(tie=[0, 0, 3, 0]), "true or false, not 3"),
        (CLEAN.assign(count=[1, 2.5, 1, 1]), r"whole number of votes, not 2.5 \(first at index 1\)"),
        (CLEAN.assign(count=[1, 1, -1, 1]), "whole number of votes"),
        (CLEAN.assign(worker=[1, None, 1, 1]), "the worker is missing in 1 row"),
        (CLEAN.assign(right=["y", "z", "", "z"]), "the right item is missing"),
        (CLEAN.assign(right=LEFT), "no comparisons left"),
        (CLEAN.drop(columns="right"), "no column 'right'"),
        (CLEAN[["winner"]], "neither the columns"),
        (CLEAN[:0], "the table is empty"),
        ("pairs.csv", "use read_comparisons"),
    ],
)
def test_bad_tables_name_their_cause(rows, message):
    with pytest.raises(bc.DataError, match=message):
        read(rows)


def test_files_are_typed_together_and_keep_their_numbers(tmp_path):
    (tmp_path / "one.csv").write_text("left,right,winner,length,note\n1,2,2,0.5,hi\n2,10,tie,-3,\n")
    (tmp_path / "two.tsv").write_text("right\tleft\twinner\tlength\tcount\n1\t10\t10\t7\t4\n")
    pairs = bc.read_comparisons([tmp_path / "one.csv", tmp_path / "two.tsv"])
    expected = games([1, 2, 10], [2, 10, 1], ["right", "tie", "left"], count=[1, 1, 4], length=[0.5, -3, 7])
    pd.testing.assert_frame_equal(pairs.to_frame().drop(columns="note"), expected, check_dtype=False)
    assert pairs.to_frame()["note"].dropna().tolist() == ["hi"]
    assert pairs.items.dtype == np.int64


def test_a_files_error_names_the_row(tmp_path):
    (tmp_path / "pairs.csv").write_text("left,right,winner\nx,y,x\n\ny,z,q\n")
    with pytest.raises(bc.DataError, match=r"row 4 of .*pairs.csv\): it is 'q', but must be 'y', 'z'"):
        bc.read_comparisons(tmp_path / "pairs.csv")


def test_files_must_agree_on_their_columns(tmp_path):
    CLEAN.to_csv(tmp_path / "one.csv", index=False)
    CLEAN.assign(worker=1).to_csv(tmp_path / "two.csv", index=False)
    with pytest.raises(bc.DataError, match="give every file the same columns"):
        bc.read_comparisons([tmp_path / "one.csv", tmp_path / "two.csv"])


def test_the_public_sets_are_whole(public_data):
    readability, llmfao = map(bc.datasets.load, bc.datasets.names("pairs"))
    assert readability.data.describe() == "12,726 comparisons of 490 items by 624 workers"
    assert "2 rows comparing an item with itself" in readability.data.notices[0]
    assert readability.truth.notna().all()
    assert llmfao.data.describe() == "8,931 comparisons (3,471 ties) of 59 items by 124 workers on 13 tasks"
    assert llmfao.truth is None


@pytest.mark.parametrize("left", ["str", "string", object, "category", pd.CategoricalDtype([*"zyxw"], ordered=True)])
@pytest.mark.parametrize("right", ["str", object, "category"])
def test_the_columns_types_change_neither_the_comparisons_nor_a_refusal(left, right):
    types = {"left": left, "right": right, "winner": right}
    assert read(CLEAN.astype(types)) == read(CLEAN)
    with pytest.raises(bc.DataError, match=r"the left item is missing in 1 row .* index 2"):
        read(CLEAN.assign(left=["x", "y", None, "x"]).astype(types))
    with pytest.warns(bc.DataWarning, match="comparing an item with itself"):
        assert read(CLEAN.assign(left=["x", "y", "x", "x"]).astype(types)).n_votes == 3
