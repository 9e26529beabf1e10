import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from cann_bench_pkg.cache.content_store import parse_size
from cann_bench_pkg.engine import OUTPUT_DIRECTORY, Action, BuildListener, Command
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.engine.failure import ActionsFailedError
from tests.support import CHECKOUT, run_cannpkg, write_files


def create_action(name, size=10):
    script = f"yes {name} | head -c {size} > {OUTPUT_DIRECTORY}/out"
    return Action(name, (Command(("sh", "-c", script)),))


def was_cached(cache_directory, name, size=10):
    """Build the action `name`, check its output, and return whether it was a cache hit."""
    with open_engine(cache_dir=cache_directory) as engine:
        result = engine.wait_for_result(create_action(name, size))
        assert result.files["out"].read_bytes() == (f"{name}\n" * size).encode()[:size]
    # Eviction order depends on file timestamps, which have a coarse resolution.
    time.sleep(0.02)
    return result.is_cached


def list_entries(cache_directory):
    return sorted(cache_directory.glob("store/*/*"))


@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?"),
    ],
)
def test_corrupt_entry_never_gives_wrong_result(tmp_path, corrupt_file):
    was_cached(tmp_path, "a")
    rebuild_count = 0
    for path in list_entries(tmp_path):
        if path.exists():
            corrupt_file(path)
            rebuild_count += not was_cached(tmp_path, "a")
            assert was_cached(tmp_path, "a")
    assert rebuild_count == 2, "expected one rebuild for the output and one for its record"


def test_least_recently_used_entry_is_evicted_first(tmp_path, monkeypatch):
    monkeypatch.setenv("CANNPKG_CACHE_SIZE", "250k")
    for name in ("a", "b", "a", "c"):
        was_cached(tmp_path, name, 100_000)
    assert sum(path.stat().st_size for path in list_entries(tmp_path)) <= 250_000
    assert [was_cached(tmp_path, name, 100_000) for name in "acb"] == [True, True, False]


def test_unwritable_cache_logs_one_warning(tmp_path):
    (tmp_path / "file").touch()
    listener = BuildListener()
    messages = []
    listener.log_message = messages.append
    with open_engine(cache_dir=tmp_path / "file/cache", listener=listener) as engine:
        results = engine.wait_for_results([create_action("a"), create_action("b")])
        assert [result.files["out"].read_bytes()[:1] for result in results] == [b"a", b"b"]
    assert len(messages) == 1
    assert "cannot be written" in messages[0]


def test_clear_preserves_unrelated_files_and_entries_in_use(tmp_path):
    unrelated_files = {"notes.txt": "x", "store/ab/user.txt": "x", "builds/log": "x"}
    env = {"CANNPKG_CACHE_DIR": write_files(tmp_path, unrelated_files)}
    was_cached(tmp_path, "old")
    with open_engine(cache_dir=tmp_path) as engine:
        file = engine.wait_for_result(create_action("new")).files["out"]
        assert "running build" in run_cannpkg("cache", "clear", env=env).stderr
        assert file.read_bytes().startswith(b"new")
    assert not was_cached(tmp_path, "old")

    assert str(tmp_path) in run_cannpkg("cache", "info", env=env).stdout
    assert run_cannpkg("cache", "prune", env=env).stdout.startswith("Removed 0 files")
    run_cannpkg("cache", "clear", env=env)
    assert list_entries(tmp_path) == [tmp_path / "store/ab/user.txt"]
    assert all((tmp_path / name).read_text() == "x" for name in unrelated_files)


PAUSED_PRUNE_SCRIPT = """
import pathlib, sys
from cann_bench_pkg.cache.content_store import ContentStore

def pause_before_first_removal(event, arguments):
    if event == "os.remove" and not sys.stdin.closed:
        print("paused", flush=True)
        sys.stdin.read()
        sys.stdin.close()

sys.addaudithook(pause_before_first_removal)
ContentStore(pathlib.Path(sys.argv[1]), print).evict_entries(0)
"""


