"""Runs every rule on a package."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from cann_bench_pkg.audit.catalog import RULES
from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package
from cann_bench_pkg.audit.rules.integrity import check_manifest, check_symlinks
from cann_bench_pkg.audit.rules.kernels import check_kernels
from cann_bench_pkg.audit.rules.libraries import check_libraries, check_required_libraries
from cann_bench_pkg.audit.rules.operators import check_operators
from cann_bench_pkg.audit.rules.package_name import check_soc_in_name
from cann_bench_pkg.audit.rules.package_size import check_debug_sections, check_duplicate_files
from cann_bench_pkg.audit.rules.scripts import check_scripts
from cann_bench_pkg.audit.rules.wheels import check_record, check_wheel, read_tag_architectures
from cann_bench_pkg.vendor_tree.reader import VendorTree

type _VendorRule = Callable[[VendorTree], Iterable[Violation]]

_VENDOR_RULES: tuple[_VendorRule, ...] = (
    check_kernels,
    check_required_libraries,
    check_operators,
    check_scripts,
    check_symlinks,
)


def run_rules(package: Package) -> list[Violation]:
    is_wheel = package.kind == "wheel"
    violations: list[Violation] = []
    for rule in _VENDOR_RULES:
        violations += _run_vendor_rule(package, rule)
    violations += check_libraries(package, read_tag_architectures(package) if is_wheel else ())
    if is_wheel:
        violations += check_wheel(package)
    violations += check_soc_in_name(package)
    violations += check_duplicate_files(package)
    violations += check_debug_sections(package)
    violations += remove_redundant_violations(_run_vendor_rule(package, check_manifest), violations)
    if is_wheel:
        violations += remove_redundant_violations(check_record(package), violations)
    return violations


def remove_redundant_violations(
    checksum_violations: Iterable[Violation], reported_violations: Iterable[Violation]
) -> list[Violation]:
    """Remove checksum violations for paths that already have an error, or whose ancestor has."""
    error_paths = {
        violation.path
        for violation in reported_violations
        if RULES[violation.code].severity == "error"
    }

    def is_unreported(violation: Violation) -> bool:
        path = violation.path
        while path and path not in error_paths:
            path = path.rpartition("/")[0]
        return not path

    return list(filter(is_unreported, checksum_violations))


def _run_vendor_rule(package: Package, rule: _VendorRule) -> Iterator[Violation]:
    """Run `rule` on each vendor tree. If there are several, each detail names its tree."""
    for root, vendor in package.vendors.items():
        for violation in rule(vendor):
            if root and len(package.vendors) > 1:
                violation = replace(violation, detail=f"{root}: {violation.detail}")
            yield violation.with_path_prefix(root)
