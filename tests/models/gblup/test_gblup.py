"""Against plain NumPy over records, and against known truths."""

from dataclasses import replace

import mixed_models as plain
import numpy as np
import pytest
from cohorts import random_calls
from fits import fit_genome
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import r2_score
from stores import genotypes_of, study_of

from genofit.models import kinship
from genofit.models.gblup import reml
from genofit.models.gblup.reduced import reduce_records
from genofit.models.gblup.solution import Blup, solve_together
from genofit.models.gblup.variances import Genetics, fit_components
from genofit.models.kernel import BANDWIDTHS
from genofit.study.records import Records
from genofit.tables.labels import Labels
from genofit.tables.phenotypes import Trait
from genofit.tables.records import sample_means

N = 150


@pytest.fixture(scope="module")
def genotypes(tmp_path_factory):
    return genotypes_of(tmp_path_factory.mktemp("g"), random_calls(np.random.default_rng(0), N, 90))


@pytest.fixture(scope="module")
def related(genotypes):
    z = genotypes.standardised()
    return z.T @ z / len(z)


def genetic(genotypes, rng, *shape):
    return rng.normal(size=(*shape, genotypes.n_variants)) @ genotypes.standardised() / 90**0.5


def trial(genotypes, seed=0):
    """Weighted plots in blocks and sites, of all but ten samples; some lack a value or block."""
    rng = np.random.default_rng(seed)
    sample, sex = rng.integers(10, N, size=420), rng.integers(2, size=N)
    site, block = rng.integers(4, size=420), rng.integers(-1, 25, size=420)
    weight, sites = rng.uniform(0.5, 4, 420), np.eye(4)[site]
    y = (genetic(genotypes, rng) + rng.normal(0, 0.6, N) + sex)[sample] + 2 * site + 100
    y += np.append(rng.normal(0, 0.7, 25), 0)[block] + rng.normal(size=420) / weight**0.5
    y[::23] = np.nan
    random = {"block": Labels(list(map(str, range(25))), block)}
    records = Records(sample, weight, random, {}, np.arange(1, 5), sites)
    study = study_of(np.arange(N) % 4, 3, np.column_stack([sex, np.full((N, 4), 0.25)]))
    return replace(study, given_records=records), trait_of(y, records)


def trait_of(y, records, name="t", binary=False):
    return Trait(name, sample_means(y, records.sample, records.weight, N), binary, records=y)


def test_the_relationships_are_the_same_from_any_jobs(genotypes, related, tmp_path, monkeypatch):
    monkeypatch.setattr(kinship, "TILE", 64)
    folders, runs = [tmp_path / "a", tmp_path / "b"], [slice(0, 40), slice(40, 50), slice(50, 90)]
    for start, folder in enumerate(folders):
        folder.mkdir()
        np.save(folder / kinship.FILE, kinship.partial_sum(genotypes, runs[start::2], 2))
    assert_allclose(kinship.load_kinship(folders, 90), related, atol=1e-5)


def test_dask_never_serialises_the_growing_sum(genotypes, monkeypatch):
    serialised = []

    def state(total):
        serialised.append(total)
        return vars(total)

    monkeypatch.setattr(kinship._Total, "__getstate__", state, raising=False)
    kinship.partial_sum(genotypes, [slice(0, 40)], 1)
    assert not serialised


