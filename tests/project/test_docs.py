import re
import sys
import tomllib

import pytest

from cann_bench_pkg.project.config import validate_settings
from tests.project.reference import PAGE_PATH, render_page
from tests.support import CHECKOUT, run_program, write_files


def read_code_blocks(page, language):
    text = (CHECKOUT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def test_key_reference_matches_settings_model():
    assert PAGE_PATH.read_text() == render_page(), "run: python -m tests.project.reference"


@pytest.mark.parametrize("page", ["configuration.md", "migrating.md", "tutorial.md"])
def test_documented_configurations_are_valid(page):
    examples = read_code_blocks(page, "toml")
    assert examples
    for example in examples:
        validate_settings(PAGE_PATH, {"vendor": "any", **tomllib.loads(example)["tool"]["cannpkg"]})


def test_tutorial_commands_print_documented_output(tmp_path):
    # Simulate the reader's environment: `cannpkg`, and a virtual environment that has NumPy.
    venv_directory = tmp_path / "venv"
    run_program(sys.executable, "-m", "venv", "--without-pip", venv_directory)
    (site_packages,) = venv_directory.glob("lib/python*/site-packages")
    write_files(site_packages, {"outer.pth": "\n".join([str(CHECKOUT), *filter(None, sys.path)])})
    write_files(venv_directory, {"bin/cannpkg": '#!/bin/sh\nexec python -m cann_bench_pkg "$@"\n'})
    (venv_directory / "bin/cannpkg").chmod(0o755)

    script = "".join(
        [f"source {venv_directory}/bin/activate\n", *read_code_blocks("tutorial.md", "sh")]
    )
    output_lines = run_program("bash", "-e", "-c", script, cwd=tmp_path).stdout.splitlines()
    expected_lines = "".join(read_code_blocks("tutorial.md", "text")).splitlines()
    remaining_lines = iter(output_lines)
    assert expected_lines
    # `in` consumes the iterator, so the expected lines must appear in order.
    assert all(line in remaining_lines for line in expected_lines), "\n".join(output_lines)
