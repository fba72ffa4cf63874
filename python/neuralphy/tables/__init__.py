"""The one reader of users' numbers: text tables, .npy, .npz, .mat and File Sink files.

`formats` and `text` open a file, `columns` says which of its columns mean what, and `read` joins
the two. docs/tables.md has the rules.
"""

from neuralphy.tables.formats import SUFFIXES
from neuralphy.tables.reading import Columns, Table, default_columns, read

__all__ = ["SUFFIXES", "Columns", "Table", "default_columns", "read"]
