import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from voxsift import parallel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans and format samples."""
    folder = os.environ.get("VOXSIFT_TEST_DATA")
    if not folder:
        pytest.skip("VOXSIFT_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def set_threads():
    """`voxsift.set_threads`, undone after the test."""
    before = parallel.threads()
    yield parallel.set_threads
    parallel.set_threads(before)
