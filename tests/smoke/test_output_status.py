from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies

from cann_bench_pkg.smoke.output_status import OutputStatus
from tests.smoke.case_fixtures import PRINT_SUCCESS, generate_case, run_smoke


def parse_output(text, success=None, ignore=None, chunk_size=1 << 14):
    status = OutputStatus(success, ignore)
    data = text.encode()
    for offset in range(0, len(data), chunk_size):
        status.add_output(data[offset : offset + chunk_size])
    status.add_output(b"", is_final=True)
    return status


@pytest.mark.parametrize(
    "line",
    [
        "0 passed, 3 failed",
        "9 passed, 10 failed",
        "passed: 0 failed: 3",
        "Tests run: 4, Failures: 0, Errors: 2",
        "1 passed, 1 error in 2s",
        "[  FAILED  ] Add.Half",
        "\x1b[31mFAIL\x1b[0m",
        "test fail! wrong count: 5",
        "case 0 failed",
        "[ERROR] result error",
        "accuracy check not passed",
    ],
)
def test_failure_report_overrides_success_marker(line):
    assert parse_output(f"test pass\n{line}\ntest pass\n").failure_line


@pytest.mark.parametrize(
    "line",
    [
        *("0/10 passed", "3/10 passed", "3 / 10 tests passed", "9 of 10 passed", "0/0 passed"),
        *("3 out of 10 test cases have passed", "Result: 999/1,000 passed", "(3/10) PASSED"),
        *("3/10 (30.0%) passed", "passed 3/10", "Passed: 3 of 10", "test pass: 3/10", "PASS: 1/2"),
        *("3 passed out of 10", "Tests: 3 passed, 10 total", "Total: 10, Passed: 3"),
        *("passed=3 total=10", "30% tests passed", "99.9% passed", "pass rate: 30%"),
        *("0 passed", "0 tests passed", "Summary: 0 passed in 0.1s", "[  PASSED  ] 0 tests."),
        *("passed: 0", "passed: 0, mismatched: 10", "passed: 3, mismatched: 7", "Tests passed = 0"),
        *("test passed: False", '{"passed": false}', "is_passed=False", "check pass? no"),
        *("test pass -> false", "passed：False", "test_passed == 0", "passed: None"),  # noqa: RUF001
        *("not passed", "NOT_PASSED", "the test didn't pass", "has not yet passed", "never passed"),
        *("no tests passed", "none of the 10 tests passed", "nothing passed", "only 3 passed"),
        *("test passed: tensor(False)", "passed: 0 mismatched 10", "passed: 0 (of 10)"),
        *("pass rate: 0.3", "check pass: fail"),
        *("not all tests passed", "some checks passed", "partially passed"),
    ],
)
def test_incomplete_pass_is_a_failure_and_never_a_marker(line):
    assert parse_output(f"test pass\n{line}").failure_line == line
    assert parse_output(line, success="(?i)pass").failure_line == line
    assert not parse_output(line, ignore=".").has_success_marker


@pytest.mark.parametrize(
    "line",
    [
        "3 passed, 0 failed",
        "Passed: 3 Failed: 0",
        "passed=3 failures=0 errors=0",
        "100% tests passed, 0 tests failed out of 8",
        "[  PASSED  ] 2 tests, no failures",
        "2 passed, 1 xfailed",
        "test pass: max error: 3, 12 error ratio: 0.0001",
        "test_failed_login passed",
        "[WARNING] setting the affinity failed, test pass",
        *("test pass!", "[Success] Case accuracy is verification passed.", "Validation passed"),
        *("check pass", "[Block (5/6)]: OUTPUT = 24", "all tests passed", "test passed: True"),
        *("10/10 passed", "passed 10 of 10", "1,000/1,000 passed", "100.0% passed", "10 passed"),
        *("Total: 10, Passed: 8, Skipped: 2", "8/10 passed, 2 skipped", "failed: 0 passed: 5"),
        *("test passed: 0 errors", "test passed: no mismatch", "test pass: 0.001", "1.0 test pass"),
        *("no error, test passed", "test passed: 0.5% error", "2027/01/08 test passed"),
        *("[1/2] passed\n[2/2] passed", "Test 1/2 passed\nTest 2/2 passed", "rank 0 test passed"),
        *("1/3 Test #1: add ...   Passed    0.01 sec", "core 0 passed\ncore 1 passed"),
    ],
)
def test_failure_keyword_in_passing_output_is_ignored(line):
    status = parse_output(line)
    assert (status.has_success_marker, status.failure_line) == (True, None)


