"""Tables that look like another kind: counts against ratings, and columns that only seem to count."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import table

QUIET = pytest.mark.filterwarnings("ignore::bayescrowd.DataWarning")


def uneven_counts(n_tasks, classes, most, seed):
    rng = np.random.default_rng(seed)
    shares = 0.25 / len(classes) + 0.75 * np.eye(len(classes))[rng.integers(len(classes), size=n_tasks)]
    counts = rng.multinomial(rng.integers(most // 5, most, n_tasks), shares)
    return pd.DataFrame(counts, [f"t{n}" for n in range(n_tasks)], classes).rename_axis("task")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_tasks", "classes", "most"), [(12, "abc", 15), (40, ["yes", "no"], 30), (60, "abcd", 80)])
def test_counts_with_uneven_sums_are_no_ratings(write, n_tasks, classes, most, seed):
    counts = uneven_counts(n_tasks, list(classes), most, seed)
    with pytest.warns(bc.DataWarning, match="for counts"):
        assert bc.read_votes(write(counts.to_csv())).n_votes == counts.to_numpy().sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("top", [4, 10, 20])
def test_ratings_from_zero_are_no_counts(write, top, seed):
    rng = np.random.default_rng(seed)
    ratings = (top * (rng.beta(1, 2, (15, 1)) + rng.normal(0, 0.12, (15, 4)))).round().clip(0, top).astype(int)
    path = write(pd.DataFrame(ratings, columns=["ann", "bo", "cy", "di"]).rename_axis("item").to_csv())
    assert bc.read_votes(path, order=range(top + 1)).n_workers == 4


@QUIET
def test_only_the_classes_of_a_table_of_counts_are_counted(write):
    counts = uneven_counts(30, ["good", "average", "bad"], 12, 0)
    more = {"raters": counts.sum(axis=1), "class": counts.to_numpy().argmax(axis=1), "year": 2000 + np.arange(30) % 9}
    for layout in (None, "counts"):
        votes = bc.read_votes(write(counts.assign(**more).to_csv()), layout=layout)
        assert (votes.n_votes, votes.n_tasks, list(votes.classes)) == (more["raters"].sum(), 30, sorted(counts))
    headless = bc.read_votes(write(counts.to_csv(header=False, index=False)), layout="counts")
    assert (headless.n_votes, list(headless.classes)) == (more["raters"].sum(), [0, 1, 2])
    medals = bc.read_votes(write("task,gold,silver,bronze\n" + "a,5,1,0\nb,0,6,0\nc,1,0,5\nd,6,0,0\ne,0,2,4\n"))
    assert medals.n_votes == 30


@QUIET
@pytest.mark.parametrize("numbers", [range(1, 7), [3, 3, 4, 3, 3, 4], [40, 7, 0, 12, 3, 9], [0.5, 1, 1, 1, 2, 1]])
def test_other_numbers_under_the_name_of_a_count_are_no_weights(write, numbers):
    rows = table([1, 1, 1, 2, 2, 2], list("abcabc"), list("xxyyyx")).assign(n=numbers)
    assert bc.read_votes(write(rows.to_csv(index=False))).n_votes == bc.Votes.from_frame(rows).n_votes == 6


def test_a_worker_called_n_and_numbered_rows_are_no_counts(write):
    assert bc.Votes.from_wide(pd.DataFrame({"L": [1, 2, 3], "M": [1, 2, 2], "N": [1, 3, 3]})).n_workers == 3
    assert bc.Votes.from_wide(pd.DataFrame({"task": ["p", "q"], "ann": [1, 2], "n": [2, 2]})).n_tasks == 2
    assert bc.Votes.from_wide(pd.DataFrame([[30, 1, 1], [5, 1, 2]]), count=0).n_tasks == 35
    votes = bc.read_votes(write("N,ann,bo\n1,x,x\n2,x,y\n3,y,x\n4,y,y\n"))
    assert (votes.n_tasks, votes.n_votes) == (4, 8)


@pytest.mark.parametrize(
    ("content", "n_votes"),
    [
        ("ann,bo,cases\nno,no,70\nno,yes,6\nyes,no,4\nyes,yes,20\n", 200),
        ("Anzahl,ann,bo\n30,1,1\n6,1,2\n6,2,1\n50,2,2\n7,2,3\n1,3,3\n", 200),
        ("task,label,votes\nt1,cat,9\nt1,dog,1\nt2,cat,2\nt2,dog,8\n", 20),
    ],
)
def test_counts_under_any_name_are_found_with_a_warning(write, content, n_votes):
    with pytest.warns(bc.DataWarning, match="that each row stands for"):
        assert bc.read_votes(write(content)).n_votes == n_votes


@pytest.mark.parametrize(
    ("content", "classes"),
    [
        (";ja;nein;Summe\nja;20;5;25\nnein;4;21;25\nSumme;24;26;50\n", ["ja", "nein"]),
        (",none,all\nnone,20,5\nall,4,21\n", ["all", "none"]),
        (",B: yes,B: no\nA: yes,20,5\nA: no,4,21\n", ["no", "yes"]),
        ('"","X1","X2"\n"1",20,5\n"2",4,21\n', [1, 2]),
        (",1,2,3,4,5\n1,9,1,0,0,0\n2,1,8,1,0,0\n3,0,1,8,1,0\n4,0,0,1,8,1\n5,0,0,0,1,9\n", [1, 2, 3, 4, 5]),
    ],
)
@QUIET
def test_a_cross_tables_totals_go_by_their_sums_and_its_labels_by_their_sense(write, content, classes):
    votes = bc.read_votes(write(content))
    assert (votes.n_tasks, votes.n_workers, list(votes.classes)) == (50, 2, classes)


def test_a_count_that_may_be_in_thousands_is_refused(write):
    with pytest.raises(bc.DataError, match="may or may not be in thousands"):
        bc.read_votes(write("ann;bo;count\nyes;yes;2.000\nyes;no;30\nno;no;1.000\n"))


@QUIET
def test_a_later_table_of_counts_adds_replaces_or_is_refused(write):
    counts = uneven_counts(20, list("abc"), 15, 0)
    later = bc.read_votes(write((counts + 1).to_csv()), layout="counts")
    fit = bc.aggregate(bc.read_votes(write(counts.to_csv()), layout="counts"), "mv")
    with pytest.warns(bc.DataWarning, match="by unknown workers on the same task"):
        assert fit.update(later).data.n_votes == fit.data.n_votes + later.n_votes
    assert fit.update(later, repeats="last").data == later
    first, second = (bc.read_votes(write(x.to_csv(index=False)), layout="counts") for x in (counts, counts + 1))
    with pytest.raises(bc.DataError, match="no task column"):
        bc.aggregate(first, "mv").update(second)


def test_unknown_workers_who_agree_are_not_called_guessers(write):
    votes = bc.read_votes(write(uneven_counts(8, list("abc"), 15, 0).to_csv()), layout="counts")
    with warnings.catch_warnings(action="error"):
        assert bc.verdicts(bc.aggregate(votes, "ds"))["accuracy"].item() > 0.7


def test_criteria_under_another_name_are_not_pooled_but_categories_of_prompts_are():
    rows = pd.DataFrame({"task": [1, 1, 2, 2], "left": "x", "right": "y", "winner": list("xyxy")})
    by_metric = rows.assign(metric=["fluency", "safety"] * 2)
    with pytest.raises(bc.DataError, match="several criteria"):
        bc.Comparisons.from_frame(by_metric)
    assert bc.Comparisons.from_frame(by_metric, question="safety").n_votes == 2
    assert bc.Comparisons.from_frame(rows.assign(category=["math", "math", "code", "code"])).n_votes == 4


def test_a_weight_of_comparisons_is_no_count_unless_named(write):
    with pytest.warns(bc.DataWarning, match="--count"):
        assert bc.read_comparisons(path := write("winner,loser,weight\nx,y,74\ny,z,86\n")).n_votes == 2
    assert bc.read_comparisons(path, count="weight").n_votes == 160


def test_a_models_predictions_beside_the_votes_are_no_votes(write):
    record = '{"id": %d, "predictions": [{"user": "m", "label": "x"}], "votes": [{"user": "a", "label": "y"}]}\n'
    assert list(bc.read_votes(write(record % 1 + record % 2, "votes.jsonl")).workers) == ["a"]


def test_prodigys_spans_are_refused_without_tokens_too(write):
    line = '{"_task_hash": 1, "audio_spans": [{"start": 0, "end": 2}], "answer": "accept", "_annotator_id": "%s"}\n'
    with pytest.raises(bc.DataError, match="spans or regions"):
        bc.read_votes(write(line % "ann" + line % "bo", "votes.jsonl"))


def test_triples_in_another_order_are_refused(write):
    with pytest.raises(bc.DataError, match=r"third column of .* behaves like the task"):
        bc.read_votes(write("".join(f"{'xy'[n % 2]} c{w} i{n}\n" for w in (1, 2) for n in range(9))))
