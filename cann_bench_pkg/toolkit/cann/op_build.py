"""Plans `op_build`, which runs the operator definitions and writes ops-info and C++ sources."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cann_bench_pkg.cxx.tracers import LoaderTracer
from cann_bench_pkg.engine.action import (
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    Output,
    PythonStep,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.model import ACLNN_PREFIXES, AclnnKind, Operator, Options
from cann_bench_pkg.toolkit.cann.host_compiler import (
    DEFINITIONS_ROLE,
    HostCompiler,
    collect_project_libraries,
)
from cann_bench_pkg.toolkit.cann.installation import LOG_VARIABLES, Installation
from cann_bench_pkg.toolkit.cann.template_inputs import get_template_input, load_template_file
from cann_bench_pkg.toolkit.cann.unknown_socs import (
    REJECTION_PREFIX,
    UnknownSocs,
    parse_rejections,
)
from cann_bench_pkg.toolkit.protocol import ActionRequest, BuildContext, OpsInfoBySoc, Planner
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.ops_info import get_ini_name, parse_ini, to_snake_case

_DEFINITIONS_LIBRARY = "libascend_all_ops.so"
_SOC_FILTER_SOURCE = "omit_socs.cpp"
_MANGLED_NAME_PATTERN = re.compile(r'"(_ZN\w+)"')
_UNRESOLVED_SYMBOL_HINT = (
    "undefined symbol|cannot open shared object",
    "The host code needs a symbol or library that is not linked. Add its source to host.sources "
    "or its library to host.libraries.",
)


@dataclass(frozen=True)
class _OpBuildRuns:
    main: Action
    by_aclnn_kind: Mapping[AclnnKind, Action]

    @property
    def actions(self) -> list[Action]:
        return [self.main, *self.by_aclnn_kind.values()]


class OpBuild:
    """The `op_build` runs of one build, and their outputs.

    The main run writes the ops-info of all operators. If all aclnn functions are generated, it
    writes those too. Otherwise each aclnn kind has a separate run that loads only the definitions
    of that kind, because an operator's functions may be hand-written precisely because `op_build`
    cannot generate them.
    """

    def __init__(self, cann: Installation, compiler: HostCompiler, context: BuildContext) -> None:
        self._cann = cann
        self._compiler = compiler
        self._context = context
        self._operators = context.project.operators
        self.objects = compiler.compile_operators(DEFINITIONS_ROLE, self._operators)
        self._unknown_socs = UnknownSocs(cann, context)
        self._unknown_socs.check_requested_socs()
        self._runs = self._plan_runs()
        self._output_files: dict[Action, Mapping[str, File]] = {}

    def request_runs(self, background: Sequence[Action]) -> Planner[None]:
        """Request the runs, and repeat them without each SoC that `op_build` rejects."""
        while True:
            results = yield ActionRequest(self._runs.actions, background)
            skipped_logs = [result.log for result in results if not result.files]
            rejections = parse_rejections("".join(skipped_logs))
            if not rejections:
                break
            self._unknown_socs.add_rejections(rejections)
            self._runs = self._plan_runs()
        for action, result in zip(self._runs.actions, results, strict=True):
            self._output_files[action] = result.files
        if self._unknown_socs.names:
            self._context.log_message(self._unknown_socs.format_note())

    @cached_property
    def ops_by_soc(self) -> OpsInfoBySoc:
        operators = {operator.type: operator for operator in self._operators}
        return {
            soc: {
                op_type: op
                for op_type, op in ops.items()
                if op_type in operators and soc.name not in operators[op_type].excluded_socs
            }
            for soc, ops in self._all_ops_by_soc.items()
        }

    @property
    def proto_files(self) -> dict[str, File]:
        prefixes = ("op_proto.", "group_proto/")
        return {path: file for path, file in self._main_files.items() if path.startswith(prefixes)}

    @property
    def fallback_files(self) -> list[dict[str, File]]:
        return self._group_files_by_operator(self._runs.main, "fallback", self._operators)

    def get_aclnn_files(self, kind: AclnnKind) -> list[dict[str, File]]:
        """Return the aclnn sources and headers of the operators of `kind`, grouped by operator."""
        run = self._runs.by_aclnn_kind.get(kind)
        if run is None:
            return []
        operators = self._select_operators(kind)
        return self._group_files_by_operator(run, ACLNN_PREFIXES[kind], operators)

    def _plan_runs(self) -> _OpBuildRuns:
        omitted_socs = self._unknown_socs.names
        label_suffix = f" without {', '.join(omitted_socs)}" if omitted_socs else ""
        kinds = {operator.aclnn for operator in self._operators}
        if kinds == {"generated"}:
            main_run = self._plan_run(label_suffix, "aclnn", self._operators)
            return _OpBuildRuns(main_run, {"generated": main_run})
        by_aclnn_kind = {
            kind: self._plan_run(f" ({prefix}){label_suffix}", prefix, self._select_operators(kind))
            for kind, prefix in ACLNN_PREFIXES.items()
            if kind in kinds
        }
        return _OpBuildRuns(self._plan_run(label_suffix, None, self._operators), by_aclnn_kind)

    def _select_operators(self, aclnn_kind: str) -> list[Operator]:
        return [operator for operator in self._operators if operator.aclnn == aclnn_kind]

    @cached_property
    def _main_files(self) -> Mapping[str, File]:
        return self._output_files[self._runs.main]

    @cached_property
    def _all_ops_by_soc(self) -> OpsInfoBySoc:
        """`ops_by_soc`, plus the excluded operators that share a source with a selected one."""
        ops_by_soc = {}
        for soc in self._context.socs:
            ini_file = self._main_files.get(get_ini_name(soc.name), File.from_content(""))
            ops_by_soc[soc] = parse_ini(ini_file.read_bytes().decode(errors="replace"))
        return ops_by_soc

    def _group_files_by_operator(
        self, run: Action, prefix: str, operators: Sequence[Operator]
    ) -> list[dict[str, File]]:
        """Group the `<prefix>_<snake_case_type>[_v<n>]` outputs of `run`.

        Omit the files of each operator that is in the ops-info but not in `operators`.
        """
        requested_names = {to_snake_case(operator.type) for operator in operators}
        known_names = {
            to_snake_case(op_type) for ops in self._all_ops_by_soc.values() for op_type in ops
        }
        groups: dict[str, dict[str, File]] = {}
        for path, file in self._output_files[run].items():
            if match := re.fullmatch(rf"{prefix}_(\w+)\.(?:h|cpp)", path):
                name = match[1]
                if name not in known_names:
                    name = re.sub(r"_v\d+$", "", name)
                if name in requested_names or name not in known_names:
                    groups.setdefault(name, {})[path] = file
        return list(groups.values())

    def _plan_run(
        self, label_suffix: str, aclnn_prefix: str | None, operators: Sequence[Operator]
    ) -> Action:
        """If `aclnn_prefix` is None, the run generates no aclnn functions."""
        library = self._link_definitions(label_suffix, operators)
        library_path = f"{OUTPUT_DIRECTORY}/{_DEFINITIONS_LIBRARY}"
        program_path = self._cann.get_program_path("op_build")
        ships_sources = str(self._context.project.ship_sources)
        # Omit --compute_unit, which would list each operator under SoCs that it never declared.
        command = self._cann.create_command(
            program_path,
            f"{WORK_PLACEHOLDER}/{library_path}",
            f"{WORK_PLACEHOLDER}/{OUTPUT_DIRECTORY}",
            env={
                **LOG_VARIABLES,
                "OPS_PRODUCT_NAME": ";".join(soc.name for soc in self._context.socs),
                "OPS_ACLNN_GEN": "1" if aclnn_prefix else "0",
                "OPS_PROJECT_NAME": aclnn_prefix,
                "OPS_DIRECT_ACCESS_PREFIX": aclnn_prefix,
                "ENABLE_SOURCE_PACKAGE": ships_sources,
                "ENABLE_SOURCE_PACAKGE": ships_sources,  # The 8.1 template has this misspelling.
                "OPS_PROTO_SEPARATE": None,
                "ASCEND_VENDOR_NAME": None,
                "ACLNN_OPTIONAL_PARAM_CHECK": os.environ.get("ACLNN_OPTIONAL_PARAM_CHECK"),
                "CANNPKG_OMITTED_SOCS": "\n".join(self._unknown_socs.names) or None,
            },
            skip_marker=REJECTION_PREFIX,
            tracers=(LoaderTracer(),),
        )
        ini_names = tuple(get_ini_name(soc.name) for soc in self._context.socs)
        return Action(
            f"op_build{label_suffix}",
            (command, PythonStep(_verify_outputs, (ini_names, aclnn_prefix))),
            inputs={
                library_path: library,
                **collect_project_libraries(library),
                **get_template_input("enter.sh"),
            },
            tools=(self._cann.create_tool(program_path),),
            directories=(f"{OUTPUT_DIRECTORY}/group_proto",),
            estimated_seconds=0.5,
            hints=(_UNRESOLVED_SYMBOL_HINT, *self._unknown_socs.build_hints()),
        )

    def _link_definitions(self, label_suffix: str, operators: Sequence[Operator]) -> Output:
        """Link all host sources except the definitions of operators that are not in `operators`.

        The remaining sources of those operators are linked because `operators` may call them.
        """
        excluded_sources = {operator.definition for operator in self._operators}
        excluded_sources -= {operator.definition for operator in operators}
        objects = [
            output for source, output in self.objects.items() if source not in excluded_sources
        ]
        flags = ["-lexe_graph", "-lregister", "-ltiling_api"]
        if self._unknown_socs.names:
            objects.append(self._soc_filter_object)
            flags += _list_wrap_flags()
        return self._compiler.link_library(
            _DEFINITIONS_LIBRARY,
            objects,
            flags,
            (operator.host_options for operator in self._operators),
            label=f"link {_DEFINITIONS_LIBRARY}{label_suffix}",
        )

    @cached_property
    def _soc_filter_object(self) -> Output:
        files = {_SOC_FILTER_SOURCE: load_template_file(_SOC_FILTER_SOURCE)}
        return self._compiler.compile_source(DEFINITIONS_ROLE, _SOC_FILTER_SOURCE, Options(), files)


def _list_wrap_flags() -> list[str]:
    """Return a `--wrap` linker flag for each mangled name in `_SOC_FILTER_SOURCE`."""
    text = load_template_file(_SOC_FILTER_SOURCE).read_bytes().decode()
    return [f"-Wl,--wrap={name}" for name in _MANGLED_NAME_PATTERN.findall(text)]


def _verify_outputs(
    work_directory: Path, ini_names: Sequence[str], aclnn_prefix: str | None
) -> None:
    """Raise if `op_build` exited with status 0 but omitted an output, so the run is not cached."""
    output_directory = work_directory / OUTPUT_DIRECTORY
    (output_directory / _DEFINITIONS_LIBRARY).unlink()
    ini_paths = [output_directory / name for name in ini_names]
    ini_texts = [path.read_text("utf-8", errors="replace") for path in ini_paths if path.exists()]
    if not any(output_directory.glob("*.ini")) or not all(map(parse_ini, ini_texts)):
        raise CannpkgError(
            "op_build reported success but its ops-info is missing or empty. Check that each "
            "definition calls AICore().AddConfig, and that the disk is not full."
        )
    source_patterns = ["op_proto.cc"]
    if aclnn_prefix:
        source_patterns.append(f"{aclnn_prefix}_*.cpp")
    for pattern in source_patterns:
        if not any(output_directory.glob(pattern)):
            raise CannpkgError(
                f"op_build reported success but wrote no {pattern}. "
                "Verify the installation of the CANN toolkit."
            )
