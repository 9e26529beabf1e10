"""A wheel, a .run file or a directory, with the vendor trees that it contains."""

import posixpath
import re
from collections.abc import Container, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from cann_bench_pkg.formats.elf import Elf
from cann_bench_pkg.util.file_tree import File, Tree, TreeEntry
from cann_bench_pkg.vendor_tree.layout import BUILT_IN_DIRECTORY, VENDOR_MARKERS, is_device_path
from cann_bench_pkg.vendor_tree.reader import VendorTree, detect_host_architecture
from cann_bench_pkg.vendor_tree.tree_view import TreeView

type PackageKind = Literal["folder", "run", "wheel"]
"""The released values of `kind` in the JSON report. "folder" means a directory."""

_VENDOR_ROOT_PATTERN = re.compile(rf"(?:(.*?)/)??(?:{'|'.join(VENDOR_MARKERS)})(?:/|$)")
_LIBRARY_SUFFIX_PATTERN = re.compile(r"\.so(\.\d+)*$")
_BINARY_SUFFIX_PATTERN = re.compile(r"\.s?o\b")


class Package(TreeView):
    def __init__(
        self,
        path: str,
        kind: PackageKind,
        tree: Tree,
        vendors: Mapping[str, VendorTree] | None = None,
        modes: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(tree)
        self.path = path
        self.kind = kind
        self.vendors = _find_vendors(tree, Path(path).name) if vendors is None else vendors
        """The vendor trees, by their root directory in the package."""
        self.modes = modes or {}
        """The file modes that a wheel stores, by path."""

    @cached_property
    def files(self) -> Mapping[str, File]:
        return {path: entry for path, entry in self.tree.items() if isinstance(entry, File)}

    @cached_property
    def library_paths(self) -> list[str]:
        """The shared libraries, except those in directories that the NPU loads."""
        return [
            path
            for path in self.files
            if _LIBRARY_SUFFIX_PATTERN.search(path) and not is_device_path(path)
        ]

    @cached_property
    def libraries(self) -> Mapping[str, Elf]:
        """The valid host libraries, by path."""
        libraries = {}
        for path in sorted(self.library_paths):
            if not detect_host_architecture(path, self.files[path]):
                continue
            if elf := self.read_library(path):
                libraries[path] = elf
        return libraries

    @cached_property
    def duplicates(self) -> Mapping[str, str]:
        """For each non-empty duplicate file, the first path that has the same content."""
        first_path_by_digest: dict[str, str] = {}
        duplicates = {}
        for path, file in sorted(self.files.items()):
            if not file.size:
                continue
            first_path = first_path_by_digest.setdefault(file.sha256, path)
            if first_path != path:
                duplicates[path] = first_path
        return duplicates

    @cached_property
    def debug_sizes(self) -> Mapping[str, int]:
        """The size in bytes of the debug sections of each library and object file."""
        sizes = {}
        for path in filter(_BINARY_SUFFIX_PATTERN.search, self.files):
            if elf := self.read_library(path):
                sizes[path] = elf.debug_size
        return sizes

    def find_vendor_root(self, path: str) -> str | None:
        """Return the root directory of the vendor tree that contains `path`."""
        return _find_nearest_ancestor(path, self.vendors)

    def format_path(self, path: str) -> str:
        """Format `path` for a violation's detail.

        If the package has exactly one vendor tree, omit its root, which `Finding.path` shows.
        """
        if len(self.vendors) != 1:
            return path
        (root,) = self.vendors
        return path.removeprefix(f"{root}/") if root else path


def normalize_name(name: str) -> str:
    """Lowercase a name or version and remove its separators, which differ between tools."""
    return re.sub(r"[\W_]", "", name).lower()


def _find_nearest_ancestor(path: str, directories: Container[str]) -> str | None:
    while path:
        path = path.rpartition("/")[0]
        if path in directories:
            return path
    return None


def _find_vendors(tree: Tree, package_name: str) -> dict[str, VendorTree]:
    roots = {match[1] or "" for match in map(_VENDOR_ROOT_PATTERN.match, tree) if match}
    subtrees: dict[str, dict[str, TreeEntry]] = {
        root: {} for root in sorted(roots) if posixpath.basename(root) != BUILT_IN_DIRECTORY
    }
    for path, entry in tree.items():
        root = _find_nearest_ancestor(path, subtrees)
        if root is not None:
            subtrees[root][path.removeprefix(f"{root}/")] = entry
    return {
        root: VendorTree(posixpath.basename(root) or package_name, subtree)
        for root, subtree in subtrees.items()
    }
