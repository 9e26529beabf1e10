"""The installer's payload: one tar stream that is compressed and extracted in parallel.

With gzip, the stream is split at file boundaries into parts, which the installer extracts in
parallel. A part is a sequence of gzip members, which are compressed in parallel. Any other reader
sees one .tar.gz. The boundaries depend only on the content, so every machine writes the same bytes.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, NamedTuple
lazy from compression import zstd

lazy import deflate

from cann_bench_pkg.artifacts.reproducible import get_archive_timestamp
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats import tar
from cann_bench_pkg.formats.elf import is_elf
from cann_bench_pkg.util.file_tree import File, Symlink, Tree
from cann_bench_pkg.util.resources import count_usable_cpus
from cann_bench_pkg.util.tree_paths import list_directories

_BLOCK_SIZE = 1 << 20
_DISK_BLOCK_SIZE = 4096
_MAX_HARD_LINK_COUNT = 1000  # File systems limit the number of hard links to one file.
_MAX_PART_COUNT = 8
_MIN_PART_COST = 2 << 20
_FILE_CREATION_COST = 16 << 10  # Creating a file takes about as long as extracting this many bytes.
_MAX_FILE_SIZE = (8 << 30) - 1  # The largest value of a tar header's size field.
_COMPRESSION_LEVEL = 3
_MAX_GZIP_THREAD_COUNT = 16
_MAX_ZSTD_THREAD_COUNT = 4

type _CompressedChunk = tuple[int, bytes]
"""The index of a part, and the next compressed bytes of that part."""


@dataclass(frozen=True)
class Payload:
    part_sizes: tuple[int, ...]
    """The compressed size of each part. The first part contains every directory."""
    sha256: str
    unpacked_kb: int


class _Member(NamedTuple):
    """Tar entries that must be in one part: a header, its content, and the hard links to it."""

    path: str
    header: bytes
    content: File | None = None
    hard_link_headers: bytes = b""

    @property
    def size(self) -> int:
        return self.content.size if self.content else 0


def write_payload(stream: IO[bytes], tree: Tree, compression: str) -> Payload:
    mtime = get_archive_timestamp()
    directories = [
        _Member(path, tar.build_header(path, tar.DIRECTORY, 0o755, mtime))
        for path in sorted(list_directories(tree))
    ]
    members = _build_members(tree, mtime)
    if compression == "zstd":
        chunks = _compress_with_zstd([*directories, *members])
    else:
        chunks = _compress_with_gzip(_split_into_parts(directories, members))

    digest = hashlib.sha256()
    part_sizes: dict[int, int] = {}
    for part_index, chunk in chunks:
        stream.write(chunk)
        digest.update(chunk)
        part_sizes[part_index] = part_sizes.get(part_index, 0) + len(chunk)
    block_count = sum(member.size // _DISK_BLOCK_SIZE + 1 for member in (*directories, *members))
    unpacked_kb = block_count * _DISK_BLOCK_SIZE // 1024
    return Payload(tuple(part_sizes.values()), digest.hexdigest(), unpacked_kb)


def _build_members(tree: Tree, mtime: int) -> list[_Member]:
    """Return the members for the files and symlinks of `tree`, sorted by path.

    Identical ELF files become hard links. Other files do not, since users may edit a single copy.
    """
    members: list[_Member] = []
    paths_by_file: dict[File, list[str]] = {}
    for path, entry in sorted(tree.items()):
        if isinstance(entry, File):
            paths_by_file.setdefault(entry, []).append(path)
        elif isinstance(entry, Symlink):
            header = tar.build_header(path, tar.SYMBOLIC_LINK, 0o777, mtime, 0, entry.target)
            members.append(_Member(path, header))
    for file, paths in paths_by_file.items():
        group_size = _MAX_HARD_LINK_COUNT if len(paths) > 1 and is_elf(file) else 1
        for start in range(0, len(paths), group_size):
            members.append(_build_file_member(file, paths[start : start + group_size], mtime))
    return sorted(members)


def _build_file_member(file: File, paths: list[str], mtime: int) -> _Member:
    first_path, *link_paths = paths
    if file.size > _MAX_FILE_SIZE:
        raise CannpkgError(
            f"{first_path} has {file.size:,} bytes, but a file must be under 8 GiB. Split it."
        )
    mode = 0o755 if file.executable else 0o644
    header = tar.build_header(first_path, tar.FILE, mode, mtime, file.size)
    hard_link_headers = [
        tar.build_header(path, tar.HARD_LINK, mode, mtime, 0, first_path) for path in link_paths
    ]
    return _Member(first_path, header, file, b"".join(hard_link_headers))


def _split_into_parts(directories: list[_Member], members: list[_Member]) -> list[list[_Member]]:
    """Return `directories`, then `members` in parts of similar cost. A small tree is one part."""
    total_cost = sum(member.size + _FILE_CREATION_COST for member in members)
    part_count = min(_MAX_PART_COUNT, total_cost // _MIN_PART_COST)
    if part_count < 2:
        return [[*directories, *members]]

    parts: dict[int, list[_Member]] = {}
    cumulative_cost = 0
    for member in members:
        cumulative_cost += member.size + _FILE_CREATION_COST
        # A member belongs to the part that contains the midpoint of its content.
        midpoint = cumulative_cost - member.size // 2 - 1
        parts.setdefault(midpoint * part_count // total_cost, []).append(member)
    return [directories, *parts.values()]


def _serialize_members(members: Iterable[_Member], *, is_last_part: bool) -> Iterator[bytes]:
    for _, header, content, hard_link_headers in members:
        yield header
        if content:
            yield from _read_chunks(content)
            yield tar.build_padding(content.size) + hard_link_headers
    if is_last_part:
        yield tar.END_OF_ARCHIVE


def _read_chunks(file: File) -> Iterator[bytes]:
    if isinstance(file.source, bytes):
        yield file.source
        return
    byte_count = 0
    with open(file.source, "rb", buffering=0) as stream:
        while chunk := stream.read(_BLOCK_SIZE):
            byte_count += len(chunk)
            yield chunk
    if byte_count != file.size:
        raise CannpkgError(
            f"{file.source} changed while it was being packed: expected {file.size:,} bytes, "
            f"got {byte_count:,}. Try again."
        )


def _merge_into_blocks(chunks: Iterable[bytes]) -> Iterator[bytearray]:
    """Yield blocks of at least `_BLOCK_SIZE` bytes. The last block can be smaller."""
    block = bytearray()
    for chunk in chunks:
        block += chunk
        if len(block) >= _BLOCK_SIZE:
            yield block
            block = bytearray()
    if block:
        yield block


def _compress_with_gzip(parts: Sequence[list[_Member]]) -> Iterator[_CompressedChunk]:
    def compress_block(part_index: int, block: bytearray) -> _CompressedChunk:
        return part_index, bytes(deflate.gzip_compress(block, _COMPRESSION_LEVEL))

    thread_count = min(count_usable_cpus(), _MAX_GZIP_THREAD_COUNT)
    pending_chunks: deque[Future[_CompressedChunk]] = deque()
    with ThreadPoolExecutor(thread_count) as pool:
        for part_index, part in enumerate(parts):
            tar_chunks = _serialize_members(part, is_last_part=part is parts[-1])
            for block in _merge_into_blocks(tar_chunks):
                pending_chunks.append(pool.submit(compress_block, part_index, block))
                # Bound the queue, so that memory use does not grow with the size of the tree.
                if len(pending_chunks) > 2 * thread_count:
                    yield pending_chunks.popleft().result()
        for future in pending_chunks:
            yield future.result()


def _compress_with_zstd(members: list[_Member]) -> Iterator[_CompressedChunk]:
    """Write one frame, so that long-distance matching finds the bytes that kernels share."""
    parameter = zstd.CompressionParameter
    compressor = zstd.ZstdCompressor(
        options={
            parameter.compression_level: _COMPRESSION_LEVEL,
            parameter.window_log: 27,  # By default, `zstd -d` rejects a larger window.
            parameter.enable_long_distance_matching: True,
            parameter.checksum_flag: True,
            # The output is the same for every nonzero worker count.
            parameter.nb_workers: min(count_usable_cpus(), _MAX_ZSTD_THREAD_COUNT),
        }
    )
    for block in _merge_into_blocks(_serialize_members(members, is_last_part=True)):
        yield 0, compressor.compress(block)
    yield 0, compressor.flush()
