"""Publishes a successful build's artifacts to dist/, and preserves the user's files there."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.artifacts.dist_directory.conflicts import raise_on_conflicts
from cann_bench_pkg.artifacts.dist_directory.inventory import DistRecord, format_checksums
from cann_bench_pkg.artifacts.dist_directory.update import recover_directory, update_directory
from cann_bench_pkg.artifacts.shell_scripts import build_env_script
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import File, Tree, TreeEntry, prefix_paths
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH, ENV_SCRIPT, ENV_SCRIPTS, MANIFEST
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata

_KINDS_BY_SUFFIX = frozendict({".run": "run", ".whl": "wheel"})


@dataclass(frozen=True)
class Artifact:
    kind: str
    """`run` or `wheel`."""
    path: Path
    sha256: str
    size: int


def validate_output_directory(
    directory: Path,
    package_name: str,
    vendor_name: str,
    *,
    has_vendor_tree: bool,
    is_project_dist: bool = False,
) -> None:
    """Raise the errors of `publish_artifacts` that are known before anything is compiled."""
    if not os.path.lexists(directory):
        return
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Move it, or choose another with --out.")
    planned_entries: dict[str, File | None] = {CHECKSUM_FILE: None}
    if has_vendor_tree:
        vendor_path = f"vendors/{vendor_name}"
        planned_entries[ENV_SCRIPT] = build_env_script(vendor_path)
        for path in (MANIFEST, API_LIBRARY_PATH, *ENV_SCRIPTS):
            planned_entries[f"{vendor_path}/{path}"] = None
    with _lock_directory(directory):
        recover_directory(directory)
        record = DistRecord.load_or_infer(
            directory, package_name, vendor_name, is_project_dist=is_project_dist
        )
        raise_on_conflicts(record, planned_entries)


def publish_artifacts(
    directory: Path,
    tree: Tree,
    metadata: PackageMetadata,
    artifacts: Mapping[str, File],
    inputs_digest: str,
    *,
    is_project_dist: bool = False,
) -> list[Artifact]:
    """Update `directory` to contain `artifacts` and the finalized vendor `tree`.

    An existing artifact of a kind that is not in `artifacts` is kept if `inputs_digest` matches.
    Raise, and change nothing, if that would destroy a file that this package did not write.
    """
    with _lock_directory(directory):
        recover_directory(directory)
        record = DistRecord.load_or_infer(
            directory, metadata.name, metadata.vendor, is_project_dist=is_project_dist
        )
        files = dict(artifacts)
        if record.inputs_digest == inputs_digest:
            files = _find_reusable_artifacts(record, artifacts) | files
        files = {name: files[name] for name in sorted(files, key=_get_artifact_kind)}
        expected_tree = _build_dist_tree(files, tree, metadata.vendor)

        current_record = record.scan_directory(expected_tree, inputs_digest)
        if current_record != record:
            if stale_paths := record.find_stale_paths(expected_tree, current_record):
                update_directory(record, expected_tree, stale_paths)
            record.scan_directory(expected_tree, inputs_digest).save_atomically()
    return [
        Artifact(_get_artifact_kind(name), directory / name, file.sha256, file.size)
        for name, file in files.items()
    ]


def _build_dist_tree(artifacts: Mapping[str, File], vendor_tree: Tree, vendor_name: str) -> Tree:
    checksums = format_checksums({name: file.sha256 for name, file in artifacts.items()})
    tree: dict[str, TreeEntry] = {**artifacts, CHECKSUM_FILE: File.from_content(checksums)}
    if vendor_tree:
        vendor_path = f"vendors/{vendor_name}"
        tree[ENV_SCRIPT] = build_env_script(vendor_path)
        tree |= prefix_paths(vendor_path, vendor_tree)
    return tree


def _get_artifact_kind(name: str) -> str:
    return _KINDS_BY_SUFFIX.get(os.path.splitext(name)[1], "")


def _find_reusable_artifacts(record: DistRecord, artifacts: Mapping[str, File]) -> dict[str, File]:
    """Return the unmodified artifacts in `record` whose kind is not among `artifacts`."""
    missing_kinds = set(_KINDS_BY_SUFFIX.values()) - set(map(_get_artifact_kind, artifacts))
    reusable_artifacts = {}
    for path in record.stamps:
        if "/" in path or _get_artifact_kind(path) not in missing_kinds:
            continue
        if file := record.read_unmodified_file(path):
            reusable_artifacts[path] = file
    return reusable_artifacts


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    directory.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems do not support locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
