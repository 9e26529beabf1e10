"""The language features and library names that the device compiler rejects."""

import re
from typing import NamedTuple

from cann_bench_pkg.toolkit.cpu.device_code.name_lookup import NameLookup

_MEMORY_FIX = "Use a local variable, a fixed-size array, or a buffer from TPipe."
_CONTAINER_FIX = "Use a fixed-size array or a LocalTensor."
_OUTPUT_FIX = "Use AscendC::printf."
_LOOP_FIX = "Write a loop, or use an Ascend C API."
_EXCEPTION_FIX = "Return a status, or use ascendc_assert."
_TEMPLATE_FIX = "Select the type with a template parameter."


def _map_names(*groups: tuple[str, str]) -> frozendict[str, str]:
    return frozendict({name: fix for names, fix in groups for name in names.split()})


_KEYWORD_FIXES = _map_names(
    ("new delete", _MEMORY_FIX),
    ("throw try", _EXCEPTION_FIX),
    ("typeid dynamic_cast", _TEMPLATE_FIX),
)
_C_FUNCTION_FIXES = _map_names(
    ("malloc calloc realloc aligned_alloc posix_memalign free", _MEMORY_FIX),
    ("fopen fclose fread fwrite fflush fprintf fputs puts putchar sprintf snprintf", _OUTPUT_FIX),
    ("qsort rand srand", _LOOP_FIX),
    ("exit", "Use AscendC::Trap."),
)
_STANDARD_TEMPLATE_FIXES = _map_names(
    ("vector deque list forward_list queue priority_queue stack valarray", _CONTAINER_FIX),
    ("map multimap set multiset unordered_map unordered_set", _CONTAINER_FIX),
    ("unique_ptr shared_ptr weak_ptr make_unique make_shared", _MEMORY_FIX),
    ("function", _TEMPLATE_FIX),
)
_STANDARD_STREAM_FIXES = _map_names(("cout cerr clog", _OUTPUT_FIX))
_STANDARD_CLASS_FIXES = _map_names(
    ("string stringstream ostringstream istringstream fstream ifstream ofstream", _OUTPUT_FIX),
    ("thread mutex random_device mt19937 mt19937_64", "Move this code to the host."),
)
_STANDARD_NAME_FIXES = (
    _C_FUNCTION_FIXES
    | _STANDARD_TEMPLATE_FIXES
    | _STANDARD_STREAM_FIXES
    | _STANDARD_CLASS_FIXES
    | _map_names(
        ("to_string", _OUTPUT_FIX),
        ("chrono", "Move this code to the host."),
        ("sort stable_sort partial_sort nth_element reverse transform for_each", _LOOP_FIX),
        ("copy copy_n fill fill_n find find_if accumulate iota lower_bound upper_bound", _LOOP_FIX),
    )
)
RESTRICTED_NAMES = frozenset({*_KEYWORD_FIXES, *_STANDARD_NAME_FIXES})

_DOUBLE_LITERAL_PATTERN = re.compile(r"(\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]?\d+")
_ARITHMETIC_OPERATORS = frozenset({"+", "-", "*", "/", "+=", "-=", "*=", "/="})
_UNSIGNED_TYPES = frozenset({"uint32_t", "uint64_t", "size_t"})
_SCALAR_TYPES = _UNSIGNED_TYPES | {"float", "half", "int", "int32_t", "int64_t"}
ARITHMETIC_TYPES = _SCALAR_TYPES | {"double"}


class Diagnostic(NamedTuple):
    token_index: int
    problem: str
    fix: str
    use_index: int | None = None
    """The token of device code that uses it, if that is elsewhere."""


def check_restricted_name(lookup: NameLookup, index: int) -> Diagnostic | None:
    """Check one of `RESTRICTED_NAMES` that is not the name of a variable."""
    declarations = lookup.declarations
    tokens, texts = declarations.tokens, declarations.tokens.texts
    previous, name, following = texts[index - 1 : index + 2]
    if name in _KEYWORD_FIXES:
        is_placement_new = name == "new" and following == "(" and texts[index + 2] != "std"
        if is_placement_new or (following == ";" and name == "delete") or previous == "operator":
            return None
        return Diagnostic(index, f"device code cannot use '{name}'", _KEYWORD_FIXES[name])
    if previous == "::" and texts[index - 2].isidentifier() and texts[index - 2] != "return":
        is_library_name = texts[index - 2] == "std" and "std" not in declarations.namespaces
        name_text = f"std::{name}"
    elif previous in (".", "->") or declarations.has_name(name):
        return None
    elif name in _C_FUNCTION_FIXES:
        is_library_name, name_text = following == "(", name
    else:
        is_library_name = "std" in lookup.imported_names and (
            (name in _STANDARD_TEMPLATE_FIXES and tokens.skip_template_arguments(index) > index + 1)
            or (name in _STANDARD_STREAM_FIXES and following == "<<")
            or (name in _STANDARD_CLASS_FIXES and following.isidentifier())
        )
        name_text = f"std::{name}"
    if not is_library_name:
        return None
    return Diagnostic(index, f"device code cannot use '{name_text}'", _STANDARD_NAME_FIXES[name])


def check_double_operand(texts: list[str], operand: range, type_name: str) -> Diagnostic | None:
    """Check a variable, or a chain of member accesses, that is not a constant."""
    cast_type = _find_cast_type(texts, operand)
    other_operands = []
    if texts[operand.start - 1] in _ARITHMETIC_OPERATORS:
        # In `(float)0.5 * x` and `(float)-0.5 * x`, the operand is the cast.
        has_cast = ")" in texts[operand.start - 4 : operand.start - 2]
        other_operands.append(")" if has_cast else texts[operand.start - 2])
    if texts[operand.stop] in _ARITHMETIC_OPERATORS:
        other_operands.append(texts[operand.stop + 1])
    name = texts[operand[-1]]
    literal = next(filter(_DOUBLE_LITERAL_PATTERN.fullmatch, other_operands), None)
    if type_name == "double" and (other_operands or cast_type in _SCALAR_TYPES):
        problem, fix = f"'{name}' is a double", "Use float."
    elif type_name != "double" and cast_type == "double":
        problem, fix = f"'{name}' is cast to double", "Use float."
    elif type_name == "float" and literal:
        problem, fix = f"the literal {literal} is a double", f"Write {literal}f."
    else:
        return None
    return Diagnostic(operand[-1], f"{problem}, and this SoC has no double arithmetic", fix)


def check_unsigned_cast(texts: list[str], operand: range, type_name: str) -> Diagnostic | None:
    """Check a variable, or a chain of member accesses, that is not a constant."""
    cast_type = _find_cast_type(texts, operand)
    types = {type_name, cast_type}
    if "float" not in types or _UNSIGNED_TYPES.isdisjoint(types):
        return None
    problem = f"this SoC cannot cast '{texts[operand[-1]]}' from {type_name} to {cast_type}"
    return Diagnostic(operand[-1], problem, "Cast it to int32_t or int64_t first.")


def _find_cast_type(texts: list[str], operand: range) -> str | None:
    """`T` in `(T)operand`, `T(operand)` and `static_cast<T>(operand)`."""
    match texts[max(operand.start - 5, 0) : operand.start], texts[operand.stop]:
        case [*_, "(", cast_type, ")"], _:
            return cast_type
        case ["static_cast", "<", cast_type, ">", "("], ")":
            return cast_type
        case [*_, cast_type, "("], ")":
            return cast_type
    return None
