"""Sites whose rules and secrets would hold a job for ever, as an ordinary user meets them."""

import pytest
from slurm_runs import RIDGE, ClusterRun, small_config
from slurm_site import slurm_site

PERSONAL = {
    "SQUEUE_PARTITION": "main",
    "SQUEUE_STATES": "PENDING",
    "SQUEUE_FORMAT": "%j",
    "SACCT_FORMAT": "User",
    "SINFO_PARTITION": "none",
    "SCANCEL_INTERACTIVE": "true",
    "SBATCH_WAIT": "1",
    "SBATCH_ARRAY_INX": "1-3",
    "SBATCH_CLUSTERS": "other",
    "SBATCH_JOB_NAME": "mine",
    "SBATCH_EXPORT": "NONE",
    "SBATCH_MEM_PER_CPU": "10",
    "SBATCH_GRES": "gpu:1",
}
PARTITIONS = [
    "PartitionName=club Nodes=ALL AllowAccounts=other",
    "PartitionName=vip Nodes=ALL AllowQos=capped",
    "PartitionName=lean Nodes=ALL MaxMemPerCPU=250",
    "PartitionName=frugal Nodes=ALL DefMemPerCPU=300",
]
OWN_RULE = """
include: GENOFIT

rule mine:
    output: "mine.txt"
    resources: slurm_extra="--time=5"
    shell: "touch {output}"
"""
AS_MODULE = """
module genofit:
    snakefile: GENOFIT
    config: config

use rule * from genofit as genofit_*

rule first:
    output: "first.txt"
    group: "pair"
    shell: "echo $SLURM_JOB_ID > {output}"

rule second:
    input: "first.txt"
    output: "second.txt"
    group: "pair"
    shell: "echo $SLURM_JOB_ID > {output}"
"""


def test_a_hidden_partition_private_nodes_slurm_conf_and_the_users_variables_are_no_obstacle():
    hidden = ["PartitionName=secret Nodes=ALL Hidden=YES", "PrivateData=nodes,jobs"]
    with slurm_site(settings=hidden, unprivileged=True) as site:
        assert "secret" not in site.run("scontrol", "show", "partitions").stdout
        assert "denied" in site.run("sinfo").stderr
        assert site.run("env", "-u", "SLURM_CONF", "srun", "true").returncode
        config = small_config(site, RIDGE, cluster={"partition": "secret"})
        run = ClusterRun(site, config, PERSONAL).with_copied_profile()
        text = run.start("--retries", "0", "--slurm-array-jobs", "all").finish().text
        assert "SBATCH_GRES, SBATCH_JOB_NAME" in text
        assert "submitted one by one" in text
        assert len(site.queue("--states=all", "--partition=secret")) == len(run.requests()) == 2
        assert not list(run.folder.glob(".snakemake/genofit-runs/*"))


@pytest.fixture(scope="module")
def accounted():
    with slurm_site("accounted", settings=PARTITIONS, unprivileged=True) as site:
        site.manage("add", "account", "other")
        limits = {
            "capped": ["MaxTRESPerUser=cpu=3"],
            "shared": ["GrpTRES=cpu=2,mem=1500"],
            "large": ["MinTRESPerJob=cpu=2,mem=900", "MaxTRESMinsPerJob=cpu=16"],
        }
        for name, own in limits.items():
            site.manage("add", "qos", name, "set", *own)
            site.manage("modify", "user", site.user, "set", f"qos+={name}")
        site.control("reconfigure")
        yield site


@pytest.fixture
def start(accounted, request):
    """A run in a folder of its own, on the shared site."""

    def start(cluster, *options, rules=None):
        (accounted.folder / "sbatch.jsonl").write_text("")
        config = small_config(accounted, RIDGE, cluster=cluster)
        name = "".join(filter(str.isalnum, request.node.name))[-60:]
        run = ClusterRun(accounted, config, name=name)
        return (run.beside(rules) if rules else run).start(*options)

    return start


