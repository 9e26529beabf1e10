"""Each defect, injected alone into the built sample, produces exactly one finding code."""

import json
import re
import shutil
import zipfile

import pytest

from cann_bench_pkg.audit.catalog import RULES
from cann_bench_pkg.audit.report import check_paths
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.audit.packages import (
    API_LIBRARY,
    ARCH,
    INDEX_DIRECTORY,
    KERNEL_DIRECTORY,
    OPS_INFO,
    PROTO_LIBRARY,
    SOC,
    SUMMARY_INDEX,
    TILING_LIBRARY,
    compile_library,
    edit_json,
    generate_importing_source,
    get_kernel_path,
    list_finding_codes,
    regenerate_manifest,
    remove_kernels,
    remove_operator,
    replace_bytes,
    switch_architecture,
    truncate_file,
    write_wheel,
)
from tests.support import CHECKOUT, write_files

EXTRA_LIBRARY = "cxx_abi_1/lib/libextra.so"
OLD_ABI_TORCH_SYMBOL = "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"
NEW_ABI_TORCH_SYMBOL = "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcEE"


def remove_variant(vendor):
    binary_path = get_kernel_path(vendor)
    binary_path.unlink()
    binary_path.with_suffix(".json").unlink()

    def remove_entries(entries):
        entries[:] = [entry for entry in entries if binary_path.stem not in str(entry)]

    edit_json(vendor / SUMMARY_INDEX, lambda index: remove_entries(index["Cumprod"]["binaryList"]))
    edit_json(
        vendor / INDEX_DIRECTORY / "cumprod.json", lambda index: remove_entries(index["binList"])
    )


def remove_header(vendor):
    for header in (vendor / "op_api/include").rglob("aclnn_sqrt.h"):
        header.unlink()


def remove_api_function(vendor):
    remove_header(vendor)
    replace_bytes(vendor / API_LIBRARY, b"Sqrt", b"Xqrt")
    replace_bytes(vendor / API_LIBRARY, b"aclnnXqrt", b"otherXqrt")


def rename_variant_function(vendor):
    for path in (vendor / API_LIBRARY, *vendor.rglob("aclnn_cumprod.h")):
        replace_bytes(path, b"InplaceCumprod", b"SomethingOther")


def add_soc_with_fewer_operators(vendor):
    for directory in (KERNEL_DIRECTORY, INDEX_DIRECTORY):
        shutil.copytree(vendor / directory, vendor / directory.replace(SOC, "ascend910b"))
    for index in (vendor / INDEX_DIRECTORY.replace(SOC, "ascend910b")).iterdir():
        replace_bytes(index, SOC.encode(), b"ascend910b")
    write_files(vendor, {OPS_INFO.replace(SOC, "ascend910b"): (vendor / OPS_INFO).read_bytes()})
    remove_operator(vendor)


def create_dependency_injector(name):
    def inject_defect(vendor):
        dependency = compile_library(vendor.parent / "outside.so", "", f"-Wl,-soname,{name}")
        compile_library(vendor / EXTRA_LIBRARY, "", "-Wl,--no-as-needed", dependency)

    return inject_defect


def create_env_script_injector(line):
    return lambda vendor: write_files(vendor, {"bin/set_env.bash": f"#!/bin/bash\n{line}\n"})


def add_external_symlink(vendor):
    target = vendor.parent / "external.txt"
    target.write_text("external")
    (vendor / "external").symlink_to(target)


def add_debug_section(vendor):
    compile_library(vendor / EXTRA_LIBRARY, 'asm(".section .debug_info\\n.zero 1000000\\n.text");')


def replace_binaries_with_sources(vendor):
    for directory in (f"{TBE_DIRECTORY}/kernel", "op_api"):
        shutil.rmtree(vendor / directory)
    write_files(vendor, {f"{TBE_DIRECTORY}/custom_ops_impl/dynamic/cumprod.py": ""})


