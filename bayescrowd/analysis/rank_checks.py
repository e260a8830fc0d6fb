"""What a check asks of a ranking: whether one order of the items explains every pair, and every judge."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayescrowd.core.ids import number_rows
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.task_effects import SCALES
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import show

STATISTICS = ("circular_triads", "matchup_misfit", "worker_disagreement")
_POINTS = np.array([1.0, 0.0, 0.5])  # For the left item, by outcome.
_MOST_ITEMS = 200  # The busiest, among which circles are counted.
_LEAST_VOTES, _LEAST_VARIANCE = 5, 0.1


class RankCheck:
    """The real votes of a posterior's fit beside replicated ones. Arrays have the real ones in their first row."""

    def __init__(self, fit: RankFit, n_draws: int, rng: np.random.Generator) -> None:
        self._pairs = pairs = fit.data.modelled.hardened()
        rows = pairs.row_of_vote
        used = (pairs.outcome_codes[rows] != TIE) | (fit.route.ties != "drop")
        left, right, worker = (codes[rows][used] for codes in (pairs.left_codes, pairs.right_codes, pairs.worker_codes))
        self._items = np.minimum(left, right), np.maximum(left, right)
        matchups, self._of_matchup = number_rows(*self._items)
        self._cells = np.tile(worker, 2), np.append(left, right)
        cells, self._of_cell = number_rows(*self._cells)
        self._n_votes, self._n_judged = np.bincount(matchups), np.bincount(cells)

        by_matchup, by_cell = [], []
        for on_these, on_new in [(pairs.outcome_codes[rows],) * 2, *_replicates(fit, n_draws, rng)]:
            points = _POINTS[on_new[used]]
            by_matchup.append(np.bincount(matchups, np.where(left < right, points, 1 - points)))
            by_cell.append(np.bincount(cells, np.append(points := _POINTS[on_these[used]], 1 - points)))
        self._by_matchup, self._by_cell = np.array(by_matchup), np.array(by_cell)

    def statistics(self) -> pd.DataFrame:
        """Return those of `STATISTICS` that these comparisons allow, by row."""
        found = {"circular_triads": self._circles(), "matchup_misfit": _misfit(self._by_matchup, self._n_votes)}
        if self._pairs.n_workers > 1:
            found["worker_disagreement"] = _misfit(self._by_cell, self._n_judged)
        return pd.DataFrame(found).dropna(axis=1)

    def matchups(self) -> pd.DataFrame:
        ids = [self._pairs.items[codes[self._of_matchup]] for codes in self._items]
        return _table(self._by_matchup, self._n_votes, pd.MultiIndex.from_arrays(ids, names=["item", "opponent"]))

    def tastes(self) -> pd.DataFrame | None:
        if self._pairs.n_workers < 2:
            return None
        workers, items = (codes[self._of_cell] for codes in self._cells)
        index = pd.MultiIndex.from_arrays([self._pairs.workers[workers], self._pairs.items[items]])
        return _table(self._by_cell, self._n_judged, index)

    def problem(self, name: str, observed: float, expected: float) -> str:
        if name == "circular_triads":
            return (
                f"In {observed:.0%} of triples, each item beats the next in a circle, but the model expects "
                f"{expected:.0%}. No one ranking describes these preferences; see the table of matchups."
            )
        table = self.matchups() if name == "matchup_misfit" else self.tastes()
        assert table is not None
        (first, second), top = map(show, table.index[0]), table.iloc[0]
        shares = f"{top['observed']:.0%} of the points, but the model expects {top['expected']:.0%}"
        if name == "matchup_misfit":
            return f"Some pairs do not follow the ranking: against {second}, {first} gets {shares}."
        return (
            f"The workers disagree about the items: from {first}, {second} gets {shares}. See audit, or rank by worker."
        )

    def _circles(self) -> Floats:
        """Return the share of circles among the triples of items in which each two have met and have a winner."""
        first, second = (codes[self._of_matchup] for codes in self._items)
        n_votes = np.bincount(np.append(first, second), np.tile(self._n_votes, 2), self._pairs.n_items)
        place, shares = np.argsort(-n_votes, kind="stable").argsort(), []
        kept, size = (place[first] < _MOST_ITEMS) & (place[second] < _MOST_ITEMS), min(len(place), _MOST_ITEMS)
        for points in self._by_matchup:
            leads = np.zeros((size, size))
            leads[place[first[kept]], place[second[kept]]] = np.sign(points - self._n_votes / 2)[kept]
            beats = (leads - leads.T > 0).astype(float)
            paths = beats @ beats
            n_circles, n_orders = (paths * beats.T).sum() / 3, (paths * beats).sum()
            shares.append(n_circles / (n_circles + n_orders) if n_circles + n_orders else np.nan)
        return np.array(shares if np.isnan(shares[0]) else np.nan_to_num(shares))


def _replicates(fit: RankFit, n_draws: int, rng: np.random.Generator) -> Iterator[tuple[Codes, Codes]]:
    """Yield outcomes on these tasks, and on new ones. The fitted effects of tasks could have absorbed a circle."""
    for params in fit.some_draws(n_draws, rng):
        on_these = fit.route.simulate(params, rng)[1]
        new = {name: rng.standard_normal(params[name].shape) for name in SCALES if name in params}
        yield on_these, fit.route.simulate(params | new, rng)[1] if new else on_these


def _z(points: Floats) -> Floats:
    """The real votes are one row among the rest, so that all are treated alike."""
    return (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0) + _LEAST_VARIANCE)


def _misfit(points: Floats, n_votes: Codes) -> Floats:
    enough = n_votes >= _LEAST_VOTES
    return np.sqrt((_z(points[:, enough]) ** 2).mean(axis=1)) if enough.any() else np.full(len(points), np.nan)


def _table(points: Floats, n_votes: Codes, index: pd.MultiIndex) -> pd.DataFrame:
    shares = {"observed": points[0] / n_votes, "expected": points[1:].mean(axis=0) / n_votes}
    table = pd.DataFrame({"n_votes": n_votes, **shares, "z": _z(points)[0]}, index)
    return table.sort_values("z", key=np.abs, ascending=False, kind="stable")
