"""Whether a fit can be trusted, and what to do if not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from bayescrowd.inference.steps import Estimate
from bayescrowd.support.arrays import Floats
from bayescrowd.support.compat import import_arviz
from bayescrowd.support.errors import listing, plural

MAX_R_HAT = 1.05
MIN_ESS = 100
_LAGS, _ALIKE = 10, 0.6  # A chain that merely wanders has a correlation of about 0.8 over a tenth of its length.
_LEAST_DRAWS = 8  # Four for each half of a chain.
# ArviZ needs some milliseconds an entry, so of a larger variable it gets only the entries that mix worst.
_MOST_ENTRIES, _SUSPECTS = 100, 20
_QUARTERS, _STRETCHES = 4, 5  # Of a chain, and of a quarter.
_MODE_DISTANCE = 0.5
_MODE_SHARE = 0.02
_MODE_SDS = 4.0
_ASTRAY_SHARE = 0.25  # Looser, since a changed prior may rightly move some labels.


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """The checks on a fit. Those that do not apply to its method are None.

    Attributes
    ----------
    problems : tuple of str
        What is doubtful and what to do about it; empty for a converged fit.
    objective : tuple of float
        The log density after each iteration of EM or MAP.
    r_hat, ess_bulk, ess_tail : float
        The worst rank-normalised split R-hat and effective sample sizes over the variables.
    divergences : int
        The number of divergent NUTS transitions.
    disputed_tasks : int
        The number of tasks on which two chains' label probabilities differ by more than a half.
    """

    problems: tuple[str, ...] = ()
    objective: tuple[float, ...] = field(default=(), repr=False)
    n_iterations: int | None = None
    r_hat: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    disputed_tasks: int | None = None


def check_estimate(estimate: Estimate, method: str, max_iter: int, runaway: str | None) -> Diagnostics:
    """Return the checks on an optimiser's result."""
    n_iterations = len(estimate.objective)
    remedy = "raise max_iter" if n_iterations >= max_iter else "use a stronger prior"
    problem = f"{method.upper()} stopped after {plural(n_iterations, 'iteration')} without converging; {remedy}."
    problems = (runaway,) if runaway else () if estimate.converged else (problem,)
    return Diagnostics(problems=problems, objective=tuple(estimate.objective), n_iterations=n_iterations)


def check_posterior(
    draws: Mapping[str, Floats],
    chain_probabilities: Floats,
    diverging: np.ndarray | None,
    expected: Floats | None = None,
) -> Diagnostics:
    """Return the checks on draws of shape (chain, draw, ...) and on each chain's label probabilities."""
    problems = []
    disputed = count_disputed(chain_probabilities)
    if disputed > _MODE_SHARE * chain_probabilities.shape[1]:
        problems.append(
            f"The chains settled in different modes: they disagree on the labels of {plural(disputed, 'task')}, "
            "and more draws are unlikely to help. Add gold labels, or make the prior on accuracy stronger."
        )
    elif expected is not None:
        astray = count_disputed(np.stack([chain_probabilities.mean(axis=0), expected]))
        if astray > _ASTRAY_SHARE * len(expected):
            problems.append(
                f"The chains are in a different mode from the one that the votes lead to: they disagree with the point "
                f"estimate on {plural(astray, 'task')}, perhaps with classes swapped. Pass initvals near that fit."
            )
    return replace(check_chains(draws, diverging, problems), disputed_tasks=disputed)


def check_ranking(draws: Mapping[str, Floats], scores: Floats, diverging: np.ndarray | None) -> Diagnostics:
    """Return the checks on a ranking's draws. ``scores`` has the shape (chain, draw, item)."""
    problems = []
    spread = scores.std(axis=1).max(axis=0)
    n_apart = int((np.ptp(scores.mean(axis=1), axis=0) > _MODE_SDS * spread).sum())
    if n_apart and scores.shape[1] >= MIN_ESS:
        problems.append(
            f"The chains settled in different modes: they disagree on the scores of {plural(n_apart, 'item')}, "
            "and more draws are unlikely to help. Use stronger priors, or Bradley-Terry (bt)."
        )
    return check_chains(draws, diverging, problems)


