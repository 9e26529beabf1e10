"""The include scan finds what the compiler reads, in linear time and memory."""

import os
import random
import tracemalloc

import pytest

from cann_bench_pkg.cxx.conditions import evaluate_condition
from cann_bench_pkg.cxx.include_directives import IncludeKind, parse_search_path
from cann_bench_pkg.cxx.include_scanner import SourceSnapshot
from cann_bench_pkg.cxx.macro_expansion import MacroExpander
from cann_bench_pkg.engine.symlink_inputs import stage_symlinks
from cann_bench_pkg.project.source_file import SourceFile
from cann_bench_pkg.project.source_snapshot import ProjectSnapshot
from cann_bench_pkg.toolkit.cpu.macro_calls import iter_macro_calls
from tests.cxx.generated_sources import generate_condition, generate_project
from tests.support import run_program, write_files

MAIN = "src/main.cpp"


def run_preprocessor(root, *flags):
    return run_program("g++", "-std=gnu++17", "-nostdinc", "-w", *flags, MAIN, cwd=root).stdout


def stage_closure(snapshot, flags, directory):
    inputs = snapshot.collect_include_closure([MAIN], flags)
    stage_symlinks(inputs, directory)
    for path in parse_search_path(flags).directories:
        (directory / path).mkdir(parents=True, exist_ok=True)
    for path, file in inputs.items():
        file.write_to(directory / path)
        os.utime(directory / path, (0, 0))
    return directory


@pytest.mark.parametrize("seed", range(100))
def test_scan_matches_compiler_on_generated_sources(tmp_path, seed):
    root = tmp_path / "original/project"
    is_decidable = seed % 2 == 0
    flags = generate_project(root, seed, is_decidable)
    snapshot = ProjectSnapshot(root)
    graph = snapshot.trace_includes([MAIN], flags)

    def resolve_paths(paths):
        return {(root / path).resolve() for path in paths}

    dependencies = run_preprocessor(root, *flags, "-M").replace("\\\n", "").split()[1:]
    assert resolve_paths(dependencies) <= resolve_paths(graph.files)
    staged_root = stage_closure(snapshot, flags, tmp_path / "staged/project")
    expected_tokens = run_preprocessor(root, *flags, "-E", "-P").split()
    assert run_preprocessor(staged_root, *flags, "-E", "-P").split() == expected_tokens

    if is_decidable:
        compiled_paths = [e.path for e in graph.edges if e.include.kind is IncludeKind.SOURCE]
        assert resolve_paths([MAIN, *compiled_paths]) <= resolve_paths(dependencies)


def test_conditions_match_compiler(tmp_path):
    generator = random.Random(0)
    conditions = [generate_condition(generator, 4) for _ in range(500)]
    text = "".join(f"#if {condition}\n1\n#else\n0\n#endif\n" for condition in conditions)
    expected = run_preprocessor(write_files(tmp_path, {MAIN: text}), "-E", "-P").split()
    values = [evaluate_condition(c.replace("'", ""), {}, MacroExpander()) for c in conditions]
    assert values == [value == "1" for value in expected]


@pytest.mark.parametrize(
    "condition",
    ["0 == X", "0 || X", "-1 > 0u", "1 / 0", "1 << 999", "'a'", "(" * 5000 + "0" + ")" * 5000],
    ids=lambda condition: condition[:10],
)
def test_undecidable_condition_is_unknown(condition):
    assert evaluate_condition(condition, {}, MacroExpander()) is None


@pytest.mark.parametrize(
    ("text", "expected_headers"),
    [
        ('#define A 0\n#include "b.h"\n#if A\n#include "a.h"\n#endif', "ab"),
        ('#define A 0\n#ifdef X\n#define A 1\n#endif\n#if !A\n#include "a.h"\n#endif', "a"),
        ('#ifdef X\n#define A 1\n#else\n#ifndef A\n#include "a.h"\n#endif\n#endif', "a"),
        ('#ifndef G\n#define A 0\n#if A\n#include "a.h"\n#endif\n#endif', ""),
        ('#if X\n#define H "a.h"\n#else\n#define H "b.h"\n#endif\n#include H', "ab"),
        ("#ifdef H\n#include H\n#endif", ""),
        ('#define UNUSED "a.h"\nconst char* s = "#include \\"b.h\\"";', ""),
    ],
)
def test_trace_has_each_possible_header_and_no_guess(tmp_path, text, expected_headers):
    write_files(tmp_path, {MAIN: text, "src/a.h": "", "src/b.h": "", "src/private.pem": ""})
    paths = SourceSnapshot(tmp_path).trace_includes([MAIN], ["-I."]).files
    assert paths.keys() == {MAIN, *(f"src/{name}.h" for name in expected_headers)}