# Changes after the build. An error for the changed file suppresses its `manifest-mismatch`.
POST_BUILD_DEFECTS = [
    ("json-invalid", lambda vendor: truncate_file(vendor / OPS_INFO)),
    ("json-invalid", lambda vendor: truncate_file(vendor / SUMMARY_INDEX)),
    ("json-invalid", lambda vendor: truncate_file(vendor / INDEX_DIRECTORY / "cumprod.json")),
    ("json-invalid", lambda vendor: get_kernel_path(vendor, ".json").write_text("[]")),
    ("ops-info-missing", lambda vendor: (vendor / OPS_INFO).unlink()),
    (
        "ops-info-missing",
        lambda vendor: edit_json(vendor / OPS_INFO, lambda ops_info: ops_info.pop("Cumprod")),
    ),
    ("kernel-missing", lambda vendor: get_kernel_path(vendor).unlink()),
    ("kernel-missing", lambda vendor: get_kernel_path(vendor, ".json").unlink()),
    ("kernel-missing", lambda vendor: shutil.rmtree(vendor / KERNEL_DIRECTORY / "cumprod")),
    ("kernel-missing", lambda vendor: shutil.rmtree(vendor / TBE_DIRECTORY / "kernel")),
    ("kernel-damaged", lambda vendor: truncate_file(get_kernel_path(vendor))),
    (
        "kernel-damaged",
        lambda vendor: edit_json(
            get_kernel_path(vendor, ".json"), lambda metadata: metadata.update(sha256="0")
        ),
    ),
    ("index-incomplete", lambda vendor: (vendor / SUMMARY_INDEX).unlink()),
    ("index-incomplete", lambda vendor: shutil.rmtree(vendor / INDEX_DIRECTORY)),
    ("index-incomplete", lambda vendor: (vendor / INDEX_DIRECTORY / "cumprod.json").unlink()),
    (
        "index-incomplete",
        lambda vendor: edit_json(vendor / SUMMARY_INDEX, lambda index: index.pop("Cumprod")),
    ),
    (
        "index-incomplete",
        lambda vendor: edit_json(
            vendor / SUMMARY_INDEX, lambda index: index["Add"]["binaryList"].pop()
        ),
    ),
    (
        "index-incomplete",
        lambda vendor: replace_bytes(vendor / SUMMARY_INDEX, b"Cumprod/d=", b"Cumprod/e="),
    ),
    (
        "tiling-missing",
        lambda vendor: replace_bytes(vendor / TILING_LIBRARY, b"Cumprod", b"Xumprod"),
    ),
    ("tiling-missing", lambda vendor: compile_library(vendor / TILING_LIBRARY)),
    (
        "export-missing",
        lambda vendor: replace_bytes(vendor / API_LIBRARY, b"aclnnSqrt\0", b"aclnnSqrx\0"),
    ),
    (
        "export-missing",
        lambda vendor: replace_bytes(
            vendor / API_LIBRARY, b"aclnnInplaceCumprodGet", b"aclnnInplaceCumprodPut"
        ),
    ),
    (
        "library-missing",
        lambda vendor: (vendor / API_LIBRARY).rename(vendor.parent / "elsewhere.so"),
    ),
    ("library-missing", lambda vendor: (vendor / TILING_LIBRARY).unlink()),
    ("library-damaged", lambda vendor: truncate_file(vendor / API_LIBRARY)),
    ("library-damaged", lambda vendor: (vendor / TILING_LIBRARY).write_text("not a library")),
    ("wrong-architecture", lambda vendor: switch_architecture(vendor / API_LIBRARY)),
    ("wrong-architecture", lambda vendor: switch_architecture(vendor / TILING_LIBRARY)),
    ("hides-libopapi", lambda vendor: compile_library(vendor / "op_api/lib/libopapi.so")),
    (
        "script-builder-path",
        create_env_script_injector("export ASCEND_CUSTOM_OPP_PATH=/build/vendors/custom_ops"),
    ),
    ("manifest-mismatch", lambda vendor: (vendor / "version.info").write_text("edited")),
    ("manifest-mismatch", lambda vendor: (vendor / "version.info").unlink()),
    ("manifest-mismatch", lambda vendor: truncate_file(vendor / "cannpkg.json")),
    ("file-unlisted", lambda vendor: write_files(vendor, {"notes.txt": "mine"})),
]

