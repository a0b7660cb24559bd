"""Runs Slurm's commands, never waiting without limit, and reads their notations."""

import math
import os
import re
import subprocess
from dataclasses import dataclass

TIMEOUT_SECONDS = 20
PATIENT_SECONDS = 60  # once jobs are queued, a slow answer is better than none

# Users set these to suit their own listings; they would filter and reformat ours.
_PERSONAL = ("SINFO_", "SQUEUE_", "SCANCEL_", "SCONTROL_", "SACCT_", "SACCTMGR_")
# With these, sbatch would block, or queue something other than one job of our size on this cluster.
DISRUPTIVE = tuple(
    f"SBATCH_{name}"
    for name in ("ARRAY_INX", "CLUSTERS", "ERROR", "EXPORT", "INPUT", "MEM_PER_", "SIGNAL", "WAIT")
)
_NO_ANSWER = re.compile(
    "gave no answer|unable to contact|timed out|zero bytes|connection (refused|reset|failure)"
    "|communication|temporarily|try again|standby mode|authentication error",
    re.IGNORECASE,
)
_MEGABYTES = {"K": 1 / 1024, "M": 1, "": 1, "G": 1024, "T": 1024**2, "P": 1024**3}


@dataclass(frozen=True)
class Answer:
    ok: bool
    out: str
    err: str

    @property
    def unanswered(self) -> bool:
        """Then the controller may or may not have done what was asked."""
        return not self.ok and _NO_ANSWER.search(self.err) is not None

    @property
    def complaint(self) -> str:
        """What the command said, on one line."""
        lines = (self.err or self.out).splitlines()
        return "; ".join(re.sub(r"^(\w+: )?error: ", "", line) for line in lines if line.strip())


def ask(*argv: str, timeout: float = TIMEOUT_SECONDS) -> Answer:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_PERSONAL + DISRUPTIVE)}
    try:
        done = subprocess.run(
            argv,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return Answer(False, "", f"{argv[0]} gave no answer in {timeout:g} s")
    except OSError as error:
        return Answer(False, "", f"{argv[0]}: {error.strerror}")
    if done.returncode < 0:
        return Answer(False, "", f"{argv[0]} gave no answer before it was killed")
    return Answer(done.returncode == 0, done.stdout, done.stderr)


def records(text: str) -> list[dict[str, str]]:
    """The Key=value pairs on each line of `scontrol --oneliner show`."""
    # Reversed, so that free text at the end of a line cannot replace a real field.
    pairs = (re.findall(r"(?:^|\s)(\w+)=(\S*)", line) for line in text.splitlines())
    return [dict(reversed(found)) for found in pairs if found]


def parse_count(text: str | None) -> int | None:
    """A limit; None for UNLIMITED, N/A or nothing."""
    return int(text) if text and text.isdigit() else None


def parse_minutes(text: str | None) -> int | None:
    """Whole minutes in [days-]hours:minutes:seconds or minutes:seconds; None for no limit."""
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", text or "")
    if not match:
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return max(1, (days * 24 + hours) * 60 + minutes)


def parse_megabytes(text: str | None) -> int | None:
    match = re.fullmatch(r"([\d.]+)([KMGTP]?)", text or "")
    return math.floor(float(match[1]) * _MEGABYTES[match[2]]) if match else None


def parse_tres(text: str | None) -> dict[str, int]:
    """Amounts such as cpu=4,mem=2G, with memory in MB."""
    pairs = (item.partition("=")[::2] for item in (text or "").split(","))
    amounts = {name: parse_megabytes(amount) for name, amount in pairs}
    return {name: amount for name, amount in amounts.items() if amount is not None}


def tightest(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)
