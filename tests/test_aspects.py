"""Files that score several aspects give the result of the chosen aspect's own file, or name the cause."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc

MEANS = {("style", "A"): 4.3, ("style", "B"): 2, ("facts", "A"): 1.7, ("facts", "B"): 4.3}
ROWS = pd.DataFrame(
    [(*key, f"p{prompt}", judge, mean) for key, mean in MEANS.items() for prompt in range(12) for judge in "xyz"],
    columns=["Aspect", "system", "prompt", "judge", "score"],
).assign(
    score=lambda rows: np.random.default_rng(0).normal(rows["score"], 0.7).round().clip(1, 5).astype(int),
    task=lambda rows: np.arange(len(rows)) // 3,
)
FACTS = ROWS.query("Aspect == 'facts'")
TASKS, VOTES = ROWS[["task", "prompt", "system", "Aspect"]].drop_duplicates(), ROWS[["task", "judge", "score"]]
SHARED = ROWS.drop(columns="task")
GOLD = SHARED.query("judge == 'x'").drop(columns="judge")
FACTS_GOLD, STYLE_GOLD = GOLD.query("Aspect == 'facts'"), GOLD.query("Aspect == 'style'")
ONLY_FACTS = FACTS.drop(columns="task")
UNNAMED = ONLY_FACTS.drop(columns="Aspect")


def called(rows, name):
    return rows.rename(columns={"Aspect": name})


def wide(rows):
    index = list(rows.columns.drop(["judge", "score"]))
    return rows.pivot(index=index, columns="judge", values="score").reset_index()


@pytest.fixture
def evaluate(run):
    def evaluate(votes, *options, **others):
        for name, rows in others.items():
            rows.to_csv(f"{name}.csv", index=False)
            options += (f"--{name.replace('_', '-')}", f"{name}.csv")
        for number, rows in enumerate(votes := votes if isinstance(votes, list) else [votes]):
            rows.to_csv(f"{number}.csv", index=False)
        code, out, told = run("evaluate", *(f"{n}.csv" for n in range(len(votes))), "--model", "one-coin", *options)
        return None if code else pd.read_csv(io.StringIO(out), index_col="system"), told

    return evaluate


FORMS = {
    "own tasks": (ROWS, {}),
    "shared tasks": (SHARED, {}),
    "a file each": ([ROWS.query("Aspect == 'style'"), FACTS], {}),
    "mixed case": (ROWS.assign(Aspect=ROWS["Aspect"].where(ROWS["judge"] != "x", ROWS["Aspect"].str.title())), {}),
    "after a column of questions": (ROWS.rename(columns={"prompt": "question"}).iloc[:, ::-1], {}),
    "metric": (called(ROWS, "metric"), {}),
    "attribute": (called(ROWS, "attribute"), {}),
    "rubric": (called(SHARED, "rubric"), {}),
    "another name and case in one file": (
        [SHARED.query("judge != 'x'"), called(GOLD.assign(judge="x", Aspect=GOLD["Aspect"].str.title()), "criterion")],
        {},
    ),
    "beside its description": (SHARED.assign(criteria="Judge the " + SHARED["Aspect"]), {}),
    "wide, with shared tasks": (wide(SHARED), {}),
    "task table, and a category": (VOTES.assign(category=VOTES["task"] % 2), {"task_table": TASKS}),
    "wide": (wide(ROWS[["task", *SHARED]]), {}),
    "task table": (VOTES, {"task_table": TASKS}),
    "task table with repeats": (VOTES, {"task_table": pd.concat([TASKS, TASKS[:2]])}),
    "wide, with a task table": (wide(VOTES), {"task_table": TASKS}),
}


@pytest.mark.parametrize(("votes", "others"), FORMS.values(), ids=FORMS)
def test_one_aspect_is_rated_and_several_are_refused(evaluate, votes, others):
    table, told = evaluate(votes, "--question", "facts", **others)
    assert_allclose(table["score"], FACTS.groupby("system")["score"].mean()[table.index], atol=0.02)  # A mean of draws.
    assert "left out those to" in told
    table, told = evaluate(votes, **others)
    assert table is None
    assert "--question" in told


def test_aspects_may_be_numbered_or_pooled_by_name(evaluate):
    numbered = TASKS.assign(Aspect=TASKS["Aspect"].map({"style": 1, "facts": 2}))
    assert_allclose(evaluate(VOTES, "--question", "2", task_table=numbered)[0], evaluate(FACTS)[0], atol=0.03)
    pooled = evaluate(ROWS, "--question", "facts", "--question", "style")[0]
    assert_allclose(pooled["score"], ROWS.groupby("system")["score"].mean()[pooled.index], atol=0.02)
    assert "several aspects" in evaluate(ROWS.assign(category="sums"), "--question", "sums")[1]


def test_an_aspect_may_be_part_of_the_task_or_what_is_compared(evaluate):
    task = ("--task", "prompt", "--task", "system", "--task", "aspect")
    assert_allclose(evaluate(SHARED, *task, "--question", "facts")[0], evaluate(FACTS)[0], atol=0.03)
    assert "--question" in evaluate(SHARED, *task)[1]
    table = evaluate(SHARED.query("system == 'A'").drop(columns="system"), "--by", "aspect")[0]
    assert_allclose(
        table["score"], ROWS.query("system == 'A'").groupby("Aspect")["score"].mean()[table.index], atol=0.02
    )


def test_a_file_for_each_judge_may_have_aspects(evaluate):
    files = [rows.drop(columns="judge") for _, rows in SHARED.groupby("judge")]
    assert_allclose(evaluate(files, "--question", "facts")[0], evaluate(FACTS)[0], atol=0.03)


@pytest.mark.parametrize(("votes", "others"), [(wide(SHARED), {}), (VOTES, {"task_table": TASKS})])
def test_a_mistyped_aspect_gets_the_list(evaluate, votes, others):
    told = evaluate(votes, "--question", "fact", **others)[1]
    assert "'facts'" in told
    assert "'style'" in told


PICK = ("--question", "facts")
WITH_GOLD = {
    "picked": (SHARED, PICK, GOLD),
    "the votes' only aspect": (ONLY_FACTS, (), GOLD),
    "another name": (SHARED, PICK, called(GOLD, "metric")),
    "another spelling": (
        SHARED.replace("facts", "hard_facts"),
        ("--question", "hard_facts"),
        called(GOLD.replace("facts", "Hard facts"), "criterion"),
    ),
    "the other aspect's file first": ([SHARED.query("Aspect == 'style'"), ONLY_FACTS], PICK, GOLD),
    "wide": (wide(SHARED), PICK, GOLD),
    "a column for each aspect": (UNNAMED.rename(columns={"score": "facts"}), ("--label", "facts"), GOLD),
}


@pytest.mark.parametrize(("votes", "options", "gold"), WITH_GOLD.values(), ids=WITH_GOLD)
def test_only_the_gold_on_the_votes_aspect_counts(evaluate, votes, options, gold):
    table, told = evaluate(votes, *options, "--random-gold", gold=gold)
    clean = wide(UNNAMED) if "one row per task" in told else UNNAMED
    assert_allclose(table, evaluate(clean, "--random-gold", gold=FACTS_GOLD.drop(columns="Aspect"))[0])
    assert "Used only the rows on" in told


@pytest.mark.parametrize(
    ("votes", "options", "gold", "cause"),
    [
        (SHARED, PICK, STYLE_GOLD, "never has 'facts'"),
        (ONLY_FACTS, (), STYLE_GOLD, "never has 'facts'"),
        (ONLY_FACTS, (), called(STYLE_GOLD, "metric"), "never has 'facts'"),
        (ONLY_FACTS, (), GOLD.replace("style", None), "nothing under 'Aspect'"),
        (UNNAMED, (), pd.concat([FACTS_GOLD[::2], STYLE_GOLD[1::2]]), "keep only the rows on the aspect"),
        (UNNAMED, (), called(GOLD, "question"), "keep only the rows on the aspect"),
    ],
)
def test_gold_that_may_be_on_another_aspect_is_refused(evaluate, votes, options, gold, cause):
    assert cause in evaluate(votes, *options, "--random-gold", gold=gold)[1]


def test_the_gold_of_numbers_is_narrowed_too(tmp_path):
    rows = SHARED.assign(task=SHARED["prompt"] + SHARED["system"]).rename(columns={"score": "label"})
    rows[["task", "judge", "Aspect", "label"]].to_csv(tmp_path / "votes.csv", index=False)
    (gold := rows.query("judge == 'x'")[["task", "Aspect", "label"]]).to_csv(tmp_path / "gold.csv", index=False)
    numbers = bc.read_numbers(tmp_path / "votes.csv", question="facts", gold=tmp_path / "gold.csv")
    assert numbers.gold.to_dict() == gold.query("Aspect == 'facts'").set_index("task")["label"].to_dict()


@pytest.mark.parametrize(
    ("votes", "others", "cause"),
    [
        (ROWS.assign(Aspect=ROWS["Aspect"][3:]), {}, "row 2 of 0.csv has nothing under 'Aspect'"),
        ([ROWS[:72].drop(columns="Aspect"), ROWS], {}, "0.csv does not say which question"),
        (VOTES, {"task_table": TASKS[1:]}, "gives no 'Aspect' for '0'"),
        (ROWS.replace("style", None), {}, "row 2 of 0.csv has nothing under 'Aspect'"),
        ([FACTS, ROWS[:72].drop(columns="Aspect")], {}, "1.csv does not say which question"),
        ([FACTS, ROWS[:72].assign(Aspect=None)], {}, "1.csv does not say which question"),
    ],
)
@pytest.mark.parametrize("options", [PICK, ()])
def test_a_vote_without_an_aspect_is_refused(evaluate, votes, options, others, cause):
    assert cause in evaluate(votes, *options, **others)[1]


LABELS = SHARED.assign(task=SHARED["prompt"] + SHARED["system"], label=SHARED["score"])[
    ["task", "judge", "Aspect", "label"]
]
OWN_LABELS = LABELS.assign(task=ROWS["task"])


def read(write, *files, **options):
    def saved(rows, name):
        return write(rows.to_csv(index=False), f"{name}.csv") if isinstance(rows, pd.DataFrame) else rows

    paths = [saved(rows, number) for number, rows in enumerate(files)]
    return bc.read_votes(paths, **{name: saved(value, name) for name, value in options.items()})


@pytest.mark.parametrize(
    "files",
    [
        [LABELS[:72], LABELS[72:]],
        [called(LABELS[:72], "question"), called(LABELS[72:], "question")],
        [LABELS.assign(judge=LABELS["judge"] + LABELS["Aspect"])],
    ],
    ids=["a file each", "a file each, as questions", "other workers for each"],
)
@pytest.mark.filterwarnings("ignore:Found no answers to use in 0.csv")
def test_labels_on_several_aspects_of_a_task_are_not_pooled(write, files):
    with pytest.raises(bc.DataError, match="several questions"):
        read(write, *files)
    assert read(write, *files, question="facts").to_frame()["label"].tolist() == FACTS["score"].tolist()


def test_labels_may_be_on_any_aspects_if_each_task_has_one(write):
    gold = OWN_LABELS.query("judge == 'x'").drop(columns="judge")
    votes = read(write, OWN_LABELS[:72], OWN_LABELS[72:].drop(columns="Aspect"), gold=gold)
    assert (votes.n_votes, len(votes.gold)) == (len(ROWS), len(gold))
    votes = read(write, OWN_LABELS.drop(columns="Aspect"), task_table=TASKS, question="facts")
    assert votes.to_frame()["label"].tolist() == FACTS["score"].tolist()


def test_names_that_look_alike_and_columns_that_mean_something_else_pick_nothing(tmp_path):
    rows = [(task, worker, name, name == "Q11") for task in range(4) for worker in "abc" for name in ("Q1_1", "Q11")]
    rows = pd.DataFrame([*rows, ("Total", None, None, None)], columns=["task", "worker", "question", "label"])
    rows.to_csv(tmp_path / "votes.csv", index=False)
    pd.DataFrame({"task": [0, 1], "category": ["Q11", "Q1_1"], "label": True}).to_csv(
        tmp_path / "gold.csv", index=False
    )
    with warnings.catch_warnings(action="ignore", category=bc.DataWarning):
        votes = bc.read_votes(tmp_path / "votes.csv", question="Q11", gold=tmp_path / "gold.csv")
    assert (votes.n_votes, votes.n_classes, len(votes.gold)) == (12, 1, 2)


SPREAD = wide(LABELS.rename(columns={"label": "score"})).rename(columns={"task": "image"})
COUNTS = pd.crosstab([LABELS["task"], LABELS["Aspect"]], LABELS["label"]).add_prefix("level ").reset_index()
RECORDS = LABELS.groupby("task")[["judge", "Aspect", "label"]].apply(lambda rows: rows.to_json(orient="records"))


@pytest.mark.parametrize(
    "rows",
    [
        SPREAD,
        SPREAD[["Aspect", "image", "x", "y", "z"]],
        called(SPREAD, "metric"),
        COUNTS,
        COUNTS.assign(Aspect=COUNTS["Aspect"].map({"style": 1, "facts": 2})),
        RECORDS.reset_index(name="votes"),
        LABELS.assign(Aspect="Q: " + LABELS["Aspect"]),
    ],
    ids=["wide", "wide, aspect first", "wide, metric", "counts", "counts, numbered", "records", "longer names"],
)
def test_every_layout_keeps_its_tasks_and_votes_beside_an_aspect(write, rows):
    with pytest.raises(bc.DataError, match="several questions"):
        read(write, rows)
    votes = read(write, rows, question="facts" if "facts" in rows.to_csv() else "2").to_frame()
    found = votes.assign(label=votes["label"].astype(str).str[-1].astype(int), count=votes.get("count", 1))
    expected = LABELS.query("Aspect == 'facts'").groupby(["task", "label"]).size()
    assert found.groupby([found["task"].astype(str), "label"])["count"].sum().to_dict() == expected.to_dict()


def test_a_short_name_for_the_question_lets_no_unnamed_vote_in(write):
    rows = LABELS.assign(Aspect="Q: " + LABELS["Aspect"][3:])
    with pytest.raises(bc.DataError, match="nothing under 'Aspect'"):
        read(write, rows, question="facts")


def test_batches_may_word_the_question_on_a_task_differently(write):
    rows = LABELS[72:].drop(columns="Aspect").rename(columns={"task": "item"})
    first, second = rows.query("judge == 'x'"), rows.query("judge != 'x'")
    batches = first.assign(question="Is " + first["item"]), second.assign(question="Was " + second["item"])
    assert read(write, *batches).n_votes == 72


def test_a_column_with_an_aspects_name_may_be_an_item_a_class_or_the_gold(write):
    survey = pd.DataFrame({"worker": list("abcdef"), "aspect": "cat", "colour": ["cat", "dog"] * 3, "size": "dog"})
    assert read(write, survey).tasks.tolist() == ["aspect", "colour", "size"]
    counts = pd.DataFrame(
        {"task": range(12), "colour": [5, 0, 1] * 4, "dimension": [0, 4, 1] * 4, "size": [0, 1, 3] * 4}
    )
    assert read(write, counts).n_votes == 60
    gold = LABELS[72::3].assign(rubric=LABELS["label"], confidence=3)[["task", "rubric", "confidence"]]
    with pytest.raises(bc.DataError, match="cannot tell the task and the label"):
        read(write, LABELS[72:], gold=gold)


@pytest.mark.parametrize("beside", [{"Aspect": "facts"}, {"Aspect": None}, {"criteria": "Name the source"}])
def test_a_description_or_an_empty_column_does_not_spoil_the_gold(write, beside):
    gold = LABELS[72::3][["task", "label"]].assign(**beside)
    assert len(read(write, LABELS[72:].assign(criteria="Is it true?"), gold=gold).gold) == len(gold)


def test_compare_reads_the_chosen_aspect_of_the_truth_and_the_task_table(run):
    LABELS.to_csv("votes.csv", index=False)
    LABELS[:72:3].drop(columns="judge").to_csv("truth.csv", index=False)
    for kind in ("numbers", "tags"):
        assert "never has 'facts'" in run("compare", "votes.csv", "--kind", kind, *PICK, "--truth", "truth.csv")[2]
    OWN_LABELS.drop(columns="Aspect").to_csv("votes.csv", index=False)
    TASKS.to_csv("tasks.csv", index=False)
    code, _, told = run("compare", "votes.csv", "--task-table", "tasks.csv", *PICK, "--models", "mv,one-coin")
    assert code == 0
    assert "left out those to 'style'" in told
