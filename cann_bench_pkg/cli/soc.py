from typing import Annotated
lazy from dataclasses import asdict

import typer

from cann_bench_pkg.cli.output import format_table, log_message, print_json
lazy from cann_bench_pkg.errors import UsageError
lazy from cann_bench_pkg.host.target_python import select_target_python
lazy from cann_bench_pkg.soc import FAMILIES, Family, Soc, identify_machine_socs, parse_soc_name

app = typer.Typer()


@app.command("soc")
def show_soc(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A SoC's name or alias.")
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="Show every known SoC.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the details as JSON.")] = False,
) -> None:
    """Print the short name of a SoC, or of this machine's.

    Example: cannpkg soc Ascend910B3
    """
    if list_all:
        if name is not None:
            raise UsageError("--list shows every SoC: pass either --list or NAME, not both")
        if as_json:
            print_json([asdict(family) for family in FAMILIES])
        else:
            headings = ("SoC", "NpuArch", "UB", "Cores", "Compiled as", "Devices")
            print(format_table([headings, *map(_format_family_row, FAMILIES)]))
        return

    if name is None:
        families, source = identify_machine_socs(select_target_python())
    else:
        families = (parse_soc_name(name),)
        source = "NAME"
    if len(families) > 1:
        raise UsageError(f"{source} names {len(families)} SoCs, and a machine has one")
    if as_json:
        print_json({**asdict(families[0]), "source": source})
        return
    if name is None:
        log_message(f"from {source}")
    print(families[0].name)


def _format_family_row(family: Family) -> tuple[object, ...]:
    build_columns = ("-", "-", "-")
    if isinstance(family, Soc):
        build_columns = (f"{family.ub_size // 1024} KiB", str(family.core_count), family.opc_chip)
    arch = f"dav-{family.npu_arch}" if family.npu_arch else "-"
    return (family.name, arch, *build_columns, " ".join(family.chips))
