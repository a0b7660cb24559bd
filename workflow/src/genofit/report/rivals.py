"""How the best model compares with the others, in each split."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from genofit.outputs import Row
from genofit.report.claims import NARROW_MARGIN, is_reversed
from genofit.report.data import TraitResults
from genofit.report.words import in_split, interval, listed, number


class Lead(NamedTuple):
    """The best model's R² less another's, in one split."""

    rival: str
    comparison: Row  # with `difference` and its interval

    @property
    def is_ahead(self) -> bool:
        return bool(self.comparison["difference_low"] > 0)

    @property
    def is_behind(self) -> bool:
        return bool(self.comparison["difference_high"] < 0)

    @property
    def is_narrow(self) -> bool:
        """Whether the lower end of its interval is only a small part of the lead itself."""
        lead = self.comparison["difference"]
        return bool(self.comparison["difference_low"] < NARROW_MARGIN * lead)

    @property
    def verdict(self) -> str:
        if self.is_ahead:
            return "only just ahead" if self.is_narrow else "clearly ahead"
        return "clearly behind" if self.is_behind else "no clear difference"


def leads_by_split(trait: TraitResults) -> Iterator[tuple[Row, list[Lead]]]:
    """Yield the best model's row in each split, with its leads there, the smallest first.

    The best model is that of the first split, so in another it may be behind.
    """
    best_model = trait.ranked[0]["model"]
    for rows in trait.splits.values():
        best = next((row for row in rows if row["model"] == best_model), None)
        if best is None or math.isnan(best["r2"]):
            continue
        leads = [
            Lead(rival["model"], comparison)
            for rival in rows
            if not is_reversed(rival) and (comparison := trait.difference(best, rival))
        ]
        if leads:
            yield best, sorted(leads, key=lambda lead: lead.comparison["difference"])


def tied_models(trait: TraitResults) -> list[str]:
    """Return the models that the best one does not clearly beat in every split."""
    if not trait.ranked:
        return []
    leads = [lead for _, leads in leads_by_split(trait) for lead in leads]
    return list(dict.fromkeys(lead.rival for lead in leads if not lead.is_ahead))


def note_on_rivals(trait: TraitResults) -> str:
    """Return a sentence for each split on whether the best model clearly leads there."""
    return " ".join(_sentence(best, leads) for best, leads in leads_by_split(trait))


def _sentence(best: Row, leads: list[Lead]) -> str:
    """Return how the best model stands in one split, given its leads there."""
    subject = f"In {in_split(best)}, {best['model']}"
    if better_models := [lead.rival for lead in leads if lead.is_behind]:
        return f"{subject} is clearly worse than {listed(better_models)}."
    if tied := [lead.rival for lead in leads if not lead.is_ahead]:
        return f"{subject} does not clearly differ from {listed(tied)}."
    runner_up, lead = leads[0]
    standing = "is the best, but only just" if leads[0].is_narrow else "is clearly the best"
    return (
        f"{subject} {standing}: its R² is {number(lead['difference'])} above that of "
        f"{runner_up} ({interval(lead, 'difference')})."
    )
