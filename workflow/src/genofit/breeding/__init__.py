"""From breeding values to decisions: a selection index, crosses, and optimal contributions.

A candidate is an individual that the index ranks. A parent is a candidate that crosses and
contributions may use. All here works on arrays, and reads genotypes through a `DosageReader`.
"""
