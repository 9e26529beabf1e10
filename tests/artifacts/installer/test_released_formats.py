"""The current commands accept the installer, prefix and dist/ that cannpkg 0.1.0 wrote."""

import json
import os
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.support import run_cannpkg, run_program, write_files, write_script

RELEASED_DIRECTORY = Path(__file__).parent / "released"
RELEASED_INSTALLER = RELEASED_DIRECTORY / "demo_1_ascend910b_linux-any.run"
RELEASED_DIST_ARCHIVE = RELEASED_DIRECTORY / "dist-0.1.0.tar.xz"
VENDOR = "demo_ops"
GENERATED_PATHS = {"set_env.sh", "bin/set_env.bash", "scripts/uninstall.sh", "cannpkg.json"}
MANIFEST_FINDING_CODES = {"manifest-mismatch", "file-unlisted", "package-unreadable"}
USER_FILES = {"notes.txt": b"notes", "op_api/include/user header.h": b"header"}
ORIGINAL_CONFIG = "load_priority=other\n"
VERSION_2_FILES = {
    "version.info": b"custom_opp_compiler_version=9.1.0\n",
    "op_api/include/aclnn_add.h": b"// version 2\n",
    "op_proto/inc/only_in_2.h": b"2\n",
    "op_impl/ai_core/tbe/config/ascend910b/aic-ascend910b-ops-info.json": b'{"Add": {}}',
}


def read_files(directory):
    """Map each relative path to the file's bytes, or to the symlink's target."""
    files = {}
    for path in directory.rglob("*"):
        if path.is_symlink():
            files[str(path.relative_to(directory))] = path.readlink()
        elif path.is_file():
            files[str(path.relative_to(directory))] = path.read_bytes()
    return files


def read_files_except_generated(vendor_directory):
    files = read_files(vendor_directory)
    return {path: files[path] for path in files.keys() - GENERATED_PATHS}


def pack_installer(source, version, output_directory):
    arguments = ("--name=demo", f"--version={version}", "--out", output_directory)
    return Path(run_cannpkg("pack", source, *arguments).stdout.strip())


def list_manifest_findings(path):
    report = json.loads(run_cannpkg("check", "--json", path, status=None).stdout)
    (package,) = report["packages"]
    assert [vendor["name"] for vendor in package["vendors"]] == [VENDOR]
    return [finding for finding in report["findings"] if finding["code"] in MANIFEST_FINDING_CODES]


@pytest.fixture(scope="module")
def current_installer(tmp_path_factory):
    directory = tmp_path_factory.mktemp("current")
    return pack_installer(write_files(directory / VENDOR, VERSION_2_FILES), 2, directory)


@pytest.fixture
def opp_directory(tmp_path):
    return write_files(tmp_path / "opp", {"vendors/config.ini": ORIGINAL_CONFIG})


@pytest.fixture
def vendor_directory(opp_directory):
    return opp_directory / "vendors" / VENDOR


@pytest.fixture
def run_script(shell, opp_directory):
    """Run a script under each shell, with ASCEND_OPP_PATH set to `opp_directory`."""

    def run_script(script, *arguments, expected_warning=None):
        result = shell.run_command(script, *arguments, env={"ASCEND_OPP_PATH": opp_directory})
        assert expected_warning in result.stderr if expected_warning else result.stderr == ""
        return result

    return run_script


@pytest.fixture
def released_dist(tmp_path):
    with tarfile.open(RELEASED_DIST_ARCHIVE) as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released/dist"


def test_released_prefix_is_upgraded_rolled_back_and_uninstalled(
    run_script, current_installer, vendor_directory
):
    config_path = vendor_directory.with_name("config.ini")
    run_script(RELEASED_INSTALLER)
    released_files = read_files(write_files(vendor_directory, USER_FILES))

    run_script(current_installer)
    assert read_files_except_generated(vendor_directory) == VERSION_2_FILES | USER_FILES
    assert config_path.read_text() == f"load_priority={VENDOR},other\n"

    later_files = {"later.txt": b"added after the upgrade"}
    write_files(vendor_directory, later_files)
    assert "demo 1" in run_script(current_installer, "--rollback").stdout
    assert read_files(vendor_directory) == released_files | later_files

    run_script(current_installer, "--uninstall")
    assert read_files(vendor_directory) == USER_FILES | later_files
    assert config_path.read_text() == ORIGINAL_CONFIG


def test_released_uninstall_script_works_after_upgrade_and_rollback(
    run_script, current_installer, vendor_directory
):
    uninstall_script = vendor_directory / "scripts/uninstall.sh"
    run_script(RELEASED_INSTALLER)
    released_script = uninstall_script.read_bytes()
    write_files(vendor_directory, USER_FILES)
    run_script(current_installer)
    run_script(current_installer, "--rollback")
    assert uninstall_script.read_bytes() == released_script

    run_script(uninstall_script)
    assert read_files(vendor_directory) == USER_FILES
    assert vendor_directory.with_name("config.ini").read_text() == ORIGINAL_CONFIG


def test_uninstall_removes_config_entry_that_released_installer_added(
    run_script, current_installer, opp_directory
):
    run_script(RELEASED_INSTALLER)
    # With --install-path, only the marker that 0.1.0 stored makes the installer edit config.ini.
    run_script(current_installer, "--uninstall", f"--install-path={opp_directory}")
    assert os.listdir(opp_directory / "vendors") == ["config.ini"]
    assert (opp_directory / "vendors/config.ini").read_text() == ORIGINAL_CONFIG