# Defects that a build produces, so the manifest matches the files.
BUILD_DEFECTS = [
    ("kernel-missing", remove_kernels),
    ("variant-missing", remove_variant),
    ("function-without-kernel", remove_operator),
    ("function-without-kernel", lambda vendor: shutil.rmtree(vendor / "op_impl")),
    ("function-missing", remove_api_function),
    ("header-missing", remove_header),
    ("operators-unproven", replace_binaries_with_sources),
    ("operators-unproven", rename_variant_function),
    ("soc-coverage", add_soc_with_fewer_operators),
    (
        "file-unlisted",
        lambda vendor: shutil.copy(
            get_kernel_path(vendor), get_kernel_path(vendor).with_name("Old.o")
        ),
    ),
    ("link-broken", add_external_symlink),
    ("link-broken", lambda vendor: (vendor / "loop").symlink_to("loop")),
    ("graph-library-missing", lambda vendor: (vendor / PROTO_LIBRARY).unlink()),
    ("needed-missing", create_dependency_injector("libssl.so.3")),
    ("needed-unknown", create_dependency_injector("libmine.so")),
    (
        "runpath-unsafe",
        lambda vendor: compile_library(vendor / EXTRA_LIBRARY, "", "-Wl,-rpath,/home/builder/lib"),
    ),
    (
        "runpath-unsafe",
        lambda vendor: compile_library(vendor / EXTRA_LIBRARY, "", "-Wl,-rpath,$ORIGIN:"),
    ),
    (
        "soname-odd",
        lambda vendor: replace_bytes(
            vendor / API_LIBRARY, b"libcust_opapi.so\0", b"libcust_other.so\0"
        ),
    ),
    (
        "abi-folder-mismatch",
        lambda vendor: compile_library(
            vendor / EXTRA_LIBRARY, generate_importing_source("_ZNSsC1Ev")
        ),
    ),
    (
        "script-unguarded",
        create_env_script_injector('export LD_LIBRARY_PATH="$PWD/lib:$LD_LIBRARY_PATH"'),
    ),
    ("script-empty-entry", create_env_script_injector("export LD_LIBRARY_PATH=$PWD/lib:")),
    (
        "adapter-builder-path",
        lambda vendor: write_files(vendor, {f"{TBE_DIRECTORY}/x_impl/a.py": "['-I/build/inc']"}),
    ),
    ("duplicate-files", lambda vendor: write_files(vendor, dict.fromkeys("ab", bytes(1_000_000)))),
    ("debug-sections", add_debug_section),
]


@pytest.mark.parametrize(("expected_code", "inject_defect"), POST_BUILD_DEFECTS)
def test_post_build_defect_is_reported(vendor, expected_code, inject_defect):
    inject_defect(vendor)
    assert list_finding_codes(vendor) == [expected_code]


@pytest.mark.parametrize(("expected_code", "inject_defect"), BUILD_DEFECTS)
def test_build_defect_is_reported(vendor, expected_code, inject_defect):
    inject_defect(vendor)
    regenerate_manifest(vendor)
    assert list_finding_codes(vendor) == [expected_code]


