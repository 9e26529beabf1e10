"""A run replaces the previous run's files, and no other file."""

import pytest

from cann_bench_pkg.util.file_tree import read_tree
from tests.support import run_cannpkg, write_files

CONFIG = """
[tool.cannpkg.smoke.cases]
a.command = ["echo", "test pass"]
b.command = ["echo", "test pass"]
"""


def run_with_logs(directory, *args, **options):
    write_files(directory, {"pyproject.toml": CONFIG})
    flags = ("--logs=logs", "--junit=logs/report.xml")
    return run_cannpkg("smoke", *flags, *args, cwd=directory, **options)


def test_previous_results_are_removed_and_user_files_are_kept(tmp_path):
    logs = write_files(tmp_path / "logs", {"user.log": "keep", "report.xml": ""})
    run_with_logs(tmp_path)
    assert run_with_logs(tmp_path, "-k", "b").stdout.endswith("execute samples success\n")
    assert (logs / "result_devkit.txt").read_text() == "b pass\n"
    assert (logs / "devkit_cases.txt").read_text() == "b\n"
    assert sorted(log.name for log in logs.glob("*.log")) == ["b.log", "user.log"]

    write_files(logs, {"b.log": "the user's notes"})
    assert "<testsuites" in run_with_logs(tmp_path, "-k", "a", "--junit=/dev/stdout").stdout
    run_with_logs(tmp_path, "-k", "a", env={"ASCEND_HOME_DIR": tmp_path}, status=1)
    assert read_tree(logs).keys() == {"b.log", "user.log"}


def test_invalid_arguments_keep_previous_results(tmp_path):
    run_with_logs(tmp_path)
    previous_files = read_tree(tmp_path / "logs")
    for argument in (
        *("missing-directory", "--soc=invalid", "--python=missing", "-kmissing", "--junit=logs"),
        *("--junit=pyproject.toml", "--junit=pyproject.toml/a.xml", "--junit=logs/a.log"),
    ):
        run_with_logs(tmp_path, argument, status=1 if argument.startswith("-k") else 2)
        assert read_tree(tmp_path / "logs") == previous_files, argument


@pytest.mark.parametrize("name", ["a.log", "result_devkit.txt", "devkit_cases.txt", "report.xml"])
def test_user_file_is_not_overwritten(tmp_path, name):
    logs = write_files(tmp_path / "logs", {name: "notes\n", "notes.log": "keep"})
    user_files = read_tree(logs)
    assert f"would overwrite logs/{name}" in run_with_logs(tmp_path, status=2).stderr
    assert read_tree(logs) == user_files
