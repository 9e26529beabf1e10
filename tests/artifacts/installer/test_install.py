"""Installing: targets, shells, users, modes and config.ini."""

import os
import subprocess

import pytest

from cann_bench_pkg.artifacts.shell_scripts import strip_install_location
from cann_bench_pkg.util.file_tree import read_tree
from cann_bench_pkg.vendor_tree.manifest import parse_manifest
from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    build_fake_library,
    build_vendor_files,
    get_mode,
    make_package,
    read_load_priority,
    read_vendor_entries,
    take_snapshot,
)
from tests.support import run_program, write_files


def test_install_path_creates_relative_symlink_and_no_config(
    shell, package_v1, prefix, vendor_directory
):
    result = shell.run_installer(
        package_v1, prefix, stdin=subprocess.DEVNULL, start_new_session=True
    )
    assert read_vendor_entries(vendor_directory) == package_v1.entries
    assert f"{vendor_directory}/set_env.sh" in result.stdout and result.stderr == ""
    assert not os.path.isabs(os.readlink(vendor_directory))
    assert [path.name for path in vendor_directory.parent.glob("[!.]*")] == [VENDOR]


@pytest.mark.parametrize("flags", [[], ["--install"], ["--full"], ["--upgrade", "--nox11"]])
def test_default_install_uses_opp_directory(package_v1, prefix, vendor_directory, flags):
    result = DASH.install_in_opp(package_v1, prefix, "--quiet", *flags)
    assert read_vendor_entries(vendor_directory) == package_v1.entries
    assert (prefix / "vendors/config.ini").read_text() == f"load_priority={VENDOR}\n"
    assert result.stdout + result.stderr == ""


def test_installer_is_executable_and_install_path_overrides_opp_directory(
    package_v1, prefix, vendor_directory, tmp_path
):
    run_program(package_v1.path, "--install-path", prefix, env={"ASCEND_OPP_PATH": tmp_path})
    assert read_vendor_entries(vendor_directory) == package_v1.entries
    assert not (tmp_path / "vendors").exists()


def test_installed_files_match_manifest(package_v1, tmp_path):
    DASH.run_installer(package_v1, tmp_path / "it's\nprefix")
    installed = read_tree(tmp_path / "it's\nprefix/vendors" / VENDOR)
    manifest = parse_manifest(installed.pop("cannpkg.json").read_bytes())
    files = {path: entry for path, entry in installed.items() if "cxx_abi" not in path}
    digests = {path: strip_install_location(path, file).sha256 for path, file in files.items()}
    assert digests == manifest.files
    assert files["set_env.sh"].sha256 != manifest.files["set_env.sh"]


@pytest.mark.parametrize(
    "name", ["a b", "'it's' \"x\"", "$HOME `touch x` $(touch x)", "算子", "-x\\n*[a]%s&\n", "~x"]
)
def test_special_characters_in_relative_path_are_not_evaluated(shell, package_v1, tmp_path, name):
    shell.run_installer(package_v1, name, cwd=tmp_path)
    vendor_directory = tmp_path / name / "vendors" / VENDOR
    assert read_vendor_entries(vendor_directory) == package_v1.entries
    script = '. "$0/set_env.sh"; printf %s "$ASCEND_CUSTOM_OPP_PATH"'
    result = shell.run_command(
        "-c", script, vendor_directory, env={"CANNPKG_CXX_ABI": 1}, cwd=tmp_path
    )
    assert result.stdout == str(vendor_directory)
    shell.run_command(vendor_directory / "scripts/uninstall.sh", cwd=tmp_path)
    assert read_vendor_entries(vendor_directory) is None
    assert os.listdir(tmp_path) == [name]


def test_tilde_and_dots_in_path_are_resolved(package_v1, tmp_path):
    result = DASH.run_installer(package_v1, "~/a/./../b//", env={"HOME": tmp_path})
    assert f" {tmp_path}/b/vendors/{VENDOR}\n" in result.stdout
    assert os.listdir(tmp_path) == ["b"]


def test_path_containing_dot_o_prints_warning(package_v1, tmp_path):
    result = DASH.run_installer(package_v1, tmp_path / "my.ops", "--quiet")
    assert "truncates a kernel's path" in result.stderr


@pytest.mark.parametrize("vendor", ["ops", "files", "packages", "previous"])
def test_vendor_name_causes_no_name_collision_or_dot_o_path(tmp_path, prefix, vendor):
    package = make_package(tmp_path, vendor=vendor)
    for _ in range(2):
        assert DASH.run_installer(package, prefix).stderr == ""
    assert read_vendor_entries(prefix / "vendors" / vendor) == package.entries
    assert ".o" not in os.readlink(prefix / "vendors" / vendor)


def test_installer_works_when_started_by_zsh(package_v1, prefix, vendor_directory):
    run_program("zsh", package_v1.path, "--install-path", prefix)
    assert read_vendor_entries(vendor_directory) == package_v1.entries


def test_unprivileged_user_installs_from_read_only_working_directory(
    toolset_shell, package_v1, unprivileged_user
):
    shell = unprivileged_user.wrap_shell(toolset_shell)
    shell.run_installer(
        package_v1, unprivileged_user.directory / "ops", cwd="/", env={"HOME": "/nonexistent"}
    )
    vendor_directory = unprivileged_user.directory / "ops/vendors" / VENDOR
    assert read_vendor_entries(vendor_directory) == package_v1.entries
    shell.run_command("-c", 'rm -rf "$0"', unprivileged_user.directory / "ops")
    assert os.listdir(unprivileged_user.directory) == []


