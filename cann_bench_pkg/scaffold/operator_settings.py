"""Imports kernel options and per-operator settings from CMake calls."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cann_bench_pkg.project.aclnn_sources import infer_aclnn_kind
from cann_bench_pkg.project.file_listing import SOURCE_SUFFIXES
from cann_bench_pkg.project.layouts import get_operator_directory, ops_math
from cann_bench_pkg.project.model import DISABLE_AUTO_SYNC_FLAG
from cann_bench_pkg.project.ownership import DiscoveredOperator
from cann_bench_pkg.project.source_file import SourceRole
from cann_bench_pkg.project.source_scan import SourceScan
from cann_bench_pkg.scaffold.cmake_parser import CMakeCall, is_true
from cann_bench_pkg.scaffold.config_builder import ConfigBuilder, KeyPath
from cann_bench_pkg.soc import SOCS
from cann_bench_pkg.util.nesting import parse_json
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.ops_info import to_snake_case

_ACLNN_KIND_BY_CMAKE_TYPE = frozendict(aclnn_inner="inner", aclnn_exclude="handwritten")
_KERNEL_CONFIG_PATH = "scripts/kernel/binary_config/ascendc_config.json"
_DEFAULT_DIRECTORIES_BY_SOC = frozendict({soc.name: soc.folders for soc in SOCS})


class OperatorSettingsImporter:
    def __init__(self, builder: ConfigBuilder, scan: SourceScan) -> None:
        self._builder = builder
        self._operators_by_type = {operator.type: operator for operator in scan.operators}
        self._operators_by_directory: dict[str, list[DiscoveredOperator]] = defaultdict(list)
        for operator in scan.operators:
            self._operators_by_directory[operator.layout.operator_directory].append(operator)
        self._directory_names = {os.path.basename(path) for path in self._operators_by_directory}
        self._types_with_kernel_call: set[str] = set()

    def import_calls(self, calls: Sequence[CMakeCall]) -> None:
        handlers = {
            "add_ops_compile_options": self._import_kernel_options,
            "npu_op_kernel_options": self._import_kernel_options,
            "npu_op_kernel_sources": self._import_kernel_file,
            "add_kernel_sources": self._import_kernel_sources_options,
            "add_all_modules_sources": self._import_module_settings,
            "add_modules_sources": self._import_module_settings,
            "register_aclnn_op": self._import_operator_registration,
            "register_aclnn_plugin": self._import_extension_registration,
            "register_direct_launch_op": self._import_extension_registration,
        }
        for call in calls:
            if call.name not in handlers or not call.arguments:
                continue
            if call.is_unconditional:
                handlers[call.name](call)
            else:
                self._builder.report_untranslated(
                    call.location, f"{call.name}({' '.join(call.arguments)}) is conditional"
                )
        self._import_kernel_config_files()

    def _import_kernel_options(self, call: CMakeCall) -> None:
        operator_type = call.arguments[0]
        if call.name == "npu_op_kernel_options" and len(call.arguments) > 1:
            operator_type = call.arguments[1]  # The first argument is the CMake target.
        if operator_type != "ALL" and operator_type not in self._operators_by_type:
            self._builder.report_untranslated(
                call.location, f"options for {operator_type}, which the project does not define"
            )
            return
        owner_key = () if operator_type == "ALL" else ("operators", operator_type)
        socs = call.get_values("COMPUTE_UNIT")
        options = call.get_values("OPTIONS")
        self._add_kernel_options(owner_key, call.location, call.directory, socs, options)

    def _import_kernel_file(self, call: CMakeCall) -> None:
        operator = self._operators_by_type.get("".join(call.get_values("OP_TYPE")))
        if not operator:
            return
        candidates = operator.list_sources(SourceRole.KERNEL)
        components = [*call.get_values("KERNEL_DIR"), *call.get_values("KERNEL_FILE")]
        path_suffix = os.path.normpath("/".join(["", *components]))
        matches = [source.path for source in candidates if f"/{source.path}".endswith(path_suffix)]
        if matches and len(candidates) > 1:
            for soc_key in self._list_soc_keys(call.location, call.get_values("COMPUTE_UNIT")):
                key = ("operators", operator.type, *soc_key, "kernel", "source")
                self._builder.set_value(key, matches[0])

    def _import_kernel_sources_options(self, call: CMakeCall) -> None:
        socs = call.get_values("COMPUTE_UNITS")
        options = call.get_values("OPTIONS")
        if not all(map(is_true, call.get_values("AUTO_SYNC"))):
            options.append(DISABLE_AUTO_SYNC_FLAG)
        for keyword in ("IMPL_MODE", "SIMPLIFIED_KEY"):
            if call.get_values(keyword):
                self._builder.report_untranslated(
                    call.location, f"{keyword} has no equivalent setting"
                )
        for operator in self._get_operators_for_call(call):
            self._types_with_kernel_call.add(operator.type)
            owner_key = ("operators", operator.type)
            self._add_kernel_options(owner_key, call.location, call.directory, socs, options)

    def _get_operators_for_call(self, call: CMakeCall) -> list[DiscoveredOperator]:
        return self._operators_by_directory.get(get_operator_directory(call.path), [])

    def _add_kernel_options(
        self,
        owner_key: KeyPath,
        location: str,
        directory: str,
        socs: Sequence[str],
        options: Sequence[str],
    ) -> None:
        for soc_key in self._list_soc_keys(location, socs):
            table_key = (*owner_key, *soc_key, "kernel")
            self._builder.add_compile_options(table_key, location, directory, options)

    def _list_soc_keys(self, location: str, socs: Sequence[str]) -> list[KeyPath]:
        """Return the key of each SoC's table. If `socs` is empty, return one empty key."""
        if not socs:
            return [()]
        return [("soc", name) for name in self._builder.resolve_soc_names(location, socs)]

    def _import_module_settings(self, call: CMakeCall) -> None:
        operators = self._get_operators_for_call(call)
        for operator in operators:
            self._import_aclnn_kind(call, operator)
            self._import_tiling_directories(call, operator)
        external_dependencies = [
            name for name in call.get_values("DEPENDENCIES") if name not in self._directory_names
        ]
        if operators and external_dependencies:
            names = format_truncated_list(external_dependencies)
            self._builder.report_untranslated(
                call.location, f"DEPENDENCIES: {names} must be installed separately"
            )

    def _import_aclnn_kind(self, call: CMakeCall, operator: DiscoveredOperator) -> None:
        cmake_types = dict(
            zip(call.get_values("OPTYPE"), call.get_values("ACLNNTYPE"), strict=False)
        )
        names = (to_snake_case(operator.type), operator.definition.stem.removesuffix("_def"))
        cmake_type = next((cmake_types[name] for name in names if name in cmake_types), "")
        declared_kind = _ACLNN_KIND_BY_CMAKE_TYPE.get(cmake_type)
        inferred_kind = infer_aclnn_kind(operator, operator.list_sources(SourceRole.API))
        if declared_kind and inferred_kind == "generated":
            self._builder.set_value(("operators", operator.type, "aclnn"), declared_kind)

    def _import_tiling_directories(self, call: CMakeCall, operator: DiscoveredOperator) -> None:
        compute_units = call.get_values("COMPUTE_UNIT")
        directories = call.get_values("TILING_DIR")
        for compute_unit, directory in zip(compute_units, directories, strict=False):
            for soc_name in self._builder.resolve_soc_names(call.location, [compute_unit]):
                if directory not in _DEFAULT_DIRECTORIES_BY_SOC[soc_name]:
                    key = ("operators", operator.type, "soc", soc_name, "folders")
                    self._builder.set_value(key, [directory])

    def _import_operator_registration(self, call: CMakeCall) -> None:
        """The arguments at index 0, 1, 5 and 6 are the type, host sources and two includes."""
        operator = self._operators_by_type.get(call.arguments[0])
        if not operator:
            return
        host_key = ("operators", operator.type, "host")
        discovered_paths = {
            source.path for source in (*operator.matched_sources, *operator.helper_sources)
        }
        source_list = call.arguments[1] if len(call.arguments) > 1 else ""
        for listed_path in source_list.split(";"):
            path = self._builder.resolve_path(call.directory, listed_path)
            if path.endswith(SOURCE_SUFFIXES) and path not in discovered_paths:
                self._builder.extend_list((*host_key, "sources"), [path])
        for listed_directory in call.arguments[5:7]:
            directory = self._builder.resolve_path(call.directory, listed_directory)
            if directory not in operator.layout.host_options.includes:
                self._builder.extend_list((*host_key, "includes"), [directory])

    def _import_extension_registration(self, call: CMakeCall) -> None:
        """Sources and include directories alternate. The last pair belongs to the extension."""
        include_directories = call.arguments[1::2]
        for index, directory in enumerate(include_directories):
            table_name = "extension" if index == len(include_directories) - 1 else "kernel"
            if directory not in ("", "op_kernel", "op_api"):
                path = self._builder.resolve_path(call.directory, directory)
                self._builder.extend_list((table_name, "includes"), [path])

    def _import_kernel_config_files(self) -> None:
        """ops-math stores the options of most kernels in one JSON file per repository."""
        root = self._builder.root
        remaining_types = self._operators_by_type.keys() - self._types_with_kernel_call
        config_paths = set()
        for directory in self._operators_by_directory:
            if repository_root := ops_math.find_repository_root(root, directory):
                config_paths.add(os.path.normpath(f"{repository_root}/{_KERNEL_CONFIG_PATH}"))
        for path in sorted(config_paths):
            if not (root / path).is_file():
                continue
            try:
                for entry in parse_json((root / path).read_bytes(), path):
                    if entry["name"] in remaining_types:
                        self._import_kernel_config_entry(path, entry)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                self._builder.report_untranslated(path, f"cannot be parsed ({error})")

    def _import_kernel_config_entry(self, path: str, entry: dict[str, Any]) -> None:
        owner_key = ("operators", entry["name"])
        auto_sync = entry.get("auto_sync", True)
        if auto_sync is False:
            self._add_kernel_options(owner_key, path, "", [], [DISABLE_AUTO_SYNC_FLAG])
        elif isinstance(auto_sync, dict):
            socs = [soc for soc, is_enabled in auto_sync.items() if not is_enabled]
            if socs:
                self._add_kernel_options(owner_key, path, "", socs, [DISABLE_AUTO_SYNC_FLAG])
        for soc, options in entry.get("compile_options", {}).items():
            self._add_kernel_options(owner_key, path, "", [soc], options)
        impl_mode = entry.get("impl_mode")
        if impl_mode and not impl_mode.startswith("high_performance"):
            self._builder.report_untranslated(path, f"{entry['name']} has impl_mode {impl_mode}")
