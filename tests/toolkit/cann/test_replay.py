"""Builds vllm-ascend's 36 operators with a fake toolkit that returns their published kernels."""

import json

import pytest

from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.fake_cann import make_toolkit, write_replay_project
from tests.support import VLLM_ASCEND, run_cannpkg


def read_matching_files(vendor, pattern):
    return {
        path.relative_to(vendor): path.read_bytes()
        for path in (vendor / TBE_DIRECTORY).glob(pattern)
    }


def read_kernel_metadata(vendor):
    files = read_matching_files(vendor, "kernel/ascend910b/*/*.json")
    return {path: json.loads(text) | {"filePath": None} for path, text in files.items()}


def compute_peak_concurrency(calls):
    def count_running_calls(timestamp):
        return sum(call["start"] <= timestamp < call["end"] for call in calls)

    return max(count_running_calls(call["start"]) for call in calls)


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_build_reproduces_published_tree_and_rebuild_compiles_nothing(tmp_path, release):
    toolkit = make_toolkit(tmp_path / "cann", release, replay=True, delay=0.02, uneven=True)
    project = write_replay_project(tmp_path / "project")

    def run_build():
        result = run_cannpkg("build", project, "--only=run", "-j4", "--json", env=toolkit.env)
        return json.loads(result.stdout)

    first_report = run_build()
    assert first_report["kernels"] == {"total": 175, "compiled": 175, "cached": 0}
    calls = toolkit.take_calls("opc")
    assert len(calls) == 175
    assert 1 < compute_peak_concurrency(calls) <= 4

    built_vendor = project / "dist/vendors/custom_transformer"
    published_vendor = VLLM_ASCEND.vendor
    expected_counts = {"kernel/*/*/*.o": 175, "config/*/*": 1, "kernel/config/*/*": 38}
    for pattern, expected_count in expected_counts.items():
        built_files = read_matching_files(built_vendor, pattern)
        assert len(built_files) == expected_count
        assert built_files == read_matching_files(published_vendor, pattern)
    assert read_kernel_metadata(built_vendor) == read_kernel_metadata(published_vendor)
    version = "9.1.0" if release == "9.1" else "7.7.0.1.238"
    assert (built_vendor / "version.info").read_text() == f"custom_opp_compiler_version={version}\n"

    second_report = run_build()
    assert toolkit.take_calls() == []
    assert second_report["kernels"] == {"total": 175, "compiled": 0, "cached": 175}
    assert second_report["artifacts"] == first_report["artifacts"]
