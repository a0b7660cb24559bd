"""Marker matrices and HapMap: their codings, letters and alleles, and what in them is no marker."""

import re

import numpy as np
import pytest
from cohorts import write_fileset
from exports import read_all

import genofit
from genofit.config.settings import load_config
from genofit.errors import UserError
from genofit.genotypes.formats import open_cohort, reopen_cohort
from genofit.genotypes.matching.match import match_variants, require_match
from genofit.genotypes.text import grid
from genofit.home import SCHEMA
from genofit.notices import collecting
from genofit.scoring.coding import warn_of_coding
from genofit.scoring.quality import PanelCalls
from genofit.steps.planning.table_columns import table_columns
from genofit.study.filters import filter_variants
from genofit.tables.ids import read_variant_list
from genofit.tables.matching import SampleIndex
from genofit.tables.variant_labels import read_variant_labels

N_MARKERS = 60
N_SAMPLES = 50
MARKERS = [f"m{number}" for number in range(N_MARKERS)]
SAMPLES = [f"s{number}" for number in range(N_SAMPLES)]
RAW_HEADER = "FID IID PAT MAT SEX PHENOTYPE"


@pytest.fixture
def calls():
    """Return markers × samples, with a few -1 for missing. Each marker has all three genotypes."""
    rng = np.random.default_rng(5)
    copies = rng.binomial(2, rng.uniform(0.05, 0.95, (N_MARKERS, 1)), (N_MARKERS, N_SAMPLES))
    copies[rng.random(copies.shape) < 0.02] = -1
    copies[:, :3] = [0, 1, 2]
    return copies


def with_nan(calls):
    return np.where(calls < 0, np.nan, calls)


def table(calls, spellings="0 1 2 NA"):
    """Return the rows of a matrix with markers in rows, spelling 0, 1, 2 and missing as given."""
    cells = np.array(spellings.split())[calls].tolist()
    return [["marker", *SAMPLES], *([name, *row] for name, row in zip(MARKERS, cells, strict=True))]


def turned(rows):
    """Return a matrix with its samples in rows."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    columns[0][0] = "sample"
    return columns


def with_column(rows, index, name, values):
    cells = [name, *np.broadcast_to(values, len(rows) - 1)]
    return [[*row[:index], cell, *row[index:]] for row, cell in zip(rows, cells, strict=True)]


def save(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def read_noting(path, **options):
    """Return a file's cohort, its values, and the warnings of reading it."""
    with collecting() as notices:
        cohort, values = read_all(path, **options)
    return cohort, values, notices


def variants_of(path, text):
    path.write_text(text)
    return open_cohort(str(path)).variants


@pytest.mark.parametrize("turn", [list, turned])
@pytest.mark.parametrize(
    ("spellings", "options"),
    [
        ("0 1 2 -1", {}),
        ("-1 0 1 NA", {}),
        ("-1 0 1 NA", {"coding": "centred"}),
        ("0 0.5 1 NA", {"coding": "share"}),
        ("0 2 1 -", {"coding": "dart"}),
        ("0 1 2 9.0", {"missing": [9]}),
        ("0 1 2 fail", {"missing": ["fail"]}),
        ("AA AG GG NN", {}),
        ("A/A G/A G/G ./.", {}),
        ("a r g -", {}),
        ("AA AB BB NC", {}),
        ("A H B -", {}),
        ("DD DI II --", {}),
        ("C:C C:T T:T Uncallable", {"missing": ["Uncallable"]}),
    ],
)
def test_every_spelling_gives_the_same_calls(tmp_path, calls, turn, spellings, options):
    path = save(tmp_path / "x.csv", turn(table(calls, spellings)))
    cohort, values, notices = read_noting(path, **options)
    np.testing.assert_array_equal(values, with_nan(calls))
    assert (cohort.holds, notices) == ("calls", [])
    assert (list(cohort.variants.id), list(cohort.samples.iid)) == (MARKERS, SAMPLES)
    in_a_job = reopen_cohort(cohort.outline).read(np.array([3, 59]), np.arange(N_SAMPLES))
    np.testing.assert_array_equal(in_a_job, calls[[3, 59]])


