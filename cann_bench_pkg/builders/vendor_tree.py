"""Builds the vendor tree: the kernels of every SoC, their indexes, and the host files."""

import platform
import re
from dataclasses import dataclass, replace

from cann_bench_pkg.artifacts.finalize import finalize_vendor_tree
from cann_bench_pkg.engine import Action, Engine, TreePlan
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.model import Operator
from cann_bench_pkg.soc import Soc
from cann_bench_pkg.toolkit import BuildContext, OpsInfoBySoc, Planner, Toolkit, ToolkitFactory
from cann_bench_pkg.util.file_tree import Tree, TreeEntry
from cann_bench_pkg.util.text import format_truncated_list
from cann_bench_pkg.vendor_tree.kernel_tree import build_kernel_tree
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
from cann_bench_pkg.vendor_tree.ops_info import OpsInfo
from cann_bench_pkg.vendor_tree.variants import Variant, list_variants

type _KernelPlan = list[tuple[Variant, Action]]


@dataclass(frozen=True)
class KernelCounts:
    total: int
    compiled: int
    cached: int


@dataclass(frozen=True)
class BuiltVendorTree:
    tree: Tree
    """Finalized. Empty if the project has no vendor files, as with only direct-launch kernels."""
    metadata: PackageMetadata
    kernels: KernelCounts


def exclude_uncompilable_operators(
    engine: Engine, context: BuildContext, create_toolkit: ToolkitFactory
) -> BuildContext:
    """With `engine.keep_going`, return `context` without the operators whose host code fails.

    Every kernel depends on one library of all host code, so one failure would block them all.
    """
    project = context.project
    if not (engine.keep_going and project.operators):
        return context
    objects = create_toolkit(context).plan_host_objects()
    failed_actions = engine.find_failed_actions([output.action for output in objects.values()])
    operators = tuple(
        operator
        for operator in project.operators
        if failed_actions.isdisjoint(objects[source].action for source in operator.host_sources)
    )
    return replace(context, project=replace(project, operators=operators))


def describe_operators(engine: Engine, context: BuildContext, toolkit: Toolkit) -> OpsInfoBySoc:
    """Return each SoC's ops-info. Raise if the package would omit an operator or a SoC."""
    if not context.project.operators:
        return {}
    ops_info_by_soc = {
        soc: _remove_excluded_operators(context, soc, ops_info)
        for soc, ops_info in _run_planner(engine, toolkit.describe_operators()).items()
    }
    described_types = {op_type for ops_info in ops_info_by_soc.values() for op_type in ops_info}
    missing_operators = [op for op in context.project.operators if op.type not in described_types]
    if missing_operators:
        lines = [
            f"these operators declare none of the SoCs requested ({_format_socs(context.socs)}):",
            *(f"  {_describe_declared_socs(context, operator)}" for operator in missing_operators),
            f'Change --soc, add AddConfig("{context.socs[0].name}") to each definition, '
            "or list these operators under `exclude` in [tool.cannpkg].",
        ]
        raise UsageError("\n".join(lines), options=["--soc"])
    if empty_socs := tuple(soc for soc in context.socs if not ops_info_by_soc.get(soc)):
        engine.raise_on_failures()  # The cause may be operators whose host code did not compile.
        excluded_socs = {name for op in context.project.operators for name in op.excluded_socs}
        has_exclusions = any(soc.name in excluded_socs for soc in empty_socs)
        exclusion_clause = ", except those in its `exclude`" if has_exclusions else ""
        raise UsageError(
            f"no operator declares {_format_socs(empty_socs)}{exclusion_clause}. Remove it from "
            f'--soc, or add AddConfig("{empty_socs[0].name}") to the definitions.',
            options=["--soc"],
        )
    for soc in context.socs:
        _report_omitted_operators(context, soc, ops_info_by_soc[soc])
    return ops_info_by_soc


def _remove_excluded_operators(context: BuildContext, soc: Soc, ops_info: OpsInfo) -> OpsInfo:
    excluded_types = {op.type for op in context.project.operators if soc.name in op.excluded_socs}
    return {op_type: op for op_type, op in ops_info.items() if op_type not in excluded_types}


