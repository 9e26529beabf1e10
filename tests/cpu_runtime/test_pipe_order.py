"""Races between the pipes of one core, unpaired flags, and the lifetime of queue buffers."""

import numpy as np
import pytest

from cann_bench_pkg.project.model import Options
from tests.cpu_runtime.fault_cases import (
    Fault,
    X,
    assert_only_faulty_version_is_reported,
    build_fault_kernel,
    synchronize,
)
from tests.cpu_runtime.kernel_harness import SYSTEM_WORKSPACE_BYTES, StatementKernel

QUEUES = (
    "TPipe pipe; TQue<TPosition::VECIN, 1> in; TQue<TPosition::VECOUT, 1> out;"
    "pipe.InitBuffer(in, 2, 128); pipe.InitBuffer(out, 2, 128);"
)
# Doubles x in four tiles. Each difference is filled in by `create_tiled_kernel`.
TILED_KERNEL = (
    QUEUES
    + """for (int i = 0; i < 4; ++i) {
    auto t = in.AllocTensor<float>(); DataCopy(t, xGm[32 * i], 32);
    %(input_queue)s
    auto u = out.AllocTensor<float>(); %(free_before)s Add(u, t, t, 32);
    %(output_queue)s %(free_after)s
    DataCopy(zGm[32 * i], u, 32); %(free_output)s
} return"""
)
TILED_KERNEL_PARTS = {
    "input_queue": "in.EnQue(t); t = in.DeQue<float>();",
    "free_before": "",
    "output_queue": "out.EnQue(u); u = out.DeQue<float>();",
    "free_after": "in.FreeTensor(t);",
    "free_output": "out.FreeTensor(u);",
}


def create_tiled_kernel(**faulty_parts):
    differences = {
        name: f"«{part}|{TILED_KERNEL_PARTS[name]}»" for name, part in faulty_parts.items()
    }
    return TILED_KERNEL % (TILED_KERNEL_PARTS | differences)


def create_race(first, event, second):
    return f"{first};\n«|{synchronize(event)}»\n{second}"


def describe_race(later, action, earlier, advice):
    return f"3: {later}: race between pipes: .* {action} .* that {earlier} at @:1 .*{advice}"


WORKSPACE = "GlobalTensor<float> w; w.SetGlobalBuffer((__gm__ float*)workspace);"
WITH_WORKSPACE = {"workspace_bytes": SYSTEM_WORKSPACE_BYTES + 512}

