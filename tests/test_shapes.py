"""Tables that are transposed, lack a header, nest their votes or ask several questions; and cells that are no votes."""

import json

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc

WORKERS = ["ann", "bo", "cy"]
WIDE = pd.DataFrame(
    [list(row) for row in ["xxx", "yyy", "zzz", "xxy", "yyy", "zzz", "xxx", "yzy", "zzz", "xxx", "yyy", "zxz"]],
    pd.RangeIndex(1, 13),
    WORKERS,
)
LONG = WIDE.rename_axis("task").reset_index().melt("task", var_name="worker", value_name="label")
VOTES = bc.Votes.from_frame(LONG)
RATINGS = WIDE.replace({"x": "1", "y": "2", "z": "3"}).rename_axis("item")


def rated(*cells):
    ratings = RATINGS.copy()
    ratings.iloc[: len(cells), 1] = cells
    return ratings


@pytest.mark.parametrize(
    ("content", "usual"),
    [(WIDE.T.to_csv(), "wide"), (LONG[["worker", "task", "label"]].to_csv(header=False, index=False), "triples")],
)
def test_unnamed_tasks_and_workers_are_swapped_if_only_then_votes_agree(write, content, usual):
    with pytest.warns(bc.DataWarning, match=f"workers of votes.csv to come first.*'transposed'.*'{usual}'"):
        assert bc.read_votes(write(content)) == VOTES
    assert bc.read_votes(write(content), layout="transposed") == VOTES
    assert bc.read_votes(write(content), layout=usual).tasks.tolist() == WORKERS


def test_named_tasks_are_never_swapped(write):
    assert bc.read_votes(write(WIDE.T.to_csv(index_label="item"))).tasks.tolist() == WORKERS


def test_many_rows_that_agree_by_column_only_get_a_warning(write):
    path = write(pd.concat([WIDE.T] * 5, ignore_index=True).to_csv(index_label="who"))
    with pytest.warns(bc.DataWarning, match="may be swapped.*'transposed'.*name 'who' with task="):
        votes = bc.read_votes(path)
    assert votes == bc.read_votes(path, task="who")
    assert bc.read_votes(path, layout="transposed").n_workers == 15


def test_noise_is_read_as_it_stands(write):
    rng = np.random.default_rng(0)
    for shape in [(3, 12), (4, 6), (12, 3), (6, 4)] * 2:
        rows = pd.DataFrame(rng.integers(0, 4, shape)).add_prefix("p")
        assert bc.read_votes(write(rows.to_csv())).n_tasks == shape[0]


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("rows", [WIDE, RATINGS, RATINGS.assign(di=RATINGS["ann"]), WIDE.assign(di=None, ed=None)])
def test_a_wide_table_needs_no_header(write, rows, has_ids):
    rows = rows.set_axis(range(1, rows.shape[1] + 1), axis=1)
    expected = bc.read_votes(write(rows.to_csv(index_label="task"), "named.csv"))
    assert bc.read_votes(write(rows.to_csv(header=False, index=has_ids))) == expected


def test_a_first_row_of_few_votes_is_no_title(write):
    assert bc.read_votes(write("t1,x,,,\nt2,x,x,y,x\nt3,y,y,y,y\nt4,x,x,,x\n")).n_votes == 12


def test_a_first_row_that_may_be_votes_or_names_has_an_option_for_each(write):
    path = write("1,2,3,4\n1,1,2,1\n4,4,4,3\n3,3,2,3\n1,1,1,1\n")
    with pytest.raises(bc.DataError, match=r"lack a header.*'matrix'.*'wide'"):
        bc.read_votes(path)
    assert [bc.read_votes(path, layout=layout).n_votes for layout in ("matrix", "wide")] == [20, 16]


