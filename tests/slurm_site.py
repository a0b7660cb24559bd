"""Real, throwaway Slurm clusters on loopback, each awkward in its own way.

    with slurm_site("small_boards") as site:
        site.run("sbatch", "--wrap", "true")

Work in `site.home`, and start programs with `site.run` or `site.start`: on "many_cores", and with
`unprivileged`, they run as an ordinary user, who can write nowhere else. Only "accounted" has an
accounting database, for which it needs slurmdbd and mariadbd.
"""

import getpass
import json
import os
import random
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from needs import program, unavailable

CLIENTS = [
    "sacct",
    "sacctmgr",
    "sbatch",
    "scancel",
    "scontrol",
    "sinfo",
    "squeue",
    "srun",
    "sshare",
]
MARK = "GENOFIT_TEST_SITE"  # in the environment of every process that a site starts

MEMORY_ENFORCED = (
    "SelectTypeParameters=CR_CPU_Memory",
    "DefMemPerCPU=1000",
    "JobAcctGatherType=jobacct_gather/linux",
    "JobAcctGatherFrequency=task=1",
    "JobAcctGatherParams=OverMemoryKill",
)
# The test itself boots a node that Slurm asks for.
POWER_SAVING = (
    "ResumeProgram=/bin/true",
    "SuspendProgram=/bin/true",
    "ResumeTimeout=600",
    "SuspendTime=600",
)
CPUS_ONLY = ("SelectTypeParameters=CR_CPU",)


@dataclass(frozen=True)
class Kind:
    partition: str
    nodes: tuple[str, ...]
    settings: tuple[str, ...]
    minutes: int | None = 60
    whole_nodes: bool = False  # exclusive, behind a filter that refuses --mem and wants an account
    limited: bool = False  # ulimit -u 512 -n 1024, as a user whom that binds
    accounted: bool = False  # limits are enforced, and the user's one account is `lab`


KINDS = {
    "normal": Kind("main", ("CPUs=4 RealMemory=8000",) * 2, MEMORY_ENFORCED),
    "small_boards": Kind("boards", ("CPUs=3", "CPUs=4"), CPUS_ONLY, minutes=None),
    "whole_nodes": Kind("compute", ("CPUs=4 RealMemory=8000",) * 2, CPUS_ONLY, whole_nodes=True),
    "many_cores": Kind("wide", ("CPUs=64 RealMemory=64000",) * 2, MEMORY_ENFORCED, limited=True),
    "mixed": Kind(
        "main",
        ("CPUs=2 RealMemory=3000 Features=fast,new", "CPUs=1 RealMemory=9000 Features=old"),
        MEMORY_ENFORCED,
    ),
    "cloud": Kind("sky", ("CPUs=4 RealMemory=8000 State=CLOUD",), MEMORY_ENFORCED + POWER_SAVING),
    "one_slot": Kind("single", ("CPUs=1 RealMemory=8000",), MEMORY_ENFORCED),
    "accounted": Kind("main", ("CPUs=4 RealMemory=8000",), MEMORY_ENFORCED, accounted=True),
}

# Stands in front of sbatch, as sites' own filters do. It sees the script's #SBATCH lines too.
SBATCH_FRONT = """
import json, os, shlex, sys

real, record, strict, *arguments = sys.argv[1:]
options = list(arguments)
if arguments and os.path.isfile(arguments[-1]) and arguments[-1] != "/dev/stdin":
    for line in open(arguments[-1]):
        if line.startswith("#SBATCH"):
            options += shlex.split(line)[1:]
with open(record, "a") as file:
    file.write(json.dumps(options) + "\\n")
if strict == "True":
    if any(option.startswith("--mem") for option in options):
        sys.exit("sbatch: error: nodes are given whole here: do not ask for memory")
    named = any(option.startswith(("-A", "--account")) for option in options)
    if not (named or os.environ.get("SBATCH_ACCOUNT")):
        sys.exit("sbatch: error: every job must name an account")
os.execv(real, [real, *arguments])
"""


