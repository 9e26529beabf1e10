"""Turns CANN's vendor tree into a package, by adding cannpkg's scripts and the manifest."""

import re

from cann_bench_pkg.artifacts.shell_scripts import build_env_script, build_uninstall_script
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import Directory, Tree, TreeEntry
from cann_bench_pkg.vendor_tree.layout import (
    ENV_SCRIPTS,
    MANIFEST,
    UNINSTALL_SCRIPT,
    get_abi_library_directory,
)
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata, serialize_manifest

# Identifiers are used in file names, as shell tokens in the installer, and in config.ini.
_IDENTIFIER_PATTERN = re.compile(r"\w[\w.+!-]{0,99}", re.ASCII)


def finalize_vendor_tree(tree: Tree, metadata: PackageMetadata) -> Tree:
    """Return the entries to add to `tree`, or to replace in it."""
    validate_identifier("name", metadata.name)
    validate_identifier("version", metadata.version)
    validate_identifier("vendor name", metadata.vendor)
    for soc in metadata.socs:
        validate_identifier("SoC name", soc)
    if metadata.vendor == "config.ini":
        raise UsageError("the vendor name 'config.ini' is reserved. Choose another name.")

    added_entries: dict[str, TreeEntry] = dict.fromkeys(ENV_SCRIPTS, build_env_script())
    added_entries[UNINSTALL_SCRIPT] = build_uninstall_script()
    for library_directory in map(get_abi_library_directory, (0, 1)):
        abi_prefix = library_directory.removesuffix("lib")
        if not any(f"{path}/".startswith(abi_prefix) for path in tree):
            added_entries[library_directory] = Directory()
    return {**added_entries, MANIFEST: serialize_manifest({**tree, **added_entries}, metadata)}


def validate_identifier(field_name: str, value: str) -> None:
    if not _IDENTIFIER_PATTERN.fullmatch(value):
        raise UsageError(
            f"the {field_name} {value!r} is invalid. Use up to 100 ASCII letters, digits and "
            "_ . + -, and start with a letter or digit."
        )
