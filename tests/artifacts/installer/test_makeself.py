"""Reading .run files that cannpkg or makeself wrote."""

import gzip
import tarfile

import pytest

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.formats.archive_limits import MAX_BYTES
from cann_bench_pkg.formats.makeself import read_makeself_archive
from cann_bench_pkg.util.file_tree import (
    Directory,
    File,
    Symlink,
    prefix_paths,
    read_tree,
    write_tree,
)
from tests.artifacts.installer.support import (
    DASH,
    VENDOR,
    Package,
    build_vendor_files,
    make_package,
    read_vendor_entries,
)
from tests.support import run_cannpkg, run_program, write_files

PAYLOAD_ROOT = f"packages/vendors/{VENDOR}"


@pytest.fixture
def official_directory(tmp_path):
    """The directory that CANN's build passes to makeself."""
    directory = write_files(tmp_path / "official", {"install.sh": f"touch {tmp_path}/ran\n"})
    vendor_directory = write_files(
        directory / PAYLOAD_ROOT, build_vendor_files() | {"framework/x.so": "", "op_impl/cpu/y": ""}
    )
    write_tree(
        {"a": Symlink("op_api"), "b": Directory(), "c": File.from_content("", executable=True)},
        vendor_directory,
    )
    (vendor_directory / "hard").hardlink_to(vendor_directory / "version.info")
    return directory


def run_makeself(directory, path, *flags):
    run_program("makeself", "--quiet", *flags, directory, path, "version:1.0", "./install.sh")
    return path


def test_pack_copies_official_installer_without_executing_it(
    official_directory, tmp_path, prefix, vendor_directory
):
    flags = ("--gzip", "--complevel", "4", "--nomd5", "--sha256", "--tar-format", "posix")
    source = run_makeself(official_directory, tmp_path / "official.run", *flags)
    result = run_cannpkg("pack", source, "--name=a", "--version=1", "--out", tmp_path / "out")
    DASH.run_installer(Package(official_directory, result.stdout.strip()), prefix)
    assert read_vendor_entries(vendor_directory) == read_vendor_entries(
        official_directory / PAYLOAD_ROOT
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("compression", ["--nocomp", "--zstd", "--bzip2", "--xz"])
def test_other_makeself_compressions_are_read(official_directory, tmp_path, compression):
    path = run_makeself(official_directory, tmp_path / "x.run", compression)
    assert read_makeself_archive(path, tmp_path / "scratch") == read_tree(official_directory)


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_cannpkg_installer_is_read(tmp_path, compression):
    package = make_package(tmp_path, compression=compression)
    actual_entries = read_makeself_archive(package.path, tmp_path / "scratch")
    assert actual_entries.items() > prefix_paths(PAYLOAD_ROOT, package.entries).items()
    assert actual_entries[f"{PAYLOAD_ROOT}/version.info"].read_bytes().endswith(b"9.1.0\n")


@pytest.mark.parametrize(
    ("corrupt_data", "expected_message"),
    [
        (lambda data: data[:-1], "bytes follow its script"),
        (lambda data: data[:-20] + bytes(20), "sha256 mismatch in the payload"),
        (lambda data: data.replace(b"vendor=demo", b"vendor=memo"), "checksum of its script"),
        (lambda data: b"", "not a makeself archive"),
    ],
)
def test_corrupt_installer_is_rejected(package_v1, tmp_path, corrupt_data, expected_message):
    (tmp_path / "x.run").write_bytes(corrupt_data(package_v1.path.read_bytes()))
    with pytest.raises(CannpkgError, match=f"x.run: .*{expected_message}"):
        read_makeself_archive(tmp_path / "x.run", tmp_path / "scratch")


def build_tar_header(name, member_type=tarfile.REGTYPE, **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"type": member_type, **fields}.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("archive", "expected_message"),
    [
        (build_tar_header("../x"), "outside the destination directory"),
        (build_tar_header("/x"), "outside the destination directory"),
        (
            build_tar_header("a", tarfile.SYMTYPE, linkname="..") + build_tar_header("a/x"),
            "outside the destination directory",
        ),
        (
            build_tar_header("a", tarfile.LNKTYPE, linkname="../x"),
            "outside the destination directory",
        ),
        (build_tar_header("a", tarfile.LNKTYPE, linkname="b"), "link to nothing"),
        (build_tar_header("a", tarfile.FIFOTYPE), "not a file, directory or link"),
        (build_tar_header("a", size=MAX_BYTES + 1), "more than 8 GiB"),
        (build_tar_header("a", tarfile.GNUTYPE_LONGNAME, size=1 << 30), "header is too large"),
        (build_tar_header("a") + bytes(2 << 20), "too large, or missing"),
        (build_tar_header("a", size=5000), "corrupt"),
        (b"not a tar" * 100, "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_tar_archive_is_rejected(tmp_path, archive, expected_message):
    (tmp_path / "x.run").write_bytes(
        b'#!/bin/sh\nskip="2"\n' + gzip.compress(archive + bytes(1024))
    )
    with pytest.raises(CannpkgError, match=expected_message):
        read_makeself_archive(tmp_path / "x.run", tmp_path / "deep/scratch")
    assert not (tmp_path / "deep/x").exists()