def wait_until(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(0.25)
    return value


@dataclass(frozen=True)
class Job:
    id: str
    state: str
    name: str
    comment: str  # Snakemake puts the rule here


class SlurmSite:
    def __init__(self, folder, kind):
        self.folder = folder
        self.kind = kind
        self.partition = kind.partition
        self.home = folder / "home"
        self.daemons = {}
        self.user = getpass.getuser()
        self._as_user = []
        self._as_daemon = []
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SLURM_", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_"))
        }
        path = [str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.env = inherited | {
            "PATH": os.pathsep.join(path),
            "SLURM_CONF": str(folder / "slurm.conf"),
            MARK: str(folder),
        }

    def command(self, *argv):
        """`argv`, made to run as this site's user."""
        return [*self._as_user, *map(str, argv)]

    def run(self, *argv, env=None, **options):
        """Run to the end, in `home` unless told otherwise. `env` adds to the site's own."""
        options = {"cwd": self.home, "text": True, "timeout": 900} | options
        if "stdout" not in options and "stderr" not in options:
            options.setdefault("capture_output", True)
        self._hand_over(self.home)
        return subprocess.run(self.command(*argv), env=self.env | (env or {}), **options)

    def start(self, *argv, env=None, **options):
        """As `run`, without waiting. The process ends with the site at the latest."""
        options = {"cwd": self.home, "text": True} | options
        self._hand_over(self.home)
        return subprocess.Popen(self.command(*argv), env=self.env | (env or {}), **options)

    def before(self, client, line):
        """Runs a line of shell at the start of each call of one of Slurm's programs."""
        wrapper = self.folder / "bin" / client
        wrapper.write_text(wrapper.read_text().replace("\n", f"\n{line}\n", 1))

    def submissions(self):
        """The arguments of each sbatch call, then its script's #SBATCH options. Not --test-only."""
        lines = (self.folder / "sbatch.jsonl").read_text().splitlines()
        return [call for call in map(json.loads, lines) if "--test-only" not in call]

    def queue(self, *options):
        """The jobs that wait, run or are being cleaned up, unless squeue's `options` say else."""
        listing = self._ask("squeue", "-ah", "-o", "%i|%T|%j|%k", *options)
        listing.check_returncode()
        return [Job(*line.split("|", 3)) for line in listing.stdout.splitlines()]

    def wait_until_empty(self, seconds=60):
        wait_until(lambda: not self.queue(), seconds, "an empty queue")

    def control(self, *words):
        """scontrol, as the administrator."""
        done = self._ask("scontrol", *words)
        assert done.returncode == 0, done.stdout + done.stderr

    def manage(self, *words):
        """Change the accounting database."""
        done = self._ask("sacctmgr", "-i", *words)
        assert done.returncode == 0 or "Nothing" in done.stdout, done.stdout + done.stderr

    def stop(self, daemon):
        process = self.daemons.pop(daemon)
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def boot(self, node):
        self._spawn(node, program("slurmd"), "-D", "-b", "-N", node)

    def restart_controller(self):
        """After `stop("slurmctld")`. It remembers its jobs."""
        self._spawn("slurmctld", program("slurmctld"), "-D")
        self._wait_for(lambda: self._ask("sinfo").returncode == 0)

    def _ask(self, *argv):
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, timeout=60)

    def _hand_over(self, folder):
        if self._as_user and self.uid != os.getuid():
            subprocess.run(["chown", "-hR", f"{self.uid}:{self.uid}", folder], capture_output=True)

    def _boot(self, minutes, settings, unprivileged):
        for name in ["bin", "home", "state", "spool"]:
            (self.folder / name).mkdir()
        (self.folder / "sbatch.jsonl").touch()
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        self.uid = self.slurm_uid = os.getuid()
        if self.kind.limited:
            self._limit_user()
        elif unprivileged:
            self._add_user()
        self._write_clients()
        with reserved_ports(2 + len(self.kind.nodes)) as ports:
            lines = [*self._configuration(ports, minutes), *settings, ""]
            (self.folder / "slurm.conf").write_text("\n".join(lines))
            self._hand_over(self.folder if self.kind.limited else self.folder / "sbatch.jsonl")
            self._start_daemons(ports[-1])

    def _limit_user(self):
        """Root ignores the process limit. Here Slurm itself runs as the user."""
        if os.getuid() == 0:
            self._add_user()
        self._as_user += [program("prlimit"), "--nproc=512", "--nofile=1024"]
        self._as_daemon, self.slurm_uid = self._as_user, self.uid

    def _add_user(self):
        """Slurm hides nothing from root, nor from the user that it runs as.

        Each site has a user of its own, because processes are counted per user. It exists only in
        a private mount namespace, where it also sees Python.
        """
        if os.getuid() != 0 or subprocess.run([program("unshare"), "--mount", "true"]).returncode:
            unavailable("this site needs root and a mount namespace")
        self.user, self.uid = "tester", random.SystemRandom().randrange(200_000, 2_000_000)
        entry = f"tester:x:{self.uid}:{self.uid}::{self.home}:/bin/sh\n"
        (self.folder / "passwd").write_text(Path("/etc/passwd").read_text() + entry)
        self.folder.chmod(0o755)
        commands = [["mount", "--bind", self.folder / "passwd", "/etc/passwd"]]
        commands += mounts_that_show_python(self.folder / "mounts")
        lines = [*(shlex.join(map(str, command)) for command in commands), 'exec "$@"']
        self._as_daemon = [program("unshare"), "--mount", "sh", "-ec", "\n".join(lines), "sh"]
        user = [f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups", "--pdeathsig=keep"]
        self._as_user = [*self._as_daemon, program("setpriv"), *user]
        self.env |= {"HOME": str(self.home), "USER": "tester", "LOGNAME": "tester"}
        self.env["XDG_CACHE_HOME"] = str(self.home / ".cache")

    def _write_clients(self):
        (self.folder / "sbatch.py").write_text(SBATCH_FRONT)
        for name in CLIENTS:
            call = [os.path.realpath(program(name))]
            if name == "sbatch":
                front = [sys.executable, "-IS", self.folder / "sbatch.py"]
                call = [*front, *call, self.folder / "sbatch.jsonl", self.kind.whole_nodes]
            # Without SLURM_CONF, a client would go looking for some other cluster.
            lines = ["#!/bin/sh", ': "${SLURM_CONF:?this site needs it}"']
            if self.kind.limited or name == "sacctmgr":  # which looks up user names
                as_daemon = shlex.join(map(str, [*self._as_daemon, *call]))
                lines.append(f'[ "$(id -u)" != 0 ] || exec {as_daemon} "$@"')
            lines.append(f'exec {shlex.join(map(str, call))} "$@"\n')
            (self.folder / "bin" / name).write_text("\n".join(lines))
            (self.folder / "bin" / name).chmod(0o755)

    def _configuration(self, ports, minutes):
        host = socket.gethostname().partition(".")[0]
        # The daemons listen on whatever the host's name resolves to.
        address = socket.gethostbyname(socket.gethostname())
        if not address.startswith("127."):
            unavailable(f"the host name must resolve to loopback, not to {address}")
        yield from [
            "ClusterName=test",
            f"SlurmctldHost={host}({address})",
            f"SlurmctldPort={ports[0]}",
            "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny",
            f"SlurmUser={self.slurm_uid}",
            f"SlurmdUser={self.slurm_uid}",
            f"AuthInfo=socket={self.folder}/munge.socket,cred_expire=30",  # delays a requeue
            f"StateSaveLocation={self.folder}/state",
            f"SlurmdSpoolDir={self.folder}/spool/%n",
            f"SlurmctldPidFile={self.folder}/slurmctld.pid",
            f"SlurmdPidFile={self.folder}/%n.pid",
            "SlurmdParameters=config_overrides",  # believe the sizes below, not the hardware
            "SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0",
            "SelectType=select/cons_tres",
            "ProctrackType=proctrack/linuxproc",
            "TaskPlugin=task/none",
            "MpiDefault=none",
            "MailProg=/bin/true",
            "ReturnToService=2",
            "KillWait=2",
            *self.kind.settings,
        ]
        if self.kind.accounted:
            yield "AccountingStorageType=accounting_storage/slurmdbd"
            yield f"AccountingStorageHost={address}"
            yield f"AccountingStoragePort={ports[-1]}"
            yield f"AccountingStoragePass={self.folder}/munge.socket"
            yield "AccountingStorageEnforce=associations,limits,qos"
        for number, size in enumerate(self.kind.nodes, 1):
            place = f"NodeHostname={host} NodeAddr={address} Port={ports[number]}"
            yield f"NodeName=node{number} {place} {size}"
        yield (
            f"PartitionName={self.partition} Nodes=ALL Default=YES "
            f"MaxTime={minutes or self.kind.minutes or 'INFINITE'} "
            f"OverSubscribe={'EXCLUSIVE' if self.kind.whole_nodes else 'NO'}"
        )

    def _start_daemons(self, accounting_port):
        files = ["key-file=key", "socket=socket", "pid-file=pid", "seed-file=seed"]
        options = ["--" + file.replace("=", f"={self.folder}/munge.") for file in files]
        # --force: munged objects to a socket inside a private folder.
        self._spawn("munged", program("munged"), "--foreground", "--force", *options)
        self._wait_for((self.folder / "munge.socket").exists)
        if self.kind.accounted:
            self._start_accounting(accounting_port)
        self._spawn("slurmctld", program("slurmctld"), "-D", "-c")
        awake = [number for number, size in enumerate(self.kind.nodes, 1) if "CLOUD" not in size]
        for number in awake:
            self._spawn(f"node{number}", program("slurmd"), "-D", "-N", f"node{number}")
        self._wait_for(lambda: self._ask("scontrol", "ping").returncode == 0)
        idle = ["idle"] * len(awake)
        states = ["sinfo", "-hN", "-p", self.partition, "-o", "%t"]
        self._wait_for(lambda: self._ask(*states).stdout.split() == idle)

    def _start_accounting(self, port):
        data, user = self.folder / "mysql", getpass.getuser()
        data.mkdir()
        self.env["MYSQL_UNIX_PORT"] = str(data / "socket")
        options = ["--no-defaults", f"--datadir={data}", f"--user={user}"]
        subprocess.run([program("mariadb-install-db"), *options], check=True, capture_output=True)
        options += [f"--socket={data}/socket", "--skip-networking"]
        self._spawn("mariadbd", program("mariadbd"), *options)
        self._wait_for((data / "socket").exists)
        lines = [
            f"AuthInfo=socket={self.folder}/munge.socket",
            "CommunicationParameters=NoInAddrAny",
            "DbdHost=localhost",
            f"DbdPort={port}",
            f"PidFile={self.folder}/slurmdbd.pid",
            f"SlurmUser={user}",
            "StorageType=accounting_storage/mysql",
            "StorageHost=localhost",
            f"StorageUser={user}",
        ]
        (self.folder / "slurmdbd.conf").touch(0o600)
        (self.folder / "slurmdbd.conf").write_text("\n".join([*lines, ""]))
        self._spawn("slurmdbd", program("slurmdbd"), "-D")
        self._wait_for(
            lambda: self._ask("sacctmgr", "-i", "add", "cluster", "test").returncode == 0
        )
        self.manage("add", "account", "lab")
        self.manage("add", "user", self.user, "account=lab")
        self.manage("modify", "user", self.user, "set", "defaultaccount=lab")

    def _spawn(self, name, *argv):
        with (self.folder / f"{name}.log").open("w") as log:
            self.daemons[name] = subprocess.Popen(
                # The signal ends the daemon even if the tests are killed.
                [program("setpriv"), "--pdeathsig=TERM", *self._as_daemon, *argv],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _wait_for(self, condition):
        def ready():
            for name, process in self.daemons.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()
            return condition()

        wait_until(ready, what="Slurm to start")

    def _own_processes(self):
        daemons = {daemon.pid for daemon in self.daemons.values()}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == str(self.folder) and process.pid not in daemons:
                    yield process

    def _kill_own_processes(self):
        for process in list(self._own_processes()):
            with suppress(psutil.Error):
                if process.name() != "slurmstepd":  # it ends by itself, after reporting its job
                    process.kill()

    def _drained(self):
        self._kill_own_processes()  # first, so that nothing submits again
        if jobs := self.queue():
            self._ask("scancel", *(job.id for job in jobs))
        return not jobs

    def _shut_down(self):
        try:
            alive = all(process.poll() is None for process in self.daemons.values())
            if alive and "slurmctld" in self.daemons:
                wait_until(self._drained, what="the last jobs to end")
        finally:
            for process in self.daemons.values():
                process.kill()
                process.wait()
            for process in list(self._own_processes()):
                with suppress(psutil.Error):
                    process.kill()


def mounts_that_show_python(staging):
    """Commands that replace each private folder above Python by one that holds Python alone."""
    needed = {Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[1]}
    hidden = {}
    for path in sorted(path.resolve() for path in needed):
        closed = [parent for parent in path.parents if not parent.stat().st_mode & 0o001]
        if closed:
            hidden.setdefault(closed[-1], []).append(path)
    commands = []
    for number, (closed, paths) in enumerate(hidden.items()):
        view = staging / str(number)
        for path in paths:
            (view / path.relative_to(closed)).mkdir(parents=True, exist_ok=True)
            commands.append(["mount", "--bind", "-o", "ro", path, view / path.relative_to(closed)])
        commands.append(["mount", "--rbind", view, closed])
    return commands


@contextmanager
def reserved_ports(count):
    """Free ports below the ephemeral range, which no other starting site will pick."""
    ports = []
    with ExitStack() as claims:
        while len(ports) < count:
            port = random.SystemRandom().randrange(15_000, 32_000)
            with suppress(OSError), socket.socket() as trial:
                claims.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0genofit-port-{port}")
                trial.bind((socket.gethostbyname(socket.gethostname()), port))
                ports.append(port)
        yield ports


@contextmanager
def slurm_site(kind="normal", *, minutes=None, settings=(), unprivileged=False):
    """A running cluster. `minutes` is its time limit; `settings` are more lines of slurm.conf."""
    for name in ["munged", "slurmctld", "slurmd", "setpriv", *CLIENTS]:
        program(name)
    # Not pytest's folder: Unix sockets need a short path, and another user must reach it.
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
    site = SlurmSite(folder, KINDS[kind])
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        cleanup.callback(site._shut_down)
        site._boot(minutes, settings, unprivileged)
        yield site
