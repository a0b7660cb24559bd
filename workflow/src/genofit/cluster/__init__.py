"""Slurm sites, job sizes and dask schedulers."""
