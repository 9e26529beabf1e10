"""Reads a makeself archive, from cannpkg or another tool, without running its script."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import tarfile
import zlib
from compression import zstd
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, BinaryIO, cast

from cann_bench_pkg.errors import ArchiveError, CannpkgError
from cann_bench_pkg.formats.archive_limits import MAX_BYTES, MAX_MEMBERS
from cann_bench_pkg.util.file_tree import Directory, File, Symlink, Tree, TreeEntry
from cann_bench_pkg.util.nesting import MAX_MEMBER_DEPTH, enforce_path_depth
from cann_bench_pkg.util.tree_paths import list_directories, list_parent_paths

_MAX_PATH_LENGTH = 4096
_MAX_HEADER_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 20
_HEADER_LINE_COUNT_PATTERN = re.compile(
    rb'^skip="?(\d{1,9})"?$|^\s*offset=`head -n (\d{1,9}) ', re.MULTILINE
)
_CORRUPTION_ERRORS = (
    *(tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
    *(EOFError, ValueError, RecursionError),
)


def read_makeself_archive(path: Path, scratch_directory: Path) -> Tree:
    """Return the archive's tree. Its files are extracted to `scratch_directory`, by digest."""
    scratch_directory.mkdir(parents=True, exist_ok=True)
    with path.open("rb") as stream:
        try:
            header = _read_header(stream)
            _verify_checksums(stream, header)
            stream.seek(len(header))
            return _read_tar(_open_decompressor(stream), scratch_directory)
        except _CORRUPTION_ERRORS as error:
            raise ArchiveError(str(path), _create_corruption_error(str(error))) from None
        except CannpkgError as error:
            raise ArchiveError(str(path), error) from None


def read_installer_package_name(path: Path) -> str:
    """Verify the checksums of `path`. Return its package name, or "" if it is not cannpkg's."""
    with path.open("rb") as stream:
        header = _read_header(stream)
        label = re.search(rb"^label='(\S+) ", header, re.MULTILINE)
        if not label or not _parse_header_variable(header, "header_sha256"):
            return ""
        _verify_checksums(stream, header)
    return label[1].decode()


def compute_header_digest(header: bytes) -> str:
    """Return the SHA-256 of `header` without its fourth line, which stores that digest."""
    lines = header.split(b"\n")
    return hashlib.sha256(b"\n".join(lines[:3] + lines[4:])).hexdigest()


def _create_corruption_error(reason: str) -> CannpkgError:
    return CannpkgError(
        f"the archive is corrupt or incomplete ({reason})", advice="Download or build it again."
    )


def _read_header(stream: BinaryIO) -> bytes:
    """Return the shell script that precedes the payload."""
    prefix = stream.read(_MAX_HEADER_BYTES)
    match = _HEADER_LINE_COUNT_PATTERN.search(prefix)
    if not prefix.startswith(b"#!") or not match:
        raise CannpkgError(
            "the file is not a makeself archive", advice="Pass a .run file that a build created."
        )
    line_count = int(match[1] or match[2])
    return b"".join(islice(io.BytesIO(prefix), line_count))


def _parse_header_variable(header: bytes, name: str) -> list[str]:
    """Return the space-separated numbers or digests that `header` assigns to `name`."""
    match = re.search(rf'^{name}="?([0-9a-f ]*)"?$'.encode(), header, re.MULTILINE)
    return match[1].decode().split() if match else []


def _verify_checksums(stream: BinaryIO, header: bytes) -> None:
    header_digests = _parse_header_variable(header, "header_sha256")
    if header_digests and header_digests != [compute_header_digest(header)]:
        raise _create_corruption_error("the checksum of its script does not match header_sha256")
    part_sizes = [int(size) for size in _parse_header_variable(header, "filesizes")]
    payload_size = stream.seek(0, io.SEEK_END) - len(header)
    if part_sizes and sum(part_sizes) != payload_size:
        raise _create_corruption_error(
            f"{payload_size} bytes follow its script, expected {sum(part_sizes)}"
        )
    for variable, algorithm in (("SHA", "sha256"), ("MD5", "md5")):
        # makeself writes zeros for a disabled checksum.
        expected = [value for value in _parse_header_variable(header, variable) if value.strip("0")]
        if not expected:
            continue
        stream.seek(len(header))
        actual = [_hash_stream(stream, size, algorithm) for size in part_sizes]
        if actual != expected:
            raise _create_corruption_error(
                f"{algorithm} mismatch in the payload: "
                f"expected {' '.join(expected)}, got {' '.join(actual)}"
            )
        return


