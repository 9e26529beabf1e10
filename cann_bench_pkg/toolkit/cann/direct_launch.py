"""Compiles direct-launch kernels, and provides CANN's options for the torch extension."""

from collections.abc import Sequence
from pathlib import Path

from cann_bench_pkg.cxx.flag_inputs import FlagInputs
from cann_bench_pkg.engine.action import OUTPUT_DIRECTORY, WORK_PLACEHOLDER, Action, Output
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.model import Options, Project
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.toolkit.cann.flag_expansion import (
    expand_device_flags,
    list_relative_include_directories,
)
from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.toolkit.cann.template_inputs import get_template_input

_BISHENG_FLAGS = ("-xasc", "-std=gnu++17", "-O3", "-DNDEBUG", "-fPIC")
_INCLUDE_DIRECTORIES = (
    "include",
    "include/aclnn",
    "compiler/tikcpp/include",
    "compiler/ascendc/include/basic_api/impl",
    "compiler/ascendc/include/basic_api/interface",
    "compiler/ascendc/include/highlevel_api/impl",
    "compiler/ascendc/include/highlevel_api/tiling",
    "compiler/ascendc/impl/aicore/basic_api",
)
# bisheng links these implicitly for its objects, and g++ does not. The static archive comes first.
_LAUNCH_LIBRARIES = (
    *("ascendc_runtime", "ascendcl", "acl_rt", "runtime", "profapi", "unified_dlog", "ascendalog"),
    *("mmpa", "ascend_dump", "c_sec", "error_manager", "ge_common_base"),
)
_LIBRARIES = (*_LAUNCH_LIBRARIES, "nnopbase", "opapi", "platform", "register", "tiling_api")
_OLD_COMPILER_HINT = (
    "(?:unsupported|unknown) .*--npu-arch|language not recognized",
    "This CANN's bisheng cannot compile direct-launch kernels. Use CANN 8.5 or later.",
)


def get_extension_options(cann: Installation) -> Options:
    return Options(
        includes=cann.find_directories(*_INCLUDE_DIRECTORIES),
        libraries=(f"-L{cann.root}/lib64", *filter(cann.has_library, _LIBRARIES), "dl"),
    )


def plan_direct_kernel(
    cann: Installation, project: Project, socs: Sequence[Soc], source: str, options: Options
) -> Output:
    """Compile `source` without a depfile, because bisheng's depfiles list nonexistent headers."""
    if len({soc.npu_arch for soc in socs}) > 1:
        raise UsageError(
            f"{source} launches kernels directly, so it is compiled for one architecture, but "
            f"{' and '.join(soc.name for soc in socs)} do not share one. Build a wheel for each."
        )
    architecture = f"dav-{socs[0].npu_arch}"
    options += Options(includes=get_extension_options(cann).includes)
    flags = expand_device_flags(options.compile_flags, project.root, cann.root)
    flag_inputs = FlagInputs(project.sources)
    arguments = flag_inputs.expand_compiler_flags(flags)
    sources = project.sources.collect_include_closure([source], cann.build_scan_flags(arguments))
    compiler_path = cann.get_program_path("bisheng")
    argv = (compiler_path, f"--npu-arch={architecture}", *_BISHENG_FLAGS, *flags)
    object_name = f"{Path(source).stem}.o"
    command = cann.create_command(
        *argv,
        f"-ffile-prefix-map={WORK_PLACEHOLDER}=.",
        "-c",
        source,
        "-o",
        f"{OUTPUT_DIRECTORY}/{object_name}",
        env=cann.compiler_variables,
        tracers=cann.create_kernel_tracers(sources.values()),
    )
    return Action(
        f"compile {source} for {architecture}",
        (command,),
        inputs={**sources, **flag_inputs.files, **get_template_input("enter.sh")},
        outputs=(object_name,),
        tools=(cann.kernel_tool,),
        directories=list_relative_include_directories(arguments),
        hints=(_OLD_COMPILER_HINT,),
        compile_commands={source: (*argv, source)},
    ).get_output(object_name)