FAULTS = {
    "input is not enqueued": Fault(
        create_tiled_kernel(input_queue=""),
        r"4: Add: .*\(PIPE_V\) reads UB that DataCopy at @:2 \(PIPE_MTE2\) may still be writing.*"
        "HardEvent::MTE2_V>, or EnQue and DeQue of a VECIN queue",
    ),
    "output is not enqueued": Fault(
        create_tiled_kernel(output_queue=""), "6: DataCopy: .* that Add at @:4 .*V_MTE3"
    ),
    "input is enqueued but not dequeued": Fault(
        create_tiled_kernel(input_queue="in.EnQue(t);"), "4: Add: race between pipes"
    ),
    "use after free": Fault(
        create_tiled_kernel(free_before="in.FreeTensor(t);", free_after=""),
        "4: Add: a tensor is used after FreeTensor at @:4",
    ),
    "double free": Fault(
        create_tiled_kernel(free_output="out.FreeTensor(u); in.FreeTensor(t);"),
        "6: FreeTensor: FreeTensor at @:5 has already freed",
    ),
    "leak in a loop": Fault(
        create_tiled_kernel(free_after=""), "2: AllocTensor: all 2 .* AllocTensor at @:2"
    ),
    "leak in the last iteration": Fault(
        create_tiled_kernel(free_output="if (i < 3) out.FreeTensor(u);"),
        "4: AllocTensor: the tensor is leaked",
        is_warning=True,
    ),
    "free to another queue": Fault(
        create_tiled_kernel(free_after="out.FreeTensor(t);"),
        "2: AllocTensor: FreeTensor at @:5 returned this buffer to a queue of another position",
    ),
    "copy out of an input queue": Fault(
        "TPipe pipe; «TQue<TPosition::VECIN|TQueBind<TPosition::VECIN, TPosition::VECOUT», 1> q;"
        "pipe.InitBuffer(q, 1, 32); auto t = q.AllocTensor<float>(); DataCopy(t, xGm, 8);\n"
        "q.EnQue(t); t = q.DeQue<float>();\nDataCopy(zGm, t, 8); q.FreeTensor(t); return",
        describe_race("DataCopy", "reads", "DataCopy", "MTE2_MTE3"),
    ),
    "queue of depth 0": Fault(
        "TPipe pipe; TQue<TPosition::VECIN, 0> q; pipe.InitBuffer(q, 1, 32); LocalTensor<float> t;"
        "q.AllocTensor(t); DataCopy(t, xGm, 8);\n«|q.EnQue(t); q.DeQue(t);»\n"
        "Abs(c, t, 8); q.FreeTensor(t)",
        describe_race("Abs", "reads", "DataCopy", "MTE2_V"),
    ),
    "destroyed pipe": Fault(
        "TQue<TPosition::VECIN, 1> q; «{|» TPipe pipe; pipe.InitBuffer(q, 1, 32); «}|»\n"
        "q.FreeTensor(q.AllocTensor<float>())",
        "2: AllocTensor: the TPipe .* has been destroyed",
    ),
    "load overwrites a source": Fault(
        create_race("Abs(c, a, n)", "V_MTE2", "DataCopy(a[120], xGm, 8)"),
        describe_race("DataCopy", "writes", "Abs", "V_MTE2"),
    ),
    "result overwrites a stored tensor": Fault(
        create_race("DataCopy(zGm, c, n)", "MTE3_V", "Abs(c, a, 1)"),
        describe_race("Abs", "writes", "DataCopy", "MTE3_V"),
    ),
    "event in the wrong direction": Fault(
        f"DataCopy(a, xGm, n);\n«{synchronize('V_MTE2')}|{synchronize('MTE2_V')}»\nAbs(c, a, n)",
        describe_race("Abs", "reads", "DataCopy", "MTE2_V"),
    ),
    "flag set before the copy": Fault(
        "«SetFlag<HardEvent::MTE2_V>(0);|» DataCopy(a, xGm, n); «|SetFlag<HardEvent::MTE2_V>(0);»\n"
        "WaitFlag<HardEvent::MTE2_V>(0);\nAbs(c, a, n)",
        describe_race("Abs", "reads", "DataCopy", "MTE2_V"),
    ),
    "barrier in one pipe only": Fault(
        "Abs(c, a, n);\nPipeBarrier<«PIPE_V|PIPE_ALL»>();\nDataCopy(zGm, c, n)",
        describe_race("DataCopy", "reads", "Abs", "V_MTE3"),
    ),
    "overlapping loads": Fault(
        "DataCopy(a, xGm, 16);\n«|PipeBarrier<PIPE_MTE2>();»\nDataCopy(a[8], yGm, 8)",
        describe_race("DataCopy", "writes", "DataCopy", "PipeBarrier<PIPE_MTE2>"),
    ),
    "overlapping stores": Fault(
        "DataCopy(zGm, a, 16);\n«|PipeBarrier<PIPE_MTE3>();»\nDataCopy(zGm[13], a, 8); return",
        describe_race("DataCopy", "writes", "DataCopy", "PipeBarrier<PIPE_MTE3>"),
    ),
    "workspace is read back": Fault(
        create_race(WORKSPACE + "DataCopy(w, a, 16)", "MTE3_MTE2", "DataCopy(c, w[8], 8)"),
        describe_race("DataCopy", "reads", "DataCopy", "MTE3_MTE2"),
        launch_options=WITH_WORKSPACE,
    ),
    "copy bypasses the data cache": Fault(
        "zGm.SetValue(0, 1);\n"
        "«|DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(zGm);»"
        "\nDataCopy(c, zGm, 8)",
        "3: DataCopy: .*SetValue at @:1 wrote to the data cache",
        is_warning=True,
    ),
    "data cache holds a stale value": Fault(
        f"zGm.GetValue(0);\nDataCopy(zGm, a, 8); {synchronize('MTE3_S')}"
        "«|DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(zGm[3]);»"
        "\nzGm.GetValue(0)",
        "3: GlobalTensor::GetValue: .* since GlobalTensor::GetValue at @:1 read it",
        is_warning=True,
    ),
    "fills with different values": Fault(
        "TPipe pipe; InitGlobalMemory(zGm, 8, 0.f);\nBarrier();\n"
        "InitGlobalMemory(zGm[8], 8, «1|0».f); return",
        describe_race("InitGlobalMemory", "writes", "InitGlobalMemory", "MTE3_V"),
    ),
    "temporary buffer after a fill": Fault(
        create_race(
            "TPipe pipe; TBuf<> tensors; pipe.InitBuffer(tensors, 2048);"
            "InitGlobalMemory(zGm, 8, 0.f)",
            "MTE3_V",
            "Tanh(c, a, n)",
        ),
        describe_race("Tanh", "writes", "InitGlobalMemory", "MTE3_V"),
    ),
    "wait without set": Fault(
        "SetFlag<HardEvent::V_S>(1);\nWaitFlag<HardEvent::V_S>(«0|1»)",
        "2: WaitFlag: no SetFlag has set event 0 of V_S",
    ),
    "set without wait": Fault(
        "\nSetFlag<HardEvent::V_MTE2>(3);\n«|WaitFlag<HardEvent::V_MTE2>(3)»",
        "2: SetFlag: event 3 of V_MTE2 is still set",
    ),
    "event ID fetched twice": Fault(
        "TPipe pipe; int ids[2];"
        "for (int& id : ids) id = pipe.«Fetch|Alloc»EventID<HardEvent::V_S>();"
        "\nfor (int id : ids) SetFlag<HardEvent::V_S>(id);"
        "for (int id : ids) WaitFlag<HardEvent::V_S>(id)",
        "2: SetFlag: event 0 of V_S is set again",
        is_warning=True,
    ),
    "event ID out of range": Fault(
        "const int id = «8|7»; SetFlag<HardEvent::V_S>(id); WaitFlag<HardEvent::V_S>(id)",
        "1: SetFlag: the event ID must be from 0 to 7, got 8",
    ),
    "too many queue events": Fault(
        "TPipe pipe; TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, «9|8», 32);"
        "for (int i = 0; i < 9; ++i) q.FreeTensor(q.AllocTensor<float>())",
        "1: FreeTensor: all 8 IDs of the event V_MTE2 are in use",
        is_warning=True,
    ),
}

