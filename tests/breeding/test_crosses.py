"""Crosses, their SD and their coancestry, against plain formulas over all pairs of markers."""

from itertools import combinations

import numpy as np
import pytest

from genofit.breeding import crosses, dosages
from genofit.breeding.coancestry import genomic_coancestry, set_unrelated
from genofit.breeding.index import weights_per_unit
from genofit.breeding.parents import choose_parents
from genofit.breeding.segregation import NO_CHROMOSOME, GeneticMap, find_inbred, segregation_of
from genofit.breeding.spool import DosageSpool

N_LINES = 12
N_MARKERS = 60


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that chromosomes and lists of crosses run over the ends of blocks."""
    monkeypatch.setattr(dosages, "BLOCK_VARIANTS", 7)
    monkeypatch.setattr(crosses, "FIRST_PARENTS_AT_ONCE", 5)


@pytest.fixture
def lines():
    """Markers × lines, out of the map's order. Line 3 is not inbred, and some calls are missing."""
    rng = np.random.default_rng(1)
    calls = 2.0 * rng.integers(2, size=(N_MARKERS, N_LINES))
    calls[:7, 3] = 1
    calls[:6, 4] = 1
    calls[rng.integers(10, N_MARKERS, 15), rng.integers(5, N_LINES, 15)] = np.nan
    chromosome = rng.integers(3, size=N_MARKERS)
    cm = rng.integers(0, 40, N_MARKERS) * 3.0  # some markers share a place
    chromosome[:2] = NO_CHROMOSOME
    cm[2:4] = np.nan
    return calls, GeneticMap(chromosome, cm), rng.normal(size=N_MARKERS)


def plain_sd(first, second, effects, genetic_map):
    distance = np.abs(genetic_map.cm[:, None] - genetic_map.cm)
    recombination = (1 - np.exp(-distance / 50)) / 2
    is_linked = genetic_map.chromosome[:, None] == genetic_map.chromosome
    is_linked &= (genetic_map.chromosome >= 0) & ~np.isnan(distance)
    recombination = np.where(is_linked, recombination, 0.5)
    np.fill_diagonal(recombination, 0)
    differences = effects * (first - second) / 2
    return np.sqrt(differences @ (1 - 2 * recombination) @ differences)


def test_crosses_are_the_best_of_all_pairs_by_usefulness_or_else_by_mean(lines):
    calls, genetic_map, effects = lines
    mean = np.nanmean(calls, axis=1)
    filled = np.where(np.isnan(calls), mean[:, None], calls).T
    index = filled @ effects
    is_inbred = find_inbred(calls.__getitem__, N_LINES, N_MARKERS)
    assert np.flatnonzero(~is_inbred).tolist() == [3]  # line 4 has exactly 10%
    segregation = segregation_of(calls.__getitem__, is_inbred, effects, mean, genetic_map)

    merits = {}
    for a, b in combinations(range(N_LINES), 2):
        sd = 0 if 3 in (a, b) else plain_sd(filled[a], filled[b], effects, genetic_map)
        merits[a, b] = (index[a] + index[b]) / 2 + 1.755 * sd
    for count in (10, 1000):
        best = crosses.best_crosses(index, None, segregation, count)
        pairs = list(zip(best.first, best.second, strict=True))
        assert pairs == sorted(merits, key=merits.get, reverse=True)[:count]
        assert np.isnan(best.sd).tolist() == [3 in pair for pair in pairs]
        assert np.fmax(best.usefulness, best.mean) == pytest.approx([merits[p] for p in pairs])


def test_crosses_pair_a_male_with_a_female():
    is_male = np.arange(8) % 4 == 1
    best = crosses.best_crosses(-np.arange(8.0), is_male, None, count=100)
    assert len(best.first) == 2 * 6
    assert is_male[best.first].all() and not is_male[best.second].any()
    assert (best.first[0], best.second[0], best.mean[0]) == (1, 0, -0.5)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_coancestry_is_that_of_known_relatives(ploidy, monkeypatch):
    monkeypatch.setattr(dosages, "BLOCK_VARIANTS", 5000)
    rng = np.random.default_rng(0)
    frequency = rng.uniform(0.1, 0.9, 40_000)
    mother, father = rng.random((2, ploidy, len(frequency))) < frequency
    child = np.concatenate([mother[: ploidy // 2], father[: ploidy // 2]])
    calls = np.column_stack([alleles.sum(axis=0) for alleles in (mother, father, child)])
    coancestry = genomic_coancestry(calls.__getitem__, 3, frequency, ploidy)
    expected = np.array([[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]]) / ploidy
    assert coancestry == pytest.approx(expected, abs=0.012)


def test_a_parent_without_genotypes_is_related_only_to_itself():
    calls = np.array([[0, 2, np.nan], [2, 0, np.nan], [np.nan] * 3])
    coancestry = genomic_coancestry(calls.__getitem__, 3, np.array([0.5, 0.5, np.nan]), ploidy=2)
    set_unrelated(coancestry, np.array([True, True, False]), ploidy=2)
    assert coancestry.tolist() == [[1, -1, 0], [-1, 1, 0], [0, 0, 1]]


def test_a_weight_per_sd_ignores_the_traits_unit_and_a_trait_that_does_not_vary():
    values = np.array([[1, 1000, 0.1 + 0.2], [-1, -1000, 0.3]])
    weights = np.array([2.0, -2.0, 5.0])
    assert weights_per_unit(values, weights, "sd").tolist() == [2, -0.002, 0]
    assert weights_per_unit(values, weights, "unit").tolist() == [2, -2, 5]


@pytest.mark.parametrize(
    ("sexes", "places", "n_unknown", "n_beyond"),
    [
        ([0, 0, 0], [0, 1, 2], 0, 0),
        ([2, 0, 2, 0, 2], [0, 1, 2, 3], 0, 1),  # one known sex does not count
        ([1, 0, 2], [0, 2], 1, 0),
        ([1, 1, 1, 1, 2, 2, 2], [0, 1, 4, 5], 0, 3),
        ([1, 1, 1, 1, 2], [0, 1, 2, 4], 0, 1),
        ([2, 2, 2, 2, 1], [0, 1, 2, 4], 0, 1),
    ],
)
def test_parents_are_the_best_of_each_known_sex(sexes, places, n_unknown, n_beyond):
    parents = choose_parents(np.array(sexes), most=4)
    assert parents.places.tolist() == places
    assert (parents.n_unknown_sex, parents.n_beyond_limit) == (n_unknown, n_beyond)


def test_the_spool_gives_back_each_cohorts_dosages_in_the_parents_order(tmp_path):
    with (tmp_path / "spool").open("w+b") as file:
        spool = DosageSpool(file, n_variants=3, group_of_parent=np.array([1, 0, 2, 1]))
        spool.write(0, np.array([0, 2]), np.array([[2], [-1]], np.int8))
        spool.write(1, np.array([2, 0]), np.array([[0.5, 0], [-1, 16]], np.float32))
        expected = [[0.5, np.nan, np.nan, 0], [np.nan, 2, np.nan, 16], [np.nan] * 4]
        np.testing.assert_array_equal(spool.read(np.array([2, 0, 1])), expected)