def test_records_weights_and_random_effects_equal_plain_reml(genotypes, related, tmp_path):
    study, trait = trial(genotypes)
    [found] = fit_genome("gblup", genotypes, study, [trait], tmp_path)
    records, x, y = study.records, study.record_design, trait.records
    sample, block = records.sample, records.random["block"].codes
    noise = np.diag(1 / records.weight)
    matrices = [related[np.ix_(sample, sample)], plain.same(block) * (block >= 0)]
    matrices += [plain.same(sample), noise]
    for fit, held_out in enumerate(study.splits.held_out):
        rows = study.record_splits.training_rows(y, held_out)
        own = [each[np.ix_(rows, rows)] for each in matrices]
        variances = plain.reml(own, x[rows], y[rows])
        p, fixed = plain.projection(np.tensordot(variances, own, 1), x[rows])
        cross = variances[0] * related[:, sample[rows]]
        value = cross @ p @ y[rows]
        expected = (
            x @ fixed @ y[rows] + value[sample] + variances[1] * matrices[1][:, rows] @ p @ y[rows]
        )
        held = study.record_splits.fold == fit
        assert_allclose(
            found.by_record[held & ~np.isnan(y)], expected[held & ~np.isnan(y)], atol=2e-4
        )
    assert_allclose(found.genetic_value, value, atol=2e-4)
    assert_allclose(found.weights @ genotypes.standardised(), value, atol=2e-4)
    reliability = np.sum(cross @ p * cross, axis=1) / (variances[0] * related.diagonal())
    assert_allclose(found.reliability, reliability, atol=2e-4)
    own[-1] = np.eye(rows.sum()) / records.weight[rows].mean()
    table = found.tables["variance"]
    assert [row["component"] for row in table] == ["genetic", "block", "lasting", "residual"]
    assert_allclose([row["share"] for row in table], plain.shares(variances, own), atol=1e-4)
    means = sample_means(found.by_record + 0 * y, sample, records.weight, N)
    assert_allclose(found.predicted[~np.isnan(means)], means[~np.isnan(means)])
    assert np.isfinite(found.predicted).all()


def test_the_gaussian_kernel_equals_plain_reml(genotypes, related, tmp_path):
    rng, study = np.random.default_rng(1), study_of(np.arange(N) % 3, 3, np.empty((N, 0)))
    y = genetic(genotypes, rng) + genetic(genotypes, rng) ** 2 + 0.3 * rng.normal(size=N)
    [found] = fit_genome(
        "gblup", genotypes, study, [Trait("t", y, False)], tmp_path, kernel="gaussian"
    )
    distance = related.diagonal()[:, None] + related.diagonal() - 2 * related
    kernels = [np.exp(-h * distance / distance.mean()) for h in BANDWIDTHS]
    variances, centre = plain.reml([*kernels, np.eye(N)], np.ones((N, 1)), y), np.eye(N) - 1 / N
    cross = centre @ np.tensordot(variances[:-1], kernels, 1) @ centre
    p, _ = plain.projection(cross + variances[-1] * np.eye(N), np.ones((N, 1)))
    assert_allclose(found.genetic_value, cross @ p @ y, atol=2e-3)
    assert_allclose(found.reliability, np.sum(cross @ p * cross, 1) / cross.diagonal(), atol=2e-3)
    assert found.weights is None and np.isnan(found.breeding_value).all()
    assert [row["component"] for row in found.tables["variance"]] == ["kernel", "residual"]


def test_a_large_fits_shortcuts_end_near_the_maximum(genotypes, related, monkeypatch):
    study, trait = trial(genotypes)
    data = reduce_records(study, trait.records, ~np.isnan(trait.records))
    exact = fit_components(data, Genetics.of(related, True)).estimates
    monkeypatch.setattr(reml, "LARGE", 10)
    gap = fit_components(data, Genetics.of(related, True)).estimates.values - exact.values
    assert 0 < gap @ exact.information @ gap < 0.1**2


