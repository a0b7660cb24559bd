"""Each format's rules, and its faults."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from cohorts import random_calls, write_fileset
from exports import export_all, plink2, read_all, tool, write_dosage_vcf, write_vcf

import genofit
from genofit.errors import UserError
from genofit.genotypes import vcf
from genofit.genotypes.formats import open_cohort, reopen_cohort
from genofit.genotypes.store.reader import Store
from genofit.genotypes.store.selected import open_store
from genofit.notices import notice_of

NA = np.nan
KINDS = ["pgen", "vcf", "vcf.gz", "bcf", "bgen"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Return the path of one cohort in each format, and its calls as variants × samples."""
    prefix = tmp_path_factory.mktemp("formats") / "cohort"
    write_fileset(prefix, random_calls(np.random.default_rng(1), 41, 2300), 3)
    return export_all(prefix), read_all(prefix)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_any_part_is_read_in_any_order_from_the_outline(exported, kind):
    paths, expected = exported
    cohort = reopen_cohort(open_cohort(paths[kind]).outline)
    samples = np.array([0, 7, 40])
    for variants in ([2299], [0, 1, 99, 100, 766, 767, 1500], [150], range(700, 1600)):
        calls = cohort.read(np.array(variants), samples)
        np.testing.assert_allclose(
            calls, np.nan_to_num(expected[variants][:, samples], nan=-1), atol=1e-6
        )
    assert len(cohort.stretches(1000)) == (1 if kind == "vcf" else 3)


@pytest.mark.parametrize("kind", KINDS)
def test_whole_numbers_are_calls_and_nothing_is_written_beside_the_file(exported, kind, tmp_path):
    paths, expected = exported
    before = set(Path(paths[kind]).parent.iterdir())
    np.testing.assert_array_equal(genofit.open_genotypes(paths[kind], tmp_path / "s").T, expected)
    np.testing.assert_allclose(genofit.open_genotypes(paths[kind]).T, expected, atol=1e-6)
    store = Store(tmp_path / "s")
    assert store.holds == "calls"
    assert store.origin["format_version"] == (2 if kind == "bgen" else 1)
    assert set(Path(paths[kind]).parent.iterdir()) == before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["half", "end", "empty", "other kind"])
