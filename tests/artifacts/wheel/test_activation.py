"""The effects of importing a wheel, with small fakes of CANN's libraries."""

import ast
import os

import pytest

from cann_bench_pkg.artifacts.wheel.activation import insert_activation
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File
from tests.artifacts.wheel.wheels import (
    build_vendor_wheel,
    compile_shared_library,
    run_on_target,
    unpack_wheel,
)
from tests.support import run_program, write_files

API_LIBRARY_PATH = "op_api/lib/libcust_opapi.so"
PRINT_SEARCH_PATH = "import os; print(os.environ['ASCEND_CUSTOM_OPP_PATH'])"
FAKE_RUNTIME_SOURCE = """
extern "C" char* getenv(const char*);
extern "C" const char* aclrtGetSocName() { return getenv("CHIP"); }
extern "C" int aclrtGetDevice(int*) { return getenv("STARTED") ? 0 : 107002; }
"""


def get_vendor_path(site, package="my_ops"):
    return f"{site}/{package}/_cannpkg/vendors/demo"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("activation")
    site = directory / "site packages 算子"
    for number, name in enumerate(("my-ops", "second"), start=1):
        code = f'extern "C" int aclnnGetPackageNumber() {{ return {number}; }}'
        library = compile_shared_library(directory / name / "libcust_opapi.so", code)
        unpack_wheel(build_vendor_wheel(directory, {API_LIBRARY_PATH: library}, name=name), site)
    return write_files(
        site, {"my_ops/deep/__init__.py": "", "my_ops/deep/leaf.py": PRINT_SEARCH_PATH}
    )


@pytest.fixture(scope="module")
def load_runtime_code(tmp_path_factory):
    path = tmp_path_factory.mktemp("cann") / "libascendcl.so"
    compile_shared_library(path, FAKE_RUNTIME_SOURCE)
    return f"import ctypes; ctypes.CDLL({str(path)!r})\n"


def test_search_path_is_set_before_submodule_runs(site):
    result = run_on_target(
        site, "import my_ops.deep.leaf", {"ASCEND_CUSTOM_OPP_PATH": "/existing:"}
    )
    assert result.stdout == f"{get_vendor_path(site)}:/existing\n"
    assert result.stderr == ""


def test_api_library_can_be_opened_by_soname(site):
    code = "import my_ops, ctypes; print(ctypes.CDLL('libcust_opapi.so').aclnnGetPackageNumber())"
    assert run_on_target(site, code).stdout == "1\n"


def test_reimport_adds_no_duplicate_and_restores_removed_path(site):
    code = f"""
import importlib, os, sys, my_ops
for name in [name for name in sys.modules if name.startswith("my_ops")]:
    del sys.modules[name]
import my_ops
{PRINT_SEARCH_PATH}
del os.environ["ASCEND_CUSTOM_OPP_PATH"]
importlib.reload(my_ops)
{PRINT_SEARCH_PATH}
print([name for name in dir(my_ops) if not name.startswith("_")])
"""
    assert run_on_target(site, code).stdout.splitlines() == [
        get_vendor_path(site),
        get_vendor_path(site),
        "[]",
    ]


def test_two_wheels_are_both_on_search_path(site):
    code = f"""
import ctypes, os, my_ops, second
for vendor in os.environ["ASCEND_CUSTOM_OPP_PATH"].split(":"):
    print(ctypes.CDLL(vendor + "/{API_LIBRARY_PATH}").aclnnGetPackageNumber())
"""
    assert run_on_target(site, code, options=["-Werror"]).stdout.split() == ["2", "1"]


def test_unsupported_soc_fails_import(site, load_runtime_code):
    result = run_on_target(
        site, load_runtime_code + "import my_ops", {"CHIP": "Ascend910_9391"}, status=1
    )
    assert result.stderr.splitlines()[-1] == (
        "ImportError: my_ops was built for ascend910b, but this machine is ascend910_93 "
        "(Ascend910_9391). Rebuild it: cannpkg build --soc=ascend910_93"
    )


@pytest.mark.parametrize("env", [{"CHIP": "Ascend910B4-1"}, {"CHIP": "UnknownChip"}, {}])
def test_matching_or_unknown_soc_allows_import(site, load_runtime_code, env):
    run_on_target(site, load_runtime_code + "import my_ops", env, options=["-Werror"])


def test_soc_is_queried_only_from_loaded_runtime(site, load_runtime_code):
    directory = os.path.dirname(load_runtime_code.split("'")[1])
    env = {"SOC_VERSION": "ascend950", "CHIP": "Ascend950PR_9599", "LD_LIBRARY_PATH": directory}
    run_on_target(site, "import my_ops", env)


