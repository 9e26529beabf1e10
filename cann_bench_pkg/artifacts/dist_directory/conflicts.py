"""Finds the files in dist/ that an update would destroy, and that this package did not write."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from cann_bench_pkg.artifacts.dist_directory.inventory import DistRecord
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import Directory, TreeEntry
from cann_bench_pkg.util.text import escape_unprintable, format_truncated_list
from cann_bench_pkg.util.tree_paths import list_parent_paths

type PlannedEntries = Mapping[str, TreeEntry | None]
"""The entries that a build will write. None is a file whose content is not known yet."""


def raise_on_conflicts(record: DistRecord, planned_entries: PlannedEntries) -> None:
    """Raise unless `planned_entries` can replace the paths in `record` without losing data."""
    conflicts = sorted(_find_conflicts(record, planned_entries))
    if not conflicts:
        return
    cause = (
        f"{record.directory} contains files that no build of {record.package_name} wrote, or that "
        f"were edited since: {escape_unprintable(format_truncated_list(conflicts))}"
    )
    if record.other_package_name:
        cause += f". It is the output directory of {record.other_package_name}"
    elif any((record.directory / "vendors").glob(".cannpkg-*")):
        cause += ". It is an installation prefix"
    raise UsageError(cause, advice="Move or delete them, or choose another directory with --out.")


def list_leaf_paths(directory: Path) -> Iterator[str]:
    """Yield the relative paths of the files, symlinks and empty directories below `directory`."""
    if _is_real_directory(directory):
        for parent, directory_names, file_names in directory.walk(on_error=_raise_error):
            prefix = "" if parent == directory else f"{parent.relative_to(directory)}/"
            yield from (prefix + name for name in file_names)
            if prefix and not directory_names and not file_names:
                yield prefix.removesuffix("/")


def _find_conflicts(record: DistRecord, planned_entries: PlannedEntries) -> Iterator[str]:
    directory = record.directory
    paths = record.stamps.keys() | planned_entries.keys()
    blocked_parents = {path for path in list_parent_paths(paths) if _is_blocked(directory, path)}
    blocked_prefixes = tuple(f"{path}/" for path in blocked_parents)
    for path in paths | blocked_parents:
        if path.startswith(blocked_prefixes):
            continue
        try:
            status = os.lstat(f"{directory}/{path}")
        except FileNotFoundError:
            continue
        planned_entry = planned_entries.get(path)
        if not stat.S_ISDIR(status.st_mode):
            if not record.is_replaceable(path, status, planned_entry):
                yield path
        elif "/" not in path or (
            path in planned_entries and not isinstance(planned_entry, Directory)
        ):
            # The directory will be removed with its contents.
            for leaf_path in (f"{path}/{leaf}" for leaf in list_leaf_paths(directory / path)):
                if leaf_path not in paths and not _is_real_directory(directory / leaf_path):
                    yield leaf_path


def _is_blocked(directory: Path, path: str) -> bool:
    """Return whether `path` exists and is not a directory. `vendors` may be a symlink to one."""
    full_path = f"{directory}/{path}"
    try:
        mode = os.lstat(full_path).st_mode
    except FileNotFoundError, NotADirectoryError:
        return False
    return not (stat.S_ISDIR(mode) or (path == "vendors" and os.path.isdir(full_path)))


def _is_real_directory(path: Path) -> bool:
    return path.is_dir(follow_symlinks=False)


def _raise_error(error: OSError) -> None:
    raise error
