"""Reads the dynamic linking information of an ELF file, without loading it."""

import mmap
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File

DEVICE_ARCHITECTURE = "ascend"
"""The architecture of a kernel that was compiled for the NPU."""

type FileContent = bytes | mmap.mmap

_MAGIC = b"\x7fELF"
_LITTLE_ENDIAN_64 = b"\x02\x01"
_BIG_ENDIAN = 2
_ARCHITECTURES = frozendict(
    {3: "i686", 40: "armv7l", 62: "x86_64", 183: "aarch64", 0x1029: DEVICE_ARCHITECTURE}
)
_MAX_UNMAPPED_BYTES = 1 << 16
_TRUNCATED_MESSAGE = "the ELF file is truncated"

# Each layout skips the fields that are not used here.
_FILE_HEADER = struct.Struct("<32xQQ8xH2xHH")
_PROGRAM_HEADER = struct.Struct("<I4xQ16xQ16x")
_SECTION_HEADER = struct.Struct("<II16xQQII16x")
_DYNAMIC_ENTRY = struct.Struct("<qQ")
_SYMBOL_ENTRY = struct.Struct("<IBxH16x")
_VERNEED_ENTRY = struct.Struct("<2xHIII")
_VERNAUX_ENTRY = struct.Struct("<8xII")

_PT_LOAD = 1
_SHT_DYNAMIC = 6
_SHT_NOBITS = 8
_SHT_DYNSYM = 11
_SHT_VERNEED = 0x6FFFFFFE
_DT_NULL = 0
_DT_NEEDED = 1
_DT_SONAME = 14
_DT_RPATH = 15
_DT_RUNPATH = 29
_STB_LOCAL = 0
_STB_GLOBAL = 1


class InvalidElfError(CannpkgError):
    """The file has the ELF magic number, but its tables cannot be read."""


@dataclass(frozen=True)
class Elf:
    """For a file that is not 64-bit and little-endian, only `arch` is set."""

    arch: str
    soname: str | None = None
    needed: tuple[str, ...] = ()
    runpaths: tuple[str, ...] = ()
    versions: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The symbol versions, such as GLIBC_2.14, that it requires from each needed library."""
    exports: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()
    """The undefined symbols, excluding weak ones."""
    rodata_range: range = range(0)
    """The file offsets of `.rodata`, which contains the string literals."""
    debug_size: int = 0


class _Section(NamedTuple):
    name_offset: int
    section_type: int
    offset: int
    size: int
    link: int
    info: int


def is_elf(file: File) -> bool:
    return file.read_header().startswith(_MAGIC)


def detect_architecture(header: bytes) -> str | None:
    """Return the `uname -m` name from a file's first 20 bytes, or None if it is not ELF."""
    if len(header) < 20 or not header.startswith(_MAGIC):
        return None
    machine = int.from_bytes(header[18:20], "big" if header[5] == _BIG_ENDIAN else "little")
    return _ARCHITECTURES.get(machine, f"machine {machine:#x}")


@contextmanager
def map_file(file: File) -> Iterator[FileContent]:
    """Yield the content of `file`. A large one is memory-mapped, so unread pages cost nothing."""
    if isinstance(file.source, Path) and file.size > _MAX_UNMAPPED_BYTES:
        with (
            file.open_binary() as stream,
            mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data,
        ):
            yield data
    else:
        yield file.read_bytes()


def read_elf(file: File) -> Elf | None:
    """Return None if `file` is not ELF. Raise `InvalidElfError` if it is truncated or corrupt."""
    with map_file(file) as data:
        if data[:4] != _MAGIC:
            return None
        arch = detect_architecture(data[:20])
        if arch is None:
            raise InvalidElfError(_TRUNCATED_MESSAGE)
        if data[4:6] != _LITTLE_ENDIAN_64:
            return Elf(arch)
        try:
            return _parse_elf64(data, arch)
        except struct.error, ValueError, IndexError:
            raise InvalidElfError("the ELF file's tables are corrupt") from None


