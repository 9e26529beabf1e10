from pathlib import Path
from typing import Annotated, Literal

import typer

from cann_bench_pkg.cli.output import log_message
lazy from cann_bench_pkg.pack import PackRequest, pack_vendor_tree

app = typer.Typer()


@app.command("pack")
def run_pack(
    source: Annotated[
        Path, typer.Argument(help="A vendors/NAME directory, or a .run, which is never executed.")
    ],
    name: Annotated[str, typer.Option(metavar="N", help="The package's name.")],
    version: Annotated[str, typer.Option(metavar="V", help="The package's version.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Output directory.")] = Path("dist"),
    description: Annotated[
        str, typer.Option(metavar="TEXT", help="Shown by the installer's --info.")
    ] = "",
    compression: Annotated[
        Literal["gzip", "zstd"],
        typer.Option(help="zstd is smaller and faster, but the target machine must have it."),
    ] = "gzip",
    only: Annotated[Literal["run", "wheel"], typer.Option(help="The artifact to write.")] = "run",
) -> None:
    """Package operators that are already built, and print the package's path.

    Example: cannpkg pack build/vendors/my_ops --name my_ops --version 1.0.0 --out dist
    """
    request = PackRequest(source, name, version, description, out, compression, only)
    print(pack_vendor_tree(request, log_message))
