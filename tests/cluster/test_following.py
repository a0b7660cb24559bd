"""`Follower`, with plain jobs on a real Slurm. Its long waits are shortened."""

import os
import shlex
import time
from dataclasses import replace
from unittest import mock

import pytest
from slurm_site import slurm_site, wait_until

from genofit.cluster import following
from genofit.cluster.following import Ending, Follower, Submission
from genofit.cluster.reasons import is_hopeless
from genofit.cluster.squeue import cancel_jobs, list_jobs


@pytest.fixture
def start(monkeypatch, request):
    monkeypatch.setattr(following, "DOUBT_SECONDS", 2)
    monkeypatch.setattr(following, "PAUSE_SECONDS", 1)

    def start(kind="normal", **options):
        manager = slurm_site(kind, **options)
        site = manager.__enter__()
        request.addfinalizer(lambda: manager.__exit__(None, None, None))
        environment = mock.patch.dict(os.environ, site.env, clear=True)
        environment.start()
        request.addfinalizer(environment.stop)
        return Jobs(site)

    return start


class Jobs:
    def __init__(self, site, name="run"):
        self.site, self.all = site, []
        self.follower = Follower(name, gap_seconds=0.2, latency_seconds=1)

    def add(self, work="true", options="", rule="fit"):
        receipt = self.site.home / f"{len(self.all)}.done"
        script = shlex.quote(f"{work} && touch {receipt}")
        usual = f"--parsable -J '{self.follower.job_name}' -D {self.site.home} -t 10"
        sbatch = f"sbatch {usual} {options} --wrap {script}"
        self.all.append(Submission(rule, sbatch, receipt))
        return self.all[-1]

    def follow_until(self, condition):
        def step():
            self.follower.advance([job for job in self.all if not job.ending])
            return condition()

        return wait_until(step, 120)

    def follow_for(self, seconds):
        end = time.monotonic() + seconds
        self.follow_until(lambda: time.monotonic() > end)


def test_while_nothing_finishes_a_line_says_what_runs_and_what_waits(start, monkeypatch, caplog):
    monkeypatch.setattr(following, "REPORT_SECONDS", 1)
    jobs = start("one_slot")
    jobs.add("sleep 600", rule="convert")
    jobs.add(options="--hold"), jobs.add(options="--hold")
    line = ": 1 convert running; 2 fit waiting (JobHeldUser)."
    jobs.follow_until(lambda: caplog.text.count(line) == 2)


def test_a_failure_and_a_refusal_are_told_in_slurms_words(start):
    jobs = start()
    failing, refused = jobs.add("false"), jobs.add(options="--mem=99999")
    jobs.follow_until(lambda: failing.ending and refused.ending)
    assert str(failing.ending.fault) == "Job 1 of fit failed, SLURM status is: 'FAILED'."
    assert "Requested node configuration is not available" in str(refused.ending.fault)


def test_a_job_whose_sbatch_timed_out_is_found_and_not_submitted_twice(start):
    jobs = start()
    lost = 'sh "$0" "$@" >&2; echo "Socket timed out on send/recv operation" >&2; exit 1'
    jobs.site.before("sbatch", f"if mkdir {jobs.site.home}/once; then {lost}; fi")
    job = jobs.add()
    assert jobs.follow_until(lambda: job.ending) == Ending()
    assert len(jobs.site.submissions()) == 1


def test_a_command_that_hangs_is_given_up_and_the_job_submitted_later(start, monkeypatch, caplog):
    monkeypatch.setattr(following, "PATIENT_SECONDS", 3)
    jobs = start()
    jobs.site.before("sbatch", f"if mkdir {jobs.site.home}/once; then exec sleep 600; fi")
    job = jobs.add()
    assert jobs.follow_until(lambda: job.ending) == Ending()
    assert "Slurm does not answer (sbatch gave no answer in 3 s)" in caplog.text


