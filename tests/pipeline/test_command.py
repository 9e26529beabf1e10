"""The output, files and error messages of `cannpkg build`."""

import hashlib
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import CANNPKG, CHECKOUT, run_cannpkg, run_program, write_files


def inject_compile_error(workspace, path):
    with (workspace.project / "csrc/ops" / path).open("a") as source:
        source.write('#include "missing.h"\n')


def test_json_report_log_and_trace_describe_the_build(cann_workspace):
    process = cann_workspace.run_build(
        "--json", "-v", "--trace", cann_workspace.root / "trace.json"
    )
    report = json.loads(process.stdout)
    assert (report["socs"], report["soc_source"]) == (["ascend910b"], "--soc")
    assert report["toolkit"]["kind"] == "cann"
    assert report["kernels"] == {"total": 2, "compiled": 2, "cached": 0}
    assert [artifact["kind"] for artifact in report["artifacts"]] == ["run", "wheel"]
    for artifact in report["artifacts"]:
        assert hashlib.sha256(Path(artifact["path"]).read_bytes()).hexdigest() == artifact["sha256"]
    assert re.search(r"(?m)^\$ .*asc_opc .*--main_func=add", process.stderr)
    assert "\x1b" not in process.stderr

    labels = re.findall(r"(?m)^\[\d+/\d+\] (.*) \(", process.stderr)
    events = json.loads((cann_workspace.root / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == labels
    assert len(set(labels)) == len(labels)
    assert re.search(
        r"Kernels +0 compiled, 2 cached\nrun .*\.run \(.* kB\)", cann_workspace.run_build().stdout
    )


def test_terminal_shows_progress_and_remaining_time(cann_workspace):
    master_fd, slave_fd = pty.openpty()
    env = {**os.environ, **cann_workspace.env, "PYTHONPATH": CHECKOUT, "TERM": "xterm"}
    argv = [*CANNPKG, *cann_workspace.get_arguments()]
    with subprocess.Popen(argv, env=env, stdout=slave_fd, stderr=slave_fd) as build:
        os.close(slave_fd)
        terminal_output = subprocess.run("cat", stdin=master_fd, capture_output=True).stdout
    os.close(master_fd)
    assert build.returncode == 0
    assert re.search(rb"\r\x1b\[K\[\d+/\d+\] \d+:\d\d left  kernel Add", terminal_output)
    assert b"\r\x1b[KSoCs" in terminal_output


def test_compile_error_names_file_operator_variant_and_soc(workspace):
    workspace.build_with_report()
    previous_dist = workspace.read_dist()
    inject_compile_error(workspace, "mul/op_kernel/mul.cpp")
    stderr = workspace.run_build(status=1).stderr
    assert "error: kernel Mul float32,float32 ascend910b failed" in stderr
    assert re.search(r"(?m)^csrc/ops/mul/op_kernel/mul.cpp:([\d:]+)? fatal error", stderr)
    assert workspace.read_dist() == previous_dist


def test_keep_going_reports_both_host_and_kernel_errors(workspace):
    inject_compile_error(workspace, "add/op_host/host.cpp")
    inject_compile_error(workspace, "mul/op_kernel/mul.cpp")
    stderr = workspace.run_build("--keep-going", status=1).stderr
    assert set(re.findall(r"(?m)^csrc/ops/(\w+/op_\w+)/.*: fatal error", stderr)) == {
        "add/op_host",
        "mul/op_kernel",
    }
    assert not (workspace.project / "dist").exists()


def test_keep_going_reports_only_compile_errors_when_all_host_code_fails(workspace):
    for host_source in workspace.project.glob("csrc/ops/*/op_host/host.cpp"):
        inject_compile_error(workspace, host_source.relative_to(workspace.project / "csrc/ops"))
    error = workspace.run_build("--keep-going", status=1).stderr.partition("cannpkg: error")[2]
    failed_labels = re.findall(r"(?m)^(\w+) .* failed: ", error)
    assert set(failed_labels) == {"compile"} and "mul/op_host" in error and "add/op_host" in error
    assert not (workspace.project / "dist").exists()


def test_compile_commands_parse_host_and_kernel_sources(workspace):
    workspace.build_with_report()
    entries = json.loads((workspace.project / "build/compile_commands.json").read_text())
    entries_by_file = {
        os.path.relpath(entry["file"], workspace.project): entry for entry in entries
    }
    sources = ["csrc/ops/add/op_host/host.cpp", "csrc/ops/add/op_kernel/add.cpp"]
    assert set(sources) <= entries_by_file.keys()
    # The host compiler cannot parse a kernel that is built for CANN.
    for source in sources[:1] if workspace.fake_cann else sources:
        entry = entries_by_file[source]
        run_program(*entry["arguments"], "-fsyntax-only", cwd=entry["directory"])


def test_operator_subset_is_marked_partial(cann_workspace):
    report = cann_workspace.build_with_report("--ops=mul")
    assert report["operators"] == {"ascend910b": ["Mul"]}
    assert all("partial" in Path(artifact["path"]).name for artifact in report["artifacts"])
    assert "Mul" in cann_workspace.run_build("--ops=Mull", status=2).stderr


def test_only_option_keeps_other_artifact_unless_stale(cann_workspace):
    def build_and_list_kinds(*flags):
        return [
            artifact["kind"] for artifact in cann_workspace.build_with_report(*flags)["artifacts"]
        ]

    write_files(cann_workspace.project, {"ops/__init__.py": ""})
    assert build_and_list_kinds("--only=wheel") == ["wheel"]
    assert build_and_list_kinds("--only=run") == ["run", "wheel"]
    write_files(cann_workspace.project, {"ops/__init__.py": "edited = True\n"})
    assert build_and_list_kinds("--only=run") == ["run"]
    assert not list(cann_workspace.project.glob("dist/*.whl"))


@pytest.mark.parametrize(
    ("flags", "status", "expected_pattern"),
    [
        ([], 1, r"--soc"),
        (["--soc=ascend911b"], 2, r"ascend911b.*ascend910b"),
        (["--soc=ascend310p"], 2, r"none of the SoCs.*Add, in csrc/ops/add/op_host/host.cpp"),
        (["--soc=ascend910b,ascend310p"], 2, r"no operator declares ascend310p"),
        (["--soc=ascend910b", "--toolkit=/missing"], 2, r"not a CANN toolkit"),
        (["--sco=ascend910b"], 2, r"--soc"),
        (["--soc=ascend910b", "-j0"], 2, r"--jobs"),
    ],
)
def test_invalid_option_is_reported_without_modifying_dist(
    cann_workspace, flags, status, expected_pattern
):
    write_files(cann_workspace.project, {"dist/previous.run": "kept"})
    stderr = run_cannpkg(
        "build", cann_workspace.project, *flags, env=cann_workspace.env, status=status
    ).stderr
    assert re.search(expected_pattern, stderr, re.DOTALL)
    assert os.listdir(cann_workspace.project / "dist") == ["previous.run"]


def test_renamed_project_replaces_only_what_it_built_in_its_own_dist(cann_workspace):
    def rename_project(name):
        path = cann_workspace.project / "pyproject.toml"
        path.write_text(re.sub(r'(?m)^name = ".*"', f'name = "{name}"', path.read_text()))

    def build_project(project, *options, status=0):
        arguments = ("--soc=ascend910b", "--only=run", *options)
        run_cannpkg("build", project, *arguments, env=cann_workspace.env, status=status)

    dist = cann_workspace.project / "dist"
    build_project(cann_workspace.project)
    other_project = shutil.copytree(cann_workspace.project, cann_workspace.root / "other")
    rename_project("renamed")
    build_project(cann_workspace.project)
    assert [path.name.split("_")[0] for path in dist.glob("*.run")] == ["renamed"]

    shutil.rmtree(dist)
    build_project(other_project, f"--out={dist}")
    build_project(cann_workspace.project, status=2)
    assert [path.name.split("_")[0] for path in dist.glob("*.run")] == ["ops"]
