"""Builds a minimal project in each layout with both toolkits, and runs it on the CPU."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fake_cann import make_toolkit
from tests.support import CHECKOUT, run_cannpkg, run_program

PROJECTS_DIRECTORY = CHECKOUT / "tests/projects"
# The expected output of each operator for the input 1, 2, 3.
LAYOUT_CASES = [
    ("cann_bench", "ascend910b", {"Negate": "-1 -2 -3"}),
    ("msopgen_flat", "ascend910b", {"Halve": "0.5 1 1.5", "Increment": "4 5 6"}),
    ("msopgen_directories", "ascend910b", {"Square": "1 4 9"}),
    ("ops_math", "ascend910b", {"Scale": "22 44 66"}),
    ("ops_math", "ascend950", {"Scale": "35.5 70.5 105.5"}),
]


def copy_project(layout, directory):
    """Copy the project for `layout`, and run `cannpkg init` if it has no pyproject.toml."""
    shutil.copytree(PROJECTS_DIRECTORY / layout, directory)
    if not (directory / "pyproject.toml").exists():
        run_cannpkg("init", directory)
    return directory


def build_project(project, *flags, env=None):
    result = run_cannpkg("build", project, "--only=run", "--json", *flags, env=env)
    (vendor_directory,) = (project / "dist/vendors").iterdir()
    return vendor_directory, json.loads(result.stdout), result.stderr


def run_operator(vendor_directory, op_type):
    client = vendor_directory.parents[2] / "client"
    run_program(
        *(
            "c++",
            PROJECTS_DIRECTORY / "client.cpp",
            "-o",
            client,
            "-include",
            f"aclnn_{op_type.lower()}.h",
        ),
        *(f"-DPLAN=aclnn{op_type}GetWorkspaceSize", f"-DLAUNCH=aclnn{op_type}"),
        *(f"-I{vendor_directory}/op_api/include", f"-I{vendor_directory}/cpu/include"),
        *(f"-L{vendor_directory}/op_api/lib", f"-L{vendor_directory}/cpu/lib64"),
        *("-lcust_opapi", "-lnnopbase", "-lascendcl"),
    )
    return run_program(
        "bash", "-c", 'source "$0" --cxx_abi=1 && "$1"', vendor_directory / "set_env.sh", client
    ).stdout


@pytest.mark.parametrize(("layout", "soc", "expected_outputs"), LAYOUT_CASES)
def test_layout_builds_and_runs_with_cpu_toolkit(tmp_path, layout, soc, expected_outputs):
    vendor_directory, _, log = build_project(
        copy_project(layout, tmp_path / "ops"), f"--soc={soc}", "--toolkit=cpu"
    )
    assert {
        op_type: run_operator(vendor_directory, op_type) for op_type in expected_outputs
    } == expected_outputs
    assert ("plugin" in log) == (layout == "msopgen_directories")
    assert not (vendor_directory / "framework").exists()


@pytest.mark.parametrize(
    ("layout", "soc", "expected_outputs"), [*LAYOUT_CASES[:3], LAYOUT_CASES[-1]]
)
def test_layout_builds_with_cann_toolkit(tmp_path, layout, soc, expected_outputs):
    release = "8.1" if layout == "msopgen_flat" else "9.1"
    toolkit = make_toolkit(tmp_path / "cann", release)
    vendor_directory, _, _ = build_project(
        copy_project(layout, tmp_path / "ops"), f"--soc={soc}", env=toolkit.env
    )
    index_path = (
        vendor_directory / f"op_impl/ai_core/tbe/kernel/config/{soc}/binary_info_config.json"
    )
    assert json.loads(index_path.read_text()).keys() == expected_outputs.keys()
    has_plugin = any(vendor_directory.glob("framework/*/libcust_tf_parsers.so"))
    assert has_plugin == (layout == "msopgen_directories")


def test_single_operator_directory_builds_as_project(tmp_path):
    project = copy_project("ops_math", tmp_path / "ops") / "math/scale"
    run_cannpkg("init", project)
    vendor_directory, _, _ = build_project(project, "--soc=ascend950", "--toolkit=cpu")
    assert run_operator(vendor_directory, "Scale") == "35.5 70.5 105.5"


def test_byte_order_mark_newlines_and_path_do_not_change_package(tmp_path):
    def reencode_files(project, byte_order_mark, newline):
        for path in filter(Path.is_file, project.rglob("*")):
            if path.suffix == ".h":
                path.write_text("// 分块数据\n" + path.read_text(), "gbk", newline=newline)
            else:
                comment = "// 计算结果\n" if path.suffix == ".cpp" else ""
                path.write_text(
                    byte_order_mark + comment + path.read_text(), "utf-8", newline=newline
                )
        return project

    def compute_package_digest(project, socs):
        _, report, _ = build_project(project, f"--soc={socs}", "--toolkit=cpu")
        return report["artifacts"][0]["sha256"]

    unix_project = copy_project("msopgen_flat", tmp_path / "ops")
    windows_project = reencode_files(
        shutil.copytree(unix_project, tmp_path / "我的 projets/é ops"), "\ufeff", "\r\n"
    )
    reencode_files(unix_project, "", "\n")
    windows_digest = compute_package_digest(windows_project, "Ascend910B;ASCEND910B")
    assert windows_digest == compute_package_digest(unix_project, "ascend910b")
    assert run_operator(windows_project / "dist/vendors/tiny_flat", "Increment") == "4 5 6"


def test_missing_kernel_error_names_definition_and_expected_file(tmp_path):
    project = copy_project("msopgen_directories", tmp_path / "ops")
    (project / "op_kernel/square/square_kernel.cpp").unlink()
    result = run_cannpkg("build", project, "--soc=ascend910b", "--toolkit=cpu", status=1)
    assert "op_host/square/square_host.cpp" in result.stderr
    assert "op_kernel/square/square.cpp" in result.stderr
    assert not (project / "dist").exists()


def test_ops_option_builds_subset_and_marks_package_partial(tmp_path):
    project = copy_project("msopgen_flat", tmp_path / "ops")
    vendor_directory, report, _ = build_project(project, "--toolkit=cpu", "--ops=halve")
    assert report["kernels"]["total"] == 1
    assert json.loads((vendor_directory / "cannpkg.json").read_text())["partial"]
    assert run_operator(vendor_directory, "Halve") == "0.5 1 1.5"


@pytest.mark.parametrize("toolkit_kind", ["cpu", "cann"])
def test_operator_that_is_absent_for_one_soc_is_named(tmp_path, toolkit_kind):
    project = copy_project("msopgen_flat", tmp_path / "ops")
    env = make_toolkit(tmp_path / "cann", "9.1").env if toolkit_kind == "cann" else None

    def declare_second_soc(name):
        path = project / f"op_host/{name}.cpp"
        declaration = 'AddConfig("ascend910b")'
        path.write_text(
            path.read_text().replace(declaration, f'{declaration}.AddConfig("ascend950")')
        )

    def build_for(socs):
        vendor_directory, _, log = build_project(
            project, f"--soc={socs}", f"--toolkit={toolkit_kind}", env=env
        )
        index_path = "op_impl/ai_core/tbe/kernel/config/ascend950/binary_info_config.json"
        assert list(json.loads((vendor_directory / index_path).read_text())) == ["Increment"]
        return log

    declare_second_soc("increment")
    assert "lacks them on that SoC: Halve." in build_for("ascend910b,ascend950")
    declare_second_soc("halve")
    with (project / "pyproject.toml").open("a") as stream:
        stream.write('\n[tool.cannpkg.soc.ascend950]\nexclude = ["halve"]\n')
    for socs in ("ascend910b,ascend950", "ascend950"):
        log = build_for(socs)
        assert "`soc.ascend950.exclude` omits these operators: Halve." in log
        assert "lacks" not in log
    # An excluded operator needs no kernel for that SoC.
    (project / "op_kernel/arch22").mkdir()
    for path in project.glob("op_kernel/halve*.cpp"):
        path.rename(path.parent / "arch22" / path.name)
    build_for("ascend910b,ascend950")
