"""`build` and `pack` delete or overwrite only what the same package wrote to --out."""

import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from cann_bench_pkg.artifacts.dist_directory.publish import validate_output_directory
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import File
from tests.artifacts.installer.dist_build import publish_build
from tests.artifacts.installer.support import (
    DASH,
    TBE,
    VENDOR,
    get_mode,
    make_package,
    take_snapshot,
    write_official_tree,
)
from tests.artifacts.installer.test_released_formats import (
    RELEASED_DIST_ARCHIVE,
    RELEASED_INSTALLER,
)
from tests.support import run_cannpkg, run_program, write_files

VENDOR_PATH = f"vendors/{VENDOR}"


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "dist"


def assert_build_is_rejected(directory, expected_path, *, is_early=True, name="demo", **options):
    """`is_early` means that the error is also raised before the build's files are known."""
    before = take_snapshot(directory)
    with pytest.raises(UsageError, match=re.escape(expected_path)):
        publish_build(directory, "2", name=name, **options)
    if is_early:
        with pytest.raises(UsageError, match=re.escape(expected_path)):
            vendor = options.get("vendor", VENDOR)
            validate_output_directory(directory, name, vendor, has_vendor_tree=True)
    assert take_snapshot(directory) == before


@pytest.mark.parametrize(
    ("path", "is_early"),
    [
        ("set_env.sh", True),
        ("SHA256SUMS", True),
        ("SHA256SUMS/notes", True),
        ("vendors", True),
        (f"{VENDOR_PATH}/op_api", True),
        (f"{VENDOR_PATH}/version.info", False),
        (f"{VENDOR_PATH}/link/notes", False),
        (f"{VENDOR_PATH}/cxx_abi_0/lib", False),
        ("demo-2+ascend910b-py3-none-any.whl", False),
    ],
)
def test_user_file_at_output_path_is_rejected(dist, path, is_early):
    assert_build_is_rejected(write_files(dist, {path: "user data"}), path, is_early=is_early)


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(
    ("command", "expected_path"),
    [
        ("echo export A=1 >>set_env.sh", "set_env.sh"),
        ("sha256sum set_env.sh >>SHA256SUMS", "SHA256SUMS"),
        ("f=$(echo *.run); cp -p $f ../x; echo abc >$f; touch -r ../x $f", "demo_1_"),
        ("f=$(echo *.whl); rm $f; mkdir $f; echo >$f/notes", ".whl/notes"),
        ("cd vendors/*; echo >>version.info", "version.info"),
        ("cd vendors/*; echo >>op_proto/inc/only_in_1.h", "only_in_1.h"),
        ("cd vendors/*; ln -sfn op_impl link", "link"),
        ("cd vendors/*; mv op_api ../../..; ln -s ../../../op_api .", "op_api"),
    ],
)
def test_edited_output_is_rejected(dist, command, expected_path, has_record):
    publish_build(dist, "1")
    run_program("sh", "-ec", command, cwd=dist)
    if not has_record:
        (dist / ".cannpkg-record").unlink()
    assert_build_is_rejected(dist, expected_path)


@pytest.mark.parametrize(("user_path", "new_path"), [("a", "a"), ("a/b", "a"), ("a", "a/b")])
def test_added_file_at_new_package_path_is_rejected(dist, user_path, new_path):
    publish_build(dist, "1")
    write_files(dist / VENDOR_PATH, {user_path: "user data"})
    new_entries = {new_path: File.from_content("")}
    assert_build_is_rejected(dist, f"{VENDOR}/{user_path}", is_early=False, **new_entries)


def test_user_directory_keeps_its_mode(dist):
    publish_build(dist, "1")
    write_files(dist / VENDOR_PATH / "private", {"key": ""}).chmod(0o700)
    publish_build(dist, "2")
    assert get_mode(dist / VENDOR_PATH / "private") == 0o700


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize("vendor", [VENDOR, "other"])
def test_output_of_other_package_is_rejected_until_it_is_removed(dist, vendor, has_record):
    publish_build(dist, "1")
    if not has_record:
        (dist / ".cannpkg-record").unlink()
    assert_build_is_rejected(dist, "SHA256SUMS", name="demo-1", vendor=vendor)
    run_program("sh", "-c", "rm -r ./*", cwd=dist)
    publish_build(dist, "2", name="demo-1", vendor=vendor)


