"""The forms that an answer takes in exports: buttons, shortcuts, lists of responses and surveys."""

import json

import pandas as pd
import pytest

import bayescrowd as bc
from tests import exports
from tests.exports import json_lines
from tests.test_exports import ALL, BUT_LAST, ROWS, csv, read_warned


def labels(votes):
    return votes.to_frame()["label"].tolist()


def buttons(*questions, **columns):
    pressed = {
        f"Answer.{name}.on": [x == name for x in answers] for answers in questions for name in filter(None, answers)
    }
    return csv(HITId=ROWS["task"], WorkerId=ROWS["worker"], **pressed, **columns)


def test_radio_buttons_are_one_question(write):
    path = write(buttons(ROWS["label"], Answer__owl__on=False))
    assert bc.read_votes(path) == ALL
    assert labels(bc.read_votes(path, question="dog")) == ["False", "True", "False", "False"]
    assert read_warned("1 row without a label", write(buttons(["cat", "dog", "cat", ""]))) == BUT_LAST


@pytest.mark.parametrize("sizes", [["big", "big", "wee", "wee"], ["big", "big", "wee", ""]])
def test_a_form_may_have_several_groups_of_buttons(write, sizes):
    path = write(buttons(["cat", "dog", "dog", "cat"], sizes))
    with pytest.raises(bc.DataError, match=r"several questions: (?=.*'cat\|dog')(?=.*'big\|wee')"):
        bc.read_votes(path)
    assert labels(bc.read_votes(path, question="cat|dog")) == ["cat", "dog", "dog", "cat"]


def test_buttons_that_could_be_grouped_in_two_ways_are_refused(write):
    with pytest.raises(bc.DataError, match="belong together"):
        bc.read_votes(write(buttons(ROWS["label"], ["big", "wee", "big", "big"])))


def test_buttons_on_a_page(write):
    page = {
        "Answer.cat1.on": [True, False],
        "Answer.dog1.on": [False, True],
        "Answer.cat2.on": True,
        "Answer.dog2.on": False,
    }
    votes = bc.read_votes(write(csv(HITId="H", WorkerId=["ann", "bo"], Input__url1=1, Input__url2=2, **page)))
    assert votes.tally().tolist() == ALL.tally().tolist()


def test_questions_that_were_answered_together_are_not_pooled_in_silence(write):
    path = write(exports.mturk(ROWS, **{"Answer.sure": "yes"}))
    read_warned("answered together.*4 repeated votes", path, question=["kind", "sure"])


def test_json_min_has_ticks_in_two_forms_and_data_under_a_questions_name(write):
    said = ["cat", {"choices": ["dog", "cat "]}, "cat", "cat"]
    rows = ROWS.rename(columns={"task": "id", "worker": "annotator"}).assign(label=said, annotation_id=range(4))
    records = [*rows.to_dict("records"), {"id": 3, "label": "a guess", "annotator": None, "annotation_id": None}]
    votes = read_warned("1 row without a label", write(json.dumps(records)))
    assert labels(votes) == ["cat", "cat|dog", "cat", "cat"]


def zoo(*classifications):
    return exports.zooniverse(ROWS, annotations=list(map(json.dumps, classifications)))


def seen(*animals):
    return {"task": "T0", "value": [{"choice": animal} for animal in animals]}


def test_a_zooniverse_shortcut_answers_its_question(write):
    nothing, unticked = ({"task": "T1", "task_label": None, "value": value} for value in (["empty"], []))
    content = zoo([seen("cat"), unticked], [seen(), nothing], [seen("cat", "cat")], [seen("dog"), seen("cat")])
    assert labels(bc.read_votes(write(content))) == ["cat", "empty", "cat", "cat|dog"]
    with pytest.raises(bc.DataError, match="several questions"):
        bc.read_votes(write(zoo([seen("cat"), nothing], [seen(), nothing], [seen("cat")], [seen("dog")])))


def test_a_zooniverse_question_that_was_changed_is_two(write):
    def put(*wordings):
        return zoo(
            *([{"task": "T0", "task_label": x, "value": y}] for x, y in zip(wordings, ROWS["label"], strict=True))
        )

    assert bc.read_votes(write(put("Which pet?", "which pet", "Which pet?", "Which  pet?"))) == ALL
    path = write(put("Which pet?", "Which pet?", "Which pet?", "Which is bigger?"))
    with pytest.raises(bc.DataError, match=r"'5/T0: Which pet\?' .*'5/T0: Which is bigger\?'"):
        bc.read_votes(path)
    for question in ("Which pet?", "5/T0: Which pet?"):
        assert bc.read_votes(path, question=question) == BUT_LAST
    assert read_warned(r"'Which pet\?', 'Which is bigger\?' as one", path, question="T0") == ALL
    with pytest.raises(bc.DataError, match="several questions"):
        bc.read_votes([write(put(*["One?"] * 4)), write(put(*["Two?"] * 4), "later.csv")])


