"""Imports package-wide settings from CMake: the name, SoCs and host options."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cann_bench_pkg.scaffold.cmake_parser import CMakeCall, is_true
from cann_bench_pkg.scaffold.cmake_presets import PRESETS_FILENAME
from cann_bench_pkg.scaffold.config_builder import ConfigBuilder
from cann_bench_pkg.scaffold.vendor_settings import SOURCE_VARIABLE, VENDOR_VARIABLES
from cann_bench_pkg.util.text import format_truncated_list

# For each variable: the only value that cannpkg supports, and the reason.
_FIXED_VARIABLES = frozendict(
    {
        "ENABLE_BINARY_PACKAGE": (True, "kernels are always compiled"),
        "ENABLE_CROSS_COMPILE": (False, "host code is built for the build machine"),
        "ASCEND_PACK_SHARED_LIBRARY": (False, "cannpkg writes a .run installer and a wheel"),
    }
)
_IGNORED_VARIABLE_PATTERN = re.compile(
    "ENABLE_TEST|ASCEND_PYTHON_EXECUTABLE|CMAKE_INSTALL_PREFIX|CMAKE_CROSS_PLATFORM_COMPILER"
    "|INSTALL_PATH|ENABLE_CPACK|ASCEND_AUTOGEN_PATH"
)
_SCOPE_KEYWORDS = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
_FLAG_PREFIX_BY_OPTION_KIND = frozendict(
    {
        "include_directories": "-I",
        "compile_definitions": "-D",
        "definitions": "",
        "compile_options": "",
        "link_directories": "-L",
        "link_libraries": "",
    }
)
_TABLE_BY_LIBRARY_TYPE = frozendict(
    {
        **dict.fromkeys(("TILING", "ACLNN", "GRAPH"), "host"),
        **dict.fromkeys(("TF_PLUGIN", "ONNX_PLUGIN"), "framework"),
    }
)
_TABLE_BY_TEMPLATE_TARGET = frozendict(
    {
        **dict.fromkeys(("cust_optiling", "cust_op_proto", "cust_opapi"), "host"),
        **dict.fromkeys(("cust_tf_parsers", "cust_onnx_parsers"), "framework"),
    }
)
# The options that the toolkits add automatically.
_TOOLKIT_OPTION_PATTERN = re.compile(
    r"intf_pub|exe_graph|register|tiling_api|rt2_registry|nnopbase|ascendcl|opapi|graph"
    r"|-Wl,--(no-)?whole-archive|-fvisibility=hidden|OP_(PROTO|TILING)_LIB|google=ascend_private"
    r"|(-[IL])?\$(ENV)?\{(ASCEND_|ALL_\w+_INCLUDE_DIRS).*"
)
# Commands that cannpkg replaces, or that do not affect the package.
_IGNORED_COMMAND_PATTERN = re.compile(
    r"cmake_\w+|project|set|unset|list|string|math|option|message|continue|break|include|return|install"
    r"|[gs]et_\w+|file|aux_source_directory|add_subdirectory|add_dependencies|find_program"
    r"|opbuild|add_kernels_compile|add_(ops|npu|bin)_\w+|npu_op_(?!device)\w+|register_\w+"
    r"|add_(all_)?modules_sources|add_\w+_sources|add_op\w+_modules"
)
_USER_MODULE_PATTERN = re.compile(
    r"(?!.*\b(config|func|intf|ascend|python|torch|torch_npu)\.cmake).*\.cmake"
)
# Identifies a build step of the project templates by one of its first two arguments.
_TEMPLATE_ARGUMENT_PATTERN = re.compile(
    r"ASC|(cust_\w+|optiling_compat|modify_vendor|gen_version_info|_C|\w+_obj)|.*/scripts/install.sh"
)


def import_package_settings(
    builder: ConfigBuilder, presets: Mapping[str, str], calls: Sequence[CMakeCall]
) -> None:
    table_by_target = dict(_TABLE_BY_TEMPLATE_TARGET)
    unsupported_call_locations: dict[str, list[str]] = defaultdict(list)
    for name, value in presets.items():
        _import_or_report_variable(builder, PRESETS_FILENAME, name, value)
    for call in calls:
        option_kind = call.name.removeprefix("target_").removeprefix("add_")
        is_option_call = option_kind in _FLAG_PREFIX_BY_OPTION_KIND
        is_top_level = not call.directory
        match call.name, call.arguments:
            case "project", (_, *_) if is_top_level:
                builder.version = next(iter(call.get_values("VERSION")), None)
            case "set", (name, *values) if (
                is_top_level and call.is_unconditional and name not in presets
            ):
                if "CACHE" in values:
                    values = values[: values.index("CACHE")]
                _import_variable(builder, call.location, name, ";".join(values))
            case "npu_op_package", (_, *_):
                _import_package_call(builder, call)
            case "npu_op_library", (target, library_type, *_) if (
                library_type in _TABLE_BY_LIBRARY_TYPE
            ):
                table_by_target[target] = _TABLE_BY_LIBRARY_TYPE[library_type]
            case "npu_op_code_gen", _:
                options = call.get_values("COMPILE_OPTIONS")
                _import_options(builder, call, "host", "compile_options", options)
            case _, (target, *arguments) if is_option_call and call.name.startswith("target_"):
                if target in table_by_target:
                    _import_options(builder, call, table_by_target[target], option_kind, arguments)
            case _ if is_option_call:
                _import_options(builder, call, "host", option_kind, call.arguments)
            case "include", (path, *_) if _USER_MODULE_PATTERN.fullmatch(path):
                module_path = builder.resolve_path(call.directory, path)
                builder.report_untranslated(call.location, f"{module_path} was not read")
            case "file", ("DOWNLOAD", *_):
                unsupported_call_locations["file(DOWNLOAD)"].append(call.location)
            case _ if not _IGNORED_COMMAND_PATTERN.fullmatch(call.name):
                if not any(map(_TEMPLATE_ARGUMENT_PATTERN.fullmatch, call.arguments[:2])):
                    unsupported_call_locations[f"{call.name}()"].append(call.location)
    for name, locations in unsupported_call_locations.items():
        builder.report_untranslated(
            format_truncated_list(locations, 3), f"{name} has no equivalent setting"
        )


def _import_or_report_variable(
    builder: ConfigBuilder, location: str, name: str, value: str
) -> None:
    is_recognized = _import_variable(builder, location, name, value)
    if not is_recognized and not _IGNORED_VARIABLE_PATTERN.fullmatch(name):
        builder.report_untranslated(location, f"{name} has no equivalent setting")


def _import_variable(builder: ConfigBuilder, location: str, name: str, value: str) -> bool:
    """Import one variable. Return whether `name` is a variable of CANN's project templates."""
    if name in (SOURCE_VARIABLE, *VENDOR_VARIABLES):
        return True  # `import_vendor_settings` imports these.
    if name == "ASCEND_COMPUTE_UNIT":
        soc_names = builder.resolve_soc_names(location, filter(None, value.split(";")))
        builder.extend_list(("socs",), soc_names)
    elif name == "ASCEND_CANN_PACKAGE_PATH":
        builder.report_untranslated(
            location, f"{name}: source that toolkit's set_env.sh, or pass --toolkit={value}"
        )
    elif name == "CMAKE_BUILD_TYPE":
        if value not in ("Release", ""):
            builder.report_untranslated(
                location,
                f"{name} is {value}: host code is optimised, unless `host.flags` disables that",
            )
    elif name in _FIXED_VARIABLES:
        supported_value, reason = _FIXED_VARIABLES[name]
        if is_true(value) != supported_value:
            builder.report_untranslated(location, f"{name} is {value}, but {reason}")
    else:
        return False
    return True


