"""`cannpkg smoke` on N workers compared with one case after another."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Row, TimedCommand, measure_interleaved
from cann_bench_pkg.util.resources import count_usable_cpus

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.16)
project(example CXX)
add_executable(demo main.cpp)
"""
PROGRAM = """
#include <iostream>
#include <thread>
int main() {
    std::this_thread::sleep_for(std::chrono::milliseconds(%d));
    std::cout << "test pass" << std::endl;
}
"""


def run_benchmark(work: Path) -> Iterator[Row]:
    cpus = count_usable_cpus()
    for label, workers, count, milliseconds in [
        ("that compile", cpus, 4 * cpus, 0),
        ("that compile", cpus, 16 * cpus, 0),
        ("that then wait 5 s", 2 * cpus, 4 * cpus, 5000),
    ]:
        examples = _write_cases(work / f"{count}-{milliseconds}", count, milliseconds)
        command = (*CANNPKG, "smoke", examples, "--logs", work / "logs")
        cost, serial = measure_interleaved(
            TimedCommand((*command, f"-j{workers}")), TimedCommand((*command, "-j1")), repeats=3
        )
        title = f"smoke, {count} cases {label}, {workers} workers"
        note = f"the compiles share {cpus} cores" if workers > cpus else ""
        yield Row(title, cost, "one case after another", serial, 0.9 * workers, note)


def _write_cases(directory: Path, count: int, milliseconds: int) -> Path:
    for number in range(count):
        case = directory / str(number)
        case.mkdir(parents=True)
        (case / "CMakeLists.txt").write_text(CMAKE_LISTS)
        (case / "main.cpp").write_text(PROGRAM % milliseconds)
    return directory
