"""What data of any kind of answer have, and how they and their results show in a notebook."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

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
        return len(self.tasks)

    @property
    def n_workers(self) -> int:
        return len(self.workers)

    def __len__(self: Any) -> int:
        return self.n_votes

    def __repr__(self: Any) -> str:
        return "\n  ".join([f"<{type(self).__name__}: {self.describe()}>", *self.notices])
