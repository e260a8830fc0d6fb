"""Rankings by LLM judges: the audit, gold, categories, soft preferences and the checks."""

import io
import pathlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

import bayescrowd as bc
from benchmarks.judge_crowds import biased_judges
from tests.helpers import assert_fits_equal, assert_same_posterior, estimate, graph_density
from tests.pair_cases import games

VOTES, PLANTED = biased_judges(0, n_tasks=60)


def played(scores, n_games, seed, **columns):
    rng = np.random.default_rng(seed)
    left = rng.integers(len(scores), size=n_games)
    right = (left + rng.integers(1, len(scores), n_games)) % len(scores)
    return games(
        left, right, np.where(rng.logistic(size=n_games) < scores[left] - scores[right], "left", "right"), **columns
    )


@pytest.fixture
def vicuna(sets):
    rows = pd.read_csv(sets / "vicuna80/pairs.csv")
    return rows[rows["worker"] != "human"]


def test_the_audit_holds_planted_biases():
    held = []
    for seed in range(15):
        votes, planted = biased_judges(seed, n_tasks=20)
        table = bc.audit(bc.rank(votes, "bt", covariates=["length"]))
        held += [planted[name].between(table[f"{name}_low"], table[f"{name}_high"]) for name in planted]
    assert 0.82 < np.mean(held) < 0.97


def test_a_sharper_judge_of_two_systems_is_not_said_to_favour_itself():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        [
            (task, judge, *sides, "big" if rng.random() < chance else "small")
            for task in range(300)
            for judge, chance in [("big", 0.88), ("other", 0.67)]
            for sides in [("big", "small"), ("small", "big")]
        ],
        columns=["task", "worker", "left", "right", "winner"],
    )
    row = bc.audit(bc.rank(rows, "bt")).loc["big"]
    assert row["self_preference_low"] < 0 < logit(0.88) - logit(0.67) < row["self_preference_high"]


def test_the_audit_finds_vicuna80s_biases(vicuna):
    fit = bc.rank(vicuna)
    table = bc.audit(fit)
    assert table.loc["claude", "position_high"] < 0 < 1.5 < table.loc["bard", "position_low"]
    assert table.index[table["self_preference_low"] > 0].tolist() == ["gpt4"]
    assert fit.workers()["position"].corr(table["position"]) > 0.95
    for each in (fit, bc.BradleyTerry(position_effect=True).fit(vicuna)):
        assert bc.verdicts(each).loc["vicuna-13b", "p_adversarial"] < 0.01


def test_swap_agreement_counts_like_verdicts():
    both = games(
        list("ppppqqqq"), list("qqqqpppp"), ["p", "p", "tie", "q", "p", "q", "tie", "tie"], task=[1, 2, 3, 4] * 2
    )
    table = bc.audit(bc.rank(pd.concat([both.assign(worker="x"), both[:4].assign(worker="y")])))
    assert_allclose(table["swap_agreement"], [0.5, np.nan])
    assert table["self_preference"].isna().all()


def test_a_judges_own_item_may_have_another_name_but_needs_a_second_judge():
    fit, renamed = bc.rank(VOTES, "bt"), bc.rank(VOTES.assign(worker=VOTES["worker"] + "-judge"), "bt")
    assert_allclose(bc.audit(renamed, own={f"{x}-judge": x for x in "abcd"}), bc.audit(fit), atol=1e-6)
    assert bc.audit(bc.rank(VOTES[VOTES["worker"] == "a"]))["self_preference"].isna().all()
    with pytest.raises(bc.DataError, match="'z'"):
        bc.audit(fit, own={"a": "z"})


def test_a_covariate_has_the_interval_of_logistic_regression():
    votes = VOTES.drop(columns="task").assign(worker="one")
    fit = bc.rank(votes, bc.BradleyTerry.maximum_likelihood(), covariates=["length"])
    sides = (pd.get_dummies(votes["left"]) * 1.0 - pd.get_dummies(votes["right"])).iloc[:, 1:]
    x, signs = (
        np.column_stack([votes.eval("left_length - right_length") / 100, sides]),
        np.where(votes["winner"] == "left", 1, -1),
    )
    top = minimize(lambda b: -log_expit(signs * (x @ b)).sum(), np.zeros(6), tol=1e-9).x
    sd = np.sqrt(np.linalg.inv(x.T * (expit(x @ top) * expit(-x @ top)) @ x)[0, 0])
    assert_allclose(100 * fit.effects().loc["length"][:3], top[0] + np.array([0, -1.645, 1.645]) * sd, rtol=1e-3)
    assert f"{top[0] / 100:+.3g} for each unit of length" in repr(fit)


def test_repeating_each_tasks_votes_does_not_narrow_an_effect():
    once, often = (
        bc.rank(VOTES.assign(count=n), "bt", covariates="length").effects().eval("high - low") for n in (4, 100)
    )
    assert_allclose(often, once, rtol=0.02)


PEOPLE = np.linspace(-1, 1, 12)


