# From the checkout: micromamba create -f environment.yml (or conda env create -f environment.yml)
name: genofit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.13
  - pip
  # Snakemake is not on conda-forge, so it comes through pip with genofit's other dependencies.
  - pip:
      - --constraint requirements.lock
      - .
