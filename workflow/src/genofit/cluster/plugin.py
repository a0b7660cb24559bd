"""Steers Snakemake's Slurm plugin round its traps.

The plugin submits from a thread whose exceptions nobody reads. Whatever raises there leaves
Snakemake waiting for ever, in silence, so each cause is dealt with beforehand.
"""

import getpass
import logging
import os
import re
import shutil

from genofit.cluster.commands import ask
from genofit.cluster.partitions import controller_settings
from genofit.cluster.site import Site
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

_LONGEST_STATUS_GAP_SECONDS = 180


def site_resources(site: Site) -> dict[str, str]:
    """The resources that every submitted rule needs, beside threads, mem_mb and runtime.

    Call it in the Snakemake process that submits: it may set SBATCH_ACCOUNT there.
    """
    resources = {"slurm_partition": site.partition}
    if site.qos:  # an empty one would be sent as --qos=''
        resources["qos"] = site.qos
    if site.account and _plugin_accepts(site.account):
        resources["slurm_account"] = site.account
    elif not shutil.which("sacct"):  # which the plugin calls to guess an account
        raise ConfigError(
            "cluster",
            "Snakemake's Slurm plugin needs sacct on the PATH, even without accounting.\n"
            "It is one of Slurm's client programs: ask the cluster's administrators for it.",
        )
    elif site.account:
        # sbatch has accepted this account, and reads it from here too.
        os.environ["SBATCH_ACCOUNT"] = site.account
        logger.info("Slurm cannot list your accounts: %s goes in SBATCH_ACCOUNT.", site.account)
    return resources


def check_slurm_extra(text: str) -> None:
    """Refuse the options that the plugin forbids in a `slurm_extra` resource."""
    from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

    for pattern, subject in get_forbidden_slurm_options().items():
        if re.search(pattern, text):
            raise ConfigError(
                "slurm_extra",
                f'"{text}" sets the {subject}, which Snakemake\'s Slurm plugin forbids there.\n'
                "Remove that option, and use the `cluster` key or Snakemake resource for it.",
            )


def warn_of_forgotten_jobs() -> None:
    """For runs that poll squeue: a job that Slurm forgets between polls never counts as done."""
    age = re.match(r"\d+", controller_settings().get("MinJobAge", ""))
    if age and 0 < int(age[0]) <= _LONGEST_STATUS_GAP_SECONDS:
        logger.warning(
            "Slurm forgets a finished job after %s s (MinJobAge), so Snakemake may miss its end "
            "and wait for ever. If `sacct` works here, add: --slurm-status-command sacct",
            age[0],
        )


def _plugin_accepts(account: str) -> bool:
    """Asks what the plugin asks before each submission. An empty list passes; an error does not."""
    if not shutil.which("sacctmgr"):
        return False
    answer = ask("sacctmgr", "-n", "-s", "list", "user", getpass.getuser(), "format=account%256")
    if not (answer.ok and answer.out.strip()):
        answer = ask("sshare", "-U", "--format", "Account%256", "--noheader")
    accounts = answer.out.lower().split()
    return answer.ok and (not accounts or account.lower() in accounts)
