"""Sets of tags: reading them, and inferring them."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from benchmarks.answer_crowds import ticking

CLEAN = [["x", "ann", "cat|dog"], ["x", "bo", "cat"], ["y", "ann", ""], ["y", "bo", "dog"]]


def as_rows(tags):
    return tags.to_frame().sort_values(["task", "worker"]).to_numpy().tolist()


@pytest.mark.filterwarnings("ignore::bayescrowd.DataWarning")
@pytest.mark.parametrize(
    "text",
    [
        "task,worker,label\nx,ann,dog|cat\nx,bo,cat\ny,ann,\ny,bo,dog\n",
        'Task,Worker,Tags\nx,ann,"Dog, cat"\nx,bo,cat\ny,ann,None\ny,bo,dog\n',
        "task,worker,labels\nx,ann,cat; dog\nx,bo,cat\ny,ann,\ny,bo,dog\n",
        "task\tworker\tlabels\nx\tann\t['cat', 'dog']\nx\tbo\t['cat']\ny\tann\t[]\ny\tbo\t['dog']\n",
        "task,worker,tag\nx,ann,cat\nx,bo,cat\ny,ann,\ny,bo,dog\nx,ann,dog\n",
        "task,worker,tag,present\nx,ann,cat,1\nx,ann,dog,1\nx,bo,cat,1\nx,bo,dog,0\ny,ann,cat,0\ny,bo,dog,1\n",
        "task,worker,label,present,note\nx,ann,cat,1,\nx,ann,dog,1,\nx,bo,cat,1,\nx,bo,dog,0,\ny,ann,cat,0,\ny,bo,dog,1,\n",
        "task,worker,label,label2\nx,ann,dog,cat\nx,bo,cat,\ny,ann,N/A,\ny,bo,,dog\n",
        "task,worker,label\nx,ann,['cat' 'dog']\nx,bo,['cat']\ny,ann,[]\ny,bo,['dog']\n",
        "task,worker,cat,dog\nx,ann,1,1\nx,bo,1,0\ny,ann,0,0\ny,bo,0,1\n",
        "task;worker;cat;dog;comment\nx;ann;x;X;\nx;bo;x;;hard\ny;ann;;;\ny;bo;;x;\n",
        "task,ann,bo\nx,cat|dog,cat\ny,none,dog\n",
        "".join(json.dumps({"task": t, "worker": w, "label": x.split("|") * bool(x)}) + "\n" for t, w, x in CLEAN),
    ],
)
def test_files_as_people_save_them(text, write):
    assert as_rows(bc.read_tags(write(text, "tags.txt"))) == CLEAN


def test_the_ticked_boxes_of_exports(write):
    def ticks(label):
        return [x for x in label.split("|") if x]

    def result(label):
        return [{"from_name": "pets", "type": "choices", "value": {"choices": ticks(label)}}] * bool(label)

    studio = [
        {"id": task, "data": {}, "annotations": [
            {"id": n, "completed_by": {"email": w}, "result": result(x)}
            for n, (t, w, x) in enumerate(CLEAN) if t == task
        ]}
        for task in "xy"
    ]  # fmt: skip
    turk = "HITId,AssignmentId,WorkerId,AssignmentStatus,Answer.pets.cat,Answer.pets.dog\n"
    turk += "".join(f"{t},{n},{w},Approved,{'cat' in x},{'dog' in x}\n" for n, (t, w, x) in enumerate(CLEAN))
    lines = [
        {"_input_hash": t, "_task_hash": t, "_annotator_id": w, "accept": ticks(x), "answer": "accept"}
        for t, w, x in CLEAN
    ]
    for name, text in {
        "s.json": json.dumps(studio),
        "t.csv": turk,
        "p.jsonl": "\n".join(map(json.dumps, lines)),
    }.items():
        assert as_rows(bc.read_tags(write(text, name))) == CLEAN, name


def test_a_comma_that_is_part_of_a_name_parts_nothing():
    rows = pd.DataFrame({"task": [1, 2, 3], "worker": "a", "label": ["Rock, hard", "Jazz", {"Jazz", "Pop"}]})
    assert bc.Tags.from_frame(rows).tags.tolist() == ["Jazz", "Pop", "Rock, hard"]


def test_the_probabilities_follow_bayes_rule_and_an_empty_set_counts():
    fit = bc.tag(pd.DataFrame(CLEAN, columns=["task", "worker", "label"]))
    p, (prevalence, hit, false) = fit.probabilities, (1 / (1 + np.exp(-x)) for x in fit.route.logits(fit.means()))
    present, absent = (
        prior * (1 - tick[0, 1]) * tick[1, 1] for prior, tick in ((prevalence[1], hit), (1 - prevalence[1], false))
    )
    assert p.sel(task="y", tag="dog") == pytest.approx(present / (present + absent))


@pytest.mark.parametrize(("recall", "false_rate"), [(0.5, 0.02), (0.95, 0.35)])
def test_crowds_that_miss_or_over_tick_are_read_better_than_by_the_vote(recall, false_rate):
    crowd = ticking(0, recall, false_rate)
    ours, vote = (bc.score(bc.tag(crowd.data, model), crowd.truth)["micro_f1"] for model in ("auto", "mv"))
    assert ours > vote + 0.03


@pytest.mark.parametrize("n_workers", [1, 20, 200])
def test_with_one_answer_a_task_the_tags_are_the_answers(n_workers):
    labels = np.random.default_rng(0).choice(
        ["cat", "dog", "bird", "cat|dog", "fish"], 200, p=[0.5, 0.1, 0.02, 0.3, 0.08]
    )
    fit = bc.tag(pd.DataFrame({"task": range(200), "worker": np.arange(200) % n_workers, "label": labels}))
    assert fit.labels.tolist() == labels.tolist()
    assert "workers cannot be judged" in fit.notices[0]


def test_a_label_model_is_fitted_to_each_tag_by_itself():
    rows = (tags := ticking(0, 0.7, 0.1).data).to_frame()
    alone = bc.OneCoin().fit(rows.assign(label=1 * rows["label"].str.contains(tags.tags[1])))
    assert_allclose(bc.tag(tags, bc.OneCoin()).probabilities[:, 1], alone.probabilities[:, 1])
    assert bc.compare(["mv", "pooled"], tags, folds=2).index[0] == "pooled"


def test_scores_count_tags():
    rows = pd.DataFrame({"task": [1, 2, 3], "worker": "a", "label": ["x|y", "", "y"]})
    scores = bc.score(bc.tag(rows, "mv"), pd.Series({1: {"x"}, 2: None, 3: "x|y"}))
    assert [scores[name] for name in ("micro_f1", "macro_f1", "accuracy")] == pytest.approx([2 / 3, 2 / 3, 1 / 3])


def test_verdicts_tell_a_guesser_and_one_who_ticks_everything():
    rows = bc.PooledTags(skill_sd=0.01, eagerness_sd=0.01, prior_recall=0.9).simulate(n_workers=10).data.to_frame()
    rows.loc[rows["worker"] == 0, "label"] = rows["label"].sample(frac=1, random_state=0).set_axis(rows.index)
    rows.loc[rows["worker"] == 1, "label"] = "|".join(f"tag{n}" for n in range(6))
    table = bc.verdicts(bc.tag(rows)).sort_index()
    assert table["flag"].tolist() == ["spammer", "spammer", *["reliable"] * 8]
    assert table["favours"][1] == "many tags"


def test_a_check_finds_tags_that_exclude_each_other():
    rows = bc.OneCoin(prior_accuracy=0.8).simulate(n_classes=4, n_tasks=150).data.to_frame()
    assert "spread_of_tags" in bc.check(bc.tag(rows), draws=50).summary.query("~passed").index


def test_the_command_tags_and_aggregate_points_to_it(run):
    crowd = ticking(0, 0.8, 0.05)
    crowd.data.to_frame().to_csv("tags.csv", index=False)
    crowd.truth[:20].to_csv("gold.csv")
    code, out, _ = run("tag", "tags.csv", "--gold", "gold.csv")
    table = pd.read_csv(io.StringIO(out), index_col="task", keep_default_na=False)
    assert (code, list(table.columns[:2])) == (0, ["labels", "p_tag0"])
    assert table["labels"].tolist() == bc.tag(crowd.data.with_gold(crowd.truth[:20])).labels.tolist()
    assert table["labels"][:20].tolist() == crowd.truth[:20].tolist()
    assert "bayescrowd tag" in run("aggregate", "tags.csv", "--model", "mv")[2]


def test_sonyc_is_tagged_far_better_than_by_the_vote(sets):
    tags, truth = (
        bc.read_tags(sets / "sonyc/label.csv"),
        pd.read_csv(sets / "sonyc/truth.csv", index_col="task")["truth"],
    )
    assert bc.score(bc.tag(tags, "mv"), truth)["micro_f1"] == pytest.approx(0.669, abs=0.001)
    assert bc.score(bc.tag(tags), truth)["micro_f1"] >= 0.78