@pytest.mark.parametrize("form", ["REF and ALT", "alleles", "letters", "short HapMap"])
def test_a_table_with_alleles_equals_the_bed(tmp_path, calls, form):
    write_fileset(tmp_path / "bed", np.where(calls < 0, -127, calls).T.astype(np.int8), 2)
    bed, expected = read_all(tmp_path / "bed")
    chrom, position, ids, counted, other = bed.variants.columns
    rows = [["marker", *bed.samples.iid]]
    for name, row, ref, alt in zip(
        ids, np.nan_to_num(expected, nan=3), other, counted, strict=True
    ):
        is_numeric = form in ("REF and ALT", "alleles")
        spellings = ["0", "1", "2", "NA"] if is_numeric else [ref * 2, ref + alt, alt * 2, "NN"]
        rows.append([name, *np.array(spellings)[row.astype(int)]])
    rows = with_column(with_column(rows, 1, "pos", position), 1, "chrom", chrom)
    if form in ("REF and ALT", "letters"):
        rows = with_column(with_column(rows, 3, "ALT", counted), 3, "REF", other)
    else:
        rows = with_column(rows, 1, "alleles", other + "/" + counted)
    cohort, values = read_all(save(tmp_path / "x.csv", rows))
    np.testing.assert_array_equal(values, expected)
    np.testing.assert_array_equal(cohort.variants.columns, bed.variants.columns)
    assert list(cohort.samples.iid) == list(bed.samples.iid)
    settings = dict.fromkeys(["regions", "exclude_regions", "extract", "exclude", "first"])
    settings["chromosomes"] = [chrom[-1]]
    kept = filter_variants(settings, cohort.variants).kept
    np.testing.assert_array_equal(kept, np.flatnonzero(chrom == chrom[-1]))


@pytest.mark.parametrize("spellings", ["AA AB BB --", "0 1 2 NA", "AA AG GG NN"])
@pytest.mark.parametrize("extra", [[], ["strand"], ["strand", "assembly#", *"abcde"]])
def test_hapmap_keeps_every_sample_however_many_labels_it_has(tmp_path, calls, spellings, extra):
    if "a" in extra and spellings[0] == "0":
        extra = [*extra[:2], "center", "protLSID", "assayLSID", "panelLSID", "QCcode"]
    rows = with_column(table(calls, spellings), N_SAMPLES + 1, "CallRate", 1)
    labels = {"alleles": "A/G", "chrom": 1, "pos": range(1, 61)} | dict.fromkeys(extra, "NA")
    for index, (name, values) in enumerate(labels.items(), start=1):
        rows = with_column(rows, index, name, values)
    cohort, values = read_all(save(tmp_path / "x.hmp.txt", rows))
    assert list(cohort.samples.iid) == SAMPLES
    np.testing.assert_array_equal(values, with_nan(calls))


def test_letters_of_a_polyploid_and_of_three_alleles(tmp_path):
    path = save(tmp_path / "x.csv", [["marker", "a", "b", "c"], ["m", "AAAG", "AT", "NNNN"]])
    cohort, values = read_all(path, ploidy=4)
    assert list(cohort.variants.effect_allele) == ["G", "T"]
    np.testing.assert_array_equal(values, [[1, 0, np.nan], [0, 2, np.nan]])
    with pytest.raises(UserError, match=r"genotype_options\.ploidy"):
        read_all(path)


@pytest.mark.parametrize("spellings", ["0 0.5 1 NA", "0 1 2 NA"])
def test_tassels_numeric_format(tmp_path, calls, spellings):
    rows = turned(table(calls, spellings))
    rows[0][0] = "<Marker>"
    _, values, notices = read_noting(save(tmp_path / "x.txt", [["<Numeric>"], *rows]))
    np.testing.assert_array_equal(values, with_nan(calls))
    assert not notices


