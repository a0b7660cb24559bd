"""`validation.relatives`, and the warning of relatives in different folds."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from needs import program
from stores import genotypes_of

from genofit.errors import ConfigError, UserError
from genofit.in_process import Columns, run_study
from genofit.notices import collecting
from genofit.study.families import read_families
from genofit.study.relatives import find_close_relatives, king_kinship, warn_of_relatives
from genofit.tables.samples import Samples

NAMES = np.array([f"s{number}" for number in range(20)], object)
VALIDATION = {"file": None, "group_by": None, "relatives": None, "seed": 1}


def families(tmp_path, text, selected=range(20), groups=None):
    """The families of more than one selected sample, and the kinds of the warnings."""
    (tmp_path / "pairs").write_text(text)
    samples = Samples(np.full(20, "f", object), NAMES, tmp_path / "cohort.fam")
    selected = np.array(selected)
    with collecting() as notices:
        family = read_families(tmp_path / "pairs", samples, selected, groups)
    members = [" ".join(NAMES[selected[family == number]]) for number in range(family.max() + 1)]
    return sorted(names for names in members if " " in names), [notice.kind for notice in notices]


@pytest.mark.parametrize(
    "text",
    [
        "#FID1\tIID1\tFID2\tIID2\tNSNP\tKINSHIP\nf\ts1\tf\ts2\t9\t0.25\nf\ts3\tf\ts2\t9\t0.06\n",
        "#IID1\tIID2\tKINSHIP\ns1\ts2\t0.25\n#IID1\tIID2\tKINSHIP\ns3\ts2\tNA\n",
        "FID ID1 ID2 Phi Kinship\nf s1 s2 0.25 0.24\nf s3 s2 0 0.1\n",
        "  FID1 IID1 FID2 IID2 RT PI_HAT\n  f s1 f s2 UN 0.5\n  f s3 f s2 UN 0.125\n",
        'Relatives\n\n"ID1";"ID2";"Kinship"\r\n"s1";"s2";0,250\r\n"s3";"s2";0,06\r\n',
        "s1,s2\ns3,s2\n",
        "f s1 f s2\nf s3 f s2\n",
    ],
)
def test_each_programs_table_gives_the_same_family(tmp_path, text):
    assert families(tmp_path, text) == (["s1 s2 s3"], [])


def test_unrelated_pairs_are_counted_and_link_nobody(tmp_path):
    text = "ID1 ID2 Kinship\ns1 s2 0.25\ns2 s3 0.01\ns3 s4 -0.2\ns4 s5 -inf\n"
    assert families(tmp_path, text) == (["s1 s2"], ["unrelated_pairs"])
    assert families(tmp_path, "ID1 ID2 Kinship\n") == ([], [])


def test_a_parent_that_is_not_in_the_study_still_links_its_children(tmp_path):
    text = "ID1 ID2\ns0 s1\ns0 s2\nmother s3\nmother s4\n"
    assert families(tmp_path, text, selected=range(1, 20))[0] == ["s1 s2", "s3 s4"]


def test_groups_that_share_a_pair_become_one_and_a_huge_family_is_named(tmp_path):
    merged, kinds = families(tmp_path, "ID1 ID2\ns0 s19\n", groups=np.arange(20) // 4)
    assert merged[0] == "s0 s1 s2 s3 s16 s17 s18 s19" and len(merged) == 4
    assert kinds == ["large_family"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no table of related pairs"),
        ("f s1\nf s2\n", "no table of related pairs"),
        ("ID1 ID2\nx y\n", "0 of its 2 samples"),
        ("ID1,ID2\ns1,\n", "line 2: column 2 has no ID"),
        ("ID1 ID2 Kinship\ns1 s2 high\n", 'line 2: the kinship "high"'),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        families(tmp_path, text)


def twin_study(**validation):
    rng = np.random.default_rng(0)
    table = Columns.of_samples(range(60), y=rng.normal(size=60))
    pairs = {"IID1": [f"s{i}" for i in range(20)], "IID2": [f"s{i + 30}" for i in range(20)]}
    settings = {
        "phenotypes": {"file": table},
        "validation": {"relatives": Columns(pairs), **validation},
        "models": {"gblup": {}},
    }
    return run_study(rng.binomial(2, 0.5, (60, 10)) * 1.0, settings)


def test_a_family_stays_in_one_fold_or_in_the_test_set_in_every_repeat():
    results = twin_study(test=0.2, repeats=2, folds=3)
    first, second = (result.trait.splits.fold for result in results.results["gblup", "y"])
    assert (first != second).any()
    for fold in (first, second):
        assert (fold[:20] == fold[30:50]).all()
        assert np.abs(np.bincount(fold) - [16, 16, 16, 12]).max() <= 1


def test_a_setting_that_divides_families_is_refused():
    with pytest.raises(ConfigError, match="hold_out: records"):
        twin_study(hold_out="records")


def people(rng, n_people, n_pairs, n_variants, minority=0):
    """Unrelated people, but that the first `n_pairs` are parents of the last."""
    frequency = np.tile(rng.uniform(0.1, 0.9, n_variants), (n_people, 1))
    frequency[:minority] = (frequency[0] + 0.25 * rng.normal(size=n_variants)).clip(0, 1)
    haplotypes = rng.random((2, n_people, n_variants)) < frequency
    if n_pairs:
        from_first = rng.random((n_pairs, n_variants)) < 0.5
        haplotypes[0, -n_pairs:] = np.where(from_first, *haplotypes[:, :n_pairs])
    return haplotypes.sum(axis=0) * 1.0


@pytest.mark.parametrize(
    ("n_people", "n_pairs"), [(300, 10), pytest.param(3400, 170, marks=pytest.mark.acceptance)]
)
def test_a_few_relatives_of_the_first_degree_are_noticed(tmp_path, n_people, n_pairs):
    rng = np.random.default_rng(0)
    genotypes = genotypes_of(tmp_path, people(rng, n_people, n_pairs, 1500))
    fold = rng.permutation(n_people) % 5
    with collecting() as notices:
        warn_of_relatives(genotypes, fold, VALIDATION)
    [notice] = notices
    true_percent = 200 * np.sum(fold[:n_pairs] != fold[-n_pairs:]) / n_people
    assert float(re.match(r"About (\d+)%", notice.text)[1]) == pytest.approx(true_percent, abs=1.5)


def test_people_of_a_minority_ancestry_are_not_taken_for_relatives(tmp_path):
    genotypes = genotypes_of(tmp_path, people(np.random.default_rng(0), 300, 0, 1500, minority=20))
    relatives = find_close_relatives(genotypes, np.arange(300) % 5, seed=1)
    assert relatives.share > 0.05 and relatives.share_of_first_degree() == 0


def test_kinship_is_near_plink2s_whose_table_is_read_as_it_is(tmp_path):
    calls = people(np.random.default_rng(0), 20, 3, 3000)
    samples = genotypes_of(tmp_path, calls).store.read_samples()
    command = [program("plink2"), "--bfile", "cohort", "--make-king-table"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    table = pd.read_csv(tmp_path / "plink2.kin0", sep="\t").set_index(["IID1", "IID2"])
    theirs = table.KINSHIP[samples.iid[17], samples.iid[0]]
    assert king_kinship(calls[17], calls[0]) == pytest.approx(theirs, abs=0.01)
    family = read_families(tmp_path / "plink2.kin0", samples, np.arange(20), groups=None)
    assert (family[:3] == family[17:]).all() and len(set(family)) == 17
