"""A label model, fitted to each tag by itself."""

from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import xarray as xr
from scipy.special import logit

from bayescrowd.core import tree as trees
from bayescrowd.core.options import Options
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.support.arrays import Dims, Floats, Params
from bayescrowd.support.errors import DataError, show
from bayescrowd.support.progress import Progress
from bayescrowd.tags.data import Tags
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.model import TagModel
from bayescrowd.tags.route import REPORTED, Logits, TagRoute

_DIMS: Dims = dict.fromkeys(("hit_chance", "false_chance"), ("worker", "tag")) | REPORTED
_EDGE = 1e-9


@dataclass(frozen=True)
class PerTag(TagModel):
    """Any label model, fitted to each tag's ticks as votes of 0 and 1.

    The fit keeps each worker's chance of a tick by tag, as ``hit_chance`` and ``false_chance``, and a check replicates
    answers from those. For the model's own variables or graph, fit it to ``tags.votes_on(position)``.

    Parameters
    ----------
    model
        The label model to fit to each tag. The default is `DawidSkene`.
    """

    model: LabelModel = field(default_factory=DawidSkene)

    def __post_init__(self) -> None:
        if not isinstance(self.model, LabelModel):
            raise DataError(f"PerTag takes a label model, such as DawidSkene(), not {show(self.model)}.")

    def describe(self) -> str:
        return f"{self.model.describe()} for each tag"

    def estimate(self, data: Tags, options: Options, warm: Floats | None = None) -> TagFit:
        fits, present, checks = [], [], []
        with Progress("Fitting each tag", len(data.tags)) as counter:
            for position in range(len(data.tags)):
                fits.append(_chances(fit := self.model.estimate(data.votes_on(position), options)))
                present.append(fit.probabilities.to_numpy())
                checks.append(fit.diagnostics)
                counter.advance()
        n_draws, route = min(each["prevalence"].shape[1] for each in fits), self.route(data)
        draws = {
            name: np.stack([x[name][:, :: x[name].shape[1] // n_draws][:, :n_draws] for x in fits], axis=-1)
            for name in fits[0]
        }
        shape = draws["prevalence"].shape[:2]
        rates = [route.rates({name: x[index] for name, x in draws.items()}) for index in np.ndindex(shape)]
        draws |= {name: np.reshape([each[name] for each in rates], (*shape, -1)) for name in REPORTED}
        groups = {"posterior": trees.dataset(draws, _DIMS, data.coords, trees.SAMPLE_DIMS)}
        if fit.is_posterior:
            groups["sample_stats"] = xr.Dataset(coords={dim: groups["posterior"][dim] for dim in trees.SAMPLE_DIMS})
        return TagFit.assemble(
            np.stack(present, axis=1).reshape(-1, 2), model=self, data=data, method=fit.method,
            tree=trees.tree_of(groups, data), diagnostics=_worst(data, checks),
        )  # fmt: skip

    def held_out(self, data: Tags, kept: Tags, options: Options) -> Floats:
        each = (self.model.held_out(data.votes_on(n), kept.votes_on(n), options) for n in range(len(data.tags)))
        return np.sum(list(each), axis=0)

    def require_priors(self) -> None:
        self.model.require_priors()

    def route(self, data: Tags, posterior: bool = False) -> "_Route":
        return _Route(self, data, posterior)

    def graph_route(self, data: Tags, posterior: bool = False) -> NoReturn:
        _refuse()


class _Route(TagRoute):
    """What follows from the chances of a tick. The priors are the label model's."""

    @property
    def dims(self) -> Dims:
        return _DIMS

    def logits(self, params: Params) -> Logits:
        return Logits(*(logit(params[x].clip(_EDGE, 1 - _EDGE)) for x in ("prevalence", "hit_chance", "false_chance")))

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        return params

    def m_step(self, *_: Any, **__: Any) -> NoReturn:
        _refuse()

    draw_prior = log_prior = m_step


def _refuse() -> NoReturn:
    raise DataError("a label model has a graph and a prior for each tag; use it on tags.votes_on(position).")


def _chances(fit: LabelFit) -> Params:
    """Return by chain and draw the tag's prevalence, and each worker's chances of a tick."""
    prevalence, confusion = fit.crowd.prevalence[None, None], fit.crowd.confusion[None, None]
    if fit.is_posterior:
        draws = trees.complete_draws(fit.tree)
        prevalence, confusion = draws["prevalence"].to_numpy(), draws["confusion"].to_numpy()
    return {"prevalence": prevalence[..., 1], "hit_chance": confusion[..., 1, 1], "false_chance": confusion[..., 0, 1]}


def _worst(tags: Tags, checks: list[Diagnostics]) -> Diagnostics:
    problems = [f"For {show(tag)}: {x}" for tag, each in zip(tags.tags, checks, strict=True) for x in each.problems]
    worst = max(checks, key=lambda each: (each.r_hat or 0, each.n_iterations or 0))
    return replace(worst, problems=tuple(problems[:3]), objective=())
