"""What labelling tools export."""

import json

import pandas as pd
import pytest

import bayescrowd as bc
from tests import exports
from tests.exports import EXPORTS, json_lines
from tests.helpers import table

ROWS = table([1, 1, 2, 2], ["ann", "bo", "ann", "bo"], ["cat", "dog", "cat", "cat"])
ALL, BUT_LAST = bc.Votes.from_frame(ROWS), bc.Votes.from_frame(ROWS[:3])


def csv(**columns):
    return pd.DataFrame({name.replace("__", "."): cells for name, cells in columns.items()}).to_csv(index=False)


def read_warned(warning, *arguments, **options):
    with pytest.warns(bc.DataWarning, match=warning):
        return bc.read_votes(*arguments, **options)


@pytest.mark.both_stacks
@pytest.mark.parametrize("name", EXPORTS)
def test_overlapping_downloads_count_once(write, name):
    votes = bc.read_votes([write(EXPORTS[name](ROWS[:3]), f"early-{name}"), write(EXPORTS[name](ROWS), name)])
    assert votes == ALL
    assert [notice.partition(" (")[0] for notice in votes.notices] == ["Set aside 3 answers downloaded twice"]


@pytest.mark.parametrize(
    ("name", "column", "second"),
    [
        ("mturk.csv", "Input.url", "pictures/2.png"),
        ("toloka.tsv", "INPUT:url", "2"),
        ("studio.json", "data.url", "pictures/2.png"),
        ("studio.csv", "url", "2.png"),
        ("zooniverse.csv", "data.Filename", "2.png"),
        ("prodigy.jsonl", "text", "About 2"),
    ],
)
def test_inputs_are_carried_or_name_the_task(write, name, column, second):
    path = write(EXPORTS[name](ROWS), name)
    assert bc.read_votes(path, carry="inputs").carried.loc[2].to_dict() == {column: second}
    assert str(bc.read_votes(path, task="inputs").tasks[1]) == second


@pytest.mark.parametrize(
    "content",
    [
        exports.mturk(ROWS, AssignmentStatus=["Approved", "Submitted", "Approved", "Rejected"]),
        exports.mturk(ROWS, AssignmentStatus="", RejectionTime=["", "", "", "Thu Apr 15 09:00:00 GMT 2010"]),
        exports.toloka(ROWS, **{"ASSIGNMENT:status": ["APPROVED", "SUBMITTED", "APPROVED", "REJECTED"]}),
        json_lines([*exports.prodigy_lines(ROWS)[:3], exports.prodigy_lines(ROWS)[3] | {"answer": "reject"}]),
    ],
    ids=["mturk", "mturk without status", "toloka", "prodigy"],
)
def test_rejected_work_is_set_aside_unless_kept(write, content):
    assert read_warned("Set aside 1 rejected answer .*--keep-rejected", write(content)) == BUT_LAST
    assert bc.read_votes(write(content), keep_rejected=True) == ALL


@pytest.mark.parametrize("step", [1, -1])
def test_a_later_rejection_holds_whichever_file_comes_first(write, step):
    early = write(exports.mturk(ROWS, AssignmentStatus="Submitted"), "early.csv")
    late = write(exports.mturk(ROWS, AssignmentStatus=["Approved"] * 3 + ["Rejected"]), "late.csv")
    assert read_warned("1 rejected answer", [early, late][::step]) == BUT_LAST


@pytest.mark.parametrize(("status", "noun"), [("SKIPPED", "skipped"), ("EXPIRED", "expired"), ("ACTIVE", "unfinished")])
def test_work_that_was_not_done_is_never_kept(write, status, noun):
    path = write(exports.toloka(ROWS, **{"ASSIGNMENT:status": ["APPROVED"] * 3 + [status]}))
    assert read_warned(f"1 {noun} task", path, keep_rejected=True) == BUT_LAST


