"""Checks genofit's statistics against known truth. It exits with 1 unless every target is met."""

import argparse
import os
import sys
from pathlib import Path

from genofit.cluster.threads import thread_environment

DEFAULT_REPLICATES = 12


def main() -> int:
    """Run the studies that the command line asks for, write the page, and return the status."""
    os.environ.update(thread_environment(1))
    # NumPy reads its number of threads when it is imported, so these imports come second.
    from verification import page, suite
    from verification.checks import CHECKS
    from verification.features import FEATURE_OF_LEVEL
    from verification.outcomes import MET

    parser = argparse.ArgumentParser(prog="python -m verification", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="report on one that was not tuned on")
    parser.add_argument(
        "--replicates", type=int, default=DEFAULT_REPLICATES, help="how many designs to run"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        choices=[*CHECKS, *FEATURE_OF_LEVEL],
        metavar="NAME",
        help=f"checks ({', '.join(CHECKS)}) and levels ({', '.join(FEATURE_OF_LEVEL)})",
    )
    parser.add_argument("--workers", type=int, default=2, help="how many processes to use")
    parser.add_argument("--output", type=Path, default=Path("verification_results"))
    arguments = parser.parse_args()

    tasks = suite.plan_tasks(arguments.seed, arguments.replicates, arguments.only)
    if not tasks:
        parser.error("no study has all that --only names. Name less, or raise --replicates.")
    print(f"Running {len(tasks):,} studies.", flush=True)
    suite.silence_warnings()
    rows = suite.run_tasks(tasks, arguments.workers)
    arguments.output.mkdir(parents=True, exist_ok=True)
    rows.to_csv(arguments.output / "rows.tsv", sep="\t", index=False, na_rep="NA")

    outcomes = suite.judge(rows)
    path = arguments.output / "index.html"
    command = " ".join([parser.prog, *sys.argv[1:]])
    path.write_text(page.render_page(rows, outcomes, command), encoding="utf-8")
    unmet = [outcome for outcome in outcomes if outcome.verdict != MET]
    for outcome in unmet:
        figure = f"{outcome.figure:.3f} in {outcome.count:,}"
        print(f"{outcome.verdict}: {outcome.name} is {figure}; the target is {outcome.target}.")
    print(f"{len(outcomes) - len(unmet)} of {len(outcomes)} targets are met. See {path}.")
    return 1 if unmet else 0


if __name__ == "__main__":
    sys.exit(main())
