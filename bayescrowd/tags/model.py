"""The base of every model of tags."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.core.rows import dealt_out
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import generator
from bayescrowd.support.errors import check_count
from bayescrowd.tags import cells
from bayescrowd.tags.data import Tags
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.graph import TagGraphRoute


@dataclass(frozen=True, kw_only=True)
class TagModel(Model[Tags, TagFit]):
    """The base class of models of tags. A subclass needs only ``define``, and its fields are its settings."""

    KIND = Kind("tags", Tags, Tags.coerce, Tags.joined, TagFit, TagGraphRoute)

    def simulate(
        self, *, n_tasks: int = 500, n_workers: int = 30, n_tags: int = 6, votes_per_task: int = 5, seed: int | None = 0
    ) -> Crowd[Tags]:
        """Return a crowd drawn from the prior.

        Parameters
        ----------
        n_tasks, n_workers, n_tags
            The numbers of tasks, workers and tags.
        votes_per_task
            The number of workers who answer each task.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        Crowd
            The answers as ``data``, the true tags as ``truth``, and the ``parameters`` that were drawn.
        """
        check_count("n_tags", n_tags)
        fields = dealt_out(n_tasks, n_workers, votes_per_task, rng := generator(seed))
        tags = ids.as_index([f"tag{n:0{len(str(n_tags - 1))}}" for n in range(n_tags)]).rename("tag")
        ticks, gold = np.zeros((n_tasks * votes_per_task, n_tags), bool), np.full((n_tasks, n_tags), NO_GOLD, np.int8)
        route = self.route(design := Tags(**fields, tags=tags, ticks=ticks, gold_codes=gold), posterior=True)
        present, answers = route.replicated(params := route.draw_prior(rng), rng)
        variables = route.reported(params, route.start())
        truth = pd.Series(cells.joined(present, tags), design.tasks, ids.TEXT, "labels")
        return Crowd(replace(design, ticks=answers == 1), truth, trees.dataset(variables, route.dims, route.coords))
