"""Options that several commands share."""

from typing import Annotated

import typer

# Not a `type` statement: typer reads the annotation's metadata.
PythonOption = Annotated[
    str | None,
    typer.Option(
        "--python",
        metavar="PATH",
        help="The interpreter that has torch and runs CANN's scripts. Default: the active one.",
    ),
]
