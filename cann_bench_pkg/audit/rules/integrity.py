"""Rules for the files of a vendor tree: symlink targets, and consistency with the manifest."""

from collections.abc import Iterator

from cann_bench_pkg.artifacts.shell_scripts import strip_install_location
from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File, Symlink
from cann_bench_pkg.util.tree_paths import resolve_symlinks
from cann_bench_pkg.vendor_tree.layout import MANIFEST, TILING_LIBRARY, UNINSTALL_SCRIPT
from cann_bench_pkg.vendor_tree.manifest import parse_manifest
from cann_bench_pkg.vendor_tree.reader import VendorTree


def check_symlinks(vendor: VendorTree) -> Iterator[Violation]:
    for path, entry in vendor.tree.items():
        if not isinstance(entry, Symlink):
            continue
        resolved_path = resolve_symlinks(vendor.tree, path)
        if resolved_path is None:
            detail = f"{path} links to {entry.target}, outside the tree"
            yield Violation("link-broken", path, detail)
        elif resolved_path.endswith(TILING_LIBRARY):
            continue  # A missing tiling library is reported as `library-missing`.
        elif resolved_path not in vendor.tree and resolved_path not in vendor.directories:
            detail = f"{path} links to {entry.target}, which is missing"
            yield Violation("link-broken", path, detail)


def check_manifest(vendor: VendorTree) -> Iterator[Violation]:
    manifest_file = vendor.get_file(MANIFEST)
    if not manifest_file:
        return
    try:
        manifest = parse_manifest(manifest_file.read_bytes())
    except CannpkgError as error:
        yield Violation("manifest-mismatch", MANIFEST, error.cause)
        return
    # Each value is a file's digest or a symlink's target.
    expected_values = {**manifest.files, **manifest.links}
    for path, expected in expected_values.items():
        entry = vendor.tree.get(path)
        if isinstance(entry, Symlink) and path in manifest.links:
            is_unchanged = entry.target == expected
        elif file := vendor.get_file(path):
            # A wheel contains a copy of the target instead of each symlink.
            is_unchanged = (
                path in manifest.links or strip_install_location(path, file).sha256 == expected
            )
        else:
            # A wheel has no uninstall script, and has a directory instead of a symlink to one.
            if path != UNINSTALL_SCRIPT and path not in vendor.directories:
                yield Violation("manifest-mismatch", path, f"{path} is missing")
            continue
        if not is_unchanged:
            yield Violation("manifest-mismatch", path, f"{path} does not match the manifest")
    for path, entry in vendor.tree.items():
        is_expected = path in expected_values or path == MANIFEST or "__pycache__" in path
        if isinstance(entry, File) and not is_expected:
            yield Violation("file-unlisted", path, f"{MANIFEST} does not list {path}")
