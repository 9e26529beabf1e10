"""`smoke` tests a package that matches the sources, or none."""

import json
import shutil

import pytest

from cann_bench_pkg.util.file_tree import read_tree
from tests.support import run_cannpkg, write_files

SMOKE_CONFIG = """
smoke.cases.manifest.command = [
    "sh", "-c", 'cp "${ASCEND_CUSTOM_OPP_PATH%%:*}/cannpkg.json" "$TESTED" && echo test pass'
]
"""


@pytest.fixture
def workspace(cann_workspace):
    with (cann_workspace.project / "pyproject.toml").open("a") as pyproject:
        pyproject.write(SMOKE_CONFIG)
    return cann_workspace


def edit_kernel(workspace):
    with (workspace.project / "csrc/ops/add/op_kernel/add.cpp").open("a") as source:
        source.write("int added_variable;\n")


def run_smoke(workspace, *args, env=None, status=0):
    """Return the process, and the manifest of the package that the case ran against, or None."""
    tested_path = workspace.root / "tested.json"
    tested_path.unlink(missing_ok=True)
    env = {**workspace.env, "TESTED": tested_path, **(env or {})}
    process = run_cannpkg("smoke", *args, cwd=workspace.project, env=env, status=status)
    return process, json.loads(tested_path.read_text()) if tested_path.exists() else None


def read_manifest(directory):
    (path,) = directory.glob("vendors/*/cannpkg.json")
    return json.loads(path.read_text())


def test_outdated_dist_is_updated_and_current_dist_is_kept(workspace):
    dist = workspace.project / "dist"
    workspace.run_build()
    original_files = read_tree(dist)
    assert run_smoke(workspace)[1] == read_manifest(dist)
    assert read_tree(dist) == original_files

    for env in ({}, {"ASCEND_CUSTOM_OPP_PATH": dist / "vendors/ops"}):
        previous_manifest = read_manifest(dist)
        edit_kernel(workspace)
        process, tested_manifest = run_smoke(workspace, env=env)
        assert previous_manifest != tested_manifest == read_manifest(dist)
        assert f"Updated {dist}" in process.stderr
    assert workspace.read_dist() == workspace.build_from_scratch()


def test_update_keeps_operator_subset_and_artifact_kind(workspace):
    workspace.run_build("--ops=add", "--only=run")
    shutil.rmtree(workspace.project / "build")
    pyproject = workspace.project / "pyproject.toml"
    pyproject.write_text(pyproject.read_text().replace('vendor = "ops"', 'vendor = "renamed"'))
    manifest = run_smoke(workspace)[1]
    assert (manifest["vendor"], manifest["operators"]) == ("renamed", {"ascend910b": ["Add"]})
    assert not list(workspace.project.glob("dist/*.whl"))


def test_update_uses_toolkit_and_variables_of_original_build(workspace):
    toolkit_flag = f"--toolkit={workspace.fake_cann.root}"
    build_env = {"CXXFLAGS": "-O0", "SOURCE_DATE_EPOCH": 10**9}
    workspace.run_build(toolkit_flag, env=build_env)
    edit_kernel(workspace)
    run_smoke(workspace, env={"ASCEND_HOME_PATH": "/missing", "CXXFLAGS": "--invalid"})
    updated_files = workspace.read_dist()
    workspace.run_build(toolkit_flag, env=build_env)
    assert workspace.read_dist() == updated_files


def test_no_case_runs_if_dist_cannot_be_updated(workspace):
    workspace.run_build("--only=run")
    original_files = workspace.read_dist()
    shutil.rmtree(workspace.project / "csrc")
    process, tested_manifest = run_smoke(workspace, status=1)
    assert tested_manifest is None
    assert f"run:\n  cannpkg build {workspace.project} --soc=ascend910b " in process.stderr
    assert workspace.read_dist() == original_files


def test_other_output_directory_is_compared_but_never_modified(workspace):
    output_directory = workspace.root / "out"
    workspace.run_build("--only=run", "--out", output_directory)
    original_files = read_tree(output_directory)
    env = {"ASCEND_CUSTOM_OPP_PATH": output_directory / "vendors/ops"}
    assert run_smoke(workspace, env=env)[1] == read_manifest(output_directory)
    edit_kernel(workspace)
    process, tested_manifest = run_smoke(workspace, env=env, status=1)
    assert tested_manifest is None and f"--out={output_directory}" in process.stderr
    assert read_tree(output_directory) == original_files


def test_separate_examples_refuse_outdated_dist(workspace):
    workspace.run_build("--only=run")
    config = {"pyproject.toml": f"[tool.cannpkg]{SMOKE_CONFIG}"}
    examples = write_files(workspace.root / "examples", config)
    edit_kernel(workspace)
    env = {"ASCEND_CUSTOM_OPP_PATH": workspace.project / "dist/vendors/ops"}
    assert "may be outdated" in run_smoke(workspace, examples, env=env, status=1)[0].stderr
