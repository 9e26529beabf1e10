import sys
import tarfile

import pytest

from tests.artifacts.wheel.wheels import build_wheel, find_wheel, make_project, run_on_target
from tests.support import CHECKOUT, run_program

SETTINGS = ("-Csoc=ascend910_93", "-Ctoolkit=cpu")


def run_module(*argv, env=None, **options):
    return run_program(
        sys.executable, "-m", *argv, env={"PYTHONPATH": CHECKOUT, **(env or {})}, **options
    )


def call_hook(project, expression, **options):
    code = f"from cann_bench_pkg.backend import *; print({expression})"
    return run_program(
        sys.executable, "-c", code, env={"PYTHONPATH": CHECKOUT}, cwd=project, **options
    )


def test_wheel_from_sdist_equals_direct_build(tmp_path):
    project = make_project(tmp_path, {"mixed_ops/__init__.py": "A = 1\n"})
    direct_wheel = build_wheel(project)
    run_module("build", "--no-isolation", *SETTINGS, "--outdir", tmp_path / "out", project)
    rebuilt_wheel = find_wheel(tmp_path / "out")
    assert (rebuilt_wheel.name, rebuilt_wheel.read_bytes()) == (
        direct_wheel.name,
        direct_wheel.read_bytes(),
    )


def test_pip_install_reads_soc_from_environment_and_uses_cache(tmp_path):
    project = make_project(tmp_path)
    site = tmp_path / "site"
    install = ("pip", "install", "-v", "--no-index", "--no-build-isolation")
    install += ("--config-settings=toolkit=cpu",)
    for _ in range(2):
        process = run_module(
            *install, "-U", "--target", site, project, env={"SOC_VERSION": "Ascend910_9362"}
        )
    assert "kernels: 0 compiled, 3 cached" in process.stderr
    assert "[1/" not in process.stderr
    code = "import mixed_ops.numpy_ops as o; print(o.blend.__name__)"
    assert run_on_target(site, code).stdout == "blend\n"
    assert not (project / "dist").exists()


def test_sdist_needs_no_soc_and_contains_only_sources(tmp_path):
    excluded_paths = (
        ".env",
        "build/a.o",
        "dist/a.whl",
        "env/pyvenv.cfg",
        "op_host/__pycache__/a.pyc",
    )
    project = make_project(tmp_path, dict.fromkeys((*excluded_paths, "op_host/build/kept.h"), ""))
    (project / "op_host/loop").symlink_to("..")
    requirements = "get_requires_for_build_sdist(), get_requires_for_build_wheel()"
    output = call_hook(project, f"{requirements}, build_sdist('out')").stdout
    assert output == "[] [] mixed_ops-0.3.tar.gz\n"
    sdist = project / "out/mixed_ops-0.3.tar.gz"
    first_content = sdist.read_bytes()
    with tarfile.open(sdist) as archive:
        names = {name.removeprefix("mixed_ops-0.3/") for name in archive.getnames()}
        assert b"\nVersion: 0.3\n" in archive.extractfile("mixed_ops-0.3/PKG-INFO").read()
    assert {name for name in names if not name.startswith("op_kernel/")} == {
        "PKG-INFO",
        "pyproject.toml",
        "op_host/operators.cpp",
        "op_host/build/kept.h",
    }
    (project / "pyproject.toml").touch()
    call_hook(project, "build_sdist('out')")
    assert sdist.read_bytes() == first_content


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"sco": "A2"}, "-C sco is not a setting"),
        ({"soc": ["A2", "invalid"]}, "unknown SoC 'invalid'"),
        ({"soc": "A2", "jobs": "0"}, "-C jobs=0"),
        ({"soc": "A2"}, "-C toolkit="),
    ],
)
def test_invalid_setting_is_reported_without_traceback(tmp_path, settings, expected_message):
    error = call_hook(make_project(tmp_path), f"build_wheel('out', {settings})", status=1).stderr
    assert expected_message in error
    assert "Traceback" not in error
