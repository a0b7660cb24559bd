"""Step: write the report."""

from html import escape

from genofit.files import atomic
from genofit.steps.job import Job


def write_report(job: Job) -> None:
    with atomic(job.plan.path("report.html"), "w") as page:
        page.write(f"<pre>{escape(job.plan.path('r2/summary.tsv').read_text('utf-8'))}</pre>")
