"""The limits that Slurm's accounting database puts on this user, where there is one."""

import getpass
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from genofit.cluster.commands import ask, parse_count, parse_minutes, parse_tres, tightest
from genofit.cluster.partitions import Partition
from genofit.errors import ConfigError

Row = dict[str, str]
Amounts = dict[str, int]  # by Slurm's names, such as cpu and mem; `jobs` counts running jobs

_TIMEOUT_SECONDS = 5  # the database is optional, so a slow one must not hold up the run
_GROUP = ("GrpTRES", "GrpTRESRunMins", "GrpJobs", "GrpSubmitJobs")
_PER_JOB = ("MaxWall", "MaxTRES", "MaxTRESPerNode", "MaxTRESMins")
_ACCOUNT = ("Account", "ParentName", *_GROUP)
_ASSOCIATION = ("Account", "Partition", "QOS", "DefaultQOS", "MaxJobs", "MaxSubmitJobs")
_QOS = (
    "Name",
    "Flags",
    "MinTRESPerJob",
    "MaxTRESPerUser",
    "MaxTRESPerAccount",
    "MaxJobsPerUser",
    "MaxJobsPerAccount",
    "MaxSubmitJobsPerUser",
    "MaxSubmitJobsPerAccount",
)


@dataclass(frozen=True)
class Limits:
    """Of one job that has the cluster to itself."""

    per_job: Amounts
    shared: Amounts  # with the other running jobs of the user, the account or the QOS
    least: Amounts
    most_by_minutes: Amounts  # an amount times the job's time limit
    minutes: int | None
    jobs: int | None  # submitted at once

    @property
    def most(self) -> Amounts:
        return _smallest([self.per_job, self.shared])

    def allow(self, request: Amounts, minutes: int, beside: Amounts) -> bool:
        """`beside` is held by a job that will not end before this one."""
        return minutes <= (self.minutes or minutes) and all(
            self.least.get(name, 0) <= amount <= self.per_job.get(name, math.inf)
            and amount + beside.get(name, 0) <= self.shared.get(name, math.inf)
            and amount * minutes <= self.most_by_minutes.get(name, math.inf)
            for name, amount in request.items()
        )