# Auto-sync inserts what these lack.
FAULTS_WITHOUT_AUTO_SYNC = {
    "dependent vector calls": Fault(
        "Abs(b, a, n);\n«|PipeBarrier<PIPE_V>();»\nAbs(c, b, n)",
        describe_race("Abs", "reads", "Abs", "PipeBarrier<PIPE_V>"),
    ),
    "vector call overwrites an earlier source": Fault(
        "Abs(b, a, n);\n«|PipeBarrier<PIPE_V>();»\nAbs(a, c, n)",
        describe_race("Abs", "writes", "Abs", "PipeBarrier<PIPE_V>"),
        is_warning=True,
    ),
    "scalar read of a vector result": Fault(
        create_race("Abs(b, a, n)", "V_S", "b.GetValue(5)"),
        describe_race("LocalTensor::GetValue", "reads", "Abs", "V_S"),
    ),
    "scalar read of a load": Fault(
        create_race("DataCopy(b, xGm, 8)", "MTE2_S", "c(0) = b(5)"),
        describe_race(r"LocalTensor::operator\(\)", "reads", "DataCopy", "MTE2_S"),
    ),
    "vector read of a scalar write": Fault(
        create_race("a(3) = -1", "S_V", "Abs(c, a, n)"),
        describe_race("Abs", "reads", r"LocalTensor::operator\(\)", "S_V"),
    ),
    "vector read of the first scalar writes in a block": Fault(
        create_race("for (int i = 0; i < 8; ++i) a.SetValue(i, 0)", "S_V", "Abs(c, a, 4)"),
        describe_race("Abs", "reads", "LocalTensor::SetValue", "S_V"),
    ),
    "store of a scalar write": Fault(
        create_race("a.SetValue(3, 1)", "S_MTE3", "DataCopy(zGm, a, 8)"),
        describe_race("DataCopy", "reads", "LocalTensor::SetValue", "S_MTE3"),
    ),
}

