"""Operators that declare a SoC which the installed CANN does not support."""

import json
import shutil
import sys

import pytest

from cann_bench_pkg.vendor_tree.layout import get_ops_info_path
from tests.fake_cann import generate_plain_operator
from tests.fake_cann.root import NATIVE_DIRECTORY
from tests.support import CHECKOUT, run_program

DEFINITION = "csrc/ops/add/op_host/add_def.cpp"
DECLARATION = 'core.AddConfig("ascend950");'


@pytest.fixture
def project(make_project):
    project = make_project(settings='socs = ["ascend950"]', release="8.5")
    project.write_files(generate_plain_operator("Add", socs=["ascend910b", "ascend950"]))
    project.replace_text(DEFINITION, "struct Add", '/* "ascend950"\n*/ struct Add')
    return project


def locate_declaration(project):
    lines = (project.directory / DEFINITION).read_text().splitlines()
    (index,) = (index for index, line in enumerate(lines) if "core" in line and "ascend950" in line)
    return f"{DEFINITION}:{index + 1}"


@pytest.mark.parametrize("aclnn_kind", ["generated", "inner"])
def test_other_socs_are_built_with_a_note(project, aclnn_kind):
    project.write_settings(f'operators.Add.aclnn = "{aclnn_kind}"')
    project.write_files(generate_plain_operator("Mul"))
    # op_build reports this second SoC only after the first has been omitted.
    second_soc = 'ops::OpAICoreConfig config; core.AddConfig("mc62", config);'
    project.replace_text(DEFINITION, DECLARATION, DECLARATION + second_soc)

    log = project.run_build().stderr
    location = locate_declaration(project)
    note = f"does not support ascend950, mc62, so the declarations at {location} are"
    assert note in log
    assert "Invalid socVersion" not in log
    ops_info = json.loads((project.vendor_directory / get_ops_info_path("ascend910b")).read_text())
    assert list(ops_info) == ["Add", "Mul"]

    assert note in project.run_build().stderr
    assert project.toolkit.take_calls() == []


@pytest.mark.parametrize("has_chip_descriptions", [True, False])
def test_requested_soc_is_an_error_with_file_and_line(project, has_chip_descriptions):
    if not has_chip_descriptions:
        shutil.rmtree(project.toolkit.root / NATIVE_DIRECTORY / "data")
    log = project.run_build(soc="ascend950", status=2).stderr
    assert "cannot build for ascend950" in log
    assert "`socs` at pyproject.toml:7" in log
    assert log.count("declares ascend950") == 1
    assert f"{locate_declaration(project)}: Add declares ascend950" in log
    assert bool(project.toolkit.take_calls("op_build")) != has_chip_descriptions


def test_declaration_that_cannot_be_omitted_is_an_error_with_file_and_line(project):
    without_add_config = '__builtin_strcat(__builtin_strcat(core.socs, " "), "ascend950");'
    project.replace_text(DEFINITION, DECLARATION, without_add_config)
    log = project.run_build(status=2).stderr
    assert f"Remove the declaration at {locate_declaration(project)}," in log


def test_operator_with_only_unknown_socs_is_an_error_with_file_and_line(project):
    project.replace_text(DEFINITION, 'core.AddConfig("ascend910b");', "")
    log = project.run_build(status=1).stderr
    assert f'Add AddConfig("ascend910b") at {locate_declaration(project)},' in log


def test_build_backend_translates_options_in_unsupported_soc_error(project, tmp_path):
    code = "import sys; from cann_bench_pkg import backend; backend.build_wheel(sys.argv[1])"
    env = {**project.toolkit.env, "PYTHONPATH": CHECKOUT}
    result = run_program(
        sys.executable, "-c", code, tmp_path, cwd=project.directory, env=env, status=1
    )
    assert "cannot build for ascend950" in result.stderr
    assert "-C soc=" in result.stderr
    assert "-C toolkit=" in result.stderr
