"""Lists the members of a thin archive (`ar T`), which contains their paths but not their data."""

import os
from typing import BinaryIO

_MAGIC = b"!<thin>\n"
_HEADER_BYTES = 60
_SIZE_FIELD = slice(48, 58)


def list_thin_members(stream: BinaryIO, archive_path: str) -> list[str]:
    """Return an empty list if `stream` is any other kind of file."""
    if stream.read(len(_MAGIC)) != _MAGIC:
        return []
    # The table of names is the first entry, or follows the symbol table.
    while (header := stream.read(_HEADER_BYTES))[_SIZE_FIELD].strip().isdigit():
        size = int(header[_SIZE_FIELD])
        if header.startswith(b"//"):
            names = os.fsdecode(stream.read(size)).split("/\n")[:-1]
            return [os.path.join(os.path.dirname(archive_path), name) for name in names]
        stream.seek(size + size % 2, os.SEEK_CUR)
    return []
