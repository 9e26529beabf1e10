"""The signatures of generated aclnn functions, named and ordered as CANN's `op_build` does."""

import re
from dataclasses import dataclass

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cpu.definitions import OperatorDefinition, ParameterFields
from cann_bench_pkg.vendor_tree.ops_info import to_snake_case

_ATTRIBUTE_C_TYPES = frozendict(
    {
        "bool": "bool ",
        "int": "int64_t ",
        "float": "double ",
        "str": "char *",
        "listBool": "const aclBoolArray *",
        "listInt": "const aclIntArray *",
        "listFloat": "const aclFloatArray *",
    }
)
_VALUE_ARRAY_TYPES = frozendict({"float32": "aclFloatArray", "bool": "aclBoolArray"})


@dataclass(frozen=True)
class WorkspaceFunction:
    """A `GetWorkspaceSize` function: the first of the two calls that run an operator."""

    name: str
    parameters: list[str]
    """The C declaration of each parameter."""
    inputs: list[str]
    """The argument that it forwards for each input. `attrs` and `outputs` are analogous."""
    attrs: list[str]
    outputs: list[str]


@dataclass(frozen=True)
class AclnnApi:
    """The functions that one generated header declares."""

    op_type: str
    name: str
    header_stem: str
    workspace_functions: list[WorkspaceFunction]


def get_header_stem(prefix: str, op_type: str) -> str:
    return f"{prefix}_{to_snake_case(op_type)}"


def list_aclnn_apis(prefix: str, op_type: str, definition: OperatorDefinition) -> list[AclnnApi]:
    """The base API of an operator, and one more for each `Version` in `definition`."""
    inputs = definition["common"]["inputs"]
    has_value_dependent_input = any("valueDepend" in tensor for tensor in inputs)
    apis = []
    for version in sorted({0, *map(_get_version, inputs + definition["attrs"])}):
        name = f"{prefix}{op_type}"
        header_stem = get_header_stem(prefix, op_type)
        if version:
            name += f"V{version}"
            header_stem += f"_v{version}"
        functions = [
            _build_workspace_function(op_type, name, definition, version, use_value_arrays=True)
        ]
        if has_value_dependent_input:
            functions.append(
                _build_workspace_function(
                    op_type, f"{name}Tensor", definition, version, use_value_arrays=False
                )
            )
        apis.append(AclnnApi(op_type, name, header_stem, functions))
    return apis


def _build_workspace_function(
    op_type: str,
    base_name: str,
    definition: OperatorDefinition,
    version: int,
    *,
    use_value_arrays: bool,
) -> WorkspaceFunction:
    """With `use_value_arrays`, a `ValueDepend` input is an array of values instead of a tensor."""
    inputs = definition["common"]["inputs"]
    outputs = definition["common"]["outputs"]
    inplace_names = {tensor["name"] for tensor in inputs} & {tensor["name"] for tensor in outputs}
    declarations: dict[str, str] = {}

    def declare_parameter(fields: ParameterFields, c_type: str, name: str) -> str:
        """Return the argument to forward: `name`, or null if `version` predates the parameter."""
        if _get_version(fields) > version:
            return "nullptr"
        declarations.setdefault(name, f"{c_type}{name}")
        return name

    def declare_tensor(fields: ParameterFields, name: str) -> str:
        c_type = f"{_get_tensor_type(fields, use_value_arrays)} *"
        if fields["name"] in inplace_names:
            name = f"{_get_parameter_name(fields)}Ref"
        else:
            c_type = f"const {c_type}"
        if fields["paramType"] == "optional":
            name += "Optional"
        return declare_parameter(fields, c_type, name)

    def declare_attribute(fields: ParameterFields) -> str:
        c_type = _ATTRIBUTE_C_TYPES.get(fields.get("type", "bool"))
        if c_type is None:
            raise CannpkgError(
                f"No aclnn function can be generated for {op_type}: its attribute {fields['name']} "
                f"is a {fields['type']}. Give it another type, or write the functions by hand."
            )
        name = _get_parameter_name(fields)
        if fields["paramType"] == "optional" and c_type.endswith("*"):
            name += "Optional"
        return declare_parameter(fields, c_type, name)

    input_arguments = [declare_tensor(fields, _get_parameter_name(fields)) for fields in inputs]
    attribute_arguments = [declare_attribute(fields) for fields in definition["attrs"]]
    output_arguments = [
        declare_tensor(fields, "out" if len(outputs) == 1 else f"{_get_parameter_name(fields)}Out")
        for fields in outputs
    ]
    return WorkspaceFunction(
        f"{base_name}GetWorkspaceSize",
        list(declarations.values()),
        input_arguments,
        attribute_arguments,
        output_arguments,
    )


def _get_tensor_type(fields: ParameterFields, use_value_arrays: bool) -> str:
    if use_value_arrays and "valueDepend" in fields:
        first_dtype = fields.get("dtype", "").split(",")[0]
        return _VALUE_ARRAY_TYPES.get(first_dtype, "aclIntArray")
    if "scalar" in fields:
        return f"acl{fields['scalar']}"
    return "aclTensorList" if fields["paramType"] == "dynamic" else "aclTensor"


def _get_parameter_name(fields: ParameterFields) -> str:
    """The declared name in camelCase."""
    name = fields["name"]
    return name[:1].lower() + re.sub(r"_(.?)", lambda match: match[1].upper(), name[1:])


def _get_version(fields: ParameterFields) -> int:
    return int(fields.get("version", 0))