def _report_omitted_operators(context: BuildContext, soc: Soc, ops_info: OpsInfo) -> None:
    omitted_types = [
        operator.type
        for operator in context.project.operators
        if operator.type not in ops_info and soc.name not in operator.excluded_socs
    ]
    if omitted_types:
        context.log_message(
            f"warning: these operators do not declare {soc.name}, so the package lacks them on "
            f'that SoC: {", ".join(omitted_types)}. Add AddConfig("{soc.name}") to each '
            f"definition, or list them under `exclude` in [tool.cannpkg.soc.{soc.name}]."
        )


def build_vendor_tree(
    engine: Engine,
    context: BuildContext,
    toolkit: Toolkit,
    ops_info_by_soc: OpsInfoBySoc,
    host_plan: TreePlan,
) -> BuiltVendorTree:
    engine.submit_plan(host_plan)
    kernel_plans = {
        soc: _plan_kernels(context, toolkit, soc, ops_info)
        for soc, ops_info in ops_info_by_soc.items()
    }
    results = engine.wait_for_results(
        [action for kernel_plan in kernel_plans.values() for _, action in kernel_plan]
    )

    tree: dict[str, TreeEntry] = {}
    for soc, kernel_plan in kernel_plans.items():
        tree |= _collect_kernel_tree(engine, context, soc, ops_info_by_soc[soc], kernel_plan)
    tree |= engine.resolve_plan(host_plan)
    metadata = _create_metadata(context, toolkit, ops_info_by_soc)
    if tree:
        tree |= finalize_vendor_tree(tree, metadata)

    cached_count = sum(result.is_cached for result in results)
    counts = KernelCounts(len(results), len(results) - cached_count, cached_count)
    return BuiltVendorTree(dict(sorted(tree.items())), metadata, counts)


def _run_planner[T](engine: Engine, planner: Planner[T]) -> T:
    try:
        request = next(planner)
        while True:
            engine.submit_actions([*request.required, *request.background])
            request = planner.send([engine.wait_for_result(action) for action in request.required])
    except StopIteration as completion:
        value: T = completion.value
        return value


def _plan_kernels(
    context: BuildContext, toolkit: Toolkit, soc: Soc, ops_info: OpsInfo
) -> _KernelPlan:
    kernel_plan = []
    for operator in context.project.operators:
        if operator.type in ops_info:
            is_relocatable = operator.kernels[soc.name].relocatable
            for variant in list_variants(ops_info[operator.type], is_relocatable):
                kernel_plan.append((variant, toolkit.plan_kernel(soc, operator, variant)))
    return kernel_plan


def _collect_kernel_tree(
    engine: Engine, context: BuildContext, soc: Soc, ops_info: OpsInfo, kernel_plan: _KernelPlan
) -> Tree:
    """Return the compiled kernels of `soc`, with their indexes."""
    kernels = []
    results = engine.wait_for_results([action for _, action in kernel_plan])
    for (variant, action), result in zip(kernel_plan, results, strict=True):
        if files := result.files:
            kernels.append((variant, files[f"{variant.name}.o"], files[f"{variant.name}.json"]))
        else:
            context.log_message(
                f"note: skipped {action.label}: it has none of the tiling keys requested"
            )
    return build_kernel_tree(soc.name, ops_info, kernels)


def _create_metadata(
    context: BuildContext, toolkit: Toolkit, ops_info_by_soc: OpsInfoBySoc
) -> PackageMetadata:
    project = context.project
    return PackageMetadata(
        name=project.name,
        version=project.version,
        description=project.description,
        vendor=project.vendor,
        socs=tuple(soc.name for soc in context.socs),
        arch=platform.machine(),
        toolkit_kind=toolkit.kind,
        toolkit_version=toolkit.version,
        operators={soc.name: tuple(sorted(ops_info)) for soc, ops_info in ops_info_by_soc.items()},
        partial=project.partial,
    )


def _format_socs(socs: tuple[Soc, ...]) -> str:
    return ", ".join(soc.name for soc in socs)


def _describe_declared_socs(context: BuildContext, operator: Operator) -> str:
    source = context.project.sources.parse_file(operator.definition)
    code = source.masked_code_and_macros
    soc_names = dict.fromkeys(re.findall(r'AddConfig\s*+\(\s*+"(\w++)"', code))
    declared_socs = ", ".join(soc_names) or "no SoC by name"
    description = f"{operator.type}, in {operator.definition}, declares {declared_socs}"
    conditions = [f"#{name} {text}" for name, text in source.directives if name.startswith("if")]
    if conditions and any(soc.name in soc_names for soc in context.socs):
        description += f", unless a condition disables it ({format_truncated_list(conditions, 3)})"
    return description
