"""The Python steps of a kernel's build, which run between and after the compiler commands.

As `opc` does, the build preprocesses a kernel to extract its tiling struct and keys, then compiles
it inside a generated file that calls the entry function.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.engine import GENERATED_DIRECTORY, OUTPUT_DIRECTORY
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cpu.device_code.check import check_device_code
from cann_bench_pkg.toolkit.cpu.macro_calls import iter_macro_calls, parse_integer
from cann_bench_pkg.toolkit.cpu.tiling_keys import VariantTensors, parse_templated_keys
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import render_template

PREPROCESSED_FILE = "scanned.ii"
ENTRY_FILE = "cannpkg-entry.cpp"
TILING_STRUCTS_HEADER = f"{GENERATED_DIRECTORY}/tiling_structs.h"

_DIRECTIVE_PATTERN = re.compile(r"^#.*", re.MULTILINE)
_TEMPLATE_PATTERN = re.compile(r"\btemplate\s*<")
_PLAIN_SPECIFIERS_PATTERN = re.compile(r'(extern\s*"C"|__aicore__|\s)*')


@dataclass(frozen=True)
class KernelEntry:
    op_type: str
    name: str
    source: str
    tensors: VariantTensors
    registered_structs: Mapping[str, str] | None
    """The tiling structs of the host code, by registered name. None if it declares none."""
    has_auto_sync: bool
    """Whether the device compiler would insert the barriers and events that it can infer."""

    @property
    def argument_count(self) -> int:
        """The tensors, the workspace and the tiling data."""
        return sum(map(len, self.tensors.values())) + 2


def check_kernel(working_directory: Path, npu_arch: int, has_cpu_debug_macros: bool) -> None:
    text = _read_preprocessed_text(working_directory)
    check_device_code(working_directory, text, npu_arch, has_cpu_debug_macros=has_cpu_debug_macros)


def write_entry_file(working_directory: Path, entry: KernelEntry) -> None:
    code = _DIRECTIVE_PATTERN.sub("", _read_preprocessed_text(working_directory))
    _require_output(working_directory, PREPROCESSED_FILE).unlink()

    prefixes = [
        _get_declaration_prefix(code, match.start()) for match in re.finditer("__global__", code)
    ]
    is_template = any(_TEMPLATE_PATTERN.search(prefix) for prefix in prefixes)
    # If `__global__` starts each declaration, a macro of that name can change the linkage and add
    # a template parameter.
    can_redefine_global = all(_PLAIN_SPECIFIERS_PATTERN.fullmatch(prefix) for prefix in prefixes)
    text = render_template(
        "cpu/kernel_entry.cpp.j2",
        entry=entry,
        can_redefine_global=can_redefine_global,
        plain_keys=_find_plain_keys(code) if can_redefine_global else [],
        templated_keys=parse_templated_keys(code, entry.tensors) if is_template else None,
        kernel_struct=_find_kernel_struct(code),
        tiling_structs_header=TILING_STRUCTS_HEADER,
    )
    (working_directory / ENTRY_FILE).write_text(text, encoding="utf-8", errors="surrogateescape")


def _read_preprocessed_text(working_directory: Path) -> str:
    path = _require_output(working_directory, PREPROCESSED_FILE)
    return path.read_text(encoding="utf-8", errors="replace")


def _require_output(working_directory: Path, name: str) -> Path:
    path = working_directory / OUTPUT_DIRECTORY / name
    if not path.is_file():
        raise CannpkgError(
            f"the compiler reported success but did not write {name}. Check that $CXX is a C++ "
            "compiler."
        )
    return path


def _get_declaration_prefix(code: str, position: int) -> str:
    """The text from the start of the enclosing declaration to `position`."""
    start = max(code.rfind(delimiter, 0, position) for delimiter in ";{}") + 1
    return code[start:position]


def _find_kernel_struct(code: str) -> str | None:
    """The tiling struct in the kernel's first `REGISTER_TILING_DEFAULT`, if there is one."""
    call = next(iter_macro_calls(code, "REGISTER_TILING_DEFAULT"), None)
    return ", ".join(call.arguments) if call else None


def _find_plain_keys(code: str) -> list[int]:
    """The tiling keys that the kernel tests for. Empty if any is not an integer literal."""
    calls = iter_macro_calls(code, "TILING_KEY_(?:IS|LIST)")
    arguments = [argument for call in calls for argument in call.arguments]
    keys = [key for key in map(parse_integer, arguments) if key is not None]
    return sorted(set(keys)) if len(keys) == len(arguments) else []


def write_kernel_metadata(
    working_directory: Path, name: str, argument_count: int, support_info: Mapping[str, object]
) -> None:
    """Write `<name>.json` with the fields that `opc` gives a vector kernel."""
    metadata = {
        "binFileName": name,
        "binFileSuffix": ".o",
        "blockDim": -1,
        "coreType": "VectorCore",
        "intercoreSync": 0,
        "kernelName": name,
        "magic": "CANNPKG_CPU_SHARED_OBJECT",
        "parameters": [None] * (argument_count - 1),
        "sha256": File.from_path(_require_output(working_directory, f"{name}.o")).sha256,
        "workspace": {"num": 1, "size": [-1], "type": [0]},
        "supportInfo": support_info,
    }
    metadata_path = working_directory / OUTPUT_DIRECTORY / f"{name}.json"
    metadata_path.write_text(json.dumps(metadata, indent=4))
