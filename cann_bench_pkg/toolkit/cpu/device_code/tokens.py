"""Splits the preprocessor's output into tokens, and pairs their brackets."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cann_bench_pkg.engine import GENERATED_DIRECTORY

_DIRECTIVE_PATTERN = re.compile(r'\n#(?: (\d+) "(.*)"([ \d]*)$|.*)', re.MULTILINE)
_TOKEN_PATTERN = re.compile(
    r"""
      (?:u8|[uUL])?R"[^\s()\\]{0,16}\((?s:.*?)(?:\)[^\s()\\"]{0,16}"|\Z)
    | [^\W\d]\w*+
    | [(){}\[\];,]
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])*+
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?
    | :: | -> | \.\.\. | && | \|\| | \+\+ | -- | <<=? | [-+*/%&|^<>=!]= | \S
    """,
    re.VERBOSE,
)
_BRACKET_TOKENS = frozenset("(){}[]<>;")
_ENTER_FILE_FLAG = "1"
_SYSTEM_HEADER_FLAG = "3"


class Location(NamedTuple):
    path: str
    line: int


class _Segment(NamedTuple):
    """The text between two directives."""

    first_token_index: int
    start: Location
    text: str


class Tokens:
    """The tokens of a project's files. Those of the system's and the toolkit's headers are omitted.

    `>>` is two tokens. `texts` starts and ends with `;`, so a token's neighbors always exist.
    """

    def __init__(self, preprocessed_text: str) -> None:
        self.texts = [";"]
        self._segments: list[_Segment] = []
        for start, text in _iter_project_text(preprocessed_text):
            self._segments.append(_Segment(len(self.texts), start, text))
            self.texts += _TOKEN_PATTERN.findall(text)
        self.texts += ";;;"
        self.closing_indexes = _pair_brackets(self.texts)
        """The index of the closing bracket, for each `(`, `[`, `{` and `<` that has one."""
        self._opening_indexes = {close: start for start, close in self.closing_indexes.items()}

    def list_paths(self) -> list[str]:
        return list(dict.fromkeys(segment.start.path for segment in self._segments))

    def get_location(self, index: int) -> Location:
        position = bisect_right(self._segments, index, key=lambda item: item.first_token_index)
        first_token_index, (path, line), text = self._segments[position - 1]
        match = next(islice(_TOKEN_PATTERN.finditer(text), index - first_token_index, None))
        return Location(path, line + text.count("\n", 0, match.start()))

    def skip_group(self, index: int) -> int:
        """The index after the token at `index`, or after its closing bracket if it has one."""
        return self.closing_indexes.get(index, index) + 1

    def iter_top_level(self, start: int, end: int) -> Iterator[int]:
        """Yield each index from `start` to `end`, skipping the rest of each group."""
        while start < end:
            yield start
            start = self.skip_group(start)

    def split_group(self, opening_index: int) -> list[range]:
        """The comma-separated items in the brackets that open at `opening_index`."""
        start, end = opening_index + 1, self.closing_indexes.get(opening_index, 0)
        items = []
        for index in self.iter_top_level(start, end):
            if self.texts[index] == ",":
                items.append(range(start, index))
                start = index + 1
        return [*items, range(start, end)] if start < end else items

    def find_name_before(self, index: int) -> int:
        """The index of the token before `index`, skipping template arguments: `A` in `A<T>`."""
        if self.texts[index - 1] == ">":
            index = self._opening_indexes.get(index - 1, index)
        return index - 1

    def skip_template_arguments(self, name_index: int) -> int:
        """The index after the name at `name_index` and its template arguments."""
        index = name_index + 1
        if self.texts[index] == "<" and index in self.closing_indexes:
            return self.skip_group(index)
        return index


def _iter_project_text(preprocessed_text: str) -> Iterator[tuple[Location, str]]:
    parts = iter(_DIRECTIVE_PATTERN.split(f"\n{preprocessed_text}")[1:])
    system_paths = set()
    path, line = "", 0
    for line_number, marker_path, flags, text in zip(parts, parts, parts, parts, strict=True):
        if line_number:
            path, line = marker_path.removeprefix("./"), int(line_number) - 1
            # The flag of a system header also marks its macros' expansions in other files.
            if _ENTER_FILE_FLAG in flags and _SYSTEM_HEADER_FLAG in flags and path.startswith("/"):
                system_paths.add(path)
        if path not in system_paths and not path.startswith(("<", f"{GENERATED_DIRECTORY}/")):
            yield Location(path, line), text
        line += text.count("\n") + 1


def _pair_brackets(texts: list[str]) -> dict[int, int]:
    """A `<` after a name is paired with the next `>` in the same brackets and statement."""
    closing_indexes = {}
    stack: list[int] = []
    for index, text in enumerate(texts):
        if text not in _BRACKET_TOKENS:
            continue
        if text in "([{":
            stack.append(index)
        elif text == "<":
            if texts[index - 1].isidentifier() and texts[index - 1] != "operator":
                stack.append(index)
        elif text == ">":
            if stack and texts[stack[-1]] == "<":
                closing_indexes[stack.pop()] = index
        else:
            while stack and texts[stack[-1]] == "<":
                stack.pop()
            if stack and text != ";":
                closing_indexes[stack.pop()] = index
    return closing_indexes
