"""`cannpkg pack`, from a vendor directory."""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cann_bench_pkg.artifacts.installer import format_installer_name
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import Directory, File, Symlink, write_tree
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata, parse_manifest
from tests.artifacts.installer.support import (
    DASH,
    HOST_ARCH,
    OTHER_ARCH,
    TBE,
    VENDOR,
    Package,
    build_fake_library,
    build_vendor_files,
    make_package,
    read_vendor_entries,
    write_tool,
)
from tests.support import (
    CANNPKG,
    CHECKOUT,
    MX_DRIVING,
    VLLM_ASCEND,
    run_cannpkg,
    run_program,
    write_files,
)

NAME_AND_VERSION_FLAGS = ("--name=demo", "--version=1")
SPECIAL_ENTRIES = {
    "framework/a b/'q\"$(x)`y`\\n*": File.from_content("1"),
    "framework/tab\tcr\rff\fnewline\n": File.from_content("2"),
    "framework/-算子\udcff": File.from_content("3"),
    "framework/" + "/".join(["long" * 30] * 4): File.from_content("4"),
    "op_impl/cpu/run.sh": File.from_content("5", executable=True),
    "op_impl/empty_file": File.from_content(""),
    "op_impl/empty": Directory(),
    "op_impl/to directory": Symlink("../op_api"),
    "op_impl/dangling": Symlink("missing/" + "x" * 200),
    "op_impl/absolute": Symlink("/usr/local/Ascend/x.so"),
}


def run_pack(source, output_directory, *flags, **options):
    result = run_cannpkg(
        "pack", source, *NAME_AND_VERSION_FLAGS, "--out", output_directory, *flags, **options
    )
    (path,) = output_directory.iterdir()
    assert result.stdout == f"{path}\n"
    return Package(source, path)


def read_manifest_metadata(vendor_directory):
    return parse_manifest((vendor_directory / "cannpkg.json").read_bytes()).metadata


@pytest.mark.parametrize(
    ("published", "compression", "operators"),
    [
        (VLLM_ASCEND, "gzip", {"ascend910b": 36}),
        (VLLM_ASCEND, "zstd", {"ascend910b": 36}),
        (MX_DRIVING, "gzip", {"ascend310p": 4, "ascend910_93": 95, "ascend910b": 95}),
    ],
    ids=["vllm-gzip", "vllm-zstd", "mx-gzip"],
)
def test_published_tree_is_installed_unchanged(published, compression, operators, tmp_path, prefix):
    package = run_pack(published.vendor, tmp_path / "out", "--compression", compression)
    assert package.path.name == f"demo_1_{'_'.join(operators)}_linux-x86_64.run"
    if HOST_ARCH == "x86_64":
        DASH.run_installer(package, prefix)
    else:
        DASH.run_command(package.path, f"--extract={prefix}")
        prefix /= "packages"
    vendor_directory = prefix / "vendors" / published.vendor.name
    assert read_vendor_entries(vendor_directory) == package.entries
    assert {
        soc: len(types) for soc, types in read_manifest_metadata(vendor_directory).operators.items()
    } == operators
    assert "/workspace" not in (vendor_directory / "bin/set_env.bash").read_text()


@pytest.fixture(scope="module")
def multipart_package(tmp_path_factory):
    """A package with `SPECIAL_ENTRIES`, large enough for its payload to have several parts."""
    directory = tmp_path_factory.mktemp("multipart")
    write_tree(SPECIAL_ENTRIES, directory / "vendors" / VENDOR)
    kernels = {f"op_impl/{n}/{n}.o": build_fake_library(n % 3) * 400 for n in range(4)}
    return make_package(
        directory, build_vendor_files() | kernels | {"large": build_fake_library(9, 5000) * 900}
    )


