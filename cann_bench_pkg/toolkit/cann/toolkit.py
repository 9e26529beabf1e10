"""The `Toolkit` implementation that plans one build with an installed CANN."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cann_bench_pkg.engine.action import Action, Input, Output, TreePlan
from cann_bench_pkg.project.model import Operator, Options
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.toolkit import vendor_files
from cann_bench_pkg.toolkit.cann import direct_launch
from cann_bench_pkg.toolkit.cann.adapters import (
    plan_adapters,
    plan_shipped_adapters,
    prefix_project_paths,
)
from cann_bench_pkg.toolkit.cann.flag_expansion import expand_host_paths
from cann_bench_pkg.toolkit.cann.host_compiler import HostCompiler, collect_project_libraries
from cann_bench_pkg.toolkit.cann.host_libraries import HostLibraries
from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.toolkit.cann.op_build import OpBuild
from cann_bench_pkg.toolkit.cann.opc import STAGED_VENDOR_DIRECTORY, KernelCode, compile_kernel
from cann_bench_pkg.toolkit.cann.python_binding import bind_target_python
from cann_bench_pkg.toolkit.protocol import BuildContext, OpsInfoBySoc, Planner
from cann_bench_pkg.util.file_tree import File, TreeEntry, prefix_paths
from cann_bench_pkg.vendor_tree import layout
from cann_bench_pkg.vendor_tree.ops_info import format_ops_info_json
from cann_bench_pkg.vendor_tree.variants import Variant


class CannToolkit:
    kind = "cann"
    on_device = True

    def __init__(self, root: Path, context: BuildContext) -> None:
        self._cann = Installation(root)
        self._project = expand_host_paths(context.project, root)
        self._context = replace(context, project=self._project)
        self.version = self._cann.release

    def plan_host_objects(self) -> Mapping[str, Output]:
        return self._op_build.objects

    def describe_operators(self) -> Planner[OpsInfoBySoc]:
        background_actions = [output.action for output in self._host_libraries.independent_objects]
        yield from self._op_build.request_runs(background_actions)
        return self._op_build.ops_by_soc

    def plan_vendor_files(self, description: OpsInfoBySoc) -> TreePlan:
        plan = {
            **vendor_files.create_version_file(self._cann.compiler_version),
            **self._host_libraries.plan_files(),
        }
        if self._project.ship_sources:
            plan.update(self._plan_shipped_sources(description))
        return plan

    def plan_kernel(self, soc: Soc, operator: Operator, variant: Variant) -> Action:
        code = self._kernel_code[soc][operator.type]
        adapter = self._adapters[soc][operator.type]
        staged_files = self._staged_vendor_files[soc]
        action = compile_kernel(self._cann, soc, variant, code, adapter, staged_files)
        return bind_target_python(action, self._context.python)

    def get_extension_options(self) -> Options:
        return direct_launch.get_extension_options(self._cann)

    def get_extension_inputs(self) -> dict[str, Input]:
        return {}

    def plan_direct_kernel(self, source: str, options: Options) -> Output:
        socs = self._context.socs
        return direct_launch.plan_direct_kernel(self._cann, self._project, socs, source, options)

    @cached_property
    def _host_compiler(self) -> HostCompiler:
        return HostCompiler(self._cann, self._project)

    @cached_property
    def _op_build(self) -> OpBuild:
        # Report a missing program before any host code is compiled.
        self._cann.require_programs(*self._cann.find_missing_programs())
        return OpBuild(self._cann, self._host_compiler, self._context)

    @cached_property
    def _host_libraries(self) -> HostLibraries:
        return HostLibraries(self._cann, self._host_compiler, self._project, self._op_build)

    @cached_property
    def _kernel_code(self) -> dict[Soc, dict[str, KernelCode]]:
        code_by_soc = {}
        for soc, ops in self._op_build.ops_by_soc.items():
            code_by_soc[soc] = {
                operator.type: KernelCode.from_operator(
                    self._cann, self._project, soc, operator, ops[operator.type]
                )
                for operator in self._project.operators
                if operator.type in ops
            }
        return code_by_soc

    @cached_property
    def _adapters(self) -> dict[Soc, dict[str, Output]]:
        adapters = {}
        python = self._context.python
        for soc, ops in self._op_build.ops_by_soc.items():
            flags_by_type = {
                op_type: prefix_project_paths(code.options.compiler_flags, self._project.sources)
                for op_type, code in self._kernel_code[soc].items()
            }
            adapters[soc] = plan_adapters(self._cann, python, soc.name, ops, flags_by_type)
        return adapters

    @cached_property
    def _staged_vendor_files(self) -> dict[Soc, dict[str, Input]]:
        tiling_library = self._host_libraries.tiling_library
        files_by_soc: dict[Soc, dict[str, Input]] = {}
        for soc, ops in self._op_build.ops_by_soc.items():
            ops_info_path = f"{STAGED_VENDOR_DIRECTORY}/{layout.get_ops_info_path(soc.name)}"
            files_by_soc[soc] = {
                f"{STAGED_VENDOR_DIRECTORY}/{layout.TILING_SYMLINK}": tiling_library,
                ops_info_path: File.from_content(format_ops_info_json(ops)),
                **collect_project_libraries(tiling_library),
            }
        return files_by_soc

    def _plan_shipped_sources(self, ops_by_soc: OpsInfoBySoc) -> TreePlan:
        """Plan the adapters and kernel sources from which CANN can compile a kernel at run time."""
        source_directory = layout.get_source_directory(self._project.vendor)
        plan: dict[str, TreeEntry | Output] = {}
        adapters: dict[str, dict[str, Output]] = {}
        for soc, ops in ops_by_soc.items():
            for op in ops.values():
                code = self._kernel_code[soc][op.type]
                scan_flags = self._cann.build_scan_flags(code.options.compiler_flags)
                plan.update(
                    vendor_files.collect_kernel_sources(self._project, op, code.source, scan_flags)
                )
                plan.update(prefix_paths(source_directory, code.opbase_headers))
                adapters.setdefault(op.op_file, {})[soc.name] = self._adapters[soc][op.type]
        merge_action = plan_shipped_adapters(adapters)
        for op_file in adapters:
            file_name = f"{op_file}.py"
            plan[f"{source_directory}/dynamic/{file_name}"] = merge_action.get_output(file_name)
        return plan
