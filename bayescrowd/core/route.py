"""Routes from a model and its data to answers. The graph is one, and a compiled route gives the same answers faster."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core.options import ROUGH, Options
from bayescrowd.inference import em
from bayescrowd.inference.coordinates import Target, Whitened
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.inference.langevin import run_langevin
from bayescrowd.inference.nuts import run_nuts
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate, Steps
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Dims, Floats, Params, generator
from bayescrowd.support.errors import check_choice, plural
from bayescrowd.support.progress import Progress

Notices = tuple[str, ...]
Climb = Callable[[Floats], Estimate]

# How many arrays of each shape are alive at a fit's peak, as measured. A gradient search keeps its last steps.
_BY_PARAMETER, _BY_ELIMINATED = 35, 10
# And for each chain: of each variable's running summaries, of the sampler's state, and of one number per draw.
_BY_SUMMARY, _BY_STATE, _BY_DRAW = 4, 40, 8


class Route(Steps):
    """One model's arithmetic on one set of answers. Making a route costs nothing until it is used."""

    method: ClassVar[str] = "em"
    unit: ClassVar[str]  # The dimension of the pointwise log-likelihood.

    def __init__(self, model: Any, data: Any, posterior: bool = False) -> None:
        self.model, self.data, self.posterior = model, data, posterior

    @property
    @abstractmethod
    def dims(self) -> Dims:
        """The dimensions of every variable that a fit holds."""

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        """The ids along those dimensions."""
        return self.data.coords

    @property
    def eliminated(self) -> tuple[str, ...]:
        """The variables that a point estimate solves for, and so need not search."""
        return ()

    @abstractmethod
    def start(self) -> Floats:
        """Return the probabilities from which the first M step is taken."""

    @abstractmethod
    def draw_prior(self, rng: np.random.Generator) -> Params:
        """Draw parameters from the prior."""

    @abstractmethod
    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Codes]:
        """Draw an answer for each vote. Return every variable that goes with them, and the answers' codes."""

    @abstractmethod
    def replicas(self, codes: Codes) -> xr.DataArray:
        """Return codes of shape (draw, vote) as the user would write the answers."""

    @abstractmethod
    def log_likelihood(self, params: Params) -> Floats:
        """Return the log-likelihood along `unit`, with any effects that belong to one unit integrated out."""

    @abstractmethod
    def predictive(self, data: Any, draws: Sequence[Params]) -> Floats:
        """Return the prediction along `unit`, averaged over draws, of what ``data`` has beyond this route's data."""

    @abstractmethod
    def diagnose(self, record: Record, draws: Mapping[str, Floats], expected: Floats | None) -> Diagnostics:
        """Return the checks on a posterior. ``expected`` is the E step at the mode, for chains that began elsewhere."""

    @abstractmethod
    def holds(self, graph: Any) -> bool:
        """Return whether a PyMC model was built from this route's data, in any row order."""

    @abstractmethod
    def working_size(self) -> int:
        """Return how many numbers any model needs in memory for data like these."""

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Return the mode that a start leads to."""
        return em.run_em(self, start, options.max_iter, options.tol)

    def best_climb(self, climb: Climb, warm: Floats | None = None) -> tuple[Floats, Estimate, Notices]:
        """Return the best start, where it leads, and any notice about the choice. ``warm`` replaces the usual start."""
        start = self.start() if warm is None else warm
        return start, climb(start), ()

    def rough_fit(self) -> Params:
        """Return parameters near the mode, without a word."""
        return self.climb(self.start()).params

    def near_mode(self, warm: Floats | None, options: Options = ROUGH) -> tuple[Params, Notices]:
        """Return where chains start. The warm-up of NUTS could otherwise end in any mode."""
        return self.climb(self.start(), options).params, ()

    def posterior_density(self, params: Params) -> Whitened:
        """Return the density that a sampler draws from, around ``params``."""
        return self.model.graph_route(self.data, posterior=True).posterior_density(params)

    def local_density(self, params: Params) -> tuple[Target, Params]:
        """Return the density whose mode a point estimate is, and its rough curvature at ``params``."""
        return self.model.graph_route(self.data).local_density(params)

    def sample(self, options: Options, warm: Floats | None) -> tuple[Record, str, Notices]:
        """Return the posterior's draws, the name of their sampler, and any notice about their start."""
        check_choice("sampler", options.sampler, ("auto", "nuts"))
        rng = generator(options.seed)
        with Progress("Finding a start"):
            params, notices = self.near_mode(warm, options.to_start)
            record = Record(self, params, options.chains, options.draws, options.memory_budget_mb)
            density = (type(self) if options.sampler == "auto" else Route).posterior_density(self, params)
        if options.method == "approximate":
            run_langevin(density, record, options.warm_up, rng)
        else:
            run_nuts(density, record, options.warm_up, rng, on_graph=options.sampler == "nuts" or self.method == "map")
        return record, "nuts", notices

    def require_memory(self, options: Options = ROUGH) -> None:
        """Refuse a point estimate or a posterior that would not fit in memory."""
        of_any, work = self.working_size(), f"{self.model.describe()} on {self.data.describe_sizes()}"
        remedy = "Check that the labels are classes and not free text; merge rare classes, or use the model 'mv'."
        memory.require(8 * of_any, work, remedy)
        sizes = {name: math.prod(len(self.coords[dim]) for dim in dims) for name, dims in self.dims.items()}
        n_parameters = sum(sizes.values()) - sizes.get("confusion", 0)
        remedy = "Use a smaller model, such as 'mace' or 'ds', or fewer classes."
        n_eliminated = sum(sizes[name] for name in self.eliminated)
        memory.require(
            8 * (of_any + _BY_PARAMETER * (n_parameters - n_eliminated) + _BY_ELIMINATED * n_eliminated), work, remedy
        )
        if options.posterior:
            chains, draws = int(options.chains), int(options.draws)
            n_kept = sum(min(chains * draws * size, options.memory_budget_mb * 1e6 / 8) for size in sizes.values())
            of_chain = _BY_STATE * n_parameters + _BY_SUMMARY * sum(sizes.values()) + _BY_DRAW * draws
            memory.require(
                8 * (of_any + chains * (of_chain + 2 * self.start().size) + n_kept),
                f"a posterior of {plural(chains, 'chain')} and {plural(draws, 'draw')} for {work}",
                "Use fewer draws (--draws) or chains, a smaller memory_budget_mb, or a point estimate.",
            )
