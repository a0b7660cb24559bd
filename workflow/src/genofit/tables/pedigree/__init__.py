"""A pedigree: `form` finds its table's columns, `reader` reads it, and `descent` holds it."""

from genofit.tables.pedigree.descent import UNKNOWN, Pedigree
from genofit.tables.pedigree.reader import read_pedigree

__all__ = ["UNKNOWN", "Pedigree", "read_pedigree"]