@pytest.mark.parametrize("turn", [list, turned])
@pytest.mark.parametrize(("spellings", "coding"), [("0 0.5 1 NA", "share"), ("0 2 1 NA", "dart")])
def test_values_that_look_like_another_coding_get_a_warning(
    tmp_path, calls, turn, spellings, coding
):
    path = save(tmp_path / "x.csv", turn(table(calls, spellings)))
    [notice] = read_noting(path)[2]
    assert f"`genotype_options.coding: {coding}`" in notice.text
    assert not read_noting(path, coding="copies")[2]


@pytest.mark.parametrize(
    ("spellings", "options"),
    [
        ("0 1 2 9", {"missing": ["9"]}),
        ("0 1 2 -999", {"missing": ["-999"]}),
        ("0 1 2 5", {"missing": ["5"]}),
        ("0 3 4 9", {"ploidy": 4, "missing": ["9"]}),
    ],
)
def test_the_advice_on_values_out_of_range_works(tmp_path, calls, spellings, options):
    path = save(tmp_path / "x.csv", table(calls, spellings))
    with pytest.raises(UserError) as refusal:
        read_all(path)
    for key, value in options.items():
        assert f"genotype_options.{key}: {value}".replace("'", "") in str(refusal.value)
    np.testing.assert_array_equal(np.isnan(read_all(path, **options)[1]), calls < 0)


@pytest.mark.parametrize(("spellings", "past"), [("-1 0 1", [-1.2, 1.6]), ("0 1 2", [-0.2, 2.3])])
def test_a_few_imputed_values_past_the_range_are_clipped(tmp_path, calls, spellings, past):
    rows = table(calls, f"{spellings} NA")
    rows[1][1], rows[1][3] = past
    _, values, [notice] = read_noting(save(tmp_path / "x.csv", rows))
    np.testing.assert_array_equal(values, with_nan(calls))
    assert notice.kind == "dosages_clipped"


def test_dosages_at_full_precision_are_read_and_left_to_a_job_sooner(tmp_path, monkeypatch):
    dosages = np.random.default_rng(1).uniform(0, 2, (200, N_SAMPLES))
    rows = [["marker", *SAMPLES], *([f"m{i}", *row] for i, row in enumerate(dosages.tolist()))]
    for row, code in zip(rows[-4:], ["NA", "-9", "NA", "9"], strict=True):
        row[1] = code
    dosages[-4:, 0] = np.nan
    path = save(tmp_path / "x.csv", rows)
    np.testing.assert_allclose(read_all(path, missing=[9])[1], dosages, atol=1e-6)
    monkeypatch.setattr(grid, "LOGIN_SECONDS_OF_LONG_CELLS", 0.001)
    assert open_cohort(str(path), may_estimate=True).estimated


@pytest.mark.parametrize("other", [{"coding": "dart"}, {"missing": [2]}])
def test_a_store_is_not_reused_under_another_coding(tmp_path, calls, other):
    path = save(tmp_path / "x.csv", table(calls))
    genofit.open_genotypes(path, tmp_path / "store")
    with pytest.raises(UserError, match="other `genotype_options`"):
        genofit.open_genotypes(path, tmp_path / "store", **other)


@pytest.mark.parametrize("index", [1, 20, 100])
@pytest.mark.parametrize("turn", [False, True])
def test_facts_about_markers_and_samples_are_no_genotypes(tmp_path, calls, index, turn):
    rows = with_column(with_column(table(calls), index, "Call rate", 1), index, "Chr", 2)
    rows = with_column(turned(rows), index, "Sex", 1)
    if turn:
        rows = turned(rows)
        rows[0][0] = "marker"
    cohort, values = read_all(save(tmp_path / "x.csv", rows))
    assert (list(cohort.variants.id), list(cohort.samples.iid)) == (MARKERS, SAMPLES)
    np.testing.assert_array_equal(values, with_nan(calls))


def test_a_column_of_unknown_heading_is_named_if_its_values_stand_out(tmp_path, calls):
    with pytest.raises(UserError, match='column of "where" seems to hold no genotypes'):
        read_all(save(tmp_path / "x.csv", with_column(table(calls), 1, "where", range(100, 160))))
    rows = with_column(turned(table(calls)), 9, "height", np.linspace(0.2, 1.9, N_SAMPLES))
    [notice] = read_noting(save(tmp_path / "x.csv", rows))[2]
    assert 'column of "height" holds fractions' in notice.text