def _import_package_call(builder: ConfigBuilder, call: CMakeCall) -> None:
    package_types = call.get_values("TYPE")
    if package_types != ["RUN"]:
        builder.report_untranslated(
            call.location,
            f"TYPE {' '.join(package_types)}: cannpkg writes a .run installer and a wheel",
        )
    settings = call.get_values("CONFIG")
    for name, value in zip(settings[::2], settings[1::2], strict=False):
        if name == "PACKAGE_NAME":
            builder.name = value
        else:
            _import_or_report_variable(builder, call.location, name, value)


def _import_options(
    builder: ConfigBuilder,
    call: CMakeCall,
    table_name: str,
    option_kind: str,
    arguments: Sequence[str],
) -> None:
    prefix = _FLAG_PREFIX_BY_OPTION_KIND[option_kind]
    options = [
        argument
        for argument in arguments
        if argument not in _SCOPE_KEYWORDS and not _TOOLKIT_OPTION_PATTERN.fullmatch(argument)
    ]
    if options and not call.is_unconditional:
        builder.report_untranslated(
            call.location, f"{call.name}() is conditional: {' '.join(options)}"
        )
    elif option_kind.startswith("link_"):
        for option in options:
            if "$" in option:
                builder.report_untranslated(
                    call.location, f"{option} can be evaluated only by CMake"
                )
                continue
            is_library_file = "/" in option and not option.startswith("-")
            if option_kind == "link_directories" or is_library_file:
                option = builder.resolve_path(call.directory, option)
            builder.extend_list((table_name, "libraries"), [prefix + option])
    else:
        flags = [prefix + option.removeprefix(prefix) for option in options]
        builder.add_compile_options((table_name,), call.location, call.directory, flags)
