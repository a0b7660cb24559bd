"""Finds out what a Slurm cluster accepts, before anything is queued."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from genofit.cluster.accounting import Accounting, read_accounting
from genofit.cluster.commands import Answer, ask, parse_count, tightest
from genofit.cluster.partitions import (
    Partition,
    choose_partitions,
    controller_settings,
    read_partitions,
)
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

_TRIAL_MB = 500
_TRIAL_MINUTES = 10


@dataclass(frozen=True)
class Site:
    partition: str  # several are separated by commas; the limits then hold in each
    account: str | None
    qos: str | None
    cpus: int  # what one job can count on
    memory_mb: int | None  # the most that a job can get; None when Slurm does not know
    minutes: int | None
    request_memory: bool
    whole_node: bool
    max_jobs: int | None  # the cap on submitted jobs


def check_site(cluster: Mapping[str, Any], extra: Sequence[str] = ()) -> Site:
    """The limits that jobs must keep to. `extra` holds more sbatch options, one word each."""
    settings = controller_settings()
    partitions = choose_partitions(_named(cluster, "partition"), read_partitions(settings))
    accounting = read_accounting(settings)
    account, qos = _named(cluster, "account"), _named(cluster, "qos")
    if account and accounting.accounts and account.lower() not in accounting.accounts:
        raise _wrong_account(f'you have no account "{account}" on this cluster.', accounting)

    limits = [accounting.limits(partition, account, qos) for partition in partitions]
    cpus = min(node.cpus for partition in partitions for node in partition.nodes)
    site = Site(
        partition=",".join(partition.name for partition in partitions),
        account=account,
        qos=qos,
        cpus=tightest(cpus, *(limit.cpus for limit in limits)) or cpus,
        memory_mb=None,
        minutes=tightest(*(each.minutes for each in partitions), *(x.minutes for x in limits)),
        request_memory=False,
        whole_node=False,
        max_jobs=tightest(parse_count(settings.get("MaxJobCount")), *(x.jobs for x in limits)),
    )
    site, trial = _settle_memory(site, cluster, partitions, accounting, extra)
    site = replace(site, whole_node=_whole_node(cluster, partitions, trial))
    memory = tightest(*(_memory(site, each) for each in partitions), *(x.memory_mb for x in limits))
    site = replace(site, memory_mb=memory)
    site = replace(site, cpus=_accepted_cpus(site, extra))
    logger.info("Slurm: %s", _summary(site))
    return site


def sbatch_options(site: Site, cpus: int, memory_mb: int, minutes: int) -> list[str]:
    """The request for one job of this size."""
    options = [f"--partition={site.partition}", "--ntasks=1", f"--cpus-per-task={cpus}"]
    options.append(f"--time={minutes}")
    if site.request_memory:
        options.append(f"--mem={memory_mb}")
    if site.account:
        options.append(f"--account={site.account}")
    if site.qos:
        options.append(f"--qos={site.qos}")
    return options


def try_request(options: Sequence[str]) -> Answer:
    """Whether sbatch would take a job. Nothing is queued."""
    return ask("sbatch", "--test-only", *options, "--wrap=true")


def _named(cluster: Mapping[str, Any], key: str) -> str | None:
    """A name from the config, or else from the variable that sbatch itself would read."""
    value = cluster.get(key)
    if value is None:
        value = os.environ.get(f"SBATCH_{key.upper()}", "")
    return str(value).strip() or None


def _trial(site: Site, extra: Sequence[str], cpus: int = 1) -> Answer:
    memory = min(_TRIAL_MB, site.memory_mb or _TRIAL_MB)
    minutes = min(_TRIAL_MINUTES, site.minutes or _TRIAL_MINUTES)
    return try_request([*sbatch_options(site, cpus, memory, minutes), *extra])


def _settle_memory(
    site: Site,
    cluster: Mapping[str, Any],
    partitions: list[Partition],
    accounting: Accounting,
    extra: Sequence[str],
) -> tuple[Site, Answer]:
    """The site with `request_memory` decided, and the trial job that it accepted."""
    wanted = cluster.get("request_memory", "auto")
    known = all(any(node.memory_mb for node in each.nodes) for each in partitions)
    first = replace(site, request_memory=known if wanted == "auto" else bool(wanted))
    trial = _trial(first, extra)
    if trial.ok:
        if wanted == "auto" and not known:
            logger.info("Slurm does not know its nodes' memory (RealMemory=1): no --mem is sent.")
        return first, trial

    second = replace(site, request_memory=not first.request_memory)
    retrial = _trial(second, extra)
    if not retrial.ok:
        # Without --mem, a site that refuses it goes on to name the other fault.
        raise _refusal(site, retrial if first.request_memory else trial, accounting, extra)
    if wanted != "auto":
        raise ConfigError(
            "cluster.request_memory",
            f"this cluster refuses jobs {'with' if wanted else 'without'} --mem "
            f"({trial.complaint}).\nWrite:\n  cluster: {{request_memory: auto}}",
        )
    if first.request_memory:
        logger.info("Slurm refuses memory requests (%s): no --mem is sent.", trial.complaint)
    return second, retrial


def _refusal(
    site: Site, trial: Answer, accounting: Accounting, extra: Sequence[str]
) -> ConfigError:
    said = f"Slurm refuses a small trial job ({trial.complaint})."
    if extra and any(_trial(replace(site, request_memory=m), ()).ok for m in (False, True)):
        return ConfigError(
            "cluster", f"{said}\nIt accepts one without your options: correct {' '.join(extra)}"
        )
    # Every limit's message ends with a general remark that mentions both accounts and QOS.
    words = trial.complaint.lower().replace("accounting/qos policy", "")
    if "submitjob" in words:
        return ConfigError(
            "cluster", f"{said}\nYour queue is full. Run again when jobs have ended."
        )
    if re.search(r"account|project", words):
        problem = f'the account "{site.account}" may not be used' if site.account else "none is set"
        return _wrong_account(f"{problem}, and {said}", accounting)
    if "qos" in words:
        yours = f"Yours are: {', '.join(accounting.qos_names)}. " if accounting.qos_names else ""
        example = next((name for name in accounting.qos_names if name != site.qos), "YOUR_QOS")
        return ConfigError("cluster.qos", f"{said}\n{yours}Write:\n  cluster: {{qos: {example}}}")
    return ConfigError(
        "cluster.partition",
        f'{said}\nChoose another partition than "{site.partition}" (`sinfo -s` lists them):\n'
        "  cluster: {partition: NAME}",
    )


def _wrong_account(problem: str, accounting: Accounting) -> ConfigError:
    accounts = accounting.accounts
    yours = f"Yours are: {', '.join(accounts)}." if accounts else "Your site can tell you yours."
    example = accounts[0] if accounts else "YOUR_ACCOUNT"
    return ConfigError(
        "cluster.account", f"{problem}\n{yours} Write:\n  cluster: {{account: {example}}}"
    )


def _whole_node(cluster: Mapping[str, Any], partitions: list[Partition], trial: Answer) -> bool:
    wanted = cluster.get("whole_node", "auto")
    if wanted != "auto":
        return bool(wanted)
    # A submit filter can make jobs exclusive too. Then one CPU is answered with a node's worth.
    granted = re.search(r"using (\d+) processors", trial.err + trial.out)
    nodes = [node for partition in partitions for node in partition.nodes]
    exclusive = any(partition.exclusive for partition in partitions) or (
        granted is not None
        and int(granted[1]) >= min(node.cpus for node in nodes)
        and int(granted[1]) > max(node.threads_per_core for node in nodes)
    )
    if exclusive:
        logger.info("Slurm gives each job a whole node: work is packed to fill it.")
    return exclusive


def _memory(site: Site, partition: Partition) -> int | None:
    sizes = [node.memory_mb for node in partition.nodes if node.memory_mb]
    if not sizes:
        return None
    if site.request_memory:
        return max(sizes)
    # A job that asks for nothing may land on the smallest node, and gets the default there.
    per_cpu = partition.default_mb_per_cpu
    return tightest(min(sizes), partition.default_mb_per_node, per_cpu and per_cpu * site.cpus)


def _accepted_cpus(site: Site, extra: Sequence[str]) -> int:
    """A submit filter may allow fewer CPUs than the nodes have, and only a trial shows it."""
    accepted, refused, cpus = 1, site.cpus + 1, site.cpus
    while cpus > accepted:
        if _trial(site, extra, cpus).ok:
            accepted = cpus
        else:
            refused = cpus
        cpus = (accepted + refused) // 2
    if accepted < site.cpus:
        logger.info("Slurm refuses jobs of more than %d CPUs: threads keep to that.", accepted)
    return accepted


def _summary(site: Site) -> str:
    limits = [f"{site.cpus} CPU{'s' * (site.cpus != 1)}"]
    if site.memory_mb:
        limits.append(f"{site.memory_mb:,} MB")
    if site.minutes:
        limits.append(f"{site.minutes:,} minutes")
    account = f", account {site.account}" if site.account else ""
    jobs = f"; at most {site.max_jobs:,} jobs" if site.max_jobs else ""
    return f"partition {site.partition}{account}; up to {', '.join(limits)} per job{jobs}."
