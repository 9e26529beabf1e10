"""cannpkg.json: a package's metadata, and the checksum of each of its files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File, Symlink, Tree
from cann_bench_pkg.util.nesting import parse_json
from cann_bench_pkg.vendor_tree.layout import MANIFEST

_FORMAT_VERSION = 1
ANY_ARCH = "any"
"""The CPU architecture of a package that has no host libraries."""


@dataclass(frozen=True)
class PackageMetadata:
    name: str
    version: str
    description: str
    vendor: str
    socs: tuple[str, ...]
    arch: str
    toolkit_kind: str
    toolkit_version: str
    operators: Mapping[str, tuple[str, ...]]
    """Operator types by SoC."""
    partial: bool = False
    """Only some of the project's operators were built."""


@dataclass(frozen=True)
class Manifest:
    metadata: PackageMetadata
    files: Mapping[str, str]
    """The sha256 by path. Compare it with that of `strip_install_location(path, file)`."""
    links: Mapping[str, str]
    """The target of each symlink, by path."""


def serialize_manifest(tree: Tree, metadata: PackageMetadata) -> File:
    entries = [(path, tree[path]) for path in sorted(tree) if path != MANIFEST]
    document = {
        "format": _FORMAT_VERSION,
        "name": metadata.name,
        "version": metadata.version,
        "description": metadata.description,
        "vendor": metadata.vendor,
        "socs": metadata.socs,
        "arch": metadata.arch,
        "toolkit": {"kind": metadata.toolkit_kind, "version": metadata.toolkit_version},
        "operators": {soc: sorted(metadata.operators[soc]) for soc in sorted(metadata.operators)},
        "partial": metadata.partial,
        "files": {path: entry.sha256 for path, entry in entries if isinstance(entry, File)},
        "links": {path: entry.target for path, entry in entries if isinstance(entry, Symlink)},
    }
    return File.from_content(json.dumps(document, indent=2) + "\n")


def parse_manifest(data: bytes) -> Manifest:
    try:
        document = parse_json(data, MANIFEST)
        if document["format"] != _FORMAT_VERSION:
            raise CannpkgError(
                f"{MANIFEST} has format {document['format']!r}, and this cannpkg reads format "
                f"{_FORMAT_VERSION}",
                advice="Upgrade cannpkg.",
            )
        files = {path: _require_string(sha256) for path, sha256 in document["files"].items()}
        links = {path: _require_string(target) for path, target in document["links"].items()}
        return Manifest(_parse_metadata(document), files, links)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CannpkgError(
            f"{MANIFEST} is corrupt ({type(error).__name__}: {error})",
            advice="Install or build it again.",
        ) from None


def _parse_metadata(document: dict[str, Any]) -> PackageMetadata:
    return PackageMetadata(
        name=_require_string(document["name"]),
        version=_require_string(document["version"]),
        description=_require_string(document["description"]),
        vendor=_require_string(document["vendor"]),
        socs=tuple(map(_require_string, document["socs"])),
        arch=_require_string(document["arch"]),
        toolkit_kind=_require_string(document["toolkit"]["kind"]),
        toolkit_version=_require_string(document["toolkit"]["version"]),
        operators={
            soc: tuple(map(_require_string, types)) for soc, types in document["operators"].items()
        },
        partial=bool(document["partial"]),
    )


def _require_string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not a string")
    return value
