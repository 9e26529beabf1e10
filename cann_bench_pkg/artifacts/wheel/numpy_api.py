"""Generates `<package>.numpy_ops`: a Python function for each aclnn function of a CPU build.

The headers provide each parameter's C type. For generated aclnn functions, ops-info also provides
the parameter names, the default values and the outputs.
"""

import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.util.nesting import parse_json
from cann_bench_pkg.util.templates import render_template
from cann_bench_pkg.vendor_tree.kernel_keys import DTYPES, FORMATS
from cann_bench_pkg.vendor_tree.layout import API_INCLUDE, get_ops_info_path
from cann_bench_pkg.vendor_tree.ops_info import AttributeInfo, OpInfo, TensorInfo, to_snake_case

_COMMENT_PATTERN = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_PROTOTYPE_PATTERN = re.compile(r"\baclnn(?!Inner[A-Z])(\w+)GetWorkspaceSize\s*\(([^()]*)\)\s*;")
_PARAMETER_PATTERN = re.compile(r"(\w+)[\s*&]*(\w*)\s*$")
_CONST_PATTERN = re.compile(r"\bconst\b")

BINDING_MODULES = ("acl.py", "host_tensors.py", "torch_tensors.py")
"""The files in templates/wheel/ that `numpy_ops` imports."""

DTYPE_NUMBERS = frozendict(
    {name.replace("double", "float64"): dtype.number for name, dtype in DTYPES.items()}
)
"""The aclDataType value for each NumPy dtype name."""

type _Operand = TensorInfo | AttributeInfo


@dataclass(frozen=True)
class BindingParameter:
    name: str
    c_type: str
    default: str | None = None
    """Python source. `...` marks a required parameter that follows an optional one."""
    format_number: int = FORMATS["ND"]
    is_output: bool = False
    """Whether the function declares that it writes to this tensor."""


@dataclass(frozen=True)
class BindingFunction:
    name: str
    aclnn_name: str
    parameters: tuple[BindingParameter, ...]
    outputs: tuple[BindingParameter, ...] = ()
    """The outputs that the caller may omit, or pass as `out`."""
    result_names: tuple[str, ...] | None = None
    """The names of all outputs, including in-place ones. None if the function is hand-written."""


def generate_numpy_module(vendor_tree: Tree) -> File:
    operators = {}
    for ops_info in _read_matching_files(vendor_tree, get_ops_info_path("*")):
        for op_type, groups in parse_json(ops_info, "ops-info").items():
            operators[op_type] = OpInfo.from_groups(op_type, groups)
    functions = {}
    for header in _read_matching_files(vendor_tree, f"{API_INCLUDE}/*.h"):
        for name, parameter_list in _PROTOTYPE_PATTERN.findall(_COMMENT_PATTERN.sub(" ", header)):
            c_parameters = _parse_parameters(parameter_list)
            functions[name] = _build_function(name, c_parameters, operators.get(name))
    return File.from_content(render_template("wheel/numpy_ops.py.j2", functions=functions.values()))


def _read_matching_files(tree: Tree, glob: str) -> Iterator[str]:
    for path, entry in sorted(tree.items()):
        if isinstance(entry, File) and fnmatchcase(path, glob):
            yield entry.read_bytes().decode(errors="replace")


def _parse_parameters(parameter_list: str) -> list[BindingParameter]:
    """Omit the last two parameters, which receive the workspace size and the executor."""
    parameters: list[BindingParameter] = []
    for declaration in parameter_list.split(",")[:-2]:
        if match := _PARAMETER_PATTERN.search(_CONST_PATTERN.sub(" ", declaration)):
            c_type, c_name = match.groups()
            name = _make_identifier(to_snake_case(c_name) or f"argument{len(parameters)}")
            pointee_type, asterisk, _ = declaration.partition("*")
            is_output = bool(asterisk) and not _CONST_PATTERN.search(pointee_type)
            parameters.append(BindingParameter(name, c_type, is_output=is_output))
    return parameters


def _build_function(
    name: str, c_parameters: list[BindingParameter], operator: OpInfo | None
) -> BindingFunction:
    """Treat the function as hand-written unless `c_parameters` match the `operator`'s operands."""
    function = BindingFunction(
        _make_identifier(to_snake_case(name)), f"aclnn{name}", tuple(c_parameters)
    )
    if operator is None:
        return function
    arguments: list[_Operand] = [*operator.inputs, *operator.attrs]
    # An output with the name of an input is an in-place output, and has no separate parameter.
    input_names = {tensor.name for tensor in operator.inputs}
    separate_outputs = [output for output in operator.outputs if output.name not in input_names]
    operands = [*arguments, *separate_outputs]
    if len(c_parameters) != len(operands):
        return function
    if not all(map(_matches_operand_name, c_parameters, arguments, strict=False)):
        return function

    defaults = _format_defaults(arguments) + [None] * len(separate_outputs)
    output_names = {output.name for output in operator.outputs}
    parameters = tuple(
        BindingParameter(
            _make_identifier(operand.name, "out"),
            c_parameter.c_type,
            default,
            _select_format_number(operand),
            is_output=operand.name in output_names,
        )
        for operand, c_parameter, default in zip(operands, c_parameters, defaults, strict=True)
    )
    return replace(
        function,
        parameters=parameters[: len(arguments)],
        outputs=parameters[len(arguments) :],
        result_names=tuple(_make_identifier(output.name, "out") for output in operator.outputs),
    )


def _matches_operand_name(parameter: BindingParameter, operand: _Operand) -> bool:
    return parameter.name.replace("_", "").startswith(operand.name.replace("_", "").lower())


def _make_identifier(name: str, *reserved_names: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or name in reserved_names else name


def _format_defaults(arguments: Sequence[_Operand]) -> list[str | None]:
    """Python requires a default for every parameter after the first optional one, so use `...`."""
    defaults: list[str | None] = []
    for argument in arguments:
        default = _format_default(argument)
        if default is None and any(defaults):
            default = "..."
        defaults.append(default)
    return defaults


def _format_default(operand: _Operand) -> str | None:
    """Return the default value as Python source, or None if `operand` is required."""
    if isinstance(operand, TensorInfo):
        return "None" if operand.param_type == "optional" else None
    if operand.required:
        return None
    if operand.type == "str":
        return repr(operand.default or "")
    try:
        return repr(parse_json(operand.default or "null", f"the default of {operand.name}"))
    except ValueError:
        # ops-info writes infinity in a form that is not valid JSON.
        return f"float({operand.default!r})" if operand.type == "float" else "None"


def _select_format_number(operand: _Operand) -> int:
    if isinstance(operand, AttributeInfo) or "ND" in operand.formats:
        return FORMATS["ND"]
    return FORMATS.get(operand.formats[0], FORMATS["ND"])
