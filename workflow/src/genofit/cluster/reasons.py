"""Tells a job that waits its turn from one that would wait for ever, by Slurm's reason."""

import re

from genofit.cluster.accounting import read_accounting
from genofit.cluster.commands import ask, parse_count, parse_minutes, parse_tres, records
from genofit.cluster.partitions import controller_settings, read_partitions
from genofit.cluster.squeue import Listed
from genofit.errors import ConfigError

# InvalidAccount is not here: without accounting, Slurm gives it for jobs that go on to start.
_FINAL = re.compile(r"InvalidQOS|BadConstraints|DependencyNeverSatisfied|ReservationDeleted")
_FINAL_HERE = re.compile(  # in this partition
    r"(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit|Partition(Config|NodeLimit|TimeLimit)"
    r"|(Account|QOS)NotAllowed|Job's (account|QOS) not"
)
# These clear as other jobs end, unless this job alone is over the limit.
_SHARED = re.compile(r"(QOS|Assoc)(Grp|Max)|Max\w+PerAccount")

_OTHER_QOS = "or name another `cluster.qos` or `cluster.partition`."
_CURES = [
    ("Job's account|AccountNot", "cluster.account", "Name another account or partition."),
    ("Job's QOS|QOSNot|InvalidQOS", "cluster.qos", "Name another QOS or partition."),
    ("BadConstraints", "constraint", "Correct that resource, or name another partition."),
    ("Dependency|Reservation", "slurm_extra", "Correct that resource."),
    ("QOSMin", "cluster.qos", "The job is too small for this QOS: name another."),
    ("Time|Wall|Minutes", "runtime", "Lower it with --set-resources {rule}:runtime=N, {other}"),
    ("Mem", "mem_mb", "Lower `cluster.max_memory_mb` or --set-resources {rule}:mem_mb=N, {other}"),
    ("Cpu|Billing", "threads", "Lower them with --set-threads {rule}=N, {other}"),
    ("Jobs", "cluster.qos", "Name a QOS that lets more jobs run. Snakemake's own, if any, counts."),
    ("Partition", "cluster.partition", "Name another partition, or ask for less."),
    ("", "cluster.qos", "Name another QOS, account or partition."),
]


def is_hopeless(job: Listed, own_job: str | None) -> bool:
    """Whether a pending job cannot start until somebody changes it, or the site's rules.

    `own_job` is the ID of the job in which Snakemake runs, if it does.
    """
    final_here = _FINAL_HERE.match(job.reason)
    # With several partitions, the reason is that of whichever Slurm tried last.
    if _FINAL.match(job.reason) or (final_here and "," not in job.partition):
        return True
    return bool(final_here or _SHARED.match(job.reason)) and _fits_nowhere(job, own_job)


def never_starts(job: Listed, rule: str) -> ConfigError:
    key, cure = next((key, cure) for words, key, cure in _CURES if re.search(words, job.reason))
    return ConfigError(
        key,
        f"Slurm will never start job {job.id} of {rule}, in partition {job.partition}. "
        f"Its reason: {job.reason}.\n{cure.format(rule=rule, other=_OTHER_QOS)}",
    )


def _fits_nowhere(job: Listed, own_job: str | None) -> bool:
    """Even on an idle cluster. What Slurm will not tell counts in the job's favour."""
    if not (fields := _show(job.id)):
        return False
    try:
        settings = controller_settings()
        partitions = read_partitions(settings)
    except ConfigError:
        return False
    accounting, own = read_accounting(settings), _show(own_job) if own_job else {}
    account, qos = (_named(fields.get(key)) for key in ("Account", "QOS"))
    shares = all(own.get(key) == fields.get(key) for key in ("Account", "QOS", "Partition"))
    request, beside = _amounts(fields), _amounts(own) if shares else {}
    beside.pop("node", None)  # two jobs on one node count it once
    minutes = parse_minutes(fields.get("TimeLimit")) or 0

    def fits(name: str) -> bool:
        if not (partition := partitions.get(name)):
            return True
        return (
            minutes <= (partition.minutes or minutes)
            and not accounting.bar(partition, account, qos)
            and accounting.limits(partition, account, qos).allow(request, minutes, beside)
        )

    return not any(map(fits, job.partition.split(",")))


def _show(job: str) -> dict[str, str]:
    return next(iter(records(ask("scontrol", "--oneliner", "show", "job", job).out)), {})


def _amounts(fields: dict[str, str]) -> dict[str, int]:
    amounts = parse_tres(fields.get("ReqTRES") or fields.get("TRES"))
    # The CPUs that MaxMemPerCPU adds show only here.
    cpus = max(amounts.get("cpu", 1), parse_count(fields.get("MinCPUsNode")) or 1)
    return amounts | {"cpu": cpus, "jobs": 1}


def _named(value: str | None) -> str | None:
    return None if value == "(null)" else value
