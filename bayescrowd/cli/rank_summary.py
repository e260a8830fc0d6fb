"""A short account of a ranking for a terminal."""

from collections.abc import Callable

import pandas as pd

from bayescrowd.cli.summary import print_line, print_table
from bayescrowd.results import tree as trees
from bayescrowd.results.fit import interval
from bayescrowd.results.rank_fit import RankFit

_MOST_ITEMS = 20
_FEW = 5


def print_summary(fit: RankFit, ranking: pd.DataFrame, digits: int) -> None:
    """Print the best items, what else favours an item, and the least reliable workers."""
    print_line(f"{fit.data.describe()}\n{fit.describe()}")
    top, is_posterior = ranking.head(_MOST_ITEMS), ranking["p_best"].notna().any()
    note = " (90% interval)" if is_posterior else ""
    columns = {
        "item": list(top.index),
        f"rank{note}": _cells(top, "rank", "{:.0f}".format),
        f"score{note}": _cells(top, "score", lambda score: f"{score:z.{digits}f}"),
    }
    if is_posterior:
        columns["is best"] = [f"{chance:.0%}" for chance in top["p_best"]]
    if ranking["group"].max() > 1:
        columns["group"] = list(top["group"])
    _print_columns("Ranking" if len(top) == len(ranking) else f"The best {len(top)} of {len(ranking):,} items", columns)

    if len(effects := _effects(fit)):
        cells = _cells(effects, "logits", "{:z.3g}".format)
        _print_columns("What else favours the left item", {"effect": list(effects.index), f"logits{note}": cells})

    workers = fit.workers().dropna(subset="reliability").nsmallest(_FEW, "reliability")
    if len(workers):
        columns = {"worker": list(workers.index), "votes": [f"{n:,}" for n in workers["n_votes"]]}
        columns[f"reads{note}"] = _cells(workers, "reliability", "{:.0%}".format)
        for name, heading in (("tie_bias", "if not: ties"), ("left_bias", "left share of picks")):
            if name in workers and workers[name].notna().all():
                columns[heading] = [f"{share:.0%}" for share in workers[name]]
        _print_columns("Least reliable workers", columns)


def _effects(fit: RankFit) -> pd.DataFrame:
    variables, draws = trees.kept_draws(fit.tree), {}
    if "position_effect" in variables:
        draws["being on the left"] = variables["position_effect"].to_numpy().ravel()
    for name in fit.model.covariates:
        draws[f"one unit of {name}"] = variables["coefficient"].sel(covariate=name).to_numpy().ravel()
    rows = {name: [values.mean(), *interval(values, 0.9)] for name, values in draws.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["logits", "logits_low", "logits_high"])


def _cells(table: pd.DataFrame, name: str, spell: Callable[[float], str]) -> list[str]:
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    return [spell(value) + ("" if pd.isna(low) else f" ({spell(low)} to {spell(high)})") for value, low, high in rows]


def _print_columns(title: str, columns: dict[str, list[str]]) -> None:
    print_table(title, list(columns), zip(*columns.values(), strict=True))
