"""Genotypes in tables: HapMap and marker matrices."""
