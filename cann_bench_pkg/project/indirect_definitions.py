"""Finds the operator definitions that a source gets from a macro or from an included header."""

from collections.abc import Sequence

from cann_bench_pkg.cxx.include_directives import parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.cxx.macro_expansion import ExpansionLimitError
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.file_listing import SOURCE_SUFFIXES
from cann_bench_pkg.project.layouts import detect_layout
from cann_bench_pkg.project.model import Options
from cann_bench_pkg.project.source_file import SourceFile, SourceRole
lazy from cann_bench_pkg.cxx.macro_table import MacroTable, iter_macro_uses

_OP_ADD = "OP_ADD"


def add_indirect_definitions(
    snapshot: SourceSnapshot, sources: Sequence[SourceFile], host_options: Options
) -> list[SourceFile]:
    """Return `sources`, with a new `SourceFile` for each that defines an operator indirectly."""
    defined_types = {name for source in sources for name in source.defined_types}

    def may_define_operator(source: SourceFile) -> bool:
        """Reading the headers of all tiling code would double the time of discovery."""
        if "OpDef" in snapshot.parse_file(source.path).code:
            return True
        is_host_code = source.role in (SourceRole.HOST, SourceRole.UNKNOWN)
        return is_host_code and defined_types.isdisjoint(source.implemented_types)

    def expand_source(source: SourceFile) -> SourceFile:
        options = host_options + detect_layout(snapshot.root, source.path).host_options
        code = _collect_indirect_code(snapshot, source.path, options.compile_flags)
        return SourceFile(snapshot, source.path, code) if code else source

    return [expand_source(source) if may_define_operator(source) else source for source in sources]


def _collect_indirect_code(snapshot: SourceSnapshot, path: str, flags: Sequence[str]) -> str:
    """Return the headers of `path` that use `OP_ADD`, and the expansions of macros that do."""
    graph = snapshot.trace_includes([path], flags)
    # Another source file is classified separately, even if `path` includes it.
    headers = [
        references.source
        for header_path, references in graph.sources.items()
        if not header_path.endswith(SOURCE_SUFFIXES)
    ]
    parts = [header.code for header in headers if _OP_ADD in header.code]
    sources = [references.source for references in graph.sources.values()]
    if not any(_OP_ADD in text for source in sources for text in source.macro_definitions):
        return "\n".join(parts)
    macros = MacroTable(parse_search_path(flags).macros)
    for source in sources:
        macros.add_macros(macro for macro in source.macros if macro.name != _OP_ADD)
    wrappers = macros.find_wrapper_macros(_OP_ADD)
    for source in (snapshot.parse_file(path), *headers):
        for use in iter_macro_uses(source.masked_code, wrappers):
            try:
                parts += macros.list_expansions(use)
            except ExpansionLimitError as error:
                raise UsageError(
                    f"cannot determine the operators that {path} defines: {error.cause}",
                    advice="Call OP_ADD directly.",
                ) from None
    return "\n".join(parts)
