"""The plain twins that `benchmarks.own_code` times must give the answers of the kernels that they replace."""

import numpy as np
import pytest

import bayescrowd as bc
from benchmarks.plain_kernels import TWINS, swapped, with_callers

pytestmark = pytest.mark.slow


def assert_twins_agree(answer):
    ours = answer()  # It goes first, so that Numba never caches a kernel of ours with a twin inside.
    with swapped(with_callers(TWINS)):
        np.testing.assert_allclose(answer(), ours, atol=1e-5)


@pytest.mark.parametrize("model", [bc.DawidSkene(), bc.GLAD(), bc.Hierarchical(), bc.MMCE()], ids=repr)
def test_twins_give_the_same_labels(model):
    votes = bc.OneCoin().simulate(n_tasks=200, n_workers=10, n_classes=3, seed=0).data
    assert_twins_agree(lambda: model.fit(votes).probabilities)


@pytest.mark.parametrize("by", [None, "category"])
@pytest.mark.parametrize("model", ["bt", "noisy-bt"])
def test_twins_give_the_same_scores(model, by):
    crowd = bc.NoisyBradleyTerry().simulate(n_items=8, n_workers=6, n_comparisons=900, ties=True, seed=0)
    pairs = crowd.data.to_frame().assign(category=np.resize(["math", "prose"], 900))
    assert_twins_agree(lambda: bc.rank(pairs, model, by=by).scores)
