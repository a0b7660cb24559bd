"""When a kernel's share of the variance is too uncertain for the reliabilities that rest on it."""

from genofit.outputs import Row

KERNEL_COMPONENTS = ("nonadditive", "kernel")
# A kernel's share is doubtful if it is above the first, and its interval wider than the second.
NOTABLE_SHARE = 0.05
WIDE_INTERVAL = 0.5


def is_doubtful_share(row: Row) -> bool:
    """Return whether a row of variance.tsv gives a kernel a notable, but very uncertain, share."""
    if row["component"] not in KERNEL_COMPONENTS:
        return False
    is_wide = row["share_high"] - row["share_low"] > WIDE_INTERVAL
    return bool(row["share"] > NOTABLE_SHARE and is_wide)
