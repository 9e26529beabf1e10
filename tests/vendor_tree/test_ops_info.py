import json

import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.vendor_tree.ops_info import (
    format_ops_info_ini,
    format_ops_info_json,
    parse_ini,
    to_snake_case,
)


def format_tensor(group, dtype="float32", tensor_format="ND"):
    fields = {"name": group, "dtype": dtype, "format": tensor_format, "paramType": "required"}
    return "".join(f"{group}.{name}={value}\n" for name, value in fields.items())


@pytest.mark.parametrize(
    ("op_type", "expected"),
    [
        ("BEVPoolV3Grad", "bev_pool_v3_grad"),
        ("MaxPool2d", "max_pool2d"),
        ("StoreKVBlock", "store_kv_block"),
        ("Conv3D", "conv3_d"),
        ("My_Op", "my_op"),
    ],
)
def test_snake_case_matches_cann(op_type, expected):
    assert to_snake_case(op_type) == expected


def test_tensors_are_ordered_by_number_and_names_have_defaults():
    inputs = "".join(format_tensor(f"input{index}") for index in range(12))
    op = parse_ini(f"[TopKV2]\n{inputs}")["TopKV2"]
    assert [tensor.name for tensor in op.inputs] == [f"input{index}" for index in range(12)]
    assert (op.op_file, op.entry, op.outputs) == ("top_kv2", "top_kv2", ())


def test_values_remain_strings_and_crlf_is_accepted():
    ini = "[Op]\nattr.list=mode\nattr_mode.type=str\nattr_mode.defaultValue=a=b\ncustom.flag=1\n"
    ops = parse_ini(ini.replace("\n", "\r\n"))
    assert format_ops_info_ini(ops) == ini
    assert ops["Op"].attrs[0].default == "a=b"
    assert json.loads(format_ops_info_json(ops))["Op"]["custom"] == {"flag": "1"}


@pytest.mark.parametrize(
    ("ini", "expected_message"),
    [
        ("[Op]\ncustom.flag=1\ncustom.flag=2\n", "sets custom.flag twice"),
        ("[Op]\n[Op]\n", "describes Op twice"),
        ("custom.flag=1\n", "not group.field=value"),
        ("[Op]\ninput0.name=x\ninput0.paramType=required\n", "has no 'dtype'"),
        (
            "[Op]\n" + format_tensor("input0", "float16,float32"),
            "input0 has 2 dtypes and 1 formats",
        ),
        ("[Op]\nopFile.value=../up\n", "not a valid kernel name"),
    ],
)
def test_invalid_ops_info_is_rejected(ini, expected_message):
    with pytest.raises(CannpkgError, match=expected_message):
        parse_ini(ini)
