"""The estimators, and the combiner that stacks them."""
