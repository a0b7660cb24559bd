# Runs the workflow on a Slurm cluster. From a login node:
#
#   snakemake -s REPO/Snakefile --configfile config.yaml --profile REPO/profiles/slurm
#
# This file should work as it is. Your partition and account go in your own config.yaml,
# under `cluster`. When something fails, look the message up in docs/clusters.md.
# Any line can be overridden on the command line, for example with --jobs 20.

executor: slurm

# Jobs queued or running at once. Lower it if your site allows fewer.
jobs: 100
# CPUs over all those jobs. Without this line, the login node's count would cap every job.
cores: 10000
# CPUs for the small steps that run on the login node itself.
local-cores: 1

# A job that was killed is submitted again, each time with more memory and time.
retries: 3
# Redo the outputs that an interrupted run left half written.
rerun-incomplete: true
# Seconds that a job's output may take to appear on the login node. Raise it if Snakemake
# reports missing files that are there when you look.
latency-wait: 60

# Seconds between looks at the queue while jobs are finishing. They slow to a minute by themselves.
seconds-between-status-checks: 2
# Otherwise a shell would expand any $ in a job's command and paths.
slurm-pass-command-as-script: true

# To give every job more options, remove the # below.
# default-resources:
#   constraint: avx2
#   slurm_extra: "'--reservation=course'"
