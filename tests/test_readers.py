"""Long and wide tables, the spelling of ids and labels, and gold files."""

import io

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.exports import workbook
from tests.helpers import table

CLEAN = "task,worker,label\n1,ann,cat\n1,bo,dog\n2,ann,cat\n"
WIDE = "task,ann,bo,cy\n1,cat,cat,dog\n2,dog,,dog\n3,cat,dog,cat\n4,,dog,dog\n5,dog,dog,cat\n6,cat,cat,\n"
LONG = pd.read_csv(io.StringIO(WIDE)).melt("task", var_name="worker", value_name="label").dropna()


def labelled(*labels, separator=","):
    return "task,worker,label\n".replace(",", separator) + "".join(
        separator.join(["1", f"w{n}", f"{label}\n"]) for n, label in enumerate(labels)
    )


def with_column(content, name, *cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(content.splitlines(), (name, *cells), strict=True))


def long_in_numbers(n_docs, n_people):
    rows = pd.MultiIndex.from_product([range(1, n_docs + 1), range(1, n_people + 1)], names=["doc", "person"])
    scores = pd.Series(np.random.default_rng(0).integers(1, 6, len(rows)), rows, name="score")
    return scores.sample(frac=1, random_state=0).reset_index().to_csv(index_label="id")


def test_ids_and_labels_stay_as_typed(write):
    votes = bc.read_votes(write("task,worker,label\n007,9007199254740993,NA\n7,9007199254740992,None\n"))
    assert votes.to_frame().to_numpy().tolist() == [["007", 9007199254740993, "NA"], ["7", 9007199254740992, "None"]]


@pytest.mark.parametrize("odd", ["007", "-0", "0x1F", "+7", "7.0", "1e3", str(10**18), str(2**64)])
def test_one_odd_id_far_down_keeps_all_as_typed(write, odd):
    tasks = [*map(str, range(150)), odd]
    assert bc.read_votes(write(table(tasks, "a", "x").to_csv(index=False))).to_frame()["task"].tolist() == tasks


def test_several_files_share_their_ids(write):
    votes = bc.read_votes([write(CLEAN), write("label\ttask\tworker\ndog\t2\tbo\ncat\tx\tbo\n", "more.tsv")])
    assert votes.to_frame()["task"].tolist() == ["1", "1", "2", "2", "x"]
    assert bc.read_votes([write(CLEAN), write("task,worker,label\n2.0,bo,dog\n", "more.csv")]).tasks.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "classes", "notice"),
    [
        (labelled("3", "3.0", " -2", "+10", "2.5e+00"), [-2, 2.5, 3, 10], None),
        (labelled("1.1", "1.10"), ["1.1", "1.10"], None),
        (labelled("3", "3.0", "unsure"), ["3", "unsure"], None),
        (labelled("1,5", "2", separator=";"), [1.5, 2], "with a decimal comma"),
        (labelled('"1,5"', "2"), ["1,5", "2"], "write them with a point"),
        (labelled("1", "2", "about 3"), ["1", "2", "about 3"], "numbers except for 'about 3'"),
        (labelled("cat", "cat."), ["cat", "cat."], "look alike"),
        (labelled("cat", "null"), ["cat", "null"], "Counted 'null' as a class"),
        (labelled('"[1, 2]"', "x"), ["[1, 2]", "x"], "are lists or objects"),
        (labelled("cat ", "dog "), ["cat", "dog"], None),
    ],
)
def test_the_types_of_labels(write, content, classes, notice):
    votes = bc.read_votes(write(content))
    assert votes.classes.tolist() == classes
    assert [notice in text for text in votes.notices] == ([True] if notice else [])


