"""Compares a scored sample with the people of a reference panel whose ancestry is like its own.

`panel` opens the panel and finds variants in it. `axes` gives its principal components, and
projects samples on them. `groups` finds each sample's most similar group, and whether it is outside
them all. `norms` turns scores into z. Nothing is learnt from the cohort but which variants it has,
so a person gets the same values alone as among others. docs/ancestry.md has the whole method.
"""
