"""Finds the calls, the objects and the restricted features in one function's definition."""

from collections.abc import Iterator
from typing import NamedTuple

from cann_bench_pkg.toolkit.cpu.device_code.declarations import (
    Class,
    Function,
    Variable,
    parse_variable,
)
from cann_bench_pkg.toolkit.cpu.device_code.name_lookup import TOOLKIT_NAMESPACES, NameLookup
from cann_bench_pkg.toolkit.cpu.device_code.restrictions import (
    ARITHMETIC_TYPES,
    RESTRICTED_NAMES,
    Diagnostic,
    check_restricted_name,
)

_UNEVALUATED_CALLS = frozenset(
    {"alignof", "decltype", "noexcept", "sizeof", "static_assert"}
    # A device build omits the arguments of these macros.
    | {"ASCENDC_ASSERT", "ASCENDC_DEBUG_ASSERT", "ASSERT", "KERNEL_LOG"}
)
_MEMBER_ACCESS_OPERATORS = (".", "->")
_OPERATOR_NAMES = frozendict(
    {"(": "operator()", "[": "operator[]"}
    | {text: f"operator{text}" for text in ("+", "-", "*", "/", "+=", "-=", "==", "!=", "<")}
)
_NON_PROJECT_TYPES = ARITHMETIC_TYPES | {"GM_ADDR", "TPipe"}
_MAX_MEMBER_ACCESS_DEPTH = 4


class Call(NamedTuple):
    name: str
    owner: Class | None
    """The class to search. None for a free function, or if the object's type is unknown."""
    is_member: bool
    is_qualified: bool
    argument_count: int | None
    is_certain: bool
    """False if the name may also refer to something that the project does not declare."""


class Construction(NamedTuple):
    owner: Class
    argument_count: int | None
    """None if the object may be a copy, which needs no declared constructor."""


class Operand(NamedTuple):
    """A variable of an arithmetic type, or a chain of member accesses that ends in one."""

    indexes: range
    type_name: str


type Use = Call | Construction | Operand | Diagnostic


