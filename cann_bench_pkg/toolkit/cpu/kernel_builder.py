"""Builds an Ascend C kernel as a host shared object, instead of a device binary."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.engine import (
    GENERATED_DIRECTORY,
    Action,
    Command,
    DirectoryInput,
    Input,
    Output,
    PythonStep,
)
from cann_bench_pkg.project.kernel_sources import select_kernel_source
from cann_bench_pkg.project.model import DISABLE_AUTO_SYNC_FLAG, Operator, Options
from cann_bench_pkg.soc import AICORE_VERSIONS, Soc
from cann_bench_pkg.toolkit.cpu.device_code.check import (
    CHECKS_VARIABLE,
    CPU_DEBUG_MACROS,
)
from cann_bench_pkg.toolkit.cpu.host_compiler import UNSUPPORTED_API_HINT, HostCompiler
from cann_bench_pkg.toolkit.cpu.kernel_entry import (
    ENTRY_FILE,
    PREPROCESSED_FILE,
    TILING_STRUCTS_HEADER,
    KernelEntry,
    check_kernel,
    write_entry_file,
    write_kernel_metadata,
)
from cann_bench_pkg.toolkit.cpu.kernel_headers import load_core_sources, load_kernel_headers
from cann_bench_pkg.toolkit.cpu.kernel_warnings import select_warning_flags
from cann_bench_pkg.toolkit.cpu.tiling_structs import TilingStructs, plan_tiling_structs
from cann_bench_pkg.toolkit.protocol import BuildContext
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.kernel_keys import build_simplified_keys, build_tensor_defines
from cann_bench_pkg.vendor_tree.variants import Variant

_HEADER_DIRECTORY = f"{GENERATED_DIRECTORY}/kernel"
_CORE_DIRECTORY = f"{GENERATED_DIRECTORY}/kernel-core"
_CORE_OBJECT = f"{GENERATED_DIRECTORY}/kernel-core.o"

_COMMON_FLAGS = (
    *("-std=gnu++17", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-pipe"),
    # Kernels use type punning, and rely on signed integer wraparound.
    *("-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off"),
    *("-isystem", _HEADER_DIRECTORY),
)
# Kernels are not optimised, because the hot loops are in the kernel core. Their line tables locate
# a crash. For DWARF 5, some versions of addr2line name the wrong file.
_KERNEL_FLAGS = (*_COMMON_FLAGS, "-gdwarf-4", "-g1")
# The compile step reports the preprocessor's warnings, so the scan does not.
_SCAN_FLAGS = ("-DCANNPKG_SCAN", "-E", "-w")
# -O2 takes half as long again to compile, and its vectorised loops are no faster.
_CORE_FLAGS = (
    *_COMMON_FLAGS,
    *("-O1", "-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math"),
    *("-ffunction-sections", "-fdata-sections", "-c"),
)
_LINK_FLAGS = (_CORE_OBJECT, "-shared", "-pthread", "-Wl,--gc-sections,--as-needed,-z,defs", "-ldl")

# Sources test one of these macros to exclude a <<< >>> launcher from CPU builds.
_CPU_DEBUG_DEFINES = tuple(f"-D{name}=1" for name in CPU_DEBUG_MACROS)
_PREPROCESSOR_OPTIONS = ("-D", "-U", "-I", "-include", "-isystem", "-iquote")


class KernelBuilder:
    def __init__(
        self, context: BuildContext, compiler: Compiler, host_compiler: HostCompiler
    ) -> None:
        self._project = context.project
        self._compiler = compiler
        self._is_check_enabled = os.environ.get(CHECKS_VARIABLE) != "0"
        self._tiling_structs = {
            operator.type: plan_tiling_structs(context.project, operator, host_compiler)
            for operator in context.project.operators
        }

    def plan_prerequisites(self) -> list[Action]:
        """The actions that kernels depend on, and that do not depend on `op_build`."""
        header_actions = (
            structs.header.action for structs in self._tiling_structs.values() if structs
        )
        return [self._core_object.action, *header_actions]

    def plan_kernel(self, soc: Soc, operator: Operator, variant: Variant) -> Action:
        op = variant.op
        (node,) = variant.param["op_list"]
        label = f"kernel {op.type} {variant.label} {soc.name}"
        source = select_kernel_source(self._project, operator, soc.name, op.op_file, op.entry)
        structs = self._tiling_structs[operator.type]
        tensors = {
            "INPUT": _list_dtypes_and_formats(node["inputs"]),
            "OUTPUT": _list_dtypes_and_formats(node["outputs"]),
        }
        registered_structs = structs.registered_structs if structs else None
        options = operator.kernels[soc.name].options
        has_auto_sync = DISABLE_AUTO_SYNC_FLAG not in options.compile_flags
        entry = KernelEntry(op.type, op.entry, source, tensors, registered_structs, has_auto_sync)

        flags = [*_KERNEL_FLAGS, *_iter_soc_defines(soc), *build_tensor_defines(variant)]
        has_launcher = b"<<<" in self._project.sources.read_file(source).read_bytes()
        if has_launcher:
            flags += _CPU_DEBUG_DEFINES
        flags += _select_portable_flags(options)

        generated: dict[str, Input] = {
            _HEADER_DIRECTORY: load_kernel_headers(),
            _CORE_OBJECT: self._core_object,
        }
        if structs:
            generated[TILING_STRUCTS_HEADER] = structs.header
        scan_flags = ("-include", "kernel_operator.h", *flags, *_SCAN_FLAGS)
        scan_action = self._compiler.create_action(label, [source], scan_flags, PREPROCESSED_FILE)
        compile_action = self._compiler.create_action(
            label,
            [source],
            (*flags, *select_warning_flags(options.compile_flags), "-DCANNPKG_KERNEL"),
            f"{variant.name}.o",
            generated=generated,
            link_flags=_LINK_FLAGS,
        )
        check_step = PythonStep(check_kernel, (soc.npu_arch, has_launcher))
        metadata_arguments = (variant.name, entry.argument_count, _build_support_info(variant))
        editor_command = (
            *compile_action.compile_commands[source],
            *_get_editor_flags(op.type, structs),
        )
        return replace(
            compile_action,
            steps=(
                *scan_action.steps,
                *([check_step] if self._is_check_enabled else []),
                PythonStep(write_entry_file, (entry,)),
                _replace_source(compile_action, old_source=source, new_source=ENTRY_FILE),
                PythonStep(write_kernel_metadata, metadata_arguments),
            ),
            outputs=(f"{variant.name}.o", f"{variant.name}.json"),
            hints=(UNSUPPORTED_API_HINT,),
            estimated_seconds=0.2,
            compile_commands={source: editor_command},
        )

    @cached_property
    def _core_object(self) -> Output:
        """One translation unit, so that the headers are parsed once."""
        source = f"{_CORE_DIRECTORY}.cpp"
        files = load_core_sources()
        directory_name = posixpath.basename(_CORE_DIRECTORY)
        lines = [f'#include "{directory_name}/{name}"\n' for name in files if name.endswith(".cpp")]
        generated: dict[str, Input] = {
            source: File.from_content("".join(lines)),
            _CORE_DIRECTORY: DirectoryInput(files),  # A directory is not scanned.
            _HEADER_DIRECTORY: load_kernel_headers(),
        }
        action = self._compiler.create_action(
            "compile the CPU kernel core", [source], _CORE_FLAGS, "core.o", generated=generated
        )
        return replace(action, estimated_seconds=3).get_output("core.o")


def _replace_source(action: Action, *, old_source: str, new_source: str) -> Command:
    """Return the only command of `action`, changed to compile `new_source`."""
    (command,) = action.steps
    assert isinstance(command, Command)
    argv = tuple(
        new_source if argument.removeprefix("./") == old_source else argument
        for argument in command.argv
    )
    return replace(command, argv=argv)


def _get_editor_flags(op_type: str, structs: TilingStructs | None) -> tuple[str, ...]:
    """The flags that let an editor parse the kernel source without the generated entry file."""
    if not structs:
        return ("-DREGISTER_TILING_DEFAULT(...)=using CANNPKG_TILING = __VA_ARGS__",)
    struct_name = structs.registered_structs.get(op_type, "void")
    return (
        *("-include", "kernel_operator.h", "-include", TILING_STRUCTS_HEADER),
        f"-DCANNPKG_TILING={struct_name}",
    )


def _iter_soc_defines(soc: Soc) -> Iterator[str]:
    yield f"-D__NPU_ARCH__={soc.npu_arch}"
    if version := AICORE_VERSIONS.get(soc.npu_arch):
        yield f"-D__CCE_AICORE__={version}"
        if soc.split_cores:
            yield f"-D__DAV_C{version}_VEC__"


def _select_portable_flags(options: Options) -> Iterator[str]:
    """The preprocessor and C++2x flags. Warning flags are selected separately."""
    flags = iter(options.compile_flags)
    for flag in flags:
        if flag in _PREPROCESSOR_OPTIONS:
            yield flag
            yield next(flags, "")
        elif flag.startswith((*_PREPROCESSOR_OPTIONS, "-std=c++2", "-std=gnu++2")):
            yield flag


def _list_dtypes_and_formats(entries: Sequence[Any]) -> list[tuple[str, str]]:
    # The entry of a dynamic tensor is a list of one item.
    tensors = (entry[0] if isinstance(entry, list) else entry for entry in entries)
    return [(tensor["dtype"], tensor["format"]) for tensor in tensors]


def _build_support_info(variant: Variant) -> dict[str, object]:
    (node,) = variant.param["op_list"]
    signature = {kind: node[kind] for kind in ("inputs", "outputs", "attrs") if kind in node}
    return {
        "implMode": "high_performance",
        "int64Mode": False,
        "simplifiedKeyMode": 0,
        "simplifiedKey": build_simplified_keys(variant),
        "optionalInputMode": "gen_placeholder",
        "optionalOutputMode": "gen_placeholder",
        # Only CANN's graph mode reads this key, so it need not equal the digest from `opc`.
        "staticKey": File.from_content(repr(signature)).sha256,
        **signature,
        "opMode": "dynamic",
        "deterministic": "ignore",
    }
