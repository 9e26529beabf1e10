"""The kernels that an operator needs: one for each combination of dtypes and formats."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cann_bench_pkg.vendor_tree.json_text import serialize_json
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, TensorInfo, to_snake_case

type Combination = tuple[tuple[str, str], ...]
"""A (dtype, format) pair for each tensor in a sequence."""

_PLACEHOLDER_ATTRIBUTE_VALUES: Mapping[str, object] = frozendict(
    {
        "str": "",
        "int": 0,
        "float": 0.0,
        "bool": False,
        "listBool": [],
        "listInt": [],
        "listFloat": [],
        "listListInt": [[]],
    }
)


@dataclass(frozen=True)
class Variant:
    op: OpInfo
    name: str
    """The binary's name. Its digest does not depend on the source, flags or SoC."""
    param: Mapping[str, Any]
    """The document that `opc` reads from `<name>_param.json`."""
    relocatable: bool
    label: str
    """The display name, such as `float16,float16`. Unique in the operator."""
    supported_combinations: tuple[Combination, ...]
    """The calls that this kernel handles, as combinations of the non-optional tensors."""

    @property
    def param_json(self) -> bytes:
        return serialize_json(self.param, 2)


def list_variants(op: OpInfo, relocatable: bool = False) -> list[Variant]:
    """The kernels of `op`. With `relocatable`, each is followed by its relocatable variant."""
    variants = []
    seen_combinations: set[Combination] = set()
    for column, merged_columns in _iter_kernel_columns(op):
        combination = _get_required_combination(op, column)
        if combination in seen_combinations:
            continue
        seen_combinations.add(combination)
        node = _build_param_node(op, column, merged_columns)
        unnamed_param = serialize_json({"op_type": op.type, "op_list": [node]}, 2)
        base_name = f"{op.type}_{hashlib.md5(unnamed_param, usedforsecurity=False).hexdigest()}"
        label_parts = [
            dtype if tensor_format == "ND" else f"{dtype}:{tensor_format}"
            for dtype, tensor_format in combination
        ]
        combinations = (
            _get_required_combination(op, index) for index in merged_columns or [column]
        )
        supported_combinations = tuple(dict.fromkeys(combinations))
        for is_relocatable in (False, True) if relocatable else (False,):
            suffixes = ["relocatable"] if is_relocatable else []
            name = "_".join([base_name, *suffixes])
            param = {"op_type": op.type, "op_list": [{**node, "bin_filename": name}]}
            label = ",".join([*label_parts, *suffixes]) or "default"
            variants.append(Variant(op, name, param, is_relocatable, label, supported_combinations))
    return variants


def _get_required_combination(op: OpInfo, column: int) -> Combination:
    return tuple(
        (tensor.dtypes[column], tensor.formats[column])
        for tensor in op.inputs + op.outputs
        if tensor.param_type != "optional"
    )


def _iter_kernel_columns(op: OpInfo) -> Iterator[tuple[int, list[int]]]:
    """Yield each column that gets a kernel, with the columns that share that kernel, if any.

    A column is an index into the dtype and format lists of every tensor.
    """
    tensors = op.inputs + op.outputs
    declared_combinations = _transpose_lists((t.dtypes, t.formats) for t in tensors)
    binary_combinations = _transpose_lists((t.binary_dtypes, t.binary_formats) for t in tensors)
    if binary_combinations == declared_combinations:
        for column in range(len(declared_combinations) or 1):
            yield column, []
        return
    column_by_combination = {
        combination: column for column, combination in enumerate(declared_combinations)
    }
    columns_by_kernel: dict[int, list[int]] = {}
    for column, combination in enumerate(binary_combinations):
        kernel_column = column_by_combination.get(combination, column)
        columns_by_kernel.setdefault(kernel_column, []).append(column)
    for column, merged_columns in sorted(columns_by_kernel.items()):
        yield column, [] if merged_columns == [column] else merged_columns


def _transpose_lists(lists: Iterable[tuple[Sequence[str], Sequence[str]]]) -> list[Combination]:
    """Convert the (dtypes, formats) lists of each tensor to one combination per column."""
    pairs_by_tensor = (zip(dtypes, formats, strict=False) for dtypes, formats in lists)
    return list(zip(*pairs_by_tensor, strict=False))


def _build_param_node(op: OpInfo, column: int, merged_columns: Sequence[int]) -> dict[str, object]:
    """Key order matters, because the binary's name contains a digest of the serialized node."""
    node: dict[str, object] = {"bin_filename": ""}
    for kind, tensors in (("inputs", op.inputs), ("outputs", op.outputs)):
        node[kind] = [
            _build_tensor_entry(tensor, index, column, merged_columns)
            for index, tensor in enumerate(tensors)
        ]
    if op.attrs:
        node["attrs"] = [
            {
                "name": attribute.name,
                "dtype": to_snake_case(attribute.type),
                "value": _PLACEHOLDER_ATTRIBUTE_VALUES.get(attribute.type),
            }
            for attribute in op.attrs
        ]
    return node


def _build_tensor_entry(
    tensor: TensorInfo, index: int, column: int, merged_columns: Sequence[int]
) -> object:
    fields: dict[str, object] = {"name": tensor.name, "index": index}
    for key, values in (("dtype", tensor.dtypes), ("format", tensor.formats)):
        fields[key] = values[column]
        if merged_columns:
            fields[f"{key}ForBinQuery"] = [values[other] for other in merged_columns]
    fields.update(paramType=tensor.param_type, shape=[-2], format_match_mode="FormatAgnostic")
    return [fields] if tensor.param_type == "dynamic" else fields
