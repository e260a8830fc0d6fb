"""Matrices, counts of wins, scores, verdicts and criteria, from files and from DataFrames."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.inputs import read_either
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.cli.vote_options import VoteOptions
from tests.pair_cases import games

from_frame = bc.Comparisons.from_frame
WINS = {("elm", "fir"): 6, ("fir", "elm"): 4, ("elm", "oak"): 2, ("oak", "elm"): 8, ("fir", "oak"): 5}
MATRIX = ",elm,fir,oak\nelm,0,6,2\nfir,4,0,5\noak,8,0,0"
GAMES = [("elm", "fir", "left"), ("fir", "oak", "tie"), ("oak", "elm", "right")]


@pytest.fixture
def read(write):
    """Return a function that reads text as a file, and checks that its cells as a DataFrame read alike."""

    def read(text, **options):
        pairs = bc.read_comparisons(write(text), **options)
        if ";" not in text:
            frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, na_values=[""])
            with warnings.catch_warnings(action="ignore", category=bc.DataWarning):
                assert wins(from_frame(frame, **options)) == wins(pairs)
        return pairs

    return read


def wins(pairs):
    """Return how often each item beat each other one, with a third entry in the key for ties."""
    found = {}
    columns = pairs.items[pairs.left_codes], pairs.items[pairs.right_codes], pairs.outcome_codes, pairs.counts
    for left, right, outcome, count in zip(*columns, strict=True):
        key = [(left, right), (right, left), (left, right, "tie")][outcome]
        found[key] = found.get(key, 0) + count
    return found


def rows(pairs):
    return list(pairs.to_frame()[["left", "right", "winner"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        ",elm,fir,oak\nelm,,6,2\nfir,4,,5\noak,8,,",
        "tree,oak,elm,fir\nelm,2,-,6\nfir,5,4,X\noak,NA,8,#DIV/0!",
        "winner,elm,fir,oak,Total\nelm,0,6,2,8\nfir,4,0,5,9\noak,8,0,0,8\nTotal,12,6,7,25",
        "loser,elm,fir,oak\nelm,0,4,8\nfir,6,0,0\noak,2,5,0",
        "elm,fir,oak\n0,6,2\n4,0,5\n8,0,0",
        "#,tree,elm,fir,oak\n1,elm,0,6,2\n2,fir,4,0,5\n3,oak,8,0,0",
        "elm,fir,oak,tree,notes\n4,0,5,fir,new\n0,6,2,elm,\n8,0,0,oak,",
        ";elm;fir;oak\nelm;0,0;6,0;2,0\nfir;4,0;0,0;5,0\noak;8,0;0,0;0,0",
        "player1,player2,win1,win2\nelm,fir,6,4\nelm,oak,2,8\nfir,oak,5,0",
        "tree_a,tree_b,tree_b_wins,tree_a_wins,n\nelm,fir,4,6,10\nelm,oak,8,2,10\nfir,oak,0,5,5",
        "i,j,n_j,n_i\nelm,fir,4,6\nelm,oak,8,2\nfir,oak,0,5",
        "row,col,win,loss\nelm,fir,6,4\nelm,oak,2,8\nfir,oak,5,0",
        "winner,loser,wins,losses\nelm,fir,6,4\noak,elm,8,2\nfir,oak,5,0",
        "winner,loser,Freq\nelm,fir,6\nfir,elm,4\nelm,oak,2\noak,elm,8\nfir,oak,5",
    ],
)
def test_every_table_of_wins_reads_alike(read, write, text):
    pairs = read(text)
    assert (wins(pairs), pairs.sided) == (WINS, False)
    assert read_either([write(text)], VoteOptions(), PairOptions()).pairs == pairs


def test_a_matrix_says_which_way_it_was_read(read):
    assert "set winner_is='column'" in read(MATRIX).notices[0]
    assert wins(read(MATRIX, winner_is="column")) == {pair[::-1]: n for pair, n in WINS.items()}


def test_matrices_as_numpy_and_pandas_give_them(write):
    square = np.array([[0, 6, 2], [4, 0, 5], [8, 0, 0]])
    numbered = {(row, column): n for (row, column), n in np.ndenumerate(square) if n}
    np.savetxt(text := io.StringIO(), square, delimiter=",")
    assert wins(bc.read_comparisons(write(text.getvalue()))) == numbered == wins(from_frame(pd.DataFrame(square)))
    assert wins(from_frame(pd.DataFrame(square).iloc[[1, 0, 2]])) == numbered
    long = pd.DataFrame([pair for pair, n in WINS.items() for _ in range(n)], columns=["winner", "loser"])
    assert wins(from_frame(pd.crosstab(long["loser"], long["winner"], margins=True))) == WINS
    long.loc[len(long)] = ["oak", "yew"]
    with pytest.warns(bc.DataWarning, match="Counted 'yew' among the items"):
        assert wins(from_frame(pd.crosstab(long["winner"], long["loser"]))) == WINS | {("oak", "yew"): 1}


@pytest.mark.parametrize("order", [["a", "b", "winner"], ["winner", "a", "b"], ["turns", "a", "b", "winner"]])
def test_winners_that_name_columns_make_no_matrix(order):
    table = pd.DataFrame({"a": ["m1", "m2"], "b": ["m2", "m3"], "winner": ["a", "b"], "turns": [[1], [2]]})
    assert wins(from_frame(table[order])) == {("m1", "m2"): 1, ("m3", "m2"): 1}


def test_counts_on_the_diagonal_are_set_aside(read):
    with pytest.warns(bc.DataWarning, match="3 cells on the diagonal"):
        assert wins(read('"","elm","fir","oak"\n"elm",70,6,2\n"fir",4,30,5\n"oak",8,0,9')) == WINS


def test_wins_keep_their_ties_and_their_places(read):
    pairs = read("home.team,away.team,home.wins,away.wins,draws\nelm,fir,3,1,2\nfir,oak,0,4,")
    assert pairs.sided
    assert wins(pairs) == {("elm", "fir"): 3, ("fir", "elm"): 1, ("elm", "fir", "tie"): 2, ("oak", "fir"): 4}
    assert read("a,b,wins_a,wins_b\nelm,fir,3,1\nfir,elm,2,2").sided


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("HomeTeam,AwayTeam,HomeGoals,AwayGoals\nelm,fir,10,9\nfir,oak,0,0\noak,elm,-1,2", {}),
        ("team1;team2;team2_score;team1_score\nelm;fir;1,25;1,5\nfir;oak;2;2,0\noak;elm;0,5;0", {}),
        ("left,right,score_a,score_b\nelm,fir,68,70\nfir,oak,71,71\noak,elm,75,69", {"winner_is": "lower"}),
        ("a,b,s,t,result\nelm,fir,2,1,2-1\nfir,oak,1,1,1-1\noak,elm,0,3,0-3", {"scores": ["s", "t"]}),
        ("old,new,new_score,old_score\nelm,fir,1,2\nfir,oak,1,1\noak,elm,3,0", {"left": "old", "right": "new"}),
        ("a,b,score_a,score_b\nfir,elm,1,2\noak,fir,1,1\nelm,oak,3,0", {"left": "b", "right": "a"}),
        ("a,b,winner,score_a,score_b\nelm,fir,a,0,1\nfir,oak,tie,0,1\noak,elm,b,1,0", {}),
        ("model_a,model_b,winner\nelm,fir,A>>B\nfir,oak,A=B\noak,elm,B>A", {}),
        ("model_a,model_b,verdict\nelm,fir,[[B<A]]\nfir,oak,[[C]]\noak,elm,[[B]]", {}),
        ("a,b,winner\nfir,elm,B>A\noak,fir,B=A\nelm,oak,A > B", {"left": "b", "right": "a"}),
        ("white,black,result\nelm,fir,1-0\nfir,oak,1/2-1/2\noak,elm,0-1", {}),
        ("home_team,away_team,result\nelm,fir,H\nfir,oak,D\noak,elm,A", {}),
        ("docA,docB,choice\nelm,fir,Doc A\nfir,oak,s\noak,elm,b", {"tie": "S"}),
        ("a,b,result\nelm,fir,2\nfir,oak,0\noak,elm,-1", {"left_won": [1, 2], "right_won": -1, "tie": 0}),
    ],
)
def test_scores_verdicts_and_own_words_say_who_won(read, text, options):
    assert rows(read(text, **options)) == GAMES


def test_notices_name_the_other_reading_of_two_numbers(read):
    text = "a,b,points_a,points_b\nelm,fir,6,4\nelm,oak,2,8\nfir,oak,5,0"
    assert "name them with wins=" in read(text).notices[0]
    assert wins(read(text, wins=["points_a", "points_b"])) == WINS
    text = text.replace("points", "wins")
    assert "name them with scores=" in read(text).notices[0]
    assert read(text, scores=["wins_a", "wins_b"]).n_votes == 3
    assert "such as 'B>>A', as one win" in read("left,right,winner\nelm,fir,B>>A").notices[0]


def test_a_point_beside_decimal_commas_marks_thousands(read):
    with pytest.warns(bc.DataWarning, match="'1.200' .* thousands"):
        assert rows(read("a;b;score_a;score_b\nelm;fir;1.200;950\nfir;oak;1,5;1,50\noak;elm;0;1")) == GAMES
    assert rows(read("a;b;score_a;score_b\nelm;fir;2;1.200\nfir;oak;1.5;1.5\noak;elm;0;1")) == GAMES


def test_codes_are_not_taken_for_numbered_items():
    table = games([1, 2, 3], [2, 1, 1], [1, 1, 2])
    assert from_frame(table, left_won=1, right_won=2).to_frame()["winner"].tolist() == ["left", "left", "right"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,x1,x2\nelm,fir,1,2", {}, "no column 'winner'.*--wins COL.*--scores COL"),
        ("a,b,wins_a,wins_b,goals_a,goals_b\nelm,fir,1,2,3,4", {}, "several pairs of columns"),
        ("a,b,wins\nelm,fir,3", {}, "not those of the other item"),
        ("a,b,winner\nelm,fir,s\nelm,fir,?", {}, r"own words \('s', '\?'\).*--tie"),
        ("a,b,winner\nelm,fir,0.73", {}, "probabilities or shares"),
        ("a,b,winner\nA,B,A>B\nB,A,A>B", {}, "could mean the item of that name"),
        ("a,b,win1,win2\nelm,fir,1.5,0.5", {}, "whole numbers of wins"),
        ("a,b,win1,win2\nelm,fir,1.000,5\nelm,oak,7,5", {}, "separator of thousands"),
        ("a,b,score1,score2\nelm,fir,off,0", {}, "a score must be a number, not 'off'"),
        ("a,b,winner,n,votes\nelm,fir,a,2,3", {}, "several columns that could be the count"),
        ("n,winner,loser\n1,p,q\n2,p,q\n3,q,p\n4,p,q", {}, "count votes or number the rows"),
        (",p,q,r\np,,1,2\nq,,,4\nr,,,", {}, "half of the matrix"),
        (",p,q,r,rate\np,0,1,2,60\nq,1,0,4,50\nr,1,2,0,40", {}, "only a column for 'rate'"),
        (",p,q\np,0,0.4\nq,0.6,0", {}, r"whole numbers of wins.*p_left'\.$"),
        (MATRIX, {"winner_is": "lower"}, "choose one of 'row', 'column'"),
        (MATRIX, {"tie": "s"}, "leave out left_won"),
        (MATRIX, {"question": "tone"}, "no column names criteria"),
        ("a,b,win1,win2\nelm,fir,1,2", {"wins": "win1"}, "give --wins once for each"),
        ("a,b,winner\nelm,fir,s", {"tie": "s", "left_won": "s"}, "two outcomes"),
    ],
)
def test_what_cannot_be_told_is_refused(read, text, options, message):
    with pytest.raises(bc.DataError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,winner,votes_a,votes_b\nelm,fir,a,3,1", "no votes from 'votes_a', 'votes_b'"),
        ("a,b,win1,win2,n\nelm,fir,3,1,6", "no votes from 'n'"),
        ("a,b,wins,losses\nelm,fir,3,1\nfir,elm,1,3", "comes again with its items and their wins swapped"),
    ],
)
def test_counts_that_may_be_lost_or_doubled_get_a_warning(read, text, message):
    with pytest.warns(bc.DataWarning, match=message):
        read(text)


@pytest.mark.parametrize("mark", ["", "NA", "#DIV/0!"])
@pytest.mark.parametrize(
    "text",
    [
        "a,b,winner\nelm,fir,a\nyew,fir,?",
        "winner,loser\nelm,fir\n?,yew",
        "winner,loser,Freq\nelm,fir,1\nyew,fir,?",
        "a,b,win1,win2\nelm,fir,1,0\nyew,fir,?,2",
        "a,b,score1,score2\nelm,fir,1,0\nyew,fir,?,?",
    ],
)
def test_marks_for_no_value_are_neither_votes_nor_items(read, text, mark):
    with pytest.warns(bc.DataWarning, match=r"Set aside 1 row without .*first at row 3"):
        pairs = read(text.replace("?", mark))
    assert (wins(pairs), list(pairs.items)) == ({("elm", "fir"): 1}, ["elm", "fir"])
    assert not mark or any(f"Read {mark!r} as no value" in notice for notice in pairs.notices)


def test_an_item_is_called_na_only_if_the_user_says_so(read):
    with pytest.raises(bc.DataError, match=r"an item is 'NA'.*missing=\[\]"):
        read("winner,loser\nZA,NA\nNA,ZA")
    assert wins(read("winner,loser\nZA,NA\nNA,ZA", missing=[])) == {("ZA", "NA"): 1, ("NA", "ZA"): 1}
    with pytest.warns(bc.DataWarning, match="1 row without a winner"):
        assert read("a,b,winner\nelm,fir,a\nelm,fir,skip", missing="skip").n_votes == 1


def test_a_covariate_keeps_its_numbers_beside_marks(read):
    pairs = read("left;right;winner;gap\np;q;p;1,5\np;q;q;NA\nq;p;p;#DIV/0!")
    np.testing.assert_array_equal(pairs.to_frame()["gap"], [1.5, np.nan, np.nan])
    assert pairs.notices == ("Read 'NA', '#DIV/0!' in column 'gap' as no value.",)


@pytest.mark.parametrize("column", ["criterion", "Aspect", "question"])
def test_criteria_are_not_pooled(read, write, column):
    text = f"prompt,{column},left,right,winner,gap\n1,tone,p,q,p,5\n1,facts,p,q,q,6\n2,Truth,p,q,q,7"
    with pytest.raises(bc.DataError, match=r"several criteria: 'tone', 'facts', 'Truth'.*--question tone"):
        read(text)
    with pytest.raises(bc.DataError, match="there is no question 'style'"):
        read(text, question=["tone", "style"])
    assert wins(read(text, question="tone")) == {("p", "q"): 1}
    pairs = read(text, question=["facts", "truth"])
    assert (wins(pairs), pairs.to_frame()["gap"].tolist()) == ({("q", "p"): 2}, [6, 7])
    assert "left out 1 row on 'tone'" in pairs.notices[-1]
    shared = {"question": ["facts", "truth"]}
    assert read_either([write(text)], VoteOptions(**shared), PairOptions(**shared)).pairs == pairs


def test_a_question_that_splits_no_task_is_no_criterion(read):
    assert read("question_id,question,left,right,winner\n1,Why?,p,q,p\n1,Why?,p,q,q\n2,How?,p,q,q").n_votes == 3
    text = "question,left,right,winner\ntone,p,q,p\nfacts,p,q,q"
    assert (read(text).n_tasks, wins(read(text, question="facts"))) == (2, {("q", "p"): 1})


def test_criteria_in_separate_files_are_not_pooled(write):
    paths = [write(f"aspect,left,right,winner\n{name},p,q,p", f"{name}.csv") for name in ("tone", "facts")]
    with pytest.raises(bc.DataError, match="several criteria"):
        bc.read_comparisons(paths)


def test_an_export_has_its_own_words_and_questions(write):
    path = write(
        "HITId,AssignmentId,WorkerId,Input.n,Input.aspect,Input.docA,Input.docB,Answer.best,Answer.worst\n"
        "1,s1,w,7,tone,elm,fir,a,b\n2,s2,w,9,tone,fir,oak,s,s\n3,s3,w,4,tone,oak,elm,b,a\n4,s4,w,2,facts,oak,fir,a,b\n"
    )
    pairs = bc.read_comparisons(path, tie="s", question=["best", "tone"])
    assert (rows(pairs), pairs.n_votes) == (GAMES, 3)


def test_a_count_is_a_weight(read, tmp_path):
    pairs = read(f"player1,player2,win1,win2\nelm,fir,{3 * 10**12},{10**12}")
    bc.BradleyTerry().fit(pairs).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path / "fit.nc").update(pd.DataFrame({"winner": ["fir"], "loser": "elm", "n": 10**12}))
    assert fit.data.n_votes == 5 * 10**12
    assert fit.scores["elm"] - fit.scores["fir"] == pytest.approx(np.log(3 / 2), abs=1e-4)


def test_a_batch_that_the_left_item_always_wins_keeps_its_sides():
    old = games(["p", "q", "p"], ["q", "r", "r"], ["left", "right", "right"], count=[9, 8, 7])
    batch = games(["r", "q"], ["p", "p"], "left", count=[6, 6])
    with pytest.warns(bc.DataWarning, match="Kept the sides of the new comparisons"):
        pairs = bc.BradleyTerry().fit(old).update(batch).data
    assert pairs.sided
    assert pairs == from_frame(pd.concat([old, batch]))
    assert not any("arranged" in notice for notice in pairs.notices)
    pairs = bc.BradleyTerry().fit(batch).update(old).data
    assert (pairs.n_votes, pairs.sided) == (36, False)


def test_a_reversed_win_without_sides_is_not_taken_for_one_sent_again():
    old = pd.DataFrame({"winner": ["p", "q"], "loser": ["q", "p"], "worker": ["u", "v"], "task": 1})
    with pytest.warns(bc.DataWarning, match="Added 1 vote by a worker on the same task"):
        assert bc.BradleyTerry().fit(old).update(old[:1].assign(winner="q", loser="p")).data.n_votes == 3
