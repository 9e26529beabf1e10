"""Inputs that are staged as a symlink or as an empty directory.

Each is a small `File` with a reserved suffix, so keys and cluster workers treat it as any other.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from cann_bench_pkg.util.file_tree import File

_SYMLINK_SUFFIX = ".cannpkg-symlink"
_DIRECTORY_SUFFIX = "/.cannpkg-directory"


def create_directory_input(path: str) -> dict[str, File]:
    return {path + _DIRECTORY_SUFFIX: File.from_content("")}


def create_symlink_input(path: str, target: str) -> dict[str, File]:
    """`target` is relative to the working directory. It must be an input, or contain one."""
    return {path + _SYMLINK_SUFFIX: File.from_content(os.fsencode(target))}


def is_placeholder_input(path: str) -> bool:
    return path.endswith((_SYMLINK_SUFFIX, _DIRECTORY_SUFFIX))


def stage_symlinks(inputs: Mapping[str, object], working_directory: Path) -> None:
    """Create the symlinks of `inputs`. Call it first: other inputs are written through them."""
    targets = {
        path.removesuffix(_SYMLINK_SUFFIX): os.fsdecode(file.read_bytes())
        for path, file in inputs.items()
        if path.endswith(_SYMLINK_SUFFIX) and isinstance(file, File)
    }
    # A symlink may be below another one, so directories come first, from the outermost.
    for path in sorted(targets, key=lambda path: (targets[path] in inputs, path.count("/"))):
        is_directory = targets[path] + _DIRECTORY_SUFFIX in inputs
        if not is_directory and targets[path] not in inputs:
            continue
        symlink = Path(os.path.normpath(working_directory / path))
        target = Path(os.path.normpath(working_directory / targets[path]))
        for directory in (symlink.parent, target if is_directory else target.parent):
            directory.mkdir(parents=True, exist_ok=True)
        if symlink.resolve() != target.resolve():
            symlink.symlink_to(target)
