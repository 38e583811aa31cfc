"""A DuckDB connection that downloads nothing and leaves no file behind."""

from __future__ import annotations

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def create_link(self, path: Path) -> Path:
        """Return a symbolic link to `path`. DuckDB rejects a path that is not UTF-8, and splits one at backslashes."""
        link = self.scratch / "table.parquet"
        link.symlink_to(path.absolute())
        return link


@contextmanager
def open_database() -> Iterator[Database]:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with (
        tempfile.TemporaryDirectory(prefix="islands-") as scratch,
        # Rows must keep their order, so more threads cost a quarter more CPU, and other ranks want the cores.
        duckdb.connect(config={**offline, "temp_directory": scratch, "threads": 1}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        yield Database(connection, Path(scratch))


def escape_path(path: Path) -> str:
    """Return the pattern that matches only `path`. DuckDB's readers expand glob characters."""
    return glob.escape(str(path.absolute()))


def reason(error: duckdb.Error) -> str:
    """DuckDB goes on to quote the query and to advise its own options."""
    return str(error).splitlines()[0]
