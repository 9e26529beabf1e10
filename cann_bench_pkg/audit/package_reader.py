"""Reads packages from disk. It executes nothing, and follows no symlink out of a package."""

import os
from collections.abc import Iterator
from pathlib import Path

from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.archive_limits import enforce_archive_limits
from cann_bench_pkg.formats.makeself import read_makeself_archive
from cann_bench_pkg.formats.zip_reader import read_zip
from cann_bench_pkg.util.file_tree import TreeEntry, prefix_paths, read_tree
from cann_bench_pkg.util.nesting import MAX_MEMBER_DEPTH, enforce_path_depth
from cann_bench_pkg.vendor_tree.layout import BUILT_IN_DIRECTORY, VENDOR_MARKERS
from cann_bench_pkg.vendor_tree.reader import VendorTree

_ARCHIVE_SUFFIXES = (".run", ".whl")


def is_vendor_directory(directory: Path) -> bool:
    return directory.name != BUILT_IN_DIRECTORY and any(
        os.path.exists(directory / marker) for marker in VENDOR_MARKERS
    )


def list_archives(path: Path) -> list[Path]:
    """List the wheels and .run files directly in `path`, if it is a directory such as dist/."""
    if not os.path.isdir(path) or not os.access(path, os.R_OK) or is_vendor_directory(path):
        return []
    return sorted(
        child for child in path.iterdir() if child.suffix in _ARCHIVE_SUFFIXES and child.is_file()
    )


def open_packages(path: Path, temporary_directory: Path) -> Iterator[Package]:
    """Yield the package at `path` and, for a wheel, each installer with a vendor tree in it."""
    if path.is_dir():
        package = _read_directory(path)
        if package.vendors:
            yield package
        elif not list_archives(path):
            raise CannpkgError("it contains no vendor tree, wheel or .run file")
    elif not path.is_file():
        raise CannpkgError("it is neither a regular file nor a directory")
    elif path.suffix == ".whl":
        yield from _open_wheel(path, temporary_directory)
    else:
        package = _read_installer(path, str(path), temporary_directory)
        if not package.vendors:
            raise CannpkgError("it is an installer, but contains no vendor tree")
        yield package


def read_vendor_directory(directory: Path) -> VendorTree:
    _enforce_directory_limits(directory)
    name = os.path.basename(os.path.abspath(directory))
    return VendorTree(name, read_tree(directory), directory)


def _open_wheel(path: Path, temporary_directory: Path) -> Iterator[Package]:
    tree, modes = read_zip(path, temporary_directory)
    yield Package(str(path), "wheel", tree, modes=modes)
    installer_path = temporary_directory / "inner.run"
    for name, file in tree.items():
        if name.endswith(".run"):
            file.write_to(installer_path)
            installer = _read_installer(installer_path, f"{path}/{name}", temporary_directory)
            if installer.vendors:
                yield installer


def _read_installer(path: Path, display_path: str, temporary_directory: Path) -> Package:
    return Package(display_path, "run", read_makeself_archive(path, temporary_directory))


def _read_directory(path: Path) -> Package:
    vendors: dict[str, VendorTree] = {}
    tree: dict[str, TreeEntry] = {}
    for directory in _find_vendor_directories(path):
        root = "/".join(directory.relative_to(path).parts)
        vendor = read_vendor_directory(directory)
        vendors[root] = vendor
        tree |= prefix_paths(root, vendor.tree) if root else vendor.tree
    return Package(str(path), "folder", tree, vendors)


def _find_vendor_directories(root: Path) -> Iterator[Path]:
    entry_count = 0
    for parent, directory_names, file_names in os.walk(root, onerror=_raise_error):
        directory = Path(parent)
        enforce_path_depth(str(directory.relative_to(root)), root, MAX_MEMBER_DEPTH)
        entry_count += len(directory_names) + len(file_names)
        enforce_archive_limits(entry_count, 0)
        if is_vendor_directory(directory):
            directory_names.clear()
            yield directory
        # An installed vendor is a symlink to one of its versions, which are in a hidden directory.
        directory_names[:] = sorted(name for name in directory_names if not name.startswith("."))
        for symlink in filter(Path.is_symlink, (directory / name for name in directory_names)):
            if symlink.resolve().is_relative_to(root.resolve()) and is_vendor_directory(symlink):
                yield symlink


def _raise_error(error: OSError) -> None:
    raise error


def _enforce_directory_limits(directory: Path) -> None:
    entry_count = 0
    total_bytes = 0
    for parent, directory_names, file_names in os.walk(directory):
        enforce_path_depth(os.path.relpath(parent, directory), directory)
        entry_count += len(directory_names) + len(file_names)
        total_bytes += sum(os.lstat(os.path.join(parent, name)).st_size for name in file_names)
        enforce_archive_limits(entry_count, total_bytes)