NESTINGS = {
    "lists": lambda votes: {"annotators": list(votes), "labels": list(votes.values()), "label": "x"},
    "singular lists": lambda votes: {"worker": list(votes), "label": list(votes.values())},
    "an object of lists": lambda votes: {"all": {"worker_id": list(votes), "answer": list(votes.values())}},
    "joined": lambda votes: {"raters": ", ".join(votes), "ratings": ";".join(votes.values())},
    "records": lambda votes: {"done": [{"id": 7, "user_id": w, "value": x} for w, x in votes.items()]},
    "mapping of records": lambda votes: {"votes": {w: {"label": x, "seconds": 5} for w, x in votes.items()}},
    "mapping": lambda votes: {"text": "a, b", "annotations": votes, "scores_by_model": {"x": 0.5, "y": 0.5}},
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_votes_nested_in_a_record(write, nesting):
    records = [{"id": task, **NESTINGS[nesting](votes.to_dict())} for task, votes in WIDE.iterrows()]
    assert bc.read_votes(write(json.dumps(records), "votes.json")) == VOTES
    if nesting != "an object of lists":
        assert bc.read_votes(write(pd.DataFrame(records).to_csv(index=False))) == VOTES


def test_lists_as_numpy_prints_them_and_under_any_name(write):
    rows = pd.DataFrame({"doc": WIDE.index, "who": str(np.array(WORKERS)), "says": list(map(str, WIDE.to_numpy()))})
    assert bc.read_votes(write(rows.to_csv(index=False)), worker="who", label="says") == VOTES


@pytest.mark.parametrize("key", ["task", "worker"])
def test_lists_of_records_by_task_or_by_worker(write, key):
    lists = {str(name): rows.drop(columns=key).to_dict("records") for name, rows in LONG.groupby(key)}
    assert bc.read_votes(write(json.dumps(lists), "votes.json")) == VOTES
    assert bc.read_votes(write(json.dumps([{key: k, "votes": v} for k, v in lists.items()]), "votes.json")) == VOTES


def test_a_list_of_labels_is_by_unknown_workers_unless_it_may_be_tags(write):
    path = write(json.dumps([{"id": task, "labels": list(votes)} for task, votes in WIDE.iterrows()]), "votes.json")
    assert bc.read_votes(path) == bc.Votes.from_frame(LONG, worker=False)
    with pytest.raises(bc.DataError, match="no column 'worker'"):
        bc.read_votes(write('[{"id": 1, "labels": ["x", "y"]}, {"id": 2, "labels": ["y"]}]', "tags.json"))


def test_each_list_of_records_is_a_question(write):
    record = {"id": 1, "tone": [{"rater": "ann", "label": "x"}], "topic": [{"rater": "ann", "label": "y"}]}
    path = write(json.dumps([record]), "votes.json")
    with pytest.raises(bc.DataError, match=r"several questions: 'tone'.*'topic'"):
        bc.read_votes(path)
    assert bc.read_votes(path, question="topic").classes.tolist() == ["y"]


@pytest.mark.parametrize("names", ["{question}_{worker}", "{worker}.{question}", "main {question} {worker}"])
def test_columns_named_by_question_and_worker(write, names):
    both = pd.concat({"topic": WIDE, "tone": WIDE.set_axis(np.roll(WIDE.index, 1))}, axis=1).sort_index()
    both.columns = [names.format(question=question, worker=worker) for question, worker in both.columns]
    path = write(both.to_csv(index_label="doc"))
    with pytest.raises(bc.DataError, match=r"several questions: '(main )?topic'"):
        bc.read_votes(path)
    assert bc.read_votes(path, question="main " * ("main" in names) + "topic") == VOTES
    assert bc.read_votes(path, layout="wide").n_workers == 6


def test_lists_and_reasons_beside_the_votes_are_no_votes(write):
    rows = WIDE.assign(annotators=str(WORKERS), tokens="['a', 'b', 'c']")
    assert bc.read_votes(write(rows.to_csv(index_label="id"))) == VOTES
    rows = WIDE.add_suffix("_label").assign(**{f"{w}_why": [f"{w} saw {n}" for n in WIDE.index] for w in WORKERS})
    assert bc.read_votes(write(rows.to_csv(index_label="id"))).n_votes == 36


def test_workers_whose_names_form_a_grid_stay_workers_if_all_agree(write):
    rows = WIDE.assign(di=WIDE["ann"]).set_axis(["big_hot", "big_cold", "small_hot", "small_cold"], axis=1)
    assert bc.read_votes(write(rows.to_csv(index_label="item"))).n_workers == 4


@pytest.mark.parametrize("word", ["NA", "#DIV/0!", "#N/A", "#WERT!"])
def test_a_gap_among_numbers_is_no_vote(write, word):
    wide = rated(word, None)
    long = wide.reset_index().melt("item", var_name="worker", value_name="label").dropna()
    for content in (wide.to_csv(), long.to_csv(index=False)):
        with pytest.warns(bc.DataWarning, match=f"Set aside 1 cell of '{word}'"):
            votes = bc.read_votes(write(content))
        assert (votes.n_votes, votes.classes.tolist()) == (34, [1, 2, 3])
        assert word in bc.read_votes(write(content), missing=[]).classes
        assert bc.read_votes(write(content), order=["1", "2", "3", word]).n_votes == 35
    with pytest.warns(bc.DataWarning, match=f"'{word}' as no answer .*gold.csv"):
        votes = bc.read_votes(write(RATINGS.to_csv()), gold=write(f"task,label\n1,{word}\n2,3\n", "gold.csv"))
    assert votes.gold.to_dict() == {2: 3}


@pytest.mark.parametrize(("mark", "n_cells"), [("-1", 6), ("99", 6), ("-99", 6), ("999.0", 1), ("9", 4), ("33", 1)])
def test_a_number_outside_the_scale_gets_a_warning(write, mark, n_cells):
    path, number = write(rated(*[mark] * n_cells).to_csv()), int(float(mark))
    with pytest.warns(bc.DataWarning, match=f"Counted {number} as a label .*row 2.*--missing {number}.*--order="):
        classes = bc.read_votes(path).classes.tolist()
    assert bc.read_votes(path, order=classes).n_votes == 36
    with pytest.warns(bc.DataWarning, match="Set aside"):
        assert bc.read_votes(path, missing=[number]).n_votes == 36 - n_cells


def test_the_advice_on_a_mark_keeps_the_other_gaps(write):
    with pytest.warns(bc.DataWarning) as caught:
        bc.read_votes(write(rated("99", "NA").to_csv()))
    assert "--missing 99 --missing 'NA'" in str(caught[-1].message)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (-2, -1, 0), (0, 50, 100), (1, 2, 10), (101, 102, 201)])
