"""The lexical rules of C++, as GCC applies them. Every function takes linear time and memory.

Each repetition in a pattern is possessive, so that `re` stores no backtracking state for it.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

# A literal without a closing quote ends with its line, as in `#error don't`.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_CHARACTER = r"'(?:[^'\\\n]++|\\.)*+'?"
_STRING_PATTERN = re.compile(_STRING)
_CHARACTER_PATTERN = re.compile(_CHARACTER)
_SPLICE_PATTERN = re.compile(r"\\[ \t]*+\n")
_NORMAL_TEXT_PATTERN = re.compile(
    rf"""(?:
        [^/"'\#]++
      | /(?![/*])
      | \#(?:[ \t]*+(?:include_next|include|import|embed)[ \t]*+(?:<[^<>\n]*+>|"[^"\n]*+"))?
      | (?<!R){_STRING}
      | (?<![\w.]){_CHARACTER}
    )*+""",
    re.VERBOSE,
)
"""Stops at a comment, and at a quote that may start a raw string or be a digit separator."""
_RAW_PREFIX_PATTERN = re.compile(r"(?<![\w$])(?:u8|[uUL])?R\Z")
_RAW_DELIMITER_PATTERN = re.compile(r'"([^\s()\\]{0,16}+)\(')
_RAW_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_NUMBER_PREFIX_PATTERN = re.compile(r"(?<![\w.])\.?\d[\w.]*+\Z")
_MAX_NUMBER_PREFIX_LENGTH = 80
_DIGIT_GROUPS_PATTERN = re.compile(r"(?:'\w[\w.]*+)++")
_UNMASKED_TEXT_PATTERN = re.compile(r"""(?:[^"']++|"[\w./-]*+"|'\w')*+""")
_UNMASKED_TEXT_WITHOUT_APOSTROPHE_PATTERN = re.compile(r'(?:[^"]++|"[\w./-]*+")*+')
"""`re` skips one excluded character several times faster than a set of them."""
_TOKEN_PATTERN = re.compile(
    rf"(\s*+)({_STRING}|{_CHARACTER}|\.?\d(?:[eEpP][+-]|[\w.])*+|[\w$]++"
    r"|\#\#|&&|\|\||<<|>>|[<>=!]=|\.\.\.|.)"
)
_INTEGER_PATTERN = re.compile(
    r"(?:(0[0-7]{0,64})|(0[xX][0-9a-fA-F]{1,64}|0[bB][01]{1,64}|[1-9][0-9]{0,64}))[uUlLzZ]{0,3}"
)


class Token(NamedTuple):
    text: str
    follows_space: bool = False
    expanded_macros: frozenset[str] = frozenset()
    """The macros whose expansion produced the token. They are not expanded again in it."""


def decode_source(content: bytes, errors: str = "surrogateescape") -> str:
    """Return the text without a byte order mark, and with LF for each CRLF and CR."""
    return content.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")


def normalize_source(text: str) -> str:
    """Remove the comments, line splices and digit separators, and escape the raw strings.

    In the result, each directive is one line, and no literal continues on another line.
    """
    splice_offsets = _find_splice_offsets(text) if 'R"' in text else frozenset()
    text = _SPLICE_PATTERN.sub("", text)
    return _apply_replacements(text, _iter_replacements(text, splice_offsets))


def remove_comments(text: str) -> str:
    """Like `normalize_source`, but preserve the line numbers, and therefore the line splices."""
    replacements = (
        (start, end, replacement + "\n" * text.count("\n", start, end))
        for start, end, replacement in _iter_replacements(text, frozenset())
    )
    return _apply_replacements(text, replacements)


def mask_literals(code: str) -> str:
    """Replace each literal in normalized `code` with `""`, unless it is only a name or a path."""

    def iter_literals() -> Iterator[tuple[int, int, str]]:
        end = 0
        unmasked_pattern = (
            _UNMASKED_TEXT_PATTERN if "'" in code else _UNMASKED_TEXT_WITHOUT_APOSTROPHE_PATTERN
        )
        while (start := _match_end(unmasked_pattern, code, end)) < len(code):
            pattern = _STRING_PATTERN if code[start] == '"' else _CHARACTER_PATTERN
            end = _match_end(pattern, code, start)
            yield start, end, '""'

    return _apply_replacements(code, iter_literals())


def iter_tokens(code: str) -> Iterator[Token]:
    """Split normalized `code` into preprocessing tokens."""
    for match in _TOKEN_PATTERN.finditer(code.rstrip()):
        yield Token(match[2], bool(match[1]))


def join_tokens(tokens: list[Token]) -> str:
    return "".join(f" {t.text}" if t.follows_space else t.text for t in tokens).lstrip()


def parse_integer_literal(text: str) -> int | None:
    """Return None if `text` is not one integer literal."""
    match = _INTEGER_PATTERN.fullmatch(text.replace("'", "")) if text[:1].isdigit() else None
    if not match:
        return None
    return int(match[1], 8) if match[1] else int(match[2], 0)


def _match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _find_splice_offsets(text: str) -> frozenset[int]:
    """Return the offset of each line splice in the text that remains after their removal."""
    offsets = []
    removed_length = 0
    for splice in _SPLICE_PATTERN.finditer(text):
        if text.rfind(")", max(splice.start() - 64, 0), splice.start()) >= 0:
            offsets.append(splice.start() - removed_length)
        removed_length += len(splice[0])
    return frozenset(offsets)


def _apply_replacements(text: str, replacements: Iterator[tuple[int, int, str]]) -> str:
    output = io.StringIO()
    position = 0
    for start, end, replacement in replacements:
        output.write(text[position:start])
        output.write(replacement)
        position = end
    return output.getvalue() + text[position:] if position else text


def _iter_replacements(text: str, splice_offsets: frozenset[int]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and replacement of each comment, raw string and digit group."""
    end = 0
    while (start := _match_end(_NORMAL_TEXT_PATTERN, text, end)) < len(text):
        if text.startswith("//", start):
            end = _find_or_end(text, "\n", start)
            yield start, end, " "
        elif text.startswith("/*", start):
            end = min(_find_or_end(text, "*/", start + 2) + 2, len(text))
            yield start, end, " "
        elif delimiter := _match_raw_delimiter(text, start):
            terminator = f'){delimiter[1]}"'
            content_end = _find_raw_terminator(text, terminator, delimiter.end(), splice_offsets)
            end = min(content_end + len(terminator), len(text))
            content = text[delimiter.end() : content_end].translate(_RAW_ESCAPES)
            yield start - 1, end, f'"{content}"'
        elif digit_groups := _match_digit_groups(text, start):
            end = digit_groups.end()
            yield start, end, digit_groups[0].replace("'", "")
        else:
            pattern = _STRING_PATTERN if text[start] == '"' else _CHARACTER_PATTERN
            end = _match_end(pattern, text, start)


def _find_or_end(text: str, substring: str, start: int) -> int:
    index = text.find(substring, start)
    return len(text) if index < 0 else index


def _match_raw_delimiter(text: str, position: int) -> re.Match[str] | None:
    has_prefix = _RAW_PREFIX_PATTERN.search(text, max(position - len("u8R"), 0), position)
    return has_prefix and _RAW_DELIMITER_PATTERN.match(text, position)


def _find_raw_terminator(
    text: str, terminator: str, start: int, splice_offsets: frozenset[int]
) -> int:
    """A raw string keeps its line splices, so a terminator that contains one does not end it."""
    while (index := _find_or_end(text, terminator, start)) < len(text):
        if splice_offsets.isdisjoint(range(index + 1, index + len(terminator))):
            break
        start = index + 1
    return index


def _match_digit_groups(text: str, position: int) -> re.Match[str] | None:
    prefix_start = max(position - _MAX_NUMBER_PREFIX_LENGTH, 0)
    follows_number = _NUMBER_PREFIX_PATTERN.search(text, prefix_start, position)
    return follows_number and _DIGIT_GROUPS_PATTERN.match(text, position)
