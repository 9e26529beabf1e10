"""Each rejected installation reports the reason, and does not modify the target."""

import os
import random

import pytest

from tests.artifacts.installer.support import (
    DASH,
    OTHER_ARCH,
    TBE,
    Package,
    build_fake_library,
    build_vendor_files,
    make_package,
    read_vendor_entries,
    take_snapshot,
    write_official_tree,
    write_tool,
)
from tests.support import write_files


@pytest.fixture
def assert_install_fails(package_v1, prefix):
    """Install version 1, and return a function that asserts that an installer run is rejected."""
    DASH.install_in_opp(package_v1, prefix)

    def assert_install_fails(shell, package, *flags, expected_message, status=1):
        before = take_snapshot(prefix)
        result = shell.install_in_opp(package, prefix, *flags, status=status)
        assert expected_message in result.stderr
        assert take_snapshot(prefix) == before

    return assert_install_fails


def flip_bit(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index:][1:]


CORRUPTIONS = {
    "payload bit": lambda data: flip_bit(data, -2000),
    "last bit": lambda data: flip_bit(data, -1),
    "script bit": lambda data: flip_bit(data, data.index(b"vendor=demo") + 8),
    "truncated payload": lambda data: data[:-100],
    "truncated between functions": lambda data: data[: data.index(b"\nmain() {")],
    "appended byte": lambda data: data + b"\n",
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_installer_is_rejected(
    toolset_shell, package_v2, assert_install_fails, tmp_path, corruption
):
    package = Package(package_v2.source, tmp_path / "corrupt.run")
    package.path.write_bytes(CORRUPTIONS[corruption](package_v2.path.read_bytes()))
    assert_install_fails(toolset_shell, package, "--force", expected_message="Download it again")
    for flag in ("--check", f"--install-path={tmp_path}/new/er", f"--extract={tmp_path}/new"):
        toolset_shell.run_command(package.path, flag, status=1, env={"TMPDIR": tmp_path})
    assert sorted(os.listdir(tmp_path)) == ["corrupt.run", "prefix"]


def test_installer_truncated_inside_script_fails(shell, package_v1, tmp_path):
    data = package_v1.path.read_bytes()
    script_offsets = range(data.index(b"\nvendor="), data.index(b"\x1f\x8b"))
    for size in random.Random(0).sample(script_offsets, 20):
        (tmp_path / "truncated.run").write_bytes(data[:size])
        assert shell.run_command(tmp_path / "truncated.run", "--check", status=None).returncode, (
            size
        )


def test_other_architecture_is_rejected_even_with_force(assert_install_fails, tmp_path):
    package = make_package(tmp_path / "p", build_vendor_files(arch=OTHER_ARCH))
    assert_install_fails(DASH, package, "--force", expected_message=f"for {OTHER_ARCH} CPUs")


def test_cpu_build_is_rejected_in_real_cann_even_with_force(assert_install_fails, prefix, tmp_path):
    package = make_package(
        tmp_path / "p", {**build_vendor_files(), "cpu/lib64/libascendcl.so": "x"}
    )
    (prefix / "built-in").mkdir()
    assert_install_fails(DASH, package, "--force", expected_message="real CANN")
    assert_install_fails(
        DASH, package, "--force", f"--install-path={prefix}", expected_message="real CANN"
    )
    DASH.run_installer(package, tmp_path / "other_prefix")


def test_removing_soc_requires_force(
    toolset_shell, assert_install_fails, prefix, vendor_directory, tmp_path
):
    package = make_package(tmp_path / "p", build_vendor_files(socs=["ascend910_93"]))
    assert_install_fails(
        toolset_shell, package, expected_message="has kernels for ascend910b, which"
    )
    toolset_shell.run_installer(package, prefix, "--force")
    assert read_vendor_entries(vendor_directory) == package.entries


def test_removing_soc_of_official_tree_requires_force(package_v1, prefix):
    write_files(write_official_tree(prefix), {f"{TBE}/kernel/config/ascend910/x.json": ""})
    before = take_snapshot(prefix)
    assert "kernels for ascend910, which" in DASH.run_installer(package_v1, prefix, status=1).stderr
    assert take_snapshot(prefix) == before


def test_missing_zstd_is_reported(busybox, assert_install_fails, tmp_path):
    assert_install_fails(
        busybox, make_package(tmp_path / "p", compression="zstd"), expected_message="needs zstd"
    )


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--instal"], "unknown option --instal"),
        (["somewhere"], "unknown option somewhere"),
        (["--install-path="], "needs a directory"),
        (["--install-path", "--quiet"], "needs a directory"),
        (["--install-path=/a:b"], "colon"),
        (["--uninstall", "--rollback"], "cannot be used together"),
        (["--tar"], "needs arguments"),
    ],
)
def test_invalid_arguments_are_usage_errors(
    package_v2, assert_install_fails, flags, expected_message
):
    assert_install_fails(DASH, package_v2, *flags, expected_message=expected_message, status=2)


