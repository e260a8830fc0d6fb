import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.analysis.track_record import kind_probabilities, mace_log_evidence, second_opinions, track_record
from bayescrowd.analysis.verdicts import FLAGS, PROBLEMS
from bayescrowd.support.compat import import_pymc, quiet_old_stack
from benchmarks.crowds import camps, one_sided
from benchmarks.planted import planted_crowd
from tests.helpers import table, unanimous


def crowd_of(confusions, n_tasks=400, prevalence=None):
    """Every worker labels every task by their own matrix."""
    rng, n_classes = np.random.default_rng(0), len(next(iter(confusions.values())))
    truth = rng.choice(n_classes, n_tasks, p=prevalence)
    answers = {
        name: [rng.choice(n_classes, p=np.array(rows)[true]) for true in truth] for name, rows in confusions.items()
    }
    return bc.Votes.from_wide(pd.DataFrame(answers))


def even(accuracy, n_classes=3):
    return np.where(np.eye(n_classes), accuracy, (1 - accuracy) / (n_classes - 1))


GOOD = {f"good{n}": even(0.88) for n in range(5)}
ODD = {
    "spammer": even(1 / 3),
    "adversarial": even(0.03),
    "inaccurate": even(0.58),
    "biased": [[0.95, 0.03, 0.02], [0.7, 0.28, 0.02], [0.03, 0.02, 0.95]],
}


@pytest.mark.parametrize(("n_classes", "votes_per_task"), [(2, 5), (3, 4), (10, 5)])
def test_planted_workers_with_50_votes_are_flagged_and_honest_ones_are_not(n_classes, votes_per_task):
    flags = []
    for seed in range(10):
        votes, kinds = planted_crowd(n_classes, votes_per_task, 50, seed)
        flags.append(bc.verdicts(bc.DawidSkene().fit(votes))["flag"].sort_index().set_axis(kinds))
    flagged = pd.concat(flags).isin(PROBLEMS)
    assert flagged.drop("honest").mean() >= 0.9
    assert flagged["honest"].mean() <= 0.05


@pytest.mark.parametrize("model", bc.catalog.MODELS)
def test_every_model_names_each_kind_of_worker(model):
    votes = bc.Votes.concat([crowd_of(GOOD | ODD), table([0, 1], "too few votes", [0, 1])])
    found = bc.verdicts(bc.aggregate(votes, model))
    assert found["flag"].to_dict() == dict.fromkeys(GOOD, "reliable") | {name: name for name in (*ODD, "too few votes")}
    assert list(found.index[:3]) == ["adversarial", "spammer", "biased"]
    assert found.loc["spammer", "p_uninformative"] > 0.9 > 0.01 > found["p_uninformative"][list(GOOD)].max()
    assert tuple(found.loc["biased", ["true_label", "given_label"]]) == (1, 0)
    assert found["favours"].dropna().to_dict() == {"biased": 0}
    assert found.loc["biased", "confusion"] == pytest.approx(0.7, abs=0.12)


def assert_no_flag_contradicts_its_row(fit, bars=(0.5, 0.7, 0.85)):
    """Return the flags that were met."""
    met, name = set(), "accuracy" if isinstance(fit, bc.LabelFit) else "reliability"
    for bar in bars:
        rows = bc.verdicts(fit, bar).rename(columns=lambda column: column.replace(name, "value"))
        is_a = {flag: rows["flag"] == flag for flag in FLAGS}
        p_below, useless = rows["p_below"], rows["p_uninformative"] + rows["p_adversarial"]
        assert (rows["n_checked"] <= rows["n_votes"]).all()
        assert is_a["too few votes"].equals(rows["n_votes"] < 10)
        assert (is_a["too few votes"] | is_a["undecided"])[rows["n_checked"] < 10].all()
        assert ((p_below <= 0.1) & (rows["value"] > bar) & (useless <= 0.1))[is_a["reliable"]].all()
        assert ((p_below >= 0.9) & (rows["value"] < bar))[is_a["inaccurate"]].all()
        assert ((p_below < 0.9) & ((p_below > 0.1) | (useless > 0.1)))[
            is_a["undecided"] & (rows["n_checked"] >= 10)
        ].all()
        assert (rows["p_uninformative"] >= 0.5)[is_a["spammer"]].all()
        assert (rows["p_adversarial"] >= 0.75)[is_a["adversarial"]].all()
        assert rows["favours"][is_a["biased"]].notna().all()
        # The interval and p_below are of one distribution, up to the gap between two draws.
        assert (p_below < 0.06)[rows["value_low"] > bar].all()
        assert (p_below > 0.94)[rows["value_high"] < bar].all()
        assert (rows["value_high"] >= bar)[p_below < 0.94].all()
        assert (rows["value_low"] <= bar)[p_below > 0.06].all()
        assert rows[["value_low", "value_high", "p_below"]].notna().all(axis=None)
        met |= set(rows["flag"])
    return met


