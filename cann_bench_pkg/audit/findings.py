"""Rules produce violations. The user reads findings, which group the violations by code."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from cann_bench_pkg.audit.catalog import RULES, SEVERITIES, Severity
from cann_bench_pkg.util.text import format_truncated_list

_MAX_DETAILS_IN_MESSAGE = 3


@dataclass(frozen=True)
class Violation:
    code: str
    path: str
    detail: str
    """A clause that describes the violation and names the file."""

    def with_path_prefix(self, directory: str) -> Self:
        return replace(self, path="/".join(filter(None, (directory, self.path))))


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    path: str
    message: str
    details: tuple[str, ...]
    """The detail of every violation. `message` contains only the first few."""


def group_violations(violations: Iterable[Violation], package_path: str) -> list[Finding]:
    """Return one finding for each code in `violations`, most severe first."""
    violations_by_code: dict[str, list[Violation]] = {}
    for violation in violations:
        violations_by_code.setdefault(violation.code, []).append(violation)
    findings = []
    for code, group in violations_by_code.items():
        rule = RULES[code]
        path = group[0].with_path_prefix(package_path).path
        details = tuple(dict.fromkeys(violation.detail for violation in group))
        message = f"{format_details(details)}. {rule.effect} {rule.fix}"
        findings.append(Finding(code, rule.severity, path, message, details))
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def format_details(details: Iterable[str]) -> str:
    """Join the first few distinct `details`, and count the others."""
    return format_truncated_list(dict.fromkeys(details), _MAX_DETAILS_IN_MESSAGE, "; ")
