"""The audit finds the real defects of two published wheels, and accepts their valid variations."""

import json
import shutil

import pytest

from cann_bench_pkg.audit.report import audit_tree, check_paths
from cann_bench_pkg.util.file_tree import File, read_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.audit.packages import (
    API_LIBRARY,
    E_MACHINE_OFFSET,
    EM_X86_64,
    compile_library,
    list_finding_codes,
)
from tests.support import MX_DRIVING, VLLM_ASCEND, run_cannpkg, write_files

TILING_LIBRARY = f"{TBE_DIRECTORY}/op_tiling/lib/linux/x86_64/libcust_opmaster_rt2.0.so"


def assert_findings(report, expected):
    messages = {
        (finding["severity"], finding["code"]): finding["message"] for finding in report["findings"]
    }
    assert len(report["findings"]) == len(expected)
    assert messages.keys() == expected.keys()
    for key, expected_fragment in expected.items():
        assert expected_fragment in messages[key]


def test_vllm_ascend_has_expected_findings():
    report = json.loads(run_cannpkg("check", "--json", VLLM_ASCEND.wheel, status=1).stdout)
    expected = {
        ("error", "tiling-missing"): "no tiling function for MoeGroupedMatmul.",
        ("error", "script-builder-path"): "bin/set_env.bash line 2 adds /workspace/vllm-ascend/",
        ("warning", "script-unguarded"): "line 3 reads $LD_LIBRARY_PATH",
        ("warning", "soc-unnamed"): "for ascend910b only",
        ("warning", "adapter-builder-path"): "38 adapters",
        ("warning", "wheel-uninstaller"): "scripts/uninstall.sh",
        ("note", "duplicate-files"): "liboptiling.so (3,979,792 bytes)",
        ("note", "file-modes"): "mode 0750 on 801 files",
    }
    assert_findings(report, expected)
    (vendor,) = report["packages"][0]["vendors"]
    assert (vendor["toolkit"], vendor["kernels"]) == ("CANN 9.1.0", {"ascend910b": 175})
    assert (len(vendor["operators"]["ascend910b"]), len(vendor["ai_cpu_operators"])) == (36, 3)


def test_mx_driving_has_expected_findings():
    report = json.loads(run_cannpkg("check", "--json", MX_DRIVING.wheel, status=1).stdout)
    expected = {
        ("error", "torch-abi-mismatch"): "accepts torch 2.6, whose default build for x86_64 has",
        ("warning", "tag-too-old"): "CXXABI_1.3.9, GLIBCXX_3.4.20, GLIBCXX_3.4.21",
        ("note", "soc-coverage"): "ascend310p has 4 of the 95 operators",
        ("note", "duplicate-files"): "7,748,611 bytes are in 262 duplicate files",
        ("note", "soname-odd"): "is /workspace/CODE/build/",
        ("note", "file-modes"): "mode 0666 on 1,166 files",
    }
    assert_findings(report, expected)


def test_report_starts_with_summary_table():
    lines = [line.split() for line in run_cannpkg("check", MX_DRIVING.vendor).stdout.splitlines()]
    assert "7.7 MB in duplicates" in " ".join(lines[1])
    assert lines[2][-2:] == ["CANN", "8.5.0"]
    assert lines[3] == ["Operator", "ascend310p", "ascend910_93", "ascend910b"]
    assert ["Knn", "-", "yes", "yes"] in lines
    assert ["(kernels)", "5", "130", "130"] in lines
    assert " ".join(lines[-1]) == "0 errors, 0 warnings, 2 notes"


@pytest.fixture(scope="module")
def legacy_tree():
    return read_tree(MX_DRIVING.vendor)


def collect_errors(tree):
    findings = audit_tree(tree, "customize")
    return {finding.code: finding.message for finding in findings if finding.severity == "error"}


def test_missing_kernel_directory_is_one_finding(legacy_tree):
    tree = {path: file for path, file in legacy_tree.items() if "/ascend910b/bev_pool" not in path}
    assert collect_errors(tree).keys() == {"kernel-missing"}


def test_function_without_kernel_is_reported_despite_operator_with_prefix_name(legacy_tree):
    tree = {path: file for path, file in legacy_tree.items() if "/bev_pool_v2/" not in path}
    for path in tree:
        if path.endswith(("-ops-info.json", "binary_info_config.json")):
            operators = json.loads(tree[path].read_bytes())
            operators.pop("BEVPoolV2", None)
            tree[path] = File.from_content(json.dumps(operators))
    (message,) = collect_errors(tree).values()
    assert "exports aclnnBEVPoolV2, but no SoC has a kernel" in message


def test_empty_library_is_error_only_if_other_library_was_built_with_cann(legacy_tree, tmp_path):
    empty_library = compile_library(tmp_path / "empty.so")
    with empty_library.open("r+b") as library:  # The published libraries are for x86_64.
        library.seek(E_MACHINE_OFFSET)
        library.write(bytes([EM_X86_64]))
    assert collect_errors(
        {**legacy_tree, TILING_LIBRARY: File.from_path(empty_library)}
    ).keys() == {"tiling-missing"}
    assert collect_errors({**legacy_tree, API_LIBRARY: File.from_path(empty_library)}).keys() == {
        "export-missing"
    }
    stub_tree = {
        **legacy_tree,
        API_LIBRARY: File.from_path(empty_library),
        TILING_LIBRARY: File.from_path(empty_library),
    }
    findings = audit_tree(stub_tree, "customize")
    assert "operators-unproven" in [finding.code for finding in findings]
    assert {finding.severity for finding in findings} == {"note"}


def test_script_may_contain_current_vendor_path(tmp_path):
    line = (
        'export ASCEND_CUSTOM_OPP_PATH="{0}${{ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}}"'
    )
    vendor = tmp_path / "my ops"
    write_files(
        vendor, {"op_impl/cpu/config/a.json": "{}", "bin/set_env.bash": line.format(vendor)}
    )
    assert list_finding_codes(vendor) == []
    assert list_finding_codes(shutil.move(vendor, tmp_path / "moved")) == ["script-builder-path"]


def test_names_clash_with_built_in_operators(tmp_path, monkeypatch):
    header = "aclnnStatus aclnnAddReluGetWorkspaceSize(int);\naclnnStatus aclnnAddRelu(int);\n"
    built_in_files = {
        "config/ascend910b/aic-ascend910b-ops-info.json": '{"Knn": {}, "Abs": {}}',
        "op_api/include/aclnnop/aclnn_add_relu.h": header,
    }
    write_files(tmp_path / "built-in" / TBE_DIRECTORY, built_in_files)
    monkeypatch.setenv("ASCEND_OPP_PATH", str(tmp_path))
    findings = check_paths([MX_DRIVING.vendor]).findings
    (clash,) = (finding for finding in findings if finding.severity != "note")
    assert (clash.code, clash.severity) == ("name-clash", "warning")
    assert "both define Knn, aclnnAddRelu." in clash.message