def test_reliabilities_and_intervals_mean_what_they_say(tmp_path):
    rng, n = np.random.default_rng(2), 300
    z = genotypes_of(tmp_path, random_calls(rng, n, 200)).standardised()
    related, study = z.T @ z / 200, study_of(np.zeros(n, int), 1, np.empty((n, 0)))
    genetics, trains, found = Genetics.of(related, True), np.arange(n) < 240, []
    for heritability in rng.uniform(0.2, 0.8, 150):
        truth = rng.normal(0, (heritability / 200) ** 0.5, 200) @ z
        y = truth + rng.normal(0, (1 - heritability) ** 0.5, n)
        components = fit_components(reduce_records(study, y, trains), genetics)
        solution, row = Blup([components], genetics, n), components.rows()[0]
        value = solution.effects(0).additive
        claimed = solution.kernel_fit(0, True).reliabilities(related[:, trains], related.diagonal())
        gaps = [
            claimed[s].mean() - np.corrcoef(value[s], truth[s])[0, 1] ** 2
            for s in (trains, ~trains)
        ]
        found.append([*gaps, row["share_low"] < heritability < row["share_high"]])
    *gaps, coverage = np.mean(found, axis=0)
    print(gaps, coverage)
    assert np.abs(gaps).max() < 0.03
    assert 0.9 <= coverage <= 0.98


def sites(genotypes, n_traits, seed=3):
    rng = np.random.default_rng(seed)
    values = genetic(genotypes, rng) + 0.5 * genetic(genotypes, rng, n_traits)
    values += 0.5 * rng.normal(size=N) + 0.7 * rng.normal(size=values.shape)
    values = np.where(rng.random(values.shape) < 0.2, np.nan, values) * rng.uniform(
        1, 9, (n_traits, 1)
    )
    traits = [Trait(f"t{k}", each, False) for k, each in enumerate(values)]
    study = study_of(np.arange(N) % 3, 3, np.empty((N, 0)))
    by_trait = {trait.name: (np.arange(N) + k) % 3 for k, trait in enumerate(traits)}
    return replace(study, splits=replace(study.splits, by_trait=by_trait)), traits


def test_a_joint_fit_is_the_blup_under_its_covariances(genotypes, related):
    (study, traits), genetics = sites(genotypes, 3), Genetics.of(related, True)
    data = [reduce_records(study, t.values, ~np.isnan(t.values)) for t in traits]
    alone = [fit_components(each, genetics) for each in data]
    solution = solve_together(alone, genetics, np.random.default_rng(0))
    scale = np.array([each.scale for each in data])
    g, r = (each * np.outer(scale, scale) for each in (solution.genetic, solution.residual))
    g, r = np.kron(g, solution.kernel.linear * related), np.kron(r, np.eye(N))
    y = np.concatenate([trait.values for trait in traits])
    seen, x = ~np.isnan(y), np.kron(np.eye(3), np.ones((N, 1)))
    p, fixed = plain.projection((g + r)[np.ix_(seen, seen)], x[seen])
    for k in range(3):
        effects, own = solution.effects(k), slice(k * N, (k + 1) * N)
        assert_allclose(effects.additive, g[own, seen] @ p @ y[seen], atol=1e-6)
        assert_allclose(effects.borrowed, r[own, seen] @ p @ y[seen], atol=1e-6)
        assert_allclose(effects.fixed, (fixed @ y[seen])[k], atol=1e-6)
        fit, known = solution.kernel_fit(k, True), np.sum(g[own, seen] @ p * g[own, seen], axis=1)
        found = fit.reliabilities(related[:, fit.trained], related.diagonal())
        assert_allclose(found, known / g.diagonal()[own], atol=1e-4)


@pytest.mark.parametrize("n_traits", [4, 9])
def test_sites_fitted_jointly_beat_each_alone(genotypes, tmp_path, n_traits):
    study, traits = sites(genotypes, n_traits)
    joint = fit_genome("gblup", genotypes, study, traits, tmp_path, joint=True)
    alone = [fit_genome("gblup", genotypes, study, [trait], tmp_path)[0] for trait in traits]

    def mean_r2(found):
        pairs = zip(traits, found, strict=True)
        return np.mean(
            [r2_score(t.values[k := ~np.isnan(t.values)], f.predicted[k]) for t, f in pairs]
        )

    assert mean_r2(joint) > mean_r2(alone) + 0.12
    rows = [row for each in joint for row in each.tables["correlations"]]
    assert len(rows) == n_traits * (n_traits - 1) / 2
    assert np.mean([row["genetic"] for row in rows]) == pytest.approx(0.8, abs=0.15)
    assert np.mean([row["residual"] for row in rows]) == pytest.approx(0.34, abs=0.15)


