"""The results as tables in plain words, for the report, notebooks and the terminal alike."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.item_fit import ItemFit
from bayescrowd.core.row_fit import RowFit
from bayescrowd.display.pages import Table, chance, counts, share, with_range
from bayescrowd.tags.fit import TagFit

FLAG_MEANINGS = {
    "adversarial": "is wrong more often than guessing would be, and may have the labels mixed up",
    "spammer": "gives answers that do not depend on the task",
    "biased": "gives one answer too often",
    "inaccurate": "is very probably below the threshold",
    "undecided": "may or may not be good enough, as far as the votes show",
    "too few votes": "has given fewer than 10 votes",
    "reliable": "follows the task, and is very probably above the threshold",
}
_AUDITED = {"position": "prefers the left", "swap_agreement": "same when swapped", "self_preference": "prefers itself"}


def shares(prevalence: pd.DataFrame, most: int) -> Table:
    """Return a prevalence table, or its commonest classes."""
    rows = prevalence if len(prevalence) <= most else prevalence.nlargest(most, "n_tasks")
    names = {str(name): rows.index.get_level_values(str(name)) for name in rows.index.names}
    columns = {"tasks": counts(rows["n_tasks"]), "estimated share": with_range(rows, "prevalence", "{:.1%}".format)}
    return Table(names | columns, tuple(names), len(prevalence) - len(rows))


def workers(verdicts: pd.DataFrame, min_accuracy: float, most: int) -> Table:
    """Return the first rows of the verdicts."""
    rows, name = verdicts.head(most), "accuracy" if "accuracy" in verdicts else "reliability"
    columns = {
        "worker": rows.index,
        "flag": rows["flag"],
        "votes": counts(rows["n_votes"]),
        **({"checked": counts(rows["n_checked"])} if (rows["n_checked"] < rows["n_votes"]).any() else {}),
        name: with_range(rows, name),
        f"under {100 * min_accuracy:.3g}%": map(chance, rows["p_below"]),
    }
    if "p_better" in rows:
        columns["is better"] = map(chance, rows["p_better"])
    if name == "accuracy":
        mistakes = rows[["true_label", "given_label", "confusion"]].itertuples(index=False)
        described = ["" if pd.isna(p) else f"{true} → {given} ({share(p)})" for true, given, p in mistakes]
        columns["commonest mistake"] = described
    if rows["favours"].notna().any():
        columns["overuses"] = ["" if pd.isna(answer) else str(answer) for answer in rows["favours"]]
    return Table(columns, ("worker", "flag", "commonest mistake", "overuses"), len(verdicts) - len(rows))


def changes(largest: pd.DataFrame, most: int) -> Table:
    """Return the first rows of the largest changes."""
    rows = largest.head(most)
    columns = {
        "worker": rows.index,
        "in batch": rows["before"],
        "was right": map(share, rows["accuracy_before"]),
        "but in batch": rows["after"],
        "right": map(share, rows["accuracy_after"]),
    }
    return Table(columns, ("worker", "in batch", "but in batch"), len(largest) - len(rows))


def queue(review: pd.DataFrame, most: int) -> Table:
    """Return the first rows of a review queue, of tasks or of pairs."""
    rows = review.head(most)
    if "label" in rows:
        names = {"task": rows.index, "label": rows["label"]}
        doubt = {"chance that it is right": map(share, rows["probability"])}
    else:
        names = {"ahead": rows.index.get_level_values(0), "behind": rows.index.get_level_values(1)}
        doubt = {"chance of the reverse": map(chance, rows["p_swapped"])}
    votes = {"votes": counts(rows["n_votes"]), "votes to add": counts(rows["more_votes"])}
    return Table(names | doubt | votes, tuple(names), len(review) - len(rows))


def clearest(effects: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return the effects whose sign is surest, or else the largest, in their own order."""
    order = np.lexsort((-effects["estimate"].abs(), -(effects["p_positive"] - 0.5).abs().fillna(-1)))
    return effects.iloc[np.sort(order[:most])]


def logits(value: float) -> str:
    """Return an effect, which is tiny if it is that of one character of length."""
    return f"{value:z.2f}" if abs(value) >= 0.005 else f"{value:z.2g}"


