"""Reports the diagnostics in a preprocessed kernel, in the format of a compiler's errors."""

import re
from collections.abc import Iterator
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError
lazy from cann_bench_pkg.toolkit.cpu.device_code.call_graph import CallGraph
lazy from cann_bench_pkg.toolkit.cpu.device_code.declarations import Declarations
lazy from cann_bench_pkg.toolkit.cpu.device_code.name_lookup import NameLookup
lazy from cann_bench_pkg.toolkit.cpu.device_code.restrictions import Diagnostic
lazy from cann_bench_pkg.toolkit.cpu.device_code.tokens import Tokens

CHECKS_VARIABLE = "CANNPKG_CPU_CHECKS"
CPU_DEBUG_MACROS = ("ASCENDC_CPU_DEBUG", "__CCE_KT_TEST__")
_COMPILER_MACROS = (
    *("__ASCC_DEVICE__", "__BISHENG_CCEC__", "__CCE__", "__CCE_IS_AICORE__", "__NPU_DEVICE__"),
    *("__DAV_VEC__", "__aarch64__", "__clang__", "__x86_64__"),
)
"""Predefined macros that may differ between the host compiler and the device compiler."""
_CONDITIONAL_PATTERN = re.compile(r"^[ \t]*#[ \t]*(?:(?:el)?if\w*(.*)|endif)", re.MULTILINE)
_MAX_ERROR_COUNT = 20


def check_device_code(
    working_directory: Path, preprocessed_text: str, npu_arch: int, *, has_cpu_debug_macros: bool
) -> None:
    """Raise `CannpkgError` if the device compiler would reject the kernel."""
    tokens = Tokens(preprocessed_text)
    diagnostics = CallGraph(NameLookup(Declarations(tokens)), npu_arch).find_diagnostics()
    if not diagnostics:
        return
    macros = {*_COMPILER_MACROS, *(CPU_DEBUG_MACROS if has_cpu_debug_macros else ())}
    paths = (working_directory / path for path in tokens.list_paths())
    if any(_has_host_specific_code(path, macros) for path in paths if path.is_file()):
        return
    lines = ["the device compiler would reject this kernel"]
    for diagnostic in diagnostics[:_MAX_ERROR_COUNT]:
        lines += _format_diagnostic(tokens, diagnostic)
    if (omitted_count := len(diagnostics) - _MAX_ERROR_COUNT) > 0:
        lines.append(f"({omitted_count} more not shown)")
    lines.append(f"To build it for the CPU without this check, set {CHECKS_VARIABLE}=0.")
    raise CannpkgError("\n".join(lines))


def _has_host_specific_code(path: Path, macros: set[str]) -> bool:
    """Whether the file tests one of `macros`, other than to exclude a `<<<...>>>` launcher.

    The device compiler then sees different code, which may be valid.
    """
    _, *parts = _CONDITIONAL_PATTERN.split(path.read_text(encoding="utf-8", errors="replace"))
    return any(
        condition and "<<<" not in text and not macros.isdisjoint(re.findall(r"\w+", condition))
        for condition, text in zip(parts[::2], parts[1::2], strict=True)
    )


def _format_diagnostic(tokens: Tokens, diagnostic: Diagnostic) -> Iterator[str]:
    path, line = tokens.get_location(diagnostic.token_index)
    yield f"{path}:{line}: error: {diagnostic.problem}. {diagnostic.fix}"
    if diagnostic.use_index:
        path, line = tokens.get_location(diagnostic.use_index)
        yield f"{path}:{line}: note: device code uses it here"
