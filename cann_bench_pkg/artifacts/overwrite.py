"""Decides whether `pack` may overwrite an existing file with an artifact of the same name."""

import os
from pathlib import Path
lazy import csv
lazy import filecmp
lazy import zipfile

from cann_bench_pkg.artifacts.dist_directory.inventory import is_same_package, read_checksums
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.tool_outputs import CHECKSUM_FILE, DIST_RECORD_FILE, RELEASE_RECORD_FILE
from cann_bench_pkg.vendor_tree.layout import MANIFEST
from cann_bench_pkg.vendor_tree.manifest import parse_manifest
lazy from cann_bench_pkg.artifacts.wheel.metadata import encode_record_digest
lazy from cann_bench_pkg.formats.makeself import read_installer_package_name


def replace_artifact(new_path: Path, output_directory: Path, package_name: str) -> Path:
    """Move `new_path` into `output_directory`, over nothing but an earlier result of `pack`."""
    path = output_directory / new_path.name
    if os.path.lexists(path) and not (
        path.is_file() and filecmp.cmp(new_path, path, shallow=False)
    ):
        advice = "Move or delete it, or choose another directory with --out."
        if _is_published(path):
            cause = f"{path} belongs to a build or a release, whose {CHECKSUM_FILE} lists it"
            raise UsageError(cause, advice=advice)
        if path.is_symlink() or not path.is_file() or not _is_artifact_of(path, package_name):
            cause = f"{path} exists, and is not an unmodified cannpkg artifact of {package_name}"
            raise UsageError(cause, advice=advice)
    return new_path.replace(path)


def _is_published(path: Path) -> bool:
    has_record = any(
        path.with_name(name).exists() for name in (DIST_RECORD_FILE, RELEASE_RECORD_FILE)
    )
    return has_record and path.name in read_checksums(path.parent)


def _is_artifact_of(path: Path, package_name: str) -> bool:
    read_name = _read_wheel_package_name if path.suffix == ".whl" else read_installer_package_name
    try:
        return is_same_package(read_name(path), package_name)
    except CannpkgError, zipfile.BadZipFile, KeyError, ValueError:
        return False


def _read_wheel_package_name(path: Path) -> str:
    """Return an empty string if another tool wrote or repacked the wheel."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        # cannpkg writes RECORD last, and gives all members one timestamp.
        dist_info = names[-1].removesuffix("/RECORD") if names else ""
        if b"\nGenerator: cannpkg " not in archive.read(f"{dist_info}/WHEEL"):
            return ""
        rows = csv.reader(archive.read(names[-1]).decode().splitlines(keepends=True))
        digests = {name: digest for name, digest, _ in rows}
        if list(digests) != names or len({info.date_time for info in archive.infolist()}) > 1:
            return ""
        manifest_path = min((name for name in names if name.endswith(f"/{MANIFEST}")), key=len)
        manifest = parse_manifest(archive.read(manifest_path))
    vendor_prefix = manifest_path.removesuffix(MANIFEST)
    for name, sha256 in manifest.files.items():
        expected_digest = f"sha256={encode_record_digest(bytes.fromhex(sha256))}"
        if digests.get(vendor_prefix + name, expected_digest) != expected_digest:
            return ""
    return manifest.metadata.name
