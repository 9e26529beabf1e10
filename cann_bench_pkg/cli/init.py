from pathlib import Path
from typing import Annotated
lazy import shlex

import typer

from cann_bench_pkg.cli.output import log_message
lazy from cann_bench_pkg.scaffold.initialize import init_project

app = typer.Typer()


@app.command("init")
def run_init(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The project directory. It need not exist.")
    ] = Path(),
) -> None:
    """Create a project, or import an existing one.

    An empty directory gets one working operator. An existing project gets [tool.cannpkg] in its
    pyproject.toml, with the settings from its CMake files. Nothing is overwritten.

    Example: cannpkg init demo
    """
    result = init_project(directory)
    for path in result.written_paths:
        print(directory / path)
    for note in result.notes:
        log_message(note)
    if result.untranslated_calls:
        log_message("\n  ".join(["Not imported:", *result.untranslated_calls]))
    if result.written_paths:
        log_message(
            f"Next: cannpkg build {shlex.quote(str(directory))} --soc=ascend910b --toolkit=cpu"
        )
