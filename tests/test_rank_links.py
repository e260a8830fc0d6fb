"""The default on thinly linked items, on unlinked groups, and on sides that follow an order of the items."""

import tracemalloc
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, logsumexp
from scipy.stats import multivariate_normal

import bayescrowd as bc
from bayescrowd.cli import main
from bayescrowd.rankings.links import THIN
from bayescrowd.rankings.models.evidence import LINK_SDS, log_evidence
from benchmarks.schedules import SCHEDULES, ladder, league, steps
from tests.helpers import assert_fits_equal, estimate, graph_density
from tests.pair_cases import PAIR_CASES, games

pytestmark = pytest.mark.filterwarnings("ignore:The items fall into")


def chain(n_items):
    return pd.DataFrame({"winner": range(n_items - 1), "loser": range(1, n_items)})


def named(rows, prefix):
    return rows.assign(**{role: prefix + rows[role].astype(str) for role in {"left", "right", "worker"} & set(rows)})


def covariance_by_definition(rows, link_sd):
    """Of the scores of one small group, by the formula in the docs and with dense matrices."""
    n_items = rows[["left", "right"]].max(axis=None) + 1
    votes, centring = np.zeros((n_items, n_items)), np.eye(n_items) - 1 / n_items
    np.add.at(votes, (rows["left"], rows["right"]), rows.get("count", 1))
    votes = votes + votes.T
    root = np.sqrt(votes.sum(axis=1))
    values, vectors = np.linalg.eigh(np.eye(n_items) - votes / np.outer(root, root))
    thin = (values > 1e-9) & (values < THIN)
    waves, covariance = centring @ (vectors[:, thin] / root[:, None]), centring
    for power in (1, 3):
        whole = (waves * values[thin] ** -power) @ waves.T
        widest = max(whole[i, i] + whole[j, j] - 2 * whole[i, j] for i, j in zip(*votes.nonzero(), strict=True))
        covariance = covariance + link_sd**2 * (whole - THIN**-power * waves @ waves.T) / widest / 2
    return covariance


def test_the_prior_is_the_normal_of_its_definition():
    rows, truth = league(np.random.default_rng(0), steps(4), games=3, size=5)
    route = bc.BradleyTerry(link_sd=1.5).route(bc.Comparisons.from_frame(rows))
    normal = multivariate_normal(cov=covariance_by_definition(rows, 1.5), allow_singular=True)
    assert route.log_prior({"score": truth.to_numpy()}) == pytest.approx(normal.logpdf(truth))
    rng = np.random.default_rng(0)
    densities = normal.logpdf([route.draw_prior(rng)["score"] for _ in range(2000)])
    assert abs(densities.mean() + normal.entropy()) < 4 * densities.std() / 2000**0.5


def test_the_evidence_is_near_the_exact_one():
    """On a ladder, each rung's likelihood is a Beta density, so the evidence is the prior's mean over their draws."""
    wins, losses, upper = np.tile([17, 14, 16], 4), np.tile([3, 6, 4], 4), np.arange(12).repeat(2)
    rows = games(upper, upper + 1, ["left", "right"] * 12, count=np.column_stack([wins, losses]).ravel())
    leads, rungs = logit(np.random.default_rng(0).beta(wins, losses, (20_000, 12))), np.diff(np.eye(13), axis=0)
    likely = LINK_SDS >= 0.5  # The other priors lie too far out in the tails of the draws.
    priors = (multivariate_normal(cov=rungs @ covariance_by_definition(rows, sd) @ rungs.T) for sd in LINK_SDS[likely])
    exact = np.array([logsumexp(prior.logpdf(leads)) for prior in priors])
    found = log_evidence(bc.BradleyTerry(), bc.Comparisons.from_frame(rows))[likely, 0]
    assert np.ptp(exact) > 3
    assert_allclose(found - found.max(), exact - exact.max(), atol=0.1)


def test_em_finds_the_graphs_mode():
    case = PAIR_CASES["bt-thin"]
    model, pairs = replace(case.model, task_effects=False), case.crowd().data
    by_em, by_map = model.fit(pairs), model.fit(pairs, method="map")
    assert by_em.log_density == pytest.approx(graph_density(model.to_pymc(pairs), estimate(by_em)), abs=1e-8)
    assert_allclose(by_map.scores, by_em.scores, atol=1e-4)


@pytest.mark.slow
def test_map_meets_em_on_a_long_ladder():
    assert_allclose(bc.rank(chain(300), method="map").scores, bc.rank(chain(300)).scores, atol=1e-3)


@pytest.mark.parametrize("n_items", [7, 30, 300])
def test_a_chain_of_single_wins_keeps_its_order(n_items):
    fit = bc.rank(chain(n_items))
    assert fit.ranking()["rank"].sort_index().tolist() == list(range(1, n_items + 1))
    assert f"lie apart: by about {fit.model.link_sd:g} logits" in fit.notices[0]


