"""The user's edits to installed files survive every command, and a warning gives their location."""

import os
import re
from pathlib import Path

import pytest

from cann_bench_pkg.util.file_tree import File, Symlink, read_tree, write_tree
from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    Package,
    build_vendor_files,
    make_package,
    read_vendor_entries,
    write_official_tree,
    write_tool,
)
from tests.artifacts.installer.test_released_formats import RELEASED_INSTALLER
from tests.support import run_program, write_files

HEADER = "op_api/include/aclnn_add.h"
EDITED_HEADER = {HEADER: File.from_content("edited")}


def read_reported_directory(result):
    (path,) = re.findall(r"were saved in (.*)", result.stderr)
    return read_tree(Path(path))


@pytest.mark.parametrize("flags", [[], ["--rollback"], ["--uninstall"]], ids=str)
def test_edit_is_saved_when_active_version_is_removed(
    shell, package_v1, package_v2, prefix, vendor_directory, flags
):
    for package in (package_v1, package_v2):
        shell.run_installer(package, prefix)
    write_files(vendor_directory, {HEADER: "edited", "notes.txt": "carried over, not saved"})
    result = shell.run_installer(package_v2, prefix, "--quiet", *flags)
    assert HEADER in result.stderr and read_reported_directory(result) == EDITED_HEADER

    # No later command removes the saved files, including those of 0.1.0.
    saved_paths = list(prefix.glob(f"vendors/.cannpkg-{VENDOR}/.edits/*/{HEADER}"))
    assert shell.run_installer(package_v1, prefix).stderr == ""
    shell.run_command(RELEASED_INSTALLER, f"--install-path={prefix}", "--uninstall")
    assert [path.read_text() for path in saved_paths] == ["edited"]


def test_upgrade_reports_edit_and_pruning_saves_it(
    toolset_shell, package_v1, package_v2, package_v3, prefix, vendor_directory
):
    toolset_shell.run_installer(package_v1, prefix)
    old_directory = write_files(vendor_directory, {HEADER: "edited"}).resolve()
    result = toolset_shell.run_installer(package_v2, prefix, "--quiet")
    assert HEADER in result.stderr and result.stderr.endswith(f" {old_directory}\n")
    assert (old_directory / HEADER).read_text() == "edited"

    result = toolset_shell.run_installer(package_v3, prefix, "--quiet")
    assert read_reported_directory(result) == EDITED_HEADER and not old_directory.exists()


@pytest.fixture(scope="module")
def special_package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("special")
    write_tree({"link": Symlink("version.info")}, directory / "vendors" / VENDOR)
    return make_package(directory, build_vendor_files() | {"算子": "1", 'a"\\\nb': "2"})


@pytest.mark.parametrize(
    ("command", "expected_paths"),
    [
        (f"touch -r {HEADER} ../t; sed -i s/1/2/ {HEADER}; touch -r ../t {HEADER}", {HEADER}),
        (f"cp version.info {HEADER}", {HEADER}),
        (
            "echo export A=1 | tee -a set_env.sh bin/set_env.bash",
            {"set_env.sh", "bin/set_env.bash"},
        ),
        ("""sed -i "s/^_cannpkg_home=.*/&; A='1'/" set_env.sh""", {"set_env.sh"}),
        ("echo | tee -a 算子 a?*b", {"算子", 'a"\\\nb'}),
        ("ln -sfn op_api link", {"link"}),
        ("rm link; echo >link", {"link"}),
        (f"ln -sf /missing {HEADER}", {HEADER}),
        (f'mv op_api "$0"; ln -s "$0" op_api; echo >>{HEADER}', {"op_api"}),
        (
            f"old=$(sha256sum <{HEADER}); echo >>{HEADER}; new=$(sha256sum <{HEADER});"
            'sed -i "s/${old%% *}/${new%% *}/" cannpkg.json',
            {HEADER, "cannpkg.json"},
        ),
        (f"rm cannpkg.json; echo >>{HEADER}", {HEADER}),
    ],
)
def test_exactly_the_edited_paths_are_saved(
    toolset_shell, special_package, prefix, vendor_directory, tmp_path, command, expected_paths
):
    toolset_shell.run_installer(special_package, prefix)
    run_program("sh", "-ec", command, tmp_path / "outside", cwd=vendor_directory)
    edited_entries = read_tree(vendor_directory)
    result = toolset_shell.run_installer(special_package, prefix)
    assert read_reported_directory(result) == {
        path: edited_entries[path] for path in expected_paths
    }
    assert read_vendor_entries(vendor_directory) == special_package.entries


