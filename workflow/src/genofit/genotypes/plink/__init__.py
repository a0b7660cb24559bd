"""PLINK 1 filesets."""
