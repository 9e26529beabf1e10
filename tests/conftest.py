import os
import re

import pytest
from hypothesis import settings

from tests.support import SAMPLE, TARGET_PYTHON, hold_file_lock, run_cannpkg

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

MACHINE_SETTINGS = re.compile(
    r"(ASCEND|ATB|LCCL|CANNPKG)_.*|SOC_VERSION|NPU_ARCH|SOURCE_DATE_EPOCH|PYTHONDONTWRITEBYTECODE"
)


def fail_if_skipped(report):
    """A skipped test verifies nothing, so it fails the run."""
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"skipping is not allowed: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A directory that all xdist workers share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def clean_environment(shared):
    """Hide any real CANN, and give the run one cache. TEST_CACHE_DIR keeps it between runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(MACHINE_SETTINGS.fullmatch, list(os.environ)):
            patch.delenv(name)
        patch.setenv("CANNPKG_CACHE_DIR", os.environ.get("TEST_CACHE_DIR", str(shared / "cache")))
        assert TARGET_PYTHON.exists(), "run scripts/test.sh, or set TEST_TARGET_PYTHON"
        patch.setenv("CANNPKG_PYTHON", str(TARGET_PYTHON))
        yield


@pytest.fixture(scope="session")
def sample_dist(shared, clean_environment):
    """The sample's dist/, built once with the CPU toolkit. Copy it before changing anything."""
    dist = shared / "sample-dist"
    with hold_file_lock(shared / "sample.lock"):
        if not (dist / "SHA256SUMS").exists():
            run_cannpkg("build", SAMPLE, "--soc=ascend910_93", "--toolkit=cpu", "--out", dist)
    return dist