def test_a_held_out_record_never_touches_its_joint_prediction(genotypes, tmp_path):
    study, traits = sites(genotypes, 3)
    held = [study.splits.of(trait.name).fold == 1 for trait in traits]
    changed = [
        replace(t, values=np.where(h, 9 - t.values, t.values))
        for t, h in zip(traits, held, strict=True)
    ]
    before, after = (
        fit_genome("gblup", genotypes, study, each, tmp_path, joint=True)
        for each in (traits, changed)
    )
    for trait, own, a, b in zip(traits, held, before, after, strict=True):
        assert np.array_equal(a.predicted == b.predicted, own & ~np.isnan(trait.values))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("estimator", "params"),
    [("gblup", {}), ("gblup", {"kernel": "gaussian", "joint": True}), ("blend", {})],
)
def test_held_out_plots_never_touch_their_predictions(
    genotypes, tmp_path, estimator, params, binary
):
    study, trait = trial(genotypes)
    y = np.where(np.isnan(trait.records), np.nan, trait.records > 104) if binary else trait.records
    held, others = study.record_splits.fold == 1, [replace(trait, name="other")] * len(params)

    def fit(values, folder):
        traits = [trait_of(values, study.records, binary=binary), *others[:1]]
        return fit_genome(estimator, genotypes, study, traits, tmp_path / folder, **params)[0]

    before, after = fit(y, "a"), fit(np.where(held, 1 - y, y), "b")
    known = ~np.isnan(y)
    assert np.array_equal((before.by_record == after.by_record)[known], held[known])
    assert np.array_equal(before.baseline[held & known], after.baseline[held & known])
    assert r2_score(y[known], before.by_record[known]) > r2_score(y[known], before.baseline[known])
    if before.weights is not None:
        assert_allclose(before.weights @ genotypes.standardised(), before.breeding_value, atol=1e-5)


def test_left_out_values_equal_refits_without_each_sample(genotypes, related):
    rng = np.random.default_rng(4)
    study, y = study_of(np.zeros(N, int), 1, rng.normal(size=(N, 2))), genetic(genotypes, rng)
    y, genetics = y + rng.normal(size=N), Genetics.of(related, True)
    components = fit_components(reduce_records(study, y, np.ones(N, bool)), genetics)
    found, (g, e) = Blup([components], genetics, N).left_out(0), components.estimates.values
    for sample in range(5):
        rest = np.arange(N) != sample
        p, _ = plain.projection(
            g * related[np.ix_(rest, rest)] + e * np.eye(N - 1), study.design[rest]
        )
        assert found[sample] == pytest.approx(g * related[sample, rest] @ p @ y[rest])


def test_probabilities_are_calibrated(tmp_path):
    rng, n = np.random.default_rng(5), 1200
    genotypes = genotypes_of(tmp_path, random_calls(rng, n, 90))
    y = (rng.random(n) < expit(1.5 * genetic(genotypes, rng) - 1)).astype(float)
    study = study_of(np.arange(n) % 3, 3, np.empty((n, 0)))
    [found] = fit_genome("gblup", genotypes, study, [Trait("t", y, True)], tmp_path)
    assert np.polyfit(found.predicted, y, 1) == pytest.approx([1, 0], abs=0.12)


@pytest.mark.parametrize("estimator", ["gblup", "blend"])
def test_a_trait_that_the_covariates_explain_gets_no_genetic_values(genotypes, tmp_path, estimator):
    age = np.random.default_rng(6).normal(size=(N, 1))
    study, trait = study_of(np.arange(N) % 3, 3, age), Trait("t", 3 + age[:, 0], False)
    [found] = fit_genome(estimator, genotypes, study, [trait], tmp_path)
    assert_allclose(found.predicted, trait.values, atol=1e-8)
    assert_allclose(found.genetic_value, 0, atol=1e-8)
