"""Indexes a kernel's classes, functions, data members and type aliases by unqualified name."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cann_bench_pkg.toolkit.cpu.device_code.tokens import Tokens

_CLASS_KEYS = frozenset({"class", "struct", "union"})
_ACCESS_SPECIFIERS = frozenset({"public", "protected", "private"})
_NOT_FUNCTION_NAMES = frozenset(
    {"__attribute__", "alignas", "decltype", "noexcept", "requires", "static_assert", "throw"}
)
_NEUTRAL_QUALIFIERS = frozenset(
    {"__attribute__", "__forceinline__", "__gm__", "__host__", "__inline__", "__ubuf__"}
)
"""Every other reserved name among a function's specifiers may make it a device function."""
_TYPE_QUALIFIERS = frozenset({"const", "volatile", "__restrict", "__restrict__"})
_CONSTANT_SPECIFIERS = frozenset({"const", "constexpr"})
_EXPRESSION_KEYWORDS = frozenset(
    {"and", "case", "delete", "do", "else", "goto", "new", "not", "or", "return", "sizeof", "throw"}
    | {"ASCEND_IS_AIC", "ASCEND_IS_AIV", "constexpr", "if", "namespace", "operator", "template"}
)
_DECLARATOR_SUFFIXES = frozenset(";,=({[):")
_DECLARATION_PREFIXES = frozenset({";", ",", "(", "{", "}", ":", "]", ")", ">"})


class Variable(NamedTuple):
    type_name: str
    """The last component of the type's name, without template arguments."""
    type_index: int
    name_index: int
    is_object: bool
    """False for a pointer or a reference."""
    is_constant: bool

    @staticmethod
    def create_untyped(name_index: int) -> Variable:
        return Variable("", 0, name_index, is_object=False, is_constant=False)

    def erase_type(self) -> Variable:
        return self.create_untyped(self.name_index)


@dataclass(eq=False)
class Function:
    """One declaration or definition."""

    name: str
    name_index: int
    parameters_index: int
    body_index: int | None
    specifiers: frozenset[str]
    template_parameters: frozenset[str]
    owner: Class | None
    argument_counts: range
    is_device: bool
    """Whether device code may call it."""

    @property
    def is_constexpr(self) -> bool:
        return not self.specifiers.isdisjoint(("constexpr", "consteval"))


@dataclass(eq=False)
class Class:
    """The members of all classes and specializations that have one name."""

    name: str
    definition_count: int = 0
    is_nested: bool = False
    has_using_declaration: bool = False
    base_indexes: list[int] = field(default_factory=list)
    template_parameters: set[str] = field(default_factory=set)
    functions: dict[str, list[Function]] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    virtual_index: int | None = None
    """The first `virtual` keyword, of a function or a base class."""


