"""The checkout's scripts find a Python 3.15, and the test run accepts no skipped test."""

import shutil
import sys

import pytest

from tests.support import (
    CHECKOUT,
    TARGET_PYTHON,
    create_virtual_environment,
    run_program,
    write_files,
    write_script,
)

FORWARD_TO_CURRENT_PYTHON = f'exec "{sys.executable}" "$@"'


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(CHECKOUT / "scripts", tmp_path / "checkout/scripts")
    (tmp_path / "checkout/cann_bench_pkg").symlink_to(CHECKOUT / "cann_bench_pkg")
    return tmp_path / "checkout"


@pytest.fixture
def old_python_environment(tmp_path):
    write_script(tmp_path / "bin/python3", f'exec "{TARGET_PYTHON}" "$@"')
    for program in ("dirname", "readlink"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return {"PATH": tmp_path / "bin", "PYENV_ROOT": tmp_path / "pyenv", "PYTHON": ""}


@pytest.mark.parametrize("path", ["bin/python3.15", "pyenv/versions/3.15.1/bin/python"])
def test_finds_a_newer_python_than_python3(tmp_path, checkout, old_python_environment, path):
    write_script(tmp_path / path, FORWARD_TO_CURRENT_PYTHON)
    done = run_program(checkout / "scripts/cannpkg.sh", "soc", "A3", env=old_python_environment)
    assert done.stdout == "ascend910_93\n"


def test_says_in_one_line_how_to_get_python(checkout, old_python_environment):
    done = run_program(
        checkout / "scripts/cannpkg.sh", "--version", env=old_python_environment, status=1
    )
    (line,) = done.stderr.splitlines()
    assert "uv python install 3.15" in line


def test_older_venv_is_not_modified(tmp_path, checkout, old_python_environment):
    create_virtual_environment(checkout / ".venv")
    configuration = (checkout / ".venv/pyvenv.cfg").read_text()
    write_script(tmp_path / "bin/python3.15", FORWARD_TO_CURRENT_PYTHON)
    script = 'checkout=$0; . "$0/scripts/find_python.sh"; create_environment'
    done = run_program("/bin/sh", "-c", script, checkout, env=old_python_environment)
    assert done.stdout == f"{checkout}/.venv-3.15\n"
    assert (checkout / ".venv-3.15/bin/pip").exists()
    assert (checkout / ".venv/pyvenv.cfg").read_text() == configuration


@pytest.mark.parametrize(
    "source", ["def test_it(): pytest.skip('why')", "pytest.importorskip('absent_module')"]
)
def test_skipped_test_fails_the_run(tmp_path, source):
    write_files(tmp_path, {"test_inner.py": f"import pytest\n{source}\n"})
    argv = (sys.executable, "-m", "pytest", "-p", "tests.conftest", tmp_path)
    done = run_program(*argv, cwd=tmp_path, env={"PYTHONPATH": CHECKOUT}, status=None)
    assert done.returncode and "skipping is not allowed" in done.stdout
