"""Workers who each have a bias, a scale and a noise level, and now and then slip."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.graph import NumberGraph
from bayescrowd.numbers.model import Learned, NumberModel
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import check_positive
from bayescrowd.support.progress import Progress

TAILS = 4  # So that a worker who guesses, or answers in another unit, does not drag the others along.
_USUAL_BIAS = 0.4  # Of the noise.
_ROUNDS, _ROUGH, _MOST_VOTES = 4, Options(max_iter=25, tol=1e-3), 100_000
_MIDDLING_NU, _HEAVY_NU, _LIGHT_NU, _SLIP = 20.0, 8.0, 100.0, 12.0
_STRAY = 5.0


@dataclass(frozen=True, kw_only=True)
class NoisyNumbers(NumberModel):
    """Each answer is a worker's own line through what the crowd perceives, plus noise with heavy tails.

    On the standard scale, for task j, worker w and their answer v::

        perceived[j]   ~ Normal(0, 1)                                    (integrated out)
        bias[w]        ~ StudentT(4, 0, bias_sd)
        scale[w]       ~ StudentT(4, 1, scale_sd)
        precision[w]   ~ Gamma(prior_strength / 2 + 1, prior_strength / 2 * noise ** 2)
        vote_weight[v] ~ Gamma(nu / 2 + 1, nu / 2)
        answer[v]      ~ Normal(bias[w] + scale[w] * perceived[j], 1 / sqrt(precision[w] * vote_weight[v]))

    Only an average of the workers can say where zero is and how long a unit. The standard scale is set so that the
    workers who follow the tasks have a mean bias of 0 and a mean scale of 1.

    It also takes the settings of `NumberModel`. ``nu="auto"`` is 8 if any answer is a plain slip, and otherwise 100.

    Parameters
    ----------
    bias_sd, scale_sd
        How much workers differ. ``"auto"`` learns the first from the answers.
    prior_strength
        How many imagined answers hold each worker's noise near the typical one.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.NoisyNumbers(shared_errors=False).simulate(seed=1)
    >>> bool(bc.NoisyNumbers().fit(crowd.data).values.corr(crowd.truth) > 0.95)
    True
    """

    bias_sd: Learned = field(default="auto", repr=False)
    scale_sd: float = 0.15
    prior_strength: float = 6.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in {"bias_sd": self.bias_spread(), "scale_sd": self.scale_sd}.items():
            check_positive(name, value)
        check_positive("prior_strength", self.prior_strength)

    def define(self, graph: NumberGraph) -> None:
        import pymc as pm

        bias = pm.StudentT("bias", TAILS, mu=0, sigma=pm.Data("prior_sd_of_bias", self.bias_spread()), dims="worker")
        scale = pm.StudentT("scale", TAILS, mu=1, sigma=float(self.scale_sd), dims="worker")
        shape, size = self.precision_prior()
        noise = pm.Deterministic("noise", pm.Gamma("precision", shape, 1 / size, dims="worker") ** -0.5, dims="worker")
        graph.observe(bias=bias[graph.worker_index], scale=scale[graph.worker_index], noise=noise[graph.worker_index])

    def bias_spread(self) -> float:
        return _USUAL_BIAS * self.given("noise") if self.bias_sd == "auto" else self.bias_sd

    def precision_prior(self) -> tuple[float, float]:
        return self.prior_strength / 2 + 1, 2 / self.prior_strength / self.given("noise") ** 2

    def worker_error(self) -> float:
        return float(np.hypot(self.given("noise"), self.bias_spread()))

    def refined(self, data: Numbers, undecided: set[str]) -> tuple[NumberModel, Notices]:
        """A scale has no usable joint mode, so a few rough fits set the scales, and every method then holds them."""
        undecided |= {name for name in ("bias_sd", "nu") if getattr(self, name) == "auto"}
        if not undecided - {"bounds"}:
            return self, ()
        settings: dict[str, Any] = {name: getattr(self, name) for name in NoisyNumbers().settings()}
        some = data.without_gold().subset(data.task_codes % -(-data.n_votes // _MOST_VOTES) == 0)
        settings |= {"shared_errors": False} | ({"nu": _MIDDLING_NU} if "nu" in undecided else {})
        model = NoisyNumbers(**settings)
        with Progress("Learning how much workers differ"):
            for _ in range(_ROUNDS):
                params = (route := model.route(some)).climb(route.start(), _ROUGH).params
                found = _typical(model, some.votes_by_worker(), params)
                model = model._with(**{name: value for name, value in found.items() if name in undecided})
        n_slips = int((route.residuals(params) > _SLIP).sum())
        learned = {name: getattr(model, name) for name in undecided - {"nu"}}
        model = self._with(**learned, nu=(_HEAVY_NU if n_slips else _LIGHT_NU) if "nu" in undecided else self.nu)
        notice = "Assumed that some answers are slips, since they lie very far from the others; they count for little."
        return model, (notice,) * bool(n_slips and "nu" in undecided)


def _typical(model: NoisyNumbers, n_votes: np.ndarray, params: dict[str, Floats]) -> dict[str, float]:
    """Return the settings under which the workers who follow the tasks are on average unbiased, and of scale 1."""
    bias, scale, noise = params["bias"], params["scale"], params["precision"] ** -0.5
    weights = n_votes * (scale.clip(0) ** 2 / (scale**2 + noise**2)) ** 2 + 1e-12

    def median(values: Floats) -> float:
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

    # A worker in another unit follows the tasks too.
    weights *= np.abs(bias - median(bias)) <= _STRAY * np.hypot(median(np.abs(bias - median(bias))), median(noise))
    level, unit = np.average(bias, weights=weights), max(np.average(scale, weights=weights), 0.1)
    doubts = 1 / (n_votes / noise**2 + model.bias_spread() ** -2)
    bias_sd = np.sqrt(np.average((bias - level) ** 2 + doubts, weights=np.sqrt(weights)))
    return {
        "centre": float(model.scale.centre + level * model.scale.spread),
        "spread": float(unit * model.scale.spread),
        "noise": max(median(noise) / float(unit), 1e-6),
        "bias_sd": float(max(bias_sd / unit, 1e-6)),
    }