def start_paused_prune(cache_directory):
    """The prune has selected every entry, and removes them when its standard input is closed."""
    argv = [sys.executable, "-c", PAUSED_PRUNE_SCRIPT, cache_directory]
    prune = subprocess.Popen(argv, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert prune.stdout.readline() == b"paused\n"
    return prune


def test_build_that_starts_during_prune_keeps_its_files(tmp_path):
    was_cached(tmp_path, "a")
    same_output_action = Action("b", (Command((*create_action("a").steps[0].argv, "unused")),))
    with start_paused_prune(tmp_path) as prune, open_engine(cache_dir=tmp_path) as engine:
        results = engine.wait_for_results([create_action("a"), same_output_action])
        assert [result.is_cached for result in results] == [True, False]
        prune.stdin.close()
        assert prune.wait() == 0
        assert [result.files["out"].read_bytes() for result in results] == [b"a\n" * 5] * 2


def test_killed_prune_has_no_effect_on_later_builds(tmp_path):
    was_cached(tmp_path, "a")
    with start_paused_prune(tmp_path) as prune:
        prune.kill()
    with open_engine(cache_dir=tmp_path) as engine:
        file = engine.wait_for_result(create_action("a")).files["out"]
        assert file.source in list_entries(tmp_path)


def test_build_without_lease_survives_prune(tmp_path):
    was_cached(tmp_path, "a")
    lease_directory = (tmp_path / "builds").rename(tmp_path / "leases")
    (tmp_path / "builds").touch()
    with open_engine(cache_dir=tmp_path) as engine:
        result = engine.wait_for_result(create_action("a"))
        (tmp_path / "builds").unlink()
        lease_directory.rename(tmp_path / "builds")
        run_cannpkg("cache", "clear", env={"CANNPKG_CACHE_DIR": tmp_path})
        assert result.is_cached and not list_entries(tmp_path)
        assert result.files["out"].read_bytes() == b"a\n" * 5


def test_sandbox_avoids_noexec_file_systems(tmp_path, monkeypatch):
    executable_directories = [tmp_path]

    def get_mount_flags(path):
        is_executable = any(map(Path(path).is_relative_to, executable_directories))
        return SimpleNamespace(f_flag=0 if is_executable else os.ST_NOEXEC)

    monkeypatch.setattr(os, "statvfs", get_mount_flags)
    with open_engine(cache_dir=tmp_path) as engine:
        action = Action("a", (Command(("sh", "-c", f"pwd > {OUTPUT_DIRECTORY}/out")),))
        output = engine.wait_for_result(action).files["out"].read_bytes()
        assert output.startswith(os.fsencode(tmp_path / "cannpkg-"))

    executable_directories.clear()
    expected_message = f"{tempfile.gettempdir()} is mounted noexec. Set TMPDIR"
    with (
        open_engine(cache_dir=tmp_path) as engine,
        pytest.raises(ActionsFailedError, match=expected_message),
    ):
        engine.wait_for_result(Action("b", (Command(("false",)),)))


def test_next_build_removes_scratch_directory_of_killed_build(tmp_path):
    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()
    script = (
        "import os, sys, pathlib; from cann_bench_pkg.engine import open_engine\n"
        "with open_engine(cache_dir=pathlib.Path(sys.argv[1])): os._exit(0)"
    )
    env = {**os.environ, "TMPDIR": str(temporary_directory)}
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=CHECKOUT, env=env, check=True)
    assert list(temporary_directory.iterdir())
    was_cached(tmp_path, "a")
    assert not list(temporary_directory.iterdir())


def test_size_units_are_parsed_and_invalid_size_is_rejected(tmp_path):
    assert [parse_size(text) for text in ("7", "1.5 GB", "2MiB")] == [7, 1_500_000_000, 2 << 20]
    env = {"CANNPKG_CACHE_DIR": tmp_path, "CANNPKG_CACHE_SIZE": "lots"}
    assert "'lots' is not a cache size" in run_cannpkg("cache", "info", env=env, status=2).stderr
