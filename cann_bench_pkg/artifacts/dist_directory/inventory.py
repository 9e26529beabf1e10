"""Tracks which files in dist/ the last build wrote, and whether they were modified since."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cann_bench_pkg.artifacts.installer import format_installer_name
from cann_bench_pkg.artifacts.shell_scripts import strip_install_location
from cann_bench_pkg.artifacts.wheel.metadata import (
    format_wheel_version,
    normalize_distribution_name,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import Directory, File, Symlink, Tree, TreeEntry
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE, DIST_RECORD_FILE
from cann_bench_pkg.util.tree_paths import list_parent_paths
from cann_bench_pkg.vendor_tree.layout import ENV_SCRIPT, MANIFEST
from cann_bench_pkg.vendor_tree.manifest import parse_manifest

# The paths that a build can write. No other path is removed, even if the record lists it.
_MANAGED_PATH_PATTERN = re.compile(
    rf"vendors/\w[^/]*/.+|[^/]+\.(run|whl)|set_env\.sh|{CHECKSUM_FILE}", re.DOTALL
)


@dataclass(frozen=True)
class DistRecord:
    directory: Path
    package_name: str
    inputs_digest: str
    stamps: Mapping[str, str]
    """By path: the expected content, the inode and the ctime. An equal stamp avoids a file read."""
    is_project_dist: bool
    """Whether `directory` is the dist/ of the project that is built, not another `--out`."""
    other_package_name: str = ""
    """The package whose record is in `directory`, if that is not `package_name`."""

    @classmethod
    def load_or_infer(
        cls, directory: Path, package_name: str, vendor_name: str, *, is_project_dist: bool
    ) -> Self:
        """Return the record of the files that builds of `package_name` wrote to `directory`."""
        try:
            inputs_digest, stamps, *owner = json.loads((directory / DIST_RECORD_FILE).read_bytes())
            stamps = {path: str(stamp) for path, stamp in stamps.items()}
            # cannpkg 0.1.0 recorded no package name.
            owner_name = str(owner[0]) if owner else _infer_owner_name(stamps, package_name)
            # What a project wrote to its own dist/ stays its output after it is renamed.
            if is_project_dist and all(owner[1:]):
                owner_name = package_name
        except OSError, ValueError, TypeError, AttributeError, RecursionError:
            inputs_digest, owner_name = "", package_name
            stamps = _infer_stamps(directory, package_name, vendor_name)
        if not is_same_package(owner_name, package_name):
            return cls(directory, package_name, "", {}, is_project_dist, owner_name)
        managed_paths = filter(_MANAGED_PATH_PATTERN.fullmatch, stamps)
        stamps = {path: stamps[path] for path in managed_paths}
        return cls(directory, package_name, inputs_digest, stamps, is_project_dist)

    def scan_directory(self, tree: Tree, inputs_digest: str) -> Self:
        """Return the record of the directory, assuming that it currently contains `tree`."""
        stamps = {
            path: _compute_stamp(f"{self.directory}/{path}", entry) for path, entry in tree.items()
        }
        return replace(self, inputs_digest=inputs_digest, stamps=stamps, other_package_name="")

    def save_atomically(self) -> None:
        temporary_path = self.directory / f"{DIST_RECORD_FILE}.new"
        try:
            document = [self.inputs_digest, self.stamps, self.package_name, self.is_project_dist]
            temporary_path.write_text(json.dumps(document))
            temporary_path.replace(self.directory / DIST_RECORD_FILE)
        finally:
            temporary_path.unlink(missing_ok=True)

    def with_pending_paths(self, tree: Tree) -> Self:
        """Also accept the contents of `tree`, so that a killed build's files remain recognized."""
        pending_stamps = {
            path: f"{_describe_content(entry)} {self.stamps.get(path, '')}"
            for path, entry in tree.items()
        }
        return replace(self, inputs_digest="", stamps={**self.stamps, **pending_stamps})

    def is_replaceable(
        self, path: str, status: os.stat_result, new_entry: TreeEntry | None
    ) -> bool:
        """Return whether the file or symlink `path` has the recorded content, or `new_entry`'s."""
        stamp = self.stamps.get(path, "")
        if stamp.endswith(_describe_inode(status)):
            return True
        if new_entry:
            stamp += _describe_content(new_entry)
        entry = self._read_entry(path) if stamp else None
        return entry is not None and _describe_content(entry) in stamp

    def find_stale_paths(self, expected_tree: Tree, current_record: DistRecord) -> set[str]:
        """Return the paths to write or remove. A file is read only if its stamp has changed."""
        parents = list_parent_paths(expected_tree) - {"vendors"}
        symlink_prefixes = tuple(
            f"{path}/" for path in parents if os.path.islink(f"{self.directory}/{path}")
        )
        stale_paths = self.stamps.keys() - expected_tree.keys()
        for path, entry in expected_tree.items():
            stamp_changed = current_record.stamps[path] != self.stamps.get(path)
            is_below_symlink = path.startswith(symlink_prefixes)
            if is_below_symlink or (stamp_changed and self._read_entry(path) != entry):
                stale_paths.add(path)
        return stale_paths

    def read_unmodified_file(self, path: str) -> File | None:
        """Return the file at `path`, or None if its digest is not the recorded one."""
        entry = self._read_entry(path)
        return entry if isinstance(entry, File) and entry.sha256 in self.stamps[path] else None

    def _read_entry(self, path: str) -> TreeEntry | None:
        full_path = self.directory / path
        with suppress(OSError):
            if full_path.is_symlink():
                return Symlink(os.readlink(full_path))
            if full_path.is_file():
                return File.from_path(full_path)
            if full_path.is_dir():
                return Directory()
        return None


