"""Real votes revealed a few at a time, as if they were being bought."""

import numpy as np
import pandas as pd

import bayescrowd as bc


class Replay:
    """One data set, with each task's votes in one random order."""

    def __init__(self, votes: bc.Votes, truth: pd.Series, order: int) -> None:
        self.votes, self.truth, self.rng = votes, truth, np.random.default_rng(order)
        self.available = np.bincount(self.votes.task_codes)
        self._turn = pd.Series(self.rng.random(self.votes.n_votes)).groupby(self.votes.task_codes).rank().to_numpy()

    def first(self, n_votes: int | np.ndarray) -> bc.Votes:
        """Return the first votes of each task: so many for all, or a number a task."""
        return self.votes.subset(self._turn <= np.broadcast_to(n_votes, self.votes.n_tasks)[self.votes.task_codes])

    def accuracy(self, fit: bc.LabelFit) -> float:
        return bc.score(fit, self.truth)["accuracy"]
