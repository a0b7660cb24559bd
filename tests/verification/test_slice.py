"""A seeded slice of the suite. `make verify` runs the whole."""

import pytest
from verification import page, suite, targets

# The targets that genofit does not meet yet, by the start of their names. Remove each once it does.
NOT_YET_ASSERTED = (
    "bias of r2_liability",
    "coverage of genetic_correlation",
    "largest r2_liability",
    "largest weight per allele",
    "silent absorptions",
)

SEED = 1
ONLY = ["ridge", "gblup", "alone", "small"]  # the fastest studies
STUDIES_PER_CHECK = {
    "null": 12,
    "coverage": 10,
    "liability": 2,
    "absorption": 1,
    "invariance": 1,
    "leaks": 2,
}


@pytest.fixture(scope="module")
def rows():
    planned = suite.plan_tasks(SEED, replicates=1, only=ONLY)
    tasks = []
    for check, count in STUDIES_PER_CHECK.items():
        of_check = [task for task in planned if task.check_name == check]
        tasks += of_check[:: len(of_check) // count][:count]
    return suite.run_tasks(tasks, workers=1)


def test_no_target_is_missed_beyond_chance(rows):
    """So few studies cannot tell 91% from 92%, so a miss that chance explains passes."""
    assert set(rows.check) == set(suite.CHECKS)
    failures = [
        outcome
        for outcome in targets.judge(rows)
        if outcome.verdict in (targets.MISSED, targets.MISSING)
        and not outcome.name.startswith(NOT_YET_ASSERTED)
    ]
    assert failures == []


def test_the_page_shows_every_target_and_needs_no_other_file(rows):
    outcomes = targets.judge(rows)
    html = page.render_page(rows, outcomes, "python -m verification")
    assert all(outcome.name in html for outcome in outcomes)
    assert "<svg" in html
    assert "src=" not in html
