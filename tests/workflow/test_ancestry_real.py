"""HapMap 3 on a panel from 1000 Genomes, which has no South Asians and is on another build."""

import needs
import numpy as np
import pandas as pd
import pytest
import runs
from bed_reader import open_bed
from cohorts import write_fileset, write_table
from exports import plink2
from scored import SETTINGS

from genofit.ancestry.axes import fit_axes
from genofit.ancestry.calls import Calls
from genofit.ancestry.norms import fit_norms, sum_residuals
from genofit.ancestry.panel import read_panel_samples, shared_variants
from genofit.genotypes.formats import open_cohort

pytestmark = pytest.mark.acceptance

COVERED = ["CEU", "TSI", "YRI", "LWK", "CHB", "JPT"]
CONTRASTS = {"afr_eas": ("AFR", "EAS"), "eur_afr": ("EUR", "AFR"), "eas_eur": ("EAS", "EUR")}
N_SCORED = 2000


def write_scores(data, folder):
    """Random weights, leaning towards the alleles that are commoner in the first of two groups."""
    rng = np.random.default_rng(25)
    bed = open_bed(data / "reference.bed")
    calls = bed.read()
    group = pd.read_csv(data / "reference.tsv", sep="\t", index_col="IID").ancestry[bed.iid].values
    for name, (high, low) in CONTRASTS.items():
        chosen = np.sort(rng.choice(bed.sid_count, N_SCORED, replace=False))
        difference = calls[group == high].mean(axis=0) - calls[group == low].mean(axis=0)
        columns = {
            "rsID": bed.sid[chosen],
            "effect_allele": bed.allele_1[chosen],
            "other_allele": bed.allele_2[chosen],
            "effect_weight": rng.normal(size=N_SCORED) + 0.15 * difference[chosen],
        }
        write_table(folder / f"{name}.txt", pd.DataFrame(columns))
    return {name: {"path": folder / f"{name}.txt"} for name in CONTRASTS}


def write_without_a_fifth(data, prefix):
    bed = open_bed(data / "target.bed")
    kept = np.random.default_rng(5).permutation(bed.sid_count) % 5 > 0
    labels = ("chromosome", "sid", "bp_position", "allele_1", "allele_2")
    properties = {name: getattr(bed, name)[kept] for name in labels}
    write_fileset(prefix, bed.read()[:, kept], fid=bed.fid, iid=bed.iid, **properties)


@pytest.fixture(scope="module")
def populations():
    path = needs.cohort("ancestry") / "target.tsv"
    return pd.read_csv(path, sep="\t", index_col="IID").population


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = needs.cohort("ancestry")
    folder = tmp_path_factory.mktemp("ancestry")
    write_without_a_fifth(data, folder / "sparse")
    export = ["--export", "vcf", "id-paste=iid", "--out", folder / "alone"]
    fam = pd.read_csv(data / "target.fam", sep=r"\s+", header=None, dtype=str)
    fam.iloc[[400], :2].to_csv(folder / "alone.txt", sep=" ", header=False, index=False)
    plink2("--bfile", data / "target", "--keep", folder / "alone.txt", *export)
    config = {
        "trained": write_scores(data, folder),
        "ancestry": {"reference": data / "reference", "groups": data / "reference.tsv"},
        "predict": {
            "whole": {"genotypes": data / "target", "match_by": "id"},
            "sparse": {"genotypes": folder / "sparse", "match_by": "id", "min_match": 0.7},
            "alone": {"genotypes": folder / "alone.vcf"},
        },
    }
    return runs.run(folder, config)


def by_population(run, table, populations):
    return run.table(table).set_index("IID").groupby(populations)