short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")


@short_chains
@pytest.mark.parametrize(("model", "method"), [("mv", None), ("ds", "em"), ("ds", "posterior")])
def test_flags_follow_from_their_rows(model, method):
    votes = bc.Votes.concat([crowd_of(GOOD | ODD | {"near": even(0.7)}), table([0, 1], "new", [0, 1])])
    fit = bc.aggregate(votes, model, method, draws=50)
    on_the_bar = bc.verdicts(fit).loc["near", "accuracy"]
    assert assert_no_flag_contradicts_its_row(fit, (0.5, on_the_bar, 0.87)) == set(FLAGS)
    assert tuple(bc.verdicts(fit, on_the_bar).loc["near", ["flag", "n_checked"]]) == ("undecided", 400)


@short_chains
@pytest.mark.parametrize("method", [None, pytest.param("posterior", marks=pytest.mark.slow)])
def test_flags_on_comparisons_follow_from_their_rows(method):
    pairs = bc.NoisyBradleyTerry().simulate(n_items=10, n_workers=30, n_comparisons=3000).data
    met = assert_no_flag_contradicts_its_row(bc.rank(pairs, "noisy-bt", method, draws=100))
    assert {"reliable", "undecided", "inaccurate"} <= met


def test_flags_on_a_public_set_follow_from_their_rows(public_data):
    assert len(assert_no_flag_contradicts_its_row(bc.DawidSkene().fit(bc.datasets.load("rte").data))) >= 4


@pytest.mark.slow
@short_chains
@pytest.mark.parametrize(("model", "method"), [("auto", None), ("ds", None), ("ds", "posterior")])
@pytest.mark.parametrize("name", bc.datasets.names())
def test_flags_on_all_public_sets_follow_from_their_rows(name, model, method, public_data):
    assert_no_flag_contradicts_its_row(bc.aggregate(bc.datasets.load(name).data, model, method, draws=100))


@pytest.mark.slow
@short_chains
@pytest.mark.parametrize("method", [None, "posterior"])
def test_flags_on_public_comparisons_follow_from_their_rows(method, public_data):
    assert_no_flag_contradicts_its_row(bc.rank(bc.datasets.load("llmfao").data, "noisy-bt", method, draws=100))


def test_always_giving_the_common_label_is_accurate_but_spam():
    honest = {f"good{n}": even(0.92, 2) for n in range(5)}
    found = bc.verdicts(bc.DawidSkene().fit(crowd_of(honest | {"lazy": [[1, 0], [1, 0]]}, prevalence=[0.9, 0.1])))
    assert found.loc["lazy", "accuracy"] > 0.85
    assert found["flag"].to_dict() == dict.fromkeys(honest, "reliable") | {"lazy": "spammer"}


def test_a_bias_that_the_whole_crowd_shares_flags_nobody():
    votes = crowd_of(dict.fromkeys("abcdef", ((0.99, 0.01), (0.48, 0.52))), 1000, prevalence=[0.7, 0.3])
    assert set(bc.verdicts(bc.DawidSkene().fit(votes))["flag"]) == {"reliable"}


def test_workers_whom_nobody_checked_are_not_judged():
    alone = table(range(100), "ann", [0, 1] * 50)
    assert bc.verdicts(bc.MajorityVote().fit(alone))["flag"].tolist() == ["undecided"]
    with_gold = bc.Votes.from_frame(alone, gold=dict(enumerate([0, 1] * 20)))
    assert bc.verdicts(bc.DawidSkene().fit(with_gold))["flag"].tolist() == ["reliable"]


def test_guessers_who_agree_by_luck_are_not_called_reliable():
    rng = np.random.default_rng(0)
    for _ in range(5):
        workers = rng.random((300, 10)).argsort(axis=1)[:, :3]
        fit = bc.DawidSkene().fit(table(np.repeat(range(300), 3), workers.ravel(), rng.integers(2, size=900)))
        with pytest.warns(bc.DataWarning, match="more than guessers would"):
            assert set(bc.verdicts(fit)["flag"]) == {"undecided"}
    assert "more than guessers would" in bc.plan_budget(fit, max_votes=1).notices[0]


