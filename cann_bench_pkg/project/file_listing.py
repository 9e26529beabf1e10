"""Lists a project's C++ files, and matches them against configured paths and globs."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cann_bench_pkg.errors import NestingError, UsageError
from cann_bench_pkg.util.ignored_directories import GENERATED_DIRECTORY_MARKERS, OUTPUT_DIRECTORIES
from cann_bench_pkg.util.nesting import MAX_NESTING_DEPTH, enforce_path_depth

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx", ".inc", ".inl")

_ALWAYS_IGNORED = {"tests", "test", "third_party", "vendors", "node_modules", "__pycache__"}
_IGNORED_AT_ROOT = _ALWAYS_IGNORED | OUTPUT_DIRECTORIES | {"docs"}
_REGEX_BY_WILDCARD = frozendict({"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"})


def list_project_files(
    root: Path, directory: str = ".", suffixes: tuple[str, ...] = SOURCE_SUFFIXES
) -> list[str]:
    """Return the sorted paths under `directory`, excluding tests and generated directories."""
    start_directory = os.path.join(root, directory)
    prefix = f"{os.path.relpath(start_directory, root)}/".removeprefix("./")
    ancestors = (os.path.realpath(start_directory),)
    return sorted(_walk_directory(start_directory, prefix, suffixes, ancestors, is_root=True))


def _walk_directory(
    directory: str,
    prefix: str,
    suffixes: tuple[str, ...],
    ancestors: tuple[str, ...],
    is_root: bool = False,
) -> Iterator[str]:
    """`ancestors` has the real paths from the root to `directory`, to detect symlink cycles."""
    enforce_path_depth(prefix.removesuffix("/"))
    try:
        with os.scandir(directory) as listing:
            entries = {entry.name: entry for entry in listing if not entry.name.startswith(".")}
    except PermissionError:
        if is_root or "op_" in prefix:
            raise
        return
    if not is_root and not GENERATED_DIRECTORY_MARKERS.isdisjoint(entries):
        return
    # Outside the root of a project or an operator, a directory such as `dist` may be an operator.
    ignored_names = _IGNORED_AT_ROOT if is_root or "op_host" in entries else _ALWAYS_IGNORED
    for name, entry in entries.items():
        if not entry.is_dir():
            if name.endswith(suffixes) and entry.is_file():
                yield prefix + name
        elif name not in ignored_names:
            real_path = os.path.realpath(entry) if entry.is_symlink() else f"{ancestors[-1]}/{name}"
            if not any(f"{ancestor}/".startswith(f"{real_path}/") for ancestor in ancestors):
                yield from _walk_directory(
                    entry.path, f"{prefix}{name}/", suffixes, (*ancestors, real_path)
                )


def compile_path_patterns(patterns: Iterable[str]) -> re.Pattern[str]:
    """Return a regex that matches each path or glob in `patterns`, and every path under it."""
    alternatives = "|".join(map(_translate_glob, patterns)) or "(?!)"
    return re.compile(f"(?:{alternatives})(?:/|$)")


def _translate_glob(pattern: str) -> str:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", posixpath.normpath(pattern))
    return "".join(_REGEX_BY_WILDCARD.get(part) or re.escape(part) for part in parts)


def expand_source_patterns(root: Path, key: str, patterns: Sequence[str]) -> tuple[str, ...]:
    """Expand files, directories and globs to source paths. `key` is their configuration key."""
    paths: list[str] = []
    for pattern in patterns:
        matched_paths = []
        try:
            names = sorted(glob.glob(pattern, root_dir=root, recursive=True))
        except RecursionError:
            raise NestingError(f"a directory under {pattern}", MAX_NESTING_DEPTH) from None
        for name in names:
            if (root / name).is_dir():
                matched_paths += list_project_files(root, name)
            else:
                matched_paths.append(os.path.normpath(name))
        source_paths = [path for path in matched_paths if path.endswith(SOURCE_SUFFIXES)]
        if not source_paths:
            raise UsageError(f"`{key}` names {pattern}, but {root} has no such C++ source.")
        paths += source_paths
    return tuple(dict.fromkeys(paths))
