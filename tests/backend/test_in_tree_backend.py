"""pip on an older Python builds `init`'s project through cannpkg_backend.py."""

import os
import sys
import tarfile

import pytest

from tests.artifacts.wheel.wheels import find_wheel
from tests.support import (
    CHECKOUT,
    TARGET_PYTHON,
    TARGET_SITE_PACKAGES,
    create_virtual_environment,
    run_cannpkg,
    run_program,
    write_files,
    write_script,
)

PYBIND_MODULE = """
#include <torch/csrc/utils/pybind.h>

#include "aclnn_add_custom.h"

static aclTensor* CreateTensor(const at::Tensor& t) {
    const int64_t size = t.numel();
    return aclCreateTensor(&size, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &size, 1, t.data_ptr());
}

static at::Tensor Add(const at::Tensor& x, const at::Tensor& y) {
    const at::Tensor z = x.clone();
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    TORCH_CHECK(!aclnnAddCustomGetWorkspaceSize(
        CreateTensor(x), CreateTensor(y), CreateTensor(z), &size, &executor));
    TORCH_CHECK(!aclnnAddCustom(nullptr, size, executor, nullptr));
    return z;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("add", &Add); }
"""
SETTINGS = ("--config-settings=soc=ascend910b", "--config-settings=toolkit=cpu")


@pytest.fixture
def project(tmp_path):
    run_cannpkg("init", tmp_path / "demo")
    return tmp_path / "demo"


@pytest.fixture
def environment_with_cannpkg(tmp_path):
    command = f'PYTHONPATH="{CHECKOUT}:$PYTHONPATH" exec "{sys.executable}" -m cann_bench_pkg "$@"'
    write_script(tmp_path / "bin/cannpkg", command)
    # The frontend's interpreter must take precedence over this variable.
    return {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "CANNPKG_PYTHON": sys.executable}


def install_with_pip(python, project, env, **options):
    """Use build isolation, which is pip's default."""
    argv = (python, "-m", "pip", "install", "-v", "--no-index", *SETTINGS, ".")
    return run_program(*argv, cwd=project, env=env, **options)


def test_pybind11_extension_is_built_for_the_target(tmp_path, project, environment_with_cannpkg):
    write_files(project, {"op_plugin/module.cpp": PYBIND_MODULE})
    python, site_packages = create_virtual_environment(tmp_path / "environment")
    flags = ("--soc=ascend910b", "--toolkit=cpu", "--python", python)
    error = run_cannpkg("build", project, *flags, status=1).stderr
    interpreter = f"the target interpreter {python} (from --python)"
    assert f"needs torch, which is not installed for {interpreter}" in error

    write_files(site_packages, {"torch.pth": str(TARGET_SITE_PACKAGES)})
    run_cannpkg("build", project, *flags)
    tag = "cp" + site_packages.parent.name.removeprefix("python").replace(".", "")
    assert f"-{tag}-{tag}-" in find_wheel(project / "dist").name

    log = install_with_pip(python, project, environment_with_cannpkg).stderr
    assert "kernels: 0 compiled" in log and "for the extension" not in log
    code = "import demo, torch; print(demo._C.add(torch.ones(2), torch.arange(2.0)).tolist())"
    assert run_program(python, "-c", code, cwd=tmp_path).stdout == "[1.0, 2.0]\n"


def test_missing_cannpkg_is_reported(project, tmp_path):
    process = install_with_pip(TARGET_PYTHON, project, {"PATH": tmp_path}, status=1)
    assert "put `cannpkg` on PATH" in process.stderr


def test_sdist_contains_the_backend(project, environment_with_cannpkg):
    code = "import cannpkg_backend; print(cannpkg_backend.build_sdist('out'))"
    process = run_program(TARGET_PYTHON, "-c", code, cwd=project, env=environment_with_cannpkg)
    assert process.stdout == "demo-1.0.0.tar.gz\n"
    with tarfile.open(project / "out/demo-1.0.0.tar.gz") as archive:
        assert "demo-1.0.0/cannpkg_backend.py" in archive.getnames()


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": ""},
        {"pyproject.toml": '[project]\nname = "existing"\n'},
        {"pyproject.toml": '[build-system]\nrequires = ["hatchling"]\n'},
    ],
)
def test_init_keeps_an_existing_backend(tmp_path, files):
    run_cannpkg("init", write_files(tmp_path, files))
    assert "cannpkg_backend" not in (tmp_path / "pyproject.toml").read_text()
    assert not (tmp_path / "cannpkg_backend.py").exists()


@pytest.mark.parametrize("settings", ["{", "[]"])
def test_invalid_settings_are_rejected(project, settings):
    process = run_cannpkg("backend", "wheel", "out", "--settings", settings, cwd=project, status=2)
    assert "--settings" in process.stderr
