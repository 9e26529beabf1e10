"""`cannpkg check` on published wheels, compared with `unzip -t`, which only inflates them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Row, TimedCommand, measure_interleaved
from tests.support import MX_DRIVING, VLLM_ASCEND


def run_benchmark(work: Path) -> Iterator[Row]:
    for name, published, target in (("24 MB", MX_DRIVING, None), ("74 MB", VLLM_ASCEND, 1 / 1.5)):
        cost, peer = measure_interleaved(
            TimedCommand([*CANNPKG, "check", published.wheel], env={"TMPDIR": work}, status=1),
            TimedCommand(["unzip", "-tq", published.wheel]),
        )
        yield Row(f"Check a wheel of {name} unpacked", cost, "unzip -t", peer, target)
