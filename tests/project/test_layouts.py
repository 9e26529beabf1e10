import pytest

from cann_bench_pkg.errors import UsageError
from tests.project.source_fixtures import (
    create_operator_files,
    format_kernel,
    format_tiling,
    index_operators_by_type,
    load_project,
    write_project,
)
from tests.support import write_files

ABS_FILES = {
    **create_operator_files("math/abs/", "Abs"),
    "math/abs/op_host/arch22/tile.cpp": format_tiling("Abs"),
    "math/abs/op_host/arch35/tile.cpp": format_tiling("Abs"),
    "math/abs/op_kernel/arch35/abs.cpp": format_kernel("abs"),
    "common/inc/shared.h": "",
}


@pytest.mark.parametrize(
    ("soc", "settings", "host_directory", "kernel_directory"),
    [
        ("ascend910b", "", "arch22", ""),
        ("ascend950", "", "arch35", "arch35/"),
        ("ascend910b", 'soc.A2.folders = ["arch35"]', "arch35", "arch35/"),
        ("ascend950", 'operators.Abs.soc.ascend950.folders = ["arch22"]', "arch22", ""),
    ],
)
def test_soc_selects_its_architecture_directories(
    tmp_path, soc, settings, host_directory, kernel_directory
):
    project = load_project(write_project(tmp_path, ABS_FILES, settings), soc)
    (operator,) = project.operators
    assert operator.host_sources[1:] == (f"math/abs/op_host/{host_directory}/tile.cpp",)
    assert operator.kernels[soc].sources == (f"math/abs/op_kernel/{kernel_directory}abs.cpp",)
    assert project.notes == ()


def test_conflicting_tiling_registrations_for_two_socs_are_rejected(tmp_path):
    assert load_project(write_project(tmp_path, ABS_FILES), "ascend910b,ascend910_93").operators
    with pytest.raises(UsageError, match=r"arch22/tile.cpp and math/abs/op_host/arch35/tile.cpp"):
        load_project(tmp_path, "ascend910b,ascend950")


@pytest.mark.parametrize(
    ("directory", "repository_prefix"), [("", ""), ("math", "../"), ("math/abs", "../../")]
)
def test_any_ops_math_level_can_be_project_root(tmp_path, directory, repository_prefix):
    write_files(tmp_path, ABS_FILES)
    (operator,) = load_project(write_project(tmp_path / directory, {})).operators
    assert f"{repository_prefix}common/inc" in operator.host_options.includes


def test_experimental_directory_is_built_only_when_searched(tmp_path):
    project = load_project(
        write_project(tmp_path, ABS_FILES | create_operator_files("experimental/math/abs/", "Abs"))
    )
    assert project.operators[0].definition.startswith("math/")
    assert "experimental/" in project.notes[0]
    project = load_project(write_project(tmp_path, {}, 'search = ["experimental/math"]'))
    assert project.operators[0].definition.startswith("experimental/")


def test_examples_are_built_if_no_other_operators_exist(tmp_path):
    project = load_project(write_project(tmp_path, create_operator_files("examples/add/", "Add")))
    assert (list(index_operators_by_type(project)), project.notes) == (["Add"], ())


def test_cann_bench_ignores_directories_with_underscore_prefix(tmp_path):
    files = create_operator_files("csrc/ops/add/", "Add") | create_operator_files(
        "csrc/ops/_disabled/", "Mul"
    )
    assert list(index_operators_by_type(load_project(write_project(tmp_path, files)))) == ["Add"]


def format_plugin(op_type, framework):
    return f'REGISTER_CUSTOM_OP("{op_type}").FrameworkType(domi::{framework});'


def test_plugins_are_grouped_by_framework_and_excluded_with_operator(tmp_path):
    files = {
        "framework/a/add.cc": format_plugin("Add", "TENSORFLOW"),
        "framework/a/mul.cc": format_plugin("Mul", "TENSORFLOW"),
        "framework/b/add.cc": format_plugin("Add", "ONNX"),
        "framework/b/helper.cc": "",
        "framework/c/add.cc": format_plugin("Add", "CAFFE"),
    }
    files |= create_operator_files("", "Add") | create_operator_files("", "Mul")
    project = load_project(
        write_project(tmp_path, files, 'exclude = ["Mul"]\nframework.includes = ["json"]')
    )
    assert [(plugin.framework, plugin.sources) for plugin in project.plugins] == [
        ("tensorflow", ("framework/a/add.cc",)),
        ("onnx", ("framework/b/add.cc", "framework/b/helper.cc")),
    ]
    assert project.plugins[1].options.includes == ("json",)
    assert "framework/c/add.cc" in project.notes[0]


def test_library_collects_sources_and_headers(tmp_path):
    files = {"lib/a.cpp": "", "lib/deep/b.cc": "", "lib/include/helpers/a.h": ""}
    settings = 'library = {name = "helpers", sources = ["lib"], headers = ["lib/include"]}'
    project = load_project(
        write_project(tmp_path, files | create_operator_files("", "Add"), settings)
    )
    assert project.library.sources == ("lib/a.cpp", "lib/deep/b.cc")
    assert project.library.headers == {"helpers/a.h": "lib/include/helpers/a.h"}
    assert (project.library.options.includes, project.notes) == (("lib/include",), ())


def create_direct_launch_files(name):
    return {
        f"csrc/ops/{name}/op_kernel/k.cpp": format_kernel(name)
        + f"void Go() {{ {name}<<<1, 0, s>>>(x); }}",
        f"csrc/ops/{name}/op_plugin/p.cpp": "TORCH_LIBRARY_FRAGMENT(my_ops, m) {}",
        "csrc/extension.cpp": "PyObject *PyInit__C(void) {}",
    }


def test_direct_launch_kernels_are_linked_into_extension(tmp_path):
    write_project(tmp_path, create_direct_launch_files("add") | create_direct_launch_files("mul"))
    full_project = load_project(tmp_path)
    assert (
        full_project.operators,
        full_project.notes,
        len(full_project.extension.direct_kernels),
    ) == ((), (), 2)

    partial_project = load_project(tmp_path, requested_operators=["mul"])
    assert partial_project.partial
    assert partial_project.extension.sources == (
        "csrc/extension.cpp",
        "csrc/ops/mul/op_plugin/p.cpp",
    )
    assert list(partial_project.extension.direct_kernels) == ["csrc/ops/mul/op_kernel/k.cpp"]


def test_operator_kernel_is_not_linked_into_extension(tmp_path):
    files = {**create_direct_launch_files("add"), "csrc/ops/add/op_host/add.cpp": "OP_ADD(Add);"}
    assert load_project(write_project(tmp_path, files)).extension.direct_kernels == {}
    project = load_project(write_project(tmp_path, {}, "extension.enabled = false"))
    assert (project.extension, project.notes) == (None, ())


def test_one_file_can_contain_kernel_and_torch_registration(tmp_path):
    files = {"add.asc": "".join(create_direct_launch_files("add").values())}
    assert list(load_project(write_project(tmp_path, files)).extension.direct_kernels) == [
        "add.asc"
    ]