def open_in_study(path, phenotypes, traits):
    """Open a matrix as the planner does for a study with this table and list of traits."""
    config = {
        "phenotypes": {
            "file": str(phenotypes),
            "traits": traits,
        },
    }
    config = load_config({"genotypes": str(path)} | config, [], SCHEMA)
    return open_cohort(str(path), tables=table_columns(config))


def test_a_trait_in_the_marker_sheet_is_no_marker(tmp_path, calls):
    status = np.arange(N_SAMPLES) % 2
    sheet = save(tmp_path / "x.csv", with_column(turned(table(calls)), 7, "Status", status))
    traits = save(tmp_path / "y.csv", [["IID", "status"], *zip(SAMPLES, status, strict=True)])
    for phenotypes, listed in ((sheet, ["Status"]), (traits, None)):
        with collecting() as notices:
            cohort = open_in_study(sheet, phenotypes, listed)
        assert [notice.kind for notice in notices] == ["traits_among_markers"]
        in_a_job = reopen_cohort(cohort.outline)
        np.testing.assert_array_equal(in_a_job.read(*map(np.arange, cohort.shape)), calls)
    assert cohort.sources[0].identity() != open_cohort(str(sheet)).sources[0].identity()
    with pytest.raises(UserError, match=r"phenotypes\.traits"):
        open_in_study(sheet, sheet, None)


def test_a_statistic_far_down_a_large_file_is_refused(tmp_path):
    rows = [["sample", "m1", "m2"], *([f"s{i}", 0, 2] for i in range(1100)), ["MAF", 0, 0]]
    with pytest.raises(UserError, match='line 1102: "MAF"'):
        read_all(save(tmp_path / "x.csv", rows))


@pytest.mark.parametrize("suffix", ["", "_A"])
def test_a_raw_names_its_alleles_and_its_het_columns_are_no_markers(tmp_path, suffix):
    path = tmp_path / "x.raw"
    path.write_text(f"{RAW_HEADER} m_1_A m_1_HET m2_T(/C) m2_HET\n0 a 0 0 0 -9 2 0 1 1\n")
    (tmp_path / "map.csv").write_text(f"marker,chrom,pos\nm_1{suffix},1,5\nm2,1,9\n")
    cohort, values, notices = read_noting(path, map=tmp_path / "map.csv")
    labels = [list(column) for column in cohort.variants.columns[1:]]
    assert labels == [[5, 9], ["m_1", "m2"], ["A", "T"], ["?", "C"]]
    assert (values.tolist(), notices) == ([[2], [1]], [])


def test_a_raw_matches_by_its_counted_alleles(tmp_path):
    def raw(names):
        return variants_of(tmp_path / "x.raw", f"{RAW_HEADER} {names}\n0 a 0 0 0 -9 0 1 2 0\n")

    trained = raw("a_A b_A c_C d_G")
    target = raw("a_A b_T c_T d_0")
    # The second release kept a .raw's whole headings, and no alleles.
    released = variants_of(tmp_path / "x.csv", "sample,a_A,b_A,c_C,d_G\ns,0,1,2,0\n")
    for model in (trained, released):
        matches = match_variants(model, target)
        assert matches.index.tolist() == [0, 1, 2, -1]
        assert matches.swapped.tolist() == [False, True, True, False]
    assert match_variants(trained, released).index.tolist() == [0, 1, 2, 3]
    both = "SNP COUNTED ALT s\na A G 0\nb G A 0\nc T C 0\nd G T 0\n"
    named = variants_of(tmp_path / "x.traw", both)
    for matches in (match_variants(trained, named), match_variants(named, trained)):
        assert matches.index.tolist() == [0, 1, 2, 3]
        assert matches.swapped.tolist() == [False, True, True, False]


def test_lists_may_name_markers_as_a_raw_does(tmp_path):
    ids = np.array(["m0", "m1", "m2"], object)
    (tmp_path / "list.txt").write_text("m0_A\nm2_T\n")
    assert read_variant_list(tmp_path / "list.txt", ids, "variants.extract").tolist() == [1, 0, 1]
    (tmp_path / "groups.txt").write_text("m0_A\tgene\nm2_T\tother\n")
    assert read_variant_labels(tmp_path / "groups.txt", ids).tolist() == [1, 0, 2]


