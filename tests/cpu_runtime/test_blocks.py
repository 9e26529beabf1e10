"""Several blocks: conflicting accesses, SyncAll, atomics, and independence of the thread count."""

import os

import numpy as np
import pytest

from tests.cpu_runtime.fault_cases import (
    Fault,
    X,
    assert_only_faulty_version_is_reported,
    build_fault_kernel,
)
from tests.cpu_runtime.kernel_harness import (
    SYSTEM_WORKSPACE_BYTES,
    KernelAbortError,
    build_kernel,
)

SETUP = (
    "const int64_t i = GetBlockIdx(); GlobalTensor<float> w;"
    "w.SetGlobalBuffer((__gm__ float*)workspace);\n"
)
BARRIER = "PipeBarrier<PIPE_ALL>();"
FLUSH = "DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(w[16 * i]);"
FOUR_BLOCKS = {"block_count": 4, "workspace_bytes": SYSTEM_WORKSPACE_BYTES + 1024}


def create_fault(source, report_pattern, is_warning=False):
    return Fault(f"{SETUP}{source}; return", report_pattern, is_warning, FOUR_BLOCKS)


FAULTS = {
    "rounded-up tail overwrites the next block's range": create_fault(
        "«DataCopy(zGm[5 * i], a, 8)|DataCopyPad(zGm[5 * i], a, {1, 20, 0, 0, 0})»",
        "2: DataCopy: race between blocks: this call writes the same bytes of z, at byte 20, that "
        "DataCopy at @:2 writes in block 0.*DataCopyPad",
    ),
    "overlapping columns": create_fault(
        "DataCopyPad(zGm[3 * i], a, {4, «16|12», 0, «48|52», 0})",
        "2: DataCopyPad: race between blocks: .* at byte 12,",
    ),
    "every block writes the same values": create_fault(
        "DataCopy(zGm[«0|8 * i»], a, 8)", "2: DataCopy: .*Both write the same values", True
    ),
    "accumulation without atomics": create_fault(
        f"Adds(a, a, i, 8); {BARRIER} «|SetAtomicAdd<float>();» DataCopy(zGm, a, 8)",
        "2: DataCopy: race between blocks: .*SetAtomicAdd",
    ),
    "initialization without a barrier": create_fault(
        "if (i == 0) InitGlobalMemory(zGm, 8, 0.f); «|SyncAll();»\n"
        "SetAtomicAdd<float>(); DataCopy(zGm, a, 8)",
        "3: DataCopy: .* updates atomically .* that InitGlobalMemory at @:2 writes .*SyncAll",
    ),
    "workspace read without a barrier": create_fault(
        "DataCopy(w[8 * i], a, 8); «|SyncAll();»\nif (i == 3) DataCopy(b, w, 24)",
        "3: DataCopy: .* reads the same bytes of the workspace, .* that DataCopy at @:2 writes",
    ),
    "scalar writes in one cache line": create_fault(
        "zGm.SetValue(«8|16» * i, 1)",
        "2: GlobalTensor::SetValue: .* writes the same 64-byte cache line of z",
    ),
    "scalar write beside a copy": create_fault(
        "if (i == 0) zGm(0) = 1;\nif (i == 1) DataCopy(zGm[«8|16»], a, 8)",
        r"3: DataCopy: .* cache line of z, .*operator\(\) at @:2",
    ),
    "scalar write that is not flushed": create_fault(
        f"w.SetValue(16 * i, 1); «|{FLUSH}» SyncAll();\nif (i == 3) DataCopy(b, w, 8)",
        "3: DataCopy: .*SetValue at @:2 writes in block 0. Call DataCacheCleanAndInvalid",
    ),
    "only one of two cache lines is flushed": create_fault(
        "for (int j = 0; j < 32; ++j) w.SetValue(32 * i + j, 1);"
        "DataCacheCleanAndInvalid<float, CacheLine::«SINGLE_CACHE_LINE|ENTIRE_DATA_CACHE»>"
        "(w[32 * i]); SyncAll();\nif (i == 3) DataCopy(b, w, 32)",
        "3: DataCopy: .* at byte 64, .*Call DataCacheCleanAndInvalid",
    ),
    "partial sum of uninitialized UB": create_fault(
        "auto t = ub.Alloc<float>(8); «|Abs(t, a, 8);» ReduceSum(c, t, b, 8);"
        "DataCopyPad(w[i], c, {1, 4, 0, 0, 0}); SyncAll(); if (i) return;\n"
        f"DataCopy(a, w, 8); {BARRIER} ReduceSum(c, a, b, 4); DataCopy(zGm, c, 8)",
        "3: DataCopy: at byte 0 of z, .* uninitialized memory in the workspace",
    ),
    "block returns before the barrier": create_fault(
        "«if (i == 2) return;|»\nSyncAll()", "3: SyncAll: block 2 ended without reaching"
    ),
}

