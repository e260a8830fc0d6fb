"""What data of any kind of answer have, and how they and their results show in a notebook."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from bayescrowd.core import ids, masks
from bayescrowd.support.arrays import Codes


class Viewable:
    """Something for which `bayescrowd.display.notebook` has a view."""

    def _repr_html_(self) -> str:
        from bayescrowd.display.notebook import view

        return view(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answers(Viewable):
    """Who answered on which task. Where workers or tasks are not known, there are no ids and every code is 0."""

    tasks: pd.Index
    workers: pd.Index
    task_codes: Codes
    worker_codes: Codes
    reading_notices: tuple[str, ...] = ()

    @property
    def n_tasks(self) -> int:
        """The number of tasks."""
        return len(self.tasks)

    @property
    def n_workers(self) -> int:
        """The number of workers."""
        return len(self.workers)

    def written_out(self) -> Self:
        """Return the data as work that takes one vote at a time needs them."""
        return self

    def mask_workers(self, key: pd.Series | None = None) -> tuple[Self, pd.Series]:
        """Return these data with random names for the workers.

        The notices from reading may name workers, or files that are named after them, and so are left out.

        Parameters
        ----------
        key
            The key of an earlier batch, so that each worker keeps the same name.

        Returns
        -------
        tuple
            The masked data, and the key: a Series from each worker's id to its mask. Keep the key private.
        """
        key = masks.extended(key, self.workers)
        codes, workers = ids.encode(key.iloc[ids.locate(self.workers, key.index)])
        fields: dict[str, Any] = {"workers": workers.rename("worker"), "worker_codes": codes[self.worker_codes]}
        return replace(self, **fields, reading_notices=()), key

    def __len__(self: Any) -> int:
        return self.n_votes

    def __repr__(self: Any) -> str:
        return "\n  ".join([f"<{type(self).__name__}: {self.describe()}>", *self.notices])
