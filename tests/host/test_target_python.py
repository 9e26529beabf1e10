import json
import os
import sys

import pytest

from cann_bench_pkg.cache.content_store import ContentStore
from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.host import python_probe
from cann_bench_pkg.host.target_python import TargetPython, select_target_python
from tests.support import (
    TARGET_PYTHON,
    create_virtual_environment,
    run_cannpkg,
    write_files,
    write_script,
)


@pytest.fixture
def load_info(tmp_path, monkeypatch):
    """Loads a description as a new run of cannpkg would, and reports whether a probe ran."""
    marker = tmp_path / "probe-ran"
    write_files(tmp_path, {"extra/sitecustomize.py": f"print('noise'); open({str(marker)!r}, 'w')"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "extra"))
    monkeypatch.setattr(python_probe, "_MINIMUM_AGE_NS", 0)

    def load_info(executable):
        marker.unlink(missing_ok=True)
        info = TargetPython(str(executable), "test", ContentStore(tmp_path / "cache", print)).info
        return info, marker.exists()

    return load_info


def test_selection_order(tmp_path, monkeypatch):
    def assert_selects(expected_path, expected_source, requested=None):
        python = select_target_python(requested)
        assert (python.executable, python.source) == (str(expected_path), expected_source)

    for variable in ("CANNPKG_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_selects(sys.executable, "cannpkg's environment")
    assert_selects(write_script(tmp_path / "python3", ""), "PATH")
    monkeypatch.syspath_prepend(write_files(tmp_path / "site", {"torch/__init__.py": ""}))
    assert_selects(sys.executable, "cannpkg's environment")
    for variable in ("CONDA_PREFIX", "VIRTUAL_ENV", "CANNPKG_PYTHON"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert_selects(write_script(tmp_path / variable / "bin/python", ""), variable)
    assert_selects(tmp_path / "python3", "--python", requested="python3")
    monkeypatch.chdir(tmp_path)
    assert_selects(tmp_path / "VIRTUAL_ENV/bin/python", "--python", requested="VIRTUAL_ENV")


def test_conda_environment_without_python_is_ignored(tmp_path, monkeypatch):
    monkeypatch.delenv("CANNPKG_PYTHON")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    assert select_target_python().source != "CONDA_PREFIX"


def test_missing_interpreter_error_names_its_source(monkeypatch):
    with pytest.raises(UsageError, match=r"^--python: 'absent' is not"):
        select_target_python("absent")
    monkeypatch.setenv("CANNPKG_PYTHON", "/absent")
    with pytest.raises(UsageError, match=r"^CANNPKG_PYTHON: '/absent' is not"):
        select_target_python()


def test_probe_describes_the_target_and_ignores_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"json.py": "1/0", "torch_npu/__init__.py": ""}))
    info = select_target_python().info
    major, minor, _ = map(int, info.version.split("."))
    assert (major, minor) < sys.version_info[:2]
    assert info.extension_suffix.startswith(f".cpython-{major}{minor}-")
    assert os.path.isfile(f"{info.include_directories[0]}/Python.h")
    assert info.package_directories["torch"].startswith(str(TARGET_PYTHON.parents[1]))
    assert "torch_npu" not in info.package_directories


def test_probe_result_is_reused_until_the_environment_changes(tmp_path, load_info, monkeypatch):
    python, site_packages = create_virtual_environment(tmp_path / "environment")
    first, probe_ran = load_info(python)
    assert probe_ran and not first.package_directories
    assert load_info(python) == (first, False)

    def get_torch_directory():
        return load_info(python)[0].package_directories.get("torch")

    for name in ("first", "other"):
        write_files(tmp_path / name, {"torch/__init__.py": ""})
        write_files(site_packages, {"link.pth": str(tmp_path / name)})
        assert get_torch_directory() == str(tmp_path / name / "torch")
    write_files(site_packages, {"torch/__init__.py": ""})
    assert get_torch_directory() == str(site_packages / "torch")
    monkeypatch.setenv("PYTHONPATH", "first")
    assert get_torch_directory() == str(site_packages / "torch")
    monkeypatch.chdir(tmp_path)
    assert get_torch_directory() == str(tmp_path / "first/torch")


def test_wrapper_script_is_probed_on_every_run(tmp_path, load_info):
    shim = write_script(tmp_path / "shim", f'exec "{TARGET_PYTHON}" "$@"')
    assert [load_info(shim)[1] for _ in range(2)] == [True, True]


def test_recently_changed_environment_is_not_recorded(load_info, monkeypatch):
    monkeypatch.setattr(python_probe, "_MINIMUM_AGE_NS", 3600 * 10**9)
    assert [load_info(TARGET_PYTHON)[1] for _ in range(2)] == [True, True]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ("echo 'version is not installed' >&2; exit 127", "status 127 (version is not installed)"),
        ("exit 0", "is not a working Python 3.8 or later"),
        ("sleep 60", "did not respond in 2 s"),
        (f'"{TARGET_PYTHON}" "$@" | sed \'s/"3[.0-9]*"/"3.7.9"/\'', "is Python 3.7.9, not"),
    ],
    ids=["failure", "no-output", "timeout", "too-old"],
)
def test_unusable_interpreter_is_reported(tmp_path, monkeypatch, body, expected_message):
    monkeypatch.setattr(python_probe, "PROBE_TIMEOUT_SECONDS", 2)
    path = write_script(tmp_path / "python", body)
    with pytest.raises(CannpkgError) as caught:
        _ = select_target_python(str(path)).info
    assert expected_message in str(caught.value)
    assert f"{path} (from --python)" in str(caught.value)


def test_build_without_an_extension_names_the_interpreter_but_never_runs_it(tmp_path):
    broken = write_script(tmp_path / "python", "exit 1")
    run_cannpkg("init", tmp_path / "demo")
    flags = ("--soc=ascend910b", "--toolkit=cpu", "--python", broken, "--json")
    result = json.loads(run_cannpkg("build", tmp_path / "demo", *flags).stdout)
    assert result["python"] == {"path": str(broken), "source": "--python"}


def test_smoke_runs_cases_on_the_target(tmp_path):
    python, site_packages = create_virtual_environment(tmp_path / "environment")
    write_files(site_packages, {"marker.py": "print('test pass')"})
    run_cannpkg("init", tmp_path / "demo")
    with (tmp_path / "demo/pyproject.toml").open("a") as pyproject:
        pyproject.write('[tool.cannpkg.smoke.cases]\nprobe.command = ["{python}", "-m", "marker"]')
    run_cannpkg("smoke", "-k", "probe", cwd=tmp_path / "demo", status=1)
    run_cannpkg("smoke", "-k", "probe", "--python", python, cwd=tmp_path / "demo")


@pytest.mark.parametrize(("is_broken", "expected_status"), [(False, "ok"), (True, "warning")])
def test_doctor_reports_the_target(tmp_path, is_broken, expected_status):
    python = write_script(tmp_path / "python", "exit 1") if is_broken else TARGET_PYTHON
    completed = run_cannpkg(
        "doctor", "--json", "--python", python, status=1, env={"SOC_VERSION": "910b"}
    )
    step = json.loads(completed.stdout)["steps"][0]
    assert step["status"] == expected_status
    assert f"{python} (from --python)" in step["message"]