def test_real_scales_get_no_warning(write, scale):
    assert bc.read_votes(write(WIDE.map(dict(zip("xyz", scale, strict=True)).get).to_csv())).n_votes == 36


def test_a_worker_may_write_numbers_in_another_way(write):
    expected = bc.read_votes(write(RATINGS.to_csv()))
    assert bc.read_votes(write(RATINGS.assign(ann=RATINGS["ann"] + "E+00").to_csv())) == expected
    assert bc.read_votes(write(RATINGS.set_axis(pd.Index([None] * 12, name="item")).to_csv())) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,ann,bo,cy\n", "a header and no rows"),
        ("item,ann,bo,cy\n,-,-,-\n1,x,x,y\n2,y,y,y\n", "task is missing in 1 row .*row 2"),
        ('id,workers,labels\n1,"[1, 2]","[5, 5]"\n2,"[1, 2]",[5]\n', "row 3 .* 2 workers but 1 label"),
        ('id,workers,labels\n1,[1],[5]\n2,"[1, 2]","[5, 5"\n', "'labels' in row 3 .* cut short"),
        ('id,worker,label\n1,"[1, 2]",x\n', "is a list, but the label is not"),
        ("task,label\n1,x\n1,y\n", "--worker ''"),
        (",oak,elm,fir\noak,,4,1\nelm,2,,5\nfir,3,1,\n", "matrix of wins.*bc.rank"),
        ("a,b,won,lost\np,q,3,1\np,r,4,0\np,s,2,2\nq,r,1,3\nq,s,0,4\nr,s,3,1\n", "never agree.*bc.rank"),
        ("id,host,guest,end\n1,p,q,H\n2,q,r,A\n3,r,p,H\n4,q,p,D\n5,p,r,H\n", "never agree.*bc.rank"),
    ],
)
def test_bad_tables_name_their_cause(write, content, message):
    with pytest.raises(bc.DataError, match=message):
        bc.read_votes(write(content))


def test_the_fence_around_a_table_is_no_vote(write):
    assert bc.read_votes(write("```csv\nann,bo\ncat,cat\ndog,dog\ncat,dog\ndog,dog\n```\n")).n_votes == 8


@pytest.mark.parametrize("word", ["n/a", "-", "."])
def test_other_words_for_no_answer_leave_a_scale_whole(write, word):
    with pytest.warns(bc.DataWarning, match="as no answer"):
        votes = bc.read_votes(write(f"task,worker,label\n1,a,1\n1,b,2\n2,a,3\n2,b,{word}\n"))
    assert (votes.n_votes, votes.ordered) == (3, True)


@pytest.mark.filterwarnings("ignore:Merged labels")
@pytest.mark.parametrize(("plain", "wide"), [("1", "\uff11"), ("ok", "\uff4f\uff4b")])
def test_a_label_in_wide_letters_is_the_same_label(write, plain, wide):
    rows = "task,worker,label\n1,a,{0}\n1,b,{0}\n2,a,{1}\n2,b,2\n"
    assert bc.read_votes(write(rows.format(plain, wide))) == bc.read_votes(write(rows.format(plain, plain)))
