"""Each toolkit failure produces a message, preserves dist/ and leaves no cache entry."""

import json
import shutil

from cann_bench_pkg.util.file_tree import read_tree
from cann_bench_pkg.vendor_tree.layout import TBE_DIRECTORY
from tests.fake_cann import generate_plain_operator
from tests.support import run_cannpkg, write_files

KERNEL_FAILED_MESSAGE = "kernel Add float16,float16 ascend910b failed"
MESSAGES_BY_KERNEL_FAILURE_MODE = frozendict(
    {
        "no-output": ["status 0", "did not write Add_"],
        "compile-error": ["csrc/ops/add/op_kernel/add.cpp:1:1: error"],
        "fail": ["opc exited with status 1"],
        "truncate": ["does not match the sha256"],
        "truncate-json": [".json is truncated"],
        "wrong-name": ["describes another kernel"],
        "kill": ["memory", "-j"],
        "no-tiling-library": ["An OSError occurred", "REGISTER_TILING_DATA_CLASS"],
        "import-error": ["No module named 'decorator'", "(from CANNPKG_PYTHON)", "--python"],
        "no-tiling-key": ["exited with status 1", "None of the given tiling keys"],
    }
)
GENERATOR_FAILURE_CASES = [
    ("op_build", "fail", "op_build exited with status 1"),
    ("op_build", "no-output", "its ops-info is missing or empty"),
    ("op_build", "truncate", "The definition of Add is incomplete"),
    ("generator", "fail", "RejectedCallError: injected generator failure"),
    ("generator", "no-output", "did not write add.py"),
]


def assert_build_fails_and_preserves_dist(project, *expected_fragments, status=1):
    original_dist = read_tree(project.directory / "dist")
    message = project.run_build(status=status).stderr
    assert all(fragment in message for fragment in expected_fragments), message
    assert read_tree(project.directory / "dist") == original_dist


def test_kernel_driver_failure_is_reported_and_not_cached(make_project):
    project = make_project()
    project.write_files(generate_plain_operator("Add", ["float16"]))
    project.run_build()
    project.replace_text("csrc/ops/add/op_kernel/add.h", "2", "3")
    for failure_mode, expected_fragments in MESSAGES_BY_KERNEL_FAILURE_MODE.items():
        project.toolkit.configure(failure_modes={"opc": failure_mode})
        assert_build_fails_and_preserves_dist(project, KERNEL_FAILED_MESSAGE, *expected_fragments)
    project.toolkit.configure(failure_modes={})
    assert project.build_and_get_compiled_ops() == {"Add"}


def test_op_build_or_generator_failure_is_reported_and_not_cached(make_project):
    project = make_project()
    project.run_build()
    project.write_files(generate_plain_operator("Add", ["int32"]))
    for tool, failure_mode, expected_message in GENERATOR_FAILURE_CASES:
        project.toolkit.configure(failure_modes={tool: failure_mode})
        assert_build_fails_and_preserves_dist(project, expected_message)
    project.toolkit.configure(failure_modes={})
    assert project.build_and_get_compiled_ops() == {"Add"}


def test_project_errors_are_reported_and_preserve_dist(make_project):
    project = make_project(release="8.1")  # Its driver exits with status 0 after a compile error.
    project.run_build()

    project.write_files({"csrc/ops/add/op_kernel/add.h": "#error no such type\n"})
    assert_build_fails_and_preserves_dist(
        project, "kernel Add", "status 0", "\ncsrc/ops/add/op_kernel/add.h:1:2: error"
    )

    project.write_files(generate_plain_operator("Add"))
    project.replace_text(
        "csrc/ops/add/op_host/add_tiling.cpp",
        "void",
        "int Undefined(); int value = Undefined(); void",
    )
    assert_build_fails_and_preserves_dist(project, "undefined symbol", "host.libraries")

    project.write_files(generate_plain_operator("Add", socs=["ascend310p"]))
    assert_build_fails_and_preserves_dist(project, "declare none of the SoCs", status=2)

    project.write_files(generate_plain_operator("Add"))
    for flag in ("-DSIZES=1,2", "--tiling_key=a", "--input-param-file=x.json"):
        project.write_settings(f'kernel.flags = ["{flag}"]')
        assert_build_fails_and_preserves_dist(project, flag, "of Add", status=2)


def test_variant_without_selected_tiling_keys_is_skipped_with_message(make_project):
    project = make_project(
        settings='kernel.flags = ["--tiling_key=1"]', failure_modes={"opc": "no-tiling-key"}
    )
    assert "skipped kernel Add float16,float16 ascend910b" in project.run_build().stderr
    assert (
        len(list((project.vendor_directory / TBE_DIRECTORY).glob("kernel/ascend910b/add/*.o"))) == 1
    )


def test_missing_or_incomplete_toolkit_is_reported(make_project, tmp_path):
    project = make_project()

    def get_build_error(*arguments, status=1, **env):
        result = run_cannpkg(
            "build", project.directory, "--soc=A2", *arguments, env=env, status=status
        )
        return result.stderr

    message = get_build_error(ASCEND_HOME_PATH=tmp_path)
    assert "no CANN toolkit was found" in message
    assert "--toolkit=cpu" in message
    assert "is not a CANN toolkit" in get_build_error(f"--toolkit={tmp_path}", status=2)
    (project.toolkit.root / "tools/opbuild/op_build").unlink()
    assert "has no op_build" in get_build_error(ASCEND_CANN_PACKAGE_PATH=project.toolkit.root)
    assert not (project.directory / "dist").exists()


def test_build_check_and_doctor_use_the_same_release_name(make_project, tmp_path):
    project = make_project(release="8.1")  # Its compiler version is 7.7.0.1.238.
    assert json.loads(project.run_build().stdout)["toolkit"]["version"] == "8.1.RC1"
    assert "CANN 8.1.RC1" in run_cannpkg("check", project.vendor_directory, status=None).stdout

    def run_doctor(cann_root):
        env = {"ASCEND_HOME_PATH": cann_root, "ASCEND_CUSTOM_OPP_PATH": project.vendor_directory}
        return run_cannpkg("doctor", env={**env, "SOC_VERSION": "ascend910b"}, status=1).stdout

    newer_root = write_files(tmp_path / "newer", {"compiler/version.info": "Version=9.1.0\n"})
    assert "Built with CANN 8.1.RC1, running 9.1.0" in run_doctor(newer_root)
    (project.vendor_directory / "cannpkg.json").unlink()
    (project.vendor_directory / "version.info").write_text("custom_opp_compiler_version=9.1.0\n")
    assert "Built with CANN 9.1.0, running 8.1.RC1" in run_doctor(project.toolkit.root)


def test_missing_ops_package_is_reported(make_project):
    project = make_project()
    shutil.rmtree(project.toolkit.root / "include/aclnn_kernels")
    project.write_files(
        {"csrc/ops/add/op_host/helper.cpp": '#include "aclnn_kernels/contiguous.h"\n'}
    )
    assert "come with CANN's ops package" in project.run_build(status=1).stderr