@pytest.mark.parametrize(("of_judges", "gain"), [(2 * PEOPLE, 0.5), (-PEOPLE, 0.7), (np.resize([2.0, -2], 12), 1.1)])
def test_judges_help_as_far_as_they_predict_the_gold(of_judges, gain):
    pairs, errors = bc.Comparisons.from_frame(played(of_judges, 5000, 0)), []
    for seed in range(1, 9):
        gold = played(PEOPLE, 150, seed)
        errors.append([((fit.scores - PEOPLE) ** 2).mean() for fit in (bc.rank(pairs.with_gold(gold)), bc.rank(gold))])
    both, alone = np.mean(errors, axis=0)
    assert both < gain * alone


def test_the_one_judge_who_follows_people_is_found():
    others = np.random.default_rng(0).normal(size=12)
    judges = pd.concat([played(PEOPLE if n == 0 else others, 2000, n, worker=n) for n in range(4)])
    fit = bc.rank(bc.Comparisons.from_frame(judges).with_gold(played(PEOPLE, 200, 9)))
    assert fit.scores.corr(pd.Series(PEOPLE)) > 0.93


@pytest.fixture(scope="module")
def with_gold():
    votes = VOTES.assign(topic=np.where(VOTES["task"] < 30, "math", "prose"), note="private")
    gold = votes.sample(120, random_state=0).drop(columns=["worker", "topic"])
    return bc.rank(bc.Comparisons.from_frame(votes).with_gold(gold), covariates=["length"], by="topic")


def test_the_fit_to_gold_has_its_graphs_density(with_gold):
    graph = replace(with_gold.model, task_effects=False).to_pymc(with_gold.data)
    assert with_gold.log_density == pytest.approx(graph_density(graph, estimate(with_gold)), abs=1e-8)


@pytest.mark.slow
def test_every_method_agrees_on_gold(with_gold):
    model, pairs = with_gold.model, with_gold.data
    assert_allclose(model.fit(pairs, method="map").scores, with_gold.scores, atol=1e-4)
    assert_same_posterior(model.sample(pairs), model.sample(pairs, sampler="nuts"), names=["score"])


def test_gold_is_saved_updated_compared_and_queued(with_gold, tmp_path):
    with_gold.save(tmp_path / "fit.nc", columns=["note"])
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), with_gold)
    with_gold.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    assert (list(loaded.data.text_columns), list(loaded.data.gold.text_columns)) == (["topic"], ["topic"])
    batch = biased_judges(1, n_tasks=2)[0].assign(topic="code", task=99)
    updated = loaded.update(bc.Comparisons.from_frame(batch[10:]).with_gold(batch[:10].drop(columns="worker")))
    assert (updated.data.gold.n_votes, list(updated.categories)) == (130, ["code", "math", "prose"])
    assert bc.review_queue(loaded)["n_votes"].sum() == 120
    assert len(bc.compare(["bt"], loaded.data, folds=2, pointwise=True)[1]) == 120


@pytest.mark.parametrize("masked", [False, True])
def test_gold_workers_stay_gold_in_later_batches(masked, tmp_path):
    def batch(seed, worker):
        return played(np.arange(4.0), 50, seed, worker=worker)

    pairs = bc.Comparisons.from_frame(pd.concat([batch(0, "judge"), batch(1, "Ann")])).with_gold(workers="Ann")
    later = bc.Comparisons.from_frame(batch(2, "Ann"))
    if masked:
        pairs, key = pairs.mask_workers()
        later, _ = later.mask_workers(key)
    bc.rank(pairs, "bt").save(tmp_path / "fit.nc")
    data = bc.load(tmp_path / "fit.nc").update(later).data
    assert (data.n_votes, data.gold.n_votes, "Ann" in data.gold_workers) == (50, 100, not masked)


def test_gold_may_have_an_item_that_no_judge_saw(vicuna, sets):
    people = pd.read_csv(sets / "vicuna80/pairs.csv").query("worker == 'human'").sample(150, random_state=0)
    pairs = bc.Comparisons.from_frame(vicuna.query("left != 'gpt4' and right != 'gpt4'"))
    with pytest.warns(bc.DataWarning, match="Only the gold has 1 item"):
        pairs = pairs.with_gold(people)
    assert "gpt4" in bc.rank(pairs).scores.nlargest(2)


def test_categories_share_a_scale_and_a_thin_one_follows_the_rest():
    turned = PEOPLE[[11, *range(1, 11), 0]]
    parts = {"big": (PEOPLE, 4000), "other": (PEOPLE, 4000), "turned": (turned, 4000), "thin": (PEOPLE, 10)}
    votes = pd.concat([played(*part, seed, topic=name) for seed, (name, part) in enumerate(parts.items())])
    fit = bc.rank(votes, by="topic")
    scores = {name: fit.ranking(category=name.upper())["score"].sort_index() for name in parts}
    assert_allclose(scores["turned"], turned, atol=0.3)
    assert scores["thin"].corr(fit.scores) > 0.85
    with pytest.warns(bc.DataWarning, match="no category 'new'"):
        chances = fit.predict(games([0, 0, 0], 11, "", topic=["big", "turned", "new"]))["p_left"]
    expected = [each[0] - each[11] for each in (scores["big"], scores["turned"], fit.scores)]
    assert_allclose(logit(chances), expected, atol=1e-9)
    with pytest.raises(bc.DataError, match="empty in 1 row"):
        bc.rank(votes.assign(topic=[None, *votes["topic"][1:]]), by="topic")


