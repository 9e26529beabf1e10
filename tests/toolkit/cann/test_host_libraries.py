"""Host libraries: their flags, the three kinds of aclnn function, and framework plugins."""

import json
import platform

import pytest

from cann_bench_pkg.formats.elf import read_elf
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.fake_cann import generate_plain_operator
from tests.support import run_program, write_files

PLATFORM_LIBRARY_DIRECTORY = f"lib/linux/{platform.machine()}"
PLUGIN_TEMPLATE = """#include "register/register.h"
REGISTER_CUSTOM_OP("Add").FrameworkType(domi::{}).OriginOpType("FrameworkAdd");
"""


def read_library(project, path):
    return read_elf(File.from_path(project.vendor_directory / path))


def generate_handwritten_api(op_type, return_value, include_line=""):
    prototypes = (f"aclnnStatus aclnn{op_type}GetWorkspaceSize()", f"aclnnStatus aclnn{op_type}()")
    header = "typedef int aclnnStatus;\n"
    source = f'#include "aclnn_{op_type.lower()}.h"\n{include_line}\n'
    for prototype in prototypes:
        header += f'extern "C" __attribute__((visibility("default"))) {prototype};\n'
        source += f"{prototype} {{ return {return_value}; }}\n"
    stem = f"csrc/ops/{op_type.lower()}/op_api/aclnn_{op_type.lower()}"
    return {f"{stem}.h": header, f"{stem}.cpp": source}


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_libraries_and_plugins_use_flags_of_cann_template(make_project, release):
    project = make_project(release=release)
    project.write_files(
        generate_plain_operator("Add", groups={"aclnnSupport": {"value": "support_aclnn"}})
    )
    project.write_files({"framework/tf_plugin/add.cc": PLUGIN_TEMPLATE.format("TENSORFLOW")})
    project.write_files({"framework/onnx_plugin/add.cc": PLUGIN_TEMPLATE.format("ONNX")})
    project.run_build()

    commands = [call["argv"] for call in project.toolkit.take_calls("c++")]
    tiling_command = next(argv for argv in commands if "-DOP_TILING_LIB" in argv)
    assert {"-O2", "-fvisibility=hidden", "-fstack-protector-strong"} <= set(tiling_command)
    link_commands = {
        argv[argv.index("-o") + 1].rpartition("/")[2]: argv
        for argv in commands
        if "-shared" in argv
    }
    assert all({"-s", "-Wl,-z,relro", "-Wl,-z,now"} <= set(argv) for argv in link_commands.values())
    assert ("-lmmpa" in link_commands["libcust_opmaster_rt2.0.so"]) == (release == "9.1")
    assert "-lgraph" in link_commands["libcust_tf_parsers.so"]

    tiling_library = read_library(project, f"{TBE_DIRECTORY}/op_tiling/liboptiling.so")
    assert tiling_library.soname == "libcust_opmaster_rt2.0.so"
    assert {"FakeFallbackAdd", "GetRegisteredOpNum"} <= tiling_library.exports
    proto_library = read_library(
        project, f"op_proto/{PLATFORM_LIBRARY_DIRECTORY}/libcust_opsproto_rt2.0.so"
    )
    assert {"FakeOpProto", "FakeGroupProto", "GetRegisteredOpNum"} <= proto_library.exports
    assert {path.name for path in project.vendor_directory.glob("op_proto/inc/*")} == {
        "op_proto.h",
        "math.h",
    }

    for path in ("tensorflow/libcust_tf_parsers.so", "onnx/libcust_onnx_parsers.so"):
        assert b"FrameworkAdd" in (project.vendor_directory / "framework" / path).read_bytes()


@pytest.mark.parametrize(
    ("release", "directory"), [("8.1", "plugin"), ("8.5", "plugin"), ("9.1", "tensorflow")]
)
def test_supported_ops_are_listed_without_a_plugin(make_project, release, directory):
    project = make_project(release=release)
    project.run_build()
    (path,) = project.vendor_directory.glob("framework/*/*")
    assert path == project.vendor_directory / "framework" / directory / "npu_supported_ops.json"
    assert json.loads(path.read_text()) == {"Add": {"isGray": False, "isHeavy": False}}


def test_aclnn_functions_are_generated_only_without_handwritten_ones(make_project):
    project = make_project(["Add", "Mul", "Sub"])
    project.write_files(generate_handwritten_api("Mul", "0"))
    inner_call = "aclnnInnerSubGetWorkspaceSize(0, 0, 0, 0)"
    project.write_files(generate_handwritten_api("Sub", inner_call, '#include "aclnnInner_sub.h"'))
    project.run_build()

    ops_per_run = sorted(call["ops"] for call in project.toolkit.take_calls("op_build"))
    assert ops_per_run == [["Add"], ["Add", "Mul", "Sub"], ["Sub"]]
    exports = read_library(project, "op_api/lib/libcust_opapi.so").exports
    functions = {name for name in exports if name.startswith("aclnn") and "Workspace" not in name}
    assert functions == {"aclnnAdd", "aclnnMul", "aclnnSub", "aclnnInnerSub"}
    headers = {path.name for path in project.vendor_directory.glob("op_api/include/*.h")}
    assert headers == {"aclnn_add.h", "aclnn_mul.h", "aclnn_sub.h"}


def test_toolkit_programs_find_shared_library_of_project(make_project):
    project = make_project(settings='host.libraries = ["-Lvendored", "helper"]')
    (project.directory / "vendored").mkdir()
    library_path = project.directory / "vendored/libhelper.so"
    run_program(
        "g++",
        "-xc++",
        "-shared",
        "-fPIC",
        "-",
        "-o",
        library_path,
        input="int GetValue() { return 1; }",
    )
    project.replace_text(
        "csrc/ops/add/op_host/add_tiling.cpp",
        "void",
        "int GetValue(); int value = GetValue(); void",
    )
    assert project.build_and_get_compiled_ops() == {"Add"}


def test_variables_are_expanded_in_host_paths_only(make_project, tmp_path):
    settings = """
host.includes = ["${ASCEND_HOME_PATH}/extra", "$SDK"]
host.defines = ["TEXT=$SDK"]
host.libraries = ["-L${SDK}/lib", "-Wl,-rpath,$ORIGIN"]
"""
    project = make_project(settings=settings)
    write_files(project.toolkit.root, {"extra/from_toolkit.h": ""})
    sdk_directory = write_files(tmp_path / "sdk", {"from_sdk.h": "constexpr int kSize = 1;\n"})
    includes = '#include "from_toolkit.h"\n#include "from_sdk.h"\nBEGIN_TILING'
    project.replace_text("csrc/ops/add/op_host/add_tiling.h", "BEGIN_TILING", includes)
    env = {"SDK": sdk_directory, "ORIGIN": "unused"}
    project.run_build(env=env)
    arguments = {
        argument for call in project.toolkit.take_calls("c++") for argument in call["argv"]
    }
    assert {"-DTEXT=$SDK", f"-L{sdk_directory}/lib", "-Wl,-rpath,$ORIGIN"} <= arguments

    write_files(sdk_directory, {"from_sdk.h": "constexpr int kSize = 2;\n"})
    assert project.build_and_get_compiled_ops(env=env) == {"Add"}
