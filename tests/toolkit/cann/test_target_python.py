"""The adapter generator and the kernel driver run on the target interpreter."""

import ast
import os
import sys

import pytest

from tests.dask_cluster import DaskCluster
from tests.support import CHECKOUT, TARGET_PYTHON, run_program, write_files


def create_environment(directory):
    """Create a virtual environment of the target's version, and return its interpreter."""
    run_program(TARGET_PYTHON, "-m", "venv", "--without-pip", directory)
    return directory / "bin/python"


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_scripts_use_the_target_interpreter_instead_of_python3(make_project, tmp_path, release):
    python = create_environment(tmp_path / "it's a $venv")
    project = make_project(release=release, python=str(python))
    other_directory = write_files(tmp_path / "other", {"python3": "#!/bin/sh\nexit 9\n"})
    (other_directory / "python3").chmod(0o755)
    env = {"PATH": f"{other_directory}:{os.environ['PATH']}", "HI_PYTHON": sys.executable}

    project.run_build(f"--python={python}", env=env)
    assert {"generator", "opc"} <= {call["tool"] for call in project.toolkit.take_calls()}


def test_cache_key_includes_python_version_but_not_virtual_environment(make_project, tmp_path):
    project = make_project()
    project.run_build()
    project.run_build(f"--python={create_environment(tmp_path / 'venv')}")
    assert project.toolkit.take_calls() == []

    log = project.run_build(f"--python={sys.executable}", "--explain").stderr
    assert {call["tool"] for call in project.toolkit.take_calls()} == {"generator", "opc"}
    assert "python-version changed" in log


def test_worker_uses_the_clients_target_interpreter(make_project, tmp_path):
    python = create_environment(tmp_path / "venv")
    project = make_project(python=str(python))
    with DaskCluster(tmp_path / "dask") as cluster:
        cluster.add_worker()
        project.run_build(f"--python={python}", f"--cluster={cluster.address}")
    assert len(project.toolkit.take_calls("opc")) == 2


def test_worker_without_the_target_interpreter_is_excluded(make_project, tmp_path):
    project = make_project()
    # This path resolves through each process's working directory, so only the client has it.
    create_environment(tmp_path / "client/venv")
    arguments = ["--python=/proc/self/cwd/venv/bin/python"]
    with DaskCluster(tmp_path / "dask") as cluster:
        cluster.add_worker()
        arguments.append(f"--cluster={cluster.address}")
        log = project.run_build(*arguments, cwd=tmp_path / "client", status=1).stderr
    assert "it has no /proc/self/cwd/venv/bin/python" in log


def test_adapter_script_has_python_3_8_syntax():
    source = (CHECKOUT / "templates/cann/write_adapters.py").read_text()
    assert ast.parse(source, feature_version=(3, 8)).body