def test_rollback_reverts_an_upgrade_by_released_installer(
    run_script, current_installer, vendor_directory
):
    run_script(current_installer)
    expected_files = read_files(write_files(vendor_directory, USER_FILES))
    run_script(RELEASED_INSTALLER)
    assert "op_proto/inc/only_in_2.h" not in read_files(vendor_directory)

    run_script(current_installer, "--rollback")
    assert read_files(vendor_directory) == expected_files


def test_official_tree_imported_by_released_installer_is_saved_by_uninstall(
    run_script, current_installer, vendor_directory
):
    write_files(vendor_directory, {"op_proto/inc/official.h": b"official"})
    store_directory = vendor_directory.with_name(f".cannpkg-{VENDOR}")
    run_script(RELEASED_INSTALLER)
    run_script(current_installer)
    assert len(list(store_directory.glob(f"*/{VENDOR}/op_proto/inc/official.h"))) == 1

    run_script(vendor_directory / "scripts/uninstall.sh", expected_warning="were saved in")
    assert os.listdir(store_directory) == [".edits"]
    assert len(list(store_directory.glob(".edits/*/op_proto/inc/official.h"))) == 1


def test_installer_waits_for_lock_of_released_installer(
    busybox, current_installer, opp_directory, vendor_directory, tmp_path
):
    # This shell has no flock, so only the lock symlink serializes the two installers.
    # 0.1.0 holds the lock while it runs gzip, and this gzip blocks until `resume_path` exists.
    started_path, resume_path = tmp_path / "started", tmp_path / "resume"
    write_script(
        tmp_path / "bin/gzip",
        f': >"{started_path}"\n'
        f'until [ -e "{resume_path}" ]; do sleep 0.02; done\n'
        f'exec "{shutil.which("gzip")}" "$@"',
    )
    flag = f"--install-path={opp_directory}"
    blocking_environment = {"PATH": f"{tmp_path / 'bin'}:{busybox.search_path}"}
    with ThreadPoolExecutor() as pool:
        try:
            released = pool.submit(
                run_program,
                shutil.which("dash"),
                RELEASED_INSTALLER,
                flag,
                env=blocking_environment,
            )
            while not started_path.exists():
                assert wait([released], timeout=0.02).not_done, released.result()
            current = pool.submit(busybox.run_command, current_installer, flag)
            assert wait([current], timeout=1).not_done, current.result()
        finally:
            resume_path.touch()
    assert released.result().returncode == current.result().returncode == 0
    assert read_files_except_generated(vendor_directory) == VERSION_2_FILES


@pytest.mark.parametrize("source_kind", ["installer", "installed tree"])
def test_check_and_pack_read_released_package(
    opp_directory, vendor_directory, tmp_path, source_kind
):
    run_program("sh", RELEASED_INSTALLER, f"--install-path={opp_directory}")
    source = RELEASED_INSTALLER if source_kind == "installer" else vendor_directory
    assert list_manifest_findings(source) == []

    repacked_installer = pack_installer(source, 3, tmp_path / "output")
    assert list_manifest_findings(repacked_installer) == []
    run_program("sh", repacked_installer, f"--install-path={tmp_path / 'repacked'}")
    repacked_files = read_files_except_generated(tmp_path / "repacked/vendors" / VENDOR)
    assert repacked_files == read_files_except_generated(vendor_directory)


def test_check_detects_modified_file_in_released_prefix(opp_directory, vendor_directory):
    run_program("sh", RELEASED_INSTALLER, f"--install-path={opp_directory}")
    write_files(vendor_directory, {"op_api/include/aclnn_add.h": "modified"})
    (finding,) = list_manifest_findings(vendor_directory)
    assert finding["code"] == "manifest-mismatch"
    assert finding["path"].endswith("aclnn_add.h")


def test_check_accepts_released_dist(released_dist):
    report = json.loads(run_cannpkg("check", "--json", released_dist).stdout)
    assert {"run", "wheel"} < {package["kind"] for package in report["packages"]}
    assert not MANIFEST_FINDING_CODES & {finding["code"] for finding in report["findings"]}


def test_build_replaces_released_dist_and_keeps_user_files(released_dist, tmp_path):
    user_files = {"notes.txt": b"notes", "other.run": b"other", "vendors/plain/notes.txt": b"notes"}
    write_files(released_dist, user_files)
    # Without SHA256SUMS, only 0.1.0's .cannpkg-record identifies its installer and wheel.
    dist_without_checksums = shutil.copytree(released_dist, tmp_path / "copy", symlinks=True)
    (dist_without_checksums / "SHA256SUMS").unlink()
    # The package and vendor names match 0.1.0's. The operator and the artifact names differ.
    project = tmp_path / "plain"
    run_cannpkg("init", project)

    def build_into(output_directory):
        run_cannpkg(
            "build", project, "--soc=ascend910b", "--toolkit=cpu", "--out", output_directory
        )
        files = read_files(output_directory)
        del files[".cannpkg-record"]
        return files

    expected_files = build_into(tmp_path / "empty") | user_files
    assert build_into(released_dist) == expected_files
    assert build_into(dist_without_checksums) == expected_files
