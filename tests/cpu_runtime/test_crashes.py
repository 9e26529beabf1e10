"""A fatal signal in a kernel gives a report, and leaves the process usable."""

import signal
import sys

import numpy as np
import pytest

from tests.cpu_runtime.fault_cases import (
    Fault,
    X,
    assert_only_faulty_version_is_reported,
    build_fault_kernel,
)
from tests.cpu_runtime.kernel_harness import KernelAbortError, build_kernel
from tests.support import run_program

FAULTS = {
    "null pointer": Fault(
        "Abs(c, a, n);\n*(__gm__ float*)«workspace|z» = 1", "2: crash: a null pointer"
    ),
    "past the end of UB": Fault(
        "\n((__ubuf__ float*)a.GetPhyAddr())[«49 * 1024|8»] = 1",
        "2: crash: a raw pointer accessed memory outside the kernel's arguments and UB",
    ),
    "inside an API": Fault(
        "const uint32_t shape[] = {1, 8};\n"
        "Broadcast<float, 2, 0>(c, a, shape, «(uint32_t*)workspace|shape»)",
        "2: crash: a null pointer",
    ),
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return build_fault_kernel(tmp_path_factory.mktemp("crashes"), FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_reported_and_its_correction_is_not(kernel, name, capfd):
    assert_only_faulty_version_is_reported(kernel, FAULTS[name], capfd)


def test_report_names_the_last_call_if_addr2line_is_missing(kernel, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KernelAbortError, match=r"crash: .* The last call was Abs at case0.cpp:1$"):
        kernel(FAULTS["null pointer"].faulty_source, X)


def test_stack_overflow_is_reported_from_any_thread(tmp_path):
    source = """
        extern "C" __global__ void probe(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR) {
            while (AscendC::GetBlockIdx() > 2) *(volatile char*)__builtin_alloca(1024) = 0;
        }"""
    x = np.zeros(1 << 20, np.float32)
    with pytest.raises(
        KernelAbortError, match=r"block 3 of 8: op_kernel/probe.cpp:3: .*overflowed"
    ):
        build_kernel(tmp_path, source).launch_blocks(x, x, x, block_count=8)


def test_crash_after_a_launch_is_still_fatal(tmp_path):
    script = f"""
import ctypes, pathlib, numpy
from tests.cpu_runtime.kernel_harness import StatementKernel
StatementKernel(pathlib.Path({str(tmp_path)!r}), [""])("", numpy.ones(8, "f"))
ctypes.string_at(0)
"""
    run_program(sys.executable, "-c", script, status=-signal.SIGSEGV, timeout=300)
