"""Rates, mean scores and differences by system, and the command that gives them."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, t

import bayescrowd as bc
from bayescrowd.inference.assisted import assisted_interval


def judged(seed, rates, passes_good, n_prompts=300, n_gold=80, shared=0.0):
    """One judge's verdicts on some systems, of whose good answers it passes ``passes_good``, and a tenth of the bad."""
    rng, shape = np.random.default_rng(seed), (len(rates), n_prompts)
    luck = np.sqrt(shared) * rng.normal(size=n_prompts) + np.sqrt(1 - shared) * rng.normal(size=shape)
    good = luck < norm.ppf(rates)[:, None]
    passed = rng.random(shape) < np.where(good, np.array(passes_good)[:, None], 0.1)
    system, prompt = np.indices(shape).reshape(2, -1)
    votes = bc.Votes.from_frame(
        pd.DataFrame({"task": range(good.size), "worker": "judge", "label": 1 * passed.ravel()})
    )
    votes = votes.with_tasks(pd.DataFrame({"system": system + 100, "prompt": prompt % 1000 + 0.5}))
    return votes, pd.Series(1 * good.ravel())[prompt < n_gold]


def test_a_judge_that_is_harder_on_one_system_does_not_widen_the_gap():
    rows = []
    for seed in range(40):
        votes, gold = judged(seed, [0.55, 0.75], [0.3, 0.9])
        table = bc.prevalence(bc.OneCoin().fit(votes.with_gold(gold, random=True)), by="system", versus=100)
        rows.append(table.loc[101].loc[1])
    found = pd.DataFrame(rows)
    assert abs(found["difference"].mean() - 0.2) < 4 * found["difference"].sem()
    assert ((found["difference_low"] < 0.2) & (found["difference_high"] > 0.2)).mean() > 0.75


@pytest.mark.parametrize("model", ["auto", bc.DawidSkene(shared_errors=True)], ids=["auto", "ds"])
def test_gold_that_is_not_marked_as_random_still_speaks_for_its_own_system(model):
    votes, gold = judged(0, [0.55, 0.75], [0.3, 0.9], n_prompts=600, n_gold=250)
    table = bc.prevalence(bc.aggregate(votes.with_gold(gold), model), by="system").xs(1, level="label")
    assert_allclose(table["prevalence"], [gold[:250].mean(), gold[250:].mean()], atol=0.06)


@pytest.mark.parametrize("random", [True, False])
def test_pairing_narrows_a_difference_where_prompts_are_hard_for_all(random):
    votes, gold = judged(0, [0.5, 0.6], [0.9, 0.9], n_gold=280, shared=0.98)
    fit = bc.DawidSkene(shared_errors=True).fit(votes.with_gold(gold, random=random))
    alone, paired = (bc.prevalence(fit, by="system", versus=100, paired=x).iloc[1] for x in (None, "prompt"))
    widths = [row["difference_high"] - row["difference_low"] for row in (alone, paired)]
    assert widths[1] < 0.95 * widths[0]
    if random:  # With nearly all tasks known, it is the paired t interval.
        differences = np.diff(gold.to_numpy().reshape(2, -1), axis=0)[0]
        assert widths[1] == pytest.approx(2 * t.ppf(0.95, 279) * differences.std() / np.sqrt(280), rel=0.15)


@pytest.mark.parametrize("lead", [0, 2, 4, 10])
def test_other_systems_shorten_an_interval_and_cost_an_exception_nothing(lead):
    rng, contrast, means = np.random.default_rng(0), np.eye(12)[0], np.append(lead, np.zeros(11))
    noise = rng.normal(size=(2000, 12))
    ends = np.array([assisted_interval(rng.normal(means) + noise, np.zeros(12), contrast, 0.9) for _ in range(600)])
    assert ((ends[:, 0] < lead) & (lead < ends[:, 1])).mean() == pytest.approx(0.9, abs=4 * 0.3 / np.sqrt(600))
    assert np.diff(ends).mean() < 3.29 * (0.93 if lead == 0 else 1.25)


def ratings(seed, n_prompts=200):
    """System b is half a point better, but the harsh judge rates most of its answers."""
    rng, (system, prompt) = np.random.default_rng(seed), np.indices((2, n_prompts)).reshape(2, -1)
    is_harsh = rng.random(len(system)) < np.where(system, 0.85, 0.15)
    scores = (
        5 + system / 2 + rng.normal(size=n_prompts)[prompt] - 2 * (is_harsh - 0.5) + rng.normal(0, 0.7, len(system))
    )
    names = {"system": np.array(["a", "b"])[system], "judge": np.where(is_harsh, "harsh", "mild")}
    return pd.DataFrame({"prompt": prompt, **names, "score": scores.round().clip(1, 10).astype(int)})


def fit_of(rows):
    votes = bc.Votes.from_frame(rows.reset_index(names="task"), label="score")
    return bc.MajorityVote().fit(votes.with_tasks(rows[["system", "prompt"]].rename_axis("task")))


def test_harshness_is_taken_out_even_if_no_two_judges_meet():
    found = pd.concat([bc.mean_scores(fit_of(ratings(x)), by="system", versus="a", paired="prompt") for x in range(60)])
    assert found["difference"].mean() == pytest.approx(0.5, abs=0.1)
    assert 0.78 < ((found["difference_low"] < 0.5) & (found["difference_high"] > 0.5)).mean() < 0.99