def check_chains(draws: Mapping[str, Floats], diverging: np.ndarray | None, problems: list[str]) -> Diagnostics:
    divergences = None if diverging is None else int(diverging.sum())
    if divergences:
        problems.append(
            f"NUTS had {plural(divergences, 'divergent transition')}, so the draws may be biased. "
            "Raise tune, or use stronger priors; in your own call to PyMC, raise target_accept."
        )

    n_chains, n_draws = next(iter(draws.values())).shape[:2]
    if n_draws < _LEAST_DRAWS:
        problems.append(f"Convergence cannot be checked on {plural(n_draws, 'draw')} per chain; use draws=1000.")
        return Diagnostics(problems=tuple(problems), divergences=divergences)
    entries = {name: _suspect_entries(values) for name, values in draws.items()}
    suspects = xr.Dataset({name: (("chain", "draw", f"{name}_entry"), x) for name, x in entries.items() if x.size})
    if not suspects:
        return Diagnostics(problems=tuple(problems), divergences=divergences)

    arviz = import_arviz()
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat, r_hat_of = _worst(arviz.rhat(suspects if n_chains > 1 else _halved(suspects)), max)
        bulk = _worst(arviz.ess(suspects, method="bulk"), min)
        tail = _worst(arviz.ess(suspects, method="tail", prob=(0.05, 0.95)), min)
    ess, ess_of = min(bulk, tail)
    faults = []
    if r_hat > MAX_R_HAT:
        faults.append(f"R-hat is {r_hat:.2f} for {r_hat_of} (it should be at most {MAX_R_HAT})")
    if ess < MIN_ESS:
        faults.append(f"the effective sample size is {ess:.0f} for {ess_of} (it should be at least {MIN_ESS})")
    if faults:
        problems.append(
            f"The chains have not mixed: {' and '.join(faults)}. "
            f"Run them longer, with draws={max(4 * n_draws, 1000)} (--draws on the command line)."
        )
    return Diagnostics(problems=(*problems,), r_hat=r_hat, ess_bulk=bulk[0], ess_tail=tail[0], divergences=divergences)


def check_approximation(draws: Mapping[str, Floats]) -> Diagnostics:
    """Return the one check that short chains allow: whether draws a tenth of a chain apart are still much alike."""
    if (n_draws := next(iter(draws.values())).shape[1]) < _LAGS:
        return Diagnostics(problems=(f"Nothing can be checked on {plural(n_draws, 'draw')} per chain; use draws=100.",))
    slow, lag = [], n_draws // _LAGS
    for name, values in draws.items():
        entries = values.reshape(*values.shape[:2], -1)
        entries = entries[..., :: 1 + entries.shape[2] // _MOST_ENTRIES]
        variances, moves = entries.var(axis=(0, 1)), ((entries[:, lag:] - entries[:, :-lag]) ** 2).mean(axis=(0, 1))
        if (varies := variances > 1e-24).any() and np.median(1 - moves[varies] / variances[varies] / 2) > _ALIKE:
            slow.append(name)
    problem = (
        f"The approximation is poor: its chains move too slowly in {listing(slow)}, so those intervals may be too "
        "narrow or misplaced. Use more draws (--draws), or the method 'posterior'."
    )
    return Diagnostics(problems=(problem,) * bool(slow))


def count_disputed(chain_probabilities: Floats) -> int:
    """Return the number of tasks on which some two chains believe in different labels."""
    return int((np.ptp(chain_probabilities, axis=0).max(axis=-1) > _MODE_DISTANCE).sum())


def _suspect_entries(values: Floats) -> Floats:
    """Return the entries that vary or, of too many, those whose means differ most between stretches of chain."""
    entries = values.reshape(*values.shape[:2], -1)
    varying = np.flatnonzero(np.ptp(entries, axis=(0, 1)) > 1e-12)
    if len(varying) > _MOST_ENTRIES:
        n_stretches = _QUARTERS * min(_STRETCHES, values.shape[1] // _QUARTERS)
        stretches = [part for chain in entries for part in np.array_split(chain, n_stretches)]
        means = np.array([part.mean(axis=0)[varying] for part in stretches])
        variance = np.mean([part.var(axis=0)[varying] for part in stretches], axis=0) + means.var(axis=0)
        # Long stretches show a chain that is stuck, and short ones measure slow mixing more precisely.
        of_quarters = means.reshape(len(entries) * _QUARTERS, -1, len(varying)).mean(axis=1)
        worst = [np.argsort(each.var(axis=0) / variance)[-_SUSPECTS:] for each in (means, of_quarters)]
        varying = varying[np.unique(worst)]
    return entries[..., varying]


def _halved(chain: xr.Dataset) -> xr.Dataset:
    """Return one chain as two, since ArviZ gives no R-hat for one."""
    half = chain.sizes["draw"] // 2
    return xr.concat([chain.isel(draw=slice(half)), chain.isel(draw=slice(-half, None))], "chain")


def _worst(statistic: xr.Dataset, pick: Callable[..., tuple[float, str]]) -> tuple[float, str]:
    """Return the worst value of a statistic that is defined, and the variable that has it."""
    values = [(float(value), str(name)) for name, array in statistic.items() for value in array.to_numpy()]
    return pick(pair for pair in values if not np.isnan(pair[0]))
