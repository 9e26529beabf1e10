"""A partial CMake interpreter that lists the calls in a project, with variables expanded."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.project.file_listing import list_project_files
from cann_bench_pkg.util.nesting import enforce_nesting_limit

_TOKEN_PATTERN = re.compile(
    r"""\#\[(?P<level>=*)\[.*?\](?P=level)\] | \#[^\n]*
    | "(?P<quoted>(?:[^"\\]|\\.)*)"
    | (?P<parenthesis>[()])
    | (?P<unquoted>(?:[^\s()#"\\]|\\.)(?:[^\s()#"\\]|\\.|"[^"\n]*")*)""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE_PATTERN = re.compile(r"\$\{(\w+)\}")
_KEYWORD_PATTERN = re.compile(
    "ACLNNTYPE|AUTO_SYNC|COMPILE_OPTIONS|COMPUTE_UNITS?|CONFIG|DEPENDENCIES|DISABLE_IN_OPP|HOSTCPU"
    "|IMPL_MODE|KERNEL_(DIR|FILE|SRC)|OP_?TYPE|OPTIONS|OUT_DIR|PACKAGE|SIMPLIFIED_KEY|SRC"
    "|TILING_DIR|TYPE|VERSION"
)
_FALSE_CONSTANT_PATTERN = re.compile(
    r"|[-+]?0+(\.0*)?|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.IGNORECASE
)
_TRUE_CONSTANT_PATTERN = re.compile(r"0*[1-9]\d*|ON|YES|TRUE|Y", re.IGNORECASE)
_MAX_VALUE_LENGTH = 100_000


@dataclass(frozen=True)
class CMakeCall:
    name: str
    arguments: tuple[str, ...]
    """A variable whose value is unknown remains as `${NAME}`."""
    path: str
    line_number: int
    is_unconditional: bool
    """False in a loop, or under a condition that this module cannot evaluate."""

    @property
    def directory(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def location(self) -> str:
        return f"{self.path}:{self.line_number}"

    def get_values(self, keyword: str) -> list[str]:
        """Return the arguments between `keyword` and the next keyword."""
        values = []
        current_keyword = None
        for argument in self.arguments:
            if _KEYWORD_PATTERN.fullmatch(argument):
                current_keyword = argument
            elif current_keyword == keyword:
                values.append(argument)
        return values


def is_true(value: str) -> bool:
    return not _FALSE_CONSTANT_PATTERN.fullmatch(value)


def is_true_constant(value: str) -> bool:
    """Stricter than `is_true`: `if(${NAME})` reads any other value as the name of a variable."""
    return bool(_TRUE_CONSTANT_PATTERN.fullmatch(value))


def read_cmake_calls(root: Path, presets: Mapping[str, str]) -> list[CMakeCall]:
    """Return the reachable calls in every CMakeLists.txt. Files inherit their parent's scope."""
    scopes = {"": create_root_variables(root, presets)}
    calls: list[CMakeCall] = []
    paths = list_project_files(root, suffixes=("CMakeLists.txt",))
    for path in sorted(paths, key=lambda path: path.count("/")):
        directory = parent = posixpath.dirname(path)
        while parent not in scopes:
            parent = posixpath.dirname(parent)
        scopes[directory] = scopes[parent] | create_directory_variables(root, directory)
        calls += evaluate_file(root, path, scopes[directory])
    return calls


def create_root_variables(root: Path, cache_variables: Mapping[str, str]) -> dict[str, str]:
    """A variable that is in CMake's cache also has the key `CACHE{NAME}`."""
    return {
        **cache_variables,
        **{_format_cache_key(name): value for name, value in cache_variables.items()},
        **dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(root)),
    }


def create_directory_variables(root: Path, directory: str) -> dict[str, str]:
    names = ("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR")
    return dict.fromkeys(names, str(root / directory))


def read_cmake_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def evaluate_file(
    root: Path,
    path: str,
    variables: dict[str, str],
    is_certain: bool = True,
    *,
    is_exhaustive: bool = False,
) -> Iterator[CMakeCall]:
    """Yield the calls that may run, and update `variables`. `is_certain`: the file itself runs.

    `is_exhaustive` also yields the calls in functions, and those that could run with other options.
    """
    # For each open block, the condition of each branch so far. None is an unknown result.
    blocks: list[list[bool | None]] = []
    for name, tokens, line_number in _parse_statements(path, read_cmake_text(root / path)):
        location = f"{path}:{line_number}"
        enforce_nesting_limit(len(blocks), f"{location}: a block")
        arguments = [argument for token in tokens for argument in _expand_token(token, variables)]
        condition = None
        if name in ("if", "elseif") and (not is_exhaustive or "DEFINED" in arguments):
            condition = _evaluate_condition(arguments, variables, location)
        if name == "if":
            blocks.append([condition])
        elif name in ("function", "macro"):
            blocks.append([None if is_exhaustive else False])
        elif name in ("foreach", "while", "block"):
            blocks.append([None])
        elif name in ("elseif", "else") and blocks:
            blocks[-1].append(name == "else" or condition)
        elif name.startswith("end"):
            blocks = blocks[:-1]
        elif all(map(_is_last_branch_reachable, blocks)):
            is_unconditional = is_certain and not any(None in block for block in blocks)
            if _is_overridden_default(name, arguments, variables):
                continue
            if name in ("set", "list", "option") and arguments:
                _assign_variable(name, arguments, variables, is_unconditional)
            yield CMakeCall(name, tuple(arguments), path, line_number, is_unconditional)


def _is_overridden_default(
    command: str, arguments: list[str], variables: Mapping[str, str]
) -> bool:
    """Whether the call gives a default to a variable that already has a value."""
    match command, arguments:
        case "option", [name, *_]:
            return name in variables
        case "set", [name, *values] if "CACHE" in values:
            is_forced = "FORCE" in values or "INTERNAL" in values
            return not is_forced and _format_cache_key(name) in variables
    return False


def _format_cache_key(name: str) -> str:
    return f"CACHE{{{name}}}"


def _is_last_branch_reachable(conditions: list[bool | None]) -> bool:
    *earlier_conditions, last_condition = conditions
    return last_condition is not False and True not in earlier_conditions


def _parse_statements(path: str, text: str) -> Iterator[tuple[str, list[re.Match[str]], int]]:
    """Yield the lowercase command name, argument tokens and line number of each statement."""
    name = ""
    argument_tokens: list[re.Match[str]] = []
    depth = 0
    line_number = 1
    statement_offset = 0
    for token in _TOKEN_PATTERN.finditer(text):
        if token["parenthesis"] == "(":
            depth += 1
            enforce_nesting_limit(depth, f"{path}:{line_number}: an expression")
        elif token["parenthesis"] == ")":
            depth = max(depth - 1, 0)
            if not depth:
                yield name, argument_tokens, line_number
        elif token[0].startswith("#"):
            continue
        elif depth:
            argument_tokens.append(token)
        else:
            line_number += text.count("\n", statement_offset, token.start())
            statement_offset = token.start()
            name = token[0].lower()
            argument_tokens = []


def _expand_token(token: re.Match[str], variables: Mapping[str, str]) -> list[str]:
    text = re.sub(r'\\(["\\ ])', r"\1", token["unquoted"] or token["quoted"])
    text = _VARIABLE_PATTERN.sub(lambda match: variables.get(match[1], match[0]), text)
    if token["unquoted"]:
        return [element for element in text.split(";") if element]
    return [text]


def _assign_variable(
    command: str, arguments: list[str], variables: dict[str, str], is_unconditional: bool
) -> None:
    """Apply `set`, `list(APPEND)` or `option`. A conditional assignment makes the value unknown."""
    if command == "list":
        if arguments[0] != "APPEND" or len(arguments) < 2:
            return
        _, name, *values = arguments
        if current_value := variables.get(name):
            values.insert(0, current_value)
    elif command == "option":
        name = arguments[0]
        values = arguments[2:] or ["OFF"]
    else:
        name, *values = arguments
    if "CACHE" in values:
        values = values[: values.index("CACHE")]
    value = ";".join(values)
    if is_unconditional and len(value) < _MAX_VALUE_LENGTH:
        variables[name] = value
        if command == "option" or "CACHE" in arguments:
            variables[_format_cache_key(name)] = value
    else:
        variables.pop(name, None)


def _evaluate_condition(
    condition: Sequence[str], variables: Mapping[str, str], location: str, depth: int = 0
) -> bool | None:
    """Return None if `condition` has an unknown variable or an unsupported form."""
    enforce_nesting_limit(depth, f"{location}: a condition")
    if any("${" in argument for argument in condition):
        return None
    match condition:
        case ["NOT", *operand]:
            result = _evaluate_condition(operand, variables, location, depth + 1)
            return None if result is None else not result
        case ["DEFINED", name] if name in variables:
            return True
        case [left, "STREQUAL", right]:
            return variables.get(left, left) == variables.get(right, right)
        case ["EXISTS", path]:
            return os.path.exists(path)
        case [name] if name in variables:
            return is_true(variables[name])
    return None
