"""Faults in the project that `init` writes, as its author sees them through the real commands."""

import shutil
import sys
import zipfile

import pytest

from tests.support import run_cannpkg, run_program

KERNEL = "csrc/ops/add_custom/op_kernel/add_custom.cpp"
CLIENT = "smoke/add_custom/main.cpp"
ADD_CALL = "Add(zTile, xTile, yTile, count);"
PYTHON_CALL = """
import numpy
from demo import numpy_ops
x = numpy.ones(4099, "float32")
print(numpy_ops.add_custom(x, x).sum())
"""


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "demo"
    run_cannpkg("init", directory)
    return directory


def edit_file(path, old_text, new_text):
    """Replace `old_text`, and return its line number."""
    text = path.read_text()
    path.write_text(text.replace(old_text, new_text))
    return text[: text.index(old_text)].count("\n") + 1


def build_project(project, **env):
    run_cannpkg("build", project, "--soc=ascend910b", "--toolkit=cpu", env=env)


def run_smoke(project, status, **env):
    result = run_cannpkg("smoke", cwd=project, status=status, env=env)
    return result.stdout + result.stderr


def unpack_wheel(project):
    site = project.with_name("site")
    shutil.rmtree(site, ignore_errors=True)
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def test_smoke_fails_without_the_output_queue_unless_checks_are_off(project):
    edit_file(project / KERNEL, "zQueue.EnQue(zTile);", "")
    line = edit_file(project / KERNEL, "zTile = zQueue.DeQue<Element>();", "") + 1
    # The launch fails, although this client ignores every status.
    edit_file(project / CLIENT, "REQUIRE(aclnnAddCustom(", "(aclnnAddCustom(")
    edit_file(project / CLIENT, "REQUIRE(aclrtSynchronizeStream(", "(aclrtSynchronizeStream(")
    build_project(project)
    output = run_smoke(project, status=1)
    assert f"AddCustom, block 0 of 3: {KERNEL}:{line}: DataCopyPad: race between pipes" in output
    run_smoke(project, status=0, CANNPKG_CPU_CHECKS="0")


def test_smoke_shows_the_warnings_of_a_case_that_passes(project):
    edit_file(project / KERNEL, "yQueue.FreeTensor(yTile);", "")
    build_project(project)
    assert "AllocTensor: the tensor is leaked" in run_smoke(project, status=0)


def test_fresh_device_memory_is_uninitialized_for_clients_and_for_python(project):
    edit_file(project / KERNEL, ADD_CALL, f"{ADD_CALL} SetAtomicAdd<Element>();")
    build_project(project)
    run_smoke(project, status=0)

    edit_file(
        project / CLIENT,
        "REQUIRE(\n            aclrtMemcpy(memory",
        "if (values[1]) (aclrtMemcpy(memory",
    )
    expected_report = "at byte 0 of z, this call stores a value that depends on uninitialized"
    assert expected_report in run_smoke(project, status=1)
    result = run_program(sys.executable, "-c", PYTHON_CALL, cwd=unpack_wheel(project), status=1)
    assert expected_report in result.stderr


def test_raw_pointer_past_a_device_allocation_is_reported(project):
    line = edit_file(
        project / KERNEL, ADD_CALL, "((__gm__ Element*)z)[tilingData.length + 32] = 0;"
    )
    build_project(project)
    expected_report = f"{KERNEL}:{line}: crash: a raw pointer accessed byte 40132 of z"
    assert expected_report in run_smoke(project, status=1)


def test_address_sanitizer_and_gdb_work_on_a_kernel(project):
    sanitizer = run_program("g++", "-print-file-name=libasan.so").stdout.strip()
    python_env = {"LD_PRELOAD": sanitizer, "ASAN_OPTIONS": "detect_leaks=0"}

    def run_sanitized(status):
        build_project(project, CXXFLAGS="-g -fsanitize=address")
        command = (sys.executable, "-c", PYTHON_CALL)
        return run_program(*command, cwd=unpack_wheel(project), env=python_env, status=status)

    assert run_sanitized(status=0).stdout == "8198.0\n"
    line = edit_file(project / KERNEL, ADD_CALL, f"int sizes[2]; sizes[count % 4] = 0; {ADD_CALL}")
    report = run_sanitized(status=1).stderr
    assert "AddressSanitizer: stack-buffer-overflow" in report
    assert f"{KERNEL}:{line}" in report

    gdb_commands = [
        *(f"set environment {name}={value}" for name, value in python_env.items()),
        *("set startup-with-shell off", "set breakpoint pending on"),
        *(f"break op_kernel/add_custom.cpp:{line}", "run call.py", "print count"),
    ]
    site = unpack_wheel(project)
    (site / "call.py").write_text(PYTHON_CALL)
    gdb_options = [f"--eval-command={command}" for command in gdb_commands]
    output = run_program("gdb", "--batch", "--nx", *gdb_options, sys.executable, cwd=site).stdout
    assert "$1 = 4096" in output
