"""Writes smoke results in the formats that CI pipelines read."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from cann_bench_pkg.smoke.suite_runner import CaseResult
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.tool_outputs import CASE_NAMES_FILE, RESULTS_FILE

LOG_DIRECTORY = "tmplog_devkit"
RESULT_LINE_PATTERN = re.compile(r"(?P<name>.+) (pass|(fail|skip) \([\w ]+\))")

_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_successful(results: Sequence[CaseResult]) -> bool:
    statuses = {result.status for result in results}
    return "pass" in statuses and "fail" not in statuses


def write_results(result_directory: Path, results: Sequence[CaseResult]) -> None:
    result_lines = "".join(map(_format_result_line, results))
    File.from_content(result_lines).write_to(result_directory / RESULTS_FILE)
    case_names = "".join(f"{result.name}\n" for result in results)
    File.from_content(case_names).write_to(result_directory / CASE_NAMES_FILE)


def format_summary(results: Sequence[CaseResult]) -> str:
    counts = Counter(result.status for result in results)
    lines = [
        "Test Summary:",
        f"  Total:  {len(results)}",
        f"  Passed: {counts['pass']}",
        f"  Failed: {counts['fail']}",
    ]
    if counts["skip"]:
        lines.append(f"  Skipped: {counts['skip']}")
    return "\n".join(["=" * 40, *lines, "=" * 40])


def write_junit(path: Path, results: Sequence[CaseResult], elapsed_seconds: float) -> None:
    counts = Counter(result.status for result in results)
    attributes = {
        "tests": str(len(results)),
        "failures": str(counts["fail"]),
        "name": "smoke",
        "errors": "0",
        "time": f"{elapsed_seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(root, "testsuite", attributes, skipped=str(counts["skip"]))
    for result in results:
        duration = f"{result.elapsed_seconds:.3f}"
        case = ElementTree.SubElement(
            suite, "testcase", classname="smoke", name=result.name, time=duration
        )
        if result.status == "skip":
            ElementTree.SubElement(case, "skipped", message=result.message)
        elif result.status == "fail":
            failure = ElementTree.SubElement(
                case, "failure", type=result.reason, message=result.message
            )
            failure.text = result.format_report()
    ElementTree.indent(root)
    text = _INVALID_XML_PATTERN.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    File.from_content(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n').write_to(path)


def _format_result_line(result: CaseResult) -> str:
    reason = f" ({result.reason})" if result.reason else ""
    return f"{result.name} {result.status}{reason}\n"
