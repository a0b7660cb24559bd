"""Mixed models on a relationship matrix."""
