"""Time bayescrowd beside each peer, in one run and at equal quality of answer.

``python -m benchmarks.speed ds-em glad`` runs only those rows. Compiling and importing are left out on both sides.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks import samplers

SIMULATED = "a simulated crowd"


class Row(NamedTuple):
    work: str
    peer: str
    ours: str
    theirs: str
    ratio: float
    target: str
    quality: str


def timed(work: Callable[[], Any], runs: int = 1) -> tuple[Any, float]:
    """Return the result, and the seconds of the best run."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def faster(work: str, peer: str, ours: float, theirs: float, target: str, quality: str) -> Row:
    return Row(work, peer, f"{ours:.3g} s", f"{theirs:.3g} s", theirs / ours, target, quality)


def dawid_skene_em() -> list[Row]:
    from crowdkit.aggregation import DawidSkene

    crowd = bc.OneCoin().simulate(n_tasks=200_000, n_workers=2000, n_classes=5, votes_per_task=5)
    in_order, model, rows = crowd.data.to_frame(), bc.DawidSkene.maximum_likelihood(), []
    for order, table in {"in task order": in_order, "shuffled": in_order.sample(frac=1, random_state=0)}.items():
        fit, seconds = timed(partial(model.fit, table, max_iter=20, tol=0, progress=False), runs=7)
        seconds += timed(partial(getattr, fit, "labels"))[1]
        theirs, of_peer = timed(partial(DawidSkene(n_iter=20, tol=-np.inf).fit_predict, table), runs=2)
        right = [f"{(labels.sort_index() == crowd.truth).mean():.2%}" for labels in (fit.labels, theirs)]
        work = f"Dawid-Skene EM, 1M votes {order}, 5 classes, 20 iterations"
        rows.append(faster(work, "crowd-kit", seconds, of_peer, "25x", f"accuracy {right[0]} and {right[1]}"))
    return rows


def glad_em() -> list[Row]:
    from crowdkit.aggregation import GLAD

    trec = bc.datasets.load("trec")
    assert trec.truth is not None
    table = trec.data.to_frame()
    fit, seconds = timed(lambda: bc.GLAD().fit(table, progress=False), runs=3)
    theirs, of_peer = timed(lambda: GLAD().fit_predict(table))
    right = [f"{(labels[trec.truth.index] == trec.truth).mean():.1%}" for labels in (fit.labels, theirs)]
    quality = f"accuracy {right[0]} and {right[1]}; ours {'converged' if fit.converged else 'did not converge'}"
    return [faster("GLAD to convergence on trec", "crowd-kit", seconds, of_peer, "200x", quality)]


def noisy_bradley_terry_em() -> list[Row]:
    from crowdkit.aggregation import NoisyBradleyTerry

    data = bc.datasets.load("readability")
    assert data.truth is not None
    votes = data.data.to_frame()
    swapped = np.random.default_rng(0).random(len(votes)) < 0.5  # The data have no sides, but crowd-kit needs them.
    left, right = votes["winner"].mask(swapped, votes["loser"]), votes["loser"].mask(swapped, votes["winner"])
    table = pd.DataFrame({"worker": votes["worker"], "left": left, "right": right, "label": votes["winner"]})
    ours, seconds = timed(lambda: bc.NoisyBradleyTerry().fit(table, progress=False).scores, runs=5)
    theirs, of_peer = timed(lambda: NoisyBradleyTerry().fit_predict(table))
    agreement = [f"{scores.corr(data.truth, 'spearman'):.3f}" for scores in (ours, theirs)]
    quality = f"Spearman with the grade {agreement[0]} and {agreement[1]}"
    return [faster("NoisyBT on readability", "crowd-kit", seconds, of_peer, "300x", quality)]