class Declarations:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.classes: dict[str, Class] = {}
        self.free_functions: dict[str, list[Function]] = {}
        self.member_functions: dict[str, list[Function]] = {}
        self.alias_type_indexes: dict[str, list[int]] = defaultdict(list)
        """For each alias, the last name of each type that it is declared as."""
        self.global_variables: set[str] = set()
        self.namespaces: set[str] = set()
        self._parse_scopes()
        for functions in (*self.free_functions.values(), *self.member_functions.values()):
            _merge_redeclarations(functions)

    def has_name(self, name: str) -> bool:
        """Whether the project declares `name` outside a function."""
        tables = self.classes, self.free_functions, self.member_functions, self.alias_type_indexes
        return name in self.global_variables or any(name in table for table in tables)

    def _parse_scopes(self) -> None:
        texts = self.tokens.texts
        scopes: list[Class | None] = [None]
        index = 1
        while index < len(texts):
            text = texts[index]
            if text in _ACCESS_SPECIFIERS or text in (";", ":"):
                index += 1
            elif text == "}":
                del scopes[max(len(scopes) - 1, 1) :]
                index += 1
            else:
                index = self._parse_declaration(index, scopes)

    def _parse_declaration(self, start: int, scopes: list[Class | None]) -> int:
        """Return the index after the declaration, or after the `{` of the scope that it opens."""
        tokens, texts = self.tokens, self.tokens.texts
        head, end = _split_head(tokens, start)
        head_texts = [texts[index] for index in head]
        owner = scopes[-1]
        template_parameters = _list_template_parameters(tokens, head)
        if texts[end] == "{" and ("namespace" in head_texts or texts[end - 1].startswith('"')):
            self.namespaces.update(head_texts)
            scopes.append(None)
            return end + 1
        if "using" in head_texts or "typedef" in head_texts:
            self._add_alias(head, head_texts, end)
            if owner and head_texts[0] == "using" and "=" not in head_texts:
                owner.has_using_declaration = True
        elif declarator := _find_function_declarator(tokens, head):
            self._add_function(head, end, declarator, template_parameters, owner)
        elif texts[end] == "{" and not _CLASS_KEYS.isdisjoint(head_texts):
            if "enum" not in head_texts and "=" not in head_texts:
                scopes.append(self._add_class(head, template_parameters, owner))
                return end + 1
        elif owner:
            is_static = "static" in head_texts
            for name, variable in _parse_variables(tokens, head).items():
                owner.variables[name] = variable.erase_type() if is_static else variable
        else:
            self.global_variables.update(_parse_variables(tokens, head))
        return end if texts[end] == "}" else tokens.skip_group(end)

    def _add_alias(self, head: list[int], head_texts: list[str], end: int) -> None:
        names = [index for index in head if self.tokens.texts[index].isidentifier()]
        if "=" in head_texts:
            name, type_index = head_texts[head_texts.index("=") - 1], names[-1]
        elif "typedef" in head_texts and len(names) > 2:
            name, type_index = self.tokens.texts[names[-1]], names[-2]
        else:
            return
        is_plain = self.tokens.texts[end] == ";" and {"*", "&", "("}.isdisjoint(head_texts)
        self.alias_type_indexes[name].append(type_index if is_plain else end)

    def _add_class(
        self, head: list[int], template_parameters: frozenset[str], outer: Class | None
    ) -> Class:
        texts = self.tokens.texts
        colon_index = next((index for index in head if texts[index] == ":"), sys.maxsize)
        names = [
            texts[index]
            for index in head
            if index < colon_index and texts[index].isidentifier() and texts[index + 1] != "("
        ]
        name = next((name for name in reversed(names) if name != "final"), "")
        owner = self.classes.setdefault(name, Class(name))
        owner.definition_count += 1
        owner.template_parameters |= template_parameters
        owner.is_nested |= outer is not None
        for index in head:
            if index > colon_index and texts[index].isidentifier():
                if texts[index] == "virtual":
                    owner.virtual_index = index
                elif texts[self.tokens.skip_template_arguments(index)] in (",", "{", "..."):
                    owner.base_indexes.append(index)
        return owner

    def _add_function(
        self,
        head: list[int],
        end: int,
        declarator: tuple[int, int],
        template_parameters: frozenset[str],
        owner: Class | None,
    ) -> None:
        tokens, texts = self.tokens, self.tokens.texts
        name_index, parameters_index = declarator
        name = texts[name_index]
        if name == "operator":
            name = "".join(texts[name_index:parameters_index])
        elif texts[name_index - 1] == "~":
            name, name_index = f"~{name}", name_index - 1
        specifiers = frozenset(texts[index] for index in head if index != name_index)
        if texts[name_index - 1] == "::":
            owner = self.classes.get(texts[tokens.find_name_before(name_index - 1)])
        elif "friend" in specifiers:
            owner = None
        if owner and "virtual" in specifiers and owner.virtual_index is None:
            owner.virtual_index = next(index for index in head if texts[index] == "virtual")
        function = Function(
            name,
            name_index,
            parameters_index,
            end if texts[end] == "{" else None,
            specifiers,
            template_parameters,
            owner,
            _get_argument_counts(tokens, parameters_index),
            any(map(_allows_device_calls, specifiers))
            or any(texts[index : index + 2] == ["[", "aicore"] for index in head),
        )
        if owner:
            owner.functions.setdefault(name, []).append(function)
        (self.member_functions if owner else self.free_functions).setdefault(name, []).append(
            function
        )


