"""Finds the filled cells in the sheets of .xlsx, .xlsb and .ods files, without reading their values."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol

from islands.tables.varint import decode_varint, encode_varint

# The zero-based row and column, the stored bytes, and the rows and columns over which OpenDocument repeats the cell.
StoredCell = tuple[int, int, bytes, int, int]


class SheetFormat(Protocol):
    def find_sheets(self, member: bytes) -> Iterable[tuple[int, int]]:
        """Return the start and end offset of each sheet's rows in a member of the archive."""

    def estimate_area(self, sheet: bytes) -> tuple[int, int] | None:
        """Return a bound on the cells' rectangle and the number of values, if that is quicker than `scan_cells`."""
        return None

    def scan_cells(self, sheet: bytes) -> Iterable[StoredCell]:
        """Return the cells that have a value."""

    def encode_text_cell(self, text: bytes) -> bytes:
        """Return the content of a cell that holds the ASCII `text`."""

    def encode_row(self, row: int, contents: Sequence[bytes]) -> bytes:
        """Return a row whose adjacent cells have `contents`, wherever those were before."""


class XlsxFormat(SheetFormat):
    """SpreadsheetML. Elements may have a namespace prefix, and a row or cell without `r` follows the previous one."""

    _START = re.compile(rb"<(?:\w+:)?sheetData\s*>")
    _END = re.compile(rb"</(?:\w+:)?sheetData\s*>")
    _TOKEN = re.compile(
        rb"""<(?:\w+:)?(?:(row)|c)\b(?:[^>]*?\sr\s*=\s*["']([A-Za-z]*)(\d+))?[^>]*+>"""
        rb"(?(1)|(?:(?<!/>)(?:[^<]++|<(?!/(?:\w+:)?c\s*>))*+<[^>]*>)?)"
    )
    _USUAL_COLUMN = re.compile(rb'<c r="([A-Z]+)\d')
    _USUAL_ROW = re.compile(rb'<c r="[A-Z]+(\d+)')
    _VALUE = re.compile(rb"[<:](?:v\b[^>]*(?<!/)>[^<]|is\b)")
    _REFERENCE = re.compile(rb"""^([^>]*?)\sr\s*=\s*["']\w*["']""")

    def find_sheets(self, member: bytes) -> Iterator[tuple[int, int]]:
        if (start := self._START.search(member)) and (end := self._END.search(member, start.end())):
            yield start.end(), end.start()

    def estimate_area(self, sheet: bytes) -> tuple[int, int] | None:
        letters = self._USUAL_COLUMN.findall(sheet)
        if not letters or len(letters) != sheet.count(b"<c ") + sheet.count(b"<c>"):
            return None
        height = max(map(int, set(self._USUAL_ROW.findall(sheet))))
        width = max(map(_parse_column_letters, set(letters))) + 1
        return height * width, sheet.count(b"</v>") + sheet.count(b"</is>")

    def scan_cells(self, sheet: bytes) -> Iterator[StoredCell]:
        row = column = -1
        for token in self._TOKEN.finditer(sheet):
            is_row, letters, digits = token.groups()
            if is_row:
                row, column = int(digits) - 1 if digits else row + 1, -1
                continue
            column = _parse_column_letters(letters) if letters else column + 1
            if self._VALUE.search(content := token[0]):
                yield int(digits) - 1 if digits else row, column, content, 1, 1

    def encode_text_cell(self, text: bytes) -> bytes:
        return b'<c t="str"><v>%b</v></c>' % text

    def encode_row(self, row: int, contents: Sequence[bytes]) -> bytes:
        return b"<row>%b</row>" % b"".join(self._REFERENCE.sub(rb"\1", content) for content in contents)


