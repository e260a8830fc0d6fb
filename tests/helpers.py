"""Small builders and comparisons that several test modules share."""

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.compat import import_arviz


def table(task, worker, label):
    return pd.DataFrame({"task": task, "worker": worker, "label": label})


def unanimous(labels, n_workers=3):
    """Every worker gives task t the label labels[t]."""
    rows = [(task, worker, label) for task, label in enumerate(labels) for worker in range(n_workers)]
    return table(*zip(*rows, strict=True))


def estimate(fit):
    """The variables of a point estimate as plain arrays."""
    return {name: array.values[0, 0] for name, array in fit.tree["posterior"].to_dataset().items()}


def mean_and_error(draws):
    """The mean of draws with shape (chain, draw, ...), and its Monte Carlo standard error."""
    flat = np.reshape(draws, (*draws.shape[:2], -1))
    error = import_arviz().mcse(xr.Dataset({"x": (("chain", "draw", "entry"), flat)}))["x"].values
    return flat.mean(axis=(0, 1)), error


def assert_same_posterior(*fits):
    """Two fits' means and variances agree within Monte Carlo error."""
    for group, name in (("posterior", "accuracy"), ("posterior", "prevalence"), ("sample_stats", "lp")):
        draws = [fit.tree[group][name].values for fit in fits]
        if np.ptp(draws[0], axis=(0, 1)).max() == 0:
            np.testing.assert_array_equal(*draws)
            continue
        centre = draws[0].mean(axis=(0, 1))
        for power in (1, 2):
            (one, error), (other, other_error) = (mean_and_error((values - centre) ** power) for values in draws)
            assert (np.abs(one - other) < 4 * np.hypot(error, other_error)).all()


def assert_fits_equal(one, other):
    assert one.model == other.model
    assert one.data == other.data
    pd.testing.assert_frame_equal(one.data.to_frame(), other.data.to_frame())
    pd.testing.assert_frame_equal(one.tasks(), other.tasks())
    pd.testing.assert_frame_equal(one.workers(), other.workers())
    xr.testing.assert_identical(one.probabilities, other.probabilities)
    xr.testing.assert_identical(one.tree, other.tree)
    for name in ("method", "converged", "log_density", "diagnostics", "notices", "calibration"):
        assert getattr(one, name) == getattr(other, name)
    assert one.data.notices == other.data.notices
