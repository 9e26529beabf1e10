"""Adds the vendor tree to a Python package, with the code that activates it on import."""

import ast
import io
import posixpath
import tokenize
from collections.abc import Iterator, Mapping
from contextlib import suppress

from cann_bench_pkg.artifacts.wheel.package_layout import (
    SUPPORT_PACKAGE,
    get_vendor_directory,
    load_wheel_template,
)
from cann_bench_pkg.errors import CannpkgError, NestingError
from cann_bench_pkg.formats.elf import InvalidElfError, is_elf, read_elf
from cann_bench_pkg.soc.table import FAMILIES
from cann_bench_pkg.util.file_tree import File, Symlink, Tree
from cann_bench_pkg.util.nesting import MAX_NESTING_DEPTH
from cann_bench_pkg.util.tree_paths import resolve_symlinks
from cann_bench_pkg.vendor_tree.layout import (
    CPU_RUNTIME_DIRECTORY,
    CPU_RUNTIME_LIBRARY,
    MANIFEST,
    UNINSTALL_SCRIPT,
)
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata, serialize_manifest
from cann_bench_pkg.vendor_tree.reader import VendorTree
lazy from cann_bench_pkg.artifacts.wheel.numpy_api import (
    BINDING_MODULES,
    DTYPE_NUMBERS,
    generate_numpy_module,
)

_ACTIVATION_CODE = f"from . import {SUPPORT_PACKAGE}; {SUPPORT_PACKAGE}.activate()".encode()
_MAX_DIRECTORY_SYMLINK_DEPTH = 2


def build_main_package(
    project_files: Mapping[str, File],
    vendor_tree: Tree,
    metadata: PackageMetadata,
    torch_info: Mapping[str, object] | None,
) -> dict[str, File]:
    """Return `project_files` and the files that cannpkg adds, by path relative to the package."""
    vendor_files = _collect_vendor_files(vendor_tree, metadata)
    build_info = {
        "VENDOR": metadata.vendor if vendor_tree else None,
        "SOCS": metadata.socs,
        "CHIPS": {family.name: family.chips for family in FAMILIES},
        "TORCH": torch_info,
        "OPERATOR_NAMES": _list_operator_names(VendorTree(metadata.vendor, vendor_tree)),
        "LINKED_LIBRARIES": _collect_linked_libraries(project_files, vendor_files),
    }
    if "__init__.py" in project_files:
        init_source = project_files["__init__.py"].read_bytes()
    elif torch_info:
        init_source = b"from . import _C\n"
    else:
        init_source = b""
    files = {**project_files, "__init__.py": File.from_content(insert_activation(init_source))}

    if CPU_RUNTIME_LIBRARY in vendor_tree:
        build_info["DTYPES"] = dict(DTYPE_NUMBERS)  # Python 3.8 has no frozendict.
        files.setdefault("numpy_ops.py", generate_numpy_module(vendor_tree))
        for name in BINDING_MODULES:
            files[f"{SUPPORT_PACKAGE}/{name}"] = load_wheel_template(name)
    files[f"{SUPPORT_PACKAGE}/__init__.py"] = load_wheel_template("activate.py")
    files[f"{SUPPORT_PACKAGE}/conflicts.py"] = load_wheel_template("conflicts.py")
    files[f"{SUPPORT_PACKAGE}/build_info.py"] = File.from_content(
        "".join(f"{name} = {value!r}\n" for name, value in build_info.items())
    )
    vendor_directory = get_vendor_directory(metadata.vendor)
    for path, file in vendor_files.items():
        files[f"{vendor_directory}/{path}"] = file
    return files


def insert_activation(source: bytes) -> bytes:
    """Insert the activation call into `source`, directly after the module's header."""
    try:
        module = ast.parse(source, "__init__.py")
    except (SyntaxError, ValueError) as error:
        raise CannpkgError(f"the package's __init__.py is not valid Python: {error}") from None
    except RecursionError, MemoryError:
        raise NestingError("the package's __init__.py", MAX_NESTING_DEPTH) from None
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    # The parser's column offsets count UTF-8 bytes, regardless of the file's encoding.
    lines = source.decode(encoding).encode().splitlines(keepends=True)
    if header_statement := _find_last_header_statement(module):
        index = (header_statement.end_lineno or 0) - 1
        column = header_statement.end_col_offset
        lines[index] = lines[index][:column] + b"; " + _ACTIVATION_CODE + lines[index][column:]
    elif module.body:
        index = next(index for index, line in enumerate(lines) if _is_code_line(line))
        lines.insert(index, _ACTIVATION_CODE + b"\n")
    else:
        if lines:
            lines.append(b"\n")
        lines.append(_ACTIVATION_CODE + b"\n")
    return b"".join(lines).decode().encode(encoding)


def _find_last_header_statement(module: ast.Module) -> ast.stmt | None:
    """Return the last `__future__` import, or else the docstring. No code may precede these."""
    for statement in reversed(module.body):
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            return statement
    return None if ast.get_docstring(module) is None else module.body[0]


def _is_code_line(line: bytes) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(b"#")


def _list_operator_names(vendor: VendorTree) -> tuple[str, ...]:
    """Return the operator types and aclnn functions, which are global in a process."""
    return tuple(sorted(vendor.types | vendor.ai_cpu_types | vendor.functions))


def _collect_linked_libraries(
    project_files: Mapping[str, File], vendor_files: Mapping[str, File]
) -> dict[str, list[str]]:
    """Return the digests of the vendor's libraries that a binary loads by name, by file name.

    All wheels in a process share one CPU runtime, so its libraries are omitted.
    """
    needed_names: set[str] = set()
    for file in filter(is_elf, (*project_files.values(), *vendor_files.values())):
        with suppress(InvalidElfError):  # The audit reports it.
            needed_names.update(elf.needed if (elf := read_elf(file)) else ())
    digests: dict[str, list[str]] = {}
    for path, file in sorted(vendor_files.items()):
        directory, name = posixpath.split(path)
        if name in needed_names and directory != CPU_RUNTIME_DIRECTORY:
            digests.setdefault(name, []).append(file.sha256)
    return digests


def _collect_vendor_files(vendor_tree: Tree, metadata: PackageMetadata) -> dict[str, File]:
    files = dict(_expand_symlinks(vendor_tree))
    files.pop(UNINSTALL_SCRIPT, None)  # pip uninstalls the tree.
    if MANIFEST in files:
        files[MANIFEST] = serialize_manifest(files, metadata)
    return files


def _expand_symlinks(tree: Tree, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, File]]:
    """Yield the files whose path starts with `prefix`, by path relative to it.

    A wheel cannot contain symlinks, so each symlink becomes a copy of its target.
    """
    for path, entry in tree.items():
        if not path.startswith(prefix):
            continue
        relative_path = path.removeprefix(prefix)
        if isinstance(entry, Symlink):
            target_path = resolve_symlinks(tree, path) or path
            entry = tree.get(target_path, entry)
            if isinstance(entry, Symlink):  # The target is a nonempty directory, or is missing.
                is_cycle = f"{path}/".startswith(f"{target_path}/")
                target_files: list[tuple[str, File]] = []
                if not is_cycle and depth < _MAX_DIRECTORY_SYMLINK_DEPTH:
                    target_files += _expand_symlinks(tree, f"{target_path}/", depth + 1)
                if not target_files:
                    raise CannpkgError(
                        f"{path} links to {entry.target}, which cannot be copied into a wheel. "
                        "Replace the symlink with its target, or remove it."
                    )
                for child_path, file in target_files:
                    yield f"{relative_path}/{child_path}", file
        if isinstance(entry, File):
            yield relative_path, entry
