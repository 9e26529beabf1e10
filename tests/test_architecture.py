"""Imports follow one order and have no cycle, and only the entry points print or exit."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support import CHECKOUT

PACKAGE = "cann_bench_pkg"
LAYERS = [
    *("errors", "util", "formats", "host", "cache", "engine", "cxx", "soc", "vendor_tree"),
    *("project", "toolkit", "artifacts", "audit", "builders", "smoke", "doctor", "scaffold"),
    *("pipeline", "pack", "rebuild", "release", "backend", "cli", "__main__"),
]
"""Each may import only those before it."""
FORBIDDEN_IMPORTS = {
    "artifacts": {"engine", "toolkit"},
    "audit": {"engine", "toolkit"},
    "vendor_tree": {"engine"},
    "pack": {"engine", "toolkit", "builders"},
}
ENTRY_POINTS = {"backend", "cli", "__main__"}
PRINTING_AND_EXITING_NAMES = {
    *("print", "input", "breakpoint", "exit", "quit", "SystemExit"),
    *("sys.exit", "sys.stdout", "sys.stderr", "sys.__stdout__", "sys.__stderr__"),
    *("os._exit", "os.abort", "os.write", "os.writev", "os.system", "signal.raise_signal"),
    *("typer", "rich", "logging", "warnings", "pprint", "traceback", "faulthandler"),
}
ENGINE_NAMES = {
    f"{PACKAGE}.engine.{name}" for name in ("Engine", "open_engine", "scheduler", "factory")
}


def parse_modules():
    modules = {}
    for path in (CHECKOUT / PACKAGE).rglob("*.py"):
        parts = path.relative_to(CHECKOUT).with_suffix("").parts
        if parts[1] != "templates":
            modules[".".join(parts).removesuffix(".__init__")] = ast.parse(path.read_text())
    return modules


MODULES = parse_modules()


def get_layer(module_name):
    return module_name.partition(".")[2].partition(".")[0]


def list_imports(tree):
    """Yield (bound name, qualified name) of each import, lazy or inside a function too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports must be absolute"
            for alias in node.names:
                yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name, alias.name


def build_import_graph(modules):
    graph = {}
    for name, tree in modules.items():
        imported = (path for _, path in list_imports(tree) if path.startswith(f"{PACKAGE}."))
        graph[name] = {path if path in modules else path.rpartition(".")[0] for path in imported}
    return graph


def find_order_violations(modules):
    return [
        f"{name} imports {imported}"
        for name, imports in build_import_graph(modules).items()
        for imported in imports - {PACKAGE}
        if LAYERS.index(get_layer(imported)) > LAYERS.index(get_layer(name))
        or get_layer(imported) in FORBIDDEN_IMPORTS.get(get_layer(name), ())
    ]


def find_import_cycle(modules):
    try:
        TopologicalSorter(build_import_graph(modules)).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def find_uses(tree, forbidden_names):
    """The members of `forbidden_names` that `tree` imports or refers to, under any alias."""
    aliases = dict(list_imports(tree))
    used_names = set(aliases.values())
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            first, dot, rest = ast.unparse(node).partition(".")
            used_names.add((aliases.get(first, first) + dot + rest).removeprefix("builtins."))
    return {
        forbidden
        for forbidden in forbidden_names
        if any(f"{name}.".startswith(f"{forbidden}.") for name in used_names)
    }


def find_modules_using(forbidden_names, *, allowed_layers=(), allowed_modules=()):
    return {
        name: uses
        for name, tree in MODULES.items()
        if get_layer(name) not in allowed_layers and name not in allowed_modules
        if (uses := find_uses(tree, forbidden_names))
    }


def test_layers_import_only_earlier_layers():
    assert set(map(get_layer, MODULES)) - {""} == set(LAYERS)
    assert not find_order_violations(MODULES)


def test_imports_have_no_cycle():
    assert find_import_cycle(MODULES) is None


def test_only_entry_points_print_or_exit():
    uses = find_modules_using(PRINTING_AND_EXITING_NAMES, allowed_layers=ENTRY_POINTS)
    # The Dask executor imports logging to silence Dask's logger.
    assert uses == {f"{PACKAGE}.engine.executors.dask": {"logging"}}


def test_only_builders_and_pipeline_wait_for_actions():
    assert not find_modules_using(
        ENGINE_NAMES,
        allowed_layers={"engine", "builders", "pipeline"},
        allowed_modules={f"{PACKAGE}.cxx.compile_commands"},  # Reads the finished actions.
    )


def test_one_module_starts_subprocesses():
    names = {
        f"subprocess.{name}" for name in ("run", "Popen", "call", "check_call", "check_output")
    }
    assert find_modules_using(names | {"os.popen", "os.fork"}).keys() == {
        f"{PACKAGE}.util.processes"
    }


def test_package_init_files_contain_only_reexports():
    for path in (CHECKOUT / PACKAGE).rglob("__init__.py"):
        statements = ast.parse(path.read_text()).body[1:]
        code = [ast.unparse(node) for node in statements if not isinstance(node, ast.ImportFrom)]
        assert all(line.startswith(("__all__ =", "__version__ =")) for line in code), path


def test_public_class_names_are_unique():
    modules_by_class = defaultdict(list)
    for name, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                # The two toolkits have parts with the same role.
                modules_by_class[node.name].append(name.replace(".cpu.", ".cann."))
    assert not {name: found for name, found in modules_by_class.items() if len(set(found)) > 1}


def test_upward_import_and_cycle_are_detected():
    first, second = f"{PACKAGE}.util.first", f"{PACKAGE}.util.second"
    cycle = {
        first: ast.parse(f"lazy from {second} import value"),
        second: ast.parse(f"def load():\n    from {PACKAGE}.util import first"),
    }
    assert set(find_import_cycle(cycle)) == {first, second}
    upward = {first: ast.parse(f"from {PACKAGE}.engine import Action")}
    assert find_order_violations(upward) == [f"{first} imports {PACKAGE}.engine"]


@pytest.mark.parametrize(
    "source",
    [
        "print(1)",
        "callback = print",
        "raise SystemExit(1)",
        "import builtins; builtins.print(1)",
        "import sys as system; system.stderr.write('')",
        "from sys import exit as stop",
        "import os; os._exit(1)",
        "import os; os.write(2, b'')",
        "from typer import echo",
        "import logging",
    ],
)
def test_printing_and_exiting_are_detected(source):
    assert find_uses(ast.parse(source), PRINTING_AND_EXITING_NAMES)
