"""The files that a source refers to through the macros of its translation unit."""

import re
from collections.abc import Iterator

from cann_bench_pkg.cxx.file_references import FileReferences
from cann_bench_pkg.cxx.include_directives import (
    HAS_INCLUDE,
    INCBIN,
    Include,
    iter_directive_includes,
    list_assembler_includes,
)
from cann_bench_pkg.cxx.macro_table import MacroTable, iter_macro_uses
from cann_bench_pkg.cxx.parsed_source import Directive

_COMPUTED_INCBIN_PATTERN = re.compile(r'\.incbin(?:\s|\\t)*+(?:\\")?"(?:(?!\.incbin)[^;])*+')
"""From an `.incbin` whose literal ends before the file name, to the end of the statement."""


class ReferenceExpander:
    """Finds the references that depend on `macros`. Methods may raise `ExpansionLimitError`."""

    def __init__(self, macros: MacroTable) -> None:
        self._macros = macros
        self._bodies = macros.list_bodies()
        self._probe_macros = macros.find_wrapper_macros(HAS_INCLUDE)
        self._incbin_macros = macros.find_wrapper_macros(INCBIN)

    def iter_includes(self, references: FileReferences) -> Iterator[Include | None]:
        """Yield None where the compiler may compute another name than those yielded."""
        source = references.source
        for name, argument in references.computed_directives:
            for expansion in self._macros.list_expansions(argument):
                for include in iter_directive_includes(Directive(name, expansion)):
                    yield include
                    # A name that is built from tokens may depend on a macro that the scan lacks.
                    if include and include.header_name not in self._bodies:
                        yield None
        for name, argument in source.directives if self._probe_macros else ():
            if name in ("if", "elif") and any(iter_macro_uses(argument, self._probe_macros)):
                for expansion in self._macros.list_expansions(argument):
                    yield from iter_directive_includes(Directive(name, expansion))
        statements = [f'"{text}' for text in _COMPUTED_INCBIN_PATTERN.findall(source.code)]
        for statement in (*statements, *iter_macro_uses(source.code, self._incbin_macros)):
            for expansion in self._macros.list_expansions(statement):
                yield from list_assembler_includes(expansion)
