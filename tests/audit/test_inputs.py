"""`cannpkg check` on valid packages of every kind, and on invalid or corrupt input."""

import io
import json
import os
import shutil
import struct
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cann_bench_pkg.audit.report import audit_tree, check_paths
from cann_bench_pkg.formats import archive_limits, zip_reader
from cann_bench_pkg.util.file_tree import File, read_tree
from tests.audit.packages import (
    API_LIBRARY,
    INDEX_DIRECTORY,
    OPS_INFO,
    SUMMARY_INDEX,
    TILING_LIBRARY,
    compile_library,
    generate_importing_source,
    get_kernel_path,
    list_finding_codes,
    regenerate_manifest,
    truncate_file,
)
from tests.support import run_cannpkg, run_program, write_files

WHEEL_NAME = "tiny-1.0-py3-none-any.whl"


def test_sample_has_no_findings(sample_dist):
    report = json.loads(run_cannpkg("check", "--strict", "--json", sample_dist).stdout)
    assert sorted(package["kind"] for package in report["packages"]) == ["folder", "run", "wheel"]
    assert report["findings"] == []


def test_new_project_has_no_findings_and_audit_error_stops_build(tmp_path):
    project = tmp_path / "demo"
    build_arguments = ("build", project, "--soc=ascend910b", "--toolkit=cpu")
    run_cannpkg("init", project)
    run_cannpkg(*build_arguments)
    assert check_paths([project / "dist"]).findings == []
    assert "audit" not in run_cannpkg(*build_arguments).stderr

    original_dist = read_tree(project / "dist")
    library_table = '\n[tool.cannpkg.library]\nname = "opapi"\nsources = ["library"]\n'
    config = (project / "pyproject.toml").read_text() + library_table
    write_files(project, {"pyproject.toml": config, "library/one.cpp": "int one() { return 1; }"})
    assert "hides-libopapi" in run_cannpkg(*build_arguments, status=1).stderr
    assert read_tree(project / "dist") == original_dist


def test_installation_has_no_findings(sample_dist, tmp_path):
    for _ in range(2):
        run_program("sh", *sample_dist.glob("*.run"), f"--install-path={tmp_path}/it's here")
    report = check_paths([tmp_path])
    assert [vendor.name for vendor in report.packages[0].vendors] == ["custom_ops"]
    assert report.findings == []


def test_warning_fails_only_with_strict(vendor):
    (vendor / "\x1b[31m").symlink_to("nowhere")
    regenerate_manifest(vendor)
    assert run_cannpkg("check", vendor).stdout.endswith("0 errors, 1 warning, 0 notes\n")
    assert r"\x1b[31m links to nowhere" in run_cannpkg("check", "--strict", vendor, status=1).stdout


def test_official_installer_is_read_and_not_executed(vendor, tmp_path):
    staging_directory = tmp_path / "stage"
    installer = tmp_path / "custom_opp_ascend910_93.run"
    write_files(staging_directory, {"install.sh": f"touch {tmp_path}/ran"})
    (vendor / "cannpkg.json").unlink()
    truncate_file(get_kernel_path(vendor))
    shutil.move(vendor, staging_directory / "packages/vendors/custom_ops")
    run_program(
        "makeself",
        "--complevel",
        "1",
        "--nomd5",
        "--sha256",
        staging_directory,
        installer,
        "v",
        "sh install.sh",
    )
    assert list_finding_codes(installer) == ["kernel-damaged"]

    with zipfile.ZipFile(tmp_path / WHEEL_NAME, "w") as wheel:
        wheel.write(installer, f"tiny/{installer.name}")
    assert "kernel-damaged" in list_finding_codes(tmp_path / WHEEL_NAME)
    assert not (tmp_path / "ran").exists()


def test_missing_path_is_usage_error(tmp_path):
    assert (
        "no such file or directory" in run_cannpkg("check", tmp_path / "lost.whl", status=2).stderr
    )


def test_unreadable_path_does_not_stop_other_checks(sample_dist, tmp_path):
    invalid_paths = [
        shutil.copy(next(sample_dist.glob(kind)), tmp_path) for kind in ("*.run", "*.whl")
    ]
    for path in tmp_path.iterdir():
        truncate_file(path)
    write_files(tmp_path, {"notes.txt": "text", "empty.whl": "", "sources/op_api/a.cpp": ""})
    os.mkfifo(tmp_path / "pipe.run")
    invalid_paths += [
        str(tmp_path / name) for name in ("notes.txt", "empty.whl", "sources", "pipe.run")
    ]
    report = json.loads(
        run_cannpkg("check", "--json", *invalid_paths, sample_dist / "vendors", status=1).stdout
    )
    actual = [(finding["code"], finding["path"]) for finding in report["findings"]]
    assert actual == [("package-unreadable", path) for path in invalid_paths]
    assert len(report["packages"]) == 1


@pytest.mark.parametrize("name", ["../../outside", "/outside"])
def test_member_path_traversal_is_rejected(tmp_path, name):
    with zipfile.ZipFile(tmp_path / WHEEL_NAME, "w") as wheel:
        wheel.writestr(zipfile.ZipInfo(name), "x")
    with (tmp_path / "a.run").open("wb") as installer:
        installer.write(b'#!/bin/sh\nskip="2"\n')
        with tarfile.open(fileobj=installer, mode="w:gz") as archive:
            archive.addfile(tarfile.TarInfo(name))
    findings = check_paths([tmp_path]).findings
    assert [
        "would be written outside the destination directory" in finding.message
        for finding in findings
    ] == [
        True,
        True,
    ]


