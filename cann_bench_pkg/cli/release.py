from pathlib import Path
from typing import Annotated

import typer

from cann_bench_pkg.cli.output import format_table
from cann_bench_pkg.cli.shared_options import PythonOption
lazy from cann_bench_pkg.cli.progress import ProgressDisplay
lazy from cann_bench_pkg.pipeline import BuildRequest
lazy from cann_bench_pkg.release.workflow import create_release

app = typer.Typer()


@app.command("release")
def run_release(
    project: Annotated[
        Path, typer.Argument(envvar="CANNPKG_PROJECT", help="The project directory.")
    ] = Path(),
    soc: Annotated[
        str | None, typer.Option(metavar="A[,B]", help="Default: configured, else detected.")
    ] = None,
    toolkit: Annotated[
        str | None, typer.Option(metavar="cann|cpu|auto|PATH", help="As for build.")
    ] = None,
    python: PythonOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: release/.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Parallel steps or cases."),
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Accept this audit warning.")
    ] = None,
) -> None:
    """Build, check, install, smoke-test and rebuild. Any failure stops it. Uploads nothing.

    Example: cannpkg release --soc=ascend910b,ascend910_93
    """
    request = BuildRequest(project, soc, toolkit, output_directory=out, jobs=jobs, python=python)
    with ProgressDisplay() as display:
        release = create_release(request, display, allow or ())
    print(format_table((step.name, step.result, step.detail) for step in release.steps))
    print(f"\nReleased into {release.directory}:", *release.file_names, sep="\n  ")
