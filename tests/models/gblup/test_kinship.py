"""Genomic relationships, and what a fit says of new samples through them."""

import mixed_models as plain
import numpy as np
import pytest
from fits import fit_traits
from numpy.testing import assert_allclose
from trials import N, simple

from genofit.models import kernel, kinship
from genofit.models.interactions import dosage_reader, total_values
from genofit.models.kernel import KernelFit


def test_the_relationships_are_the_same_from_any_jobs(genotypes, related, tmp_path, monkeypatch):
    monkeypatch.setattr(kinship, "TILE", 64)
    folders = [tmp_path / "a", tmp_path / "b"]
    runs = [slice(0, 40), slice(40, 50), slice(50, 90)]
    for start, folder in enumerate(folders):
        folder.mkdir()
        np.save(folder / kinship.FILE, kinship.partial_sum(genotypes, runs[start::2], 2))
    assert_allclose(kinship.load_kinship(folders, 90), related, atol=1e-5)
    assert_allclose(kinship.kinship_matrix(genotypes, threads=2), related, atol=1e-5)


def test_dask_never_serialises_the_growing_sum(genotypes, monkeypatch):
    serialised = []

    def state(total):
        serialised.append(total)
        return vars(total)

    monkeypatch.setattr(kinship._GrowingSum, "__getstate__", state, raising=False)
    kinship.partial_sum(genotypes, [slice(0, 40)], 1)
    assert not serialised


def test_the_matrix_is_not_copied_when_all_are_genotyped(related):
    assert kinship.with_ungenotyped(related, N) is related


def test_an_absent_variant_adds_only_to_a_new_samples_relationship_with_itself(genotypes):
    z = genotypes.standardised()
    new = z[:, :20]
    blocks = ((new[variants], z[variants]) for variants in (slice(0, 30), slice(30, 70)))
    related, self_related = kinship.relate(blocks, n_variants=90)
    assert_allclose(related, new[:70].T @ z[:70] / 90, atol=1e-12)
    assert_allclose(self_related, (np.sum(new[:70] ** 2, axis=0) + 20) / 90)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("estimator", "params"), [("gblup", {"kernel": "gaussian"}), ("blend", {})]
)
def test_a_saved_kernel_gives_the_studys_samples_their_own_values(
    genotypes, related, tmp_path, monkeypatch, estimator, params, binary
):
    monkeypatch.setattr(kernel, "ENTRIES_AT_ONCE", 40 * N)
    rng = np.random.default_rng(1)
    y = rng.normal(size=N) @ np.linalg.cholesky(plain.gaussian(related, 1)).T
    y += 3 * genotypes.standardised()[:6].reshape(2, 3, N).prod(axis=0).mean(axis=0)
    if binary:
        y = (y > np.median(y)).astype(float)
    y[:20] = np.nan
    study, trait = simple(y, binary=binary)
    [fits] = fit_traits(estimator, genotypes, study, [trait], tmp_path, **params)
    final = fits[-1]

    np.savez(tmp_path / "kernel.npz", **final.kernel.arrays())
    with np.load(tmp_path / "kernel.npz") as arrays:
        released_names = "linear curved unit pure trained own alpha centre precision"
        assert set(arrays) - {"known_share"} == set(released_names.split())
        saved = KernelFit.from_arrays(arrays.__getitem__)
    nonadditive, reliability = saved.predict(related[:, saved.trained], related.diagonal())
    assert np.ptp(nonadditive) > 0.1
    nonadditive += total_values(final.interactions, dosage_reader(genotypes))
    assert_allclose(nonadditive, final.nonadditive, atol=1e-9)
    assert_allclose(reliability, final.reliability, atol=1e-5)
