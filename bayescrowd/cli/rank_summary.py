"""A short account of a ranking for a terminal."""

import pandas as pd

from bayescrowd.cli.terminal import print_line, show
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import interval
from bayescrowd.display import tables
from bayescrowd.display.pages import Table, counts, with_range
from bayescrowd.rankings.fit import RankFit

_MOST_ITEMS = 20
_FEW = 5


def print_summary(fit: RankFit, ranking: pd.DataFrame, digits: int) -> None:
    """Print the best items, what else favours an item, and the least reliable workers."""
    print_line(f"{fit.data.describe()}\n{fit.describe()}")
    note = " (90% interval)" if fit._is_posterior else ""
    show(f"Ranking{note}", tables.ranking(ranking, _MOST_ITEMS, digits))

    if len(effects := _effects(fit)):
        cells = with_range(effects, "logits", "{:z.3g}".format)
        show("What else favours the left item", Table({"effect": effects.index, f"logits{note}": cells}))

    workers = fit.workers().dropna(subset="reliability").nsmallest(_FEW, "reliability")
    if len(workers):
        columns = {"worker": list(workers.index), "votes": counts(workers["n_votes"])}
        columns[f"reads{note}"] = with_range(workers, "reliability", "{:.0%}".format)
        for name, heading in (("tie_bias", "if not: ties"), ("left_bias", "left share of picks")):
            if name in workers and workers[name].notna().all():
                columns[heading] = [f"{share:.0%}" for share in workers[name]]
        show("Least reliable workers", Table(columns))


def _effects(fit: RankFit) -> pd.DataFrame:
    variables, draws = trees.kept_draws(fit.tree), {}
    if "position_effect" in variables:
        draws["being on the left"] = variables["position_effect"].to_numpy().ravel()
    for name in fit.model.covariates:
        draws[f"one unit of {name}"] = variables["coefficient"].sel(covariate=name).to_numpy().ravel()
    rows = {name: [values.mean(), *interval(values, 0.9)] for name, values in draws.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["logits", "logits_low", "logits_high"])