@pytest.mark.parametrize("with_person", [False, True])
def test_sources_with_one_label_are_judged_by_when_they_answer(with_person):
    crowd = one_sided(0, n_tasks=600, shares=(0.6, 0.4), n_rules=6)
    crowd.votes.loc[0, "label"] ^= 1  # One stray label changes nothing.
    tasks, is_slip = crowd.truth.index, np.random.default_rng(0).random(len(crowd.truth)) < 0.1
    at_random, person = table(tasks[::3], 6, 0), table(tasks, 7, crowd.truth.to_numpy() ^ is_slip)
    fit = bc.aggregate(votes := pd.concat([crowd.votes, at_random, *[person] * with_person]))
    assert bc.score(fit, crowd.truth)["accuracy"] > bc.score(bc.aggregate(votes, "mv"), crowd.truth)["accuracy"]
    precision = (votes["label"] == votes["task"].map(crowd.truth)).groupby(votes["worker"]).mean()
    found, predicted = (bc.verdicts(each).sort_index() for each in (fit, fit.predict(votes)))
    assert precision.between(found["accuracy_low"], found["accuracy_high"]).all()
    assert (found["flag"].drop(6) == "reliable").all()
    for each in (found, predicted):
        assert each.index[each["flag"].isin(PROBLEMS)].tolist() == [6]
    with pytest.raises(bc.DataError, match="one label or abstain"):
        bc.plan_budget(fit)


@pytest.mark.filterwarnings("ignore:Two camps")
def test_neither_of_two_equal_camps_is_called_adversarial():
    found = bc.verdicts(bc.aggregate(camps(0, n_tasks=100, sizes=(3, 3), accuracy=1.0).votes))
    assert set(found["flag"]) == {"undecided"}
    assert_allclose(found["p_adversarial"], 0.5, atol=0.05)


@pytest.mark.filterwarnings("ignore:The fit overrules")
@pytest.mark.parametrize("model", ["auto", "ds"])
def test_sources_with_one_label_are_not_vouched_for_if_they_answer_at_random(model):
    task, worker = np.nonzero(np.random.default_rng(0).random((500, 6)) < 0.4)
    fit = bc.aggregate(table(task, worker, worker % 2), model)
    with pytest.warns(bc.DataWarning, match="more than guessers would"):
        assert set(bc.verdicts(fit)["flag"]) == {"undecided"}


@pytest.mark.parametrize("model", ["mv", "ds"])
def test_gold_shows_up_a_majority_of_adversaries(model):
    votes = crowd_of({n: even(0.9 if n < 3 else 0.1, 2) for n in range(9)})
    honest_majority = bc.MajorityVote().fit(votes.to_frame().query("worker < 3")).labels
    found = bc.verdicts(bc.aggregate(votes.with_gold(honest_majority[:60]), model)).sort_index()
    assert found["flag"].tolist() == ["reliable"] * 3 + ["adversarial"] * 6


def test_a_prediction_judges_the_new_votes():
    fit = bc.DawidSkene().fit(crowd_of(GOOD | {"ann": even(0.95)}))
    found = bc.verdicts(fit.predict(crowd_of(GOOD | {"ann": even(0.55), "new": even(1 / 3)})))
    assert found["flag"][:2].to_dict() == {"new": "spammer", "ann": "inaccurate"}
    assert found.loc["ann", "accuracy"] == pytest.approx(0.55, abs=0.07)


def test_a_posterior_counts_its_draws_and_a_point_estimate_comes_close():
    story = bc.OneCoin(prior_accuracy=0.78, prior_strength=15)
    votes = story.simulate(n_tasks=400, n_workers=20, n_classes=3, votes_per_task=4).data
    posterior = bc.OneCoin().sample(votes, draws=500, tune=50)
    exact, rough = (bc.verdicts(fit, 0.75, versus=3).sort_index() for fit in (posterior, bc.OneCoin().fit(votes)))
    draws = posterior.tree["posterior"]["accuracy"]
    assert_allclose(exact["p_below"], (draws < 0.75).mean(["chain", "draw"]))
    assert_allclose(exact["p_better"].drop(3), (draws > draws.sel(worker=3)).mean(["chain", "draw"]).drop_sel(worker=3))
    assert exact["p_below"].between(0.1, 0.9).sum() >= 5
    ends = ["accuracy_low", "accuracy_high"]
    assert_allclose(exact[ends], posterior.workers()[ends])
    assert_allclose(rough[ends], exact[ends], atol=0.03)
    assert_allclose(rough[["p_below", "p_better"]], exact[["p_below", "p_better"]], atol=0.08)