def test_released_dist_is_replaced_only_by_its_package(tmp_path, dist):
    with tarfile.open(RELEASED_DIST_ARCHIVE) as archive:
        archive.extractall(tmp_path)
    assert_build_is_rejected(dist, "SHA256SUMS", vendor="plain")
    edited_dist = shutil.copytree(dist, tmp_path / "edited", symlinks=True)
    write_files(edited_dist, {"vendors/plain/op_api/include/aclnn_mul.h": "edited"})
    assert_build_is_rejected(edited_dist, "aclnn_mul.h", name="plain", vendor="plain")
    publish_build(dist, "2", name="Plain", vendor="plain")
    assert not list(dist.glob("plain_1*"))


@pytest.mark.parametrize("kind", ["installed", "installed over dist", "extracted", "official"])
def test_installation_is_rejected(package_v1, tmp_path, kind):
    prefix = tmp_path / "packages"
    if kind == "installed over dist":
        publish_build(prefix, "1")
    if kind == "official":
        write_official_tree(prefix)
    elif kind == "extracted":
        DASH.run_command(package_v1.path, f"--extract={tmp_path}")
    else:
        DASH.run_installer(package_v1, prefix)
    assert_build_is_rejected(prefix, VENDOR_PATH)


def test_checksums_of_archived_versions_are_not_a_record(dist):
    write_files(dist, {"demo_0.run": "0", "demo_1.run": "1"})
    run_program("sh", "-c", "sha256sum *.run >SHA256SUMS", cwd=dist)
    assert_build_is_rejected(dist, "SHA256SUMS")


def test_build_fails_before_compiling(tmp_path):
    run_cannpkg("init", tmp_path / "demo")
    write_files(tmp_path / "demo/dist", {"set_env.sh": "user data"})
    flags = ("--soc=ascend910b", "--toolkit=cpu")
    result = run_cannpkg("build", tmp_path / "demo", *flags, status=2, env={"CXX": "false"})
    assert "set_env.sh" in result.stderr


def pack_version(tmp_path, content, kind="run", name="demo"):
    files = {f"{TBE}/kernel/ascend910b/a.o": content}
    return make_package(tmp_path, files, kind=kind, name=name).path


def assert_pack_is_rejected(path, kind="run"):
    before = path.read_bytes()
    with pytest.raises(UsageError, match=re.escape(path.name)):
        pack_version(path.parent, "rejected", kind)
    assert path.read_bytes() == before and not list(path.parent.glob(".cannpkg-*/"))


@pytest.mark.parametrize("kind", ["run", "wheel"])
def test_pack_replaces_only_its_own_output(tmp_path, kind):
    first_content = pack_version(tmp_path, "1", kind).read_bytes()
    path = pack_version(tmp_path, "2", kind)
    assert path.read_bytes() != first_content
    if kind == "run":
        path.write_bytes(path.read_bytes() + b"signature")
    else:
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("demo/added.py", "")
    assert_pack_is_rejected(path, kind)
    path.write_text("user data")
    assert_pack_is_rejected(path, kind)


def test_pack_replaces_released_installer_of_same_package_only(tmp_path):
    shutil.copy(RELEASED_INSTALLER, tmp_path)
    path = pack_version(tmp_path, "1")
    assert path.name == RELEASED_INSTALLER.name
    assert_pack_is_rejected(Path(shutil.copy(pack_version(tmp_path, "1", name="other"), path)))


@pytest.mark.parametrize("record_name", [".cannpkg-record", "release.json"])
def test_pack_does_not_replace_artifact_of_build_or_release(tmp_path, record_name):
    path = pack_version(tmp_path, "1")
    write_files(tmp_path, {record_name: "{}", "SHA256SUMS": f"0  {path.name}\n"})
    assert_pack_is_rejected(path)
