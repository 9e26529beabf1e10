"""`pack` omits a developer's private files."""

import os

import pytest

from cann_bench_pkg.formats.makeself import read_makeself_archive
from cann_bench_pkg.util.file_tree import Directory, Symlink, get_subtree
from tests.support import run_cannpkg, run_program, write_files

PRIVATE_PATHS = [".git/config", ".env", "op_api/.env.local", "op_api/.svn/x", "logs/.gitkeep"]


def pack_source(source, tmp_path):
    result = run_cannpkg("pack", source, "--name=a", "--version=1", "--out", tmp_path / "out")
    (path,) = (tmp_path / "out").iterdir()
    archive = read_makeself_archive(path, tmp_path / "scratch")
    return get_subtree("packages/vendors/acme", archive), result.stderr


@pytest.mark.parametrize("source_kind", ["directory", "installer"])
def test_private_files_are_omitted_and_reported(tmp_path, source_kind):
    paths = [*PRIVATE_PATHS, "op_api/a.h", "op_api/a.h~", "op_api/.keep"]
    source = write_files(tmp_path / "stage/vendors/acme", dict.fromkeys(paths, "text"))
    (source / "op_api/settings").symlink_to("../.env")
    if source_kind == "installer":
        source = write_files(tmp_path, {"a.run": "#!/bin/sh\nskip=2\n"}) / "a.run"
        run_program("sh", "-c", "tar -czf - -C stage . >>a.run", cwd=tmp_path)
    else:
        os.mkfifo(source / ".git/pipe")
    tree, messages = pack_source(source, tmp_path)
    assert get_subtree("op_api", tree).keys() == {"a.h", ".keep"}
    assert not [path for path in tree if path.startswith(".")]
    assert tree["logs"] == Directory()
    assert ".env, .git, logs/.gitkeep, op_api/.env.local" in messages


def test_absolute_symlink_is_made_relative_or_reported(tmp_path):
    source = write_files(tmp_path / "acme", {"op_api/a.h": "", "../id_rsa": "secret"})
    (source / "op_api/inside").symlink_to(source / "op_api/a.h")
    (source / "op_api/outside").symlink_to(tmp_path / "id_rsa")
    tree, messages = pack_source(source, tmp_path)
    assert tree["op_api/inside"] == Symlink("a.h")
    assert tree["op_api/outside"] == Symlink(f"{tmp_path}/id_rsa")
    assert f"op_api/outside -> {tmp_path}/id_rsa\n" in messages
