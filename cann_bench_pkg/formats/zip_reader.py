"""Reads a zip file. It inflates in threads with libdeflate, several times as fast as `zipfile`."""

import lzma
import os
import shutil
import struct
import tempfile
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import deflate

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.archive_limits import enforce_archive_limits
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.nesting import MAX_MEMBER_DEPTH, enforce_path_depth
from cann_bench_pkg.util.resources import count_usable_cpus

_MAX_IN_MEMORY_BYTES = 256 << 20
"""An archive with more uncompressed bytes than this is extracted to disk."""
_MAX_SEQUENTIAL_BYTES = 1 << 16
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, deflate.DeflateError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, ValueError, OverflowError, RuntimeError),
)


def read_zip(path: Path, scratch_directory: Path) -> tuple[dict[str, File], dict[str, int]]:
    """Return the files and their modes. As in pip, a symlink is a file with its target's path."""
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith("/")]
            total_size = sum(member.file_size for member in members)
            enforce_archive_limits(len(members), total_size)
            _validate_members(members, os.fstat(stream.fileno()).st_size)
            if total_size <= _MAX_IN_MEMORY_BYTES and all(map(_can_inflate_directly, members)):
                files = _read_into_memory(stream.fileno(), members)
            else:
                files = [_extract_to_disk(archive, member, scratch_directory) for member in members]
    except _CORRUPTION_ERRORS as error:
        raise CannpkgError(
            f"the file is not a zip archive, or is truncated or corrupt ({error})"
        ) from None
    tree = dict(zip((member.filename for member in members), files, strict=True))
    modes = {member.filename: member.external_attr >> 16 & 0o777 for member in members}
    return tree, modes


def _validate_members(members: list[zipfile.ZipInfo], archive_size: int) -> None:
    for member in members:
        enforce_path_depth(member.filename, limit=MAX_MEMBER_DEPTH)
        if member.filename.startswith("/") or ".." in member.filename.split("/"):
            raise CannpkgError(
                f"the member {member.filename!r} would be written outside the destination directory"
            )
    if sum(member.compress_size for member in members) > archive_size:
        raise zipfile.BadZipFile(
            f"the members' compressed sizes exceed the archive size {archive_size}"
        )


def _can_inflate_directly(member: zipfile.ZipInfo) -> bool:
    is_encrypted = member.flag_bits & 1
    return member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not is_encrypted


def _read_into_memory(descriptor: int, members: list[zipfile.ZipInfo]) -> list[File]:
    """Inflate large members in a thread pool, and small ones concurrently in this thread."""
    inflate_member = partial(_inflate_member, descriptor)
    with ThreadPoolExecutor(count_usable_cpus()) as pool:
        futures = {
            member: pool.submit(inflate_member, member)
            for member in members
            if member.file_size > _MAX_SEQUENTIAL_BYTES
        }
        files = {member: inflate_member(member) for member in members if member not in futures}
    files.update((member, future.result()) for member, future in futures.items())
    return [files[member] for member in members]


def _inflate_member(descriptor: int, member: zipfile.ZipInfo) -> File:
    header = os.pread(descriptor, _LOCAL_HEADER.size, max(member.header_offset, 0))
    magic, name_size, extra_size = _LOCAL_HEADER.unpack(header)
    data_offset = member.header_offset + _LOCAL_HEADER.size + name_size + extra_size
    if magic != b"PK\x03\x04" or data_offset < 0:
        raise zipfile.BadZipFile(f"{member.filename} has no local header at its recorded offset")
    data = os.pread(descriptor, member.compress_size, data_offset)
    if member.compress_type == zipfile.ZIP_DEFLATED:
        size = member.file_size
        data = bytes(deflate.deflate_decompress(data, size)) if size else b""
    if len(data) != member.file_size or deflate.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"size or CRC-32 mismatch in {member.filename}")
    return File.from_content(data)


def _extract_to_disk(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, scratch_directory: Path
) -> File:
    descriptor, path = tempfile.mkstemp(dir=scratch_directory)
    with open(descriptor, "wb") as output, archive.open(member) as content:
        shutil.copyfileobj(content, output)
    return File.from_path(Path(path))
