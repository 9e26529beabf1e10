"""Upgrade, rollback and uninstall, and which files they preserve."""

import os

import pytest

from cann_bench_pkg.util.file_tree import Directory, File, Symlink, write_tree
from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    build_vendor_files,
    get_mode,
    make_package,
    read_vendor_entries,
    take_snapshot,
    write_official_tree,
)
from tests.support import write_files

USER_ENTRIES = {
    "notes.txt": File.from_content("user data"),
    ".hidden": File.from_content(""),
    "op_impl/tuning/a b/best\n*.json": File.from_content("{}"),
    "op_impl/tuning b/算子.sh": File.from_content("", executable=True),
    "op_proto/inc/link": Symlink("../../missing"),
    "op_api/empty": Directory(),
}


def list_version_directories(vendor_directory):
    return list(vendor_directory.parent.glob(f".cannpkg-{VENDOR}/*/{VENDOR}"))


def test_user_files_are_preserved_by_upgrade_rollback_and_uninstall(
    shell, package_v1, package_v2, prefix, vendor_directory
):
    shell.run_installer(package_v1, prefix)
    write_tree(USER_ENTRIES, vendor_directory)
    assert shell.run_installer(package_v2, prefix).stderr == ""
    assert read_vendor_entries(vendor_directory) == package_v2.entries | USER_ENTRIES

    (vendor_directory / "notes.txt").unlink()
    (vendor_directory / "later.txt").write_text("later")
    user_entries = {path: USER_ENTRIES[path] for path in USER_ENTRIES.keys() - {"notes.txt"}}
    user_entries["later.txt"] = File.from_content("later")
    assert "demo 1" in shell.run_installer(package_v2, prefix, "--rollback").stdout
    assert read_vendor_entries(vendor_directory) == package_v1.entries | user_entries

    shell.run_installer(package_v2, prefix, "--uninstall")
    assert read_vendor_entries(vendor_directory) == user_entries
    assert not (vendor_directory / "set_env.sh").exists()
    assert len(list_version_directories(vendor_directory)) == 1
    shell.run_installer(package_v2, prefix)
    assert read_vendor_entries(vendor_directory) == package_v2.entries | user_entries


def test_removed_directory_keeps_only_user_files(package_v2, prefix, vendor_directory, tmp_path):
    extra_files = {"framework/onnx/plugin.so": "x", "framework/tf/plugin.so": "x"}
    DASH.run_installer(make_package(tmp_path / "p", build_vendor_files() | extra_files), prefix)
    write_files(vendor_directory, {"framework/tf/user_file": "user data"})
    DASH.run_installer(package_v2, prefix)
    assert read_vendor_entries(vendor_directory) == package_v2.entries | {
        "framework/tf/user_file": File.from_content("user data")
    }


def test_conflicting_user_files_are_moved_to_backup_directory(
    toolset_shell, package_v1, prefix, vendor_directory, tmp_path
):
    source = tmp_path / "p/vendors" / VENDOR
    write_tree({"linked": Symlink(str(tmp_path))}, source)
    package = make_package(
        tmp_path / "p", build_vendor_files("2") | {"a": "new", "b": "new", "c/d": "new"}
    )
    user_entries = {
        "a": File.from_content("1"),
        "b/x": File.from_content("2"),
        "c": File.from_content("3"),
        "linked/x": File.from_content("4"),
    }
    toolset_shell.run_installer(package_v1, prefix)
    write_tree(user_entries, vendor_directory)

    result = toolset_shell.run_installer(package, prefix)
    (backup_directory,) = vendor_directory.glob("user-files-*")
    assert backup_directory.name in result.stderr
    assert read_vendor_entries(backup_directory) == user_entries
    assert read_vendor_entries(vendor_directory).items() >= package.entries.items()
    assert not (tmp_path / "x").exists()
    toolset_shell.run_installer(package, prefix, "--rollback")
    assert read_vendor_entries(backup_directory) == user_entries
    assert (vendor_directory / "a").read_text() == "1"


def test_only_one_previous_version_is_kept(
    package_v1, package_v2, package_v3, prefix, vendor_directory
):
    for package in (package_v1, package_v3, package_v2, package_v2):
        DASH.run_installer(package, prefix)
    assert read_vendor_entries(vendor_directory) == package_v2.entries
    assert len(list_version_directories(vendor_directory)) == 2
    DASH.run_installer(package_v1, prefix, "--rollback")
    assert read_vendor_entries(vendor_directory) == package_v3.entries
    assert len(list_version_directories(vendor_directory)) == 1
    DASH.run_installer(package_v1, prefix, "--rollback", status=1)


def test_reinstall_repairs_corrupt_tree(package_v1, prefix, vendor_directory):
    DASH.run_installer(package_v1, prefix)
    (vendor_directory / "version.info").write_text("corrupt")
    (vendor_directory / "op_api/include/aclnn_add.h").unlink()
    DASH.run_installer(package_v1, prefix)
    assert read_vendor_entries(vendor_directory) == package_v1.entries