@pytest.mark.parametrize("n_workers", [1, 10])
def test_divisions_are_not_pulled_together(n_workers):
    rows, truth = league(np.random.default_rng(0), steps(5, 2), games=20)
    fit = bc.rank(rows.assign(worker=np.arange(len(rows)) % n_workers))
    assert fit.scores.corr(truth) > 0.9
    assert fit.scores.std() > truth.std() / 2 > replace(fit.model, link_sd=0).fit(fit.data).scores.std()


def test_divisions_that_the_votes_show_to_be_equal_get_no_drift():
    fit = bc.rank(ladder(np.random.default_rng(0), np.zeros(60), games=400)[0])
    assert fit.data.links(False).drifts
    assert (fit.model, fit.notices) == (bc.BradleyTerry(), ())


def test_renamed_items_change_nothing_where_eigenvalues_repeat():
    arms = [
        games(np.append(0, arm[:-1]), arm, ["left", "right"][n % 2]) for n, arm in enumerate(np.c_[1:25].reshape(4, 6))
    ]
    rows, ids = pd.concat([*arms, games(1, [0], "left")]), np.random.default_rng(0).permutation(25)
    before, after = bc.rank(rows), bc.rank(rows.assign(left=ids[rows["left"]], right=ids[rows["right"]]))
    assert before.model.link_sd > 0
    assert_allclose(after.scores[ids], before.scores, atol=1e-6)


def test_the_sparse_solver_finds_the_dense_ones_prior(monkeypatch):
    rows = league(np.random.default_rng(0), steps(12), games=4, size=8, hub=True)[0]
    dense = bc.BradleyTerry(link_sd=2).fit(rows)
    monkeypatch.setattr("bayescrowd.rankings.spectrum._MOST_DENSE", 0)
    monkeypatch.setattr("bayescrowd.rankings.spectrum._MOST_VECTORS", 32)
    assert_allclose(bc.BradleyTerry(link_sd=2).fit(rows).scores, dense.scores, atol=1e-3)


