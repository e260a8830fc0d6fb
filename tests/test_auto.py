from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayescrowd as bc
from benchmarks import crowds
from benchmarks.designs import HARD, accuracies, log_losses, rare_found
from tests.helpers import assert_fits_equal, table

STEADY = bc.OneCoin(prior_accuracy=0.75, prior_strength=50)


@pytest.fixture(scope="module")
def together():
    """A crowd in which many tasks are half way between two classes."""
    story, rng = bc.OneCoin(prior_accuracy=0.95, prior_strength=100), np.random.default_rng(0)
    crowd = story.simulate(n_tasks=800, n_workers=20, n_classes=2, votes_per_task=9)
    murky = (rng.random(800) < 0.4)[crowd.data.task_codes]
    labels = np.where(murky, rng.integers(2, size=len(murky)), crowd.data.label_codes).astype(np.int32)
    return replace(crowd.data, label_codes=labels), crowd.truth


def test_probabilities_are_less_sure_where_workers_err_together(together):
    votes, truth = together
    fit = bc.aggregate(votes)
    assert bc.score(fit, truth)["log_loss"] < bc.score(bc.DawidSkene().fit(votes), truth)["log_loss"] - 0.02
    assert [notice.split()[0] for notice in fit.notices] == ["Chose", "Assumed"]
    assert "50 gold labels on random tasks would" in fit.notices[1]
    assert bc.effective_votes(fit) < 6


def test_independent_workers_keep_their_certainty():
    crowd = crowds.independent(0, n_tasks=2000, shares=(0.3, 0.3, 0.4), per_task=6)
    losses = log_losses(crowd)
    assert losses["auto"] < 1.15 * losses["true model"]
    assert bc.aggregate(crowd.votes).notices[1] == (
        "Assumed that the workers err independently, as their votes suggest. Only gold can confirm that."
    )


@pytest.mark.filterwarnings("ignore:Workers .* hardly ever differ")
@pytest.mark.parametrize("design", HARD)
def test_no_hard_design_puts_it_behind_the_majority(design):
    n_crowds = 8 if "pilot" in design else 1
    means = pd.DataFrame([accuracies(HARD[design](seed)) for seed in range(n_crowds)]).mean()
    assert means["auto"] >= means["mv"] - 2


def test_a_tie_breaker_is_named_and_fairly_judged():
    crowd = crowds.referred(0, n_tasks=600, shares=(0.9, 0.1), sizes=(2, 1), skills=(0.85, 0.95))
    fit = bc.aggregate(crowd.votes)
    assert fit.model.referees == (2,)
    assert "It assumes that the others' votes decided which tasks went to 2." in fit.notices[0]
    assert fit.workers().loc[2, "accuracy"] > 0.7
    shares = bc.prevalence(fit).loc[1]
    assert shares["prevalence_low"] < crowd.truth.mean() < shares["prevalence_high"]


def test_a_biased_worker_does_not_make_a_complete_table_uneven():
    crowd = crowds.independent(0, n_tasks=600, shares=(0.7, 0.3), per_task=3, n_workers=3, skill=(0.8, 0.9))
    lazy = (crowd.votes["worker"] == 0) & (np.random.default_rng(0).random(len(crowd.votes)) < 0.8)
    assert bc.aggregate(crowd.votes.assign(label=crowd.votes["label"].mask(lazy, 1))).model.class_mix_sd != 1.5


def test_specialists_do_not_pass_for_the_only_good_workers():
    """All know a few answers. Some follow or oppose one hunch on the rest, which a model takes for truth."""
    rng = np.random.default_rng(0)
    truth, hunch = rng.integers(2, size=(2, 400))
    task, worker = np.divmod(np.arange(400 * 30), 30)
    knows, follows = rng.random(len(task)) < 0.3, (worker < 16) & (rng.random(len(task)) < 0.9)
    labels = np.where(
        knows, truth[task], np.where(follows, hunch[task] ^ (worker % 2), rng.integers(2, size=len(task)))
    )
    auto, ds, mv = (
        bc.score(bc.aggregate(table(task, worker, labels), m), pd.Series(truth)) for m in ("auto", "ds", "mv")
    )
    assert ds["accuracy"] < mv["accuracy"] - 0.1
    assert auto["accuracy"] > mv["accuracy"] - 0.02


def test_a_rare_class_keeps_its_tasks():
    row = rare_found(crowds.independent(0, n_tasks=5000, shares=(0.6, 0.396, 0.004), per_task=3, skill=(0.85, 0.97)))
    assert row["auto: found"] >= 0.9 * row["mv: found"] > 10


def test_copies_are_named_and_count_once():
    crowd = crowds.copied(0, n_tasks=150, n_classes=2, n_copies=3, slips=0.01)
    with pytest.warns(bc.DataWarning, match="Workers 3, 4, 5 hardly ever differ"):
        fit = bc.aggregate(crowd.votes)
    assert bc.score(fit, crowd.truth)["accuracy"] > 0.93
    flags = bc.verdicts(fit)["flag"].sort_index()
    assert (flags == "reliable").tolist() == [True] * 3 + [False] * 3


