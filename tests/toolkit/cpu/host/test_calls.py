"""The results and errors that a client receives from each supported host API."""

import itertools

import numpy as np
import pytest

from cann_bench_pkg.vendor_tree.kernel_keys import DTYPES

SYSTEM_WORKSPACE_BYTES = 16 << 20


@pytest.mark.parametrize(
    ("scenario", "expected_output"),
    [
        ("echo", "1002 48 -1 6 3 0.5 0 7 7 -8 0.25 1 0 42"),
        ("echo-everything", "1032 48 3 9 3 0.5 1 4 4 1.5 2.5 1 11"),
        ("total-floats", f"{SYSTEM_WORKSPACE_BYTES + 32}\n111 222\n103"),
        ("total-ints", f"{SYSTEM_WORKSPACE_BYTES + 32}\n111 222\n103"),
        ("total-shapes", "3 2 3\n9 1 1"),
        ("bump", "1 11 21 31 41"),
        ("bump-strided", "0 11 20 31 40"),
        ("bump-empty", "0 10 20 30 40"),
        ("bump-nchw", "1 11 20 30 40"),
        ("bump-repeat", "3\n6"),
        ("rearrange", "-1 40 -1 100 -1 60 -1 120 -1 40 -1 100 -1 60 -1 120"),
    ],
)
def test_scenario_prints_expected_output(run_client, scenario, expected_output):
    result = run_client(scenario)
    assert (result.stdout, result.stderr) == (f"{expected_output}\n", "")


@pytest.mark.parametrize(
    ("scenario", "status", "reason"),
    [
        ("echo-null", 161001, "Echo: x is null"),
        ("echo-ints", 161002, "no kernel matches (int32,int32,int64,float32)"),
        ("echo-float-extra", 161002, "extra_data does not support dtype float32"),
        ("echo-strided", 561000, "x is not contiguous. Declare it with AutoContiguous()"),
        ("echo-refused", 561002, "Echo: size is -3"),
        ("total-no-workspace", 161001, f"the {SYSTEM_WORKSPACE_BYTES + 32} bytes"),
        ("rearrange-flat", 161002, "x must have exactly 2 dimensions"),
    ],
)
def test_rejected_call_reports_reason_on_stderr_and_to_client(run_client, scenario, status, reason):
    result = run_client(scenario)
    assert result.stdout.startswith(f"status {status}\nsync 0\n")
    assert reason in result.stdout
    assert reason in result.stderr


def test_kernel_abort_reports_operator_block_and_api_and_fails_the_stream(run_client):
    output = run_client("echo-overrun").stdout
    assert output.startswith("status 361001\nsync 507035\n")
    assert "Echo, block 0 of 1" in output
    assert "SetValue" in output


def test_invalid_memory_call_returns_error_status(run_client):
    assert run_client("memory").stdout == "107000 0 107000 107001\n"


def test_log_level_zero_enables_debug_messages(run_client):
    assert "[DEBUG] Echo: a debug line" in run_client("echo", ASCEND_GLOBAL_LOG_LEVEL=0).stderr


def test_types_are_promoted_by_category_then_by_size(run_client):
    categories = (["bool"], ["uint8", "int8", "int16", "int32", "int64"], ["float16", "float32"])
    pairs = list(itertools.product(itertools.chain(*categories), repeat=2))

    ranks = {name: rank for rank, category in enumerate(categories) for name in category}

    def compute_promoted_type(first, second):
        if ranks[first] == ranks[second]:
            return np.promote_types(first, second).name
        return max(first, second, key=ranks.get)

    cases = {pair: compute_promoted_type(*pair) for pair in pairs}
    cases |= {("float16", "bfloat16"): "float32", ("float16", "complex64"): "complex64"}
    client_input = "".join(f"{DTYPES[a].number} {DTYPES[b].number}\n" for a, b in cases)
    promoted_numbers = run_client("promote", input=client_input).stdout.split()
    assert promoted_numbers == [str(DTYPES[name].number) for name in cases.values()]
