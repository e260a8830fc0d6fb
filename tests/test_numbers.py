"""Numbers: reading them, and estimating values."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm, t

import bayescrowd as bc
from benchmarks.answer_crowds import spoiled


def answers(seed=0, n_tasks=80, n_workers=10, noise=0.3):
    rng, (task, worker) = np.random.default_rng(seed), np.indices((n_tasks, n_workers)).reshape(2, -1)
    truth = rng.normal(size=n_tasks)
    label = truth[task] + noise * rng.normal(size=len(task))
    return pd.DataFrame({"task": task, "worker": worker, "label": label}), pd.Series(truth)


def test_the_likelihood_of_a_task_is_an_integral_over_students_t():
    rows, _ = answers(n_tasks=6, n_workers=3)
    fit = bc.NoisyNumbers(centre=0.0, spread=1.0, noise=0.3, nu=6.0, bounds=None).fit(rows)
    own, params = rows["label"][:3].to_numpy(), fit.means()

    def density(value):
        means = params["bias"] + params["scale"] * value
        return norm.pdf(value) * t.pdf(own, 8, means, params["noise"] * np.sqrt(6 / 8)).prod()

    assert fit.route.log_likelihood(params)[0] == pytest.approx(np.log(quad(density, -5, 5, points=own)[0]), abs=1e-5)


@pytest.mark.parametrize("how", ["guessers", "another unit", "slips"])
@pytest.mark.parametrize("as_prices", [False, True])
def test_a_fifth_of_bad_workers_cost_no_more_than_leaving_them_out(how, as_prices):
    rows, truth = answers(n_workers=15)
    back, forth = (np.exp, np.log) if as_prices else (lambda x: x + 50, lambda x: x - 50)
    bad, is_bad = spoiled(rows.assign(label=back(rows["label"])), how, 0)
    fits = [bc.estimate(table) for table in (bad, bad[~is_bad])]
    with_them, without = (np.sqrt(((forth(fit.values) - truth) ** 2).mean()) for fit in fits)
    assert (fits[0].converged, fits[0].model.log) == (True, as_prices)
    assert with_them < 1.15 * without < 0.15


def test_a_workers_bias_scale_and_noise_are_found_in_the_answers_units():
    rows, _ = answers(n_tasks=400)
    rows["label"] = 10 * np.where(rows["worker"] == 0, 0.5 * rows["label"] + 1, rows["label"])
    table = bc.estimate(rows).workers()
    assert table["bias"][0] - table["bias"][1:].mean() == pytest.approx(10, abs=0.7)
    assert table["scale"][0] / table["scale"][1:].mean() == pytest.approx(0.5, abs=0.05)
    assert_allclose(table["noise"], [1.5, *[3] * 9], rtol=0.12)


def test_gold_shows_that_the_whole_crowd_guesses_low():
    rows, truth = answers()
    fit = bc.estimate(bc.Numbers.from_frame(rows.eval("label = 0.7 * label - 1"), gold=truth[:15]))
    assert fit.values[:15].tolist() == truth[:15].tolist()
    assert (scores := bc.score(fit, truth))["rmse"] < 0.17
    assert scores["coverage"] > 0.85


@pytest.mark.parametrize(("level", "spread"), [(60, 1), (2, 1), (0, 10), (1000, 100)])
def test_a_team_with_other_tasks_keeps_its_own_level_and_spread(level, spread):
    (rows, truth), (more, of_more) = answers(0, 200, 3), answers(1, 200, 3)
    more = more.assign(task=more["task"] + 200, worker=more["worker"] + 3, label=level + spread * more["label"])
    fit = bc.estimate(rows).update(more)
    assert fit.converged
    assert np.sqrt(((fit.values[:200] - truth) ** 2).mean()) < 0.22
    assert np.sqrt((((fit.values[200:].to_numpy() - level) / spread - of_more) ** 2).mean()) < 0.22


@pytest.mark.parametrize("n_answers", [1, 2, 5])
def test_an_exceptional_task_is_no_slip(n_answers):
    rows, _ = answers()
    rows = rows[(rows["task"] + rows["worker"]) % 10 < n_answers]
    fit = bc.estimate(rows.assign(label=rows["label"] + 1000 * (rows["task"] == 7)))
    assert fit.converged
    assert fit.values[7] == pytest.approx(1000 + rows.query("task == 7")["label"].mean(), abs=0.5)


def test_a_slider_stays_in_bounds():
    rows, _ = answers()
    table = bc.estimate(rows.assign(label=(50 + 45 * rows["label"]).clip(0, 100).round())).tasks()
    assert (table["value_low"].min(), table["value_high"].max()) == (0, 100)


def test_verdicts_and_comparisons_tell_guessers_and_contrary_workers():
    rows, truth = answers()
    rows["label"] = np.select(
        [rows["worker"] == 0, rows["worker"] == 1], [answers(1)[0]["label"], -rows["label"]], rows["label"]
    )
    assert bc.verdicts(bc.estimate(rows))["flag"].sort_index().tolist() == ["spammer", "adversarial", *["reliable"] * 8]
    table = bc.compare(["mean", "median", "noisy"], rows, truth=truth)
    assert table.index[0] == table["rmse"].idxmin() == "noisy"


def test_a_check_finds_noise_that_grows_with_the_value():
    rows, _ = answers(n_tasks=150)
    prices = rows.assign(label=np.exp(rows["label"]))
    assert "growth_of_noise" in bc.check(bc.NoisyNumbers(log=False).fit(prices)).summary.query("~passed").index


@pytest.mark.parametrize("labels", [[5], [5, 5, 5, 5], [0, 0, 0, 1], [1e-9, 2e-9, 3e-9, 5e-9], [-1e12, 3e12, 0, 1e12]])
def test_few_or_equal_answers_give_values_among_them(labels):
    rows = pd.DataFrame({"task": [1, 1, 2, 2], "worker": ["a", "b"] * 2})[: len(labels)].assign(label=labels)
    assert bc.estimate(rows).values.between(min(labels) - 1e-12, max(labels) + 1e-12).all()


@pytest.mark.parametrize(
    "text",
    [
        "task,worker,label\nx,ann,1250.5\nx,bo,3\ny,ann,-0.25\n",
        "Weights\n\nTask;Worker;Value\nx;ann;1.250,5\nx;bo;3\n;;\ny;ann;-0,25\n",
        'task,worker,guess\nx,ann,"$1,250.50"\nx,bo,$3\ny,ann,-$0.25\n',
        "task\tworker\tanswer\nx\tann\t1 250,5 kg\nx\tbo\t3kg\ny\tann\t-0,25 KG\n",
        "task,ann,bo\nx,1250.5,3\ny,-0.25,\n",
        "respondent,x,y\nann,1250.5,-0.25\nbo,3,\n",
        "photo,ann,bo,mean\nx,1250.5,3,626.75\ny,-0.25,,-0.25\n",
    ],
)
def test_files_as_people_save_them(text, write):
    rows = bc.read_numbers(write(text)).to_frame().sort_values(["task", "worker"])
    assert rows.to_numpy().tolist() == [["x", "ann", 1250.5], ["x", "bo", 3], ["y", "ann", -0.25]]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3 kg", "300 g"], "different units"),
        (["45%", "0.45"], "different units"),
        (["$5k", "5000"], "different units"),
        (["3", "about 4"], "'about 4' is not"),
    ],
)
def test_what_is_no_plain_number_is_refused_by_name(cells, cause):
    with pytest.raises(bc.DataError, match=cause):
        bc.estimate(pd.DataFrame({"task": 1, "worker": ["a", "b"], "label": cells}))


def test_doubtful_columns_and_units_are_refused_and_money_has_no_third_decimal():
    rows = pd.DataFrame({"task": [1, 2], "worker": "a"})
    with pytest.warns(bc.DataWarning, match="thousands separator"):
        assert bc.Numbers.from_frame(rows.assign(price=["1.250 €", "12.000 €"])).values.tolist() == [1250, 12000]
    with pytest.raises(bc.DataError, match="several columns could hold the answers"):
        bc.estimate(rows.assign(value=1, guess=2))
    with pytest.raises(bc.DataError, match="different units"):
        bc.estimate(rows.assign(label="1 kg")).update(rows.assign(label="2 lb"))


def test_the_command_estimates_and_aggregate_points_to_it(run):
    rows, truth = answers()
    (rows := rows.assign(label=(50 + 10 * rows["label"]).round())).to_csv("slider.csv", index=False)
    (50 + 10 * truth[:5]).rename_axis("task").rename("truth").to_csv("gold.csv")
    code, out, _ = run("estimate", "slider.csv", "--gold", "gold.csv", "--save", "fit.nc")
    expected = bc.estimate(bc.Numbers.from_frame(rows, gold=50 + 10 * truth[:5])).tasks()
    assert (code, out.startswith("task,value,value_low,value_high")) == (0, True)
    assert_allclose(pd.read_csv(io.StringIO(out), index_col="task"), expected)
    assert "10 reliable" in run("workers", "fit.nc")[2]
    assert "is for a fit of labels" in run("review", "fit.nc")[2]
    assert "noisy" in run("compare", "slider.csv", "--kind", "numbers", "--truth", "gold.csv")[1]
    assert "bayescrowd estimate" in run("aggregate", "slider.csv", "--model", "mv")[2]


def test_numbers_that_only_name_classes_get_no_such_pointer():
    assert not bc.OneCoin().simulate(n_classes=30, n_tasks=200).data.notices


@pytest.mark.parametrize("name", ["emotion", "moviereviews", "price_vul"])
def test_real_crowds_are_estimated_at_least_as_well_as_by_the_mean(name, sets):
    numbers, truth = (
        bc.read_numbers(sets / name / "label.csv"),
        pd.read_csv(sets / name / "truth.csv", index_col="task"),
    )
    ours, mean = (bc.score(bc.estimate(numbers, model), truth["truth"]) for model in ("auto", "mean"))
    assert ours["rmse"] <= mean["rmse"]
    assert ours["coverage"] >= 0.8
