import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cann_bench_pkg.project.config import load_config, read_pyproject
from cann_bench_pkg.scaffold.initialize import init_project
from tests.project.source_fixtures import (
    create_operator_files,
    format_kernel,
    index_operators_by_type,
    load_project,
)
from tests.support import run_cannpkg, run_program, write_files


def format_presets(**variables):
    values = {name: {"type": "STRING", "value": value} for name, value in variables.items()}
    return json.dumps({"configurePresets": [{"cacheVariables": values}]})


def import_project(directory, files):
    result = init_project(write_files(directory, files))
    return read_pyproject(directory)["tool"]["cannpkg"], "\n".join(result.untranslated_calls)


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("directory", "name"),
    [("My Ops-2", "my_ops_2"), ("算子", "my_ops"), ("3d", "ops_3d"), ("math", "ops_math")],
)
def test_directory_name_is_converted_to_importable_name(tmp_path, directory, name):
    init_project(tmp_path / directory)
    project = load_project(tmp_path / directory)
    assert (project.name, project.vendor, project.notes) == (name, name, ())
    assert list(index_operators_by_type(project)) == ["AddCustom"]


def test_existing_files_are_not_overwritten(tmp_path):
    write_files(tmp_path, {"build.sh": "custom"})
    assert "build.sh already exists" in run_cannpkg("init", cwd=tmp_path).stderr
    assert (tmp_path / "build.sh").read_text() == "custom"
    original_files = read_all_files(tmp_path)
    second_run = run_cannpkg("init", tmp_path)
    assert (second_run.stdout, read_all_files(tmp_path)) == ("", original_files)


def test_generated_build_script_passes_shellcheck(tmp_path):
    init_project(tmp_path)
    run_program("shellcheck", tmp_path / "build.sh")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_existing_pyproject_bytes_are_preserved(tmp_path, newline):
    header = "\ufeff# 我的\n[ project ]  # custom\n".replace("\n", newline)
    body = "name   = 'Acme.Ops'\n\n[tool.ruff]\nx = [1,\n  2]".replace("\n", newline)
    init_project(
        write_files(tmp_path, {"pyproject.toml": header + body, **create_operator_files("", "Add")})
    )
    appended_text = '\n\n[tool.cannpkg]\nvendor = "acme_ops"\n'.replace("\n", newline)
    expected = f'{header}version = "1.0.0"{newline}{body}{appended_text}'
    assert (tmp_path / "pyproject.toml").read_bytes() == expected.encode()
    assert load_config(tmp_path).name == "Acme.Ops"


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"pyproject.toml": "[project"}, "not valid TOML"),
        ({"pyproject.toml": "tool = {a = 1}"}, "Merge this manually"),
        ({"CMakePresets.json": "{"}, "contains no valid presets"),
    ],
)
def test_invalid_input_file_fails_without_writing(tmp_path, files, expected_message):
    original_files = read_all_files(write_files(tmp_path, files))
    assert expected_message in run_cannpkg("init", tmp_path, status=2).stderr
    assert read_all_files(tmp_path) == original_files


def test_presets_and_kernel_options_are_imported(tmp_path):
    kernel_cmake = """
        # 编译选项 add_ops_compile_options(ALL OPTIONS -commented)
        set(SHARED -DTILE=8 "-DNAME=a b")
        if("${CMAKE_BUILD_TYPE}x" STREQUAL "Debugx")
            add_ops_compile_options(ALL OPTIONS -g -O0)
        else()
            add_ops_compile_options(ALL OPTIONS ${SHARED} -I${CMAKE_CURRENT_SOURCE_DIR}/inc)
        endif()
        ADD_OPS_COMPILE_OPTIONS(Add COMPUTE_UNIT Ascend910B OPTIONS "-mllvm -fast" -I$ENV{SDK}/inc)
        npu_op_kernel_options(kernels Add OPTIONS --op_relocatable_kernel_binary=true)
        if(UNKNOWN)
            add_ops_compile_options(Add OPTIONS -maybe)
        endif()
        add_custom_command(OUTPUT table.h COMMAND make_table)
    """
    files = {
        "CMakePresets.json": "\ufeff"
        + format_presets(
            ASCEND_COMPUTE_UNIT="ascend910b;ascend310p",
            vendor_name="acme",
            CMAKE_BUILD_TYPE="Release",
            ENABLE_SOURCE_PACKAGE="False",
            ENABLE_CROSS_COMPILE="True",
        ),
        "CMakeLists.txt": "project(opp VERSION 2.1)",
        "op_kernel/CMakeLists.txt": kernel_cmake.replace("\n", "\r\n").encode("gbk"),
    }
    table, untranslated_calls = import_project(tmp_path, files | create_operator_files("", "Add"))
    add_settings = table.pop("operators")["Add"]
    assert table == {
        "vendor": "acme",
        "socs": ["ascend910b", "ascend310p"],
        "ship-sources": False,
        "kernel": {"defines": ["TILE=8", "NAME=a b"], "includes": ["op_kernel/inc"]},
    }
    assert add_settings["kernel"] == {"relocatable": True}
    assert add_settings["soc"] == {"ascend910b": {"kernel": {"flags": ["-mllvm", "-fast"]}}}
    assert load_config(tmp_path).version == "2.1"
    for fragment in (
        "ENABLE_CROSS_COMPILE",
        "$ENV{SDK}",
        ":12: add_ops",
        ":14: add_custom_command",
    ):
        assert fragment in untranslated_calls
    assert len(untranslated_calls.splitlines()) == 4


