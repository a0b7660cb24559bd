"""Reading what the steps of `breeding` wrote, for the report and the workbook."""

from collections import deque
from dataclasses import replace
from itertools import islice, takewhile

from genofit import outputs
from genofit.files import read_json
from genofit.outputs import Row
from genofit.report.breeding_data import BreedingResults, CrossingFacts, IndexFacts
from genofit.report.ranking import ROWS_AT_EACH_END
from genofit.steps.plan import CROSSING_FACTS, INDEX_FACTS, Plan


def read_breeding(plan: Plan) -> BreedingResults | None:
    """Return the results of the index and of any crosses, or None in a run without an index."""
    if "rank_by_index" not in plan.stages:
        return None
    index = IndexFacts.of(read_json(plan.folder("rank_by_index") / INDEX_FACTS))
    candidates = _both_ends_of_index(plan, index)
    if "plan_crosses" not in plan.stages:
        return BreedingResults(index, candidates, crossing=None, crosses=[], contributions=[])
    crosses = outputs.CROSSES.read_rows(plan.path(outputs.CROSSES.path))
    contributions = outputs.CONTRIBUTIONS.read_rows(plan.path(outputs.CONTRIBUTIONS.path))
    return BreedingResults(
        index,
        candidates,
        crossing=CrossingFacts.of(read_json(plan.folder("plan_crosses") / CROSSING_FACTS)),
        crosses=list(islice(crosses, ROWS_AT_EACH_END)),
        contributions=list(takewhile(lambda row: row["contribution"] > 0, contributions)),
    )


def _both_ends_of_index(plan: Plan, index: IndexFacts) -> list[Row]:
    """Return the first and the last rows of index.tsv, with their traits' columns."""
    trait_columns = {trait.heading: outputs.NUMBER for trait in index.traits}
    table = replace(outputs.INDEX, columns={**outputs.INDEX.columns, **trait_columns})
    rows = table.read_rows(plan.path(table.path))
    first_rows = list(islice(rows, ROWS_AT_EACH_END))
    return [*first_rows, *deque(rows, maxlen=ROWS_AT_EACH_END)]
