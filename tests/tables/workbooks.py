"""Minimal workbooks. Each writer takes a dict of sheets, which map a zero-based (row, column) to a text or number."""

import re
import struct
import zipfile
from itertools import groupby

import openpyxl
from openpyxl.styles import Font

# The value of a cell that has only formatting.
FORMATTED = None


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for (row, column), value in cells.items():
            cell = sheet.cell(row + 1, column + 1, value)
            if value is FORMATTED:
                cell.font = Font(bold=True)
    book.save(path)


def write_prefixed_xlsx(path, sheets):
    """As the Open XML SDK can write it: with a namespace prefix, and without the references in column A."""
    write_xlsx(path, sheets)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name in filter(re.compile("xl/worksheets/").match, members):
        xml = re.sub(rb' r="A\d+"', b"", members[name]).replace(b"xmlns=", b"xmlns:x=")
        members[name] = re.sub(rb"<(/?)(?=\w)", rb"\n<\1x:", xml).replace(b"\n</", b"</").lstrip()
    write_archive(path, members)


def write_ods(path, sheets):
    tables = []
    for name, cells in sheets.items():
        tables.append(f'<table:table table:name="{name}">')
        next_row = 0
        for row, row_cells in group_by_row(cells):
            if row > next_row:
                repeat = f'table:number-rows-repeated="{row - next_row}"'
                tables.append(f"<table:table-row {repeat}><table:table-cell/></table:table-row>")
            values = [row_cells.get(column) for column in range(max(row_cells) + 1)]
            runs = "".join(format_ods_cell(value, len(list(run))) for value, run in groupby(values))
            tables.append(f"<table:table-row>{runs}</table:table-row>")
            next_row = row + 1
        tables.append("</table:table>")
    body = f"<office:body><office:spreadsheet>{''.join(tables)}</office:spreadsheet></office:body>"
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{body}</office:document-content>",
    }
    write_archive(path, members)


def format_ods_cell(value, count):
    start = "<table:table-cell" + f' table:number-columns-repeated="{count}"' * (count > 1)
    if value is FORMATTED:
        return f'{start} table:style-name="bold"/>'
    if isinstance(value, str):
        return f'{start} office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    return f'{start} office:value-type="float" office:value="{value}"/>'


def write_xlsb(path, sheets):
    def encode_text(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def encode_record(record_type, body=b""):
        assert len(body) < 128
        type_bytes = [record_type] if record_type < 128 else [record_type % 128 + 128, record_type // 128]
        return bytes([*type_bytes, len(body)]) + body

    def encode_cell(column, value):
        start = struct.pack("<2I", column, 0)
        if value is FORMATTED:
            return encode_record(1, start)
        if isinstance(value, str):
            return encode_record(6, start + encode_text(value))
        return encode_record(5, start + struct.pack("<d", value))

    members, entries, relationships = {}, b"", ""
    for index, (name, cells) in enumerate(sheets.items()):
        entries += encode_record(156, struct.pack("<2I", 0, index) + encode_text(f"rId{index}") + encode_text(name))
        relationships += f'<Relationship Id="rId{index}" Target="worksheets/sheet{index}.bin"/>'
        records = [encode_record(129), encode_record(148, bytes(16)), encode_record(145)]
        for row, row_cells in group_by_row(cells):
            records.append(encode_record(0, struct.pack("<I", row) + bytes(13)))
            records += [encode_cell(column, value) for column, value in row_cells.items()]
        members[f"xl/worksheets/sheet{index}.bin"] = b"".join([*records, encode_record(146), encode_record(130)])
    members["xl/workbook.bin"] = entries + encode_record(144) + encode_record(157) + encode_record(132)
    members["xl/_rels/workbook.bin.rels"] = f"<Relationships>{relationships}</Relationships>"
    write_archive(path, members)


def group_by_row(cells):
    for row, positions in groupby(sorted(cells), key=lambda position: position[0]):
        yield row, {column: cells[row, column] for _, column in positions}


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
