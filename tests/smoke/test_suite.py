"""Discovery and configuration of each kind of smoke case."""

import pytest

from cann_bench_pkg.util.file_tree import read_tree
from tests.smoke.case_fixtures import PRINT_SUCCESS, generate_case, run_smoke
from tests.support import run_cannpkg, write_files

GENERATOR_SCRIPT = """
import pathlib, sys, case_data
pathlib.Path("output").mkdir()
pathlib.Path("../new-file").write_text("new")
pathlib.Path("input").write_text(" ".join(sys.argv[1:]) or case_data.INPUT)
pathlib.Path("output/golden.bin").write_text("42")
"""
VERIFIER_SCRIPT = "import sys; sys.exit(open(sys.argv[1]).read() != open(sys.argv[2]).read())"
DOUBLING_PROGRAM = """
#include <stdio.h>
int main() {
    int number = 0;
    fscanf(fopen("input", "r"), "%d", &number);
    fprintf(fopen("output/output.bin", "w"), "%d", 2 * number);
}
"""


def generate_argv_check(*arguments):
    return f"import sys; assert sys.argv[1:] == {list(arguments)}, sys.argv"


def test_standard_case_passes_without_modifying_its_sources(tmp_path):
    files = {
        "算子 a/CMakeLists.txt": "project(a C)\nadd_executable(demo main.c)",
        "算子 a/main.c": DOUBLING_PROGRAM,
        "算子 a/scripts/gen_data.py": GENERATOR_SCRIPT,
        "算子 a/scripts/case_data.py": "INPUT = '21'",
        "算子 a/scripts/verify_result.py": VERIFIER_SCRIPT,
    }
    original_tree = read_tree(write_files(tmp_path / "examples", files))
    run_smoke(tmp_path, {})
    assert (tmp_path / "result_devkit.txt").read_text() == "算子 a pass\n"
    assert read_tree(tmp_path / "examples") == original_tree


def test_every_kind_of_case_can_be_configured(tmp_path):
    files = {
        **generate_case(
            "flags",
            f"[ '@N@ @A@' = '4 dav-3510' ] && {PRINT_SUCCESS}",
            generator=generate_argv_check("-n=4"),
        ),
        **generate_case("outputs", verifier=generate_argv_check("o1", "g1", "o2", "g2")),
        **generate_case("no-arguments", verifier=generate_argv_check()),
        **generate_case("other", program="bin/add", cmake="file(COPY run DESTINATION .)"),
        **generate_case("cpu", f"[ @CMAKE_ASC_RUN_MODE@ = cpu ] && {PRINT_SUCCESS}"),
        **generate_case(
            "wrapped", f'[ "$WRAPPED $1" = "yes $(cat ../argument)" ] && {PRINT_SUCCESS}'
        ),
        **generate_case("custom-marker", "echo result is correct"),
        **generate_case("skipped", "exit 1"),
        **generate_case("twice", f"[ -n '@N@' ] && {PRINT_SUCCESS}"),
        "wrapped/argument": "a; $(b)",
        "check.sh": 'echo "check pass on $1"; touch new-file',
    }
    write_files(tmp_path / "examples", {"other/run": "#!/bin/sh\nexit 1"})
    (tmp_path / "examples/other/run").chmod(0o755)
    config = """
        [tool.cannpkg.smoke.cases]
        flags = { cmake-args = ["-DN=4", "-DA={npu_arch}"], generator-args = ["-n=4"] }
        outputs.verifier-args = ["o1", "g1", "o2", "g2"]
        no-arguments.verifier-args = []
        other.executable = "add"
        cpu.mode = "cpu"
        wrapped = { wrapper = ["env", "WRAPPED=yes"], args = ["a; $(b)"] }
        custom-marker.success = "is correct$"
        skipped.skip-socs = ["A5"]
        twice-1 = { dir = "twice", cmake-args = ["-DN=1"] }
        twice-2 = { dir = "twice", cmake-args = ["-DN=2"] }
        plain = { command = ["sh", "check.sh", "{soc}"], success = "on ascend950" }
    """
    process, results = run_smoke(
        tmp_path, files, config=config, env={"SOC_VERSION": "Ascend950PR_9579"}
    )
    assert results.pop("skipped") == "skip (ascend950)"
    assert set(results.values()) == {"pass"}
    assert len(results) == 10
    assert "Skipped: 1" in process.stdout
    assert not (tmp_path / "examples/new-file").exists()


