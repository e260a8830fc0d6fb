"""Files as people and programs save them."""

import gzip
import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.io.formats import open_file
from tests.exports import workbook
from tests.helpers import table
from tests.workbooks import archive, ods, xlsx

ROWS = table([1, 1, 2], ["Zoë", "bo", "Zoë"], ["café", "dog", "café"])
CLEAN = ROWS.to_csv(index=False)
EXPECTED = bc.Votes.from_frame(ROWS)
RECORDS = ROWS.to_dict("records")
CELLS = [list(ROWS), *ROWS.to_numpy().tolist()]
TEXTS = [list(map(str, row)) for row in CELLS]


SAVED = {
    **{f"separated by {mark!r}": CLEAN.replace(",", mark) for mark in ("\t", ";", "|", " ", " , ", ", ")},
    **{f"lines ended by {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n  \n")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "empty rows": "\n\n" + CLEAN + "\n,,\n",
    "separators after the rows alone": CLEAN.replace("é\n", "é,\n"),
    "spaces around quotes": '"task" , "worker" , "label" \n1, "Zoë", "café"\n1, bo, "dog" \n2, "Zoë", café\n',
    "usual names": CLEAN.replace("task,worker,label", "Item ID,annotatorId,ANSWER"),
    "no header": CLEAN.partition("\n")[2],
    "a title": "Pets, March 2024\n\n" + CLEAN,
    "a title with many commas": "Cats, dogs, cafés, and more\n" + CLEAN.replace(",", ";"),
    "a padded title": "Pets,,\n,,\n" + CLEAN,
    "details above": "Task,Pets\nAnnotator,all\nExported,today\n" + CLEAN,
    "two header rows": "What,Who,Said\n" + CLEAN,
    "a line for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined": CLEAN.replace("2,Zoë", "task,worker,label\n2,Zoë"),
    "joined with marks": "\ufeff" + CLEAN.replace("2,Zoë", '\ufeff"Task",Worker,Label\n2,Zoë'),
    "ids with a point": CLEAN.replace("1,", "1.0,").replace("2,", "2.0,"),
    "accents apart once": CLEAN.replace("2,Zoë,café", "2,Zoe\u0308,cafe\u0301"),
    "other separators in quotes": '"a;b;c;d;e",label,worker,task\n"x,\ny",café,Zoë,1\n,dog,bo,1\n,café,Zoë,2',
    "a very long cell": f'task,worker,label,text\n1,Zoë,café,"{"x" * 200_000}"\n1,bo,dog\n2,Zoë,café\n',
    "markdown": "| task | worker | label |\n|---|:--|---:|\n| 1 | Zoë | café |\n| 1 | bo | dog |\n| 2 | Zoë | café |\n",
    **{
        f"R's row names before {mark!r}": '"task" "worker" "label"\n"1" 1 "Zoë" "café"\n"2" 1 "bo" "dog"\n'
        '"3" 2 "Zoë" "café"\n'.replace(" ", mark)
        for mark in " \t,"
    },
    "invisible marks around ids": CLEAN.replace("2,Zoë", "2\u200b,\u200eZoë"),
    "text that looks like rows": 'task,worker,label,text\n1,Zoë,café,"Add\n1,bo,dog,4"\n1,bo,dog,"Add\n1,bo,dog,4"\n'
    '2,Zoë,café,"Dear Bo,\nyes, no, well, so"\n',
    "prose that lines up": 'task,worker,label,text\n1,Zoë,café,"Hi\nyes, bo, dog, so"\n1,bo,dog,\n2,Zoë,café,\n',
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "zip of one file": archive({"votes.xlsx": workbook(votes=CELLS)}),
    "zip of batches": archive(
        {
            "may/": "",
            "may/votes.csv": ROWS[:2].to_csv(index=False),
            "june/votes.jsonl": ROWS[2:].to_json(orient="records", lines=True),
            "__MACOSX/may/votes.csv": b"\0\5",
            "may/.votes.csv": CLEAN,
            "README.md": "Pets",
        }
    ),
    "parquet": ROWS.to_parquet(),
    "parquet of categories and floats": ROWS.astype({"task": float, "label": "category"}).to_parquet(),
    "parquet with an index": ROWS.set_index("task").to_parquet(),
    "workbook": workbook(votes=CELLS),
    "workbook with an empty far cell": xlsx({**dict(enumerate(TEXTS, 1)), 1_048_576: [""] * 26}),
    "workbook with a far row": xlsx(dict(zip([1, 2, 3, 100_000], TEXTS, strict=True))),
    "ods": ods([*((1, row) for row in TEXTS), (1_048_572, [""])]),
    "workbook with notes": workbook(notes=[["Read me"]], votes=[["Pets"], [], *([None, *row] for row in CELLS)]),
    "workbook with merged cells": workbook(["A2:A3"], votes=CELLS),
    **{f"json {how}": ROWS.to_json(orient=how) for how in ("records", "columns", "split", "table", "index", "values")},
    "json of lists": json.dumps(ROWS.to_dict("list")),
    "json in a wrapper": json.dumps({"version": 2, "votes": RECORDS}, indent=2).encode("utf-16"),
    "json by task": json.dumps({"1": {"Zoë": "café", "bo": "dog"}, "2": {"Zoë": "café", "bo": None}}),
    "json lines": ROWS.to_json(orient="records", lines=True).replace("\n", "\r\n\n"),
    "json joined": json.dumps(RECORDS[:2]) + json.dumps(RECORDS[2:]),
    "json with half an emoji": json.dumps([{**record, "text": "\ud83d"} for record in RECORDS]),
}


