"""Hybrids as the samples of a table, whose rows name them by their two parents."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from genofit.tables.forms import Form, find_headed_form, heading
from genofit.tables.matching import SampleIndex
from genofit.tables.rows import Head
from genofit.tables.samples import Samples


def hybrid_name(first_parent: str, second_parent: str) -> str:
    """Return the IID of the hybrid of two lines."""
    return f"{first_parent}/{second_parent}"


@dataclass(frozen=True, eq=False)
class HybridSamples(Samples):
    """Hybrids of genotyped lines. A table may give their IIDs, or have a column for each parent."""

    columns: Sequence[str] = field(kw_only=True)  # the headings of the two parents
    lines: Samples = field(kw_only=True)  # all that can be parents
    parents: np.ndarray = field(kw_only=True)  # hybrids × 2 indices among `lines`
    is_one_pool: bool = field(kw_only=True)  # if so, a/b is b/a

    @property
    def origin(self) -> str:
        """A phrase for messages on what the hybrids are, to follow "its samples are"."""
        return f"hybrids of lines in {self.path}"

    @cached_property
    def line_index(self) -> SampleIndex:
        """The index in which a parent's name is looked up."""
        return SampleIndex(self.lines)

    @cached_property
    def _iid_of_parents(self) -> dict[tuple[int | None, int | None], str]:
        iid_of_parents: dict[tuple[int | None, int | None], str] = {}
        for (first, second), iid in zip(self.parents.tolist(), self.iid, strict=True):
            iid_of_parents[first, second] = iid
            if self.is_one_pool:
                iid_of_parents[second, first] = iid
        return iid_of_parents

    def iid_of(self, first_parent: str, second_parent: str) -> str:
        """Return the IID of the hybrid whose parents a row names, even if it is not among these."""
        parents = (self._find_line(first_parent), self._find_line(second_parent))
        return self._iid_of_parents.get(parents) or hybrid_name(first_parent, second_parent)

    def _find_line(self, name: str) -> int | None:
        """Return the index of the line with this name; None unless exactly one has it."""
        try:
            return self.line_index.find(None, name)
        except LookupError:
            return None

    def find_form(self, path: Path, heads: list[Head]) -> Form | None:
        """Return the form of a table whose header has both parents' columns, or else None."""
        first_heading, second_heading = map(heading, self.columns)
        form = find_headed_form(path, heads, self.line_index, [first_heading])
        headings = [heading(name) for name in form.header or []] if form else []
        if form is None or second_heading not in headings:
            return None
        return replace(form, fid=None, second_parent=headings.index(second_heading))
