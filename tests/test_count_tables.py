"""Files of counts: by pattern of votes, by pair of labels, by class, and in a long table."""

import json

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc

PATTERNS = "ann,bo,{}\nno,no,1000000000\nno,yes,3\nyes,no,0\nyes,yes,20\n"
COUNTS = pd.DataFrame(
    [[4, 0, 0], [0, 3, 1], [0, 0, 4], [2, 2, 0], [0, 4, 0], [1, 0, 3]], list("pqrstu"), ["correct", "unsure", "wrong"]
).rename_axis("task")
LONG = COUNTS.reset_index().melt("task", var_name="label", value_name="count").query("count > 0")


def by_pair(votes):
    """Return how many tasks have each pair of labels, in the order of the workers' names."""
    labels = np.empty((len(votes.tasks), 2), object)
    labels[votes.task_codes, votes.worker_codes] = votes.classes[votes.label_codes]
    return dict(zip(map(tuple, labels), votes.task_counts, strict=True))


@pytest.mark.parametrize(("name", "options"), [("Freq", {}), ("n", {"layout": "wide"}), ("cases", {"count": "cases"})])
def test_counts_of_patterns_are_weights(write, name, options):
    votes = bc.read_votes(write(PATTERNS.format(name)), **options)
    assert by_pair(votes) == {("no", "no"): 10**9, ("no", "yes"): 3, ("yes", "yes"): 20}
    assert "Set aside 1 row with a count of 0." in votes.notices


@pytest.mark.parametrize(
    ("content", "name", "n_counted"),
    [
        ("word,ann,bo,frequency\nup,x,x,30\nat,x,y,7\nin,y,y,5\n", "frequency", 84),
        ("task,worker,label,n\n1,a,x,9\n1,b,x,9\n2,a,y,5\n2,b,y,5\n3,a,y,5\n3,b,x,5\n", "n", 38),
    ],
)
def test_a_column_that_may_be_counts_gets_a_warning(write, content, name, n_counted):
    with pytest.warns(bc.DataWarning, match=f"Did not read column '{name}'.*--count ''"):
        assert bc.read_votes(write(content)).n_votes == 6
    assert bc.read_votes(write(content), count=False).n_votes == 6
    assert bc.read_votes(write(content), count=name).n_votes == n_counted


def test_a_number_of_votes_and_a_worker_called_n_are_no_counts(write):
    assert bc.read_votes(write("ann,bo,cy,n\nx,x,,2\nx,y,y,3\ny,y,y,3\n")).n_tasks == 3
    assert bc.read_votes(write("item,L,M,N\n1,1,1,2\n2,2,2,2\n3,1,2,1\n")).workers.tolist() == ["L", "M", "N"]


@pytest.mark.parametrize(
    ("content", "workers"),
    [
        (",yes,no\nyes,30,2\nno,0,11\n", ["columns", "rows"]),
        ("bo \\ ann,no,yes,Total\nyes,2,30,32\nno,11,,11\nTotal,13,30,43\n", ["ann", "bo"]),
        ("no,yes,,note\n11,0,no,a\n2,30,yes,b\n", ["columns", "rows"]),
        ("bo,no,yes,All\nno,11,0,11\nyes,2,30,32\nAll,13,30,43\n", ["columns", "rows"]),
    ],
)
def test_a_cross_table(write, content, workers):
    votes = bc.read_votes(write(content))
    assert by_pair(votes) == {("yes", "yes"): 30, ("no", "yes"): 2, ("no", "no"): 11}
    assert votes.workers.tolist() == workers


def test_a_square_table_without_agreement_has_an_option_for_each_reading(write):
    path = write(",ann,bo,cy\nann,3,4,4\nbo,2,2,1\ncy,5,5,4\n")
    with pytest.warns(bc.DataWarning, match="for a cross table.*'cross'.*'wide'"):
        votes = bc.read_votes(path)
    assert votes == bc.read_votes(path, layout="cross")
    assert bc.read_votes(path, layout="wide").n_votes == 9
    assert bc.read_votes(write(",1,2\n1,40,3\n2,5,20\n")).n_tasks == 68
    assert bc.read_votes(write(",1,2,3\n1,5,4,5\n2,1,1,2\n3,3,3,3\n")).n_tasks == 3


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (COUNTS.to_csv(), {}),
        (COUNTS.assign(raters=4, entropy=np.linspace(0.1, 0.9, 6)).to_csv(), {}),
        (COUNTS.replace(0, None).to_csv(), {"layout": "counts"}),
        (json.dumps([{"id": task, "votes": row.to_dict()} for task, row in COUNTS.iterrows()]), {}),
        (LONG.to_csv(index=False), {}),
        (LONG.rename(columns={"count": "votes"}).to_csv(index=False), {"count": "votes"}),
        (LONG.loc[LONG.index.repeat(LONG["count"]), ["task", "label"]].to_csv(index=False), {"worker": False}),
    ],
)
def test_counts_by_class(write, content, options):
    votes = bc.read_votes(write(content, "votes"), **options)
    assert (votes.tally().tolist(), votes.classes.tolist()) == (COUNTS.to_numpy().tolist(), list(COUNTS))
    assert votes.is_anonymous.all()


