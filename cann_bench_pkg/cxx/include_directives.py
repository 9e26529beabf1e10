"""Finds the files that a source refers to, and parses the flags that define the search path."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from cann_bench_pkg.cxx.macro_expansion import Macro, parse_macro_flag
from cann_bench_pkg.cxx.parsed_source import INCLUDE_DIRECTIVES, Directive, ParsedSource

HAS_INCLUDE = "__has_include"
INCBIN = ".incbin"

_HEADER_NAME = r'"([^"\n\0]{1,4096}+)"|<([^<>\n\0]{1,4096}+)>'
_HEADER_NAME_PATTERN = re.compile(_HEADER_NAME)
_PROBE_PATTERN = re.compile(rf"{HAS_INCLUDE}(_next)?\s*+\(\s*+(?:{_HEADER_NAME})?")
_FLAG_PATTERN = re.compile(r"(-I|-iquote|-isystem|-idirafter|-include|-imacros|-D)(.*)", re.DOTALL)
_SHORT_OPTIONS = frozendict(
    {"--include-directory": "-I", "--include": "-include", "--define-macro": "-D"}
)


class IncludeKind(Enum):
    SOURCE = auto()
    """`#include`: the file is compiled."""
    PROBE = auto()
    """`__has_include`: only its existence matters."""
    EMBEDDED = auto()
    """`#embed`: its bytes are data."""
    ASSEMBLER = auto()
    """`.incbin`: its bytes are data, and the search starts in the working directory."""


class Include(NamedTuple):
    name: str
    is_quoted: bool = True
    is_include_next: bool = False
    """If true, every match on the search path is a dependency, not only the first."""
    kind: IncludeKind = IncludeKind.SOURCE

    @property
    def header_name(self) -> str:
        return f'"{self.name}"' if self.is_quoted else f"<{self.name}>"


class SearchPath(NamedTuple):
    quote_directories: tuple[str, ...]
    angle_directories: tuple[str, ...]
    forced_includes: tuple[str, ...]
    """The values of `-imacros` and `-include`."""
    defines: tuple[str, ...]
    """The values of `-D`."""

    @property
    def directories(self) -> tuple[str, ...]:
        return self.quote_directories + self.angle_directories

    @property
    def macros(self) -> list[Macro]:
        return list(filter(None, map(parse_macro_flag, self.defines)))

    def list_directories(self, include: Include, including_directory: str) -> tuple[str, ...]:
        """Return the directories that the compiler searches for `include`, in order."""
        if include.kind is IncludeKind.ASSEMBLER:
            return (".", *self.angle_directories)
        if include.is_quoted:
            return (including_directory, *self.directories)
        return self.directories if include.is_include_next else self.angle_directories


def parse_includes(source: bytes) -> list[Include]:
    """Return the includes that name their file literally."""
    return [
        include
        for directive in ParsedSource(source).directives
        for include in iter_directive_includes(directive)
        if include
    ]


def iter_directive_includes(directive: Directive) -> Iterator[Include | None]:
    """Yield the files that `directive` refers to, and None for each that a macro names."""
    name, argument = directive
    if name in INCLUDE_DIRECTIVES or name == "embed":
        kind = IncludeKind.EMBEDDED if name == "embed" else IncludeKind.SOURCE
        match = _HEADER_NAME_PATTERN.match(argument)
        yield match and Include(match[1] or match[2], bool(match[1]), name == "include_next", kind)
    elif name in ("if", "elif") and HAS_INCLUDE in argument:
        for next_suffix, quoted_name, angled_name in _PROBE_PATTERN.findall(argument):
            header_name = quoted_name or angled_name
            probe = Include(header_name, bool(quoted_name), bool(next_suffix), IncludeKind.PROBE)
            yield probe if header_name else None


def iter_macro_headers(macros: Iterable[Macro]) -> Iterator[Include]:
    """Yield the value of each macro that has the form `"name"` or `<name>`."""
    for macro in macros:
        if match := _HEADER_NAME_PATTERN.fullmatch(macro.body):
            yield Include(match[1] or match[2], bool(match[1]))


def list_assembler_includes(code: str) -> list[Include]:
    """Return the files of `.incbin` and `.include` in the literals of normalized `code`."""
    if INCBIN not in code and ".include" not in code:
        return []
    concatenated_code = re.sub(r'(\\.)|"\s*+"', r"\1", code)
    names = re.findall(
        r'\.inc(?:bin|lude)(?:\s|\\t)*+\\"([^"\\\n\0]{1,4096}+)\\"', concatenated_code
    )
    return [Include(name, kind=IncludeKind.ASSEMBLER) for name in names]


def parse_search_path(flags: Sequence[str]) -> SearchPath:
    return _parse_flags(tuple(flags))


@cache
def _parse_flags(flags: tuple[str, ...]) -> SearchPath:
    options: list[tuple[str, str]] = []
    arguments = _iter_preprocessor_arguments(flags)
    for argument in arguments:
        if match := _FLAG_PATTERN.fullmatch(argument):
            options.append((match[1], match[2] or next(arguments, "")))

    def get_values(*names: str) -> tuple[str, ...]:
        return tuple(value for name in names for option, value in options if option == name)

    system_directories = get_values("-isystem", "-idirafter")
    system_paths = set(map(posixpath.normpath, system_directories))

    def get_user_directories(name: str) -> tuple[str, ...]:
        """The compiler ignores such a flag if it also names a system directory."""
        return tuple(d for d in get_values(name) if posixpath.normpath(d) not in system_paths)

    return SearchPath(
        quote_directories=get_user_directories("-iquote"),
        angle_directories=get_user_directories("-I") + system_directories,
        forced_includes=get_values("-imacros", "-include"),
        defines=get_values("-D"),
    )


def _iter_preprocessor_arguments(flags: Iterable[str]) -> Iterator[str]:
    """Yield `flags` with short options only, and without `-Wp,` and `-Xpreprocessor`."""
    for flag in flags:
        option, _, value = flag.partition("=")
        if option in _SHORT_OPTIONS:
            yield _SHORT_OPTIONS[option] + value
        elif flag.startswith("-Wp,"):
            yield from flag.split(",")[1:]
        elif flag != "-Xpreprocessor":
            yield flag