@pytest.mark.both_stacks
@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_votes(write, how):
    layout = "wide" if how == "json by task" else None
    assert bc.read_votes(write(SAVED[how], "votes"), layout=layout) == EXPECTED


@pytest.mark.parametrize(
    ("how", "notice"),
    [
        ("cp1252", "as Windows-1252"),
        ("details above", "Skipped 3 rows above the table in votes: 'Task Pets'"),
        ("joined", "Skipped 1 repeated header"),
        ("zip of batches", "Skipped 'README.md' in votes"),
        ("no header", "has no header"),
        ("ids with a point", "task ids such as '1.0' as whole numbers"),
        ("workbook with notes", "Read sheet 'votes' of votes, and not 'notes'"),
    ],
)
def test_what_was_assumed_gets_a_notice(write, how, notice):
    assert notice in "\n".join(bc.read_votes(write(SAVED[how], "votes")).notices)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert bc.read_votes("-") == EXPECTED


def test_another_code_page_can_be_named(write):
    path = write("task,worker,label\n1,a,кот\n".encode("cp1251"))
    assert bc.read_votes(path, encoding="cp1251", gold=write("task,label\n1,кот\n", "gold.csv")).gold[1] == "кот"
    with pytest.raises(bc.DataError, match="no encoding 'russian'"):
        bc.read_votes(path, encoding="russian")


def test_sheets_are_chosen_by_name(write):
    gold = [["task", "label"], [2, "dog"]]
    path = write(workbook(monday=CELLS[:3], tuesday=[CELLS[0], CELLS[3]], gold=gold), "book.xlsx")
    with pytest.raises(bc.DataError, match=r"several sheets .*'monday', 'tuesday'.*--sheet"):
        bc.read_votes(path)
    with pytest.raises(bc.DataError, match="no sheet 'friday'"):
        bc.read_votes(path, sheet="friday")
    assert bc.read_votes(path, sheet=["monday", "tuesday"], gold=path) == EXPECTED.with_gold({2: "dog"})


