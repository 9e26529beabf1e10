"""cannpkg, installed away from its checkout, is the same program."""

import shutil
import sys

import pytest

from tests.support import SAMPLE, copy_checkout, run_program

PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation")


def build_tool_wheel(checkout):
    run_program(
        sys.executable, "-m", "build", "--no-isolation", "--outdir", checkout / "out", checkout
    )
    return next(checkout.glob("out/*.whl"))


def create_git_url(checkout):
    git = ("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run_program(*git, *command)
    return f"git+file://{checkout}"


@pytest.mark.parametrize("source", [build_tool_wheel, create_git_url])
def test_installed_cannpkg_builds_identical_artifacts(tmp_path, sample_dist, source):
    checkout, site = copy_checkout(tmp_path / "checkout"), tmp_path / "site"
    run_program(*PIP_INSTALL, "--target", site, source(checkout))
    for name in ("templates", "cann_bench_pkg/toolkit", "cann_bench_pkg/cpu_runtime"):
        shipped = site / ("cann_bench_pkg/templates" if name == "templates" else name)
        run_program("diff", "-r", "--exclude=__pycache__", checkout / name, shipped)
    project = (checkout / "examples" / SAMPLE.name).rename(tmp_path / "sample")
    shutil.rmtree(checkout)

    run_program(
        site / "bin/cannpkg", "build", "--soc=ascend910_93", cwd=project, env={"PYTHONPATH": site}
    )
    assert (project / "dist/SHA256SUMS").read_text() == (sample_dist / "SHA256SUMS").read_text()
