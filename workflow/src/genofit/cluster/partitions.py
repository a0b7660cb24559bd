"""What the Slurm controller says about its partitions and their nodes."""

import difflib
import logging
import re
import shutil
from dataclasses import dataclass

from genofit.cluster.commands import ask, parse_count, parse_minutes, records, tightest
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

Record = dict[str, str]

# Nodes that are powered down to save energy, or under maintenance, come back by themselves.
_UNUSABLE = {"DOWN", "DRAIN", "DRAINED", "FAIL", "FUTURE", "INVALID_REG", "NOT_RESPONDING"}


@dataclass(frozen=True)
class Node:
    """What one job may have of a node."""

    cpus: int
    threads_per_core: int
    memory_mb: int | None


@dataclass(frozen=True)
class Partition:
    name: str
    default: bool
    state: str
    nodes: list[Node]  # the usable ones
    minutes: int | None
    exclusive: bool
    qos: str | None
    default_mb_per_cpu: int | None
    default_mb_per_node: int | None

    @property
    def fault(self) -> str | None:
        if self.state != "UP":
            return f"is {self.state}"
        return None if self.nodes else "has no usable node (`sinfo -R` says why)"


def controller_settings() -> Record:
    for program in ("sbatch", "scontrol", "squeue", "scancel"):
        if not shutil.which(program):
            raise ConfigError(
                "cluster",
                f"{program} is not on the PATH, so no job can be sent to Slurm.\n"
                "Run this on a login node (some need `module load slurm`), "
                "or on this machine alone: --cores in place of --profile.",
            )
    return dict(re.findall(r"^(\w+)\s*= *(.*?)\s*$", _show("config"), re.MULTILINE))


def read_partitions(settings: Record) -> dict[str, Partition]:
    nodes = [node for node in records(_show("nodes")) if _usable(node)]
    found = (row for row in records(_show("partitions")) if "PartitionName" in row)
    return {row["PartitionName"]: _partition(row, nodes, settings) for row in found}


def choose_partitions(wanted: str | None, known: dict[str, Partition]) -> list[Partition]:
    """The working partitions among a comma-separated list; by default, the site's own."""
    names = [name.strip() for name in (wanted or "").split(",") if name.strip()]
    names = names or [name for name, partition in known.items() if partition.default]
    if not names:
        raise _wrong_partition("this cluster has no default partition.", known)
    for name in names:
        if name not in known:
            raise _wrong_partition(f'this cluster has no partition "{name}".', known, name)
    chosen = [known[name] for name in dict.fromkeys(names)]
    faults = [f'partition "{each.name}" {each.fault}' for each in chosen if each.fault]
    if len(faults) == len(chosen):
        raise _wrong_partition(f"{'; '.join(faults)}.", known)
    for fault in faults:
        logger.info("Slurm: %s, so it is left out.", fault)
    return [each for each in chosen if not each.fault]


def _wrong_partition(problem: str, known: dict[str, Partition], near: str = "") -> ConfigError:
    working = sorted((n for n in known if not known[n].fault), key=lambda n: not known[n].default)
    if not working:
        advice = "No partition can run jobs now. Try later, or ask the cluster's administrators."
    else:
        best = (difflib.get_close_matches(near, working, 1) or working)[0]
        advice = (
            f"Partitions that can run jobs: {', '.join(working)}. Write, for example:\n"
            f"  cluster: {{partition: {best}}}"
        )
    return ConfigError("cluster.partition", f"{problem}\n{advice}")


def _show(what: str) -> str:
    answer = ask("scontrol", "--all", "--oneliner", "show", what)
    if not answer.ok:
        raise ConfigError(
            "cluster",
            f"the Slurm controller does not answer ({answer.complaint}).\n"
            "Run again once `sinfo` works, or ask the cluster's administrators.",
        )
    return answer.out


def _usable(node: Record) -> bool:
    state = node.get("State", "DOWN")
    return "*" not in state and not _UNUSABLE & set(re.findall(r"\w+", state))


def _partition(row: Record, nodes: list[Record], settings: Record) -> Partition:
    name = row["PartitionName"]
    sharing = row.get("OverSubscribe", "NO")
    by_node = settings.get("SelectType") == "select/linear" and not sharing.startswith("FORCE")
    default_per_cpu, default_per_node = _memory_rule("Def", row, settings)
    return Partition(
        name=name,
        default=row.get("Default") == "YES",
        state=row.get("State", "UP"),
        nodes=[
            _node(node, row, settings)
            for node in nodes
            if name in node.get("Partitions", "").split(",")
        ],
        minutes=parse_minutes(row.get("MaxTime")),
        exclusive=sharing == "EXCLUSIVE" or by_node,
        qos=None if row.get("QoS", "N/A") == "N/A" else row["QoS"],
        default_mb_per_cpu=default_per_cpu,
        default_mb_per_node=default_per_node,
    )


def _memory_rule(prefix: str, row: Record, settings: Record) -> tuple[int | None, int | None]:
    """MB per CPU and per node. A partition's rule replaces the cluster's; 0 means no rule."""
    for source in (row, settings):
        per_cpu = parse_count(source.get(f"{prefix}MemPerCPU")) or None
        per_node = parse_count(source.get(f"{prefix}MemPerNode")) or None
        if per_cpu or per_node:
            return per_cpu, per_node
    return None, None


def _node(node: Record, partition: Record, settings: Record) -> Node:
    cpus = int(node.get("CPUEfctv") or node["CPUTot"])
    cpus = min(cpus, parse_count(partition.get("MaxCPUsPerNode")) or cpus)
    threads = parse_count(node.get("ThreadsPerCore")) or 1
    memory = parse_count(node.get("RealMemory")) or 1
    if memory == 1:  # Slurm's default: nobody has told it
        return Node(cpus, threads, None)
    memory -= parse_count(node.get("MemSpecLimit")) or 0
    per_cpu, per_node = _memory_rule("Max", partition, settings)
    return Node(cpus, threads, tightest(memory, per_node, per_cpu and per_cpu * cpus))
