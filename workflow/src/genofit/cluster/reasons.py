"""Tells a job that waits its turn from one that would wait for ever, by Slurm's reason."""

import re
from typing import NamedTuple

from genofit.cluster.accounting import read_accounting
from genofit.cluster.commands import (
    SlurmFields,
    ask,
    parse_count,
    parse_minutes,
    parse_tres,
    records,
)
from genofit.cluster.controller import controller_settings
from genofit.cluster.limits import Amounts
from genofit.cluster.partitions import read_partitions
from genofit.cluster.squeue import ListedJob
from genofit.errors import ConfigError

# InvalidAccount is not here: without accounting, Slurm gives it for jobs that go on to start.
_FINAL_EVERYWHERE = re.compile(
    r"InvalidQOS|BadConstraints|DependencyNeverSatisfied|ReservationDeleted"
)
_FINAL_IN_ONE_PARTITION = re.compile(
    r"(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit|Partition(Config|TimeLimit)"
    r"|(Account|QOS)NotAllowed|Job's (account|QOS) not"
)
# These clear as other jobs end, unless this job alone is over the limit.
_SHARED_LIMIT = re.compile(r"(QOS|Assoc)(Grp|Max)|Max\w+PerAccount")


class Cure(NamedTuple):
    """What a user can do about the jobs that Slurm keeps waiting for some reasons."""

    reasons: str  # a regular expression
    key: str  # the config key or Snakemake resource to change
    advice: str  # in which {rule} stands for the job's rule


_OR_GO_ELSEWHERE = "or name another `cluster.qos` or `cluster.partition`."
# The first that matches a reason is taken. The last matches any.
_CURES = [
    Cure("Job's account|AccountNot", "cluster.account", "Name another account or partition."),
    Cure("Job's QOS|QOSNot|InvalidQOS", "cluster.qos", "Name another QOS or partition."),
    Cure("BadConstraints", "constraint", "Correct that resource, or name another partition."),
    Cure("Dependency|Reservation", "slurm_extra", "Correct that resource."),
    Cure("QOSMin", "cluster.qos", "The job is too small for this QOS: name another."),
    Cure(
        "Time|Wall|Minutes",
        "runtime",
        "Lower it with --set-resources {rule}:runtime=N, " + _OR_GO_ELSEWHERE,
    ),
    Cure(
        "Mem",
        "mem_mb",
        "Lower `cluster.max_memory_mb` or --set-resources {rule}:mem_mb=N, " + _OR_GO_ELSEWHERE,
    ),
    Cure("Cpu|Billing", "threads", "Lower them with --set-threads {rule}=N, " + _OR_GO_ELSEWHERE),
    Cure(
        "Jobs",
        "cluster.qos",
        "Name a QOS that lets more jobs run. Snakemake's own, if any, counts.",
    ),
    Cure("Partition", "cluster.partition", "Name another partition, or ask for less."),
    Cure("", "cluster.qos", "Name another QOS, account or partition."),
]


def is_hopeless(job: ListedJob, snakemake_job_id: str | None) -> bool:
    """Return whether a pending job cannot start until somebody changes it, or the site's rules.

    `snakemake_job_id` is the ID of the job in which Snakemake runs, if it does.
    """
    if _FINAL_EVERYWHERE.match(job.reason):
        return True
    if job.reason == "PartitionNodeLimit":  # also given while the partition's nodes are down
        return _fits_in_no_partition(job, snakemake_job_id)
    if _FINAL_IN_ONE_PARTITION.match(job.reason):
        # With several partitions, the reason is that of whichever Slurm tried last.
        has_one_partition = "," not in job.partition
        return has_one_partition or _fits_in_no_partition(job, snakemake_job_id)
    if _SHARED_LIMIT.match(job.reason):
        return _fits_in_no_partition(job, snakemake_job_id)
    return False


def never_starts_error(job: ListedJob, rule: str) -> ConfigError:
    """Return the error for a job that Slurm will never start, with the cure for its reason."""
    cure = next(cure for cure in _CURES if re.search(cure.reasons, job.reason))
    return ConfigError(
        cure.key,
        f"Slurm will never start job {job.id} of {rule}, in partition {job.partition}. "
        f"Its reason: {job.reason}.\n{cure.advice.format(rule=rule)}",
    )


def held_error(job: ListedJob, rule: str) -> ConfigError:
    """Return the error for a job that Slurm holds until somebody releases it."""
    problem = (
        f"Slurm holds job {job.id} of {rule} in the state {job.state} ({job.reason}), "
        "so it was cancelled."
    )
    if job.state == "RESV_DEL_HOLD":
        advice = "Its reservation has been deleted. Name another, or none."
        return ConfigError("slurm_extra", f"{problem}\n{advice}")
    advice = (
        "Somebody has put it back in the queue with `scontrol requeuehold`, or the site does that "
        "to jobs that fail. Read the job's log, and run again: finished work is kept."
    )
    return ConfigError("cluster", f"{problem}\n{advice}")


def _fits_in_no_partition(job: ListedJob, snakemake_job_id: str | None) -> bool:
    """Return whether all of a job's partitions would refuse it, even on an idle cluster.

    What Slurm will not tell counts in the job's favour.
    """
    job_fields = _show_job(job.id)
    if not job_fields:
        return False
    try:
        settings = controller_settings()
        partitions = read_partitions(settings)
    except ConfigError:
        return False
    accounting = read_accounting(settings)
    account = _unless_null(job_fields.get("Account"))
    qos = _unless_null(job_fields.get("QOS"))
    request = _requested_amounts(job_fields)
    minutes = parse_minutes(job_fields.get("TimeLimit")) or 0
    already_held = _held_by_snakemake(snakemake_job_id, job_fields)

    def might_fit(partition_name: str) -> bool:
        partition = partitions.get(partition_name)
        if partition is None:
            return True
        if partition.most_minutes and minutes > partition.most_minutes:
            return False
        if not partition.allows_nodes(request.get("node", 1)):
            return False
        if accounting.why_closed(partition, account, qos):
            return False
        return accounting.limits(partition, account, qos).allow(request, minutes, already_held)

    return not any(might_fit(name) for name in job.partition.split(","))


def _held_by_snakemake(snakemake_job_id: str | None, pending_job: SlurmFields) -> Amounts:
    """Return what Snakemake's own job holds, if it counts against a pending job's limits."""
    if not snakemake_job_id:
        return {}
    snakemake_job = _show_job(snakemake_job_id)
    for key in ("Account", "QOS", "Partition"):
        if snakemake_job.get(key) != pending_job.get(key):
            return {}
    amounts = _requested_amounts(snakemake_job)
    amounts.pop("node", None)  # two jobs on one node count it once
    return amounts


def _show_job(job_id: str) -> SlurmFields:
    """Return the fields that scontrol shows of a job, or none if it does not answer."""
    jobs = records(ask("scontrol", "--oneliner", "show", "job", job_id).stdout)
    return jobs[0] if jobs else {}


def _requested_amounts(job_fields: SlurmFields) -> Amounts:
    """Return what a job counts against limits: the resources that it asks for, and one job."""
    amounts = parse_tres(job_fields.get("ReqTRES") or job_fields.get("TRES"))
    # The CPUs that MaxMemPerCPU adds show only in MinCPUsNode.
    raised_cpus = parse_count(job_fields.get("MinCPUsNode")) or 1
    amounts["cpu"] = max(amounts.get("cpu", 1), raised_cpus)
    amounts["jobs"] = 1
    return amounts


def _unless_null(value: str | None) -> str | None:
    return None if value == "(null)" else value
