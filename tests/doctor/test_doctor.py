"""Each test injects a defect into an installation of the sample. The doctor reports the cause."""

import json
import os
import shutil
import sys

import pytest

from cann_bench_pkg.doctor import subprocess_probes
from cann_bench_pkg.host.target_python import select_target_python
from cann_bench_pkg.util.file_tree import read_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.audit.packages import (
    API_LIBRARY,
    SOC,
    SUMMARY_INDEX,
    TILING_LIBRARY,
    compile_library,
    edit_json,
    generate_importing_source,
    get_kernel_path,
    remove_operator,
    replace_bytes,
    switch_architecture,
    truncate_file,
)
from tests.support import CANNPKG, SAMPLE, hold_file_lock, run_cannpkg, run_program, write_files

EXPECTED_CLIENT_OUTPUT = "cumprod  1 4 36 576"


@pytest.fixture(scope="session")
def client(sample_dist, shared):
    program = shared / "doctor-client"
    vendor = sample_dist / "vendors/custom_ops"
    with hold_file_lock(shared / "doctor-client.lock"):
        if not program.exists():
            run_program(
                *("g++", "-std=c++17", SAMPLE / "client/main.cpp", "-o", program),
                *(f"-I{vendor}/op_api/include", f"-I{vendor}/cpu/include"),
                *(f"-L{vendor}/op_api/lib", f"-L{vendor}/cpu/lib64"),
                *("-lcust_opapi", "-lnnopbase", "-lascendcl"),
            )
    return program


class UserShell:
    """The environment of a user's shell, in which the sample is installed and active."""

    def __init__(self, dist, client, work_directory):
        self.dist = dist
        self.client = client
        self.work_directory = work_directory
        self.vendor = self.install_sample(work_directory / "my ops")
        self.env = {"PYTHONPATH": f"{SAMPLE.parents[1]}:{work_directory}/site"}
        self.activate_vendors(self.vendor)

    def install_sample(self, prefix):
        run_program("sh", *self.dist.glob("*.run"), "--quiet", f"--install-path={prefix}")
        return prefix / "vendors/custom_ops"

    def activate_vendors(self, *vendors):
        subdirectories = ("op_api/lib", "cxx_abi_1/lib", "cpu/lib64")
        library_directories = [vendor / name for vendor in vendors for name in subdirectories]
        self.env["ASCEND_CUSTOM_OPP_PATH"] = ":".join(map(str, vendors))
        self.env["LD_LIBRARY_PATH"] = ":".join(map(str, library_directories))

    def activate_fake_cann(self):
        """Create and activate a fake CANN, with only the files that the doctor reads."""
        cann_root = self.work_directory / "cann"
        index = f"opp/built-in/{SUMMARY_INDEX}"
        write_files(cann_root, {"compiler/version.info": "Version=9.1.0\n", index: "{}"})
        write_files(
            cann_root,
            {"set_env.sh": f"export ASCEND_HOME_PATH={cann_root} ASCEND_OPP_PATH={cann_root}/opp"},
        )
        self.env |= {"ASCEND_HOME_PATH": cann_root, "ASCEND_OPP_PATH": cann_root / "opp"}
        return cann_root

    def convert_to_device_package(self):
        """Move the package's CPU runtime into the fake CANN, where a device package expects it."""
        cann_root = self.activate_fake_cann()
        shutil.move(self.vendor / "cpu/lib64", cann_root)
        (self.vendor / "cannpkg.json").unlink()
        (self.vendor / "version.info").write_text("custom_opp_compiler_version=9.1.0\n")
        self.env |= {
            "SOC_VERSION": SOC,
            "LD_LIBRARY_PATH": f"{self.vendor}/op_api/lib:{cann_root}/lib64",
        }
        return cann_root

    def run_doctor(self, *args, status=1):
        return run_cannpkg(
            "doctor", *args, env=self.env, cwd=self.work_directory, status=status
        ).stdout

    def get_cause(self, *args):
        return json.loads(self.run_doctor("--json", *args))["cause"]

    def assert_fix_command_succeeds(self, expected_cause, *, client_fails=True):
        """The doctor reports `expected_cause`, and its fix command makes it and the client pass."""
        if client_fails:
            result = run_program(self.client, env=self.env, status=None)
            assert EXPECTED_CLIENT_OUTPUT not in result.stdout
        output = self.run_doctor("aclnnCumprod")
        assert f"\nCause: {expected_cause}" in output
        fix_command = output.splitlines()[-1]
        script = f'{fix_command} && "$0" && "$1" -m cann_bench_pkg doctor aclnnCumprod'
        result = run_program("bash", "-uc", script, self.client, sys.executable, env=self.env)
        assert EXPECTED_CLIENT_OUTPUT in result.stdout


