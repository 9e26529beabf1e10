from collections.abc import Iterator
from typing import Annotated

import typer

from cann_bench_pkg.cli.output import print_json
from cann_bench_pkg.cli.shared_options import PythonOption
lazy from cann_bench_pkg.doctor.diagnosis import Diagnosis, SearchResult, diagnose_machine
lazy from cann_bench_pkg.host.target_python import select_target_python
lazy from cann_bench_pkg.util.text import escape_unprintable

app = typer.Typer()


@app.command()
def doctor(
    function: Annotated[
        str | None, typer.Argument(metavar="[aclnnXxx]", help="The function that fails.")
    ] = None,
    python: PythonOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a bug report.")] = False,
) -> None:
    """Explain why this machine cannot build, or cannot find an operator.

    Run it in the shell where the failure occurs. It modifies nothing. The exit status is 1 if
    there is a problem.

    Example: cannpkg doctor aclnnCumprod
    """
    diagnosis = diagnose_machine(function, select_target_python(python))
    if as_json:
        print_json(diagnosis.to_json())
    else:
        lines = [
            *_format_search(diagnosis),
            "",
            *_format_checks(diagnosis),
            "",
            *_format_conclusion(diagnosis),
        ]
        print(escape_unprintable("\n".join(lines)))
    if not diagnosis.healthy:
        raise typer.Exit(1)


def _format_search(diagnosis: Diagnosis) -> Iterator[str]:
    searched = [result for result in diagnosis.search if result.is_searched]
    unsearched = [result for result in diagnosis.search if not result.is_searched]
    yield "CANN searches, in this order:" if searched else "CANN has no directory to search."
    for number, result in enumerate(searched, 1):
        yield f"  {number}. {_format_search_result(result)}"
    if unsearched:
        yield "Also on this machine:"
    for result in unsearched:
        yield f"  {_format_search_result(result)}"


def _format_search_result(result: SearchResult) -> str:
    return f"{result.directory} ({result.source}): {result.description}"


def _format_checks(diagnosis: Diagnosis) -> Iterator[str]:
    for result in diagnosis.steps:
        yield f"{result.status:<8} {result.message}"
        if result.advice and result.advice not in diagnosis.advice:
            yield f"{'':<8} {result.advice}"


def _format_conclusion(diagnosis: Diagnosis) -> Iterator[str]:
    yield f"Cause: {diagnosis.cause}" if diagnosis.cause else "No problem was found in this shell."
    if diagnosis.advice:
        yield diagnosis.advice
    if diagnosis.run:
        yield "Run:"
        yield diagnosis.run
