usage:
  mandatory-flags:
    desc: Install the genofit package beside Snakemake first (see the README). No flag is needed.
  software-stack-deployment:
    conda: true
  report: true