def test_prodigys_empty_choice_is_a_vote_only_where_several_may_be_ticked(write):
    lines = exports.prodigy_lines(ROWS)
    lines[3]["accept"] = []
    assert read_warned("1 row without a label", write(json_lines(lines))) == BUT_LAST
    several = [line | {"config": {"choice_style": "multiple"}} for line in lines]
    assert labels(bc.read_votes(write(json_lines(several)))) == ["cat", "dog", "cat", "none"]


@pytest.mark.parametrize("drawn", [{"_view_id": "relations"}, {"relations": []}, {"tokens": [], "spans": []}])
def test_prodigys_spans_are_refused(write, drawn):
    line = {"_task_hash": 1, "_annotator_id": "ann", "answer": "accept"} | drawn
    with pytest.raises(bc.DataError, match="spans or regions"):
        bc.read_votes(write(json_lines([line])))
    assert labels(bc.read_votes(write(json_lines([line | {"_view_id": "ner"}])))) == ["accept"]


def argilla(form, values=("cat", "dog", "cat", "cat"), last="submitted"):
    records, statuses = [], ["submitted"] * 3 + [last]
    for n in (1, 2):
        said, status, users = list(values[2 * n - 2 : 2 * n]), statuses[2 * n - 2 : 2 * n], ["ann", "bo"]
        if form == "nested":
            votes = [{"value": value, "user_id": who} for value, who in zip(said, users, strict=True)]
            own = {"fields": {"text": f"t{n}"}, "responses": {"pet": votes}, "suggestions": {"pet": {"value": "owl"}}}
        else:
            own = {"text": f"t{n}", "pet.responses": said, "pet.responses.users": users}
            own |= {"pet.responses.status": status, "pet.suggestion": "owl"}
        records.append({"id": str(n), "status": "completed", **own})
    return pd.DataFrame(records).to_parquet() if form == "parquet" else json.dumps(records)


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", ["nested", "flat", "parquet"])
def test_argillas_responses_are_votes_and_its_suggestions_are_not(write, form):
    path = write(argilla(form), "records")
    assert bc.read_votes([path, write(argilla("flat"), "again")]) == ALL
    assert bc.read_votes(path, carry="inputs").carried.to_dict("list") == {"text": ["t1", "t2"]}
    assert any("drafts" in notice for notice in bc.read_votes(path).notices) == (form == "nested")


@pytest.mark.parametrize("status", ["draft", "discarded"])
def test_argillas_unsubmitted_responses_are_set_aside(write, status):
    path = write(argilla("parquet", last=status), "records")
    assert read_warned(f"1 {status}", path) == BUT_LAST
    if status == "draft":
        assert bc.read_votes([write(argilla("flat"), "later"), path]) == ALL


def test_argillas_kinds_of_question(write):
    def read(*values):
        return labels(bc.read_votes(write(argilla("flat", values))))

    assert read(["b", "a"], ["a", "b"], ["a"], []) == ["a|b", "a|b", "a", "none"]
    assert read(["b", "a"], ["a", "b"], ["a", "b"], ["a", "b"]) == ["b > a", "a > b", "a > b", "a > b"]
    ranked = [[{"value": "a", "rank": a}, {"value": "b", "rank": b}] for a, b in ((2, 1), (1, 1), (1, 2), (1, None))]
    assert read(*ranked) == ["b > a", "a = b", "a > b", "a > b"]
    with pytest.raises(bc.DataError, match="spans or regions"):
        read([], [], [], [{"label": "PET", "start": 0, "end": 3}])
    with pytest.raises(bc.DataError, match="differ in length"):
        read("a", "b", "c")
    with pytest.raises(bc.DataError, match="as JSON or Parquet"):
        bc.read_votes(write(pd.DataFrame(json.loads(argilla("flat"))).to_csv(index=False)))


PETS = {"Q2": ("Pet in picture 1?", "QID2", ["cat", "dog"]), "Q3": ("Pet in picture 2?", "QID3", ["cat", "cat"])}
PET_VOTES = [["Q2", "R_a", "cat"], ["Q3", "R_a", "cat"], ["Q2", "R_b", "dog"], ["Q3", "R_b", "cat"]]


