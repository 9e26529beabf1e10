"""Writing a wheel, compared with `wheel pack`; installing, importing and calling one."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Cost, Row, TimedCommand, measure_interleaved
from tests.support import CHECKOUT, MX_DRIVING, SAMPLE, TARGET_PYTHON, VLLM_ASCEND, run_program

WHEEL = (sys.executable, "-m", "wheel")
PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--upgrade")
CALL_TIMER = """
import statistics, sys, timeit
import cann_bench, torch
tensors = torch.rand(2, int(sys.argv[1])).unbind()
arrays = [tensor.numpy() for tensor in tensors]
timers = [timeit.Timer(lambda x=x: cann_bench.add(*x)) for x in (tensors, arrays)]
rounds = [[timer.timeit(1) for timer in timers] for _ in range(51)]
print(*map(statistics.median, zip(*rounds)))
"""


def run_benchmark(work: Path) -> Iterator[Row]:
    for published in (VLLM_ASCEND, MX_DRIVING):
        yield _measure_wheel_writer(work / published.requirement, published.vendor)
    yield from _measure_sample_wheel(work)


def _measure_wheel_writer(work: Path, vendor: Path) -> Row:
    output_directory, peer_directory = work / "ours", work / "theirs"
    peer_directory.mkdir(parents=True)
    pack = (
        *CANNPKG,
        "pack",
        vendor,
        "--name=ops",
        "--version=1",
        "--only=wheel",
        "--out",
        output_directory,
    )
    wheel = Path(run_program(*pack).stdout.strip())
    run_program(*WHEEL, "unpack", wheel, "--dest", work)
    (unpacked,) = work.glob("ops-*")
    wheel_pack = (*WHEEL, "pack", unpacked, "--dest-dir", peer_directory)
    cost, peer = measure_interleaved(TimedCommand(pack), TimedCommand(wheel_pack), repeats=15)
    size = wheel.stat().st_size / next(peer_directory.iterdir()).stat().st_size
    return Row(f"Wheel of {work.name}", cost, "wheel pack", peer, 2, f"{size:.3f} of its size")


def _measure_sample_wheel(work: Path) -> Iterator[Row]:
    project = shutil.copytree(SAMPLE, work / "sample")
    site, bare = work / "site", work / "bare"
    env = {"CANNPKG_CACHE_DIR": work / "cache", "PYTHONPATH": CHECKOUT}
    settings = ("--config-settings=soc=ascend910_93", "--config-settings=toolkit=cpu")
    install = TimedCommand(
        (*PIP_INSTALL, "--no-build-isolation", *settings, "--target", site, project), env=env
    )
    yield Row("Sample: cold build, by `pip install .`", install.measure_once())

    shutil.copytree(SAMPLE / "cann_bench", bare / "cann_bench")
    imports = [
        TimedCommand((sys.executable, "-c", "import cann_bench"), cwd=cwd) for cwd in (site, bare)
    ]
    active, plain = measure_interleaved(*imports, repeats=21)
    added = f"adds {(active.seconds - plain.seconds) * 1000:.0f} ms, libraries included"
    yield Row("Import the sample's wheel", active, "without activation", plain, note=added)
    yield from (_time_add_call(site, element_count) for element_count in (16, 4 * 2**20))


def _time_add_call(site: Path, element_count: int) -> Row:
    output = run_program(TARGET_PYTHON, "-c", CALL_TIMER, element_count, cwd=site).stdout
    torch_cost, numpy_cost = (Cost(float(seconds)) for seconds in output.split())
    work = f"Sample: `add` on torch tensors of {element_count:,} float32"
    return Row(work, torch_cost, "on NumPy arrays", numpy_cost, note="the call alone")
