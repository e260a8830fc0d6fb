"""What the functions of a fit ask of one on numbers, tags or whole rankings."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core.fit import Fit
from bayescrowd.support.arrays import Codes, Floats


class SecondOpinions(NamedTuple):
    """Workers' answers beside what the others make of the same things. Both are measured from their usual level."""

    workers: Codes
    own: Floats
    others: Floats
    n_checked: Codes  # By worker, the votes that could be held against another's.
    n_independent: Floats  # By worker, about how many independent answers these are.
    favours: np.ndarray  # By worker, a word for any clear leaning, or None.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RowFit(Fit, ABC):
    """Every such fit reports each worker's ``reliability``, from 0 to 1, unless its model learns nothing of them."""

    RELIABILITY: ClassVar[str]  # What that is, in a sentence.
    MISFITS: ClassVar[dict[str, str]]  # What each statistic of a check is.

    @abstractmethod
    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame: ...

    @abstractmethod
    def second_opinions(self) -> SecondOpinions:
        """Return what shows whether each worker follows the tasks."""

    @property
    def explained(self) -> "RowFit":
        """A fit of these votes that judges the workers: this one, unless its model does not."""
        return self.model.explain(self)

    def _of_workers(self, names: Sequence[str], ci_prob: float, ranks: bool, versus: Hashable) -> pd.DataFrame:
        columns = {"n_votes": self.data.votes_by_worker()} | self._worker_columns("reliability", ci_prob, ranks, versus)
        for name in names:
            columns |= self._worker_columns(name, ci_prob)
        return pd.DataFrame(columns, self.data.workers)
