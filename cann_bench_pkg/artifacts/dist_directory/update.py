"""Updates dist/ so that a failure changes nothing, and a killed build leaves no partial file.

New files are written to a hidden staging directory, and then renamed to their final paths. At all
times, each artifact is complete, there is at most one of each kind, and SHA256SUMS is either
correct or absent.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from cann_bench_pkg.artifacts.dist_directory.conflicts import list_leaf_paths, raise_on_conflicts
from cann_bench_pkg.artifacts.dist_directory.inventory import DistRecord
from cann_bench_pkg.util.file_tree import Directory, Tree, get_subtree, write_tree
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE
from cann_bench_pkg.util.tree_paths import list_parent_paths

_STAGING_DIRECTORY = ".cannpkg-staging"
_BACKUP_DIRECTORY = f"{_STAGING_DIRECTORY}/replaced"


def update_directory(record: DistRecord, expected_tree: Tree, stale_paths: set[str]) -> None:
    """Rewrite or remove `stale_paths`. Each vendor directory is replaced as a unit."""
    raise_on_conflicts(record, expected_tree)
    directory = record.directory
    staging_directory = directory / _STAGING_DIRECTORY
    vendor_names = {path.split("/")[1] for path in stale_paths if "/" in path}
    # SHA256SUMS is removed first and written last.
    file_names = sorted(path for path in stale_paths if "/" not in path and path != CHECKSUM_FILE)
    file_names.append(CHECKSUM_FILE)
    new_names = [name for name in file_names if name in expected_tree]
    obsolete_names = [name for name in file_names if name not in expected_tree]
    try:
        for vendor_name in vendor_names:
            _stage_vendor(directory, f"vendors/{vendor_name}", expected_tree, stale_paths)
        write_tree({f"{name}.new": expected_tree[name] for name in new_names}, staging_directory)
        record.with_pending_paths(expected_tree).save_atomically()

        for name in (CHECKSUM_FILE, *obsolete_names):
            _remove_path(directory / name)
        for vendor_name in vendor_names:
            _replace_vendor(directory, vendor_name)
        for name in new_names:
            if (directory / name).is_dir():
                _remove_path(directory / name)
            (staging_directory / f"{name}.new").replace(directory / name)
    finally:
        recover_directory(directory)


def recover_directory(directory: Path) -> None:
    """Restore the vendor backups of an interrupted update, and remove the staging directory."""
    if os.path.lexists(directory / _STAGING_DIRECTORY):
        for backup_path in (directory / _BACKUP_DIRECTORY).glob("*"):
            with suppress(OSError):  # The new vendor directory already exists.
                backup_path.rename(directory / "vendors" / backup_path.name)
        _remove_path(directory / _STAGING_DIRECTORY)
        with suppress(OSError):
            (directory / "vendors").rmdir()


def _stage_vendor(
    directory: Path, vendor_path: str, expected_tree: Tree, stale_paths: set[str]
) -> None:
    """Write the stale files. Hard-link all others, including the user's, to avoid copies."""
    current_directory = directory / vendor_path
    staged_directory = directory / _STAGING_DIRECTORY / vendor_path
    tree = get_subtree(vendor_path, expected_tree)
    stale_entries = {path: tree[path] for path in tree if f"{vendor_path}/{path}" in stale_paths}
    write_tree(stale_entries, staged_directory)

    required_directories = list_parent_paths(tree)
    preserved_paths = []
    for path in list_leaf_paths(current_directory):
        if f"{vendor_path}/{path}" in stale_paths or path in required_directories:
            continue
        if path in tree or not _has_conflicting_parent(path, tree):
            preserved_paths.append(path)
    for parent in {os.path.dirname(path) for path in preserved_paths}:
        (staged_directory / parent).mkdir(parents=True, exist_ok=True)
    for path in preserved_paths:
        _link_or_copy(f"{current_directory}/{path}", f"{staged_directory}/{path}")
    # The user's directories may be private.
    for path in list_parent_paths(preserved_paths) - required_directories:
        mode = (current_directory / path).stat().st_mode
        (staged_directory / path).chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def _has_conflicting_parent(path: str, tree: Tree) -> bool:
    """Return whether `tree` has a file or symlink where `path` needs a directory."""
    parent_entries = [tree[parent] for parent in list_parent_paths([path]) if parent in tree]
    return not all(isinstance(entry, Directory) for entry in parent_entries)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        if os.path.isdir(source):
            os.makedirs(target, exist_ok=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)


def _replace_vendor(directory: Path, vendor_name: str) -> None:
    target_path = directory / "vendors" / vendor_name
    backup_path = directory / _BACKUP_DIRECTORY / vendor_name
    staged_path = directory / _STAGING_DIRECTORY / "vendors" / vendor_name
    target_path.parent.mkdir(exist_ok=True)
    backup_path.parent.mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        # A plain rename fails on a directory in a lower layer of a container image.
        shutil.move(target_path, backup_path)
    with suppress(FileNotFoundError):  # A vendor that is no longer built may have no staged files.
        staged_path.rename(target_path)
    with suppress(FileNotFoundError):
        backup_path.rename(directory / _STAGING_DIRECTORY / f"{vendor_name}.old")


def _remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
