from pathlib import Path
from typing import Annotated, NoReturn
lazy import os
lazy import time

import typer

from cann_bench_pkg.cli.output import log_message
from cann_bench_pkg.cli.shared_options import PythonOption
lazy from cann_bench_pkg.cli.progress import ProgressDisplay
lazy from cann_bench_pkg.host.target_python import select_target_python
lazy from cann_bench_pkg.rebuild.tested_package import prepare_package
lazy from cann_bench_pkg.smoke import result_files
lazy from cann_bench_pkg.smoke.environment import (
    CaseEnvironment,
    find_cann_scripts,
    load_script_environment,
)
lazy from cann_bench_pkg.smoke.previous_results import remove_previous_results
lazy from cann_bench_pkg.smoke.suite import load_suite
lazy from cann_bench_pkg.smoke.suite_runner import CaseResult, run_cases
lazy from cann_bench_pkg.soc.names import parse_soc_name, require_buildable_soc

app = typer.Typer()


@app.command("smoke")
def run_smoke(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A project, or a directory of examples.")
    ] = None,
    keyword: Annotated[
        str, typer.Option("-k", metavar="TEXT", help="Run the cases whose names contain TEXT.")
    ] = "",
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, metavar="N", help="Parallel cases. Default: CPU count."
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=0.001, metavar="S", help="For each case. Default: configured, else 600."),
    ] = None,
    logs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the logs and result files. Default: tmplog_devkit."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    soc: Annotated[
        str | None, typer.Option(metavar="NAME", help="For cases that need one. Default: detected.")
    ] = None,
    python: PythonOption = None,
) -> None:
    """Build, run and verify examples in parallel.

    Example: cannpkg smoke examples -k matmul --junit smoke.xml
    """
    start_time = time.monotonic()
    base_directory = Path(os.environ.get("CANNPKG_PROJECT", "")) if directory is None else Path()
    suite_directory = directory or base_directory
    result_directory = logs or base_directory
    log_directory = logs or base_directory / result_files.LOG_DIRECTORY

    suite = load_suite(suite_directory, keyword)
    target_python = select_target_python(python)
    if soc is not None:
        require_buildable_soc(parse_soc_name(soc))
    if not suite.cases:
        print(result_files.format_summary([]), flush=True)
        _exit_with_failure(_explain_empty_suite(suite_directory, keyword))
    case_names = [case.name for case in suite.cases]
    remove_previous_results(result_directory, log_directory, junit, case_names)

    scripts = find_cann_scripts()
    with ProgressDisplay() as display:
        scripts += prepare_package(suite, python, display)
    for script in scripts:
        log_message(f"Sourcing {script}")
    env = load_script_environment(scripts, os.environ)
    environment = CaseEnvironment(env, target_python, soc, suite.socs)
    results = run_cases(suite.cases, environment, log_directory, log_message, jobs, timeout)

    elapsed_seconds = time.monotonic() - start_time
    result_files.write_results(result_directory, results)
    print(result_files.format_summary(results))
    print(f"test cases all duration: {elapsed_seconds:.0f}s", flush=True)
    if junit:
        result_files.write_junit(junit, results, elapsed_seconds)
    if not result_files.is_successful(results):
        _exit_with_failure(_explain_failure(results))
    print("execute samples success")


def _exit_with_failure(explanation: str) -> NoReturn:
    log_message(explanation)
    log_message("execute samples failed")
    raise typer.Exit(1)


def _explain_failure(results: list[CaseResult]) -> str:
    if failed_names := [result.name for result in results if result.status == "fail"]:
        return f"These cases failed: {', '.join(failed_names)}"
    return "Every case was skipped, so nothing was tested."


def _explain_empty_suite(suite_directory: Path, keyword: str) -> str:
    if keyword:
        return f"No case has {keyword!r} in its name. Change or remove -k."
    return f"No case was found in {suite_directory}. A case is a directory with a CMakeLists.txt."
