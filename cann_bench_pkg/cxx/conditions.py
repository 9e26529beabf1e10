"""Evaluates `#if` expressions in which the value of some macros is unknown."""

import operator
from collections.abc import Callable, Mapping, Sequence

from cann_bench_pkg.cxx.lexer import parse_integer_literal
from cann_bench_pkg.cxx.macro_expansion import (
    MAX_NESTING_DEPTH,
    ExpansionLimitError,
    Macro,
    MacroExpander,
)

type KnownMacros = Mapping[str, Macro | None]
"""None for a macro that is known to be undefined. The state of a missing name is unknown."""

_PRECEDENCE_GROUPS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCES = frozendict(
    (symbol, precedence)
    for precedence, group in enumerate(_PRECEDENCE_GROUPS, start=1)
    for symbol in group.split()
)
_ALTERNATIVE_SPELLINGS = frozendict(
    {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "true": "1", "false": "0"}
)
_UNARY_OPERATORS: Mapping[str, Callable[[int], int]] = frozendict(
    {"!": operator.not_, "-": operator.neg, "+": operator.pos, "~": operator.invert}
)
_BINARY_OPERATORS: Mapping[str, Callable[[int, int], int]] = frozendict(
    {
        "|": operator.or_,
        "^": operator.xor,
        "&": operator.and_,
        "==": operator.eq,
        "!=": operator.ne,
        "<": operator.lt,
        ">": operator.gt,
        "<=": operator.le,
        ">=": operator.ge,
        "<<": operator.lshift,
        ">>": operator.rshift,
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": operator.floordiv,
        "%": operator.mod,
    }
)
_INTEGER_BITS = 63


class _UnsupportedExpressionError(Exception):
    pass


def evaluate_condition(
    expression: str, macros: KnownMacros, expander: MacroExpander
) -> bool | None:
    """Return None if the value depends on an unknown macro, or `expression` exceeds a limit."""
    try:
        texts = [token.text for token in expander.expand_text(expression, macros.get)]
        value = _ExpressionParser(texts, macros).parse_expression()
    except ExpansionLimitError, _UnsupportedExpressionError:
        return None
    return None if value is None else bool(value)


class _ExpressionParser:
    """Each method returns the value of the subexpression that it parsed, or None if unknown."""

    def __init__(self, texts: Sequence[str], macros: KnownMacros) -> None:
        self._pending = [_ALTERNATIVE_SPELLINGS.get(text, text) for text in reversed(texts)]
        self._macros = macros
        self._has_unsigned = any(text[0].isdigit() and "u" in text.lower() for text in texts)

    def parse_expression(self) -> int | None:
        value = self._parse_conditional(0)
        if self._pending:
            raise _UnsupportedExpressionError
        return value

    def _pop_token(self, expected: str | None = None) -> str:
        if not self._pending or expected not in (None, self._pending[-1]):
            raise _UnsupportedExpressionError
        return self._pending.pop()

    def _accept_token(self, text: str) -> bool:
        return self._pending[-1:] == [text] and bool(self._pending.pop())

    def _parse_conditional(self, depth: int) -> int | None:
        condition = self._parse_binary(1, depth)
        if not self._accept_token("?"):
            return condition
        true_value = self._parse_conditional(depth + 1)
        self._pop_token(":")
        false_value = self._parse_conditional(depth + 1)
        if condition is None:
            return None
        return true_value if condition else false_value

    def _parse_binary(self, min_precedence: int, depth: int) -> int | None:
        value = self._parse_operand(depth)
        while self._pending and _PRECEDENCES.get(self._pending[-1], 0) >= min_precedence:
            symbol = self._pop_token()
            right_value = self._parse_binary(_PRECEDENCES[symbol] + 1, depth + 1)
            value = self._check_range(_apply_operator(symbol, value, right_value))
        return value

    def _parse_operand(self, depth: int) -> int | None:
        if depth > MAX_NESTING_DEPTH:
            raise _UnsupportedExpressionError
        text = self._pop_token()
        if text == "(":
            value = self._parse_conditional(depth + 1)
            self._pop_token(")")
            return value
        if text in _UNARY_OPERATORS:
            value = self._parse_operand(depth + 1)
            return None if value is None else self._check_range(_UNARY_OPERATORS[text](value))
        if text == "defined":
            has_parentheses = self._accept_token("(")
            name = self._pop_token()
            if has_parentheses:
                self._pop_token(")")
            return self._macros[name] is not None if name in self._macros else None
        if not text.isidentifier():
            return self._check_range(parse_integer_literal(text))
        self._skip_arguments()
        return 0 if text in self._macros else None

    def _skip_arguments(self) -> None:
        """Skip the arguments of `__has_include` or of an unknown function-like macro."""
        depth = int(self._accept_token("("))
        while depth:
            text = self._pop_token()
            depth += (text == "(") - (text == ")")

    def _check_range(self, value: int | None) -> int | None:
        """Return None for a value that overflow or a conversion to unsigned may change."""
        if value is None or value.bit_length() > _INTEGER_BITS:
            return None
        return None if value < 0 and self._has_unsigned else value


def _apply_operator(symbol: str, left: int | None, right: int | None) -> int | None:
    if symbol == "&&" and 0 in (left, right):
        return 0
    if symbol == "||" and (left or right):
        return 1
    if left is None or right is None:
        return None
    if symbol in ("&&", "||"):
        return int(symbol == "&&")
    # C++ and Python round a negative quotient differently.
    if symbol in ("/", "%") and (left < 0 or right <= 0):
        return None
    if symbol in ("<<", ">>") and not 0 <= right < _INTEGER_BITS:
        return None
    return _BINARY_OPERATORS[symbol](left, right)
