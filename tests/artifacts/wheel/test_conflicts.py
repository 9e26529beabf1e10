"""Two wheels in one process never run each other's kernels."""

import json
import shutil

import pytest

from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.layout import API_LIBRARY_PATH, get_ops_info_path
from tests.artifacts.wheel.wheels import compile_shared_library, run_on_target, unpack_wheel
from tests.support import run_cannpkg, write_files

PRELUDE = """
import importlib, os, sys
def get_search_path():
    return os.environ.get("ASCEND_CUSTOM_OPP_PATH")
def get_import_error(name):
    def get_state():
        with open("/proc/self/maps") as maps:
            return get_search_path(), {line.split()[-1] for line in maps if "vendors" in line}
    state = get_state()
    try:
        importlib.import_module(name)
    except ImportError as error:
        assert get_state() == state
        return str(error)
"""
# This is how the activation code of 0.1.0 identifies its vendor.
RELEASED_ACTIVATION_CODE = """
import os
ROOT = os.path.realpath(os.path.dirname(__file__) + "/vendors/demo")
def activate():
    os.environ["ASCEND_CUSTOM_OPP_PATH"] = ROOT
"""
FOREIGN_INIT_CODE = """
import os
os.environ["ASCEND_CUSTOM_OPP_PATH"] = os.path.dirname(__file__) + "/packages/vendors/demo"
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Packed wheels that all have the vendor name `demo`."""
    directory = tmp_path_factory.mktemp("conflicts")
    site = directory / "site"

    def install_wheel(name, op_type, function, soc="ascend910b"):
        vendor = directory / name / "demo"
        code = f'extern "C" {{ void {function}() {{}} void {function}GetWorkspaceSize() {{}} }}'
        compile_shared_library(vendor / API_LIBRARY_PATH, code)
        File.from_content(json.dumps({op_type: {}})).write_to(vendor / get_ops_info_path(soc))
        flags = (f"--name={name}", "--version=1", "--only=wheel", f"--out={directory}")
        unpack_wheel(run_cannpkg("pack", vendor, *flags).stdout.strip(), site)

    install_wheel("first", "Add", "aclnnAdd")
    install_wheel("same_type", "Add", "aclnnAddV2", soc="ascend950")
    install_wheel("same_function", "Sum", "aclnnAdd")
    install_wheel("unrelated", "Mul", "aclnnMul")
    shutil.copytree(site / "first", site / "identical")
    shutil.copytree(site / "first", site / "released")
    shutil.copytree(site / "first", site / "unloadable")
    shutil.copytree(directory / "first", site / "foreign/packages/vendors")
    files = {
        "released/_cannpkg/__init__.py": RELEASED_ACTIVATION_CODE,
        "foreign/__init__.py": FOREIGN_INIT_CODE,
        f"unloadable/_cannpkg/vendors/demo/{API_LIBRARY_PATH}": "not a library",
    }
    return write_files(site, files)


def run_imports(site, code, env=None):
    return run_on_target(site, PRELUDE + code, env, options=["-Werror"]).stdout


@pytest.mark.parametrize("first", ["first", "released", "foreign"])
def test_second_import_fails_before_it_changes_the_process(site, first):
    code = f"""
import {first}
assert get_import_error("same_type").startswith(
    "same_type and {first}, which is already imported, both define Add. "
)
assert "both define aclnnAdd. " in get_import_error("same_function")
assert get_import_error("same_type")
import unrelated
"""
    run_imports(site, code)


def test_same_wheel_and_identical_vendor_are_no_conflict(site):
    code = """
import first, identical
importlib.reload(first)
for name in [name for name in sys.modules if name.startswith(("first", "identical"))]:
    del sys.modules[name]
del os.environ["ASCEND_CUSTOM_OPP_PATH"]
assert "same_type and first" in get_import_error("same_type")
import first
"""
    run_imports(site, code)


def test_failed_import_does_not_block_an_alternative(site):
    run_imports(site, "assert 'cannot load' in get_import_error('unloadable')\nimport same_type")


def test_wheel_precedes_inherited_entry_of_conflicting_wheel(site):
    first, other = (f"{site}/{name}/_cannpkg/vendors/demo" for name in ("first", "same_type"))
    env = {"ASCEND_CUSTOM_OPP_PATH": f"{other}:{first}"}
    code = "import first; print(get_search_path()); assert get_import_error('same_type')"
    assert run_imports(site, code, env) == f"{first}:{other}\n"


def test_concurrent_imports_activate_one_of_two_conflicting_wheels(site):
    code = """
import threading
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-6)
barrier = threading.Barrier(3)
def import_package(name):
    barrier.wait()
    return importlib.import_module(name)
with ThreadPoolExecutor(3) as pool:
    futures = [pool.submit(import_package, name) for name in ("first", "same_type", "unrelated")]
print(sum(not future.exception() for future in futures), len(get_search_path().split(":")))
"""
    assert {run_imports(site, code) for _ in range(5)} == {"2 2\n"}


def test_different_libraries_with_one_soname_conflict(tmp_path):
    site = tmp_path / "site"
    for name, value in {"One": 1, "Equal": 1, "Two": 2}.items():
        vendor = tmp_path / name / "demo"
        library = vendor / "cxx_abi_1/lib/libhelpers.so"
        compile_shared_library(library, f"int get_value() {{ return {value}; }}")
        functions = (
            f"int aclnn{name}() {{ return get_value(); }} void aclnn{name}GetWorkspaceSize()"
        )
        code = f'int get_value(); extern "C" {{ {functions} {{}} }}'
        runpath = "-Wl,-rpath,$ORIGIN/../../cxx_abi_1/lib"
        compile_shared_library(vendor / API_LIBRARY_PATH, code, library, runpath)
        File.from_content(json.dumps({name: {}})).write_to(vendor / get_ops_info_path("ascend910b"))
        flags = (f"--name={name.lower()}", "--version=1", "--only=wheel", f"--out={tmp_path}")
        unpack_wheel(run_cannpkg("pack", vendor, *flags).stdout.strip(), site)
    message = run_imports(site, "import one, equal; print(get_import_error('two'))")
    assert message.startswith("two and one, which is already imported, have different libraries")
    assert "libhelpers.so" in message