ORDERED_STATEMENTS = [
    # Order is transitive, through a pipe that makes no access and through the scalar unit's issue.
    f"DataCopy(a, xGm, n); {synchronize('MTE2_V')} {synchronize('V_MTE3')} DataCopy(zGm, a, n)",
    f"Abs(c, a, n); {synchronize('V_S')} DataCopy(zGm, c, n)",
    # Different bytes of a block, interleaved columns, and the same values.
    "c.SetValue(7, 1); Abs(c, a, 7)",
    "DataCopy(c, xGm, {4, 1, 0, 1}); Abs(c[8], a, 8, 4, {1, 1, 2, 1})",
    "DataCopy(zGm, a, {4, 1, 0, 1}); DataCopy(zGm[8], b[8], {4, 1, 0, 1}); return",
    "DataCopy(zGm, a, 16); DataCopy(zGm[13], c, 0); DataCopy(zGm[8], a[8], 16); return",
    # A2's reductions have their own events.
    "ReduceSum(c, a, b, n); c.GetValue(0); Adds(b, c, 1.f, 1); DataCopy(zGm, c, 8)",
    "ReduceMax(c, a, b, 64, true); ReduceMax(c[8], a[64], b[64], 64, true)",
]
WITHOUT_AUTO_SYNC = Options(flags=("--cce-auto-sync=off",))
# The event that auto-sync inserts for GetValue also orders the load before the vector call.
ORDERED_BY_AUTO_SYNC = "DataCopy(a, xGm, n); Muls(c, a, a.GetValue(1), n)"
# GetValue reads an element that is not the last one written in its block.
ROW_SUMS = (
    "for (int i = 0; i < 4; ++i) WholeReduceSum(c[2 * i], a[8 * i], 8, 1, 1, 1, 8);"
    "if (c.GetValue(0) > 0) DataCopy(zGm, c, 8); return"
)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    statements = [fault.faulty_source for fault in FAULTS_WITHOUT_AUTO_SYNC.values()]
    statements += [ORDERED_BY_AUTO_SYNC, ROW_SUMS]
    return build_fault_kernel(tmp_path_factory.mktemp("order"), FAULTS, statements)


@pytest.fixture(scope="module")
def manual_kernel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("manual")
    return build_fault_kernel(
        directory, FAULTS_WITHOUT_AUTO_SYNC, ORDERED_STATEMENTS, options=WITHOUT_AUTO_SYNC
    )


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_reported_and_its_correction_is_not(kernel, name, capfd):
    assert_only_faulty_version_is_reported(kernel, FAULTS[name], capfd)


@pytest.mark.parametrize("name", FAULTS_WITHOUT_AUTO_SYNC)
def test_fault_is_reported_only_without_auto_sync(kernel, manual_kernel, name, capfd):
    fault = FAULTS_WITHOUT_AUTO_SYNC[name]
    kernel(fault.faulty_source, X)
    assert_only_faulty_version_is_reported(manual_kernel, fault, capfd)


@pytest.mark.parametrize("statement", ORDERED_STATEMENTS)
def test_ordered_or_disjoint_accesses_are_not_reported(manual_kernel, statement, capfd):
    manual_kernel(statement, X)
    assert not capfd.readouterr().err


def test_auto_sync_event_orders_later_calls(kernel):
    np.testing.assert_array_equal(kernel(ORDERED_BY_AUTO_SYNC, X), 2 * X)
    np.testing.assert_array_equal(kernel(ROW_SUMS, X)[:8:2], X[:32].reshape(4, 8).sum(1))


def test_ascend950_orders_vector_calls_in_hardware(tmp_path):
    statement = FAULTS_WITHOUT_AUTO_SYNC["dependent vector calls"].faulty_source
    kernel = StatementKernel(tmp_path, [statement], soc="ascend950", options=WITHOUT_AUTO_SYNC)
    np.testing.assert_array_equal(kernel(statement, -X), X)


def test_variable_turns_the_checks_off(kernel, monkeypatch, capfd):
    monkeypatch.setenv("CANNPKG_CPU_CHECKS", "0")
    for name in ("input is not enqueued", "use after free", "free to another queue"):
        np.testing.assert_array_equal(kernel(FAULTS[name].faulty_source, X), 2 * X)
    assert not capfd.readouterr().err
