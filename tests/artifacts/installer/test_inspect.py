"""The installer's file format, and the flags that do not install."""

import gzip
import hashlib
import io
import os
import re
import tarfile

import pytest

from cann_bench_pkg.artifacts.shell_scripts import (
    INSTALLER_MODULES,
    UNINSTALLER_MODULES,
    build_env_script,
    build_installer_body,
    minify_script,
    read_shell_modules,
)
from tests.artifacts.installer.support import (
    DASH,
    HOST_ARCH,
    VENDOR,
    make_package,
    read_vendor_entries,
)
from tests.support import run_program

PAYLOAD_ROOT = f"packages/vendors/{VENDOR}"


def split_installer(path):
    data = path.read_bytes()
    (header_line_count,) = re.findall(rb'^skip="(\d+)"$', data, re.MULTILINE)
    payload = data.split(b"\n", int(header_line_count))[-1]
    return data[: -len(payload)].decode(), payload


def test_installer_has_makeself_format(package_v1):
    header, payload = split_installer(package_v1.path)
    assert header.startswith("#!/bin/sh\n")
    assert [line.split()[-1] for line in header.splitlines() if "Makeself" in line] == ["2.5.0"]
    assert f'\nSHA="{hashlib.sha256(payload).hexdigest()}"\n' in header
    assert f'\nfilesizes="{len(payload)}"\ntotalsize="{len(payload)}"\n' in header
    with tarfile.open(fileobj=io.BytesIO(gzip.decompress(payload))) as archive:
        assert {f"{PAYLOAD_ROOT}/{path}" for path in package_v1.entries} <= set(archive.getnames())
        assert {(member.uid, member.uname) for member in archive} == {(0, "")}


def test_all_scripts_pass_shellcheck(package_v1):
    assignments = split_installer(package_v1.path)[0].removesuffix(build_installer_body())
    for script in (
        assignments + read_shell_modules("help", *INSTALLER_MODULES),
        read_shell_modules("uninstall_header", *UNINSTALLER_MODULES),
        build_env_script().read_bytes().decode(),
    ):
        run_program("shellcheck", "--shell=sh", "-", input=script)


@pytest.mark.parametrize("modules", [INSTALLER_MODULES, UNINSTALLER_MODULES])
def test_minified_script_has_same_syntax_tree(modules):
    def format_syntax_tree(script):
        definition = f"script() {{\n{script}\n}}\ndeclare -f script"
        return run_program("bash", input=definition).stdout

    script = read_shell_modules(*modules)
    assert format_syntax_tree(minify_script(script)) == format_syntax_tree(script) != ""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--help"], "--force"),
        (["-h", "--unknown"], "--install-path=DIR"),
        (["--version"], "demo 1\n"),
        (["--info"], HOST_ARCH),
        (["--list"], f"{PAYLOAD_ROOT}/version.info"),
        (["--check"], "OK"),
        (["--install", "--force", "--check"], "OK"),
        (["--noexec"], "OK"),
        (["--tar", "xOf", f"{PAYLOAD_ROOT}/version.info"], "custom_opp_compiler_version=9.1.0\n"),
    ],
)
def test_query_flags_write_no_files(toolset_shell, package_v1, tmp_path, flags, expected):
    env = dict.fromkeys(["ASCEND_OPP_PATH", "TMPDIR", "HOME"], tmp_path)
    result = toolset_shell.run_command(package_v1.path, *flags, env=env, cwd=tmp_path)
    assert expected in result.stdout
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("flags", "directory"),
    [
        (["--extract=a b"], "a b"),
        (["--noexec", "--extract=x"], "x"),
        (["--target", "x", "--keep", "--install"], "x"),
        (["--keep"], "demo_1"),
    ],
)
def test_extraction_flags_do_not_install(toolset_shell, package_v1, tmp_path, flags, directory):
    toolset_shell.run_command(
        package_v1.path, *flags, env={"ASCEND_OPP_PATH": tmp_path}, cwd=tmp_path
    )
    assert os.listdir(tmp_path) == [directory]
    assert read_vendor_entries(tmp_path / directory / PAYLOAD_ROOT) == package_v1.entries


def test_extraction_preserves_existing_files(package_v1, tmp_path):
    (tmp_path / "user_file").touch(0o4700)
    before = tmp_path.stat().st_mode, (tmp_path / "user_file").stat()
    DASH.run_command(package_v1.path, f"--extract={tmp_path}")
    assert (tmp_path.stat().st_mode, (tmp_path / "user_file").stat()) == before


def test_description_is_not_evaluated_by_shell(shell, tmp_path):
    description = 'it\'s "$HOME" `touch x` $(touch x) \\n %s 算子'
    package = make_package(tmp_path / "p", description=f'{description}\nskip="1"\0')
    for flag in ("--info", "--help"):
        result = shell.run_command(package.path, flag, cwd=tmp_path)
        assert f'{description} skip="1"\n' in result.stdout
    assert os.listdir(tmp_path) == ["p"]
    assert split_installer(package.path)[1].startswith(b"\x1f\x8b")
