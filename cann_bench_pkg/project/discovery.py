"""Builds the `Project` model from a configuration and the source files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import ProjectConfig
from cann_bench_pkg.project.extension_sources import find_extension
from cann_bench_pkg.project.extra_targets import find_library, find_plugins
from cann_bench_pkg.project.file_listing import compile_path_patterns
from cann_bench_pkg.project.include_directories import describe_missing_include_directories
from cann_bench_pkg.project.model import Extension, Operator, Plugin, Project
from cann_bench_pkg.project.operator_assembly import OperatorAssembler
from cann_bench_pkg.project.operator_selection import OperatorSelection
from cann_bench_pkg.project.ownership import DiscoveredOperator
from cann_bench_pkg.project.skipped_operators import format_disabled_note
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
from cann_bench_pkg.project.source_scan import SourceScan
from cann_bench_pkg.project.source_snapshot import ProjectSnapshot
from cann_bench_pkg.project.unsupported import find_unsupported_features
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.util.text import format_truncated_list


def discover_project(
    config: ProjectConfig, socs: Sequence[Soc], requested_operators: Sequence[str] = ()
) -> Project:
    """Find the project's build targets for `socs`. Empty `requested_operators` selects all."""
    settings = config.settings
    snapshot = ProjectSnapshot(config.root)
    library = find_library(config)
    scan = SourceScan(snapshot, settings, reserved_paths=set(library.sources if library else ()))
    scan.reject_hidden_operators()
    selection = OperatorSelection(config.root, scan, settings, socs, requested_operators)
    selected_sources = [source for source in scan.sources if selection.includes_source(source)]
    _reject_unsupported_features(scan, selected_sources)

    # A source that is not built, such as a test program, does not compile what it includes.
    configured_pattern = compile_path_patterns(
        (*settings.host.sources, *settings.extension.sources)
    )
    included_paths = {
        path
        for source in selected_sources
        if scan.is_compiled_source(source) or configured_pattern.match(source.path)
        for path in source.included_paths
    }
    assembler = OperatorAssembler(
        snapshot, settings, socs, included_paths, selection.get_excluded_socs
    )
    buildable_operators, operator_notes = _select_buildable_operators(assembler, selection)
    _reject_duplicate_types(buildable_operators)
    operators = list(map(assembler.assemble_operator, buildable_operators))
    operators.sort(key=lambda operator: operator.type)
    plugins = find_plugins(config, selected_sources)
    extension = find_extension(config, socs, scan, selection)
    if not operators and not (extension and extension.direct_kernels):
        raise _create_no_operators_error(config, scan, [*scan.notes, *operator_notes])

    compiled_paths = included_paths.union(_iter_compiled_paths(operators, plugins, extension))
    remaining_sources = [source for source in selected_sources if source.path not in compiled_paths]
    return Project(
        root=config.root,
        sources=snapshot,
        name=config.name,
        version=config.version,
        description=config.description,
        vendor=settings.vendor,
        operators=tuple(operators),
        plugins=plugins,
        library=library,
        extension=extension,
        ship_sources=settings.ship_sources,
        partial=selection.is_partial,
        pyproject=config.pyproject,
        notes=(
            *scan.notes,
            *operator_notes,
            *_describe_unbuilt_sources(scan, remaining_sources),
            *describe_missing_include_directories(config.root, settings, socs),
        ),
    )


def _select_buildable_operators(
    assembler: OperatorAssembler, selection: OperatorSelection
) -> tuple[list[DiscoveredOperator], list[str]]:
    """Return the operators to build, and a note for each other selected type."""
    operators = []
    notes_by_type = {}
    for operator in selection.operators:
        path = operator.definition.path
        if not assembler.is_built_for_any_soc(operator, operator.definition):
            notes_by_type[operator.type] = (
                f"{operator.type} is not built, because {path} is in another SoC's directory."
            )
        elif assembler.is_disabled_by_options(operator):
            notes_by_type[operator.type] = format_disabled_note(operator.type, path)
        else:
            operators.append(operator)
    for operator in operators:
        notes_by_type.pop(operator.type, None)
    return operators, [*selection.notes, *notes_by_type.values()]


def _reject_unsupported_features(scan: SourceScan, sources: Sequence[SourceFile]) -> None:
    if features := find_unsupported_features(scan, sources):
        entries = json.dumps([feature.exclude_entry for feature in features], ensure_ascii=False)
        lines = [
            "cannpkg does not build AI CPU kernels or device-side tiling.",
            *map(str, features),
            f"To build the other operators, add to [tool.cannpkg]: exclude = {entries}",
        ]
        raise UsageError("\n  ".join(lines))


def _reject_duplicate_types(operators: Sequence[DiscoveredOperator]) -> None:
    paths_by_type = defaultdict(list)
    for operator in operators:
        paths_by_type[operator.type].append(operator.definition.path)
    duplicates = [
        f"{operator_type}: {' and '.join(paths)}"
        for operator_type, paths in paths_by_type.items()
        if len(paths) > 1
    ]
    if duplicates:
        advice = "Rename each duplicate, or add its path to `exclude` in [tool.cannpkg]."
        raise UsageError(
            "\n  ".join(["An operator type is defined more than once.", *duplicates, advice])
        )


def _create_no_operators_error(
    config: ProjectConfig, scan: SourceScan, notes: Sequence[str]
) -> UsageError:
    if operator_types := [operator.type for operator in scan.operators]:
        message = (
            f"No operators are left to build in {config.root}: each of "
            f"{format_truncated_list(operator_types)} is in `exclude`, is disabled, or is defined "
            "in another SoC's directory. Change `exclude` or the SoC."
        )
    else:
        message = (
            f"No operators were found in {config.root}: no C++ source contains OP_ADD(Type). "
            "Put each operator in csrc/ops/<op>/op_host and op_kernel, or run `cannpkg init` in "
            "an empty directory to create an example."
        )
    return UsageError("\n  ".join([message, *notes]))


def _iter_compiled_paths(
    operators: Sequence[Operator], plugins: Sequence[Plugin], extension: Extension | None
) -> Iterator[str]:
    """Yield the sources of all targets, except operator kernels, which ops-info selects later."""
    for operator in operators:
        yield from (*operator.host_sources, *operator.api_sources)
    for plugin in plugins:
        yield from plugin.sources
    if extension:
        yield from (*extension.sources, *extension.direct_kernels)


def _describe_unbuilt_sources(scan: SourceScan, sources: Sequence[SourceFile]) -> Iterator[str]:
    if ai_cpu_paths := [source.path for source in sources if source.role is SourceRole.AI_CPU]:
        yield (
            "AI CPU code is not built, so its operators run on AI Cores only: "
            f"{format_truncated_list(ai_cpu_paths, 3)}"
        )
    if unused_paths := [source.path for source in sources if scan.is_unused_source(source)]:
        yield (
            "These sources belong to no operator, and are not built: "
            f"{format_truncated_list(unused_paths, 20)}. List them in `host.sources` or `exclude`."
        )
