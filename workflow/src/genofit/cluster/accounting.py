"""The limits that Slurm's accounting database puts on this user, where there is one."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass

from genofit.cluster.commands import ask, parse_count, parse_megabytes, parse_minutes, tightest
from genofit.cluster.partitions import Partition

Row = dict[str, str]

_TIMEOUT_SECONDS = 5  # the database is optional, so a slow one must not hold up the run
_ASSOCIATION = (
    "Account",
    "Partition",
    "QOS",
    "DefaultQOS",
    "MaxWall",
    "MaxTRES",
    "MaxTRESPerNode",
    "MaxSubmitJobs",
    "GrpSubmitJobs",
)
_QOS = (
    "Name",
    "Flags",
    "MaxWall",
    "MaxTRES",
    "MaxTRESPerNode",
    "MaxSubmitJobsPerUser",
    "MaxSubmitJobsPerAccount",
    "GrpSubmitJobs",
)


@dataclass(frozen=True)
class Limits:
    cpus: int | None = None
    memory_mb: int | None = None
    minutes: int | None = None
    jobs: int | None = None


@dataclass(frozen=True)
class Accounting:
    associations: Sequence[Row] = ()
    qualities: Sequence[Row] = ()
    default_account: str | None = None

    @property
    def accounts(self) -> list[str]:
        return sorted({row["Account"] for row in self.associations})

    @property
    def qos_names(self) -> list[str]:
        return sorted({name for row in self.associations for name in _allowed_qos(row)})

    def limits(self, partition: Partition, account: str | None, qos: str | None) -> Limits:
        """Of each limit, Slurm takes the first that is set: partition QOS, job QOS, association."""
        association = self._association(partition.name, account or self.default_account)
        allowed = _allowed_qos(association)
        qos = (
            qos or association.get("DefaultQOS") or (allowed[0] if len(allowed) == 1 else "normal")
        )
        by_name = {row["Name"]: row for row in self.qualities}
        rows = [by_name.get(partition.qos or "", {}), by_name.get(qos.lower(), {})]
        if "OverPartQOS" in rows[1].get("Flags", ""):
            rows.reverse()
        rows.append(association)

        def first(*fields: str) -> str | None:
            return next((row[field] for row in rows for field in fields if row.get(field)), None)

        def resource(name: str) -> list[str | None]:
            return [
                next(filter(None, (_resources(row.get(field)).get(name) for row in rows)), None)
                for field in ("MaxTRES", "MaxTRESPerNode")
            ]

        return Limits(
            cpus=tightest(*map(parse_count, resource("cpu"))),
            memory_mb=tightest(*map(parse_megabytes, resource("mem"))),
            minutes=parse_minutes(first("MaxWall")),
            jobs=tightest(
                parse_count(first("MaxSubmitJobsPerUser", "MaxSubmitJobs")),
                parse_count(first("MaxSubmitJobsPerAccount")),
                parse_count(first("GrpSubmitJobs")),
            ),
        )

    def _association(self, partition: str, account: str | None) -> Row:
        rows = [row for row in self.associations if row["Account"] == (account or "").lower()]
        by_partition = {row["Partition"]: row for row in rows}
        return by_partition.get(partition) or by_partition.get("", {})


def read_accounting(settings: Row) -> Accounting:
    """Empty where there is no database, or it does not answer."""
    user = getpass.getuser()
    where = [f"user={user}", f"cluster={settings.get('ClusterName', '')}"]
    associations = _rows(_ASSOCIATION, "association", "where", *where)
    if not associations:
        return Accounting()
    users = _rows(("DefaultAccount",), "user", user)
    default = users[0]["DefaultAccount"] if users else associations[0]["Account"]
    return Accounting(associations, _rows(_QOS, "qos"), default)


def _rows(fields: Sequence[str], *query: str) -> list[Row]:
    columns = "format=" + ",".join(fields)
    answer = ask("sacctmgr", "-nP", "show", *query, columns, timeout=_TIMEOUT_SECONDS)
    cells = (line.split("|") for line in answer.out.splitlines() if answer.ok)
    return [dict(zip(fields, row, strict=True)) for row in cells if len(row) == len(fields)]


def _allowed_qos(association: Row) -> list[str]:
    return [name for name in association.get("QOS", "").split(",") if name]


def _resources(text: str | None) -> Row:
    return dict(item.split("=", 1) for item in (text or "").split(",") if "=" in item)