def test_copies_that_were_found_do_not_fail_the_check():
    with pytest.warns(bc.DataWarning, match="hardly ever differ"):
        fit = bc.aggregate(crowds.copied(0, n_tasks=100, n_classes=2, n_copies=3).votes)
    check = bc.check(fit, draws=50)
    assert check.passed
    assert len(check.pairs) == 6  # Among four voices.


def test_flawless_agreement_that_nobody_can_check_is_copying():
    crowd = crowds.copied(0, n_tasks=300, n_classes=2, n_copies=3)
    votes = crowd.votes[crowd.votes["worker"] >= 2]
    with pytest.warns(bc.DataWarning, match="Workers 3, 4, 5 hardly ever differ"):
        fit = bc.aggregate(votes)
    assert fit.tasks()["probability"][fit.labels != crowd.truth].max() < 0.95
    assert "reliable" not in bc.verdicts(fit)["flag"][[3, 4, 5]].tolist()
    few = bc.aggregate(votes[votes["task"] < 80])
    assert few.model.copies == ()
    assert "Workers 3, 4, 5 hardly ever differ, and no two others can check them" in few.notices[1]
    assert few.tasks()["probability"].max() < 0.99


def test_experts_are_not_taken_for_copies():
    story = bc.OneCoin(prior_accuracy=dict.fromkeys(range(3), 0.995), prior_strength=5000)
    assert bc.aggregate(story.simulate(n_tasks=500, n_workers=8, votes_per_task=8).data).model.copies == ()


@pytest.mark.parametrize(("skills", "per_task"), [([0.99] * 3 + [0.7], 4), ([0.97] * 6 + [0.5] * 6, 3)])
def test_experts_whom_nobody_can_check_are_not_accused(skills, per_task):
    story = bc.OneCoin(prior_accuracy=pd.Series(skills), prior_strength=5000)
    crowd = story.simulate(n_workers=len(skills), n_classes=2, votes_per_task=per_task)
    assert bc.aggregate(crowd.data).model.copies == ()


def test_one_liar_is_no_camp():
    story = bc.OneCoin(prior_accuracy=pd.Series([0.7] * 4 + [0.001]), prior_strength=5000)
    crowd = story.simulate(n_workers=5, n_classes=2)
    assert bc.score(bc.aggregate(crowd.data), crowd.truth)["log_loss"] < 0.15


@pytest.mark.parametrize("accuracy", [0.5, 0.58])
def test_guessers_form_no_camps(accuracy):
    for seed in range(6):
        crowd = crowds.independent(seed, 300, (0.5, 0.5), per_task=3, n_workers=3, skill=(accuracy, accuracy))
        assert "camps" not in " ".join(bc.aggregate(crowd.votes).notices)


@pytest.mark.parametrize("seed", range(4))
def test_the_notices_say_whether_gold_that_refutes_the_crowd_was_followed(seed):
    """Unless it is marked as random, such gold may just as well be a list of corrections."""
    crowd = crowds.independent(seed, n_tasks=300, shares=(0.8, 0.2), per_task=5, n_workers=5, skill=(0.1, 0.1))
    for random in (False, True):
        fit = bc.aggregate(bc.Votes.from_frame(crowd.votes).with_gold(crowd.truth[:60], random=random))
        is_followed, notices = bc.score(fit, crowd.truth)["accuracy"] > 0.95, " ".join(fit.notices)
        assert is_followed or not random
        assert ("Check that the gold" if is_followed else "taken for corrections") in notices


def test_one_gold_label_does_not_replace_what_was_assumed(together):
    votes, truth = together
    assert bc.aggregate(votes.with_gold(truth[:1])).notices[1].startswith("Assumed that the whole crowd misreads")


def test_noise_does_not_inflate_a_small_class():
    crowd = crowds.independent(0, n_tasks=1000, shares=(0.9, 0.1), per_task=5, n_workers=10, skill=(0.7, 0.7))
    shares = bc.prevalence(bc.aggregate(crowd.votes)).loc[1]
    assert shares["prevalence_low"] < crowd.truth.mean() < shares["prevalence_high"] < 0.2


def test_a_file_given_twice_changes_nothing(together):
    rows = together[0].to_frame()
    once, twice = bc.aggregate(rows), bc.aggregate(pd.concat([rows, rows]))
    assert_allclose(twice.probabilities, once.probabilities, atol=1e-3)
    assert bc.effective_votes(twice) == pytest.approx(bc.effective_votes(once), abs=0.01)


def test_one_workers_repeats_do_not_outvote_two_people(crowd):
    rows = pd.concat([crowd.data.to_frame(), table(-1, [100, 100, 100, 101, 102], [0, 0, 0, 1, 1])])
    assert bc.aggregate(rows, "mv").labels[-1] == 0
    assert bc.aggregate(rows).labels[-1] == 1


