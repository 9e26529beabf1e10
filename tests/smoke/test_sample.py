"""Runs the sample project's smoke cases and client against its build."""

import shutil

from tests.support import CHECKOUT, SAMPLE, run_cannpkg, run_program


def test_sample_cases_pass_with_package_in_dist(sample_dist, tmp_path):
    ignored_files = shutil.ignore_patterns("build", "dist")
    shutil.copytree(SAMPLE, tmp_path, ignore=ignored_files, dirs_exist_ok=True)
    shutil.copytree(sample_dist, tmp_path / "dist", symlinks=True)
    run_program(CHECKOUT / "scripts/presmoke.sh", tmp_path, cwd=tmp_path)
    assert (tmp_path / "result_devkit.txt").read_text() == "add pass\ncumprod pass\nsqrt pass\n"


def test_case_reports_missing_operator_package(tmp_path):
    process = run_cannpkg(
        "smoke",
        SAMPLE / "smoke/sqrt",
        "--logs",
        tmp_path,
        env={"ASCEND_CUSTOM_OPP_PATH": "/none/custom_ops"},
        status=1,
    )
    assert "No operator package is active" in process.stderr


def test_client_prints_result_of_each_operator(sample_dist, tmp_path):
    script = '. "$0" && cmake -S "$1" -B . >&2 && cmake --build . >&2 && ./demo'
    process = run_program(
        "bash", "-c", script, sample_dist / "set_env.sh", SAMPLE / "client", cwd=tmp_path
    )
    assert process.stdout.splitlines() == [
        "x        1 4 9 16",
        "x + x    2 8 18 32",
        "sqrt     1 2 3 4",
        "cumprod  1 4 36 576",
    ]
