"""Every definition that each macro may have in a translation unit, and what a text may expand to.

The scanners do not know which definition is in effect where a macro is used, so they try each.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cann_bench_pkg.cxx.lexer import join_tokens
from cann_bench_pkg.cxx.macro_expansion import Macro, MacroExpander

_IDENTIFIER_PATTERN = re.compile(r"[\w$]++")
_CALL_START_PATTERN = re.compile(r"\s*+\(")
_PARENTHESIS_PATTERN = re.compile(r"""[()]|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""")
_DEPTH_CHANGES = frozendict({"(": 1, ")": -1})


class MacroTable:
    def __init__(self, macros: Iterable[Macro] = ()) -> None:
        self._expander = MacroExpander()
        self._macros: set[Macro] = set()
        self._definitions: dict[str, list[Macro]] = {}
        self.add_macros(macros)

    def add_macros(self, macros: Iterable[Macro]) -> None:
        for macro in macros:
            if macro not in self._macros:
                self._macros.add(macro)
                self._definitions.setdefault(macro.name, []).append(macro)

    def list_bodies(self) -> set[str]:
        return {macro.body for macro in self._macros}

    def list_expansions(self, code: str) -> list[str]:
        """Expand `code` with each combination of definitions. May raise `ExpansionLimitError`."""
        expansions: dict[str, None] = {}
        indexes: dict[str, int] = {}  # The definition of each macro, in the order of first use.

        def find_macro(name: str) -> Macro | None:
            definitions = self._definitions.get(name)
            return definitions[indexes.setdefault(name, 0)] if definitions else None

        while True:
            expansions[join_tokens(self._expander.expand_text(code, find_macro))] = None
            while indexes:
                name, index = indexes.popitem()
                if index + 1 < len(self._definitions[name]):
                    indexes[name] = index + 1
                    break
            else:
                return list(expansions)

    def find_wrapper_macros(self, keyword: str) -> set[str]:
        """Return the macros whose bodies contain `keyword`, directly or through other macros."""
        wrappers = {macro.name for macro in self._macros if keyword in macro.body}
        if not wrappers:
            return wrappers
        users_by_name = defaultdict(list)
        for macro in self._macros:
            for name in set(_IDENTIFIER_PATTERN.findall(macro.body)) & self._definitions.keys():
                users_by_name[name].append(macro.name)
        pending_names = list(wrappers)
        while pending_names:
            users = set(users_by_name[pending_names.pop()]) - wrappers
            wrappers |= users
            pending_names += users
        return wrappers


def iter_macro_uses(code: str, names: set[str]) -> Iterator[str]:
    """Yield each outermost use of one of `names` in normalized `code`, with its arguments."""
    end = 0
    while names and (identifier := _IDENTIFIER_PATTERN.search(code, end)):
        end = identifier.end()
        if identifier[0] in names:
            if _CALL_START_PATTERN.match(code, end):
                end = _find_call_end(code, end)
            yield code[identifier.start() : end]


def _find_call_end(code: str, start: int) -> int:
    depth = 0
    for match in _PARENTHESIS_PATTERN.finditer(code, start):
        depth += _DEPTH_CHANGES.get(match[0], 0)
        if depth == 0:
            return match.end()
    return len(code)
