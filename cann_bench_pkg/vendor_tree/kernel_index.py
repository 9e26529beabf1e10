"""The index files that CANN uses to find kernels, built from each kernel's `.json` metadata."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cann_bench_pkg.vendor_tree.layout import SUMMARY_INDEX
from cann_bench_pkg.vendor_tree.variants import Variant

type JsonObject = Mapping[str, Any]

_CORE_TYPES = frozendict(
    {
        "MIX": 0,
        "AiCore": 1,
        "VectorCore": 2,
        "MIX_AICORE": 3,
        "MIX_VECTOR_CORE": 4,
        "MIX_AIV": 4,
    }
)
_DTYPE_MODES = frozendict({"DtypeByte": "bit"})
_FORMAT_MODES = frozendict(
    {
        "FormatAgnostic": "static_nd_agnostic",
        "FormatDefault": "nd_agnostic",
        "FormatFixed": "normal",
    }
)


@dataclass(frozen=True)
class KernelBinary:
    variant: Variant
    stem: str
    """The path relative to `kernel/`, without a suffix."""
    metadata: JsonObject


def build_indexes(binaries: Iterable[KernelBinary]) -> dict[str, JsonObject]:
    """The indexes of one SoC, by file name. Generated aclnn functions read the summary indexes."""
    indexes: dict[str, Any] = {}
    for binary in sorted(binaries, key=lambda binary: f"{binary.stem}.json"):
        op = binary.variant.op
        support_info = binary.metadata["supportInfo"]
        if binary.variant.relocatable:
            summary = indexes.setdefault("relocatable_kernel_info_config.json", {})
        else:
            summary = indexes.setdefault(f"{SUMMARY_INDEX}.json", {})
            operator_index = indexes.setdefault(f"{op.op_file}.json", {"binList": []})
            operator_index["binList"].append(_build_operator_entry(binary))
        if op.type not in summary:
            summary[op.type] = _build_summary_section(support_info)
        summary[op.type]["binaryList"].append(_build_summary_entry(binary))
    return indexes


def _select_fields(fields: JsonObject, *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _build_operator_entry(binary: KernelBinary) -> JsonObject:
    support_info = binary.metadata["supportInfo"]
    names = ["implMode", "int64Mode", "simplifiedKeyMode", "simplifiedKey"]
    names += ["dynamicParamMode", "staticKey", "inputs", "outputs"]
    if support_info.get("attrs"):
        names.append("attrs")
    names += ["opMode", "optionalInputMode", "deterministic", "optionalOutputMode"]
    entry = _select_fields(support_info, *names)
    entry["binInfo"] = {"jsonFilePath": f"{binary.stem}.json"}
    return entry


def _build_summary_section(support_info: JsonObject) -> JsonObject:
    """An operator's section of a summary index, with an empty `binaryList`."""
    parameters = {
        kind: [_build_tensor_parameter(tensor) for tensor in support_info.get(kind, ())]
        for kind in ("inputs", "outputs")
    }
    if support_info.get("attrs") is not None:
        parameters["attrs"] = [
            _select_fields(attribute, "name", "mode") for attribute in support_info["attrs"]
        ]
    return {
        "dynamicRankSupport": True,
        **_select_fields(
            support_info, "simplifiedKeyMode", "optionalInputMode", "optionalOutputMode"
        ),
        "params": parameters,
        "binaryList": [],
    }


def _build_tensor_parameter(tensor: Any) -> object:
    if isinstance(tensor, list):
        return [_build_tensor_parameter(tensor[0])]
    parameter = _select_fields(tensor, "name", "index", "paramType")
    if mode := tensor.get("dtype_match_mode"):
        parameter["dtypeMode"] = _DTYPE_MODES.get(mode, mode)
    if mode := tensor.get("format_match_mode"):
        parameter["formatMode"] = _FORMAT_MODES.get(mode, mode)
    return parameter


def _build_summary_entry(binary: KernelBinary) -> JsonObject:
    core_type = binary.metadata.get("coreType", "")
    entry = {
        "coreType": _CORE_TYPES.get(core_type, -1),  # A kernel for the 310B has no core type.
        "simplifiedKey": binary.metadata["supportInfo"]["simplifiedKey"],
    }
    if core_type == "MIX" and binary.metadata.get("taskRation") == "tilingKey":
        entry["multiKernelType"] = 1
    entry["binPath"] = f"{binary.stem}.o"
    entry["jsonPath"] = f"{binary.stem}.json"
    return entry
