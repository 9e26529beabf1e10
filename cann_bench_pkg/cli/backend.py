from pathlib import Path
from typing import Annotated, Literal

import typer

from cann_bench_pkg.errors import UsageError
lazy from cann_bench_pkg import backend
lazy from cann_bench_pkg.util.nesting import parse_json

app = typer.Typer()


@app.command("backend")
def run_backend_hook(
    kind: Annotated[Literal["wheel", "sdist"], typer.Argument(help="The distribution to build.")],
    output_directory: Annotated[Path, typer.Argument(metavar="DIR", help="Output directory.")],
    settings: Annotated[
        str, typer.Option(metavar="JSON", help="The frontend's -C settings, as an object.")
    ] = "{}",
) -> None:
    """Build the current directory for pip, and print the file's name. cannpkg_backend.py runs it.

    Example: cannpkg backend wheel out --settings '{"soc": "ascend910b"}'
    """
    try:
        config_settings = parse_json(settings, "--settings")
    except ValueError as error:
        raise UsageError(f"--settings is not valid JSON: {error}") from None
    if not isinstance(config_settings, dict):
        raise UsageError(f"--settings must be a JSON object, got {settings}")
    hook = backend.build_wheel if kind == "wheel" else backend.build_sdist
    print(hook(str(output_directory), config_settings))
