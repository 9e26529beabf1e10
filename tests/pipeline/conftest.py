import pytest

from tests.fake_cann import make_toolkit
from tests.pipeline.project_fixture import BuildWorkspace
from tests.support import hold_file_lock, run_cannpkg, write_logging_compiler


@pytest.fixture(scope="session")
def cpu_seed_directory(shared, clean_environment):
    """A logging compiler, and a cache that has the CPU runtime but no test's operators."""
    directory = shared / "cpu-seed"
    with hold_file_lock(shared / "cpu-seed.lock"):
        if not (directory / "ready").exists():
            write_logging_compiler(directory / "cxx", '"${CALL_LOG:-/dev/null}"')
            workspace = BuildWorkspace.create_for_cpu(
                directory, directory / "cxx", op_types=["Unrelated"]
            )
            run_cannpkg(*workspace.get_arguments(), env=workspace.env)
            (directory / "ready").touch()
    return directory


@pytest.fixture
def cann_workspace(tmp_path):
    return BuildWorkspace.create_for_cann(tmp_path, make_toolkit(tmp_path / "cann"))


@pytest.fixture
def cpu_workspace(tmp_path, cpu_seed_directory):
    return BuildWorkspace.create_for_cpu(
        tmp_path, cpu_seed_directory / "cxx", seed_cache=cpu_seed_directory / "cache"
    )


@pytest.fixture(params=["cann", "cpu"])
def workspace(request):
    return request.getfixturevalue(f"{request.param}_workspace")