def test_ref_and_alt_show_swaps_and_a_model_without_alleles_still_matches(tmp_path):
    trained = variants_of(tmp_path / "x.csv", "marker,REF,ALT,s\na,A,G,0\nb,C,T,1\n")
    target = variants_of(tmp_path / "x.csv", "marker,REF,ALT,s\na,G,A,0\nb,C,T,1\n")
    unnamed = variants_of(tmp_path / "x.csv", "marker,s\na,0\nb,1\n")
    assert match_variants(trained, target).swapped.tolist() == [True, False]
    with collecting() as notices:
        assert match_variants(unnamed, target).index.tolist() == [0, 1]
    assert [notice.kind for notice in notices] == ["model_without_alleles"]
    with pytest.raises(UserError, match="columns REF and ALT"):
        require_match(match_variants(trained, unnamed), trained, unnamed, 0.5, "predict.new")


def test_an_iid_finds_the_sample_that_a_traw_gives_the_fid_0(tmp_path):
    (tmp_path / "x.traw").write_text("CHR SNP (C)M POS COUNTED ALT 0_a 0_b\n1 v 0 5 G A 0 2\n")
    index = SampleIndex(open_cohort(str(tmp_path / "x.traw")).samples)
    assert [index.find(None, "b"), index.find(None, "0_b"), index.find("0", "b")] == [1, 1, 1]


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_samples_in_rows_keep_their_quoted_names(tmp_path, separator):
    names = [f"a{separator}b", "c", "d e"]
    rows = [["sample", "m1", "m2"], *([f'"{name}"', "0", "2"] for name in names)]
    (tmp_path / "x.txt").write_text("".join(separator.join(row) + "\n" for row in rows))
    assert list(open_cohort(str(tmp_path / "x.txt")).samples.iid) == names


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.txt", "rs1, A, G, 0.02, 1.5\nrs2, C, T, 1, NA\n", "BIMBAM"),
        ("x.mgt", "rs1 A G 0.02 1.5\n", "BIMBAM"),
        ("x.gen", "1 m 5 A G 0 0 1\n", "Oxford"),
        ("x.tped", "1 m 0 5 A G 0 0\n", ".tped"),
        ("x.txt", "f a 0 0 1 -9 A G T T\nf b 0 0 2 -9 A A 0 0\n", ".ped"),
        ("x.csv", "y,id,m1,m2\n,,1,1\n3.5,a,A,H\n", "R/qtl"),
        ("x.csv", "a,0,1,1\nb,2,0,1\n", "no header"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=re.escape(message)):
        read_all(tmp_path / name)


def test_bimbam_is_read_with_the_header_that_its_refusal_asks_for(tmp_path):
    (tmp_path / "x.txt").write_text("marker, COUNTED, ALT, a, b\nrs1, A, G, 0.5, 2\n")
    cohort, values = read_all(tmp_path / "x.txt")
    assert (cohort.variants.effect_allele[0], values.tolist()) == ("A", [[0.5, 2]])


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda copies: copies, None),
        (lambda copies: 2 - copies, None),
        (lambda copies: copies[::-1], None),
        (lambda copies: copies / 2, "predict.new.genotype_options.coding: share"),
        (lambda copies: copies * 2, "`genotype_options.coding: share"),
        (lambda copies: np.array([0, 2, 1])[copies], "predict.new.genotype_options.coding: dart"),
    ],
)
def test_a_scored_cohort_of_another_coding_gets_a_warning(change, advice):
    rng = np.random.default_rng(2)
    frequency = rng.uniform(0.05, 0.95, 200)
    copies = change(rng.binomial(2, frequency[:, None], (200, 30)))
    panel = PanelCalls(30, np.ones(200, bool), np.full(200, 30), copies.sum(axis=1))
    with collecting() as notices:
        warn_of_coding("new", panel, frequency)
    assert [advice in notice.text for notice in notices] == ([True] if advice else [])
