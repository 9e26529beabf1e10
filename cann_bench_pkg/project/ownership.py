"""Assigns each source file to operators by referenced operator type, or else by directory."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from cann_bench_pkg.project.layouts import OperatorLayout, get_operator_directory
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
from cann_bench_pkg.vendor_tree.ops_info import to_snake_case

_ACLNN_VARIANT_PATTERN = re.compile("^(Inner|Inplace)")
_PROJECT_SCOPE = None
_PROJECT_SCOPE_ROLES = (SourceRole.HOST, SourceRole.KERNEL, SourceRole.FRAMEWORK)
"""The roles in which a source can belong to an operator in an unrelated directory."""


@dataclass(eq=False)
class DiscoveredOperator:
    """An operator definition, with its source files for all SoCs."""

    type: str
    definition: SourceFile
    layout: OperatorLayout
    matched_sources: list[SourceFile] = field(default_factory=list)
    """The files that reference this operator, or that its definition references."""
    helper_sources: list[SourceFile] = field(default_factory=list)
    """The files in its directories that match no operator by name."""
    has_dedicated_directory: bool = False
    """Whether one of its directories contains no other operator."""

    def list_sources(self, role: SourceRole) -> list[SourceFile]:
        all_sources = (*self.matched_sources, *self.helper_sources)
        sources = (source for source in all_sources if source.role is role)
        return sorted(sources, key=lambda source: source.path)


def assign_sources(
    operators: Sequence[DiscoveredOperator], sources: Sequence[SourceFile]
) -> dict[SourceFile, list[DiscoveredOperator]]:
    """Add `sources` to the source lists of `operators`, and return the owners of each source."""
    index = _OperatorIndex(operators)
    owners = {source: index.assign_to_enclosing_operators(source) for source in sources}
    operators_with_kernel = {
        operator for operator in operators if operator.list_sources(SourceRole.KERNEL)
    }
    for source in sources:
        if owners[source] or source.defined_types or source.launches_kernel:
            continue
        matches = index.find_referenced_operators(source, _PROJECT_SCOPE)
        if source.role is SourceRole.KERNEL:
            matches = [operator for operator in matches if operator not in operators_with_kernel]
        _add_matched_source(source, matches)
        owners[source] = matches
    return owners


class _OperatorIndex:
    """Looks up operators by directory, and by name within a directory or the project."""

    def __init__(self, operators: Sequence[DiscoveredOperator]) -> None:
        self._by_directory: dict[str, list[DiscoveredOperator]] = defaultdict(list)
        self._by_name: dict[tuple[str | None, SourceRole, str], list[DiscoveredOperator]]
        self._by_name = defaultdict(list)
        for operator in operators:
            directories = (operator.layout.operator_directory, *operator.layout.subdirectories)
            for directory in directories:
                self._by_directory[directory].append(operator)
            for role, name in _collect_lookup_names(operator):
                for directory in directories:
                    self._by_name[directory, role, name].append(operator)
                if role in _PROJECT_SCOPE_ROLES:
                    self._by_name[_PROJECT_SCOPE, role, name].append(operator)
        for directory_operators in self._by_directory.values():
            if len(directory_operators) == 1:
                directory_operators[0].has_dedicated_directory = True

    def find_referenced_operators(
        self, source: SourceFile, scope: str | None
    ) -> list[DiscoveredOperator]:
        """`scope` is a directory, or `_PROJECT_SCOPE`."""
        operators: list[DiscoveredOperator] = []
        for name in _get_referenced_names(source, is_project_scope=scope is _PROJECT_SCOPE):
            operators += self._by_name.get((scope, source.role, name), ())
        return list(dict.fromkeys(operators))

    def assign_to_enclosing_operators(self, source: SourceFile) -> list[DiscoveredOperator]:
        """Assign `source` by name, or else to all operators of the nearest enclosing directory."""
        directories = [
            directory
            for directory in _iter_search_directories(source)
            if directory in self._by_directory
        ]
        for directory in directories:
            matches = self.find_referenced_operators(source, directory)
            if source.role is SourceRole.HOST and source.defined_types:
                matches = [operator for operator in matches if operator.definition is source]
            if matches:
                _add_matched_source(source, matches)
                return matches
        if not directories or _is_standalone_operator(source):
            return []
        nearest_operators = self._by_directory[directories[0]]
        if source.role in (SourceRole.HOST, SourceRole.API, SourceRole.KERNEL):
            for operator in nearest_operators:
                operator.helper_sources.append(source)
        return nearest_operators


def normalize_operator_name(name: str) -> str:
    """`AddV2`, `add_v2` and `addv2` give the same result."""
    return name.replace("_", "").lower()


def iter_parent_directories(path: str) -> Iterator[str]:
    while path.strip("/"):
        path = posixpath.dirname(path)
        yield path


def _iter_search_directories(source: SourceFile) -> Iterator[str]:
    """Yield the parents of `source`, innermost first, up to its operator directory.

    For a source that is not a kernel and is in no `op_*` directory, yield all parents.
    """
    operator_directory = get_operator_directory(source.path)
    is_in_role_directory = operator_directory != posixpath.dirname(source.path)
    is_bounded = source.role is SourceRole.KERNEL or is_in_role_directory
    for directory in iter_parent_directories(source.path):
        yield directory
        if is_bounded and directory == operator_directory:
            return


def _is_standalone_operator(source: SourceFile) -> bool:
    """Whether `source` is a separate operator, and not a helper of an enclosing one."""
    if source.role is SourceRole.AI_CPU:
        return "op_kernel_aicpu/" not in source.path
    return bool(source.defined_types)


def _add_matched_source(source: SourceFile, operators: list[DiscoveredOperator]) -> None:
    for operator in operators:
        operator.matched_sources.append(source)


def _collect_lookup_names(operator: DiscoveredOperator) -> set[tuple[SourceRole, str]]:
    """Return the names by which a source of each role can reference `operator`."""
    definition = operator.definition
    roles = (*_PROJECT_SCOPE_ROLES, SourceRole.API, SourceRole.AI_CPU)
    external_callbacks = set(definition.callback_names) - set(definition.host_functions)
    kernel_names = (to_snake_case(operator.type), *definition.kernel_names)
    return {
        *((role, operator.type) for role in roles),
        *((SourceRole.HOST, name) for name in external_callbacks),
        *((SourceRole.KERNEL, name) for name in kernel_names),
    }


def _get_referenced_names(source: SourceFile, is_project_scope: bool) -> Iterable[str]:
    match source.role:
        case SourceRole.HOST if is_project_scope:
            return source.implemented_types
        case SourceRole.HOST:
            return source.defined_types or source.implemented_types or source.host_functions
        case SourceRole.API:
            base_names = (_ACLNN_VARIANT_PATTERN.sub("", name) for name in source.aclnn_references)
            return (*source.aclnn_references, *base_names, *source.level_0_types)
        case SourceRole.KERNEL:
            return (*source.kernel_entries, source.stem)
        case SourceRole.FRAMEWORK:
            return source.plugin_types
        case _:
            return source.ai_cpu_types