def test_case_and_spaces_are_merged_unless_told_otherwise(write):
    path = write(labelled("Big cat", "Big cat", "big\xa0cat", " Big cat", "dog"))
    with pytest.warns(bc.DataWarning, match=r"Merged .* as 'Big cat'.*--no-merge-labels"):
        assert bc.read_votes(path).classes.tolist() == ["Big cat", "dog"]
    with pytest.warns(bc.DataWarning, match="as 'BIG CAT'"):
        assert bc.read_votes(path, order=["dog", "BIG CAT"]).tally().tolist() == [[1, 4]]
    assert bc.read_votes(path, merge_labels=False).n_classes == 4
    assert bc.read_votes(write(labelled("a", "A", "A")), order=["a", "A"]).tally().tolist() == [[1, 2]]


def test_words_for_no_answer_are_set_aside_on_request(write):
    with pytest.warns(bc.DataWarning, match="Set aside 2 cells of 'NA', 'skip' as no answer .*row 3"):
        votes = bc.read_votes(write(labelled("1", "NA", "skip", "2")), missing=["NA", "skip"])
    assert (votes.classes.tolist(), votes.ordered) == ([1, 2], True)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("id,image,worker,label\n1,x,a,1\n2,y,b,2\n", "id"),
        ("id,item,worker,label\n1,x,a,1\n2,x,b,2\n", "item"),
        ("item,question,worker,label\nx,Is x red?,a,1\nx,Is x red?,b,2\n", "item"),
        ("id,question,worker,label\n1,Red?,a,x\n1,Red?,b,x\n2,Red?,b,x\n", "id"),
        ("item,item_id,worker,label\nx,1,a,1\nx,2,b,2\n", "item_id"),
    ],
)
def test_a_guessed_task_column_gets_a_notice(write, content, column):
    assert bc.read_votes(write(content)).notices == (f"Read column '{column}' of votes.csv as the task.",)


def test_several_questions_in_a_long_table(write):
    path = write("item,question,rater,rating\n1,fluent,a,5\n1,true,a,2\n1,fluent,b,4\n")
    with pytest.raises(bc.DataError, match=r"'fluent' \('5', '4'\), 'true' \('2'\).*--question fluent"):
        bc.read_votes(path)
    votes = bc.read_votes(path, question="fluent")
    assert votes.classes.tolist() == [4, 5]
    assert "left out those to 'true'" in votes.notices[0]
    assert bc.read_votes(path, task=["item", "question"]).tasks.tolist() == ["1|fluent", "1|true"]


def test_columns_are_carried_by_task_and_saved(write, tmp_path):
    path = write(with_column(CLEAN, "text", "one", "one", "007"))
    fit = bc.aggregate(bc.read_votes(path, carry="text"), "mv")
    more = bc.read_votes(write("task,worker,label,text\nx,bo,dog,\ny,bo,dog,why\n", "more.csv"), carry="inputs")
    fit.update(more).save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").data.carried["text"].dropna().to_dict() == {"1": "one", "2": "007", "y": "why"}
    with pytest.warns(bc.DataWarning, match="'worker' can differ within a task"):
        bc.read_votes(path, carry="worker")
    with pytest.raises(bc.DataError, match="no column 'url' to carry; choose among 'text'"):
        bc.read_votes(path, carry="url")
    with pytest.raises(bc.DataError, match="no columns that describe the task; leave out carry"):
        bc.read_votes(write(CLEAN), carry="inputs")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (WIDE, {}),
        (WIDE.replace("task", "Picture"), {}),
        ("Pets\n,Raters,,\n" + WIDE.replace("task", ""), {}),
        ("What,Who,Who,Who\n" + WIDE, {}),
        ("".join(line.partition(",")[2] + "\n" for line in WIDE.splitlines()), {}),
        (with_column(WIDE, "caption", *"uvwxyz"), {}),
        (with_column(WIDE, "Majority", *["cat"] * 6), {}),
        (with_column(WIDE, "prediction", *["cat", "dog"] * 3), {}),
        (with_column(WIDE, "site", *"xxxyyy"), {}),
        (with_column(WIDE, "why", "hard to see", *[""] * 5), {}),
        (with_column(WIDE, "model", *["cat", "dog"] * 3), {"worker": ["ann", "bo", "cy"]}),
        (with_column(WIDE, "model", *["cat", "dog"] * 3), {"carry": "model"}),
        (LONG.pivot(index="worker", columns="task", values="label").to_csv(), {}),
    ],
)
def test_wide_tables(write, content, options):
    assert bc.read_votes(write(content), **options) == bc.Votes.from_frame(LONG)


