"""Rules for the wheel format: RECORD, the file name, the tags and the file modes."""

import csv
import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, override

from cann_bench_pkg.artifacts.wheel.manylinux import find_disallowed_symbol_versions
from cann_bench_pkg.artifacts.wheel.metadata import encode_record_digest
from cann_bench_pkg.artifacts.wheel.tags import INTERPRETER_SUFFIX_PATTERN
from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package, normalize_name
from cann_bench_pkg.audit.rules.torch_abi import check_torch_abi
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.text import format_count, format_truncated_list
from cann_bench_pkg.vendor_tree.layout import UNINSTALL_SCRIPT

_FILE_NAME_PATTERN = re.compile(r"([^-]+)-([^-]+)(?:-\d[^-]*)?-([^-]+-[^-]+-[^-]+)\.whl")
_PLATFORM_TAG_PATTERN = re.compile(r"(?:linux|manylinux\d+|(?:many|musl)linux_\d+_\d+)_(\w+)")
_UNRECORDED_PATH_PATTERN = re.compile(r"[^/]+\.dist-info/RECORD(\.jws|\.p7s)?")


class _WheelTag(NamedTuple):
    python: str
    abi: str
    platform: str

    @override
    def __str__(self) -> str:
        return "-".join(self)


def read_tag_architectures(package: Package) -> set[str]:
    matches = (_PLATFORM_TAG_PATTERN.fullmatch(tag.platform) for tag in _read_tags(package))
    return {match[1] for match in matches if match}


def check_wheel(package: Package) -> Iterator[Violation]:
    yield from _check_file_name(package)
    for tag in sorted(_read_tags(package)):
        yield from _check_native_code(package, tag)
    yield from check_torch_abi(package, _read_field_values(package, "METADATA", "Requires-Dist"))
    for root in package.vendors:
        path = posixpath.join(root, UNINSTALL_SCRIPT)
        if package.get_file(path):
            detail = f"the wheel contains {package.format_path(path)}"
            yield Violation("wheel-uninstaller", path, detail)
    yield from _check_file_modes(package)


def check_record(package: Package) -> Iterator[Violation]:
    record_path = _get_dist_info_path(package, "RECORD")
    if not package.get_file(record_path):
        yield Violation("record-mismatch", record_path, f"{record_path} is missing")
        return
    try:
        rows = csv.reader(package.read_text(record_path).splitlines())
        fields_by_path = {row[0]: row[1:] for row in rows if row}
    except csv.Error:
        yield Violation("record-mismatch", record_path, f"{record_path} is not a CSV file")
        return
    for path in sorted(fields_by_path.keys() | package.files.keys()):
        if path.endswith("/") or _UNRECORDED_PATH_PATTERN.fullmatch(path):
            continue
        if path not in fields_by_path:
            detail = f"RECORD does not list {package.format_path(path)}"
        elif path not in package.files:
            detail = f"RECORD lists {package.format_path(path)}, which is missing"
        elif not _matches_record_fields(package.files[path], fields_by_path[path]):
            detail = f"{package.format_path(path)} does not match its hash or size in RECORD"
        else:
            continue
        yield Violation("record-mismatch", path, detail)


def _matches_record_fields(file: File, fields: list[str]) -> bool:
    if len(fields) != 2:
        return False
    hash_field, size_field = fields
    if size_field not in ("", str(file.size)):
        return False
    algorithm, _, expected_digest = hash_field.partition("=")
    if algorithm == "sha256":
        digest = bytes.fromhex(file.sha256)
    elif algorithm in ("sha384", "sha512", "sha3_256", "sha3_512", "blake2b", "blake2s"):
        digest = hashlib.new(algorithm, file.read_bytes()).digest()
    else:
        return False
    return encode_record_digest(digest) == expected_digest.rstrip("=")


def _get_dist_info_path(package: Package, file_name: str) -> str:
    match = next(package.match_paths(r"([^/]+\.dist-info)/.+"), None)
    directory = match[1] if match else "*.dist-info"
    return f"{directory}/{file_name}"


