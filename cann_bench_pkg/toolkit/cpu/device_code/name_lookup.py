"""Resolves names to declarations. Where C++ picks one, this returns all that it might pick."""

import re
from functools import cache, cached_property
from itertools import chain, islice

from cann_bench_pkg.toolkit.cpu.device_code.declarations import (
    Class,
    Declarations,
    Function,
    Variable,
)
from cann_bench_pkg.toolkit.cpu.kernel_headers import load_kernel_headers

TOOLKIT_NAMESPACES = frozenset({"AscendC", "Ops", "Base", "std"})
MAX_OVERLOAD_COUNT = 256
"""Calls of a name with more declarations are not checked, which keeps the time linear."""
_MAX_HIERARCHY_SIZE = 16
_MAX_ALIAS_DEPTH = 8
_MIN_VECTOR_API_ARGUMENTS = 3


class NameLookup:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self._texts = declarations.tokens.texts
        self._hierarchies: dict[Class, list[Class]] = {}

    @cached_property
    def imported_names(self) -> frozenset[str]:
        """Every component of the names in `using` directives and `using` declarations."""
        names = set()
        is_in_import = False
        for index, text in enumerate(self._texts):
            if text == "using":
                is_in_import = self._texts[index + 2] != "="
            elif text == ";":
                is_in_import = False
            elif is_in_import:
                names.add(text)
        return frozenset(names)

    def may_name_toolkit_function(self, name: str, argument_count: int | None) -> bool:
        """Whether the unqualified `name` may refer to an Ascend C or C library function."""
        if name not in load_toolkit_names():
            return False
        # Argument-dependent lookup finds a vector API, which has at least three parameters.
        if name.islower() or argument_count is None or argument_count >= _MIN_VECTOR_API_ARGUMENTS:
            return True
        visible_namespaces = self.imported_names, self.declarations.namespaces
        return not all(map(TOOLKIT_NAMESPACES.isdisjoint, visible_namespaces))

    def resolve_alias(self, type_index: int) -> int:
        """The index of the type name that the name at `type_index` is an alias of, or itself."""
        for _ in range(_MAX_ALIAS_DEPTH):
            type_indexes = self.declarations.alias_type_indexes.get(self._texts[type_index], ())
            if len(type_indexes) != 1 or self._texts[type_index - 1] == "::":
                break
            (type_index,) = type_indexes
        return type_index

    def find_class(self, type_index: int) -> Class | None:
        """The project's class that the name at `type_index` refers to."""
        type_index = self.resolve_alias(type_index)
        name = self._texts[type_index]
        owner = self.declarations.classes.get(name)
        if not owner or name in self.declarations.alias_type_indexes:
            return None
        is_standard = self._texts[type_index - 2 : type_index] == ["std", "::"]
        return None if is_standard or name in _load_toolkit_class_names() else owner

    def list_hierarchy(self, owner: Class) -> list[Class]:
        """`owner` and its base classes, nearest first."""
        if owner not in self._hierarchies:
            hierarchy = self._hierarchies[owner] = [owner]
            for derived in hierarchy:
                for index in derived.base_indexes[:_MAX_HIERARCHY_SIZE]:
                    base = self.find_class(index)
                    if base and base not in hierarchy and len(hierarchy) < _MAX_HIERARCHY_SIZE:
                        hierarchy.append(base)
        return self._hierarchies[owner]

    def has_member_function(self, owner: Class, name: str) -> bool:
        return any(name in item.functions for item in self.list_hierarchy(owner))

    def list_member_functions(self, owner: Class, name: str) -> list[Function]:
        """At most one more than `MAX_OVERLOAD_COUNT`."""
        groups = (item.functions.get(name, ()) for item in self.list_hierarchy(owner))
        return list(islice(chain.from_iterable(groups), MAX_OVERLOAD_COUNT + 1))

    def find_data_member(self, owner: Class, name: str) -> Variable | None:
        for item in self.list_hierarchy(owner):
            if variable := item.variables.get(name):
                is_known = (
                    item.definition_count == 1
                    and variable.type_name not in item.template_parameters
                )
                return variable if is_known else variable.erase_type()
        return None


@cache
def load_toolkit_names() -> frozenset[str]:
    """Every name that the toolkit's kernel headers declare or use."""
    return frozenset(re.findall(r"\w+", _load_toolkit_code()))


@cache
def _load_toolkit_class_names() -> frozenset[str]:
    pattern = r"(?:class|struct|using) ([A-Z]\w*) ?[{:=][^>]"
    return frozenset(re.findall(pattern, _load_toolkit_code()))


@cache
def _load_toolkit_code() -> str:
    files = load_kernel_headers().files.values()
    return re.sub(r"//.*", "", "".join(file.read_bytes().decode() for file in files))