def is_same_package(first_name: str, second_name: str) -> bool:
    return normalize_distribution_name(first_name) == normalize_distribution_name(second_name)


def format_checksums(digests: Mapping[str, str]) -> str:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in digests.items())


def read_checksums(directory: Path) -> dict[str, str]:
    """Return the digests in SHA256SUMS by file name, or nothing if it cannot be read."""
    with suppress(OSError, ValueError):
        lines = (directory / CHECKSUM_FILE).read_text("utf-8").splitlines()
        return {name: sha256 for sha256, _, name in (line.partition("  ") for line in lines)}
    return {}


def _describe_content(entry: TreeEntry) -> str:
    """Return a substring of the stamp of `entry`, in the current format and in that of 0.1.0."""
    if isinstance(entry, Symlink):
        return f"(target={entry.target!r})"
    return entry.sha256 if isinstance(entry, File) else repr(entry)


def _describe_inode(status: os.stat_result) -> str:
    # Every modification updates the ctime, and a user cannot reset it.
    return f" {status.st_ino} {status.st_ctime_ns}"


def _compute_stamp(path: str, entry: TreeEntry) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return "missing"
    content = f"{entry.sha256} {entry.executable:d}" if isinstance(entry, File) else repr(entry)
    return content + _describe_inode(status)


def _infer_owner_name(paths: Iterable[str], package_name: str) -> str:
    """Return `package_name` if `paths` contains NAME-VERSION-*.whl or NAME_VERSION_SOC*.run."""
    pattern = rf"{normalize_distribution_name(package_name)}(-|_\d[^_]*_[a-z]+\d)"
    has_artifact = any(re.match(pattern, path.lower()) for path in paths)
    return package_name if has_artifact else "another package"


def _infer_stamps(directory: Path, package_name: str, vendor_name: str) -> dict[str, str]:
    """Reconstruct the record from the manifest and SHA256SUMS. `cp -r dist/*` does not copy it."""
    vendor_path = f"vendors/{vendor_name}"
    try:
        manifest_file = File.from_path(directory / vendor_path / MANIFEST)
        manifest = parse_manifest(manifest_file.read_bytes())
        metadata = manifest.metadata
        wheel_version = format_wheel_version(metadata)
    except OSError, CannpkgError:
        return {}
    if not is_same_package(metadata.name, package_name):
        return {}

    stamps = {}
    wheel_prefix = f"{normalize_distribution_name(metadata.name)}-{wheel_version}-"
    digests = read_checksums(directory)
    wheel_names = [name for name in digests if name.startswith(wheel_prefix)]
    if digests and digests.keys() <= {format_installer_name(metadata), *wheel_names[:1]}:
        stamps = {**digests, CHECKSUM_FILE: File.from_content(format_checksums(digests)).sha256}
    with suppress(OSError):
        script = File.from_path(directory / ENV_SCRIPT)
        if strip_install_location(ENV_SCRIPT, script).sha256 == manifest.files.get(ENV_SCRIPT):
            stamps[ENV_SCRIPT] = script.sha256
    # With neither of those files, the tree belongs to an installation, a wheel or an extraction.
    if stamps:
        links = {path: _describe_content(Symlink(link)) for path, link in manifest.links.items()}
        contents = {**manifest.files, **links, MANIFEST: manifest_file.sha256}
        stamps |= {f"{vendor_path}/{path}": content for path, content in contents.items()}
    return stamps
