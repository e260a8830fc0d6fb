"""Exports whose worker ids name nobody, and answers that are marked as the truth."""

import io
import json
import zipfile

import pandas as pd
import pytest

import bayescrowd as bc
from tests import exports
from tests.exports import json_lines
from tests.helpers import table
from tests.test_exports import ROWS, read_warned

SAID = {"ann": ["cat", "dog", "cat"], "bo": ["cat", "dog", "dog"], "cy": ["dog", "dog", "cat"]}
PICTURES = ["a.png", "b.png", "c.png"]


def triples(votes):
    return sorted(map(tuple, votes.to_frame().to_numpy().tolist()))


def expected(tasks, people=SAID):
    return sorted((task, who, label) for who in people for task, label in zip(tasks, SAID[who], strict=True))


@pytest.fixture
def put(tmp_path, write):
    def put(content, name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return write(content, name)

    return put


def studio(who, form="json", start=1, pictures=PICTURES, accounts=(1, 1, 1), n=3):
    """Return what one person's Label Studio exports."""
    day = 1 + list(SAID).index(who)
    rows = [
        {"id": start + k, "image": pictures[k], "annotator": accounts[k], "annotation_id": start + k, "pet": label}
        | {"created_at": f"2024-03-0{day}T08:00:0{k}.5Z", "lead_time": 2}
        for k, label in enumerate(SAID[who][:n])
    ]
    if form != "json":
        return json.dumps(rows) if form == "min.json" else pd.DataFrame(rows).to_csv(index=False)
    tasks = []
    for row in rows:
        result = [{"from_name": "pet", "value": {"choices": [row["pet"]]}}]
        work = {"id": row["id"], "completed_by": row["annotator"], "created_at": row["created_at"], "result": result}
        tasks.append({"id": row["id"], "data": {"image": row["image"]}, "annotations": [work]})
    return json.dumps(tasks)


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", ["json", "csv", "min.json"])
def test_a_server_for_each_person(put, form):
    paths = [put(studio(who, form), f"{who}.{form.removeprefix('min.')}") for who in SAID]
    assert triples(bc.read_votes(paths)) == expected([1, 2, 3])
    assert bc.read_votes(paths, task="image", label="pet").n_workers == 3
    by_id = bc.read_votes(paths, worker="annotator")
    assert (by_id.n_votes, by_id.n_workers) == (9, 1)


def test_a_persons_second_download_counts_once_in_any_form(put):
    paths = [put(studio("ann", "csv"), "ann_later.csv"), put(studio("ann", n=2), "ann.json")]
    assert triples(bc.read_votes([*paths, put(studio("bo"), "bo.json")])) == expected([1, 2, 3], ["ann", "bo"])


def test_equal_names_are_told_apart_by_their_folders(put):
    paths = [put(studio(who), f"{who}/export.json") for who in SAID]
    assert triples(bc.read_votes(paths)) == expected([1, 2, 3])
    mixed = bc.read_votes([*paths[:2], put(studio("cy"), "cy.json")])
    assert set(mixed.workers) == {"ann/export", "bo/export", "cy"}


def test_servers_that_order_their_tasks_differently(put):
    paths = [put(studio("ann"), "ann.json"), put(studio("bo", "csv", pictures=PICTURES[1:] + PICTURES[:1]), "bo.csv")]
    assert triples(bc.read_votes(paths)) == sorted(
        expected(PICTURES, ["ann"]) + expected(["b.png", "c.png", "a.png"], ["bo"])
    )


def test_uploads_are_known_by_their_own_names(put):
    def uploads(n):
        return [f"/data/upload/{n}/0a1b2c{n}{k}-{name}" for k, name in enumerate(PICTURES)]

    paths = [put(studio(who, "csv", 10 * n, uploads(n)), f"{who}.csv") for n, who in enumerate(SAID, 1)]
    gold = put("image,pet\nb.png,dog\n", "truth.csv")
    votes = read_warned("One account did the same tasks", paths, gold=gold)
    assert (triples(votes), votes.gold.to_dict()) == (expected(PICTURES), {"b.png": "dog"})
    read_warned("only annotator is 1.*--worker files --task inputs", paths[0])
    batches = [bc.read_votes(path, worker="files", task="inputs") for path in paths]
    assert triples(bc.Votes.concat(batches)) == expected(PICTURES)


def test_two_uploads_of_one_name_stay_two_tasks(put):
    pictures = [f"/data/upload/1/0a1b2c3{k}-{name}.png" for k, name in enumerate("aab")]
    votes = bc.read_votes(put(studio("ann", pictures=pictures), "ann.json"), worker="files", task="inputs")
    assert set(votes.tasks) == {*pictures[:2], "b.png"}


def test_teams_keep_their_workers(put):
    first = put(studio("ann", accounts=(1, 2, 2)), "north.json")
    again = put(studio("bo", start=4, accounts=(2, 1, 1)), "reposted.json")
    assert set(read_warned("inputs of another", [first, again]).workers) == {1, 2}
    other_server = put(studio("bo", accounts=(1, 2, 1)), "south.json")
    assert set(bc.read_votes([first, other_server]).workers) == {"north/1", "north/2", "south/1", "south/2"}


def test_one_accounts_batches_stay_one_worker(put):
    later = studio("bo", start=4, pictures=[*"xyz"], accounts=(7, 7, 7))
    votes = bc.read_votes([put(studio("ann", accounts=(7, 7, 7)), "may.json"), put(later, "june.json")])
    assert (list(votes.workers), votes.n_tasks) == ([7], 6)


def test_files_without_times_name_their_workers_on_request(put):
    paths = [put(studio(who, "csv").replace("created_at", "history"), f"{who}.csv") for who in SAID]
    with pytest.warns(bc.DataWarning) as caught:
        bc.read_votes(paths)
    assert "(--worker) to 'files'" in str(caught[-1].message)
    assert triples(bc.read_votes(paths, worker="files")) == expected([1, 2, 3])


def sessions(who, named=True):
    day = 1 + list(SAID).index(who)
    return [
        {"_input_hash": k, "_task_hash": -k, "accept": [label], "answer": "accept", "_timestamp": 100 * day + k}
        | {"_annotator_id": f"2024-03-0{day}_0{k}-00-00" if named else None}
        for k, label in enumerate(SAID[who], 1)
    ]


@pytest.mark.parametrize("named", [True, False])
def test_prodigys_restarts_are_one_person(put, named):
    paths = [put(json_lines(sessions(who, named)), f"{who}.jsonl") for who in SAID]
    copy = put(json_lines(sessions("bo", named)[:2]), "bo_early.jsonl")
    assert triples(bc.read_votes([copy, *paths])) == expected([1, 2, 3])
    assert triples(bc.read_votes(paths[2])) == expected([1, 2, 3], ["cy"])


def test_prodigys_sessions_on_the_same_tasks_are_several_people(put):
    path = put(json_lines(sessions("ann") + sessions("bo")), "merged.jsonl")
    assert read_warned("are sessions", path).n_workers == 6


def doccano(labels, form="jsonl", start=1, **more):
    rows = [
        {"id": start + k, "text": f"line {k}", **more, "label": [label] * bool(label), "Comments": []}
        for k, label in enumerate(labels)
    ]
    if form == "csv":
        return pd.DataFrame(rows).assign(label=labels, Comments="").to_csv(index=False)
    return json.dumps(rows) if form == "json" else json_lines(rows)


def zipped(form, people):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for who, labels in people.items():
            archive.writestr(f"{who}.{form}", doccano(labels, form, source="web"))
    return content.getvalue()


@pytest.mark.both_stacks
@pytest.mark.parametrize("form", ["jsonl", "json", "csv"])
def test_doccano_has_a_file_for_each_member(put, form):
    people = SAID | {"admin": ["", "", ""]}
    paths = [put(doccano(labels, form, source="web"), f"{who}.{form}") for who, labels in people.items()]
    votes = bc.read_votes(paths)
    assert triples(votes) == expected([1, 2, 3])
    assert f"Set aside 3 examples without a label in admin.{form}." in votes.notices
    late, early = put(zipped(form, people), "late.zip"), put(zipped(form, {"ann": ["cat", "", ""]}), "early.zip")
    assert triples(bc.read_votes([late, early])) == expected([1, 2, 3])
    assert triples(bc.read_votes(paths[1])) == expected([1, 2, 3], ["bo"])


def test_doccanos_labels_are_joined_by_a_hash(put):
    votes = bc.read_votes(put(doccano(["big#red", "C#", "level #1"], "csv"), "ann.csv"))
    assert votes.to_frame()["label"].tolist() == ["big|red", "C#", "level #1"]


@pytest.mark.parametrize("name", ["admin", "all"])
def test_doccano_on_a_server_for_each_person(put, name):
    paths = [put(doccano(SAID[who], start=10 * n), f"{who}/{name}.jsonl") for n, who in enumerate(SAID)]
    assert triples(read_warned("One account", paths)) == expected(["line 0", "line 1", "line 2"])


def test_doccanos_shared_labels_and_spans_are_refused(put):
    with pytest.raises(bc.DataError, match="does not say who"):
        bc.read_votes(put(doccano(SAID["ann"]), "all.jsonl"))
    box = {"id": 1, "filename": "a.png", "bbox": [{"x": 1}], "Comments": []}
    for content in (doccano([[0, 4, "PET"]]), json_lines([box])):
        with pytest.raises(bc.DataError, match="spans or regions"):
            bc.read_votes(put(content, "ann.jsonl"))


def marked(form, rows, is_truth):
    if form == "zooniverse":
        return exports.zooniverse(rows, gold_standard=["true" * x for x in is_truth])
    tasks = exports.label_studio_tasks(rows)
    for annotation in (annotation for task in tasks for annotation in task["annotations"]):
        annotation["ground_truth"] = bool(is_truth[annotation["id"] - 1])
    return json.dumps(tasks)


@pytest.mark.parametrize("form", ["studio", "zooniverse"])
def test_answers_marked_as_the_truth_are_gold_and_no_votes(write, form):
    rows = pd.concat([ROWS, table([2, 1, 1], ["eve", "eve", "fay"], ["fox", "cat", "dog"])], ignore_index=True)
    early = write(marked(form, rows[:5], [0] * 5), "early")
    votes = bc.read_votes([write(marked(form, rows[:5], [0, 0, 0, 0, 1]), "late"), early])
    assert (triples(votes), votes.gold.to_dict()) == (triples(bc.Votes.from_frame(ROWS)), {2: "fox"})
    at_odds = read_warned("Left '1' without gold", write(marked(form, rows, [0, 0, 0, 0, 1, 1, 1]), "odds"))
    assert at_odds.gold.to_dict() == {2: "fox"}
    with pytest.raises(bc.DataError, match=r"no votes left.*marked as the truth"):
        bc.read_votes(write(marked(form, ROWS, [1] * 4), "all"))
