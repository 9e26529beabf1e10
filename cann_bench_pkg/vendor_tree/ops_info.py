"""Ops-info: what the operators' definitions declare for one SoC."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Self

from cann_bench_pkg.errors import CannpkgError

type OpInfoGroups = Mapping[str, Mapping[str, str]]
"""An operator's section: the value of each line `group.field=value`."""

_SNAKE_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_IDENTIFIER_PATTERN = re.compile(r"\w+", re.ASCII)


def to_snake_case(name: str) -> str:
    """Convert an operator type as CANN does for file names: `BEVPoolV3` is `bev_pool_v3`."""
    return _SNAKE_CASE_BOUNDARY_PATTERN.sub("_", name).lower()


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. Index i of every tensor's lists is one supported combination."""

    name: str
    param_type: str
    """`required`, `optional` or `dynamic`."""
    dtypes: tuple[str, ...]
    formats: tuple[str, ...]
    binary_dtypes: tuple[str, ...]
    """The dtype of the kernel for each index. Only `DataTypeForBinQuery` makes it differ."""
    binary_formats: tuple[str, ...]


@dataclass(frozen=True)
class AttributeInfo:
    name: str
    type: str
    """The type name in ops-info, such as `float` or `listInt`."""
    required: bool
    default: str | None


@dataclass(frozen=True)
class OpInfo:
    type: str
    groups: OpInfoGroups
    op_file: str
    """The name of the kernel's source, its adapter and its directory of binaries."""
    entry: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    attrs: tuple[AttributeInfo, ...]

    @classmethod
    def from_groups(cls, op_type: str, groups: OpInfoGroups) -> Self:
        try:
            op = cls(
                op_type,
                groups,
                groups.get("opFile", {}).get("value") or to_snake_case(op_type),
                groups.get("opInterface", {}).get("value") or to_snake_case(op_type),
                _parse_tensors(groups, "input"),
                _parse_tensors(groups, "output"),
                _parse_attributes(groups),
            )
        except KeyError as missing_key:
            raise CannpkgError(
                f"The definition of {op_type} is incomplete: its ops-info has no {missing_key}. "
                "Give each tensor a DataType and a Format, and each attribute a type."
            ) from None
        _validate_op_info(op)
        return op


type OpsInfo = Mapping[str, OpInfo]
"""By operator type."""


def get_ini_name(soc: str) -> str:
    return f"aic-{soc}-ops-info.ini"


def parse_ini(text: str) -> OpsInfo:
    """Read an `aic-<soc>-ops-info.ini`."""
    sections: dict[str, dict[str, dict[str, str]]] = {}
    op_type = ""
    for line in map(str.rstrip, text.split("\n")):
        if line.startswith("[") and line.endswith("]"):
            op_type = line[1:-1]
            if op_type in sections:
                raise CannpkgError(f"Ops-info describes {op_type} twice. Keep one OP_ADD for it.")
            sections[op_type] = {}
            continue
        key, equals, value = line.partition("=")
        group, dot, field = key.partition(".")
        if not equals:
            continue
        if not (op_type and dot):
            raise CannpkgError(f"Ops-info has a line that is not group.field=value: {line}")
        fields = sections[op_type].setdefault(group, {})
        if field in fields:
            raise CannpkgError(f"The definition of {op_type} sets {key} twice. Remove one.")
        fields[field] = value
    return {name: OpInfo.from_groups(name, groups) for name, groups in sections.items()}


def format_ops_info_ini(ops: OpsInfo) -> str:
    """The inverse of `parse_ini`. Lines keep their order, which CANN's scripts depend on."""
    lines = []
    for op in ops.values():
        lines.append(f"[{op.type}]\n")
        for group, fields in op.groups.items():
            lines += [f"{group}.{field}={value}\n" for field, value in fields.items()]
    return "".join(lines)


def format_ops_info_json(ops: OpsInfo) -> str:
    groups = {op.type: op.groups for op in ops.values()}
    return json.dumps(groups, sort_keys=True, indent=4, separators=(",", ":"))


def _parse_tensors(groups: OpInfoGroups, kind: str) -> tuple[TensorInfo, ...]:
    """Parse the groups `<kind>0`, `<kind>1` and so on, up to the first missing index."""
    tensors = []
    for index in count():
        group_name = f"{kind}{index}"
        if group_name not in groups:
            break
        fields = groups[group_name]
        tensors.append(
            TensorInfo(
                name=fields["name"],
                param_type=fields["paramType"],
                dtypes=tuple(fields["dtype"].split(",")),
                formats=tuple(fields["format"].split(",")),
                binary_dtypes=tuple(fields.get("for_bin_dtype", fields["dtype"]).split(",")),
                binary_formats=tuple(fields.get("for_bin_format", fields["format"]).split(",")),
            )
        )
    return tuple(tensors)


def _parse_attributes(groups: OpInfoGroups) -> tuple[AttributeInfo, ...]:
    names = groups.get("attr", {}).get("list", "").split(",")
    attributes = []
    for name in filter(None, names):
        fields = groups[f"attr_{name}"]
        is_required = fields.get("paramType") != "optional"
        attributes.append(
            AttributeInfo(name, fields["type"], is_required, fields.get("defaultValue"))
        )
    return tuple(attributes)


def _validate_op_info(op: OpInfo) -> None:
    for key, name in (("type", op.type), ("opFile", op.op_file), ("opInterface", op.entry)):
        if not _IDENTIFIER_PATTERN.fullmatch(name):
            raise CannpkgError(
                f"The {key} of {op.type} is {name!r}, which is not a valid kernel name. "
                "Use only letters, digits and underscores."
            )
    tensors = op.inputs + op.outputs
    lengths = {
        len(values)
        for tensor in tensors
        for values in (tensor.dtypes, tensor.formats, tensor.binary_dtypes, tensor.binary_formats)
    }
    if len(lengths) > 1:
        details = "; ".join(
            f"{tensor.name} has {len(tensor.dtypes)} dtypes and {len(tensor.formats)} formats"
            for tensor in tensors
        )
        raise CannpkgError(
            f"The DataType and Format lists of {op.type} differ in length ({details}). "
            "Give every list one item for each supported combination."
        )