def test_copied_prefix_has_no_edits(toolset_shell, special_package, tmp_path, prefix):
    toolset_shell.run_installer(special_package, tmp_path / "it's\noriginal")
    run_program("cp", "-R", tmp_path / "it's\noriginal", prefix)
    assert toolset_shell.run_installer(special_package, prefix, "--uninstall").stderr == ""
    assert os.listdir(prefix / "vendors") == []


@pytest.mark.parametrize("flags", [[], ["--rollback"], ["--uninstall"]], ids=str)
def test_files_written_to_previous_version_are_saved(
    toolset_shell, package_v1, package_v2, package_v3, prefix, vendor_directory, flags
):
    toolset_shell.run_installer(package_v1, prefix)
    user_files = dict.fromkeys(["kept", "deleted", "replaced"], "old")
    old_directory = write_files(vendor_directory, user_files).resolve()
    toolset_shell.run_installer(package_v2, prefix)
    (vendor_directory / "deleted").unlink()
    (old_directory / "replaced").unlink()
    write_files(old_directory, {"added": "new", "replaced": "new"})
    os.utime(old_directory / "replaced", (2**32, 2**32))  # busybox compares whole seconds.

    result = toolset_shell.run_installer(package_v3, prefix, *flags)
    expected_entries = dict.fromkeys(["added", "replaced"], File.from_content("new"))
    assert read_reported_directory(result) == expected_entries


def test_files_are_saved_after_vendor_symlink_is_removed(package_v1, prefix, vendor_directory):
    DASH.run_installer(package_v1, prefix)
    write_files(vendor_directory, {HEADER: "edited", "notes.txt": "notes"}).unlink()
    saved_entries = read_reported_directory(DASH.run_installer(package_v1, prefix))
    assert saved_entries == EDITED_HEADER | {"notes.txt": File.from_content("notes")}


def test_edit_to_released_installation_is_saved(
    toolset_shell, package_v1, prefix, vendor_directory
):
    toolset_shell.run_installer(Package(prefix, RELEASED_INSTALLER), prefix)
    write_files(vendor_directory, {HEADER: "edited"})
    result = toolset_shell.run_installer(package_v1, prefix, "--uninstall")
    assert read_reported_directory(result) == EDITED_HEADER


def test_uninstall_saves_official_tree(toolset_shell, package_v1, prefix, vendor_directory):
    official_entries = read_tree(write_files(write_official_tree(prefix), {HEADER: "edited"}))
    toolset_shell.run_installer(package_v1, prefix)
    result = toolset_shell.run_command(vendor_directory / "scripts/uninstall.sh", "--quiet")
    assert read_reported_directory(result) == official_entries


@pytest.mark.parametrize("failing_tool", ["cp", "sort"])
def test_version_is_kept_if_edits_cannot_be_saved(
    package_v1, prefix, vendor_directory, tmp_path, failing_tool
):
    DASH.run_installer(package_v1, prefix)
    old_directory = write_files(vendor_directory, {HEADER: "edited"}).resolve()
    vendor_directory.unlink()
    shell = DASH.with_path_prefix(write_tool(tmp_path / "bin", failing_tool, "exit 1"))
    result = shell.run_installer(package_v1, prefix, "--uninstall")
    assert f"{old_directory.parent} is kept" in result.stderr
    assert (old_directory / HEADER).read_text() == "edited"


def test_extraction_overwrites_only_unmodified_files(
    toolset_shell, package_v1, package_v2, tmp_path
):
    flag = f"--extract={tmp_path}"
    for package in (package_v1, package_v1):
        toolset_shell.run_command(package.path, flag)
    tree = write_files(tmp_path / "packages/vendors" / VENDOR, {HEADER: "edited"})
    assert HEADER in toolset_shell.run_command(package_v2.path, flag, status=1).stderr
    (tree / "cannpkg.json").unlink()
    assert "did not extract" in toolset_shell.run_command(package_v2.path, flag, status=1).stderr
    assert (tree / HEADER).read_text() == "edited"
    toolset_shell.run_command(package_v2.path, flag, "--force")
    assert (tree / HEADER).read_text() == "// version 2\n"
