"""Parquet files with exactly the given column names."""

from __future__ import annotations

import os
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import duckdb
import pandas as pd

from islands.tables.database import open_database, reason
from islands.tables.names import listed
from islands.tables.varint import encode_varint

# A file ends with its footer, the footer's length in 4 bytes, and these.
_MAGIC = b"PAR1"
_TRAILER_SIZE = 8


def write_parquet(names: Sequence[str], table: pd.DataFrame, path: Path) -> None:
    """Write `table` with the column names `names`. Its columns of dtype object hold text or None."""
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Parquet needs unique column names, but the table repeats {listed(duplicates)}.")
    # DuckDB renames columns that differ only in letter case, so it gets placeholders, which are replaced afterwards.
    prefix = f"c{secrets.token_hex(8)}"
    placeholders = [f"{prefix}{index:08}" for index in range(len(names))]
    # DuckDB would infer integers for a text column in which every value is missing.
    selection = ", ".join(
        f"{placeholder}::VARCHAR AS {placeholder}" if dtype.kind == "O" else placeholder
        for placeholder, dtype in zip(placeholders, table.dtypes, strict=True)
    )
    with open_database() as database:
        relation = database.connection.from_df(table.set_axis(placeholders, axis=1)).project(selection)
        try:
            relation.write_parquet(str(database.create_link(path)), use_tmp_file=False)
        except duckdb.IOException as error:
            raise OSError(reason(error)) from None
    replacements = dict(zip(map(_encode_string, placeholders), map(_encode_string, names), strict=True))
    _replace_in_footer(path, re.compile(rb".%b\d{8}" % prefix.encode(), re.DOTALL), replacements)


def _replace_in_footer(path: Path, pattern: re.Pattern[bytes], replacements: dict[bytes, bytes]) -> None:
    """The footer's offsets all point before it, so its length can change."""
    with path.open("r+b") as file:
        file.seek(-_TRAILER_SIZE, os.SEEK_END)
        footer_size = int.from_bytes(file.read(4), "little")
        footer_offset = file.seek(-_TRAILER_SIZE - footer_size, os.SEEK_END)
        footer = pattern.sub(lambda match: replacements[match[0]], file.read(footer_size))
        file.seek(footer_offset)
        file.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)
        file.truncate()


def _encode_string(text: str) -> bytes:
    """Encode `text` in Thrift's compact protocol, which the footer uses."""
    encoded = text.encode(errors="backslashreplace")
    return encode_varint(len(encoded)) + encoded
