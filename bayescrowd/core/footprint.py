"""The memory that a fit will need, estimated from the shapes of its variables."""

import math
from typing import NamedTuple

from bayescrowd.core.tree import Dims
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support import memory
from bayescrowd.support.errors import plural

# How many arrays of each shape are alive at a fit's peak, as measured. A gradient search keeps its last moves.
_BY_CONFUSION, _BY_PROBABILITIES, _BY_PARAMETER, _BY_VOTE = 7, 6, 35, 5
# And for each chain: of each variable's running summaries, of the sampler's state, and of one number a draw.
_BY_SUMMARY, _BY_STATE, _BY_DRAW = 4, 20, 8


class Sampling(NamedTuple):
    chains: int
    draws: int
    budget_mb: float


def require_for_labels(name: str, dims: Dims, votes: Votes, sampling: Sampling | None) -> None:
    """Refuse a point estimate or a posterior that would not fit in memory."""
    n_classes = votes.n_classes
    lengths = {dim: len(index) for dim, index in votes.coords.items()}
    lengths |= {"threshold": n_classes - 1, "true_side": 2, "given_side": 2}
    sizes = {variable: math.prod(lengths[dim] for dim in along) for variable, along in dims.items()}
    n_probabilities, n_parameters = votes.n_tasks * n_classes, sum(sizes.values()) - sizes["confusion"]
    of_any = _BY_CONFUSION * sizes["confusion"] + _BY_PROBABILITIES * n_probabilities + _BY_VOTE * votes.n_votes
    of_own = _BY_PARAMETER * n_parameters
    data = f"{plural(votes.n_tasks, 'task')}, {plural(votes.n_workers, 'worker')} and {plural(n_classes, 'class')}"
    remedy = (
        "Use a smaller model, such as 'mace' or 'ds', or fewer classes."
        if of_own > of_any
        else "Check that the labels are classes and not free text; merge rare classes, or split the tasks over runs."
    )
    memory.require(8 * (of_any + of_own), f"{name} on {data}", remedy)
    if sampling is not None:
        state = _BY_STATE * n_parameters + 2 * n_probabilities
        _require_for_draws(f"{name} on {data}", of_any, state, list(sizes.values()), sampling)


def require_for_ranking(name: str, pairs: Comparisons, sampling: Sampling) -> None:
    """Refuse a ranking's posterior that would not fit in memory. A point estimate is no larger than its data."""
    sizes = [pairs.n_items, *[pairs.n_workers] * 3, len(pairs.counts) * bool(pairs.n_tasks)]
    work = f"{name} on {plural(pairs.n_items, 'item')}"
    _require_for_draws(work, _BY_VOTE * len(pairs.counts), _BY_STATE * sum(sizes), sizes, sampling)


def _require_for_draws(work: str, n_shared: int, n_state: int, sizes: list[int], sampling: Sampling) -> None:
    chains, draws, budget_mb = int(sampling.chains), int(sampling.draws), sampling.budget_mb
    n_kept = sum(min(chains * draws * size, budget_mb * 1e6 / 8) for size in sizes)
    n_by_chain = n_state + _BY_SUMMARY * sum(sizes) + _BY_DRAW * draws
    memory.require(
        8 * (n_shared + chains * n_by_chain + n_kept),
        f"a posterior of {plural(chains, 'chain')} and {plural(draws, 'draw')} for {work}",
        "Use fewer draws (--draws) or chains, a smaller memory_budget_mb, or the method 'em'.",
    )
