"""Visits the functions and classes that a kernel entry can reach, and collects diagnostics."""

from cann_bench_pkg.toolkit.cpu.device_code.declarations import Class, Function
from cann_bench_pkg.toolkit.cpu.device_code.function_scanner import (
    Call,
    Construction,
    FunctionScanner,
    Operand,
)
from cann_bench_pkg.toolkit.cpu.device_code.name_lookup import (
    MAX_OVERLOAD_COUNT,
    NameLookup,
    load_toolkit_names,
)
from cann_bench_pkg.toolkit.cpu.device_code.restrictions import (
    RESTRICTED_NAMES,
    Diagnostic,
    check_double_operand,
    check_restricted_name,
    check_unsigned_cast,
)

_CORE_QUALIFIERS = frozenset({"__aicore__", "__cube__", "__mix__", "__vector__"})
_NPU_ARCHS_WITH_SCALAR_RESTRICTIONS = (2201,)
"""Those that are known to lack double arithmetic, and casts between float and unsigned types."""


class CallGraph:
    def __init__(self, lookup: NameLookup, npu_arch: int) -> None:
        self._lookup = lookup
        self._declarations = lookup.declarations
        self._texts = lookup.declarations.tokens.texts
        self._operand_checks = []
        if npu_arch in _NPU_ARCHS_WITH_SCALAR_RESTRICTIONS:
            self._operand_checks.append(check_unsigned_cast)
            if not _has_double_template_argument(self._texts):
                self._operand_checks.append(check_double_operand)
        self._diagnostics: dict[int, Diagnostic] = {}
        self._pending: list[tuple[int, Function | Construction]] = []
        """Each with the index of its first use."""
        self._visited: set[object] = set()

    def find_diagnostics(self) -> list[Diagnostic]:
        for functions in self._declarations.free_functions.values():
            for function in functions:
                # With no core qualifier on an entry, the project has defined the qualifier away.
                if "__global__" in function.specifiers and _CORE_QUALIFIERS & function.specifiers:
                    self._enqueue(function.name_index, function)
        for use_index, item in self._pending:
            if isinstance(item, Function):
                self._visit_function(item)
            else:
                self._visit_construction(use_index, item)
        return sorted(self._diagnostics.values(), key=lambda item: item.token_index)

    def _enqueue(self, use_index: int, item: Function | Construction) -> None:
        if item not in self._visited:
            self._visited.add(item)
            self._pending.append((use_index, item))

    def _report(self, diagnostic: Diagnostic | None) -> None:
        if diagnostic:
            self._diagnostics.setdefault(diagnostic.token_index, diagnostic)

    def _visit_function(self, function: Function) -> None:
        # A constexpr function may be evaluated at compile time only, where nothing is restricted.
        if function.body_index is None or not function.is_device or function.is_constexpr:
            return
        may_recurse = True
        for index, use in FunctionScanner(self._lookup, function).iter_uses():
            match use:
                case Call():
                    self._visit_call(index, use)
                    if may_recurse and use.name == function.name and not use.is_qualified:
                        may_recurse = self._texts[index + 1] != "("
                        if not may_recurse and use.is_certain:
                            self._check_recursion(index, use, function)
                case Construction():
                    self._enqueue(index, use)
                case Operand(indexes, type_name):
                    for check_operand in self._operand_checks:
                        self._report(check_operand(self._texts, indexes, type_name))
                case Diagnostic():
                    self._report(use)

    def _list_candidates(self, call: Call) -> list[Function]:
        if call.owner:
            return self._lookup.list_member_functions(call.owner, call.name)
        declarations = self._declarations
        functions = declarations.member_functions if call.is_member else declarations.free_functions
        return functions[call.name]

    def _visit_call(self, index: int, call: Call) -> None:
        if call in self._visited:
            return
        self._visited.add(call)
        functions = self._list_candidates(call)
        if len(functions) > MAX_OVERLOAD_COUNT:
            return
        viable_functions = _select_viable(functions, call.argument_count)
        for function in viable_functions or functions:
            self._enqueue(index, function)
        is_host_call = call.is_certain and _are_host_functions(viable_functions)
        if is_host_call and not self._may_call_toolkit(call):
            self._report_host_function(index, viable_functions[0])

    def _may_call_toolkit(self, call: Call) -> bool:
        if call.is_member:
            return call.owner is None and call.name in load_toolkit_names()
        return not call.is_qualified and self._lookup.may_name_toolkit_function(
            call.name, call.argument_count
        )

    def _check_recursion(self, index: int, call: Call, function: Function) -> None:
        assert function.body_index is not None
        definitions = [item for item in self._list_candidates(call) if item.body_index]
        if definitions != [function] or (call.argument_count or 0) not in function.argument_counts:
            return
        # A template may call another instantiation of itself, which deduction selects.
        if "template" in function.specifiers and not (
            function.owner and function.template_parameters <= function.owner.template_parameters
        ):
            return
        if call.is_member or call.name not in load_toolkit_names():
            problem = f"'{call.name}' calls itself, and the device does not support recursion"
            self._report(Diagnostic(index, problem, "Write a loop."))

    def _visit_construction(self, index: int, construction: Construction) -> None:
        owner, argument_count = construction
        constructors = owner.functions.get(owner.name, [])
        if owner.definition_count > 1 or len(constructors) > MAX_OVERLOAD_COUNT:
            return
        viable_constructors = _select_viable(constructors, argument_count)
        for function in viable_constructors:
            self._enqueue(index, function)
        if argument_count is not None and _are_host_functions(viable_constructors):
            self._report_host_function(index, viable_constructors[0])
        if owner not in self._visited:
            self._visited.add(owner)
            self._visit_class(index, owner)
        constructs_members = argument_count is not None and (constructors or not argument_count)
        if constructs_members and (owner, "members") not in self._visited:
            self._visited.add((owner, "members"))
            self._construct_members(index, owner)

    def _visit_class(self, use_index: int, owner: Class) -> None:
        """Check what does not depend on the constructor that is called."""
        if owner.virtual_index:
            problem = f"device code cannot use 'virtual', in the class '{owner.name}'"
            fix = "Remove it, and select the derived class with a template parameter."
            self._report(Diagnostic(owner.virtual_index, problem, fix, use_index))
        if f"~{owner.name}" in owner.functions:
            self._visit_call(use_index, Call(f"~{owner.name}", owner, True, True, None, True))
        for type_index, _ in self._list_subobjects(owner):
            type_index = self._lookup.resolve_alias(type_index)
            if member_class := self._lookup.find_class(type_index):
                self._enqueue(use_index, Construction(member_class, None))
            elif self._texts[type_index] in RESTRICTED_NAMES:
                diagnostic = check_restricted_name(self._lookup, type_index)
                self._report(diagnostic and diagnostic._replace(use_index=use_index))

    def _construct_members(self, use_index: int, owner: Class) -> None:
        """Default-construct the bases and members that no initializer mentions."""
        initialized_names = {
            text
            for function in owner.functions.get(owner.name, [])
            for text in self._texts[function.parameters_index : function.body_index or 0]
        }
        if owner.name in initialized_names or owner.has_using_declaration:
            return  # A constructor may be delegating, copying or inherited.
        for type_index, name_index in self._list_subobjects(owner):
            member_class = self._lookup.find_class(type_index)
            has_initializer = type_index != name_index and self._texts[name_index + 1] != ";"
            names = self._texts[name_index], member_class.name if member_class else ""
            if member_class and not has_initializer and initialized_names.isdisjoint(names):
                self._enqueue(use_index, Construction(member_class, 0))

    def _list_subobjects(self, owner: Class) -> list[tuple[int, int]]:
        """The indexes of the type and the name of each base class and data member."""
        members = [item for item in owner.variables.values() if item.is_object]
        subobjects = [
            *((index, index) for index in owner.base_indexes),
            *((member.type_index, member.name_index) for member in members),
        ]
        return [
            item for item in subobjects if self._texts[item[0]] not in owner.template_parameters
        ]

    def _report_host_function(self, use_index: int, function: Function) -> None:
        name = f"{function.owner.name}::{function.name}" if function.owner else function.name
        problem = f"'{name}' is a host function, but device code calls it"
        fix = "Declare it '__aicore__ inline'."
        self._report(Diagnostic(function.name_index, problem, fix, use_index))


def _has_double_template_argument(texts: list[str]) -> bool:
    """If so, the code that uses double may be in a branch for another SoC's dtypes."""
    return any(
        text == "double" and texts[index + 1] in (",", ">") and "_cast" not in texts[index - 2]
        for index, text in enumerate(texts)
    )


def _select_viable(functions: list[Function], argument_count: int | None) -> list[Function]:
    if argument_count is None:
        return functions
    return [function for function in functions if argument_count in function.argument_counts]


def _are_host_functions(functions: list[Function]) -> bool:
    return bool(functions) and not any(function.is_device for function in functions)
