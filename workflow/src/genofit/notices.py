"""Warnings as data, so that no code has to search a warning's words.

Every warning of the package is given by `warn`. It travels as an ordinary log record, which carries
its `Notice`. The report uses the kind and the trait to put a caveat beside the number that it
concerns, and shows `text_without_ids` under `report.show_ids: false`.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from genofit.wording import examples

log = logging.getLogger(__name__)

HIDDEN_IDS = "“…”"

# The kinds that some other code acts on. Any other kind is a plain name where it is given.
RELATIVES_ACROSS_FOLDS = "relatives_across_folds"
RANDOM_ABSORBS_GENETICS = "random_absorbs_genetics"
STUDY_TRAINED_SCORE = "study_trained_score"
SAMPLES_IN_GWAS = "samples_in_gwas"
DOUBTFUL_NONADDITIVE_SHARE = "doubtful_nonadditive_share"
DOUBTFUL_KERNEL_SHARE = "doubtful_kernel_share"


class SampleIds:
    """A part of a warning that names samples. It reads as the first `most` of them, quoted."""

    def __init__(self, ids: Iterable[str], most: int = 3) -> None:
        first = [str(sample_id) for sample_id in islice(ids, most + 1)]
        self.named = first[:most]
        self._text = examples(first, most)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Notice:
    """One warning."""

    kind: str  # what went wrong, in lower case with underscores, such as "outlier"
    text: str
    text_without_ids: str
    trait: str | None  # the trait that it concerns, if it concerns only one
    ids: list[str]  # the sample IDs that the text names

    @classmethod
    def of(cls, kind: str, *parts: str | SampleIds, trait: str | None = None) -> "Notice":
        """Return the notice whose text is the parts, joined as they are."""
        text = "".join(map(str, parts))
        hidden_parts = [HIDDEN_IDS if isinstance(part, SampleIds) else part for part in parts]
        ids = [name for part in parts if isinstance(part, SampleIds) for name in part.named]
        return cls(kind, text, "".join(hidden_parts), trait, ids)


_collectors: list[list[Notice]] = []  # one for each open block of `collecting`


def warn(kind: str, *parts: str | SampleIds, trait: str | None = None) -> None:
    """Give a warning whose text is the parts, joined. Sample IDs must come as `SampleIds`."""
    give(Notice.of(kind, *parts, trait=trait))


def give(notice: Notice) -> None:
    """Log a notice as a warning, unless it is being collected."""
    if _collectors:
        _collectors[-1].append(notice)
    else:
        log.warning("%s", notice.text, extra={"notice": notice})


def notice_of(record: logging.LogRecord) -> Notice:
    """Return the notice that a log record carries, or one made from its message."""
    return getattr(record, "notice", None) or Notice.of("other", record.getMessage())


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """Give a list that takes every notice given within the block, in place of the log.

    Of nested blocks, the innermost takes them. The level of logging has no bearing on this.
    """
    notices: list[Notice] = []
    _collectors.append(notices)
    try:
        yield notices
    finally:
        # Lists that are equal need not be the same, and threads may end their blocks in any order.
        _collectors[:] = [each for each in _collectors if each is not notices]
