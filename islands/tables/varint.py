"""Unsigned integers in 7-bit groups, least significant first, as in Parquet footers and .xlsb records."""

from __future__ import annotations


def encode_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_varint(value >> 7)


def decode_varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the value at `offset`, and the offset after it."""
    value = shift = 0
    while data[offset] & 0x80:
        value |= (data[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
    return value | data[offset] << shift, offset + 1