@pytest.fixture
def shell(sample_dist, client, tmp_path):
    return UserShell(sample_dist, client, tmp_path)


def test_doctor_reports_healthy_without_modifying_files(shell):
    shell.env |= {"CANNPKG_CACHE_DIR": shell.work_directory / "cache", "API_TOKEN": "secret"}
    original_tree = read_tree(shell.work_directory)
    output = shell.run_doctor("aclnnInplaceCumprodGetWorkspaceSize", status=0)
    assert (
        f"1. {shell.vendor} (ASCEND_CUSTOM_OPP_PATH): has aclnnInplaceCumprod, and is selected"
        in output
    )
    assert "Cumprod is built for " in output and "float32,float32" in output
    assert "Set the path before the failing process starts, in every worker" in output
    assert "import the package before CANN starts" in output

    report = json.loads(shell.run_doctor("--json", status=0))
    assert report["healthy"] and report["run"] is None
    assert {*report["variables"]} - {"CXX"} == {*shell.env} - {"API_TOKEN", "PYTHONPATH"}
    assert read_tree(shell.work_directory) == original_tree


def test_json_report_has_released_keys(shell):
    report = json.loads(shell.run_doctor("--json", "aclnnCumprod", status=0))
    assert report["search"] == [
        {
            "folder": str(shell.vendor),
            "source": "ASCEND_CUSTOM_OPP_PATH",
            "searched": True,
            "found": "has aclnnCumprod, and is selected",
        }
    ]
    first_step = report["steps"][0]
    assert list(first_step) == ["status", "code", "message", "advice", "command", "drop"]
    assert first_step["code"] == "python"


def test_unloaded_cann_is_fixed(shell):
    shell.convert_to_device_package()
    del shell.env["ASCEND_OPP_PATH"]
    shell.assert_fix_command_succeeds(
        "CANN is not loaded: ASCEND_OPP_PATH is not set", client_fails=False
    )


def test_unknown_soc_is_reported(shell):
    shell.convert_to_device_package()
    shell.env |= {"SOC_VERSION": "", "PATH": shell.work_directory}
    cause = shell.get_cause("aclnnCumprod")
    assert cause.startswith("No SoC found") and "npu-smi: not on PATH" in cause


def test_stale_entry_is_fixed(shell):
    stale_vendor = shell.vendor.with_name("old_ops")
    shell.activate_vendors(stale_vendor)
    shell.assert_fix_command_succeeds(f"{stale_vendor} does not exist")


def test_stale_entry_before_valid_entry_is_warning(shell):
    shell.activate_vendors(shell.work_directory / "gone", shell.vendor)
    assert f"warning  {shell.work_directory}/gone does not exist" in shell.run_doctor(
        "Cumprod", status=0
    )


def test_entry_with_parent_directory_is_fixed(shell):
    shell.env["ASCEND_CUSTOM_OPP_PATH"] = shell.work_directory / "my ops"
    shell.assert_fix_command_succeeds(
        f"{shell.work_directory}/my ops is a parent of vendor directories: use {shell.vendor}"
    )


def test_vendor_missing_from_config_ini_is_fixed(shell):
    opp_directory = shell.work_directory / "opp"
    opp_directory.mkdir()
    shell.env["ASCEND_OPP_PATH"] = opp_directory
    run_program("sh", *shell.dist.glob("*.run"), "--quiet", env=shell.env)
    shell.activate_vendors()
    assert "(config.ini): has aclnnCumprod, and is selected" in shell.run_doctor(
        "aclnnCumprod", status=0
    )
    replace_bytes(opp_directory / "vendors/config.ini", b"\n", b"\r\n")
    assert "torch_npu misreads" in shell.run_doctor("aclnnCumprod", status=0)
    (opp_directory / "vendors/config.ini").write_text("#load_priority=custom_ops\nload_priority=\n")
    shell.assert_fix_command_succeeds(
        f"aclnnCumprod is in {opp_directory}/vendors/custom_ops, which is not on the path"
    )


def test_vendor_in_wheel_is_found_without_import(shell):
    shell.activate_vendors()
    run_program(
        sys.executable,
        "-m",
        "zipfile",
        "-e",
        *shell.dist.glob("*.whl"),
        shell.work_directory / "site",
    )
    (shell.work_directory / "site/cann_bench/__init__.py").write_text(
        "raise SystemExit('imported')"
    )
    shell.assert_fix_command_succeeds(
        f"aclnnCumprod is in {shell.work_directory}/site/cann_bench/_cannpkg/vendors/custom_ops"
    )