def test_reposted_tasks_are_noticed_and_can_be_joined(write):
    path = write(exports.mturk(ROWS, HITId=[1, 1, 2, 3]))
    assert read_warned("1 task with the inputs of another", path).n_tasks == 3
    gold = write("url,kind\npictures/2.png,dog\n", "gold.csv")
    for task in ("inputs", "Input.url", "url"):
        votes = bc.read_votes(path, task=task, gold=gold)
        assert (votes.tally().tolist(), votes.gold.to_dict()) == ([[1, 1], [2, 0]], {"pictures/2.png": "dog"})


def test_several_questions_are_listed_with_the_option(write):
    path = write(exports.mturk(ROWS, **{"Answer.sure": ["yes", "no", "no", "no"], "Answer.comment": ""}))
    with pytest.raises(bc.DataError, match=r"'kind' \('cat', 'dog'\), 'sure' \('yes', 'no'\)\. .*--question kind"):
        bc.read_votes(path)
    with pytest.raises(bc.DataError, match="no question 'size'; the answers are to 'kind'"):
        bc.read_votes(path, question="size")
    assert bc.read_votes(path, question="kind") == ALL
    assert bc.read_votes(path, task="HITId", worker="WorkerId", label="Answer.kind") == ALL


def test_files_that_ask_different_questions_are_not_mixed_unasked(write):
    paths = [write(exports.mturk(ROWS[:2])), write(exports.mturk(ROWS[2:]).replace(".kind", ".pet"), "more.csv")]
    with pytest.raises(bc.DataError, match="several questions"):
        bc.read_votes(paths)
    assert bc.read_votes(paths, question=["kind", "pet"]) == ALL


@pytest.mark.parametrize(
    "answers",
    [
        {"Answer__kind__label": ROWS["label"]},
        {"Answer__kind__cat": ROWS["label"] == "cat", "Answer__kind__dog": ["false", "true", "false", "false"]},
        {"Answer__taskAnswers": [json.dumps([{"kind": {"label": x}}]) for x in ROWS["label"]]},
        {
            "Answer__taskAnswers": [
                json.dumps([{"kind": {"cat": x == "cat", "dog": x == "dog"}}]) for x in ROWS["label"]
            ]
        },
    ],
)
def test_mturks_forms_of_answer(write, answers):
    assert bc.read_votes(write(csv(HITId=ROWS["task"], WorkerId=ROWS["worker"], **answers))) == ALL


@pytest.mark.parametrize(
    "names", ["Input.url{} Answer.kind{}", "Input.url_{} Answer.item{}_q1.label", "Input.{} Answer.{}"]
)
def test_an_mturk_page_is_unstacked(write, names):
    (url1, kind1), (url2, kind2) = (names.format(n, n).split() for n in (1, 2))
    page = {url1: [1, 2, 1], url2: [2, None, None], kind1: ["cat", "cat", "dog"], kind2: ["cat", None, None]}
    content = csv(HITId=["H", "I", "J"], WorkerId=["ann", "bo", "bo"], **page).replace(".0", "")
    votes = bc.read_votes([write(content), write(content, "again.csv")])
    assert votes == ALL
    assert "Split each page of votes.csv into 2 numbered items" in votes.notices[0]
    assert bc.read_votes(write(content), label=kind1).tasks.tolist() == ["H", "I", "J"]


def test_numbered_questions_on_one_pair_are_no_page(write):
    pair = {"Input__text1": ["a", "b"], "Input__text2": ["c", "d"], "Answer__q1": ["yes", "no"], "Answer__q2": [1, 5]}
    with pytest.raises(bc.DataError, match="several questions: 'q1'"):
        bc.read_votes(write(csv(HITId=["H", "I"], WorkerId="ann", **pair)))