def test_symlink_out_of_tree_is_not_followed(vendor, tmp_path):
    (vendor / API_LIBRARY).rename(tmp_path / "real.so")
    (vendor / API_LIBRARY).symlink_to(tmp_path / "real.so")
    assert list_finding_codes(vendor) == ["library-missing", "link-broken"]


def test_input_over_limits_is_rejected_before_reading(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / WHEEL_NAME, "w") as wheel:
        wheel.writestr("large", "")
        wheel.filelist[0].file_size = 9 << 30
    oversized_vendor = write_files(tmp_path / "tree", {API_LIBRARY: ""})
    os.truncate(oversized_vendor / API_LIBRARY, 9 << 30)
    vendor_with_many_files = write_files(
        tmp_path / "many", {f"op_api/lib/{number}": "" for number in range(11)}
    )
    findings = check_paths([tmp_path / WHEEL_NAME, oversized_vendor]).findings
    monkeypatch.setattr(archive_limits, "MAX_MEMBERS", 10)
    findings += check_paths([vendor_with_many_files]).findings
    assert ["more than cannpkg reads" in finding.message for finding in findings] == [True] * 3


def test_wheel_extracted_to_disk_has_same_report(sample_dist, monkeypatch):
    in_memory_report = check_paths(sample_dist.glob("*.whl"))
    monkeypatch.setattr(zip_reader, "_MAX_IN_MEMORY_BYTES", 0)
    assert check_paths(sample_dist.glob("*.whl")) == in_memory_report


def create_mutation_strategy(original):
    """Create a strategy that replaces a few byte ranges of `original`."""

    def apply_edits(edits):
        mutated = bytearray(original)
        for offset, length, replacement in edits:
            mutated[offset : offset + length] = replacement
        return bytes(mutated)

    range_edits = st.tuples(st.integers(0, len(original)), st.integers(0, 8), st.binary(max_size=8))
    integers = st.integers(0, 2**32 - 1).map(struct.Struct("<I").pack)
    field_edits = st.tuples(st.integers(0, len(original)), st.just(4), integers)
    return st.lists(range_edits | field_edits, min_size=1, max_size=4).map(apply_edits)


DIST_INFO = {
    "METADATA": b"Name: tiny\nVersion: 1.0\nRequires-Dist: torch>=2.1,<3; os_name == 'posix'\n",
    "WHEEL": b"Tag: py3-none-manylinux_2_17_x86_64\n",
    "RECORD": b'"tiny/a.py",sha256=AA,3\n',
}


def build_minimal_wheel(compression, files=DIST_INFO):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(f"tiny-1.0.dist-info/{name}"), content, compression)
    return data.getvalue()


@settings(max_examples=200)
@given(
    st.one_of(
        [
            create_mutation_strategy(build_minimal_wheel(compression))
            for compression in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2)
        ]
    )
)
def test_mutated_zip_never_passes_or_raises(tmp_path_factory, data):
    directory = write_files(tmp_path_factory.getbasetemp() / "changed", {WHEEL_NAME: data})
    assert not check_paths([directory / WHEEL_NAME]).is_passing()


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    return compile_library(
        tmp_path_factory.mktemp("torch") / "_C.so", generate_importing_source("_ZN3c101fERKSs")
    )


@settings(max_examples=150)
@given(
    st.fixed_dictionaries(
        {name: create_mutation_strategy(text) for name, text in DIST_INFO.items()}
    )
)
def test_mutated_metadata_does_not_abort_audit(extension, files):
    wheel = build_minimal_wheel(zipfile.ZIP_STORED, {**files, "_C.so": extension.read_bytes()})
    assert "record-mismatch" in list_finding_codes(
        write_files(extension.parent, {WHEEL_NAME: wheel}) / WHEEL_NAME
    )


@pytest.fixture(scope="module")
def tree(sample_dist):
    return read_tree(sample_dist / "vendors/custom_ops")


@given(data=st.data())
def test_mutated_file_is_reported(tree, data):
    path = data.draw(
        st.sampled_from([API_LIBRARY, TILING_LIBRARY, "op_api/include/aclnn_add.h", "set_env.sh"])
    )
    content = tree[path].read_bytes()
    mutated = File.from_content(
        data.draw(create_mutation_strategy(content[:4000])) + content[4000:]
    )
    findings = audit_tree({**tree, path: mutated}, "custom_ops")
    assert findings or mutated.sha256 == tree[path].sha256 or path == "set_env.sh"


JSON_VALUES = st.sampled_from(
    [None, True, 1, "", "x", "../x", "\ud800", [], [1], [[]], {}, {"a": 1}]
)


@settings(max_examples=150)
@given(data=st.data())
def test_json_with_unexpected_structure_is_reported(tree, data):
    metadata_path = min(path for path in tree if "/cumprod/Cumprod_" in path)
    path = data.draw(
        st.sampled_from(
            [OPS_INFO, SUMMARY_INDEX, f"{INDEX_DIRECTORY}/add.json", metadata_path, "cannpkg.json"]
        )
    )
    document = json.loads(tree[path].read_bytes())
    # Descend to a random node, and replace it with a value of a random type.
    container = document
    while True:
        keys = list(container if isinstance(container, dict) else range(len(container)))
        key = data.draw(st.sampled_from(keys))
        child = container[key]
        has_children = child and isinstance(child, dict | list)
        if not has_children or data.draw(st.integers(0, 4)) == 0:
            break
        container = child
    container[key] = data.draw(JSON_VALUES)
    findings = audit_tree({**tree, path: File.from_content(json.dumps(document))}, "custom_ops")
    assert path == "cannpkg.json" or findings[0].severity == "error"
