"""From files to a crossing plan, checked against NumPy, SciPy and simulated progeny."""

import needs
import numpy as np
import openpyxl
import pandas as pd
import pytest
from cohorts import write_fileset, write_table
from factorial import named, simulate_hybrids
from runs import run
from verification import herds
from verification.checks.crosses import contributions_by_slsqp
from verification.meiosis import Loci, doubled_haploid_values

N_TRAINED = 70
N_LINES = 90
N_MARKERS = 80
FIRST_SCORED = 60  # so ten lines are in both cohorts
NAMES = np.array([f"s{line}" for line in range(N_LINES)])
INDEX = {"grain": 1, "rust": -2}


class Lines:
    """Inbred lines in two filesets. The markers are out of the map's order."""

    def __init__(self, folder, sexes=None):
        rng = np.random.default_rng(5)
        self.loci = Loci(np.arange(N_MARKERS) // 40, rng.integers(1, 90, N_MARKERS).astype(float))
        is_mutated = rng.random((N_LINES, N_MARKERS)) < 0.15
        self.calls = 2.0 * (self.loci.strands(N_LINES, rng) ^ is_mutated)
        self.sexes = np.zeros(N_LINES, int) if sexes is None else sexes
        self.folder = folder
        self.write("trained", slice(N_TRAINED))
        self.write("new", slice(FIRST_SCORED, None), is_turned=True)
        traits = self.calls @ rng.normal(size=(N_MARKERS, 3)) + 3 * rng.normal(size=(N_LINES, 3))
        table = pd.DataFrame(traits, columns=["grain", "rust", "index"]).assign(IID=NAMES)
        self.phenotypes = write_table(
            folder / "traits.tsv", table[:N_TRAINED].iloc[:, [3, 0, 1, 2]]
        )

    def write(self, name, lines, is_turned=False, has_map=True):
        """A turned fileset has the markers in reverse, and counts their other allele."""
        markers = np.arange(N_MARKERS)[:: -1 if is_turned else 1]
        calls = self.calls[lines][:, markers]
        alleles = "GA" if is_turned else "AG"
        write_fileset(
            self.folder / name,
            2 - calls if is_turned else calls,
            fid=["0"] * len(calls),
            iid=NAMES[lines],
            sex=self.sexes[lines],
            sid=[f"v{marker}" for marker in markers],
            chromosome=(1 + self.loci.chromosome[markers]).astype(str),
            bp_position=1000 * (1 + markers),
            cm_position=self.loci.cm[markers] * has_map,
            allele_1=[alleles[0]] * N_MARKERS,
            allele_2=[alleles[1]] * N_MARKERS,
        )

    def config(self, **breeding):
        return {
            "genotypes": self.folder / "trained",
            "phenotypes": {"file": self.phenotypes, "lower_is_better": ["rust"]},
            "models": {"gblup": {}},
            "predict": {"new": {"genotypes": self.folder / "new"}},
            "breeding": {"index": INDEX} | breeding,
        }


def index_effects(result, index, weights, marker_ids):
    """Return each marker's effect on an index with weights per SD, from the run's own tables."""
    effects = np.zeros(len(marker_ids))
    for trait, weight in weights.items():
        per_copy = result.table(f"weights/gblup/{trait}").set_index("id").weight
        effects += (
            weight / index[trait].std(ddof=0) * per_copy.reindex(marker_ids).fillna(0).to_numpy()
        )
    return effects


def van_raden_coancestry(calls):
    frequency = np.nanmean(calls, axis=0) / 2
    centred = np.nan_to_num(calls - 2 * frequency)
    return centred @ centred.T / (2 * np.sum(frequency * (1 - frequency))) / 2


def assert_crosses_match_progeny(crosses, calls, effects, loci, n_progeny):
    """`calls` is centred, and indexed by IID. It returns the largest errors of a mean and an SD."""
    rng = np.random.default_rng(0)
    strands = loci.strands(n_progeny, rng)
    errors = []
    for cross in crosses.itertuples():
        parents = calls.loc[[cross.parent1, cross.parent2]].to_numpy()
        progeny = doubled_haploid_values(*parents, effects, strands)
        errors.append([cross.mean / progeny.mean() - 1, cross.sd / progeny.std() - 1])
    largest_errors = np.abs(errors).max(axis=0)
    assert (largest_errors < 0.03).all()
    return largest_errors


def test_two_cohorts_with_sexes_get_one_index_and_a_plan(tmp_path):
    sexes = np.arange(N_LINES) % 2 + 1
    sexes[[4, 80]] = 0
    lines = Lines(tmp_path / "data", sexes)
    result = run(tmp_path, lines.config(crosses=5), "--cores", "1")

    index = result.table("breeding/index")
    assert list(index)[5:] == ["grain", "rust", "index (trait)"]
    assert index.cohort.value_counts().to_dict() == {"(this study)": 70, "new": 20}
    assert index["rank"].tolist() == list(range(1, N_LINES + 1))
    index = index.set_index("IID").loc[NAMES]
    effects = index_effects(result, index, INDEX, [f"v{marker}" for marker in range(N_MARKERS)])
    centred = pd.DataFrame(lines.calls - lines.calls[:N_TRAINED].mean(axis=0), NAMES)
    assert index["index"].to_numpy() == pytest.approx(centred @ effects, abs=1e-4)
    for table in ("predictions/gblup/rust", "scores/new/gblup/rust"):
        assert result.table(table).sort_values("genetic_value")["rank"].is_monotonic_increasing

    crosses = result.table("breeding/crosses")
    assert_crosses_match_progeny(crosses, centred, effects, lines.loci, n_progeny=20_000)
    males, females = ([int(name[1:]) for name in crosses[role]] for role in ("parent1", "parent2"))
    assert (sexes[males].tolist(), sexes[females].tolist()) == ([1] * 5, [2] * 5)
    coancestry = van_raden_coancestry(lines.calls)
    assert crosses.coancestry.to_numpy() == pytest.approx(coancestry[males, females], abs=1e-8)

    known = sexes > 0
    shares = result.table("breeding/contributions").set_index("IID").contribution
    reference = contributions_by_slsqp(
        index["index"].to_numpy()[known], coancestry[known][:, known], 0.05, sexes[known] == 1
    )
    assert shares[NAMES[known]].to_numpy() == pytest.approx(reference, abs=1e-4)
    assert "leave out 2 candidates of unknown sex" in result.text

    book = openpyxl.load_workbook(result.results / "ranking.xlsx")
    assert book.sheetnames == ["index", "crosses", "contributions", "grain", "rust", "index 2"]
    assert book["index"].max_row == book["rust"].max_row == 1 + N_LINES
    page = (result.results / "report.html").read_text()
    assert f"{crosses.parent1[0]} × {crosses.parent2[0]}" in page
    assert "Gain against coancestry" in page


@pytest.mark.acceptance
def test_a_new_index_refits_nothing_and_saved_models_give_the_same_plan(tmp_path):
    lines = Lines(tmp_path / "data")
    config = lines.config()
    run(tmp_path, config, "--cores", "1")
    listed = list(map(str, NAMES[N_TRAINED:]))
    config["breeding"] |= {"candidates": listed, "max_coancestry": 0.1}
    config["report"] = {"show_ids": False}
    first = run(tmp_path, config, "--cores", "1")
    assert set(first.jobs) == {"rank_by_index", "plan_crosses", "aggregate_r2", "write_report"}
    assert "s75" not in (first.results / "report.html").read_text()

    # Each trait comes from its own entry, and the map only from the saved model.
    lines.write("later", slice(N_TRAINED, None), has_map=False)
    saved = first.results / "models/gblup"
    scoring = {
        "trained": {trait: {"path": saved, "trait": trait} for trait in INDEX},
        "predict": {"new": {"genotypes": lines.folder / "later"}},
        "breeding": {"index": INDEX, "max_coancestry": 0.1},
    }
    later = run(tmp_path / "later", scoring, "--cores", "1")
    for name in ("breeding/crosses", "breeding/contributions"):
        pd.testing.assert_frame_equal(later.table(name), first.table(name), atol=1e-6)
    rust = later.table("scores/new/rust/rust")
    assert rust["rank"][rust.genetic_value.idxmin()] == 1


@pytest.mark.acceptance
def test_models_on_other_variants_and_without_a_map_take_the_cohorts_map(tmp_path):
    lines = Lines(tmp_path / "data", sexes=np.where(np.arange(N_LINES) == 85, 1, 2))
    lines.write("trained", slice(N_TRAINED), has_map=False)
    config = lines.config()
    earlier_config = config | {"variants": {"first": 60}, "breeding": {}, "predict": {}}
    earlier = run(tmp_path / "earlier", earlier_config, "--cores", "1")
    config["phenotypes"] = {"file": lines.phenotypes, "traits": ["grain"]}
    config["trained"] = {"old": {"path": earlier.results / "models/gblup"}}
    result = run(tmp_path, config, "--cores", "1")
    assert "it ranks only cohorts under `predict`" in result.text
    assert "is 0.05, which cannot be reached" in result.text  # one male gives half

    index = result.table("breeding/index")
    marker_ids = [f"v{marker}" for marker in range(N_MARKERS)]
    effects = index_effects(result, index, {"grain": 1}, marker_ids)
    effects += index_effects(earlier, index, {"rust": -2}, marker_ids)
    centred = pd.DataFrame(lines.calls - lines.calls[:N_TRAINED].mean(axis=0), NAMES)
    crosses = result.table("breeding/crosses")
    assert set(crosses.parent1) == {"s85"}
    assert_crosses_match_progeny(crosses[:3], centred, effects, lines.loci, n_progeny=100_000)


@pytest.mark.acceptance
def test_barley_crosses_match_simulated_progeny_and_contributions_a_second_solver(tmp_path):
    folder = needs.cohort("barley")
    weights = {"Yield": 1, "FHB": -1}
    config = {
        "genotypes": folder / "markers.csv",
        "genotype_options": {"map": folder / "map.csv"},
        "phenotypes": {"file": folder / "traits.csv", "lower_is_better": ["FHB", "DON"]},
        "models": {"gblup": {}},
        "breeding": {"index": weights},
    }
    result = run(tmp_path, config, "--cores", "1")
    genetic_map = pd.read_csv(folder / "map.csv", index_col=0)
    calls = 1 + pd.read_csv(folder / "markers.csv", index_col=0)[genetic_map.index]
    index = result.table("breeding/index").set_index("IID").loc[calls.index]
    effects = index_effects(result, index, weights, genetic_map.index)
    loci = Loci(genetic_map.chr.to_numpy(), genetic_map.pos.to_numpy())
    centred = (calls - calls.mean()).fillna(0)
    crosses = result.table("breeding/crosses")
    errors = assert_crosses_match_progeny(crosses, centred, effects, loci, n_progeny=10_000)

    coancestry = van_raden_coancestry(calls.to_numpy())
    shares = result.table("breeding/contributions").set_index("IID").contribution[calls.index]
    reference = contributions_by_slsqp(index["index"].to_numpy(), coancestry, 0.05)
    difference = np.abs(shares - reference).max()
    reached = shares @ coancestry @ shares
    print(f"Errors of mean and SD {errors}; of contributions {difference}; coancestry {reached}")
    assert difference < 1e-4
    assert 0.0499 < reached <= 0.05


@pytest.mark.acceptance
def test_with_a_pedigree_coancestry_is_half_of_h_here_and_from_the_saved_model(tmp_path):
    herd = herds.simulate_herd(np.random.default_rng(4), per_generation=30, n_variants=200)
    names = herd.names
    animals = np.arange(len(names))
    young = np.flatnonzero(~herd.is_genotyped)[-8:]
    sexes = np.where(animals % 2, "M", "F")
    for prefix, genotyped in (("old", herd.is_genotyped), ("new", young)):
        write_fileset(tmp_path / prefix, herd.calls[genotyped], iid=list(names[genotyped]))
    pedigree = pd.DataFrame(herd.pedigree()).assign(sex=sexes[::-1])
    living = animals[-60:]
    scoring = {
        "pedigree": write_table(tmp_path / "pedigree.tsv", pedigree),
        "predict": {"new": {"genotypes": tmp_path / "new"}},
    }
    breeding = {"index": {"y": 1}, "crosses": 1000, "max_coancestry": 0.1}
    records = write_table(tmp_path / "y.tsv", pd.DataFrame({"IID": names, "y": herd.trait}))
    config = scoring | {
        "genotypes": "old",
        "phenotypes": {"file": records},
        "models": {"gblup": {}},
        "breeding": breeding | {"candidates": list(names[living])},
    }
    result = run(tmp_path, config, "--cores", "1")

    inverse = herds.inverse_of_h(herd.parents, herd.calls, herd.is_genotyped, newcomer=young)
    coancestry = pd.DataFrame(np.linalg.inv(inverse) / 2, names, names)

    def assert_half_of_h(crosses):
        pairs = zip(crosses.parent1, crosses.parent2, strict=True)
        expected = [coancestry.loc[pair] for pair in pairs]
        assert crosses.coancestry.to_numpy() == pytest.approx(expected, abs=1e-5)
        assert set(crosses.parent1) <= set(names[sexes == "M"])
        assert set(crosses.parent2) <= set(names[sexes == "F"])

    index = result.table("breeding/index").set_index("IID")
    assert sorted(index.index) == sorted(names[living])
    assert set(index.index[index.cohort == "new"]) == set(names[young])
    assert len(result.table("breeding/crosses")) == 30 * 30
    assert_half_of_h(result.table("breeding/crosses"))
    shares = result.table("breeding/contributions").set_index("IID").contribution
    reference = contributions_by_slsqp(
        index["index"][names[living]].to_numpy(),
        coancestry.iloc[living, living].to_numpy(),
        limit=0.1,
        is_male=sexes[living] == "M",
    )
    assert shares[names[living]].to_numpy() == pytest.approx(reference, abs=1e-4)

    saved = {"trained": {"herd": {"path": result.results / "models/gblup"}}, "breeding": breeding}
    later = run(tmp_path / "later", scoring | saved, "--cores", "1")
    assert_half_of_h(later.table("breeding/crosses"))


@pytest.mark.acceptance
def test_hybrids_get_an_index_of_their_genetic_values_and_no_crosses(tmp_path):
    calls, records = simulate_hybrids()
    names = pd.Index([f"s{line}" for line in range(len(calls))], name="line")
    pd.DataFrame(calls.astype(int), names).add_prefix("m").to_csv(tmp_path / "lines.csv")
    table = named(records)
    table["moisture"] = table.y + np.random.default_rng(0).normal(size=len(table))
    table.to_csv(tmp_path / "records.csv", index=False)
    config = {
        "genotypes": "lines.csv",
        "phenotypes": {"file": "records.csv", "parents": ["dent", "flint"]},
        "models": {"gblup": {}},
        "predict": {"again": {"genotypes": "lines.csv"}},
        "breeding": {"index": {"y": 3, "moisture": -1}, "per": "unit"},
    }
    result = run(tmp_path, config, "--cores", "1")
    grain, moisture = (
        result.table(f"predictions/gblup/{trait}").set_index("IID").genetic_value
        for trait in ("y", "moisture")
    )
    index = result.table("breeding/index").set_index("IID")
    assert set(index.cohort) == {"(this study)"}
    assert index["index"][grain.index].to_numpy() == pytest.approx(3 * grain - moisture, abs=1e-6)
    assert not (result.results / "breeding/crosses.tsv").exists()
    assert "The selection index" in (result.results / "report.html").read_text()