def test_second_opinions_leave_out_all_of_a_workers_own_votes():
    rows = table([0, 0, 0, 0, 1, 1, 2, 2], list("aabcabbc"), [0, 1, 0, 1, 1, 1, 0, 0])
    votes = bc.Votes.from_frame(rows, gold={2: 1})
    fit = bc.DawidSkene().fit(votes)
    crowd, opinions = fit.crowd, second_opinions(fit)
    for vote, opinion in enumerate(opinions[:6]):
        odds = crowd.prevalence.copy()
        for task, worker, label in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
            if task == votes.task_codes[vote] and worker != votes.worker_codes[vote]:
                odds *= crowd.confusion[worker, :, label]
        assert_allclose(opinion, odds / odds.sum())
    assert_allclose(opinions[6:], [[0, 1], [0, 1]])


@pytest.mark.parametrize(("n_classes", "doubt"), [(2, 0), (3, 0), (3, 0.3)])
def test_the_kinds_of_worker_have_the_evidence_that_maces_graph_gives(n_classes, doubt):
    """The reference averages the likelihood over 200,000 workers drawn from the graph's prior."""
    with quiet_old_stack():
        graph = bc.MACE().to_pymc(table(0, range(1000), np.arange(1000) % n_classes))
        strategy, confusion = import_pymc().draw([graph["strategy"], graph["confusion"]], 200, random_seed=0)
    strategy, confusion = strategy.reshape(-1, 1, n_classes), confusion.reshape(-1, n_classes, n_classes)
    kinds = [strategy.repeat(n_classes, axis=1), confusion, even(0, n_classes) @ confusion]

    rng, n_workers, n_votes = np.random.default_rng(0), 12, 10
    truth = rng.integers(n_classes, size=(n_workers, n_votes))
    wrong = rng.random(truth.shape) < np.linspace(0, 1, n_workers)[:, None]
    labels, opinions = (truth + wrong) % n_classes, even(1 - doubt, n_classes)[truth]
    evidence = np.array(
        [
            [np.einsum("vk,dkv->dv", opinion, kind[:, :, given]).prod(axis=1).mean() for kind in kinds]
            for opinion, given in zip(opinions, labels, strict=True)
        ]
    )
    workers, labels, opinions = np.arange(n_workers).repeat(n_votes), labels.ravel(), np.concatenate(opinions)
    right = opinions[np.arange(len(labels)), labels]
    guessing, honest = mace_log_evidence(workers * n_classes + labels, (n_workers, n_classes), right)
    assert_allclose(guessing, np.log(evidence[:, 0]), atol=0.03)
    gap = np.log(evidence[:, 1]) - honest
    assert -0.03 < gap.min() <= gap.max() < 0.3  # A lower bound, up to the reference's Monte Carlo error.

    found = kind_probabilities(workers, n_workers, labels, opinions).T
    joint = evidence * (1 + found.sum(axis=0))
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=0.3 / 4)  # The logistic's slope is 1/4.


def three_kinds(name, dims):
    """The prior on confusion matrices that docs/models/verdicts.md gives as the model behind the verdicts."""
    pm = import_pymc()
    n_classes = len(pm.modelcontext(None).coords["given_label"])
    right = np.eye(n_classes)
    if_known = pm.math.stack([0 * right, right, (1 - right) / (n_classes - 1)])
    kind = pm.Categorical("kind", pm.Dirichlet("shares", np.full(3, 2.0)), dims="worker")
    competence = pm.Beta("competence", 3.4, 2.6, dims="worker")
    strategy = pm.Dirichlet("strategy", np.full(n_classes, 2.0), dims=("worker", "given_label"))
    knows = (competence * (kind > 0))[:, None, None]
    return pm.Deterministic(name, knows * if_known[kind] + (1 - knows) * strategy[:, None, :], dims=dims)


def test_a_discrete_variable_is_left_to_pymc(crowd):
    assert "kind" in bc.DawidSkene().to_pymc(crowd.data, priors={"confusion": three_kinds}).named_vars
    with pytest.raises(bc.DataError, match="discrete variable 'kind'"):
        bc.DawidSkene().with_priors(confusion=three_kinds).sample(crowd.data)