def test_rollback_restores_read_permissions(package_v1, package_v2, prefix, vendor_directory):
    DASH.run_installer(package_v1, prefix, "--install-for-all")
    DASH.run_installer(package_v2, prefix)
    DASH.run_installer(package_v2, prefix, "--rollback")
    assert {
        get_mode(directory)
        for directory in (vendor_directory, *vendor_directory.resolve().parents[:2])
    } == {0o755}


def test_moved_prefix_can_be_upgraded_and_uninstalled(package_v1, package_v2, prefix, tmp_path):
    DASH.run_installer(package_v1, prefix)
    moved = prefix.rename(tmp_path / "moved")
    DASH.run_installer(package_v2, moved)
    DASH.run_installer(package_v2, moved, "--rollback")
    assert read_vendor_entries(moved / "vendors" / VENDOR) == package_v1.entries
    DASH.run_command("uninstall.sh", cwd=moved / "vendors" / VENDOR / "scripts")
    assert os.listdir(moved / "vendors") == []


def test_renamed_vendor_symlink_keeps_its_version(package_v1, package_v2, prefix, vendor_directory):
    DASH.run_installer(package_v1, prefix)
    backup = vendor_directory.rename(vendor_directory.with_name("backup"))
    DASH.run_installer(package_v2, prefix)
    assert (read_vendor_entries(backup), read_vendor_entries(vendor_directory)) == (
        package_v1.entries,
        package_v2.entries,
    )


def test_uninstall_removes_all_files_and_is_idempotent(shell, package_v1, package_v2, prefix):
    assert "not installed" in shell.run_installer(package_v1, prefix, "--uninstall").stdout
    assert not prefix.exists()
    for package in (package_v1, package_v2):
        shell.install_in_opp(package, prefix)
    for expected_message in ("Removed", "not installed"):
        assert expected_message in shell.install_in_opp(package_v1, prefix, "--uninstall").stdout
        assert os.listdir(prefix / "vendors") == []


def test_uninstall_script_rejects_extracted_tree(package_v1, tmp_path):
    DASH.run_command(package_v1.path, f"--extract={tmp_path}")
    before = take_snapshot(tmp_path)
    result = DASH.run_command(
        tmp_path / "packages/vendors" / VENDOR / "scripts/uninstall.sh", status=1
    )
    assert "not installed by a cannpkg installer" in result.stderr
    assert take_snapshot(tmp_path) == before


def test_official_tree_is_imported_and_kept_until_uninstall(
    toolset_shell, package_v1, package_v2, package_v3, unprivileged_user
):
    shell = unprivileged_user.wrap_shell(toolset_shell)
    prefix = unprivileged_user.directory
    vendor_directory = write_files(
        write_official_tree(prefix), {"notes.txt": "user data", "op_impl/unknown": "?"}
    )
    official_entries = read_vendor_entries(vendor_directory)
    notes = {"notes.txt": File.from_content("user data")}
    unprivileged_user.take_ownership()
    for directory in (vendor_directory, vendor_directory.parent):
        directory.chmod(0o550)

    result = shell.run_installer(package_v1, prefix, "--uninstall", status=1)
    assert "another installer" in result.stderr
    assert "available to --rollback" in shell.run_installer(package_v1, prefix).stderr
    assert read_vendor_entries(vendor_directory) == package_v1.entries | notes
    assert get_mode(vendor_directory.parent) == 0o550
    shell.run_installer(package_v1, prefix, "--rollback")
    assert read_vendor_entries(vendor_directory) == official_entries
    for package in (package_v1, package_v2, package_v3):
        shell.run_installer(package, prefix)
    assert official_entries in map(read_vendor_entries, list_version_directories(vendor_directory))
    shell.run_command(vendor_directory / "scripts/uninstall.sh")
    assert list(map(read_vendor_entries, list_version_directories(vendor_directory))) == [notes]


def test_unreadable_user_files_abort_upgrade(
    toolset_shell, package_v1, package_v2, unprivileged_user
):
    shell = unprivileged_user.wrap_shell(toolset_shell)
    vendor_directory = unprivileged_user.directory / "vendors" / VENDOR
    shell.run_installer(package_v1, unprivileged_user.directory)
    write_files(vendor_directory, {"private/file": "user data"})
    (vendor_directory / "private").chmod(0)
    result = shell.run_installer(package_v2, unprivileged_user.directory, status=1)
    assert "nothing was changed" in result.stderr
    (vendor_directory / "private").chmod(0o700)
    assert read_vendor_entries(vendor_directory) == package_v1.entries | {
        "private/file": File.from_content("user data")
    }


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_identical_libraries_are_hard_linked_but_text_files_are_not(
    tmp_path, prefix, vendor_directory, compression
):
    files = build_vendor_files()
    files |= {"copy.so": files["op_api/lib/libcust_opapi.so"], "copy.info": files["version.info"]}
    package = make_package(tmp_path / "p", files, compression=compression)
    DASH.run_installer(package, prefix)
    assert read_vendor_entries(vendor_directory) == package.entries
    assert (vendor_directory / "copy.so").samefile(vendor_directory / "op_api/lib/libcust_opapi.so")
    assert not (vendor_directory / "copy.info").samefile(vendor_directory / "version.info")