def test_the_members_of_an_archive_are_all_read_or_chosen_by_name(write):
    path = write(archive({"all/Zoë.csv": "task,label\n1,café\n2,café\n", "all/bo.csv": "task,label\n1,dog\n"}), "a.zip")
    assert [table.sheet for table in open_file(path).tables] == ["Zoë", "bo"]
    assert bc.read_votes(path) == EXPECTED
    batches = write(archive({"may.csv": CLEAN, "june.csv": "task,worker,label\n3,bo,dog\n"}), "b.zip")
    assert bc.read_votes(batches, sheet="may") == EXPECTED
    with pytest.raises(bc.DataError, match="several sheets"):
        bc.read_votes(batches, gold=path)


@pytest.mark.parametrize("closing", ['a 12" pizza', 'size 12"', "none"])
def test_a_stray_quote_in_tsv_swallows_no_rows(write, closing):
    rows = f'task\tworker\tlabel\ttext\n1\tZoë\tcafé\t"so good\n1\tbo\tdog\tx\n2\tZoë\tcafé\t{closing}\n'
    assert bc.read_votes(write(rows)) == EXPECTED


def test_labels_that_are_also_column_names_start_no_table(write):
    votes = bc.read_votes(write("1,ann,statement\n1,bo,question\n2,ann,answer\n2,bo,statement\n"))
    assert votes.n_votes == 4
    votes = bc.read_votes(write("id,ann,bo\n1,question,answer\n2,answer,answer\n3,question,question\n"))
    assert votes.n_votes == 6
    for task in ("item", "doc", ""):
        votes = bc.read_votes(
            write(f"{task},ann,bo\nd1,question,answer\nd2,other,other\nd3,other,statement\n"), layout="wide"
        )
        assert (votes.workers.tolist(), votes.n_votes) == (["ann", "bo"], 6)


def test_comment_lines_are_set_aside_but_headings_are_tasks(write):
    with pytest.warns(bc.DataWarning, match="Set aside 1 comment line .*row 5"):
        assert bc.read_votes(write(CLEAN + "# note, foo, bar\n")) == EXPECTED
    assert bc.read_votes(write(CLEAN + "# A heading,bo,cat\n")).n_votes == 4


def test_an_invisible_mark_makes_no_class(write):
    with pytest.warns(bc.DataWarning, match="Merged .* as 'café'"):
        assert bc.read_votes(write(CLEAN.replace("café", "café\u200b", 1))) == EXPECTED


GRID = pd.DataFrame({"ann": [*"xyx"], "bo": [*"xyy"], "cy": [*"yyx"]}, ["img1", "img2", "img3"])


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("rows", [GRID, GRID[:2], GRID.reset_index(drop=True), GRID.assign(gold="x")])
def test_a_wide_table_from_pandas_keeps_its_index(write, rows, orient):
    expected = bc.Votes.from_wide(rows[list(GRID)])
    assert bc.read_votes(write(rows.to_json(orient=orient), "votes.json")) == expected


def test_json_that_may_be_transposed_gets_a_warning(write):
    rows = GRID.set_axis(["oak", "elm", "ash"])[["ann", "bo"]]
    with pytest.warns(bc.DataWarning, match="Took 'oak', 'elm', 'ash' for the rows"):
        assert bc.read_votes(write(rows.to_json(), "votes.json")) == bc.Votes.from_wide(rows)


@pytest.mark.parametrize("name", ["votes.jsonl", "votes.parquet"])
def test_long_ids_stay_exact_beside_a_gap(write, name):
    rows = table(pd.array([2**63 - 1, 2**63 - 2, None], "Int64"), "a", ["x", "y", None])
    path = write(rows.to_parquet() if "parquet" in name else rows.astype(object).to_json(orient="records"), name)
    with pytest.warns(bc.DataWarning, match="1 row without a label"):
        assert bc.read_votes(path).tasks.tolist() == [str(2**63 - 2), str(2**63 - 1)]


