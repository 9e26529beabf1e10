"""The sample's wheel, as used by pip, NumPy, torch and packaging tools."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from cann_bench_pkg.formats.elf import read_elf
from cann_bench_pkg.util.file_tree import File
from tests.artifacts.wheel.wheels import find_wheel, read_wheel, run_target_script, unpack_wheel
from tests.support import CHECKOUT, run_cannpkg, run_program

COMPARISON_SCRIPT = """
import sys
import cann_bench, numpy as np

assert "torch" not in sys.modules and "cann_bench_pkg" not in sys.modules
rng = np.random.default_rng(7)
# Empty, one element, not a multiple of 32 bytes, larger than UB, and then random.
shapes = [(0,), (3, 0, 2), (), (1,), (7,), (3, 11), (300_001,), (2, 70_001), (70_001, 2)]
shapes += [tuple(rng.integers(1, 14, rng.integers(1, 5))) for _ in range(12)]
for shape in shapes:
    for dtype in (np.float32, np.float16):
        x, y = rng.uniform(0, 100, (2, *shape)).astype(dtype)
        np.testing.assert_array_equal(cann_bench.add(x.T, y.T), x.T + y.T, strict=True)
        np.testing.assert_array_equal(cann_bench.sqrt(x), np.sqrt(x), strict=True)
    x, y = rng.integers(-(2**30), 2**30, (2, *shape), np.int32)
    np.testing.assert_array_equal(cann_bench.add(x1=x, x2=y), x + y, strict=True)
    for dtype in (np.int64, np.int32, np.float32):
        factors = [0.999, 1.001, -1] if dtype is np.float32 else [-1, 1, 3]
        x = np.array(rng.choice(factors, shape), dtype)
        for dim in range(-1, len(shape)):
            expected = np.cumprod(x, dim, dtype).reshape(shape)
            np.testing.assert_array_equal(cann_bench.cumprod(x, dim), expected, strict=True)
print(*(n for n in dir(cann_bench) if n[0] != "_" and callable(getattr(cann_bench, n))))
"""


@pytest.fixture
def wheel(sample_dist):
    return find_wheel(sample_dist)


def test_wheel_matches_numpy_in_clean_environment_and_uninstalls_completely(wheel, tmp_path):
    environment = tmp_path / "an env"
    run_program(sys.executable, "-m", "venv", "--without-pip", environment)
    (site,) = environment.glob("lib/*/site-packages")
    for directory in Path(np.__file__).parent.parent.glob("numpy*"):
        (site / directory.name).symlink_to(directory)
    python = environment / "bin/python"
    before = sorted(site.iterdir())
    pip = (sys.executable, "-m", "pip", "--python", python)

    run_program(*pip, "install", "--no-index", wheel)
    result = run_program("env", "-i", python, "-Werror", "-c", COMPARISON_SCRIPT, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("add cumprod sqrt\n", "")
    run_program(*pip, "uninstall", "--yes", "cann_bench")
    assert sorted(site.iterdir()) == before


def test_torch_tensors_match_torch_for_all_task_dtypes_without_copies(wheel, tmp_path):
    output = run_target_script(unpack_wheel(wheel, tmp_path), "torch_sample.py").stdout
    # Add does not broadcast, so tiling fails. No kernel accepts two different dtypes.
    assert output.splitlines() == ["rejected with status 561002", "rejected with status 161002"]


def test_packaging_tools_accept_wheel(wheel, tmp_path):
    python = (sys.executable, "-m")
    run_program(*python, "wheel", "unpack", wheel, "--dest", tmp_path)
    run_program(*python, "twine", "check", "--strict", wheel)
    run_program(*python, "installer", "--validate-record=all", "--destdir", tmp_path, wheel)
    report = run_program(*python, "auditwheel", "show", wheel).stdout
    platform_tag = re.search(r'tag: "(\w+)"', " ".join(report.split()))[1]
    assert wheel.name == f"cann_bench-1.0.0+ascend910.93.cpu-py3-none-{platform_tag}.whl"
    assert platform_tag.startswith("manylinux")
    assert json.loads(run_cannpkg("check", "--strict", "--json", wheel).stdout)["findings"] == []


def test_wheel_contains_no_build_paths_pth_file_or_uninstall_script(wheel, shared):
    for name, data in read_wheel(wheel).items():
        assert not name.endswith((".pth", "uninstall.sh"))
        assert bytes(CHECKOUT) not in data and bytes(shared) not in data, name
        if elf := read_elf(File.from_content(data)):
            assert all(directory.startswith("$ORIGIN") for directory in elf.runpaths), name
