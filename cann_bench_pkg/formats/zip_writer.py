"""Writes a zip file, compressing its members in threads, which `zipfile` cannot do."""

import struct
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO, NamedTuple

import deflate

from cann_bench_pkg.formats.elf import map_file
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.resources import count_usable_cpus

_COMPRESSION_LEVEL = 5
"""libdeflate's fastest level whose output is as small as that of zlib's default level."""

_METHOD_STORED = 0
_METHOD_DEFLATED = 8
_FLAG_UTF8_NAME = 1 << 11
_CREATED_ON_UNIX = 3 << 8
_BASE_VERSION = 20
_ZIP64_VERSION = 45

# A number at or above its limit is stored in a ZIP64 record, and its field contains the limit.
_COUNT_LIMIT = 0xFFFF
_SIZE_LIMIT = 0xFFFFFFFF

# The range of MS-DOS dates, from 1980 to 2107.
_MIN_TIMESTAMP = 315532800
_MAX_TIMESTAMP = 4354819198


class _CompressedContent(NamedTuple):
    method: int
    crc: int
    data: bytes | bytearray


def write_zip(stream: BinaryIO, members: Mapping[str, File], timestamp: int) -> None:
    """Write `members` to `stream`. The central directory lists them in the given order."""
    # Equal content is compressed once. The largest goes first, so the threads finish together.
    names_by_digest: dict[str, list[str]] = {}
    for name in sorted(members, key=lambda name: -members[name].size):
        names_by_digest.setdefault(members[name].sha256, []).append(name)
    unique_files = [members[names[0]] for names in names_by_digest.values()]

    dos_time = _encode_dos_time(timestamp)
    offset = stream.tell()
    central_headers = {}
    with ThreadPoolExecutor(count_usable_cpus()) as pool:
        contents = pool.map(_compress_file, unique_files)
        for names, content in zip(names_by_digest.values(), contents, strict=True):
            for name in names:
                local_header, central_headers[name] = _build_headers(
                    name, members[name], content, dos_time, offset
                )
                offset += stream.write(local_header) + stream.write(content.data)
    directory_size = stream.write(b"".join(central_headers[name] for name in members))
    stream.write(_build_end_records(len(members), directory_size, offset))


def _compress_file(file: File) -> _CompressedContent:
    with map_file(file) as data:
        crc = deflate.crc32(data)
        compressed = deflate.deflate_compress(data, _COMPRESSION_LEVEL)
        if len(compressed) < len(data):
            return _CompressedContent(_METHOD_DEFLATED, crc, compressed)
        return _CompressedContent(_METHOD_STORED, crc, data[:])


def _build_headers(
    path: str, file: File, content: _CompressedContent, dos_time: int, offset: int
) -> tuple[bytes, bytes]:
    """Return a member's local header and its central directory header."""
    name = path.encode()
    zip64_sizes = (file.size, len(content.data)) if file.size >= _SIZE_LIMIT else ()
    zip64_offset = (offset,) if offset >= _SIZE_LIMIT else ()
    version = _ZIP64_VERSION if zip64_sizes or zip64_offset else _BASE_VERSION
    sizes = (_SIZE_LIMIT, _SIZE_LIMIT) if zip64_sizes else (len(content.data), file.size)
    common_fields = struct.pack(
        "<HHHIIIIH",
        *(version, _FLAG_UTF8_NAME, content.method, dos_time, content.crc),
        *sizes,
        len(name),
    )
    extra_field = _build_zip64_field(zip64_sizes)
    local_fields = struct.pack("<H", len(extra_field))
    local_header = b"PK\3\4" + common_fields + local_fields + name + extra_field

    extra_field = _build_zip64_field(zip64_sizes + zip64_offset)
    mode = 0o100755 if file.executable else 0o100644
    creator = struct.pack("<H", _CREATED_ON_UNIX | version)
    central_fields = struct.pack("<H6xII", len(extra_field), mode << 16, min(offset, _SIZE_LIMIT))
    central_header = b"PK\1\2" + creator + common_fields + central_fields + name + extra_field
    return local_header, central_header


def _build_zip64_field(values: tuple[int, ...]) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values) if values else b""


def _build_end_records(member_count: int, directory_size: int, directory_offset: int) -> bytes:
    count_field = min(member_count, _COUNT_LIMIT)
    size_field = min(directory_size, _SIZE_LIMIT)
    offset_field = min(directory_offset, _SIZE_LIMIT)
    end_fields = struct.pack("<4xHHII2x", count_field, count_field, size_field, offset_field)
    end_record = b"PK\5\6" + end_fields
    if member_count < _COUNT_LIMIT and max(directory_size, directory_offset) < _SIZE_LIMIT:
        return end_record

    zip64_fields = struct.pack(
        "<HH8x4Q",
        *(_ZIP64_VERSION, _ZIP64_VERSION),
        *(member_count, member_count, directory_size, directory_offset),
    )
    zip64_record = b"PK\6\6" + struct.pack("<Q", len(zip64_fields)) + zip64_fields
    zip64_locator = b"PK\6\7" + struct.pack("<4xQI", directory_offset + directory_size, 1)
    return zip64_record + zip64_locator + end_record


def _encode_dos_time(timestamp: int) -> int:
    clamped_timestamp = min(max(timestamp, _MIN_TIMESTAMP), _MAX_TIMESTAMP)
    year, month, day, hour, minute, second, *_ = time.gmtime(clamped_timestamp)
    return (year - 1980) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | second // 2
