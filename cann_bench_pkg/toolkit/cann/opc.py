"""Plans the compilation of one kernel variant by the kernel driver, `opc` or `asc_opc`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from cann_bench_pkg.cxx.flag_inputs import FlagInputs
from cann_bench_pkg.engine.action import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    Input,
    Output,
    PythonStep,
)
from cann_bench_pkg.engine.read_tracing import ReadTracer
from cann_bench_pkg.project.kernel_sources import select_kernel_source
from cann_bench_pkg.project.model import Operator, Project
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.toolkit.cann.adapters import stage_adapter
from cann_bench_pkg.toolkit.cann.flag_expansion import list_relative_include_directories
from cann_bench_pkg.toolkit.cann.installation import LOG_VARIABLES, Installation
from cann_bench_pkg.toolkit.cann.kernel_options import KernelOptions, split_kernel_flags
from cann_bench_pkg.toolkit.cann.opbase_headers import find_opbase_headers
from cann_bench_pkg.toolkit.cann.python_binding import PYTHON_COMMAND
from cann_bench_pkg.toolkit.cann.template_inputs import get_template_input
from cann_bench_pkg.toolkit.kernel_verification import verify_kernel
from cann_bench_pkg.toolkit.tiling_layout import collect_tiling_layout
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.kernel_keys import build_tensor_defines
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, format_ops_info_ini
from cann_bench_pkg.vendor_tree.variants import Variant

STAGED_VENDOR_DIRECTORY = f"{GENERATED_DIRECTORY}/customize"
"""The directory for the part of the vendor tree that the driver reads.

`asc_opc` loads only `<adapter directory>/../customize/.../liboptiling.so`, and fails if it cannot.
If the directory has another name, it loads every vendor's tiling library and ignores errors."""

_ADAPTER_INPUT_PATH = f"{GENERATED_DIRECTORY}/adapter"
_NO_TILING_KEY_MESSAGE = "None of the given tiling keys are in the supported list"
_TILING_HINT = (
    "OSError occurred|do not registe tiling struct",
    "The compiler could not read the operator's tiling data from the tiling library. Register it "
    "with REGISTER_TILING_DATA_CLASS, and list every library that the host code needs.",
)
_DRIVER_VARIABLES: Mapping[str, str | None] = frozendict(
    {
        # This is the only entry, so that the driver cannot use an installed vendor instead.
        "ASCEND_CUSTOM_OPP_PATH": f"{WORK_PLACEHOLDER}/{STAGED_VENDOR_DIRECTORY}",
        **LOG_VARIABLES,
        "HI_PYTHON": PYTHON_COMMAND,
        "TILINGKEY_PAR_COMPILE": "1",
        # These are unset because the engine controls the number of concurrent compilers.
        "MAKEFLAGS": None,
        "ASCENDC_PAR_COMPILE_JOB": None,
        "TILINGKEY_PARALLEL_JOB": None,
    }
)


@dataclass(frozen=True)
class KernelCode:
    """The inputs that all variants of one operator on one SoC share, except the adapter."""

    source: str
    options: KernelOptions
    inputs: Mapping[str, File]
    opbase_headers: Mapping[str, File]
    tracers: tuple[ReadTracer, ...]

    @classmethod
    def from_operator(
        cls, cann: Installation, project: Project, soc: Soc, operator: Operator, op: OpInfo
    ) -> Self:
        source = select_kernel_source(project, operator, soc.name, op.op_file, op.entry)
        flags = operator.kernels[soc.name].options.compile_flags
        options = split_kernel_flags(flags, op.type, project.root, cann.root)
        tiling = collect_tiling_layout(project, operator)
        flag_inputs = FlagInputs(project.sources)
        scan_flags = cann.build_scan_flags(
            flag_inputs.expand_compiler_flags(options.compiler_flags)
        )
        opbase_headers = find_opbase_headers(cann, project.sources, source, scan_flags)
        sources = project.sources.collect_include_closure([source], scan_flags)
        inputs = {
            **tiling.files,
            **sources,
            **flag_inputs.files,
            **{f"{GENERATED_DIRECTORY}/{path}": file for path, file in opbase_headers.items()},
            f"{GENERATED_DIRECTORY}/tiling-data": File.from_content(
                json.dumps([tiling.registrations, tiling.flags])
            ),
            f"{GENERATED_DIRECTORY}/ops-info": File.from_content(
                format_ops_info_ini({op.type: op})
            ),
        }
        return cls(
            source, options, inputs, opbase_headers, cann.create_kernel_tracers(sources.values())
        )


def compile_kernel(
    cann: Installation,
    soc: Soc,
    variant: Variant,
    code: KernelCode,
    adapter: Output,
    staged_vendor_files: Mapping[str, Input],
) -> Action:
    """Return the action that compiles `variant`.

    `staged_vendor_files` are not in the cache key, because `code.inputs` contains every part of
    them that affects this operator.
    """
    op = variant.op
    options = code.options
    adapter_path = f"{GENERATED_DIRECTORY}/dynamic/{op.type}.py"
    param_path = f"{GENERATED_DIRECTORY}/{variant.name}_param.json"
    relocatable_flags = options.relocatable_flags if variant.relocatable else ()
    command = cann.create_command(
        cann.get_program_path(cann.driver),
        f"{WORK_PLACEHOLDER}/{adapter_path}",
        f"--main_func={op.entry}",
        f"--input_param={WORK_PLACEHOLDER}/{param_path}",
        f"--soc_version={soc.opc_chip}",
        f"--output={WORK_PLACEHOLDER}/{OUTPUT_DIRECTORY}",
        "--impl_mode=high_performance,optional",
        "--simplified_key_mode=0",
        "--op_mode=dynamic",
        *options.driver_flags,
        *relocatable_flags,
        env={
            **cann.compiler_variables,
            **_DRIVER_VARIABLES,
            "BUILD_KERNEL_SRC": os.path.join(WORK_PLACEHOLDER, code.source),
            "BIN_FILENAME_HASHED": "1" if cann.driver == "asc_opc" else None,
        },
        cwd=f"{GENERATED_DIRECTORY}/opc",
        skip_marker=_NO_TILING_KEY_MESSAGE if options.selects_tiling_keys else None,
        tracers=code.tracers,
    )
    return Action(
        f"kernel {op.type} {variant.label} {soc.name}",
        (
            PythonStep(stage_adapter, (_ADAPTER_INPUT_PATH, adapter_path)),
            command,
            PythonStep(verify_kernel, (variant.name,)),
        ),
        inputs={
            **code.inputs,
            **get_template_input("enter.sh"),
            _ADAPTER_INPUT_PATH: adapter,
            param_path: File.from_content(variant.param_json),
        },
        outputs=(f"{variant.name}.o", f"{variant.name}.json"),
        order_only_inputs=staged_vendor_files,
        tools=(cann.kernel_tool,),
        directories=list_relative_include_directories(options.compiler_flags),
        hints=(_TILING_HINT,),
        compile_commands={code.source: _build_parse_command(cann, variant, code)},
    )


def _build_parse_command(cann: Installation, variant: Variant, code: KernelCode) -> tuple[str, ...]:
    """Return the command with which an editor parses `code.source`, for compile_commands.json."""
    include_directories = (*cann.device_include_directories, *cann.opbase_directories)
    return (
        cann.get_program_path("bisheng"),
        "-std=c++17",
        *build_tensor_defines(variant),
        *code.options.compiler_flags,
        *(f"-I{directory}" for directory in include_directories),
        code.source,
    )
