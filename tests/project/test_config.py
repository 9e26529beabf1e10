import re

import pytest

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.project.config import load_config
from tests.project.source_fixtures import (
    MINIMAL_PYPROJECT,
    create_operator_files,
    load_project,
    write_project,
)
from tests.support import run_cannpkg, write_files


def test_minimal_pyproject_is_complete_configuration(tmp_path):
    config = load_config(write_project(tmp_path, {}))
    assert (config.name, config.version, config.settings.vendor) == ("my_ops", "1.0.0", "my_ops")
    assert (config.settings.toolkit, config.settings.socs) == ("cann", ())
    assert config.dist_directory == tmp_path / "dist"


@pytest.mark.parametrize("socs", ['["Ascend910B3", "ASCEND950"]', '"ascend910b;Ascend950"'])
def test_soc_names_are_normalized(tmp_path, socs):
    config = load_config(write_project(tmp_path, {}, f"socs = {socs}\n[tool.cannpkg.soc.A3]\n"))
    assert config.settings.socs == ("ascend910b", "ascend950")
    assert list(config.settings.soc) == ["ascend910_93"]


def test_byte_order_mark_and_crlf_do_not_change_configuration(tmp_path):
    expected_config = load_config(write_project(tmp_path, {}))
    write_files(
        tmp_path, {"pyproject.toml": "\ufeff# 算子\r\n" + MINIMAL_PYPROJECT.replace("\n", "\r\n")}
    )
    assert load_config(tmp_path) == expected_config


def test_project_key_redirects_root_but_not_dist(tmp_path):
    write_project(tmp_path / "inner", {}, 'compression = "zstd"\nsocs = ["ascend910b"]\n')
    write_files(tmp_path, {"pyproject.toml": '[tool.cannpkg]\nproject = "inner"\nsocs = ["A3"]\n'})
    config = load_config(tmp_path)
    assert (config.root, config.dist_directory) == (tmp_path / "inner", tmp_path / "dist")
    assert (config.settings.compression, config.settings.socs) == ("zstd", ("ascend910_93",))


INVALID_CONFIGURATIONS = {
    "mistyped key": (
        MINIMAL_PYPROJECT + "soks = []",
        "`soks` is not a known key. Did you mean `socs`?",
    ),
    "underscore": (MINIMAL_PYPROJECT + "ship_sources = false", "Did you mean `ship-sources`?"),
    "misplaced key": (MINIMAL_PYPROJECT + "defines = []", "Did you mean `host.defines`?"),
    "nested key": (
        MINIMAL_PYPROJECT + "operators.Add.soc.A2.kernel.flag = []",
        "`operators.Add.soc.A2.kernel.flag` is not a known key. Did you mean `flags`?",
    ),
    "smoke key": (MINIMAL_PYPROJECT + "smoke.timout = 3", "Did you mean `timeout`?"),
    "dissimilar key": (
        MINIMAL_PYPROJECT + "kernel.zzz = 1",
        "The valid keys are includes, defines",
    ),
    "mistyped table": (MINIMAL_PYPROJECT.replace("cannpkg", "canpkg"), "Rename [tool.canpkg]"),
    "no table": ("[project]", "cannpkg init"),
    "no vendor": (MINIMAL_PYPROJECT.replace('vendor = "my_ops"', ""), "`vendor` is missing"),
    "vendor with a path": (
        MINIMAL_PYPROJECT.replace('or = "', 'or = "../'),
        "'../my_ops' is not allowed",
    ),
    "vendor with .o": (
        MINIMAL_PYPROJECT.replace('or = "my_ops', 'or = "com.org'),
        "'com.org' is not",
    ),
    "name": (
        MINIMAL_PYPROJECT.replace('me = "my_', 'me = "my '),
        "'my ops' is not a valid project name",
    ),
    "version": (MINIMAL_PYPROJECT.replace("1.0.0", "one"), "'one' is not a version"),
    "dynamic": (
        MINIMAL_PYPROJECT.replace('version = "1.0.0"', 'dynamic = ["version"]'),
        "static version",
    ),
    "string for list": (
        MINIMAL_PYPROJECT + 'host.flags = "-g"',
        "`host.flags` must be a list, not '-g'",
    ),
    "define as flag": (MINIMAL_PYPROJECT + 'host.defines = ["-DX"]', "without -D"),
    "string for bool": (MINIMAL_PYPROJECT + 'ship-sources = "no"', "must be true or false"),
    "compression": (MINIMAL_PYPROJECT + 'compression = "xz"', "'gzip' or 'zstd'"),
    "soc": (MINIMAL_PYPROJECT + 'socs = ["ascend999"]', "ascend999"),
    "duplicate soc": (MINIMAL_PYPROJECT + "soc.A2 = {}\nsoc.ascend910b = {}", "the same SoC"),
    "toml": (MINIMAL_PYPROJECT + "socs = [", "is not valid TOML"),
    "gbk": ((MINIMAL_PYPROJECT + "# 算子").encode("gbk"), "line 7 is not UTF-8"),
    "project cycle": (MINIMAL_PYPROJECT + 'project = "."', "forms a cycle through"),
    "missing project": (MINIMAL_PYPROJECT + 'project = "missing"', "has no pyproject.toml"),
    "unknown operator": (MINIMAL_PYPROJECT + "operators.Adf = {}", "Did you mean `Add`?"),
    "unknown exclusion": (MINIMAL_PYPROJECT + 'exclude = ["Addd"]', "Did you mean `Add`?"),
    "everything excluded": (MINIMAL_PYPROJECT + 'exclude = ["Add"]', "No operators are left"),
    "no such source": (MINIMAL_PYPROJECT + 'host.sources = ["missing.cpp"]', "names missing.cpp"),
    "no such directory": (MINIMAL_PYPROJECT + 'search = ["missing"]', "names missing"),
}


@pytest.mark.parametrize(
    ("text", "expected_message"), INVALID_CONFIGURATIONS.values(), ids=INVALID_CONFIGURATIONS
)
def test_invalid_configuration_reports_specific_error(tmp_path, text, expected_message):
    write_files(tmp_path, {"pyproject.toml": text, **create_operator_files("", "Add")})
    with pytest.raises(UsageError, match=re.escape(expected_message)):
        load_project(tmp_path)


def test_project_without_operators_fails_without_output(tmp_path):
    result = run_cannpkg(
        "build", write_project(tmp_path, {}), "--soc=A2", "--toolkit=cpu", status=2
    )
    assert "No operators were found" in result.stderr
    assert not (tmp_path / "dist").exists()


def test_all_configuration_errors_are_reported_together(tmp_path):
    write_project(tmp_path, {}, "soks = []\ntoolkit = 9\n")
    lines = run_cannpkg("build", tmp_path, status=2).stderr.splitlines()
    assert str(tmp_path / "pyproject.toml") in lines[0]
    assert len(lines) == 3


def test_missing_pyproject_error_suggests_init(tmp_path):
    assert "cannpkg init" in run_cannpkg("build", tmp_path, status=2).stderr
