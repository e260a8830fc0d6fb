"""Whole rankings: reading them, and the Plackett-Luce models."""

import io
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import bayescrowd as bc
from benchmarks.answer_crowds import careless


def chains(rankings):
    table = rankings.to_frame().astype({"item": str})
    levels = table.groupby(["ranking", "position"])["item"].agg(lambda items: "=".join(sorted(items)))
    return levels.groupby("ranking").agg(">".join).tolist()


def by_every_order(scores, chain):
    """The probability of a ranking, summed over each order of its ties."""
    total = 0
    for levels in product(*(permutations(level.split("=")) for level in chain.split(">"))):
        weights = np.exp([scores[item] for level in levels for item in level])
        total += (weights / weights[::-1].cumsum()[::-1]).prod()
    return total


def test_the_fit_maximises_the_likelihood_summed_over_every_order_of_the_ties():
    orders, items = ["a>b>c>d>e", "b>a=c=d>e", "e=d>a=b", "c>b>a=d=e", "a=b=c=d>e", "d>a"], list("abcde")

    def loss(x):
        return x @ x / 8 - sum(np.log(by_every_order(dict(zip(items, x, strict=True)), chain)) for chain in orders)

    fit = bc.PlackettLuce(score_sd=2.0).fit(pd.DataFrame({"order": orders}))
    assert_allclose(fit.scores, minimize(loss, np.zeros(5), jac="3-point", tol=1e-10).x, atol=1e-6)


@pytest.mark.parametrize("sd", [0.1, 4.0])
def test_the_integral_for_ties_holds_for_any_scores(sd):
    scores, chain = pd.Series(np.random.default_rng(0).normal(0, sd, 7), list("abcdefg")), "a=b=c=d=e=f>g"
    route = bc.PlackettLuce().route(bc.Rankings.from_frame(pd.DataFrame({"order": [chain]})))
    assert route.log_likelihood({"score": scores.to_numpy()})[0] == pytest.approx(
        np.log(by_every_order(scores, chain)), abs=1e-5
    )


def test_rankings_of_two_are_bradley_terry():
    table = (rankings := bc.PlackettLuce().simulate(n_items=6, levels=(1, 1)).data).to_frame()
    pairs = pd.DataFrame(table["item"].to_numpy().reshape(-1, 2), columns=["winner", "loser"])
    assert_allclose(
        bc.PlackettLuce(score_sd=None).fit(rankings).scores, bc.BradleyTerry(score_sd=None).fit(pairs).scores, atol=1e-6
    )


def test_without_a_prior_an_unbeaten_item_is_refused():
    with pytest.raises(bc.DataError, match="'a' never beat the rest, or never lost"):
        bc.PlackettLuce(score_sd=None).fit(pd.DataFrame({"order": ["a>b>c", "a>c>b"]}))


@pytest.mark.parametrize(
    "text",
    [
        "ranking,item,position\n1,b,2\n1,a,1\n1,c,3\n2,c,1\n2,a,2\n2,b,3\n",
        "Results\nRace;Driver;Place\n1;a;1st\n1;b;2nd\n1;c;3rd\n2;c;1st\n2;a;2nd\n2;b;\n",
        "voter,item,rank\nann,a,0\nann,b,1\nann,c,2\nbo,c,0\nbo,a,1\nbo,b,2\n",
        "worker,ranking\nann,a > b > c\nbo,c>a>b\n",
        "task,worker,label\n1,ann,a>b>c\n2,ann,c>a>b\n",
        "worker,first,second,third\nann,a,b,c\nbo,c,a,b\n",
        "worker,first,second,third,fourth\nann,a,b,c,N/A\nbo,c,a,b,-\n",
        "round,worker,item,rank\n1,w,a,1\n1,w,b,2\n1,w,c,3\n2,w,c,1\n2,w,a,2\n2,w,b,3\n",
        "id,Rank 1,Rank 2,Rank 3\n1,a,b,c\n2,c,a,b\n",
        "respondent,a,b,c,age\nann,1,2,3,41\nbo,2,3,1,29\n",
        "worker,item1,item2,item3,best,worst\nann,c,b,a,a,c\nbo,a,b,c,c,b\n",
        "worker,items,best,worst\nann,c|b|a,a,c\nbo,a|b|c,c,b\n",
        '{"worker": "ann", "ranking": ["a", "b", "c"]}\n{"worker": "bo", "ranking": ["c", "a", "b"]}\n',
    ],
)
def test_files_as_people_save_them(text, write, run):
    assert chains(bc.read_rankings(path := write(text, "orders.txt"))) == ["a>b>c", "c>a>b"]
    assert pd.read_csv(io.StringIO(run("rank", str(path))[1]))["item"].tolist() == ["a", "c", "b"]


