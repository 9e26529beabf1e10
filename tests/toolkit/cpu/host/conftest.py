import os
import shutil
from pathlib import Path

import pytest

from tests.support import hold_file_lock, run_cannpkg, run_program

TEST_DIRECTORY = Path(__file__).parent


@pytest.fixture(scope="session")
def built_project(shared, clean_environment):
    """A directory with a copy of project/, its dist/ for two SoCs, and the compiled client."""
    directory = shared / "cpu-host"
    with hold_file_lock(shared / "cpu-host.lock"):
        if not (directory / "client").exists():
            shutil.copytree(TEST_DIRECTORY / "project", directory, dirs_exist_ok=True)
            run_cannpkg(
                "build", directory, "--soc=ascend910b,ascend310p", "--toolkit=cpu", "--only=run"
            )
            vendor = directory / "dist/vendors/scope"
            compiler = os.environ.get("CXX", "g++")
            run_program(
                *(compiler, TEST_DIRECTORY / "client.cpp", "-o", directory / "client"),
                *(f"-I{vendor}/cpu/include", f"-I{vendor}/op_api/include"),
                *(f"-L{vendor}/cpu/lib64", f"-L{vendor}/op_api/lib"),
                *("-lcust_opapi", "-lnnopbase", "-lascendcl", "-lacl_op_compiler"),
            )
    return directory


@pytest.fixture
def vendor(built_project):
    """Shared by all tests: copy it before changing anything."""
    return built_project / "dist/vendors/scope"


@pytest.fixture
def project(built_project, tmp_path):
    """A copy of the sources, whose build is already in the cache."""
    return shutil.copytree(TEST_DIRECTORY / "project", tmp_path / "project")


@pytest.fixture
def run_client(built_project, vendor):
    """Run a scenario of client.cpp, with the vendor on the search paths. `env` overrides them."""

    def run_scenario(name, input=None, **env):
        library_path = f"{vendor}/op_api/lib:{vendor}/cpu/lib64"
        env = {"LD_LIBRARY_PATH": library_path, "ASCEND_CUSTOM_OPP_PATH": vendor, **env}
        return run_program(built_project / "client", name, env=env, input=input)

    return run_scenario
