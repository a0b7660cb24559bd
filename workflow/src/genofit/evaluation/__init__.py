"""Statistics of predictions."""
