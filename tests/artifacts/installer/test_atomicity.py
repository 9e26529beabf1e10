"""Installers that are killed, and installers that run concurrently."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from cann_bench_pkg.util.file_tree import File
from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    Package,
    create_shell,
    make_package,
    read_load_priority,
    read_vendor_entries,
    write_official_tree,
    write_tool,
)
from tests.support import run_program, write_files

NOTES = {"notes.txt": File.from_content("user data")}
KILLED_STATUS = -signal.SIGKILL


def create_killing_shell(directory, tool_names, condition, signal_name="KILL"):
    """Return a shell whose `tool_names` signal the installer's process group on `condition`."""
    for tool in tool_names:
        script = f'if {condition}; then kill -{signal_name} 0; fi\nexec {shutil.which(tool)} "$@"'
        write_tool(directory, tool, script)
    return DASH.with_path_prefix(directory)


def kill_at_each_step(package, flags, initial_prefix, prefix):
    """Kill the installer before its Nth file system change, for each N, and yield after each."""
    counter_path = initial_prefix.with_name("steps")
    shell = create_killing_shell(
        initial_prefix.with_name("bin"),
        ("mv", "ln", "rm", "cp", "tar", "rmdir"),
        f'read -r count <"{counter_path}"; echo $((count - 1)) >"{counter_path}"; [ "$count" = 0 ]',
    )
    for step in itertools.count():
        run_program(
            "sh", "-c", 'chmod -R u+w "$1"; rm -rf "$1" && cp -a "$0" "$1"', initial_prefix, prefix
        )
        counter_path.write_text(f"{step}\n")
        result = shell.install_in_opp(package, prefix, *flags, status=None, start_new_session=True)
        if result.returncode != KILLED_STATUS:
            assert result.returncode == 0 and step > 5, result.stderr
            return
        yield


@pytest.fixture
def initial_prefix(tmp_path):
    return write_files(tmp_path / "start", {"vendors/config.ini": "load_priority=other\n"})


@pytest.mark.parametrize("action", ["install", "upgrade", "rollback", "uninstall", "uninstall all"])
def test_kill_at_any_step_leaves_old_or_new_version(
    package_v1, package_v2, package_v3, initial_prefix, prefix, vendor_directory, action
):
    package, flags, old_entries, new_entries = {
        "install": (package_v3, [], None, package_v3.entries),
        "upgrade": (package_v3, [], package_v2.entries | NOTES, package_v3.entries | NOTES),
        "rollback": (
            package_v2,
            ["--rollback"],
            package_v2.entries | NOTES,
            package_v1.entries | NOTES,
        ),
        "uninstall": (package_v2, ["--uninstall"], package_v2.entries | NOTES, NOTES),
        "uninstall all": (package_v2, ["--uninstall"], package_v2.entries, None),
    }[action]
    if old_entries:
        DASH.install_in_opp(package_v1, initial_prefix)
        DASH.install_in_opp(package_v2, initial_prefix)
        if "notes.txt" in old_entries:
            write_files(initial_prefix / "vendors" / VENDOR, {"notes.txt": "user data"})

    for _ in kill_at_each_step(package, flags, initial_prefix, prefix):
        actual_entries = read_vendor_entries(vendor_directory)
        assert actual_entries in (old_entries, new_entries)
        assert read_load_priority(prefix) in ("other", f"{VENDOR},other")
        is_second_rollback = action == "rollback" and actual_entries == new_entries
        DASH.install_in_opp(package, prefix, *flags, status=1 if is_second_rollback else 0)
        assert read_vendor_entries(vendor_directory) == new_entries
        expected_priority = "other" if "uninstall" in action else f"{VENDOR},other"
        assert read_load_priority(prefix) == expected_priority
        assert sum(path.is_dir() for path in vendor_directory.parent.glob(".*/*")) <= 2
        assert len(list(vendor_directory.parent.glob(".*"))) <= 1


@pytest.fixture
def corrupt_package(package_v1, tmp_path):
    """An installer that recovers from an interrupted installation, and then fails."""
    (tmp_path / "corrupt.run").write_bytes(package_v1.path.read_bytes()[:-8] + bytes(8))
    return Package(package_v1.source, tmp_path / "corrupt.run")


def test_official_tree_is_restored_after_kill_at_any_step(
    package_v1, corrupt_package, initial_prefix, prefix, vendor_directory
):
    official_entries = read_vendor_entries(
        write_files(write_official_tree(initial_prefix), {"notes.txt": "user data"})
    )
    missing_tree_count = 0
    for _ in kill_at_each_step(package_v1, [], initial_prefix, prefix):
        missing_tree_count += read_vendor_entries(vendor_directory) is None
        DASH.run_installer(corrupt_package, prefix, status=1)
        assert read_vendor_entries(vendor_directory) in (
            official_entries,
            package_v1.entries | NOTES,
        )
    assert missing_tree_count == 1


