"""set_env.sh and bin/set_env.bash, sourced by real shells."""

import os
import re
import shutil

import pytest

from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    build_vendor_files,
    make_package,
    write_tool,
)
from tests.support import TARGET_PYTHON, TARGET_SITE_PACKAGES, run_program, write_files

DEFAULT_VARIABLES = {
    "ATB_STREAM_SYNC_EVERY_KERNEL_ENABLE": "0",
    "ATB_STREAM_SYNC_EVERY_RUNNER_ENABLE": "0",
    "ATB_STREAM_SYNC_EVERY_OPERATION_ENABLE": "0",
    "ATB_OPSRUNNER_KERNEL_CACHE_LOCAL_COUNT": "1",
    "ATB_OPSRUNNER_KERNEL_CACHE_GLOABL_COUNT": "5",
    "ATB_WORKSPACE_MEM_ALLOC_ALG_TYPE": "1",
    "ATB_COMPARE_TILING_EVERY_KERNEL": "0",
    "ATB_SHARE_MEMORY_NAME_SUFFIX": "",
    "ATB_MATMUL_SHUFFLE_K_ENABLE": "1",
    "LCCL_DETERMINISTIC": "0",
    "LCCL_PARALLEL": "0",
}
SHELLS = {"bash": ["bash"], "zsh": ["zsh", "-f"], "dash": ["dash"], "busybox": ["busybox", "sh"]}
SOURCE_COMMAND = '. "$VENDOR_DIRECTORY/set_env.sh"'
ABI_SYMBOLS = {0: "_ZN3c106DeviceC1ERKSs __cxx11", 1: "_ZN3c106DeviceC1ERKNSt7__cxx11"}