def test_soc_is_detected_only_for_cases_that_need_it(tmp_path):
    files = {
        **generate_case("any", cmake="# NPU_ARCH is only mentioned"),
        **generate_case(
            "arch", f"[ @NPU_ARCH@ = dav-2002 ] && {PRINT_SUCCESS}", cmake="message(${NPU_ARCH})"
        ),
    }
    process, results = run_smoke(tmp_path, files, status=1, env={"SOC_VERSION": "invalid"})
    assert results == {"any": "pass", "arch": "fail (error detected)"}
    assert "unknown SoC 'invalid'" in process.stderr
    run_smoke(tmp_path, files, "--soc=310p")


def test_cases_are_outermost_cmake_directories_named_by_path(tmp_path):
    files = {
        "CMakeLists.txt": "add_subdirectory(a/add)",
        **generate_case("a/add", f"echo first; {PRINT_SUCCESS}", program="only_one"),
        **generate_case("a/add/inner", "exit 1"),
        **generate_case("b/add", f"echo second; {PRINT_SUCCESS}"),
        **generate_case(".hidden/c", "exit 1"),
        **generate_case("build/_deps/d", "exit 1"),
        "build/CMakeCache.txt": "",
    }
    assert run_smoke(tmp_path, files)[1] == {"a/add": "pass", "b/add": "pass"}
    assert "first" in (tmp_path / "tmplog_devkit/a/add.log").read_text()
    assert "second" in (tmp_path / "tmplog_devkit/b/add.log").read_text()
    assert run_smoke(tmp_path, {}, "-k", "B/")[1] == {"b/add": "pass"}
    assert "1/1] add pass" in run_cannpkg("smoke", "examples/b/add", cwd=tmp_path).stderr


def test_project_configuration_applies_to_subdirectories(tmp_path):
    files = {
        **generate_case("all/a/one", f"[ @N@ = 1 ] && {PRINT_SUCCESS}"),
        **generate_case("all/a/slow", "exit 1"),
        **generate_case("all/b", f"[ @N@ = 2 ] && {PRINT_SUCCESS}"),
        **generate_case("all/c", "exit 1"),
    }
    config = """
        dir = "all"
        include = ["a"]
        exclude = ["*/slow"]
        cmake-args = ["-DN=1"]
        cases.b.cmake-args = ["-DN=2"]
    """
    assert run_smoke(tmp_path, files, config=config)[1] == {"a/one": "pass", "b": "pass"}
    assert "1/1] a/one pass" in run_cannpkg("smoke", "examples/all/a", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("cases.add.wraper = []", "Did you mean `wrapper`"),
        ("cases.addd.args = []", "Did you mean `add`"),
        ("include = ['ad']", "matches no case"),
        ("cases.'../up'.command = ['true']", "not a valid smoke case name"),
        ("skip-socs = ['ascend1']", "unknown SoC"),
        ("success = '('", "not a regular expression"),
        ("dir = 'missing'", "not a directory"),
    ],
)
def test_invalid_configuration_is_reported(tmp_path, config, message):
    assert message in run_smoke(tmp_path, generate_case("add"), config=config, status=2)[0].stderr


def test_cann_environment_is_loaded(tmp_path):
    write_files(tmp_path, {"cann/set_env.sh": 'export FROM_CANN="yes$1"'})
    files = generate_case("a", f'[ "$FROM_CANN" = yes ] && {PRINT_SUCCESS}')
    run_smoke(tmp_path, files, env={"ASCEND_HOME_DIR": tmp_path / "cann"})
    process, results = run_smoke(
        tmp_path, files, env={"ASCEND_HOME_DIR": tmp_path / "none"}, status=1
    )
    assert "none/set_env.sh does not exist" in process.stderr
    assert not results
