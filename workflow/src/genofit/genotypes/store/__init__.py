"""The zarr store of genotypes."""
