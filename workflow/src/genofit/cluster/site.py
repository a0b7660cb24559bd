"""Finds out what a Slurm cluster accepts, before anything is queued."""

import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from genofit.cluster.accounting import Accounting, Limits, read_accounting
from genofit.cluster.commands import Answer, ask, parse_count, tightest
from genofit.cluster.partitions import (
    Partition,
    choose_partitions,
    controller_settings,
    read_partitions,
    silent_controller,
)
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

_TRIAL_MB = 500
_TRIAL_MINUTES = 10
_USEFUL_MINUTES = 240  # under a cap on CPUs × minutes, jobs give up CPUs to last this long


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
    mb_per_cpu: int | None = None  # where a job gets more memory only with more CPUs
    least_cpus: int = 1
    least_mb: int = 0
    asked_mb_per_cpu: int | None = None  # by the user, whose jobs then ask for memory per CPU

    @property
    def adds_cpus(self) -> bool:
        return bool(self.mb_per_cpu) or self.least_cpus > 1

    def cpus_for(self, threads: int, memory_mb: int) -> int:
        for_memory = math.ceil(memory_mb / self.mb_per_cpu) if self.mb_per_cpu else 1
        return max(threads, self.least_cpus, min(for_memory, self.cpus))


def check_site(cluster: Mapping[str, Any], extra: Sequence[str] = ()) -> Site:
    """The limits that jobs must keep to. `extra` holds more sbatch options, one word each.

    Beside the config's keys, `cluster` may hold Snakemake's resource `mem_mb_per_cpu`.
    """
    settings = controller_settings()
    accounting = read_accounting(settings)
    account, qos = _named(cluster, "account"), _named(cluster, "qos")
    if account and accounting.accounts and account.lower() not in accounting.accounts:
        raise _wrong_account(f'you have no account "{account}" on this cluster.', accounting)
    partitions = choose_partitions(
        _named(cluster, "partition"),
        read_partitions(settings, _constraint(extra)),
        lambda partition: accounting.bar(partition, account, qos),
    )

    limits = [accounting.limits(partition, account, qos) for partition in partitions]
    cpus = min(node.cpus for partition in partitions for node in partition.nodes)
    site = Site(
        partition=",".join(partition.name for partition in partitions),
        account=account,
        qos=qos,
        cpus=min(cpus, *(each.most.get("cpu", cpus) for each in limits)),
        memory_mb=tightest(*(each.most.get("mem") for each in limits)),
        minutes=tightest(*(each.minutes for each in partitions), *(x.minutes for x in limits)),
        request_memory=False,
        whole_node=False,
        max_jobs=tightest(parse_count(settings.get("MaxJobCount")), *(x.jobs for x in limits)),
        least_cpus=max(1, *(each.least.get("cpu", 1) for each in limits)),
        least_mb=max(each.least.get("mem", 0) for each in limits),
        asked_mb_per_cpu=cluster.get("mem_mb_per_cpu"),
    )
    _check_room(site, limits)
    site, trial = _settle_memory(site, cluster, partitions, accounting, extra)
    site = replace(site, whole_node=_whole_node(cluster, partitions, site, trial))
    if any(each.exclusive for each in partitions) and site.cpus < cpus:
        raise _no_room(f"at most {site.cpus} CPUs, and jobs here take whole nodes of {cpus}")
    site = replace(site, cpus=_accepted_cpus(site, extra))
    site = _within_cpu_minutes(_with_memory(site, partitions), limits)
    site = replace(site, memory_mb=_accepted_memory(site, extra))
    logger.info("Slurm: %s", _summary(site))
    return site


def sbatch_options(site: Site, cpus: int, memory_mb: int, minutes: int) -> list[str]:
    """The request for one job of this size."""
    memory_mb = max(memory_mb, site.least_mb)
    cpus = site.cpus_for(cpus, memory_mb)
    options = [f"--partition={site.partition}", "--ntasks=1", f"--cpus-per-task={cpus}"]
    options.append(f"--time={minutes}")
    if site.asked_mb_per_cpu:
        options.append(memory_per_cpu(site.asked_mb_per_cpu, memory_mb, cpus))
    elif site.request_memory:
        options.append(f"--mem={memory_mb}")
    if site.account:
        options.append(f"--account={site.account}")
    if site.qos:
        options.append(f"--qos={site.qos}")
    return options


def memory_per_cpu(asked_mb_per_cpu: int, memory_mb: int, cpus: int) -> str:
    """The option that gives both what the user asked per CPU and what the job needs in all."""
    return f"--mem-per-cpu={max(asked_mb_per_cpu, math.ceil(memory_mb / cpus))}"


def try_request(options: Sequence[str]) -> Answer:
    """Whether sbatch would take a job. Nothing is queued."""
    return ask("sbatch", "--test-only", *options, "--wrap=true")


def _named(cluster: Mapping[str, Any], key: str) -> str | None:
    """A name from the config, or else from the variable that sbatch itself would read."""
    value = cluster.get(key)
    if value is None:
        value = os.environ.get(f"SBATCH_{key.upper()}", "")
    return str(value).strip() or None


def _constraint(extra: Sequence[str]) -> str | None:
    given = (word.partition("=")[2] for word in extra if word.startswith("--constraint="))
    return next(given, os.environ.get("SBATCH_CONSTRAINT"))


def _check_room(site: Site, limits: list[Limits]) -> None:
    if site.least_cpus > site.cpus:
        raise _no_room(f"no job of under {site.least_cpus} CPUs, and one can have {site.cpus}")
    for name in ("jobs", "node", "mem", "billing"):
        if any(each.most.get(name) == 0 for each in limits):
            raise _no_room(f"nothing to run ({name}=0)")


