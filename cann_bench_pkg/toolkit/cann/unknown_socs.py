"""SoCs that a project declares or requests, and that the installed CANN does not support.

8.5.0's `op_build` rejects `AddConfig("ascend950")` even in a build for another SoC.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import PYPROJECT_FILENAME
from cann_bench_pkg.project.model import Project
from cann_bench_pkg.toolkit.cann.installation import Installation
from cann_bench_pkg.toolkit.protocol import BuildContext
from cann_bench_pkg.util.text import format_truncated_list

REJECTION_PREFIX = "Invalid socVersion "
_REJECTION_PATTERN = re.compile(rf"{REJECTION_PREFIX}(.+?) of op (\w+)")
_SOCS_KEY_PATTERN = re.compile(r"^[ \t]*socs[ \t]*=", re.MULTILINE)


@dataclass(frozen=True, order=True)
class SocRejection:
    """`op_build` rejected the declaration of `soc` by the operator `op_type`."""

    soc: str
    op_type: str


def parse_rejections(log: str) -> set[SocRejection]:
    return {SocRejection(soc, op_type) for soc, op_type in _REJECTION_PATTERN.findall(log)}


class UnknownSocs:
    """Collects the SoCs to omit from the definitions, and raises if omission is impossible."""

    def __init__(self, cann: Installation, context: BuildContext) -> None:
        self._cann = cann
        self._context = context
        self._rejections: set[SocRejection] = set()

    @property
    def names(self) -> list[str]:
        return sorted({rejection.soc for rejection in self._rejections})

    def check_requested_socs(self) -> None:
        for soc in self._context.socs:
            if self._cann.is_chip_unsupported(soc.opc_chip):
                raise self._create_unsupported_soc_error(soc.name)

    def add_rejections(self, rejections: set[SocRejection]) -> None:
        for rejection in sorted(rejections):
            if any(soc.name == rejection.soc for soc in self._context.socs):
                raise self._create_unsupported_soc_error(rejection.soc)
            if rejection.soc in self.names:
                raise UsageError(
                    f"CANN {self._cann.release} does not support {rejection.soc}, and cannpkg "
                    f"cannot omit its declaration from {rejection.op_type}. Remove the "
                    f"declaration at {self._format_locations([rejection])}, or use a newer CANN."
                )
        self._rejections |= rejections

    def format_note(self) -> str:
        return (
            f"note: CANN {self._cann.release} does not support {', '.join(self.names)}, so the "
            f"declarations at {self._format_locations(self._rejections, limit=3)} are ignored"
        )

    def build_hints(self) -> Iterable[tuple[str, str]]:
        """Explain the failure of an operator that has no SoC left after the omission."""
        for op_type in sorted({rejection.op_type for rejection in self._rejections}):
            locations = self._format_locations(
                rejection for rejection in self._rejections if rejection.op_type == op_type
            )
            yield (
                f"soc version of op {op_type} is not configured",
                f"{op_type} declares only SoCs that CANN {self._cann.release} does not support. "
                f'Add AddConfig("{self._context.socs[0].name}") at {locations}, or list {op_type} '
                "under `exclude` in [tool.cannpkg].",
            )

    def _create_unsupported_soc_error(self, soc: str) -> UsageError:
        project = self._context.project
        lines = [
            f"the CANN {self._cann.release} at {self._cann.root} cannot build for {soc}. Select a "
            f"CANN that supports it with --toolkit, or change {_format_soc_settings(project)}."
        ]
        for operator in project.operators:
            for location in _find_declarations(project, SocRejection(soc, operator.type)):
                lines.append(f"  {location}: {operator.type} declares {soc}")
        return UsageError("\n".join(lines), options=["--soc", "--toolkit"])

    def _format_locations(self, rejections: Iterable[SocRejection], limit: int = 20) -> str:
        project = self._context.project
        definitions = {operator.type: operator.definition for operator in project.operators}
        locations = []
        for rejection in sorted(rejections):
            op_type = rejection.op_type
            default_location = definitions.get(op_type, f"the definition of {op_type}")
            locations += _find_declarations(project, rejection) or [default_location]
        return format_truncated_list(list(dict.fromkeys(locations)), limit)


def _find_declarations(project: Project, rejection: SocRejection) -> list[str]:
    """Return `path:line` for each line of the operator's host code that names `rejection.soc`."""
    escaped_soc = re.escape(rejection.soc)
    pattern = rf'"{escaped_soc}"|REGISTER_OP_AICORE_CONFIG\b.*\b{escaped_soc}\b'
    locations = []
    for operator in project.operators:
        if operator.type != rejection.op_type:
            continue
        closure = project.sources.collect_include_closure(
            operator.host_sources, operator.host_options.compile_flags
        )
        for path, file in closure.items():
            if rejection.soc.encode() in file.read_bytes():
                line_numbers = project.sources.find_line_numbers(path, pattern)
                locations += [f"{path}:{line_number}" for line_number in line_numbers]
    return locations


def _format_soc_settings(project: Project) -> str:
    text = project.sources.read_text(PYPROJECT_FILENAME)
    if match := _SOCS_KEY_PATTERN.search(text):
        line_number = text.count("\n", 0, match.start()) + 1
        return f"--soc, or `socs` at {PYPROJECT_FILENAME}:{line_number}"
    return "--soc"