REFUSED = {
    "is empty": ["", " \n\n", ",,\n,,\n", "[]", gzip.compress(b""), workbook(votes=[])],
    "no votes in": ["task,worker,label\n"],
    "row 2 .* more cells than the header": ["task,worker,label\n1,a,x,y\n"],
    "row 102 .* more cells": ["task,worker,label\n" + "1,a,x\n" * 100 + extra for extra in ("1,a,x,y", "1,a,x,y,z")],
    "a quote in row 2": ['task,worker,label\n1,a,"so good\n2,a,x\n3,a,12" pizza\n', 'task,worker,label\n1,a,"cut sh'],
    "row 5 .* another order": [CLEAN + "label,worker,task\ndog,bo,2\n"],
    "row 3 .* swallows the rows": [
        'task,worker,label,note\nt1,a,cat,blurry\nt2,a,dog,"\nt3,a,cat,"\nt4,a,dog,\n',
        'task;note;worker;label\r\nt1;;a;cat\r\nt2;"big;a;dog\r\nt3;;a;cat\r\nt4;12";a;dog\r\n',
        'task,worker,label,note\nt1,a,cat\nt2,a,dog,"\nt3,b,dog\nt4,a,cat,"\n',
    ],
    "row 3 .* starts another table": [
        "task,worker,label,time\n1,a,x,3\ntask,worker,label,date\n2,a,x,4\n",
        "task,worker,label\n1,a,x\nItem ID,annotator,answer\n2,a,x\n",
        "HITId,WorkerId,Answer.kind\nh,w,cat\nHITId,WorkerId,Answer.colour\ni,w,red\n",
        "INPUT:a,OUTPUT:r,ASSIGNMENT:worker_id\nu,x,w\nINPUT:b,OUTPUT:r,ASSIGNMENT:worker_id\nv,x,w\n",
    ],
    "is damaged, has an unknown encoding, or is not text": [CLEAN + "\0\0\0", CLEAN.encode("utf-16")[:-1]],
    "incomplete gzip": [SAVED["gzip"][:-6]],
    "damaged or incomplete workbook": [SAVED["workbook"][:-60]],
    "damaged or incomplete Parquet": [SAVED["parquet"][:-60]],
    "zip archive without a table": [archive({"word/document.xml": "<a/>"})],
    "has several sheets; unpack": [archive({"book.xlsx": workbook(a=CELLS, b=CELLS)})],
    "is a saved fit": [(Path(__file__).parent / "saved/format-1.nc").read_bytes()],
    "not valid JSON.* line 2": ['{"task": 1}\n{"task": 2,}\n'],
    "the key 'label' twice": ['[{"task": 1, "worker": 1, "label": 1, "label": 2}]'],
    "nested too deeply": ["[" * 100_000],
    "holds no table": ["[1, 2, 3]"],
    "rounded, so different ids may look the same": [
        "task,worker,label\n1.23457E+18,a,x\n",
        workbook(votes=[CELLS[0], [1234567890123456789, "a", "x"]]),
        table([1.2345678901234567e18], "a", "x").to_parquet(),
    ],
}


@pytest.mark.parametrize(
    ("message", "number"), [(message, n) for message, files in REFUSED.items() for n in range(len(files))]
)
def test_bad_files_name_their_cause(write, message, number):
    with pytest.raises(bc.DataError, match=message):
        bc.read_votes(write(REFUSED[message][number], "votes"))


def test_bad_paths_name_their_cause(write, tmp_path):
    with pytest.raises(bc.DataError, match="No such file"):
        bc.read_votes(tmp_path / "absent.csv")
    with pytest.raises(bc.DataError, match="given twice"):
        bc.read_votes([write(CLEAN)] * 2)


def test_messages_give_the_row_of_the_file(write):
    with pytest.warns(bc.DataWarning, match=r"first at row 8 of .*votes\.csv"):
        bc.read_votes(write("Pets\n\n" + CLEAN + "\n3,bo,\n"))