RATINGS = "item,ann,bo,cy\nx,3,3,4\ny,1,1,1\nz,4,4,4\n"


@pytest.mark.parametrize("name", ["avg", "Mean rating", "difficulty", "overall"])
def test_a_summary_column_is_no_worker(write, name):
    assert bc.read_votes(write(with_column(RATINGS, name, 3.33, 1, 4))) == bc.read_votes(write(RATINGS))


def test_a_last_row_of_totals_is_no_task(write):
    with pytest.warns(bc.DataWarning, match="Set aside the summary 'Total', 'Mean'"):
        assert bc.read_votes(write(RATINGS + "Total,8,8,9\nMean,2.7,2.7,3\n")) == bc.read_votes(write(RATINGS))
    assert "total" in bc.read_votes(write(RATINGS + "total,3,4,4\n")).tasks


@pytest.mark.parametrize("n_levels", [2, 5, 10])
def test_ratings_are_taken_for_neither_counts_nor_ids(write, n_levels):
    rng = np.random.default_rng(0)
    for n_tasks in (6, 12, 60):
        levels = rng.integers(n_levels, size=(n_tasks, 1)) + rng.integers(-1, 2, (n_tasks, 3))
        rows = pd.DataFrame(levels.clip(0, n_levels - 1), columns=["ann", "bo", "cy"])
        assert bc.read_votes(write(rows.to_csv(index_label="id"))).n_votes == rows.size


@pytest.mark.parametrize(
    "content",
    [
        "respondent,img1,img2\nann,x,y\nbo,x,x\n",
        "participant_id,Q1,Q2\nann,x,y\nbo,x,x\n",
        "Timestamp,Email Address,Oak,Elm\n9:00,ann,x,y\n9:05,bo,x,x\n",
        "Timestamp,Is it red?,Is it big?\nann,x,y\nbo,x,x\n",
    ],
)
def test_a_survey_has_a_row_a_worker(write, content):
    assert bc.read_votes(write(content)).workers.tolist() == ["ann", "bo"]


@pytest.mark.parametrize("header", ["participant,oak,elm", "name,img1,img2"])
def test_rows_that_may_be_workers_get_a_warning_until_named(write, header):
    path, key = write(f"{header}\nann,x,y\nbo,x,x\n"), header.partition(",")[0]
    with pytest.warns(bc.DataWarning, match="they may be workers"):
        bc.read_votes(path)
    assert bc.read_votes(path, worker=key).workers.tolist() == bc.read_votes(path, task=key).tasks.tolist()
    assert bc.read_votes(write("participant,rater1,rater2\np,x,y\nq,x,x\n")).tasks.tolist() == ["p", "q"]


@pytest.mark.parametrize(("yes", "no", "n_times"), [("Y", "N", 1), ("1", "0", 1), ("oui", "pas", 10)])
def test_a_worker_with_other_words_gets_a_warning(write, yes, no, n_times):
    rows = pd.DataFrame([["yes", "yes", yes], ["no", "no", no], ["yes", "no", yes]] * n_times, columns=[*"abc"])
    with pytest.warns(bc.DataWarning, match="Set aside 'c' .*votes under other labels"):
        bc.read_votes(write(rows.to_csv(index_label="item")))


def test_a_workers_error_cell_gets_a_warning(write):
    rows = [["item", "ann", "bo", "mean"], [1, "x", "x", "#DIV/0!"], [2, "y", "#REF!"], [3, "y", "y"]]
    with pytest.warns(bc.DataWarning, match="Set aside 1 cell .*#REF!.*row 3"):
        assert bc.read_votes(write(workbook(notes=[["Hi"]], votes=rows), "votes.xlsx")).n_votes == 5