@pytest.mark.parametrize(
    "line",
    [
        *("the cache was bypassed", "done", "test password", "3 seconds passed", "[3/10] passed"),
        *("x was passed to the kernel", "warning: 0/10 passed", "test 1/2 passed"),
    ],
)
def test_similar_text_is_not_a_success_marker(line):
    assert not parse_output(line).has_success_marker


@given(strategies.integers(3700, 4500), strategies.integers(1, 9000))
def test_result_is_independent_of_line_length_and_chunk_size(offset, chunk_size):
    def parse_long_line(phrase, prefix=""):
        line = f"{prefix}{'é' * offset} {phrase}, {'.' * 9000}"
        status = parse_output(line, chunk_size=chunk_size)
        return status.has_success_marker and not status.failure_line

    assert parse_long_line("\x1b[32m10\x1b[0m passed, 0 failed")
    assert parse_long_line("setup failed, test pass", prefix="warning: ")
    assert not parse_long_line("0/10 passed")
    assert not parse_long_line("test pass, 10 failed")


def test_cases_pass_or_fail_independently(tmp_path):
    files = {
        **generate_case("a-exits", f"{PRINT_SUCCESS}; echo final output; exit 3"),
        **generate_case("b-bad-cmake", cmake="message(FATAL_ERROR broken)"),
        **generate_case("c-counts", "echo 0 passed, 3 failed", verifier=""),
        **generate_case("d-silent-verified", "true", verifier=""),
        **generate_case("e-silent", "true", cmake="message(passed)", generator="print('passed')"),
        **generate_case("f-rejected", verifier="raise SystemExit(1)"),
        **generate_case("g-verifier-reports-failure", verifier="print('test failed')"),
        **generate_case("h-verifier-missing"),
        **generate_case("i-noisy-build", cmake='message("Performing Test X - Failed")'),
        **generate_case("j-ignored", f"echo first try failed; {PRINT_SUCCESS}"),
        **generate_case("k-no-program", program="one", cmake="file(COPY /bin/sh DESTINATION .)"),
    }
    config = """
        cases.h-verifier-missing.verifier-args = ["a", "b"]
        cases.j-ignored.ignore = "^first try"
        cases.k-no-program.executable = "two"
        cases.l-no-command.command = ["not-a-program"]
    """
    process, results = run_smoke(tmp_path, files, "-j1", config=config, status=1)
    assert results.pop("e-silent") == "fail (no success marker)"
    passed_names = [name for name, result in results.items() if result != "fail (error detected)"]
    assert passed_names == ["d-silent-verified", "i-noisy-build", "j-ignored"]
    assert "Test Summary:\n  Total:  12\n  Passed: 3\n  Failed: 9\n" in process.stdout
    assert "  run exited with status 3\n  | test pass!\n  | final output\n" in process.stderr
    assert "could not start not-a-program" in process.stderr
    assert process.stderr.endswith("execute samples failed\n")
    assert "execute samples" not in process.stdout


@pytest.mark.parametrize(
    ("files", "args", "message"),
    [
        ({"notes.txt": ""}, [], "No case was found"),
        (generate_case("add"), ["-k", "sqrt"], "No case has 'sqrt'"),
        (
            generate_case("add") | {"pyproject.toml": "tool.cannpkg.smoke.skip-socs = ['a2']"},
            ["--soc=ascend910b"],
            "Every case was skipped",
        ),
    ],
)
def test_run_without_executed_cases_fails(tmp_path, files, args, message):
    process, _ = run_smoke(tmp_path, files, *args, status=1)
    assert message in process.stderr
    assert process.stderr.endswith("execute samples failed\n")


def test_junit_is_valid_with_control_characters_in_log(tmp_path):
    script = r"printf '\033[31m<a>]]>&\000\001\377\357\277\276 错误\n'; exit 1"
    files = generate_case("bad<&>", script) | generate_case("good")
    run_smoke(tmp_path, files, "--junit", "reports/smoke.xml", status=1)
    (suite,) = root = ElementTree.parse(tmp_path / "reports/smoke.xml").getroot()
    # junit-10.xsd allows `skipped` only on a suite.
    assert root.attrib.keys() == {"name", "time", "tests", "failures", "errors"}
    assert suite.attrib.keys() == {*root.attrib, "skipped"}
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    failed_case, passed_case = suite
    assert (failed_case.get("name"), len(passed_case)) == ("bad<&>", 0)
    assert "<a>]]>&" in failed_case[0].text
    assert "错误" in failed_case[0].text
