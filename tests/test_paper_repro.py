"""The page that `make paper` writes."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from paper_repro import experiments, page, studies

ROOT = Path(__file__).parents[1]
short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")


def table_under(heading, text):
    """The first table after a heading, as its published values, its computed ones and their differences."""
    lines = text[text.index(f"## {heading}") :].splitlines()
    first = next(n for n, line in enumerate(lines) if line.startswith("|"))
    rows = [line.strip("| ").split(" | ") for line in lines[first + 2 : [*lines, ""].index("", first)]]
    values = pd.DataFrame(rows).set_index(0).replace("", np.nan).astype(float)
    return [values.iloc[:, start::3].set_axis(range(values.shape[1] // 3), axis=1) for start in range(3)]


@pytest.fixture(scope="module")
def price_rows():
    crowd = bc.LatentTrait(prior_accuracy=0.3, prevalence="uniform", discrimination_sd=0.4, trait_sd=0.4).simulate(
        n_tasks=80, n_workers=155, n_classes=7, votes_per_task=155
    )
    rows = crowd.data.to_frame()
    return rows.assign(label=rows["label"] + 1, truth=rows["task"].map(crowd.truth) + 1)


@pytest.fixture(scope="module")
def small(crowd):
    return studies.Study(crowd.data, crowd.truth, n_test=60, validation_sizes=range(10, 31, 10))


@pytest.mark.slow
def test_the_quick_form_reproduces_tables_2_and_3(public_data, tmp_path):
    subprocess.run([sys.executable, "-m", "paper_repro", "--quick", "--out", tmp_path], cwd=ROOT, check=True)
    text = (tmp_path / "results.md").read_text(encoding="utf-8")
    paper, here, differences = table_under("Table 2", text)
    assert_allclose(differences, here - paper, atol=1e-9)
    assert here.loc["majority vote"].tolist() == [0.269, 0.428, 0.930]
    assert differences.loc[["Dawid-Skene", "MMCE, multiclass", "MMCE, ordinal"]].abs().max(axis=None) <= 0.003
    assert here.loc["latent trait", 0] <= 0.22
    assert table_under("Table 3", text)[2][0].abs().max() <= 10
    assert "no public copy of the price data" in text

    committed = (ROOT / "paper_repro" / "results.md").read_text(encoding="utf-8")
    assert_allclose(table_under("Table 2", committed)[1], here, atol=0.0011)


@pytest.mark.filterwarnings("ignore:The fit has collapsed")
@pytest.mark.slow
def test_a_price_file_gives_table_4_and_figure_4(price_rows, small, tmp_path):
    price_rows.to_csv(tmp_path / "price.csv", index=False)
    price = studies.price(tmp_path / "price.csv")
    text = page.write(tmp_path, small, price, n_trials=2, draws=None).read_text(encoding="utf-8")
    paper, here, _ = table_under("Table 4", text)

    counts = pd.crosstab(price_rows["task"], price_rows["label"])
    winners = counts.eq(counts.max(axis=1), axis=0)
    truth = price_rows.groupby("task")["truth"].first()
    error = (winners * np.abs(np.subtract.outer(truth.to_numpy(), counts.columns.to_numpy()))).sum(axis=1)
    assert here.loc["majority vote", 1] == pytest.approx((error / winners.sum(axis=1)).mean(), abs=5.1e-4)
    assert paper.loc["MMCE, ordinal"].tolist() == [0.613, 0.975, 1.492]
    latent_trait = bc.score(bc.LatentTrait().fit(price_rows.drop(columns="truth")), truth)
    assert here.loc["latent trait", 2] == pytest.approx(latent_trait["l2"], abs=5.1e-4)
    gamma = float(re.findall(r"and ([\d.]+) \(ordinal\)", text)[1])
    ordinal = bc.score(bc.MMCE.paper(gamma=gamma, ordinal=True).fit(price_rows.drop(columns="truth")), truth)
    assert here.loc["MMCE, ordinal", 1] == pytest.approx(ordinal["l1"], abs=5.1e-4)
    assert "not reproduced" not in text
    assert "(figure-4.png)" in text
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="truth"), "column 'truth'"),
        (lambda rows: rows.assign(truth=rows["label"]), "two different truths"),
        (lambda rows: rows.assign(label=rows["label"] * 50), "number the bins"),
        (lambda rows: rows[rows["task"] < 60], "truth of 80 tasks"),
    ],
)
def test_a_bad_price_file_names_its_fault(price_rows, spoil, message, tmp_path):
    spoil(price_rows).to_csv(tmp_path / "price.csv", index=False)
    with pytest.raises(bc.DataError, match=message):
        studies.price(tmp_path / "price.csv")


@short_chains
@pytest.mark.slow
def test_the_posterior_section_outlasts_a_run_without_it(small, tmp_path):
    small = replace(small, validation_sizes=range(10, 11))
    with_draws = page.write(tmp_path, small, None, n_trials=2, draws=20).read_text(encoding="utf-8")
    here = table_under("Tables 2 and 3 under the posterior", with_draws)[1]
    assert len(here) == 5
    assert (here[0] < 0.3).all()
    assert page.write(tmp_path, small, None, n_trials=2, draws=None).read_text(encoding="utf-8") == with_draws


@pytest.mark.filterwarnings("ignore:The fit has collapsed")
def test_a_trial_chooses_as_the_package_does(crowd):
    fits = [bc.MMCE.paper(gamma=gamma).fit(crowd.data) for gamma in experiments.GAMMAS]
    for known in (crowd.truth[:10], crowd.truth[10:40], crowd.truth[40:]):
        by_package = bc.MMCE.paper(gamma="gold").fit(crowd.data.with_gold(known))
        assert experiments.best_on(known, fits).model == by_package.model
