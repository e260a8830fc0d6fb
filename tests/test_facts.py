"""Tables of what is known about tasks and workers, from frames and from files."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayescrowd as bc
from bayescrowd.core import facts
from tests.helpers import table

VOTES = bc.Votes.from_frame(table([1, 1, 2, 2, 3, 3], ["ann", "bo"] * 3, ["x", "x", "y", "x", "y", "y"]))
FACTS = pd.DataFrame({"task": [1, 2, 3], "size": [1.5, np.nan, 1500.25], "kind": ["cat", "dog", None]})
CLEAN = VOTES.with_tasks(FACTS).task_table


@pytest.mark.parametrize(
    "given",
    [
        FACTS.set_index("task"),
        FACTS.rename(columns={"task": "Item ID"}),
        FACTS.astype({"task": float, "kind": "category"}),
        FACTS.assign(size=["1.5", "n/a", " 1500.25"]),
        pd.concat([FACTS, FACTS[:1]]),
    ],
)
def test_a_frame_in_any_usual_form_gives_one_table(given):
    assert_frame_equal(VOTES.with_tasks(given).task_table, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "task,size,kind\n1,1.5,cat\n2,,dog\n3,1500.25,\n",
        "Task;size;kind\r\n1;1,5;cat\r\n\r\n2;NA;dog\r\n3;1500,25;\r\n",
        "My tasks\n\ntask\tsize\tkind\n1\t1.5\tcat\n2\t?\tdog\n3\t1500.25\t\n",
        ",task,size,kind\n0,1,1.5,cat\n1,2,,dog\n2,3,1500.25,\n",
        'picture,size,kind\n1,1.5,cat\n2,,dog\n3,"1,500.25",\n',
    ],
)
def test_a_file_as_people_save_it_gives_that_table(text, write):
    votes = bc.read_votes(write(VOTES.to_frame().to_csv(index=False)), task_table=write(text, "tasks.csv"))
    assert_frame_equal(votes.task_table, CLEAN)


def test_a_vector_in_a_cell_becomes_columns(write):
    vectors = pd.DataFrame({"task": [1, 2, 3], "e": [[1, 2], None, np.array([0.5, -1])]})
    expected = pd.DataFrame({"e_0": [1, np.nan, 0.5], "e_1": [2, np.nan, -1]}, CLEAN.index)
    assert_frame_equal(VOTES.with_tasks(vectors).task_table, expected)
    files = write(VOTES.to_frame().to_csv(index=False)), write('task,e\n1,"[1, 2]"\n2,\n3,[0.5 -1]\n', "tasks.csv")
    assert_frame_equal(bc.read_votes(files[0], task_table=files[1]).task_table, expected)


def test_ids_that_do_not_match_are_counted_and_named():
    with pytest.warns(bc.DataWarning, match="lacks 1 task of the votes, whose values count as missing: 3"):
        votes = VOTES.with_tasks(FACTS.assign(task=[1, 2, 9]))
    assert "The task table has 1 task without votes: 9." in votes.notices
    assert not [notice for notice in votes.with_tasks(FACTS[2:]).notices if "lacks" in notice]


def test_a_stray_word_among_numbers_is_named():
    many = bc.Votes.from_frame(table(range(30), "ann", "x"))
    with pytest.warns(bc.DataWarning, match="Took 1 cell of 'n' for missing.*'ten'"):
        assert many.with_tasks(pd.DataFrame({"n": [*map(str, range(29)), "ten"]})).task_table["n"].sum() == 406


def test_categories_are_one_in_any_case():
    assert set(VOTES.with_tasks(FACTS.assign(kind=["Cat", "cat ", "cat"])).task_table["kind"]) == {"cat"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("tasks.csv", "must be a DataFrame"),
        (FACTS[["task"]], "has nothing but ids"),
        (FACTS.assign(task=["a", "b", "c"]), "no task of the task table"),
        (FACTS.assign(task=[1, 1, 2]), "different rows for 1"),
        (FACTS.assign(task=[1, None, 2]), "row 1 of the task table has no task"),
        (FACTS.assign(size=[[1], [1, 2], [3]]), "equally many numbers"),
        (FACTS.set_axis(["task", "a", "a"], axis=1), "several columns 'a'"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(given, cause):
    with pytest.raises(bc.DataError, match=cause):
        VOTES.with_tasks(given)


def test_batches_keep_their_tables_and_later_values_prevail():
    later = bc.Votes.from_frame(table([3, 4], "ann", "x")).with_tasks(pd.DataFrame({"size": [7, 8]}, [3, 4]))
    both = bc.Votes.concat([VOTES.with_tasks(FACTS), later]).task_table
    assert both["size"].fillna(0).to_dict() == {1: 1.5, 2: 0, 3: 7, 4: 8}
    assert both["kind"].dropna().to_dict() == {1: "cat", 2: "dog"}


def test_masks_reach_the_worker_table_and_take_out_what_names_people():
    workers = ["ann", "bo", "cy", "di"]
    known = pd.DataFrame({"mail": [f"{name}@x.org" for name in workers], "team": list("aabb")}, workers)
    masked, key = bc.Votes.from_frame(table(1, workers, "x")).with_workers(known).mask_workers()
    assert masked.worker_table.to_dict() == {"team": dict(zip(key[workers], "aabb", strict=True))}
    assert "Left 'mail' out of the worker table" in masked.notices[0]


def test_a_saved_fit_keeps_both_tables(tmp_path):
    votes = VOTES.with_tasks(FACTS).with_workers(pd.DataFrame({"worker": ["ann", "bo", "cy"], "land": "NA"}))
    bc.MajorityVote().fit(votes).save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc").data
    assert_frame_equal(loaded.task_table, votes.task_table)
    assert_frame_equal(loaded.worker_table, votes.worker_table)


def test_row_numbers_never_pass_for_ids_beside_a_column_of_them():
    votes = bc.Votes.from_frame(pd.DataFrame({"task": [0, 1, 2, 3], "worker": "w", "label": [0, 1, 0, 1]}))
    parts = pd.DataFrame({"task": [3, 2, 1, 0], "x": [3, 2, 1, 0]}), pd.DataFrame({"task": [8, 9], "x": [8, 9]})
    table = votes.with_tasks(pd.concat(parts)).task_table
    assert table["x"].to_dict() == {n: n for n in (0, 1, 2, 3, 8, 9)}


def _votes_on(tasks, workers=("w",)):
    rows = [(task, worker, n % 2) for n, task in enumerate(tasks) for worker in workers]
    return bc.Votes.from_frame(pd.DataFrame(rows, columns=["task", "worker", "label"]))


def test_a_column_id_does_not_overrule_the_tasks(write):
    votes, path = _votes_on([1, 2, 3, 4]), write("id,task,x\n1,3,30\n2,4,40\n3,1,10\n4,2,20\n", "tasks.csv")
    from_file = bc.read_votes(write(votes.to_frame().to_csv(index=False)), task_table=path)
    for each in (from_file, votes.with_tasks(pd.read_csv(path, index_col="task"))):
        assert each.task_table["x"].to_dict() == {1: 10, 2: 20, 3: 30, 4: 40}


def test_row_numbers_give_way_to_ids_under_an_unusual_name(write):
    votes, table = _votes_on([0, 1, 2, 3]), pd.DataFrame({"song": [2, 3, 0, 1], "x": [2.5, 3.5, 0.5, 1.5]})
    with pytest.raises(bc.DataError, match="task ids in 'song'"):
        votes.with_tasks(table)
    read = bc.read_votes(write(votes.to_frame().to_csv(index=False)), task_table=write(table.to_csv(), "tasks.csv"))
    assert read.task_table["x"].to_dict() == {0: 0.5, 1: 1.5, 2: 2.5, 3: 3.5}


def test_a_small_batch_keeps_the_types_of_the_earlier_table():
    old = _votes_on(range(30)).with_tasks(pd.DataFrame({"x": np.arange(30.5, 60), "code": ["01", "02", "web"] * 10}))
    new = _votes_on([30, 31]).with_tasks(pd.DataFrame({"x": ["0.3", "unknown"], "code": ["01", "02"]}, [30, 31]))
    with pytest.warns(bc.DataWarning, match="1 cell of 'x' for missing"):
        table = bc.Votes.concat([old, new]).task_table
    assert (table["x"][29], table["x"][30], sorted(set(table["code"]))) == (59.5, 0.3, ["01", "02", "web"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,50", "80", "1.200"], [1234.5, 80, 1200]),
        (["1,234.50", "1,200", "-3"], [1234.5, 1200, -3]),
        (["80%", "7,5 %", "100%"], [80, 7.5, 100]),
        (["$1 200", "-$5", "$0.125"], [1200, -5, 0.125]),
        (["3,5", "3.5", "1e2"], [3.5, 3.5, 100]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    assert _votes_on([0, 1, 2]).with_tasks(pd.DataFrame({"x": cells})).task_table["x"].tolist() == numbers


def test_a_doubtful_mark_of_thousands_is_named():
    with pytest.warns(bc.DataWarning, match="'1,250' in 'x' with a thousands separator"):
        _votes_on([0, 1, 2]).with_tasks(pd.DataFrame({"x": ["1,250", "2,251", "2"]}))


def test_vectors_in_json_go_by_their_name(write):
    lines = '{"task": 0, "emb": [0.5, 1]}\n{"task": 1, "emb": [-1, 2]}\n{"task": 2, "emb": null}\n'
    votes = bc.read_votes(write(_votes_on([0, 1, 2]).to_frame().to_csv(index=False)), task_table=write(lines, "t.json"))
    assert facts.chosen(votes.task_table, ["emb"], "features", "task") == ["emb_0", "emb_1"]
    assert votes.task_table.loc[1].tolist() == [-1, 2]


def test_masks_hide_what_identifies_a_worker_in_any_batch(tmp_path):
    def batch(names):
        mails = [f"{name}@x.org" if n % 3 else "n/a" for n, name in enumerate(names)]
        known = {"mail": mails, "staff": 1000 + np.arange(len(names)), "sex": np.resize(["f", "m"], len(names))}
        return _votes_on([f"{names[0]}{n}" for n in range(4)], names).with_workers(pd.DataFrame(known, names))

    first, key = batch(list("abcdefgh")).mask_workers()
    assert list(first.worker_table) == ["sex"]
    bc.OneCoin().fit(first).update(batch(["y", "z"]).mask_workers(key)[0]).save(tmp_path / "fit.nc")
    table = bc.load(tmp_path / "fit.nc").data.worker_table
    assert (list(table), table["sex"].count()) == (["sex"], 10)
