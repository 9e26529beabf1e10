import json

import pytest

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.release.release_directory import require_replaceable_directory
from cann_bench_pkg.util.file_tree import File, read_tree
from tests.fake_cann import make_toolkit, write_plain_project
from tests.soc.fake_devices import create_fake_npu_smi, format_device_table, format_echo_command
from tests.support import TARGET_SITE_PACKAGES, run_cannpkg, run_program, write_files

SMOKE_CONFIG = """
[tool.cannpkg.smoke.cases]
print_env.command = ["sh", "-c", 'echo "test pass: $SOC_VERSION $ASCEND_CUSTOM_OPP_PATH"']
"""
CPU_FLAGS = ("--soc=ascend910b", "--toolkit=cpu")


@pytest.fixture
def demo_project(tmp_path):
    run_cannpkg("init", tmp_path / "demo")
    return tmp_path / "demo"


@pytest.fixture(scope="module")
def toolkit_flag(tmp_path_factory):
    return f"--toolkit={make_toolkit(tmp_path_factory.mktemp('cann')).root}"


@pytest.fixture
def project(tmp_path):
    write_plain_project(tmp_path / "project", ("Add",), SMOKE_CONFIG)
    return tmp_path / "project"


def read_release_record(project):
    record = json.loads((project / "release/release.json").read_text())
    return record, {step["name"]: step["result"] for step in record["steps"]}


def run_git(project, *args):
    author_options = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    return run_program("git", *author_options, *args, cwd=project).stdout.strip()


def test_release_tests_installed_artifacts_and_rejects_incorrect_kernel(demo_project):
    run_git(demo_project, "init")
    run_git(demo_project, "add", ".")
    run_git(demo_project, "commit", "-m", "Start")
    run_cannpkg("release", demo_project, *CPU_FLAGS)

    record, steps = read_release_record(demo_project)
    commit = run_git(demo_project, "rev-parse", "@")
    assert (record["commit"], record["uncommitted_changes"]) == (commit, False)
    assert (record["toolkit"]["kind"], record["socs"]) == ("cpu", ["ascend910b"])
    assert set(steps.values()) == {"passed"}
    assert {"smoke the .run on ascend910b", "smoke the wheel on ascend910b"} < steps.keys()
    process = run_program("sha256sum", "--check", "SHA256SUMS", cwd=demo_project / "release")
    assert process.stdout.count(": OK") == 3
    assert not run_git(demo_project, "status", "--porcelain")

    previous_release = read_tree(demo_project / "release")
    kernel = demo_project / "csrc/ops/add_custom/op_kernel/add_custom.cpp"
    kernel.write_text(kernel.read_text().replace(" Add(", " Sub("))
    process = run_cannpkg("release", demo_project, *CPU_FLAGS, status=1)
    error = process.stderr.partition("cannpkg: error")[2]
    assert "`smoke the .run on ascend910b` failed" in error
    assert "add_custom: run" in error
    assert read_tree(demo_project / "release") == previous_release


def test_step_that_needs_missing_device_is_recorded_as_not_run(project, toolkit_flag, tmp_path):
    env_without_device = create_fake_npu_smi(tmp_path, {}) | {"SOC_VERSION": "ascend910b"}
    run_cannpkg("release", project, "--soc=ascend910b", toolkit_flag, env=env_without_device)
    record, steps = read_release_record(project)
    skipped_steps = [name for name, result in steps.items() if result == "not run"]
    assert skipped_steps == ["smoke the .run on ascend910b", "import the wheel", "smoke the wheel"]
    assert record["commit"] is None

    write_files(project, {"build/release/check/notes.txt": "user data"})
    (project / "release").chmod(0o700)
    env_with_a3_device = create_fake_npu_smi(
        tmp_path, {"info": format_echo_command(format_device_table((0, 0, "Ascend910_9391")))}
    )
    run_cannpkg(
        "release", project, "--soc=ascend910b,ascend910_93", toolkit_flag, env=env_with_a3_device
    )
    _, steps = read_release_record(project)
    assert steps["smoke the .run on ascend910b"] == "not run"
    assert steps["smoke the .run on ascend910_93"] == "passed"
    assert len(list((project / "release").iterdir())) == 4
    assert (project / "release").stat().st_mode & 0o777 == 0o700
    log_directory = project / "build/release"
    assert (log_directory / "check/notes.txt").exists()
    assert (
        "/installed/vendors/"
        in (log_directory / "smoke-the-run-on-ascend910_93/print_env.log").read_text()
    )
    target_directory = f"/{TARGET_SITE_PACKAGES.parent.name}/site-packages/"
    assert (
        target_directory
        in (log_directory / "smoke-the-wheel-on-ascend910_93/print_env.log").read_text()
    )


def test_non_reproducible_build_fails_release(project, toolkit_flag, tmp_path):
    env = create_fake_npu_smi(tmp_path, {}) | {"CXXFLAGS": "-Wl,--build-id=uuid"}
    process = run_cannpkg("release", project, "--soc=910b", toolkit_flag, env=env, status=1)
    assert "a second build produced different bytes" in process.stderr
    assert "libcust_opmaster_rt2.0.so" in process.stderr
    assert not (project / "release").exists()


def test_project_without_smoke_case_is_rejected(tmp_path):
    write_plain_project(tmp_path)
    assert "has no smoke case" in run_cannpkg("release", tmp_path, *CPU_FLAGS, status=1).stderr


def test_directory_with_user_files_is_not_replaced(project):
    write_files(project, {"release/notes.txt": "user data"})
    assert "contains notes.txt" in run_cannpkg("release", project, *CPU_FLAGS, status=2).stderr
    assert (project / "release/notes.txt").read_text() == "user data"


@pytest.mark.parametrize(
    ("command", "package_name", "expected_name"),
    [
        (":", "other", "demo.run"),
        ("echo signature >>demo.run", "demo", "demo.run"),
        ("echo >>release.json", "demo", "release.json"),
        ("echo >notes; sha256sum notes >>SHA256SUMS", "demo", "notes"),
        ("rm demo.run; mkdir demo.run", "demo", "demo.run"),
    ],
)
def test_edited_release_or_other_package_is_not_replaced(
    tmp_path, command, package_name, expected_name
):
    record = {"name": "demo", "artifacts": {"demo.run": File.from_content("1").sha256}}
    write_files(tmp_path, {"demo.run": "1", "release.json": json.dumps(record)})
    run_program("sh", "-c", "sha256sum demo.run release.json >SHA256SUMS", cwd=tmp_path)
    require_replaceable_directory(tmp_path, "Demo")
    run_program("sh", "-ec", command, cwd=tmp_path)
    with pytest.raises(UsageError, match=expected_name):
        require_replaceable_directory(tmp_path, package_name)


def test_audit_warning_fails_release_unless_allowed(project, toolkit_flag, tmp_path):
    env = create_fake_npu_smi(tmp_path, {}) | {"CXXFLAGS": "-Wl,-rpath,relative/lib"}
    process = run_cannpkg("release", project, "--soc=910b", toolkit_flag, env=env, status=1)
    assert "warning runpath-unsafe" in process.stderr
    assert not (project / "release").exists()
    run_cannpkg("release", project, "--soc=910b", toolkit_flag, "--allow=runpath-unsafe", env=env)
    assert read_release_record(project)[0]["steps"][1]["detail"] == "allowed runpath-unsafe"