def test_numbered_rows_of_several_files_are_not_merged_unseen(write):
    first = write("ann,bo\nx,y\nx,x\n")
    with pytest.raises(bc.DataError, match="no task column"):
        bc.read_votes([first, write("ann,bo\ny,y\ny,x\n", "more.csv")])
    with pytest.warns(bc.DataWarning, match="same tasks in the same order"):
        assert bc.read_votes([first, write("cy,di\ny,y\ny,x\n", "more.csv")]).n_tasks == 2


def test_a_table_for_each_worker_and_two_columns_for_each_vote(write):
    ann, bo = [["task", "label"], [1, "cat"], [2, "cat"]], [["task", "label"], [1, "dog"]]
    files = [write("task,label\n1,cat\n2,cat\n", "ann.csv"), write("task,label,note\n1,dog,\n", "bo.csv")]
    pairs = write("item,worker1,label1,worker2,label2\n1,bo,dog,ann,cat\n2,ann,cat,,\n", "pairs.csv")
    for path in (files, write(workbook(ann=ann, bo=bo), "book.xlsx"), pairs):
        assert bc.read_votes(path) == bc.read_votes(write(CLEAN))
    with pytest.raises(bc.DataError, match="no column 'worker'"):
        bc.read_votes([files[0], write("task,who,label\n1,cy,dog\n", "batch.csv")])


def test_a_worker_with_odd_labels_is_still_a_worker(write):
    assert bc.read_votes(write(with_column(WIDE, "di", "cat", *["fox"] * 5))).n_workers == 4
    assert bc.read_votes(write(with_column(WIDE, "di", "fox", *[""] * 5))).n_workers == 4


def test_ids_that_r_wrote_with_an_exponent_are_whole_numbers(write):
    assert bc.read_votes(write("task,worker,label\n99999,a,x\n1e+05,a,x\n")).tasks.tolist() == [99999, 100000]


def test_ids_that_look_alike_stay_apart_with_a_notice(write):
    assert bc.read_votes(write("task,worker,label\n1,Ann,x\n\uff11,ann,x\n")).notices == (
        "The task ids '1', '\uff11' look alike but count as different.",
        "The worker ids 'Ann', 'ann' look alike but count as different.",
    )


def test_numbered_raters_are_the_only_workers(write):
    votes = bc.read_votes(write("doc,level,Rater 1,Rater 2\n7,1,1,2\n8,2,3,4\n"))
    assert votes.workers.tolist() == ["Rater 1", "Rater 2"]
    assert "Did not take 'level' for votes" in votes.notices[1]


def test_numbers_as_workers_do_not_make_a_wide_table_triples(write):
    assert bc.read_votes(write("task,1,2\n5,1,2\n6,2,2\n")).n_votes == 4


