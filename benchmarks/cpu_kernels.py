"""Kernels on the CPU toolkit with all checks on, called through a wheel, compared with NumPy."""

import shutil
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.measure import CANNPKG, Cost, Row
from tests.support import TARGET_PYTHON, run_program

PROJECT = Path(__file__).with_name("cpu_project")
VECTOR_FORMULAS = ("add", "gelu", "sum", "max", "rms_norm", "softmax")
LARGE_SHAPE = (1024, 4096)
SHORT_ROWS_SHAPE = (32768, 128)
SMALL_SHAPE = (16, 256)
# The lowest ratio to NumPy for 4 Mi elements.
TARGETS = {"float32": 0.1, "float16": 0.5}


def run_benchmark(work: Path) -> Iterator[Row]:
    project = shutil.copytree(PROJECT, work / "project")
    run_program(*CANNPKG, "build", project, "--soc=ascend910b", "--toolkit=cpu", "--only=wheel")
    site = work / "site"
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    for shape, (dtype, target), formula in product(
        (LARGE_SHAPE, SHORT_ROWS_SHAPE), TARGETS.items(), VECTOR_FORMULAS
    ):
        yield _time_formula(site, formula, dtype, shape, target)
    for formula in VECTOR_FORMULAS:
        yield _time_formula(site, formula, "float32", SMALL_SHAPE)
    # This one is a scalar loop, with two calls for each element.
    yield _time_formula(site, "cumsum", "float32", LARGE_SHAPE)


def _time_formula(
    site: Path, formula: str, dtype: str, shape: tuple[int, int], target: float | None = None
) -> Row:
    command = (TARGET_PYTHON, PROJECT / "time_formula.py", formula, dtype, *shape)
    output = run_program(*command, env={"PYTHONPATH": site}).stdout
    seconds, numpy_seconds, memory_factor = map(float, output.split())
    work = f"CPU kernel: {formula}, {shape[0]:,} by {shape[1]:,} {dtype}"
    note = f"{memory_factor:.2f} times its tensors' memory" if target else "the call alone"
    return Row(work, Cost(seconds), "NumPy", Cost(numpy_seconds), target, note)
