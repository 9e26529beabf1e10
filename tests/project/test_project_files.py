"""The definition of a project's files. Git itself is the reference for the ignore rules."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.exclusion_note import describe_exclusions
from cann_bench_pkg.project.project_files import FileListing, FileSelection, ProjectFiles
from tests.support import run_git, write_files


def create_listing(root, include_patterns=(), named_paths=()):
    listing = FileListing()
    files = ProjectFiles(root, FileSelection(include_patterns, named_paths))
    listing.add_results(files.walk_path(""))
    assert not any(map(files.find_exclusion, listing.paths))
    return listing


def list_paths(root, *selection):
    return create_listing(root, *selection).paths


def format_note(root, *selection):
    return "".join(describe_exclusions(root, create_listing(root, *selection), "the sdist"))


def write_empty_files(directory, *paths):
    return write_files(directory, dict.fromkeys(paths, ""))


@pytest.fixture(params=["git installed", "git missing"])
def select_git_program(request, monkeypatch):
    """Call it after the repository is created."""
    path = os.environ["PATH"] if request.param == "git installed" else "/nonexistent"
    return lambda: monkeypatch.setenv("PATH", path)


PATHS = [
    f"{directory}{name}"
    for directory in ("", "a/", "a/b/", "b/", "b/a/")
    for name in ("x", "x.c", "y z", "#x", "é.c")
]
COMPONENTS = ["a", "b", "x", "*", "**", "*.c", "?", "[ab]", "[!a]*", r"y\ z", r"\#x", "é*", "[a"]
PATTERNS = st.builds(
    lambda prefix, components, suffix: prefix + "/".join(components) + suffix,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(st.sampled_from(COMPONENTS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/", " ", "\r"]),
)
IGNORE_FILES = ["../.gitignore", "../.git/info/exclude", ".gitignore", "a/.gitignore"]


@given(
    st.fixed_dictionaries(dict.fromkeys(IGNORE_FILES, st.lists(PATTERNS, max_size=4))),
    st.lists(st.sampled_from(PATHS), min_size=1, max_size=3),
)
def test_ignore_rules_agree_with_git(tmp_path_factory, patterns_by_file, tracked_paths):
    root = write_empty_files(tmp_path_factory.mktemp("repository") / "project", *PATHS)
    run_git(root.parent, "init")
    write_files(root, {path: "\n".join(lines) + "\n" for path, lines in patterns_by_file.items()})
    run_git(root, "add", "--force", "--", *tracked_paths)
    output = run_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    assert list_paths(root) == set(output.split("\0")) & set(PATHS)


def test_pattern_with_many_wildcards_does_not_backtrack(tmp_path):
    name = "b" + "a" * 200
    write_files(tmp_path, {".gitignore": "*a" * 20 + "*b", name: ""})
    assert list_paths(tmp_path) == {name}


def test_gitignore_applies_without_repository(tmp_path):
    write_empty_files(tmp_path, "a.pem", "b/a.pem", "b/public.pem", "c.py")
    write_files(tmp_path, {".gitignore": "\ufeff*.pem\n", "b/.gitignore": "!public.pem"})
    assert list_paths(tmp_path) == {"b/public.pem", "c.py"}


@pytest.mark.parametrize("index_version", ["2", "4"])
def test_worktree_uses_its_index_and_shared_excludes(tmp_path, select_git_program, index_version):
    main = write_empty_files(tmp_path / "main", "tracked.key")
    run_git(main, "init")
    run_git(main, "add", ".")
    run_git(main, "commit", "-m", "Add a file")
    run_git(main, "worktree", "add", "../linked")
    run_git(main, "config", "core.excludesFile", tmp_path / "user excludes")
    write_files(tmp_path, {"main/.git/info/exclude": "*.key", "user excludes": "*.pem"})
    linked = write_empty_files(tmp_path / "linked", "private.key", "private.pem", "new.py")
    run_git(linked, "update-index", "--index-version", index_version)
    select_git_program()
    assert list_paths(linked) == {"tracked.key", "new.py"}


@pytest.mark.parametrize(("setting", "expected_paths"), [("true", set()), ("false", {"A.PEM"})])
def test_case_sensitivity_follows_repository(tmp_path, select_git_program, setting, expected_paths):
    run_git(write_files(tmp_path, {".gitignore": "*.pem", "A.PEM": ""}), "init")
    run_git(tmp_path, "config", "core.ignoreCase", setting)
    select_git_program()
    assert list_paths(tmp_path) == expected_paths


def test_submodule_uses_only_its_own_rules(tmp_path, select_git_program):
    library = write_empty_files(tmp_path / "library", "a.h", "tracked.key")
    run_git(library, "init")
    run_git(library, "add", ".")
    run_git(library, "commit", "-m", "Add files")
    root = write_files(tmp_path / "project", {".gitignore": "*.h\nexternal/"})
    run_git(root, "init")
    run_git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-f", library, "external")
    write_files(root, {".git/modules/external/info/exclude": "*.key"})
    write_empty_files(root, "external/new.h", "external/private.key", "b.h")
    select_git_program()
    assert list_paths(root) == {"external/a.h", "external/new.h", "external/tracked.key"}


@pytest.mark.parametrize("pattern", ["*", "scratch/", "scratch/**", "*\n!*/"])
def test_project_that_its_parent_repository_ignores_is_complete(tmp_path, pattern):
    run_git(write_files(tmp_path, {".gitignore": f"{pattern}\n*.pem"}), "init")
    root = write_empty_files(tmp_path / "scratch/project", "a/b.py", "a/c.pem", "d.key")
    write_files(root, {".gitignore": "*.key"})
    assert list_paths(root) == {"a/b.py"}


def test_repository_does_not_apply_to_unpacked_sdist_unless_tracked(tmp_path):
    run_git(write_files(tmp_path, {".gitignore": "*.bin"}), "init")
    root = write_empty_files(tmp_path / "ops-1.0", "PKG-INFO", "table.bin")
    assert "table.bin" in list_paths(root)
    run_git(root, "add", ".")
    assert "table.bin" not in list_paths(root)


def test_private_files_are_reported_and_tool_outputs_are_not(tmp_path):
    private_paths = [".env", "a/prod.env", "a/b.py~", "a/#b.py#", "a/b.py.orig", "a/.b.py.swp"]
    tool_paths = ["build/a", "dist/a", "a/__pycache__/b.pyc", "a/.hg/x", ".venv/pyvenv.cfg"]
    tool_paths += ["a/.gitkeep", "a.egg-info/x", "case/out/CMakeCache.txt", "a/_C.abi3.so"]
    write_empty_files(tmp_path, "a/b.py", "a/build/c.py", *tool_paths)
    write_empty_files(tmp_path, "pyproject.toml")
    assert format_note(tmp_path) == ""
    write_empty_files(tmp_path, *private_paths)
    os.mkfifo(tmp_path / "pipe")
    assert list_paths(tmp_path) == {"pyproject.toml", "a/b.py", "a/build/c.py"}
    assert all(path in format_note(tmp_path) for path in private_paths)


def test_symlink_is_followed_only_to_project_files(tmp_path):
    write_empty_files(tmp_path, "project-keys/id_rsa")
    root = write_empty_files(tmp_path / "project", "data/a.csv", "data/b.key", ".env", "cache/x")
    write_files(root, {".gitignore": "/data/b.key\n/cache/"})
    targets = {
        "alias": "data",
        "absolute": root / "data/a.csv",
        "outside": "../project-keys",
        "chain": "outside/id_rsa",
        "settings": ".env",
        "ignored": "cache/x",
        "data/parent": "..",
        "loop": "loop",
        "dangling": "missing",
    }
    for path, target in targets.items():
        (root / path).symlink_to(target)
    assert list_paths(root) == {"data/a.csv", "alias/a.csv", "absolute"}


def test_include_patterns_add_only_what_they_match(tmp_path):
    write_empty_files(tmp_path, "shared/a.py", "shared/.env", "keys/a.bin")
    root = write_files(tmp_path / "project", {".gitignore": "gen/\n*.bin\n*.key"})
    write_empty_files(root, "gen/a.py", "gen/b.py", "m/a.bin", "m/.b.bin", "m/c.key", "m/.config")
    (root / "shared").symlink_to("../shared")
    (root / "m/keys").symlink_to("../../keys")
    patterns = ("gen/a.py", "**/*.bin", "./shared/", "m/.config")
    assert list_paths(root, patterns) == {"gen/a.py", "m/a.bin", "shared/a.py", "m/.config"}
    note = format_note(root, patterns)
    assert "ignored by git: gen/b.py, m/c.key\n" in note
    assert note.endswith('include-files = ["gen/b.py"]')
    with pytest.raises(UsageError, match=r"`include-files` names gen/c\.py"):
        list_paths(root, ("gen/c.py",))


def test_ignore_rules_apply_below_named_path(tmp_path):
    write_files(tmp_path, {"ops/.gitignore": "*.key", "ops/a.cpp": "", "ops/b.key": ""})
    root = write_empty_files(tmp_path / "project", "pyproject.toml")
    (root / "ops").symlink_to("../ops")
    assert list_paths(root, (), ("ops",)) == {"pyproject.toml", "ops/a.cpp"}
