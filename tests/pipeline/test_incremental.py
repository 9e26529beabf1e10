import json
import random
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.dask_cluster import wait_until
from tests.pipeline.project_fixture import BuildWorkspace, OperatorSpec
from tests.support import write_files


def test_only_changed_inputs_are_recompiled(workspace):
    def rebuild_project():
        stderr = workspace.run_build("--explain").stderr
        return *workspace.take_calls(), stderr

    assert rebuild_project()[1] == {"Add", "Mul"}
    first_dist = workspace.read_dist()
    assert rebuild_project() == (0, set(), "")

    for directory in ("build", "dist"):
        shutil.rmtree(workspace.project / directory)
    workspace.project = shutil.copytree(workspace.project, workspace.root / "another checkout/é")
    assert rebuild_project() == (0, set(), "")
    assert workspace.read_dist() == first_dist

    workspace.edit_operator("Add", header_constant=2)
    _, kernels, stderr = rebuild_project()
    assert kernels == {"Add"}
    assert "ascend910b: csrc/ops/add/op_kernel/step.h changed\n" in stderr

    workspace.edit_operator("Mul", block_dim=2)
    call_count, kernels, _ = rebuild_project()
    assert call_count and not kernels

    workspace.edit_operator("Mul", padding_length=2)
    assert rebuild_project()[1] == {"Mul"}


def test_incremental_build_equals_clean_build_after_each_edit(workspace):
    rng = random.Random(f"edits {bool(workspace.fake_cann)}")
    edits = ["kernel_constant", "header_constant", "define_value", "block_dim"]
    edits += ["padding_length", "dtypes", "add", "rename", "delete", "undo"]
    # A clean build with the CPU toolkit takes seconds, so each of its steps has several edits.
    steps = [[edit] for edit in edits] if workspace.fake_cann else [edits[::2], edits[1::2]]
    history = [dict(workspace.operators)]
    unused_types = iter(["Sub", "Div"])
    workspace.build_with_report()
    for step in rng.sample(steps, len(steps)):
        for edit in step:
            operators = workspace.operators
            target = rng.choice(sorted(operators))
            if edit == "add":
                operators[next(unused_types)] = OperatorSpec()
            elif edit == "rename":
                operators[next(unused_types)] = operators.pop(target)
            elif edit == "delete":
                del operators[target]
            elif edit == "undo":
                workspace.operators = dict(history[max(0, len(history) - 2)])
            elif edit == "dtypes":
                workspace.edit_operator(target, dtypes=("int32", rng.choice(["float32", "int64"])))
            else:
                workspace.edit_operator(target, **{edit: rng.randrange(2, 10)})
            history.append(dict(workspace.operators))
        previous_dist = workspace.read_dist()
        workspace.write_sources()
        workspace.build_with_report()
        assert workspace.read_dist() == workspace.build_from_scratch(), step
        assert workspace.read_dist() != previous_dist or step == ["undo"], step


def test_build_equals_clean_build_after_twenty_kills(cann_workspace):
    rng = random.Random(20)
    for round_number in range(20):
        if round_number % 4 == 0:
            cann_workspace.edit_operator(
                "Add", kernel_constant=round_number + 2, block_dim=round_number + 2
            )
        with cann_workspace.start_build() as build:
            # Wait for progress lines, so that a slow machine is killed at the same stage.
            for _ in range(rng.randrange(1, 6)):
                build.stderr.readline()
            time.sleep(rng.uniform(0, 0.02))
            build.kill()
    cann_workspace.build_with_report()
    assert cann_workspace.read_dist() == cann_workspace.build_from_scratch()


def test_concurrent_builds_both_succeed(cann_workspace):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            lambda _: cann_workspace.build_with_report()["artifacts"], range(2)
        )
    assert first == second
    assert cann_workspace.read_dist() == cann_workspace.build_from_scratch()


def test_corrupt_dist_and_build_files_do_not_corrupt_cache(cann_workspace):
    cann_workspace.build_with_report()
    expected_dist = cann_workspace.read_dist()
    for directory in ("dist", "build"):
        for path in (cann_workspace.project / directory).rglob("*"):
            if path.is_file():
                with path.open("r+b") as file:
                    file.write(b"corrupt")
    # A build does not overwrite edited outputs.
    shutil.rmtree(cann_workspace.project / "dist")
    cann_workspace.take_calls()
    cann_workspace.build_with_report()
    assert cann_workspace.read_dist() == expected_dist
    assert cann_workspace.take_calls()[0] == 0


def test_sigint_terminates_compilers_and_keeps_finished_results(cann_workspace):
    cann_workspace.fake_cann.configure(delay=600)
    with cann_workspace.start_build("-j4", "--trace", cann_workspace.root / "trace.json") as build:
        wait_until(cann_workspace.list_kernel_compilers)
        build.send_signal(signal.SIGINT)
        assert "Traceback" not in build.stderr.read()
    assert build.returncode == 130
    wait_until(lambda: not cann_workspace.list_kernel_compilers(), timeout_seconds=30)
    assert not (cann_workspace.project / "dist").exists()
    assert not list(cann_workspace.root.glob("cannpkg-*"))

    events = json.loads((cann_workspace.root / "trace.json").read_text())["traceEvents"]
    finished_labels = {event["name"] for event in events if event["ph"] == "X"}
    cann_workspace.fake_cann.configure(delay=0)
    stderr = cann_workspace.run_build().stderr
    assert finished_labels and not [label for label in finished_labels if f"] {label} (" in stderr]


def test_system_header_edit_invalidates_precompiled_header(tmp_path):
    header = "#include_next <climits>\n#define FROM_THE_SYSTEM {}\n"
    # The directory simulates /usr/include: it is not on cannpkg's search path.
    script = f'#!/bin/sh\nexec g++ -isystem "{tmp_path}/system" "$@"\n'
    write_files(tmp_path, {"cxx": script, "system/climits": header.format(0x51A1E001)})
    (tmp_path / "cxx").chmod(0o755)
    workspace = BuildWorkspace.create_for_cpu(tmp_path, tmp_path / "cxx", op_types=["Add"])
    workspace.edit_operator("Add", block_dim="FROM_THE_SYSTEM")
    workspace.build_with_report("--only=run")

    write_files(tmp_path, {"system/climits": header.format(0x51A1E002)})
    workspace.build_with_report("--only=run")
    tiling = next(workspace.project.glob("dist/**/liboptiling.so")).read_bytes()
    assert (0x51A1E002).to_bytes(4, sys.byteorder) in tiling
    assert "op_host/host.cpp" not in workspace.run_build("--only=run").stderr