@pytest.mark.parametrize(
    "text",
    [
        'asm(".incbin \\"data/table.inc\\"");',
        'asm(R"(\n.incbin "data/table.inc"\n)");',
        '#define PATH "data/table.inc"\nasm(".incbin \\"" PATH "\\"");',
        '#define INCBIN(path) asm(".incbin \\"" path "\\"")\nINCBIN("table.inc");',
        '#define INCBIN(path) asm(".incbin " #path)\nINCBIN("table.inc");',
    ],
)
def test_incbin_file_is_staged_with_its_exact_bytes(tmp_path, text):
    root = write_files(tmp_path / "project", {MAIN: text, "data/table.inc": "first\r\nsecond"})
    staged_root = stage_closure(ProjectSnapshot(root), ["-Idata"], tmp_path / "staged")
    run_program("g++", "-Idata", "-c", MAIN, cwd=staged_root)
    assert b"first\r\nsecond" in (staged_root / "main.o").read_bytes()


def test_assembler_include_file_is_staged(tmp_path):
    write_files(tmp_path, {MAIN: 'asm(".include \\"macros.s\\"");', "macros.s": ""})
    assert "macros.s" in SourceSnapshot(tmp_path).collect_include_closure([MAIN], [])


def test_symlink_cycles_give_finite_closure(tmp_path):
    header = '#pragma once\n#include "left/a.h"\n#include "right/a.h"\nvalue\n'
    root = write_files(tmp_path / "project", {MAIN: '#include "a.h"', "src/a.h": header})
    for name in ("left", "right"):
        (root / "src" / name).symlink_to(".")
    staged_root = stage_closure(SourceSnapshot(root), [], tmp_path / "staged")
    assert run_preprocessor(staged_root, "-E", "-P").split() == ["value"]


def test_macro_expansion_limit_widens_cache_key_and_is_reported(tmp_path):
    definitions = "".join(f"#define M{i} M{i + 1} M{i + 1}\n" for i in range(60))
    write_files(tmp_path, {MAIN: f"{definitions}#include M0", "src/a.h": ""})
    snapshot = SourceSnapshot(tmp_path)
    assert "src/a.h" in snapshot.collect_include_closure([MAIN], [])
    assert "1,000,000 characters" in str(snapshot.trace_includes([MAIN], []).limit_error)


REPEATED_FRAGMENTS = [
    *("/* ", '"', "'", 'R"a(', "\\\n", " ", "acl", "<<<", "1'", "__global__ ", "main(", "f("),
    *("graphStatus f(", "IMPL_OP(A) ", "#include <", '".incbin ', "#if 1\n", "#if X\n#define Y\n"),
]


@pytest.mark.parametrize("fragment", REPEATED_FRAGMENTS)
def test_repeated_fragment_is_scanned_without_quadratic_time(tmp_path, fragment):
    """A quadratic scanner would not finish."""
    text = fragment * (20_000 if "#if" in fragment else 100_000)
    snapshot = SourceSnapshot(write_files(tmp_path, {MAIN: text}))
    assert list(snapshot.collect_include_closure([MAIN], [])) == [MAIN]
    source = SourceFile(snapshot, MAIN)
    assert source.role
    assert not (source.tiling_types or source.launches_kernel or source.aclnn_references)
    assert not list(iter_macro_calls(text, "f"))


@pytest.mark.parametrize(
    "template", ['"{}";', 'R"({})";', "/*{}*/", "//{}", '#define A "{}"', "#include {}", "#if {}"]
)
def test_long_token_needs_memory_proportional_to_its_size(tmp_path, template):
    size = 1_200_000
    snapshot = SourceSnapshot(write_files(tmp_path, {MAIN: template.format("a\\n" * (size // 3))}))
    tracemalloc.start()
    try:
        snapshot.collect_include_closure([MAIN], [])
        assert not SourceFile(snapshot, MAIN).defined_types
        assert tracemalloc.get_traced_memory()[1] < 16 * size
    finally:
        tracemalloc.stop()


def test_macro_call_scanner_ignores_literals():
    code = 'puts("KEY(1)"); R"(KEY(2))"; NO_KEY(3); KEY(1\'000, f(\')\', ","))'
    (call,) = iter_macro_calls(code, "KEY")
    assert (call.arguments[0], len(call.arguments)) == ("1000", 2)
