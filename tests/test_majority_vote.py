import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import assert_fits_equal, table

ROWS = table([0, 0, 0, 1, 1, 1, 2, 2], list("abcabcab"), list("xyyxyyyx"))


def test_probabilities_are_vote_shares_and_a_tie_goes_to_the_first_class():
    fit = bc.MajorityVote().fit(ROWS)
    assert_allclose(fit.probabilities, [[1 / 3, 2 / 3], [1 / 3, 2 / 3], [0.5, 0.5]])
    assert fit.labels.tolist() == ["y", "y", "x"]
    assert fit.converged
    assert fit.log_density is None


def test_gold_weights_favour_the_workers_who_got_gold_right(tmp_path):
    fit = bc.MajorityVote(weights="gold").fit(bc.Votes.from_frame(ROWS, gold={0: "x"}))
    right, wrong = (1 + 2 / 5) / 2, (0 + 2 / 5) / 2
    assert_allclose(fit.probabilities.sel(label="x"), [1, right / (right + 2 * wrong), wrong / (right + wrong)])
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)


def test_what_it_cannot_do_is_explained():
    with pytest.raises(bc.DataError, match="needs gold"):
        bc.MajorityVote(weights="gold").fit(ROWS)
    with pytest.raises(bc.DataError, match="no posterior"):
        bc.aggregate(ROWS, "mv", "posterior")
    with pytest.raises(bc.DataError, match="no likelihood"):
        bc.MajorityVote().fit(ROWS).posterior_predictive()


def test_errors_on_web_match_zhou_et_al(public_data):
    web = bc.datasets.load("web")
    scores = bc.score(bc.MajorityVote().fit(web.data), web.truth)
    assert [round(scores[name], 3) for name in ("l0", "l1", "l2", "n_tasks")] == [0.269, 0.428, 0.930, 2653]
