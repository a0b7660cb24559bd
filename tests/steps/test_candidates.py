"""The candidates' names and sexes, and the values of hybrids that not every trait lists."""

from pathlib import Path

import numpy as np
import pytest
from cohorts import write_fileset

from genofit.genotypes.formats import open_cohort, reopen_cohort
from genofit.genotypes.plink.fam import read_fam
from genofit.genotypes.plink.psam import read_psam
from genofit.notices import collecting
from genofit.outputs import SCORES
from genofit.report.ranking import CohortValues
from genofit.steps.candidate_sexes import with_pedigree_sexes
from genofit.steps.candidates import Candidates
from genofit.steps.index import _values_of_hybrids
from genofit.tables.pedigree import read_pedigree


def candidates(fid, iid, cohort):
    names = (np.array(list(texts), object) for texts in (fid, iid, cohort))
    return Candidates(*names, row=np.arange(len(iid)), index=np.zeros(len(iid)))


def test_a_parent_is_named_by_as_much_as_tells_it_from_the_others():
    labels = candidates(fid="ffg00", iid="abbcc", cohort="xxxxy").labels()
    assert labels.tolist() == ["a", "f_b", "g_b", "x:0_c", "y:0_c"]


def test_sex_is_read_from_a_fam_and_a_psam_as_plink2_reads_it(tmp_path):
    write_fileset(tmp_path / "three", np.zeros((3, 2)), sex=[2, 0, 1])
    assert read_fam(tmp_path / "three.fam").sexes().tolist() == [2, 0, 1]
    (tmp_path / "a.psam").write_text("#IID\tSEX\na\tF\nb\tNA\nc\tm\n")
    assert read_psam(tmp_path / "a.psam").sexes().tolist() == [2, 0, 1]
    (tmp_path / "b.psam").write_text("#IID\na\n")
    assert read_psam(tmp_path / "b.psam").sexes().tolist() == [0]


@pytest.mark.parametrize(
    ("by_files", "expected", "kinds"),
    [
        ([0, 0, 0, 2], [1, 2, 0, 2], []),
        ([2, 2, 1, 0], [0, 2, 1, 0], ["sexes_differ"]),
        ([1, 1, 0, 0], [1, 0, 0, 0], ["sexes_differ", "candidates_of_one_sex"]),
    ],
)
def test_the_pedigree_adds_sexes_and_a_disputed_one_is_unknown(tmp_path, by_files, expected, kinds):
    path = Path(tmp_path, "pedigree.csv")
    path.write_text("id,sire,dam,sex\na,0,0,M\nb,0,0,F\nc,a,b,NA\n")
    pedigree = read_pedigree(path)
    with collecting() as notices:
        sexes = with_pedigree_sexes(
            candidates("0000", "abcd", "xxxx"), np.array(by_files), pedigree
        )
    assert sexes.tolist() == expected
    assert [notice.kind for notice in notices] == kinds


def test_hybrids_are_joined_by_name_across_traits(tmp_path):
    def listing(trait, value_of_hybrid):
        rows = [{"IID": name, "genetic_value": value} for name, value in value_of_hybrid.items()]
        SCORES.write_rows(tmp_path / trait, rows)
        return [CohortValues("new", SCORES, tmp_path / trait)]

    grain = listing("grain", {"a/x": 1.0, "a/y": 2.0, "b/x": 3.0})
    moisture = listing("moisture", {"a/y": 20.0, "b/x": 30.0, "b/y": 40.0})
    np.testing.assert_array_equal(_values_of_hybrids(moisture, grain), [np.nan, 20, 30])


def test_filesets_of_different_samples_keep_their_sexes_in_a_job(tmp_path):
    calls = np.random.default_rng(0).integers(3, size=(4, 30)).astype(float)
    write_fileset(tmp_path / "first", calls[:2], iid=["a", "b"], sex=[2, 0])
    write_fileset(tmp_path / "second", calls[2:], iid=["c", "d"], sex=[1, 2])
    cohort = open_cohort([str(tmp_path / "first"), str(tmp_path / "second")], "genotypes")
    assert reopen_cohort(cohort.outline).samples.sexes().tolist() == [2, 0, 1, 2]
