"""Wheels for vendor trees that have no project."""

import sys
import zipfile

import pytest

from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.file_tree import Directory, File, Symlink
from tests.artifacts.wheel.wheels import build_vendor_wheel, read_metadata, read_wheel
from tests.support import MX_DRIVING, run_cannpkg, run_program

VENDOR_PREFIX = "my_ops/_cannpkg/vendors/demo/"


def read_vendor_files(wheel, prefix=VENDOR_PREFIX):
    members = read_wheel(wheel).items()
    return {name.removeprefix(prefix): data for name, data in members if name.startswith(prefix)}


def test_published_tree_is_packed_completely_and_reproducibly(tmp_path):
    wheels = []
    for output_directory in (tmp_path / "first", tmp_path / "second"):
        flags = ("--name=mx-ops", "--version=26.2", "--only=wheel", "--out", output_directory)
        run_cannpkg("pack", MX_DRIVING.vendor, *flags)
        wheels += output_directory.glob("*.whl")
    first, second = wheels
    assert first.read_bytes() == second.read_bytes()
    assert first.name == (
        "mx_ops-26.2+ascend310p.ascend910.93.ascend910b-py3-none-manylinux_2_24_x86_64.whl"
    )
    packed_files = read_vendor_files(first, "mx_ops/_cannpkg/vendors/customize/")
    for path in filter(lambda path: path.is_file(), MX_DRIVING.vendor.rglob("*")):
        assert packed_files[str(path.relative_to(MX_DRIVING.vendor))] == path.read_bytes()
    run_program(sys.executable, "-m", "wheel", "unpack", first, "--dest", tmp_path)
    run_program(sys.executable, "-m", "twine", "check", "--strict", first)


def test_symlinks_become_copies(tmp_path):
    tree = {
        "lib/real": File.from_content("content"),
        "lib/direct": Symlink("real"),
        "indirect": Symlink("alias/direct"),
        "alias": Symlink("lib/"),
        "empty": Directory(),
        "scripts/uninstall.sh": File.from_content("rm -r"),
    }
    names = ("lib/real", "lib/direct", "indirect", "alias/real", "alias/direct")
    assert read_vendor_files(build_vendor_wheel(tmp_path, tree)) == dict.fromkeys(names, b"content")


@pytest.mark.parametrize("target", ["missing", "../../a/file", "/a/file", "link", ".", ".."])
def test_uncopyable_symlink_is_rejected(tmp_path, target):
    with pytest.raises(CannpkgError, match="a/link links to"):
        build_vendor_wheel(tmp_path, {"a/file": File.from_content("a"), "a/link": Symlink(target)})
    assert not list(tmp_path.iterdir())


def test_only_programs_are_executable(tmp_path):
    tree = {
        "tool": File.from_content("#!/bin/sh\n", executable=True),
        "index.json": File.from_content("{}", executable=True),
    }
    members = zipfile.ZipFile(build_vendor_wheel(tmp_path, tree)).infolist()
    modes = {member.filename: member.external_attr >> 16 & 0o777 for member in members}
    assert modes.pop(f"{VENDOR_PREFIX}tool") == 0o755
    assert set(modes.values()) == {0o644}


def test_record_is_valid_for_special_characters(tmp_path):
    wheel = build_vendor_wheel(
        tmp_path, {'a, "b" 算子.h': File.from_content("x")}, description="two\nlines"
    )
    run_program(
        sys.executable, "-m", "installer", "--validate-record=all", "--destdir", tmp_path, wheel
    )
    assert read_metadata(wheel)["Summary"] == "two lines"


@pytest.mark.parametrize(
    ("metadata_fields", "version"),
    [
        ({"socs": ("ascend910_93", "ascend950")}, "1.0+ascend910.93.ascend950"),
        ({"toolkit_kind": "cpu", "partial": True}, "1.0+ascend910b.cpu.partial"),
        ({"version": "2.0-RC1+Git5"}, "2.0rc1+git5.ascend910b"),
        ({"socs": ()}, "1.0"),
    ],
)
def test_local_version_identifies_socs_toolkit_and_partial_build(
    tmp_path, metadata_fields, version
):
    wheel = build_vendor_wheel(tmp_path, {"a": File.from_content("a")}, **metadata_fields)
    assert wheel.name == f"my_ops-{version}-py3-none-any.whl"
    assert read_metadata(wheel)["Version"] == version


@pytest.mark.parametrize(
    "metadata_fields", [{"name": "3d"}, {"name": "class"}, {"version": "8.1.x"}]
)
def test_invalid_python_name_or_version_is_rejected(tmp_path, metadata_fields):
    with pytest.raises(UsageError, match=repr(*metadata_fields.values())):
        build_vendor_wheel(tmp_path, {"a": File.from_content("a")}, **metadata_fields)