def test_a_job_on_a_failed_node_is_submitted_again(start, caplog):
    jobs = start()
    job = jobs.add("if mkdir first; then sleep 600; fi", "--no-requeue")
    jobs.follow_until((jobs.site.home / "first").exists)
    jobs.site.control("update", "NodeName=node1", "State=DOWN", "Reason=test")
    assert jobs.follow_until(lambda: job.ending) == Ending()
    assert "interrupted job 1 of fit (NODE_FAIL)" in caplog.text


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_nodes_that_are_out_of_service_are_waited_for(start, state):
    jobs = start("one_slot")
    jobs.site.control("update", "NodeName=node1", f"State={state}", "Reason=test")
    job = jobs.add()
    jobs.follow_until(lambda: job.ending or job.due > time.monotonic() + 60)  # it has been judged
    assert (job.ending, job.status[:7]) == (None, "waiting")


@pytest.mark.parametrize(
    ("words", "state"), [([], "PENDING"), (["State=SpecialExit"], "SPECIAL_EXIT")]
)
def test_a_job_that_is_put_back_on_hold_ends_in_a_message(start, words, state):
    jobs = start()
    job = jobs.add("touch started; sleep 600")
    jobs.follow_until((jobs.site.home / "started").exists)
    jobs.site.control("requeuehold", *words, job.id)
    ending = jobs.follow_until(lambda: job.ending)
    assert ending.final
    assert f"Slurm holds job 1 of fit in the state {state}" in str(ending.fault)
    assert cancel_jobs(["run"], wait_seconds=20) is None


@pytest.mark.acceptance
def test_a_job_that_slurm_holds_after_many_lost_launches_is_submitted_again(start, caplog):
    jobs = start("one_slot")
    # The first job ends its own slurmstepd, and so is missing when its node has rebooted.
    job = jobs.add('if [ "$SLURM_JOB_ID" = 1 ]; then kill -9 $PPID; fi', "--requeue")

    def lose_each_launch():
        listed = list_jobs()["1"]
        time.sleep(1.5)
        if listed.state == "RUNNING":
            job.receipt.unlink(missing_ok=True)
            jobs.site.stop("node1")
            jobs.site.boot("node1")
            time.sleep(1)
        elif listed.state == "PENDING":
            jobs.site.run("scontrol", "update", "JobId=1", "StartTime=now")
        return listed.state == "REQUEUE_HOLD"

    jobs.follow_until(lambda: job.id)
    wait_until(lose_each_launch, 300)
    assert jobs.follow_until(lambda: job.ending) == Ending()
    assert "interrupted job 1 of fit (JobHoldMaxRequeue)" in caplog.text


@pytest.mark.acceptance
def test_a_job_whose_reservation_is_deleted_ends_in_a_message(start):
    jobs = start()
    reservation = ["StartTime=now", "EndTime=now+5", "Nodes=ALL", f"Users={jobs.site.user}"]
    jobs.site.control("create", "ReservationName=course", *reservation)
    job = jobs.add(options="--reservation=course --begin=now+1hour")
    ending = jobs.follow_until(lambda: job.ending)
    assert "in the state RESV_DEL_HOLD" in str(ending.fault)
    assert cancel_jobs(["run"], wait_seconds=20) is None


def test_a_state_of_a_newer_slurm_is_told_and_the_job_ends_with_its_output(start, caplog):
    jobs = start()
    renamed = 'sh "$0" "$@" | sed -E "s/RUNNING|COMPLETED/MIGRATING/"; exit'
    jobs.site.before("squeue", f'if [ -z "$INNER" ]; then export INNER=1; {renamed}; fi')
    job = jobs.add("until [ -e go ]; do sleep 0.2; done")
    jobs.follow_until(lambda: "as MIGRATING, a state that genofit does not know" in caplog.text)
    (jobs.site.home / "go").touch()
    assert jobs.follow_until(lambda: job.ending) == Ending()


def test_the_numbers_in_a_sites_banner_are_not_taken_for_the_job(start):
    jobs = start()
    jobs.site.before("sbatch", "echo 'Room 101 closes on 24 December; you have 3 jobs'")
    job = jobs.add()
    assert jobs.follow_until(lambda: job.ending) == Ending()
    assert job.id == "1"


