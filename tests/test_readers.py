import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.data.tables import read_cells, to_text
from tests.helpers import table

CLEAN = "task,worker,label\n1,ann,cat\n1,bo,dog\n2,ann,cat\n"
EXPECTED = bc.Votes.from_frame(table([1, 1, 2], ["ann", "bo", "ann"], ["cat", "dog", "cat"]))


@pytest.fixture
def write(tmp_path):
    def write(content, name="votes.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN + "\n,,\n",
        CLEAN.replace("task,worker,label", "Item,Annotator,Answer"),
        CLEAN.replace("task,worker,label\n", ""),
        CLEAN.replace("2,ann", "task,worker,label\n2,ann"),
        '"a;b;c;d;e",label,worker,task\n"x,\ny",cat,ann,1\n,dog,bo,1\n,cat,ann,2',
    ],
)
def test_ordinary_files_give_the_same_votes(write, content):
    assert bc.read_votes(write(content)) == EXPECTED


def test_ids_and_labels_stay_as_typed(write):
    votes = bc.read_votes(write("task,worker,label\n007,9007199254740993,NA\n7,9007199254740992,None\n"))
    assert votes.to_frame().to_numpy().tolist() == [["007", 9007199254740993, "NA"], ["7", 9007199254740992, "None"]]


def test_numeric_labels_are_numbers(write):
    votes = bc.read_votes(write("task,worker,label\n1,a,3\n1,b,3.0\n1,c,-2\n1,d,+10\n"))
    assert (votes.classes.tolist(), votes.ordered) == ([-2, 3, 10], True)


@pytest.mark.parametrize("closing", ['a 12" pizza', 'size 12"', "none"])
def test_a_stray_quote_in_tsv_swallows_no_rows(write, closing):
    rows = f'task\tworker\tlabel\ttext\n1\tann\tcat\t"so good\n1\tbo\tdog\tx\n2\tann\tcat\t{closing}\n'
    assert bc.read_votes(write(rows)) == EXPECTED


def test_labels_that_only_seem_to_be_numbers_stay_text(write):
    assert bc.read_votes(write("task,worker,label\n1,a,1.1\n1,b,1.10\n")).classes.tolist() == ["1.1", "1.10"]


def test_guesses_get_a_notice(write):
    votes = bc.read_votes(write("id,image,worker,label\n1,x,a,1\n2,x,b,NA\n"))
    assert votes.notices[0] == "Read column 'id' of votes.csv as the task."
    assert "Counted 'NA' as a class" in votes.notices[1]


def test_several_files_share_their_ids(write):
    votes = bc.read_votes([write(CLEAN), write("label\ttask\tworker\ndog\t2\tbo\ncat\tx\tbo\n", "more.tsv")])
    assert votes.to_frame()["task"].tolist() == ["1", "1", "2", "2", "x"]


@pytest.mark.parametrize(
    "content", ["task,label\n2,dog\n1,\n", "item,truth\n2.0,dog\n", "2\tdog\n", "task,label,gold\n2,cat,dog\n"]
)
def test_gold_files(write, content):
    assert bc.read_votes(write(CLEAN), gold=write(content, "gold.csv")).gold.to_dict() == {2: "dog"}


def test_a_gold_file_may_use_the_votes_column_names(write):
    path = write("doc,part,who,says\nd,1,ann,x\nd,2,ann,y\n")
    gold = write("part,doc,says\n2,d,x\n", "gold.csv")
    votes = bc.read_votes(path, task=["doc", "part"], worker="who", label="says", gold=gold)
    assert votes.gold.to_dict() == {"d|2": "x"}


def test_messages_give_the_row_of_the_file(write):
    with pytest.warns(bc.DataWarning, match=r"first at row 7 of .*votes\.csv"):
        bc.read_votes(write("\n" + CLEAN + "\n3,bo,\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("task,worker,label\n", "no votes"),
        ("task,who,label\n1,a,x\n", "votes.csv has no column 'worker'"),
        ("a,b,c\n1,ann,cat\n", "no column 'task'"),
        ("task,worker,label,label\n1,a,x,y\n", "give each its own name"),
        ("task,worker,label\n1,a,x,y\n", "Expected 3 fields in line 2"),
        ('task,worker,label\n1,a,"so good\n2,a,x\n3,a,12" pizza\n', "a quote in row 2"),
        ("task,worker,label\n1,,x\n", "worker is missing.*row 2"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("cat", "café").encode("cp1252"), "not UTF-8"),
    ],
)
def test_bad_files_name_their_cause(write, content, message):
    with pytest.raises(bc.DataError, match=message):
        bc.read_votes(write(content))


def test_bad_paths_name_their_cause(write, tmp_path):
    with pytest.raises(bc.DataError, match="No such file"):
        bc.read_votes(tmp_path / "absent.csv")
    with pytest.raises(bc.DataError, match="given twice"):
        bc.read_votes([write(CLEAN)] * 2)


def test_written_text_is_no_formula_and_reads_back(write):
    cells = ["=1+1", "@x", "+a", "-a", "'=b", "'plain", "-1", "a,b"]
    text, n_guarded = to_text(pd.DataFrame({"label": cells}, index=pd.Index(range(-8, 0), name="task")))
    assert text.splitlines()[1:8] == ["-8,'=1+1", "-7,'@x", "-6,'+a", "-5,'-a", "-4,''=b", "-3,'plain", "-2,-1"]
    assert n_guarded == 5
    assert read_cells(write(text))[1].tolist() == ["label", *cells]
