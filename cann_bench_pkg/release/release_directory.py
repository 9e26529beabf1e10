"""The release directory: the artifacts, the record of how they were tested, and SHA256SUMS."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from cann_bench_pkg import __version__
from cann_bench_pkg.artifacts.dist_directory.inventory import (
    format_checksums,
    is_same_package,
    read_checksums,
)
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.pipeline import BuildReport
from cann_bench_pkg.release.step_runner import ReleaseStep
from cann_bench_pkg.util.file_tree import File, Tree, write_tree
from cann_bench_pkg.util.processes import capture_output
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE, RELEASE_RECORD_FILE

_GIT_TIMEOUT_SECONDS = 300


def require_replaceable_directory(directory: Path, package_name: str) -> None:
    """Raise unless `directory` contains only unmodified files of a release of `package_name`."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Move it, or choose another with --out.")
    digests = _read_release_digests(directory, package_name)
    unmanaged_names = [
        path.name
        for path in sorted(directory.iterdir())
        if path.name not in digests
        or not path.is_file(follow_symlinks=False)
        or File.from_path(path).sha256 != digests[path.name]
    ]
    if unmanaged_names:
        raise UsageError(
            f"{directory} contains {format_truncated_list(unmanaged_names)}, which no release of "
            f"{package_name} created, or which were edited since. Move those files, or choose "
            "another directory with --out."
        )


def _read_release_digests(directory: Path, package_name: str) -> dict[str, str]:
    """Return the digest of each file that a release of `package_name` wrote to `directory`."""
    try:
        record = json.loads((directory / RELEASE_RECORD_FILE).read_bytes())
        if not is_same_package(record["name"], package_name):
            return {}
        record_digest = read_checksums(directory)[RELEASE_RECORD_FILE]
        digests = {**record["artifacts"], RELEASE_RECORD_FILE: record_digest}
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        return {}
    return {**digests, CHECKSUM_FILE: File.from_content(format_checksums(digests)).sha256}


def read_git_state(project_root: Path) -> dict[str, object]:
    """Return the fields `commit` and `uncommitted_changes`. Both are None outside a repository."""
    commit = _run_git(project_root, "rev-parse", "--verify", "HEAD")
    changes = _run_git(project_root, "status", "--porcelain", ".") if commit else None
    return {"commit": commit, "uncommitted_changes": None if changes is None else bool(changes)}


def write_release(
    directory: Path,
    report: BuildReport,
    git_state: Mapping[str, object],
    steps: Sequence[ReleaseStep],
) -> list[str]:
    """Replace `directory` with the release, and return the names of its files."""
    metadata = report.metadata
    files = {artifact.path.name: File.from_path(artifact.path) for artifact in report.artifacts}
    record = {
        "name": metadata.name,
        "version": metadata.version,
        **git_state,
        "cannpkg": __version__,
        "toolkit": {"kind": metadata.toolkit_kind, "version": metadata.toolkit_version},
        "socs": metadata.socs,
        "arch": metadata.arch,
        "artifacts": {name: file.sha256 for name, file in files.items()},
        "steps": [asdict(step) for step in steps],
    }
    files[RELEASE_RECORD_FILE] = File.from_content(json.dumps(record, indent=2) + "\n")
    files[CHECKSUM_FILE] = File.from_content(
        format_checksums({name: file.sha256 for name, file in files.items()})
    )
    require_replaceable_directory(directory, metadata.name)
    _replace_directory(directory, files)
    return list(files)


def _replace_directory(directory: Path, files: Tree) -> None:
    """Replace the contents of `directory` with `files`. On failure, restore the old contents."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".cannpkg-", dir=directory.parent) as staging_root:
        new_directory = Path(staging_root, "new")
        backup_directory = Path(staging_root, "old")
        write_tree(files, new_directory)
        try:
            if directory.exists():
                shutil.copymode(directory, new_directory)
                directory.rename(backup_directory)
            new_directory.rename(directory)
        finally:
            if backup_directory.exists() and not directory.exists():
                backup_directory.rename(directory)


def _run_git(cwd: Path, *arguments: str) -> str | None:
    """Return git's output, or None if git fails or is not installed."""
    if not shutil.which("git"):
        return None
    captured = capture_output(
        ["git", *arguments], _GIT_TIMEOUT_SECONDS, cwd=cwd, separate_streams=True
    )
    return captured.output.decode(errors="replace").strip() if captured.status == 0 else None
