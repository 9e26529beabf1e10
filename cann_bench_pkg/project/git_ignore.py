"""Evaluates git's ignore rules for one directory at a time. All paths are absolute and real."""

import codecs
import io
import os
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

lazy from dulwich.ignore import Pattern, read_ignore_patterns
lazy from dulwich.wildmatch import MalformedPattern

from cann_bench_pkg.project.git_repository import GitRepository

SDIST_MARKER = "PKG-INFO"

_PATTERN_SYNTAX = re.compile(r"\[.*\]|[*?/\\![]", re.DOTALL)
_ARBITRARY_NAME = "\x01"
"""Only a pattern that matches every name matches this one."""


class _IgnoreRule:
    """One line of an ignore file, whose pattern is relative to `base_directory`."""

    def __init__(self, base_directory: str, line: bytes, ignores_case: bool) -> None:
        self.base_directory = base_directory
        self.is_negated = line.startswith(b"!")
        literal_parts = _PATTERN_SYNTAX.split(os.fsdecode(line).rstrip("/ \r").casefold())
        # A pattern is compiled only for a path that contains this, to keep no-change builds fast.
        self.required_text = max(literal_parts, key=len)
        # `fnmatch` does not backtrack, so it quickly rejects a path if there are many wildcards.
        self._required_glob = "*".join(["", *literal_parts])
        self._line = line
        self._ignores_case = ignores_case

    def matches_path(self, path: str, is_directory: bool) -> bool:
        relative_path = path.removeprefix(self.base_directory).lstrip("/")
        return (
            fnmatchcase(relative_path.casefold(), self._required_glob)
            and self._pattern is not None
            and self._pattern.matches(os.fsencode(relative_path), is_directory)
        )

    @cached_property
    def _pattern(self) -> Pattern | None:
        try:
            (text,) = read_ignore_patterns(io.BytesIO(self._line))
            return Pattern(text, self._ignores_case)
        except MalformedPattern:
            return None  # As in git, it matches nothing.


@dataclass(frozen=True)
class IgnoreScope:
    """The rules that apply to the entries of `directory`."""

    directory: str
    rules: tuple[_IgnoreRule, ...] = ()
    """In order of falling precedence."""
    repository: GitRepository | None = None
    is_directory_ignored: bool = False
    """If so, only tracked entries are not ignored."""

    def is_ignored(self, name: str, is_directory: bool) -> bool:
        path = os.path.join(self.directory, name)
        return self._matches_rules(path, is_directory) and not self._is_tracked(path)

    def enter_directory(self, name: str) -> IgnoreScope:
        directory = os.path.join(self.directory, name)
        if repository := GitRepository.open_working_tree(directory):
            return _create_root_scope(directory, repository)
        rules = _read_rules(directory, f"{directory}/.gitignore", self.repository) + self.rules
        return IgnoreScope(directory, rules, self.repository, self._matches_rules(directory, True))

    def _matches_rules(self, path: str, is_directory: bool) -> bool:
        if self.is_directory_ignored:
            return True
        folded_path = path.casefold()
        for rule in self.rules:
            if rule.required_text in folded_path and rule.matches_path(path, is_directory):
                return not rule.is_negated
        return False

    def _is_tracked(self, path: str) -> bool:
        return self.repository is not None and self.repository.is_tracked(path)


def load_ignore_scope(directory: str) -> IgnoreScope:
    """Return the scope of a project's root, with the rules of the repository that contains it."""
    root, repository = _find_rule_root(directory)
    scope = _create_root_scope(root, repository)
    for name in Path(directory).relative_to(root).parts:
        scope = scope.enter_directory(name)
    is_entirely_ignored = (
        scope.is_ignored(_ARBITRARY_NAME, False)
        and scope.is_ignored("pyproject.toml", False)
        and not (repository and repository.is_tracked(directory))
    )
    if not is_entirely_ignored:
        return scope
    # The project is not part of the repository, as in a home directory whose .gitignore is `*`.
    arbitrary_path = os.path.join(directory, _ARBITRARY_NAME)
    rules = tuple(
        rule
        for rule in scope.rules
        if rule.base_directory == directory or not rule.matches_path(arbitrary_path, False)
    )
    return replace(scope, rules=rules, is_directory_ignored=False)


def _find_rule_root(directory: str) -> tuple[str, GitRepository | None]:
    """Return the outermost directory whose rules apply to `directory`, and its repository.

    An unpacked sdist was filtered when it was built, so a repository around it has no effect.
    """
    sdist_markers: list[str] = []
    for ancestor in map(str, (directory, *Path(directory).parents)):
        if repository := GitRepository.open_working_tree(ancestor):
            if all(map(repository.is_tracked, sdist_markers)):
                return ancestor, repository
            break
        if os.path.isfile(marker := os.path.join(ancestor, SDIST_MARKER)):
            sdist_markers.append(marker)
    return directory, None


def _create_root_scope(directory: str, repository: GitRepository | None) -> IgnoreScope:
    rules: tuple[_IgnoreRule, ...] = ()
    exclude_files = repository.list_exclude_files() if repository else []
    for path in (*exclude_files, f"{directory}/.gitignore"):
        rules = _read_rules(directory, path, repository) + rules
    return IgnoreScope(directory, rules, repository)


def _read_rules(
    base_directory: str, path: str, repository: GitRepository | None
) -> tuple[_IgnoreRule, ...]:
    """Return the rules in the file `path`, last line first."""
    if not os.path.isfile(path):
        return ()
    content = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    lines = [line for line in content.split(b"\n") if line.strip() and not line.startswith(b"#")]
    ignores_case = repository is not None and repository.ignores_case
    return tuple(_IgnoreRule(base_directory, line, ignores_case) for line in reversed(lines))