def test_missing_target_is_usage_error(package_v1, tmp_path):
    result = DASH.run_command(
        package_v1.path, status=2, env={"ASCEND_CUSTOM_OPP_PATH": tmp_path}, cwd=tmp_path
    )
    assert "--install-path" in result.stderr and "ASCEND_OPP_PATH" in result.stderr
    result = DASH.run_command(package_v1.path, status=2, env={"ASCEND_OPP_PATH": tmp_path / "x"})
    assert "not a directory" in result.stderr
    assert os.listdir(tmp_path) == []


def test_rollback_without_previous_version_fails(package_v1, assert_install_fails):
    assert_install_fails(DASH, package_v1, "--rollback", expected_message="no previous version")


def test_foreign_symlink_or_file_is_not_replaced(package_v1, prefix, vendor_directory, tmp_path):
    vendor_directory.parent.mkdir(parents=True)
    for create_entry in (
        vendor_directory.touch,
        lambda: vendor_directory.symlink_to(tmp_path / "foreign"),
    ):
        vendor_directory.unlink(missing_ok=True)
        create_entry()
        before = take_snapshot(prefix)
        assert "Move or remove it" in DASH.run_installer(package_v1, prefix, status=1).stderr
        assert take_snapshot(prefix) == before


def test_unwritable_target_is_reported(package_v1, unprivileged_user, public_directory):
    # Under root, `unprivileged_user` is another user. Otherwise the mode alone must deny the write.
    (public_directory / "read_only/vendors").mkdir(mode=0o555, parents=True)
    result = unprivileged_user.wrap_shell(DASH).run_installer(
        package_v1, public_directory / "read_only", status=1
    )
    assert "cannot write" in result.stderr


@pytest.fixture(scope="module")
def large_package(public_directory):
    return make_package(
        public_directory / "large",
        {**build_vendor_files("2"), "large.so": build_fake_library(0, 600_000)},
    )


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [([], "not enough space"), (["--nodiskspace"], "could not extract")],
)
def test_full_disk_leaves_installation_unchanged(
    toolset_shell, package_v1, large_package, mount_filesystem, prefix, flags, expected_message
):
    prefix.mkdir()
    namespace = mount_filesystem("-t", "tmpfs", "-o", "size=512k", "tmpfs", prefix)
    shell = namespace.wrap_shell(toolset_shell)
    mounted_prefix = namespace.get_external_path(prefix)
    shell.install_in_opp(package_v1, prefix)
    before = take_snapshot(mounted_prefix)
    assert expected_message in shell.install_in_opp(large_package, prefix, *flags, status=1).stderr
    assert take_snapshot(mounted_prefix) == before


def test_uninstall_succeeds_on_full_disk(toolset_shell, package_v1, mount_filesystem, prefix):
    prefix.mkdir()
    namespace = mount_filesystem("-t", "tmpfs", "-o", "size=512k", "tmpfs", prefix)
    shell = namespace.wrap_shell(toolset_shell)
    mounted_prefix = namespace.get_external_path(prefix)
    write_files(mounted_prefix, {"vendors/config.ini": "load_priority=a\n"})
    shell.install_in_opp(package_v1, prefix)
    with pytest.raises(OSError, match="No space"):
        (mounted_prefix / "filler").write_bytes(bytes(1 << 20))
    shell.install_in_opp(package_v1, prefix, "--uninstall")
    assert os.listdir(mounted_prefix / "vendors") == ["config.ini"]
    assert (mounted_prefix / "vendors/config.ini").read_text() == "load_priority=a\n"


def test_file_size_limit_fails_extraction(toolset_shell, large_package, assert_install_fails):
    assert_install_fails(
        toolset_shell.with_wrapper("prlimit", "--fsize=100000"),
        large_package,
        expected_message="could not extract",
    )


def test_stream_truncated_between_files_fails_extraction(
    package_v2, assert_install_fails, tmp_path
):
    bin_directory = write_tool(
        tmp_path / "bin", "gzip", 'PATH=${PATH#*:} gzip "$@" | head -c 10240'
    )
    assert_install_fails(
        DASH.with_path_prefix(bin_directory), package_v2, expected_message="could not extract"
    )