def _hash_stream(
    stream: IO[bytes], size: int, algorithm: str, copy_to: IO[bytes] | None = None
) -> str:
    """Return the digest of the next `size` bytes of `stream`."""
    digest = hashlib.new(algorithm, usedforsecurity=False)
    while chunk := stream.read(min(size, _CHUNK_BYTES)):
        digest.update(chunk)
        size -= len(chunk)
        if copy_to:
            copy_to.write(chunk)
    return digest.hexdigest()


def _open_decompressor(stream: io.BufferedReader) -> IO[bytes]:
    magic = stream.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.open(stream))
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        return cast(IO[bytes], zstd.open(stream))
    if magic.startswith(b"\xfd7zX"):
        return lzma.open(stream)
    if magic.startswith(b"BZh"):
        return bz2.open(stream)
    return stream


class _BoundedReader:
    """Prevents tarfile from loading a huge header, or searching indefinitely for the next one."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek = stream.seek
        self.tell = stream.tell
        self.member_end_offset = 0

    def read(self, size: int) -> bytes:
        if size < 0 or self.tell() + size > self.member_end_offset + _MAX_HEADER_BYTES:
            raise _create_corruption_error("a tar header is too large, or missing")
        return self._stream.read(size)


def _read_tar(stream: IO[bytes], scratch_directory: Path) -> Tree:
    tree: dict[str, TreeEntry] = {}
    reader = _BoundedReader(stream)
    total_size = 0
    # `makeself --append` concatenates archives, with zero blocks between them.
    with tarfile.TarFile(fileobj=cast(IO[bytes], reader), ignore_zeros=True) as archive:
        for member_count, member in enumerate(archive, 1):
            total_size += max(member.size, 0)
            if max(total_size, archive.offset) > MAX_BYTES or member_count > MAX_MEMBERS:
                raise CannpkgError(
                    f"the archive contains more than {MAX_BYTES >> 30} GiB or {MAX_MEMBERS:,} "
                    "files, which is more than cannpkg reads",
                    advice="Extract it and pass the vendor directory.",
                )
            reader.member_end_offset = archive.offset
            if path := _normalize_member_path(member.name):
                tree[path] = _extract_member(archive, member, tree, scratch_directory)
    if not tree:
        raise _create_corruption_error("no tar archive follows its script")
    list_directories(tree)  # Raises if a member's parent is a symlink or a file.
    parent_paths = list_parent_paths(tree)
    return {path: tree[path] for path in sorted(tree) if path not in parent_paths}


def _normalize_member_path(name: str) -> str:
    """Return `name` as a relative path without `.` components. Raise if it is unsafe."""
    components = [component for component in name.split("/") if component not in ("", ".")]
    if name.startswith("/") or ".." in components:
        raise CannpkgError(
            f"the member {name!r} would be written outside the destination directory",
            advice="Do not run this file.",
        )
    if len(name) > _MAX_PATH_LENGTH or "\0" in name:
        raise _create_corruption_error(f"{name[:80]!r} is not a valid path")
    path = "/".join(components)
    enforce_path_depth(path, limit=MAX_MEMBER_DEPTH)
    return path


def _extract_member(
    archive: tarfile.TarFile, member: tarfile.TarInfo, tree: Tree, scratch_directory: Path
) -> TreeEntry:
    executable = bool(member.mode & 0o100)
    if member.isdir():
        return Directory()
    if member.issym():
        return Symlink(member.linkname)
    if member.islnk():
        target = tree.get(_normalize_member_path(member.linkname))
        if target is None:
            raise _create_corruption_error(f"{member.name!r} is a hard link to nothing")
        return replace(target, executable=executable) if isinstance(target, File) else target
    content = archive.extractfile(member) if member.isfile() else None
    if content is None:
        raise CannpkgError(
            f"the member {member.name!r} is not a file, directory or link",
            advice="Do not run this file.",
        )
    temporary_path = scratch_directory / "incoming"
    with temporary_path.open("wb") as output:
        sha256 = _hash_stream(content, member.size, "sha256", copy_to=output)
    return File(sha256, member.size, temporary_path.replace(scratch_directory / sha256), executable)
