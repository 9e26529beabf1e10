import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.soc import FAMILIES, SOCS, parse_device_name, parse_soc_name, parse_socs
from tests.support import run_cannpkg


@pytest.mark.parametrize(
    ("name", "expected_for_user_input", "expected_for_device"),
    [
        ("Ascend910B", "ascend910b", "ascend910"),
        ("910B", "ascend910b", "ascend910"),
        ("Ascend 910B3", "ascend910b", "ascend910b"),
        ("ASCEND910B4-1", "ascend910b", "ascend910b"),
        ("Ascend910B7", "ascend910b", "ascend910b"),
        ("A2G3", "ascend910b", "ascend910b"),
        ("910ProA", "ascend910", "ascend910"),
        ("ascend910-9382", "ascend910_93", "ascend910_93"),
        ("Ascend950DT_95Z9", "ascend950", "ascend950"),
        ("Ascend910_9599", "ascend910_95", "ascend910_95"),
        ("Ascend310", "ascend310", "ascend310"),
        ("Ascend310P3Vir04", "ascend310p", "ascend310p"),
        ("Ascend610LITE", "ascend610lite", "ascend610lite"),
    ],
)
def test_user_input_and_device_names_are_resolved_separately(
    name, expected_for_user_input, expected_for_device
):
    assert parse_soc_name(name).name == expected_for_user_input
    assert parse_device_name(name).name == expected_for_device


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("310Pvir02_1c", "ascend310p"),
        ("910Bvir10_3c_16g", "ascend910b"),
        ("910Bvir08", "ascend910"),
    ],
)
def test_virtual_device_name_can_omit_model_digit(name, family):
    assert parse_device_name(name).name == family


def test_ascend910_is_valid_as_user_input_but_not_as_device_name():
    assert parse_soc_name("Ascend910").name == "ascend910"
    with pytest.raises(CannpkgError, match="is not a known SoC"):
        parse_device_name("Ascend910")


def test_table_rows_do_not_shadow_each_other():
    assert [parse_soc_name(family.name) for family in FAMILIES] == list(FAMILIES)
    assert [parse_device_name(soc.opc_chip) for soc in SOCS] == list(SOCS)


def test_soc_list_preserves_order_and_removes_duplicates():
    socs = parse_socs(" 910C;Ascend 910B2, dav-3002 ascend910_93,")
    assert [soc.name for soc in socs] == ["ascend910_93", "ascend910b", "ascend310b"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("dav-2201", "ambiguous.*ascend910b or ascend910_93"),
        ("DAV_3510", "ambiguous.*ascend950 or ascend350"),
        ("2002", "ambiguous.*ascend310p or ascend610"),
        ("ascend910_39", "unknown.*Did you mean ascend910_93"),
        ("ascend9500", "unknown"),
        ("ascend910_95", "former name of ascend950"),
        ("sd3403", "compiles no Ascend C kernels"),
        (" , ", "empty"),
    ],
)
def test_invalid_or_ambiguous_name_is_rejected(text, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        parse_socs(text)


@given(st.text())
def test_arbitrary_text_returns_socs_or_raises_usage_error(text):
    try:
        assert set(parse_socs(text)) <= set(SOCS)
    except UsageError as error:
        assert "ascend" in str(error) or "mc62" in str(error)


def test_soc_command_prints_only_short_name():
    result = run_cannpkg("soc", "Ascend910_9392")
    assert (result.stdout, result.stderr) == ("ascend910_93\n", "")
    assert "ascend910b" in run_cannpkg("soc", "ascend999", status=2).stderr


def test_soc_command_lists_all_families():
    rows = json.loads(run_cannpkg("soc", "--list", "--json").stdout)
    assert [row["name"] for row in rows] == [family.name for family in FAMILIES]
    assert "dav-3510  248 KiB" in run_cannpkg("soc", "--list").stdout
