"""Combines a discovered operator with its settings to create a buildable `Operator`."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.aclnn_sources import ApiHeaderFinder, infer_aclnn_kind
from cann_bench_pkg.project.file_listing import expand_source_patterns
from cann_bench_pkg.project.model import Kernel, Operator, Options
from cann_bench_pkg.project.ownership import DiscoveredOperator, normalize_operator_name
from cann_bench_pkg.project.settings import (
    RELOCATABLE_FLAG,
    OperatorCodeSettings,
    OperatorSettings,
    Settings,
    SocSettings,
)
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
from cann_bench_pkg.soc import SOCS, Soc

_ARCH_DIRECTORY_PATTERN = re.compile(r"arch\d+")
_DEFAULT_OPERATOR_SETTINGS = OperatorSettings.model_construct()


class OperatorAssembler:
    def __init__(
        self,
        snapshot: SourceSnapshot,
        settings: Settings,
        socs: Sequence[Soc],
        included_paths: set[str],
        get_excluded_socs: Callable[[DiscoveredOperator], frozenset[str]],
    ) -> None:
        """`included_paths` are included by other sources, so they are not compiled separately."""
        self._snapshot = snapshot
        self._settings = settings
        self._socs = socs
        self._get_excluded_socs = cache(get_excluded_socs)
        self._included_paths = included_paths
        self._settings_by_operator = {
            normalize_operator_name(name): table for name, table in settings.operators.items()
        }
        self._soc_directory_names = {soc.name for soc in SOCS}
        soc_tables: list[SocSettings] = list(settings.soc.values())
        for operator_settings in settings.operators.values():
            soc_tables += operator_settings.soc.values()
        for soc_settings in soc_tables:
            self._soc_directory_names.update(soc_settings.directories or ())
        self._header_finder = ApiHeaderFinder(snapshot)
        self._get_configured_sources = cache(self._load_configured_sources)

    def is_built_for_any_soc(self, operator: DiscoveredOperator, source: SourceFile) -> bool:
        return any(
            self._is_built_for_soc(operator, source, soc) for soc in self._list_socs(operator)
        )

    def is_disabled_by_options(self, operator: DiscoveredOperator) -> bool:
        """Whether a configured macro makes an `#if` disable the definition of `operator`."""
        tables = self._iter_applicable_settings(operator, self._socs)
        flags = sum((table.host.options for table in tables), Options()).compile_flags
        # $CXXFLAGS could override the macros.
        if not flags or re.search("-[DU]", os.environ.get("CXXFLAGS", "")):
            return False
        return operator.definition.is_type_disabled(operator.type, flags)

    def assemble_operator(self, operator: DiscoveredOperator) -> Operator:
        host_sources = self._list_compiled_sources(operator, SourceRole.HOST)
        api_sources = self._list_compiled_sources(operator, SourceRole.API)
        self._reject_duplicate_tiling(operator, host_sources)
        aclnn_kind = self._get_operator_settings(operator).aclnn
        if aclnn_kind is None:
            aclnn_kind = infer_aclnn_kind(operator, api_sources)

        tables = [table.host for table in self._iter_applicable_settings(operator, self._socs)]
        source_patterns = tuple(pattern for table in tables for pattern in table.sources)
        for source in self._get_configured_sources("host.sources", source_patterns):
            if source.role is SourceRole.API:
                api_sources.append(source)
            else:
                host_sources.append(source)
        options = sum((table.options for table in tables), Options()) + operator.layout.host_options
        return Operator(
            type=operator.type,
            definition=operator.definition.path,
            host_sources=tuple(dict.fromkeys(source.path for source in host_sources)),
            kernels={soc.name: self._assemble_kernel(operator, soc) for soc in self._socs},
            host_options=options,
            aclnn=aclnn_kind,
            api_sources=tuple(dict.fromkeys(source.path for source in api_sources)),
            api_headers=self._header_finder.find_headers(api_sources, options.compile_flags),
            excluded_socs=self._get_excluded_socs(operator),
        )

    def _list_socs(self, operator: DiscoveredOperator) -> list[Soc]:
        return [soc for soc in self._socs if soc.name not in self._get_excluded_socs(operator)]

    def _list_compiled_sources(
        self, operator: DiscoveredOperator, role: SourceRole
    ) -> list[SourceFile]:
        return [
            source
            for source in operator.list_sources(role)
            if source.path not in self._included_paths
            and self.is_built_for_any_soc(operator, source)
        ]

    def _load_configured_sources(self, key: str, patterns: tuple[str, ...]) -> list[SourceFile]:
        paths = expand_source_patterns(self._snapshot.root, key, patterns)
        return [SourceFile(self._snapshot, path) for path in paths]

    def _assemble_kernel(self, operator: DiscoveredOperator, soc: Soc) -> Kernel:
        options = Options()
        source_pattern: str | None = None
        relocatable: bool | None = None
        for table in self._iter_applicable_settings(operator, [soc]):
            options += table.kernel.options
            if table.kernel.source:
                source_pattern = table.kernel.source
            if table.kernel.relocatable is not None:
                relocatable = table.kernel.relocatable
        options += operator.layout.kernel_options
        if relocatable is None:
            relocatable = RELOCATABLE_FLAG in options.flags
        if source_pattern:
            sources = self._get_configured_sources("kernel.source", (source_pattern,))
        else:
            sources = self._list_kernel_candidates(operator, soc)
        return Kernel(tuple(source.path for source in sources), options, relocatable)

    def _list_kernel_candidates(self, operator: DiscoveredOperator, soc: Soc) -> list[SourceFile]:
        """A file in a SoC-specific directory replaces the generic file that has the same stem."""
        sources = [
            source
            for source in operator.list_sources(SourceRole.KERNEL)
            if self._is_built_for_soc(operator, source, soc)
        ]
        soc_specific = {source for source in sources if self._get_soc_directories(operator, source)}
        replaced_stems = {source.stem for source in soc_specific}
        return [
            source
            for source in sources
            if source in soc_specific or source.stem not in replaced_stems
        ]

    def _get_operator_settings(self, operator: DiscoveredOperator) -> OperatorSettings:
        name = normalize_operator_name(operator.type)
        return self._settings_by_operator.get(name, _DEFAULT_OPERATOR_SETTINGS)

    def _iter_applicable_settings(
        self, operator: DiscoveredOperator, socs: Sequence[Soc]
    ) -> Iterator[OperatorCodeSettings]:
        """Yield the tables for `operator` and `socs`, from least to most specific."""
        for table in (self._settings, self._get_operator_settings(operator)):
            yield table
            yield from (table.soc[soc.name] for soc in socs if soc.name in table.soc)

    def _get_soc_directories(self, operator: DiscoveredOperator, source: SourceFile) -> set[str]:
        """Return the names of the SoC-specific directories in the path of `source`."""
        components = source.path.removeprefix(operator.layout.operator_directory).split("/")[:-1]
        return {
            name
            for name in components
            if name in self._soc_directory_names or _ARCH_DIRECTORY_PATTERN.fullmatch(name)
        }

    def _is_built_for_soc(self, operator: DiscoveredOperator, source: SourceFile, soc: Soc) -> bool:
        enabled_directories = (*soc.folders, soc.name)
        for table in (self._settings, self._get_operator_settings(operator)):
            soc_settings = table.soc.get(soc.name)
            if soc_settings and soc_settings.directories is not None:
                enabled_directories = soc_settings.directories
        return self._get_soc_directories(operator, source).issubset(enabled_directories)

    def _reject_duplicate_tiling(
        self, operator: DiscoveredOperator, host_sources: Sequence[SourceFile]
    ) -> None:
        """All SoCs share one tiling library, in which one registration would replace the other."""
        tiling_paths = [
            source.path
            for source in host_sources
            if self._get_soc_directories(operator, source) and operator.type in source.tiling_types
        ]
        if len(self._socs) > 1 and len({posixpath.dirname(path) for path in tiling_paths}) > 1:
            raise UsageError(
                f"{operator.type} registers its tiling in both {tiling_paths[0]} and "
                f"{tiling_paths[1]}, but a package can contain only one tiling function per "
                "operator. Build for one SoC at a time, or register one function that queries "
                "the SoC."
            )
