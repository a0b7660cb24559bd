"""What there is to say of a table's columns, kept short when it has thousands."""

import logging
from collections import defaultdict

from genofit.tables.matching import examples

log = logging.getLogger(__name__)

MOST_SHOWN = {logging.INFO: 20, logging.WARNING: 5}


class Notes:
    """Shows the first few notes of each kind, and counts the rest. A job's log gets them all.

    A kind is a plural, such as "traits with an outlier".
    """

    def __init__(self) -> None:
        self._names: dict[tuple[int, str], list[str]] = defaultdict(list)

    def tell(self, kind: str, name: str, text: str, level: int = logging.INFO) -> None:
        names = self._names[level, kind]
        names.append(name)
        log.log(level if len(names) <= MOST_SHOWN[level] else logging.DEBUG, "%s", text)

    def warn(self, kind: str, name: str, text: str) -> None:
        self.tell(kind, name, text, logging.WARNING)

    def sum_up(self) -> None:
        for (level, kind), names in self._names.items():
            if rest := names[MOST_SHOWN[level] :]:
                text = f"{len(rest):,} more {kind}: {examples(rest, 5)}."
                log.log(level, "%s The step's log has a line for each.", text)
        self._names.clear()
