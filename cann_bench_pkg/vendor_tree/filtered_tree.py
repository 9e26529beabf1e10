"""Removes a developer's private files from a vendor tree that `pack` reads."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.util.file_tree import Directory, Symlink, Tree, TreeEntry, read_tree
from cann_bench_pkg.util.nesting import enforce_path_depth
from cann_bench_pkg.util.private_files import is_private_name
from cann_bench_pkg.util.text import escape_unprintable, format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths, resolve_symlinks


@dataclass(frozen=True)
class FilteredTree:
    tree: Tree
    omitted_paths: set[str]

    def list_notes(self) -> list[str]:
        absolute_symlinks = [
            f"{path} -> {entry.target}"
            for path, entry in self.tree.items()
            if isinstance(entry, Symlink) and entry.target.startswith("/")
        ]
        notes = []
        if self.omitted_paths:
            notes.append(
                "left out version-control files, .env files, editor backups and symlinks to them: "
                + format_truncated_list(sorted(self.omitted_paths))
            )
        if absolute_symlinks:
            notes.append(
                "the targets of absolute symlinks are not packed, so they must exist where the "
                f"package is installed: {format_truncated_list(absolute_symlinks)}"
            )
        return list(map(escape_unprintable, notes))


def read_filtered_tree(directory: Path) -> FilteredTree:
    """Private directories are not opened, since `.git` can be large and contain sockets."""
    skipped_paths = set()

    def skip_private_path(path: str) -> bool:
        if is_private := is_private_name(posixpath.basename(path)):
            skipped_paths.add(path)
        return is_private

    tree = read_tree(directory, skip_private_path)
    for path, entry in tree.items():
        if isinstance(entry, Symlink) and entry.target.startswith("/"):
            tree[path] = _relativize_symlink(directory, path, entry)
    return _remove_private_symlinks(tree, skipped_paths)


def filter_tree(tree: Tree) -> FilteredTree:
    kept_entries: dict[str, TreeEntry] = {}
    private_paths = set()
    for path, entry in tree.items():
        enforce_path_depth(path)
        if private_path := _find_private_prefix(path):
            private_paths.add(private_path)
        else:
            kept_entries[path] = entry
    return _remove_private_symlinks(kept_entries, private_paths)


def _find_private_prefix(path: str) -> str | None:
    names = path.split("/")
    for name_count, name in enumerate(names, 1):
        if is_private_name(name):
            return "/".join(names[:name_count])
    return None


def _remove_private_symlinks(tree: Tree, private_paths: set[str]) -> FilteredTree:
    """A directory that contained only omitted entries remains, empty."""
    omitted_paths = private_paths | {
        path
        for path, entry in tree.items()
        if isinstance(entry, Symlink) and _find_private_prefix(resolve_symlinks(tree, path) or "")
    }
    kept_entries = {path: entry for path, entry in tree.items() if path not in omitted_paths}
    if omitted_paths:
        parent_paths = list_parent_paths(omitted_paths)
        for path in sorted(parent_paths - list_parent_paths([*kept_entries, *parent_paths])):
            kept_entries[path] = Directory()
    return FilteredTree(kept_entries, omitted_paths)


def _relativize_symlink(directory: Path, path: str, symlink: Symlink) -> Symlink:
    """An absolute symlink into `directory` would refer to the build machine after installation."""
    root = directory.resolve()
    parent, name = os.path.split(symlink.target)
    target = Path(os.path.normpath(Path(os.path.realpath(parent), name)))
    if not target.is_relative_to(root):
        return symlink
    return Symlink(os.path.relpath(target, (root / path).parent))
