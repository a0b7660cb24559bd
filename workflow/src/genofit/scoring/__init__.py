"""Scores of other cohorts, from the fitted weights."""
