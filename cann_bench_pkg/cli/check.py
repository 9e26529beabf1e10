from pathlib import Path
from typing import Annotated
lazy from dataclasses import asdict
lazy from textwrap import indent

import typer

from cann_bench_pkg.cli.output import format_size, format_table, print_json
lazy from cann_bench_pkg.audit.catalog import SEVERITIES
lazy from cann_bench_pkg.audit.findings import Finding
lazy from cann_bench_pkg.audit.report import AuditReport, check_paths
lazy from cann_bench_pkg.audit.summary import PackageSummary, VendorSummary
lazy from cann_bench_pkg.util.text import escape_unprintable, format_count

app = typer.Typer()


@app.command()
def check(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Wheels, .run files or directories.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a warning too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Find what would fail at run time in a package built by any tool.

    Nothing in the package is executed. The exit status is 1 if there is an error.

    Example: cannpkg check --strict dist/
    """
    report = check_paths(paths)
    passed = report.is_passing(strict=strict)
    if as_json:
        print_json({"passed": passed, **asdict(report)})
    else:
        print(escape_unprintable(_format_report(report)))
    if not passed:
        raise typer.Exit(1)


def _format_report(report: AuditReport) -> str:
    severities = [finding.severity for finding in report.findings]
    totals = [format_count(severities.count(severity), severity) for severity in SEVERITIES]
    sections = [
        *map(_format_package, report.packages),
        *map(_format_finding, report.findings),
        ", ".join(totals),
    ]
    return "\n\n".join(sections)


def _format_package(package: PackageSummary) -> str:
    sizes = (
        f"  {format_size(package.size)} in {package.files:,} files. Overhead: "
        f"{format_size(package.duplicate_bytes)} in duplicates, "
        f"{format_size(package.debug_bytes)} in debug sections"
    )
    return "\n".join([package.path, sizes, *map(_format_vendor, package.vendors)])


def _format_vendor(vendor: VendorSummary) -> str:
    location = f" in {vendor.path}" if vendor.path else ""
    toolkit = vendor.toolkit or "an unknown toolkit"
    heading = f"  Vendor {vendor.name}{location}, built with {toolkit}"
    columns = {soc: set(op_types) for soc, op_types in vendor.operators.items()}
    if vendor.ai_cpu_operators:
        columns["AI CPU"] = set(vendor.ai_cpu_operators)
    if not columns:
        return heading
    rows: list[tuple[object, ...]] = [("Operator", *columns)]
    for op_type in sorted(set().union(*columns.values())):
        cells = ["yes" if op_type in op_types else "-" for op_types in columns.values()]
        rows.append((op_type, *cells))
    rows.append(("(operators)", *map(len, columns.values())))
    rows.append(("(kernels)", *vendor.kernels.values()))
    return f"{heading}\n{indent(format_table(rows), '    ')}"


def _format_finding(finding: Finding) -> str:
    return f"{finding.severity}: {finding.code}: {finding.path}\n  {finding.message}"
