"""Which individuals `breeding.candidates` means."""

import numpy as np
import pytest

from genofit.breeding.listed import find_listed
from genofit.errors import UserError
from genofit.notices import collecting

# Line a is in two cohorts, one of which has no families. Two families have a line b.
FID = np.array(["f", "f", "g", "0", "0"], object)
IID = np.array(["a", "b", "b", "a", "c"], object)


def test_an_id_picks_its_individual_in_every_cohort_and_an_unknown_one_is_named():
    with collecting() as notices:
        assert find_listed(["a", "c", "z"], FID, IID).tolist() == [True, False, False, True, True]
    assert [notice.ids[0] for notice in notices] == ["z"]


def test_an_iid_of_two_families_needs_a_file_with_both_ids(tmp_path):
    with pytest.raises(UserError, match="Name a file"):
        find_listed(["b"], FID, IID)
    (tmp_path / "ids.txt").write_text("FID IID\ng b\nf a\n")
    assert find_listed(str(tmp_path / "ids.txt"), FID, IID).tolist() == [
        True,
        False,
        True,
        True,
        False,
    ]