def test_official_tree_in_lower_overlay_layer_is_restored(
    toolset_shell, package_v1, corrupt_package, mount_filesystem, tmp_path, prefix, vendor_directory
):
    official_entries = read_vendor_entries(write_official_tree(tmp_path / "lower"))
    for directory in ("upper", "work", "prefix"):
        (tmp_path / directory).mkdir()
    layers = f"lowerdir={tmp_path}/lower,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    namespace = mount_filesystem("-t", "overlay", "-o", f"{layers},userxattr", "overlay", prefix)
    mounted_directory = namespace.get_external_path(vendor_directory)

    # On an overlay, mv copies the directory and then deletes it. Kill it during the deletion.
    partial_deletion = f'[ "$2" = {VENDOR} ] && rm -r "$2/op_api" "$2/version.info"'
    killing_shell = namespace.wrap_shell(
        create_killing_shell(tmp_path / "bin", ["mv"], partial_deletion)
    )
    killing_shell.run_installer(package_v1, prefix, status=KILLED_STATUS, start_new_session=True)
    assert read_vendor_entries(mounted_directory).items() < official_entries.items()
    namespace.wrap_shell(toolset_shell).run_installer(corrupt_package, prefix, status=1)
    assert read_vendor_entries(mounted_directory) == official_entries

    namespace.wrap_shell(toolset_shell).run_installer(package_v1, prefix)
    assert read_vendor_entries(mounted_directory) == package_v1.entries
    namespace.wrap_shell(toolset_shell).run_installer(package_v1, prefix, "--rollback")
    assert read_vendor_entries(mounted_directory) == official_entries


def test_interrupted_installer_removes_new_prefix(package_v1, tmp_path, prefix):
    shell = create_killing_shell(tmp_path / "bin", ["tar"], "true", "TERM")
    shell.run_installer(package_v1, prefix, status=143, start_new_session=True)
    assert not prefix.exists()


def test_tree_is_complete_whenever_installer_is_suspended(
    shell, package_v1, package_v2, prefix, vendor_directory
):
    shell.run_installer(package_v1, prefix)
    valid_contents = (package_v1.entries, package_v2.entries)
    sample_count = 0
    for package, *flags in [(package_v2,), (package_v1,), (package_v1, "--rollback")]:
        argv = [*shell.argv, package.path, "--quiet", f"--install-path={prefix}", *flags]
        with subprocess.Popen(
            argv, env={"PATH": shell.search_path}, start_new_session=True
        ) as installer:
            while installer.poll() is None:
                os.killpg(installer.pid, signal.SIGSTOP)
                try:
                    # A rename that is already in progress can complete during the first read.
                    assert (
                        read_vendor_entries(vendor_directory) in valid_contents
                        or read_vendor_entries(vendor_directory) in valid_contents
                    )
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(installer.pid, signal.SIGCONT)
                sample_count += 1
                time.sleep(0.0005)
        assert installer.returncode == 0
    assert sample_count and read_vendor_entries(vendor_directory) == package_v2.entries


def install_concurrently(shells, packages, prefix):
    def install_package(shell, package):
        shell.install_in_opp(package, prefix)

    with ThreadPoolExecutor(len(packages)) as pool:
        list(pool.map(install_package, shells, packages))


@pytest.mark.parametrize("toolset", ["coreutils", "busybox", "both"])
def test_five_vendors_install_concurrently_after_kill(busybox, tmp_path, toolset):
    shells = {
        "coreutils": [DASH],
        "busybox": [busybox],
        "both": [busybox, create_shell("bash")],
    }[toolset]
    packages = [make_package(tmp_path / name, vendor=name) for name in "abcde"]
    killing_shell = create_killing_shell(tmp_path / "bin", ["tar"], "true")
    for prefix in (tmp_path / "1", tmp_path / "2"):
        killing_shell.run_installer(
            packages[0], prefix, status=KILLED_STATUS, start_new_session=True
        )
        install_concurrently(itertools.cycle(shells), packages, prefix)
        assert sorted(read_load_priority(prefix).split(",")) == list("abcde")
        assert not os.path.lexists(prefix / "vendors/.cannpkg.lock")


def test_concurrent_installs_of_two_versions_are_serialized(
    toolset_shell, package_v1, package_v2, tmp_path
):
    for prefix in (tmp_path / "1", tmp_path / "2", tmp_path / "3"):
        install_concurrently([toolset_shell, toolset_shell], [package_v1, package_v2], prefix)
        active_entries = read_vendor_entries(prefix / "vendors" / VENDOR)
        toolset_shell.run_installer(package_v1, prefix, "--rollback")
        contents = [active_entries, read_vendor_entries(prefix / "vendors" / VENDOR)]
        assert contents in (
            [package_v1.entries, package_v2.entries],
            [package_v2.entries, package_v1.entries],
        )
