"""Every deeply nested input gives an error that names the file and the limit."""

import io
import json
import tarfile
import zipfile

import pytest

from tests.support import run_cannpkg, write_files

PYPROJECT = '[project]\nname = "a"\nversion = "1"\n[tool.cannpkg]\nvendor = "a"\n'
OPS_INFO = "op_impl/ai_core/tbe/config/ascend910b/aic-ascend910b-ops-info.json"
BUILD = ("build", "--soc=A2", "--toolkit=cpu")
PACK = ("pack", "--name=a", "--version=1", "--out=out")
DEEP_PATH = "d/" * 130 + "file"


def format_nested_arrays(depth):
    return "[" * depth + "]" * depth


def format_preset_chain(length):
    presets = [{"name": f"p{index}", "inherits": f"p{index + 1}"} for index in range(length)]
    return json.dumps({"configurePresets": presets})


def create_installer(member_name):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(member_name))
    return b"#!/bin/sh\nskip=2\n" + stream.getvalue()


def create_wheel(member_name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member_name, "")
    return stream.getvalue()


# For each case: the arguments, the file that the error names, and its content.
CASES = {
    "TOML arrays": (BUILD, "pyproject.toml", f"x = {format_nested_arrays(5000)}"),
    "TOML keys": (["init"], "pyproject.toml", "a." * 101 + "a = 1"),
    "regular expression": (BUILD, "pyproject.toml", f'{PYPROJECT}smoke.success = "{"(" * 3000}"'),
    "presets": (["init"], "CMakePresets.json", format_nested_arrays(200_000)),
    "inheritance": (["init"], "CMakePresets.json", format_preset_chain(101)),
    "condition": (["init"], "CMakeLists.txt", f"if({'NOT ' * 3000}X)"),
    "parentheses": (["init"], "CMakeLists.txt", f"if({'(' * 3000}X{')' * 3000})"),
    "blocks": (["init"], "CMakeLists.txt", "if(X)\n" * 3000),
    "manifest": ([*PACK, "v"], "v/cannpkg.json", format_nested_arrays(101)),
    "checked manifest": (["check", "v"], "v/cannpkg.json", format_nested_arrays(101)),
    "ops-info": ([*PACK, "v"], f"v/{OPS_INFO}", format_nested_arrays(200_000)),
    "checked ops-info": (["check", "v"], f"v/{OPS_INFO}", format_nested_arrays(101)),
    "installer": ([*PACK, "a.run"], "a.run", create_installer(DEEP_PATH)),
    "wheel": (["check", "a.whl"], "a.whl", create_wheel(DEEP_PATH)),
}


def assert_nesting_error(directory, arguments, expected_name, env=None):
    result = run_cannpkg(*arguments, cwd=directory, status=None, env=env)
    output = " ".join((result.stdout + result.stderr).split())
    assert result.returncode in (1, 2)
    assert "is nested more than 1" in output
    assert expected_name in output


@pytest.mark.parametrize("case", CASES)
def test_deeply_nested_file_is_rejected(tmp_path, case):
    arguments, path, content = CASES[case]
    write_files(tmp_path, {path: content, "v/op_api/lib/a.txt": "", "v/op_impl/ai_core/a": ""})
    assert_nesting_error(tmp_path, arguments, path.removeprefix("v/"))


@pytest.mark.parametrize(
    "arguments", [BUILD, [*PACK, "v"], ["check", "v"], ["doctor", "aclnnAdd"]], ids=str
)
def test_deep_directory_is_rejected(tmp_path, arguments):
    write_files(tmp_path, {"pyproject.toml": PYPROJECT, f"v/op_api/lib/{DEEP_PATH}": ""})
    env = {"ASCEND_CUSTOM_OPP_PATH": tmp_path / "v"}
    assert_nesting_error(tmp_path, arguments, "op_api/lib/d/d", env)


def test_long_include_chain_is_rejected(tmp_path):
    files = {f"{index}.cmake": f"include({index + 1}.cmake)" for index in range(102)}
    write_files(tmp_path, {"CMakeLists.txt": "include(0.cmake)", **files})
    assert_nesting_error(tmp_path, ["init"], "99.cmake")


def test_input_at_the_limit_is_accepted(tmp_path):
    write_files(tmp_path, {"v/op_api/lib/" + "d/" * 97 + "file": ""})
    installer = run_cannpkg(*PACK, "v", cwd=tmp_path).stdout.strip()
    run_cannpkg(*PACK, installer, cwd=tmp_path)
    write_files(tmp_path, {"p/pyproject.toml": f"x = {format_nested_arrays(99)}"})
    run_cannpkg("init", tmp_path / "p")
