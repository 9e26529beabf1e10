"""The audit's entry points: `check_paths` for packages on disk, `audit_tree` for a built tree."""

import os
import posixpath
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.audit.built_in import BuiltInOperators
from cann_bench_pkg.audit.findings import Finding, Violation, group_violations
from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.audit.package_reader import list_archives, open_packages
from cann_bench_pkg.audit.rule_runner import run_rules
from cann_bench_pkg.audit.rules.name_clashes import VendorNames, check_name_clashes
from cann_bench_pkg.audit.summary import PackageSummary, summarize_package
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.util.file_tree import Tree
from cann_bench_pkg.vendor_tree.reader import VendorTree


@dataclass(frozen=True)
class AuditReport:
    """The field names are the keys of `cannpkg check --json`."""

    packages: list[PackageSummary]
    findings: list[Finding]

    def is_passing(self, *, strict: bool = False) -> bool:
        failing_severities = ("error", "warning") if strict else ("error",)
        return not any(finding.severity in failing_severities for finding in self.findings)


def audit_tree(tree: Tree, vendor_name: str) -> list[Finding]:
    """Audit one vendor tree. The result depends only on the arguments, so it can be cached."""
    vendors = {"": VendorTree(vendor_name, tree)}
    package = Package(f"vendors/{vendor_name}", "folder", tree, vendors)
    return group_violations(run_rules(package), package.path)


def check_paths(paths: Iterable[Path]) -> AuditReport:
    """Audit wheels, .run files and directories, and find name clashes among them and with CANN."""
    paths = list(paths)
    if missing_paths := [str(path) for path in paths if not os.path.exists(path)]:
        raise UsageError(
            f"no such file or directory: {', '.join(missing_paths)}. "
            "Specify a wheel, a .run file or a directory."
        )

    summaries: list[PackageSummary] = []
    findings: list[Finding] = []
    vendor_names: list[VendorNames] = []
    for path in _expand_paths(paths):
        try:
            with tempfile.TemporaryDirectory(prefix="cannpkg-") as temporary_directory:
                for package in open_packages(path, Path(temporary_directory)):
                    findings += group_violations(run_rules(package), package.path)
                    summaries.append(summarize_package(package))
                    vendor_names += _collect_vendor_names(package)
        except (CannpkgError, OSError) as error:
            # Omit the error's advice, because the rule has its own.
            cause = error.cause if isinstance(error, CannpkgError) else error
            violation = Violation("package-unreadable", "", f"{path} cannot be read: {cause}")
            findings += group_violations([violation], str(path))
    clashes = check_name_clashes(vendor_names, BuiltInOperators.from_environment())
    return AuditReport(summaries, findings + group_violations(clashes, ""))


def _expand_paths(paths: Iterable[Path]) -> list[Path]:
    """Follow each directory in `paths` with the archives in it, and remove duplicates."""
    expanded_paths = []
    for path in paths:
        expanded_paths += [path, *list_archives(path)]
    return list(dict.fromkeys(expanded_paths))


def _collect_vendor_names(package: Package) -> list[VendorNames]:
    return [
        VendorNames.from_vendor(vendor, posixpath.join(package.path, root).rstrip("/"))
        for root, vendor in package.vendors.items()
    ]
