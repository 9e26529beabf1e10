"""The project files and the metadata that a wheel contains."""

import zipfile

import pytest

from tests.artifacts.wheel.wheels import (
    build_wheel,
    list_project_files,
    make_project,
    read_metadata,
    read_wheel,
    run_on_target,
    run_wheel_build,
    unpack_wheel,
)

PROJECT_METADATA = """
description = "Résumé"
readme = "docs/intro.md"
license = "MIT"
dependencies = ["numpy>=1.20"]
optional-dependencies.test = ["pytest"]
scripts.mixed = "mixed_ops:main"
"""


def test_metadata_and_package_come_from_the_project(tmp_path):
    files = {
        "mixed_ops/__init__.py": '"Doc."\nimport os\nSEEN = os.environ["ASCEND_CUSTOM_OPP_PATH"]',
        "mixed_ops/data/table.csv": "1,2",
        "mixed_ops/tool.sh": "#!/bin/sh",
        "mixed_ops/deleted.py": "",
        "mixed_ops/__pycache__/old.cpython-311.pyc": "",
        "mixed_ops/_C.abi3.so": "from a previous build",
        "mixed_ops/.env": "secret",
        "docs/intro.md": "# Intro\nVersion: not this line\n",
        "LICENSE": "terms",
        "setup.py": "raise SystemExit('cmake')",
        "tests/__init__.py": "",
    }
    project = make_project(tmp_path, files, PROJECT_METADATA)
    (project / "mixed_ops/tool.sh").chmod(0o700)
    assert "mixed_ops/deleted.py" in list_project_files(build_wheel(project))
    (project / "mixed_ops/deleted.py").unlink()
    wheel = build_wheel(project)

    assert list_project_files(wheel) == {
        f"mixed_ops/{name}" for name in ("__init__.py", "data/table.csv", "tool.sh")
    }
    assert zipfile.ZipFile(wheel).getinfo("mixed_ops/tool.sh").external_attr >> 16 == 0o100755
    fields = read_metadata(wheel)
    dist_info = "mixed_ops-0.3+ascend910.93.cpu.dist-info"
    assert (fields["Name"], fields["Version"]) == ("mixed-ops", "0.3+ascend910.93.cpu")
    assert fields.get_all("Requires-Dist") == ["numpy>=1.20", 'pytest; extra == "test"']
    assert fields.get_payload() == files["docs/intro.md"]
    assert "Summary: Résumé".encode() in read_wheel(wheel)[f"{dist_info}/METADATA"]
    assert read_wheel(wheel)[f"{dist_info}/licenses/LICENSE"] == b"terms"
    assert b"mixed = mixed_ops:main" in read_wheel(wheel)[f"{dist_info}/entry_points.txt"]
    code = "import mixed_ops as m; print(m.__doc__, m.SEEN.endswith('vendors/mixed'))"
    assert run_on_target(unpack_wheel(wheel, tmp_path / "site"), code).stdout == "Doc. True\n"
    assert not list(project.glob("*.egg-info"))

    (project / "tests/__init__.py").write_text("# not in the wheel")
    assert "Python" not in run_wheel_build(project).stderr


@pytest.mark.parametrize(
    ("files", "toml", "expected_files"),
    [
        (["mixed_ops.py"], "", ["mixed_ops/__init__.py"]),
        (["other/__init__.py", "scripts/__init__.py"], "", ["other/__init__.py"]),
        (
            ["src/mixed_ops/__init__.py", "src/helper/__init__.py"],
            "",
            ["mixed_ops/__init__.py", "helper/__init__.py"],
        ),
        (
            ["lib/b/__init__.py", "lib/b/excluded.txt", "lib/a/__init__.py", "lib/c/__init__.py"],
            '[tool.setuptools]\npackages = ["b", "a"]\npackage-dir."" = "lib"',
            ["b/__init__.py", "a/__init__.py"],
        ),
    ],
    ids=["module", "only package", "src", "configured"],
)
def test_packages_are_found_in_each_layout(tmp_path, files, toml, expected_files):
    wheel = build_wheel(make_project(tmp_path, dict.fromkeys(files, "KEPT = 1\n"), toml))
    assert list_project_files(wheel) == set(expected_files)
    assert read_wheel(wheel)[expected_files[0]].endswith(b"_cannpkg.activate()\nKEPT = 1\n")


@pytest.mark.parametrize(
    ("files", "toml", "status", "expected_message"),
    [
        ({"a/__init__.py": "", "b/__init__.py": ""}, "", 2, "`packages` in [tool.setuptools]"),
        ({}, 'readme = "missing.md"', 2, "names missing.md"),
        ({}, "license-files = 3", 2, "has an invalid format"),
        ({}, 'dependencies = ["not a requirement"]', 1, "project.dependencies[0]"),
    ],
)
def test_invalid_python_configuration_is_reported(tmp_path, files, toml, status, expected_message):
    project = make_project(tmp_path, files, toml)
    assert expected_message in run_wheel_build(project, status=status).stderr
    assert not (project / "dist").exists()


def test_invalid_python_configuration_does_not_fail_installer_build(tmp_path):
    project = make_project(tmp_path, toml='readme = "missing.md"')
    run_wheel_build(project, "--only=run")
    assert len(list(project.glob("dist/*.run"))) == 1
