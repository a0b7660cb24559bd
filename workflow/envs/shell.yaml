# Jobs run with the Python that runs Snakemake, which environment.yml describes. All that
# `--sdm conda` has to add is a shell.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bash