def audit(table: pd.DataFrame, most: int) -> Table:
    """Return the busiest judges of an audit, without the columns that the votes could not fill."""
    rows = table if len(table) <= most else table.nlargest(most, "n_votes")
    columns = {"judge": rows.index, "votes": counts(rows["n_votes"])}
    for name in (name for name in rows.columns[1::3] if rows[name].notna().any()):
        style = share if name == "swap_agreement" else "{:z.2f}".format if name in _AUDITED else logits
        cells = list(with_range(rows, name, style))
        columns[_AUDITED.get(name, f"per unit of {name}")] = np.where(rows[name].notna(), cells, "")
    return Table(columns, ("judge",), len(table) - len(rows))


def systems(table: pd.DataFrame, most: int, is_rate: bool, is_difference: bool) -> Table:
    """Return the first rows of a table of mean scores, rates or differences."""
    rows, name = table.head(most), str(table.columns[1])
    names = {str(level): rows.index.get_level_values(str(level)) for level in rows.index.names}
    in_points, style = is_rate and is_difference, "{:z.1%}" if is_rate else "{:z.2f}"
    cells = with_range(rows, name, lambda value: style.format(value).removesuffix("%" * in_points))
    heading = "percentage points" if in_points else name
    columns = {"tasks": counts(rows["n_tasks"]), f"{heading} (90% interval)": cells}
    return Table(names | columns, tuple(names), len(table) - len(rows))


def effects(table: pd.DataFrame, most: int) -> Table:
    rows = clearest(table, most).rename(columns={"low": "estimate_low", "high": "estimate_high"})
    columns = {"term": rows.index, "effect (90% interval)": with_range(rows, "estimate", logits)}
    return Table(columns | {"is positive": map(chance, rows["p_positive"])}, ("term",), len(table) - len(rows))


def opinions(table: pd.DataFrame, most: int) -> Table:
    """Return the first rows of a table of soft labels."""
    rows = table.head(most)
    names = {str(name): rows.index.get_level_values(str(name)) for name in rows.index.names}
    columns = {name: map(share, rows[name]) for name in rows.columns if name.startswith("p_")}
    scores = {"score": with_range(rows, "score", "{:.2f}".format)} if "score" in rows else {}
    return Table(names | columns | scores, tuple(names), len(table) - len(rows))


def plan(table: pd.DataFrame) -> Table:
    columns = {
        "votes per task": table.index,
        "cost": table["cost"].map("{:,.2f}".format),
        "expected accuracy": with_range(table, "accuracy", "{:.1%}".format),
    }
    return Table(columns)


def ranking(table: pd.DataFrame, most: int, digits: int = 2) -> Table:
    """Return the first rows of a ranking."""
    rows = table.head(most)
    columns = {
        "item": rows.index,
        "rank": with_range(rows, "rank", "{:.0f}".format),
        "score": with_range(rows, "score", lambda score: f"{score:z.{digits}f}"),
    }
    if table["p_best"].notna().any():
        columns["is best"] = map(chance, rows["p_best"])
    if table["group"].max() > 1:
        columns["group"] = rows["group"]
    return Table(columns, ("item",), len(table) - len(rows))


def result(fit: Any, most: int) -> Table:
    """Return the first rows of what a fit of numbers, tags or items found."""
    if isinstance(fit, ItemFit):
        return ranking(fit.ranking(), most)
    if isinstance(fit, TagFit):
        rows = fit.tags().nlargest(most, "n_tasks")
        headings = {"estimated share": "prevalence", "ticked if it applies": "recall", "if not": "false_rate"}
        columns = {heading: with_range(rows, name) for heading, name in headings.items()}
        return Table(
            {"tag": rows.index, "tasks": counts(rows["n_tasks"]), **columns}, ("tag",), len(fit.data.tags) - len(rows)
        )
    rows = (table := fit.tasks()).head(most)
    digits = int(np.clip(2 - np.floor(np.log10(np.ptp(table["value"].quantile([0.1, 0.9])) or 1)), 0, 12))
    cells = with_range(rows, "value", lambda value: f"{value:z,.{digits + (digits < 2 and abs(value) < 10)}f}")
    return Table(
        {"task": rows.index, "value": cells, "votes": counts(rows["n_votes"])}, ("task",), len(table) - len(rows)
    )


def least_reliable(fit: RowFit, most: int) -> list[Table]:
    """Return a table of the least reliable workers, if the fit judges any."""
    rows = fit.workers().dropna(subset="reliability").nsmallest(most, "reliability")
    columns = {"worker": rows.index, "votes": counts(rows["n_votes"]), "reliability": with_range(rows, "reliability")}
    return [Table(columns, ("worker",))] * bool(len(rows) and not fit.data.is_anonymous.all())
