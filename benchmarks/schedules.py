"""Simulated tournaments that differ in who meets whom. Each returns its games and the true scores."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

Tournament = tuple[pd.DataFrame, pd.Series]


def play(truth: np.ndarray, one: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> Tournament:
    """Return a game for each meeting. Sides and ids are dealt at random, so that neither tells of the truth."""
    swap, ids = rng.random(len(one)) < 0.5, rng.permutation(len(truth))
    left, right = np.where(swap, other, one), np.where(swap, one, other)
    winner = np.where(rng.random(len(left)) < expit(truth[left] - truth[right]), "left", "right")
    met = pd.Series(truth, ids).iloc[np.union1d(left, right)].sort_index()
    return pd.DataFrame({"left": ids[left], "right": ids[right], "winner": winner}), met - met.mean()


def league(
    rng: np.random.Generator, levels: Sequence[float] | np.ndarray, games: int, size: int = 20, hub: bool = False
) -> Tournament:
    """Divisions play a double round robin, and a few games against the next division or, with ``hub``, the first."""
    truth = np.repeat(levels, size) + rng.normal(0, 0.5, len(levels) * size)
    starts, inside = size * np.arange(len(levels))[:, None], np.nonzero(1 - np.eye(size))
    linked = (starts[:-1] * (not hub), starts[1:])
    one, other = (
        np.append(starts + within, start + rng.integers(size, size=(len(start), games)))
        for within, start in zip(inside, linked, strict=True)
    )
    return play(truth, one, other, rng)


def ladder(rng: np.random.Generator, truth: np.ndarray, games: int = 20) -> Tournament:
    """Each item meets only the next."""
    upper = np.arange(len(truth) - 1).repeat(games)
    return play(truth, upper, upper + 1, rng)


def at_random(rng: np.random.Generator, n_items: int, games: int) -> Tournament:
    one = rng.integers(n_items, size=games)
    return play(rng.normal(size=n_items), one, (one + rng.integers(1, n_items, games)) % n_items, rng)


def matched(rng: np.random.Generator, n_items: int, games: int, reach: int) -> Tournament:
    """Items meet those within ``reach`` places of them by a noisy seeding."""
    truth, step = rng.normal(0, 2, n_items), rng.integers(1, reach + 1, games)
    one = rng.integers(n_items - step)
    return play(truth[np.argsort(truth + rng.normal(0, 0.5, n_items))], one, one + step, rng)


def steps(n: int, step: float = np.log(3)) -> np.ndarray:
    return -step * np.arange(n)


SCHEDULES: dict[str, Callable[[np.random.Generator], Tournament]] = {
    "league, 1 logit between divisions, 6 games a link": partial(league, levels=steps(5, 1), games=6),
    "the same, 20 games a link": partial(league, levels=steps(5, 1), games=20),
    "2 logits, 6 games": partial(league, levels=steps(5, 2), games=6),
    "equal divisions, 6 games": partial(league, levels=steps(5, 0), games=6),
    "ladder of 100, each beating the next in 75% of 20 games": partial(ladder, truth=steps(100)),
    "100 items, 1,000 random pairs": partial(at_random, n_items=100, games=1000),
    "ladder of 300": partial(ladder, truth=steps(300)),
    "ladder of 100 in no order of strength": lambda rng: ladder(rng, rng.normal(size=100)),
    "ladder of 100 with steps up and down": lambda rng: ladder(rng, rng.normal(size=100).cumsum()),
    "8 divisions of 10 at random levels, 6 games": lambda rng: league(rng, rng.normal(0, 1.5, 8), 6, 10),
    "12 divisions of 10 that meet only the first": lambda rng: league(rng, rng.normal(0, 1.5, 12), 6, 10, hub=True),
    "3 divisions of 6, 1.5 logits, 4 games": partial(league, levels=steps(3, 1.5), games=4, size=6),
    "200 items matched by strength, 2,000 games": partial(matched, n_items=200, games=2000, reach=10),
    "200 items, 400 random pairs": partial(at_random, n_items=200, games=400),
}
