"""The changes that recompile a kernel, as recorded in the fake driver's call log."""

import shutil
from dataclasses import replace

import pytest

from cann_bench_pkg.util.file_tree import read_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.fake_cann import generate_plain_operator
from tests.fake_cann.root import NATIVE_DIRECTORY
from tests.support import write_files


def read_add_kernels(project):
    return read_tree(project.vendor_directory / TBE_DIRECTORY / "kernel/ascend910b/add")


def test_edit_recompiles_only_affected_operator(make_project):
    project = make_project(["Add", "Mul"])
    assert project.build_and_get_compiled_ops() == {"Add", "Mul"}
    edits = [
        ("op_kernel/add.h", "2", "3"),
        ("op_host/add_tiling.h", "uint32_t", "uint64_t"),
        ("op_host/add_def.cpp", "opFile.value", "mc2.ctx=one\\nopFile.value"),
    ]
    for path, old_text, new_text in edits:
        previous_kernels = read_add_kernels(project)
        project.replace_text(f"csrc/ops/add/{path}", old_text, new_text)
        assert project.build_and_get_compiled_ops() == {"Add"}
        assert read_add_kernels(project) != previous_kernels

    project.replace_text("csrc/ops/add/op_host/add_tiling.cpp", "64", "128")
    assert project.build_and_get_compiled_ops() == set()
    project.write_files(generate_plain_operator("Sub"))
    project.write_settings('operators.Mul.kernel.defines = ["FAST"]')
    assert project.build_and_get_compiled_ops() == {"Mul", "Sub"}


def test_cache_key_covers_included_headers_and_expanded_variables(make_project):
    settings = 'kernel.flags = ["-DLEVEL=$LEVEL", "-I${HEADERS}", "-include", "first.h", "-Iinc"]'
    project = make_project(settings=settings)
    project.write_files({"inc/first.h": "int a;\n"})
    env = {"LEVEL": 1, "HEADERS": project.directory / "early"}
    project.run_build(env=env)
    assert "-DLEVEL=1" in project.toolkit.take_calls("opc")[0]["flags"]

    for files in ({"inc/first.h": "int b;\n"}, {"early/first.h": "int c;\n"}):
        previous_kernels = read_add_kernels(project)
        project.write_files(files)
        assert project.build_and_get_compiled_ops(env=env) == {"Add"}
        assert read_add_kernels(project) != previous_kernels
    assert project.build_and_get_compiled_ops(env={**env, "LEVEL": 2}) == {"Add"}


def test_cache_key_excludes_path_year_and_environment(make_project, tmp_path):
    project = make_project(year=2030)
    project.run_build()
    moved_project = replace(project, directory=shutil.move(project.directory, tmp_path / "moved"))
    shutil.rmtree(moved_project.directory / "dist")
    unrelated_env = {
        "ASCEND_CUSTOM_OPP_PATH": tmp_path,
        "OPS_PROTO_SEPARATE": 1,
        "LD_LIBRARY_PATH": "/x",
    }
    moved_project.run_build(env=unrelated_env)
    assert moved_project.toolkit.take_calls() == []

    adapter = moved_project.vendor_directory / TBE_DIRECTORY / "plain_impl/dynamic/add.py"
    original_text = adapter.read_text()
    moved_project.toolkit.configure(year=2031)
    moved_project.write_files(generate_plain_operator("Mul"))
    assert moved_project.build_and_get_compiled_ops(env=unrelated_env) == {"Mul"}
    assert adapter.read_text() == original_text


def test_toolkit_change_recompiles_kernels(make_project):
    project = make_project()
    project.run_build()
    for pattern in ("compiler/version.info", "*/bin/asc_opc", "*/ccec_compiler/bin/bisheng"):
        with next(project.toolkit.root.glob(pattern)).open("a") as stream:
            stream.write("# patched\n")
        assert project.build_and_get_compiled_ops() == {"Add"}


def test_edit_inside_toolkit_or_response_file_recompiles_kernels(make_project, tmp_path):
    flags = f'["-I$ASCEND_HOME_PATH/opp/extra", "-include", "extra.h", "@{tmp_path}/outer.rsp"]'
    project = make_project(settings=f"kernel.flags = {flags}")
    root = project.toolkit.root
    paths = [
        root / NATIVE_DIRECTORY / "asc/impl/kernel_operator_impl.h",
        root / "python/site-packages/asc_op_compile_base/compile_op.py",
        root / "opp/extra/extra.h",
        tmp_path / "version 1/linked.h",
        tmp_path / "inner.rsp",
    ]
    write_files(root, {**dict.fromkeys(paths, " "), tmp_path / "outer.rsp": f"@{paths[-1]}"})
    (paths[0].parent / "linked").symlink_to(tmp_path / "version 1")
    (paths[0].parent / "cycle").symlink_to("..")
    project.run_build()
    for path in (*paths, paths[0].with_name("new.h")):
        path.write_text("\n")
        assert project.build_and_get_compiled_ops() == {"Add"}, path
    write_files(paths[1].parent, {"__pycache__/compile_op.pyc": ""})
    assert project.build_and_get_compiled_ops() == set()


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_installed_vendor_changes_no_kernel(make_project, tmp_path, release):
    project = make_project(["Add", "Mul"], release=release)
    # The installed Add has a struct for tiling key 0, which would replace the project's default.
    project.replace_text("csrc/ops/add/op_host/add_tiling.h", "CLASS(Add,", "CLASS(Add_0,")
    project.run_build()
    installed_vendor = shutil.copytree(project.vendor_directory, tmp_path / "installed")

    # Mul registers no tiling struct, which makes even asc_opc search the installed vendors.
    project.replace_text("csrc/ops/add/op_host/add_tiling.h", "CLASS(Add_0,", "CLASS(Add,")
    project.replace_text(
        "csrc/ops/mul/op_host/mul_tiling.h", "REGISTER_TILING", "// REGISTER_TILING"
    )
    project.run_build()
    expected_kernels = read_tree(project.vendor_directory / TBE_DIRECTORY / "kernel")

    project.toolkit.install_vendor(installed_vendor)
    env = {"CANNPKG_CACHE_DIR": tmp_path / "empty cache"}
    assert project.build_and_get_compiled_ops(env=env) == {"Add", "Mul"}
    assert read_tree(project.vendor_directory / TBE_DIRECTORY / "kernel") == expected_kernels


def test_file_macro_does_not_put_the_sandbox_path_in_a_kernel(make_project, tmp_path):
    project = make_project()
    project.write_files({"csrc/ops/add/op_kernel/add.h": "constexpr char kFile[] = __FILE__;\n"})
    project.run_build()
    expected_kernels = read_add_kernels(project)
    env = {"CANNPKG_CACHE_DIR": tmp_path / "empty cache"}
    assert project.build_and_get_compiled_ops(env=env) == {"Add"}
    assert read_add_kernels(project) == expected_kernels