def test_counts_with_uneven_sums_get_a_warning_with_both_readings(write):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(3, 30, 30), rng.dirichlet([0.3] * 3, 30))
    path = write(pd.DataFrame(counts, columns=[*"abc"]).assign(text="hi").to_csv(index_label="doc"))
    with pytest.warns(bc.DataWarning, match=r"for counts.*'counts'.*'wide', task \(--task\) to 'doc'.* 'text'"):
        assert bc.read_votes(path).tally().tolist() == counts.tolist()
    assert bc.read_votes(path, layout="counts").tally().tolist() == counts.tolist()
    assert bc.read_votes(path, layout="wide", task="doc", carry="text", missing=[]).n_votes == counts.size


def test_numbers_that_only_may_be_counts_are_labels_with_a_warning(write):
    with pytest.warns(bc.DataWarning, match="for labels, though they may be counts"):
        assert bc.read_votes(write("id,a,b\n1,9,0\n2,0,12\n3,0,0\n4,7,1\n5,1,0\n6,0,8\n"), missing=[]).n_votes == 12


def test_the_counts_may_come_first(write):
    assert bc.read_votes(write("n,ann,bo\n30,x,x\n7,x,y\n5,y,y\n")).n_tasks == 42


def test_gaps_in_a_sparse_table_are_no_counts_of_zero(write):
    rng = np.random.default_rng(0)
    ratings = rng.permuted(np.tile([1, 1, 1, 0, 0, 0, 0, 0], (40, 1)), axis=1) * rng.integers(4, 6, (40, 8))
    with pytest.warns(bc.DataWarning, match="'NA' as no answer"):
        assert bc.read_votes(write(pd.DataFrame(ratings).add_prefix("p").replace(0, "NA").to_csv())).n_votes == 120


def test_counts_by_worker_beside_a_file_without_counts(write):
    counted = write("task,worker,label,count\n1,ann,x,3\n1,ann,y,1\n2,bo,y,2\n")
    votes = bc.read_votes([counted, write("task,worker,label\n2,ann,x\n", "more.csv")])
    assert (votes.tally().tolist(), votes.n_rows) == ([[3, 1], [1, 2]], 4)


@pytest.mark.parametrize(("on", "off"), [(1, 0), (True, False), ("x", "")])
def test_a_mark_under_one_class_is_a_vote(write, on, off):
    path = write(f"id,rater,text,cat,dog\n1,ann,a,{on},{off}\n1,bo,a,{off},{on}\n2,ann,b,{on},{off}\n")
    assert bc.read_votes(path).to_frame().to_numpy().tolist() == [
        [1, "ann", "cat"],
        [1, "bo", "dog"],
        [2, "ann", "cat"],
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (PATTERNS.format("n").replace(",3", ",2.5"), {}, "whole number, not '2.5' .*row 3"),
        (PATTERNS.format("n").replace(",3", ","), {}, "whole number.*row 3"),
        (PATTERNS.format("n"), {"count": "m"}, "no column 'm'"),
        ((COUNTS / 4).to_csv(), {}, "shares of votes"),
        (
            "id,a,b,c\n" + "".join(f"{n},{row}\n" for n, row in enumerate(["1,2,3", "3,1,2", "2,3,1"] * 2)),
            {},
            "same sum",
        ),
        ("task,who,label,count\n1,a,x,2\n", {}, "no column 'worker'"),
        ("worker,q1,q2,n\na,x,y,2\nb,x,x,3\n", {"count": "n"}, "cannot count the rows"),
    ],
)
def test_bad_counts_name_their_cause(write, content, options, message):
    with pytest.raises(bc.DataError, match=message):
        bc.read_votes(write(content), **options)


def test_inspect_shows_counts(write, run):
    code, shown, _ = run("inspect", write(PATTERNS.format("cases")), "--count", "cases", "--worker", "")
    assert (code, "1,000,000,023 tasks by unknown workers" in shown, "'yes' 43" in shown) == (0, True, True)


def test_uneven_counts_whose_zeros_are_left_empty_are_not_silently_taken_for_workers(write):
    path = write("task,cat,dog,bird\nt0,14,1,\nt1,,9,2\nt2,1,,22\nt3,17,,6\nt4,,1,14\nt5,4,1,\nt6,2,31,\n")
    with pytest.warns(bc.DataWarning, match="may be counts"):
        bc.read_votes(path)
    assert bc.read_votes(path, layout="counts").n_votes == 125


def test_patterns_carry_their_other_columns(write):
    votes = bc.read_votes(write("ann,bo,note,n\nno,no,easy,50\nno,yes,odd,3\nyes,yes,clear,9\n"), carry="note")
    assert (votes.n_tasks, votes.carried["note"].tolist()) == (62, ["easy", "odd", "clear"])
