"""CANN's names and numbers for dtypes and formats, and the keys and macros that use them."""

from collections.abc import Mapping
from typing import NamedTuple

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.vendor_tree.variants import Variant


class Dtype(NamedTuple):
    number: int
    enum: str
    """The value of a kernel's `ORIG_DTYPE_<TENSOR>` macro."""
    c_type: str
    """The value of its `DTYPE_<TENSOR>` macro."""


DTYPES: Mapping[str, Dtype] = frozendict(
    {
        "float32": Dtype(0, "DT_FLOAT", "float"),
        "float16": Dtype(1, "DT_FLOAT16", "half"),
        "int8": Dtype(2, "DT_INT8", "int8_t"),
        "int32": Dtype(3, "DT_INT32", "int32_t"),
        "uint8": Dtype(4, "DT_UINT8", "uint8_t"),
        "int16": Dtype(6, "DT_INT16", "int16_t"),
        "uint16": Dtype(7, "DT_UINT16", "uint16_t"),
        "uint32": Dtype(8, "DT_UINT32", "uint32_t"),
        "int64": Dtype(9, "DT_INT64", "int64_t"),
        "uint64": Dtype(10, "DT_UINT64", "uint64_t"),
        "double": Dtype(11, "DT_DOUBLE", "double"),
        "bool": Dtype(12, "DT_BOOL", "bool"),
        "complex64": Dtype(16, "DT_COMPLEX64", "complex64"),
        "complex128": Dtype(17, "DT_COMPLEX128", "unknown"),
        "bfloat16": Dtype(27, "DT_BF16", "bfloat16_t"),
        "int4": Dtype(29, "DT_INT4", "int4b_t"),
        "uint1": Dtype(30, "DT_UINT1", "uint1b_t"),
        "int2": Dtype(31, "DT_INT2", "int2b_t"),
        "complex32": Dtype(33, "DT_COMPLEX32", "complex32"),
        "hifloat8": Dtype(34, "DT_HIFLOAT8", "hifloat8_t"),
        "float8_e5m2": Dtype(35, "DT_FLOAT8_E5M2", "fp8_e5m2_t"),
        "float8_e4m3fn": Dtype(36, "DT_FLOAT8_E4M3FN", "fp8_e4m3fn_t"),
        "float8_e8m0": Dtype(37, "DT_FLOAT8_E8M0", "fp8_e8m0_t"),
        "float4_e2m1": Dtype(40, "DT_FLOAT4_E2M1", "fp4x2_e2m1_t"),
        "float4_e1m2": Dtype(41, "DT_FLOAT4_E1M2", "fp4x2_e1m2_t"),
    }
)

FORMATS: Mapping[str, int] = frozendict(
    {
        "NCHW": 0,
        "NHWC": 1,
        "ND": 2,
        "NC1HWC0": 3,
        "FRACTAL_Z": 4,
        "NC1HWC0_C04": 12,
        "FRACTAL_Z_C04": 13,
        "CHWN": 14,
        "HWCN": 16,
        "NDHWC": 27,
        "FRACTAL_ZZ": 28,
        "FRACTAL_NZ": 29,
        "NCDHW": 30,
        "DHWCN": 31,
        "NDC1HWC0": 32,
        "FRACTAL_Z_3D": 33,
        "CN": 34,
        "NC": 35,
        "DHWNC": 36,
        "NCL": 47,
    }
)


def build_simplified_keys(variant: Variant) -> list[str]:
    """A kernel's lookup keys, as `opc` lists them for a kernel that ignores determinism."""
    try:
        signatures = [
            "".join(
                f"/{DTYPES[dtype].number},{FORMATS[tensor_format]}"
                for dtype, tensor_format in combination
            )
            for combination in variant.supported_combinations
        ]
    except KeyError as unknown_name:
        raise CannpkgError(
            f"{variant.op.type} declares {unknown_name}, a dtype or format with no lookup key. "
            "Remove that combination from its definition."
        ) from None
    return [
        f"{variant.op.type}/d={deterministic},p={precision}{signature}"
        for deterministic in (0, 1)
        for precision in (1, 0)
        for signature in signatures
    ]


def build_tensor_defines(variant: Variant) -> list[str]:
    """The `-D` flags that define each tensor's dtype and format for the kernel source."""
    flags = []
    seen_names = set()
    (node,) = variant.param["op_list"]
    for entry in node["inputs"] + node["outputs"]:
        # The entry of a dynamic tensor is a list of one item.
        tensor = entry[0] if isinstance(entry, list) else entry
        name = tensor["name"].upper()
        if name in seen_names:
            name += "_REF"
        seen_names.add(name)
        if dtype := DTYPES.get(tensor["dtype"]):
            flags += [f"-DDTYPE_{name}={dtype.c_type}", f"-DORIG_DTYPE_{name}={dtype.enum}"]
        flags.append(f"-DFORMAT_{name}=FORMAT_{tensor['format']}")
    return flags
