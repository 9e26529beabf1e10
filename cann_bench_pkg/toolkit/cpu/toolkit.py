"""The `cpu` implementation of the `Toolkit` protocol."""

from collections.abc import Mapping

from cann_bench_pkg import __version__
from cann_bench_pkg.cxx.compiler import Compiler
from cann_bench_pkg.engine import (
    GENERATED_DIRECTORY,
    Action,
    DirectoryInput,
    Input,
    Output,
    TreePlan,
)
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.project.kernel_sources import select_kernel_source
from cann_bench_pkg.project.model import ACLNN_PREFIXES, Operator, Options
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.toolkit import vendor_files
from cann_bench_pkg.toolkit.cpu.headers import load_client_headers
from cann_bench_pkg.toolkit.cpu.host_compiler import HostCompiler
from cann_bench_pkg.toolkit.cpu.host_libraries import HostLibraries
from cann_bench_pkg.toolkit.cpu.kernel_builder import KernelBuilder
from cann_bench_pkg.toolkit.cpu.op_build import PROTO_HEADER, plan_op_build
from cann_bench_pkg.toolkit.cpu.runtime_build import CpuRuntime
from cann_bench_pkg.toolkit.protocol import ActionRequest, BuildContext, OpsInfoBySoc, Planner
from cann_bench_pkg.util.file_tree import File, TreeEntry
from cann_bench_pkg.vendor_tree import layout
from cann_bench_pkg.vendor_tree.ops_info import get_ini_name, parse_ini
from cann_bench_pkg.vendor_tree.variants import Variant

_CLIENT_HEADER_DIRECTORY = f"{GENERATED_DIRECTORY}/client"


class CpuToolkit:
    kind = "cpu"
    version = __version__
    on_device = False

    def __init__(self, context: BuildContext) -> None:
        self._context = context
        compiler = Compiler(context.project.sources)
        host_compiler = HostCompiler(compiler)
        self._runtime = CpuRuntime(host_compiler)
        self._libraries = HostLibraries(context.project, host_compiler, self._runtime)
        self._kernel_builder = KernelBuilder(context, compiler, host_compiler)
        self._generated_files: Mapping[str, File] = {}

    def plan_host_objects(self) -> Mapping[str, Output]:
        return self._libraries.objects

    def describe_operators(self) -> Planner[OpsInfoBySoc]:
        libraries = self._libraries
        generate_action = plan_op_build(self._context, self._runtime.op_build, libraries.tiling)
        outputs = (
            libraries.proto,
            self._runtime.opapi,
            *libraries.independent_api_objects.values(),
        )
        background = [
            *self._kernel_builder.plan_prerequisites(),
            *(output.action for output in outputs),
        ]
        (result,) = yield ActionRequest([generate_action], background)
        self._generated_files = result.files
        return {
            soc: parse_ini(self._generated_files[get_ini_name(soc.name)].read_bytes().decode())
            for soc in self._context.socs
        }

    def plan_vendor_files(self, description: OpsInfoBySoc) -> TreePlan:
        project = self._context.project
        libraries = self._libraries
        for plugin in project.plugins:
            self._context.log_message(f"note: the CPU toolkit skips the {plugin.framework} plugin")
        api = libraries.plan_api_library(self._generated_files)
        return {
            **vendor_files.create_version_file(f"cannpkg-cpu-{self.version}"),
            **vendor_files.plan_host_libraries(
                api=api, proto=libraries.proto, tiling=libraries.tiling
            ),
            **vendor_files.collect_api_headers(project),
            **{
                f"{layout.API_INCLUDE}/{name}": file
                for name, file in self._generated_files.items()
                if name.startswith(f"{ACLNN_PREFIXES['generated']}_")
            },
            f"{layout.PROTO_INCLUDE}/{PROTO_HEADER}": self._generated_files[PROTO_HEADER],
            **self._runtime.plan_vendor_files(self._context.socs),
            **(self._plan_kernel_sources(description) if project.ship_sources else {}),
        }

    def plan_kernel(self, soc: Soc, operator: Operator, variant: Variant) -> Action:
        return self._kernel_builder.plan_kernel(soc, operator, variant)

    def get_extension_options(self) -> Options:
        return Options(includes=(_CLIENT_HEADER_DIRECTORY,))

    def get_extension_inputs(self) -> Mapping[str, Input]:
        return {_CLIENT_HEADER_DIRECTORY: DirectoryInput(load_client_headers())}

    def plan_direct_kernel(self, source: str, options: Options) -> Output:
        raise CannpkgError(
            f"{source} launches its own kernels, which the CPU toolkit cannot build. "
            "Build it with CANN: --toolkit=cann.",
            options=["--toolkit"],
        )

    def _plan_kernel_sources(self, description: OpsInfoBySoc) -> TreePlan:
        project = self._context.project
        plan: dict[str, TreeEntry] = {}
        for soc, ops in description.items():
            for operator in project.operators:
                if op := ops.get(operator.type):
                    source = select_kernel_source(project, operator, soc.name, op.op_file, op.entry)
                    flags = operator.kernels[soc.name].options.compile_flags
                    plan.update(vendor_files.collect_kernel_sources(project, op, source, flags))
        return plan