def test_the_top_few_are_above_all_the_others_only_if_one_says_so():
    table = pd.DataFrame({"order": ["a>b", "c>d=a"]})
    assert chains(subsets := bc.Rankings.from_frame(table)) == ["a>b", "c>a=d"]
    assert "set top (--top)" in subsets.notices[0]
    assert chains(bc.Rankings.from_frame(table, top=True)) == ["a>b>c=d", "c>a=d>b"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"order": ["a>b>a"]}, "'a' is twice in one ranking"),
        ({"ranking": [1, 1], "item": ["a", "b"], "position": ["1", "DNF"]}, "'DNF' is not a position"),
        ({"text": [1, 2, 1], "audio": [2, 1, 2], "video": [3, 0, 3]}, "0 under 'video' is not a place"),
        ({"best": ["a"], "worst": ["b"]}, "need the items that were shown"),
        ({"items": ["a|b|c"], "best": ["a"], "worst": ["a"]}, "not the same one as best and worst"),
        ({"a": [5, 4], "b": [5, 2], "c": [3, 4]}, "cannot find rankings"),
    ],
)
def test_mistakes_are_named(table, cause):
    with pytest.raises(bc.DataError, match=cause):
        bc.Rankings.from_frame(pd.DataFrame(table))


def test_the_default_finds_careless_workers_and_does_not_invent_them():
    crowd = careless(0, 1 / 3)
    fit, plain = bc.rank(crowd.data), bc.rank(crowd.data, "pl")
    assert (fit.scores - crowd.truth).std() < 0.6 * (plain.scores - crowd.truth).std()
    flags = bc.verdicts(plain)["flag"].sort_index()
    assert flags[:10].isin(["spammer", "inaccurate"]).all()
    assert not flags[10:].isin(["spammer", "adversarial"]).any()
    assert bc.compare(["pl", "noisy-pl"], crowd.data).index[0] == "noisy-pl"
    assert not bc.check(plain).passed
    assert bc.rank(careless(0, 0).data.to_frame()).model.describe() == "PlackettLuce"


def test_masks_leave_no_name_in_the_rankings_ids():
    rows = pd.DataFrame({"worker": ["Ann", "Ann", "Bo", "Bo"], "item": list("xyyx"), "rank": [1, 2] * 2})
    assert "Ann" not in bc.Rankings.from_frame(rows).mask_workers()[0].to_frame().to_csv()


def test_anonymous_ballots_that_are_alike_all_count_and_top_is_not_forgotten():
    first, second = (pd.DataFrame({"order": ["x>y>z", middle, "y>x>z"]}) for middle in ("x>z>y", "z>y>x"))
    assert bc.rank(first).update(second).data.n_votes == 6
    ballots = pd.DataFrame({"order": ["x>y", "z>x"]})
    with pytest.raises(bc.DataError, match="read each with top=True"):
        bc.rank(bc.Rankings.from_frame(ballots, top=True)).update(ballots)


def test_items_that_never_met_are_told_apart():
    with pytest.warns(bc.DataWarning, match="2 groups"):
        fit = bc.rank(pd.DataFrame({"order": ["a>b>c", "x>y"]}))
    assert fit.ranking()["group"].sort_index().tolist() == [1, 1, 1, 2, 2]


def test_the_command_updates_and_aggregate_points_to_it(run):
    rows = careless(0, 0).data.to_frame()
    for name, part in {"a.csv": rows[:500], "b.csv": rows[500:]}.items():
        part.to_csv(name, index=False)
    run("rank", "a.csv", "--save", "fit.nc", "--model", "pl")
    table = pd.read_csv(io.StringIO(run("rank", "b.csv", "--update", "fit.nc")[1]), index_col="item")
    assert_allclose(table["score"].sort_index(), bc.rank(rows, "pl").scores, atol=1e-6)
    assert "bayescrowd rank" in run("aggregate", "a.csv")[2]
    assert "leave out --ties" in run("rank", "a.csv", "--ties", "half")[2]


def test_nascar_has_the_scores_of_hunter_2004(sets):
    scores = bc.PlackettLuce(score_sd=None).fit(bc.read_rankings(sets / "nascar/rankings.csv")).scores
    scores -= scores["Austin Cameron"]
    assert_allclose(
        scores[["PJ Jones", "Scott Pruett", "Mark Martin", "Tony Stewart"]], [4.15, 3.62, 2.08, 1.83], atol=0.006
    )
