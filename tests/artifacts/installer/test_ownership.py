"""The installer does not replace another package, remove operators, or take a tree from pip."""

import json
import sys

import pytest

from tests.artifacts.installer.support import (
    DASH,
    TBE,
    VENDOR,
    Package,
    build_vendor_files,
    make_package,
    read_vendor_entries,
    take_snapshot,
    write_official_tree,
)
from tests.artifacts.installer.test_released_formats import RELEASED_INSTALLER
from tests.support import run_cannpkg, run_program, write_files

OPS_INFO = f"{TBE}/config/ascend910b/aic-ascend910b-ops-info.json"


def assert_requires_force(shell, package, prefix, *flags, expected_message):
    before = take_snapshot(prefix)
    result = shell.run_installer(package, prefix, "--quiet", *flags, status=1)
    assert expected_message in result.stderr and "--force" in result.stderr
    assert take_snapshot(prefix) == before
    result = shell.run_installer(package, prefix, "--quiet", "--force", *flags)
    assert expected_message in result.stderr


@pytest.fixture(scope="module")
def other_package(tmp_path_factory):
    return make_package(tmp_path_factory.mktemp("other"), name="other")


@pytest.mark.parametrize("flags", [[], ["--uninstall"], ["--rollback"]], ids=str)
def test_other_package_of_same_vendor_requires_force(
    toolset_shell, package_v1, package_v2, other_package, prefix, flags
):
    for package in (package_v1, package_v2):
        toolset_shell.run_installer(package, prefix)
    assert_requires_force(
        toolset_shell, other_package, prefix, *flags, expected_message="to demo, not to other"
    )


@pytest.mark.parametrize("flags", [[], ["--uninstall"]], ids=str)
def test_package_of_released_installer_is_identified(other_package, prefix, flags):
    DASH.run_installer(Package(prefix, RELEASED_INSTALLER), prefix)
    assert_requires_force(DASH, other_package, prefix, *flags, expected_message="belongs to demo")


def test_copied_tree_is_identified_by_manifest(package_v1, other_package, tmp_path):
    DASH.run_command(package_v1.path, f"--extract={tmp_path}")
    prefix = tmp_path / "packages"
    assert_requires_force(DASH, other_package, prefix, expected_message="belongs to demo")


def test_uninstall_script_of_replaced_package_is_rejected(
    package_v1, other_package, prefix, vendor_directory
):
    DASH.run_installer(package_v1, prefix)
    script = (vendor_directory / "scripts/uninstall.sh").resolve()
    DASH.run_installer(other_package, prefix, "--force")
    assert "belongs to other" in DASH.run_command(script, status=1).stderr
    assert read_vendor_entries(vendor_directory) == other_package.entries


def test_package_names_are_normalized(toolset_shell, tmp_path, prefix):
    for index, name in enumerate(["My_Ops", "my-.ops"]):
        package = make_package(tmp_path / str(index), name=name)
        assert toolset_shell.run_installer(package, prefix).stderr == ""


@pytest.mark.parametrize("indent", [None, 4])
@pytest.mark.parametrize("installed_by", ["cannpkg", "CANN"])
@pytest.mark.parametrize(
    ("path", "expected_operator"),
    [(OPS_INFO, "Mul (ascend910b)"), ("op_impl/cpu/config/cust_aicpu_kernel.json", "Mul (AICPU)")],
)
def test_removing_operator_requires_force(
    toolset_shell, tmp_path, prefix, indent, installed_by, path, expected_operator
):
    def build_files(*operators):
        attributes = {"attr_pattern": {"defaultValue": 'a\\"}{{', "list": [{"size": 1}]}}
        return {path: json.dumps(dict.fromkeys(operators, attributes), indent=indent)}

    if installed_by == "CANN":
        write_files(prefix / "vendors" / VENDOR, build_files("Add", "Mul"))
    else:
        toolset_shell.run_installer(make_package(tmp_path / "a", build_files("Add", "Mul")), prefix)
    package = make_package(tmp_path / "b", build_files("Sub", "Add"))
    assert_requires_force(
        toolset_shell, package, prefix, expected_message=f"lacks: {expected_operator}."
    )


def test_other_version_removes_operators_with_warning_unless_partial(package_v1, tmp_path, prefix):
    files = build_vendor_files() | {OPS_INFO: '{"Add": {}}'}
    package = make_package(tmp_path / "complete", files, version="2")
    DASH.run_installer(package_v1, prefix)
    assert "lacks: Abs (ascend910b)" in DASH.run_installer(package, prefix, "--quiet").stderr

    manifest = json.loads((prefix / "vendors" / VENDOR / "cannpkg.json").read_text())
    files["cannpkg.json"] = json.dumps(manifest | {"partial": True})
    partial_package = make_package(tmp_path / "partial", files, version="2")
    DASH.run_installer(package, prefix, "--rollback")
    assert_requires_force(DASH, partial_package, prefix, expected_message="lacks: Abs")


def test_rollback_reports_removed_operators(package_v1, tmp_path, prefix):
    files = build_vendor_files() | {OPS_INFO: '{"Add": {}, "Abs": {}, "Mul": {}}'}
    for package in (package_v1, make_package(tmp_path / "p", files)):
        assert DASH.run_installer(package, prefix).stderr == ""
    result = DASH.run_installer(package_v1, prefix, "--rollback", "--quiet")
    assert result.stderr.endswith("operators: Mul (ascend910b)\n")


def test_official_tree_without_operator_list_requires_force(package_v1, prefix):
    write_files(prefix / "vendors" / VENDOR, {"op_api/lib/libcust_opapi.so": "unknown"})
    assert_requires_force(DASH, package_v1, prefix, expected_message="another installer")


def test_uninstalling_restored_official_tree_requires_force(package_v1, prefix):
    write_official_tree(prefix)
    for flags in ([], ["--rollback"]):
        DASH.run_installer(package_v1, prefix, *flags)
    assert_requires_force(
        DASH, package_v1, prefix, "--uninstall", expected_message="another installer"
    )


def test_tree_of_installed_wheel_requires_force(toolset_shell, tmp_path):
    source = write_files(tmp_path / "vendors" / VENDOR, {OPS_INFO: '{"Add": {}}'})
    package = make_package(tmp_path, {OPS_INFO: '{"Add": {}}'})
    flags = ("--name=demo", "--version=1", "--only=wheel", "--out", tmp_path)
    wheel = run_cannpkg("pack", source, *flags).stdout.strip()
    site_packages = tmp_path / "site [packages]"
    run_program(sys.executable, "-m", "zipfile", "--extract", wheel, site_packages)
    (tmp_path / "alias").symlink_to(site_packages / "demo/_cannpkg")

    assert_requires_force(toolset_shell, package, tmp_path / "alias", expected_message="pip owns")
    for _ in range(2):
        assert toolset_shell.run_installer(package, site_packages / "unowned").stderr == ""


def test_data_files_of_installed_wheel_require_force(package_v1, tmp_path):
    record = f"../../../share/vendors/{VENDOR}/version.info,,\n"
    write_files(tmp_path, {"lib/python3.11/site-packages/x-1.dist-info/RECORD": record})
    write_official_tree(tmp_path / "share")
    assert_requires_force(DASH, package_v1, tmp_path / "share", expected_message="x-1.dist-info")
