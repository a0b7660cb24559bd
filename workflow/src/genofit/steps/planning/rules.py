"""The plan, in the forms that Snakemake's rules take."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genofit.cluster.resources import Jobs
from genofit.steps.job import fraction
from genofit.steps.plan import Plan
from genofit.steps.planning.invocation import Invocation


@dataclass(frozen=True)
class Rules:
    plan: Plan
    variable: str  # of the environment, holding the plan's path
    invocation: Invocation

    def command(self, step: str, *arguments: str) -> str:
        """Each argument, such as "wildcards.batch", becomes an option of that name.

        The text is the same in every run, because Snakemake reruns a rule whose command changes.
        """
        options = [f"--{argument.split('.')[1]}={{{argument}:q}}" for argument in arguments]
        return (
            f'"$GENOFIT_PYTHON" -m genofit.steps {step} --plan="${self.variable}" '
            "--marker={output.done:q} --log={log:q} --threads={threads} " + " ".join(options)
        )

    def log(self, step: str, name: str = "") -> Path:
        return self.plan.path("logs", *([step, f"{name}.log"] if name else [f"{step}.log"]))

    def is_local(self, step: str) -> bool:
        """Whether all of a step's jobs are small enough for the login node."""
        jobs = self.plan.jobs
        return all(jobs[name].on_login_node for name in jobs if step in (name, name.split("/")[0]))

    def threads(self, step: str) -> Callable[[Any], int]:
        return lambda wildcards: self._jobs(step, wildcards).threads

    def resources(self, step: str) -> dict[str, Any]:
        plan, machine = self.plan, self.plan.machine

        def memory(wildcards: Any, attempt: int) -> int:
            if machine.site and not machine.site.request_memory:
                return 0  # the plugin then leaves out --mem; tiles still keep to the plan's budget
            return machine.memory_mb(self._jobs(step, wildcards).memory_mb, attempt)

        def minutes(wildcards: Any, attempt: int) -> int:
            return machine.minutes(self._jobs(step, wildcards).minutes, attempt)

        def clusters(wildcards: Any) -> int:
            owns = plan.config["dask"]["scheduler"] != "threads"
            return int(owns and plan.models[wildcards.stem].uses_dask)

        own: dict[str, Any] = {"mem_mb": memory, "runtime": minutes}
        own |= {"dask_clusters": clusters} if step == "fit_chunks" else {}
        return own | plan.site_resources

    def chunk_fits(self, wildcards: Any) -> list[Path]:
        return self.plan.batches(
            self.plan.models[wildcards.stem].folder, "fit_chunks", wildcards.stem
        )

    def previous_link(self, wildcards: Any) -> list[Path]:
        link, links = fraction(wildcards.link)
        name, folder = (
            f"{wildcards.batch}.{link - 1}of{links}",
            self.plan.models[wildcards.stem].folder,
        )
        return [self.plan.marker(folder, "fit_genome", name)] if link > 1 else []

    def _jobs(self, step: str, wildcards: Any) -> Jobs:
        jobs = self.plan.jobs
        return jobs.get(step) or jobs[f"{step}/{wildcards.stem}"]
