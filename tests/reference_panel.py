"""A reference panel and a cohort whose allele frequencies, and so whose true z, are known."""

import numpy as np
import pandas as pd
from cohorts import write_fileset, write_table
from verification.populations import Populations, with_missing

N_VARIANTS = 1200
NAMES = np.array(["north", "<south>"])
IDS = np.char.add("v", np.arange(N_VARIANTS).astype(str))
POSITIONS = 1000 * (1 + np.arange(N_VARIANTS))
IN_PANEL = np.arange(N_VARIANTS) % 20 > 0
N_KNOWN = 40  # of the cohort's samples; one more is of a population that the panel lacks


class World:
    """A panel that lacks some variants, and writes the others backwards with swapped alleles."""

    def __init__(self, folder):
        self.folder = folder
        self.rng = np.random.default_rng(9)
        self.populations = Populations.drifted(N_VARIANTS, [0.1, 0.1, 0.4], self.rng)
        groups = np.arange(600) % 2
        rows = np.flatnonzero(IN_PANEL)[::-1]
        iids = [f"p{i}" for i in range(len(groups))]
        swapped = 2 - self.draw(groups)
        self.write("panel", swapped, rows, iid=iids, alleles=("G", "A"))
        write_table(folder / "groups.tsv", pd.DataFrame({"IID": iids, "group": NAMES[groups]}))
        self.ancestry = {"reference": folder / "panel", "groups": folder / "groups.tsv", "pcs": 2}

        self.groups = np.append(np.arange(N_KNOWN) % 2, 2)
        self.calls = with_missing(self.draw(self.groups), 0.1, self.rng)
        self.write("clinic", self.calls, iid=[f"c{i}" for i in range(len(self.groups))])
        difference = self.populations.frequencies[:, 0] - self.populations.frequencies[:, 1]
        self.weights = self.rng.normal(size=N_VARIANTS) + difference

    def draw(self, groups):
        return self.populations.draw(self.populations.unmixed(groups), self.rng)

    def write(self, name, calls, rows=slice(None), alleles=("A", "G"), **samples):
        values = np.where(calls < 0, np.nan, calls)[rows].T
        labels = {"sid": IDS[rows], "bp_position": POSITIONS[rows]}
        for key, allele in zip(("allele_1", "allele_2"), alleles, strict=True):
            labels[key] = [allele] * values.shape[1]
        write_fileset(self.folder / name, values, **labels, **samples)

    def write_score(self, **columns):
        table = {"rsID": IDS, "chr_name": 1, "chr_position": POSITIONS, "effect_allele": "A"}
        table |= {"other_allele": "G", "effect_weight": self.weights}
        return write_table(self.folder / "pgs.txt", pd.DataFrame(table | columns))

    def true_z(self, weights, is_recessive=False):
        """Of the cohort, on the variants that the panel has."""
        frequency = self.populations.frequencies[:, self.groups]
        recessive = np.reshape(is_recessive, (-1, 1))
        values = np.where(recessive, self.calls == 2, self.calls)
        mean = np.where(recessive, frequency**2, 2 * frequency)
        variance = np.where(recessive, mean * (1 - mean), mean * (1 - frequency))
        counts = IN_PANEL[:, None] & (self.calls >= 0)
        return weights @ (counts * (values - mean)) / np.sqrt(weights**2 @ (counts * variance))