def parse_variable(tokens: Tokens, name_index: int) -> Variable | None:
    """The variable that the name at `name_index` declares, if it follows a type."""
    texts = tokens.texts
    if texts[name_index + 1] not in _DECLARATOR_SUFFIXES or texts[name_index] in _TYPE_QUALIFIERS:
        return None
    index = name_index - 1
    is_object = True
    while texts[index] in _TYPE_QUALIFIERS or texts[index] in ("*", "&", "&&"):
        is_object = is_object and texts[index] in _TYPE_QUALIFIERS
        index -= 1
    is_constant = "const" in texts[index:name_index]
    type_index = tokens.find_name_before(index + 1)
    type_name = texts[type_index]
    if not type_name.isidentifier() or type_name in _EXPRESSION_KEYWORDS:
        return None
    # The limit keeps a long sequence of names from taking quadratic time.
    for index in range(type_index - 1, max(type_index - 12, -1), -1):
        if texts[index] != "::" and not texts[index].isidentifier():
            break
        is_constant = is_constant or texts[index] in _CONSTANT_SPECIFIERS
    # `a * b` and `a && b` are expressions after an operator or `return`, and before a call.
    if not is_object and (
        texts[index] not in _DECLARATION_PREFIXES
        or texts[type_index - 1] == "return"
        or texts[name_index + 1] == "("
    ):
        return None
    return Variable(type_name, type_index, name_index, is_object, is_constant)


def _parse_variables(tokens: Tokens, head: list[int]) -> dict[str, Variable]:
    """The variables of a declaration such as `T a = 1, b;`."""
    texts = tokens.texts
    variables: dict[str, Variable] = {}
    first = None
    for index in head:
        if not texts[index].isidentifier():
            continue
        if not first:
            if first := parse_variable(tokens, index):
                variables[texts[index]] = first
        elif texts[index - 1] == ",":
            variables[texts[index]] = first._replace(name_index=index)
    return variables


def _split_head(tokens: Tokens, start: int) -> tuple[list[int], int]:
    """Return a declaration's top-level tokens, and the index of the `;`, `{` or `}` after them."""
    texts = tokens.texts
    head = []
    has_initializer_list = False
    index = start
    while (text := texts[index]) not in (";", "}"):
        if text == ":" and texts[index - 1] in (")", "noexcept"):
            has_initializer_list = True
        elif text == "{" and (not has_initializer_list or texts[index - 1] in (")", "}", "...")):
            break
        head.append(index)
        index = tokens.skip_group(index)
    return head, index


def _find_function_declarator(tokens: Tokens, head: list[int]) -> tuple[int, int] | None:
    """The indexes of a function's name and parameter list. Earlier calls are unexpanded macros."""
    texts = tokens.texts
    declarator = None
    operator_index = None
    for index in head:
        text = texts[index]
        if text == "operator":
            operator_index = index
        elif operator_index:
            if text == "(" and index > operator_index + 1:
                return operator_index, index
        elif text in ("=", ":", "->"):
            break
        elif text in _CLASS_KEYS:
            declarator = None
        elif text.isidentifier() and text not in _NOT_FUNCTION_NAMES:
            next_index = tokens.skip_template_arguments(index)
            if texts[next_index] == "(" and texts[next_index + 1] not in ("*", "&"):
                declarator = index, next_index
    return declarator


def _list_template_parameters(tokens: Tokens, head: list[int]) -> frozenset[str]:
    """Every token of the template parameter lists, which includes the parameters' names."""
    texts = tokens.texts
    return frozenset(
        text
        for index in head
        if texts[index] == "template"
        for text in texts[index : tokens.skip_group(index + 1)]
    )


def _get_argument_counts(tokens: Tokens, parameters_index: int) -> range:
    parameters = [
        [tokens.texts[index] for index in tokens.iter_top_level(item.start, item.stop)]
        for item in tokens.split_group(parameters_index)
    ]
    if parameters == [["void"]]:
        return range(1)
    if any("..." in parameter for parameter in parameters):
        return range(sys.maxsize)
    return range(sum("=" not in parameter for parameter in parameters), len(parameters) + 1)


def _allows_device_calls(specifier: str) -> bool:
    if specifier.startswith("__"):
        return specifier not in _NEUTRAL_QUALIFIERS
    return specifier in ("constexpr", "consteval", "default", "delete")


def _merge_redeclarations(functions: list[Function]) -> None:
    """Apply a declaration's qualifiers and default arguments to the same function's definition."""
    groups = defaultdict(list)
    for function in functions:
        groups[function.owner, function.argument_counts.stop].append(function)
    for group in groups.values():
        is_device = any(function.is_device for function in group)
        argument_counts = max((function.argument_counts for function in group), key=len)
        for function in group:
            function.is_device, function.argument_counts = is_device, argument_counts
