"""Resolves the directory of an include as the operating system does: `..` follows symlinks."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple


class ResolvedDirectory(NamedTuple):
    path: str
    """Normalized. It keeps each symlink that is not in `symlinks`."""
    symlinks: tuple[tuple[str, str], ...]
    """The path and the real target of each symlink that was resolved."""
    exited_directories: tuple[str, ...]
    """The directories that a `..` follows. The original path is valid only if they exist."""


class DirectoryResolver:
    """Paths are relative to `root`, or absolute."""

    def __init__(self, root: Path) -> None:
        self._root = os.path.realpath(root)
        self.resolve_directory: Callable[[str], ResolvedDirectory] = cache(self._walk_path)
        self.find_aliases: Callable[[tuple[str, ...]], dict[str, ResolvedDirectory]] = cache(
            self._find_aliases
        )
        self.is_directory: Callable[[str], bool] = cache(
            lambda path: os.path.isdir(os.path.join(self._root, path))
        )
        self._find_target: Callable[[str], str | None] = cache(self._read_symlink)

    def _find_aliases(self, paths: tuple[str, ...]) -> dict[str, ResolvedDirectory]:
        """Resolve each of `paths` that a symlink makes the same directory as another."""
        directories = {path: self._walk_path(path, resolves_all_symlinks=True) for path in paths}
        counts = Counter(directory.path for directory in directories.values())
        aliased_paths = {d.path for d in directories.values() if d.symlinks and counts[d.path] > 1}
        return {path: d for path, d in directories.items() if d.path in aliased_paths}

    def _walk_path(self, path: str, resolves_all_symlinks: bool = False) -> ResolvedDirectory:
        """Resolve each symlink that a `..` follows, and each that forms a cycle."""
        symlinks = []
        exited_directories = []
        visited_targets = set()
        current = "/" if path.startswith("/") else "."
        for component in path.split("/"):
            if component == "..":
                if target := self._find_target(current):
                    symlinks.append((current, target))
                    current = target
                elif posixpath.basename(current) not in ("", ".", ".."):
                    exited_directories.append(current)
            current = posixpath.normpath(posixpath.join(current, component))
            if component not in ("", ".", "..") and (target := self._find_target(current)):
                if resolves_all_symlinks or target in visited_targets:
                    symlinks.append((current, target))
                    current = target
                visited_targets.add(target)
        return ResolvedDirectory(current, tuple(symlinks), tuple(exited_directories))

    def _read_symlink(self, path: str) -> str | None:
        """Return the real path of `path` if it is a symlink to a directory."""
        full_path = os.path.join(self._root, path)
        if not (os.path.islink(full_path) and os.path.isdir(full_path)):
            return None
        real_path = os.path.realpath(full_path)
        return real_path if path.startswith("/") else os.path.relpath(real_path, self._root)
