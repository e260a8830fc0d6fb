"""A fit's probabilities before any calibration. They show the doubt that more votes can remove."""

from typing import NamedTuple, Self

import numpy as np

from bayescrowd.labels.crowd import FittedCrowd, sums
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Floats, softmax

_DRAWS = 50


class Uncalibrated(NamedTuple):
    """The model's own class probabilities, and the share of their lead over chance that calibration left."""

    probabilities: Floats
    kept: float

    @classmethod
    def of(cls, fit: LabelFit) -> Self:
        probabilities, votes = fit.probabilities.to_numpy(), fit.data
        if fit.method == "count":  # Vote shares take a single vote for certainty.
            crowd = FittedCrowd.of(fit)
            evidence = sums(crowd.evidence(votes.worker_codes, votes.label_codes), votes.task_codes, votes.n_tasks)
            return cls(np.where(votes.is_gold[:, None], probabilities, softmax(np.log(crowd.prevalence) + evidence)), 1)
        if not fit.calibration:
            return cls(probabilities, 1.0)
        steps, n_draws = fit.model._steps(votes), _DRAWS if fit._is_posterior else 1
        draws = fit._some_draws(n_draws, np.random.default_rng(0))
        raw = np.asarray(sum(steps.e_step(params).probabilities for params in draws)) / n_draws
        lead, raw_lead = ((p.max(axis=1)[~votes.is_gold] - 1 / votes.n_classes).sum() for p in (probabilities, raw))
        return cls(raw, float(min(lead / raw_lead, 1)) if raw_lead > 0 else 1.0)
