"""Pedigrees as people write them."""

import pytest

from genofit.errors import UserError
from genofit.notices import collecting
from genofit.tables.pedigree import UNKNOWN, read_pedigree

FAMILY = {"1": (None, None), "2": (None, None), "3": ("1", "2"), "4": ("3", "3"), "5": ("4", None)}


@pytest.fixture
def read(tmp_path):
    """Return a function that gives the pedigree in a text, and its notices."""

    def read_text(text, name="pedigree.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        with collecting() as notices:
            return read_pedigree(tmp_path / name), notices

    return read_text


def parents_by_name(pedigree):
    assert all(max(parents) < child for child, parents in enumerate(pedigree.parents))
    names = [*pedigree.names, None]
    assert UNKNOWN == -1
    return {
        name: (names[first], names[second])
        for name, (first, second) in zip(pedigree.names, pedigree.parents, strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        "1 0 0\n2 0 0\n3 1 2\n4 3 3\n5 4 0\n",
        "5 4 0\n4 3 3\n3 1 2\n",
        "id,sire,dam\n5,4,\n3,1,2\n4,3,3\n1,NA,NA\n2,,\n",
        "index\tsir\tdam\n1\n2\t\t\n3\t1\t2\n4\t3\t3\n5\t4\n",
        "Herd of 2024\n\nTier;Vater;Mutter\n3;1;2\n4;3;3\n5;4;unknown\n",
        '"","tag","Sire ID","Dam ID"\n"7",3,1,2\n"8",4,3,3\n"9",5,4,NA\n',
        '"V1" "V2" "V3"\n"7" 3 1 2\n"8" 4 3 3\n"9" 5 4 0\n',
        "animal,sire,dam\n1,,\n2,,\n3,1.0,2.0\n4,3.0,3.0\n5,4.0,\n",
        "#FID IID PAT MAT SEX\nf 3 1 2 1\nf 4 3 3 0\nf 5 4 0 2\n",
        "sex,year,sire,dam,animal\nM,2020,1,2,3\n,2021,3,3,4\nF,2022,4,#REF!,5\n",
        "sex,sire,dam,id\nM,1,2,3\n,3,3,4\nF,4,0,5\n",
        "born,ID,line,father,mother\n2020,3,x,1,2\n2021,4,x,3,3\n2022,5,x,4,-\n",
        "id sire dam\n3 1 2\n4 3 3\n# later\nid sire dam\n3 2 1\n5 4 000\n0 0 0\n",
    ],
)
def test_every_form_gives_the_same_family_with_parents_first(read, text):
    pedigree, notices = read(text)
    assert parents_by_name(pedigree) == FAMILY
    assert notices == []


def test_a_fam_is_a_pedigree_with_sexes(read):
    pedigree, _ = read("f 3 1 2 1 -9\nf 4 3 3 0 -9\nf 5 4 0 2 -9\n", name="herd.fam")
    assert parents_by_name(pedigree) == FAMILY
    assert list(pedigree.sex[pedigree.positions_of(["5", "3", "4"])]) == [2, 1, 0]


def test_a_first_row_of_names_is_not_taken_for_a_header(read):
    pedigree, _ = read("Cross,Parent1,Parent2\nRed Fife,Cross,Parent1\n")
    assert parents_by_name(pedigree)["Cross"] == ("Parent1", "Parent2")
    pedigree, _ = read("Marquis,Red Fife,Calcutta\nThatcher,Iumillo,Kanred\n")
    assert len(pedigree) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a1 0 0\nb1 a1 d1\nc1 b1 0\nd1 0 c1\ne1 d1 0\n",
            r'own ancestor: each of ("[bcd]1", ){3}"[bcd]1" is',
        ),
        ("a1 0 0\nb1 b1 a1\n", '"b1" is its own parent'),
        (
            "3 1 2\n4 1 2\n3 1 0\n",
            'lines 1 and 3: "3" has two sets of parents, "1" × "2" and "1" × unknown',
        ),
        ("id sire dam sex\n3 1 2 bull\n", 'line 2: "bull" is not a sex'),
        ("id sire dam sex\n3 1 2 M\n3 1 2 F\n", '"3" is both male and female'),
        ("id,sire,dam\n3,1,2\n,1,2\n", "line 3: this row has parents but no individual"),
        ("3 1 2\n4 3\n5 4 3\n", "line 2: 2 cells"),
        ("id,sire,dam\n3,1,2\n4,Fife, Red,2\n", "line 3: 4 cells"),
        ("id,sire\n3,1\n", "fewer than three columns"),
        ("id,sex,sire\n3,M,1\n", "does not show which columns"),
        ("id,sire,dam\n1,0,0\n", "gives no individual a parent"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_misspelt_parent_is_warned_of(read):
    _, [notice] = read("007 0 0\n008 7 0\n")
    assert "leading zeros" in notice.text
    assert "007" not in notice.text_without_ids


def test_a_code_that_would_relate_all_founders_is_warned_of(read):
    _, [notice] = read("".join(f"a{number} XXX XXX\n" for number in range(12)))
    assert notice.ids == ["XXX"]