@pytest.mark.parametrize("cohort", ["whole", "sparse"])
def test_z_is_near_standard_in_the_populations_that_the_panel_covers(run, populations, cohort):
    """Four components do not part CHB from JPT, or YRI from LWK, so a rare mean is over 0.35."""
    tables = [
        by_population(run, f"scores/{cohort}/{name}/{name}", populations) for name in CONTRASTS
    ]
    means = np.array([table.z.mean()[COVERED] for table in tables])
    sds = np.array([table.z.std()[COVERED] for table in tables])
    print(f"|mean| {np.abs(means).max(axis=1).round(2)}, SD {sds.min():.2f} to {sds.max():.2f}")
    assert np.sum(np.abs(means) > 0.35) <= 1
    assert 0.75 < sds.min() <= sds.max() < 1.3


@pytest.mark.parametrize(("n_components", "least_share"), [(4, 0.85), (10, 0.95)])
@pytest.mark.parametrize("present_share", [1, 0.8])
def test_most_scores_are_standard_in_all_six_populations(
    populations, present_share, n_components, least_share
):
    """Each of 200 scores has random weights, and differs by over 1 SD between the populations."""
    data = needs.cohort("ancestry")
    rng = np.random.default_rng(2026)
    panel, cohort = open_cohort(str(data / "reference")), open_cohort(str(data / "target"))
    members = read_panel_samples(data / "reference.tsv", panel.samples, n_components)
    settings = SETTINGS | {"match_by": "id"}
    alleles = shared_variants(panel.variants, cohort.variants, settings, "new")
    present = np.flatnonzero(rng.random(len(alleles[0].rows)) < present_share)
    in_panel = Calls.of_cohort(panel, alleles[0], members.indices).take(present)
    in_cohort = Calls.of_cohort(cohort, alleles[1], np.arange(cohort.shape[1])).take(present)
    axes, panel_projection = fit_axes(in_panel, n_components, "new")
    coordinates = axes.project(in_cohort).coordinates

    weights = rng.normal(size=(len(present), 1200)) * (rng.random((len(present), 1200)) < 0.3)
    population = populations[cohort.samples.iid].to_numpy()
    raw = pd.DataFrame(in_cohort.read(np.arange(len(present))).clip(0).T @ weights).groupby(
        population
    )
    gap = np.ptp(raw.mean().loc[COVERED].to_numpy(), axis=0) / raw.std().loc[COVERED].mean()
    weights = weights[:, np.flatnonzero(gap > 1)[:200]]
    assert weights.shape[1] == 200
    norms, spread, _ = fit_norms(in_panel, panel_projection.coordinates, weights)
    z = spread.z(sum_residuals(in_cohort, coordinates, weights, norms), coordinates)
    by_group = pd.DataFrame(z).groupby(population)
    means, sds = by_group.mean().loc[COVERED].abs(), by_group.std().loc[COVERED]
    means_hold = means.max() < 0.35
    sds_hold = (sds.min() > 0.75) & (sds.max() < 1.3)
    print(
        f"means {means_hold.mean():.1%}, SDs {sds_hold.mean():.1%}, worst {means.max().max():.2f}"
    )
    assert (means_hold & sds_hold).mean() >= least_share


@pytest.mark.parametrize("cohort", ["whole", "sparse"])
def test_south_asians_are_outside_and_get_no_percentile(run, populations, cohort):
    outside = by_population(run, f"ancestry/{cohort}", populations).outside.mean()
    print(outside.round(3).to_dict())
    assert outside["GIH"] > 0.9
    assert (outside[COVERED] < 0.05).all()
    percentile = run.table(f"scores/{cohort}/afr_eas/afr_eas").percentile
    assert percentile.isna().equals(run.table(f"ancestry/{cohort}").outside)


@pytest.mark.parametrize("name", CONTRASTS)
def test_a_person_has_the_same_z_alone_in_a_vcf(run, name):
    alone = run.table(f"scores/alone/{name}/{name}").set_index("IID")
    among_all = run.table(f"scores/whole/{name}/{name}").set_index("IID").loc[alone.index]
    print(f"difference {abs(alone.z - among_all.z).item():.1g}")
    np.testing.assert_allclose(alone.z, among_all.z, atol=1e-6)
