"""Applies the definition of the project's files to the sources and headers in a vendor tree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.discovery import discover_project
from cann_bench_pkg.project.exclusion_note import describe_exclusions
from cann_bench_pkg.project.kernel_sources import select_kernel_source
from cann_bench_pkg.project.model import Operator, Project
from cann_bench_pkg.project.project_files import FileListing, FileSelection, normalize_path
from cann_bench_pkg.project.settings import OperatorSettings, Settings
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.vendor_tree.ops_info import OpsInfo


def load_project(
    config: ProjectConfig, socs: Sequence[Soc], requested_operators: Sequence[str] = ()
) -> Project:
    """Discover the project, and remove the public headers that are not project files."""
    project = discover_project(config, socs, requested_operators)
    project = replace(project, file_selection=_create_file_selection(config.settings))
    listing = FileListing()
    operators = tuple(_filter_api_headers(project, op, listing) for op in project.operators)
    if library := project.library:
        library = replace(library, headers=_filter_headers(project, library.headers, listing))
    if not listing.exclusions:
        return project
    notes = (*project.notes, *describe_exclusions(project.root, listing, "the public headers"))
    return replace(project, operators=operators, library=library, notes=notes)


def validate_kernel_sources(project: Project, ops_info_by_soc: Mapping[Soc, OpsInfo]) -> None:
    """Raise if a kernel that would be shipped is not a project file. It may include any file."""
    if not project.ship_sources:
        return
    paths = set()
    for soc, ops_info in ops_info_by_soc.items():
        for operator in project.operators:
            op = ops_info.get(operator.type)
            if op and any(map(project.files.find_exclusion, operator.kernels[soc.name].sources)):
                paths.add(select_kernel_source(project, operator, soc.name, op.op_file, op.entry))
    project.files.require_files(
        paths,
        "shipping the kernel sources",
        "Otherwise, set `ship-sources = false`, or list the operators in `exclude`.",
    )


def _create_file_selection(settings: Settings) -> FileSelection:
    named_paths = tuple(map(normalize_path, _iter_named_paths(settings)))
    return FileSelection(settings.include_files, named_paths)


def _iter_named_paths(settings: Settings) -> Iterator[str]:
    yield from settings.search
    yield from settings.library.headers if settings.library else ()
    tables: list[Settings | OperatorSettings] = [settings, *settings.operators.values()]
    for table in tables:
        for kernel in (table.kernel, *(soc_table.kernel for soc_table in table.soc.values())):
            if kernel.source:
                yield kernel.source


def _filter_api_headers(project: Project, operator: Operator, listing: FileListing) -> Operator:
    headers = _filter_headers(
        project,
        operator.api_headers,
        listing,
        operator.api_sources,
        operator.host_options.compile_flags,
    )
    return operator if headers is operator.api_headers else replace(operator, api_headers=headers)


def _filter_headers(
    project: Project,
    headers: Mapping[str, str],
    listing: FileListing,
    sources: Iterable[str] = (),
    flags: Sequence[str] = (),
) -> Mapping[str, str]:
    """Keep the `headers` that are project files, or that those or `sources` include."""
    exclusions = {path: project.files.find_exclusion(path) for path in headers.values()}
    if not any(exclusions.values()):
        return headers
    roots = [*sources, *(path for path, exclusion in exclusions.items() if not exclusion)]
    closure = project.sources.trace_includes(roots, flags).files
    listing.add_results(
        exclusion for path, exclusion in exclusions.items() if exclusion and path not in closure
    )
    return {name: path for name, path in headers.items() if path in closure}
