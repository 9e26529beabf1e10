"""Expands preprocessor macros, within limits on time and nesting."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cann_bench_pkg.cxx.lexer import Token, iter_tokens, join_tokens
from cann_bench_pkg.errors import CannpkgError

MAX_NESTING_DEPTH = 100
MAX_EXPANDED_CHARACTERS = 1_000_000

_DEFINITION_PATTERN = re.compile(r"\s*+([\w$]++)(?:\(([^()]*+)\))?")
_DEPTH_CHANGES = frozendict({"(": 1, ")": -1})


class ExpansionLimitError(CannpkgError):
    def __init__(self) -> None:
        super().__init__(
            f"its macros nest more than {MAX_NESTING_DEPTH} levels deep, or expand to more than "
            f"{MAX_EXPANDED_CHARACTERS:,} characters"
        )


class Macro(NamedTuple):
    name: str
    parameter_list: str | None
    """The text between the parentheses. None for an object-like macro."""
    body: str

    @property
    def parameters(self) -> list[str]:
        names = (name.strip() for name in (self.parameter_list or "").split(","))
        return [name.removesuffix("...").strip() or "__VA_ARGS__" for name in names if name]

    @property
    def is_variadic(self) -> bool:
        return "..." in (self.parameter_list or "")


type MacroLookup = Callable[[str], Macro | None]


def parse_macro(definition: str) -> Macro | None:
    """Parse the text that follows `#define`."""
    match = _DEFINITION_PATTERN.match(definition)
    return match and Macro(match[1], match[2], definition[match.end() :].strip())


def parse_macro_flag(value: str) -> Macro | None:
    """Parse the value of a `-D` flag."""
    name, separator, body = value.partition("=")
    return parse_macro(f"{name} {body if separator else 1}")


class MacroExpander:
    """All expansions of one instance share the limit of `MAX_EXPANDED_CHARACTERS`."""

    def __init__(self) -> None:
        self._remaining_characters = MAX_EXPANDED_CHARACTERS

    def expand_text(self, code: str, find_macro: MacroLookup) -> list[Token]:
        """Expand normalized `code`. The operand of `defined` is not expanded."""
        return self._expand_tokens(self._tokenize_text(code), find_macro, 0)

    def _count_characters(self, count: int) -> None:
        self._remaining_characters -= count + 1
        if self._remaining_characters < 0:
            raise ExpansionLimitError

    def _tokenize_text(self, code: str) -> list[Token]:
        self._count_characters(len(code))
        return list(iter_tokens(code))

    def _expand_tokens(
        self, tokens: Sequence[Token], find_macro: MacroLookup, depth: int
    ) -> list[Token]:
        output: list[Token] = []
        pending = list(reversed(tokens))
        while pending:
            token = pending.pop()
            is_expandable = not (token.text in token.expanded_macros or _ends_in_defined(output))
            macro = find_macro(token.text) if is_expandable else None
            is_call = bool(pending) and pending[-1].text == "("
            if macro is None or (macro.parameter_list is not None and not is_call):
                output.append(token)
                continue
            if max(depth, len(token.expanded_macros)) >= MAX_NESTING_DEPTH:
                raise ExpansionLimitError
            arguments = {} if macro.parameter_list is None else _pop_arguments(pending, macro)
            replacement = self._substitute_arguments(macro, arguments, find_macro, depth + 1)
            names = token.expanded_macros | {macro.name}
            for text, follows_space, inner_names in reversed(_copy_spacing(token, replacement)):
                all_names = names | inner_names if inner_names else names
                pending.append(Token(text, follows_space, all_names))
        return output

    def _substitute_arguments(
        self, macro: Macro, arguments: dict[str, list[Token]], find_macro: MacroLookup, depth: int
    ) -> list[Token]:
        """Return the body of `macro` with its parameters replaced, and `#` and `##` applied."""
        self._count_characters(len(macro.parameter_list or ""))
        body = self._tokenize_text(macro.body)
        texts = ["", *(token.text for token in body), ""]
        output: list[Token] = []
        has_left_operand = False
        for previous_text, token, next_text in zip(texts, body, texts[2:], strict=False):
            if token.text == "##":
                continue
            tokens = arguments.get(token.text, [token])
            self._count_characters(sum(len(item.text) for item in tokens))
            if token.text in arguments:
                if previous_text == "#":
                    text = join_tokens(tokens).replace("\\", r"\\").replace('"', r"\"")
                    output[-1:] = [Token(f'"{text}"', token.follows_space)]
                    continue
                if "##" not in (previous_text, next_text):
                    tokens = self._expand_tokens(tokens, find_macro, depth)
                tokens = _copy_spacing(token, tokens)
            is_pasted = previous_text == "##" and has_left_operand
            has_left_operand = bool(tokens) or is_pasted
            if is_pasted and output[-1].text == "," and token.text in arguments:
                # GNU's `, ## __VA_ARGS__` pastes nothing, and omits the comma if it is empty.
                output[-1:] = [output[-1], *tokens] if tokens else []
                has_left_operand = bool(tokens)
            elif is_pasted and tokens:
                pasted_token = Token(output[-1].text + tokens[0].text, output[-1].follows_space)
                output[-1:] = [pasted_token, *tokens[1:]]
            else:
                output += tokens
        return output


def _ends_in_defined(tokens: list[Token]) -> bool:
    texts = [token.text for token in tokens[-2:]]
    return texts[-1:] == ["defined"] or texts == ["defined", "("]


def _copy_spacing(original: Token, tokens: list[Token]) -> list[Token]:
    """The first token of a replacement has the spacing of the token that it replaces."""
    return [tokens[0]._replace(follows_space=original.follows_space), *tokens[1:]] if tokens else []


def _pop_arguments(pending: list[Token], macro: Macro) -> dict[str, list[Token]]:
    """Remove a parenthesized argument list from the stack `pending`."""
    pending.pop()
    parameters = macro.parameters
    variadic_index = len(parameters) - 1 if macro.is_variadic else None
    arguments: list[list[Token]] = [[]]
    depth = 1
    while pending:
        token = pending.pop()
        depth += _DEPTH_CHANGES.get(token.text, 0)
        if depth == 0:
            break
        if token.text == "," and depth == 1 and len(arguments) - 1 != variadic_index:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return {name: [] for name in parameters} | dict(zip(parameters, arguments, strict=False))
