"""What ordinal models ask of the labels."""

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, listing


def scale_coords(classes: pd.Index) -> dict[str, pd.Index]:
    """Return the ids of the thresholds, each named by the level above it, and of their sides."""
    sides = pd.Index(["below", "at_or_above"])
    return {"threshold": classes[1:].rename("threshold"), "true_side": sides, "given_side": sides}


def check_scale(votes: Votes, model: str) -> tuple[str, ...]:
    """Refuse labels without an order, and return a notice if numbers seem to skip a level."""
    if not votes.ordered and votes.classes.dtype != bool:
        raise DataError(
            f"{model} needs labels on a scale, but nothing says how {listing(votes.classes)} are ordered; "
            "list them from lowest to highest with order= (--order)."
        )
    if votes.n_classes < 3 or not ids.is_numeric(votes.classes):
        return ()
    gaps = np.diff(votes.classes.to_numpy(float))
    if np.allclose(gaps, gaps[0]):
        return ()
    return (
        f"Took {listing(votes.classes)} as neighbouring levels, although their gaps differ. "
        "If the scale has levels that nobody used, list them all with order= (--order).",
    )
