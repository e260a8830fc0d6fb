"""How far each pass over a million votes is from the limit that memory traffic or ``exp`` and ``log`` calls set.

The limits count only what any method must read, write or call, at the speeds of NumPy's own copy and ``exp``.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import bayescrowd as bc
from bayescrowd.labels.fast.effects import KernelDensity
from bayescrowd.support.arrays import flatten
from benchmarks import scale
from benchmarks.speed import timed

N_VOTES = 1_000_000


class Pass(NamedTuple):
    name: str
    run: Callable[[], Any]
    n_bytes: int
    n_calls: int


def passes() -> Iterator[Pass]:
    votes, rng = bc.Votes.from_frame(scale.votes(N_VOTES)), np.random.default_rng(0)
    n_tasks, k, n_entries = votes.n_tasks, votes.n_classes, votes.n_workers * votes.n_classes**2
    of_votes = sum(array.nbytes for array in votes.by_task[:4])

    steps = bc.DawidSkene().route(votes)
    probabilities = steps.e_step(params := steps.draw_prior(rng)).probabilities
    moved = of_votes + probabilities.nbytes + 8 * n_entries
    yield Pass("Dawid-Skene, E step", partial(steps.e_step, params), moved + 8 * n_tasks, n_tasks * (k + 1) + n_entries)
    yield Pass("Dawid-Skene, M step", partial(steps.m_step, probabilities), moved, 0)
    sweeps = partial(steps.loosened, probabilities, rng)
    yield Pass("Dawid-Skene, three Gibbs sweeps", sweeps, 3 * (of_votes + 8 * n_tasks) + 8 * n_entries, 0)

    for name, model, n_calls in (
        ("GLAD", bc.GLAD(), N_VOTES + n_tasks * (k + 2)),
        ("ordinal MMCE", bc.MMCE(ordinal=True), n_entries + n_tasks * (k * k + 1)),
        ("Hierarchical", bc.Hierarchical(), 3 * n_entries + n_tasks),
    ):
        of_model = model.route(votes)
        density = KernelDensity(of_model, params := of_model.draw_prior(rng), jacobian=True)
        vector = flatten(density.unconstrain(params))
        yield Pass(f"{name}, gradient", partial(density, vector), of_votes + 2 * vector.nbytes, n_calls)

    of_pairs = bc.NoisyBradleyTerry().route(bc.Comparisons.from_frame(scale.comparisons(N_VOTES)), posterior=True)
    target = of_pairs.local_density(params := of_pairs.draw_prior(rng))[0]
    vector = flatten(target.unconstrain(params))
    yield Pass("NoisyBT, gradient", partial(target, vector), 12 * N_VOTES + 2 * vector.nbytes, N_VOTES)


def main() -> None:
    large, small = np.ones((2, 20_000_000)), np.ones((2, 2000))
    a_byte = timed(partial(np.copyto, *large), runs=5)[1] / large.nbytes
    a_call = timed(partial(np.exp, *small), runs=1000)[1] / small.shape[1]
    print(f"Memory moves {1e-9 / a_byte:.1f} GB a second, and exp takes {a_call * 1e9:.1f} ns.\n")
    print("| pass | time | limit by memory | limit by calls | times the larger |\n|---|---|---|---|---|")
    for each in passes():
        seconds, limits = timed(each.run, runs=8)[1], (each.n_bytes * a_byte, each.n_calls * a_call)
        times = " | ".join(f"{1000 * value:.1f} ms" for value in (seconds, *limits))
        print(f"| {each.name} | {times} | {seconds / max(limits):.1f} |", flush=True)


if __name__ == "__main__":
    main()
