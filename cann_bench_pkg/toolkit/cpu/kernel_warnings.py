"""Selects the flags that make g++ diagnose a kernel as bisheng, which is based on clang 15, does.

`opc` passes no warning flags, so the device compiler has clang's defaults and the project's flags.
"""

import re
from collections.abc import Sequence

_WARNING_FLAG_PATTERN = re.compile(r"-W(no-error=|error=|no-|)(.*)")
_GENERAL_FLAGS = frozenset({"-w", "-pedantic", "-pedantic-errors"})

_DEFAULT_FLAGS = (
    # These are errors in clang, and only warnings in g++.
    *("-Werror=narrowing", "-Werror=register"),
    # clang lets a member have the name of its type, as in `Shape Shape;`.
    "-fms-extensions",
)
PORTABLE_WARNINGS = frozenset(
    """
    address all array-bounds attributes cast-align cast-qual char-subscripts comment conversion
    deprecated deprecated-declarations div-by-zero double-promotion empty-body enum-compare error
    extra fatal-errors float-conversion float-equal format format-security format=2
    ignored-attributes ignored-qualifiers implicit-fallthrough invalid-offsetof
    misleading-indentation missing-braces missing-field-initializers multichar narrowing
    non-virtual-dtor old-style-cast overflow overloaded-virtual parentheses pedantic pointer-arith
    register reorder return-type sequence-point shadow shift-count-negative shift-count-overflow
    shift-negative-value shift-overflow sign-compare sign-conversion switch switch-enum
    tautological-compare type-limits undef uninitialized unused unused-but-set-parameter
    unused-but-set-variable unused-function unused-label unused-local-typedefs unused-parameter
    unused-result unused-value unused-variable vla write-strings
    """.split()  # noqa: SIM905
)
"""The names that both compilers know. g++ fails on an unknown name, so the others are dropped."""
_GCC_EQUIVALENTS = frozendict(
    {
        "": "extra",
        "bitwise-op-parentheses": "parentheses",
        "c++11-narrowing": "narrowing",
        "constant-conversion": "overflow",
        "division-by-zero": "div-by-zero",
        "logical-op-parentheses": "parentheses",
        "most": "all",
        "reorder-ctor": "reorder",
        "shift-op-parentheses": "parentheses",
        "unused-local-typedef": "unused-local-typedefs",
        "writable-strings": "write-strings",
    }
)
# The device compiler knows its own pragmas and attributes, such as `#pragma unroll`.
_SUPPRESSION_FLAGS = ("-Wno-unknown-pragmas", "-Wno-attributes")


def select_warning_flags(project_flags: Sequence[str]) -> list[str]:
    """The warning flags for a kernel that the device compiler would get `project_flags` for."""
    flags = []
    enabled_names = set()
    for flag in project_flags:
        if flag in _GENERAL_FLAGS:
            flags.append(flag)
        elif match := _WARNING_FLAG_PATTERN.fullmatch(flag):
            prefix, name = match[1], _GCC_EQUIVALENTS.get(match[2], match[2])
            if name in PORTABLE_WARNINGS:
                flags.append(f"-W{prefix}{name}")
                if not prefix.startswith("no-"):
                    enabled_names.add(name)
    # This warning is part of -Wall in g++, but of -Wextra in clang.
    if "all" in enabled_names and enabled_names.isdisjoint(("extra", "sign-compare")):
        flags.append("-Wno-sign-compare")
    return [*_DEFAULT_FLAGS, *flags, *_SUPPRESSION_FLAGS]
