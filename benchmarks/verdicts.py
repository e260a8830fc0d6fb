"""Print how often each kind of planted worker is flagged, when every worker gives just 50 votes."""

import warnings
from itertools import product

import pandas as pd

import bayescrowd as bc
from bayescrowd.analysis.verdicts import PROBLEMS
from benchmarks.planted import KINDS, planted_crowd
from benchmarks.public import print_table

CROWDS = 30
FITS = {"auto": ("auto", "em"), "ds, posterior": ("ds", "posterior")}


def main() -> None:
    warnings.simplefilter("ignore", bc.ConvergenceWarning)
    rows = {}
    for (name, (model, method)), (n_classes, per_task) in product(
        FITS.items(), ((2, 4), (2, 8), (3, 5), (5, 5), (10, 5))
    ):
        flags = []
        for seed in range(CROWDS):
            votes, kinds = planted_crowd(n_classes, per_task, 50, seed)
            fit = bc.aggregate(votes, model, method, draws=250, progress=False)  # type: ignore[arg-type]
            flags.append(bc.verdicts(fit)["flag"].sort_index().set_axis(kinds))
        flagged = pd.concat(flags).isin(PROBLEMS)
        shares = flagged.groupby(level=0).mean()[list(KINDS)]
        shares["all planted"] = flagged.drop("honest").mean()
        shares["honest and reliable"] = (pd.concat(flags)["honest"] == "reliable").mean()
        rows[f"{name}; {n_classes}; {per_task}"] = shares.map("{:.1%}".format)
    print_table(pd.DataFrame(rows).T, "fit; classes; votes per task")


if __name__ == "__main__":
    main()
