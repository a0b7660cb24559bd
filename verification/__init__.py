"""Checks genofit's statistics against simulated studies whose truth is known.

    features.py     what a study may have; a new feature is declared here
    covering.py     a few studies in which every allowed pair of features occurs
    genomes.py      simulated genotypes
    simulation.py   a study's records, its config, and a fresh sample of its population
    truth.py        what each fit is really worth in that fresh sample
    variants.py     what a fit says of single variants
    check.py        what a check is, and how to add one
    checks/         each plans its studies, measures one, and judges all their measurements
    plans.py        the scenarios of the checks that cross the features
    outcomes.py     from measurements to a verdict on a target
    suite.py        which studies a run has, and the processes that run them
    page.py         the page of tables and plots

Run it with `make verify`, or `python -m verification --help`.
"""
