"""Assembles and writes a wheel."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cann_bench_pkg.artifacts.wheel.activation import build_main_package
from cann_bench_pkg.artifacts.wheel.metadata import (
    amend_metadata_file,
    build_minimal_metadata_file,
    build_record_file,
    build_wheel_info_file,
    derive_package_name,
    format_wheel_version,
    normalize_distribution_name,
)
from cann_bench_pkg.artifacts.wheel.tags import compute_wheel_tag
from cann_bench_pkg.formats.elf import is_elf
from cann_bench_pkg.formats.zip_writer import write_zip
from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
lazy from cann_bench_pkg.artifacts.reproducible import get_archive_timestamp

# In `python_files`, these two directories have no NAME-VERSION prefix. `write_wheel` adds it.
_DIST_INFO_PREFIX = ".dist-info/"
_DATA_PREFIX = ".data/"


def write_wheel(
    output_directory: Path,
    main_package: str,
    python_files: Mapping[str, File],
    vendor_tree: Tree,
    metadata: PackageMetadata,
    timestamp: int,
    torch_info: Mapping[str, Any] | None = None,
) -> Path:
    """Write a wheel of `python_files`, with `vendor_tree` inside `main_package`.

    `torch_info` describes the torch that the package's extension was built with.
    """
    package_prefix = f"{main_package.replace('.', '/')}/"
    project_files = {
        path.removeprefix(package_prefix): file
        for path, file in python_files.items()
        if path.startswith(package_prefix)
    }
    files = dict(python_files)
    for path, file in build_main_package(project_files, vendor_tree, metadata, torch_info).items():
        files[package_prefix + path] = file

    version = format_wheel_version(metadata)
    tag = compute_wheel_tag(files)
    requirements = []
    if torch_info:
        requirements = [f"torch=={torch_info['version']}", *torch_info["modules"][1:]]
    metadata_path = f"{_DIST_INFO_PREFIX}METADATA"
    metadata_file = python_files.get(metadata_path) or build_minimal_metadata_file(metadata)
    files[metadata_path] = amend_metadata_file(metadata_file, version, requirements)
    files[f"{_DIST_INFO_PREFIX}WHEEL"] = build_wheel_info_file(tag)

    stem = f"{normalize_distribution_name(metadata.name)}-{version}"
    members = _build_members(files, stem)
    wheel_path = output_directory / f"{stem}-{tag}.whl"
    with wheel_path.open("wb") as stream:
        write_zip(stream, members, timestamp)
    return wheel_path


def write_vendor_wheel(output_directory: Path, tree: Tree, metadata: PackageMetadata) -> Path:
    """Write a wheel whose package only activates the vendor `tree`."""
    main_package = derive_package_name(metadata.name)
    return write_wheel(output_directory, main_package, {}, tree, metadata, get_archive_timestamp())


def _build_members(files: Mapping[str, File], stem: str) -> dict[str, File]:
    """Return `files` by archive path, in archive order: .dist-info is last, and RECORD ends it."""
    members = {}
    for path in sorted(files, key=lambda path: (path.startswith(_DIST_INFO_PREFIX), path)):
        member_path = stem + path if path.startswith((_DIST_INFO_PREFIX, _DATA_PREFIX)) else path
        members[member_path] = _normalize_mode(files[path])
    record_path = f"{stem}{_DIST_INFO_PREFIX}RECORD"
    members[record_path] = build_record_file(members, record_path)
    return members


def _normalize_mode(file: File) -> File:
    """Keep the executable bit only on programs. Official installers set it on every file."""
    if file.executable and not (file.read_header().startswith(b"#!") or is_elf(file)):
        return replace(file, executable=False)
    return file
