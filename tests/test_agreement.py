import krippendorff
import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import table, unanimous


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
def test_alpha_matches_another_program_on_ratings_with_gaps(level):
    rng = np.random.default_rng(0)
    ratings = np.array([1, 2, 4, 9])[(rng.integers(4, size=(60, 1)) + rng.integers(-1, 2, (60, 5))).clip(0, 3)]
    ratings = np.where(rng.random(ratings.shape) < [0, 0.5, 0.5, 0.5, 0.5], np.nan, ratings)
    found = bc.agreement(bc.Votes.from_wide(pd.DataFrame(ratings), order=[0, 1, 2, 3, 4, 9]))
    assert found[f"alpha_{level}"] == pytest.approx(krippendorff.alpha(ratings.T, level_of_measurement=level))
    assert found["n_tasks"] == (np.isfinite(ratings).sum(axis=1) > 1).sum() < 60


def test_only_a_scale_has_an_ordinal_alpha():
    assert bc.agreement(unanimous("abc")) == {"alpha_nominal": 1, "observed": 1, "n_tasks": 3}


def test_agreement_needs_two_votes_and_two_labels():
    assert np.isnan(bc.agreement(unanimous("aaa"))["alpha_nominal"])
    with pytest.raises(bc.DataError, match="no task has two votes"):
        bc.agreement(table([1, 2], "ann", ["a", "b"]))


def test_comparisons_agree_whichever_side_an_item_is_on():
    rows = [("x", "y", "x", 2), ("y", "x", "x", 1), ("x", "z", "z", 1), ("z", "x", "tie", 1), ("y", "z", "z", 2)]
    pairs = bc.Comparisons.from_frame(pd.DataFrame(rows, columns=["left", "right", "winner", "count"]))
    tallies = np.tile([[3, 0, 0], [0, 1, 1], [0, 0, 2]], (2, 1))
    tallies[3:] = tallies[3:, ::-1]  # Each pair read in both directions, which doubles the 7 votes.
    doubled = krippendorff.alpha(value_counts=tallies, level_of_measurement="ordinal")
    assert 1 - bc.agreement(pairs)["alpha_ordinal"] == pytest.approx((1 - doubled) * (6 / 7) / (13 / 14))