def test_symlinks_special_names_and_executables_are_preserved(
    toolset_shell, multipart_package, prefix, vendor_directory
):
    part_sizes = (
        multipart_package.path.read_bytes().split(b'part_sizes="')[1].split(b'"')[0].split()
    )
    assert len(part_sizes) > 2
    for _ in range(2):
        assert toolset_shell.run_installer(multipart_package, prefix).stderr == ""
        assert read_vendor_entries(vendor_directory) == multipart_package.entries
        assert multipart_package.entries.items() >= SPECIAL_ENTRIES.items()
    toolset_shell.run_command(multipart_package.path, f"--extract={prefix}/x")
    assert read_vendor_entries(prefix / "x/packages/vendors" / VENDOR) == multipart_package.entries
    toolset_shell.run_installer(multipart_package, prefix, "--uninstall")
    assert read_vendor_entries(vendor_directory) is None


def test_zstd_without_gzip_support_is_not_used(
    multipart_package, tmp_path, prefix, vendor_directory
):
    DASH.with_path_prefix(write_tool(tmp_path / "bin", "zstd", "exit 1")).run_installer(
        multipart_package, prefix
    )
    assert read_vendor_entries(vendor_directory) == multipart_package.entries


FILE_NAMES = st.text(
    st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1, max_size=40
)


@settings(max_examples=12)
@given(
    st.dictionaries(
        FILE_NAMES.filter(lambda name: name not in (".", "..")), st.binary(), max_size=9
    )
)
def test_arbitrary_names_and_contents_are_preserved(tmp_path_factory, busybox, files):
    directory = tmp_path_factory.mktemp("any")
    prefixed_files = {f"op_impl/{name}": data for name, data in files.items()}
    package = make_package(directory, {"op_api/x": ""} | prefixed_files)
    for shell in (DASH, busybox):
        shell.run_installer(package, directory / "prefix")
        assert read_vendor_entries(directory / "prefix/vendors" / VENDOR) == package.entries


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_installer_is_reproducible(multipart_package, tmp_path, compression):
    flag = f"--compression={compression}"
    first = run_pack(multipart_package.source, tmp_path / "first", flag)
    copy = shutil.copytree(
        multipart_package.source, tmp_path / "other path" / VENDOR, symlinks=True
    )
    run_program(
        "sh", "-c", 'chmod -R go= "$0" && find "$0" -exec touch -h -d 2001-01-01 {} +', copy
    )
    if not os.getuid():
        run_program("chown", "-Rh", "1234:1234", copy)
    single_core_wrapper = ("taskset", "-c", min(os.sched_getaffinity(0)))
    env = {"PYTHONPATH": CHECKOUT, "TZ": "Asia/Shanghai", "LC_ALL": "C"}
    run_program(
        *single_core_wrapper,
        *CANNPKG,
        "pack",
        ".",
        *NAME_AND_VERSION_FLAGS,
        "--out=..",
        flag,
        cwd=copy,
        env=env,
        umask=0o077,
    )
    assert (copy.parent / first.path.name).read_bytes() == first.path.read_bytes()


def test_source_date_epoch_sets_member_timestamps(package_v1, tmp_path):
    package = run_pack(package_v1.source, tmp_path, env={"SOURCE_DATE_EPOCH": 1700000000})
    assert "2023-11-14" in DASH.run_command(package.path, "--list", env={"TZ": "UTC"}).stdout


@pytest.mark.parametrize("subdirectory", ["", "vendors", f"vendors/{VENDOR}"])
def test_repacking_installed_tree_gives_identical_installer(
    package_v1, prefix, tmp_path, subdirectory
):
    DASH.run_installer(package_v1, prefix)
    package = run_pack(prefix / subdirectory, tmp_path / "out")
    assert package.path.read_bytes() == package_v1.path.read_bytes()