def test_na_fills_the_gaps_of_a_wide_table_only_if_it_has_no_others(write):
    from_r = write(LONG.pivot(index="task", columns="worker", values="label").to_csv(na_rep="NA"))
    with pytest.warns(bc.DataWarning, match="Set aside 3 cells of 'NA'.*--missing ''"):
        assert bc.read_votes(from_r) == bc.Votes.from_frame(LONG)
    assert "NA" in bc.read_votes(from_r, missing=[]).classes
    assert "NA" in bc.read_votes(write(WIDE.replace("2,dog,,", "2,dog,NA,"))).classes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("task,who,label\n1,a,x\n", "votes.csv has no column 'worker'"),
        ("a,b,c\n1,ann,cat\n", "no column 'task'.*'triples'"),
        ("doc,who,says\n1,1,2\n1,2,2\n2,1,1\n2,2,1\n3,1,2\n4,1,2\n5,1,1\n6,2,2\n7,1,1\n", "no column 'task'"),
        ("task,worker,label,label\n1,a,x,y\n", "give each its own name"),
        ("task,worker,answer,rating\n1,a,x,y\n", "'answer', 'rating'.*--label"),
        ("task,worker,label\n1,,x\n", "worker is missing.*row 2"),
        (WIDE.replace("cy", "bo"), "several columns called 'bo'"),
        ("cat,dog,fox,owl\ncat,dog,dog,owl\nfox,fox,fox,fox\ndog,cat,cat,cat\n", "lack a header.*'matrix'"),
        (
            WIDE + "".join(f"{n},cat,cat,dog\n" for n in range(7, 20)) + "task,di,ed,bo\n1,cat,cat,cat\n",
            "another table",
        ),
        ("task,who1,says1,who2,says2\n1,a,x,b,x\n2,b,y,a,y\n", "hold other values"),
        ("id,image,annotator,label\n1,a,ann,x\n2,a,bo,x\n3,a,cy,y\n4,b,ann,y\n", "share each 'image'.*--task"),
        ("doc,person,score\n1,1,3\n1,2,4\n2,1,3\n2,2,5\n3,1,1\n3,2,2\n", "'doc', 'person' seldom repeat"),
        pytest.param(long_in_numbers(120, 5), "seldom repeat", id="long with many tasks"),
        pytest.param(long_in_numbers(20, 30), "seldom repeat", id="long with many workers"),
        ("left,right,winner\nx,y,x\ny,x,x\n", "use bc.rank"),
    ],
)
def test_bad_tables_name_their_cause(write, content, message):
    with pytest.raises(bc.DataError, match=message):
        bc.read_votes(write(content))


@pytest.mark.parametrize(
    "content",
    [
        "task,label\n2,dog\n1,\n",
        "item,truth\n2.0,dog \n",
        "2\tdog\n",
        "task,label,gold\n2,cat,dog\n",
        "task,label,ground_truth\n2,cat,dog\n",
        "task,label,Correct label\n2,cat,dog\n",
        "species,picture\ndog,2\n",
        "dog,2\n",
        "Checked answers\n\npicture;species\n2;dog\n",
        "id,question,answer\n2,Is it a dog?,dog\n",
        '{"2": "dog"}',
        '{"task": 2.0, "label": "dog"}\n',
    ],
)
def test_gold_files(write, content):
    assert bc.read_votes(write(CLEAN), gold=write(content, "gold")).gold.to_dict() == {2: "dog"}


def test_a_gold_column_that_was_passed_over_gets_a_warning(write):
    with pytest.warns(bc.DataWarning, match="and not 'expert_label'"):
        bc.read_votes(write(CLEAN), gold=write("task,label,expert_label\n2,cat,dog\n", "gold.csv"))


def test_a_first_row_that_the_votes_do_not_know_is_no_header(write):
    votes = write("task,worker,label\n1,a,1\n2,a,2\n")
    with pytest.warns(bc.DataWarning, match="9"):
        assert bc.read_votes(votes, gold=write("9,3\n1,1\n2,2\n", "gold.csv")).is_gold.all()


def test_gold_is_spelled_as_the_votes_are(write):
    votes = write("task,worker,label\n7,a,cat\n007,a,3\ncafé,a,cat\n")
    with pytest.warns(bc.DataWarning, match="'CAT' as 'cat'"):
        gold = bc.read_votes(votes, gold=write("task,label\n7.0,CAT\n007,3.0\ncafe\u0301,cat\n", "gold.csv")).gold
    assert gold.to_dict() == {"007": "3", "7": "cat", "café": "cat"}


def test_gold_that_lost_its_zeros_is_not_guessed_at(write):
    with pytest.raises(bc.DataError, match="'7' is not '007'; a spreadsheet"):
        bc.read_votes(write("task,worker,label\n007,a,x\n"), gold=write("task,label\n7,x\n", "gold.csv"))


def test_a_gold_file_may_use_the_votes_column_names(write):
    path = write("doc,part,who,says\nd,1,ann,x\nd,2,ann,y\n")
    gold = write("Part,Doc,Says,note\n2,d,x,hi\n", "gold.csv")
    votes = bc.read_votes(path, task=["doc", "part"], worker="WHO", label="says", gold=gold)
    assert votes.gold.to_dict() == {"d|2": "x"}