@pytest.mark.slow
def test_a_long_ladder_needs_nothing_of_the_size_of_items_squared():
    tracemalloc.start()
    fit = bc.rank(chain(10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.scores.is_monotonic_decreasing
    assert peak < 8 * 10_000**2 / 5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("name", SCHEDULES)
def test_the_default_is_near_the_better_of_the_independent_prior_and_none(name):
    found = []
    for rows, truth in (SCHEDULES[name](np.random.default_rng(seed)) for seed in range(20)):
        fits = bc.rank(rows), bc.rank(rows, "bt"), bc.BradleyTerry.maximum_likelihood().fit(rows, max_iter=20)
        found.append([fit.scores.corr(truth, method="spearman") for fit in fits])
    ours, *others = np.mean(found, axis=0)
    assert ours > max(others) - 0.15


def test_the_review_queue_knows_how_little_the_prior_says_of_a_thin_link():
    rows = games([0, 0, 2, 2, 1, 1], [1, 1, 3, 3, 2, 2], ["left", "right"] * 3, count=[40, 30, 45, 25, 2, 1])
    fit = bc.BradleyTerry(link_sd=3).fit(rows)
    design = np.eye(4)[rows["left"]] - np.eye(4)[rows["right"]]
    chance = expit(design @ fit.scores)
    curvature = design.T @ (design * (rows["count"] * chance * (1 - chance)).to_numpy()[:, None])
    covariance = np.linalg.pinv(curvature + np.linalg.pinv(covariance_by_definition(rows, 3), 1e-10), 1e-10)
    lead = multivariate_normal(fit.scores[0] - fit.scores[3], [1, 0, 0, -1] @ covariance @ [1, 0, 0, -1])
    assert bc.review_queue(fit, None).loc[(0, 3), "p_swapped"] == pytest.approx(lead.cdf(0), abs=1e-3)


def unlinked_groups():
    """One group has ties, one a position effect, and two are ladders, of which only one has a slope."""
    rng = np.random.default_rng(0)
    return [
        games(list("pqpqpq"), list("qpqpqp"), ["p", "p", "q", "q", "tie", "tie"], count=[7, 6, 2, 2, 12, 13]),
        games(list("ccddee"), list("ddeecc"), list("cddeec"), count=[45, 10, 40, 15, 30, 25]),
        named(ladder(rng, steps(12), games=10)[0], "steep").assign(count=1),
        named(ladder(rng, steps(12, 0), games=30)[0], "level").assign(count=1),
    ]


@pytest.mark.parametrize("n_workers", [0, 2])
def test_unlinked_groups_are_fitted_as_they_are_alone(n_workers):
    parts = unlinked_groups()
    if n_workers:
        workers = np.arange(len(parts) * n_workers).reshape(-1, n_workers)
        parts = [pd.concat([rows.assign(worker=w) for w in own]) for rows, own in zip(parts, workers, strict=True)]
    together = bc.rank(pd.concat(parts))
    for alone in map(bc.rank, parts):
        scores = together.scores[alone.data.items]
        assert_allclose(scores - scores.mean(), alone.scores, atol=1e-5)
        pd.testing.assert_frame_equal(together.predict(alone.data), alone.predict(alone.data), atol=1e-5)


def test_settings_by_group_are_saved_and_decided_again(tmp_path):
    first, *others = unlinked_groups()
    fit = bc.rank(pd.concat(others[:2])).update(first)
    assert (fit.model.ties_by_group, fit.model.position_effect, list(fit.model.link_sd)) == (True, ("c",), ["steep0"])
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(loaded := bc.load(tmp_path / "fit.nc"), fit)
    assert_allclose(loaded.tie_probability(), fit.tie_probability().T)
    assert bc.review_queue(loaded)["gain"].max() > 0


def test_a_home_advantage_stays_in_its_own_group(tmp_path, capsys):
    outcomes = ["left", "right"] * 2
    at_home = games(list("aabb"), list("bbaa"), outcomes, count=[170, 30, 140, 60])
    neutral = games(list("ccdd"), list("ddcc"), outcomes, count=[210, 90, 6, 14])
    lead = bc.rank(pd.concat([at_home, neutral])).ranking(anchor="d").loc["c", "score"]
    assert lead == pytest.approx(np.log(7 / 3), abs=0.03)
    pd.concat([at_home, neutral]).to_csv(tmp_path / "games.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["rank", str(tmp_path / "games.csv"), "-o", str(tmp_path / "out.csv")])
    assert "position: group 1" in capsys.readouterr().out


def test_groups_that_are_too_small_to_show_a_position_effect_share_one():
    rng, couples = np.random.default_rng(0), np.arange(400).reshape(-1, 2)
    left, right = np.concatenate([couples, couples[:, ::-1]]).T
    scores = rng.normal(size=400)
    left_won = rng.random(400) < expit(scores[left] - scores[right] + 1)
    fit = bc.rank(games(left, right, np.where(left_won, "left", "right")))
    assert fit.model == bc.BradleyTerry(position_effect=True)


def round_robin(order, scores, lean=0.0):
    """The same item of a pair is always on the left."""
    left, right = np.array([order(*pair) for pair in combinations(range(10), 2)]).repeat(8, axis=0).T
    left_won = np.random.default_rng(0).random(len(left)) < expit(scores[left] - scores[right] + lean)
    return games(left, right, np.where(left_won, "left", "right"))


@pytest.mark.parametrize("place", [range(10), [3, 7, 8, 5, 6, 4, 2, 9, 0, 1]], ids=["by name", "by seeding"])
def test_sides_in_an_order_of_the_items_get_no_position_effect(place):
    """The scores mostly fall along that order, and more steeply than the prior likes."""
    scores = np.array([4, 3, 2, 1, 5, -1, -2, -3, -4, -5])[place]
    rows = round_robin(lambda *pair: sorted(pair, key=place.__getitem__), scores)
    fit, asked = bc.rank(rows), bc.BradleyTerry(position_effect=True).fit(rows)
    assert asked.log_density > fit.log_density + 4
    assert fit.model == bc.BradleyTerry()
    assert fit.notices[0].startswith("No position effect was fitted: the left item always comes first")

    beside = bc.rank(pd.concat([named(rows, "a"), games(list("xy"), list("yx"), "left", count=40)]).fillna(1))
    assert beside.mean("position_effect")[1] > 1
    assert_allclose(np.diff(beside.scores[:10]), np.diff(fit.scores), atol=1e-6)
    assert beside.notices[0].startswith("No position effect was fitted in group 1:")


def test_a_position_effect_is_found_where_each_pair_keeps_its_sides_but_no_order_does():
    fit = bc.rank(round_robin(lambda i, j: (i, j) if (i + j) % 2 else (j, i), steps(10, 0.3), lean=1))
    assert fit.mean("position_effect") == pytest.approx(1, abs=0.35)
    assert not fit.notices


def test_a_ladders_slope_is_not_taken_for_a_position_effect():
    rng, upper = np.random.default_rng(0), np.arange(39).repeat(20)
    winner, swap = upper + (rng.random(len(upper)) < 0.25), rng.random(len(upper)) < 0.05
    assert not bc.rank(games(upper + swap, upper + ~swap, winner)).model.position_effect


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"link_sd": -1}, "link_sd must be a finite number"),
        ({"link_sd": {"nobody": 1}}, "'nobody', which is not an item"),
        ({"link_sd": 1, "score_sd": None}, "need priors"),
        ({"position_effect": [0, 5]}, "5, which is not an item"),
        ({"ties_by_group": 2}, "must be True or False"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(bc.DataError, match=message):
        bc.BradleyTerry(**settings).fit(games(0, 1, ["left", "right"]))
