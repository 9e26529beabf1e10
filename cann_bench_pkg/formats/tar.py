"""Builds GNU tar headers with no owner. `tarfile` would dominate the time for small files."""

import os
import struct

_BLOCK_SIZE = 512
END_OF_ARCHIVE = bytes(2 * _BLOCK_SIZE)

# Type flags.
FILE = b"0"
HARD_LINK = b"1"
SYMBOLIC_LINK = b"2"
DIRECTORY = b"5"
_LONG_NAME = b"L"
_LONG_LINK_NAME = b"K"

_NAME_FIELD_SIZE = 100
_HEADER_FIELDS = struct.Struct("100s 8s 8s 8s 12s 12s 8s c 100s 8s")
_CHECKSUM_FIELD = slice(148, 156)


def build_header(
    path: str, type_flag: bytes, mode: int, mtime: int, size: int = 0, target: str = ""
) -> bytes:
    name = os.fsencode(f"{path}/" if type_flag == DIRECTORY else path)
    link_name = os.fsencode(target)
    return (
        _build_long_name_entry(link_name, _LONG_LINK_NAME)
        + _build_long_name_entry(name, _LONG_NAME)
        + _build_header_block(name, type_flag, mode, mtime, size, link_name)
    )


def build_padding(size: int) -> bytes:
    return bytes(-size % _BLOCK_SIZE)


def _build_long_name_entry(name: bytes, type_flag: bytes) -> bytes:
    """Return the extra entry that stores `name` if it is too long for its header field."""
    if len(name) < _NAME_FIELD_SIZE:
        return b""
    content = name + b"\0"
    header = _build_header_block(b"././@LongLink", type_flag, 0, 0, len(content), b"")
    return header + content + build_padding(len(content))


def _build_header_block(
    name: bytes, type_flag: bytes, mode: int, mtime: int, size: int, link_name: bytes
) -> bytes:
    owner_id = b"0000000"
    numeric_fields = (b"%07o" % mode, owner_id, owner_id, b"%011o" % size, b"%011o" % mtime)
    blank_checksum = b" " * 8
    block = bytearray(
        _HEADER_FIELDS.pack(name, *numeric_fields, blank_checksum, type_flag, link_name, b"ustar  ")
    )
    block[_CHECKSUM_FIELD] = b"%06o\0 " % sum(block)
    return bytes(block).ljust(_BLOCK_SIZE, b"\0")