def test_with_one_judge_the_scores_are_the_plain_means():
    rows = ratings(0).assign(judge="only")
    table, plain = bc.mean_scores(fit_of(rows), by="system"), rows.groupby("system")["score"]
    assert_allclose(table["score"], plain.mean(), atol=0.01)
    assert_allclose(table["score_high"] - table["score_low"], 3.29 * plain.sem(), rtol=0.1)
    rates = bc.mean_scores(fit_of(rows), by="system", at_least=6)["score"]
    assert_allclose(rates, (rows["score"] >= 6).groupby(rows["system"]).mean(), atol=0.005)


def test_a_system_with_a_judge_of_its_own_cannot_be_told_from_that_judge():
    rows = ratings(0)
    row = bc.mean_scores(fit_of(rows.assign(judge=rows["system"])), by="system", versus="a").iloc[0]
    assert row["difference_high"] - row["difference_low"] > 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"versus": "a"}, "with by="), ({"by": "system", "versus": "z"}, "'z'"), ({"by": "model"}, "no column 'model'")],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(bc.DataError, match=cause):
        bc.mean_scores(fit_of(ratings(0)), **settings)


def test_the_command_goes_from_judgements_to_the_table(run):
    (rows := ratings(0)).rename(columns=str.title).to_csv("scores.csv", sep=";", index=False)
    code, out, told = run("evaluate", "scores.csv", "--versus", "a")
    expected = bc.mean_scores(fit_of(rows), by="system", versus="a", paired="prompt")
    assert (code, "nothing shows whether the judges are right" in told) == (0, True)
    assert_allclose(pd.read_csv(io.StringIO(out), index_col="system"), expected, atol=0.02)

    gold = rows.groupby("system").sample(60, random_state=0).assign(score=lambda x: 3 + (x["system"] == "b"))
    gold.drop(columns="judge").to_csv("people.csv", index=False)
    out = run("evaluate", "scores.csv", "--gold", "people.csv", "--random-gold", "--model", "one-coin")[1]
    assert_allclose(pd.read_csv(io.StringIO(out), index_col="system")["score"][["a", "b"]], [3, 4], atol=0.1)
    assert "name the systems' column with --by" in run("evaluate", "votes.csv")[2]


def evaluated(run, rows, *options):
    rows.to_csv("scores.csv", index=False)
    code, out, told = run("evaluate", "scores.csv", "--model", "one-coin", *options)
    assert code == 0, told
    return pd.read_csv(io.StringIO(out), index_col="system"), told


@pytest.mark.parametrize("column", [{"task": "summaries"}, {"id": range(800)}])
def test_a_benchmarks_name_or_a_row_number_is_not_the_task(run, column):
    rows = pd.concat([ratings(0).assign(judge="one"), ratings(1).assign(judge="two")])
    assert_allclose(evaluated(run, rows.assign(**column))[0], evaluated(run, rows)[0])


@pytest.mark.parametrize("form", ["several", "averages", "among the judges"])
def test_peoples_labels_may_differ_be_averaged_or_lie_below_every_judges(run, form):
    rows = ratings(0).assign(score=lambda x: x["score"].clip(3))
    some = rows[rows["prompt"] < 60]
    people = pd.concat([some.assign(judge=f"h{n}", score=n + (some["system"] == "b")) for n in (1, 2, 4)])
    if form == "averages":
        people = people.groupby(["prompt", "system"], as_index=False)["score"].mean()
    people.to_csv("people.csv", index=False)
    options = ["--gold", "people.csv"]
    if form == "among the judges":
        rows, options = pd.concat([rows, people]), [f"--gold-worker=h{n}" for n in (1, 2, 4)]
    table, _ = evaluated(run, rows, *options, "--random-gold")
    assert_allclose(table["score"][["a", "b"]], [7 / 3, 10 / 3], atol=0.1)


def test_a_system_without_gold_is_named(run):
    (rows := ratings(0)).query("system == 'b' and prompt < 50").to_csv("people.csv", index=False)
    told = evaluated(run, rows, "--gold", "people.csv", "--random-gold")[1]
    assert "no random gold for 'a'" in told
    assert "except for 'a'" in told


def test_gold_of_ones_and_zeros_fits_verdicts_of_true_and_false(run):
    rows = ratings(0).assign(score=lambda x: x["score"] > 5)
    rows.assign(score=1 * rows["score"]).to_csv("people.csv", index=False)
    table, _ = evaluated(run, rows, "--gold", "people.csv", "--random-gold")
    assert_allclose(table[table["label"]]["prevalence"], rows.groupby("system")["score"].mean(), atol=0.01)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The fit overrules the only worker")
def test_m20_and_m23_get_their_own_rates_on_summeval(sets):
    tasks = pd.read_csv(sets / "summeval/tasks.csv", index_col="task").query("system in ('M20', 'M23')")
    truth = 1 * (pd.read_csv(sets / "summeval/truth.csv", index_col="task")["truth"][tasks.index] >= 4)
    rows = pd.read_csv(sets / "summeval/label.csv").query("worker == 'gpt-4o' and task in @tasks.index")
    votes, rates, found = bc.Votes.from_frame(rows.eval("label = 1 * (label >= 4)")), truth.groupby(tasks["system"]), []
    for seed in range(20):
        fit = bc.aggregate(votes.with_gold(rates.sample(100, random_state=seed), random=True))
        own, gap = (bc.prevalence(fit, by=tasks["system"], versus=x).xs(1, level="label") for x in (None, "M20"))
        found.append([own.loc["M20", "prevalence"], *gap.iloc[0, 2:]])
    (of_m20, low, high), true_gap = np.transpose(found), rates.mean().diff().iloc[1]
    assert of_m20.mean() == pytest.approx(rates.mean()["M20"], abs=0.03)
    assert ((low < true_gap) & (true_gap < high)).sum() >= 16
