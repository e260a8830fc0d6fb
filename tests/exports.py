"""A table of votes as each labelling tool would export it. The fields follow the tools' documentation."""

import io
import json

import openpyxl
import pandas as pd


def _numbered(votes):
    return enumerate(votes[["task", "worker", "label"]].astype(str).itertuples(index=False), 1)


def mturk(votes, **columns):
    rows = [
        {
            "HITId": task,
            "Title": "Say what it is, quickly",
            "AssignmentId": f"A{n}",
            "WorkerId": worker,
            "AssignmentStatus": "Approved",
            "SubmitTime": "Wed Apr 14 20:01:15 GMT 2010",
            "RejectionTime": "",
            "Input.url": f"pictures/{task}.png",
            "Answer.kind": label,
        }
        for n, (task, worker, label) in _numbered(votes)
    ]
    # The header has two more fields than the rows.
    header, _, body = pd.DataFrame(rows).assign(**columns).to_csv(index=False, quoting=1).partition("\n")
    return f'{header},"Approve","Reject"\n{body}'


def toloka(votes, **columns):
    rows = [
        {
            "INPUT:url": task,
            "OUTPUT:kind": label,
            "GOLDEN:kind": "",
            "HINT:text": "",
            "ASSIGNMENT:assignment_id": f"page-{n}",
            "ASSIGNMENT:worker_id": worker,
            "ASSIGNMENT:status": "APPROVED",
        }
        for n, (task, worker, label) in _numbered(votes)
    ]
    return pd.DataFrame(rows).assign(**columns).to_csv(index=False, sep="\t")


def label_studio_tasks(votes):
    tasks = {}
    for n, (task, worker, label) in _numbered(votes):
        result = [{"from_name": "kind", "to_name": "image", "type": "choices", "value": {"choices": [label]}}]
        annotation = {"id": n, "completed_by": {"id": 0, "email": worker}, "result": result, "was_cancelled": False}
        guess = [{"result": [{"from_name": "kind", "value": {"choices": ["a model's guess"]}}]}]
        empty = {"id": task, "data": {"url": f"pictures/{task}.png"}, "annotations": [], "predictions": guess}
        tasks.setdefault(task, empty)["annotations"].append(annotation)
    return list(tasks.values())


def label_studio_json(votes):
    return json.dumps(label_studio_tasks(votes))


def label_studio_csv(votes, **columns):
    rows = [
        {"annotation_id": n, "annotator": worker, "id": task, "label": label, "lead_time": n / 7, "url": f"{task}.png"}
        for n, (task, worker, label) in _numbered(votes)
    ]
    return pd.DataFrame(rows).assign(**columns).to_csv(index=False)


def zooniverse(votes, **columns):
    rows = [
        {
            "classification_id": n,
            "user_name": worker,
            "user_id": "",
            "workflow_id": 5,
            "workflow_version": "14.10",
            "metadata": json.dumps({"viewport": {"width": 800}}),
            "annotations": json.dumps([{"task": "T0", "task_label": "What is it?", "value": label}]),
            "subject_data": json.dumps({task: {"retired": None, "Filename": f"{task}.png"}}),
            "subject_ids": task,
        }
        for n, (task, worker, label) in _numbered(votes)
    ]
    return pd.DataFrame(rows).assign(**columns).to_csv(index=False)


def prodigy_lines(votes):
    return [
        {
            "text": f"About {task}",
            "_input_hash": task,
            "_task_hash": -n,
            "_view_id": "choice",
            "options": [{"id": label, "text": label}],
            "accept": [label],
            "answer": "accept",
            "_annotator_id": worker,
            "_timestamp": 1700000000 + n,
        }
        for n, (task, worker, label) in _numbered(votes)
    ]


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


EXPORTS = {
    "mturk.csv": mturk,
    "toloka.tsv": toloka,
    "studio.json": label_studio_json,
    "studio.csv": label_studio_csv,
    "zooniverse.csv": zooniverse,
    "prodigy.jsonl": lambda votes: json_lines(prodigy_lines(votes)),
}
