"""Writes the .run: a shell script, followed by the vendor tree as a compressed tar stream."""

import posixpath
import re
import shutil
import tempfile
from pathlib import Path

from cann_bench_pkg.artifacts.shell_scripts import build_installer_body
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import Symlink, Tree, make_executable, prefix_paths
from cann_bench_pkg.util.templates import render_template
from cann_bench_pkg.util.tree_paths import list_directories
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
lazy from cann_bench_pkg.artifacts.payload import write_payload
lazy from cann_bench_pkg.formats.makeself import compute_header_digest

_COPY_BUFFER_SIZE = 1 << 20


def format_installer_name(metadata: PackageMetadata) -> str:
    components = [format_file_stem(metadata), metadata.version, *metadata.socs]
    if metadata.toolkit_kind == "cpu":
        components.append("cpu")
    if metadata.partial:
        components.append("partial")
    return f"{'_'.join(components)}_linux-{metadata.arch}.run"


def format_file_stem(metadata: PackageMetadata) -> str:
    """Return the package name in the form that starts an artifact's file name."""
    return re.sub(r"[-_.]+", "_", metadata.name)


def write_installer(path: Path, tree: Tree, metadata: PackageMetadata, compression: str) -> None:
    """`tree` must be finalized. `compression` is `gzip` or `zstd`."""
    _validate_symlinks(tree)
    path_count = len({".", *list_directories(tree), *tree})
    payload_root = f"packages/vendors/{metadata.vendor}"  # As in the official installer.
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as payload_stream, path.open("wb") as output:
        payload = write_payload(payload_stream, prefix_paths(payload_root, tree), compression)
        header = _render_header(
            metadata=metadata,
            file_stem=format_file_stem(metadata),
            description=_sanitize_header_value(metadata.description),
            toolkit_kind=_sanitize_header_value(metadata.toolkit_kind),
            toolkit_version=_sanitize_header_value(metadata.toolkit_version),
            payload=payload,
            compression=compression,
            payload_root=payload_root,
            path_count=path_count,
        )
        output.write(header)
        payload_stream.seek(0)
        shutil.copyfileobj(payload_stream, output, _COPY_BUFFER_SIZE)
    make_executable(path)


def _render_header(**values: object) -> bytes:
    """Render the installer's script, which contains its own line count and digest."""
    body = build_installer_body()

    def render_script(line_count: int, digest: str) -> bytes:
        assignments = render_template(
            "installer/header.sh.j2", header_line_count=line_count, header_sha256=digest, **values
        )
        return f"{assignments}\n{body}".encode()

    line_count = render_script(0, "").count(b"\n")
    digest = compute_header_digest(render_script(line_count, ""))
    return render_script(line_count, digest)


def _sanitize_header_value(text: str) -> str:
    """Return one printable line: tools parse the header by line, and a shell cannot read NUL."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _validate_symlinks(tree: Tree) -> None:
    for path, entry in tree.items():
        if isinstance(entry, Symlink):
            target_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.target))
            if target_path.partition("/")[0] == "..":
                raise CannpkgError(
                    f"the symlink {path!r} points to {entry.target!r}, outside the vendor "
                    "directory, so it would be broken after installation. Replace it with a copy."
                )
