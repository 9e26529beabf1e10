import shutil

import pytest


@pytest.fixture
def vendor(sample_dist, tmp_path):
    """A copy of the built sample's vendor tree, which the test may modify."""
    destination = tmp_path / "vendors/custom_ops"
    return shutil.copytree(sample_dist / "vendors/custom_ops", destination, symlinks=True)