@pytest.fixture(scope="module")
def installed_vendor(package_v1, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("env") / "it's $a [算子]"
    DASH.run_installer(package_v1, prefix)
    return prefix / "vendors" / VENDOR


@pytest.fixture(scope="module")
def path_without_python(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bin")
    (directory / "readlink").symlink_to(shutil.which("readlink"))
    return directory


@pytest.fixture(params=SHELLS)
def run_script(request, installed_vendor, path_without_python):
    """Run a script under `set -eu` in an empty environment, and return the exported variables."""

    def run_script(script=SOURCE_COMMAND, *arguments, cwd=None, **variables):
        program, *options = SHELLS[request.param]
        environment = {
            "PATH": path_without_python,
            "VENDOR_DIRECTORY": installed_vendor,
            **variables,
        }
        result = run_program(
            *("env", "-i", *(f"{name}={value}" for name, value in environment.items())),
            *(shutil.which(program), *options, "-euc", f"{script}\n{shutil.which('env')} -0"),
            *("caller", *arguments),
            cwd=cwd,
        )
        run_script.stderr = result.stderr
        return dict(line.split("=", 1) for line in result.stdout.split("\0")[:-1])

    run_script.shell = request.param
    return run_script


def build_expected_variables(installed_vendor, abi=1):
    return DEFAULT_VARIABLES | {
        "ASCEND_CUSTOM_OPP_PATH": str(installed_vendor),
        "LD_LIBRARY_PATH": f"{installed_vendor}/op_api/lib:{installed_vendor}/cxx_abi_{abi}/lib",
        "ATB_HOME_PATH": f"{installed_vendor}/cxx_abi_{abi}",
    }


@pytest.mark.parametrize("script", ["set_env.sh", "bin/set_env.bash"])
def test_sets_only_search_paths_and_defaults(run_script, installed_vendor, script):
    before, after = run_script(":"), run_script(f'. "$VENDOR_DIRECTORY/{script}"')
    assert after | {"_": ""} == before | build_expected_variables(installed_vendor) | {"_": ""}
    assert run_script.stderr == ""


def test_each_path_is_prepended_once(run_script, installed_vendor):
    variables = run_script(
        "\n".join([SOURCE_COMMAND] * 3),
        ASCEND_CUSTOM_OPP_PATH=f"/a:{installed_vendor}:{installed_vendor}:{installed_vendor}2",
        LD_LIBRARY_PATH="/lib *",
    )
    assert variables["ASCEND_CUSTOM_OPP_PATH"] == f"{installed_vendor}:/a:{installed_vendor}2"
    library_path = build_expected_variables(installed_vendor)["LD_LIBRARY_PATH"]
    assert variables["LD_LIBRARY_PATH"] == f"{library_path}:/lib *"


def test_caller_arguments_directory_and_options_are_preserved(run_script, tmp_path):
    state = '"$#|$*|$PWD|${OLDPWD:-}|$-|$IFS"'
    script = f"IFS=x; set -f; export A={state}; {SOURCE_COMMAND}; export B={state}"
    variables = run_script(script, "--other", "a b", cwd=tmp_path)
    assert variables["A"] == variables["B"] and variables["B"].startswith("2|--other")


@pytest.mark.parametrize("abi", ["1", "2"])
def test_internal_variables_and_functions_are_unset(run_script, installed_vendor, abi):
    functions = re.findall(
        r"^(\w+)\(\)", (installed_vendor / "set_env.sh").read_text(), re.MULTILINE
    )
    list_command = "; ".join(["set", *(f"command -v {name} || :" for name in functions)])
    run_script(f"{SOURCE_COMMAND} || :; {{ {list_command}; }} >&2", CANNPKG_CXX_ABI=abi)
    assert functions and re.search("^VENDOR_DIRECTORY=", run_script.stderr, re.MULTILINE)
    assert not re.search("^_cannpkg", run_script.stderr, re.MULTILINE)


def test_zsh_options_and_hooks_have_no_effect(installed_vendor):
    options = "setopt extended_glob warn_create_global posix_argzero chase_links rc_quotes"
    script = (
        f'{options}; chpwd() {{ echo moved; }}; {SOURCE_COMMAND} --cxx_abi=0; echo "$ATB_HOME_PATH"'
    )
    result = run_program("zsh", "-fc", script, env={"VENDOR_DIRECTORY": installed_vendor})
    assert (result.stdout, result.stderr) == (f"{installed_vendor}/cxx_abi_0\n", "")


def test_user_variables_and_real_atb_are_preserved(run_script, tmp_path):
    atb_directory = write_files(tmp_path, {"configs/ops_configs/atb_ops_info.ini": ""})
    user_variables = dict.fromkeys(DEFAULT_VARIABLES, "7") | {
        "ATB_MATMUL_SHUFFLE_K_ENABLE": "",
        "ATB_HOME_PATH": str(atb_directory),
    }
    assert run_script(**user_variables).items() >= user_variables.items()


def test_invalid_atb_directory_is_replaced(run_script, installed_vendor):
    variables = run_script(ATB_HOME_PATH="/missing")
    assert variables.items() >= build_expected_variables(installed_vendor).items()


def test_switching_abi_removes_directories_of_other_abi(
    run_script, tmp_path, prefix, vendor_directory, path_without_python
):
    extra_directories = [
        "cxx_abi_0/bin",
        "cxx_abi_0/examples",
        "cxx_abi_1/tests/atbopstest",
        "cpu/lib64",
    ]
    files = build_vendor_files() | {f"{directory}/file": "" for directory in extra_directories}
    DASH.run_installer(make_package(tmp_path / "p", files), prefix)
    script = (
        f'CANNPKG_CXX_ABI=0; {SOURCE_COMMAND}; export FIRST="$PATH"; '
        f"CANNPKG_CXX_ABI=1; {SOURCE_COMMAND}"
    )
    variables = run_script(script, VENDOR_DIRECTORY=vendor_directory)
    assert (variables["FIRST"], variables["PATH"]) == (
        f"{vendor_directory}/cxx_abi_0/bin:{path_without_python}",
        str(path_without_python),
    )
    library_directories = ["op_api/lib", "cxx_abi_1/lib", "cxx_abi_1/tests/atbopstest", "cpu/lib64"]
    assert variables["LD_LIBRARY_PATH"] == ":".join(
        f"{vendor_directory}/{directory}" for directory in library_directories
    )
    assert variables["ATB_HOME_PATH"] == f"{vendor_directory}/cxx_abi_1"


def test_abi_flag_overrides_variable(run_script, installed_vendor):
    script = f"{SOURCE_COMMAND} --cxx_abi=0"
    if run_script.shell == "dash":
        # dash passes no arguments to a sourced file, which inherits the caller's arguments.
        script = f"set -- --cxx_abi=0; {SOURCE_COMMAND}"
    variables = run_script(script, CANNPKG_CXX_ABI=1)
    assert variables.items() >= build_expected_variables(installed_vendor, 0).items()


@pytest.mark.parametrize("flag", ["--cxx_abi=2", "--cxx_abi=", "--cxx_abi"])
def test_invalid_abi_fails_without_setting_variables(run_script, flag):
    variables = run_script(f"{SOURCE_COMMAND} || export STATUS=$?", flag)
    assert variables["STATUS"] == "1" and not variables.keys() & build_expected_variables("").keys()
    assert f"{flag} is not a valid C++ ABI. Use --cxx_abi=0" in run_script.stderr


@pytest.fixture
def path_with_python(tmp_path):
    return write_tool(tmp_path / "bin", "python3", f'exec "{TARGET_PYTHON}" "$@"')


@pytest.mark.parametrize(
    ("library_content", "abi"), [(ABI_SYMBOLS[0], 0), (ABI_SYMBOLS[1], 1), (None, 1)]
)
def test_torch_abi_is_detected_without_importing_torch(
    run_script, installed_vendor, path_with_python, tmp_path, library_content, abi
):
    torch_files = {"torch/__init__.py": f"open({str(tmp_path / 'imported')!r}, 'w')"}
    if library_content:
        torch_files["torch/lib/libc10.so"] = library_content
    write_files(tmp_path / "site", torch_files)
    variables = run_script(PATH=path_with_python, PYTHONPATH=tmp_path / "site")
    assert variables.items() >= build_expected_variables(installed_vendor, abi).items()
    assert run_script.stderr == ""
    assert not (tmp_path / "imported").exists()


def test_real_torch_library_identifies_its_abi(installed_vendor, path_with_python):
    assert ABI_SYMBOLS[1].encode() in (TARGET_SITE_PACKAGES / "torch/lib/libc10.so").read_bytes()
    result = DASH.with_path_prefix(path_with_python).run_command(
        "-c", f'{SOURCE_COMMAND}; echo "$ATB_HOME_PATH"', env={"VENDOR_DIRECTORY": installed_vendor}
    )
    assert result.stdout.endswith("cxx_abi_1\n")


def test_sourced_paths_remain_valid_after_upgrades(
    run_script, package_v1, package_v2, package_v3, prefix, vendor_directory
):
    DASH.run_installer(package_v1, prefix)
    # The paths use the vendor symlink, even if the script is sourced from a version directory.
    variables = run_script(VENDOR_DIRECTORY=vendor_directory.resolve())
    assert variables.items() >= build_expected_variables(vendor_directory).items()
    for package in (package_v2, package_v3):
        DASH.run_installer(package, prefix)
    assert os.path.exists(variables["ASCEND_CUSTOM_OPP_PATH"] + "/op_proto/inc/only_in_3.h")


@pytest.mark.parametrize("script", ["set_env.sh", "bin/set_env.bash"])
def test_script_works_after_prefix_is_moved(run_script, package_v1, prefix, tmp_path, script):
    DASH.run_installer(package_v1, prefix)
    vendor_directory = prefix.rename(tmp_path / "mövé d") / "vendors" / VENDOR
    variables = run_script(f". {VENDOR}/{script}", cwd=vendor_directory.parent, CDPATH=tmp_path)
    assert variables.items() >= build_expected_variables(vendor_directory).items()


def test_external_symlink_or_copy_finds_vendor_directory(run_script, installed_vendor, tmp_path):
    (tmp_path / "set_env.sh").symlink_to(installed_vendor / "set_env.sh")
    shutil.copy(installed_vendor / "set_env.sh", tmp_path / "profile")
    for name in ("set_env.sh", "profile"):
        variables = run_script(f". ./{name}", cwd=tmp_path)
        assert variables.items() >= build_expected_variables(installed_vendor).items()


def test_missing_vendor_directory_is_reported(
    run_script, package_v1, prefix, vendor_directory, tmp_path
):
    DASH.run_installer(package_v1, prefix)
    shutil.copy(vendor_directory / "set_env.sh", tmp_path)
    shutil.rmtree(prefix)
    variables = run_script(f"{SOURCE_COMMAND} || export STATUS=$?", VENDOR_DIRECTORY=tmp_path)
    assert variables["STATUS"] == "1"
    assert "cannot find the vendor directory" in run_script.stderr


def test_script_has_no_export_assignments(installed_vendor):
    """cann-bench sets a variable from each match, quotes included, and adds the paths itself."""
    script = (installed_vendor / "bin/set_env.bash").read_text("ascii", "replace")
    assert re.findall(r"export\s+(\w+)=(.+)", script) == []
