"""The files that one source refers to, and the directives in which a macro names one."""

import re
from functools import cached_property

from cann_bench_pkg.cxx.include_directives import (
    HAS_INCLUDE,
    INCBIN,
    Include,
    iter_directive_includes,
    iter_macro_headers,
    list_assembler_includes,
)
from cann_bench_pkg.cxx.macro_expansion import parse_macro
from cann_bench_pkg.cxx.parsed_source import Directive, ParsedSource


class FileReferences:
    def __init__(self, source: ParsedSource) -> None:
        self.source = source
        self.literal_includes = list_assembler_includes(source.code)
        self.computed_directives: list[Directive] = []
        """The directives in which a macro names a file."""
        for directive in source.directives:
            includes = list(iter_directive_includes(directive))
            self.literal_includes += filter(None, includes)
            if None in includes:
                self.computed_directives.append(directive)
        self.needs_macro_expansion = (
            bool(self.computed_directives)
            or INCBIN in source.code
            or any(HAS_INCLUDE in text or INCBIN in text for text in source.macro_definitions)
        )

    @cached_property
    def guessed_includes(self) -> list[Include]:
        """Disabled includes, and macro values that a header outside the scan may include."""
        disabled_includes = (
            include
            for directive in self.source.disabled_directives
            for include in iter_directive_includes(directive)
        )
        definitions = (text for text in self.source.macro_definitions if text.endswith(('"', ">")))
        macros = filter(None, map(parse_macro, definitions))
        return [*filter(None, disabled_includes), *iter_macro_headers(macros)]

    @cached_property
    def has_pragma_once(self) -> bool:
        has_directive = Directive("pragma", "once") in self.source.directives
        return has_directive or bool(re.search(r'_Pragma\s*+\(\s*+"once"', self.source.code))
