"""The interface between the pipeline and a toolkit."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from cann_bench_pkg.cache.action_result import ActionResult
from cann_bench_pkg.engine import Action, Input, Output, TreePlan
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.project.model import Operator, Options, Project
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.vendor_tree.ops_info import OpsInfo
from cann_bench_pkg.vendor_tree.variants import Variant

type OpsInfoBySoc = Mapping[Soc, OpsInfo]
"""For each SoC being built, the operators that declare it."""


@dataclass(frozen=True)
class BuildContext:
    """One build: the project, the SoCs and the target interpreter."""

    project: Project
    socs: tuple[Soc, ...]
    log_message: Callable[[str], None]
    python: TargetPython


@dataclass(frozen=True)
class ActionRequest:
    """Actions whose results a toolkit needs before it can plan further."""

    required: Sequence[Action]
    background: Sequence[Action] = ()
    """Actions that the build needs later, and that can run concurrently with `required`."""


type Planner[T] = Generator[ActionRequest, Sequence[ActionResult], T]
"""Yields requests, receives the results of each one's `required` actions, and returns a `T`."""


class Toolkit(Protocol):
    """Plans the actions of one build. It has no engine, so it cannot run or wait for any."""

    @property
    def kind(self) -> str:
        """`cann` or `cpu`, for file names and the manifest."""

    @property
    def version(self) -> str: ...

    @property
    def on_device(self) -> bool:
        """Whether the kernels need an NPU. If not, the vendor tree includes the CPU runtime."""

    def plan_host_objects(self) -> Mapping[str, Output]:
        """The object files that `describe_operators` links, by source path."""

    def describe_operators(self) -> Planner[OpsInfoBySoc]:
        """Run the operator definitions. Must finish before `plan_vendor_files` or `plan_kernel`."""

    def plan_vendor_files(self, description: OpsInfoBySoc) -> TreePlan:
        """The vendor tree, except for ops-info, kernels and their indexes."""

    def plan_kernel(self, soc: Soc, operator: Operator, variant: Variant) -> Action:
        """The action that writes `<variant.name>.o` and `<variant.name>.json`, as `opc` does."""

    def get_extension_options(self) -> Options:
        """The headers and libraries that a torch extension or the project's library may use."""

    def get_extension_inputs(self) -> Mapping[str, Input]:
        """The directories in `get_extension_options` that are not installed on the machine."""

    def plan_direct_kernel(self, source: str, options: Options) -> Output:
        """The object file of a source that launches its own kernels."""