class XlsbFormat(SheetFormat):
    """A sequence of records, each with a type, a size and a body. The body of a cell starts with its column."""

    _ROW, _TEXT_CELL, _BEGIN_ROWS, _END_ROWS = 0, 6, 145, 146
    _FILLED_CELLS = frozenset([*range(2, 12), 62])
    _ROW_SIZE = 17

    def find_sheets(self, member: bytes) -> Iterator[tuple[int, int]]:
        rows_start = 0
        for record_type, start, _, end in _scan_records(member):
            if record_type == self._BEGIN_ROWS:
                rows_start = end
            elif record_type == self._END_ROWS:
                yield rows_start, start
                return

    def scan_cells(self, sheet: bytes) -> Iterator[StoredCell]:
        row = 0
        for record_type, start, body, end in _scan_records(sheet):
            if record_type == self._ROW:
                (row,) = struct.unpack_from("<I", sheet, body)
            elif record_type in self._FILLED_CELLS:
                yield row, struct.unpack_from("<I", sheet, body)[0], sheet[start:end], 1, 1

    def encode_text_cell(self, text: bytes) -> bytes:
        return _encode_record(self._TEXT_CELL, struct.pack("<3I", 0, 0, len(text)) + text.decode().encode("utf-16-le"))

    def encode_row(self, row: int, contents: Sequence[bytes]) -> bytes:
        records = [_encode_record(self._ROW, struct.pack("<I", row).ljust(self._ROW_SIZE, b"\0"))]
        for column, content in enumerate(contents):
            _, _, body, _ = next(_scan_records(content))
            records.append(content[:body] + struct.pack("<I", column) + content[body + 4 :])
        return b"".join(records)


class OdsFormat(SheetFormat):
    """OpenDocument. All sheets are in one member, and positions follow from the repeat counts."""

    _TABLE = re.compile(rb"<table:table(?:\s[^>]*)?(?<!/)>(.*?)</table:table>", re.DOTALL)
    _TOKEN = re.compile(
        rb"<table:(table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*+)>"
        rb"(?:(?<!/>)(?:[^<]++|<(?!/?table:))*+</table:(?:covered-)?table-cell>)?"
    )
    _REPEAT = re.compile(rb"""\stable:number-(?:rows|columns)-repeated\s*=\s*["'](\d+)["']""")
    _VALUE = re.compile(rb"\soffice:(?:\w+-)?value(?:-type)?\s*=")

    def find_sheets(self, member: bytes) -> Iterator[tuple[int, int]]:
        return (table.span(1) for table in self._TABLE.finditer(member))

    def scan_cells(self, sheet: bytes) -> Iterator[StoredCell]:
        row = row_count = column = 0
        for token in self._TOKEN.finditer(sheet):
            element, attributes = token.groups()
            count = int(repeat[1]) if (repeat := self._REPEAT.search(attributes)) else 1
            if element == b"table-row":
                row, row_count, column = row + row_count, count, 0
                continue
            if self._VALUE.search(attributes):
                yield row, column, token[0].replace(repeat[0], b"", 1) if repeat else token[0], row_count, count
            column += count

    def encode_text_cell(self, text: bytes) -> bytes:
        return b'<table:table-cell office:value-type="string"><text:p>%b</text:p></table:table-cell>' % text

    def encode_row(self, row: int, contents: Sequence[bytes]) -> bytes:
        return b"<table:table-row>%b</table:table-row>" % b"".join(contents)


def get_sheet_format(member_name: str) -> SheetFormat | None:
    """Return the format of the sheets that a member of the archive may hold. The file's suffix can be wrong."""
    name = member_name.lower()
    if name == "content.xml":
        return OdsFormat()
    if name.endswith(".bin"):
        return XlsbFormat() if name.startswith("xl/worksheets/sheet") else None
    return XlsxFormat() if name.endswith(".xml") else None


@lru_cache(2**15)
def _parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _scan_records(data: bytes) -> Iterator[tuple[int, int, int, int]]:
    """Yield each record's type, and the offsets of its start, its body and its end."""
    start = 0
    while start < len(data):
        record_type, offset = decode_varint(data, start)
        size, body = decode_varint(data, offset)
        yield record_type, start, body, body + size
        start = body + size


def _encode_record(record_type: int, body: bytes) -> bytes:
    return encode_varint(record_type) + encode_varint(len(body)) + body
