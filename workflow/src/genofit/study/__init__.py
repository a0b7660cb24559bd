"""Which samples and variants take part, and in which fold and chunk."""
