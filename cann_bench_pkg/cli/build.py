from pathlib import Path
from typing import Annotated, Literal
lazy import os
lazy import time
lazy from dataclasses import asdict

import typer

from cann_bench_pkg.cli.output import format_size, format_table, print_json
from cann_bench_pkg.cli.shared_options import PythonOption
lazy from cann_bench_pkg import pipeline
lazy from cann_bench_pkg.cli.progress import ProgressDisplay
lazy from cann_bench_pkg.engine.trace import format_trace_json
lazy from cann_bench_pkg.pipeline import BuildReport
lazy from cann_bench_pkg.rebuild.build_options import save_build_options
lazy from cann_bench_pkg.util.file_tree import File

app = typer.Typer()


@app.command("build")
def run_build(
    project: Annotated[
        Path, typer.Argument(envvar="CANNPKG_PROJECT", help="The project directory.")
    ] = Path(),
    soc: Annotated[
        list[str] | None,
        typer.Option(metavar="A[,B]", help="The SoCs. Default: configured, else detected."),
    ] = None,
    toolkit: Annotated[
        str | None,
        typer.Option(metavar="cann|cpu|auto|PATH", help="Default: configured, else cann."),
    ] = None,
    python: PythonOption = None,
    only: Annotated[
        Literal["run", "wheel"] | None, typer.Option(help="Build one artifact.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: dist/.")] = None,
    ops: Annotated[
        list[str] | None,
        typer.Option(metavar="A[,B]", help="Build only these operators, into a partial package."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Default: as CPUs and memory allow."),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Compile on this Dask scheduler's workers."),
    ] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", "-k", help="Report every operator that fails.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Explain each cache miss.")] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a timeline for Perfetto.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the commands.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Build a project's operators into a .run installer, a wheel and a set_env.sh.

    Example: cannpkg build --soc=ascend910b,ascend910_93
    """
    request = pipeline.BuildRequest(
        project=project,
        socs=",".join(soc) if soc else None,
        toolkit=toolkit,
        only=only,
        output_directory=out,
        operators=_split_operator_names(ops or []),
        jobs=jobs,
        cluster=cluster,
        keep_going=keep_going,
        python=python,
    )
    start_time = time.monotonic()
    with ProgressDisplay(explain=explain, verbose=verbose) as display:
        try:
            report = pipeline.build_project(request, display)
        finally:
            if trace:
                File.from_content(format_trace_json(display.runs, start_time)).write_to(trace)
    save_build_options(request, report)
    if as_json:
        print_json(_serialize_report(report))
    else:
        print(_format_summary(report, time.monotonic() - start_time))


def _split_operator_names(values: list[str]) -> tuple[str, ...]:
    """Split the values of --ops at commas, semicolons and whitespace."""
    return tuple(" ".join(values).replace(",", " ").replace(";", " ").split())


def _serialize_report(report: BuildReport) -> dict[str, object]:
    return {
        "socs": report.metadata.socs,
        "soc_source": report.soc_source,
        "toolkit": {
            "kind": report.metadata.toolkit_kind,
            "version": report.metadata.toolkit_version,
        },
        "python": {"path": report.python.executable, "source": report.python.source},
        "operators": dict(report.metadata.operators),
        "partial": report.metadata.partial,
        "kernels": asdict(report.kernels),
        "artifacts": [
            {**asdict(artifact), "path": str(artifact.path.absolute())}
            for artifact in report.artifacts
        ],
    }


def _shorten_path(path: Path) -> str:
    return min(os.path.relpath(path), str(path), key=len)


def _format_summary(report: BuildReport, elapsed_seconds: float) -> str:
    kernels = report.kernels
    return format_table(
        [
            ("SoCs", f"{', '.join(report.metadata.socs)} (from {report.soc_source})"),
            ("Toolkit", f"{report.metadata.toolkit_kind} {report.metadata.toolkit_version}"),
            ("Python", report.python),
            ("Kernels", f"{kernels.compiled} compiled, {kernels.cached} cached"),
            *(
                (a.kind, f"{_shorten_path(a.path)} ({format_size(a.size)})")
                for a in report.artifacts
            ),
            ("Time", f"{elapsed_seconds:.1f} s"),
        ]
    )
