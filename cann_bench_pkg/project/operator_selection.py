"""Selects the operators to build, from the `exclude` keys and the `--ops` option."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.layouts import get_operator_directory
from cann_bench_pkg.project.ownership import DiscoveredOperator, normalize_operator_name
from cann_bench_pkg.project.settings import Settings
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
from cann_bench_pkg.project.source_scan import SourceScan
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.util.text import format_truncated_list, suggest_closest_match


class OperatorSelection:
    """A name selects an operator if it matches the operator's type or its directory name."""

    def __init__(
        self,
        root: Path,
        scan: SourceScan,
        settings: Settings,
        socs: Sequence[Soc],
        requested_names: Sequence[str],
    ) -> None:
        self._scan = scan
        self._excluded_names = set(map(normalize_operator_name, settings.exclude))
        self._requested_names = set(map(normalize_operator_name, requested_names))
        non_path_entries = [
            name for name in settings.exclude if name.isidentifier() and not (root / name).exists()
        ]
        self._validate_names("`exclude`", non_path_entries)
        self._validate_names("`operators`", settings.operators, types_only=True)
        self._validate_names("--ops", requested_names)
        for name in requested_names:
            if self._is_excluded([name]):
                raise UsageError(
                    f"--ops names {name}, which is also in `exclude`. Remove it from one of them."
                )
        for soc_name, table in settings.soc.items():
            self._validate_names(f"`soc.{soc_name}.exclude`", table.exclude)
        self._excluded_names_by_soc = {
            soc.name: set(map(normalize_operator_name, settings.soc[soc.name].exclude))
            for soc in socs
            if soc.name in settings.soc
        }
        self._soc_count = len(socs)
        candidates = self._select_operators()
        self.notes = list(self._describe_soc_exclusions(candidates))
        self.operators = [op for op in candidates if not self._is_excluded_for_all_socs(op)]
        self._selected_operators = set(self.operators)

    @property
    def is_partial(self) -> bool:
        """Whether `--ops` omits a kernel or definition that would be built without it."""
        if not self._requested_names:
            return False
        return any(
            not self.includes_source(source)
            and not self._is_excluded(self._list_source_names(source))
            and not any(map(self._is_excluded_for_all_socs, self._scan.owners[source]))
            for source in self._scan.sources
            if source.role is SourceRole.KERNEL
            or (self._scan.owners[source] and source.defined_types)
        )

    def includes_source(self, source: SourceFile) -> bool:
        if owners := self._scan.owners[source]:
            return not self._selected_operators.isdisjoint(owners)
        return self._is_selected(self._list_source_names(source))

    def get_excluded_socs(self, operator: DiscoveredOperator) -> frozenset[str]:
        """Return the SoCs being built whose `exclude` key names `operator`."""
        names = set(map(normalize_operator_name, _list_operator_names(operator)))
        return frozenset(
            soc_name
            for soc_name, excluded_names in self._excluded_names_by_soc.items()
            if names & excluded_names
        )

    def _is_excluded_for_all_socs(self, operator: DiscoveredOperator) -> bool:
        return len(self.get_excluded_socs(operator)) == self._soc_count

    def _describe_soc_exclusions(self, operators: Sequence[DiscoveredOperator]) -> Iterator[str]:
        for soc_name in self._excluded_names_by_soc:
            if types := sorted(
                {op.type for op in operators if soc_name in self.get_excluded_socs(op)}
            ):
                yield f"`soc.{soc_name}.exclude` omits these operators: {', '.join(types)}."

    def _select_operators(self) -> list[DiscoveredOperator]:
        """Operators that share a definition file are selected together."""
        definitions = {
            operator.definition
            for operator in self._scan.operators
            if self._is_selected(_list_operator_names(operator))
        }
        selected = [
            operator for operator in self._scan.operators if operator.definition in definitions
        ]
        for operator in selected:
            if self._is_excluded(_list_operator_names(operator)):
                raise UsageError(
                    f"{operator.type} cannot be excluded separately: {operator.definition.path} "
                    f"defines {format_truncated_list(operator.definition.defined_types)}. "
                    "Exclude all of them, or split the file."
                )
        return selected

    def _list_source_names(self, source: SourceFile) -> list[str]:
        """Return the names that select `source` in `exclude` and `--ops`."""
        owners = self._scan.owners[source]
        if source.defined_types and owners:
            return [name for owner in owners for name in _list_operator_names(owner)]
        return [*source.ai_cpu_types, posixpath.basename(get_operator_directory(source.path))]

    def _is_selected(self, names: Sequence[str]) -> bool:
        normalized_names = map(normalize_operator_name, names)
        if self._requested_names and self._requested_names.isdisjoint(normalized_names):
            return False
        return not self._is_excluded(names)

    def _is_excluded(self, names: Iterable[str]) -> bool:
        return not self._excluded_names.isdisjoint(map(normalize_operator_name, names))

    def _validate_names(
        self, setting_name: str, names: Collection[str], types_only: bool = False
    ) -> None:
        if not names:
            return
        operator_types = sorted({operator.type for operator in self._scan.operators})
        source_names: list[str] = []
        if not types_only:
            for source in self._scan.sources:
                source_names += (*self._list_source_names(source), *source.disabled_types)
        valid_names = {
            normalize_operator_name(name): name for name in (*source_names, *operator_types)
        }
        for name in names:
            if normalize_operator_name(name) not in valid_names:
                hint = (
                    suggest_closest_match(name, valid_names.values())
                    or f" Its operators are: {format_truncated_list(operator_types) or 'none'}."
                )
                raise UsageError(
                    f"{setting_name} names {name}, but the project has no such operator.{hint}"
                )


def _list_operator_names(operator: DiscoveredOperator) -> list[str]:
    directories = (operator.layout.operator_directory, *operator.layout.subdirectories[:1])
    return [operator.type, *map(posixpath.basename, directories)]