@pytest.mark.parametrize("accuracy", [0.9, 1.0])
def test_equal_camps_leave_the_labels_open_until_gold_comes(accuracy):
    crowd = crowds.camps(0, n_tasks=100, sizes=(4, 4), accuracy=accuracy)
    with pytest.warns(
        bc.DataWarning, match="Two camps .*: (0, 1, 2, 3 against 4, 5, 6, 7|4, 5, 6, 7 against 0, 1, 2, 3)"
    ):
        fit = bc.aggregate(crowd.votes)
    assert fit.tasks()["probability"].max() < 0.7
    assert abs((fit.labels == crowd.truth).mean() - 0.5) > 0.45  # They are one camp's, or the other's.
    assert (fit.workers()["accuracy_high"] > 0.7).all()
    told = bc.aggregate(bc.Votes.from_frame(crowd.votes, gold=crowd.truth[:5]))
    assert bc.score(told, crowd.truth)["log_loss"] < 0.15
    with pytest.raises(bc.DataError, match=r"not expected to reach 80.*Two camps.*gold labels would settle it"):
        bc.plan_budget(fit, max_votes=3).for_accuracy(0.8)


def test_a_pilot_is_never_certain():
    for seed in range(5):
        crowd = crowds.independent(seed, n_tasks=12, shares=(0.5, 0.5), per_task=5, n_workers=5)
        assert bc.aggregate(crowd.votes).tasks()["probability"].max() < 0.99


def test_one_worker_is_followed_and_not_vouched_for():
    labels = np.random.default_rng(0).choice(2, 200, p=[0.8, 0.2])
    fit = bc.aggregate(table(range(200), "ann", labels))
    assert fit.labels.tolist() == labels.tolist()
    assert fit.workers().eval("accuracy < 0.85 and accuracy_high - accuracy_low > 0.3").all()
    assert "rest on the prior" in " ".join(fit.notices)


def test_gold_overcomes_a_majority_of_adversaries():
    story = bc.OneCoin(prior_accuracy=pd.Series([0.1] * 12 + [0.85] * 8), prior_strength=100)
    crowd = story.simulate(n_tasks=500, n_workers=20, n_classes=2)
    assert bc.score(bc.aggregate(crowd.data.with_gold(crowd.truth[:30])), crowd.truth)["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("prevalence", "n_lazy", "votes_per_task"), [("uniform", 6, 9), ("uniform", 3, 5), ((0.95, 0.05), 0, 3)]
)
def test_a_misleading_majority_costs_little_against_dawid_skene(prevalence, n_lazy, votes_per_task):
    """Some workers always give one answer, or noise inflates a rare class."""
    story = replace(STEADY, prior_accuracy=0.8, prevalence=prevalence)
    crowd = story.simulate(n_tasks=1500, n_workers=12, n_classes=2, votes_per_task=votes_per_task)
    labels = np.where(crowd.data.worker_codes < n_lazy, 1, crowd.data.label_codes).astype(np.int32)
    votes = replace(crowd.data, label_codes=labels)
    auto, ds, mv = (bc.score(bc.aggregate(votes, model), crowd.truth)["accuracy"] for model in ("auto", "ds", "mv"))
    assert auto > ds - 0.01
    assert auto > mv + 0.03


def test_very_many_classes_get_a_smaller_model():
    crowd = STEADY.simulate(n_tasks=600, n_workers=20, n_classes=40, votes_per_task=4)
    fit = bc.aggregate(crowd.data)
    assert isinstance(fit.model, bc.MACE)
    assert bc.score(fit, crowd.truth)["accuracy"] >= bc.score(bc.aggregate(crowd.data, "mv"), crowd.truth)["accuracy"]


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("method", ["em", pytest.param("map", marks=pytest.mark.slow), "posterior"])
def test_every_method_gives_the_chosen_models_own_fit(named_votes, method, tmp_path):
    fit = bc.aggregate(named_votes, method=method, draws=40)
    plain = bc.aggregate(named_votes, fit.model, method, draws=40)
    assert fit.model == bc.Auto().fit(named_votes).model
    xr.testing.assert_identical(fit.tree, plain.tree)
    xr.testing.assert_identical(fit.probabilities, plain.probabilities)
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)


def test_row_order_and_ids_change_nothing(crowd):
    rows = crowd.data.to_frame()
    other = rows.assign(task=-rows["task"], worker=-rows["worker"]).sample(frac=1, random_state=0)
    assert_allclose(bc.aggregate(other).probabilities[::-1], bc.aggregate(rows).probabilities, atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.DataWarning")
def test_auto_meets_its_floors_on_the_public_sets(public_data):
    from benchmarks.coverage import measured
    from benchmarks.public import label_sets

    scores = pd.DataFrame([measured(votes, truth, "em") for _, votes, truth in label_sets()])
    assert scores["over the vote"].min() > -2
    assert (
        scores.mean()
        .to_frame()
        .T.eval("`right, %` >= 84 and `log loss` <= 0.46 and `shares held, %` >= 85 and `their width` <= 0.25")
        .all()
    )
    assert scores["workers held, %"].mean() >= 80