# Each block passes its slice to the next block, twice.
ROTATION = SETUP + (
    f"DataCopy(b, xGm[32 * i], 32); {BARRIER} for (int step = 0; step < 2; ++step) {{"
    "DataCopy(w[32 * ((i + 1) % 4)], b, 32); SyncAll(); DataCopy(b, w[32 * i], 32); SyncAll(); }"
    "DataCopy(zGm[32 * i], b, 32); return"
)
FAILS_IN_LATER_BLOCKS = SETUP + "if (i > 1) Trap(); SyncAll()"
ONLY_BARRIER = "SyncAll(); return"
# Each makes more accesses than a block's log has entries.
LONG_LOOPS = [
    f"{SETUP} for (int j = 0; j < 200000; ++j) {{ {body}; }} return"
    for body in (
        "w.GetValue(8 * i + j % 4)",
        "w.SetValue(16 * i, j)",
        "w.SetValue(200000 * i + j, 1);"
        "DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(w[200000 * i + j])",
    )
]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    statements = [ROTATION, FAILS_IN_LATER_BLOCKS, ONLY_BARRIER, *LONG_LOOPS]
    return build_fault_kernel(tmp_path_factory.mktemp("blocks"), FAULTS, statements)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_reported_and_its_correction_is_not(kernel, name, capfd):
    assert_only_faulty_version_is_reported(kernel, FAULTS[name], capfd)


def test_sync_all_makes_writes_visible_to_other_blocks(kernel):
    np.testing.assert_array_equal(kernel(ROTATION, X, **FOUR_BLOCKS), np.roll(X, 64))


@pytest.mark.parametrize("statement", LONG_LOOPS)
def test_regular_loop_does_not_fill_the_access_log(kernel, statement, capfd):
    kernel(statement, X, block_count=4, workspace_bytes=SYSTEM_WORKSPACE_BYTES + 3200000)
    assert not capfd.readouterr().err


def test_failure_releases_the_blocks_that_wait(kernel):
    with pytest.raises(KernelAbortError, match=r"^Probe, block 2 of 4: .*Trap"):
        kernel(FAILS_IN_LATER_BLOCKS, X, **FOUR_BLOCKS)


def test_sync_all_needs_a_core_for_each_block(kernel):
    kernel(ONLY_BARRIER, X, block_count=48)
    with pytest.raises(KernelAbortError, match="49 blocks cannot run at once on 48 cores"):
        kernel(ONLY_BARRIER, X, block_count=49)


def test_atomic_sums_and_output_follow_the_block_order_on_any_thread_count(tmp_path, capfd):
    # Even blocks run longer, so each odd block is ready to add its row too early.
    source = """
        using namespace AscendC;
        extern "C" __global__ void probe(GM_ADDR x, GM_ADDR, GM_ADDR z, GM_ADDR, GM_ADDR) {
            GlobalTensor<float> rows, sum;
            rows.SetGlobalBuffer((float*)x);
            sum.SetGlobalBuffer((float*)z);
            LocalTensor<float> row(TPosition::VECIN, 0, 8192);
            DataCopy(row, rows[GetBlockIdx() * 8192], 8192);
            PipeBarrier<PIPE_ALL>();
            for (int i = 0; i < (GetBlockIdx() % 2 ? 0 : 200); ++i) Muls(row, row, -1.f, 8192);
            PipeBarrier<PIPE_ALL>();
            SetAtomicAdd<float>();
            DataCopy(sum, row, 8192);
            printf("%d ", GetBlockIdx());
        }"""
    kernel = build_kernel(tmp_path, source)
    x = np.random.default_rng(0).normal(size=(40, 8192)).astype(np.float32)
    all_cpus = os.sched_getaffinity(0)
    try:
        for cpus in (all_cpus, {min(all_cpus)}):
            os.sched_setaffinity(0, cpus)
            z = kernel.launch_blocks(x, x, np.zeros(8192, np.float32), block_count=40)
            np.testing.assert_array_equal(z, x.cumsum(0)[-1])
            assert capfd.readouterr().out.split() == list(map(str, range(40)))
    finally:
        os.sched_setaffinity(0, all_cpus)
