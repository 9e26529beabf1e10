"""dist/ after builds that succeed, fail, are killed or run concurrently."""

import itertools
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cann_bench_pkg.artifacts.dist_directory.publish import publish_artifacts
from cann_bench_pkg.util.file_tree import File, read_tree
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
from tests.artifacts.installer.dist_build import publish_build
from tests.artifacts.installer.support import VENDOR, take_snapshot
from tests.support import CHECKOUT, run_program, write_files

USER_FILES = {
    ".gitignore": "*",
    "old.run": "x",
    "vendors/other/x": "x",
    f"vendors/{VENDOR}/notes": "x",
}
INSTALLER_NAME = "demo_1_ascend910b_linux-x86_64.run"
WHEEL_NAME = "demo-1+ascend910b-py3-none-any.whl"


def read_dist_entries(directory):
    entries = read_tree(directory)
    return {path: entry for path, entry in entries.items() if not path.startswith(".cannpkg")}


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "dist"


@pytest.fixture
def build_reference(tmp_path_factory):
    """Return a function that builds into a directory with only `files`, and reads the result."""

    def build_reference(version, files=USER_FILES, **options):
        directory = write_files(tmp_path_factory.mktemp("fresh"), files)
        publish_build(directory, version, **options)
        return read_dist_entries(directory)

    return build_reference


def test_dist_contains_artifacts_checksums_and_vendor_tree(dist):
    artifacts = publish_build(dist, "1")
    assert [(a.kind, a.path.name, a.size) for a in artifacts] == [
        ("run", INSTALLER_NAME, 4),
        ("wheel", WHEEL_NAME, 4),
    ]
    assert run_program("sha256sum", "-c", "SHA256SUMS", cwd=dist).stdout.count("OK") == 2
    names = {path.name for path in dist.glob("[!.]*")}
    assert names == {INSTALLER_NAME, WHEEL_NAME, "SHA256SUMS", "set_env.sh", "vendors"}


@pytest.mark.parametrize("shell", [["bash"], ["zsh"], ["dash"], ["busybox", "sh"]], ids="".join)
@pytest.mark.parametrize("script", ["set_env.sh", f"vendors/{VENDOR}/bin/set_env.bash"])
def test_set_env_works_after_dist_is_moved(dist, tmp_path, shell, script):
    publish_build(dist, "1")
    moved = dist.rename(tmp_path / "a b")
    command = f'. "a b/{script}"; echo "$ASCEND_CUSTOM_OPP_PATH"'
    result = run_program(*shell, "-euc", command, cwd=tmp_path, env={"CANNPKG_CXX_ABI": 1})
    assert result.stdout == f"{moved}/vendors/{VENDOR}\n"


@pytest.mark.parametrize("vendor", [VENDOR, "renamed"])
@pytest.mark.parametrize("user_files", [{}, USER_FILES], ids=["no user files", "user files"])
def test_build_removes_only_previous_build_files(dist, build_reference, vendor, user_files):
    publish_build(dist, "1", swap=File.from_content("a file, then a directory"))
    write_files(dist, user_files)
    publish_build(dist, "2", vendor=vendor, **{"swap/x": File.from_content("")})
    assert read_dist_entries(dist) == build_reference(
        "2", user_files, vendor=vendor, **{"swap/x": File.from_content("")}
    )


def test_build_without_vendor_tree_publishes_only_wheel(dist):
    publish_build(dist, "1")
    metadata = PackageMetadata("demo", "2", "", VENDOR, (), "x86_64", "cann", "9", {})
    publish_artifacts(dist, {}, metadata, {"demo_2.whl": File.from_content("2")}, "2")
    assert read_dist_entries(dist).keys() == {"demo_2.whl", "SHA256SUMS"}


def test_other_artifact_kind_is_kept_only_if_inputs_match(dist):
    publish_build(dist, "1", ["run"])
    assert [a.kind for a in publish_build(dist, "1", ["whl"])] == ["run", "wheel"]
    assert run_program("sha256sum", "-c", "SHA256SUMS", cwd=dist).stdout.count("OK") == 2
    publish_build(dist, "2", ["whl"])
    assert [path.suffix for path in dist.glob("demo*")] == [".whl"]
    next(dist.glob("*.whl")).unlink()
    assert [a.kind for a in publish_build(dist, "2", ["run"])] == ["run"]


def test_unchanged_build_reads_and_writes_no_file(dist, monkeypatch):
    publish_build(dist, "1")
    before = {path: path.lstat().st_ctime_ns for path in (dist, *dist.rglob("*"))}
    monkeypatch.delattr(File, "from_path")
    publish_build(dist, "1")
    assert {path: path.lstat().st_ctime_ns for path in before} == before


@pytest.mark.parametrize(
    "modification",
    [
        "rm *.run SHA256SUMS",
        f"rm {WHEEL_NAME}; mkdir {WHEEL_NAME}",
        "chmod -x set_env.sh",
        "rm -r vendors",
        "cd vendors/*; rm -r op_api cxx_abi_0 link",
        "cd vendors/*; rm version.info; mkdir -p version.info/empty",
        "echo invalid >.cannpkg-record; rm set_env.sh",
    ],
)
def test_deleted_build_files_are_restored(dist, build_reference, modification):
    publish_build(dist, "1")
    run_program("bash", "-ec", modification, cwd=dist)
    publish_build(dist, "1")
    assert read_dist_entries(dist) == build_reference("1", {})


def test_previous_build_files_are_inferred_without_record(dist, build_reference):
    publish_build(write_files(dist, USER_FILES), "1")
    (dist / ".cannpkg-record").unlink()
    publish_build(dist, "2")
    assert read_dist_entries(dist) == build_reference("2")


def test_failed_build_changes_nothing(dist, tmp_path):
    publish_build(dist, "1")
    before = take_snapshot(dist)
    with pytest.raises(FileNotFoundError):
        publish_build(dist, "2", missing=File("0" * 64, 1, tmp_path / "missing"))
    assert take_snapshot(dist) == before


def test_concurrent_builds_leave_one_consistent_result(dist, build_reference):
    valid_trees = [build_reference(version, {}) for version in "12"]
    for _ in range(5):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda version: publish_build(dist, version), "1212"))
        assert read_dist_entries(dist) in valid_trees


def test_kill_at_any_step_leaves_complete_files_and_next_build_recovers(dist, build_reference):
    old_tree, new_tree, final_tree = map(build_reference, "123")
    for step in itertools.count():
        shutil.rmtree(dist, ignore_errors=True)
        publish_build(write_files(dist, USER_FILES), "1")
        argv = (sys.executable, "-m", "tests.artifacts.installer.dist_build", dist, step)
        status = run_program(*argv, cwd=CHECKOUT, status=None).returncode
        if status != -signal.SIGKILL:
            break
        actual_entries = read_dist_entries(dist)
        assert actual_entries.items() <= old_tree.items() | new_tree.items()
        assert all(len(list(dist.glob(f"demo*.{kind}"))) <= 1 for kind in ("run", "whl"))
        assert "SHA256SUMS" not in actual_entries or actual_entries in (old_tree, new_tree)
        publish_build(dist, "3")
        assert read_dist_entries(dist) == final_tree and len(list(dist.glob(".cannpkg*"))) == 1
    assert status == 0 and step > 8
