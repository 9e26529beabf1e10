"""Splits a C++ file into directives and code, and finds the parts that `#if` certainly disables."""

import re
from functools import cached_property
from typing import NamedTuple

from cann_bench_pkg.cxx.lexer import decode_source, mask_literals, normalize_source
from cann_bench_pkg.cxx.macro_expansion import Macro, MacroExpander, parse_macro
lazy from cann_bench_pkg.cxx.conditions import KnownMacros, evaluate_condition

INCLUDE_DIRECTIVES = frozenset({"include", "include_next", "import"})

_DIRECTIVE_PATTERN = re.compile(r"\n[ \t\f\v]*+(?:#|%:)[ \t\f\v]*+(\w*+)(.*+)")
_OPENING_DIRECTIVES = frozenset({"if", "ifdef", "ifndef"})
_FOLLOWING_DIRECTIVES = frozenset({"elif", "elifdef", "elifndef", "else", "endif"})


class Directive(NamedTuple):
    name: str
    argument: str


class ParsedSource:
    """All text is normalized. A part is enabled unless a condition is known to disable it.

    Conditions are evaluated with `predefined_macros` and the macros that the file defines.
    """

    def __init__(self, content: bytes, predefined_macros: KnownMacros = frozendict()) -> None:
        text = "\n" + normalize_source(decode_source(content))
        state = _ConditionalState(predefined_macros)
        code: dict[bool, list[str]] = {True: [], False: []}
        directives: dict[bool, list[Directive]] = {True: [], False: []}
        position = 0
        for match in _DIRECTIVE_PATTERN.finditer(text):
            if position < match.start():
                code[state.is_enabled].append(text[position : match.start()])
            position = match.end()
            directive = Directive(match[1], match[2].strip())
            directives[state.apply_directive(directive)].append(directive)
        code[state.is_enabled].append(text[position:])
        self.code = "".join(code[True])
        """The enabled lines that are not directives."""
        self.directives = directives[True]
        self.macro_definitions = [text for name, text in self.directives if name == "define"]
        self.disabled_code = "".join(code[False])
        self.disabled_directives = directives[False]

    @cached_property
    def macros(self) -> list[Macro]:
        return list(filter(None, map(parse_macro, self.macro_definitions)))

    @cached_property
    def masked_code(self) -> str:
        """`code`, in which a search cannot match inside a literal."""
        return mask_literals(self.code)

    @cached_property
    def masked_code_and_macros(self) -> str:
        return "\n".join([self.masked_code, *(mask_literals(m.body) for m in self.macros)])


class _Conditional:
    """An `#if` whose `#endif` has not been reached."""

    def __init__(self, is_in_enabled_block: bool, change_count: int) -> None:
        self.is_in_enabled_block = is_in_enabled_block
        self.change_count = change_count
        """The number of macro changes before the `#if`."""
        self.is_finished = not is_in_enabled_block
        """Whether all later branches are disabled."""
        self.is_uncertain = False
        """Whether the condition of this branch or of an earlier one is unknown."""


class _ConditionalState:
    def __init__(self, predefined_macros: KnownMacros) -> None:
        self.is_enabled = True
        self._macros = dict(predefined_macros)
        self._changed_names: list[str] = []
        self._local_names: set[str] = set()
        self._stack: list[_Conditional] = []
        self._expander = MacroExpander()

    def apply_directive(self, directive: Directive) -> bool:
        """Update the state, and return whether the compiler may process `directive`."""
        name = directive.name
        if name in _OPENING_DIRECTIVES:
            conditional = _Conditional(self.is_enabled, len(self._changed_names))
            self._stack.append(conditional)
            return self._enter_branch(conditional, directive)
        if self._stack and name in _FOLLOWING_DIRECTIVES:
            conditional = self._stack[-1]
            if conditional.is_uncertain:
                self._forget_changes(conditional.change_count)
            if name == "endif":
                self._stack.pop()
                self.is_enabled = conditional.is_in_enabled_block
                return self.is_enabled
            return self._enter_branch(conditional, directive)
        if self.is_enabled:
            self._update_macros(directive)
        return self.is_enabled

    def _enter_branch(self, conditional: _Conditional, directive: Directive) -> bool:
        if conditional.is_finished:
            self.is_enabled = False
            return False
        value = self._evaluate_directive(directive)
        conditional.is_finished = value is True
        conditional.is_uncertain |= value is None
        self.is_enabled = value is not False
        return True

    def _evaluate_directive(self, directive: Directive) -> bool | None:
        name, argument = directive
        if name == "else":
            return True
        if name in ("if", "elif"):
            return evaluate_condition(argument, self._macros, self._expander)
        if argument not in self._macros:
            return None
        return (self._macros[argument] is None) == name.endswith("ndef")

    def _update_macros(self, directive: Directive) -> None:
        name, argument = directive
        if name in ("define", "undef") and (macro := parse_macro(argument)):
            self._macros[macro.name] = macro if name == "define" else None
            self._changed_names.append(macro.name)
            self._local_names.add(macro.name)
        elif name in INCLUDE_DIRECTIVES or (name == "pragma" and "pop_macro" in argument):
            # The header may redefine any macro of this file.
            while self._local_names:
                self._macros.pop(self._local_names.pop(), None)

    def _forget_changes(self, retained_count: int) -> None:
        while len(self._changed_names) > retained_count:
            self._macros.pop(self._changed_names.pop(), None)
