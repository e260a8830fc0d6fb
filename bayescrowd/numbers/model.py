"""The base of every model of numbers."""

from dataclasses import dataclass, field, replace
from typing import Literal, cast

import numpy as np
import pandas as pd

from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.core.route import Notices
from bayescrowd.core.rows import dealt_out
from bayescrowd.numbers import scale as scales
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.numbers.graph import NumberGraphRoute
from bayescrowd.numbers.scale import Scale
from bayescrowd.support.arrays import Floats, generator
from bayescrowd.support.errors import DataError, check_flag, check_positive, plural, show

Learned = float | Literal["auto"]

USUAL = {"centre": 0.0, "spread": 1.0, "noise": 0.5, "nu": 8.0}  # Before any answers, as in a simulation.
# Against a typical worker's error: the sd of what all get wrong on a task, and of what they do on all tasks.
_SHARED, _SHARED_BIAS, _SHARED_SCALE = 0.75, 0.3, 0.2
_EXAGGERATION = 0.25  # The share of that error's variance which is in what the crowd perceives, and not in the truth.
_IMAGINED_GOLD, _ENOUGH_GOLD = 4.0, 3


@dataclass(frozen=True, kw_only=True)
class NumberModel(Model[Numbers, NumberFit]):
    """The base class of models of numbers. A subclass needs only ``define``, and its fields are its settings.

    Parameters
    ----------
    log
        Whether to model the logs of the answers. ``"auto"`` does if they spread in proportion to their size.
    bounds
        The least and the greatest possible value, or None. ``"auto"`` finds a slider's ends, and 0 for amounts.
    shared_errors
        Whether the whole crowd may be off. The truth is then a line through what it perceives, plus noise, and gold
        teaches that line. See docs/models/noisy-numbers.md.
    nu
        The degrees of freedom of each answer's noise. The fewer, the less a slip counts.
    centre, spread, noise, offset
        The mean and sd of the tasks, a typical worker's noise in units of that sd, and what is added before a log.
        The data decide them.
    """

    KIND = Kind("numbers", Numbers, Numbers.coerce, Numbers.joined, NumberFit, NumberGraphRoute)

    log: bool | Literal["auto"] = "auto"
    bounds: tuple[float, float] | Literal["auto"] | None = "auto"
    shared_errors: bool = True
    nu: Learned = "auto"
    centre: Learned = field(default="auto", repr=False)
    spread: Learned = field(default="auto", repr=False)
    noise: Learned = field(default="auto", repr=False)
    offset: float | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_flag("shared_errors", self.shared_errors)
        if self.log != "auto":
            check_flag("log, unless 'auto',", self.log)
        for name in ("nu", "spread", "noise"):
            check_positive(f"{name}, unless 'auto',", self.given(name))
        if self.bounds is not None and not (isinstance(self.bounds, str) and self.bounds == "auto"):
            ends = pd.to_numeric(pd.Series(self.bounds if np.ndim(self.bounds) == 1 else []), errors="coerce")
            if len(ends) != 2 or not ends[0] < ends[1]:
                raise DataError(
                    f"bounds must be a least and a greatest value, as in (0, 100), not {show(self.bounds)}."
                )
            self._keep(bounds=(float(ends[0]), float(ends[1])))

    def simulate(
        self, *, n_tasks: int = 500, n_workers: int = 30, votes_per_task: int = 5, seed: int | None = 0
    ) -> Crowd[Numbers]:
        """Return a crowd drawn from the prior.

        Parameters
        ----------
        n_tasks, n_workers
            The numbers of tasks and workers.
        votes_per_task
            The number of workers who answer each task.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        Crowd
            The answers as ``data``, the true values as ``truth``, and the ``parameters`` that were drawn.
        """
        fields = dealt_out(n_tasks, n_workers, votes_per_task, rng := generator(seed))
        middling = self.scale.back(np.zeros(n_tasks * votes_per_task))
        design = Numbers(**fields, values=middling, gold_values=np.full(n_tasks, np.nan))
        route = self.route(design, posterior=True)
        variables, values = route.simulate(route.draw_prior(rng), rng)
        truth = pd.Series(variables["value"], design.tasks, name="value")
        return Crowd(replace(design, values=values), truth, trees.dataset(variables, route.dims, route.coords))

    def settled(self, data: Numbers) -> tuple[Model[Numbers, NumberFit], Notices]:
        is_log = scales.suits_logs(data) if self.log == "auto" else self.log
        offset = (scales.log_offset(data) if self.offset is None else self.offset) if is_log else None
        found, noise = scales.first_scale(data, offset)
        first = {"centre": found.centre, "spread": found.spread, "noise": noise, "bounds": scales.find_bounds(data)}
        undecided = {name: value for name, value in first.items() if getattr(self, name) == "auto"}
        model, notices = self._with(log=is_log, offset=offset, **undecided).refined(data, {*undecided})
        if is_log and self.log == "auto":
            notices = ("Chose a log scale, since the answers spread in proportion to their size.", *notices)
        if n_apart := (model.scale_by_task(data).centre != model.scale.centre).sum():
            notices += (
                f"Assumed that {plural(n_apart, 'task')} lie at a level of their own, since they or their workers' "
                "other tasks clearly differ from the rest. A bias that all of those workers share cannot be seen.",
            )
        final, own = super(NumberModel, model).settled(data)
        return final, (*notices, *own)

    def refined(self, data: Numbers, undecided: set[str]) -> tuple["NumberModel", Notices]:
        """Return the model with better values for the settings that were only guessed from medians."""
        return self, ()

    def given(self, name: str) -> float:
        """Return a setting, or its usual value if the data have yet to decide it."""
        return USUAL[name] if (value := getattr(self, name)) == "auto" else cast(float, value)

    @property
    def scale(self) -> Scale:
        return Scale((self.offset or 0.0) if self.log is True else None, self.given("centre"), self.given("spread"))

    @property
    def least(self) -> float:
        """The least value that the scale can take."""
        return 1e-300 - (self.offset or 0.0) * (1 - 1e-12) if self.log is True else -np.inf

    @property
    def ends(self) -> tuple[float, float]:
        return self.bounds if isinstance(self.bounds, tuple) else (-np.inf, np.inf)

    def scale_by_task(self, numbers: Numbers) -> Scale:
        return scales.by_task(numbers, self.scale)

    def weight_prior(self) -> tuple[float, float]:
        """Return the shape and the scale of the Gamma prior under which a weight's mode is that of Student's t."""
        return self.given("nu") / 2 + 1, 2 / self.given("nu")

    def worker_error(self) -> float:
        """Return the sd of a typical worker's whole error, on the standard scale."""
        return self.given("noise")

    def truth_priors(self, numbers: Numbers) -> tuple[Floats, Floats, tuple[float, float]]:
        """Return the means and the sds of the truth's bias and scale, and the shape and scale of its precision.

        Gold must be free to show that the whole crowd is far off.
        """
        error = self.worker_error()
        sds = np.maximum(np.array([_SHARED_BIAS, _SHARED_SCALE]) * error, 0.7 * (numbers.is_gold.sum() >= _ENOUGH_GOLD))
        precision = _IMAGINED_GOLD / 2 + 1, 2 / _IMAGINED_GOLD / (_SHARED * error) ** 2
        return np.array([0, 1 / (1 + _EXAGGERATION * error**2)]), sds, precision