@dataclass(frozen=True)
class Accounting:
    associations: Sequence[Row] = ()
    qualities: Sequence[Row] = ()
    default_account: str | None = None
    tree: Sequence[Row] = ()  # every account that we may see, with its parent
    exists: bool = True  # even if it does not answer

    @property
    def accounts(self) -> list[str]:
        return sorted({row["Account"] for row in self.associations})

    @property
    def qos_names(self) -> list[str]:
        return sorted({name for row in self.associations for name in _allowed_qos(row)})

    def limits(self, partition: Partition, account: str | None, qos: str | None) -> Limits:
        """Of each limit, Slurm takes the first that is set: partition QOS, job QOS, association."""
        account = account or self.default_account
        by_name = {row["Name"]: row for row in self.qualities}
        names = (partition.qos, qos or self._default_qos(partition, account))
        rows = [by_name.get((name or "").lower(), {}) for name in names]
        if "OverPartQOS" in rows[1].get("Flags", ""):
            rows.reverse()
        groups = [self._association(partition.name, account), *self._lineage(account)]

        def first(*fields: str) -> str | None:
            found = (row[field] for row in rows + groups for field in fields if row.get(field))
            return next(found, None)

        def amounts(*fields: str) -> Amounts:
            def read(row: Row, field: str) -> Amounts:
                return parse_tres(row.get(field))

            return _smallest(
                _smallest(read(row, field) for row in groups)
                | read(rows[1], field)
                | read(rows[0], field)
                for field in fields
            )

        def count(stem: str) -> int | None:
            found = first(f"Max{stem}PerUser", f"Max{stem}"), first(f"Max{stem}PerAccount")
            return tightest(*map(parse_count, [*found, first(f"Grp{stem}")]))

        shared, running = amounts("MaxTRESPerUser", "MaxTRESPerAccount", "GrpTRES"), count("Jobs")
        return Limits(
            per_job=amounts("MaxTRES", "MaxTRESPerNode"),
            shared=shared if running is None else shared | {"jobs": running},
            least=amounts("MinTRESPerJob"),
            most_by_minutes=amounts("MaxTRESMins", "GrpTRESRunMins"),
            minutes=parse_minutes(first("MaxWall")),
            jobs=count("SubmitJobs"),
        )

    def bar(self, partition: Partition, account: str | None, qos: str | None) -> ConfigError | None:
        """Why a partition is closed to us. sbatch accepts such a job, which then never starts."""
        account = account or self.default_account
        qos = qos or self._default_qos(partition, account)
        # From Slurm 23.02 an account's right passes to those below it.
        lineage = [row["Account"] for row in self._lineage(account)]
        known = "root" in lineage or not self.exists
        if known and not partition.accounts.admits(account, *lineage):
            yours = [name for name in self.accounts if partition.accounts.admits(name)]
            return _barred(partition, "account", account, str(partition.accounts), yours)
        if qos and not partition.qualities.admits(qos):
            yours = [name for name in self.qos_names if partition.qualities.admits(name)]
            return _barred(partition, "qos", qos, str(partition.qualities), yours)
        return None

    def _default_qos(self, partition: Partition, account: str | None) -> str | None:
        association = self._association(partition.name, account)
        allowed = _allowed_qos(association)
        if not allowed:
            return None
        return association["DefaultQOS"] or (allowed[0] if len(allowed) == 1 else "normal")

    def _lineage(self, account: str | None) -> list[Row]:
        by_name, rows = {row["Account"]: row for row in self.tree}, []
        name = (account or "").lower()
        while row := by_name.pop(name, None):
            rows.append(row)
            name = row["ParentName"]
        return rows

    def _association(self, partition: str, account: str | None) -> Row:
        rows = [row for row in self.associations if row["Account"] == (account or "").lower()]
        by_partition = {row["Partition"]: row for row in rows}
        return by_partition.get(partition) or by_partition.get("", {})


def read_accounting(settings: Row) -> Accounting:
    """Empty where there is no database, or it does not answer."""
    if "slurmdbd" not in settings.get("AccountingStorageType", ""):
        return Accounting(exists=False)
    user = getpass.getuser()
    where = ["association", "where", f"cluster={settings.get('ClusterName', '')}"]
    associations = _rows(_ASSOCIATION + _PER_JOB + _GROUP, *where, f"user={user}")
    if not associations:
        return Accounting()
    users = _rows(("DefaultAccount",), "user", user)
    default = users[0]["DefaultAccount"] if users else associations[0]["Account"]
    qualities = _rows(_QOS + _PER_JOB + _GROUP, "qos")
    return Accounting(associations, qualities, default, _rows(_ACCOUNT, *where, "user="))


def _barred(
    partition: Partition, key: str, name: str | None, rule: str, yours: list[str]
) -> ConfigError:
    whom = f'the {key} "{name}"' if name else f"jobs with no {key}"
    cure = f"Write:\n  cluster: {{{key}: {yours[0]}}}" if yours else ""
    return ConfigError(
        f"cluster.{key}",
        f'partition "{partition.name}" is closed to {whom}: it {rule}.\n'
        + (cure or f"Name another {key}, or another `cluster.partition`."),
    )


def _rows(fields: Sequence[str], *query: str) -> list[Row]:
    columns = "format=" + ",".join(fields)
    answer = ask("sacctmgr", "-nP", "show", *query, columns, timeout=_TIMEOUT_SECONDS)
    cells = (line.split("|") for line in answer.out.splitlines() if answer.ok)
    return [dict(zip(fields, row, strict=True)) for row in cells if len(row) == len(fields)]


def _allowed_qos(association: Row) -> list[str]:
    return [name for name in association.get("QOS", "").split(",") if name]


def _smallest(several: Iterable[Amounts]) -> Amounts:
    pairs = sorted((pair for amounts in several for pair in amounts.items()), reverse=True)
    return dict(pairs)
