"""The pairwise models under contract, and their equations in plain loops."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd


class PairCase(NamedTuple):
    model: object
    ties: bool = False
    n_tasks: int = 0
    sided: bool = True
    thin: bool = False

    def crowd(self, seed=0, **sizes):
        sizes = {"n_items": 6, "n_workers": 5, "n_comparisons": 200} | sizes
        if not self.thin:
            return self.model.simulate(n_tasks=self.n_tasks, ties=self.ties, seed=seed, **sizes)
        pairs, rng = (
            thin_schedule(sizes["n_comparisons"], sizes["n_workers"], self.n_tasks),
            np.random.default_rng(seed),
        )
        route = self.model.route(pairs, posterior=True)
        variables, outcomes = route.simulate(route.draw_prior(rng), rng)
        truth = pd.Series(variables["score"], pairs.items)
        return Crowd(replace(pairs, outcome_codes=outcomes), truth, trees.dataset(variables, route.dims, route.coords))


def thin_schedule(n_comparisons, n_workers, n_tasks):
    """Three groups, with a tie for each outcome: a ladder of ten, two couples that meet once, and a lone couple."""
    rng, often = np.random.default_rng(0), [*((n, n + 1) for n in range(9)), *[(10, 11), (12, 13)] * 2, (14, 15)]
    met = rng.permuted([(11, 12), *(often[n % len(often)] for n in range(n_comparisons - 1))], axis=1)
    rows = games(*met.T, "tie", worker=rng.permutation(n_comparisons) % n_workers)
    return bc.Comparisons.from_frame(rows.assign(task=rng.integers(n_tasks, size=len(rows))) if n_tasks else rows)


EXTRAS = {"position_effect": True, "covariates": ["length", "lists"]}
BY_GROUP = {"position_effect": [0, 10, 14], "ties_by_group": True}
PAIR_CASES = {
    "bt": PairCase(bc.BradleyTerry()),
    "bt-everything": PairCase(bc.BradleyTerry(**EXTRAS), ties=True, n_tasks=4),
    "bt-half": PairCase(bc.BradleyTerry(ties="half"), ties=True),
    "noisy-bt": PairCase(bc.NoisyBradleyTerry()),
    "noisy-bt-everything": PairCase(bc.NoisyBradleyTerry(prior_reliability={1: 0.5}, **EXTRAS), ties=True, n_tasks=4),
    "noisy-bt-drop": PairCase(bc.NoisyBradleyTerry(ties="drop"), ties=True),
    "noisy-bt-no-sides": PairCase(bc.NoisyBradleyTerry(), sided=False),
    "noisy-bt-judges": PairCase(
        bc.NoisyBradleyTerry(position_effect=True, position_sd=0.8, by="topic", category_sd=0.6), ties=True, n_tasks=4
    ),
    "bt-thin": PairCase(bc.BradleyTerry(link_sd={0: 0.5, 10: 2}, **BY_GROUP), ties=True, n_tasks=2, thin=True),
    "noisy-bt-thin": PairCase(bc.NoisyBradleyTerry(link_sd=1, ties_by_group=True), ties=True, thin=True),
}


def group_in_thin_schedule(item):
    return 1 + (item >= 10) + (item >= 14)


def pair_cases(*names):
    cases = [pytest.param(PAIR_CASES[name], marks=[pytest.mark.slow] * PAIR_CASES[name].thin) for name in names]
    return pytest.mark.parametrize("case", cases, ids=names)


every_pair_case = pair_cases(*PAIR_CASES)


def games(left, right, winner, **others):
    return pd.DataFrame({"left": left, "right": right, "winner": winner, **others})


def without_sides(pairs):
    rows = pairs.to_frame()
    left_won = rows["winner"] == "left"
    winner, loser = rows["left"].where(left_won, rows["right"]), rows["right"].where(left_won, rows["left"])
    return bc.Comparisons.from_frame(pd.DataFrame({"winner": winner, "loser": loser, "worker": rows["worker"]}))


def by_name(parameters):
    """A dataset of parameters as dicts by id, or numbers."""
    return {name: array.to_series().to_dict() if array.ndim else float(array) for name, array in parameters.items()}


def chances(values, row):
    """P(left), P(right) and P(tie) for one row, from the variables that a fit reports."""
    left, right = row["left"], row["right"]
    of_group = {name: values[name] for name in ("tie_effect", "position_effect") if isinstance(values.get(name), dict)}
    values = values | {name: effects[group_in_thin_schedule(left)] for name, effects in of_group.items()}
    advantage = values["score"][left] - values["score"][right] + values.get("position_effect", 0)
    advantage += sum(coefficient * row[name] for name, coefficient in values.get("coefficient", {}).items())
    if by_category := values.get("category_effect"):
        advantage += by_category[row["topic"], left] - by_category[row["topic"], right]
        advantage += values["worker_position"][row["worker"]]
        values["tie_effect"] += values["category_tie"][row["topic"]]
    if offsets := values.get("task_offset"):
        advantage += values["task_sd"] * (offsets[f"{row['task']}|{left}"] - offsets[f"{row['task']}|{right}"])
    if offsets := values.get("pair_offset"):
        offset = offsets[f"{row['task']}|{min(left, right)}|{max(left, right)}"]
        advantage += values["pair_sd"] * (offset if left < right else -offset)
    weights = [math.exp(advantage / 2), math.exp(-advantage / 2), math.exp(values.get("tie_effect", -math.inf))]
    reading = [weight / sum(weights) for weight in weights]
    if "reliability" not in values:
        return dict(zip(("left", "right", "tie"), reading, strict=True))
    reads, bias, ties = (
        values[name][row["worker"]] if name in values else default
        for name, default in (("reliability", 1), ("left_bias", 0.5), ("tie_bias", 0))
    )
    habit = [(1 - ties) * bias, (1 - ties) * (1 - bias), ties]
    return {name: reads * reading[n] + (1 - reads) * habit[n] for n, name in enumerate(("left", "right", "tie"))}


def row_log_likelihoods(model, values, pairs):
    result = []
    for row in pairs.to_frame().to_dict("records"):
        if "loser" in row:
            row |= {"left": row["winner"], "right": row["loser"], "winner": "left"}
        chance = chances(values, row)
        if row["winner"] != "tie" or model.ties == "model":
            value = math.log(chance[row["winner"]])
        else:
            value = (math.log(chance["left"]) + math.log(chance["right"])) / 2 if model.ties == "half" else 0
        result.append(value * row.get("count", 1))
    return result