def _parse_elf64(data: FileContent, arch: str) -> Elf:
    header = _FILE_HEADER.unpack(_read_range(data, 0, _FILE_HEADER.size))
    segments_offset, sections_offset, segment_count, section_count, names_index = header
    segment_table = _read_range(data, segments_offset, segment_count * _PROGRAM_HEADER.size)
    for segment_type, offset, size in _PROGRAM_HEADER.iter_unpack(segment_table):
        if segment_type == _PT_LOAD and size and offset + size > len(data):
            raise InvalidElfError(_TRUNCATED_MESSAGE)
    section_table = _read_range(data, sections_offset, section_count * _SECTION_HEADER.size)
    sections = list(map(_Section._make, _SECTION_HEADER.iter_unpack(section_table)))
    if not sections:
        return Elf(arch)

    def read_section(section: _Section) -> bytes:
        return _read_range(data, section.offset, section.size)

    def read_table(section_type: int) -> tuple[bytes, bytes]:
        """Return the first section of `section_type`, and its string table."""
        for section in sections:
            if section.section_type == section_type:
                return read_section(section), read_section(sections[section.link])
        return b"", b""

    dynamic_entries = _parse_dynamic_entries(*read_table(_SHT_DYNAMIC))
    runpaths: list[str] = []
    for search_path in dynamic_entries[_DT_RUNPATH] or dynamic_entries[_DT_RPATH]:
        if search_path:
            runpaths += search_path.split(":")
    exports, imports = _parse_symbols(*read_table(_SHT_DYNSYM))
    section_names = read_section(sections[names_index])

    def find_section_ranges(*name_prefixes: bytes) -> Iterator[range]:
        for section in sections:
            has_content = section.section_type != _SHT_NOBITS
            if has_content and section_names.startswith(name_prefixes, section.name_offset):
                # Slicing limits the range to the size of the file.
                yield range(len(data))[section.offset : section.offset + section.size]

    return Elf(
        arch,
        soname=next(iter(dynamic_entries[_DT_SONAME]), None),
        needed=tuple(dynamic_entries[_DT_NEEDED]),
        runpaths=tuple(runpaths),
        versions=_parse_required_versions(*read_table(_SHT_VERNEED)),
        exports=exports,
        imports=imports,
        rodata_range=next(find_section_ranges(b".rodata\0"), range(0)),
        debug_size=sum(map(len, find_section_ranges(b".debug_", b".zdebug_"))),
    )


def _read_range(data: FileContent, offset: int, size: int) -> bytes:
    if size and offset + size > len(data):
        raise InvalidElfError(_TRUNCATED_MESSAGE)
    return data[offset : offset + size]


def _read_string(string_table: bytes, offset: int) -> str:
    return string_table[offset : string_table.index(0, offset)].decode(errors="replace")


def _parse_dynamic_entries(table: bytes, string_table: bytes) -> dict[int, list[str]]:
    entries: dict[int, list[str]] = {
        tag: [] for tag in (_DT_NEEDED, _DT_SONAME, _DT_RPATH, _DT_RUNPATH)
    }
    for tag, value in _DYNAMIC_ENTRY.iter_unpack(table):
        if tag == _DT_NULL:
            break
        if tag in entries:
            entries[tag].append(_read_string(string_table, value))
    return entries


def _parse_symbols(table: bytes, string_table: bytes) -> tuple[frozenset[str], frozenset[str]]:
    """Return the exported symbols and the imported symbols."""
    exports = []
    imports = []
    for name_offset, info, section_index in _SYMBOL_ENTRY.iter_unpack(table):
        binding = info >> 4
        if section_index and binding != _STB_LOCAL:
            exports.append(_read_string(string_table, name_offset))
        elif binding == _STB_GLOBAL:
            imports.append(_read_string(string_table, name_offset))
    return frozenset(exports), frozenset(imports)


def _parse_required_versions(table: bytes, string_table: bytes) -> dict[str, frozenset[str]]:
    """Read a linked list of libraries, each with a linked list of versions. Links are relative."""
    versions: dict[str, frozenset[str]] = {}
    if not table:
        return versions
    library_offset = 0
    while True:
        entry = _VERNEED_ENTRY.unpack_from(table, library_offset)
        version_count, library_name_offset, first_version_link, next_library_link = entry
        names = set()
        version_offset = library_offset + first_version_link
        for _ in range(version_count):
            name_offset, next_version_link = _VERNAUX_ENTRY.unpack_from(table, version_offset)
            names.add(_read_string(string_table, name_offset))
            version_offset += next_version_link
        versions[_read_string(string_table, library_name_offset)] = frozenset(names)
        if not next_library_link:
            return versions
        library_offset += next_library_link
