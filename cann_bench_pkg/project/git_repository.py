"""Reads a git working tree's tracked paths and exclude files.

The `git` program is asked first, because it supports every repository format. Dulwich is used if
git is not installed or refuses, as it does in a container where another user owns the repository.
"""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

lazy import platformdirs
lazy from dulwich.repo import Repo

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.processes import capture_output
from cann_bench_pkg.util.tree_paths import list_parent_paths

_GIT_TIMEOUT_SECONDS = 60
_CORE_KEYS = ("excludesfile", "ignorecase")


class GitRepository:
    def __init__(self, working_tree: str, git_directory: Path) -> None:
        self.working_tree = working_tree
        self._git_directory = git_directory

    @classmethod
    def open_working_tree(cls, directory: str) -> Self | None:
        """Return None unless `directory` is the root of a repository, submodule or worktree."""
        marker = f"{directory}/.git"
        if os.path.isfile(marker):
            return cls(directory, Path(directory, _read_path(marker).removeprefix("gitdir: ")))
        return cls(directory, Path(marker)) if os.path.exists(f"{marker}/HEAD") else None

    def list_exclude_files(self) -> list[str]:
        """Return the user's exclude file and the repository's, in order of rising precedence."""
        common_directory = self._git_directory
        if os.path.isfile(pointer := common_directory / "commondir"):
            common_directory /= _read_path(pointer)
        default_file = f"{platformdirs.user_config_dir('git')}/ignore"
        user_file = os.path.expanduser(self._core_settings.get("excludesfile", default_file))
        return [os.path.join(self.working_tree, user_file), f"{common_directory}/info/exclude"]

    @property
    def ignores_case(self) -> bool:
        return self._core_settings.get("ignorecase", "").lower() in ("true", "yes", "on", "1")

    def is_tracked(self, path: str) -> bool:
        """Whether the index has the absolute `path`, or a file below it."""
        return path.removeprefix(self.working_tree).lstrip("/") in self._tracked_paths

    @cached_property
    def _tracked_paths(self) -> set[str]:
        if not os.path.exists(self._git_directory / "index"):
            return set()
        output = self._run_git("ls-files", "-z")
        names = self._read_index() if output is None else output.split(b"\0")
        paths = set(map(os.fsdecode, names))
        return paths | list_parent_paths(paths)

    def _read_index(self) -> list[bytes]:
        try:
            with Repo(self.working_tree) as repository:
                return list(repository.open_index())
        except Exception as error:  # Dulwich's exceptions have no common base class.
            raise CannpkgError(
                f"cannot read {self._git_directory}/index ({error!r})",
                advice=f"Verify that `git status` succeeds in {self.working_tree}.",
            ) from None

    @cached_property
    def _core_settings(self) -> dict[str, str]:
        """The values of those `_CORE_KEYS` that are set in the configuration's [core] section."""
        output = self._run_git("config", "--list", "-z")
        if output is not None:
            items = (item.partition("\n") for item in os.fsdecode(output).split("\0"))
            values = {key: value for key, _, value in items}
            return {key: values[f"core.{key}"] for key in _CORE_KEYS if f"core.{key}" in values}
        settings = {}
        for key in _CORE_KEYS:
            # The key may not be set, or `.git` may refer to a missing directory.
            with suppress(Exception), Repo(self.working_tree) as repository:
                settings[key] = os.fsdecode(repository.get_config_stack().get("core", key))
        return settings

    def _run_git(self, *arguments: str) -> bytes | None:
        """Return the standard output, or None if git is not installed or fails."""
        # In a git hook, variables such as GIT_DIR would select another repository.
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
        }
        argv = ["git", "-C", self.working_tree, "-c", "core.fsmonitor=", *arguments]
        try:
            captured = capture_output(argv, _GIT_TIMEOUT_SECONDS, env=env, separate_streams=True)
        except OSError:
            return None
        return captured.output if captured.status == 0 else None


def _read_path(file: str | Path) -> str:
    return os.fsdecode(Path(file).read_bytes()).rstrip("\r\n")