def test_a_node_limit_is_final_only_if_the_partition_could_never_grant_it(start):
    jobs = start(settings=["PartitionName=none Nodes=ALL MaxNodes=0"])
    never, later = jobs.add(options="--hold -p none"), jobs.add(options="--hold")
    jobs.follow_until(lambda: never.id and later.id)
    listed = {id: replace(job, reason="PartitionNodeLimit") for id, job in list_jobs().items()}
    assert is_hopeless(listed[never.id], None)
    assert not is_hopeless(listed[later.id], None)


@pytest.mark.acceptance
def test_of_forgotten_jobs_only_the_one_that_reached_its_end_has_succeeded(start):
    jobs = start(settings=["MinJobAge=2"])
    good, bad = jobs.add(), jobs.add("false")
    jobs.follower.advance(jobs.all)
    wait_until(lambda: not jobs.site.queue("--states=all"))
    jobs.follow_until(lambda: good.ending and bad.ending)
    assert good.ending == Ending()
    assert "gone from the queue without its output" in str(bad.ending.fault)


@pytest.mark.acceptance
def test_a_job_is_given_up_only_if_its_reason_cannot_clear(start, caplog):
    partitions = ["club AllowAccounts=other", "vip DenyQos=normal", "short MaxTime=5"]
    jobs = start("accounted", settings=[f"PartitionName={each} Nodes=ALL" for each in partitions])
    site = jobs.site
    limits = {
        "user": "MaxTRESPerUser=cpu=1",
        "group": "GrpTRES=mem=1500",
        "least": "MinTRESPerJob=cpu=3",
        "minutes": "MaxTRESMinsPerJob=cpu=5",
        "none": "MaxJobsPerUser=0",
        "one": "MaxSubmitJobsPerUser=1",
        "alone": "MaxJobsPerUser=1",
    }
    for name, limit in limits.items():
        site.manage("add", "qos", name, "set", limit)
        site.manage("modify", "user", site.user, "set", f"qos+={name}")
    site.manage("modify", "account", "lab", "set", "GrpTRES=cpu=3")
    hopeless = {
        "-p club": ("cluster.account", "account not permitted"),
        "-p vip": ("cluster.qos", "QOS not permitted"),
        "-p short": ("runtime", "PartitionTimeLimit"),
        "-p club,short": ("", ""),
        "-c 4": ("threads", "AssocGrpCpuLimit"),
        "--qos=user -c 2": ("threads", "QOSMaxCpuPerUserLimit"),
        "--qos=group --mem=2000": ("mem_mb", "QOSGrpMemLimit"),
        "--qos=least": ("cluster.qos", "QOSMinCpuNotSatisfied"),
        "--qos=minutes": ("runtime", "QOSMaxCpuMinutesPerJobLimit"),
        "--qos=none": ("cluster.qos", "QOSMaxJobsPerUserLimit"),
    }
    stuck = {options: jobs.add(options=options) for options in hopeless}
    # In each pair, the second has only to wait for the first.
    busy = "until [ -e go ]; do sleep 0.2; done"
    shared = [jobs.add(busy, f"--qos={qos}") for qos in ("user", "group", "one") for _ in range(2)]
    jobs.follow_until(lambda: all(job.ending for job in stuck.values()))
    for options, (key, reason) in hopeless.items():
        ending = stuck[options].ending
        assert ending.final
        assert ending.fault.key.startswith(key), options
        assert reason in ending.fault.problem, options

    jobs.follow_for(4)
    assert [job.status for job in shared[1::2]] == [
        "waiting (QOSMaxCpuPerUserLimit)",
        "waiting (QOSGrpMemLimit)",
        "waiting for room in your queue",
    ]
    assert caplog.text.count("Your Slurm queue is full") == 1
    (site.home / "go").touch()
    jobs.follow_until(lambda: all(job.ending for job in shared))
    assert {job.ending for job in shared} == {Ending()}
    assert not site.queue()

    own = site.run("sbatch", "--parsable", "--qos=alone", "-t5", "--wrap=sleep 600").stdout
    os.environ["SLURM_JOB_ID"] = own.strip()
    within = Jobs(site, "run as a job")
    job = within.add(options="--qos=alone")
    assert "Snakemake's own" in str(within.follow_until(lambda: job.ending).fault)
