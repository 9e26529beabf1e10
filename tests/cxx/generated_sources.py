"""Random projects whose includes use every form that the scanner must follow or ignore."""

import os
import random

from tests.support import write_files

DIRECTORIES = ("src", "src/sub", "inc", "inc/sub", "lib/include", "lib", "../outside")
SYMLINKS = {"src/link": "../lib/include", "inc/link": "../../outside", "alias": "inc"}
PREFIXES = ("", "", "", "sub/", "../", "link/", "link/../", "sub/../", "missing/../", "../inc/")
FLAGS = ("-Iinc", "-Isrc/link", "-iquotelib", "-isysteminc", "-Ialias", "-idirafterlib/include")
HEADER_COUNT = 5
INCLUDE_FORMS = (
    "#include {header}",
    "  #  /* a\n */ include /* b */ {header} // #include guard",
    "#inc\\\nlude \\  \n {header}",
    "/* a\n */ %:include{header}",
    "#include_next {header}",
    "#define H{id} {header}\n#include H{id}",
    "#define H{id} {header}\n#define ID{id}(x) x\n#include ID{id}(H{id})",
    "#define S{id}(x) #x\n#define J{id}(a, b) S{id}(a.b)\n#include J{id}({stem}, h)",
    "#define H{id} {header}\n#define P{id}(a, b) a##b\n#include P{id}(H, {id})",
    "#if __has_include({header})\nfound{id}\n#endif",
    "#define H{id} {header}\n#if __has_include(H{id})\nfound{id}\n#endif",
    "#define HAS{id}(x) __has_include(x)\n#if HAS{id}({header})\nfound{id}\n#endif",
    "#if {condition}\n#include {header}\n#endif",
    "#if {condition}\n#elif {condition}\n#else\n#include {header}\n#endif",
    "#define N{id} 3\n#if N{id} > 2 && defined N{id}\n#else\n#include {header}\n#endif",
)
DECOY_FORMS = (
    "// #include {header}",
    "// a \\\n#include {header}",
    "/*\n#include {header}\n*/",
    'R"x(\n#include {header}\n)" /* )x"',
    'u8R"(a)\\\n"\n#include {header}\n)"',
    "x /*\n*/ #include {header}",
    "1'000 '\"' \"/*\" L'\"' 0xF'F",
    'BAR"(" "\\\\"',
    "#if 0\ndon't /*\n#endif",
)
BINARY_OPERATORS = ("+", "-", "*", "<", "<=", "==", "!=", "&&", "||", "&", "|", "^", ">", "and")


def generate_condition(generator, depth=3):
    if depth == 0:
        return generator.choice(["0", "1", "2", "010", "0x10L", "1'0", "true", "false"])
    a, b, c = (generate_condition(generator, generator.randrange(depth)) for _ in range(3))
    binary = f"{a} {generator.choice(BINARY_OPERATORS)} {b}"
    return generator.choice(
        [binary, binary, f"({binary})", f"!{a}", f"- {a}", f"({a} ? {b} : {c})"]
    )


def generate_project(root, seed, is_decidable):
    """Write a project whose source is src/main.cpp, and return the compiler flags.

    If `is_decidable`, omit `#include_next`, `#pragma once` and two paths of one directory, for
    which the scan finds more files than the compiler reads.
    """
    available_flags = FLAGS[:4] if is_decidable else FLAGS
    forms = INCLUDE_FORMS + DECOY_FORMS
    if is_decidable:
        forms = [form for form in forms if "include_next" not in form]
    generator = random.Random(seed)
    # GCC rejects `#include_next` in the last directory, so that one is empty.
    flags = [*generator.sample(available_flags, generator.randint(1, 4)), "-idirafterempty/a/b"]
    headers = [
        (directory, index)
        for directory in DIRECTORIES
        for index in range(HEADER_COUNT)
        if generator.random() < 0.7
    ]
    for directory in (*DIRECTORIES, "empty/a/b"):
        (root / directory).mkdir(parents=True, exist_ok=True)
    for path, target in SYMLINKS.items():
        (root / path).symlink_to(target)

    def generate_text(first_index, statement_count):
        """A header includes only later ones, so there is no cycle."""
        statements = []
        for _ in range(statement_count if first_index < HEADER_COUNT else 0):
            stem = f"{generator.choice(PREFIXES)}h{generator.randrange(first_index, HEADER_COUNT)}"
            form = generator.choice(forms)
            is_quoted = "{stem}" in form or generator.random() < 0.7
            header = f'"{stem}.h"' if is_quoted else f"<{stem}.h>"
            statement = form.format(
                header=header,
                stem=stem,
                id=generator.randrange(10**9),
                condition=generate_condition(generator),
            )
            if form in INCLUDE_FORMS and "__has_include" not in form:
                # A missing header would stop the compiler.
                suffix = "_next" if "include_next" in form else ""
                statement = f"#if __has_include{suffix}({header})\n{statement}\n#endif"
            statements.append(statement)
        return "\n".join([*statements, ""])

    shared_texts = [
        f"#pragma once\n{generate_text(i + 1, 2)}once{i}\n" for i in range(HEADER_COUNT)
    ]
    files = {"src/main.cpp": generate_text(0, 12)}
    for directory, index in headers:
        unique_text = f"{generate_text(index + 1, 2)}file{len(files)}\n"
        is_unique = is_decidable or generator.random() < 0.5
        files[f"{directory}/h{index}.h"] = unique_text if is_unique else shared_texts[index]
    for path, text in files.items():
        if not text.startswith("#pragma once"):
            text = generator.choice(["", "\ufeff"]) + text
            text = text.replace("\n", generator.choice(["\n", "\r\n"]))
        write_files(root, {path: text})
        os.utime(root / path, (0, generator.choice([1000, 2000])))
    return flags