class UnpackedWheel:
    """The sample's wheel, extracted so that a test can modify and repack it."""

    def __init__(self, wheel, work_directory):
        self.name = wheel.name
        self.directory = work_directory / "unpacked"
        self.options = {}
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.directory)
        (self.dist_info,) = self.directory.glob("*.dist-info")
        self.vendor = self.directory / "cann_bench/_cannpkg/vendors/custom_ops"
        self.platform = self.name.removesuffix(".whl").rpartition("-")[2]

    def replace_in_name(self, old, new):
        assert old in self.name
        self.name = self.name.replace(old, new)

    def replace_tag(self, old, new):
        self.replace_in_name(old, new)
        replace_bytes(self.dist_info / "WHEEL", old.encode(), new.encode())

    def add_extension(self, symbol, requirement):
        compile_library(self.directory / "cann_bench/_C.abi3.so", generate_importing_source(symbol))
        replace_bytes(
            self.dist_info / "METADATA",
            b"\nVersion:",
            f"\nRequires-Dist: {requirement}\nVersion:".encode(),
        )

    def list_finding_codes(self):
        wheel = write_wheel(self.directory, self.directory.with_name(self.name), **self.options)
        return [code for code in list_finding_codes(wheel) if code != "duplicate-files"]


def with_stale_record(modify):
    def inject_defect(wheel):
        modify(wheel)
        wheel.options["update_record"] = False

    return inject_defect


def remove_soc_from_name(wheel):
    (wheel.vendor / "cannpkg.json").unlink()
    wheel.replace_in_name("+ascend910.93.cpu", "")
    replace_bytes(wheel.dist_info / "METADATA", b"+ascend910.93.cpu", b"")


def add_dependency_outside_runpath(wheel):
    dependency = compile_library(
        wheel.directory / "cann_bench/lib/libhelp.so", "", "-Wl,-soname,libhelp.so"
    )
    flags = ("-Wl,--no-as-needed", dependency, "-Wl,-rpath,$ORIGIN")
    compile_library(wheel.directory / "cann_bench/_C.abi3.so", "", *flags)


def add_uninstall_script(wheel):
    write_files(wheel.vendor, {"scripts/uninstall.sh": ""})
    regenerate_manifest(wheel.vendor)


OTHER_ARCH = "aarch64" if ARCH == "x86_64" else "x86_64"
WHEEL_DEFECTS = [
    (
        "record-mismatch",
        with_stale_record(lambda wheel: truncate_file(wheel.directory / "cann_bench/__init__.py")),
    ),
    (
        "record-mismatch",
        with_stale_record(lambda wheel: (wheel.directory / "cann_bench/__init__.py").unlink()),
    ),
    (
        "record-mismatch",
        with_stale_record(lambda wheel: write_files(wheel.directory, {"extra.py": ""})),
    ),
    ("record-mismatch", with_stale_record(lambda wheel: (wheel.dist_info / "RECORD").unlink())),
    (
        "kernel-damaged",
        with_stale_record(lambda wheel: truncate_file(get_kernel_path(wheel.vendor))),
    ),
    (
        "manifest-mismatch",
        with_stale_record(lambda wheel: truncate_file(wheel.vendor / "version.info")),
    ),
    ("tag-mismatch", lambda wheel: wheel.replace_in_name(ARCH, OTHER_ARCH)),
    ("tag-mismatch", lambda wheel: wheel.replace_in_name("1.0.0", "2.0.0")),
    ("tag-mismatch", lambda wheel: wheel.replace_tag(wheel.platform, "any")),
    (
        "tag-mismatch",
        lambda wheel: compile_library(wheel.directory / f"_C.cpython-311-{ARCH}-linux-gnu.so"),
    ),
    ("tag-too-old", lambda wheel: wheel.replace_tag(wheel.platform, f"manylinux2014_{ARCH}")),
    ("wrong-architecture", lambda wheel: wheel.replace_tag(wheel.platform, f"linux_{OTHER_ARCH}")),
    ("torch-abi-mismatch", lambda wheel: wheel.add_extension(NEW_ABI_TORCH_SYMBOL, "torch>=2.5")),
    ("torch-abi-mismatch", lambda wheel: wheel.add_extension(OLD_ABI_TORCH_SYMBOL, "torch")),
    ("needed-missing", add_dependency_outside_runpath),
    ("wheel-uninstaller", add_uninstall_script),
    ("soc-unnamed", remove_soc_from_name),
    ("file-modes", lambda wheel: wheel.options.update(mode=0o600)),
]


