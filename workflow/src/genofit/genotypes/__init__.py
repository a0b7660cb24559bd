"""Genotypes on disk: a `Source` for each format, and the zarr store."""
