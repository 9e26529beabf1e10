"""Classifies a C++ source file by its content."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cached_property

from cann_bench_pkg.cxx.include_directives import iter_directive_includes, parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.cxx.lexer import mask_literals
from cann_bench_pkg.cxx.parsed_source import ParsedSource
from cann_bench_pkg.project.file_listing import SOURCE_SUFFIXES
from cann_bench_pkg.project.model import Framework


class SourceRole(Enum):
    HOST = auto()
    API = auto()
    KERNEL = auto()
    TORCH = auto()
    FRAMEWORK = auto()
    AI_CPU = auto()
    PROGRAM = auto()
    UNKNOWN = auto()


ROLE_BY_DIRECTORY_NAME = frozendict(
    {
        "op_host": SourceRole.HOST,
        "op_api": SourceRole.API,
        "op_kernel": SourceRole.KERNEL,
        "op_plugin": SourceRole.TORCH,
        "framework": SourceRole.FRAMEWORK,
        "op_graph": SourceRole.UNKNOWN,
        "op_kernel_aicpu": SourceRole.AI_CPU,
        "cpukernel": SourceRole.AI_CPU,
    }
)
"""The fallback role of a source whose content matches no pattern."""


def _compile_pattern(keyword: str, suffix: str) -> re.Pattern[str]:
    """Match `keyword` at the start of an identifier, followed by the regex `suffix`.

    The pattern starts with literal text, which `re` finds many times faster than a lookbehind.
    """
    return re.compile(rf'{keyword}(?<![\w"]{keyword}){suffix}')


# Only a match in which every group took part counts. A pattern that fails after a long span
# consumes the span instead, so that the search stays linear.
_FIRST_ARGUMENT = r"\s*+\(\s*+(\w++)"
_QUOTED_ARGUMENT = r'\s*+\(\s*+"?(\w++)'
_FUNCTION_BODY = r"\s*+\((?:[^;{}]*\)\s*+(\{)|[^;{}]*+)"
_OP_ADD_PATTERN = _compile_pattern("OP_ADD", _FIRST_ARGUMENT)
_IMPL_OP_PATTERN = _compile_pattern("IMPL_OP", rf"(?:_OPTILING|_INFERSHAPE)?{_FIRST_ARGUMENT}")
_TILING_TEMPLATE_PATTERN = _compile_pattern(
    "REGISTER_", rf"(?:OPS_)?TILING_TEMPLATE\w*+{_QUOTED_ARGUMENT}"
)
_TILING_PATTERN = _compile_pattern(
    "IMPL_OP", rf"(?:_OPTILING)?{_FIRST_ARGUMENT}\s*+\)(?:[^;]*?\.\s*+(Tiling)\s*+\(|[^;]*+)"
)
_DEVICE_TILING_PATTERN = _compile_pattern("DEVICE_IMPL_OP_OPTILING", _FIRST_ARGUMENT)
_HOST_FUNCTION_PATTERN = _compile_pattern("graphStatus", rf"\s++(\w++){_FUNCTION_BODY}")
_CALLBACK_PATTERN = _compile_pattern(
    "Set", r"(?:Tiling|Infer\w++|CheckSupport|OpSelectFormat)\s*+\([\s&]*+(?:\w*+::)*+(\w++)"
)
_KERNEL_ENTRY_PATTERN = _compile_pattern(
    "__global__", r"(?:[^;{}]*?\bvoid\s++(?:__\w+__\s++)*+(\w++)\s*+\(|[^;{}]*+)"
)
_LAUNCH_PATTERN = re.compile(r"<<<(?:[^;]*?(>>>)\s*+\(|[^;]*+)")
_ACLNN_FUNCTION = r"(?:nn)?(\w+)GetWorkspaceSize\b"
_ACLNN_REFERENCE_PATTERN = _compile_pattern("acl", _ACLNN_FUNCTION)
_ACLNN_DEFINITION_PATTERN = _compile_pattern(
    "aclnnStatus", rf"\s++acl{_ACLNN_FUNCTION}{_FUNCTION_BODY}"
)
_LEVEL_0_PATTERN = _compile_pattern("OP_TYPE_REGISTER", _FIRST_ARGUMENT)
_TORCH_PATTERNS = tuple(
    _compile_pattern(keyword, r"\w*+\s*+(\()")
    for keyword in ("TORCH_LIBRARY", "PYBIND11_MODULE", "PyInit_")
)
_PLUGIN_PATTERN = _compile_pattern("REGISTER_CUSTOM_OP", _QUOTED_ARGUMENT)
_FRAMEWORK_PATTERN = _compile_pattern("FrameworkType", r"\s*+\(\s*+(?:\w*+::)*+(\w++)")
_AI_CPU_PATTERN = _compile_pattern("REGISTER_CPU_KERNEL", r'\w*+\s*+\(\s*+("?\w++"?)')
_CONSTANT_PATTERN = re.compile(r'\b(\w++)\s*+(?:\[\]\s*+)?=\s*+("\w++")')
_MAIN_PATTERN = _compile_pattern("main", _FUNCTION_BODY)
_KERNEL_NAME_PATTERN = re.compile(
    r'"op(?:File|Interface)\.value"\s*+,\s*+"(?:[^"/]*+/)*+([^"/]++)"'
)
_QUOTED_SOURCE_SUFFIXES = tuple(f'{suffix}"' for suffix in SOURCE_SUFFIXES)
_FRAMEWORK_BY_ENUM_NAME: Mapping[str, Framework] = frozendict(TENSORFLOW="tensorflow", ONNX="onnx")


class SourceFile:
    """One C++ file. Properties are computed on demand, and cached if they are read repeatedly."""

    def __init__(self, snapshot: SourceSnapshot, path: str, indirect_code: str = "") -> None:
        """`indirect_code` is normalized code that the file gets from its macros and headers."""
        self.path = path
        self.stem = posixpath.splitext(posixpath.basename(path))[0]
        self._snapshot = snapshot
        self._indirect_code = mask_literals(indirect_code and f"\n{indirect_code}")

    @cached_property
    def role(self) -> SourceRole:
        directory_role = _get_directory_role(self.path)
        if (
            directory_role is SourceRole.AI_CPU
            or self.registers_ai_cpu_kernel
            or self._is_ai_cpu_definition
        ):
            return SourceRole.AI_CPU
        if self.defined_types or self.implemented_types:
            return SourceRole.HOST
        if self.kernel_entries and directory_role is SourceRole.KERNEL:
            return SourceRole.KERNEL
        if self._find_in_code(_MAIN_PATTERN):
            return SourceRole.PROGRAM
        if self.kernel_entries:
            return SourceRole.KERNEL
        if self.aclnn_definitions or self.level_0_types:
            return SourceRole.API
        if self.plugin_types:
            return SourceRole.FRAMEWORK
        if directory_role is not SourceRole.HOST and self.registers_with_torch:
            return SourceRole.TORCH
        if directory_role is SourceRole.UNKNOWN and self.host_functions:
            return SourceRole.HOST
        return directory_role

    @cached_property
    def defined_types(self) -> tuple[str, ...]:
        """The operator types that the file passes to `OP_ADD`."""
        return self._find_in_code(_OP_ADD_PATTERN)

    @property
    def disabled_types(self) -> tuple[str, ...]:
        """The operator types that the file passes to `OP_ADD` in a block that `#if` disables."""
        return _find_names(_OP_ADD_PATTERN, mask_literals(self._parsed_source.disabled_code))

    def is_type_disabled(self, operator_type: str, flags: Sequence[str]) -> bool:
        """Whether the `-D` flags in `flags` make an `#if` disable the type's `OP_ADD`."""
        if not any(name.startswith("if") for name, _ in self._parsed_source.directives):
            return False
        if any(flag.startswith("-U") for flag in flags):
            return False
        macros = {macro.name: macro for macro in parse_search_path(flags).macros}
        source = ParsedSource(self._snapshot.read_file(self.path).read_bytes(), macros)
        return operator_type in (
            set(_find_names(_OP_ADD_PATTERN, mask_literals(source.disabled_code)))
            - set(_find_names(_OP_ADD_PATTERN, source.masked_code))
        )

    @cached_property
    def implemented_types(self) -> tuple[str, ...]:
        """The operator types whose tiling or shape inference the file registers."""
        return (
            self._find_in_code(_IMPL_OP_PATTERN)
            + self._find_in_code(_TILING_TEMPLATE_PATTERN)
            + self.device_tiling_types
        )

    @property
    def tiling_types(self) -> tuple[str, ...]:
        """The operator types whose single tiling function the file registers."""
        return self._find_in_code(_TILING_PATTERN)

    @cached_property
    def device_tiling_types(self) -> tuple[str, ...]:
        return self._find_in_code(_DEVICE_TILING_PATTERN)

    @cached_property
    def host_functions(self) -> tuple[str, ...]:
        """The functions that return `graphStatus`, as tiling and inference functions do."""
        return self._find_in_code(_HOST_FUNCTION_PATTERN)

    @property
    def callback_names(self) -> tuple[str, ...]:
        """The functions that a definition registers for tiling and inference."""
        return self._find_in_code(_CALLBACK_PATTERN)

    @cached_property
    def kernel_entries(self) -> tuple[str, ...]:
        return self._find_in_code(_KERNEL_ENTRY_PATTERN)

    @property
    def registers_with_torch(self) -> bool:
        return any(map(self._find_in_code, _TORCH_PATTERNS))

    @property
    def launches_kernel(self) -> bool:
        return bool(self._find_in_code(_LAUNCH_PATTERN))

    @cached_property
    def aclnn_definitions(self) -> tuple[str, ...]:
        """The aclnn functions that the file defines, without their prefix."""
        return self._find_in_code(_ACLNN_DEFINITION_PATTERN)

    @cached_property
    def aclnn_references(self) -> tuple[str, ...]:
        """The aclnn functions that the file declares, defines or calls, without their prefix."""
        return self._find_in_code(_ACLNN_REFERENCE_PATTERN)

    @cached_property
    def level_0_types(self) -> tuple[str, ...]:
        """The operator types that the file launches for hand-written aclnn functions."""
        return self._find_in_code(_LEVEL_0_PATTERN)

    @cached_property
    def plugin_types(self) -> tuple[str, ...]:
        """The operator types to which the file maps another framework's operators."""
        return self._find_in_code(_PLUGIN_PATTERN)

    @property
    def framework(self) -> Framework | None:
        for name in self._find_in_code(_FRAMEWORK_PATTERN):
            if name in _FRAMEWORK_BY_ENUM_NAME:
                return _FRAMEWORK_BY_ENUM_NAME[name]
        return None

    @cached_property
    def included_paths(self) -> tuple[str, ...]:
        """The paths of the included source files, resolved against the file's directory."""
        directory = posixpath.dirname(self.path)
        return tuple(
            posixpath.normpath(posixpath.join(directory, include.name))
            for directive in self._parsed_source.directives
            if directive.name == "include" and directive.argument.endswith(_QUOTED_SOURCE_SUFFIXES)
            for include in iter_directive_includes(directive)
            if include
        )

    @cached_property
    def registers_ai_cpu_kernel(self) -> bool:
        return bool(self._find_in_code(_AI_CPU_PATTERN))

    @property
    def ai_cpu_types(self) -> tuple[str, ...]:
        """The operator types that the file defines or implements for the AI CPU."""
        if self.role is not SourceRole.AI_CPU:
            return ()
        constants = dict(_CONSTANT_PATTERN.findall(self._code_and_macros))
        names = (constants.get(name, name) for name in self._find_in_code(_AI_CPU_PATTERN))
        return (*self.defined_types, *(name.strip('"') for name in names if name.startswith('"')))

    @property
    def kernel_names(self) -> tuple[str, ...]:
        """The values of `opFile` and `opInterface` in a definition."""
        return tuple(_KERNEL_NAME_PATTERN.findall(self._code_and_macros))

    @property
    def _is_ai_cpu_definition(self) -> bool:
        if not self.defined_types:
            return False
        return "AICPU()" in self._code_and_macros and "AICore()" not in self._code_and_macros

    @cached_property
    def _parsed_source(self) -> ParsedSource:
        return self._snapshot.parse_file(self.path)

    @cached_property
    def _code(self) -> str:
        return self._parsed_source.masked_code + self._indirect_code

    @cached_property
    def _code_and_macros(self) -> str:
        return self._parsed_source.masked_code_and_macros + self._indirect_code

    def _find_in_code(self, pattern: re.Pattern[str]) -> tuple[str, ...]:
        return _find_names(pattern, self._code)


def _find_names(pattern: re.Pattern[str], code: str) -> tuple[str, ...]:
    matches = pattern.finditer(code)
    return tuple(dict.fromkeys(match[1] for match in matches if None not in match.groups()))


def _get_directory_role(path: str) -> SourceRole:
    """Return the role of the innermost directory in `path` that has one."""
    for name in reversed(path.split("/")[:-1]):
        if name in ROLE_BY_DIRECTORY_NAME:
            return ROLE_BY_DIRECTORY_NAME[name]
    return SourceRole.UNKNOWN
