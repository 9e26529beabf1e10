"""Decides which files under a directory may be shipped, before the configuration is applied."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.archive_limits import MAX_MEMBERS
from cann_bench_pkg.project.git_ignore import IgnoreScope, load_ignore_scope
from cann_bench_pkg.util.ignored_directories import GENERATED_DIRECTORY_MARKERS, OUTPUT_DIRECTORIES
from cann_bench_pkg.util.nesting import enforce_path_depth
from cann_bench_pkg.util.private_files import (
    BACKUP_PATTERN,
    DOTENV_PATTERN,
    VERSION_CONTROL_PATTERN,
)
from cann_bench_pkg.util.tool_outputs import is_tool_output


class ExclusionReason(StrEnum):
    TOOL_OUTPUT = "written by a tool"
    DOTENV = "environment file"
    BACKUP = "editor backup"
    HIDDEN = "hidden"
    GIT_IGNORED = "ignored by git"
    EXTERNAL = "symlink that leaves the project"
    EXCLUDED_TARGET = "symlink to an excluded file"
    OUTSIDE = "outside the project"
    UNREADABLE = "not a readable file or directory"


@dataclass(frozen=True, order=True)
class Exclusion:
    path: str
    """A file, or a directory that is excluded with all of its contents."""
    reason: ExclusionReason


_REASON_BY_NAME_PATTERN = frozendict(
    {
        VERSION_CONTROL_PATTERN: ExclusionReason.TOOL_OUTPUT,
        re.compile(r"__pycache__|.*\.(py[co]|egg-info)|_C\.(.*\.)?so"): ExclusionReason.TOOL_OUTPUT,
        DOTENV_PATTERN: ExclusionReason.DOTENV,
        BACKUP_PATTERN: ExclusionReason.BACKUP,
        re.compile(r"\..*", re.DOTALL): ExclusionReason.HIDDEN,
    }
)


@dataclass(frozen=True)
class _Entry:
    real_path: str
    """Relative to the filter's root, with symlinks resolved."""
    is_directory: bool = False
    reason: ExclusionReason | None = None


class FileFilter:
    """Paths are normalized and relative to `root`, which is the empty path."""

    def __init__(self, root: str, *, uses_ignore_rules: bool = True) -> None:
        self._root = os.path.realpath(root)
        self._uses_ignore_rules = uses_ignore_rules
        self._entries: dict[str, _Entry] = {}
        self._scopes: dict[str, IgnoreScope] = {}

    def find_exclusion(self, path: str) -> Exclusion | None:
        """Return the exclusion of `path` or of one of its parents, if there is one."""
        result = self._resolve_path(path)
        return result if isinstance(result, Exclusion) else None

    def walk_path(self, path: str) -> Iterator[str | Exclusion]:
        """Yield each file at or below `path`, and each exclusion. Symlinks are followed."""
        start = self._resolve_path(path)
        if isinstance(start, Exclusion):
            yield start
            return
        pending: list[tuple[str, _Entry, tuple[str, ...]]] = [(path, start, ())]
        for _ in range(MAX_MEMBERS):
            if not pending:
                return
            entry_path, entry, real_parents = pending.pop()
            enforce_path_depth(entry_path, self._root)
            if entry.reason:
                yield Exclusion(entry_path, entry.reason)
            elif not entry.is_directory:
                yield entry_path
            elif not any(is_within_directory(parent, entry.real_path) for parent in real_parents):
                real_parents += (entry.real_path,)
                for name in os.listdir(os.path.join(self._root, entry.real_path)):
                    child = self._get_entry(entry.real_path, name)
                    pending.append((posixpath.join(entry_path, name), child, real_parents))
        raise CannpkgError(
            f"{os.path.join(self._root, path)} has more than {MAX_MEMBERS:,} entries",
            advice="Add the directories that no package needs to .gitignore.",
        )

    def _resolve_path(self, path: str) -> _Entry | Exclusion:
        enforce_path_depth(path, self._root)
        entry = _Entry("", is_directory=True)
        names = path.split("/") if path else []
        for name_count, name in enumerate(names, 1):
            entry = self._get_entry(entry.real_path, name)
            if entry.reason:
                return Exclusion("/".join(names[:name_count]), entry.reason)
        return entry

    def _get_entry(self, real_directory: str, name: str) -> _Entry:
        path = posixpath.join(real_directory, name)
        if path not in self._entries:
            self._entries[path] = self._inspect_entry(path)
        return self._entries[path]

    def _inspect_entry(self, path: str) -> _Entry:
        """Only the last component of `path` may be a symlink."""
        full_path = os.path.join(self._root, path)
        directory, name = posixpath.split(path)
        try:
            mode = os.lstat(full_path).st_mode
        except OSError:
            return _Entry(path, reason=ExclusionReason.UNREADABLE)
        is_directory = stat.S_ISDIR(mode)
        is_generated = not stat.S_ISREG(mode) and _is_generated_directory(full_path)
        if is_generated or is_tool_output(full_path):
            return _Entry(path, reason=ExclusionReason.TOOL_OUTPUT)
        if reason := find_reason_by_name(name):
            return _Entry(path, reason=reason)
        if self._uses_ignore_rules and self._get_scope(directory).is_ignored(name, is_directory):
            return _Entry(path, reason=ExclusionReason.GIT_IGNORED)
        if stat.S_ISLNK(mode):
            return self._follow_symlink(path)
        if is_directory or stat.S_ISREG(mode):
            return _Entry(path, is_directory)
        return _Entry(path, reason=ExclusionReason.UNREADABLE)

    def _follow_symlink(self, path: str) -> _Entry:
        full_path = os.path.join(self._root, path)
        if not os.path.exists(full_path):
            return _Entry(path, reason=ExclusionReason.UNREADABLE)
        target_path = os.path.realpath(full_path)
        if not is_within_directory(target_path, self._root.rstrip("/")):
            return _Entry(path, reason=ExclusionReason.EXTERNAL)
        target = self._resolve_path(target_path.removeprefix(self._root).lstrip("/"))
        if isinstance(target, Exclusion):
            return _Entry(path, reason=ExclusionReason.EXCLUDED_TARGET)
        return target

    def _get_scope(self, real_directory: str) -> IgnoreScope:
        if real_directory not in self._scopes:
            parent, name = posixpath.split(real_directory)
            self._scopes[real_directory] = (
                self._get_scope(parent).enter_directory(name)
                if real_directory
                else load_ignore_scope(self._root)
            )
        return self._scopes[real_directory]


def find_reason_by_name(name: str) -> ExclusionReason | None:
    for pattern, reason in _REASON_BY_NAME_PATTERN.items():
        if pattern.fullmatch(name):
            return reason
    return None


def is_within_directory(path: str, directory: str) -> bool:
    return not directory or f"{path}/".startswith(f"{directory}/")


def _is_generated_directory(path: str) -> bool:
    """An output directory's name counts only next to a pyproject.toml."""
    parent, name = os.path.split(path)
    if name in OUTPUT_DIRECTORIES and os.path.exists(f"{parent}/pyproject.toml"):
        return True
    return any(os.path.exists(f"{path}/{marker}") for marker in GENERATED_DIRECTORY_MARKERS)
