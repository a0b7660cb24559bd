"""A seeded slice of the suite. `make verify` runs the whole."""

import pytest
from verification import page, suite
from verification.checks import CHECKS
from verification.outcomes import MISSED

pytestmark = pytest.mark.slow

SEED = 1
FASTEST = ["null", "coverage", "ridge", "gblup", "small"]
N_FASTEST = 50


@pytest.fixture(scope="module")
def rows():
    """The rows of each check's first study, and of some fast ones that cross the features."""
    fastest = suite.plan_tasks(SEED, replicates=1, only=FASTEST)
    tasks = fastest[:: len(fastest) // N_FASTEST]
    for check in CHECKS:
        if check not in FASTEST:
            tasks.append(suite.plan_tasks(SEED, replicates=1, only=[check])[0])
    return suite.run_tasks(tasks, workers=1)


def test_no_target_is_missed_beyond_chance(rows):
    """So few studies cannot tell 91% from 92%, so a target that is left undecided passes."""
    assert set(rows.check) == set(CHECKS)
    outcomes = suite.judge(rows)
    assert [outcome for outcome in outcomes if outcome.verdict == MISSED] == []
    counts = {outcome.name: outcome.count for outcome in outcomes}
    assert min(counts[name] for name in ("false claims", "coverage of r2")) >= 10


def test_the_page_shows_every_target_and_needs_no_other_file(rows):
    outcomes = suite.judge(rows)
    html = page.render_page(rows, outcomes, "python -m verification")
    assert html.count('<td class="') == len(outcomes)
    assert "<svg" in html
    assert "src=" not in html