def test_late_import_warns_with_working_export_command(site, load_runtime_code):
    code = load_runtime_code + "import my_ops"
    env = {"STARTED": 1}
    warning = run_on_target(site, code, env).stderr
    assert warning.startswith("<string>:2: RuntimeWarning: CANN has started")
    export_command = warning.splitlines()[1]
    path = run_program("sh", "-uc", f'{export_command}; printf %s "$ASCEND_CUSTOM_OPP_PATH"').stdout
    assert run_on_target(site, code, {**env, "ASCEND_CUSTOM_OPP_PATH": path}).stderr == ""


@pytest.mark.parametrize("started", [False, True])
def test_torch_npu_causes_warning_only_after_initialization(site, started):
    code = f"""
import sys
from types import SimpleNamespace
sys.modules["torch_npu"] = SimpleNamespace(npu=SimpleNamespace(is_initialized=lambda: {started}))
import my_ops
"""
    assert ("may have indexed" in run_on_target(site, code).stderr) == started


def test_library_load_error_includes_loader_message(tmp_path):
    compile_shared_library(tmp_path / "libnnopbase.so", "int base() { return 0; }")
    code = "int base(); int call_base() { return base(); }"
    library = compile_shared_library(
        tmp_path / "libcust_opapi.so", code, tmp_path / "libnnopbase.so"
    )
    site = unpack_wheel(
        build_vendor_wheel(tmp_path, {API_LIBRARY_PATH: library}), tmp_path / "site"
    )
    error = run_on_target(site, "import my_ops", status=1).stderr
    assert "ImportError: my_ops cannot load" in error
    assert "libnnopbase.so: cannot open shared object file" in error
    run_on_target(site, "import my_ops", {"LD_LIBRARY_PATH": tmp_path})


@pytest.mark.parametrize(
    ("directory", "status", "expected_message"), [("a:b", 1, "colon"), (".opt", 0, "'.o'")]
)
def test_path_unusable_by_cann_is_reported(tmp_path, directory, status, expected_message):
    site = unpack_wheel(
        build_vendor_wheel(tmp_path, {"version.info": File.from_content("9")}), tmp_path / directory
    )
    code = f"import sys; sys.path.append({str(site)!r}); import my_ops"
    assert expected_message in run_on_target(tmp_path, code, status=status).stderr


@pytest.mark.parametrize(
    ("source", "index"),
    [
        (b"", 0),
        (b"# only a comment", 0),
        (b"#!/usr/bin/python\n\n@print\ndef f(): pass\n", 0),
        (b"\xef\xbb\xbftry:\r\n  import x\r\nfinally:\r\n  pass\r\n", 0),
        (b'"""Doc."""; from . import _C', 1),
        ('# coding: gbk\n"""算子"""  # 注释\nname = "名"\n'.encode("gbk"), 1),
        (b'"""Doc."""\nfrom __future__ import (\n  annotations,\n)\nimport torch\n', 2),
    ],
)
def test_activation_is_inserted_before_unchanged_project_code(source, index):
    def parse_statements(text):
        return [ast.unparse(statement) for statement in ast.parse(text).body]

    original = parse_statements(source)
    activation = ["from . import _cannpkg", "_cannpkg.activate()"]
    expected = original[:index] + activation + original[index:]
    assert parse_statements(insert_activation(source)) == expected


def test_init_syntax_error_is_reported():
    with pytest.raises(CannpkgError, match=r"__init__.py, line 2"):
        insert_activation(b"import a\ndef (")


def test_extension_uses_the_library_in_its_wheel(tmp_path):
    for value, name in enumerate(("installed", "own")):
        library_path = tmp_path / name / "libhelpers.so"
        library = compile_shared_library(library_path, f"int get_value() {{ return {value}; }}")
    code = 'int get_value(); extern "C" int call_library() { return get_value(); }'
    runpath = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/cxx_abi_1/lib"
    extension = compile_shared_library(tmp_path / "extension.so", code, library_path, runpath)
    tree = {"cxx_abi_1/lib/libhelpers.so": library, "extension.so": extension}
    site = unpack_wheel(build_vendor_wheel(tmp_path, tree), tmp_path / "site")
    write_files(site, {"torch.py": "__version__ = '2'; compiled_with_cxx11_abi = lambda: True"})
    with (site / "my_ops/_cannpkg/build_info.py").open("a") as build_info:
        build_info.write("TORCH = dict(version='2', abi=1, modules=[])")
    code = "import my_ops; print(my_ops._cannpkg.load_library('extension.so').call_library())"
    assert run_on_target(site, code, {"LD_LIBRARY_PATH": tmp_path / "installed"}).stdout == "1\n"
