"""Packages a vendor tree that another build system produced."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cann_bench_pkg.artifacts.finalize import finalize_vendor_tree, validate_identifier
from cann_bench_pkg.artifacts.installer import format_installer_name, write_installer
from cann_bench_pkg.artifacts.overwrite import replace_artifact
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.file_tree import File, Tree, get_subtree
from cann_bench_pkg.util.tree_paths import list_directories
from cann_bench_pkg.vendor_tree.filtered_tree import FilteredTree, filter_tree, read_filtered_tree
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH, MANIFEST, TOP_LEVEL_DIRECTORIES
from cann_bench_pkg.vendor_tree.manifest import ANY_ARCH, PackageMetadata, parse_manifest
from cann_bench_pkg.vendor_tree.reader import VendorTree, detect_host_architecture
lazy from cann_bench_pkg.artifacts.wheel.assemble import write_vendor_wheel
lazy from cann_bench_pkg.formats.makeself import read_makeself_archive

_VENDOR_DIRECTORY_GLOBS = ("", "*/", "vendors/*/", "packages/vendors/*/")
"""Where a source directory may contain vendor directories, in search order."""


@dataclass(frozen=True)
class PackRequest:
    source: Path
    name: str
    version: str
    description: str
    output_directory: Path
    compression: str
    kind: str
    """`run` or `wheel`."""


def pack_vendor_tree(
    request: PackRequest, log_message: Callable[[str], None] | None = None
) -> Path:
    """Write one artifact into `request.output_directory` atomically, and return its path."""
    validate_identifier("name", request.name)
    validate_identifier("version", request.version)
    output_directory = request.output_directory
    with tempfile.TemporaryDirectory(prefix="cannpkg-") as extraction_directory:
        if request.source.is_file():
            name, source = _read_installer(request.source, Path(extraction_directory))
        else:
            name, source = _read_source_directory(request.source, output_directory)
        vendor = VendorTree(name, source.tree)
        metadata = _infer_metadata(request, vendor)
        for error in vendor.nesting_errors.values():
            raise error
        if log_message:
            for note in source.list_notes():
                log_message(f"note: {note}")
        tree = {**vendor.tree, **finalize_vendor_tree(vendor.tree, metadata)}
        output_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".cannpkg-", dir=output_directory) as staging:
            temporary_path = _write_artifact(Path(staging), tree, metadata, request)
            return replace_artifact(temporary_path, output_directory, metadata.name)


def _write_artifact(
    directory: Path, tree: Tree, metadata: PackageMetadata, request: PackRequest
) -> Path:
    if request.kind == "wheel":
        return write_vendor_wheel(directory, tree, metadata)
    path = directory / format_installer_name(metadata)
    write_installer(path, tree, metadata, request.compression)
    return path


def _read_installer(source: Path, extraction_directory: Path) -> tuple[str, FilteredTree]:
    """Return the vendor's name and files."""
    archive = read_makeself_archive(source, extraction_directory)
    markers = filter(_is_vendor_marker, list_directories(archive))
    root = _require_single_vendor(source, {marker.rpartition("/")[0] for marker in markers})
    return root.rpartition("/")[2], filter_tree(get_subtree(root, archive))


def _read_source_directory(source: Path, output_directory: Path) -> tuple[str, FilteredTree]:
    """Return the vendor's name and files."""
    if not source.is_dir():
        raise UsageError(f"{source} does not exist. Pass a vendors/NAME directory or a .run file.")
    vendor_directory = Path(_require_single_vendor(source, _find_vendor_directories(source)))
    if output_directory.resolve().is_relative_to(vendor_directory.resolve()):
        raise UsageError(
            f"--out is inside {vendor_directory}, so it would be packed too. "
            "Choose another directory."
        )
    return vendor_directory.name, read_filtered_tree(vendor_directory)


def _find_vendor_directories(source: Path) -> set[str]:
    """Return the absolute vendor directories for the first glob that matches any."""
    for glob in _VENDOR_DIRECTORY_GLOBS:
        markers = [path for name in TOP_LEVEL_DIRECTORIES for path in source.glob(glob + name)]
        if markers:
            return {os.path.abspath(marker.parent) for marker in markers}
    return set()


def _is_vendor_marker(directory: str) -> bool:
    """Return whether `directory` identifies its parent as a vendor, as vendors/NAME/op_api does."""
    *parents, name = directory.split("/")
    return (
        name in TOP_LEVEL_DIRECTORIES
        and parents[-2:-1] == ["vendors"]
        and parents.count("vendors") == 1
    )


def _require_single_vendor(source: Path, vendor_directories: set[str]) -> str:
    if not vendor_directories:
        raise UsageError(
            f"{source} contains no vendor tree. Pass the vendors/NAME directory that contains "
            f"one of {', '.join(TOP_LEVEL_DIRECTORIES)}, or a .run file made from it."
        )
    if len(vendor_directories) > 1:
        raise UsageError(
            f"{source} contains several vendors: {', '.join(sorted(vendor_directories))}. "
            "Pass the directory of one of them."
        )
    (vendor_directory,) = vendor_directories
    return vendor_directory


def _infer_metadata(request: PackRequest, vendor: VendorTree) -> PackageMetadata:
    socs = tuple(vendor.soc_directory_names)
    manifest = vendor.tree.get(MANIFEST)
    recorded = None
    if isinstance(manifest, File):
        recorded = parse_manifest(manifest.read_bytes()).metadata
    metadata = PackageMetadata(
        name=request.name,
        version=request.version,
        description=request.description,
        vendor=vendor.name,
        socs=socs,
        arch=_detect_package_architecture(vendor.tree),
        toolkit_kind="cpu" if vendor.has_cpu_runtime else "cann",
        toolkit_version=vendor.toolkit_version or "",
        operators={soc: tuple(vendor.operators.get(soc, ())) for soc in socs},
    )
    if recorded is None:
        return metadata
    # An existing manifest is more exact than the files. In particular, a CPU build must remain one.
    return replace(
        metadata,
        socs=recorded.socs if set(recorded.socs) == set(socs) else socs,
        toolkit_kind=recorded.toolkit_kind,
        toolkit_version=recorded.toolkit_version,
        partial=recorded.partial,
    )


def _detect_package_architecture(tree: Tree) -> str:
    """Return the API library's architecture, or else the one that all host libraries share."""
    architectures: dict[str, str] = {}
    for path, entry in tree.items():
        if ".so" in path and isinstance(entry, File):
            arch = detect_host_architecture(path, entry)
            if arch:
                architectures[path] = arch
    if API_LIBRARY_PATH in architectures:
        return architectures[API_LIBRARY_PATH]
    example_paths = {arch: path for path, arch in architectures.items()}
    if len(example_paths) > 1:
        examples = ", ".join(f"{path} is for {arch}" for arch, path in example_paths.items())
        raise CannpkgError(
            f"the host libraries have different CPU architectures: {examples}. "
            "Keep the libraries of one architecture."
        )
    return next(iter(example_paths), ANY_ARCH)
