"""Operator definitions as `op_build` reports them, and their conversion to CANN's ops-info."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TypedDict

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, to_snake_case

type ParameterFields = Mapping[str, str]
"""The fields of one tensor or attribute, as set by cpu_runtime/src/host/nnopbase/op_def.cpp."""


class OperatorConfig(TypedDict):
    inputs: list[ParameterFields]
    outputs: list[ParameterFields]
    settings: Mapping[str, str]


class OperatorDefinition(TypedDict):
    common: OperatorConfig
    socs: dict[str, OperatorConfig]
    attrs: list[ParameterFields]
    fallback: bool
    tiled: bool


_COLUMN_FIELDS = ("dtype", "format")
_TENSOR_FIELDS = (
    *("name", "dtype", "for_bin_dtype", "format", "for_bin_format", "unknownshape_format"),
    *("shape", "paramType", "virtual", "valueDepend", "initValue", "outputShapeDependOnCompute"),
)


def build_op_info(
    op_type: str, definition: OperatorDefinition, soc: str, ship_sources: bool = True
) -> OpInfo:
    config = definition["socs"][soc]
    group_names = [f"input{index}" for index in range(len(config["inputs"]))]
    group_names += [f"output{index}" for index in range(len(config["outputs"]))]
    tensors = _expand_tensors(op_type, [*config["inputs"], *config["outputs"]])
    groups = {
        name: {field: tensor[field] for field in _TENSOR_FIELDS if field in tensor}
        for name, tensor in zip(group_names, tensors, strict=True)
    }
    groups.update(_iter_attribute_groups(definition["attrs"]))

    defaults = {}
    if definition["fallback"]:
        defaults["aclnnSupport.value"] = "support_aclnn"
    defaults["prebuildPattern.value"] = "Opaque"
    # CANN's op_build treats a jitCompile flag as a core type, and then omits the default one.
    if "jitCompile.flag" not in config["settings"]:
        defaults["coreType.value"] = "AiCore"
    if not ship_sources:
        defaults["jitCompile.flag"] = "static_false,dynamic_false"
    defaults["opFile.value"] = to_snake_case(op_type)
    defaults["opInterface.value"] = to_snake_case(op_type)

    for key, value in [*config["settings"].items(), *defaults.items()]:
        group, _, field = key.partition(".")
        groups.setdefault(group, {}).setdefault(field, value)
    return OpInfo.from_groups(op_type, groups)


def _iter_attribute_groups(
    attrs: Sequence[ParameterFields],
) -> Iterator[tuple[str, dict[str, str]]]:
    if attrs:
        yield "attr", {"list": ",".join(attr["name"] for attr in attrs)}
    for attr in attrs:
        # In CANN, an attribute's type defaults to bool.
        group = {"type": attr.get("type", "bool"), "value": "all", "paramType": attr["paramType"]}
        if attr["paramType"] == "optional":
            group["defaultValue"] = attr.get("defaultValue", "false")
        yield f"attr_{attr['name']}", group


def _expand_tensors(
    op_type: str, declared_tensors: Sequence[ParameterFields]
) -> list[dict[str, str]]:
    """Give every tensor one dtype and one format for each supported combination."""
    tensors = [_apply_defaults(tensor) for tensor in declared_tensors]
    columns = [
        (tensor, field)
        for tensor, field in product(tensors, _COLUMN_FIELDS)
        if field in tensor and f"{field}_follows" not in tensor
    ]
    rows = _list_combinations(op_type, columns)
    for column_index, (tensor, field) in enumerate(columns):
        value_indices = [row[column_index] for row in rows]
        for key in tensor.keys() & {field, f"for_bin_{field}"}:
            values = tensor[key].split(",")
            tensor[key] = ",".join(values[index] for index in value_indices if index < len(values))
    for tensor, field in product(tensors, _COLUMN_FIELDS):
        if f"{field}_follows" in tensor:
            _copy_followed_field(op_type, tensor, field, tensors)
    return tensors


def _apply_defaults(declared_tensor: ParameterFields) -> dict[str, str]:
    tensor = {**declared_tensor, "shape": "all"}
    if "format" not in tensor or "scalar" in tensor or "valueDepend" in tensor:
        tensor.update(format="ND", format_mode="list")
    if "to_dtype" in tensor:
        tensor.update(dtype=tensor["to_dtype"], dtype_mode="list")
    if "to_input" in tensor:
        tensor["dtype_follows"] = tensor["to_input"]
    if "init" in tensor:
        tensor["initValue"] = _format_init_value(tensor["init"].split(","), tensor.get("dtype", ""))
    return tensor


def _list_combinations(
    op_type: str, columns: Sequence[tuple[ParameterFields, str]]
) -> list[tuple[int, ...]]:
    """Return one row per combination, with an index into the values of each (tensor, field) column.

    Plain columns (`DataType`, `Format`) are zipped. Columns in list mode (`DataTypeList`,
    `FormatList`) form a Cartesian product with them and with each other.
    """
    lengths = [tensor[field].count(",") + 1 for tensor, field in columns]
    zipped_lengths = {
        index: lengths[index]
        for index, (tensor, field) in enumerate(columns)
        if tensor[f"{field}_mode"] != "list"
    }
    if len(set(zipped_lengths.values())) > 1:
        details = ", ".join(
            f"{lengths[index]} for the {field} of {tensor['name']}"
            for index, (tensor, field) in enumerate(columns)
            if index in zipped_lengths
        )
        raise CannpkgError(
            f"The DataType and Format lists of {op_type} differ in length ({details}). "
            "Give every list one item for each supported combination."
        )
    rows: list[tuple[int, ...]] = []
    for zipped_index in range(max(zipped_lengths.values(), default=1)):
        choices = [
            [zipped_index] if index in zipped_lengths else range(length)
            for index, length in enumerate(lengths)
        ]
        rows += product(*choices)
    return rows


def _copy_followed_field(
    op_type: str, tensor: dict[str, str], field: str, tensors: Sequence[ParameterFields]
) -> None:
    """Copy `field` to `tensor` from the member of `tensors` that its `Follow` or `To` names."""
    source_name = tensor[f"{field}_follows"]
    source = next((other for other in tensors if other["name"] == source_name), None)
    if source is None or field not in source:
        raise CannpkgError(
            f"{tensor['name']} of {op_type} takes its {field} from {source_name}, but no earlier "
            f"input named {source_name} has a {field}. Correct its Follow or To call."
        )
    keys = [field, f"for_bin_{field}"]
    if field == "format":
        keys.append("unknownshape_format")
    tensor.update({key: source[key] for key in keys if key in source})


def _format_init_value(values: Sequence[str], dtypes: str) -> str:
    """Format ops-info's `initValue`, from a number or from `<type>:<value>` items."""

    def format_members(value: str) -> str:
        return '"type": "{}", "value": {}'.format(*value.split(":"))

    if ":" not in values[0]:
        return values[0]
    if len(values) == 1:
        return f'{{ "is_list" : false, {format_members(values[0])}}}'
    values_by_dtype = dict(zip(dtypes.split(","), values, strict=False))
    items = ", ".join(
        f'"{dtype}": {{ {format_members(value)} }}' for dtype, value in values_by_dtype.items()
    )
    return f'{{ "is_list" : true, {items}}}'
