"""Delimited text as a grid of cells."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import duckdb

from islands.exceptions import Argument, build_value_error, format_message
from islands.tables import limits
from islands.tables.cells import Cells, store_grid
from islands.tables.database import Database, escape_path
from islands.tables.options import TableOptions

# Of equally good delimiters the first wins: a comma is the likeliest to be part of a cell.
_DELIMITERS = "\t;|,"
_SPACED_NUMBERS = re.compile(r"(^|\s)[+-]?[\d.]+ +[+-]?[\d.]+(\s|$)")
_SAMPLE_LINES = 200
_CHUNK = 1 << 22
# After a quote that never closes, DuckDB drops the rest of the file without a word. This last line shows that.
_LAST_LINE = "\x04\x04"
_QUOTING = format_message(
    'Inside quotes, write a quote twice: "". '
    "If the cells are split in the wrong places, give {delimiter}; to pass over a title, {header_row}."
)

_READ_OPTIONS: dict[str, Any] = {
    "auto_detect": False,
    "header": False,
    "hive_partitioning": False,
    "quotechar": '"',
    "escapechar": '"',
    "lineterminator": "\\n",
    "null_padding": True,
    # A file with NUL in it is refused, so only the cells that a short row lacks come out as NULL.
    "na_values": "\0",
    "parallel": False,
    "max_line_size": limits.MAX_ROW_BYTES,
}


def load_delimited(database: Database, path: Path, options: TableOptions) -> tuple[Cells, str]:
    """The cells, from the header row on if that is given, and their delimiter."""
    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    skipped = max((options.header_row or 0) - 1, 0)
    copy = database.scratch / "cells.csv"
    line_count = _copy_as_utf8(path, copy, options.encoding, skipped)
    with copy.open(encoding="utf-8") as file:
        sample = list(islice(filter(str.strip, io.StringIO(file.read(_CHUNK))), _SAMPLE_LINES))
    if not sample:
        template = "there is nothing from {header_row} on." if skipped else "the file is empty."
        raise build_value_error(template, header_row=skipped + 1)
    delimiter = options.delimiter or _choose_delimiter(sample)
    width = max(len(fields) for _, fields in _records(sample, delimiter))
    limits.check_shape(line_count, width)

    def place(row: int) -> str:
        with copy.open(encoding="utf-8") as file:
            # DuckDB passes over empty lines, unless there is only one column.
            lines = (line for line, fields in _records(file, delimiter) if fields or width == 1)
            return f"line {skipped + next(islice(lines, row, None), row + 1)}"

    with copy.open("a", encoding="utf-8", newline="") as file:
        file.write(f"\n{_LAST_LINE}\n")
    columns = {f"c{i}": "VARCHAR" for i in range(width)}
    try:
        store_grid(database.connection.read_csv(escape_path(copy), sep=delimiter, columns=columns, **_READ_OPTIONS))
    except duckdb.InvalidInputException as error:
        raise _explain(error, skipped) from None
    if not database.connection.execute("DELETE FROM grid WHERE cells[1] = ? RETURNING 1", [_LAST_LINE]).fetchall():
        with copy.open(encoding="utf-8") as file:
            line = max(line for line, _ in _records(file, delimiter))
        raise build_value_error("line {} opens a quote that never closes. {}", skipped + line, _QUOTING)
    return Cells(database, width, options, place), delimiter


def _copy_as_utf8(path: Path, copy: Path, encoding: str, skipped_lines: int) -> int:
    """Returns the number of lines. DuckDB knows few encodings, wants one kind of line end and expands paths."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    line_count = size = 0
    try:
        with opener(path, "rt", encoding=encoding) as source, copy.open("wb") as target:
            for _ in islice(source, skipped_lines):
                pass
            while chunk := source.read(_CHUNK):
                if "\0" in chunk:
                    raise UnicodeError
                size += target.write((chunk if size else chunk.removeprefix("\ufeff")).encode())
                line_count += chunk.count("\n")
                limits.check_bytes(size, limits.MAX_TEXT_BYTES)
    except UnicodeError:
        raise build_value_error(
            'this is not {} text. Give its encoding, such as {} for Excel\'s "CSV" '
            'or {} for its "Unicode text". Excel and Parquet files need their usual suffix.',
            encoding,
            Argument("encoding", "windows-1252"),
            Argument("encoding", "utf-16"),
        ) from None
    except (EOFError, gzip.BadGzipFile) as error:
        raise ValueError(f"the gzip file is damaged: {error}.") from None
    return line_count


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_TEXT_BYTES))
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "), 1
    for fields in reader:
        yield line, fields
        line = reader.line_num + 1


def _choose_delimiter(sample: list[str]) -> str:
    """DuckDB's sniffer is not asked: it splits 1,5;2,5 at the commas, and one short row makes it see one column."""

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [fields for _, fields in _records(sample, delimiter)]
        widths = [len(fields) for fields in rows if len(fields) > 1]
        if not widths:
            return False, False, 0
        usual = Counter(widths).most_common(1)[0][0]
        header = next(fields for fields in rows if len(fields) == usual)
        longest_run = max(len(list(run)) for width, run in groupby(map(len, rows)) if width == usual)
        return 2 * len(widths) > len(rows), not re.search(r"\b\d", " ".join(header)), longest_run

    best = max(_DELIMITERS, key=merit)
    if any(merit(best)):
        return best
    if 2 * sum(bool(_SPACED_NUMBERS.search(line)) for line in sample) > len(sample):
        raise build_value_error(
            "the cells seem to be separated by spaces. Give {delimiter}, or {} if they are not.",
            Argument("delimiter", "comma"),
            delimiter="space",
        )
    return ","


def _explain(error: duckdb.Error, skipped_lines: int) -> ValueError:
    text = str(error)
    found = re.search(r"on Line: (\d+)", text)
    place = f"line {int(found[1]) + skipped_lines}" if found else "a line"
    if "Expected Number of Columns" in text:
        return build_value_error("{} has more cells than the header. Quote cells that hold the {delimiter}.", place)
    if "Maximum line size" in text:
        return ValueError(f"{place} is over the limit of {limits.MAX_ROW_BYTES / 1e6:.0f} MB, or leaves a quote open.")
    return build_value_error("{} has a quote that does not enclose a whole cell. {}", place, _QUOTING)
