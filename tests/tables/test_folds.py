import pytest

from genofit.errors import UserError
from genofit.tables.folds import read_folds
from genofit.tables.labels import LabelSource


def read_groups(column, files, samples):
    return LabelSource(files, samples).read(column, "validation.group_by")[0]


@pytest.mark.parametrize(
    "text",
    [
        "FID IID fold\nf2 Zoë 1\nf1 007 1\nf1 1e5 2\n",
        "f2 Zoë 1.0\nf1 007 1\nf1 1e5 2\nf2 NA NA\n",
        "IID;sex;Fold\nZoë;f;1\n007;m;１\n1e5;m;2\nNA;f;\n",
    ],
)
def test_folds_come_in_the_fams_order(write, samples, text):
    assert read_folds(write(text), samples).tolist() == ["1", "2", None, "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("IID a b\n007 1 2\n", 'no column is headed "fold"'), ("IID fold\n007 NA\n", "is missing")],
)
def test_a_table_without_folds_is_refused(write, samples, text, message):
    with pytest.raises(UserError, match=message):
        read_folds(write(text), samples)


def test_groups_come_from_the_fam_or_the_first_table_that_has_them(write, samples):
    files = [write("IID y\n007 1\n", "a"), write("IID pen\n007 01\nNA 1\n", "b")]
    assert read_groups("fid", [], samples).tolist() == ["f1", "f1", "f2", "f2"]
    assert read_groups("pen", files, samples).tolist() == ["01", None, "1", None]
    with pytest.raises(UserError, match=r'validation.group_by: .*Did you mean "pen"'):
        read_groups("pens", files, samples)
    with pytest.raises(UserError, match="there is no table"):
        read_groups("pen", [], samples)
