"""Parses the macro calls that a kernel's preprocessor scan leaves unexpanded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cann_bench_pkg.cxx.lexer import mask_literals, normalize_source, parse_integer_literal

_PUNCTUATION_PATTERN = re.compile(r"[(),]")
_DEPTH_CHANGES = frozendict({"(": 1, ")": -1, ",": 0})


class MacroCall(NamedTuple):
    name: str
    arguments: list[str]
    """The non-empty arguments, with whitespace normalized."""


def iter_macro_calls(code: str, name_pattern: str) -> Iterator[MacroCall]:
    """Yield the outermost calls that are not in a comment or a literal."""
    call_pattern = re.compile(rf"\b({name_pattern})\s*+\(")
    code = _prepare_code(code)
    argument_start = 0
    while call_match := call_pattern.search(code, argument_start):
        arguments = []
        argument_start = call_match.end()
        depth = 1
        for delimiter in _PUNCTUATION_PATTERN.finditer(code, argument_start):
            depth += _DEPTH_CHANGES[delimiter[0]]
            if depth == 0 or (depth == 1 and delimiter[0] == ","):
                arguments.append(" ".join(code[argument_start : delimiter.start()].split()))
                argument_start = delimiter.end()
            if depth == 0:
                break
        else:
            return
        yield MacroCall(call_match[1], [argument for argument in arguments if argument])


def parse_integer(text: str) -> int | None:
    """The value of a C++ integer literal, or None if `text` is anything else."""
    return parse_integer_literal(text.lstrip("( ").rstrip(") "))


@lru_cache(maxsize=4)
def _prepare_code(code: str) -> str:
    """A kernel's code is searched for several macros."""
    return mask_literals(normalize_source(code))