def test_third_party_vendor_is_activated_without_its_script(shell):
    cann_root = shell.convert_to_device_package()
    copied_vendor = shutil.copytree(
        shell.vendor, cann_root / "opp/vendors/it's $ours", symlinks=True
    )
    shell.env |= {"ASCEND_CUSTOM_OPP_PATH": "", "LD_LIBRARY_PATH": cann_root / "lib64"}
    shell.assert_fix_command_succeeds(
        f"aclnnCumprod is in {copied_vendor}, which is not on the path"
    )


def test_unknown_function_is_reported_with_similar_names(shell):
    assert shell.get_cause("aclnnCumprd") == (
        f"Nothing provides aclnnCumprd. Searched: {shell.vendor}, installed wheels. "
        "Similar names: aclnnCumprod, aclnnInplaceCumprod"
    )
    assert "is not a valid function name" in run_cannpkg("doctor", "../x", status=2).stderr


def test_built_in_function_is_found(shell):
    code = "void aclnnAbs(void) {} void aclnnAbsGetWorkspaceSize(void) {}"
    compile_library(shell.convert_to_device_package() / "lib64/libopapi.so", code)
    assert "(CANN): has aclnnAbs, and is selected" in shell.run_doctor("aclnnAbs", status=0)


def test_dependency_missing_from_library_path_is_fixed(shell):
    dependency = compile_library(
        shell.vendor / "cxx_abi_1/lib/libhelp.so", "", "-Wl,-soname,libhelp.so"
    )
    replace_api_library(shell, "", "-Wl,--no-as-needed", dependency)
    shell.env["LD_LIBRARY_PATH"] = ""
    report = json.loads(shell.run_doctor("aclnnCumprod", "--json"))
    assert "has aclnnCumprod but cannot be loaded: libhelp.so: cannot open" in report["cause"]
    script = f'{report["run"]} && "$0" -c \'import ctypes; ctypes.CDLL("libcust_opapi.so")\''
    run_program("bash", "-c", script, sys.executable, env=shell.env)


def replace_api_library(shell, code, *flags):
    exports = "void aclnnCumprod(void) {} void aclnnCumprodGetWorkspaceSize(void) {}"
    compile_library(shell.vendor / API_LIBRARY, exports + code, *flags)


def require_newer_glibc(shell):
    replace_api_library(shell, generate_importing_source("puts"), "-w")
    replace_bytes(shell.vendor / API_LIBRARY, b"GLIBC_2.", b"GLIBC_9.")


CRASHING_CONSTRUCTOR = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }"


@pytest.mark.parametrize(
    ("expected_cause", "inject_defect"),
    [
        (
            "has aclnnCumprod but cannot be loaded: it is for",
            lambda shell: switch_architecture(shell.vendor / API_LIBRARY),
        ),
        (
            "cannot be loaded: undefined symbol: lost",
            lambda shell: replace_api_library(shell, generate_importing_source("lost")),
        ),
        (
            "cannot be loaded: the process was terminated by signal",
            lambda shell: replace_api_library(shell, CRASHING_CONSTRUCTOR),
        ),
        (
            "libcust_opapi.so, which is corrupt",
            lambda shell: truncate_file(shell.vendor / API_LIBRARY),
        ),
        ("libcust_opapi.so needs GLIBC_9.", require_newer_glibc),
        (
            f"has Cumprod for {SOC}; this machine is ascend910b",
            lambda shell: shell.env.update(SOC_VERSION="910b"),
        ),
        (
            "binary_info_config.json is truncated",
            lambda shell: truncate_file(shell.vendor / SUMMARY_INDEX),
        ),
        (
            "kernels of Cumprod",
            lambda shell: edit_json(
                shell.vendor / SUMMARY_INDEX, lambda index: index.pop("Cumprod")
            ),
        ),
        (
            ".o does not match the sha256",
            lambda shell: truncate_file(get_kernel_path(shell.vendor)),
        ),
        (
            "has kernels for Cumprod but no tiling function",
            lambda shell: (shell.vendor / TILING_LIBRARY).unlink(),
        ),
        (
            "for Cumprod but no tiling",
            lambda shell: replace_bytes(shell.vendor / TILING_LIBRARY, b"Cumprod", b"Xumprod"),
        ),
        ("no kernel for it on any SoC", lambda shell: remove_operator(shell.vendor)),
        (
            "version.info does not match the manifest",
            lambda shell: truncate_file(shell.vendor / "version.info"),
        ),
    ],
)
def test_installation_defect_is_reported(shell, expected_cause, inject_defect):
    inject_defect(shell)
    assert expected_cause in shell.get_cause("aclnnCumprod")