@pytest.fixture
def wheel(sample_dist, tmp_path):
    return UnpackedWheel(next(sample_dist.glob("*.whl")), tmp_path)


@pytest.mark.parametrize(("expected_code", "inject_defect"), WHEEL_DEFECTS)
def test_wheel_defect_is_reported(wheel, expected_code, inject_defect):
    inject_defect(wheel)
    assert wheel.list_finding_codes() == [expected_code]


@pytest.mark.parametrize(
    ("symbol", "requirement"),
    [
        (NEW_ABI_TORCH_SYMBOL, "torch"),
        (NEW_ABI_TORCH_SYMBOL, "torch==2.13.0+cpu"),
        (NEW_ABI_TORCH_SYMBOL, "torch==2.1.0+cpu.cxx11.abi"),
        (NEW_ABI_TORCH_SYMBOL, "torch==2.1.0; extra == 'old'"),
        (NEW_ABI_TORCH_SYMBOL, "torchvision>=0.1"),
        (OLD_ABI_TORCH_SYMBOL, "torch (>=2.1,<2.6)"),
    ],
)
def test_compatible_torch_requirement_has_no_finding(wheel, symbol, requirement):
    wheel.add_extension(symbol, requirement)
    assert wheel.list_finding_codes() == []


def test_detail_paths_are_relative_to_single_vendor_tree(wheel):
    compile_library(wheel.vendor / EXTRA_LIBRARY, "", "-Wl,-rpath,/home/builder/lib")
    regenerate_manifest(wheel.vendor)
    wheel_path = write_wheel(wheel.directory, wheel.directory.with_name(wheel.name))
    findings = {finding.code: finding for finding in check_paths([wheel_path]).findings}
    finding = findings["runpath-unsafe"]
    assert finding.path == f"{wheel_path}/cann_bench/_cannpkg/vendors/custom_ops/{EXTRA_LIBRARY}"
    assert finding.details == (f"the RUNPATH of {EXTRA_LIBRARY} contains /home/builder/lib",)


def test_operators_may_share_op_file(vendor):
    for binary in list((vendor / KERNEL_DIRECTORY / "sqrt").iterdir()):
        binary.rename(vendor / KERNEL_DIRECTORY / "add" / binary.name)
    for index in (SUMMARY_INDEX, f"{INDEX_DIRECTORY}/sqrt.json"):
        replace_bytes(vendor / index, b"/sqrt/", b"/add/")
    moved_entries = json.loads((vendor / INDEX_DIRECTORY / "sqrt.json").read_text())["binList"]
    (vendor / INDEX_DIRECTORY / "sqrt.json").unlink()
    edit_json(
        vendor / INDEX_DIRECTORY / "add.json", lambda index: index["binList"].extend(moved_entries)
    )
    edit_json(vendor / OPS_INFO, lambda ops_info: ops_info["Sqrt"].update(opFile={"value": "add"}))
    regenerate_manifest(vendor)
    assert list_finding_codes(vendor) == []


def test_vendors_with_same_names_clash(vendor, sample_dist):
    assert list_finding_codes(vendor, *sample_dist.glob("*.run")) == []
    other_vendor = shutil.copytree(vendor, vendor.with_name("other"), symlinks=True)
    (clash,) = check_paths([vendor, other_vendor]).findings
    assert clash.code == "name-clash"
    assert f"{vendor} and {other_vendor} both define Add, Cumprod, Sqrt, aclnnAdd," in clash.message
    assert list_finding_codes(vendor.parent)[-1] == "name-clash"


def test_every_code_has_injected_defect():
    injected_codes = {code for code, _ in (*POST_BUILD_DEFECTS, *BUILD_DEFECTS, *WHEEL_DEFECTS)}
    assert RULES.keys() - injected_codes == {"name-clash", "package-unreadable"}


def test_manual_lists_every_code_with_its_severity():
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \| (\w+) \|", (CHECKOUT / "docs/checks.md").read_text())
    assert rows == [(code, rule.severity) for code, rule in RULES.items()]
