"""The page's tables, as Markdown."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

import bayescrowd as bc
from paper_repro import experiments
from paper_repro.experiments import CONVERGED, WITH_PRIOR
from paper_repro.published import DAWID_SKENE, ERRORS, MULTICLASS, ORDINAL, TABLE_3

Fits = Mapping[str, bc.LabelFit]

_SET_AGAINST = {CONVERGED: DAWID_SKENE, WITH_PRIOR: DAWID_SKENE}


def regions() -> str:
    """Return Table 1, with a letter a region."""
    basis = bc.MMCE.ordinal_basis(range(4)).stack(region=("true_side", "given_side"))
    letters = np.array(list("ABCD"))[basis.transpose("true_label", "threshold", "given_label", ...).values.argmax(-1)]
    rows = [[str(true), *(f"`{' '.join(cell)}`" for cell in cells)] for true, cells in enumerate(letters)]
    return _table(["true label c", *(f"s = {threshold}" for threshold in basis["threshold"].values)], rows)


def errors(paper: pd.DataFrame, fits: Fits, truth: pd.Series) -> str:
    """Return Table 2 or 4."""
    computed = pd.DataFrame({name: experiments.errors(fit, truth) for name, fit in fits.items()}).T
    return _side_by_side("method", paper.loc[[_SET_AGAINST.get(name, name) for name in fits]], computed)


def by_confidence(fit: bc.LabelFit, truth: pd.Series) -> str:
    """Return Table 3."""
    return _side_by_side("probability", TABLE_3, experiments.errors_by_confidence(fit, truth))


def ends(trials: pd.DataFrame) -> str:
    """Return a figure's values at its smallest and largest validation sets."""
    means, sizes = trials.groupby(["method", "size"]).mean(), trials.index.unique("size")
    rows = [
        [method, str(size), *(f"{error:.3f}" for error in means.xs(method).xs(size))]
        for method in (MULTICLASS, ORDINAL)
        for size in (sizes.min(), sizes.max())
    ]
    return _table(["method", "validation tasks", *map(str.upper, ERRORS)], rows)


def ordinal_wins(trials: pd.DataFrame) -> str:
    """Return at how many of a figure's points the ordinal model errs less."""
    means = trials.groupby(["method", "size"]).mean()
    wins = means.xs(ORDINAL).to_numpy() < means.xs(MULTICLASS).to_numpy()
    return f"{wins.sum()} of the {wins.size}"


def checks(posteriors: Fits, truth: pd.Series) -> str:
    """Return each posterior's convergence, and its log loss beside that of its mode."""
    import arviz as az  # Slow to import, and needed by no other table.

    rows = []
    for name, fit in posteriors.items():
        of_accuracy = float(az.rhat(fit.tree["posterior"].to_dataset()[["accuracy"]])["accuracy"].max())
        r_hats = (f"{r_hat:.3f}" for r_hat in (of_accuracy, fit.diagnostics.r_hat))
        losses = (f"{bc.score(each, truth)['log_loss']:.2f}" for each in (fit.model.fit(fit.data), fit))
        rows.append([name, *r_hats, "yes" if fit.converged else "no", *losses])
    header = ["method", "R-hat of accuracy", "worst R-hat", "converged", "log loss, mode", "log loss, posterior"]
    return _table(header, rows)


def _side_by_side(corner: str, paper: pd.DataFrame, computed: pd.DataFrame) -> str:
    """Return three columns a measure: published, computed, and the difference of the two as they are printed."""
    header, columns = [corner], []
    for name in paper:
        title, digits = ("tasks", 0) if name == "n_tasks" else (str(name).upper(), 3)
        theirs, ours = paper[name].to_numpy(), computed[name].to_numpy().round(digits)
        header += [f"{title} paper", f"{title} here", "diff."]
        columns += [_cells(theirs, f".{digits}f"), _cells(ours, f".{digits}f"), _cells(ours - theirs, f"+z.{digits}f")]
    return _table(header, zip(computed.index, *columns, strict=True))


def _cells(values: np.ndarray, style: str) -> list[str]:
    return ["" if np.isnan(value) else format(value, style) for value in values]


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
