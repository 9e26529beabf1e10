import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.fake_cann import FakeCann, make_toolkit, write_plain_project
from tests.support import run_cannpkg, write_files


@dataclass(frozen=True)
class FakeCannProject:
    """A project of plain-text operators, and a private fake toolkit that builds it."""

    directory: Path
    toolkit: FakeCann

    @property
    def vendor_directory(self):
        return self.directory / "dist/vendors/plain"

    def run_build(self, *arguments, soc="ascend910b", env=None, **options):
        """Clear the toolkit's call logs, then build the `.run` package."""
        self.toolkit.take_calls()
        arguments = (self.directory, f"--soc={soc}", "--only=run", "--json", *arguments)
        return run_cannpkg("build", *arguments, env={**self.toolkit.env, **(env or {})}, **options)

    def build_and_get_compiled_ops(self, **options):
        """Build, and return the types of the operators for which the kernel driver ran."""
        report = json.loads(self.run_build(**options).stdout)
        calls = self.toolkit.take_calls("opc")
        assert report["kernels"]["compiled"] == len(calls)
        return {call["op"] for call in calls}

    def write_files(self, files):
        write_files(self.directory, files)

    def write_settings(self, settings):
        write_plain_project(self.directory, (), settings)

    def replace_text(self, path, old_text, new_text):
        text = (self.directory / path).read_text()
        assert old_text in text
        self.write_files({path: text.replace(old_text, new_text)})


@pytest.fixture
def make_project(tmp_path):
    def create_project(operators=("Add",), settings="", release="9.1", **toolkit_options):
        directory = write_plain_project(tmp_path / "my 项目", operators, settings)
        toolkit = make_toolkit(tmp_path / "Ascend cann", release, **toolkit_options)
        return FakeCannProject(directory, toolkit)

    return create_project