class FunctionScanner:
    def __init__(self, lookup: NameLookup, function: Function) -> None:
        self._lookup = lookup
        self._declarations = lookup.declarations
        self._tokens = lookup.declarations.tokens
        self._texts = self._tokens.texts
        self._function = function
        self._variables: dict[str, Variable | None] = {}
        self._shadowed_variables: list[list[tuple[str, Variable | None]]] = [[]]
        """For each open block, the values of `_variables` to restore at its end."""

    def iter_uses(self) -> Iterator[tuple[int, Use]]:
        """Yield each use with the index of its name."""
        texts, function = self._texts, self._function
        assert function.body_index is not None
        end = self._tokens.skip_group(function.body_index)
        resume_index = 0
        for index in range(function.parameters_index, end):
            text = texts[index]
            if index < resume_index:
                continue
            if text in _UNEVALUATED_CALLS:
                resume_index = self._tokens.skip_group(index + 1)
            elif text.isidentifier():
                if use := self._scan_name(index):
                    yield index, use
            elif text == "{":
                self._shadowed_variables.append([])
            elif text == "}" and len(self._shadowed_variables) > 1:
                self._variables.update(reversed(self._shadowed_variables.pop()))

    def _scan_name(self, index: int) -> Use | None:
        texts, lookup = self._texts, self._lookup
        name = texts[index]
        operator_index = index - 2 if texts[index - 1] == "template" else index - 1
        operator = texts[operator_index]
        if operator in _MEMBER_ACCESS_OPERATORS:
            return self._scan_member_access(index, operator_index)
        if operator != "::":
            variable = parse_variable(self._tokens, index)
            if variable and not self._find_variable(variable.type_name):
                return self._declare_variable(variable)
            if operator == "," and texts[index + 1] in ("=", ";"):
                self._add_variable(Variable.create_untyped(index))
            if variable := self._find_variable(name):
                return self._scan_variable_use(variable, range(index, index + 1))
            if self._is_template_parameter(name):
                return None
        type_index = lookup.resolve_alias(index)
        if texts[type_index] in RESTRICTED_NAMES and (
            diagnostic := check_restricted_name(lookup, type_index)
        ):
            return diagnostic._replace(token_index=index)
        if owner := lookup.find_class(index):
            arguments_index = self._tokens.skip_template_arguments(index)
            is_temporary = texts[arguments_index] in ("(", "{") and operator not in ("struct", "->")
            if is_temporary and name not in self._declarations.free_functions:
                return Construction(owner, self._count_constructor_arguments(arguments_index))
        if operator == "::":
            return self._scan_qualified_name(index, operator_index)
        return self._scan_unqualified_name(index)

    def _scan_unqualified_name(self, index: int) -> Call | None:
        name, owner = self._texts[index], self._function.owner
        declarations = self._declarations
        if owner and self._lookup.has_member_function(owner, name):
            is_certain = name in owner.functions or name not in declarations.free_functions
            return self._create_call(index, owner, is_member=True, is_certain=is_certain)
        if name not in declarations.free_functions:
            return None
        is_certain = name not in declarations.global_variables and not (
            owner and owner.is_nested and name in declarations.member_functions
        )
        return self._create_call(index, None, is_member=False, is_certain=is_certain)

    def _scan_qualified_name(self, index: int, operator_index: int) -> Call | None:
        name = self._texts[index]
        qualifier_index = self._tokens.find_name_before(operator_index)
        qualifier = self._texts[qualifier_index]
        owner = self._find_class(qualifier_index)
        if name in self._declarations.member_functions and (
            owner or name not in self._declarations.free_functions
        ):
            return self._create_call(
                index, owner, is_member=True, is_qualified=True, is_certain=owner is not None
            )
        if name not in self._declarations.free_functions:
            return None
        is_certain = (
            qualifier in self._declarations.namespaces and qualifier not in TOOLKIT_NAMESPACES
        )
        return self._create_call(
            index, None, is_member=False, is_qualified=True, is_certain=is_certain
        )

    def _scan_member_access(self, index: int, operator_index: int) -> Use | None:
        name = self._texts[index]
        owner, start = self._resolve_object(operator_index - 1, _MAX_MEMBER_ACCESS_DEPTH)
        if owner and (variable := self._lookup.find_data_member(owner, name)):
            return self._scan_variable_use(variable, range(start, index + 1))
        if name not in self._declarations.member_functions:
            return None
        if owner and not self._lookup.has_member_function(owner, name):
            owner = None
        is_qualified = self._texts[operator_index - 1] != "this"
        return self._create_call(index, owner, is_member=True, is_qualified=is_qualified)

    def _scan_variable_use(self, variable: Variable, indexes: range) -> Use | None:
        texts = self._texts
        if not variable.is_object or texts[variable.name_index + 1] == "[":
            return None
        type_name = texts[self._lookup.resolve_alias(variable.type_index)]
        if type_name in ARITHMETIC_TYPES:
            return None if variable.is_constant else Operand(indexes, type_name)
        name = _OPERATOR_NAMES.get(texts[indexes.stop])
        owner = self._lookup.find_class(variable.type_index)
        is_in_body = indexes.start > (self._function.body_index or 0)
        if name and owner and is_in_body and self._lookup.has_member_function(owner, name):
            is_certain = name not in self._declarations.free_functions
            return Call(name, owner, True, True, None, is_certain)
        return None

    def _resolve_object(self, index: int, max_depth: int) -> tuple[Class | None, int]:
        """The class of the expression that ends at `index`, and the index where it starts."""
        name, operator = self._texts[index], self._texts[index - 1]
        if name == "this":
            return self._function.owner, index
        variable = None
        if operator in _MEMBER_ACCESS_OPERATORS and max_depth:
            owner, index = self._resolve_object(index - 2, max_depth - 1)
            variable = self._lookup.find_data_member(owner, name) if owner else None
        elif operator not in ("::", *_MEMBER_ACCESS_OPERATORS):
            variable = self._find_variable(name)
        owner = self._lookup.find_class(variable.type_index) if variable else None
        return (None if owner and "operator->" in owner.functions else owner), index

    def _declare_variable(self, variable: Variable) -> Construction | None:
        if self._is_template_parameter(variable.type_name):
            variable = variable.erase_type()
        self._add_variable(variable)
        owner = self._lookup.find_class(variable.type_index)
        following_index = variable.name_index + 1
        if not owner or not variable.is_object:
            return None
        if self._texts[following_index] == ";":
            return Construction(owner, 0)
        return Construction(owner, self._count_constructor_arguments(following_index))

    def _add_variable(self, variable: Variable) -> None:
        name = self._texts[variable.name_index]
        # A variable of a `for` statement or a lambda stays in `_variables` after its scope ends.
        previous = self._find_variable(name)
        if previous and previous.type_name != variable.type_name:
            variable = variable.erase_type()
        self._shadowed_variables[-1].append((name, self._variables.get(name)))
        self._variables[name] = variable

    def _find_variable(self, name: str) -> Variable | None:
        owner = self._function.owner
        return self._variables.get(name) or (
            self._lookup.find_data_member(owner, name) if owner else None
        )

    def _find_class(self, index: int) -> Class | None:
        if self._is_template_parameter(self._texts[index]):
            return None
        return self._lookup.find_class(index)

    def _is_template_parameter(self, name: str) -> bool:
        owner = self._function.owner
        return name in self._function.template_parameters or (
            owner is not None and name in owner.template_parameters
        )

    def _create_call(
        self,
        index: int,
        owner: Class | None,
        *,
        is_member: bool,
        is_qualified: bool = False,
        is_certain: bool = True,
    ) -> Call:
        """A name with no argument list, such as a template argument, is a call that may happen."""
        arguments_index = self._tokens.skip_template_arguments(index)
        is_called = self._texts[arguments_index] == "("
        argument_count = self._count_arguments(arguments_index) if is_called else None
        name = self._texts[index]
        return Call(name, owner, is_member, is_qualified, argument_count, is_certain and is_called)

    def _count_arguments(self, opening_index: int) -> int | None:
        arguments = self._tokens.split_group(opening_index)
        has_pack = any(self._texts[argument.stop - 1] == "..." for argument in arguments)
        return None if has_pack else len(arguments)

    def _count_constructor_arguments(self, opening_index: int) -> int | None:
        if self._texts[opening_index] not in ("(", "{"):
            return None
        count = self._count_arguments(opening_index)
        if count != 1:
            return count
        first, second = self._texts[opening_index + 1 : opening_index + 3]
        variable = self._find_variable(first) if second in (")", "}") else None
        is_other_type = variable is not None and variable.type_name in _NON_PROJECT_TYPES
        return 1 if is_other_type or first == "&" or first[0].isdigit() else None
