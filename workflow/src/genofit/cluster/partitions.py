"""What the Slurm controller says about its partitions and their nodes."""

import difflib
import logging
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from genofit.cluster.commands import (
    Answer,
    ask,
    parse_count,
    parse_minutes,
    parse_tres,
    records,
    tightest,
)
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

Record = dict[str, str]

_SHOW = ("scontrol", "--all", "--oneliner", "show")
# Nodes that are powered down to save energy, or under maintenance, come back by themselves.
_UNUSABLE = {"DOWN", "DRAIN", "DRAINED", "FAIL", "FUTURE", "INVALID_REG"}


@dataclass(frozen=True)
class Node:
    """What one job may have of a node."""

    cpus: int
    threads_per_core: int
    memory_mb: int | None


@dataclass(frozen=True)
class Door:
    """The accounts, or the QOS, that a partition lets in."""

    allowed: list[str]  # empty: all but the denied
    denied: list[str]

    def admits(self, name: str | None, *parents: str) -> bool:
        name = (name or "").lower()
        return (
            bool({name, *parents} & set(self.allowed)) if self.allowed else name not in self.denied
        )

    def __str__(self) -> str:
        if self.allowed:
            return f"allows only {', '.join(self.allowed)}"
        return f"denies {', '.join(self.denied)}"


@dataclass(frozen=True)
class Partition:
    name: str
    default: bool
    state: str
    nodes: list[Node]  # the usable ones that meet the constraint
    minutes: int | None
    exclusive: bool
    qos: str | None
    default_mb_per_cpu: int | None
    default_mb_per_node: int | None
    most_mb_per_cpu: int | None
    accounts: Door
    qualities: Door
    constraint: str | None

    @property
    def fault(self) -> str | None:
        if self.state != "UP":
            return f"is {self.state}"
        if self.constraint and not self.nodes:
            return f'has no usable node that meets the constraint "{self.constraint}"'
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


def read_partitions(settings: Record, constraint: str | None = None) -> dict[str, Partition]:
    private = "nodes" in settings.get("PrivateData", "")
    nodes = records(ask(*_SHOW, "nodes").out if private else _show("nodes"))
    found = (row for row in records(_show("partitions")) if "PartitionName" in row)
    return {row["PartitionName"]: _partition(row, nodes, settings, constraint) for row in found}


def choose_partitions(
    wanted: str | None,
    known: dict[str, Partition],
    bar: Callable[[Partition], ConfigError | None],
) -> list[Partition]:
    """The working partitions among a comma-separated list; by default, the site's own."""
    others = {name: each for name, each in known.items() if not bar(each)}
    names = [name.strip() for name in (wanted or "").split(",") if name.strip()]
    names = names or [name for name, partition in known.items() if partition.default]
    if not names:
        raise _wrong_partition("this cluster has no default partition.", others)
    for name in names:
        if name not in known:
            raise _wrong_partition(f'this cluster has no partition "{name}".', others, name)
    chosen = [known[name] for name in dict.fromkeys(names)]
    faults = [f'partition "{each.name}" {each.fault}' for each in chosen if each.fault]
    bars = [error for each in chosen if not each.fault and (error := bar(each))]
    if len(faults) + len(bars) == len(chosen):
        raise bars[0] if bars else _wrong_partition(f"{'; '.join(faults)}.", others)
    for fault in faults + [error.problem.partition(".\n")[0] for error in bars]:
        logger.info("Slurm: %s, so it is left out.", fault)
    return [each for each in chosen if not each.fault and each.name in others]


def _wrong_partition(problem: str, known: dict[str, Partition], near: str = "") -> ConfigError:
    working = sorted((n for n in known if not known[n].fault), key=lambda n: not known[n].default)
    if not working and any(each.constraint for each in known.values()):
        return ConfigError(
            "constraint", f"{problem}\nCorrect it: `sinfo -o '%P %f'` lists the nodes' features."
        )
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
    answer = ask(*_SHOW, what)
    if not answer.ok:
        raise silent_controller(answer)
    return answer.out


def silent_controller(answer: Answer) -> ConfigError:
    return ConfigError(
        "cluster",
        f"the Slurm controller does not answer ({answer.complaint}).\n"
        "Run again once `sinfo` works, or ask the cluster's administrators.",
    )


def _usable(node: Record) -> bool:
    state = node.get("State", "DOWN")
    silent = ("*" in state or "NOT_RESPONDING" in state) and "POWER" not in state
    return not (silent or _UNUSABLE & set(re.findall(r"\w+", state)))


def _meets(node: Record, constraint: str | None) -> bool:
    """Slurm reads & and | from left to right. Counts and [] matter only to jobs of many nodes."""
    features = node.get("AvailableFeatures", "").split(",")
    text = re.sub(r"\*\d+", "", constraint or "").translate(str.maketrans("[],", "()&"))
    words = iter(re.findall(r"[()&|]|[^()&|\s]+", text))

    def read() -> bool:
        met, operator = True, "&"
        for word in words:
            if word == ")":
                break
            if word in "&|":
                operator = word
            else:
                has = read() if word == "(" else word in features
                met = (met and has) if operator == "&" else (met or has)
        return met

    return read()


def _unseen(row: Record, seen: list[Record]) -> list[Record]:
    """Stand-ins for the nodes that Slurm hides: private ones, and a cloud's that are powered down.

    One is their average. The other has all their memory, which trial jobs then bring down.
    """
    count = int(row.get("TotalNodes", 0)) - len(seen)
    if count <= 0:
        return []
    cpus = int(row["TotalCPUs"]) - sum(int(node["CPUTot"]) for node in seen)
    memory = parse_tres(row.get("TRES")).get("mem", 0)
    memory -= sum(int(node.get("RealMemory", 0)) for node in seen)
    sizes = [memory // count, memory] if memory > count else [1]
    return [{"CPUTot": str(max(1, cpus // count)), "RealMemory": str(size)} for size in sizes]


def _door(row: Record, subject: str) -> Door:
    allowed, denied = (row.get(f"{verb}{subject}", "").lower() for verb in ("Allow", "Deny"))
    return Door(*(re.findall("[^,]+", "" if text == "all" else text) for text in (allowed, denied)))


def _partition(
    row: Record, nodes: list[Record], settings: Record, constraint: str | None
) -> Partition:
    name = row["PartitionName"]
    seen = [node for node in nodes if name in node.get("Partitions", "").split(",")]
    usable = [node for node in seen if _usable(node) and _meets(node, constraint)]
    sharing = row.get("OverSubscribe", "NO")
    by_node = settings.get("SelectType") == "select/linear" and not sharing.startswith("FORCE")
    default_per_cpu, default_per_node = _memory_rule("Def", row, settings)
    most_per_cpu, _ = _memory_rule("Max", row, settings)
    return Partition(
        name=name,
        default=row.get("Default") == "YES",
        state=row.get("State", "UP"),
        nodes=[_node(node, row, settings) for node in usable + _unseen(row, seen)],
        minutes=parse_minutes(row.get("MaxTime")),
        exclusive=sharing == "EXCLUSIVE" or by_node,
        qos=None if row.get("QoS", "N/A") == "N/A" else row["QoS"],
        default_mb_per_cpu=default_per_cpu,
        default_mb_per_node=default_per_node,
        most_mb_per_cpu=most_per_cpu,
        accounts=_door(row, "Accounts"),
        qualities=_door(row, "Qos"),
        constraint=constraint,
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
