import pytest

from genofit.genotypes.plink.fam import read_fam


@pytest.fixture
def fam(write):
    """Samples from "FID IID" pairs, and their column 6."""

    def fam(*pairs, phenotypes=None):
        rows = zip(pairs, phenotypes or ["-9"] * len(pairs), strict=True)
        return read_fam(write("".join(f"{pair} 0 0 0 {value}\n" for pair, value in rows), "g.fam"))

    return fam


@pytest.fixture
def samples(fam):
    return fam("f1 007", "f1 1e5", "f2 NA", "f2 Zoë")


@pytest.fixture
def column(write, samples):
    """A table with one column, `y`, that holds these cells for `samples`."""

    def column(*cells):
        rows = zip(samples.iid, cells, strict=True)
        return write("IID\ty\n" + "".join(f"{iid}\t{cell}\n" for iid, cell in rows))

    return column