def test_host_options_are_imported_without_template_defaults(tmp_path):
    host_cmake = """
        npu_op_library(tiles TILING add.cpp)
        target_include_directories(tiles PRIVATE ../inc $ENV{ASCEND_HOME_PATH}/include)
        target_compile_definitions(cust_op_proto PRIVATE OP_PROTO_LIB FAST=1)
        target_link_libraries(tiles PRIVATE intf_pub register m ${PROJECT_SOURCE_DIR}/lib/libx.a)
        target_compile_options(some_tool PRIVATE -O0)
    """
    files = {
        "CMakeLists.txt": "set(ASCEND_COMPUTE_UNIT ascend950)\nset(name acme)\n"
        "npu_op_package(${name} TYPE RUN CONFIG PACKAGE_NAME acme_ops)",
        "op_host/CMakeLists.txt": host_cmake,
        "app/CMakeLists.txt": "add_definitions(-DAPP)",
        "app/main.cpp": "int main() {}",
    }
    table, untranslated_calls = import_project(tmp_path, files | create_operator_files("", "Add"))
    host = {"includes": ["inc"], "defines": ["FAST=1"], "libraries": ["m", "lib/libx.a"]}
    assert (table, untranslated_calls) == (
        {"vendor": "acme", "socs": ["ascend950"], "host": host},
        "",
    )
    assert load_config(tmp_path).name == "acme_ops"


def test_cann_bench_registrations_are_imported(tmp_path):
    call = (
        'register_aclnn_op(Add "op_host/add.cpp;../_common/u.cpp" "" k add.cpp ../_common op_api)'
    )
    files = {"csrc/ops/add/CMakeLists.txt": call, "csrc/ops/_common/u.cpp": ""}
    table, _ = import_project(tmp_path, files | create_operator_files("csrc/ops/add/", "Add"))
    host = {"sources": ["csrc/ops/_common/u.cpp"], "includes": ["csrc/ops/_common"]}
    assert table["operators"] == {"Add": {"host": host}}


def test_ops_math_calls_and_kernel_config_are_imported(tmp_path):
    options = [{"name": "Abs", "auto_sync": False, "compile_options": {"ascend950": ["-O1"]}}]
    files = {
        "common/inc/shared.h": "",
        "scripts/kernel/binary_config/ascendc_config.json": json.dumps(options),
        "math/abs/CMakeLists.txt": 'set(UNITS "ascend910b" "ascend950")\n'
        "add_all_modules_sources(OPTYPE abs ACLNNTYPE aclnn_exclude DEPENDENCIES fill\n"
        "    COMPUTE_UNIT ${UNITS} TILING_DIR arch35 arch35)",
        "math/sort/op_kernel_aicpu/sort.cpp": "OP_ADD(Sort);",
    }
    table, untranslated_calls = import_project(
        tmp_path, files | create_operator_files("math/abs/", "Abs")
    )
    assert table["operators"]["Abs"] == {
        "aclnn": "handwritten",
        "kernel": {"flags": ["--cce-auto-sync=off"]},
        "soc": {"ascend910b": {"folders": ["arch35"]}, "ascend950": {"kernel": {"flags": ["-O1"]}}},
    }
    assert "DEPENDENCIES: fill" in untranslated_calls
    assert "math/sort requires an AI CPU kernel" in untranslated_calls
    assert list(index_operators_by_type(load_project(tmp_path))) == ["Abs"]


def test_per_soc_kernel_files_are_imported(tmp_path):
    call = "npu_op_kernel_sources(k OP_TYPE Add KERNEL_DIR ./ COMPUTE_UNIT {} KERNEL_FILE {})\n"
    files = {
        "op_kernel/CMakeLists.txt": call.format("ascend910b", "add.cpp")
        + call.format("ascend950", "wide.cpp")
        + "include(custom.cmake)",
        "op_kernel/wide.cpp": format_kernel("add"),
    }
    _, untranslated_calls = import_project(tmp_path, files | create_operator_files("", "Add"))
    kernels = load_project(tmp_path, "ascend910b,ascend950").operators[0].kernels.values()
    assert [kernel.sources for kernel in kernels] == [
        ("op_kernel/add.cpp",),
        ("op_kernel/wide.cpp",),
    ]
    assert untranslated_calls == "op_kernel/CMakeLists.txt:3: op_kernel/custom.cmake was not read"


CMAKE_COMMANDS = """if else endif set list option project npu_op_package add_ops_compile_options
    npu_op_kernel_sources register_aclnn_op add_modules_sources add_definitions link_libraries"""
CMAKE_ARGUMENTS = '( ) " "" "a\nb" # ${A} Add ALL NOT CACHE OPTIONS vendor_name -I -D -D1'
CMAKE_CALLS = st.builds(
    lambda name, arguments: f"{name}({' '.join(arguments)})",
    st.sampled_from(CMAKE_COMMANDS.split()),
    st.lists(st.sampled_from(CMAKE_ARGUMENTS.split(" ")), max_size=5),
)


@given(st.lists(CMAKE_CALLS, max_size=6))
def test_malformed_cmake_produces_valid_configuration(tmp_path_factory, calls):
    files = {"CMakeLists.txt": "\n".join(calls), **create_operator_files("", "Add")}
    directory = write_files(tmp_path_factory.mktemp("cmake"), files)
    init_project(directory)
    assert load_config(directory).settings.vendor
