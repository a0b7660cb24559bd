"""Warnings that a kernel may take an environment for genetics."""

import numpy as np
import pytest
from stores import study_of

from genofit.models.fit import variance_row
from genofit.models.gblup.confounding import (
    warn_of_doubtful_kernel,
    warn_of_doubtful_share,
    warn_of_families,
)
from genofit.notices import DOUBTFUL_KERNEL_SHARE, DOUBTFUL_NONADDITIVE_SHARE, notice_of
from genofit.tables.labels import Labels

N = 100
FAMILY = np.arange(N) // 10
SIBS = (np.eye(N) + (FAMILY[:, None] == FAMILY)) / 2
NONE = np.empty((N, 0))
SEX = (FAMILY % 2.0)[:, None]
FAMILIES = np.eye(10)[FAMILY][:, 1:]


@pytest.mark.parametrize(
    ("kinship", "fixed", "random", "warns"),
    [
        (SIBS, NONE, None, True),
        (SIBS, SEX, None, True),
        (SIBS, FAMILIES, None, False),
        (SIBS, NONE, FAMILY, False),
        (SIBS, NONE, np.arange(N) % 10, True),
        (np.eye(N), NONE, None, False),
    ],
)
def test_families_that_no_covariate_names_are_warned_of(caplog, kinship, fixed, random, warns):
    columns = {} if random is None else {"trial": Labels.of(random.astype(str))}
    warn_of_families("blend", kinship, study_of(fixed, random=columns))
    assert ("no covariate names their families" in caplog.text) == warns


@pytest.mark.parametrize(
    ("share", "warns"), [((0.2, 0, 1), True), ((0, 0, 1), False), ((0.2, 0.1, 0.3), False)]
)
def test_a_notable_share_with_a_wide_interval_is_warned_of(caplog, share, warns):
    rows = [variance_row("genetic", 0.3, 0, 1), variance_row("nonadditive", *share)]
    warn_of_doubtful_share("yield", rows)
    assert ("may be far too high" in caplog.text) == warns
    notices = [(notice.kind, notice.trait) for notice in map(notice_of, caplog.records)]
    assert notices == ([(DOUBTFUL_NONADDITIVE_SHARE, "yield")] if warns else [])


@pytest.mark.parametrize(
    ("row", "warns"),
    [
        (("kernel", 0.9, 0, 1), True),
        (("kernel", 0.4, 0.3, 0.5), False),
        (("genetic", 0.9, 0, 1), False),
    ],
)
def test_a_kernel_that_may_be_noise_is_warned_of(caplog, row, warns):
    warn_of_doubtful_kernel("yield", [variance_row(*row)])
    notices = [(notice.kind, notice.trait) for notice in map(notice_of, caplog.records)]
    assert notices == ([(DOUBTFUL_KERNEL_SHARE, "yield")] if warns else [])
