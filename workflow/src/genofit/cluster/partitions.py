"""A cluster's partitions, and the choice of those that a run will use."""

import difflib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from genofit.cluster.commands import SlurmFields, parse_count, parse_minutes
from genofit.cluster.controller import list_nodes, list_partitions
from genofit.cluster.nodes import MemoryRule, Node, usable_nodes
from genofit.errors import ConfigError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AccessList:
    """The accounts, or the QOS, that a partition lets in. Names are in lower case."""

    allowed: list[str]  # if empty, all are allowed but the denied
    denied: list[str]

    def admits(self, name: str | None, parents: Sequence[str] = ()) -> bool:
        """Return whether a name is let in. An account is also allowed if one of its parents is."""
        name = (name or "").lower()
        if self.allowed:
            return any(candidate in self.allowed for candidate in [name, *parents])
        return name not in self.denied

    def __str__(self) -> str:
        if self.allowed:
            return f"allows only {', '.join(self.allowed)}"
        return f"denies {', '.join(self.denied)}"


@dataclass(frozen=True)
class Partition:
    """One partition, and the limits that it puts on a job. None stands for no limit."""

    name: str
    is_default: bool
    state: str
    nodes: list[Node]  # the usable ones that meet the constraint
    most_minutes: int | None
    least_nodes: int
    most_nodes: int | None
    gives_whole_nodes: bool
    qos: str | None  # the partition's own, whose limits hold beside those of the job's QOS
    default_memory: MemoryRule  # of a job that asks for none
    most_memory: MemoryRule
    account_access: AccessList
    qos_access: AccessList
    constraint: str | None  # by which the nodes were chosen

    @property
    def fault(self) -> str | None:
        """Why no job can run here, as words that follow the partition's name. None if one can."""
        if self.state != "UP":
            return f"is {self.state}"
        if self.nodes:
            return None
        if self.constraint:
            return f'has no usable node that meets the constraint "{self.constraint}"'
        return "has no usable node (`sinfo -R` says why)"

    def allows_nodes(self, n_nodes: float) -> bool:
        """Return whether a job may have so many nodes here, once all of them are in service."""
        if self.most_nodes is not None and n_nodes > self.most_nodes:
            return False
        return n_nodes >= self.least_nodes

    @property
    def node_sizes_mb(self) -> list[int]:
        """The memory that a job may have on each node whose memory Slurm knows."""
        return [node.memory_mb for node in self.nodes if node.memory_mb]


def read_partitions(settings: SlurmFields, constraint: str | None = None) -> dict[str, Partition]:
    """Return the cluster's partitions by name, each with its nodes that meet the constraint."""
    cluster_nodes = list_nodes(settings)
    return {
        fields["PartitionName"]: _parse_partition(fields, cluster_nodes, settings, constraint)
        for fields in list_partitions()
    }


def choose_partitions(
    wanted: str | None,
    partitions: dict[str, Partition],
    why_closed: Callable[[Partition], ConfigError | None],
) -> list[Partition]:
    """Return those of the wanted partitions that can run this user's jobs, or raise if none can.

    `wanted` is a comma-separated list of names, or None for the cluster's default. `why_closed`
    gives the reason why a partition is closed to the user, or None if it is open.
    """
    open_partitions = [partition for partition in partitions.values() if not why_closed(partition)]
    usable = []
    faults = []
    closures = []
    for partition in _named_partitions(wanted, partitions, open_partitions):
        if partition.fault:
            faults.append(f'partition "{partition.name}" {partition.fault}')
        elif closure := why_closed(partition):
            closures.append(closure)
        else:
            usable.append(partition)

    if not usable:
        if closures:
            raise closures[0]
        raise _partition_error(f"{'; '.join(faults)}.", open_partitions)
    closures_without_advice = [closure.problem.partition(".\n")[0] for closure in closures]
    for reason in faults + closures_without_advice:
        log.info("Slurm: %s, so it is left out.", reason)
    return usable


