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
    "metric": (ROWS.rename(columns={"Aspect": "metric"}), {}),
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


def test_only_the_gold_on_the_chosen_aspect_counts(evaluate):
    own = GOLD.query("Aspect == 'facts'")
    table, told = evaluate(SHARED, "--question", "facts", "--random-gold", gold=GOLD)
    assert_allclose(table, evaluate(FACTS.drop(columns="task"), "--random-gold", gold=own)[0])
    assert "Used only the rows on 'facts'" in told
    assert "never has 'facts'" in evaluate(SHARED, "--question", "facts", gold=GOLD.drop(own.index))[1]
    assert "for the same tasks" in evaluate(FACTS.drop(columns="task"), "--random-gold", gold=GOLD)[1]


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
    ],
)
def test_a_vote_without_an_aspect_is_refused(evaluate, votes, others, cause):
    assert cause in evaluate(votes, "--question", "facts", **others)[1]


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
