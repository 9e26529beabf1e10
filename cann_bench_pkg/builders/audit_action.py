"""The audit that every build must pass. It is an action, so an unchanged tree is a cache hit."""

from pathlib import Path

from cann_bench_pkg.engine import Action, PythonStep
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import Tree
lazy from cann_bench_pkg.audit.report import audit_tree


def plan_audit(tree: Tree, vendor: str) -> Action:
    step = PythonStep(_raise_on_audit_errors, (tree, vendor))
    return Action("audit the vendor tree", (step,), is_local=True)


def _raise_on_audit_errors(_work_directory: Path, tree: Tree, vendor: str) -> None:
    # A build omits a variant only if --tiling_key excludes it, and has already logged a note.
    errors = [
        finding
        for finding in audit_tree(tree, vendor)
        if finding.severity == "error" and finding.code != "variant-missing"
    ]
    if errors:
        lines = [f"  {error.code}: {error.path}: {error.message}" for error in errors]
        raise CannpkgError("\n".join(["the package would fail at run time.", *lines]))