def _named_partitions(
    wanted: str | None, partitions: dict[str, Partition], alternatives: list[Partition]
) -> list[Partition]:
    """Return the partitions in a comma-separated list, once each, or else the cluster's default.

    If one does not exist, the error suggests one of the `alternatives`.
    """
    names = [name.strip() for name in (wanted or "").split(",") if name.strip()]
    if not names:
        names = [name for name, partition in partitions.items() if partition.is_default]
    if not names:
        raise _partition_error("this cluster has no default partition.", alternatives)
    for name in names:
        if name not in partitions:
            problem = f'this cluster has no partition "{name}".'
            raise _partition_error(problem, alternatives, mistyped_name=name)
    return [partitions[name] for name in dict.fromkeys(names)]


def _partition_error(
    problem: str, alternatives: list[Partition], mistyped_name: str = ""
) -> ConfigError:
    """Return an error that states the problem, and suggests a working one of the alternatives."""
    default_first = sorted(alternatives, key=lambda partition: not partition.is_default)
    working_names = [partition.name for partition in default_first if not partition.fault]
    if working_names:
        similar_names = difflib.get_close_matches(mistyped_name, working_names, n=1)
        suggestion = similar_names[0] if similar_names else working_names[0]
        advice = (
            f"Partitions that can run jobs: {', '.join(working_names)}. Write, for example:\n"
            f"  cluster: {{partition: {suggestion}}}"
        )
        return ConfigError("cluster.partition", f"{problem}\n{advice}")
    if any(partition.constraint for partition in alternatives):
        advice = "Correct it: `sinfo -o '%P %f'` lists the nodes' features."
        return ConfigError("constraint", f"{problem}\n{advice}")
    advice = "No partition can run jobs now. Try later, or ask the cluster's administrators."
    return ConfigError("cluster.partition", f"{problem}\n{advice}")


def _parse_partition(
    fields: SlurmFields,
    cluster_nodes: list[SlurmFields],
    settings: SlurmFields,
    constraint: str | None,
) -> Partition:
    """Return the partition that scontrol describes by `fields`, on a cluster with `settings`."""
    sharing = fields.get("OverSubscribe", "NO")
    # The newest Slurm has a field of its own for this.
    is_exclusive = sharing == "EXCLUSIVE" or fields.get("Exclusive") in ("NODE", "TOPO")
    allocates_by_node = settings.get("SelectType") == "select/linear"
    forces_sharing = sharing.startswith("FORCE")
    most_memory = _memory_rule("Max", fields, settings)
    qos = fields.get("QoS", "N/A")
    return Partition(
        name=fields["PartitionName"],
        is_default=fields.get("Default") == "YES",
        state=fields.get("State", "UP"),
        nodes=usable_nodes(fields, cluster_nodes, most_memory, constraint),
        most_minutes=parse_minutes(fields.get("MaxTime")),
        least_nodes=parse_count(fields.get("MinNodes")) or 0,
        most_nodes=parse_count(fields.get("MaxNodes")),
        gives_whole_nodes=is_exclusive or (allocates_by_node and not forces_sharing),
        qos=None if qos == "N/A" else qos,
        default_memory=_memory_rule("Def", fields, settings),
        most_memory=most_memory,
        account_access=AccessList(
            allowed=_listed_names(fields.get("AllowAccounts", "")),
            denied=_listed_names(fields.get("DenyAccounts", "")),
        ),
        qos_access=AccessList(
            allowed=_listed_names(fields.get("AllowQos", "")),
            denied=_listed_names(fields.get("DenyQos", "")),
        ),
        constraint=constraint,
    )


def _listed_names(text: str) -> list[str]:
    """Return the names in a comma-separated list, in lower case. Slurm's ALL gives no names."""
    if text.lower() == "all":
        return []
    return [name for name in text.lower().split(",") if name]


def _memory_rule(prefix: str, partition: SlurmFields, settings: SlurmFields) -> MemoryRule:
    """Return the default ("Def") or maximum ("Max") memory of the partition, else the cluster."""
    for fields in (partition, settings):
        # To Slurm, 0 means that there is no rule.
        mb_per_cpu = parse_count(fields.get(f"{prefix}MemPerCPU")) or None
        mb_per_node = parse_count(fields.get(f"{prefix}MemPerNode")) or None
        if mb_per_cpu or mb_per_node:
            return MemoryRule(mb_per_cpu, mb_per_node)
    return MemoryRule()