def test_manifest_describes_package(package_v1, prefix, vendor_directory):
    DASH.run_installer(package_v1, prefix)
    manifest = json.loads((vendor_directory / "cannpkg.json").read_text())
    expected_digest = File.from_path(vendor_directory / "version.info").sha256
    assert manifest.pop("files")["version.info"] == expected_digest
    assert manifest == {
        "format": 1,
        "name": "demo",
        "version": "1",
        "description": "",
        "vendor": VENDOR,
        "socs": ["ascend910b"],
        "arch": HOST_ARCH,
        "toolkit": {"kind": "cann", "version": "9.1.0"},
        "operators": {"ascend910b": ["Abs", "Add"]},
        "partial": False,
        "links": {},
    }


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"", "corrupt"),
        (b"[]", "corrupt"),
        (b'{"format": 1}', "corrupt"),
        (b'{"format": 2}', "Upgrade"),
    ],
)
def test_invalid_manifest_is_rejected(data, expected_message):
    with pytest.raises(CannpkgError, match=expected_message):
        parse_manifest(data)


@pytest.mark.parametrize(
    ("files", "expected_suffix"),
    [
        (
            {
                "op_proto/a.so": build_fake_library(0, arch=OTHER_ARCH),
                "op_impl/cpu/b.so": build_fake_library(0),
            },
            f"1_linux-{OTHER_ARCH}.run",
        ),
        ({f"{TBE}/kernel/ascend950/a.o": build_fake_library(0)}, "1_ascend950_linux-any.run"),
        (
            {"op_api/a.h": "", "cpu/lib64/a.so": build_fake_library(0)},
            f"1_cpu_linux-{HOST_ARCH}.run",
        ),
    ],
)
def test_installer_name_includes_socs_toolkit_and_architecture(tmp_path, files, expected_suffix):
    assert make_package(tmp_path, files).path.name == f"demo_{expected_suffix}"


def test_installer_name_marks_partial_build():
    metadata = PackageMetadata(
        "my-ops", "1", "", VENDOR, ("a", "b"), "aarch64", "cpu", "", {}, True
    )
    assert format_installer_name(metadata) == "my_ops_1_a_b_cpu_partial_linux-aarch64.run"


def test_only_wheel_writes_wheel(tmp_path):
    source = write_files(tmp_path / VENDOR, {f"{TBE}/kernel/ascend910b/a.o": "x"})
    assert run_pack(source, tmp_path / "out", "--only=wheel").path.suffix == ".whl"


@pytest.mark.parametrize(
    ("extra_entries", "flags", "status", "expected_message"),
    [
        ({}, ["--name=a$(b)"], 2, "the name"),
        ({}, ["--version=1\n2"], 2, "the version"),
        ({}, ["--out", f"{VENDOR}/out"], 2, "inside"),
        ({"op_api/out": Symlink("../../other")}, [], 1, "outside the vendor directory"),
        ({"bin": Symlink("/usr/bin")}, [], 1, "outside the destination directory"),
        ({f"{TBE}/config/a b": Directory()}, [], 2, "the SoC name"),
    ],
)
def test_invalid_tree_or_argument_is_rejected(
    tmp_path, extra_entries, flags, status, expected_message
):
    write_tree(extra_entries, write_files(tmp_path / VENDOR, build_vendor_files()))
    result = run_cannpkg(
        "pack", VENDOR, *NAME_AND_VERSION_FLAGS, *flags, status=status, cwd=tmp_path
    )
    assert expected_message in result.stderr and not list(tmp_path.rglob("*.run"))


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("missing", "does not exist"),
        ("a/op_api", "contains no vendor tree"),
        (".", "several vendors"),
        ("a,b", "the vendor name"),
    ],
)
def test_source_without_exactly_one_valid_vendor_is_rejected(tmp_path, source, expected_message):
    write_files(tmp_path, {"a/op_api/x": "", "a,b/op_api/x": ""})
    result = run_cannpkg("pack", source, *NAME_AND_VERSION_FLAGS, status=2, cwd=tmp_path)
    assert expected_message in result.stderr
