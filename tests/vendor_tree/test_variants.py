import hashlib
import json

import pytest

from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.kernel_keys import build_simplified_keys, build_tensor_defines
from cann_bench_pkg.vendor_tree.kernel_tree import build_kernel_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY, get_ops_info_path
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, format_ops_info_json
from cann_bench_pkg.vendor_tree.variants import list_variants
from tests.support import MX_DRIVING, VLLM_ASCEND


def create_op_info(op_type="AddRelu", **tensors):
    groups = {}
    for group, (name, dtypes, *extra_fields) in tensors.items():
        formats = ",".join("ND" for _ in dtypes.split(","))
        groups[group] = {"name": name, "dtype": dtypes, "format": formats, "paramType": "required"}
        groups[group].update(*extra_fields)
    return OpInfo.from_groups(op_type, groups)


def load_published_operators(wheel, soc):
    path = wheel.vendor / get_ops_info_path(soc)
    ops = {
        name: OpInfo.from_groups(name, groups)
        for name, groups in json.loads(path.read_text()).items()
    }
    assert format_ops_info_json(ops) == path.read_text()
    return ops, wheel.vendor / TBE_DIRECTORY / "kernel" / soc


def test_variant_name_matches_cann():
    op = create_op_info(input0=("x", "float32"), input1=("y", "float32"), output0=("x", "float32"))
    (variant,) = list_variants(op)
    assert variant.name == "AddRelu_96b18cad952d40a25184b19d66eb5880"
    assert "-DDTYPE_X_REF=float" in build_tensor_defines(variant)


def test_names_and_keys_match_vllm_ascend():
    ops, kernel_directory = load_published_operators(VLLM_ASCEND, "ascend910b")
    variants_by_path = {
        kernel_directory / op.op_file / f"{variant.name}.json": variant
        for op in ops.values()
        for variant in list_variants(
            op, any(kernel_directory.glob(f"{op.op_file}/*_relocatable.o"))
        )
    }
    assert set(variants_by_path) == set(kernel_directory.glob("*/*.json"))
    assert len({(variant.op.type, variant.label) for variant in variants_by_path.values()}) == 175
    for path, variant in variants_by_path.items():
        expected_keys = json.loads(path.read_text())["supportInfo"]["simplifiedKey"]
        assert build_simplified_keys(variant) == expected_keys


@pytest.mark.parametrize(
    ("soc", "expected_count"), [("ascend910b", 130), ("ascend910_93", 130), ("ascend310p", 5)]
)
def test_variants_match_mx_driving(soc, expected_count):
    """mx_driving was built with older CANN scripts, which hash without `format_match_mode`."""
    ops, kernel_directory = load_published_operators(MX_DRIVING, soc)
    names = set()
    for variant in (variant for op in ops.values() for variant in list_variants(op)):
        text = json.dumps(variant.param).replace(variant.name, "")
        param = json.loads(text.replace(', "format_match_mode": "FormatAgnostic"', ""))
        digest = hashlib.md5(json.dumps(param, indent=2).encode()).hexdigest()
        names.add(f"{variant.op.type}_{digest}")
    assert names == {path.stem for path in kernel_directory.glob("*/*.o")}
    assert len(names) == expected_count


def test_columns_that_differ_only_in_an_optional_tensor_share_the_first_kernel():
    bias = ("bias", "float16,float32,float32", {"paramType": "optional"})
    variants = list_variants(create_op_info(input0=("x", "float16,float16,float32"), input1=bias))
    assert [variant.label for variant in variants] == ["float16", "float32"]
    assert "-DDTYPE_BIAS=half" in build_tensor_defines(variants[0])


def test_merged_columns_share_a_kernel_with_the_keys_of_each():
    binary_dtypes = {"for_bin_dtype": "int16,int16,int32"}
    shared_variant, single_variant = list_variants(
        create_op_info("Copy", input0=("x", "float16,int16,int32", binary_dtypes))
    )
    (tensor,) = shared_variant.param["op_list"][0]["inputs"]
    assert (tensor["dtype"], tensor["dtypeForBinQuery"]) == ("int16", ["float16", "int16"])
    assert {"Copy/d=0,p=0/1,2", "Copy/d=0,p=0/6,2"} <= set(build_simplified_keys(shared_variant))
    assert b"ForBinQuery" not in single_variant.param_json


def test_type_with_underscore_is_not_truncated_in_index():
    op = create_op_info("My_Op", input0=("x", "float32"))
    (variant,) = list_variants(op)
    support_info = {"simplifiedKey": build_simplified_keys(variant), "inputs": [], "outputs": []}
    metadata = File.from_content(json.dumps({"coreType": "AiCore", "supportInfo": support_info}))
    tree = build_kernel_tree(
        "ascend910b", {op.type: op}, [(variant, File.from_content("code"), metadata)]
    )
    index = tree[f"{TBE_DIRECTORY}/kernel/config/ascend910b/binary_info_config.json"]
    assert list(json.loads(index.read_bytes())) == ["My_Op"]