def test_two_numbered_questions_that_may_be_a_page_get_a_warning(write):
    pair = {"Input__text1": ["a", "b"], "Input__text2": ["c", "d"], "Answer__q1": [*"xy"], "Answer__q2": [*"yx"]}
    path = write(csv(HITId=["H", "I"], WorkerId="ann", **pair))
    assert read_warned("two questions on one pair.*--label q1", path).n_tasks == 4
    assert bc.read_votes(path, label="q1").tasks.tolist() == ["H", "I"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_trimmed_copy_of_a_batch_counts_once(write, step):
    trimmed = write(csv(HITId=ROWS["task"], WorkerId=ROWS["worker"], Answer__kind=ROWS["label"]), "trimmed.csv")
    whole = write(exports.mturk(ROWS, AssignmentStatus=["Approved"] * 3 + ["Rejected"]))
    assert read_warned("1 rejected answer", [trimmed, whole][::step]) == BUT_LAST


def test_mturks_empty_braces_are_no_answer_and_its_options_have_no_order(write):
    path = write(exports.mturk(ROWS.assign(label=["red|big", "big|red", "red", "{}"])))
    assert read_warned("1 row without a label", path).classes.tolist() == ["big|red", "red"]


def test_label_studio_projects_that_share_ids_are_not_merged(write):
    first = write(exports.label_studio_json(ROWS), "first.json")
    other = write(exports.label_studio_json(ROWS).replace("pictures", "drawings"), "other.json")
    with pytest.raises(bc.DataError, match=r"different inputs under 2 task ids.*'inputs'"):
        bc.read_votes([first, other])
    assert bc.read_votes([first, other], task="inputs").n_votes == 8
    edited = write(exports.label_studio_json(ROWS).replace("2.png", "2.jpg"), "edited.json")
    assert read_warned("assumed that the inputs were edited", [first, edited]) == ALL
    signed = [
        exports.label_studio_json(ROWS).replace('"pic', '"https://pic').replace("png", f"png?sig={n}") for n in "ab"
    ]
    assert bc.read_votes([write(content, f"{n}.json") for n, content in enumerate(signed)]) == ALL
    changed = write(exports.label_studio_json(ROWS).replace("dog", "fox"), "changed.json")
    assert read_warned("1 answer that another copy gives differently", [changed, first]) == ALL


def test_label_studio_knows_an_annotator_by_number_and_by_address(write):
    paths = []
    for n, who in enumerate([1, {"id": 1, "email": "ann"}]):
        tasks = exports.label_studio_tasks(ROWS)
        tasks[0]["annotations"][0]["completed_by"] = who
        paths.append(write(json.dumps(tasks), f"{n}.json"))
    assert bc.read_votes(paths) == ALL


@pytest.mark.parametrize(
    "content",
    [
        "annotation_id,annotator,id,label,sentiment,text\n1,1,1,0,Pos,foo\n3,1,2,1,Neg,bar\n",
        "annotation_id,annotator,comment,id,sentiment,text\n1,1,,1,Pos,foo\n2,2,hard,1,Pos,foo\n3,1,,2,Neg,bar\n",
    ],
)
def test_label_studios_csv_without_disagreement_lists_the_candidates(write, content):
    with pytest.raises(bc.DataError, match=r"several questions: .*'sentiment'"):
        bc.read_votes(write(content))
    assert bc.read_votes(write(content), worker="annotator", label="sentiment").classes.tolist() == ["Neg", "Pos"]


def test_label_studios_csv_names_the_column_that_it_chose(write):
    votes = bc.read_votes(write(exports.label_studio_csv(ROWS, source="web")))
    assert votes == ALL
    assert "Took 'label' for the answers in votes.csv, and 'source'" in votes.notices[0]


@pytest.mark.parametrize(
    "content",
    [
        exports.label_studio_json(ROWS).replace('"choices": ["dog"]', '"start": 0, "end": 3, "labels": ["PER"]'),
        exports.label_studio_csv(ROWS, label='[{"start": 0, "end": 3, "labels": ["PER"]}]'),
        exports.zooniverse(ROWS, annotations='[{"task": "T0", "value": [{"x": 1, "y": 2}]}]'),
    ],
    ids=["label studio json", "label studio csv", "zooniverse"],
)
def test_spans_and_regions_are_refused(write, content):
    with pytest.raises(bc.DataError, match="spans or regions"):
        bc.read_votes(write(content))


def test_tolokas_golden_answers_are_gold_even_if_nobody_gave_one(write):
    content = exports.toloka(ROWS, **{"GOLDEN:kind": ["", "", "fox", "fox"], "INPUT:hint": ["", "", "red", "red"]})
    votes = bc.read_votes(write(content.replace("\n2", "\n\t\t\t\n2")))
    assert votes.gold.to_dict() == {"red|2": "fox"}
    assert votes.tally().tolist() == [[2, 0, 0], [1, 1, 0]]


def test_label_studio_counts_what_is_cancelled_or_empty(write):
    tasks = exports.label_studio_tasks(ROWS)
    tasks[1]["annotations"][1] |= {"was_cancelled": True, "result": []}
    tasks += [{"id": 3, "data": {}, "annotations": []}, {"id": 4, "annotations": [{"completed_by": 1, "result": None}]}]
    with pytest.warns(bc.DataWarning) as caught:
        assert bc.read_votes(write(json.dumps(tasks))) == BUT_LAST
    assert [str(w.message).partition(" (")[0] for w in caught] == [
        "Set aside 1 cancelled annotation",
        "Set aside 2 rows without a label",
    ]
    old = json.dumps(tasks[:2]).replace("annotations", "completions").replace("was_cancelled", "skipped")
    assert read_warned("1 cancelled", write(old)) == BUT_LAST


def test_label_studio_takes_the_later_edit(write):
    paths = []
    for day, label in ((2, "cat"), (1, "fox")):
        content = exports.label_studio_csv(ROWS, label=["cat", "dog", "cat", label], updated_at=f"2024-01-0{day}")
        paths.append(write(content, f"{day}.csv"))
    assert bc.read_votes(paths) == ALL


def test_label_studios_csv_has_questions_in_the_columns_that_vary(write):
    several = ['{"choices": ["red", "big"]}', '{"choices": ["big", "red"]}', "red", "big"]
    path = write(exports.label_studio_csv(ROWS, stars=[f'[{{"rating": {n}}}]' for n in (3, 4, 5, 5)], looks=several))
    with pytest.raises(
        bc.DataError, match=r"questions: 'label' .*'stars' .*'looks' \('big\|red', 'red' and 1 more\)\."
    ):
        bc.read_votes(path)
    assert bc.read_votes(path, question="stars").classes.tolist() == [3, 4, 5]
    assert "2 answers with several options" in bc.read_votes(path, label="looks").notices[1]


def test_zooniverse_keeps_its_workflows_and_questions_apart(write):
    def both(label):
        survey = {"task": "T0", "value": [{"choice": label, "answers": {"HOWMANY": "1"}}]}
        return json.dumps([{"task": "T2", "value": [survey, {"task": "T1", "value": ["b", "a"]}]}])

    path = write(exports.zooniverse(ROWS, annotations=ROWS["label"].map(both), workflow_version=["14.1", "14.10"] * 2))
    with pytest.raises(bc.DataError, match=r"'5/T0' \('cat', 'dog'\), '5/T1' \('a\|b'\)"):
        bc.read_votes(path)
    votes = bc.read_votes(path, question="T0")
    assert votes == ALL
    assert "versions '14.1', '14.10'" in votes.notices[1]
    with pytest.raises(bc.DataError, match="'T0' fits several questions"):
        bc.read_votes(write(exports.zooniverse(ROWS, workflow_id=[5, 5, 6, 6])), question="T0")
    with pytest.raises(bc.DataError, match=r"'annotations' in row 2 .* not valid JSON"):
        bc.read_votes(write(exports.zooniverse(ROWS, annotations='[{"task": "T0", "val')))


def test_prodigys_binary_answers_are_the_labels(write):
    answers = [("a", "accept", "CAT"), (None, "reject", "CAT"), ("b", "ignore", "CAT"), ("a", "accept", "DOG")]
    lines = [{"_task_hash": -5, "_annotator_id": who, "answer": x, "label": label} for who, x, label in answers]
    votes = read_warned("1 skipped task", write(json_lines(lines)), question="CAT")
    assert votes.to_frame().to_numpy().tolist() == [[-5, "a", "accept"], [-5, "(unknown)", "reject"]]
    assert "Gave 1 annotation without an annotator to an unknown worker each." in votes.notices
    with pytest.raises(bc.DataError, match="several questions: 'CAT'"):
        bc.read_votes(write(json_lines(lines)))
    with pytest.raises(bc.DataError, match="spans or regions"):
        bc.read_votes(write(json_lines([lines[0] | {"_view_id": "ner_manual"}])))


PAIRS = pd.DataFrame({"left": ["x", "y", "x"], "right": ["y", "z", "z"], "winner": ["left", "right", "tie"]})


def test_side_by_side_exports_are_comparisons(write):
    rows = ROWS.assign(label=["LEFT", "RIGHT", "tie", "LEFT"])
    sides = {"INPUT:image_right": [*PAIRS["right"], "y"], "INPUT:image_left": [*PAIRS["left"], "z"]}
    path = write(exports.toloka(rows, **sides, **{"ASSIGNMENT:status": ["APPROVED"] * 3 + ["REJECTED"]}))
    for options in ({}, {"left": "INPUT:image_left", "right": "image_right", "winner": "OUTPUT:kind"}):
        with pytest.warns(bc.DataWarning, match="1 rejected answer"):
            pairs = bc.read_comparisons(path, **options).to_frame()
        assert pairs[[*PAIRS, "worker"]].to_dict() == PAIRS.assign(worker=ROWS["worker"]).to_dict()
    with pytest.raises(bc.DataError, match="cannot tell the two items among the inputs"):
        bc.read_comparisons(write(exports.toloka(rows)))


@pytest.mark.parametrize(
    "content",
    [
        PAIRS.to_csv(index=False, header=False),
        "Arena, week 3\n" + PAIRS.to_csv(sep=";").replace("left;right", "Model A;Model B"),
        PAIRS.assign(conversation=[[{"role": "user"}]] * 3).to_json(orient="records"),
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie\nx,y,1,0,0\ny,z,0,1,0\nx,z,0,0,1\n",
    ],
)
def test_files_of_comparisons(write, content):
    assert bc.read_comparisons(write(content, "pairs")) == bc.Comparisons.from_frame(PAIRS)


def test_an_answer_may_name_the_input_that_won(write):
    content = csv(HITId=[1, 2], WorkerId="w", Input__text1="x", Input__text2="y", Answer__best=["Text 2", "Text 1"])
    assert bc.read_comparisons(write(content)).to_frame()["winner"].tolist() == ["right", "left"]


def test_overlapping_files_of_comparisons_get_a_notice(write):
    content = "worker,left,right,winner\nw,x,y,x\nv,x,y,y\n"
    (overlap,) = bc.read_comparisons([write(content), write(content, "again.csv")]).notices
    assert "2 rows that an earlier file has too" in overlap
    days = [write(PAIRS[n : n + 2].to_csv(index=False), f"{n}.csv") for n in (0, 1)]
    assert bc.read_comparisons(days).notices == ()


def test_tolokas_control_tasks_are_a_gold_file(write):
    gold = write("INPUT:url\tGOLDEN:size\tGOLDEN:kind\tHINT:text\n2\tbig\tdog\tLook again\n", "gold.tsv")
    assert bc.read_votes(write(exports.toloka(ROWS)), gold=gold).gold.to_dict() == {2: "dog"}