def test_a_cut_or_mislabelled_file_is_named(exported, kind, fault, tmp_path):
    paths, _ = exported
    folder = shutil.copytree(Path(paths[kind]).parent, tmp_path / "copy")
    path = folder / f"cohort.{kind}"
    data = path.read_bytes()
    other_kind = "bgen" if kind == "pgen" else "pgen"
    faulty_data = {
        "half": data[: len(data) // 2],
        "end": data[:-30],
        "empty": b"",
        "other kind": (folder / f"cohort.{other_kind}").read_bytes(),
    }
    path.write_bytes(faulty_data[fault])
    with pytest.raises(UserError, match=f"cohort.{kind}"):
        genofit.open_genotypes(path, tmp_path / "store")


def test_an_index_of_another_file_gives_no_wrong_call(exported, tmp_path):
    paths, expected = exported
    other = tmp_path / "x.vcf.gz"
    tool("bcftools", "view", "-i", "POS>50000", "-Oz", "-o", other, paths["vcf.gz"])
    tool("bcftools", "index", "--tbi", other)
    shutil.copy(paths["vcf.gz"], other)
    assert not open_cohort(str(other)).sources[0].seeks
    np.testing.assert_array_equal(read_all(other)[1], expected)


def test_a_large_vcf_is_estimated_from_its_start(exported, monkeypatch):
    monkeypatch.setattr(vcf, "LOGIN_SECONDS", 0)
    monkeypatch.setattr(vcf, "PROBED_CALLS", 300_000)
    for kind in ("vcf", "vcf.gz"):
        cohort = open_cohort(exported[0][kind], may_estimate=True)
        assert cohort.estimated
        assert "variants" not in vars(cohort)
        assert cohort.shape == (pytest.approx(2300, rel=0.3), 41)


@pytest.mark.parametrize(
    ("line", "options", "expected"),
    [
        ("A C,G GT 0/1 1|2 2/2 ./1", {}, [[1, 1, 0, NA], [0, 1, 2, NA]]),
        ("A C GT 1 0 . 0/1", {}, [[2, 0, NA, 1]]),
        ("A . GT 0/0 0/0 ./. 0", {}, [[0, 0, NA, 0]]),
        ("A C GT 0/0/1/1 1/1/1/0 0/1 ././.", {"ploidy": 4}, [[2, 3, 2, NA]]),
        ("A C GT:DS 0/1:0.8 1:0.9 1/1 ./.:0.5", {}, [[0.8, 1.8, 2, 0.5]]),
        ("A C GT:DS 0/1:0.8 1:0.9 1/1 ./.:0.5", {"values": "calls"}, [[1, 2, 2, NA]]),
        ("A C DS 0.95 1.5 . 0", {"values": "calls"}, [[1, NA, NA, 0]]),
        ("A C,G DS 0.1,1.9 1,0 . 0,0", {}, [[0.1, 1, NA, 0], [1.9, 0, NA, 0]]),
        ("A C GP 0.1,0.2,0.7 0.25,0.75 . 0,0,0", {}, [[1.6, 1.5, NA, NA]]),
        ("A C,G GP 0,0,0,0,1,0 0,0,1,0,0,0 0,0,0,1,0,0 .", {}, [[1, 2, 0, NA], [1, 0, 1, NA]]),
    ],
)
def test_the_rules_of_a_vcf(tmp_path, line, options, expected):
    path = write_vcf(tmp_path / "x.vcf", "abcd", [f"1 5 v {line}"], line.split()[2].split(":"))
    np.testing.assert_allclose(read_all(path, **options)[1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("line", "fields", "message"),
    [
        ("GT 0/0/1/1 0/0/0/0", ["GT"], "4 alleles, but the ploidy is 2.\n.*predict.NAME"),
        ("DS 3.5 0", ["DS"], "the dosage 3.5"),
        ("GT 0/2 0/0", ["GT"], "an allele that it lacks"),
        ("GP 0,30,90 0,3,9", ["GP"], "do not sum to 1"),
        ("DS 0.5 1", ["GT"], "the header does not declare"),
        ("DP 5 1", ["GT"], "no GT, DS or GP"),
        ("GT 0/1", ["GT"], "cut, damaged"),
    ],
)
def test_a_vcf_that_gives_no_copies_is_refused(tmp_path, line, fields, message):
    with pytest.raises(UserError, match=message):
        read_all(write_vcf(tmp_path / "x.vcf", "ab", [f"1 5 v A C {line}"], fields))


def test_dosages_keep_a_hundredth_in_every_format_and_in_xarray(tmp_path):
    rng = np.random.default_rng(2)
    dosages = np.where(rng.random((30, 12)) < 0.1, NA, rng.uniform(0, 2, (30, 12)))
    source = write_dosage_vcf(tmp_path / "x.vcf", [f"s{n}" for n in range(30)], dosages)
    for export in (["--make-pgen"], ["--export", "bgen-1.3", "ref-first"]):
        plink2("--vcf", source, "dosage=DS", *export, "--out", tmp_path / "x")
    for kind in ("vcf", "pgen", "bgen"):
        genotypes = genofit.open_genotypes(tmp_path / f"x.{kind}", tmp_path / kind)
        np.testing.assert_allclose(genotypes, dosages, atol=0.005)
        np.testing.assert_array_equal(xr.open_zarr(tmp_path / kind).call_dosage.T, genotypes)
    with pytest.raises(UserError, match="other `genotype_options`"):
        genofit.open_genotypes(source, tmp_path / "vcf", values="calls")


def test_a_bgen_with_phase_haploids_and_three_alleles(tmp_path):
    from bgen import BgenWriter

    with BgenWriter(tmp_path / "x.bgen", 2, ["a", "b"]) as file:
        file.add_variant(
            "",
            "v1",
            "1",
            1,
            ["A", "C"],
            np.array([[1.0, 0, 0.2, 0.8], [0, 1, 0, 1]]),
            phased=True,
            bit_depth=16,
        )
        file.add_variant(
            "",
            "v2",
            "1",
            2,
            ["A", "C"],
            np.array([[0, 1, NA], [0.5, 0.5, 0]]),
            np.array([1, 2], np.uint8),
            bit_depth=16,
        )
        file.add_variant("", "v3", "1", 3, list("ACG"), np.array([[0, 0, 0, 0, 1.0, 0], [NA] * 6]))
    expected = [[0.8, 2], [2, 0.5], [1, NA], [1, NA]]
    np.testing.assert_allclose(read_all(tmp_path / "x.bgen")[1], expected, atol=1e-3)


HAPMAP = (
    "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c d\n"
)


@pytest.mark.parametrize(
    ("alleles", "calls", "expected"),
    [
        ("A/G", "AA AG GG NN", [[0, 1, 2, NA]]),
        ("A/G", "A R G N", [[0, 1, 2, NA]]),
        ("A/G", "A/A g/a G/G --", [[0, 1, 2, NA]]),
        ("NA", "TT CT CC TT", [[2, 1, 0, 2]]),
        ("+/-", "+ 0 - N", [[0, 1, 2, NA]]),
        ("A/G", "AA AT GG TT", [[0, 0, 2, 0], [0, 1, 0, 2]]),
    ],
)
def test_the_rules_of_hapmap(tmp_path, alleles, calls, expected):
    text = f"{HAPMAP}m {alleles} 1 5 + NA NA NA NA NA NA {calls}\n".replace(" ", "\t")
    path = tmp_path / "panel.txt"
    path.write_text(text)
    np.testing.assert_array_equal(read_all(path)[1], expected)


@pytest.mark.parametrize(
    "text",
    [
        "marker,a,b,c\nm1,0,1,2\nm2,NA,2,0\n",
        "marker,a,b,c,\r\nm1,0,1,2,\r\nm2,,2,0,\r\n",
        "marker;chrom;position;a;b;c\nm1;1;5;0;1,0;2\nm2;1;9;-9;2;0\n",
        "Panel of 2024,,,\nmarker,a,b,c\nm1,0,1,2\nm2,NA,2,0\n",
        "marker;a;b;c\nm1;0;1.0;2\nm2;NA;2;0\n",
        "SNP a b c\nm1 -1 0 1\nm2 NA 1 -1\n",
        "taxa\tm1\tm2\na\t0\t-1\nb\t1\t2\nc\t2\t0\n",
        '"","taxa","m1","m2"\n"1","a",0,NA\n"2","b",1,2\n"3","c",2,0\n',
        '"m1" "m2"\n"a" 0 NA\n"b" 1 2\n"c" 2 0\n',
        ",a,b,c\nm1,0,1,2\nm2,.,2,0\n",
        "FID IID SEX PHENOTYPE m1 m2\nf a 1 -9 0 NA\nf b 1 -9 1 2\nf c 1 -9 2 0\n",
    ],
)
@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))])
def test_a_matrix_however_it_is_saved(tmp_path, text, pack):
    path = tmp_path / "x.csv"
    path.write_bytes(pack(text))
    cohort = open_cohort(str(path), samples=lambda: {"b"})
    assert list(cohort.samples.iid) == ["a", "b", "c"]
    assert list(cohort.variants.id) == ["m1", "m2"]
    assert cohort.read(np.arange(2), np.arange(3)).tolist() == [[0, 1, 2], [-1, 2, 0]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", ",a,b\nm1,0,1\n", "cannot tell whether the samples"),
        ("x.csv", "marker,a,b\nm1,0,4\n", "line 2: the value 4 .*\n.*ploidy"),
        ("x.csv", "marker,a,b\nm1,0,AG\n", 'line 2, column "b": "AG" is not a number'),
        ("x.csv", "marker,a,b\nm1,0,1\nm2,0", "line 3: 2 cells"),
        ("x.csv", "marker,a,a\nm1,0,1\n", 'both "a"'),
        ("x.csv", "marker,a,b\nm1,-0.4,1.6\n", "not centred"),
        ("x.hmp.txt", HAPMAP + "m A/G 1 5 + NA NA NA NA NA NA AA none GG AA", "not a HapMap call"),
        ("x.geno", "0120", "no known format"),
        ("x.bgen", "marker,a,b\nm1,0,1\n", "x.bgen: the file is cut, damaged"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_all(tmp_path / name)


def test_a_map_places_the_markers_that_it_has(tmp_path, caplog):
    (tmp_path / "x.csv").write_text("marker,a,b\nm1,0,1\nm2,1,1\n")
    (tmp_path / "map.txt").write_text("A map\nPos,Marker,Chr,\n1e+05,m1,2A,\n")
    variants = read_all(tmp_path / "x.csv", map=tmp_path / "map.txt")[0].variants
    assert [list(column) for column in variants.columns[:2]] == [["2A", "0"], [100_000, 0]]
    assert "lacks 1 of the 2 markers" in caplog.text


def test_a_gzipped_bed_with_comments_and_a_bim_of_five_columns(exported, tmp_path):
    prefix = exported[0]["pgen"].removesuffix(".pgen")
    rows = [line.split() for line in Path(prefix + ".bim").read_text().splitlines()]
    bim = "# made by hand\n" + "".join("\t".join(row[:2] + row[3:]) + "\n" for row in rows)
    (tmp_path / "x.bim.gz").write_bytes(gzip.compress(bim.encode()))
    shutil.copy(prefix + ".fam", tmp_path / "x.fam")
    bed = Path(prefix + ".bed").read_bytes()
    (tmp_path / "x.bed.gz").write_bytes(gzip.compress(bed))
    genotypes = genofit.open_genotypes(tmp_path / "x")
    np.testing.assert_array_equal(genotypes.T, exported[1])
    assert genotypes.pos.values.tolist() == [int(row[3]) for row in rows]
    (tmp_path / "x.bed.gz").write_bytes(gzip.compress(bed + bytes(11)))
    with pytest.raises(UserError, match="its length does not fit"):
        genofit.open_genotypes(tmp_path / "x")


def test_a_file_that_lacks_samples_has_missing_calls_for_them(tmp_path, caplog):
    whole = write_vcf(tmp_path / "1.vcf", "abc", ["1 5 v A C GT 0/0 0/1 1/1"])
    males = write_vcf(tmp_path / "Y.vcf", "ca", ["Y 7 w A C DS 2 0.5"], ["DS"])
    expected = [[0, 1, 2], [0.5, NA, 2]]
    np.testing.assert_array_equal(read_all([str(whole), str(males)])[1], expected)
    np.testing.assert_array_equal(genofit.open_genotypes(tmp_path / "{chrom}.vcf").T, expected)
    assert "lacks some samples" in caplog.text
    with pytest.raises(UserError, match="fullest first"):
        read_all([str(males), str(whole)])


def test_the_samples_that_a_file_lacks_can_be_hidden_in_its_warning(tmp_path, caplog):
    whole = write_vcf(tmp_path / "1.vcf", ["Ann", "Bob"], ["1 5 v A C GT 0/0 0/1"])
    males = write_vcf(tmp_path / "Y.vcf", ["Bob"], ["Y 5 w A C GT 1"])
    open_cohort([str(whole), str(males)])
    [notice] = [notice_of(record) for record in caplog.records]
    assert notice.kind == "fileset_lacks_samples"
    assert notice.text.endswith(f'1 only in {whole}: "0 Ann"')
    assert "Ann" not in notice.text_without_ids


def test_a_store_of_format_2_still_opens_whole_and_its_damage_is_caught(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format2.tar.gz", tmp_path)
    store = tmp_path / "store.zarr"
    matrix = tmp_path / "markers.csv"
    expected = genofit.open_genotypes(matrix, ploidy=4).compute()
    xr.testing.assert_identical(genofit.open_genotypes(store).compute(), expected)
    np.testing.assert_allclose(expected.T, np.genfromtxt(matrix, delimiter=",")[1:, 1:], atol=0.004)
    assert Store(store).ploidy == 4
    for name in (
        "call_dosage/c.0.0",
        "genofit/values.json",
        "genofit/shards/0",
        "genofit/source.json",
    ):
        data = (store / name).read_bytes()
        (store / name).write_bytes(data[:12] + bytes([data[12] ^ 1]) + data[13:])
        with pytest.raises(UserError, match="cut or damaged"):
            genofit.open_genotypes(store).compute()
        (store / name).write_bytes(data)


def test_a_store_of_format_3_still_opens_with_its_sources_numbering(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format3.tar.gz", tmp_path)
    store, source = open_store(tmp_path / "store.zarr"), open_cohort(str(tmp_path / "cohort"))
    variants, samples = np.arange(1, 20, 3), np.array([0, 2, 3, 7, 11])
    np.testing.assert_array_equal(store.read(variants, samples), source.read(variants, samples))
    assert list(store.read_variants().id) == list(source.variants.id)
    with pytest.raises(UserError, match="lacks some of the variants"):
        store.read(variants - 1, samples)


def small_vcf(tmp_path, declared="", fields="GT", cells="0/1\t1/1", end="", name="b"):
    """Write a VCF of one site and two samples, and return the copies that are read from it."""
    header = (
        f'##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n{declared}'
    )
    header += f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\t{name}\n"
    row = f"1\t5\tv\tA\tG\t.\t.\t.\t{fields}\t{cells}\n"
    path = tmp_path / "small.vcf"
    path.write_bytes((header + row + end).encode("latin-1"))
    return open_cohort(str(path)).read(np.arange(1), np.arange(2))[0].tolist()


def test_a_vcf_may_end_in_a_blank_line_and_hold_whole_dosages(tmp_path):
    assert small_vcf(tmp_path, end="\n") == [1, 2]
    declared = '##FORMAT=<ID=DS,Number=1,Type=Integer,Description="">\n'
    assert small_vcf(tmp_path, declared, "DS", "2\t.") == [2, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"end": "# a note\n"}, "what follows 1:5"),
        ({"fields": "GT:DS", "cells": "0/1:1.25\t1/1:1.75"}, "header does not declare"),
        ({"name": "Ané"}, "not UTF-8"),
    ],
)
def test_a_vcf_that_was_edited_by_hand_gets_a_message(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        small_vcf(tmp_path, **options)


def test_a_damaged_index_is_named_and_a_psam_may_have_notes(exported, tmp_path):
    for path in Path(exported[0]["bgen"]).parent.glob("cohort.*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "cohort.bgen.bgi").write_bytes(b"")
    with pytest.raises(UserError, match=r"cohort\.bgen\.bgi"):
        open_cohort(str(tmp_path / "cohort.bgen")).read(np.arange(1), np.arange(2))
    header, rows = (tmp_path / "cohort.psam").read_text().split("\n", 1)
    (tmp_path / "cohort.psam").write_text(f"# a note\n{' '.join(header.split())}\n{rows}")
    assert open_cohort(str(tmp_path / "cohort.pgen")).samples.iid[0] == "s0"


def test_a_traw_keeps_its_alleles(tmp_path):
    path = tmp_path / "g.traw"
    path.write_text("CHR SNP (C)M POS COUNTED ALT a b\n1 v 0 5 G A 0 2\n")
    variants = open_cohort(str(path), samples=lambda: {"a", "b"}).variants
    assert (variants.effect_allele[0], variants.other_allele[0]) == ("G", "A")