def _read_field_values(package: Package, file_name: str, field: str) -> list[str]:
    text = package.read_text(_get_dist_info_path(package, file_name))
    headers = re.split(r"\r?\n\r?\n", text, maxsplit=1)[0]
    return [value.strip() for value in re.findall(rf"(?im)^{field}:(.*)", headers)]


def _expand_tags(*compressed_tags: str) -> set[_WheelTag]:
    """Expand compressed tag sets, such as `py2.py3-none-any`. Ignore malformed ones."""
    tags: set[_WheelTag] = set()
    for compressed_tag in compressed_tags:
        components = [component.split(".") for component in compressed_tag.lower().split("-")]
        if len(components) == 3:
            tags.update(_WheelTag(*values) for values in product(*components))
    return tags


def _read_tags(package: Package) -> set[_WheelTag]:
    return _expand_tags(*_read_field_values(package, "WHEEL", "Tag"))


def _check_file_name(package: Package) -> Iterator[Violation]:
    wheel_name = posixpath.basename(package.path)
    match = _FILE_NAME_PATTERN.fullmatch(wheel_name)
    if not match:
        detail = f"{wheel_name} does not have the form name-version-python-abi-platform.whl"
        yield Violation("tag-mismatch", "", detail)
        return
    name, version, compressed_tag = match.groups()

    def report_mismatch(name_part: str, file_name: str, declared_value: str) -> Violation:
        path = _get_dist_info_path(package, file_name)
        detail = f"the file name has {name_part}, but {path} declares {declared_value or 'nothing'}"
        return Violation("tag-mismatch", path, detail)

    declared_tags = _read_tags(package)
    if _expand_tags(compressed_tag) != declared_tags:
        declared_value = format_truncated_list(sorted(map(str, declared_tags)))
        yield report_mismatch(compressed_tag, "WHEEL", declared_value)
    for field, name_part in (("Name", name), ("Version", version)):
        declared_value = format_truncated_list(_read_field_values(package, "METADATA", field))
        if normalize_name(declared_value) != normalize_name(name_part):
            yield report_mismatch(name_part, "METADATA", declared_value)


def _check_native_code(package: Package, tag: _WheelTag) -> Iterator[Violation]:
    modules_by_python_version = {}
    for path in package.library_paths:
        if match := INTERPRETER_SUFFIX_PATTERN.search(path):
            modules_by_python_version[match[1]] = path
    if tag.platform == "any" and package.libraries:
        path = min(package.libraries)
        detail = f"{tag} is for every platform, but {package.format_path(path)} is native code"
        yield Violation("tag-mismatch", path, detail)
    elif len(modules_by_python_version) == 1:  # With several, Python selects one at import time.
        ((version, path),) = modules_by_python_version.items()
        if tag.python != f"cp{version}":
            detail = f"the tag is {tag}, but {package.format_path(path)} needs cp{version}"
            yield Violation("tag-mismatch", path, detail)
    for path, elf in package.libraries.items():
        if symbol_versions := find_disallowed_symbol_versions(tag.platform, elf):
            detail = (
                f"{package.format_path(path)} needs {format_truncated_list(symbol_versions)}, "
                f"which {tag.platform} does not guarantee"
            )
            yield Violation("tag-too-old", path, detail)


def _check_file_modes(package: Package) -> Iterator[Violation]:
    # Other users must have read permission and no write permission. 0 means that no mode is stored.
    invalid_modes = {
        path: mode for path, mode in package.modes.items() if mode and mode & 0o006 != 0o004
    }
    for mode, file_count in Counter(invalid_modes.values()).most_common():
        path = next(path for path in invalid_modes if invalid_modes[path] == mode)
        effect = "is world-writable" if mode & 0o002 else "denies read access to other users"
        detail = (
            f"mode {mode:04o} on {format_count(file_count, 'file')}, "
            f"such as {package.format_path(path)}, {effect}"
        )
        yield Violation("file-modes", path, detail)
