"""Tables on their way out, and the account of how files were read."""

import io
import json
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.io.formats import writing
from tests import exports
from tests.helpers import table

TEXTS = [
    "=SUM(A1)",
    "{=A1}",
    "@home",
    "+a",
    "-a",
    "'=b",
    "'plain",
    "<r>x</r>",
    "http://x.test",
    "a\tb\nc",
    "a\rb",
    "007",
]
ENDINGS = ["csv", "tsv", "csv.gz", "xlsx", "parquet", "json", "jsonl"]


def label(run, rows, output, *options):
    rows.to_json("odd.json", orient="records")
    code, out, err = run("aggregate", "odd.json", "--model", "mv", "-o", output, *options)
    assert code == 0
    return out + err


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("tasks", "labels"), [(TEXTS, TEXTS[::-1]), ([10**17 + 1, 10**17 + 2, -5], [-2, 0.5, 1])], ids=["text", "numbers"]
)
def test_output_reads_back_as_gold(run, ending, tasks, labels):
    rows = table(tasks, "ann", labels).assign(gold="carried", **{"=x": "y"})
    label(run, rows, f"labels.{ending}", "--carry", "inputs")
    assert bc.read_votes("odd.json", gold=f"labels.{ending}").gold.to_dict() == dict(zip(tasks, labels, strict=True))


def test_csv_has_no_formula_and_keeps_its_numbers(run):
    told = label(
        run, table(["=A1", "'=b", "'c"], "ann", ["-1", "@x", "+y"]).assign(**{"=x": "-"}), "a.csv", "--carry", "=x"
    )
    written = pd.read_csv("a.csv", dtype=str).set_index("task")
    assert written["label"].to_dict() == {"''=b": "'@x", "'c": "'+y", "'=A1": "-1"}
    assert written["'=x"].tolist() == ["'-"] * 3
    assert "apostrophe before 8 cells" in told


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(run):
    label(run, table(TEXTS[:9], "ann", -1), "labels.xlsx", "--workers-out", "workers.xlsx")
    tasks, labels, *_ = openpyxl.load_workbook("labels.xlsx").active.iter_cols(min_row=2)
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in tasks} == {(x, "s", None) for x in TEXTS[:9]}
    assert {(cell.value, cell.data_type) for cell in labels} == {(-1, "n")}
    assert pd.read_excel("workers.xlsx", engine="openpyxl")["accuracy_low"].isna().all()


def test_json_is_strict_and_keeps_long_ids_from_rounding(run):
    label(run, table([10**17 + 1], "ann", "x"), "labels.json", "--workers-out", "workers.json")
    assert json.loads(Path("labels.json").read_text())[0]["task"] == "100000000000000001"
    assert json.loads(Path("workers.json").read_text())[0]["accuracy_low"] is None


def test_carried_columns_reach_the_labels_and_the_review_queue(run):
    rows = table([1, 1, 2, 2], ["ann", "bo"] * 2, list("xyxx"))
    Path("batch.csv").write_text(exports.mturk(rows))
    _, out, _ = run("aggregate", "batch.csv", "--carry", "inputs", "--model", "ds", "--save", "fit.nc")
    assert out.splitlines()[0] == "task,label,probability,p_x,p_y,Input.url"
    queue = pd.read_csv(io.StringIO(run("review", "fit.nc")[1]), index_col="task")
    assert queue["Input.url"].to_dict() == {1: "pictures/1.png", 2: "pictures/2.png"}


def test_too_many_tasks_for_a_sheet_are_refused_before_fitting(run, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 100)
    monkeypatch.delattr(bc.api, "aggregate")
    code, _, err = run("aggregate", "votes.csv", "-o", "labels.xlsx")
    assert (code, "at most 99 rows" in err) == (2, True)


def test_the_file_behind_standard_input_is_not_replaced(run, monkeypatch):
    with Path("votes.csv").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "also an input" in run("aggregate", "-", "-o", "votes.csv")[2]
        assert run("compare", "-", "--models", "mv", "--folds", 2)[0] == 0


def test_a_new_batch_is_spelled_as_the_fit_is(run):
    run("aggregate", "votes.csv", "--model", "mv", "--save", "fit.nc")
    Path("new.csv").write_text("task,worker,label\nnew,ann,HIGH\n")
    assert run("aggregate", "new.csv", "--predict", "fit.nc")[1].splitlines()[1].startswith("new,high,")


def test_inspect_tells_how_votes_were_read(run):
    rows = table([1, 1, 1, 2], ["ann", "ann", "\x1b[2J", "bo"], ["cat", "dog", "cat", "cat"])
    Path("batch.csv").write_text(exports.mturk(rows, AssignmentStatus=["Approved"] * 3 + ["Rejected"]))
    code, out, _ = run("inspect", "batch.csv")
    text = " ".join(out.split())
    assert code == 0
    assert "layout MTurk batch results task 'HITId' worker 'WorkerId' label 'Answer.kind'" in text
    assert "3 votes on 1 task by 2 workers" in text
    assert "votes by class 'cat' 2, 'dog' 1" in text
    assert "repeated votes 1 Set aside 1 rejected answer (first at row 5 of batch.csv)" in text
    assert "\x1b" not in out


def test_inspect_knows_wide_tables_and_comparisons(run):
    Path("wide.csv").write_text("ann,bo\nx,y\nx,x\n")
    assert "task the row's number worker 'ann', 'bo' label the cells" in " ".join(run("inspect", "wide.csv")[1].split())
    Path("pairs.csv").write_text("model_a,model_b,winner\nx,y,model_a\ny,z,tie\n")
    text = " ".join(run("inspect", "pairs.csv")[1].split())
    assert "left 'model_a' right 'model_b'" in text
    assert "outcomes left 1, right 0, tie 1" in text
    Path("pairs.csv").write_text("worker,left,right,winner\nw,x,y,x\nw,y,x,x\nv,x,y,y\n")
    assert "repeated votes 1" in " ".join(run("inspect", "pairs.csv")[1].split())


def test_whole_labels_beside_a_gap_are_written_whole():
    mistakes = pd.DataFrame({"given_label": pd.Series([3, None, 2**60 + 1], dtype=object)}).rename_axis("worker")
    assert writing.to_bytes(mistakes, Path("x.csv")).decode() == f"worker,given_label\n0,3\n1,\n2,{2**60 + 1}\n"
    assert b'"given_label": 3}' in writing.to_bytes(mistakes[:2], Path("x.json"))
    assert pd.read_parquet(io.BytesIO(writing.to_bytes(mistakes, Path("x.parquet"))))["given_label"][2] == 2**60 + 1
    sheet = openpyxl.load_workbook(io.BytesIO(writing.to_bytes(mistakes[:2], Path("x.xlsx")))).active
    assert [cell.value for cell in sheet["B"]] == ["given_label", 3, None]
