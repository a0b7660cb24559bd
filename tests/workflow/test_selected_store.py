"""`genotype_options.convert`: a store of only the selected genotypes answers as a whole one."""

import subprocess

import numpy as np
import pytest
from exports import export_all, write_dosage_vcf
from runs import Run, assert_refused, assert_same_tables, cohort_config, command, run

CONVERSION = {"init_store", "convert_partition", "finalise_store"}


def selecting(small, write, variants, convert="selected", **more):
    """A config that extracts these variants, and removes every seventh sample."""
    extract = write("".join(f"v{each}\n" for each in variants), "extract.txt")
    remove = write("".join(f"f{i // 3} s{i}\n" for i in range(0, 300, 7)), "remove.txt")
    return cohort_config(
        small.folder,
        "size",
        variants={"extract": extract},
        samples={"remove": remove},
        genotype_options={"convert": convert},
        **more,
    )


def stores_of(result):
    return sorted(result.results.glob("*.zarr"))


@pytest.mark.parametrize(
    "kind",
    ["pgen", *(pytest.param(kind, marks=pytest.mark.acceptance) for kind in ("bgen", "vcf.gz"))],
)
def test_every_table_equals_the_whole_stores(small, write, tmp_path, kind):
    path = export_all(small.folder / "genotypes")[kind]
    more = {
        "genotypes": path,
        "covariates": {"pcs": 2},
        "models": {"ridge": {}, "gblup": {}},
        "predict": {"again": {"genotypes": path}},
    }
    selected = run(tmp_path / "selected", selecting(small, write, range(1, 120, 4), **more))
    whole = run(tmp_path / "whole", selecting(small, write, range(1, 120, 4), "all", **more))
    assert_same_tables(selected, whole, tolerance=0)
    [store] = stores_of(selected)
    assert store.name.startswith("genotypes.selected-")
    assert "keep the source files" in selected.text


def test_only_a_wider_selection_converts_again(small, write, tmp_path):
    first = run(tmp_path, selecting(small, write, range(0, 120, 3)))
    assert "(40 variants of 257 samples at most)" in first.text
    [store] = stores_of(first)

    narrower = run(tmp_path, selecting(small, write, range(0, 120, 6)))
    assert not CONVERSION & set(narrower.jobs)
    assert narrower.table("r2/summary").n_variants[0] == 20

    wider = run(tmp_path, selecting(small, write, range(0, 120, 2)))
    assert "so it is converted again" in wider.text
    assert len(stores_of(wider)) == 2
    whole = run(tmp_path / "whole", selecting(small, write, range(0, 120, 2), "all"))
    assert_same_tables(wider, whole, tolerance=0)

    # A whole store is used as it is, and a selected one is never taken for it.
    again = run(tmp_path / "whole", selecting(small, write, range(0, 120, 2)), "--dry-run")
    assert not CONVERSION & set(again.jobs)
    for key in ("store", "genotypes"):
        config = cohort_config(small.folder, "size") | {key: store}
        assert_refused(run(tmp_path / key, config, check=False), "holds only")


def test_a_list_edited_after_planning_leaves_no_wrong_store(small, write, tmp_path):
    config = selecting(small, write, range(0, 120, 3))
    extract = config["variants"]["extract"]
    started = subprocess.Popen(command(tmp_path, config), stderr=subprocess.PIPE, text=True)
    text = "".join(iter(started.stderr.readline, "Building DAG of jobs...\n"))
    extract.write_text("v1\nv2\n")
    text += started.communicate()[1]
    refused = Run(tmp_path, tmp_path / "results", started.returncode, text)
    assert_refused(refused, extract, "has changed")
    assert stores_of(refused) == []


def test_every_source_file_is_watched_though_none_of_it_is_selected(write, tmp_path):
    rng = np.random.default_rng(0)
    samples = [f"s{number}" for number in range(2000)]
    first = write_dosage_vcf(tmp_path / "first.vcf", samples, rng.integers(3, size=(2000, 60)))
    second = tmp_path / "second.vcf"
    lines = first.read_text().replace("\tv", "\tw").splitlines(keepends=True)
    second.write_text("".join(line if line[0] == "#" else f"1{line}" for line in lines))
    trait = "IID\ty\n" + "".join(f"{sample}\t{rng.normal()}\n" for sample in samples)
    config = {
        "genotypes": [first, second],
        "genotype_options": {"convert": "selected"},
        "phenotypes": {"file": write(trait, "trait.tsv")},
        "variants": {"chromosomes": [1]},
    }
    run(tmp_path, config)
    assert run(tmp_path, config).jobs == {}

    # The new ID has the same length, and lies outside the slices that identify a file.
    second.write_text(second.read_text().replace("\tw59\t", "\tx59\t"))
    assert_refused(run(tmp_path, config, check=False), "was converted from other variants", second)