def bradley_terry_em() -> list[Row]:
    import choix
    import evalica

    crowd = bc.BradleyTerry(task_effects=False).simulate(n_items=200, n_comparisons=1_000_000)
    table = crowd.data.to_frame()[["left", "right", "winner"]]
    table[["left", "right"]] = "item-" + table[["left", "right"]].astype(str)

    def by_evalica() -> pd.Series:
        winners = table["winner"].map({"left": evalica.Winner.X, "right": evalica.Winner.Y}).tolist()
        return evalica.bradley_terry(table["left"], table["right"], winners).scores.map(np.log)

    def encoded() -> tuple[np.ndarray, np.ndarray, pd.Index]:
        codes, items = pd.factorize(pd.concat([table["left"], table["right"]]))
        (left, right), won = codes.reshape(2, -1), (table["winner"] == "left").to_numpy()
        return np.where(won, left, right), np.where(won, right, left), items

    def by_choix() -> pd.Series:
        winners, losers, items = encoded()
        return pd.Series(
            choix.ilsr_pairwise(len(items), list(zip(winners.tolist(), losers.tolist(), strict=True))), items
        )

    def by_matrix() -> pd.Series:
        winners, losers, items = encoded()
        wins = np.bincount(winners * len(items) + losers, None, len(items) ** 2).reshape(len(items), -1)
        return pd.Series(choix.ilsr_pairwise_dense(wins.astype(float)), items)

    ours, seconds = timed(lambda: bc.BradleyTerry.maximum_likelihood().fit(table, progress=False).scores, runs=5)
    rows = []
    for name, peer in {"evalica": by_evalica, "choix": by_choix, "choix on a matrix of wins": by_matrix}.items():
        theirs, of_peer = timed(peer, runs=3)
        quality = f"scores within {(ours - (theirs - theirs.mean())).abs().max():.0e}"
        rows.append(faster("Bradley-Terry, 1M comparisons of 200 items", name, seconds, of_peer, "1x", quality))
    return rows


def posterior(model: Any, name: str, variables: tuple[str, ...] = (), chains: int = 2, draws: int = 500) -> list[Row]:
    data = model.simulate().data if name == SIMULATED else bc.datasets.load(name).data
    ours, theirs = samplers.race(model, data, variables, chains, draws)
    title = f"{'ordinal ' * (getattr(model, 'ordinal', None) is True)}{type(model).__name__} posterior on {name}"
    quality = f"means within {samplers.distance(ours, theirs):.2f} sd"
    return [Row(title, "nutpie", str(ours), str(theirs), ours.rate / theirs.rate, "8x", quality)]


def command_line() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bc.datasets.load("rte").data.to_frame().to_csv(path := Path(folder) / "rte.csv", index=False)
        commands = ["-m", "bayescrowd", "aggregate", "--model", "ds", path], ["-c", "import pandas, xarray, numba"]
        runs = [partial(subprocess.run, [sys.executable, *each], check=True, capture_output=True) for each in commands]
        ours, theirs = np.min([[timed(run)[1] for run in runs] for _ in range(8)], axis=0)
    return [faster("`aggregate --model ds` on rte, whole process", "the imports", ours, theirs, "0.5x", "")]


ROWS: dict[str, Callable[[], list[Row]]] = {
    "ds-em": dawid_skene_em,
    "glad-em": glad_em,
    "noisy-bt-em": noisy_bradley_terry_em,
    "bt-em": bradley_terry_em,
    "ds": partial(posterior, bc.DawidSkene(), "web", ("accuracy",), chains=4, draws=1000),
    "one-coin": partial(posterior, bc.OneCoin(), "web"),
    "mace": partial(posterior, bc.MACE(), "web"),
    "glad": partial(posterior, bc.GLAD(), "web"),
    "mmce": partial(posterior, bc.MMCE(ordinal=True), "web"),
    "latent-trait": partial(posterior, bc.LatentTrait(), "web"),
    "hierarchical": partial(posterior, bc.Hierarchical(), "web"),
    "bt": partial(posterior, bc.BradleyTerry(), "readability"),
    "noisy-bt": partial(posterior, bc.NoisyBradleyTerry(), "readability"),
    "task-effects": partial(posterior, bc.BradleyTerry(), "llmfao", ("score",)),
    "numbers": partial(posterior, bc.NoisyNumbers(), SIMULATED),
    "tags": partial(posterior, bc.PooledTags(), SIMULATED),
    "plackett-luce": partial(posterior, bc.PlackettLuce(), SIMULATED),
    "noisy-plackett-luce": partial(posterior, bc.NoisyPlackettLuce(), SIMULATED),
    "command": command_line,
}


def main() -> None:
    warnings.simplefilter("ignore")  # Twenty iterations do not converge, and the peers warn of their own age.
    print("| work | peer | ours | the peer's | times as fast | target | quality, ours first |\n" + "|---" * 7 + "|")
    for name in sys.argv[1:] or ROWS:
        for row in ROWS[name]():
            print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row), "|", flush=True)


if __name__ == "__main__":
    main()