@pytest.mark.slow
def test_on_gold_the_kinds_of_worker_have_the_posterior_that_pymc_samples():
    """The tolerance is the 0.075 that the lower bound may cost, and a little for Monte Carlo error."""
    rng, n_workers, n_tasks = np.random.default_rng(0), 30, 15
    truth = rng.integers(3, size=n_tasks)
    wrong = rng.random((n_tasks, n_workers)) > np.linspace(0, 1, n_workers)
    answers = (truth[:, None] + wrong * rng.integers(1, 3, wrong.shape)) % 3
    votes = bc.Votes.from_wide(pd.DataFrame(answers)).with_gold(dict(enumerate(truth)))
    with quiet_old_stack(), bc.DawidSkene().to_pymc(votes, priors={"confusion": three_kinds}):
        trace = import_pymc().sample(
            4000, chains=1, nuts_sampler="pymc", random_seed=0, progressbar=False, compute_convergence_checks=False
        )
    kind = trace.posterior["kind"].to_numpy()[0]
    found = bc.verdicts(bc.DawidSkene().fit(votes)).loc[votes.workers]
    assert found["p_uninformative"].between(0.1, 0.9).sum() >= 5
    assert_allclose(found["p_uninformative"], (kind == 0).mean(axis=0), atol=0.1)
    assert_allclose(found["p_adversarial"], (kind == 2).mean(axis=0), atol=0.1)


@pytest.mark.parametrize("sided", [True, False])
def test_verdicts_on_those_who_compare(sided):
    rng, n = np.random.default_rng(0), 4000
    scores, left, worker = np.linspace(-4, 4, 12), rng.integers(12, size=n), rng.integers(10, size=n)
    right = (left + rng.integers(1, 12, n)) % 12
    read = 1 / (1 + np.exp(scores[right] - scores[left]))
    left_wins = rng.random(n) < np.select([worker == 0, worker == 1, worker == 2], [1, 0.5, 1 - read], read)
    columns = {"left": left, "right": right, "winner": np.where(left_wins, "left", "right")}
    if not sided:
        columns = {"winner": np.where(left_wins, left, right), "loser": np.where(left_wins, right, left)}
    found = bc.verdicts(bc.NoisyBradleyTerry().fit(pd.DataFrame(columns).assign(worker=worker))).sort_index()
    assert found["flag"].tolist() == ["spammer", "spammer", "adversarial", *["reliable"] * 7]
    assert found["favours"].dropna().to_dict() == ({0: "left"} if sided else {})


def test_what_has_no_verdicts_says_why(posterior):
    for call, message in [
        (lambda: bc.verdicts(posterior.data), "takes a fit, not a Votes"),
        (lambda: bc.verdicts(posterior, 70), "min_accuracy must be"),
        (lambda: bc.verdicts(posterior, versus="zed"), "'zed' is not a worker"),
        (lambda: bc.verdicts(bc.MajorityVote().fit(unanimous("aaa"))), "same label"),
        (lambda: bc.verdicts(bc.BradleyTerry().fit(bc.BradleyTerry().simulate(n_workers=0).data)), "who voted"),
    ]:
        with pytest.raises(bc.DataError, match=message):
            call()


def test_a_track_record_is_that_of_whole_matrices_though_most_labels_are_never_given():
    rng, n_groups, n_classes = np.random.default_rng(0), 5, 12
    groups, labels = rng.choice([0, 1, 3], 30), rng.integers(n_classes, size=30)
    truth = opinions = rng.dirichlet(np.full(n_classes, 0.2), 30)
    same = np.eye(n_classes)
    for _ in range(15):
        counts = np.einsum("vg,vt,vl->gtl", np.eye(n_groups)[groups], truth, same[labels])
        accuracy = ((counts * same).sum(axis=(1, 2), keepdims=True) + 1) / (counts.sum(axis=(1, 2), keepdims=True) + 2)
        matrices = counts + 2 * np.where(same, accuracy, (1 - accuracy) / (n_classes - 1))
        matrices /= matrices.sum(axis=2, keepdims=True)
        truth = opinions * matrices[groups, :, labels]
        truth /= truth.sum(axis=1, keepdims=True)
    confusions, rate = track_record(groups, n_groups, labels, opinions)
    assert_allclose(rate.value[[0, 1, 3]], pd.Series(truth[np.arange(30), labels]).groupby(groups).mean())
    assert_allclose(confusions.column_sums(), matrices.sum(axis=1))
    mistakes = (counts * (1 - same)).reshape(n_groups, -1)
    assert_allclose(
        confusions.commonest_mistakes(), [*divmod(mistakes.argmax(axis=1), n_classes), mistakes.max(axis=1)]
    )