def test_hanging_library_load_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess_probes, "LOAD_TIMEOUT_SECONDS", 0.3)
    code = (
        "#include <unistd.h>\n__attribute__((constructor)) static void start(void) { sleep(99); }"
    )
    library = compile_library(tmp_path / "lib.so", code)
    assert "timed out" in subprocess_probes.find_load_error(library, select_target_python())


def test_unreadable_library_is_reported(shell):
    (shell.vendor / API_LIBRARY).chmod(0)
    argv = [*CANNPKG, "doctor", "--json", "aclnnCumprod"]
    if os.getuid() == 0:  # File modes apply to root only without its capabilities.
        argv = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *argv]
    report = run_program(*argv, env=shell.env, cwd=shell.work_directory, status=1).stdout
    assert "Permission denied" in json.loads(report)["cause"]


def test_missing_built_in_operator_package_is_reported(shell):
    shutil.rmtree(shell.convert_to_device_package() / "opp/built-in" / TBE_DIRECTORY / "kernel")
    assert shell.get_cause("aclnnAdd").startswith(
        f"CANN's operator package for {SOC} is not installed"
    )


def test_cann_version_mismatch_is_reported(shell):
    (shell.convert_to_device_package() / "compiler/version.info").write_text("Version=8.5.0\n")
    assert shell.get_cause("aclnnCumprod").startswith("Built with CANN 9.1.0, running 8.5.0")


def test_old_version_shadowing_new_version_is_fixed(shell):
    old_vendor = shell.install_sample(shell.work_directory / "old")
    edit_json(old_vendor / "cannpkg.json", lambda manifest: manifest.update(version="0.9"))
    shell.activate_vendors(old_vendor, shell.vendor)
    report = json.loads(shell.run_doctor("--json"))
    assert f"comes from {old_vendor} and shadows {shell.vendor}" in report["cause"]
    result = run_program(
        "bash", "-c", f"{report['run']}; echo $ASCEND_CUSTOM_OPP_PATH", env=shell.env
    )
    assert result.stdout == f"{shell.vendor}\n"
    shell.assert_fix_command_succeeds(
        f"aclnnCumprod comes from {old_vendor} and shadows {shell.vendor}", client_fails=False
    )


def test_active_vendor_for_other_soc_is_fixed(shell):
    other_vendor = shutil.copytree(shell.vendor, shell.vendor.with_name("for_a2"), symlinks=True)
    for path in sorted(other_vendor.rglob(f"*{SOC}*"), reverse=True):
        path.rename(path.with_name(path.name.replace(SOC, "ascend910b")))
    shell.activate_vendors(other_vendor)
    shell.env["SOC_VERSION"] = SOC
    shell.assert_fix_command_succeeds(f"for_a2 has Cumprod for ascend910b; this machine is {SOC}")


def test_libopapi_shadowing_cann_is_fixed(shell):
    shell.convert_to_device_package()
    shadowing_library = compile_library(shell.work_directory / "other/libopapi.so")
    shell.env["LD_LIBRARY_PATH"] = f"{shadowing_library.parent}:{shell.env['LD_LIBRARY_PATH']}"
    shell.assert_fix_command_succeeds(f"{shadowing_library} precedes CANN's")


def test_torch_abi_mismatch_is_fixed(shell):
    write_files(
        shell.work_directory / "site/torch", {"__init__.py": "raise SystemExit('imported')"}
    )
    compile_library(
        shell.work_directory / "site/torch/lib/libc10.so", "void _ZN3c106DeviceC1ERKSs(void) {}"
    )
    shell.assert_fix_command_succeeds(
        "torch uses ABI 0, but the environment uses ABI 1", client_fails=False
    )


def test_missing_build_tools_and_unwritable_cache_are_reported(shell):
    cann_root = shell.activate_fake_cann()
    shell.env |= {"CXX": "no-such-c++", "CANNPKG_CACHE_DIR": cann_root / "set_env.sh/cache"}
    output = shell.run_doctor()
    assert (
        f"problem  CANN has no op_build: it is not at {cann_root}/tools/opbuild/op_build or"
        in output
    )
    assert "problem  the C++ compiler no-such-c++ was not found on PATH" in output
    assert f"problem  The cache {cann_root}/set_env.sh/cache is not writable" in output
