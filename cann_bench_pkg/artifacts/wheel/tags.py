"""Computes a wheel's Python, ABI and platform tags from its contents."""

import posixpath
import re
from collections.abc import Collection

from cann_bench_pkg.artifacts.wheel.manylinux import compute_platform_tag
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.elf import Elf, InvalidElfError, read_elf
from cann_bench_pkg.host.python_probe import MINIMUM_VERSION
from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.vendor_tree.reader import detect_host_architecture

INTERPRETER_SUFFIX_PATTERN = re.compile(r"\.cpython-(\d+)(\w*)-[\w-]+\.so$")


def compute_wheel_tag(tree: Tree) -> str:
    binaries = _read_host_binaries(tree)
    if not binaries:
        return "py3-none-any"
    example_paths = {elf.arch: path for path, elf in binaries.items()}
    if len(example_paths) > 1:
        examples = ", ".join(f"{path} is for {arch}" for arch, path in example_paths.items())
        raise CannpkgError(
            f"a wheel supports one CPU architecture, but {examples}. "
            "Keep the files of one architecture."
        )
    (arch,) = example_paths
    bundled_libraries = set(map(posixpath.basename, binaries))
    bundled_libraries.update(elf.soname or "" for elf in binaries.values())
    platform_tag = compute_platform_tag(arch, binaries.values(), bundled_libraries)
    return f"{_compute_python_and_abi_tags(binaries)}-{platform_tag}"


def _read_host_binaries(tree: Tree) -> dict[str, Elf]:
    """Return the ELF files that run on the host, which excludes AI Core and AI CPU kernels."""
    binaries = {}
    for path, entry in tree.items():
        if isinstance(entry, File) and detect_host_architecture(path, entry):
            try:
                if elf := read_elf(entry):
                    binaries[path] = elf
            except InvalidElfError as error:
                raise CannpkgError(f"{path}: {error}. Rebuild or remove it.") from None
    return binaries


def _compute_python_and_abi_tags(paths: Collection[str]) -> str:
    example_paths = {}
    for path in paths:
        if match := INTERPRETER_SUFFIX_PATTERN.search(path):
            version, abi_flags = match.groups()
            example_paths[f"cp{version}-cp{version}{abi_flags}"] = path
    if len(example_paths) > 1:
        raise CannpkgError(
            f"{' and '.join(example_paths.values())} are for different Python versions. "
            "Keep the modules of one version."
        )
    if example_paths:
        return next(iter(example_paths))
    if any(path.endswith(".abi3.so") for path in paths):
        return "cp{}{}-abi3".format(*MINIMUM_VERSION)
    return "py3-none"
