"""The system libraries and symbol versions that each manylinux tag allows, as in auditwheel."""

import re
from collections.abc import Collection

from cann_bench_pkg.formats.elf import Elf

_VERSION_FAMILIES = ("CXXABI", "GLIBCXX", "GCC", "ZLIB", "LIBATOMIC")
# By architecture and glibc minor version: the maximum version of each of `_VERSION_FAMILIES`.
_MAX_VERSIONS = frozendict(
    x86_64=frozendict(
        {
            5: ("1.3.1", "3.4.8", "4.2.0", "0", "0"),
            12: ("1.3.3", "3.4.13", "4.3.0", "1.2.2.4", "0"),
            17: ("1.3.7", "3.4.19", "4.8.0", "1.2.5.2", "0"),
            24: ("1.3.10", "3.4.22", "4.8.0", "1.2.5.2", "1.2"),
            26: ("1.3.10", "3.4.22", "4.8.0", "1.2.5.2", "1.2"),
            27: ("1.3.11", "3.4.24", "7.0.0", "1.2.9", "1.2"),
            28: ("1.3.11", "3.4.24", "7.0.0", "1.2.9", "1.2"),
            31: ("1.3.12", "3.4.28", "7.0.0", "1.2.9", "1.2"),
            34: ("1.3.13", "3.4.29", "7.0.0", "1.2.9", "1.2"),
            35: ("1.3.13", "3.4.30", "12.0.0", "1.2.9", "1.2"),
            36: ("1.3.13", "3.4.30", "12.0.0", "1.2.9", "1.2"),
            **dict.fromkeys((37, 38), ("1.3.13", "3.4.30", "12.0.0", "1.2.12", "1.2")),
            **dict.fromkeys((39, 40, 41), ("1.3.15", "3.4.33", "14.0.0", "1.2.12", "1.2")),
        }
    ),
    aarch64=frozendict(
        {
            17: ("1.3.7", "3.4.19", "4.7.0", "1.2.5.2", "1.0"),
            24: ("1.3.10", "3.4.22", "4.7.0", "1.2.5.2", "1.2"),
            26: ("1.3.11", "3.4.24", "7.0.0", "1.2.5.2", "1.2"),
            **dict.fromkeys((27, 28), ("1.3.11", "3.4.24", "7.0.0", "1.2.9", "1.2")),
            31: ("1.3.12", "3.4.28", "7.0.0", "1.2.9", "1.2"),
            34: ("1.3.13", "3.4.29", "11.0", "1.2.9", "1.2"),
            **dict.fromkeys((35, 36), ("1.3.13", "3.4.30", "11.0", "1.2.9", "1.2")),
            **dict.fromkeys((37, 38), ("1.3.13", "3.4.30", "11.0", "1.2.12", "1.2")),
            **dict.fromkeys((39, 40, 41), ("1.3.15", "3.4.33", "14.0.0", "1.2.12", "1.2")),
        }
    ),
)
# The first glibc minor version that allows each symbol version that has no number.
_UNNUMBERED_VERSIONS = frozendict(CXXABI_TM_1=17, CXXABI_FLOAT128=24, GLIBC_ABI_DT_RELR=36)
_LEGACY_TAG_GLIBC_MINORS = frozendict(manylinux1=5, manylinux2010=12, manylinux2014=17)

_SYSTEM_LIBRARY_PATTERN = re.compile(
    r"ld-linux-.*|lib(c|m|stdc\+\+)\.so\.6|lib(dl|resolv)\.so\.2|libpthread\.so\.0"
    r"|lib(gcc_s|atomic|anl|rt|nsl|util|z)\.so\.1"
)
_PROVIDED_LIBRARY_PATTERN = re.compile(
    r"lib(torch\w*|c10\w*|acl\w*|ascend\w*|atb\w*|asdops\w*|c_sec|error_manager|exe_graph"
    r"|ge_\w+|gert|graph(_base)?|hccl\w*|hcomm?\w*|lowering|metadef|mki|mmpa|msprofiler|nnopbase"
    r"|op_common|opapi\w*|opmaster\w*|opp_registry|ops_base|opsproto\w*|optiling|platform|profapi"
    r"|register|rt2_registry|runtime\w*|tiling_api|unified_dlog)\.so"
)


def is_system_library(library: str) -> bool:
    """Return whether every manylinux system has `library`."""
    return _SYSTEM_LIBRARY_PATTERN.fullmatch(library) is not None


def is_provided_library(library: str) -> bool:
    """Return whether CANN or torch provides `library`. The platform tag ignores such libraries."""
    return _PROVIDED_LIBRARY_PATTERN.fullmatch(library) is not None


def compute_platform_tag(
    arch: str, binaries: Collection[Elf], bundled_libraries: Collection[str]
) -> str:
    """Return the oldest manylinux tag that allows `binaries`, or else the plain Linux tag."""
    needed_libraries = {library for elf in binaries for library in elf.needed}
    if all(
        is_system_library(library) or is_provided_library(library) or library in bundled_libraries
        for library in needed_libraries
    ):
        versions = {version for elf in binaries for version in _collect_system_versions(elf)}
        for glibc_minor in _MAX_VERSIONS.get(arch, ()):
            if all(_is_version_allowed(arch, glibc_minor, version) for version in versions):
                return f"manylinux_2_{glibc_minor}_{arch}"
    return f"linux_{arch}"


def find_disallowed_symbol_versions(tag: str, elf: Elf) -> list[str]:
    """Return the symbol versions that `elf` needs and the platform `tag` does not allow."""
    match = re.fullmatch(r"(?:manylinux_2_(\d+)|(manylinux(?:1|2010|2014)))_(\w+)", tag)
    if not match:
        return []
    minor_text, legacy_name, arch = match.groups()
    glibc_minor = int(minor_text) if minor_text else _LEGACY_TAG_GLIBC_MINORS[legacy_name]
    versions = sorted(_collect_system_versions(elf))
    return [version for version in versions if not _is_version_allowed(arch, glibc_minor, version)]


def _collect_system_versions(elf: Elf) -> set[str]:
    """Return the symbol versions that `elf` needs from system libraries."""
    system_versions: set[str] = set()
    for library, versions in elf.versions.items():
        if is_system_library(library):
            system_versions.update(versions)
    return system_versions


def _is_version_allowed(arch: str, glibc_minor: int, symbol_version: str) -> bool:
    family, _, number = symbol_version.partition("_")
    if not number[:1].isdigit():
        first_minor = _UNNUMBERED_VERSIONS.get(symbol_version)
        return first_minor is not None and glibc_minor >= first_minor
    if family == "GLIBC":
        return _parse_version(number)[:2] <= (2, glibc_minor)
    policy_minors = [minor for minor in _MAX_VERSIONS.get(arch, ()) if minor <= glibc_minor]
    if not policy_minors or family not in _VERSION_FAMILIES:
        return True
    max_version = _MAX_VERSIONS[arch][policy_minors[-1]][_VERSION_FAMILIES.index(family)]
    return _parse_version(number) <= _parse_version(max_version)


def _parse_version(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
