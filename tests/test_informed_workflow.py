"""Features, topics and groups under every method, with gold and shared errors, through the whole workflow."""

from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import assert_fits_equal

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

SETTINGS = {"features": ["x", "y"], "topic": "subject", "groups": ["team"]}


@pytest.fixture(scope="module")
def informed():
    model = bc.Hierarchical(prior_accuracy=0.8, skill_sd=0.5, feature_sd=1.5, **SETTINGS)
    return model.simulate(n_tasks=150, n_workers=8, n_classes=3, votes_per_task=4)


def test_a_simulation_draws_the_columns_that_the_model_names(informed):
    assert list(informed.data.task_table) == ["x", "y", "subject"]
    assert informed.data.worker_table["team"].value_counts().to_dict() == {"a": 4, "b": 4}
    logits = informed.data.task_table[["x", "y"]].to_numpy() @ informed.parameters["feature_effect"].to_numpy()
    assert (logits.argmax(axis=1) == informed.truth).mean() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("option", SETTINGS)
@pytest.mark.parametrize("method", ["em", "map", "posterior"])
def test_the_whole_workflow_takes_them(option, method, informed, tmp_path):
    model, votes = bc.Auto(**{option: SETTINGS[option]}), informed.data.with_gold(informed.truth[:20])
    by_em, fit = model.fit(votes), bc.aggregate(votes, model, method, draws=200)
    assert fit.model.shared_errors
    assert fit.labels[:20].tolist() == informed.truth[:20].tolist()
    assert abs(fit.probabilities - by_em.probabilities).mean() < (0.05 if method == "posterior" else 0.002)

    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(loaded := bc.load(tmp_path / "fit.nc"), fit)
    shown = (lambda each: each.workers(by_topic=True)) if option == "topic" else (lambda each: each.effects())
    assert_allclose(shown(loaded), shown(fit))
    assert shown(fit).notna().all(axis=None)
    assert bc.check(loaded).summary["p_value"].notna().all()
    bc.report(loaded, tmp_path / "fit.html")
    assert ("leaning to" in (tmp_path / "fit.html").read_text(encoding="utf-8")) == (option == "groups")

    batch = pd.DataFrame({"task": "new", "worker": [0, 1, 2, "newcomer"], "label": 2})
    with pytest.warns(bc.DataWarning, match="table lacks 1"):
        updated = loaded.update(batch)
    assert updated.labels["new"] == 2
    assert getattr(updated.model, option) == getattr(fit.model, option)
    table = bc.compare({"with": model, "without": replace(model, **{option: None})}, votes, folds=2)
    assert table["elpd"].notna().all()
