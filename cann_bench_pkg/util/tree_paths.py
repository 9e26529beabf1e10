"""Lists the directories of a tree, and resolves its symlinks."""

from collections.abc import Iterable

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import Directory, Symlink, Tree

_MAX_SYMLINKS = 40


def list_parent_paths(paths: Iterable[str]) -> set[str]:
    parents: set[str] = set()
    for path in paths:
        parent = path.rpartition("/")[0]
        while parent and parent not in parents:
            parents.add(parent)
            parent = parent.rpartition("/")[0]
    return parents


def list_directories(tree: Tree) -> set[str]:
    """Return all directories. Raise if a parent is a file or a symlink, which can leave `tree`."""
    parents = list_parent_paths(tree)
    for path in sorted(parents & tree.keys()):
        if not isinstance(tree[path], Directory):
            raise CannpkgError(
                f"{path!r} is a symlink or a file, so the entries below it would be written "
                "outside the destination directory",
                advice="Replace it with a directory.",
            )
    return parents | {path for path, entry in tree.items() if isinstance(entry, Directory)}


def resolve_symlinks(tree: Tree, path: str) -> str | None:
    """Resolve `path` through the symlinks of `tree`. None if it leaves the tree, or has a loop."""
    resolved: list[str] = []
    pending = path.split("/")[::-1]
    symlink_count = 0
    while pending:
        component = pending.pop()
        entry = tree.get("/".join([*resolved, component]))
        if component == "..":
            if not resolved:
                return None
            resolved.pop()
        elif isinstance(entry, Symlink):
            symlink_count += 1
            if symlink_count > _MAX_SYMLINKS or entry.target.startswith("/"):
                return None
            pending += entry.target.split("/")[::-1]
        elif component not in ("", "."):
            resolved.append(component)
    return "/".join(resolved)
