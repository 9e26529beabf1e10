"""vllm-ascend's 36 operators through the fake CANN, whose `opc` only sleeps."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Cost, Row, TimedCommand, measure_interleaved
from benchmarks.projects import (
    create_build_command,
    create_editor,
    create_remover,
    read_spans,
    summarize_kernels,
)
from tests import support
from tests.dask_cluster import DaskCluster
from tests.fake_cann import make_toolkit, write_replay_project


def run_benchmark(work: Path) -> Iterator[Row]:
    toolkit = make_toolkit(work / "cann", replay=True)
    project, cache, trace = write_replay_project(work / "replay"), work / "cache", work / "trace"
    outputs = (project / "build", project / "dist")
    flags = (f"--toolkit={toolkit.root}", "--trace", trace)

    def create_build(prepare: Callable[[], object] | None = None, *more: str) -> TimedCommand:
        return create_build_command(project, *flags, *more, cache=cache, prepare=prepare)

    cold, same, fresh = measure_interleaved(
        create_build(create_remover(cache, *outputs)),
        create_build(),
        create_build(create_remover(*outputs)),
        repeats=3,
    )
    peer, note = "own cold build, `opc` taking no time", f"{len(read_spans(trace))} actions"
    yield Row("Replay: nothing changed", same, peer, cold, 10, note)
    yield Row("Replay: new checkout", fresh, peer, cold, 10, note)
    for case, source in {
        "one kernel edited": "op_kernel/hc_post.cpp",
        "host code edited": "op_host/hc_post_def.cpp",
    }.items():
        (cost,) = measure_interleaved(
            create_build(create_editor(project / "csrc/ops/hc_post" / source)), repeats=3
        )
        yield Row(f"Replay: {case}", cost, peer, cold, note=summarize_kernels(trace))

    for jobs, delay in ((2, 0.5), (8, 4)):
        toolkit.configure(delay=delay, uneven=True)
        toolkit.take_calls()
        cost = create_build(create_remover(cache, *outputs), f"-j{jobs}").measure_once()
        busy = sum(call["end"] - call["start"] for call in toolkit.take_calls("opc"))
        busy += sum(
            length for name, _, length in read_spans(trace) if not name.startswith("kernel")
        )
        work_name = f"Replay: cold build, uneven kernels of {delay} s on average"
        yield Row(
            work_name, cost, f"perfect packing on {jobs}", Cost(busy / jobs), 0.9, "simulated"
        )

    toolkit.configure(delay=2, uneven=False)
    create_remover(cache, *outputs)()
    with DaskCluster(work / "dask") as cluster:
        for _ in range(4):
            cluster.add_worker(8)
        command = (*CANNPKG, "build", project, *flags, f"--cluster={cluster.address}")
        log = support.run_program(*command, env={"CANNPKG_CACHE_DIR": cache}).stderr
    kernels = [
        (start, start + length)
        for name, start, length in read_spans(trace)
        if name.startswith("kernel")
    ]
    phase = Cost(max(end for _, end in kernels) - min(start for start, _ in kernels))
    total = Cost(max(start + length for _, start, length in read_spans(trace)))
    # A kernel cannot be split, so the last round counts whole.
    packed, peer = Cost(math.ceil(len(kernels) / 32) * 2), "perfect packing of the kernels on 32"
    note = f"simulated; {re.findall(r'Sent (.*? bytes)', log)[0]} sent to 4 workers"
    yield Row(
        "Cluster: 175 kernels of 2 s, first start to last end", phase, peer, packed, 0.8, note
    )
    spread = Cost(len(kernels) * 2 / 32)
    yield Row("Cluster: the same", phase, "their total time over 32", spread, note="simulated")
    yield Row("Cluster: the whole build", total, peer, packed, note="simulated")