def test_a_soft_preference_is_that_share_of_a_win(write):
    soft = bc.read_comparisons(write("left;right;P_left\np;q;0,75\nq;r;60%\nr;p;0,1\n"))
    wins = pd.DataFrame({"left": list("pqr"), "right": list("qrp"), "w1": [15, 12, 2], "w2": [5, 8, 18]})
    model = bc.BradleyTerry.maximum_likelihood()
    assert_allclose(
        model.fit(soft).scores, model.fit(bc.Comparisons.from_frame(wins, wins=["w1", "w2"])).scores, atol=1e-6
    )
    assert bc.Comparisons.from_frame(soft.to_frame()) == soft
    with pytest.raises(bc.DataError, match="from 0 to 1, not 75"):
        bc.rank(pd.DataFrame({"left": ["p"], "right": ["q"], "p_left": [75]}))


def test_winners_that_do_not_follow_p_left_prevail():
    pairs = bc.Comparisons.from_frame(games(list("ppq"), list("qqp"), ["p", "q", "q"], p_left=0.7))
    assert (pairs.p_left, "is not used" in pairs.notices[0]) == (None, True)


def test_a_p_left_that_contradicts_every_winner_is_not_used():
    pairs = bc.Comparisons.from_frame(games([0, 0], [1, 1], ["left", "right"], p_left=[0.1, 0.8]))
    assert pairs.p_left is None
    assert "do not follow" in pairs.notices[0]


def test_soft_win_rates_are_alpacaevals(sets):
    ours = (
        bc.rank(bc.read_comparisons(sets / "alpacaeval/pairs.csv")).win_probability().sel(opponent="gpt4_1106_preview")
    )
    published = pd.read_csv(sets / "alpacaeval/published.csv", index_col="item")["win_rate"]
    assert_allclose(100 * ours.to_pandas()[published.index], published, atol=0.35)


def test_a_check_finds_a_circle_and_judges_who_disagree():
    honest = pd.concat([played(PEOPLE[::2], 600, n, worker=n) for n in range(3)])
    assert bc.check(bc.rank(honest, "bt")).passed
    rng = np.random.default_rng(0)
    left_won = rng.random(len(honest)) < np.where((honest["left"] - honest["right"]) % 6 < 3, 0.85, 0.3)
    circular = bc.check(bc.rank(honest.assign(winner=np.where(left_won, "left", "right"), task=range(1800)), "bt"))
    assert not circular.summary["passed"]["matchup_misfit"]
    assert circular.summary.loc["circular_triads", "observed"] == pytest.approx(0.4, abs=0.2)
    fond = played(PEOPLE[::2] + 2 * np.eye(6)[0], 600, 5, worker="fan")
    found = bc.check(bc.rank(pd.concat([honest.astype({"worker": str}), fond]), "bt"))
    assert (found.summary["passed"]["worker_disagreement"], found.tastes.index[0]) == (False, ("fan", 0))


@pytest.mark.parametrize("n_votes", [200, 20_000])
def test_a_doubtful_top_two_is_worth_more_votes(n_votes):
    lead = round(0.67 * np.sqrt(n_votes) / 2)  # Two thirds of a standard error, which leaves a chance of one in four.
    counts = [n_votes // 2 + lead, n_votes // 2 - lead, n_votes, n_votes // 10]
    queue = bc.review_queue(bc.rank(pd.DataFrame({"winner": list("abbc"), "loser": list("bacb"), "count": counts})))
    assert queue["p_swapped"].iloc[0] == pytest.approx(0.25, abs=0.04)
    assert queue.index[queue["worth_it"]].tolist() == [("a", "b")]


def test_the_commands_rank_audit_and_report(run):
    votes = VOTES.assign(topic=np.where(VOTES["task"] < 30, "math", "<b>$x$"))
    votes.to_csv("pairs.csv", index=False)
    votes[:200].drop(columns="worker").to_csv("people.csv", index=False)
    options = "--by", "topic", "--covariate", "length", "--save", "fit.nc", "--report", "fit.html"
    code, out, _ = run("rank", "pairs.csv", "--worker", "worker", "--gold", "people.csv", *options)
    assert (code, pd.read_csv(io.StringIO(out))["category"].nunique()) == (0, 3)
    table = pd.read_csv(io.StringIO(run("audit", "fit.nc")[1]), index_col="worker")
    assert_allclose(table["position"], PLANTED["position"], atol=0.3)
    assert run("effects", "fit.nc")[1].splitlines()[1].startswith("length,")
    page = pathlib.Path("fit.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Ranks by category", "What sways each judge", "those who gave the gold"))
    assert "by 3 workers" in run("rank", "pairs.csv", "--gold-worker", "d")[2]
