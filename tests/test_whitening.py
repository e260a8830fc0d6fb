"""The whitening of pooled effects, and the samplers that run in it, against dense algebra and known densities."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import digamma, polygamma

from bayescrowd.core.priors import Normal
from bayescrowd.inference import split_nuts
from bayescrowd.inference.coordinates import Whitened, Whitening
from bayescrowd.inference.langevin import run_langevin
from bayescrowd.inference.nuts import run_nuts
from bayescrowd.labels.fast.pooling import pooled
from bayescrowd.labels.logits import Form, skill_pattern
from tests.helpers import mean_and_error

SDS = {"shared_effect": 0.5, "skill": 1.2, "bias": 0.3, "worker_effect": 0.4}


@pytest.mark.parametrize("kind", ["matrix", "ordinal"])
def test_the_pooled_block_is_a_root_of_the_inverse_hessian(kind):
    n_workers, k, rng = 4, 3, np.random.default_rng(0)
    form, pattern = Form(kind, k), skill_pattern(k, ordinal=True)
    counts = rng.gamma(0.5, 200, (n_workers, k, k)) * (np.arange(n_workers) > 0)[:, None, None]  # One has no votes.
    shapes = {"skill": (n_workers,), "worker_effect": (n_workers, *form.shape), "shared_effect": (k, k)}
    shapes["bias"] = n_workers, k
    sizes = {name: np.prod(shape) for name, shape in shapes.items()}

    def logits(vector):
        skill, own, shared, bias = map(
            np.reshape, np.split(vector, np.cumsum(list(sizes.values()))[:-1]), shapes.values()
        )
        return (shared + skill[:, None, None] * pattern + bias[:, None, :] + form.matrices(own)).ravel()

    units = np.eye(sum(sizes.values()))
    design = np.array(list(map(logits, units)))
    of_rows = [np.diag(row) - np.outer(row, row) / (row.sum() or 1) for row in counts.reshape(-1, k)]
    of_priors = np.diag(np.concatenate([np.full(size, SDS[name] ** -2) for name, size in sizes.items()]))
    priors = {name: Normal(np.zeros(shapes[name]), sd) for name, sd in SDS.items()}
    blocks = pooled(counts, pattern, form.basis if kind == "ordinal" else None, priors)
    whitening = Whitening(np.ones(len(units)), shapes, blocks)
    root = np.column_stack(list(map(whitening.forward, units)))
    assert_allclose(root.T @ (design @ block_diag(*of_rows) @ design.T + of_priors) @ root, units, atol=1e-6)
    assert_allclose(np.array(list(map(whitening.backward, units))), root, atol=1e-10)


class Density:
    """Correlated Normals, followed by the logs of independent Gamma variables."""

    COVARIANCE = np.array([[4.0, 1.7, 0.0], [1.7, 1.0, 0.1], [0.0, 0.1, 0.25]])

    def __init__(self, gammas):
        self.gammas, self.shapes = np.array(gammas, float), {"x": (3 + len(gammas),)}

    def __call__(self, vector):
        normal, logs = vector[:3] - 1, vector[3:]
        pull = np.linalg.solve(self.COVARIANCE, normal)
        with np.errstate(over="ignore"):
            value = -normal @ pull / 2 + self.gammas @ logs - np.exp(logs).sum()
            return value, np.append(-pull, self.gammas - np.exp(logs))

    def unconstrain(self, params):
        return params

    def constrain(self, vector):
        return {"x": vector}


class Draws:
    """What a sampler needs of a record."""

    def __init__(self, size, n_draws):
        self.n_chains, self.n_draws, self.values = 2, n_draws, np.empty((2, n_draws, size))
        self.steps = SimpleNamespace(e_step=lambda params: None)

    def add(self, chain, draw, params, *_):
        self.values[chain, draw] = params["x"]


def largest_error(sampler, gammas, n_draws):
    """Return how many Monte Carlo errors the worst mean or covariance is off, from a poor start and a poor scale."""
    density, record = Density(gammas), Draws(size := 3 + len(gammas), n_draws)
    sampler(
        Whitened(density, {"x": np.zeros(size)}, Whitening(np.full(size, 2.0))), record, 300, np.random.default_rng(0)
    )
    deviations = record.values - np.append(np.ones(3), digamma(density.gammas))
    covariance = block_diag(density.COVARIANCE, np.diag(polygamma(1, density.gammas)))
    products = [deviations[..., i] * deviations[..., j] - covariance[i, j] for i, j in product(range(size), repeat=2)]
    means, errors = mean_and_error(np.dstack([deviations, *products]))
    return np.abs(means / errors).max()


def by_split_nuts(*arguments):
    run_nuts(*arguments, on_graph=False)


def test_split_nuts_is_exact_on_a_skewed_and_correlated_density():
    assert largest_error(by_split_nuts, [0.7, 2, 10], 4000) < 4


def test_a_nuts_that_weighs_its_trajectories_wrongly_fails_that(monkeypatch):
    joined = split_nuts._Chain._joined
    monkeypatch.setattr(split_nuts._Chain, "_joined", lambda *each, against: joined(*each, against=-np.inf))
    assert largest_error(by_split_nuts, [0.7, 2, 10], 4000) > 4


def test_langevin_dynamics_are_exact_on_a_normal_density():
    assert largest_error(run_langevin, [], 20_000) < 4
