"""The sample on the CPU toolkit, compared with its own cold build and with Ninja and ccache."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Cost, Row, TimedCommand, measure_interleaved
from benchmarks.ninja_peer import CCACHE, write_ninja_project
from benchmarks.projects import (
    copy_sample,
    create_build_command,
    create_editor,
    create_remover,
    read_spans,
    summarize_kernels,
)
from cann_bench_pkg.util.resources import get_default_job_count

SOC = "ascend910_93"
NINJA = "Ninja + ccache"


def run_benchmark(work: Path) -> Iterator[Row]:
    jobs, trace = get_default_job_count(), work / "trace.json"
    project, cache = copy_sample(work / "sample"), work / "cache"
    pristine = copy_sample(work / "pristine")
    write_ninja_project(pristine, work / "recording", SOC)
    peer, ccache = work / "peer", work / "ccache"

    def create_build(prepare: Callable[[], object] | None = None) -> TimedCommand:
        return create_build_command(
            project, f"--soc={SOC}", "--toolkit=cpu", "--trace", trace, cache=cache, prepare=prepare
        )

    def create_ninja_build(prepare: Callable[[], object] | None = None) -> TimedCommand:
        return TimedCommand(
            ["ninja", "-C", peer, f"-j{jobs}"], prepare, {**CCACHE, "CCACHE_DIR": ccache}
        )

    def recreate_checkout(*also_removed: Path) -> None:
        create_remover(peer, *also_removed)()
        shutil.copytree(pristine, peer, symlinks=True)

    outputs = (project / "build", project / "dist")
    cold, peer_cost = measure_interleaved(
        create_build(create_remover(cache, *outputs)),
        create_ninja_build(lambda: recreate_checkout(ccache)),
        repeats=3,
    )
    yield Row("Sample: cold build, the CPU runtime included", cold, NINJA, peer_cost)
    traced = create_build(create_remover(cache, *outputs)).measure_once()
    packed = Cost(sum(length for _, _, length in read_spans(trace)) / jobs)
    yield Row("Sample: cold build", traced, f"perfect packing on {jobs}", packed, 0.9)

    for case, pair in {
        "nothing changed": (create_build(), create_ninja_build()),
        "new checkout": (
            create_build(create_remover(*outputs)),
            create_ninja_build(recreate_checkout),
        ),
    }.items():
        cost, peer_cost = measure_interleaved(*pair)
        yield Row(
            f"Sample: {case}", cost, "own cold build", cold, 10, f"{len(read_spans(trace))} actions"
        )
        yield Row(f"Sample: {case}", cost, NINJA, peer_cost)

    for case, source in {
        "one kernel edited": "csrc/ops/add/op_kernel/add.cpp",
        "tiling logic edited": "csrc/ops/add/op_host/add.cpp",
    }.items():
        cost, peer_cost = measure_interleaved(
            create_build(create_editor(project / source)),
            create_ninja_build(create_editor(peer / source)),
        )
        yield Row(f"Sample: {case}", cost, NINJA, peer_cost, note=summarize_kernels(trace))
