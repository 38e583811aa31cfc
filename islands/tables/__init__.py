"""Tables as people save them: CSV, Excel and Parquet in, CSV and Parquet out.

A file becomes a grid of `Cells`, `layout` finds the table in that grid, and `columns` makes numbers or text of it.
Nothing heavy is imported until a table is read or written, so that `islands --help` answers at once.
"""

from islands.tables.names import find_column, split_target
from islands.tables.options import TableOptions
from islands.tables.reading import read_table
from islands.tables.writing import write_table

__all__ = ["TableOptions", "find_column", "read_table", "split_target", "write_table"]