def asked(run, option):
    return [int(request[option]) for request in run.requests()]


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("cluster", "options", "words"),
    [
        ({"partition": "club"}, [], ["cluster.account", 'closed to the account "lab"']),
        ({"partition": "vip"}, [], ["cluster.qos", "cluster: {qos: capped}"]),
        ({}, ["--default-resources", "mem_mb_per_cpu=9000"], ["mem_mb_per_cpu", "9,000 MB"]),
        ({}, ["--default-resources", "clusters=other"], ["clusters: ", "login node"]),
        (
            {},
            ["--set-resources", "fit_chunks:slurm_extra='--mem=5'"],
            ["slurm_extra", "fit_chunks", "sets the memory"],
        ),
    ],
    ids=["AllowAccounts", "AllowQos", "mem_mb_per_cpu", "clusters", "slurm_extra"],
)
def test_what_could_never_run_is_refused_before_queueing(start, cluster, options, words):
    run = start(cluster, *options)
    run.is_refused(*words)
    assert not run.site.submissions()


@pytest.mark.acceptance
def test_a_forbidden_option_in_a_rule_of_the_users_own_is_named(start):
    run = start({}, "mine", rules=OWN_RULE)
    run.is_refused("slurm_extra", '"--time=5", in rule mine')
    assert not run.said("Trying to restart")


@pytest.mark.acceptance
def test_jobs_keep_to_a_cap_per_user_where_memory_raises_their_cpus(start):
    run = start({"qos": "capped", "partition": "lean", "whole_node": True}, "--retries", "0")
    assert "up to 3 CPUs, 750 MB" in run.finish().text
    assert asked(run, "--cpus-per-task") == [2, 3]


@pytest.mark.acceptance
def test_a_module_keeps_to_a_groups_cap_beside_the_users_own_jobs(start):
    cluster = {"qos": "shared", "whole_node": True}
    run = start(cluster, "genofit_all", "second", "--retries", "0", rules=AS_MODULE)
    assert "up to 2 CPUs, 1,500 MB" in run.finish().text
    assert int((run.folder / "first.txt").read_text()) == int(
        (run.folder / "second.txt").read_text()
    )


@pytest.mark.acceptance
def test_jobs_keep_to_a_least_size_and_a_cap_on_cpu_minutes(start):
    run = start({"qos": "large"}, "--retries", "0")
    run.finish()
    assert [asked(run, option) for option in ("--cpus-per-task", "--mem", "-t")] == [
        [2, 2],
        [900, 900],
        [8, 8],
    ]


@pytest.mark.acceptance
def test_a_job_that_the_user_made_too_large_stops_the_run_with_slurms_reason(start):
    run = start(
        {"qos": "capped", "partition": "lean"}, "--set-resources", "convert_partition:mem_mb=1000"
    )
    run.is_refused("never start", "QOSMaxCpuPerUserLimit", "convert_partition", "cluster.qos")
    assert len(run.requests()) == 1


@pytest.mark.acceptance
def test_without_a_memory_request_jobs_ask_for_the_cpus_that_bring_enough(start):
    run = start({"partition": "frugal", "request_memory": False}, "--retries", "0")
    run.finish()
    assert all("--mem" not in request for request in run.requests())
    assert min(asked(run, "--cpus-per-task")) >= 2


@pytest.mark.acceptance
def test_a_constraint_chooses_the_limits_and_memory_per_cpu_is_raised_to_our_size():
    with slurm_site("mixed", unprivileged=True) as site:
        run = ClusterRun(site, small_config(site, RIDGE, cluster={"whole_node": True}))
        defaults = ["--default-resources", "constraint=fast", "mem_mb_per_cpu=100"]
        assert "up to 2 CPUs, 3,000 MB" in run.start("--retries", "0", *defaults).finish().text
        assert asked(run, "--cpus-per-task") == [1, 2]
        assert min(asked(run, "--mem-per-cpu")) > 300


@pytest.mark.acceptance
def test_cloud_nodes_that_are_powered_down_are_woken():
    with slurm_site("cloud", unprivileged=True) as site:
        assert "node1" not in site.run("scontrol", "--all", "show", "nodes").stdout
        run = ClusterRun(site, small_config(site, RIDGE)).start("--retries", "0")
        run.wait_for(lambda: site.queue("--states=CONFIGURING"))
        site.boot("node1")
        assert "up to 4 CPUs, 8,000 MB" in run.finish().text
