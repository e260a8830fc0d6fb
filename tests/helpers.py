"""Small builders and comparisons that several test modules share."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import chisquare

import bayescrowd as bc
from bayescrowd.inference.graph import Density, using_pytensor
from bayescrowd.support.compat import import_arviz, import_pymc

N_KEPT, THIN = 19, 10  # The draws among which a calibration run ranks the truth.
LEVEL = 0.001  # For all the quantities of one calibration test together.
AWKWARD = ["<script>alert(1)</script>", "$x^2$", "李明さん", "_$\\bad{$ &amp;", "{{ 7*7 }}\x01" + "long " * 30]


def table(task, worker, label):
    return pd.DataFrame({"task": task, "worker": worker, "label": label})


def unanimous(labels, n_workers=3):
    """Every worker gives task t the label labels[t]."""
    rows = [(task, worker, label) for task, label in enumerate(labels) for worker in range(n_workers)]
    return table(*zip(*rows, strict=True))


def awkward_votes():
    """Votes whose ids and labels would be markup or mathematics, or need other fonts."""
    rows = bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=120, n_workers=5, votes_per_task=5).data.to_frame()
    names = np.array(AWKWARD, object)
    return table("<i>" + rows["task"].astype(str), names[rows["worker"]], names[rows["label"]])


def awkward_pairs():
    rows = bc.NoisyBradleyTerry().simulate(n_items=5, n_workers=5, n_comparisons=400).data.to_frame()
    return rows.assign(**{role: np.array(AWKWARD, object)[rows[role]] for role in ("left", "right", "worker")})


def estimate(fit):
    """The variables of a point estimate as plain arrays."""
    return {name: array.values[0, 0] for name, array in fit.tree["posterior"].to_dataset().items()}


def mean_and_error(draws):
    """The mean of draws with shape (chain, draw, ...), and its Monte Carlo standard error."""
    flat = np.reshape(draws, (*draws.shape[:2], -1))
    error = import_arviz().mcse(xr.Dataset({"x": (("chain", "draw", "entry"), flat)}))["x"].values
    return flat.mean(axis=(0, 1)), error


def graph_density(graph, params, *, terms=None):
    """The graph's log density on the natural scale, by PyMC's own means."""
    from pymc.model.transform.conditioning import remove_value_transforms

    with using_pytensor():
        plain = remove_value_transforms(graph)
        logp = plain.logp(vars=terms and [plain[name] for name in terms])
        function = plain.compile_fn(logp, inputs=plain.value_vars, mode="FAST_COMPILE", on_unused_input="ignore")
        return function({variable.name: params[variable.name] for variable in plain.value_vars})


def density_of(model, data, params, jacobian=False, posterior=False):
    return Density(model.settled(data)[0].graph_route(data, posterior).graph, params, jacobian, compiled=False)


def graph_only(model):
    """The same model with its fast route switched off, as any subclass with a define of its own has it."""

    class GraphOnly(type(model)):
        def define(self, graph):
            super().define(graph)

    return GraphOnly(**model.settings())


def run_pymc(graph, draws):
    """A trace with its log-likelihood, and prior and posterior predictive draws, all by PyMC's own functions."""
    pm = import_pymc()

    def quick():  # A new one each time, since PyMC 5 edits it.
        return {"compile_kwargs": {"mode": "FAST_COMPILE"}}

    with graph, using_pytensor(), np.errstate(all="ignore"):
        step = pm.NUTS(max_treedepth=3, early_max_treedepth=3, **quick())
        trace = pm.sample(
            draws, tune=draws, chains=1, step=step, random_seed=0, progressbar=False,
            compute_convergence_checks=False, **quick(),
        )  # fmt: skip
        prior = pm.sample_prior_predictive(draws, random_seed=0, **quick())
        replicas = pm.sample_posterior_predictive(trace, random_seed=0, progressbar=False, **quick())
        pm.compute_log_likelihood(trace, progressbar=False, **quick())
    return trace, prior, replicas


def uneven_ranks(runs):
    """The quantities whose truth has no uniform rank. Each run is the true quantities, and then each draw's."""
    rng, ranks = np.random.default_rng(0), {}
    for truth, *draws in runs:
        for name, value in truth.items():
            below, tied = sum(draw[name] < value for draw in draws), sum(draw[name] == value for draw in draws)
            ranks.setdefault(name, []).append(below + rng.integers(tied + 1))
    p_values = {name: chisquare(np.bincount(np.array(r) // 2, minlength=10)).pvalue for name, r in ranks.items()}
    print("least p:", min((round(float(p_value), 4), name) for name, p_value in p_values.items()))
    return {name for name, p_value in p_values.items() if p_value < LEVEL / len(p_values)}


def assert_same_posterior(*fits, names=("accuracy", "prevalence")):
    """Two fits' means and variances agree within Monte Carlo error."""
    for group, name in (*(("posterior", name) for name in names), ("sample_stats", "lp")):
        draws = [fit.tree[group][name].values for fit in fits]
        if np.ptp(draws[0], axis=(0, 1)).max() == 0:
            np.testing.assert_array_equal(*(values[0, 0] for values in draws))
            continue
        centre = draws[0].mean(axis=(0, 1))
        for power in (1, 2):
            (one, error), (other, other_error) = (mean_and_error((values - centre) ** power) for values in draws)
            assert (np.abs(one - other) < 4 * np.hypot(error, other_error)).all()


def assert_fits_equal(one, other):
    assert one.model == other.model
    assert one.data == other.data
    pd.testing.assert_frame_equal(one.data.to_frame(), other.data.to_frame())
    pd.testing.assert_frame_equal(one.workers(), other.workers())
    xr.testing.assert_identical(one.tree, other.tree)
    for name in ("method", "converged", "log_density", "diagnostics", "notices", "requested", "predicted"):
        assert getattr(one, name) == getattr(other, name)
    if isinstance(one, bc.RankFit):
        pd.testing.assert_frame_equal(one.ranking(), other.ranking())
    else:
        pd.testing.assert_frame_equal(one.tasks(), other.tasks())
        xr.testing.assert_identical(one.probabilities, other.probabilities)
        assert one.data.batch_sizes == other.data.batch_sizes
    assert one.data.notices == other.data.notices