def survey(columns, form="csv", status=("0", "0")):
    """Return a Qualtrics export of two responses. Each column has a wording, an import id and its cells."""
    columns = {
        "StartDate": ("Start Date", "startDate", ["2024-03-01"] * 2),
        "Status": ("Response Type", "status", status),
        "Progress": ("Progress", "progress", [100, 100]),
        "Finished": ("Finished", "finished", [1, 1]),
        "ResponseId": ("Response ID", "_recordId", ["R_a", "R_b"]),
    } | columns
    names, (wordings, ids, cells) = list(columns), zip(*columns.values(), strict=True)
    if form == "legacy":
        names, wordings = ["V1", "V2", "V3", "V4", "V5", *names[5:]], [*names[:5], *wordings[5:]]
    import_ids = [[json.dumps({"ImportId": x}, separators=",:") for x in ids]] * (form in ("csv", "tsv"))
    rows = [names, list(wordings), *import_ids, *map(list, zip(*cells, strict=True))]
    if form == "xlsx":
        return exports.workbook(Sheet0=rows)
    text = pd.DataFrame(rows).to_csv(index=False, header=False, sep="\t" if form == "tsv" else ",")
    return text.encode("utf-16") if form == "tsv" else text


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx", "legacy"])
def test_a_qualtrics_survey(write, form):
    beside = {"Q4_TEXT": ("Why?", "QID4_TEXT", ["cat", "no idea"]), "PID": ("PID", "PID", ["ann", "bo"])}
    path = write(survey(PETS | beside, form), f"survey.{form}")
    assert bc.read_votes([path, write(survey(PETS, form), f"again.{form}")]).to_frame().to_numpy().tolist() == PET_VOTES
    assert list(bc.read_votes(path, worker="PID").workers) == ["ann", "bo"]


def test_a_survey_with_a_column_of_worker_ids(write, run):
    path = write(survey(PETS | {"workerId": ("workerId", "workerId", ["ann", "bo"])}))
    assert list(bc.read_votes(path, worker="workerId").workers) == ["ann", "bo"]
    assert run("inspect", path)[0] == 0


@pytest.mark.parametrize(("status", "noun"), [("1", "preview"), ("Survey Preview", "preview"), ("8", "spam")])
def test_previews_and_spam_are_set_aside(write, status, noun):
    assert list(read_warned(f"2 {noun} answers", write(survey(PETS, status=["0", status]))).workers) == ["R_a"]


def test_other_questions_beside_the_items_are_left_out(write):
    path = write(survey({"Q1": ("Do you consent?", "QID1", ["yes", "yes"])} | PETS))
    assert read_warned("Left out 'Q1'", path).to_frame().to_numpy().tolist() == PET_VOTES
    for question in ("Q[2-3]", "Q2..Q3", ["Q2", "Q3"]):
        assert sorted(bc.read_votes(path, question=question).to_frame().to_numpy().tolist()) == sorted(PET_VOTES)


def test_items_in_their_own_words_are_linked_by_their_answers(write):
    def items(*cells):
        return survey({f"Q{n}": (f"{'abc'[n]}?", f"QID{n}", answers) for n, answers in enumerate(cells)})

    assert bc.read_votes(write(items(["cat", "cat"], ["dog", "dog"], ["cat", "dog"]))).n_tasks == 3
    assert read_warned("may stand for different options", write(items([1, 2], [2, 5], [1, 1]))).n_tasks == 3
    with pytest.raises(bc.DataError, match="no two columns"):
        bc.read_votes(write(items(["cat", "cat"], ["yes", "no"])))


def test_each_question_of_a_loop_has_its_own_tasks(write):
    loop = {f"{n}_Q{q}": (f"{'xy'[n - 1]} - {q}", f"{n}_QID{q}", [n, q]) for n in (1, 2) for q in (5, 6)}
    with pytest.raises(bc.DataError, match=r"several questions: 'Q5' .*'Q6'"):
        bc.read_votes(write(survey(loop)))
    assert list(bc.read_votes(write(survey(loop)), question="Q6").tasks) == ["1_Q6", "2_Q6"]


def test_surveys_that_give_one_name_to_other_items_are_not_merged(write):
    paths = [write(survey(PETS)), write(survey(PETS).replace("picture", "film").replace("R_", "R_x"), "films.csv")]
    with pytest.raises(bc.DataError, match=r"different inputs.*'inputs', and otherwise to 'column'"):
        bc.read_votes(paths)
    assert [bc.read_votes(paths, task=task).n_tasks for task in ("inputs", "column")] == [4, 2]


def test_a_survey_that_is_filled_in_for_each_task(write):
    path = write(survey({"Q2": PETS["Q2"], "clip": ("clip", "clip", ["x", "x"])}))
    assert bc.read_votes(path, task="clip").to_frame().to_numpy().tolist() == [["x", "R_a", "cat"], ["x", "R_b", "dog"]]


def test_a_zooniverse_export_without_its_subjects_is_refused(write):
    with pytest.raises(bc.DataError, match="no column 'subject_ids'"):
        bc.read_votes(write(exports.zooniverse(ROWS).replace("subject_ids", "other")))