def _no_room(allowed: str) -> ConfigError:
    return ConfigError(
        "cluster.qos",
        f"the limits of your account and QOS allow {allowed}.\n"
        "Name another QOS, `cluster.account` or `cluster.partition`.",
    )


def _trial(site: Site, extra: Sequence[str], cpus: int = 1, memory_mb: int = _TRIAL_MB) -> Answer:
    memory = min(memory_mb, site.memory_mb or memory_mb)
    minutes = min(_TRIAL_MINUTES, site.minutes or _TRIAL_MINUTES)
    answer = try_request([*sbatch_options(site, cpus, memory, minutes), *extra])
    if answer.unanswered:
        raise silent_controller(answer)
    return answer


def _settle_memory(
    site: Site,
    cluster: Mapping[str, Any],
    partitions: list[Partition],
    accounting: Accounting,
    extra: Sequence[str],
) -> tuple[Site, Answer]:
    """The site with `request_memory` decided, and the trial job that it accepted."""
    if site.asked_mb_per_cpu:
        if (trial := _trial(site, extra)).ok:
            return replace(site, request_memory=True), trial
        _settle_memory(replace(site, asked_mb_per_cpu=None), cluster, partitions, accounting, extra)
        raise _too_much_per_cpu(site, f"Slurm refuses it ({trial.complaint})")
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


def _too_much_per_cpu(site: Site, problem: str) -> ConfigError:
    return ConfigError(
        "mem_mb_per_cpu",
        f"this resource asks for {site.asked_mb_per_cpu:,} MB per CPU, but {problem}.\n"
        "Lower it, or remove it: each job's memory is worked out for you.",
    )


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


def _whole_node(
    cluster: Mapping[str, Any], partitions: list[Partition], site: Site, trial: Answer
) -> bool:
    wanted = cluster.get("whole_node", "auto")
    if wanted != "auto":
        return bool(wanted)
    # A submit filter can make jobs exclusive too. Then one CPU is answered with a node's worth.
    granted = re.search(r"using (\d+) processors", trial.err + trial.out)
    nodes = [node for partition in partitions for node in partition.nodes]
    exclusive = any(partition.exclusive for partition in partitions) or (
        granted is not None
        and int(granted[1]) >= min(node.cpus for node in nodes)
        and int(granted[1]) > max(site.least_cpus, *(node.threads_per_core for node in nodes))
    )
    if exclusive:
        logger.info("Slurm gives each job a whole node: work is packed to fill it.")
    return exclusive


def _with_memory(site: Site, partitions: list[Partition]) -> Site:
    """The site with the most memory that a job can get, and how that depends on its CPUs."""
    sizes = [[node.memory_mb for node in each.nodes if node.memory_mb] for each in partitions]
    known = [(each, own) for each, own in zip(partitions, sizes, strict=True) if own]
    per_cpu = tightest(*(each.most_mb_per_cpu for each, _ in known))
    if site.request_memory:
        memory = tightest(site.memory_mb, *(max(own) for _, own in known))
    else:
        # A job that asks for nothing may land on the smallest node, and gets the default there.
        defaults = (tightest(*own, each.default_mb_per_node) for each, own in known)
        memory = tightest(site.memory_mb, *defaults)
        per_cpu = tightest(per_cpu, *(each.default_mb_per_cpu for each, _ in known))
    cpus, most = site.cpus, tightest(memory, per_cpu)
    if site.asked_mb_per_cpu and most and site.asked_mb_per_cpu > most:
        raise _too_much_per_cpu(site, f"a job of one CPU can have {most:,} here")
    # Memory that comes with each CPU, wanted or not, leaves room for only so many of them.
    if memory and (forced := site.asked_mb_per_cpu if site.request_memory else per_cpu):
        cpus = max(site.least_cpus, min(cpus, memory // forced))
    memory = tightest(memory, per_cpu and per_cpu * cpus)
    return replace(site, cpus=cpus, memory_mb=memory, mb_per_cpu=per_cpu)


def _within_cpu_minutes(site: Site, limits: list[Limits]) -> Site:
    """So that even the widest job may run for the longest time."""
    cap = tightest(*(each.most_by_minutes.get("cpu") for each in limits))
    if not cap:
        return site
    cpus = site.cpus
    if not (site.whole_node or site.mb_per_cpu):
        useful = min(_USEFUL_MINUTES, site.minutes or _USEFUL_MINUTES)
        cpus = max(site.least_cpus, min(cpus, cap // useful))
    return replace(site, cpus=cpus, minutes=tightest(site.minutes, max(1, cap // cpus)))


def _accepted_cpus(site: Site, extra: Sequence[str]) -> int:
    """A submit filter may allow fewer CPUs than the nodes have, and only a trial shows it."""
    cpus = _largest(lambda cpus: _trial(site, extra, cpus).ok, site.least_cpus, site.cpus)
    if cpus < site.cpus:
        logger.info("Slurm refuses jobs of more than %d CPUs: threads keep to that.", cpus)
    return cpus


def _accepted_memory(site: Site, extra: Sequence[str]) -> int | None:
    if not (site.request_memory and site.memory_mb):
        return site.memory_mb
    least = min(_TRIAL_MB, site.memory_mb)
    return _largest(lambda mb: _trial(site, extra, memory_mb=mb).ok, least, site.memory_mb)


def _largest(accepts: Callable[[int], bool], accepted: int, most: int) -> int:
    """By bisection, to within a hundredth."""
    refused, value = most + 1, most
    while value > accepted * 1.01 or value == most > accepted:
        if accepts(value):
            accepted = value
        else:
            refused = value
        value = (accepted + refused) // 2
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
