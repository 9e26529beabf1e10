"""1,000 operators compared with 100, through the fake CANN. Linear growth is a ratio of 0.1."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import CANNPKG, Cost, Row, TimedCommand, measure_interleaved
from benchmarks.projects import create_build_command, create_remover
from tests.fake_cann import make_toolkit, write_plain_project

COUNTS = (1000, 100)


def run_benchmark(work: Path) -> Iterator[Row]:
    flags = (f"--toolkit={make_toolkit(work / 'cann').root}", "--soc=ascend910b")
    large, small = (
        create_build_command(
            write_plain_project(work / str(count), [f"Op{n}" for n in range(count)]),
            *flags,
            cache=work / f"cache{count}",
        )
        for count in COUNTS
    )
    # The large build is too long to repeat, so the small one runs on both sides of it.
    cold = replace(small, prepare=create_remover(work / "cache100", work / "100/dist"))
    before, cost, after = cold.measure_once(), large.measure_once(), cold.measure_once()
    yield _build_growth_row(
        "cold build", cost, Cost((before.seconds + after.seconds) / 2, after.megabytes)
    )
    yield _build_growth_row("nothing changed", *measure_interleaved(large, small, repeats=3))
    checks = (
        TimedCommand([*CANNPKG, "check", *work.glob(f"{count}/dist/*.run")]) for count in COUNTS
    )
    yield _build_growth_row("`cannpkg check`", *measure_interleaved(*checks, repeats=3))


def _build_growth_row(case: str, large: Cost, small: Cost) -> Row:
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    note = f"{time:.1f} times the time, {memory:.1f} times the memory"
    return Row(f"1,000 operators: {case}", large, "100 operators", small, 1 / 12, note)