@pytest.mark.parametrize("mount_options", ["size=128k", "noexec"])
def test_install_works_with_small_or_noexec_tmpdir(
    shell, mount_filesystem, tmp_path, prefix, vendor_directory, mount_options
):
    package = make_package(
        tmp_path / "big", {**build_vendor_files(), "big.so": build_fake_library(0, 300_000)}
    )
    namespace = mount_filesystem(
        "-t", "tmpfs", "-o", mount_options, "tmpfs", write_files(tmp_path / "t", {"x": ""})
    )
    namespace.wrap_shell(shell).run_installer(package, prefix, env={"TMPDIR": tmp_path / "t"})
    assert read_vendor_entries(vendor_directory) == package.entries


def test_tar_and_gzip_environment_variables_are_ignored(package_v1, prefix, vendor_directory):
    DASH.run_installer(
        package_v1, prefix, env={"TAR_OPTIONS": "--exclude=*.o", "GZIP": "-v", "CDPATH": "/"}
    )
    assert read_vendor_entries(vendor_directory) == package_v1.entries


@pytest.mark.parametrize("umask", [0o000, 0o077])
@pytest.mark.parametrize("for_all", [False, True])
def test_modes_are_independent_of_umask(toolset_shell, package_v1, tmp_path, umask, for_all):
    flags = ["--install-for-all"] if for_all else []
    other_bits = 0o005 if for_all else 0
    toolset_shell.run_installer(package_v1, tmp_path / "new/parents", *flags, umask=umask)
    toolset_shell.install_in_opp(package_v1, tmp_path / "new/parents", *flags, umask=umask)
    for path in tmp_path.rglob("*"):
        is_executable = path.is_dir() or path.suffix in (".sh", ".bash")
        assert get_mode(path) == (0o750 | other_bits) & (0o777 if is_executable else 0o666), path
        assert path.stat().st_uid == os.getuid()


def test_other_vendors_are_unmodified(toolset_shell, package_v1, prefix):
    other_vendor = write_files(prefix / "vendors/other", {"secret": "x"})
    (other_vendor / "secret").chmod(0o600)
    (prefix / "vendors").chmod(0o711)
    before = take_snapshot(other_vendor), get_mode(other_vendor)
    toolset_shell.install_in_opp(package_v1, prefix, "--install-for-all")
    toolset_shell.install_in_opp(package_v1, prefix, "--uninstall")
    assert (take_snapshot(other_vendor), get_mode(other_vendor)) == before
    assert get_mode(prefix / "vendors") == 0o711


@pytest.mark.parametrize(
    ("before", "installed", "uninstalled"),
    [
        (
            "# load_priority=x\nload_priority=a,demo_ops,b\nkey=\\value \n",
            "# load_priority=x\nload_priority=demo_ops,a,b\nkey=\\value \n",
            "# load_priority=x\nload_priority=a,b\nkey=\\value \n",
        ),
        (
            "load_priority=demo_ops-math,my_demo_ops,*",
            "load_priority=demo_ops,demo_ops-math,my_demo_ops,*\n",
            "load_priority=demo_ops-math,my_demo_ops,*\n",
        ),
        ("load_priority=\n", "load_priority=demo_ops\n", None),
        ("# 注释", "# 注释\nload_priority=demo_ops\n", "# 注释\nload_priority=\n"),
        (
            "\ufeff load_priority = a , demo_ops,\r\n# x\r\n",
            "load_priority=demo_ops,a\n# x\r\n",
            "load_priority=a\n# x\r\n",
        ),
    ],
)
def test_config_keeps_other_lines_and_vendors(
    shell, package_v1, prefix, before, installed, uninstalled
):
    config_path = write_files(prefix / "vendors", {"config.ini": before}) / "config.ini"
    shell.install_in_opp(package_v1, prefix)
    assert config_path.read_bytes().decode() == installed
    shell.run_command(prefix / "vendors" / VENDOR / "scripts/uninstall.sh")
    assert (config_path.read_bytes().decode() if config_path.exists() else None) == uninstalled


def test_config_keeps_owner_and_mode(toolset_shell, package_v1, prefix):
    config_path = (
        write_files(prefix / "vendors", {"config.ini": "load_priority=a\n"}) / "config.ini"
    )
    owner = os.getuid() or 1234
    os.chown(config_path, owner, -1)
    config_path.chmod(0o444)
    toolset_shell.install_in_opp(package_v1, prefix)
    assert (read_load_priority(prefix), config_path.stat().st_uid, get_mode(config_path)) == (
        "demo_ops,a",
        owner,
        0o444,
    )


def test_config_symlink_is_preserved(package_v1, prefix, tmp_path):
    target_path = write_files(tmp_path, {"shared.ini": "load_priority=a\n"}) / "shared.ini"
    (prefix / "vendors").mkdir(parents=True)
    (prefix / "vendors/config.ini").symlink_to(target_path)
    DASH.install_in_opp(package_v1, prefix)
    assert target_path.read_text() == "load_priority=demo_ops,a\n"


def test_install_path_does_not_edit_config(package_v1, prefix):
    write_files(prefix / "vendors", {"config.ini": "load_priority=a,demo_ops\n"})
    for flags in ([], ["--uninstall"]):
        DASH.run_installer(package_v1, prefix, *flags)
        assert read_load_priority(prefix) == "a,demo_ops"
